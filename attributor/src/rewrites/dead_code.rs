//! Code that never runs goes: what follows a call that does not return, and what only an impossible branch leads to.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{BlockId, Id, IdRange, InstId, Op};

use super::Round;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    round.change_all(edit, |body, _, round| {
        let function = body.function();
        let dead = round.facts().inspect(function, |live| {
            let (body, mut ends, mut edges) = (live.definition().body(), Vec::new(), Vec::new());
            for block in body.blocks() {
                // A pad must stay first in its block for as long as the block is there.
                let may_end = |&inst: &InstId| !matches!(body[inst].op, Op::Phi(_) | Op::LandingPad { .. });
                match body.insts_of(block).filter(may_end).find(|&inst| !live.contains(inst)) {
                    Some(first) => ends.push((first, body.terminator(block))),
                    None => body.for_each_successor(block, |to| {
                        edges.extend((!live.has_edge(block, to)).then_some((body.terminator(block), to)));
                    }),
                }
            }
            (ends, edges)
        });
        let (ends, edges) = dead.unwrap_or_default();
        for edges in edges.chunk_by(|first, second| first.0 == second.0) {
            let mut targets: Vec<_> = edges.iter().map(|edge| edge.1).collect();
            targets.sort_unstable();
            if cut_edges(body, edges[0].0, |target| targets.binary_search(&target).is_ok()) {
                round.note(function, "impossible branch removed", "liveness");
            }
        }
        for (first, last) in ends {
            // Another rewrite may have removed some of it.
            let mut rest = IdRange::new(first.index()..last.index() + 1).filter(|&inst| body.block_of(inst).is_some());
            if let Some(first) = rest.next().filter(|&inst| body[inst].op != Op::Unreachable) {
                body.end_at(first);
                round.note(function, "unreachable code removed", "liveness");
            }
        }
        body.prune();
    });
}

/// Takes from a conditional branch or a `switch` its edges to the blocks that `is_dead`, if it has such and others.
pub(super) fn cut_edges(body: &mut Draft, terminator: InstId, is_dead: impl Fn(BlockId) -> bool) -> bool {
    let op = match body[terminator].op {
        _ if body.block_of(terminator).is_none() => return false,
        Op::CondBr { if_true, if_false, .. } if is_dead(if_true) != is_dead(if_false) => {
            Op::Br(if is_dead(if_true) { if_false } else { if_true })
        }
        Op::Switch { value, mut default, cases } => {
            let mut left: Vec<_> = body[cases].iter().copied().filter(|case| !is_dead(case.target)).collect();
            // Among many cases, an unreachable default spares a jump table its test.
            if is_dead(default) && (1..=3).contains(&left.len()) {
                default = left[left.len() - 1].target;
                left.retain(|case| case.target != default);
            } else if left.len() == cases.len() {
                return false;
            }
            Op::Switch { value, default, cases: body.cases(&left) }
        }
        _ => return false,
    };
    body.set_op(terminator, op);
    true
}
