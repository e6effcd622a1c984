//! Routes edges past blocks that only jump, and joins blocks that always follow each other.

use crate::flow::Cfg;
use crate::mir::{Function, Label, Op};

/// A longer run of empty blocks is a loop.
const LONGEST_DETOUR: usize = 8;

/// Returns the new graph, which is `cfg` if no edge has changed since that was made.
pub fn simplify(function: &mut Function, cfg: Option<Cfg>) -> Cfg {
    // A computed jump's edges and the blocks' addresses must change in the same way, so they go first.
    for index in 0..function.address_taken.len() {
        function.address_taken[index].1 = destination(function, function.address_taken[index].1);
    }
    let mut has_rerouted = false;
    for is_computed in [true, false].into_iter().skip(usize::from(function.address_taken.is_empty())) {
        for label in function.blocks.ids() {
            if matches!(function.blocks[label].terminator(), Op::JumpTo(_)) == is_computed {
                has_rerouted |= skip_empty_blocks(function, label);
            }
        }
    }
    let cfg = cfg.filter(|_| !has_rerouted).unwrap_or_else(|| Cfg::of(function));
    let mut has_joined = false;
    for &label in &cfg.order {
        while function.blocks[label].ends_in_jump()
            && let target = function.blocks[label].edges[0].target
            && cfg.incoming[target].len() == 1
        {
            let next = std::mem::take(&mut function.blocks[target]);
            let block = &mut function.blocks[label];
            block.insts.pop();
            block.insts.extend(next.insts);
            block.edges = next.edges;
            has_joined = true;
        }
    }
    if has_joined { Cfg::of(function) } else { cfg }
}

fn destination(function: &Function, start: Label) -> Label {
    let onward = |&label: &Label| {
        let block = &function.blocks[label];
        (block.insts.len() == 1 && block.ends_in_jump()).then(|| block.edges[0].target)
    };
    std::iter::successors(Some(start), onward).take(LONGEST_DETOUR).last().unwrap_or(start)
}

/// Returns whether an edge changed.
fn skip_empty_blocks(function: &mut Function, label: Label) -> bool {
    let mut has_changed = false;
    for index in 0..function.blocks[label].edges.len() {
        let target = destination(function, function.blocks[label].edges[index].target);
        has_changed |= std::mem::replace(&mut function.blocks[label].edges[index].target, target) != target;
    }
    let block = &mut function.blocks[label];
    if matches!(block.terminator(), Op::Branch(_)) && block.edges[0].target == block.edges[1].target {
        block.edges.truncate(1);
        block.edges[0].weight = 1.0;
        block.insts.pop();
        block.insts.push(Op::Jump.into());
        has_changed = true;
    }
    has_changed
}
