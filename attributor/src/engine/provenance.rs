//! Why a fact is no better than it is, and what it rests on.
//!
//! Each weakening names the fact that caused it. Inside one ledger the chain moves to that fact's latest *earlier*
//! weakening, so it leaves a recursive cycle where the trouble entered it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Culprit;
use super::ledger::{Entry, Ledger, Progress};
use super::table::{FactId, lock};
use super::{Attribute, Direction, Key, Program, Site, Solution, Unit};

/// A fact, described without its types.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FactInfo {
    /// The attribute's name.
    pub attribute: &'static str,
    /// What the attribute calls this fact: [`Attribute::label`].
    pub label: String,
    /// Which way the attribute's facts flow.
    pub direction: Direction,
    /// The unit of its key.
    pub unit: Unit,
    /// The slot of its key.
    pub slot: usize,
    /// Its final state, as `Debug` shows it.
    pub state: String,
    /// Whether that state claims nothing.
    pub is_worst: bool,
}

/// One link in the chain from a fact to the root of its weakness.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The fact that was weakened.
    pub fact: FactInfo,
    /// Where its update was looking.
    pub site: Option<Site>,
    /// What it found there.
    pub cause: Cause,
}

/// Why a fact is no better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It read the fact of the next step.
    Next,
    /// Its update gave this reason.
    Reason(&'static str),
    /// Its update gave no reason.
    Unstated,
    /// Its initial bounds allowed no better.
    Bounds,
    /// It needs the attribute of this name, which was not solved.
    NotSolved(&'static str),
    /// It needs a fact earlier in the chain, which cannot be assumed.
    Cycle,
    /// The limit on iterations or sweeps ran out.
    Limit,
}

/// Finds entries and weakenings by fact. Only the ledgers that a chain visits are indexed.
#[derive(Default)]
struct Index<'a> {
    entries: FxHashMap<FactId, &'a Entry>,
    weakenings: FxHashMap<FactId, Vec<usize>>,
    indexed: FxHashSet<*const Ledger>,
}

impl<'a> Index<'a> {
    fn entry(&mut self, ledger: &'a Ledger, fact: FactId) -> Option<&'a Entry> {
        if self.indexed.insert(ledger) {
            self.entries.extend(ledger.entries.iter().map(|entry| (entry.fact, entry)));
            for (position, weakening) in ledger.weakenings.iter().enumerate() {
                self.weakenings.entry(weakening.fact).or_default().push(position);
            }
        }
        self.entries.get(&fact).copied()
    }

    /// The entry's latest weakening before `position`, or failing that its first since it was last opened.
    fn weakening(&self, entry: &Entry, position: usize) -> Option<usize> {
        let all = self.weakenings.get(&entry.fact)?;
        let current = &all[all.partition_point(|&each| each < entry.first_weakening as usize)..];
        current.get(current.partition_point(|&each| each < position).saturating_sub(1)).copied()
    }
}

impl<P: Program> Solution<P> {
    /// The chain from a fact to whatever keeps it from being better. It is never empty.
    pub fn why_not<A: Attribute<P>>(&self, key: A::Key) -> Vec<Step> {
        let (unit, slot) = key.to_slot();
        let Some(mut fact) = self.fact_id::<A>(key) else {
            let state = format!("{:?}", self.get::<A>(key));
            let (label, direction) = (A::label(key), A::DIRECTION);
            let fact = FactInfo { attribute: A::NAME, label, direction, unit, slot, state, is_worst: true };
            return vec![Step { fact, site: None, cause: Cause::NotSolved(A::NAME) }];
        };
        let (mut index, mut seen, mut steps) = (Index::default(), FxHashSet::default(), Vec::<Step>::new());
        let mut before = usize::MAX;
        loop {
            let ledger = self.ledger_of(fact);
            let entry = index.entry(ledger, fact);
            let position = entry.and_then(|entry| index.weakening(entry, before));
            if let (false, Some(last)) = (seen.insert((fact, position)), steps.last_mut()) {
                last.cause = Cause::Cycle;
                return steps;
            }
            let (site, cause, next) = match (entry, position) {
                (Some(entry), _) if entry.progress == Progress::Cut => (None, Cause::Limit, None),
                (_, Some(position)) => {
                    let blame = ledger.blame(position);
                    match blame.culprit {
                        Culprit::Fact(next) => (blame.site, Cause::Next, Some((next, position))),
                        Culprit::Reason(reason) => (blame.site, Cause::Reason(reason), None),
                        Culprit::Absent(name) => (blame.site, Cause::NotSolved(name), None),
                        Culprit::Unstated => (blame.site, Cause::Unstated, None),
                    }
                }
                // A fact at its best gets the blame only if its reader had no sweep left in which to notice.
                _ if self.is_out_of_sweeps && self.is_open(fact) => (None, Cause::Limit, None),
                _ => (None, Cause::Bounds, None),
            };
            steps.push(Step { fact: self.describe(fact), site, cause });
            let Some((next, position)) = next else { return steps };
            before = if std::ptr::eq(self.ledger_of(next), ledger) { position } else { usize::MAX };
            fact = next;
        }
    }

    /// The other facts that a fact's updates read, each once. A fact that was never updated rests on nothing.
    pub fn rests_on<A: Attribute<P>>(&self, key: A::Key) -> Vec<FactInfo> {
        let Some(fact) = self.fact_id::<A>(key) else { return Vec::new() };
        let reads = self.entry_of(fact).map_or(&[][..], |own| self.ledger_of(fact).reads_of(own));
        let mut seen = FxHashSet::from_iter([fact]);
        reads.iter().map(|read| read.fact()).filter(|&read| seen.insert(read)).map(|read| self.describe(read)).collect()
    }

    /// Whether solving made a fact better than its known bound.
    pub fn was_improved<A: Attribute<P>>(&self, key: A::Key) -> bool {
        self.fact_id::<A>(key).and_then(|fact| self.entry_of(fact)).is_some_and(|entry| entry.is_improved)
    }

    /// The facts for which an update, on weaker inputs, gave a result that an earlier one had ruled out.
    ///
    /// That is a fault in the attribute. The weaker result was kept, so the solution may depend on the order of updates.
    /// Only a build with debug assertions looks for it, and also logs it as a warning.
    pub fn non_monotone_facts(&self) -> Vec<FactInfo> {
        let facts = self.store.columns.iter().flat_map(|column| lock(&column.non_monotone).clone());
        facts.map(|fact| self.describe(fact)).collect()
    }

    fn entry_of(&self, fact: FactId) -> Option<&Entry> {
        self.ledger_of(fact).entries.iter().find(|entry| entry.fact == fact)
    }

    fn fact_id<A: Attribute<P>>(&self, key: A::Key) -> Option<FactId> {
        let (unit, slot) = key.to_slot();
        self.store.find::<A>(unit, slot).map(|(column, row)| self.store.columns[column].fact(row))
    }

    fn ledger_of(&self, fact: FactId) -> &Ledger {
        let (column, unit, _) = self.store.locate(fact);
        &self.ledgers[column.direction as usize][self.scheduled().containing(unit) as usize]
    }

    fn is_open(&self, fact: FactId) -> bool {
        let (column, ..) = self.store.locate(fact);
        column.open.contains(column.row(fact))
    }

    fn describe(&self, fact: FactId) -> FactInfo {
        let (column, unit, slot) = self.store.locate(fact);
        let (state, is_worst) = column.table.describe(column.row(fact));
        let (label, direction) = ((column.label)(unit, slot), column.direction);
        FactInfo { attribute: column.name, label, direction, unit, slot, state, is_worst }
    }
}
