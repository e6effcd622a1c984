//! What a component remembers between sweeps: what each of its facts read, and what weakened it.
//!
//! The reads decide which facts a later sweep must solve again. Both lists serve explanations.

use std::ops::Range;

use super::Unit;
use super::context::Blame;
use super::table::FactId;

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
pub(super) struct Weakening {
    pub fact: FactId,
    pub blame: Blame,
}

/// One component's records for one direction.
#[derive(Default)]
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
}
