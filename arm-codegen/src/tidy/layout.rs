//! Orders the blocks. Edges are made to fall through, most profitable first, and the chains that result keep the order
//! of the graph, with the coldest last.

use attributor_ir::IdVec;

use crate::flow::Cfg;
use crate::mir::{Block, Function, Goal, Label, Op};

/// For size, what speaks for an edge falling through. Each reason outweighs all later ones together.
const SOLE_ENTRANCE: f32 = 4.0;
const FORWARD: f32 = 2.0;
const UNCONDITIONAL: f32 = 1.0;
const IN_ORDER: f32 = 0.5;

/// For speed, what is left of an edge's profit if it passes over another way to its target, among the first few.
const STRANDING_SHARE: f32 = 0.5;
const FEW_EDGES: usize = 8;

pub fn layout(function: &Function, cfg: &Cfg) -> Vec<Label> {
    let mut candidates = Vec::with_capacity(2 * cfg.order.len());
    for &from in &cfg.order {
        let block = &function.blocks[from];
        let count = match block.terminator() {
            Op::Branch(_) => 2,
            Op::Jump | Op::Site(_) => block.edges.len().min(1),
            _ => 0,
        };
        candidates
            .extend((0..count).map(|index| (profit(function, cfg, from, index), from, block.edges[index].target)));
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

    let count = function.blocks.len();
    let (mut next, mut is_head) = (IdVec::<Label, Option<Label>>::filled(None, count), IdVec::filled(true, count));
    // For a block at one end of a chain, the block at the other.
    let mut other_end: IdVec<Label, Label> = function.blocks.ids().collect();
    for (_, from, to) in candidates {
        if next[from].is_none() && is_head[to] && other_end[from] != to && to != Label::ENTRY {
            let (head, tail) = (other_end[from], other_end[to]);
            (next[from], is_head[to], other_end[head], other_end[tail]) = (Some(to), false, tail, head);
        }
    }
    let chain = |head: Label| std::iter::successors(Some(head), |&label| next[label]);
    let is_cold =
        |&head: &Label| chain(head).all(|label| function.blocks[label].frequency < function.tuning().cold_frequency);
    let mut heads: Vec<Label> = cfg.order.iter().copied().filter(|&label| is_head[label]).collect();
    heads.sort_by_cached_key(is_cold);
    heads.into_iter().flat_map(chain).collect()
}

/// What is saved if an edge falls through.
fn profit(function: &Function, cfg: &Cfg, from: Label, index: usize) -> f32 {
    let Block { edges, frequency, .. } = &function.blocks[from];
    let (edge, is_branch) = (&edges[index], matches!(function.blocks[from].terminator(), Op::Branch(_)));
    // The blocks that an edge passes over would end up after all that follows, too far for Thumb-1's branches.
    let is_passed_over = |other: Label| (cfg.rank[from] + 1..cfg.rank[edge.target]).contains(&cfg.rank[other]);
    let strands = function.isa.is_thumb1() && cfg.predecessors(edge.target).take(FEW_EDGES).any(is_passed_over);
    let frequency = if strands { frequency * STRANDING_SHARE } else { *frequency };
    match function.goal {
        // A branch needs a second instruction only if neither edge falls through, and then for the rarer one.
        Goal::Speed if is_branch => {
            frequency * (edges[0].weight.min(edges[1].weight) + function.tuning().likely_fall_through * edge.weight)
        }
        Goal::Speed => frequency,
        Goal::Size => {
            let bonus = |condition: bool, amount: f32| if condition { amount } else { 0.0 };
            bonus(cfg.incoming[edge.target].len() == 1, SOLE_ENTRANCE)
                + bonus(!cfg.is_back_edge(from, edge.target), FORWARD)
                + bonus(!is_branch, UNCONDITIONAL)
                + bonus(cfg.rank[edge.target] == cfg.rank[from] + 1, IN_ORDER)
        }
    }
}
