//! What is known of a register or a word on the stack.

use std::sync::Arc;

use crate::image::code::{Code, RoutineId};
use crate::image::decode::{Alu, LR, Reg, Width};

/// The most numbers that are listed. No jump table is longer.
const LONGEST_LIST: u32 = 1 << 16;
/// The most numbers that are kept apart where paths meet.
const LONGEST_JOIN: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Unknown(Source),
    /// What this register held when the routine was entered.
    Entry(Reg),
    Number(u32),
    /// `low`, `low + step` and so on, up to `high`.
    Range {
        low: u32,
        high: u32,
        step: u32,
    },
    /// One of these, which are in order.
    OneOf(Arc<[u32]>),
    /// One of these, from a table among code. Its end is not marked, so some may be padding.
    Entries(Arc<[u32]>),
    /// This address in a routine, plus an unknown index.
    Indexed(u32),
    Stack(Depth),
    /// An address on the stack that is shifted right, on its way to being aligned.
    ShiftedStack(Depth, u32),
    /// At most these many bytes below the process stack pointer, as a handler has read it.
    Process(u32),
    /// An address in the vector table that is in use, and its offset if that is known.
    Vector(Option<u32>),
}

/// Where an unknown value has come from, from the most harmless to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A caller, a callee or memory. As an address of code, it is one that the image takes somewhere.
    Program,
    /// That, or the address of a routine which was known until paths met.
    Mixed,
    Arithmetic,
    /// Memory that is no part of the image, such as a boot ROM.
    Outside,
    /// [`Source::Mixed`] on one path, and worse on another.
    Anything,
}

/// An address on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Depth {
    /// Below the stack pointer on entry.
    pub bytes: i32,
    pub precision: Precision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Exact,
    AtMost,
    /// An unknown amount is added.
    Dynamic,
    /// The stack pointer has been loaded from memory, and may be on any stack.
    Lost,
}

impl Depth {
    pub const ENTRY: Self = Self { bytes: 0, precision: Precision::Exact };

    pub fn exact(self) -> Option<i32> {
        (self.precision == Precision::Exact).then_some(self.bytes)
    }

    pub fn held(self) -> u32 {
        self.bytes.max(0) as u32
    }

    pub fn at_best(self, precision: Precision) -> Self {
        Self { precision: self.precision.max(precision), ..self }
    }

    fn lowered(self, bytes: i64) -> Self {
        match (i64::from(self.bytes) + bytes).try_into() {
            Ok(bytes) => Self { bytes, ..self },
            Err(_) => self.at_best(Precision::Dynamic),
        }
    }

    /// Rounding down loses at most `slack`. What then lies below is reached only from the result, so the worst case
    /// can stand for all.
    fn aligned(self, slack: u32) -> Self {
        self.lowered(if self.bytes % 4 == 0 { slack & !3 } else { slack }.into())
    }

    /// With `widens`, a depth that would grow becomes dynamic instead, so that loops come to an end.
    pub fn join(self, other: Self, widens: bool) -> Self {
        let joined = self.at_best(other.precision);
        match other.bytes {
            bytes if bytes > self.bytes && widens => joined.at_best(Precision::Dynamic),
            bytes if bytes != self.bytes => Self { bytes: bytes.max(self.bytes), ..joined }.at_best(Precision::AtMost),
            _ => joined,
        }
    }
}

impl Value {
    pub const UNKNOWN: Self = Self::Unknown(Source::Program);
    pub const COMPUTED: Self = Self::Unknown(Source::Arithmetic);

    pub fn up_to(high: u32) -> Self {
        Self::range(0, high, 1)
    }

    fn range(low: u32, high: u32, step: u32) -> Self {
        if low == high { Self::Number(low) } else { Self::Range { low, high, step: step.max(1) } }
    }

    fn listing(numbers: impl IntoIterator<Item = u32>, are_entries: bool) -> Self {
        let mut numbers: Vec<_> = numbers.into_iter().collect();
        numbers.sort_unstable();
        numbers.dedup();
        match numbers[..] {
            _ if are_entries => Self::Entries(numbers.into()),
            [only] => Self::Number(only),
            _ => Self::OneOf(numbers.into()),
        }
    }

    pub fn number(&self) -> Option<u32> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    /// All that it may be, if that is few enough to list.
    pub fn numbers(&self) -> Option<Vec<u32>> {
        match *self {
            Self::Number(number) => Some(vec![number]),
            Self::Range { low, high, step } if (high - low) / step < LONGEST_LIST => {
                Some((low..=high).step_by(step as usize).collect())
            }
            Self::OneOf(ref numbers) | Self::Entries(ref numbers) => Some(numbers.to_vec()),
            _ => None,
        }
    }

    /// The routines whose address it is known that it may be.
    pub fn routines(&self, code: &Code<'_>) -> impl Iterator<Item = RoutineId> {
        let numbers = match self {
            Self::Number(number) => std::slice::from_ref(number),
            Self::OneOf(numbers) => numbers,
            _ => &[],
        };
        numbers.iter().filter_map(|&entry| code.routine_at(entry))
    }

    /// Its least and its greatest value, if it is a number.
    fn bounds(&self) -> Option<(u32, u32)> {
        match *self {
            Self::Number(number) => Some((number, number)),
            Self::Range { low, high, .. } => Some((low, high)),
            Self::OneOf(ref numbers) => Some((*numbers.first()?, *numbers.last()?)),
            _ => None,
        }
    }

    /// What is left of it, once it is known to be at most `high`.
    pub fn limited_to(&self, high: u32) -> Self {
        match *self {
            Self::Unknown(_) | Self::Entry(_) | Self::Indexed(_) | Self::Vector(None) => Self::up_to(high),
            Self::Range { low, high: old, step } if low <= high => Self::range(low, old.min(high), step),
            _ => self.clone(),
        }
    }

    fn map(&self, change: impl Fn(u32) -> u32) -> Self {
        match self {
            Self::Number(number) => Self::Number(change(*number)),
            Self::OneOf(numbers) => Self::listing(numbers.iter().copied().map(change), false),
            Self::Entries(numbers) => Self::listing(numbers.iter().copied().map(change), true),
            _ => Self::COMPUTED,
        }
    }

    pub fn shifted_left(&self, amount: u32) -> Self {
        match *self {
            _ if amount == 0 => self.clone(),
            Self::Range { low, high, step } if high.leading_zeros() >= amount => {
                Self::range(low << amount, high << amount, step << amount)
            }
            Self::ShiftedStack(depth, before) if before == amount => Self::Stack(depth.aligned((1 << amount) - 1)),
            _ => self.map(|number| number << amount),
        }
    }

    pub fn compute(op: Alu, left: &Self, right: &Self) -> Self {
        match (op, left, right) {
            (Alu::Move, ..) => right.clone(),
            (Alu::Subtract, _, &Self::Number(number)) => left.plus(number.wrapping_neg()),
            (Alu::Add, other, &Self::Number(number)) | (Alu::Add, &Self::Number(number), other) => other.plus(number),
            (Alu::Add, Self::Vector(_), _) | (Alu::Add, _, Self::Vector(_)) => Self::Vector(None),
            (Alu::And, other, &Self::Number(mask)) | (Alu::And, &Self::Number(mask), other) => other.masked(mask),
            (Alu::Subtract, &Self::Stack(depth), size) => Self::Stack(match size.bounds() {
                Some((_, high)) => depth.lowered(high.into()).at_best(Precision::AtMost),
                None => depth.at_best(Precision::Dynamic),
            }),
            (Alu::Add, &Self::Stack(depth), size) | (Alu::Add, size, &Self::Stack(depth)) => {
                let is_positive = size.bounds().is_some_and(|(_, high)| high >> 31 == 0);
                Self::Stack(depth.at_best(if is_positive { Precision::AtMost } else { Precision::Dynamic }))
            }
            // A handler may choose the stack and the mode to return to.
            (Alu::Or, Self::Entry(LR), Self::Number(..0x100)) => left.clone(),
            // The Thumb bit.
            (Alu::Or, Self::Indexed(_) | Self::Unknown(_), Self::Number(1)) => left.clone(),
            (Alu::Or, Self::Entry(_), Self::Number(1)) => Self::UNKNOWN,
            // A pointer that is not aligned is read in pieces.
            (
                Alu::Or,
                Self::Unknown(Source::Program | Source::Arithmetic),
                Self::Unknown(Source::Program | Source::Arithmetic),
            ) => Self::UNKNOWN,
            (Alu::Or, _, &Self::Number(bits)) => left.map(|number| number | bits),
            (Alu::ShiftRight, &Self::Stack(depth), &Self::Number(amount)) => Self::ShiftedStack(depth, amount),
            (Alu::ShiftRight, _, &Self::Number(amount)) => left.map(|number| number >> amount),
            (Alu::MoveTop, _, &Self::Number(top)) => left.map(|number| number & 0xffff | top << 16),
            _ => Self::COMPUTED,
        }
    }

    pub fn plus(&self, amount: u32) -> Self {
        let signed = amount as i32;
        match *self {
            _ if amount == 0 => self.clone(),
            Self::Stack(depth) => Self::Stack(depth.lowered(-i64::from(signed))),
            Self::Process(below) => Self::Process(below.saturating_add_signed(signed.saturating_neg())),
            Self::Vector(offset) => Self::Vector(offset.map(|offset| offset.wrapping_add(amount))),
            Self::Indexed(base) => Self::Indexed(base.wrapping_add(amount)),
            Self::Range { low, high, step } if low.wrapping_add(amount) <= high.wrapping_add(amount) => {
                Self::range(low.wrapping_add(amount), high.wrapping_add(amount), step)
            }
            Self::Unknown(Source::Outside | Source::Anything) if amount < 0x1000 => self.clone(),
            _ => self.map(|number| number.wrapping_add(amount)),
        }
    }

    fn masked(&self, mask: u32) -> Self {
        let is_rounding = mask.leading_ones() >= 16;
        match *self {
            Self::Vector(_) if is_rounding => self.clone(),
            Self::Stack(depth) if is_rounding => Self::Stack(depth.aligned(!mask)),
            Self::Entry(LR) if mask.leading_ones() >= 24 => self.clone(),
            Self::Process(below) if is_rounding => Self::Process(below.saturating_add(!mask & !3)),
            Self::Number(_) | Self::OneOf(_) | Self::Entries(_) => self.map(|number| number & mask),
            Self::Range { high, .. } => Self::range(0, high.min(mask), mask & mask.wrapping_neg()),
            _ if is_rounding => Self::COMPUTED,
            _ => Self::range(0, mask, mask & mask.wrapping_neg()),
        }
    }

    /// What memory other than the stack holds at this address.
    pub fn loaded(&self, width: Width, code: &Code<'_>) -> Self {
        let read = |address| {
            code.constant(address, width.bytes()).map(|number| match width {
                Width::SignedByte => number as i8 as u32,
                Width::SignedHalf => number as i16 as u32,
                _ => number,
            })
        };
        let table = |low: u32, high: u32, step: u32| {
            let addresses = (low..code.end_of_table(low)?).step_by(step as usize).take(LONGEST_LIST as usize);
            let entries = addresses.take_while(|&address| address <= high);
            Some(Self::listing(
                entries.filter_map(|address| read(address).or(code.elf.read(address, width.bytes()))),
                true,
            ))
        };
        let exactly = || {
            let addresses = self.numbers().filter(|addresses| addresses.len() <= 1024)?;
            Some(Self::listing(addresses.into_iter().map(read).collect::<Option<Vec<_>>>()?, false))
        };
        let known = match *self {
            Self::Indexed(base) => table(base, u32::MAX, width.bytes()),
            Self::Range { low, high, step } => table(low, high, step).or_else(exactly),
            Self::Number(_) | Self::OneOf(_) => exactly(),
            _ => None,
        };
        known.unwrap_or(match *self {
            Self::Number(address) if code.elf.section_at(address).is_none() => Self::Unknown(Source::Outside),
            Self::Number(address)
                if code.elf.read(address, 4).is_some_and(|first| Self::Number(first).may_lead_outside(code)) =>
            {
                Self::Unknown(Source::Outside)
            }
            Self::Unknown(Source::Outside | Source::Anything) => Self::Unknown(Source::Outside),
            _ => Self::UNKNOWN,
        })
    }

    /// Numbers are kept apart only if they are addresses, or else each counter would go round its loop many times.
    pub fn join(&self, other: &Self, widens: bool, code: &Code<'_>) -> Self {
        let is_list = |value: &Self| matches!(value, Self::Number(_) | Self::OneOf(_) | Self::Entries(_));
        match (self, other) {
            _ if self == other => return self.clone(),
            (&Self::Stack(first), &Self::Stack(second)) => return Self::Stack(first.join(second, widens)),
            (&Self::Process(first), &Self::Process(second)) if !widens => return Self::Process(first.max(second)),
            _ if is_list(self) && is_list(other) => {
                let are_entries = matches!(self, Self::Entries(_)) || matches!(other, Self::Entries(_));
                let both = Self::listing([self, other].into_iter().filter_map(Self::numbers).flatten(), are_entries);
                let is_address =
                    |&it: &u32| it == 0 || code.index_of(it).is_some() || !code.elf.symbols_at(it).is_empty();
                match &both {
                    _ if both == *self => return both,
                    Self::OneOf(all) if all.len() <= LONGEST_JOIN && all.iter().all(is_address) => return both,
                    Self::Entries(_) if !widens => return both,
                    _ => {}
                }
            }
            _ => {}
        }
        let sources = [self, other].map(|value| value.source(code));
        Self::Unknown(match sources[0].max(sources[1]) {
            worst if worst > Source::Mixed && sources.contains(&Source::Mixed) => Source::Anything,
            worst => worst,
        })
    }

    /// Whether it may be the address of code that is no part of the image, or of a table of such.
    pub fn may_lead_outside(&self, code: &Code<'_>) -> bool {
        self.source(code) == Source::Outside || self.number().is_some_and(|it| is_in_a_rom(it, code))
    }

    /// What must be remembered of it, should it be jumped to.
    fn source(&self, code: &Code<'_>) -> Source {
        match self {
            Self::Unknown(source) => *source,
            Self::Number(number) if is_outside(*number, code) => Source::Outside,
            Self::OneOf(numbers) if numbers.iter().any(|&number| is_outside(number, code)) => Source::Outside,
            Self::Number(_) | Self::OneOf(_) if self.routines(code).next().is_some() => Source::Mixed,
            Self::Entry(_) | Self::Number(_) | Self::OneOf(_) => Source::Program,
            _ => Source::Arithmetic,
        }
    }
}

/// Whether `number` looks like the address of a function that is no part of the image.
fn is_outside(number: u32, code: &Code<'_>) -> bool {
    number & 1 == 1 && (0x1000..0xe000_0000).contains(&number) && code.elf.section_at(number).is_none()
}

/// Whether `number` could be the address of a table in a ROM or an external flash. Lower ones are mostly amounts.
fn is_in_a_rom(number: u32, code: &Code<'_>) -> bool {
    let is_for_code = matches!(number, 0x10_0000..0x2000_0000 | 0x6000_0000..0xa000_0000);
    is_for_code && number.is_multiple_of(4) && code.elf.section_at(number).is_none()
}
