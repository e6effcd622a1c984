//! Joins blocks that always follow each other, and routes edges past blocks that only jump.

use attributor_ir::Id;

use crate::flow::Cfg;
use crate::mir::{Edge, Function, Label, Op};

/// About as many as a processor's cache holds.
const MOST_BLOCKS_IN_ANY_ORDER: usize = 8192;

pub fn straighten(function: &mut Function, cfg: &Cfg) {
    for &label in &cfg.order {
        while let (Op::Jump, [edge]) = (function.blocks[label].terminator(), &function.blocks[label].edges[..])
            && cfg.incoming[edge.target].len() == 1
            && function.blocks[edge.target].params.is_empty()
        {
            let target = edge.target;
            let next = std::mem::take(&mut function.blocks[target]);
            let block = &mut function.blocks[label];
            block.insts.pop();
            block.insts.extend(next.insts);
            block.edges = next.edges;
        }
    }
    // Backwards, so that a block that is skipped has already skipped those after it.
    for &label in cfg.order.iter().rev() {
        if matches!(function.blocks[label].terminator(), Op::JumpTo(_)) {
            continue;
        }
        for index in 0..function.blocks[label].edges.len() {
            let edge = &function.blocks[label].edges[index];
            let skipped = &function.blocks[edge.target];
            if skipped.insts.len() == 1 && skipped.ends_in_jump() && skipped.params.is_empty() {
                function.blocks[label].edges[index] = Edge { weight: edge.weight, ..skipped.edges[0].clone() };
            }
        }
    }
}

/// Numbers the blocks of a very large function in the order in which every pass visits them, so that those find each
/// next to the last in memory. That can halve the time.
pub fn renumber_if_many(function: &mut Function) {
    if function.blocks.len() <= MOST_BLOCKS_IN_ANY_ORDER {
        return;
    }
    let cfg = Cfg::of(function);
    let renumber = |label: &mut Label| *label = Label::new(cfg.rank[*label] as usize);
    function.blocks = cfg.order.iter().map(|&label| function.blocks[label].clone()).collect();
    function
        .blocks
        .values_mut()
        .iter_mut()
        .flat_map(|block| &mut block.edges)
        .for_each(|edge| renumber(&mut edge.target));
    function.address_taken.retain(|&(_, label)| cfg.reaches(label));
    function.address_taken.iter_mut().for_each(|(_, label)| renumber(label));
}
