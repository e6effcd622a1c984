//! Program points, and the stretches of live range that are given a register as one.

use std::ops::Range;

use attributor_ir::define_id;
use smallvec::SmallVec;

use crate::mir::{Class, Reg};
use crate::tuning::Tuning;

define_id! {
    pub struct PieceId;
}

/// A moment in the function. Each instruction has two: an even one at which it reads, and an odd one at which it
/// writes. So has each block's label, which writes the block's parameters. Moves go in the gaps before even points.
pub type Point = u32;

/// The points at which one value is live, or some of them.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: Point,
    pub end: Point,
    pub value: Reg,
}

impl Segment {
    pub fn points(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A read or write of a value.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub point: Point,
    /// What one more instruction costs here.
    pub cost: f32,
    pub need: Need,
    pub hint: Hint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The value can be anywhere: a move brings it to or from a site or an edge.
    Anywhere,
    Register,
    /// A register; in one of r0-r7 the instruction can be shorter.
    LowRegister,
    /// A register that the instruction's results do not overwrite.
    LateRegister,
}

/// Which register would save a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    None,
    Fixed(Reg),
    /// As `Fixed`, at a call that keeps the register: the value can stay in it across the call.
    Kept(Reg),
    /// Whichever register this value gets.
    Same(Reg),
    /// As `Same`, but it only makes an instruction shorter.
    Shorter(Reg),
    /// None; but the value is an argument for this block parameter, and that is no use at all if the two are one web.
    Passed(Reg),
}

impl Use {
    pub fn needs_register(&self) -> bool {
        self.need != Need::Anywhere
    }

    /// One past the last point at which the use holds its register.
    pub fn end(&self) -> Point {
        self.point + if self.need == Need::LateRegister { 2 } else { 1 }
    }

    /// What having the value in a register saves. Where it is moved anyway, a load is only a little dearer.
    pub fn benefit(&self, tuning: &Tuning) -> f32 {
        if self.needs_register() { self.cost } else { tuning.flexible_use_benefit * self.cost }
    }
}

/// How far a piece has been cut down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Whole,
    /// What was left after so many regions had been taken out.
    Remainder(u8),
    /// Some neighbouring uses in one block.
    Local,
    /// One use, which must have a register.
    Minimal,
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// In order, and disjoint.
    pub segments: SmallVec<[Segment; 2]>,
    /// In order.
    pub uses: SmallVec<[Use; 3]>,
    pub stage: Stage,
    pub reg: Option<Reg>,
}

impl Piece {
    pub fn empty(stage: Stage) -> Piece {
        Piece { segments: SmallVec::new(), uses: SmallVec::new(), stage, reg: None }
    }

    pub fn class(&self) -> Class {
        self.segments[0].value.class()
    }

    pub fn length(&self) -> u32 {
        self.segments.iter().map(|segment| segment.end - segment.start).sum()
    }

    /// The part of the piece that lies in `ranges`, which are in order and disjoint.
    pub fn within(&self, ranges: &[Range<Point>], stage: Stage) -> Piece {
        let mut part = Piece::empty(stage);
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            let first = self.segments.partition_point(|segment| segment.end <= range.start);
            for segment in self.segments[first..].iter().take_while(|segment| segment.start < range.end) {
                let (start, end) = (segment.start.max(range.start), segment.end.min(range.end));
                match part.segments.last_mut() {
                    Some(last) if last.end == start && last.value == segment.value => last.end = end,
                    _ => part.segments.push(Segment { start, end, ..*segment }),
                }
            }
            part.uses.extend_from_slice(self.uses_in(range.clone()));
        }
        part
    }

    pub fn uses_in(&self, range: Range<Point>) -> &[Use] {
        let from = &self.uses[self.uses.partition_point(|each| each.point < range.start)..];
        &from[..from.iter().take_while(|each| each.point < range.end).count()]
    }
}
