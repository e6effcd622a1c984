//! Where arguments and results go: AAPCS32 (sections 6.5 and 7.1), applied to IR types as LLVM applies it.
//!
//! Everything is counted in words. A front end has already turned each C structure into an array of integers, a
//! homogeneous aggregate or a `byval` pointer; the fields of any other aggregate travel one by one.

use smallvec::SmallVec;

use super::{Field, Float, Scalar, Shape};
use crate::mir::{Class, Reg};
use crate::target::{FloatAbi, Fpu, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convention {
    /// Whether floats travel in VFP registers.
    pub uses_vfp: bool,
    /// How many core registers, from r0, carry arguments. Only a private convention has more than four.
    pub core_registers: u32,
    /// The number of the register that stands in for each of r0-r5 as an argument.
    pub order: [u8; 6],
    /// The number of the first core register that carries the result. Only a private convention skips r0.
    pub first_result_register: u8,
}

impl Convention {
    pub const BASE: Convention =
        Convention { uses_vfp: false, core_registers: 4, order: [0, 1, 2, 3, 4, 5], first_result_register: 0 };
    pub const VFP: Convention = Convention { uses_vfp: true, ..Convention::BASE };

    /// That of a C function with fixed parameters.
    pub fn of_c(target: &Target) -> Convention {
        if target.float_abi == FloatAbi::Hard { Convention::VFP } else { Convention::BASE }
    }
}

/// Where one word goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// A core or single register.
    Reg(Reg),
    /// At this offset from sp at the call.
    Stack(u32),
}

pub type Locations = SmallVec<[Location; 4]>;

/// Where a structure that is passed by value goes: some words in core registers, and the rest on the stack.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub first_register: u32,
    pub register_count: u32,
    pub stack_offset: u32,
}

/// Words that stay together.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Group {
    words: u32,
    /// In words.
    align: u32,
    is_float: bool,
}

/// Whether a vector travels as the bits of a D or Q register, and not lane by lane.
pub fn is_packed(target: &Target, field: Field) -> bool {
    let fills_registers = match field.bits() {
        64 => target.has_neon,
        bits => bits.is_multiple_of(128) && (target.has_neon || target.has_mve),
    };
    field.lanes.is_some() && matches!(field.scalar.bits(), 8 | 16 | 32 | 64) && fills_registers
}

fn groups(target: &Target, field: Field) -> impl Iterator<Item = Group> + use<> {
    let (words, count, is_float) = if is_packed(target, field) {
        let words = field.bits().min(128) / 32;
        (words, field.bits() / 32 / words, true)
    } else {
        (field.scalar.words() as u32, field.lane_count(), matches!(field.scalar, Scalar::Float(_)))
    };
    std::iter::repeat_n(Group { words, align: if is_float { words } else { words.min(2) }, is_float }, count as usize)
}

/// Hands out the argument registers and the stack, one argument after another.
pub struct Assigner<'a> {
    target: &'a Target,
    convention: Convention,
    pub next_core: u32,
    /// A bit for each of s0-s15.
    free_singles: u32,
    pub stack_size: u32,
    /// The next argument's `alignstack`. As for `llc`, it counts only for an aggregate that stays together.
    pub stack_align: Option<u32>,
}

impl<'a> Assigner<'a> {
    pub fn new(target: &'a Target, convention: Convention) -> Self {
        Assigner { target, convention, next_core: 0, free_singles: 0xffff, stack_size: 0, stack_align: None }
    }

    /// The location of each word of the next argument.
    pub fn argument(&mut self, shape: &Shape) -> Locations {
        let mut groups: SmallVec<[Group; 2]> =
            shape.fields.iter().flat_map(|&field| groups(self.target, field)).collect();
        let is_block = self.convention.uses_vfp && (shape.is_integer_array || is_homogeneous(shape));
        self.stack_align = self.stack_align.filter(|_| is_block && shape.is_aggregate);
        if is_block && !groups.is_empty() {
            groups[0].words = groups.iter().map(|group| group.words).sum();
            groups.truncate(1);
        }
        let mut locations = Locations::new();
        for group in groups {
            let (class, spread) = if group.is_float && self.convention.uses_vfp {
                (Class::Single, self.in_floats(group))
            } else {
                (Class::Core, self.in_core(group, is_block))
            };
            let registers = (spread.first_register..).map(|number| match (class, number) {
                (Class::Core, ..6) => Location::Reg(Reg::core(self.convention.order[number as usize].into())),
                _ => Location::Reg(Reg::physical(class, number)),
            });
            let slots = (spread.stack_offset..).step_by(4).map(Location::Stack);
            locations.extend(registers.take(spread.register_count as usize).chain(slots).take(group.words as usize));
        }
        locations
    }

    /// Places the next argument, a copy of a structure in memory.
    pub fn structure(&mut self, size: u32, align: u32) -> Spread {
        let align = self.stack_align.unwrap_or(align);
        self.in_core(Group { words: size.div_ceil(4), align: align.div_ceil(4).min(2), is_float: false }, true)
    }

    fn in_core(&mut self, group: Group, is_composite: bool) -> Spread {
        let limit = self.convention.core_registers;
        let first_register = self.next_core.next_multiple_of(group.align.min(2)).min(limit);
        let is_split = first_register + group.words > limit;
        let may_not_split = is_composite && self.stack_size > 0;
        let register_count = if is_split && may_not_split { 0 } else { group.words.min(limit - first_register) };
        self.next_core = limit.min(first_register + group.words);
        let align = if register_count > 0 { 1 } else { self.align_on_stack(group) };
        Spread { first_register, register_count, stack_offset: self.on_stack(group.words - register_count, align) }
    }

    fn in_floats(&mut self, group: Group) -> Spread {
        match self.take_singles(group) {
            Some(first_register) => Spread { first_register, register_count: group.words, stack_offset: 0 },
            None => {
                // Nothing back-fills once a float has gone to the stack.
                self.free_singles = 0;
                let stack_offset = self.on_stack(group.words, self.align_on_stack(group));
                Spread { first_register: 0, register_count: 0, stack_offset }
            }
        }
    }

    fn take_singles(&mut self, group: Group) -> Option<u32> {
        take_run(&mut self.free_singles, group)
    }

    /// In words.
    fn align_on_stack(&self, group: Group) -> u32 {
        self.stack_align.map_or(group.align, |bytes| bytes.div_ceil(4))
    }

    fn on_stack(&mut self, words: u32, align: u32) -> u32 {
        if words > 0 {
            self.stack_size = self.stack_size.next_multiple_of(4 * align.min(2)) + 4 * words;
        }
        self.stack_size - 4 * words
    }
}

/// Takes the lowest run of free registers that suits `group`.
fn take_run(free: &mut u32, group: Group) -> Option<u32> {
    let run = 1u32.checked_shl(group.words).filter(|_| group.words <= 16)? - 1;
    let first = (0..16).step_by(group.align as usize).find(|first| *free >> first & run == run)?;
    *free &= !(run << first);
    Some(first)
}

fn is_homogeneous(shape: &Shape) -> bool {
    let kind = |field: &Field| match (field.lanes, field.scalar) {
        (None, Scalar::Float(Float::Single | Float::Double)) => Some((false, field.bits())),
        (Some(_), _) if matches!(field.bits(), 64 | 128) => Some((true, field.bits())),
        _ => None,
    };
    matches!(shape.fields.len(), 1..=4)
        && shape.fields.iter().all(|field| kind(field).is_some() && kind(field) == kind(&shape.fields[0]))
}

/// The location of each word of a result, unless it does not fit the registers. Then it is *demoted*: the caller
/// passes the address of memory for it, before all other arguments.
pub fn result_locations(target: &Target, convention: Convention, shape: &Shape) -> Option<Locations> {
    let (mut free_core, mut free_singles, mut locations) =
        (0xf << convention.first_result_register & 0xf, 0xffff, Locations::new());
    for group in shape.fields.iter().flat_map(|&field| groups(target, field)) {
        // Unlike an argument, a wide integer needs no even register. Without an FPU, a double counts as one.
        let (class, free, unit) = match (group.is_float && target.fpu != Fpu::None, convention.uses_vfp) {
            (true, true) => (Class::Single, &mut free_singles, group),
            (true, false) => (Class::Core, &mut free_core, Group { align: group.align.min(2), ..group }),
            (false, _) => (Class::Core, &mut free_core, Group { words: 1, align: 1, ..group }),
        };
        for _ in 0..group.words / unit.words {
            let first = take_run(free, unit)?;
            locations.extend((first..first + unit.words).map(|number| Location::Reg(Reg::physical(class, number))));
        }
    }
    Some(locations)
}
