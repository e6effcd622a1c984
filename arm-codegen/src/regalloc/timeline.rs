//! A set of registers at each point, whose union over a range takes time in the logarithm of its length.

use std::ops::Range;

use super::piece::Point;
use crate::mir::RegSet;

/// How many sets each set of the coarser timeline unites.
const STRIDE: usize = 16;

#[derive(Clone)]
pub struct Timeline {
    sets: Vec<RegSet>,
    /// A short timeline has none.
    coarser: Option<Box<Timeline>>,
}

impl Timeline {
    pub fn new(sets: Vec<RegSet>) -> Timeline {
        let coarser = || Box::new(Timeline::new(sets.chunks(STRIDE).map(union).collect()));
        Timeline { coarser: (sets.len() > 8 * STRIDE).then(coarser), sets }
    }

    pub fn at(&self, point: usize) -> RegSet {
        self.sets[point]
    }

    /// The registers that are in the set anywhere in `range`.
    #[inline(always)]
    pub fn over(&self, range: Range<Point>) -> RegSet {
        // Most ranges are one instruction.
        match self.sets[range.start as usize..range.end as usize] {
            [first, second] => first | second,
            _ => self.over_any(range),
        }
    }

    fn over_any(&self, range: Range<Point>) -> RegSet {
        let (start, end) = (range.start as usize, range.end as usize);
        match &self.coarser {
            Some(coarser) if range.len() > 2 * STRIDE => {
                let (first, last) = (start.div_ceil(STRIDE), end / STRIDE);
                let ends = union(&self.sets[start..first * STRIDE]) | union(&self.sets[last * STRIDE..end]);
                ends | coarser.over_any(first as Point..last as Point)
            }
            _ => union(&self.sets[start..end]),
        }
    }

    pub fn insert(&mut self, points: Range<usize>, regs: RegSet) {
        self.sets[points.clone()].iter_mut().for_each(|set| *set |= regs);
        if let Some(coarser) = self.coarser.as_mut().filter(|_| !points.is_empty()) {
            coarser.insert(points.start / STRIDE..points.end.div_ceil(STRIDE), regs);
        }
    }

    /// Gives each of `points` the set that `set_at` returns for it.
    pub fn replace(&mut self, points: Range<usize>, set_at: impl Fn(usize) -> RegSet) {
        self.sets[points.clone()].iter_mut().zip(points.clone()).for_each(|(set, point)| *set = set_at(point));
        self.refresh(points);
    }

    /// Tells the coarser timelines that the sets at `points` have changed.
    fn refresh(&mut self, points: Range<usize>) {
        let Some(coarser) = &mut self.coarser else { return };
        let changed = points.start / STRIDE..points.end.div_ceil(STRIDE);
        let strides = self.sets[changed.start * STRIDE..].chunks(STRIDE);
        coarser.sets[changed.clone()].iter_mut().zip(strides).for_each(|(set, stride)| *set = union(stride));
        coarser.refresh(changed);
    }
}

pub fn union(sets: &[RegSet]) -> RegSet {
    sets.iter().fold(RegSet::EMPTY, |all, &set| all | set)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_agrees_with_the_points() {
        const LEN: usize = 20_001;
        let (mut random, mut timeline) = (fastrand::Rng::with_seed(1), Timeline::new(vec![RegSet::EMPTY; LEN]));
        let regs: Vec<_> = RegSet::CORE.regs(crate::mir::Class::Core).collect();
        for _ in 0..2000 {
            let mut range = |longest: usize| {
                let start = random.usize(..LEN);
                start..LEN.min(start + random.usize(..longest))
            };
            let (inserted, removed, asked) = (range(40), range(LEN), range(LEN));
            timeline.insert(inserted, regs[random.usize(..regs.len())].units());
            let (before, gone) = (timeline.sets.clone(), regs[random.usize(..regs.len())].units());
            timeline.replace(removed, |point| before[point] - gone);
            assert!(timeline.over(asked.start as Point..asked.end as Point) == union(&timeline.sets[asked]));
        }
    }
}
