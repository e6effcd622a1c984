//! Cuts up a piece that no one register can hold.
//!
//! The first choice is a *region*: the part of the range that one register can hold to the most profit. Edges that
//! share a source or a target form a *junction*, and a value is either in the register or out of it on a whole
//! junction, so the moves fall inside blocks. A use near a junction pulls it in, a conflict pushes it out, and a block
//! that the value merely passes through ties its two junctions together; the junctions then settle by local voting.
//!
//! The last resort is *clusters*: runs of uses within one block, with the value spilled in between.

use std::ops::Range;

use attributor_ir::{Id, IdVec, define_id};
use petgraph::unionfind::UnionFind;

use super::occupancy::Occupancy;
use super::piece::{Piece, Point, Stage, Use};
use super::ranges::Ranges;
use crate::flow::Groups;
use crate::mir::{Function, Label, Reg, RegSet};

define_id! {
    /// A junction that the piece being split touches.
    struct Node;
}

/// A division of a piece's points.
pub struct Region {
    pub reg: Reg,
    pub inside: Vec<Range<Point>>,
    pub outside: Vec<Range<Point>>,
}

/// A stretch of a piece within one block.
struct Span {
    points: Range<Point>,
    cost: f32,
    entry: Option<Border>,
    exit: Option<Border>,
    /// From the first use to the last; none if the value only passes through.
    used: Option<Range<Point>>,
    busy: RegSet,
}

/// Where a span meets a junction.
#[derive(Clone, Copy)]
struct Border {
    node: Node,
    /// What is taken right at the border.
    blocked: RegSet,
    /// What is taken between the border and the nearest use.
    obstructed: RegSet,
    /// What the nearest use gains if the value is in a register at the border.
    benefit: f32,
}

pub struct Splitter<'a> {
    function: &'a Function,
    ranges: &'a Ranges<'a>,
    /// The junctions before and after each block; empty until a region is first wanted.
    junctions: IdVec<Label, [u32; 2]>,
    /// Each junction's node, while a piece that touches it is being split.
    nodes: Vec<Option<Node>>,
}

impl<'a> Splitter<'a> {
    pub fn new(function: &'a Function, ranges: &'a Ranges<'a>) -> Self {
        Splitter { function, ranges, junctions: IdVec::default(), nodes: Vec::new() }
    }

    fn find_junctions(&mut self) {
        let blocks = &self.function.blocks;
        let ends = |label: Label| [2 * label.index() as u32, 2 * label.index() as u32 + 1];
        let mut sets = UnionFind::new(2 * blocks.len());
        for &label in &self.ranges.cfg.order {
            for edge in &blocks[label].edges {
                sets.union(ends(label)[1], ends(edge.target)[0]);
            }
        }
        self.junctions = blocks.ids().map(|label| ends(label).map(|end| sets.find_mut(end))).collect();
        self.nodes = vec![None; 2 * blocks.len()];
    }

    /// The most profitable region of `piece` that one of `candidates` can hold, if any is profitable.
    pub fn best_region(&mut self, piece: &Piece, candidates: RegSet, occupancy: &Occupancy) -> Option<Region> {
        let (spans, node_count) = self.spans(piece, occupancy);
        let mut network = Network::new(&spans, node_count);
        // Only a register that reaches some use from a border can gain anything.
        let borders =
            spans.iter().filter(|span| span.used.is_some()).flat_map(|span| [span.entry, span.exit]).flatten();
        let promising = borders.fold(RegSet::EMPTY, |all, border| all | (candidates - border.obstructed));
        let mut best: Option<(f32, Reg, IdVec<Node, bool>)> = None;
        for reg in promising.regs(piece.class()) {
            let profit = network.settle(reg);
            if profit > best.as_ref().map_or(0.0, |best| best.0 * 1.02) {
                best = Some((profit, reg, network.votes.values().iter().map(|&vote| vote > 0.0).collect()));
            }
        }
        let (_, reg, is_inside) = best?;
        let mut region = Region { reg, inside: Vec::new(), outside: Vec::new() };
        for span in &spans {
            let [enters, leaves] = [span.entry, span.exit].map(|border| border.is_some_and(|at| is_inside[at.node]));
            let Range { start, end } = span.points;
            let gap = span.gap(piece, reg, enters, leaves, occupancy);
            region.inside.extend([start..gap.start, gap.end..end]);
            region.outside.push(gap);
        }
        region.inside.iter().any(|range| !range.is_empty()).then_some(region)
    }

    fn spans(&mut self, piece: &Piece, occupancy: &Occupancy) -> (Vec<Span>, usize) {
        if self.junctions.is_empty() {
            self.find_junctions();
        }
        let mut touched = Vec::new();
        let mut spans = Vec::new();
        for (label, block, points) in stretches(self.ranges, piece) {
            let uses = piece.uses_in(points.clone());
            // A parameter's definition costs nothing, wherever it is.
            let mut uses = uses.iter().filter(|each| each.cost > 0.0 || each.needs_register());
            let (first, last) = (uses.clone().next(), uses.next_back());
            let used = first.zip(last).map(|(first, last)| around(first, last, &points));
            let busy = occupancy.busy(points.clone());
            let mut border = |side: usize,
                              edge: Range<Point>,
                              approach: Option<Range<Point>>,
                              nearest: Option<&Use>| {
                let junction = self.junctions[label][side] as usize;
                let node = *self.nodes[junction].get_or_insert_with(|| {
                    touched.push(junction);
                    Node::new(touched.len() - 1)
                });
                let obstructed = approach.map_or(busy, |approach| occupancy.busy(approach));
                Border { node, blocked: occupancy.busy(edge), obstructed, benefit: nearest.map_or(0.0, Use::benefit) }
            };
            let Range { start, end } = points;
            let entry = (start == block.start).then(|| {
                border(0, start..end.min(start + 2), first.map(|first| start..around(first, first, &points).end), first)
            });
            let exit = (end == block.end).then(|| {
                border(1, start.max(end - 2)..end, last.map(|last| around(last, last, &points).start..end), last)
            });
            let cost = self.function.cost_at(self.function.blocks[label].frequency);
            spans.push(Span { points, cost, entry, exit, used, busy });
        }
        touched.iter().for_each(|&junction| self.nodes[junction] = None);
        (spans, touched.len())
    }

    /// Runs of uses over each of which some one of `candidates` is free. A local piece falls apart into single uses.
    pub fn clusters(&self, piece: &Piece, candidates: RegSet, occupancy: &Occupancy) -> Vec<Piece> {
        let mut clusters = Vec::new();
        for (_, _, points) in stretches(self.ranges, piece) {
            let mut rest = piece.uses_in(points.clone());
            while let Some(first) = rest.iter().position(Use::needs_register) {
                rest = &rest[first..];
                let start = rest[0].point;
                let (mut end, mut free, mut stage) = (start + 1, candidates, Stage::Minimal);
                let mut scanned = start;
                while let Some((next, later)) = rest.split_first() {
                    if next.point >= end {
                        free -= occupancy.busy(scanned..next.end());
                        scanned = next.end();
                        if piece.stage >= Stage::Local || free.regs(piece.class()).next().is_none() {
                            break;
                        }
                        stage = Stage::Local;
                    }
                    (end, rest) = (end.max(next.end()), later);
                }
                clusters.push(piece.within(&[start..end], stage));
            }
        }
        clusters
    }
}

/// The unbroken stretches of `piece` within each block: the block, its points, and the stretch's.
fn stretches(ranges: &Ranges, piece: &Piece) -> impl Iterator<Item = (Label, Range<Point>, Range<Point>)> {
    piece.segments.chunk_by(|a, b| a.end == b.start).flat_map(|run| {
        let (start, end) = (run[0].start, run[run.len() - 1].end);
        ranges.blocks_in(start..end).map(move |(label, block)| {
            let points = start.max(block.start)..end.min(block.end);
            (label, block, points)
        })
    })
}

/// The whole instructions from one use to another, as far as they lie in `points`.
fn around(first: &Use, last: &Use, points: &Range<Point>) -> Range<Point> {
    (first.point & !1).max(points.start)..((last.point | 1) + 1).min(points.end)
}

impl Span {
    /// The part of the span that `reg` does not hold, given whether it holds the value at the borders.
    fn gap(&self, piece: &Piece, reg: Reg, enters: bool, leaves: bool, occupancy: &Occupancy) -> Range<Point> {
        let Range { start, end } = self.points;
        let (mut head_end, mut tail_start) = (start, end);
        if enters && leaves && !self.busy.overlaps(reg) {
            return end..end;
        }
        let reaches = |range: Range<Point>| range.is_empty() || !occupancy.busy(range).overlaps(reg);
        let uses = piece.uses_in(start..end).iter().map(|each| around(each, each, &self.points));
        if enters {
            head_end = end.min(start + 2);
            for next in uses.clone() {
                if !reaches(head_end..next.end) {
                    break;
                }
                head_end = head_end.max(next.end);
            }
        }
        if leaves {
            tail_start = head_end.max(end - 2);
            for next in uses.rev().take_while(|next| next.start >= head_end) {
                if !reaches(next.start..tail_start) {
                    break;
                }
                tail_start = tail_start.min(next.start);
            }
        }
        head_end..tail_start
    }
}

/// The junctions of one piece, voting on whether to be in a register.
struct Network<'a> {
    spans: &'a [Span],
    /// The spans without uses that lead from each node to another: the span's index, and the other node.
    links: Groups<Node, (u32, Node)>,
    biases: IdVec<Node, f32>,
    /// 1 for inside, -1 for outside, 0 for undecided.
    votes: IdVec<Node, f32>,
    pending: Vec<Node>,
}

impl<'a> Network<'a> {
    fn new(spans: &'a [Span], node_count: usize) -> Self {
        let mut links = Vec::new();
        for (index, span) in (0..).zip(spans) {
            if let (None, Some(entry), Some(exit)) = (&span.used, span.entry, span.exit)
                && entry.node != exit.node
            {
                links.extend([(entry.node, (index, exit.node)), (exit.node, (index, entry.node))]);
            }
        }
        let zeros = IdVec::filled(0.0, node_count);
        Network {
            spans,
            links: Groups::new(node_count, &links),
            biases: zeros.clone(),
            votes: zeros,
            pending: Vec::new(),
        }
    }

    /// Decides each node for `reg`, and returns what the region gains over leaving everything spilled.
    fn settle(&mut self, reg: Reg) -> f32 {
        self.biases.values_mut().fill(0.0);
        for span in self.spans {
            for border in [&span.entry, &span.exit].into_iter().flatten() {
                let is_link = span.used.is_none() && span.entry.is_some() && span.exit.is_some();
                self.biases[border.node] += if border.blocked.overlaps(reg) {
                    f32::NEG_INFINITY
                } else if border.obstructed.overlaps(reg) || (span.used.is_none() && !is_link) {
                    -span.cost
                } else {
                    border.benefit
                };
            }
        }
        for (node, &bias) in self.biases.iter() {
            self.votes[node] = if bias == 0.0 { 0.0 } else { bias.signum() };
            if bias > 0.0 {
                self.pending.push(node);
            }
        }
        let spans = self.spans;
        let open_links = |node: Node| {
            let links = self.links[node].iter().map(|&(span, other)| (&spans[span as usize], other));
            links.filter(|(span, _)| !span.busy.overlaps(reg)).map(|(span, other)| (span.cost, other))
        };
        // Each change lowers the total cost, so this ends; the budget keeps it quick as well.
        let (mut next, seeds, budget) = (0, self.pending.len(), 8 * self.votes.len());
        while let Some(&node) = self.pending.get(next).filter(|_| next < budget) {
            let pull = self.biases[node] + open_links(node).map(|(cost, other)| cost * self.votes[other]).sum::<f32>();
            let vote = if pull > 0.0 { 1.0 } else { -1.0 };
            if std::mem::replace(&mut self.votes[node], vote) != vote || next < seeds {
                self.pending
                    .extend(open_links(node).map(|(_, other)| other).filter(|&other| self.votes[other] != vote));
            }
            next += 1;
        }
        self.pending.clear();
        let profit_of = |node: Node| {
            let crossings = open_links(node).filter(|&(_, other)| self.votes[other] <= 0.0);
            self.biases[node] - crossings.map(|(cost, _)| cost).sum::<f32>()
        };
        self.votes.iter().filter(|&(_, &vote)| vote > 0.0).map(|(node, _)| profit_of(node)).sum()
    }
}
