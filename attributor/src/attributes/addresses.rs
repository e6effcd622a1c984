//! What the walk over a pointer's uses makes of comparisons and conversions: how much of the address they show.

use attributor_ir::{BinaryOp, CaptureParts, CastOp, Inst, InstId, IntPredicate, Op, Operand, TypeId, Value};
use smallvec::SmallVec;

use super::uses::Walk;
use crate::program::Builtin;

impl Walk<'_, '_, '_> {
    /// Whether both operands point into the root's object, so that the outcome is the same wherever that lies.
    pub(super) fn only_compares_offsets(&self, predicate: IntPredicate, operands: [Value; 2]) -> bool {
        use IntPredicate::*;
        let (live, function) = (self.live, self.live.function);
        let is_in_object = |operand| match predicate {
            Eq | Ne => live.all_objects(operand, |object| object == self.root),
            // An offset that may wrap shows how near the end of the address space the object is.
            Ult | Ule | Ugt | Uge => {
                matches!(function.base_of(operand), (base, offset) if base == self.root && offset.is_inbounds)
            }
            Slt | Sle | Sgt | Sge => false,
        };
        matches!(self.root.kind(), Operand::Arg(_)) && live.cx.aside(|| operands.into_iter().all(is_in_object))
    }

    /// Whether the integer `address` only takes part in differences between two pointers into the root's object.
    pub(super) fn only_measures_distances(&self, address: InstId) -> bool {
        let (live, function) = (self.live, self.live.function);
        let is_in_object = |operand| match function.op_of(function.resolve(operand)) {
            Some(&Op::Cast { op: CastOp::PtrToInt | CastOp::PtrToAddr, value }) => {
                // In a wider type, the difference would show whether an offset has wrapped.
                let size =
                    |value| function.module.certain_layout(function.type_of(value)).map(|layout| layout.store_size);
                function.type_of(value) == TypeId::PTR
                    && size(operand).zip(size(value)).is_some_and(|(integer, pointer)| integer <= pointer)
                    && live.all_objects(value, |object| object == self.root)
            }
            _ => false,
        };
        matches!(self.root.kind(), Operand::Arg(_))
            && function.users(address.into()).iter().all(|user| match function.body[user.inst] {
                Inst { op: Op::Binary { op: BinaryOp::Sub, lhs, rhs }, flags, .. } => {
                    flags.is_empty() && is_in_object(lhs) && is_in_object(rhs)
                }
                _ => false,
            })
    }

    /// Whether all that is computed from the integer `address` ends in tests, indices and lengths, and so in no pointer.
    pub(super) fn stays_a_number(&self, address: InstId) -> bool {
        const MAX_VALUES: usize = 32;
        let function = self.live.function;
        let (mut numbers, mut visited) = (SmallVec::<[InstId; MAX_VALUES]>::from_slice(&[address]), 0);
        while let Some(&number) = numbers.get(visited) {
            visited += 1;
            for inst in function.users(number.into()).iter().map(|user| user.inst) {
                match function.body[inst].op {
                    Op::ICmp { .. } | Op::Switch { .. } | Op::Gep { .. } => {}
                    _ if numbers.contains(&inst) => {}
                    _ if numbers.len() == MAX_VALUES => return false,
                    Op::Binary { .. } | Op::Phi(_) | Op::Select { .. } => numbers.push(inst),
                    Op::Cast { op: CastOp::Trunc | CastOp::ZExt | CastOp::SExt, .. } => numbers.push(inst),
                    Op::Load { .. } => numbers.push(inst),
                    Op::Call(_) if let Some(site) = function.call_at(inst) => {
                        let is_length = matches!(site.builtin, Builtin::Memory { pointers: 2, .. });
                        if !is_length && site.builtin != Builtin::Hint {
                            return false;
                        }
                    }
                    _ => return false,
                }
            }
        }
        true
    }

    /// What is learnt of the root by learning at `at` whether `value` is null.
    pub(super) fn betrayed_by_null_test(&self, value: Value, at: InstId) -> CaptureParts {
        let function = self.live.function;
        let (base, offset) = function.base_of(value);
        let keeps_nullness = value == base || offset.is_inbounds && function.null_is_invalid(function.type_of(value));
        match base.kind() {
            // After an offset that may wrap, the test tells whether the pointer had one particular address.
            _ if base != self.root || !keeps_nullness => CaptureParts::ADDRESS,
            Operand::Arg(_) if self.live.cx.aside(|| self.live.is_nonnull(base, at)) => CaptureParts::empty(),
            _ => CaptureParts::ADDRESS_IS_NULL,
        }
    }
}
