//! Code that no optimiser has seen is there to be debugged, so each of its variables must stay within reach.
//!
//! Most of them have an `alloca`. The others lie behind a pointer, which gets a slot of its own. None of this looks at
//! debug information, which must not change the code.

use attributor_ir::{Attr, BlockId, Id, InstId, Op, Operand, TypeId, Value};
use smallvec::smallvec;

use super::Lowerer;
use crate::build::{Parts, Pointer};
use crate::mir::{self, Access, Address, Class, Reg, Slot, SlotKind, Tag, Width};

impl Lowerer<'_> {
    /// rustc writes no `optnone`, but it leaves locals that are only stored to, which any optimiser would remove.
    pub(super) fn is_unoptimised(&self) -> bool {
        let body = self.body;
        let is_local = |inst: InstId| matches!(body[inst].op, Op::Alloca { .. });
        let is_stored_to = |inst: InstId, pointer: InstId| matches!(body[inst].op, Op::Store { ptr, access, .. } if ptr == pointer.into() && access.is_plain());
        let is_spill = |inst: InstId| {
            let Op::Store { ptr, .. } = body[inst].op else { return false };
            let Some(local) = ptr.as_inst().filter(|&it| is_local(it) && is_stored_to(inst, it)) else { return false };
            // A second word follows at once.
            let (second, store) = (InstId::new(inst.index() + 1), InstId::new(inst.index() + 2));
            let has_second = matches!(body[second].op, Op::Gep { base, .. } if base == ptr)
                && is_stored_to(store, second)
                && self.survey.use_counts[second] == 1;
            self.survey.use_counts[local] == 1 + u8::from(has_second)
        };
        let may_be_raw = || is_local(InstId::new(0)) && !self.has_attr(Attr::OptSize) && !self.has_attr(Attr::MinSize);
        self.has_attr(Attr::OptNone) || (may_be_raw() && body.insts().any(is_spill))
    }

    /// Gives a slot to each pointer parameter that the code does not store by itself.
    pub(super) fn keep_parameters(&mut self) {
        let mut is_stored = vec![false; self.params.len()];
        for inst in self.body.insts_of(BlockId::ENTRY) {
            if let Op::Store { value, .. } = self.body[inst].op
                && let Operand::Arg(position) = value.kind()
            {
                is_stored[position as usize] = true;
            }
        }
        // To a debugger, that is part of making room for the locals.
        self.code.tag = Tag::new(0);
        for (position, &ty) in self.signature().params.iter().enumerate() {
            if ty == TypeId::PTR && !is_stored[position] && !self.plan.interfaces[self.id].ignores(position) {
                self.keep(Operand::Arg(position as u32).into(), self.params[position][0]);
            }
        }
    }

    /// Stores `pointer`, which is the IR's `value`, where it stays.
    pub(super) fn keep(&mut self, value: Value, pointer: Reg) {
        if self.code.function.constant(pointer).is_none() {
            let slot = self.code.function.slots.push(Slot { kind: SlotKind::Local, size: 4, align: 4 });
            let (home, address) = (self.code.slot_address(slot, 0), Address::Slot { slot, offset: 0 });
            self.code.store_part(Width::Word, pointer, Pointer::new(home, 4));
            let load = |dst| mir::Op::Load { width: Width::Word, dst, address, access: Access::Aligned };
            let parts: Parts = smallvec![self.code.constant(Class::Core, load)];
            self.kept.push((value, parts));
        }
    }
}
