//! The constraint string of inline assembly, as the LangRef defines it.

use super::{Result, unsupported};
use crate::mir::{Reg, RegSet};
use crate::target::Isa;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
    /// An output that is written before all inputs have been read.
    EarlyOutput,
}

#[derive(Clone, Copy, Debug)]
pub struct Constraint<'a> {
    pub direction: Direction,
    /// Whether the call passes the operand's address.
    pub is_indirect: bool,
    /// Letters, a register in braces, or the number of an output.
    pub codes: &'a str,
    /// The same, with the other alternatives after a `|`.
    alternatives: &'a str,
}

/// The operands, and the registers that the assembly overwrites.
pub fn parse(text: &str) -> (Vec<Constraint<'_>>, RegSet) {
    let (mut operands, mut clobbers) = (Vec::new(), RegSet::EMPTY);
    for item in text.split(',').filter(|item| !item.is_empty()) {
        if let Some(name) = item.strip_prefix('~') {
            // Other names are memory, the flags, or registers that we never use.
            clobbers |= named_register(name).unwrap_or(RegSet::EMPTY);
            continue;
        }
        let (prefix, codes) = item.split_at(item.find(|letter| !"=&*%".contains(letter)).unwrap_or(item.len()));
        let direction = match (prefix.contains('='), prefix.contains('&')) {
            (false, _) => Direction::Input,
            (true, false) => Direction::Output,
            (true, true) => Direction::EarlyOutput,
        };
        // Every operand takes the first of several alternatives, so they agree.
        operands.push(Constraint {
            direction,
            is_indirect: prefix.contains('*'),
            codes: codes.split('|').next().unwrap_or(codes),
            alternatives: codes,
        });
    }
    (operands, clobbers)
}

/// The registers that the constraints take by name, as operands or as clobbers.
pub fn named_registers(text: &str) -> RegSet {
    let (operands, clobbers) = parse(text);
    operands.iter().filter_map(|operand| named_register(operand.codes)).fold(clobbers, |all, regs| all | regs)
}

/// Whether the clobbers name a part of the FPU that is never allocated.
pub fn clobbers_fpu_state(text: &str) -> bool {
    let clobbers = text.split(',').filter_map(|item| item.strip_prefix('~'));
    clobbers.filter(|name| named_register(name).is_none()).any(|name| {
        let name = name.to_ascii_lowercase();
        ["{d", "{q", "{fpscr", "{vfpcc"].iter().any(|start| name.starts_with(start))
    })
}

/// The units of a register such as `{r3}` or `{q1}`.
pub fn named_register(braced: &str) -> Option<RegSet> {
    let name = braced.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase();
    let aliases = ["sb", "sl", "fp", "ip", "sp", "lr", "pc"];
    if let Some(position) = aliases.iter().position(|&alias| alias == name) {
        return Some(Reg::core(9 + position as u32).units());
    }
    let (bank, number) = name.split_at_checked(1)?;
    Some(match (bank, number.parse().ok()?) {
        ("r", number @ 0..16) => Reg::core(number).units(),
        ("s", number @ 0..32) => Reg::single(number).units(),
        ("d", number @ 0..16) => Reg::double(number).units(),
        ("q", number @ 0..8) => Reg::double(2 * number).units() | Reg::double(2 * number + 1).units(),
        _ => return None,
    })
}

impl Constraint<'_> {
    /// The first alternative that allows a register.
    pub fn in_register(self, isa: Isa) -> Option<Self> {
        let mut alternatives = self.alternatives.split('|').map(|codes| Constraint { codes, ..self });
        alternatives.find(|each| each.registers(isa).is_ok())
    }

    pub fn tied_to(&self) -> Option<usize> {
        self.codes.parse().ok()
    }

    fn letters(&self) -> impl Iterator<Item = char> {
        // `^` starts a code of two letters, each of which is a kind of address here.
        let is_plain = !self.codes.starts_with(['{', '^']);
        self.codes.chars().filter(move |_| is_plain)
    }

    pub fn allows_memory(&self) -> bool {
        self.codes.starts_with("^U") || self.letters().any(|letter| "moQgX".contains(letter))
    }

    pub fn allows_symbol(&self) -> bool {
        self.letters().any(|letter| "isgX".contains(letter))
    }

    pub fn allows_immediate(&self, isa: Isa, value: u32) -> bool {
        self.letters().any(|letter| match letter {
            'i' | 'n' | 'g' | 'X' => true,
            'I' => isa.fits_modified(value),
            'J' if isa.is_thumb1() => (-255..0).contains(&value.cast_signed()),
            'K' if isa.is_thumb1() => value >> (value.trailing_zeros() % 32) < 256,
            'L' if isa.is_thumb1() => value.cast_signed().unsigned_abs() < 8,
            'M' if isa.is_thumb1() => value.is_multiple_of(4) && value <= 1020,
            'J' => value.cast_signed().unsigned_abs() < 4096,
            'K' => isa.fits_modified(!value),
            'L' => isa.fits_modified(value.wrapping_neg()),
            'M' => value <= 32 || value.is_power_of_two(),
            'N' => value < 32,
            'O' => value.is_multiple_of(4) && value.cast_signed().unsigned_abs() <= 508,
            'j' => value < 0x1_0000,
            _ => false,
        })
    }

    /// The registers that the operand may have.
    pub fn registers(&self, isa: Isa) -> Result<RegSet> {
        let of_letter = |letter| match letter {
            'l' if isa.is_thumb() => Some(RegSet::LOW),
            'h' => Some(RegSet::CORE - RegSet::LOW),
            'r' | 'l' | 'g' | 'X' | 'p' => Some(RegSet::general(isa)),
            'w' | 't' => Some(RegSet::VFP),
            'x' => Some(RegSet::VFP - RegSet::CALLEE_SAVED),
            _ => None,
        };
        let found = named_register(self.codes).or_else(|| self.letters().find_map(of_letter));
        found.map_or_else(|| unsupported(format_args!("the constraint `{}` with this operand", self.codes)), Ok)
    }
}
