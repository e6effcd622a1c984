//! Estimates how often each block runs, by Wu and Larus's method.
//!
//! Edges start with the weights that selection gave them. Those that leave a loop, or lead only to a dead end, become
//! less likely. Each loop, innermost first, then gets a trip count from the share of its header's runs that come back.

use attributor_ir::IdVec;

use super::{Cfg, Groups, Loops};
use crate::mir::{Function, Label, Op};

const LOOP_EXIT: f32 = 1.0 / 16.0;
const DEAD_END: f32 = 1.0 / 1024.0;
const TRIP_COUNTS: (f32, f32) = (3.0, 256.0);
/// Blocks nested deeper than this within a loop do not count towards its trip count, which keeps the work linear.
const NESTING_LIMIT: usize = 8;
const HIGHEST_FREQUENCY: f32 = 1e12;

/// Sets each block's frequency, and turns the weights of its edges into probabilities.
pub fn estimate_frequencies(function: &mut Function, cfg: &Cfg, loops: &Loops) {
    set_probabilities(function, cfg, loops);
    let mut memberships = Vec::new();
    for &label in &cfg.order {
        memberships.extend(loops.around(label).take(NESTING_LIMIT).map(|header| (header, label)));
    }
    let members = Groups::new(function.blocks.len(), &memberships);
    let mut trips = IdVec::filled(1.0, function.blocks.len());
    for &header in cfg.order.iter().rev().filter(|&&label| loops.is_header(label)) {
        let returning = spread(function, cfg, &members[header], &trips);
        trips[header] = (1.0 / (1.0 - returning).max(1e-6)).clamp(TRIP_COUNTS.0, TRIP_COUNTS.1);
    }
    spread(function, cfg, &cfg.order, &trips);
}

fn set_probabilities(function: &mut Function, cfg: &Cfg, loops: &Loops) {
    let mut is_dead_end = IdVec::filled(false, function.blocks.len());
    for &label in cfg.order.iter().rev() {
        let block = &mut function.blocks[label];
        is_dead_end[label] = match block.edges.as_slice() {
            [] => block.insts.last().is_some_and(|last| last.op == Op::Unreachable),
            edges => edges.iter().all(|edge| is_dead_end[edge.target]),
        };
        for edge in &mut block.edges {
            if is_dead_end[edge.target] {
                edge.weight *= DEAD_END;
            } else if loops.is_exit(label, edge.target) {
                edge.weight *= LOOP_EXIT;
            }
        }
        let total: f32 = block.edges.iter().map(|edge| edge.weight).sum();
        block.edges.iter_mut().for_each(|edge| edge.weight /= total);
    }
}

/// Lets one run of the first block flow through `region`, and returns how much of it comes back to that block.
fn spread(function: &mut Function, cfg: &Cfg, region: &[Label], trips: &IdVec<Label, f32>) -> f32 {
    region.iter().for_each(|&label| function.blocks[label].frequency = 0.0);
    function.blocks[region[0]].frequency = 1.0;
    let mut returning = 0.0;
    for &label in region {
        let frequency = (function.blocks[label].frequency * trips[label]).min(HIGHEST_FREQUENCY);
        function.blocks[label].frequency = frequency;
        for index in 0..function.blocks[label].edges.len() {
            let edge = &function.blocks[label].edges[index];
            let (target, share) = (edge.target, frequency * edge.weight);
            if target == region[0] {
                returning += share;
            } else if !cfg.is_back_edge(label, target) {
                function.blocks[target].frequency += share;
            }
        }
    }
    returning
}
