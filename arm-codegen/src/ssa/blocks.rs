//! Joins blocks that always follow each other, and routes edges past blocks that only jump.

use crate::flow::Cfg;
use crate::mir::{Edge, Function, Op};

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
            if skipped.insts.len() == 1 && skipped.terminator() == Op::Jump && skipped.params.is_empty() {
                function.blocks[label].edges[index] = Edge { weight: edge.weight, ..skipped.edges[0].clone() };
            }
        }
    }
}
