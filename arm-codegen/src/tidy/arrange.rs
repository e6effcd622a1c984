//! Improves the order of Thumb blocks by what their branches really take up: `cbz` reaches 126 bytes forwards, a short
//! conditional branch 256 either way, and a short jump 2 KB.
//!
//! A move lets two neighbouring rows of blocks change places. For each branch that is long and each jump, a few moves
//! that would bring its ends together are tried: first on the blocks that they affect most, and then on all.

use std::ops::Range;

use attributor_ir::IdVec;
use smallvec::SmallVec;

use crate::encode::Weight;
use crate::flow::Cfg;
use crate::mir::{CompareOp, Cond, Edge, Function, Label, Op, Operand};
use crate::target::Isa;

const MOST_ROUNDS: usize = 2;
/// How many times the cost of a block may be taken, for each block that there is.
const WORK_PER_BLOCK: usize = 150;
/// Longer rows seldom pay for moving.
const LONGEST_ROW: usize = 12;
/// A table with more is out of the reach of its short form in any order.
const MOST_TARGETS: usize = 128;

/// How a block ends.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Other,
    Jump,
    Branch,
    /// With a comparison that `cbz` can do.
    ZeroTest,
    Table,
}

/// What does not depend on the order.
struct Shape {
    exit: Exit,
    /// Without the exit.
    bytes: i32,
    /// For each of the first two edges, its target, and what one more instruction along it is worth in bytes.
    edges: [(Label, f32); 2],
}

/// The blocks at `first..middle` change places with those at `middle..end`.
#[derive(Clone, Copy, Default)]
struct Move {
    first: usize,
    middle: usize,
    end: usize,
}

struct Arranger<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    order: Vec<Label>,
    blocks: IdVec<Label, Shape>,
    positions: IdVec<Label, usize>,
    /// By position, and then the size of all.
    offsets: Vec<i32>,
    costs: IdVec<Label, (i32, f32)>,
    budget: usize,
}

/// Returns the new order. Where neither edge of a branch falls through, the heavier is to get the conditional branch.
pub fn arrange(function: &mut Function, cfg: &Cfg, order: Vec<Label>) -> Vec<Label> {
    let count = function.blocks.len();
    let mut arranger = Arranger {
        function,
        cfg,
        blocks: function.blocks.ids().map(|label| measure(function, label)).collect(),
        positions: IdVec::filled(0, count),
        offsets: vec![0; order.len() + 1],
        costs: IdVec::filled((2, 0.0), count),
        budget: WORK_PER_BLOCK * order.len(),
        order,
    };
    arranger.settle();
    arranger.settle();
    for _ in 0..MOST_ROUNDS {
        if cfg.order.iter().filter(|&&label| arranger.improve(label)).count() == 0 {
            break;
        }
    }
    let is_reversed = |&label: &Label| {
        let block = &arranger.function.blocks[label];
        let cost = |taken: usize| arranger.branch_costs(label, Move::default())[taken].1;
        let heavier = usize::from(matches!(&block.edges[..], [first, second] if first.weight < second.weight));
        matches!(block.terminator(), Op::Branch(_)) && cost(1 - heavier) < cost(heavier)
    };
    let (reversed, order): (Vec<Label>, _) = (cfg.order.iter().copied().filter(is_reversed).collect(), arranger.order);
    for label in reversed {
        let edges = &mut function.blocks[label].edges;
        (edges[0].weight, edges[1].weight) = if edges[0].weight < edges[1].weight { (1.0, 0.0) } else { (0.0, 1.0) };
    }
    order
}

fn measure(function: &Function, label: Label) -> Shape {
    let block = &function.blocks[label];
    let exit = match (block.terminator(), block.insts.iter().nth_back(1)) {
        (Op::Branch(Cond::Eq | Cond::Ne), Some(test))
            if matches!(test.op, Op::Compare { op: CompareOp::Cmp, lhs, rhs: Operand::Imm(0) } if lhs.is_low())
                && function.isa != Isa::V6M =>
        {
            Exit::ZeroTest
        }
        (Op::Branch(_), _) => Exit::Branch,
        (Op::TableJump { .. }, _) if block.edges.len() <= MOST_TARGETS => Exit::Table,
        (Op::Jump | Op::Site(_), _) if !block.edges.is_empty() => Exit::Jump,
        _ => Exit::Other,
    };
    let bytes = Weight::of_block(function, block).cast_signed() - if exit == Exit::ZeroTest { 2 } else { 0 };
    let with_delay = |edge: &Edge| (edge.target, function.tuning().jump_bytes * (block.frequency * edge.weight).sqrt());
    Shape { exit, bytes, edges: [0, 1].map(|edge| block.edges.get(edge).map_or((label, 0.0), with_delay)) }
}

impl Arranger<'_> {
    /// Finds where the blocks lie if their exits stay as large as they were, and then what those cost.
    fn settle(&mut self) {
        for (position, &label) in self.order.iter().enumerate() {
            self.positions[label] = position;
            self.offsets[position + 1] = self.offsets[position] + self.blocks[label].bytes + self.costs[label].0;
        }
        for &label in &self.order {
            self.costs[label] = self.cost(label, Move::default());
        }
    }

    /// The position and offset of `label` after `change`.
    #[inline]
    fn place(&self, label: Label, Move { first, middle, end }: Move) -> (usize, i32) {
        let (position, offsets) = (self.positions[label], &self.offsets);
        match position {
            _ if !(first..end).contains(&position) => (position, offsets[position]),
            _ if position < middle => (position + end - middle, offsets[position] + offsets[end] - offsets[middle]),
            _ => (position + first - middle, offsets[position] + offsets[first] - offsets[middle]),
        }
    }

    /// How far a branch at the end of `label` has to go to each target; nothing if it falls through.
    #[inline]
    fn distances(&self, label: Label, change: Move) -> impl Fn(Label) -> Option<i32> {
        let (position, offset) = self.place(label, change);
        let origin = offset + self.blocks[label].bytes + 4;
        move |target| Some(self.place(target, change)).filter(|to| to.0 != position + 1).map(|to| to.1 - origin)
    }

    /// The bytes of the exit of `label` after `change`, and its cost, which adds a little for the jumps that it runs.
    fn cost(&self, label: Label, change: Move) -> (i32, f32) {
        match self.blocks[label].exit {
            Exit::Other => (0, 0.0),
            Exit::Jump => self.jump_cost(label, 0, self.distances(label, change)(self.blocks[label].edges[0].0)),
            Exit::Branch | Exit::ZeroTest => {
                let [first, second] = self.branch_costs(label, change);
                if first.1 <= second.1 { first } else { second }
            }
            Exit::Table => {
                let Op::TableJump { table, .. } = self.function.blocks[label].terminator() else { return (0, 0.0) };
                let (entries, edges) = (self.function.tables[table].len() as i32, &self.function.blocks[label].edges);
                let distances = edges.iter().map(|edge| edge.target).filter_map(self.distances(label, change));
                let (backward, farthest) =
                    distances.fold((0, 0), |(count, most), to| (count + i32::from(to < 0), to.max(most)));
                let bytes = 3 * backward + if farthest > 500 { 2 * entries } else { entries };
                (bytes, bytes as f32)
            }
        }
    }

    fn jump_cost(&self, label: Label, edge: usize, distance: Option<i32>) -> (i32, f32) {
        let Some(distance) = distance else { return (0, 0.0) };
        let bytes = if distance.abs() < 2000 { 2 } else { 4 };
        (bytes, bytes as f32 + self.delay(label, edge))
    }

    /// With the conditional branch along each edge.
    fn branch_costs(&self, label: Label, change: Move) -> [(i32, f32); 2] {
        let distances = self.blocks[label].edges.map(|edge| edge.0).map(self.distances(label, change));
        let taking = |taken: usize| {
            let (bytes, delay) = match (self.blocks[label].exit, distances[taken].unwrap_or(0)) {
                (Exit::ZeroTest, 0..=124) | (Exit::Branch, -252..=250) => (2, 0.0),
                (exit, distance) if exit == Exit::ZeroTest || self.function.isa.is_thumb1() => {
                    (if distance.abs() < 2000 { 4 } else { 6 }, self.delay(label, taken))
                }
                _ => (4, 0.0),
            };
            let onward = self.jump_cost(label, 1 - taken, distances[1 - taken]);
            (bytes + onward.0, bytes as f32 + delay + onward.1)
        };
        [taking(0), taking(1)]
    }

    fn delay(&self, label: Label, edge: usize) -> f32 {
        self.blocks[label].edges[edge].1
    }

    /// The positions around `position` through which control falls, up to [`LONGEST_ROW`] either way.
    fn row(&self, position: usize) -> Range<usize> {
        let falls_into = |position: usize| {
            let above = self.order[position - 1];
            let edges = &self.function.blocks[above].edges;
            self.blocks[above].exit != Exit::Other && edges.iter().any(|edge| edge.target == self.order[position])
        };
        let above = (1..=position).rev().take(LONGEST_ROW).take_while(|&each| falls_into(each)).count();
        let below = (position + 1..self.order.len()).take(LONGEST_ROW).take_while(|&each| falls_into(each)).count();
        position - above..position + 1 + below
    }

    /// Makes a move that helps the exit of `label`, if there is one.
    fn improve(&mut self, label: Label) -> bool {
        let least = match self.blocks[label].exit {
            Exit::Jump => 0.0,
            Exit::Branch | Exit::ZeroTest => 2.0,
            Exit::Other | Exit::Table => return false,
        };
        let mut best = (0.01, None);
        for edge in self.function.blocks[label].edges.iter().filter(|_| self.costs[label].1 > least) {
            let (from, to) = (self.positions[label], self.positions[edge.target]);
            let (own, other) = (self.row(from), self.row(to));
            let moves = [
                (to..to + 1, from + 1),
                (to..other.end, from + 1),
                (other.clone(), own.end),
                (other.clone(), own.start),
                (own.start..from + 1, to),
                (own.clone(), other.start),
                (own, other.end),
            ];
            for (row, place) in moves {
                let change = match place {
                    _ if place < row.start => Move { first: place, middle: row.start, end: row.end },
                    _ => Move { first: row.start, middle: row.end, end: place },
                };
                if change.first > 0 && change.middle < change.end && self.budget > 0 {
                    let (gain, work) = self.gain(row, change, best.0);
                    self.budget = self.budget.saturating_sub(work);
                    best = if gain > best.0 { (gain, Some(change)) } else { best };
                }
            }
        }
        let Some(Move { first, middle, end }) = best.1 else { return false };
        self.order[first..end].rotate_left(middle - first);
        self.settle();
        self.budget = self.budget.saturating_sub(self.order.len());
        true
    }

    /// What `change`, which moves `row`, saves if that can be more than `to_beat`; and how many costs that took.
    fn gain(&self, row: Range<usize>, change: Move, to_beat: f32) -> (f32, usize) {
        let saving = |&label: &Label| self.costs[label].1 - self.cost(label, change).1;
        let seams = [change.first, change.middle, change.end];
        let mut nearest = SmallVec::<[Label; 64]>::from_slice(&seams.map(|seam| self.order[seam - 1]));
        for &label in &self.order[row] {
            nearest.extend(self.cfg.predecessors(label).chain([label]));
        }
        nearest.sort_unstable();
        nearest.dedup();
        if nearest.iter().map(saving).sum::<f32>() <= to_beat {
            return (0.0, nearest.len());
        }
        (self.order.iter().map(saving).sum(), self.order.len())
    }
}
