//! The comparisons whose outcome is known at a point, because a branch on them or an `llvm.assume` dominates it.

use attributor_ir::{BinaryOp, BlockId, CastOp, InstId, IntPredicate, Op, Operand, Value};

use crate::program::Definition;

/// How many dominators are looked at.
const MAX_DOMINATORS: usize = 24;
const MAX_USERS: usize = 64;
/// How many levels of `and`, `or` and `not` are looked through.
const MAX_DEPTH: u32 = 3;

/// Shows `visit` each predicate and operand such that `value predicate operand` holds at `at`.
pub(super) fn for_each_comparison(
    function: Definition<'_>,
    value: Value,
    at: InstId,
    mut visit: impl FnMut(IntPredicate, Value),
) {
    let mut is_compared = false;
    for user in function.users(value).iter().take(MAX_USERS) {
        if let Op::ICmp { .. } = function.body[user.inst].op {
            is_compared = true;
            if function.assumption_of(user.inst).is_some_and(|assume| function.dominates(assume.inst, at)) {
                unpack(function, value, user.inst.into(), true, 0, &mut visit);
            }
        }
    }
    if !is_compared {
        return;
    }
    for block in function.body.dominators().chain(function.block_of(at)).take(MAX_DOMINATORS) {
        if let &[before] = function.flow().predecessors(block) {
            for_each_comparison_on_edge(function, value, (before, block), &mut visit);
        }
    }
}

/// Like [`for_each_comparison`], for what taking one edge shows.
pub(super) fn for_each_comparison_on_edge(
    function: Definition<'_>,
    value: Value,
    (from, to): (BlockId, BlockId),
    visit: &mut impl FnMut(IntPredicate, Value),
) {
    if let Op::CondBr { condition, if_true, if_false } = function.body[function.body.terminator(from)].op
        && if_true != if_false
    {
        unpack(function, value, condition, to == if_true, MAX_DEPTH, visit);
    }
}

/// Whether control that enters `block` from `from` may leave it for `to`. Not so if its branch tests one of its own phis,
/// which is then a constant that leads elsewhere.
pub(super) fn may_pass_through(function: Definition<'_>, from: BlockId, block: BlockId, to: BlockId) -> bool {
    let body = function.body;
    let taken = |value: Value| match (value.kind(), function.op_of(value)?) {
        (Operand::Inst(phi), &Op::Phi(incomings)) if function.span_of(block).contains(&phi) => {
            function.integer(body[incomings].iter().find(|each| each.block == from)?.value)
        }
        _ => None,
    };
    let outcome = |condition| match *function.op_of(condition)? {
        Op::ICmp { predicate: predicate @ (IntPredicate::Eq | IntPredicate::Ne), lhs, rhs } => {
            Some((taken(lhs)? == function.integer(rhs)?) == (predicate == IntPredicate::Eq))
        }
        Op::Cast { op: CastOp::Trunc, value } => Some(taken(value)? & 1 == 1),
        _ => Some(taken(condition)? != 0),
    };
    let target = match body[body.terminator(block)].op {
        Op::CondBr { condition, if_true, if_false } => {
            outcome(condition).map(|holds| if holds { if_true } else { if_false })
        }
        Op::Switch { value, default, cases } => taken(value).map(|number| {
            body[cases]
                .iter()
                .find(|case| function.integer(case.value) == Some(number))
                .map_or(default, |case| case.target)
        }),
        _ => None,
    };
    target.is_none_or(|target| target == to)
}

/// Shows `visit` each predicate and operand such that `value predicate operand` holds if `condition` is `outcome`.
pub(super) fn unpack(
    function: Definition<'_>,
    value: Value,
    condition: Value,
    outcome: bool,
    depth: u32,
    visit: &mut impl FnMut(IntPredicate, Value),
) {
    let is = |operand, truth| function.integer(operand).map(|bits| bits != 0) == Some(truth);
    let (parts, outcome) = match function.op_of(function.resolve(condition)) {
        Some(&Op::ICmp { predicate, lhs, rhs }) => {
            let predicate = if outcome { predicate } else { negated(predicate) };
            let (lhs, rhs) = (function.resolve(lhs), function.resolve(rhs));
            if lhs == value {
                visit(predicate, rhs);
            } else if rhs == value {
                visit(swapped(predicate), lhs);
            }
            return;
        }
        _ if depth == 0 => return,
        Some(&Op::Binary { op: BinaryOp::And, lhs, rhs }) if outcome => ([Some(lhs), Some(rhs)], true),
        Some(&Op::Binary { op: BinaryOp::Or, lhs, rhs }) if !outcome => ([Some(lhs), Some(rhs)], false),
        Some(&Op::Binary { op: BinaryOp::Xor, lhs, rhs }) if is(rhs, true) => ([Some(lhs), None], !outcome),
        Some(&Op::Select { condition, if_true, if_false }) if outcome && is(if_false, false) => {
            ([Some(condition), Some(if_true)], true)
        }
        Some(&Op::Select { condition, if_true, if_false }) if !outcome && is(if_true, true) => {
            ([Some(condition), Some(if_false)], false)
        }
        _ => return,
    };
    parts.into_iter().flatten().for_each(|part| unpack(function, value, part, outcome, depth - 1, visit));
}

pub(crate) fn negated(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    exchange(predicate, [(Eq, Ne), (Ugt, Ule), (Uge, Ult), (Sgt, Sle), (Sge, Slt)])
}

pub(crate) fn swapped(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    exchange(predicate, [(Ugt, Ult), (Uge, Ule), (Sgt, Slt), (Sge, Sle)])
}

fn exchange<const N: usize>(predicate: IntPredicate, pairs: [(IntPredicate, IntPredicate); N]) -> IntPredicate {
    let mut both_ways = pairs.into_iter().flat_map(|(first, second)| [(first, second), (second, first)]);
    both_ways.find(|&(from, _)| from == predicate).map_or(predicate, |(_, to)| to)
}
