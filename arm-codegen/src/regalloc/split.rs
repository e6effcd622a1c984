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

/// Bounds the search for regions in a function that has thousands of values live at once.
const SPANS_PER_BLOCK: usize = 256;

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
    /// The room that the last piece's spans took.
    spans: Vec<Span>,
    /// How many more spans may be examined for regions.
    budget: usize,
}

impl<'a> Splitter<'a> {
    pub fn new(function: &'a Function, ranges: &'a Ranges<'a>) -> Self {
        Splitter {
            function,
            ranges,
            junctions: IdVec::default(),
            nodes: Vec::new(),
            spans: Vec::new(),
            budget: SPANS_PER_BLOCK * function.blocks.len(),
        }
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
        if self.budget == 0 {
            return None;
        }
        let node_count = self.find_spans(piece, occupancy);
        let spans = &self.spans;
        self.budget = self.budget.saturating_sub(spans.len());
        // Only a register that reaches some use from a border can gain anything.
        let borders =
            spans.iter().filter(|span| span.used.is_some()).flat_map(|span| [span.entry, span.exit]).flatten();
        let promising = borders.fold(RegSet::EMPTY, |all, border| all | (candidates - border.obstructed));
        if promising.is_empty() {
            return None;
        }
        let mut network = Network::new(spans, node_count, promising);
        let mut best: Option<(f32, Reg, IdVec<Node, bool>)> = None;
        for reg in promising.regs(piece.class()) {
            if let Some(profit) =
                network.settle(reg, best.as_ref().map_or(0.0, |best| best.0 * self.function.tuning().region_margin))
            {
                best = Some((profit, reg, network.votes.values().iter().map(|&vote| vote > 0.0).collect()));
            }
        }
        let (_, reg, is_inside) = best?;
        let mut region = Region { reg, inside: Vec::new(), outside: Vec::new() };
        for span in spans {
            let [enters, leaves] = [span.entry, span.exit].map(|border| border.is_some_and(|at| is_inside[at.node]));
            let Range { start, end } = span.points;
            let gap = span.gap(piece, reg, enters, leaves, occupancy);
            append(&mut region.inside, start..gap.start);
            append(&mut region.inside, gap.end..end);
            append(&mut region.outside, gap);
        }
        (!region.inside.is_empty()).then_some(region)
    }

    /// Returns how many nodes they touch.
    fn find_spans(&mut self, piece: &Piece, occupancy: &Occupancy) -> usize {
        if self.junctions.is_empty() {
            self.find_junctions();
        }
        let mut touched = Vec::with_capacity(64);
        self.spans.clear();
        let mut later_uses = &piece.uses[..];
        for (label, block, points) in stretches(self.ranges, piece) {
            let uses = take_uses(&mut later_uses, &points);
            // A parameter's definition costs nothing, wherever it is.
            let mut uses = uses.iter().filter(|each| each.cost > 0.0 || each.needs_register());
            let (first, last) = (uses.clone().next(), uses.next_back());
            let used = first.zip(last).map(|(first, last)| around(first, last, &points));
            let busy = occupancy.busy(points.clone());
            let mut border =
                |side: usize, edge: Range<Point>, approach: Option<Range<Point>>, nearest: Option<&Use>| {
                    let junction = self.junctions[label][side] as usize;
                    let node = *self.nodes[junction].get_or_insert_with(|| {
                        touched.push(junction);
                        Node::new(touched.len() - 1)
                    });
                    let obstructed = approach.map_or(busy, |approach| occupancy.busy(approach));
                    let benefit = nearest.map_or(0.0, |nearest| nearest.benefit(self.function.tuning()));
                    Border { node, blocked: occupancy.busy(edge), obstructed, benefit }
                };
            let Range { start, end } = points;
            let entry = (start == block.start).then(|| {
                border(0, start..end.min(start + 2), first.map(|first| start..around(first, first, &points).end), first)
            });
            let exit = (end == block.end).then(|| {
                border(1, start.max(end - 2)..end, last.map(|last| around(last, last, &points).start..end), last)
            });
            let cost = self.function.cost_at(self.function.blocks[label].frequency);
            self.spans.push(Span { points, cost, entry, exit, used, busy });
        }
        touched.iter().for_each(|&junction| self.nodes[junction] = None);
        touched.len()
    }

    /// Runs of uses over each of which some one of `candidates` is free. A local piece falls apart into single uses.
    pub fn clusters(&self, piece: &Piece, candidates: RegSet, occupancy: &Occupancy) -> Vec<Piece> {
        let mut clusters = Vec::new();
        let mut later_uses = &piece.uses[..];
        for (_, _, points) in stretches(self.ranges, piece) {
            let mut rest = take_uses(&mut later_uses, &points);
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
                clusters.push(piece.within(std::slice::from_ref(&(start..end)), stage));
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

/// The uses in `points`. They, and those before them, are taken off `uses`.
fn take_uses<'u>(uses: &mut &'u [Use], points: &Range<Point>) -> &'u [Use] {
    let count_before = |point| uses.iter().take_while(|each| each.point < point).count();
    let (first, end) = (count_before(points.start), count_before(points.end));
    let taken = &uses[first..end];
    *uses = &uses[end..];
    taken
}

/// Adds `range` to `ranges`, which it follows.
fn append(ranges: &mut Vec<Range<Point>>, range: Range<Point>) {
    match ranges.last_mut() {
        _ if range.is_empty() => {}
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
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
        match (enters, leaves) {
            (true, true) if !self.busy.overlaps(reg) => return end..end,
            (false, false) => return start..end,
            _ => {}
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
struct Network {
    junctions: IdVec<Node, Junction>,
    /// The nodes at which some register gains anything.
    attractive: Vec<Node>,
    /// The borders of each node that some register cannot get past, with what that costs it.
    obstacles: Groups<Node, (RegSet, f32)>,
    /// The spans without uses that lead from each node to another.
    links: Groups<Node, Link>,
    biases: IdVec<Node, f32>,
    /// 1 for inside, -1 for outside, 0 for undecided.
    votes: IdVec<Node, f32>,
    pending: Vec<Node>,
}

/// The sum of a node's borders.
#[derive(Clone, Copy, Default)]
struct Junction {
    blocked: RegSet,
    obstructed: RegSet,
    /// What a register that nothing obstructs gains here.
    gain: f32,
}

#[derive(Clone, Copy)]
struct Link {
    to: Node,
    cost: f32,
    busy: RegSet,
}

impl Network {
    fn new(spans: &[Span], node_count: usize, candidates: RegSet) -> Self {
        let mut junctions = IdVec::<Node, _>::filled(Junction::default(), node_count);
        let (mut links, mut obstacles) = (Vec::with_capacity(2 * spans.len()), Vec::with_capacity(2 * spans.len()));
        for span in spans {
            let ends = span.entry.zip(span.exit).filter(|_| span.used.is_none());
            if let Some((entry, exit)) = ends.filter(|(entry, exit)| entry.node != exit.node) {
                let link = |to| Link { to, cost: span.cost, busy: span.busy };
                links.extend([(entry.node, link(exit.node)), (exit.node, link(entry.node))]);
            }
            for border in [&span.entry, &span.exit].into_iter().flatten() {
                let gain = if span.used.is_none() && ends.is_none() { -span.cost } else { border.benefit };
                let junction = &mut junctions[border.node];
                junction.blocked |= border.blocked;
                junction.obstructed |= border.obstructed;
                junction.gain += gain;
                // A register that is blocked at a junction never asks what else it would cost there.
                if border.obstructed.intersects(candidates - junction.blocked) {
                    obstacles.push((border.node, (border.obstructed, gain + span.cost)));
                }
            }
        }
        let zeros = IdVec::filled(0.0, node_count);
        Network {
            attractive: junctions.ids().filter(|&node| junctions[node].gain > 0.0).collect(),
            junctions,
            obstacles: Groups::new(node_count, &obstacles),
            links: Groups::new(node_count, &links),
            biases: zeros.clone(),
            votes: zeros,
            pending: Vec::with_capacity(4 * node_count),
        }
    }

    /// What `reg` gains at `node`, apart from links.
    fn bias(&self, node: Node, reg: Reg) -> f32 {
        let Junction { blocked, obstructed, gain } = self.junctions[node];
        if blocked.overlaps(reg) {
            f32::NEG_INFINITY
        } else if obstructed.overlaps(reg) {
            gain - self.obstacles[node].iter().filter(|each| each.0.overlaps(reg)).map(|each| each.1).sum::<f32>()
        } else {
            gain
        }
    }

    /// Decides each node for `reg`, and returns what the region gains over leaving everything spilled, if that is more
    /// than `to_beat`.
    fn settle(&mut self, reg: Reg, to_beat: f32) -> Option<f32> {
        if self.attractive.iter().map(|&node| self.bias(node, reg).max(0.0)).sum::<f32>() <= to_beat {
            return None;
        }
        for node in self.junctions.ids() {
            let bias = self.bias(node, reg);
            (self.biases[node], self.votes[node]) = (bias, if bias == 0.0 { 0.0 } else { bias.signum() });
            self.pending.extend((bias > 0.0).then_some(node));
        }
        let open_links = |node: Node| self.links[node].iter().filter(|link| !link.busy.overlaps(reg));
        // Each change lowers the total cost, so this ends; the budget keeps it quick as well.
        let (mut next, seeds, budget) = (0, self.pending.len(), 8 * self.votes.len());
        while let Some(&node) = self.pending.get(next).filter(|_| next < budget) {
            let pull = self.biases[node] + open_links(node).map(|link| link.cost * self.votes[link.to]).sum::<f32>();
            let vote = if pull > 0.0 { 1.0 } else { -1.0 };
            if std::mem::replace(&mut self.votes[node], vote) != vote || next < seeds {
                self.pending.extend(open_links(node).map(|link| link.to).filter(|&other| self.votes[other] != vote));
            }
            next += 1;
        }
        self.pending.clear();
        let profit_of = |node: Node| {
            let crossings = open_links(node).filter(|link| self.votes[link.to] <= 0.0);
            self.biases[node] - crossings.map(|link| link.cost).sum::<f32>()
        };
        let profit = self.votes.iter().filter(|&(_, &vote)| vote > 0.0).map(|(node, _)| profit_of(node)).sum();
        (profit > to_beat).then_some(profit)
    }
}
