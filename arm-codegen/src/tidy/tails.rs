//! Lets blocks that end alike share their ends.
//!
//! Blocks that go to the same places are grouped by their last instruction. A group's common end becomes a block of its
//! own, and what is left of its members, which now all jump there, is grouped again.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::flow::Cfg;
use crate::mir::{Block, Edge, Function, Inst, Label, Op, SiteKind};

/// Returns whether anything changed.
pub fn merge(function: &mut Function, cfg: &Cfg) -> bool {
    unify_sites(function, cfg);
    let can_share =
        |&label: &Label| !matches!(function.blocks[label].terminator(), Op::TableJump { .. } | Op::JumpTo(_));
    let mut pending = vec![cfg.order.iter().copied().filter(can_share).collect::<Vec<_>>()];
    let mut has_changed = false;
    while let Some(mut labels) = pending.pop() {
        labels.sort_by_cached_key(|&label| FxBuildHasher.hash_one(ending(&function.blocks[label])));
        let is_alike = |&a: &Label, &b: &Label| ending(&function.blocks[a]) == ending(&function.blocks[b]);
        let groups: Vec<Vec<Label>> =
            labels.chunk_by(is_alike).filter(|group| group.len() > 1).map(<[_]>::to_vec).collect();
        for group in groups {
            if share_end(function, &group) {
                has_changed = true;
                pending.push(group);
            }
        }
    }
    has_changed
}

/// After allocation, sites that do the same to the same registers are one.
fn unify_sites(function: &mut Function, cfg: &Cfg) {
    let mut first = FxHashMap::default();
    for &label in &cfg.order {
        for inst in &mut function.blocks[label].insts {
            if let Op::Site(id) = &mut inst.op {
                let site = &function.sites[*id];
                if matches!(site.kind, SiteKind::Return | SiteKind::Call(_)) {
                    *id =
                        *first.entry((site.kind, site.input_regs(), site.output_regs(), site.clobbers)).or_insert(*id);
                }
            }
        }
    }
}

/// What two blocks must have in common to share anything: their edges, and an instruction that takes room.
fn ending(block: &Block) -> (&[Inst], [Option<Label>; 2]) {
    let length = if matches!(block.terminator(), Op::Site(_)) { 1 } else { 2 };
    let targets = [0, 1].map(|index| block.edges.get(index).map(|edge| edge.target));
    (&block.insts[block.insts.len().saturating_sub(length)..], targets)
}

fn share_end(function: &mut Function, group: &[Label]) -> bool {
    let model = &function.blocks[group[0]];
    let common_with = |&label: &Label| {
        let pairs = model.insts.iter().rev().zip(function.blocks[label].insts.iter().rev());
        pairs.take_while(|(a, b)| a == b).count()
    };
    let length = group[1..].iter().map(common_with).min().unwrap_or(0);
    if length == 1 && !matches!(model.terminator(), Op::Site(_) | Op::Branch(_)) {
        return false;
    }
    let frequency = group.iter().map(|&label| function.blocks[label].frequency).sum();
    // The busiest can fall through, and a block that is shared whole is not jumped to at all.
    let jumping = group.iter().map(|&label| &function.blocks[label]).filter(|block| block.insts.len() > length);
    let (jumps, busiest) =
        jumping.fold((0.0, 0.0), |(sum, most), block| (sum + block.frequency, block.frequency.max(most)));
    if function.tuning().tail_jump_cost * (jumps - busiest) > (length * (group.len() - 1)) as f32 {
        return false;
    }
    let (mut insts, edges) = (model.insts[model.insts.len() - length..].to_vec(), model.edges.clone());
    if let Some(trail) = &mut function.trail {
        for &label in &group[1..] {
            for (kept, gone) in insts.iter_mut().rev().zip(function.blocks[label].insts.iter().rev()) {
                kept.tag = trail.merge(kept.tag, gone.tag);
            }
        }
    }
    let shared = function.blocks.push(Block { insts, edges, frequency, ..Block::default() });
    for &label in group {
        let block = &mut function.blocks[label];
        block.insts.truncate(block.insts.len() - length);
        *block = Block::leading_to(Edge::to(shared), std::mem::take(&mut block.insts), block.frequency);
    }
    true
}
