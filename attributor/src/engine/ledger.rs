//! What a component remembers between sweeps: what each of its facts read, and what weakened it.
//!
//! The reads decide which facts a later sweep must solve again. Both lists serve explanations.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::context::Blame;
use super::table::FactId;
use super::{Direction, Unit};

/// A fact that an update read, and whether it saw the current sweep's state or an earlier sweep's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Read(u32);

impl Read {
    #[inline]
    pub fn current(fact: FactId) -> Self {
        Self(fact.0 << 1)
    }

    #[inline]
    pub fn frozen(fact: FactId) -> Self {
        Self(fact.0 << 1 | 1)
    }

    #[inline]
    pub fn fact(self) -> FactId {
        FactId(self.0 >> 1)
    }

    #[inline]
    pub fn is_frozen(self) -> bool {
        self.0 & 1 != 0
    }
}

/// How far a fact has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Unsolved,
    /// As good as what it read allows.
    Settled,
    /// Fell back because the iteration limit ran out.
    Cut,
    /// At its optimistic bound, so never solved again.
    Best,
}

/// A fact whose bounds left room for solving.
#[derive(Clone)]
pub(super) struct Entry {
    pub fact: FactId,
    pub unit: Unit,
    pub column: u16,
    pub progress: Progress,
    pub is_improved: bool,
    /// What its updates read in the sweep that last solved it, in [`Ledger::reads`].
    pub reads: Range<u32>,
    /// Its weakenings before this index in [`Ledger::weakenings`] belong to an earlier sweep.
    pub first_weakening: u32,
    pub updates: u32,
    /// The last round in which it was updated, at most, in any sweep.
    pub rounds: u32,
}

impl Entry {
    pub fn new(fact: FactId, unit: Unit, column: u16) -> Self {
        let progress = Progress::Unsolved;
        Self {
            fact,
            unit,
            column,
            progress,
            is_improved: false,
            reads: 0..0,
            first_weakening: 0,
            updates: 0,
            rounds: 0,
        }
    }
}

/// One step of a fact away from its optimistic bound.
#[derive(Clone, Copy)]
pub(super) struct Weakening {
    pub fact: FactId,
    pub blame: Blame,
}

/// One component's records for one direction.
#[derive(Clone, Default)]
pub(super) struct Ledger {
    /// In the order of a round.
    pub entries: Vec<Entry>,
    pub reads: Vec<Read>,
    /// In the order in which they happened.
    pub weakenings: Vec<Weakening>,
}

impl Ledger {
    #[inline]
    pub fn reads_of(&self, entry: &Entry) -> &[Read] {
        &self.reads[entry.reads.start as usize..entry.reads.end as usize]
    }

    pub fn retry_cut_facts(&mut self) {
        let cut = self.entries.iter_mut().filter(|entry| entry.progress == Progress::Cut);
        cut.for_each(|entry| entry.progress = Progress::Unsolved);
    }

    /// Becomes a copy of `other`, in the room that it already has.
    pub fn copy_from(&mut self, other: &Self) {
        self.entries.clone_from(&other.entries);
        self.reads.clone_from(&other.reads);
        self.weakenings.clone_from(&other.weakenings);
    }
}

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
        let is_outdated = |read: &Read| self.is_outdated[read.0 as usize].load(Ordering::Relaxed);
        match entry.progress {
            Progress::Unsolved => true,
            Progress::Settled | Progress::Cut => ledger.reads_of(entry).iter().any(is_outdated),
            Progress::Best => false,
        }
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
        self.is_outdated[read.0 as usize].store(is_outdated, Ordering::Relaxed);
    }
}
