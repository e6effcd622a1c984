//! What the rewrites of one round share: the facts, the cleaning of what they change, and the report.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::library::{Family, Replacements};
use attributor_ir::{BinaryOp, CastOp, GlobalId, IdVec, MemoryLocation, ModRef, Name, Op};
use rustc_hash::FxHashMap;

use super::Stage;
use super::support::census::{Census, pinned_globals};
use super::support::stack::Depth;
use super::support::start_up::StartUp;
use crate::Facts;

/// How often the cleaning rewrites go over one body at a time.
const MOST_CLEANINGS: u32 = 6;

/// Up to this many instructions, time is of no account, and any change is worth following up.
pub(super) const SMALL_PROGRAM: usize = 15_000;

/// What was rewritten.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How often the facts were solved.
    pub rounds: u32,
    /// The instructions that the module had at first.
    pub insts_before: usize,
    /// Those that it has now.
    pub insts_after: usize,
    /// Each kind of change that was made, in the order of the first of each.
    pub entries: Vec<Entry>,
}

/// One kind of change in a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The rewrite's name.
    pub rewrite: &'static str,
    /// What it did, such as "invoke made a call".
    pub change: &'static str,
    /// The fact that allowed it, such as `nounwind`; empty if it needed none.
    pub fact: &'static str,
    /// How often.
    pub count: u64,
}

impl Report {
    fn add(&mut self, new: Entry) {
        let kind = |entry: &Entry| (entry.change, entry.rewrite, entry.fact);
        match self.entries.iter_mut().find(|entry| kind(entry) == kind(&new)) {
            Some(entry) => entry.count += new.count,
            None => self.entries.push(new),
        }
    }
}

/// What lasts from round to round.
#[derive(Default)]
pub(super) struct History {
    pub(super) report: Report,
    /// The stack that each function needed before anything was inlined.
    pub(super) depths: FxHashMap<Name, Depth>,
}

impl History {
    pub(super) fn new(insts: usize) -> Self {
        Self { report: Report { insts_before: insts, insts_after: insts, ..Report::default() }, ..Self::default() }
    }
}

/// What stays the same throughout a round, and so can be shared among threads.
pub(super) struct Setting<'f, 'm> {
    facts: &'f Facts<'m>,
    stages: &'f [(&'static str, Stage)],
    /// How many instructions the module has.
    insts: usize,
    is_pinned: IdVec<GlobalId, bool>,
    /// Whether the program has a helper of its own for arithmetic, such as `__aeabi_uidiv`, that writes variables.
    has_busy_helper: bool,
    start_up: StartUp,
}

impl<'f, 'm> Setting<'f, 'm> {
    pub(super) fn new(facts: &'f Facts<'m>, stages: &'f [(&'static str, Stage)], insts: usize) -> Self {
        let writes = |helper| facts.memory(helper).at(MemoryLocation::Other).contains(ModRef::WRITE);
        let has_busy_helper = Replacements::new(facts.program().module()).called_by(Family::Float).any(writes);
        Self {
            facts,
            stages,
            insts,
            is_pinned: pinned_globals(facts.program()),
            has_busy_helper,
            start_up: StartUp::of(facts.program()),
        }
    }
}

/// One solution of the facts, and the rewriting that is done with it.
pub struct Round<'f, 'm> {
    setting: &'f Setting<'f, 'm>,
    pub(super) history: RefCell<History>,
    running: Cell<&'static str>,
    changes: Cell<u64>,
    /// The revision at which each body was last clean.
    cleaned: RefCell<FxHashMap<GlobalId, u32>>,
    /// The latest, and the number of changes up to which it is known to be true.
    census: RefCell<Option<(Rc<Census>, Option<u64>)>>,
}

impl<'f, 'm> Round<'f, 'm> {
    pub(super) fn new(setting: &'f Setting<'f, 'm>, history: History) -> Self {
        Self {
            setting,
            history: RefCell::new(history),
            running: Cell::new(""),
            changes: Cell::new(0),
            cleaned: RefCell::default(),
            census: RefCell::default(),
        }
    }

    /// Whether time is of no account, and any change is worth following up.
    pub(super) fn is_small(&self) -> bool {
        self.setting.insts <= SMALL_PROGRAM
    }

    /// How many instructions the module had when the round began.
    pub(super) fn inst_count(&self) -> usize {
        self.setting.insts
    }

    /// Whether something other than the IR's instructions and constants may use `global`.
    pub(super) fn is_pinned(&self, global: GlobalId) -> bool {
        self.setting.is_pinned[global]
    }

    pub(super) fn start_up(&self) -> &StartUp {
        &self.setting.start_up
    }

    /// What was inferred about the module as the round found it.
    pub fn facts(&self) -> &'f Facts<'m> {
        self.setting.facts
    }

    /// Counts and logs a `change` to `global`, which rests on `fact`. A round that has no notes is the last.
    pub fn note(&self, global: GlobalId, change: &'static str, fact: &'static str) {
        let (rewrite, module) = (self.running.get(), self.facts().program().module());
        match fact {
            "" => tracing::debug!("{rewrite}: {}: {change}", module[global].name),
            _ => tracing::debug!("{rewrite}: {}: {change}, by {fact}", module[global].name),
        }
        self.count(Entry { rewrite, change, fact, count: 1 });
    }

    fn count(&self, entry: Entry) {
        self.changes.set(self.changes.get() + entry.count);
        self.history.borrow_mut().report.add(entry);
    }

    /// Whether the code for `op` may write variables, although the IR does not say so.
    #[inline]
    pub(super) fn may_call_busy_helper(&self, op: Op) -> bool {
        use BinaryOp::{Add, And, Or, Sub, Xor};
        let is_simple = matches!(
            op,
            Op::Binary { op: Add | Sub | And | Or | Xor, .. }
                | Op::Cast { op: CastOp::ZExt | CastOp::SExt | CastOp::Trunc, .. }
        );
        self.setting.has_busy_helper
            && !is_simple
            && matches!(op, Op::Binary { .. } | Op::Cast { .. } | Op::FCmp { .. } | Op::Call(_))
    }

    pub(super) fn changes(&self) -> u64 {
        self.changes.get()
    }

    pub(super) fn finish(self) -> History {
        self.history.into_inner()
    }

    /// Puts the notes that `work` makes down to `rewrite`.
    pub(super) fn run(&self, rewrite: &'static str, work: impl FnOnce()) {
        let outer = self.running.replace(rewrite);
        work();
        self.running.set(outer);
    }

    /// As [`Edit::change_each`]. `work` gets a round of its own, for the facts and for its notes.
    pub(super) fn change_each<T: Send>(
        &self,
        edit: &mut Edit<'_>,
        functions: impl IntoIterator<Item = GlobalId>,
        work: impl Fn(&mut Draft, &mut Edit<'_>, &Round<'_, '_>) -> T + Sync,
    ) -> Vec<T> {
        let (setting, running) = (self.setting, self.running.get());
        let outcomes = edit.change_each(functions, |body, edit| {
            let own = Self { running: running.into(), ..Self::new(setting, History::default()) };
            (work(body, edit, &own), own.finish().report.entries)
        });
        let (results, entries): (_, Vec<_>) = outcomes.into_iter().unzip();
        entries.into_iter().flatten().for_each(|entry| self.count(entry));
        results
    }

    /// As [`Round::change_each`], for every body.
    pub(super) fn change_all(
        &self,
        edit: &mut Edit<'_>,
        work: impl Fn(&mut Draft, &mut Edit<'_>, &Round<'_, '_>) + Sync,
    ) {
        self.change_each(edit, edit.globals(), work);
    }

    /// Who uses each global now.
    pub(super) fn census(&self, edit: &Edit<'_>) -> Rc<Census> {
        let census = match self.census.take() {
            Some((census, true_at)) if true_at == Some(self.changes()) => census,
            earlier => Rc::new(Census::of(edit, &self.setting.is_pinned, earlier.as_ref().map(|it| &*it.0))),
        };
        self.census.replace(Some((census.clone(), Some(self.changes()))));
        census
    }

    /// For after changes that may have come without notes, or have turned a revision back.
    pub(super) fn forget_census(&self) {
        self.census.take();
    }

    /// Cleans each body that has changed since it was last cleaned.
    pub(super) fn clean_all(&self, edit: &mut Edit<'_>) {
        let mut functions = edit.globals();
        functions.retain(|&function| edit.body(function).is_some_and(|body| !self.is_clean(body)));
        self.change_each(edit, functions.iter().copied(), |body, edit, round| round.run_cleaners(body, edit));
        functions.into_iter().filter_map(|function| edit.body(function)).for_each(|body| self.note_cleaned(body));
    }

    pub(super) fn clean(&self, body: &mut Draft, edit: &mut Edit<'_>) {
        if !self.is_clean(body) {
            self.run_cleaners(body, edit);
            self.note_cleaned(body);
        }
    }

    fn is_clean(&self, body: &Draft) -> bool {
        self.cleaned.borrow().get(&body.function()) == Some(&body.revision())
    }

    fn note_cleaned(&self, body: &Draft) {
        self.cleaned.borrow_mut().insert(body.function(), body.revision());
        // Pruning removes calls without a note.
        self.census.borrow_mut().iter_mut().for_each(|(_, true_at)| *true_at = None);
    }

    /// Each cleaning rewrite finds the body settled and pruned.
    fn run_cleaners(&self, body: &mut Draft, edit: &mut Edit<'_>) {
        let cleaners = self.setting.stages.iter().filter_map(|&(name, stage)| match stage {
            Stage::Cleaning(apply) => Some((name, apply)),
            _ => None,
        });
        let (count, mut idle) = (cleaners.clone().count(), 0);
        body.prune();
        body.settle();
        for (name, apply) in cleaners.cycle().take(count * MOST_CLEANINGS as usize) {
            let revision = body.revision();
            self.run(name, || apply(body, edit, self));
            body.prune();
            body.settle();
            idle = if body.revision() == revision { idle + 1 } else { 0 };
            // A compiler has most likely been over a body that has no locals to promote, and nothing unused.
            let is_as_compiled = body.revision() == 0 && name == "unused" && !self.is_small();
            if idle == count || is_as_compiled {
                break;
            }
        }
    }
}
