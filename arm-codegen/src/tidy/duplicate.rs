//! Replaces a jump to a short block by a copy of that block.

use crate::mir::{Block, Function, Inst, Label, Op, SiteKind};
use crate::target::Isa;

/// Copies of a computed jump stop once they have this many edges in all.
const MOST_EDGES: usize = 1 << 16;

/// Leaves alone the jumps that fall through in `order`. Returns whether anything changed.
pub fn duplicate(function: &mut Function, order: &[Label]) -> bool {
    let (mut has_changed, mut edge_count) = (false, 0);
    for (position, &label) in order.iter().enumerate() {
        let block = &function.blocks[label];
        let Some(target) = (block.ends_in_jump()).then(|| block.edges[0].target) else { continue };
        let copied = &function.blocks[target];
        if target == label || order.get(position + 1) == Some(&target) || !is_worth_copying(function, block, copied) {
            continue;
        }
        edge_count += copied.edges.len();
        if edge_count <= MOST_EDGES || copied.edges.len() <= 2 {
            let (Block { insts, edges, .. }, frequency) = (copied.clone(), block.frequency);
            function.blocks[target].frequency = (function.blocks[target].frequency - frequency).max(0.0);
            let block = &mut function.blocks[label];
            block.insts.pop();
            block.insts.extend(insts);
            block.edges = edges;
            has_changed = true;
        }
    }
    has_changed
}

fn is_worth_copying(function: &Function, jumper: &Block, target: &Block) -> bool {
    // Assembly may define labels.
    let is_unique = |inst: &Inst| function.site_of(inst).is_some_and(|site| !site.leaves_function());
    let returns = matches!(target.terminator(), Op::Site(site) if function.sites[site].kind == SiteKind::Return);
    let tuning = function.tuning();
    // A short `pop` that returns is one instruction with its return, and no longer than the jump.
    let is_short_pop = matches!(target.insts[0].op, Op::Pop(regs) if function.isa == Isa::A32 || regs.0 & 0x7f00 == 0);
    let is_frequent = jumper.frequency >= tuning.least_frequency_for_a_copy;
    let limit = match target.terminator() {
        _ if returns && is_frequent => tuning.longest_copied_return.max(1 + usize::from(is_short_pop)),
        _ if returns => 1 + usize::from(is_short_pop),
        Op::JumpTo(_) => tuning.longest_copied_dispatch,
        Op::Branch(_) | Op::Jump if is_frequent => tuning.longest_copied_branch,
        _ => 0,
    };
    target.insts.len() <= limit && !target.insts.iter().any(is_unique)
}
