//! Turns LLVM's expressions into DWARF's. One that 32-bit arithmetic might get wrong is not translated at all.

use attributor_ir::{GlobalId, Id, Node};
use gimli::write::Expression;
use gimli::{DwOp, Register};

use super::sections::SymbolKind;
use crate::mir::{Class, Reg, RegSet};

/// A word or a double, as a debugger can find it. A base of `None` is sp as it was before the call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    /// What the frame holds at an offset from a base.
    Stack(Option<Reg>, i32),
    Reg(Reg),
    /// What the register held on entry, which the debugger looks up where the call was made.
    Entry(Reg),
    Int(u32),
    StackAddress(Option<Reg>, i32),
    Global(GlobalId, i32),
    ThreadLocal(GlobalId),
}

/// Some bits of a variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fragment {
    pub start: u64,
    pub end: u64,
}

/// How a variable follows from up to two cells.
#[derive(Clone, PartialEq)]
pub enum Formula {
    /// They are its parts, and there are so many.
    Parts(usize),
    Address(Vec<Step>),
    Value(Vec<Step>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Cell(usize),
    Int(u32),
    Load(u8),
    Op(DwOp),
}

/// A single register is half of a double one, which is how the rules for unwinding know it.
pub fn register(reg: Reg) -> Register {
    const D0: u32 = 256;
    Register(match reg.class() {
        Class::Core => reg.number(),
        Class::Single => D0 + reg.number() / 2,
        Class::Double => D0 + reg.number(),
    } as u16)
}

impl Fragment {
    /// The bits that `expression` is about, of a variable that has `size`.
    pub fn of(expression: Node<'_>, size: u64) -> Fragment {
        let words = expression.fields().skip_while(|word| word.text != "DW_OP_LLVM_fragment");
        let mut numbers = words.filter_map(|word| word.text.parse::<u64>().ok());
        let (start, bits) = numbers.next().zip(numbers.next()).unwrap_or((0, size));
        Fragment { start: start.min(size), end: start.saturating_add(bits).min(size) }
    }

    pub fn bits(self) -> u64 {
        self.end - self.start
    }
}

impl Formula {
    /// What `expression` makes of operands that are `widths` bits wide and take `cells`, for a fragment of `bits`.
    pub fn of(expression: Node<'_>, is_address: bool, widths: &[u32], cells: usize, bits: u64) -> Option<Formula> {
        use gimli::*;
        let mut words = expression.fields().map(|word| word.text).take_while(|&word| word != "DW_OP_LLVM_fragment");
        let names_operands = expression.fields().any(|word| word.text == "DW_OP_LLVM_arg");
        let mut steps = Vec::from_iter((!names_operands && cells > 0).then_some(Step::Cell(0)));
        // Bits above this width are rubbish.
        let (mut width, mut is_value) = (widths.iter().copied().min().unwrap_or(32), false);
        while let Some(word) = words.next() {
            let mut int = || words.next()?.parse::<u64>().ok();
            let op = match word.strip_prefix("DW_OP_")? {
                "stack_value" => {
                    is_value = true;
                    continue;
                }
                "LLVM_arg" => Step::Cell(int().filter(|&index| index < cells as u64)? as usize),
                "constu" | "consts" => Step::Int(int()? as u32),
                "plus_uconst" => {
                    steps.push(Step::Int(int()? as u32));
                    Step::Op(DW_OP_plus)
                }
                "deref" => Step::Op(DW_OP_deref),
                "deref_size" => Step::Load(int().filter(|&bytes| bytes <= 4)? as u8),
                // These come in pairs: from a width, and to one.
                "LLVM_convert" if widths.len() <= 1 => {
                    let from = int().filter(|bits| (1..=32).contains(bits))? as u32;
                    let is_signed = matches!(words.next()?, "DW_ATE_signed" | "5");
                    width = words.nth(1)?.parse().ok().filter(|bits| (1..=32).contains(bits))?;
                    words.next();
                    steps.extend(extension(from, is_signed));
                    continue;
                }
                _ => {
                    let wrapping = [DW_OP_plus, DW_OP_minus, DW_OP_mul, DW_OP_and, DW_OP_or, DW_OP_xor, DW_OP_not];
                    let exact = [DW_OP_shl, DW_OP_shr, DW_OP_shra, DW_OP_div, DW_OP_eq, DW_OP_ne];
                    let mut known = wrapping.into_iter().chain(exact.into_iter().filter(|_| width == 32));
                    Step::Op(known.find(|op| op.static_string() == Some(word))?)
                }
            };
            steps.push(op);
        }
        match steps[..] {
            _ if bits == 0 && !is_address => None,
            [Step::Cell(0)] if !is_address && widths.len() == 1 && u64::from(width) >= bits => {
                Some(Formula::Parts(cells.min(bits.div_ceil(32) as usize)))
            }
            [] => None,
            _ if widths.iter().any(|&bits| bits > 32) => None,
            _ if is_address && !is_value => Some(Formula::Address(steps)),
            [.., Step::Op(gimli::DW_OP_deref)] if !is_value => Some(Formula::Address(steps[..steps.len() - 1].into())),
            _ if !is_value && steps.len() > 1 => None,
            _ if u64::from(width) >= bits => Some(Formula::Value(steps)),
            _ if width == 1 && bits <= 32 => {
                Some(Formula::Value(steps.into_iter().chain(extension(1, false)).collect()))
            }
            _ => None,
        }
    }
}

/// Extends the low `bits` bits to a word.
fn extension(bits: u32, is_signed: bool) -> impl Iterator<Item = Step> {
    let back = if is_signed { gimli::DW_OP_shra } else { gimli::DW_OP_shr };
    let shifts = [gimli::DW_OP_shl, back].into_iter().filter(move |_| bits < 32);
    shifts.flat_map(move |shift| [Step::Int(32 - bits), Step::Op(shift)])
}

/// The location of a variable of `size` bits, from its known `pieces`, which are in order. The rest is optimised out.
pub fn location<'a>(size: u64, pieces: impl Iterator<Item = (Fragment, &'a Formula, [Cell; 2])>) -> Option<Expression> {
    let mut pieces = pieces.peekable();
    pieces.peek()?;
    let (mut out, mut done) = (Expression::new(), 0);
    let mut end_piece = |out: &mut Expression, end: u64, piece: Piece| match (
        end.saturating_sub(std::mem::replace(&mut done, end)),
        piece,
    ) {
        (0, _) => {}
        (bits, Piece::Whole) if bits == size => {}
        (bits, Piece::UpperHalf) => out.op_bit_piece(bits, 32),
        (bits, _) if bits % 8 == 0 => out.op_piece(bits / 8),
        (bits, _) => out.op_bit_piece(bits, 0),
    };
    for (fragment, formula, cells) in pieces {
        end_piece(&mut out, fragment.start, Piece::Part);
        match formula {
            Formula::Parts(count) => {
                for (index, cell) in cells[..*count].iter().enumerate() {
                    cell.locate(&mut out);
                    let end = if index + 1 == *count { fragment.end } else { fragment.start + 32 };
                    end_piece(&mut out, end, cell.piece());
                }
            }
            Formula::Address(steps) | Formula::Value(steps) => {
                for &step in steps {
                    match step {
                        Step::Cell(index) => cells[index].push(&mut out),
                        Step::Int(value) => out.op_constu(value.into()),
                        Step::Load(bytes) => out.op_deref_size(bytes),
                        Step::Op(op) => out.op(op),
                    }
                }
                if let Formula::Value(_) = formula {
                    out.op(gimli::DW_OP_stack_value);
                }
                end_piece(&mut out, fragment.end, Piece::Whole);
            }
        }
    }
    end_piece(&mut out, size, Piece::Part);
    Some(out)
}

/// How much of a location is meant.
enum Piece {
    Whole,
    /// Its first bits, or those of nothing.
    Part,
    UpperHalf,
}

impl Cell {
    /// Whether a debugger reads any of `regs` for it.
    pub fn reads(self, regs: RegSet) -> bool {
        matches!(self, Cell::Reg(reg) | Cell::Stack(Some(reg), _) | Cell::StackAddress(Some(reg), _) if regs.overlaps(reg))
    }

    /// The expression for where it is.
    pub fn location(self) -> Expression {
        let mut out = Expression::new();
        self.locate(&mut out);
        out
    }

    fn piece(self) -> Piece {
        match self {
            Cell::Reg(reg) if reg.class() == Class::Single && reg.number() % 2 == 1 => Piece::UpperHalf,
            Cell::Reg(reg) if reg.class() == Class::Single => Piece::Part,
            _ => Piece::Whole,
        }
    }

    fn locate(self, out: &mut Expression) {
        match self {
            Cell::Reg(reg) => out.op_reg(register(reg)),
            Cell::Stack(base, offset) => Cell::StackAddress(base, offset).push(out),
            _ => {
                self.push(out);
                out.op(gimli::DW_OP_stack_value);
            }
        }
    }

    pub fn push(self, out: &mut Expression) {
        match self {
            Cell::Reg(reg) => out.op_breg(register(reg), 0),
            Cell::Entry(reg) => out.op_entry_value(Cell::Reg(reg).location()),
            Cell::Int(value) => out.op_constu(value.into()),
            Cell::StackAddress(Some(base), offset) => out.op_breg(register(base), offset.into()),
            Cell::StackAddress(None, offset) => out.op_fbreg(offset.into()),
            Cell::Stack(base, offset) => {
                Cell::StackAddress(base, offset).push(out);
                out.op(gimli::DW_OP_deref);
            }
            Cell::Global(global, addend) => out.op_addr(SymbolKind::Global.address(global.index(), addend.into())),
            Cell::ThreadLocal(global) => {
                out.op_addr(SymbolKind::ThreadLocal.address(global.index(), 0));
                out.op(gimli::DW_OP_GNU_push_tls_address);
            }
        }
    }
}
