//! Finds the runs of lines that repeat, and chooses among those that overlap.
//!
//! Positions are sorted into groups by their first line, and each group again by the next, as a suffix tree would have
//! them. Each group is a candidate. The best is taken; what its copies cover is lost to the others, which are valued
//! anew when their turn comes. The length of a run is bounded, so the work is close to linear.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::lines::{Line, Role};
use super::text::{Text, Token};
use crate::mir::{Cond, Reg};
use crate::target::Isa;
use crate::tuning::BYTES_FOR_HALF_THE_SPEED;

/// A longer repeat becomes several fragments, which the next round joins.
const LONGEST_RUN: usize = 48;
const BRANCH_BYTES: f32 = 4.0;
/// What aligning a fragment and its literals takes, on average.
const POOL_PADDING: f32 = 1.5;

/// How control reaches a fragment and leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// The run leaves the function.
    Jump,
    /// The run ends with its only call.
    Thunk,
    Call,
}

/// A run that is to become a fragment.
pub struct Repeat {
    /// Where its copies are, in order.
    pub starts: SmallVec<[u32; 8]>,
    pub length: usize,
    pub linkage: Linkage,
}

pub fn return_bytes(isa: Isa) -> u8 {
    if isa.is_thumb() { 2 } else { 4 }
}

/// The best comes first: by the bytes saved, then by length, then by the group's place in the sorted positions.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// Gains are positive, so their bits sort as they do.
    gain: u32,
    length: usize,
    group: Reverse<(usize, usize)>,
}

struct Chooser<'a> {
    text: &'a [Line],
    isa: Isa,
    is_taken: FixedBitSet,
}

/// No two copies overlap, and none holds a line that stays or goes on past one that leaves.
pub fn choose(Text { lines: text, tokens, .. }: &Text, isa: Isa) -> Vec<Repeat> {
    let mut chooser = Chooser { text, isa, is_taken: FixedBitSet::with_capacity(text.len()) };
    let start = |(position, token): (usize, &Token)| {
        token.filter(|_| chooser.is_boundary(position)).map(|token| u64::from(token) << 32 | position as u64)
    };
    let mut starts: Vec<u64> = tokens.par_iter().enumerate().filter_map(start).collect();
    starts.par_sort_unstable();
    let mut positions: Vec<u32> = starts.into_iter().map(|start| start as u32).collect();
    let (mut groups, mut first) = (Vec::new(), 0);
    for group in positions.chunk_by_mut(|&a, &b| tokens[a as usize] == tokens[b as usize]) {
        first += group.len();
        groups.extend((group.len() > 1).then_some((first - group.len(), group)));
    }
    let candidates = groups.into_par_iter().flat_map_iter(|(first, group)| chooser.candidates(tokens, group, first));
    let mut candidates = BinaryHeap::from(candidates.collect::<Vec<_>>());
    let mut repeats = Vec::new();
    while let Some(candidate @ Candidate { group: Reverse((first, end)), length, .. }) = candidates.pop() {
        let mut starts = positions[first..end].to_vec();
        starts.sort_unstable();
        match chooser.value(&starts, length) {
            Some((gain, _)) if gain.to_bits() < candidate.gain => {
                candidates.push(Candidate { gain: gain.to_bits(), ..candidate });
            }
            Some((_, repeat)) => {
                repeat
                    .starts
                    .iter()
                    .for_each(|&start| chooser.is_taken.insert_range(start as usize..start as usize + length));
                repeats.push(repeat);
            }
            None => {}
        }
    }
    repeats
}

impl Chooser<'_> {
    /// The runs that start at `positions`, which this sorts into groups. They are those from `offset` on of all positions.
    fn candidates(&self, tokens: &[Token], positions: &mut [u32], offset: usize) -> Vec<Candidate> {
        let (mut candidates, mut pending) = (Vec::new(), vec![(0, positions.len(), 0)]);
        while let Some((mut first, end, length)) = pending.pop() {
            let next_token = |&position: &u32| tokens.get(position as usize + length).copied().flatten();
            positions[first..end].sort_by_key(next_token);
            for group in positions[first..end].chunk_by(|a, b| next_token(a) == next_token(b)) {
                let range = (first, first + group.len());
                first = range.1;
                if group.len() == 1 || next_token(&group[0]).is_none() {
                    continue;
                }
                if let Some((gain, _)) = self.value(group, length + 1) {
                    let group = Reverse((offset + range.0, offset + range.1));
                    candidates.push(Candidate { gain: gain.to_bits(), length: length + 1, group });
                }
                if length + 1 < LONGEST_RUN && self.text[group[0] as usize + length].role != Role::Leaves {
                    pending.push((range.0, range.1, length + 1));
                }
            }
        }
        candidates
    }

    /// Whether a run can start or end just before `position` without cutting an IT block in two.
    fn is_boundary(&self, position: usize) -> bool {
        let is_conditional =
            |position: usize| self.text.get(position).is_some_and(|line| line.inst.cond != Cond::Always);
        self.isa == Isa::A32 || !(is_conditional(position) && is_conditional(position.wrapping_sub(1)))
    }

    /// The bytes that are saved by outlining the runs at `starts`, which are in order, if any are.
    fn value(&self, starts: &[u32], length: usize) -> Option<(f32, Repeat)> {
        let run_at = |start: u32| &self.text[start as usize..][..length];
        let model = run_at(starts[0]);
        let (last, inner) = model.split_last()?;
        let (linkage, steps) = match last.role {
            // No `b` is certain to reach a fragment, or to lead on from one.
            Role::Leaves | Role::Calls if self.isa == Isa::V6M => return None,
            Role::Leaves => (Linkage::Jump, 1.0),
            _ if inner.iter().any(|line| line.needs_frame) => return None,
            Role::Calls if !last.inst.effects().reads.contains(Reg::LR) => (Linkage::Thunk, 1.0),
            _ if last.needs_frame => return None,
            _ => (Linkage::Call, 2.0),
        };
        let needs_frame = linkage == Linkage::Jump && model.iter().any(|line| line.needs_frame);
        let conditional = model.iter().filter(|line| line.inst.cond != Cond::Always && self.isa.is_thumb()).count();
        let bytes = model.iter().map(|line| f32::from(line.bytes)).sum::<f32>() + 2.0 * conditional.div_ceil(4) as f32;
        let literals: f32 = model.iter().map(|line| f32::from(line.literal_bytes)).sum();
        // No copy of so short a run saves anything, and these have the most copies to look at.
        if literals == 0.0 && bytes <= BRANCH_BYTES {
            return None;
        }
        let overhead = if literals > 0.0 { literals + POOL_PADDING } else { 0.0 }
            + if linkage == Linkage::Call { return_bytes(self.isa).into() } else { 0.0 };

        let (mut gain, mut kept, mut free_from) = (-bytes - overhead, SmallVec::new(), 0);
        for &start in starts {
            let (run, range) = (run_at(start), start as usize..start as usize + length);
            let link = if linkage == Linkage::Jump { Default::default() } else { Reg::LR.units() };
            let is_fit = range.start >= free_from
                && !run[0].live.intersects(run[0].branch_clobbers | link)
                && !(needs_frame && run[0].is_unwound)
                && self.is_boundary(range.end)
                && !self.is_taken.contains_any_in_range(range.clone());
            let delay = BYTES_FOR_HALF_THE_SPEED * steps * run[0].heat;
            let saving = bytes + run.iter().map(|line| line.literal_share).sum::<f32>() - BRANCH_BYTES - delay;
            if is_fit && saving > 0.0 {
                (gain, free_from) = (gain + saving, range.end);
                kept.push(start);
            }
        }
        (gain > 0.0).then_some((gain, Repeat { starts: kept, length, linkage }))
    }
}
