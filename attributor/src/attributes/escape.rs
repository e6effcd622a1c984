//! Whether a pointer that has escaped can be accessed through a copy before the function ends.
//!
//! A copy must be loaded, returned or converted after the escape. So an access is harmless if it goes through a
//! parameter, a global, a local object or a pointer that was there before. A setter does not touch what it stores.

use attributor_ir::{BlockId, Id, InstId, MemoryLocation, MemoryUse, ModRef, Op, Operand, Ordering, Value};
use smallvec::SmallVec;

use super::{Call, Live};

/// The instructions that may follow an escape and still be judged.
const MAX_INSTS: usize = 256;

impl Live<'_, '_> {
    /// Whether `inst` lets a pointer out, and does nothing else with it.
    pub(super) fn only_lets_out(&self, inst: InstId) -> bool {
        match self.function.body[inst].op {
            Op::Store { ptr, value, access } => {
                self.function.resolve(ptr) != self.function.resolve(value)
                    && access.ordering == Ordering::NotAtomic
                    && !access.is_volatile
            }
            op => matches!(op, Op::Cast { .. }),
        }
    }

    /// Whether nothing after `escape` makes such an `access` through a pointer that may have been got from there.
    pub(super) fn spares_copies_after(&self, escape: InstId, access: ModRef) -> bool {
        let (function, body) = (self.function, self.function.body);
        if !self.all_calls_after(escape, |call| !call.memory().at(MemoryLocation::Other).contains(access)) {
            return false;
        }
        let (own, mut blocks) = (body.block_of(escape), SmallVec::<[BlockId; 16]>::new());
        function.flow().all_after(own, |later| {
            blocks.push(later);
            true
        });
        let rest = body.insts_of(own).skip(escape.index() + 1 - function.span_of(own).start.index());
        let mut later = rest.chain(blocks.iter().flat_map(|&block| body.insts_of(block)));
        let is_older = |object: Value| match object.kind() {
            Operand::Inst(inst) if !matches!(body[inst].op, Op::Alloca { .. }) => {
                let block = body.block_of(inst);
                !blocks.contains(&block) && (block != own || inst < escape)
            }
            _ => true,
        };
        let is_no_copy = |pointer| self.all_objects(pointer, is_older);
        let spares_operands = |call: Call<'_, '_>| {
            let is_touched = |index| match call.copies(index) {
                true => access == ModRef::READ,
                false => call.memory().at(MemoryLocation::Argument).contains(access),
            };
            let mut operands =
                (0..).zip(call.args()).filter(|(_, each)| function.ir.may_hold_pointer(function.type_of(**each)));
            operands.all(|(index, &operand)| !is_touched(index) || is_no_copy(operand))
        };
        let is_harmless = |inst: InstId| match body[inst].op.memory_use() {
            MemoryUse::None => true,
            _ if !self.contains(inst) => true,
            MemoryUse::At { ptr, kind, access: how } if how.ordering <= Ordering::Monotonic => {
                !kind.contains(access) && !how.is_volatile || is_no_copy(ptr)
            }
            MemoryUse::Call(_) => self.call_at(inst).is_some_and(spares_operands),
            MemoryUse::At { .. } | MemoryUse::Any => false,
        };
        later.by_ref().take(MAX_INSTS).all(is_harmless) && later.next().is_none()
    }
}
