//! Lets allocas that are never alive at the same time share a slot.
//!
//! An alloca that has a `llvm.lifetime.start` is dead until then, and again after a `llvm.lifetime.end`. Two conflict
//! if one may be alive where the other starts. Largest first, each joins the first group with no conflict.

use attributor_ir::{BlockId, Constant, IdVec, InstId, Intrinsic, Op, Operand};

use super::Lowerer;
use crate::mir::{self, SlotId};

/// A bit for each of the largest allocas. The others keep their slots to themselves.
type Set = u128;

struct Marker {
    block: BlockId,
    alloca: InstId,
    is_start: bool,
}

impl Lowerer<'_> {
    /// Runs once all blocks are lowered.
    pub(super) fn share_slots(&mut self) {
        let function = &self.code.function;
        // After a second return from `setjmp`, an alloca that had ended is alive again.
        if function.slots.len() < 4 || function.needs.returns_twice || function.is_unoptimised {
            return;
        }
        let Some(markers) = self.markers() else { return };
        let slot_of = |alloca: InstId| match function.constant(*self.results[alloca].first()?)? {
            &mir::Op::SlotAddress { slot, .. } => Some((slot, alloca)),
            _ => None,
        };
        let mut locals: Vec<_> =
            markers.iter().filter(|each| each.is_start).filter_map(|each| slot_of(each.alloca)).collect();
        locals.sort_unstable_by_key(|&(slot, _)| (std::cmp::Reverse(function.slots[slot].size), slot));
        locals.dedup();
        locals.truncate(Set::BITS as usize);
        let conflicts = self.conflicts(&markers, &locals);

        let function = &mut self.code.function;
        let mut homes: IdVec<SlotId, SlotId> = function.slots.ids().collect();
        let mut groups: Vec<(SlotId, Set)> = Vec::new();
        for (index, &(slot, _)) in locals.iter().enumerate() {
            let own = function.slots[slot];
            // In a far larger slot, a small one would lose its short offsets.
            let fits = |(home, members): &&mut (SlotId, Set)| {
                let shared = function.slots[*home];
                members & conflicts[index] == 0 && shared.kind == own.kind && shared.size / 64 <= own.size
            };
            match groups.iter_mut().find(fits) {
                Some((home, members)) => {
                    (homes[slot], *members) = (*home, *members | 1 << index);
                    function.slots[*home].align = function.slots[*home].align.max(own.align);
                }
                None => groups.push((slot, 1 << index)),
            }
        }
        if groups.len() < locals.len() {
            function.rename_slots(|slot| homes[slot]);
        }
    }

    /// The lifetime markers in order, unless one of them may mean any alloca.
    fn markers(&self) -> Option<Vec<Marker>> {
        let (module, body, mut markers) = (self.module, self.body, Vec::new());
        for block in body.blocks() {
            for call in body.insts_of(block).filter_map(|inst| Some(&body[body[inst].op.call()?])) {
                let is_start = match module.intrinsic(call.callee) {
                    Some(Intrinsic::LifetimeStart) => true,
                    Some(Intrinsic::LifetimeEnd) => false,
                    _ => continue,
                };
                let object = *body[call.args].last()?;
                match object.kind() {
                    Operand::Inst(alloca) if matches!(body[alloca].op, Op::Alloca { .. }) => {
                        markers.push(Marker { block, alloca, is_start });
                    }
                    _ if matches!(module.constant(object), Some(Constant::Poison)) => {}
                    _ => return None,
                }
            }
        }
        Some(markers)
    }

    /// For each of `locals`, those that may be alive together with it.
    fn conflicts(&self, markers: &[Marker], locals: &[(SlotId, InstId)]) -> Vec<Set> {
        let mut conflicts: Vec<Set> = vec![0; locals.len()];
        let mut on_entry = IdVec::<BlockId, Option<Set>>::filled(None, self.body.blocks().len());
        let mut pending = std::collections::VecDeque::from([BlockId::ENTRY]);
        while let Some(block) = pending.pop_front() {
            let mut alive = on_entry[block].unwrap_or(0);
            let later = &markers[markers.partition_point(|marker| marker.block < block)..];
            for marker in later.iter().take_while(|marker| marker.block == block) {
                match locals.iter().position(|&(_, alloca)| alloca == marker.alloca) {
                    Some(index) if marker.is_start => {
                        conflicts[index] |= alive;
                        alive |= 1 << index;
                    }
                    Some(index) => alive &= !(1 << index),
                    None => {}
                }
            }
            self.body.for_each_successor(block, |next| {
                let joined = Some(alive | on_entry[next].unwrap_or(0));
                if std::mem::replace(&mut on_entry[next], joined) != joined {
                    pending.push_back(next);
                }
            });
        }
        let started_under = |index: usize| {
            conflicts.iter().enumerate().fold(0, |set, (other, theirs)| set | (theirs >> index & 1) << other)
        };
        (0..locals.len()).map(|index| conflicts[index] | started_under(index)).collect()
    }
}
