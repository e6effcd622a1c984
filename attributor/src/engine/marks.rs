//! How a sweep finds the facts that it must solve again: those with a read whose mark is set.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::Direction;
use super::ledger::{Entry, Ledger, Progress, Read};
use super::table::FactId;

/// What all components need to know about each fact, whatever its type.
pub(super) struct Marks {
    /// Its index in its component's ledger, or `u32::MAX`.
    entries: Vec<AtomicU32>,
    /// For each possible [`Read`], whether it would now see something better than in the last sweep of its direction.
    is_outdated: Vec<AtomicBool>,
    /// What the last sweep of each direction improved.
    improved: [Vec<FactId>; 2],
}

impl Marks {
    pub fn new(fact_count: usize) -> Self {
        Self {
            entries: (0..fact_count).map(|_| AtomicU32::new(u32::MAX)).collect(),
            is_outdated: (0..2 * fact_count).map(|_| AtomicBool::new(false)).collect(),
            improved: Default::default(),
        }
    }

    /// The index of `fact` in the ledger of its component, which must have been started.
    #[inline]
    pub fn entry_of(&self, fact: FactId) -> Option<u32> {
        Some(self.entries[fact.index()].load(Ordering::Relaxed)).filter(|&entry| entry != u32::MAX)
    }

    #[inline]
    pub fn set_entry(&self, fact: FactId, entry: u32) {
        self.entries[fact.index()].store(entry, Ordering::Relaxed);
    }

    /// Whether `entry` was never solved, or would now read something better than it last did.
    #[inline]
    pub fn is_stale(&self, ledger: &Ledger, entry: &Entry) -> bool {
        match entry.progress {
            Progress::Unsolved => true,
            Progress::Settled => self.any_outdated(ledger.reads_of(entry)),
            Progress::Cut | Progress::Best => false,
        }
    }

    pub fn has_stale_facts(&self, ledger: &Ledger) -> bool {
        // Late sweeps find nearly nothing, and one flat list is far quicker to rule out than each entry's part of it.
        self.any_outdated(&ledger.reads) && ledger.entries.iter().any(|entry| self.is_stale(ledger, entry))
    }

    #[inline]
    fn any_outdated(&self, reads: &[Read]) -> bool {
        reads.iter().any(|read| self.is_outdated[read.index()].load(Ordering::Relaxed))
    }

    #[inline]
    pub fn note_improved(&self, fact: FactId) {
        self.set_outdated(Read::current(fact), true);
    }

    /// Current reads have seen what the sweep improved. Frozen ones will in the next two.
    pub fn end_sweep(&mut self, direction: Direction, improved: Vec<FactId>) {
        self.improved[direction as usize].iter().for_each(|&fact| self.set_outdated(Read::frozen(fact), false));
        for &fact in &improved {
            self.set_outdated(Read::current(fact), false);
            self.set_outdated(Read::frozen(fact), true);
        }
        self.improved[direction as usize] = improved;
    }

    #[inline]
    fn set_outdated(&self, read: Read, is_outdated: bool) {
        self.is_outdated[read.index()].store(is_outdated, Ordering::Relaxed);
    }
}
