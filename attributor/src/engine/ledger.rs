//! What a component remembers between sweeps: what each of its facts read, and what weakened it.
//!
//! The reads decide which facts a later sweep must solve again. Both lists serve explanations.

use std::ops::Range;

use super::context::{Blame, Culprit};
use super::table::FactId;
use super::{Site, Unit};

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

    /// Below twice the number of facts.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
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
    /// Fell back because the iteration limit ran out. It is not tried again, or a limit could cost more than it saves.
    Cut,
    /// At its optimistic bound, so never solved again.
    Best,
}

impl Progress {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Cut | Self::Best)
    }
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

/// One step of a fact away from its optimistic bound. There is about one for each fact, so its [`Blame`] is packed.
#[derive(Clone, Copy)]
pub(super) struct Weakening {
    pub fact: FactId,
    /// [`NOWHERE`] if there is none.
    site: Site,
    culprit: PackedCulprit,
}

const NOWHERE: Site = Site { unit: Unit::new(u32::MAX as usize), index: 0 };

/// A [`Culprit`] whose text is in [`Ledger::phrases`].
#[derive(Clone, Copy)]
enum PackedCulprit {
    Unstated,
    Reason(u32),
    Fact(FactId),
    Absent(u32),
}

/// One component's records for one direction.
#[derive(Clone, Default)]
pub(super) struct Ledger {
    /// In the order of a round.
    pub entries: Vec<Entry>,
    pub reads: Vec<Read>,
    /// In the order in which they happened.
    pub weakenings: Vec<Weakening>,
    /// The distinct texts of their culprits.
    phrases: Vec<&'static str>,
}

impl Ledger {
    #[inline]
    pub fn reads_of(&self, entry: &Entry) -> &[Read] {
        &self.reads[entry.reads.start as usize..entry.reads.end as usize]
    }

    pub fn add_weakening(&mut self, fact: FactId, Blame { site, culprit }: Blame) {
        let mut number = |phrase: &'static str| {
            let known = self.phrases.iter().position(|&each| std::ptr::eq(each, phrase));
            known.unwrap_or_else(|| {
                self.phrases.push(phrase);
                self.phrases.len() - 1
            }) as u32
        };
        let culprit = match culprit {
            Culprit::Unstated => PackedCulprit::Unstated,
            Culprit::Reason(reason) => PackedCulprit::Reason(number(reason)),
            Culprit::Fact(fact) => PackedCulprit::Fact(fact),
            Culprit::Absent(name) => PackedCulprit::Absent(number(name)),
        };
        self.weakenings.push(Weakening { fact, site: site.unwrap_or(NOWHERE), culprit });
    }

    /// The blame for the weakening at `position`.
    pub fn blame(&self, position: usize) -> Blame {
        let Weakening { site, culprit, .. } = self.weakenings[position];
        let culprit = match culprit {
            PackedCulprit::Unstated => Culprit::Unstated,
            PackedCulprit::Reason(number) => Culprit::Reason(self.phrases[number as usize]),
            PackedCulprit::Fact(fact) => Culprit::Fact(fact),
            PackedCulprit::Absent(number) => Culprit::Absent(self.phrases[number as usize]),
        };
        Blame { site: (site != NOWHERE).then_some(site), culprit }
    }

    /// Becomes a copy of `other`, in the room that it already has.
    pub fn copy_from(&mut self, other: &Self) {
        self.entries.clone_from(&other.entries);
        self.reads.clone_from(&other.reads);
        self.weakenings.clone_from(&other.weakenings);
        self.phrases.clone_from(&other.phrases);
    }
}

// Most of the solver's memory is in these.
const _: () = assert!(size_of::<Entry>() == 32 && size_of::<Weakening>() == 20);
