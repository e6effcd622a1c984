//! Says where each value is at each point, and finds the moves that this takes.
//!
//! A value that is spilled somewhere is stored either once, where it is defined, or wherever it leaves a register,
//! whichever costs less.

use std::ops::Range;

use attributor_ir::IdVec;

use super::piece::{Piece, PieceId, Point, Segment, Stage};
use super::ranges::{Definition, Ranges};
use crate::flow::{EdgeRef, Groups};
use crate::mir::{Function, Label, Origin, Reg, VReg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// The spill slot of the web with this leader.
    Spilled(VReg),
    /// Nowhere: this constant is made anew.
    Constant(VReg),
    Undefined,
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: Location,
    pub to: Location,
    /// What is moved; it gives the class.
    pub value: Reg,
}

/// Where a group of simultaneous moves happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spot {
    /// In the gap before this even point.
    Gap(Point),
    Edge(EdgeRef),
}

pub struct Homes<'a> {
    function: &'a Function,
    pub ranges: &'a Ranges<'a>,
    web_of: IdVec<VReg, VReg>,
    /// Each value's stays in registers, in order.
    stays: Groups<VReg, (Segment, Reg)>,
    /// The whole range of each value that does not stay in one register.
    divided: Vec<&'a [Segment]>,
}

impl<'a> Homes<'a> {
    pub fn new(
        function: &'a Function,
        ranges: &'a Ranges,
        pieces: IdVec<PieceId, Piece>,
        divided: &'a [Segment],
        web_of: IdVec<VReg, VReg>,
    ) -> Self {
        let (mut stays, mut split_stays) = (Vec::with_capacity(pieces.len()), Vec::new());
        for piece in pieces.into_values() {
            let list = if piece.stage == Stage::Whole { &mut stays } else { &mut split_stays };
            list.extend(
                piece.reg.iter().flat_map(|&reg| piece.segments.iter().map(move |&at| (at.value.id(), (at, reg)))),
            );
        }
        split_stays.sort_unstable_by_key(|(_, (segment, _))| segment.start);
        stays.append(&mut split_stays);
        let divided = divided.chunk_by(|a, b| a.value == b.value).collect();
        Homes { function, ranges, stays: Groups::new(web_of.len(), &stays), web_of, divided }
    }

    /// Where `value` is at `point`, at which it is live.
    #[inline]
    pub fn at(&self, value: Reg, point: Point) -> Location {
        match self.stays[value.id()] {
            [(segment, reg)] if (segment.start..segment.end).contains(&point) => Location::Reg(reg),
            _ => self.search(value, point),
        }
    }

    fn search(&self, value: Reg, point: Point) -> Location {
        let stays = &self.stays[value.id()];
        match stays.get(stays.partition_point(|(segment, _)| segment.end <= point)) {
            Some(&(segment, reg)) if segment.start <= point => Location::Reg(reg),
            _ => match self.ranges.definitions[value.id()] {
                Some(Definition { fixed: Some(reg), point: birth, .. }) if birth == point => Location::Reg(reg),
                _ => self.outside_registers(value),
            },
        }
    }

    fn outside_registers(&self, value: Reg) -> Location {
        match self.function.values[value.id()] {
            Origin::Computed => Location::Spilled(self.web_of[value.id()]),
            Origin::Constant(_) => Location::Constant(value.id()),
            Origin::Undefined => Location::Undefined,
        }
    }

    /// All moves but those that set up a site's inputs, sorted by spot.
    pub fn moves(&self) -> Vec<(Spot, Move)> {
        let mut moves = Vec::with_capacity(2 * self.ranges.sites.len());
        let mut is_divided = IdVec::<VReg, bool>::filled(false, self.web_of.len());
        self.divided.iter().for_each(|range| is_divided[range[0].value.id()] = true);
        for definition in self.ranges.definitions.values().iter().flatten() {
            if definition.fixed.is_some() && !is_divided[definition.value.id()] {
                let range: smallvec::SmallVec<[Segment; 2]> =
                    self.stays[definition.value.id()].iter().map(|stay| stay.0).collect();
                self.leave_site(definition, &range, &mut moves);
            }
        }
        for &range in &self.divided {
            self.connect(range, &mut moves);
        }
        self.pass_arguments(&mut moves);
        moves.retain(|(_, each)| each.from != each.to && each.from != Location::Undefined);
        moves.retain(|(_, each)| !matches!(each.to, Location::Constant(_)));
        self.store_early_where_cheaper(&mut moves);
        moves.sort_by_key(|(spot, _)| *spot);
        moves
    }

    /// Takes a site's output from its fixed register to where its range starts.
    fn leave_site(&self, definition: &Definition, range: &[Segment], moves: &mut Vec<(Spot, Move)>) {
        let (value, after) = (definition.value, definition.point + 1);
        let is_live_at = |point| range.iter().any(|segment| (segment.start..segment.end).contains(&point));
        let from = self.at(value, definition.point);
        for (spot, point) in self.spots_after(definition) {
            if is_live_at(point) && point >= after {
                moves.push((spot, Move { from, to: self.at(value, point), value }));
            }
        }
    }

    /// Each spot that directly follows a definition, with the point that it leads to.
    fn spots_after(&self, definition: &Definition) -> impl Iterator<Item = (Spot, Point)> {
        let next = (definition.point | 1) + 1;
        let ends_block = next == self.ranges.points_of(definition.block).end;
        let edges = if ends_block { &*self.function.blocks[definition.block].edges } else { &[] };
        let from = definition.block;
        let along_edges = (0..)
            .zip(edges)
            .map(move |(index, edge)| (Spot::Edge(EdgeRef { from, index }), self.ranges.points_of(edge.target).start));
        along_edges.chain((!ends_block).then_some((Spot::Gap(next), next)))
    }

    /// Joins the stays of one value, within blocks and along edges.
    fn connect(&self, range: &[Segment], moves: &mut Vec<(Spot, Move)>) {
        let value = range[0].value;
        let Some(definition) = self.ranges.definitions[value.id()] else { return };
        let stays = &self.stays[value.id()];
        let mut changes = stays.iter().flat_map(|(segment, _)| [segment.start, segment.end]).peekable();
        if definition.fixed.is_some() && range[0].start != self.ranges.points_of(definition.block).end {
            self.leave_site(&definition, &range[..1], moves);
        }
        // Most edges lie within one run, and so need no move.
        let mut run = 0..0;
        for segment in range {
            for (label, block) in self.ranges.blocks_in(segment.start..segment.end) {
                let (start, end) = (segment.start.max(block.start), segment.end.min(block.end));
                if start == block.start && label != definition.block {
                    if !run.contains(&start) {
                        run = self.run_around(value, start);
                    }
                    let is_outside = |edge: &&EdgeRef| !run.contains(&(self.ranges.points_of(edge.from).end - 1));
                    for &edge in self.ranges.cfg.incoming[label].iter().filter(is_outside) {
                        let (from, to) = (self.at_exit(value, edge.from), self.at(value, start));
                        moves.extend((from != to).then_some((Spot::Edge(edge), Move { from, to, value })));
                    }
                }
                let mut last = start;
                while let Some(point) = changes.next_if(|&point| point < end) {
                    if point > std::mem::replace(&mut last, point).max(start) {
                        // A register that is given up in mid-instruction is stored before the instruction.
                        let gap = point & !1;
                        let from = self.at(value, gap - 1);
                        moves.push((Spot::Gap(gap), Move { from, to: self.at(value, point), value }));
                    }
                }
            }
        }
    }

    /// The points around `point`, which is after the definition of `value`, over which that stays where it is.
    fn run_around(&self, value: Reg, point: Point) -> Range<Point> {
        let stays = &self.stays[value.id()];
        let (earlier, later) = stays.split_at(stays.partition_point(|(segment, _)| segment.end <= point));
        match later.first() {
            Some((segment, _)) if segment.start <= point => segment.start..segment.end,
            next => {
                let born = self.ranges.definitions[value.id()].map_or(0, |definition| definition.point + 1);
                let start = earlier.last().map_or(0, |(segment, _)| segment.end).max(born);
                start..next.map_or(Point::MAX, |(segment, _)| segment.start)
            }
        }
    }

    fn at_exit(&self, value: Reg, label: Label) -> Location {
        self.at(value, self.ranges.points_of(label).end - 1)
    }

    fn pass_arguments(&self, moves: &mut Vec<(Spot, Move)>) {
        for &from in &self.ranges.cfg.order {
            for (index, edge) in (0..).zip(&self.function.blocks[from].edges) {
                let start = self.ranges.points_of(edge.target).start;
                for (&value, &param) in edge.args.iter().zip(&self.function.blocks[edge.target].params) {
                    let each = Move { from: self.at_exit(value, from), to: self.at(param, start), value };
                    moves.extend((each.from != each.to).then_some((Spot::Edge(EdgeRef { from, index }), each)));
                }
            }
        }
    }

    fn store_early_where_cheaper(&self, moves: &mut Vec<(Spot, Move)>) {
        let is_store =
            |each: &Move| matches!(each.to, Location::Spilled(_)) && each.to == self.outside_registers(each.value);
        let mut late_costs = IdVec::<VReg, f32>::filled(0.0, self.web_of.len());
        moves
            .iter()
            .filter(|(_, each)| is_store(each))
            .for_each(|(spot, each)| late_costs[each.value.id()] += self.cost(*spot));
        let mut is_stored_early = IdVec::<VReg, bool>::filled(false, self.web_of.len());
        let mut early = Vec::new();
        for definition in self.divided.iter().filter_map(|range| self.ranges.definitions[range[0].value.id()]) {
            let value = definition.value;
            let (from, to) = (self.at(value, definition.point), self.outside_registers(value));
            // What an invoke defines exists on only one of its edges.
            if let (Some((spot @ Spot::Gap(_), _)), late @ 1e-9..) =
                (self.spots_after(&definition).next(), late_costs[value.id()])
                && (from == to || self.cost(spot) <= late)
            {
                is_stored_early[value.id()] = true;
                early.extend((from != to).then_some((spot, Move { from, to, value })));
            }
        }
        moves.retain(|(_, each)| !(is_stored_early[each.value.id()] && is_store(each)));
        moves.append(&mut early);
    }

    fn cost(&self, spot: Spot) -> f32 {
        let blocks = &self.function.blocks;
        self.function.cost_at(match spot {
            Spot::Gap(point) => self.ranges.blocks_in(point..point + 1).map(|(label, _)| blocks[label].frequency).sum(),
            Spot::Edge(edge) => blocks[edge.from].frequency * blocks[edge.from].edges[edge.index as usize].weight,
        })
    }
}
