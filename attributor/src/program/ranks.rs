//! Counts the marked instructions before any other in constant time, which finds its block or its call.

use attributor_ir::{Id, InstId};

const RUN: usize = u32::BITS as usize;

/// For each run of instructions, the marks before it and a bit for each in it.
pub(super) struct Ranks(Box<[(u32, u32)]>);

impl Ranks {
    /// `marked` are among the first `count` instructions.
    pub fn new(count: usize, marked: impl Iterator<Item = InstId>) -> Self {
        let mut runs = vec![(0, 0u32); count / RUN + 1];
        marked.for_each(|inst| runs[inst.index() / RUN].1 |= 1 << (inst.index() % RUN));
        (1..runs.len()).for_each(|run| runs[run].0 = runs[run - 1].0 + runs[run - 1].1.count_ones());
        Self(runs.into())
    }

    /// For an instruction of another body, the answer means nothing.
    #[inline]
    pub fn before(&self, inst: InstId) -> usize {
        let (earlier, bits) = self.0[(inst.index() / RUN).min(self.0.len() - 1)];
        (earlier + (bits & ((1 << (inst.index() % RUN)) - 1)).count_ones()) as usize
    }
}
