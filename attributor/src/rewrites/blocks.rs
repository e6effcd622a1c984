//! Decides branches on constants, skips empty blocks, and joins those that always follow each other.

use attributor_ir::edit::{Draft, Edit, Predecessors};
use attributor_ir::{BinaryOp, BlockId, Constant, InstFlags, IntPredicate, Op, TypeId};

use super::Round;
use super::dead_code::cut_edges;
use super::support::integer::{Int, destination};

/// Past so many predecessors, updating the phis for each would take quadratic time.
const MOST_PREDECESSORS: usize = 256;

pub fn apply(body: &mut Draft, edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let function = body.function();
    for block in body.blocks() {
        if decide(body, edit, block) {
            round.note(function, "branch simplified", "");
        }
    }
    body.prune();
    let (order, mut predecessors) = (body.reverse_postorder(), body.predecessors());
    for &block in order.iter().rev() {
        if skip_if_empty(body, &mut predecessors, block) {
            round.note(function, "empty block skipped", "");
        }
    }
    for block in order {
        while body.has_block(block)
            && (block == BlockId::ENTRY || !predecessors[block].is_empty())
            && let Op::Br(next) = body[body.terminator(block)].op
            && predecessors[next].len() == 1
            && next != block
            && !body.is_addressed(next)
        {
            body.join(block, next);
            round.note(function, "blocks joined", "");
        }
    }
}

/// Gives `block` a simpler terminator, if there is one.
fn decide(body: &mut Draft, edit: &Edit<'_>, block: BlockId) -> bool {
    let terminator = body.terminator(block);
    let is_undefined = |value| matches!(edit.constant(value), Some(Constant::Undef | Constant::Poison));
    let op = match body[terminator].op {
        Op::CondBr { if_true, if_false, condition } if if_true == if_false || is_undefined(condition) => {
            Op::Br(if_false)
        }
        op @ (Op::CondBr { .. } | Op::Switch { .. })
            if let Some(to) = destination(edit, body, op, |it| Int::of(edit, body, it)) =>
        {
            Op::Br(to)
        }
        Op::CondBr { condition, if_true, if_false }
            if let Some(Op::Binary { op: BinaryOp::Xor, lhs, rhs }) = body.op_of(condition)
                && Int::of(edit, body, rhs) == Some(true.into()) =>
        {
            Op::CondBr { condition: lhs, if_true: if_false, if_false: if_true }
        }
        Op::Switch { default, cases, .. } if body[cases].iter().all(|case| case.target == default) => Op::Br(default),
        Op::Switch { value, default, cases } if let [only] = body[cases] => {
            let compare = Op::ICmp { predicate: IntPredicate::Eq, lhs: value, rhs: only.value };
            let condition = body.insert_before(terminator, compare, TypeId::I1).into();
            Op::CondBr { condition, if_true: only.target, if_false: default }
        }
        Op::CondBr { .. } | Op::Switch { .. } => {
            let mut dead = body.successors(block);
            dead.retain(|next| body.insts_of(*next).all(|inst| body[inst].op == Op::Unreachable));
            dead.sort_unstable();
            return !dead.is_empty() && cut_edges(body, terminator, |next| dead.binary_search(&next).is_ok());
        }
        _ => return false,
    };
    body.set_op(terminator, op);
    true
}

/// Leads the predecessors of a block that only branches to where it does, as far as the phis there allow.
fn skip_if_empty(body: &mut Draft, predecessors: &mut Predecessors, block: BlockId) -> bool {
    let Some(branch) = body.insts_of(block).next().filter(|_| !body.is_addressed(block)) else { return false };
    let Op::Br(target) = body[branch].op else { return false };
    let is_crowded = predecessors[target].len() + predecessors[block].len() > MOST_PREDECESSORS;
    if target == block || is_crowded || body[branch].flags.contains(InstFlags::HAS_LOOP) {
        return false;
    }
    let passed: Vec<_> =
        body.phis(target).into_iter().filter_map(|phi| Some((phi, body.incoming(phi, block)?))).collect();
    let (mut has_changed, is_only_way) = (false, predecessors[target][..] == [block]);
    for from in std::mem::take(&mut predecessors[block]) {
        let has_edge = predecessors[target].contains(&from);
        let clashes = has_edge && passed.iter().any(|&(phi, value)| body.incoming(phi, from) != Some(value));
        // The result of an `invoke` exists only beyond its edge.
        if clashes || !matches!(body[body.terminator(from)].op, Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. }) {
            predecessors[block].push(from);
            continue;
        }
        body.retarget(from, block, target);
        passed.iter().for_each(|&(phi, value)| body.set_incoming(phi, from, value));
        predecessors[target].extend((!has_edge).then_some(from));
        has_changed = true;
    }
    match (has_changed, is_only_way) {
        (true, true) => body.carry_records(block, target),
        (true, false) => body.bypass_records([(block, target)]),
        (false, _) => {}
    }
    if has_changed && predecessors[block].is_empty() {
        predecessors[target].retain(|from| *from != block);
        body.end_at(branch);
    }
    has_changed
}
