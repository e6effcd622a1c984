//! A function's own side of the convention: parameters, variadic arguments and returns. It mirrors [`super::call`].

use smallvec::SmallVec;

use super::abi::{Assigner, Location, Locations, Spread, result_locations};
use super::call::Outgoing;
use super::{Builder, Convention, Overlap, Parts, Pointer, Scalar, Shape, Sign};
use crate::mir::{Access, Address, Class, Fixed, Op, Reg, RegSet, Site, SiteId, SiteKind, SlotId, Width};
use crate::target::Target;

pub struct Parameter<'a> {
    pub passing: Passing<'a>,
    /// Its `alignstack`.
    pub stack_align: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Passing<'a> {
    Value(&'a Shape),
    /// A structure that is passed by value, and used through its address.
    Structure {
        size: u32,
        align: u32,
    },
}

/// Where a function finds its parameters and leaves its result, as [`Builder::enter`] has them.
pub struct Placement {
    /// Of a structure, only the words in registers and the first on the stack.
    pub arguments: Vec<Locations>,
    /// Nothing if it is demoted.
    pub result: Option<Locations>,
}

impl Placement {
    pub fn of(target: &Target, convention: Convention, params: &[Parameter], result: &Shape) -> Placement {
        let (mut assigner, result) = (Assigner::new(target, convention), result_locations(target, convention, result));
        if result.is_none() {
            assigner.argument(&Shape::of(&[Scalar::WORD]));
        }
        let place = |param: &Parameter| {
            assigner.stack_align = param.stack_align;
            match param.passing {
                Passing::Value(shape) => assigner.argument(shape),
                Passing::Structure { size, align } => {
                    let Spread { first_register, register_count, stack_offset } = assigner.structure(size, align);
                    let registers = (first_register..first_register + register_count).map(Reg::core).map(Location::Reg);
                    registers.chain((size > 4 * register_count).then_some(Location::Stack(stack_offset))).collect()
                }
            }
        };
        Placement { arguments: params.iter().map(place).collect(), result }
    }
}

#[derive(Default)]
pub struct Entry {
    result_locations: Locations,
    /// Where a demoted result goes.
    pub result_memory: Option<Reg>,
    /// The offset of the first variadic argument from sp on entry.
    variadic_start: i32,
    /// The registers that may hold variadic arguments, which a required tail call passes on.
    pub unnamed_arguments: SmallVec<[Fixed; 4]>,
}

impl Builder<'_> {
    /// Starts the function, and returns its parameters.
    pub fn enter(
        &mut self,
        convention: Convention,
        params: &[Parameter],
        is_variadic: bool,
        result: &Shape,
    ) -> Vec<Parts> {
        let site = self.function.sites.next_id();
        self.site(Site::new(SiteKind::Entry));
        let mut assigner = Assigner::new(self.target, convention);
        match result_locations(self.target, convention, result) {
            Some(locations) => self.entry.result_locations = locations,
            None => {
                self.entry.result_memory = Some(self.parameter(site, &Shape::of(&[Scalar::WORD]), &mut assigner)[0])
            }
        }
        let mut receive = |param: &Parameter| {
            assigner.stack_align = param.stack_align;
            match param.passing {
                Passing::Value(shape) => self.parameter(site, shape, &mut assigner),
                Passing::Structure { size, align } => Parts::from_slice(&[self.structure(size, align, &mut assigner)]),
            }
        };
        let values = params.iter().map(&mut receive).collect();
        self.function.slots[SlotId::INCOMING].size = assigner.stack_size;
        if is_variadic {
            self.entry.variadic_start = assigner.stack_size.cast_signed() - 4 * (4 - assigner.next_core).cast_signed();
            let first = if self.overwrites_arguments { assigner.next_core } else { 4 };
            for reg in (first..4).map(Reg::core) {
                let value = self.output(site, reg);
                self.entry.unnamed_arguments.push(Fixed { value, reg });
            }
        }
        values
    }

    fn parameter(&mut self, site: SiteId, shape: &Shape, assigner: &mut Assigner) -> Parts {
        self.receive_value(site, shape, &assigner.argument(shape))
    }

    fn structure(&mut self, size: u32, align: u32, assigner: &mut Assigner) -> Reg {
        let (spread, given) = (assigner.structure(size, align), assigner.stack_align.unwrap_or(8).clamp(4, 8));
        let address = match spread.register_count {
            0 => self.slot_address(SlotId::INCOMING, spread.stack_offset.cast_signed()),
            _ => self.stored_argument(-4 * (4 - spread.first_register).cast_signed()),
        };
        if align <= given {
            return address;
        }
        // The stack does not promise enough, so this moves to a slot that can.
        let (aligned, length) = (self.local(size, align), self.int(size));
        self.copy_memory(Pointer::new(aligned, align), Pointer::new(address, given), length, Overlap::Never);
        aligned
    }

    /// The address at `offset` from sp on entry. Below zero, the prologue has to store the argument registers there.
    fn stored_argument(&mut self, offset: i32) -> Reg {
        let needs = &mut self.function.needs;
        needs.stored_arguments = needs.stored_arguments.max(offset.min(0).unsigned_abs() / 4);
        self.slot_address(SlotId::INCOMING, offset)
    }

    /// An argument on the stack. Unless something overwrites it, it is loaded wherever it is needed.
    pub(super) fn stack_argument(&mut self, class: Class, offset: u32) -> Reg {
        let address = Address::Slot { slot: SlotId::INCOMING, offset: offset.cast_signed() };
        let load = |dst| Op::Load { width: Width::of(class), dst, address, access: Access::Aligned };
        if self.overwrites_arguments { self.define(class, load) } else { self.constant(class, load) }
    }

    /// The address of the first variadic argument.
    pub fn variadic_arguments(&mut self) -> Reg {
        self.stored_argument(self.entry.variadic_start)
    }

    /// Reads the next variadic argument through the `va_list` at `list`.
    pub fn next_variadic(&mut self, list: Reg, shape: &Shape) -> Parts {
        let list = Pointer::new(list, 4);
        let mut next = self.load_part(Width::Word, list);
        if shape.align > 4 {
            let bumped = self.add_int(next, 7);
            next = self.and_int(bumped, !7);
        }
        let after = self.add_int(next, shape.size.next_multiple_of(4));
        self.store_part(Width::Word, after, list);
        self.load(shape, Pointer::new(next, 4), Sign::Unsigned)
    }

    /// Whether a callee leaves a result of `shape` where this function has to.
    pub fn returns_as_own(&self, convention: Convention, shape: &Shape) -> bool {
        result_locations(self.target, convention, shape).unwrap_or_default() == self.entry.result_locations
    }

    /// The registers that carry the result.
    pub fn result_registers(&self) -> RegSet {
        self.entry
            .result_locations
            .iter()
            .filter_map(|location| if let Location::Reg(reg) = *location { Some(reg) } else { None })
            .collect()
    }

    /// Ends the block with a return of `value`.
    pub fn leave(&mut self, shape: &Shape, value: &[Reg]) {
        let mut outgoing = Outgoing::default();
        match self.entry.result_memory {
            Some(_) if self.is_undefined(value) => {}
            Some(memory) => self.store(shape, value, Pointer::new(memory, shape.align.min(8))),
            None => self.send_value(shape, value, &self.entry.result_locations.clone(), &mut outgoing),
        }
        self.site(Site { inputs: outgoing.registers, ..Site::new(SiteKind::Return) });
    }
}
