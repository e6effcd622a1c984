//! Which registers are taken at each point, and by what.
//!
//! One set per point answers "what is free over this range?" for all registers at once.

use std::ops::Range;

use smallvec::SmallVec;

use super::piece::{Hint, Piece, PieceId, Point};
use super::ranges::Ranges;
use super::timeline::{Timeline, union};
use crate::mir::{Reg, RegSet};

pub struct Occupancy {
    /// What pieces take.
    taken: Vec<RegSet>,
    /// What sites take: their operands and clobbers.
    reserved: Timeline,
    /// Both together, which is what is asked most.
    busy: Timeline,
    /// For each register unit that has been used, the piece in it at each point where it is taken.
    holders: [Vec<PieceId>; RegSet::UNIT_COUNT],
}

impl Occupancy {
    pub fn new(ranges: &Ranges) -> Occupancy {
        let mut reserved = vec![RegSet::EMPTY; ranges.point_count()];
        for &(point, site) in &ranges.sites {
            reserved[point as usize] = site.clobbers | site.input_regs() | site.output_regs();
        }
        let (taken, reserved) = (vec![RegSet::EMPTY; reserved.len()], Timeline::new(reserved));
        Occupancy { taken, busy: reserved.clone(), reserved, holders: std::array::from_fn(|_| Vec::new()) }
    }

    /// Runs `query` as `piece` sees things: a register that a call keeps is open to the value passed in it.
    pub fn as_seen_by<T>(&mut self, piece: &Piece, query: impl FnOnce(&Occupancy) -> T) -> T {
        let mut lifted = SmallVec::<[(usize, RegSet); 8]>::new();
        for each in &piece.uses {
            if let Hint::Kept(reg) = each.hint {
                let point = each.point as usize + 1;
                lifted.push((point, self.reserved.at(point)));
                self.reserve(point, self.reserved.at(point) - reg.units());
            }
        }
        let answer = query(self);
        lifted.into_iter().rev().for_each(|(point, regs)| self.reserve(point, regs));
        answer
    }

    fn reserve(&mut self, point: usize, regs: RegSet) {
        self.reserved.replace(point..point + 1, |_| regs);
        self.busy.replace(point..point + 1, |_| regs | self.taken[point]);
    }

    /// The registers that pieces or sites take anywhere in `range`.
    #[inline]
    pub fn busy(&self, range: Range<Point>) -> RegSet {
        self.busy.over(range)
    }

    /// The registers that pieces take anywhere in `range`.
    pub fn taken(&self, range: Range<Point>) -> RegSet {
        union(&self.taken[range.start as usize..range.end as usize])
    }

    /// The registers that sites take anywhere in `range`.
    pub fn reserved(&self, range: Range<Point>) -> RegSet {
        self.reserved.over(range)
    }

    pub fn occupy(&mut self, id: PieceId, piece: &Piece, reg: Reg) {
        for segment in &piece.segments {
            self.taken[segment.points()].iter_mut().for_each(|set| *set |= reg.units());
            self.busy.insert(segment.points(), reg.units());
            for unit in reg.units().unit_indices() {
                self.holders[unit].resize(self.taken.len(), id);
                self.holders[unit][segment.points()].fill(id);
            }
        }
    }

    pub fn vacate(&mut self, piece: &Piece, reg: Reg) {
        for segment in &piece.segments {
            self.taken[segment.points()].iter_mut().for_each(|set| *set -= reg.units());
            self.busy.replace(segment.points(), |point| self.taken[point] | self.reserved.at(point));
        }
    }

    /// The pieces that are in `reg` somewhere in `piece`'s range, with repeats.
    pub fn holders(&self, piece: &Piece, reg: Reg) -> impl Iterator<Item = PieceId> {
        let points = piece.segments.iter().flat_map(|segment| segment.points());
        points.flat_map(move |point| {
            (self.taken[point] & reg.units()).unit_indices().map(move |unit| self.holders[unit][point])
        })
    }
}
