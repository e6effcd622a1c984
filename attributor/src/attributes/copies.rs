//! Follows a pointer that is stored in an object of the function's own frame, by the function or by a callee that is
//! handed both, into the loads that may read it.
//!
//! A load in a callee starts a walk there. What that finds is reported at the store or the call that made the copy.

use attributor_ir::{CaptureParts, InstId, Op, Operand, Value};

use super::uses::{Use, Walk};
use super::{Call, Live};
use crate::program::{LocalRead, LocalReads, Param};

/// How many walks may lie within one another.
const MAX_DEPTH: u32 = 2;

impl<'a, 'm> Walk<'_, 'a, 'm> {
    /// The reads that may see what `store` writes, if that is in the frame.
    pub(super) fn reads_after_store(&self, store: InstId) -> Option<LocalReads> {
        let function = self.live.function;
        let Op::Store { value, .. } = function.body[store].op else { return None };
        let (pointer, _) = function.bytes_written_by(store).filter(|_| self.depth < MAX_DEPTH)?;
        function.local_reads(function.base_of(pointer), function.type_of(value))
    }

    /// If the callee keeps the operand at `index` only in this frame: the reads that may see it, and what else is shown.
    pub(super) fn reads_after_call(&self, call: Call<'a, 'm>, index: u32) -> Option<(LocalReads, CaptureParts)> {
        let (cx, function) = (self.live.cx, self.live.function);
        let is_local =
            |&operand: &Value| matches!(function.op_of(function.strip_offsets(operand)), Some(Op::Alloca { .. }));
        let &[target] = call.site.targets().filter(|_| self.depth < MAX_DEPTH && call.args().iter().any(is_local))?
        else {
            return None;
        };
        let is_passed = |index: u32| {
            (index as usize) < call.ir().param_types(target).len()
                && call.ir().is_plain(Param::new(target, index))
                && !call.copies(index)
        };
        let callee = cx.live(target).filter(|_| is_passed(index))?;
        let reads_of = |store: InstId| {
            let Op::Store { value, .. } = callee.function.body[store].op else { return None };
            let (pointer, _) = callee.function.bytes_written_by(store)?;
            let (base, within) = callee.function.base_of(pointer);
            let Operand::Arg(holder) = base.kind() else { return None };
            let (object, offset) = function.base_of(is_passed(holder).then(|| call.args()[holder as usize])?);
            function.local_reads((object, offset.then(within)), callee.function.type_of(value))
        };
        let (mut reads, mut shown) = (LocalReads::new(), CaptureParts::empty());
        let mut stays = |inst, each: Use<'a, 'm>| match each {
            Use::Leak(_) if each.lets_read() => reads_of(inst).map(|found| reads.extend(found)).is_some(),
            Use::Return => false,
            _ => {
                shown |= each.leaked();
                !each.lets_read()
            }
        };
        // At the greatest depth the callee's walk follows no store, so each leak is reported where it happens.
        cx.aside(|| callee.walk(Param::new(target, index).value(), MAX_DEPTH, &mut stays)).then_some((reads, shown))
    }

    /// Goes on with the reads of the copy that `origin` has made.
    pub(super) fn visit_copies(&mut self, origin: InstId, reads: &[LocalRead]) -> bool {
        self.report(origin, Use::Stashed, "stores the pointer in a local object")
            && reads.iter().all(|&read| self.visit_copy(origin, read))
    }

    fn visit_copy(&mut self, origin: InstId, read: LocalRead) -> bool {
        let (cx, all) = (self.live.cx, Use::Leak(CaptureParts::all()));
        let (reader, inst) = match read {
            LocalRead::Here(load) => return !self.live.contains(load) || self.merge_into(load),
            LocalRead::Elsewhere(reader, inst) | LocalRead::Bytes(reader, inst) => (reader, inst),
        };
        let Some(reader) = cx.program().definition(reader).map(|reader| Live::new(cx, reader)) else { return false };
        if !reader.contains(inst) {
            return true;
        } else if let LocalRead::Bytes(..) = read {
            reader.blame(inst, "reads the stored pointer in a way that is not followed");
            return (self.accept)(origin, all);
        }
        let mut is_accepted = true;
        let is_complete = reader.walk(inst.into(), self.depth + 1, &mut |_, each| {
            let seen_from_here = match each {
                Use::Return => all,
                // The copy may be an offset from the pointer, so even a test for null shows the address.
                Use::Kept(parts) | Use::Leak(parts) if parts.contains(CaptureParts::ADDRESS_IS_NULL) => {
                    Use::Leak(parts | CaptureParts::ADDRESS)
                }
                Use::Kept(parts) => Use::Leak(parts),
                _ => each,
            };
            is_accepted = (self.accept)(origin, seen_from_here);
            is_accepted
        });
        is_complete || is_accepted && self.report(origin, all, "stores the pointer for too many uses to follow")
    }
}
