//! Which of a body's loops must end.
//!
//! A loop is *counted* if every trip passes an exit test on a counter that changes by a constant step, and either
//! - the step has a no-wrap flag, so that an endless loop would come to branch on poison; or
//! - the step is odd, so that the counter takes every value of its type, and one of them leaves the loop.
//!
//! So is one in which every trip accesses memory at an address that advances without wrapping, as in a scan of a string.
//!
//! A cycle with two entries is no natural loop, and is never known to end.

use attributor_ir::{Attr, BinaryOp, BlockId, InstFlags, InstId, IntPredicate, MemoryUse, Op, Operand, Value, graph};
use smallvec::SmallVec;

use super::Definition;

/// The blocks that all loops together may hold, per block of the body, and still be judged. It keeps deep nests linear.
const MAX_AVERAGE_DEPTH: usize = 32;
/// The offsets that are looked through in an address, and the values between one trip's counter and the next.
const MAX_STEPS: usize = 4;
const MAX_WAYS: usize = 32;

pub(crate) struct Loop {
    pub header: BlockId,
    pub is_counted: bool,
    /// Whether running for ever is undefined unless the loop interacts with its environment.
    pub must_progress: bool,
}

/// One loop for each target of a retreating edge, sorted by header.
#[derive(Default)]
pub(crate) struct Loops {
    each: Vec<Loop>,
    /// Absent if there is no natural loop.
    nest: Option<graph::Loops<BlockId>>,
}

impl Loops {
    pub(super) fn new(function: Definition<'_>) -> Self {
        let (body, flow) = (function.body, function.flow());
        let (mut loops, mut budget) = (Self::default(), MAX_AVERAGE_DEPTH * flow.order().len());
        for header in body.blocks().filter(|&header| !flow.latches(header).is_empty()) {
            let (latches, mut found) = (flow.latches(header), Loop { header, is_counted: false, must_progress: false });
            if budget > 0 && latches.iter().all(|&latch| body.dominators().dominates(header, latch)) {
                let nest = loops.nest.get_or_insert_with(|| graph::Loops::of(body));
                budget = budget.saturating_sub(nest.members(header).len());
                let is_marked = |&latch: &BlockId| function.module.loop_must_progress(body, body.terminator(latch));
                // It may be meant to wait for an interrupt.
                found.must_progress = !function.ir.is_for_rewriting
                    && (function.has(Attr::MustProgress) || latches.iter().all(is_marked));
                let natural = NaturalLoop { header, nest };
                found.is_counted = nest.members(header).iter().any(|&block| {
                    natural.is_bounded_at(function, latches, block) || natural.advances_at(function, latches, block)
                });
            }
            loops.each.push(found);
        }
        loops
    }

    pub fn iter(&self) -> impl Iterator<Item = &Loop> {
        self.each.iter()
    }

    pub fn headed_by(&self, header: BlockId) -> Option<&Loop> {
        self.each.binary_search_by_key(&header, |each| each.header).ok().map(|index| &self.each[index])
    }

    /// The blocks of a natural loop, those of inner loops included.
    pub fn blocks(&self, natural: &Loop) -> &[BlockId] {
        self.nest.as_ref().map_or(&[], |nest| nest.members(natural.header))
    }
}

/// How a counter changes on each trip.
#[derive(Clone, Copy, PartialEq)]
struct Step {
    amount: i64,
    cannot_wrap: bool,
}

struct NaturalLoop<'a> {
    header: BlockId,
    nest: &'a graph::Loops<BlockId>,
}

impl NaturalLoop<'_> {
    fn contains(&self, block: BlockId) -> bool {
        self.nest.contains(self.header, block)
    }

    /// Whether `block` ends in an exit test that every trip passes and that must succeed some time.
    fn is_bounded_at(&self, function: Definition<'_>, latches: &[BlockId], block: BlockId) -> bool {
        let Op::CondBr { condition, if_true, if_false } = function.body[function.body.terminator(block)].op else {
            return false;
        };
        let Some(&Op::ICmp { predicate, lhs, rhs }) = function.op_of(condition) else { return false };
        let leaves_if_true = !self.contains(if_true);
        let bounds = |counter, bound, is_swapped| {
            self.step_of(function, counter).is_some_and(|step| {
                let visits_everything = step.amount % 2 != 0 && self.is_invariant(function, bound);
                step.cannot_wrap && step.amount != 0
                    || visits_everything && can_be(function, predicate, bound, is_swapped, leaves_if_true)
            })
        };
        leaves_if_true == self.contains(if_false)
            && (bounds(lhs, rhs, false) || bounds(rhs, lhs, true))
            && latches.iter().all(|&latch| function.body.dominators().dominates(block, latch))
    }

    /// Whether every trip passes `block`, and there accesses an address that would come to be poison.
    fn advances_at(&self, function: Definition<'_>, latches: &[BlockId], block: BlockId) -> bool {
        let overflows = |value| {
            self.step_of(function, value).is_some_and(|step| step.cannot_wrap && step.amount != 0)
                || self.only_grows(function, value)
        };
        let advances = |inst: InstId| {
            let MemoryUse::At { ptr, .. } = function.body[inst].op.memory_use() else { return false };
            let base_of = |&pointer: &Value| match function.op_of(pointer) {
                Some(&Op::Gep { base, .. }) => Some(base),
                _ => None,
            };
            std::iter::successors(Some(ptr), base_of).take(MAX_STEPS).any(|pointer| match function.op_of(pointer) {
                Some(&Op::Gep { indices, .. }) => function.body[indices].iter().copied().any(overflows),
                _ => overflows(pointer),
            })
        };
        latches.iter().all(|&latch| function.body.dominators().dominates(block, latch))
            && function.body.insts_of(block).any(advances)
    }

    /// Whether `value` is a phi of the header to which every trip adds something, in whatever steps, without wrapping.
    fn only_grows(&self, function: Definition<'_>, value: Value) -> bool {
        let incomings_of = |phi: Value| match (phi.kind(), function.op_of(phi)?) {
            (Operand::Inst(inst), &Op::Phi(incomings)) => {
                Some((function.body.block_of(inst), &function.body[incomings]))
            }
            _ => None,
        };
        let Some((_, incomings)) = incomings_of(value).filter(|&(block, _)| block == self.header) else { return false };
        let from_inside = incomings.iter().filter(|incoming| self.contains(incoming.block));
        // Each is a value on the way back to the phi, and whether something has been added to it since.
        let (mut ways, mut visited) = (from_inside.map(|next| (next.value, false)).collect::<SmallVec<[_; 16]>>(), 0);
        while let Some(&(earlier, has_grown)) = ways.get(visited) {
            visited += 1;
            let mut follow = |way| ways.extend(Some(way).filter(|way| !ways.contains(way)));
            match (grown(function, earlier), incomings_of(earlier)) {
                _ if earlier == value && has_grown => {}
                (Some(base), _) => follow((base, true)),
                (_, Some((block, incomings))) if block != self.header && self.contains(block) => {
                    incomings.iter().take(MAX_WAYS + 1).for_each(|each| follow((each.value, has_grown)));
                    if incomings.len() > MAX_WAYS {
                        return false;
                    }
                }
                _ => return false,
            }
            if ways.len() > MAX_WAYS {
                return false;
            }
        }
        true
    }

    /// The step of `value`, if it is a phi of the header or the value that the phi takes on the next trip.
    fn step_of(&self, function: Definition<'_>, value: Value) -> Option<Step> {
        let phi = increment(function, value).map_or(value, |(base, _)| base);
        let (Operand::Inst(inst), &Op::Phi(incomings)) = (phi.kind(), function.op_of(phi)?) else { return None };
        let from_inside = function.body[incomings].iter().filter(|incoming| self.contains(incoming.block));
        let mut steps = from_inside.map(|next| increment(function, next.value).filter(|&(base, _)| base == phi));
        let first = steps.next()??;
        (function.body.block_of(inst) == self.header && steps.all(|other| other == Some(first))).then_some(first.1)
    }

    fn is_invariant(&self, function: Definition<'_>, value: Value) -> bool {
        !matches!(value.kind(), Operand::Inst(inst) if self.contains(function.body.block_of(inst)))
    }
}

/// What `value` adds a positive constant to, if overflow in the signed sense, or out of the object, gives poison.
fn grown(function: Definition<'_>, value: Value) -> Option<Value> {
    let (Operand::Inst(inst), (base, step)) = (value.kind(), increment(function, value)?) else { return None };
    (step.amount > 0 && function.body[inst].flags.intersects(InstFlags::NSW | InstFlags::INBOUNDS)).then_some(base)
}

/// What `value` adds a constant to, and the constant.
fn increment(function: Definition<'_>, value: Value) -> Option<(Value, Step)> {
    let Operand::Inst(inst) = value.kind() else { return None };
    match function.body[inst].op {
        Op::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), lhs, rhs } => {
            let amount = function.integer(rhs)?;
            let amount = if op == BinaryOp::Sub { amount.checked_neg()? } else { amount };
            Some((
                lhs,
                Step { amount, cannot_wrap: function.body[inst].flags.intersects(InstFlags::NSW | InstFlags::NUW) },
            ))
        }
        _ => {
            let (base, offset) = function.step_back(value).filter(|(_, offset)| offset.cannot_wrap)?;
            Some((base, Step { amount: offset.exact()?, cannot_wrap: true }))
        }
    }
}

/// Whether some value of the counter makes its comparison with `bound` come out as `outcome`.
fn can_be(function: Definition<'_>, predicate: IntPredicate, bound: Value, is_swapped: bool, outcome: bool) -> bool {
    use IntPredicate::*;
    let holds_if_equal = matches!(predicate, Eq | Uge | Ule | Sge | Sle);
    if holds_if_equal == outcome || matches!(predicate, Eq | Ne) {
        return true;
    }
    // The counter must get strictly past the bound, so the bound must not be the last value on that side.
    let (Some(value), Some(width)) = (function.integer(bound), function.int_width(function.type_of(bound))) else {
        return false;
    };
    let needs_greater = (matches!(predicate, Ugt | Uge | Sgt | Sge) == outcome) != is_swapped;
    let greatest = if matches!(predicate, Sgt | Sge | Slt | Sle) { i64::MAX >> (64 - width) } else { -1 };
    value != if needs_greater { greatest } else { !greatest }
}
