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

/// What lasts from round to round.
pub(super) struct History {
    pub(super) report: Report,
    /// The stack that each function needed before anything was inlined.
    pub(super) depths: FxHashMap<Name, Depth>,
}

impl History {
    pub(super) fn new(insts: usize) -> Self {
        let report = Report { insts_before: insts, insts_after: insts, ..Report::default() };
        Self { report, depths: FxHashMap::default() }
    }
}

/// One solution of the facts, and the rewriting that is done with it.
pub struct Round<'f, 'm> {
    facts: &'f Facts<'m>,
    stages: &'f [(&'static str, Stage)],
    pub(super) history: RefCell<History>,
    /// How many instructions the module has.
    pub(super) insts: usize,
    running: Cell<&'static str>,
    changes: Cell<u64>,
    /// The revision at which each body was last clean.
    cleaned: RefCell<IdVec<GlobalId, Option<u32>>>,
    /// The globals that something other than the IR's instructions and constants may use.
    pub(super) is_pinned: IdVec<GlobalId, bool>,
    /// Whether the program has a helper of its own for arithmetic, such as `__aeabi_uidiv`, that writes variables.
    has_busy_helper: bool,
    /// With the number of changes at which it was taken.
    census: RefCell<Option<(u64, Rc<Census>)>>,
}

impl<'f, 'm> Round<'f, 'm> {
    pub(super) fn new(facts: &'f Facts<'m>, stages: &'f [(&'static str, Stage)], history: History) -> Self {
        let writes = |helper| facts.memory(helper).at(MemoryLocation::Other).contains(ModRef::WRITE);
        Self {
            has_busy_helper: Replacements::new(facts.program().module()).called_by(Family::Float).any(writes),
            facts,
            stages,
            insts: history.report.insts_after,
            history: RefCell::new(history),
            running: Cell::new(""),
            changes: Cell::new(0),
            cleaned: RefCell::new(IdVec::filled(None, facts.program().module().globals().len())),
            is_pinned: pinned_globals(facts.program()),
            census: RefCell::new(None),
        }
    }

    /// What was inferred about the module as the round found it.
    pub fn facts(&self) -> &'f Facts<'m> {
        self.facts
    }

    /// Counts and logs a `change` to `global`, which rests on `fact`. A round that has no notes is the last.
    pub fn note(&self, global: GlobalId, change: &'static str, fact: &'static str) {
        let (rewrite, module) = (self.running.get(), self.facts.program().module());
        match fact {
            "" => tracing::debug!("{rewrite}: {}: {change}", module[global].name),
            _ => tracing::debug!("{rewrite}: {}: {change}, by {fact}", module[global].name),
        }
        self.changes.set(self.changes.get() + 1);
        let entries = &mut self.history.borrow_mut().report.entries;
        match entries.iter_mut().find(|entry| (entry.change, entry.rewrite, entry.fact) == (change, rewrite, fact)) {
            Some(entry) => entry.count += 1,
            None => entries.push(Entry { rewrite, change, fact, count: 1 }),
        }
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
        self.has_busy_helper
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

    /// Who uses each global now.
    pub(super) fn census(&self, edit: &Edit<'_>) -> Rc<Census> {
        let mut latest = self.census.borrow_mut();
        latest.take_if(|(taken_at, _)| *taken_at != self.changes());
        latest.get_or_insert_with(|| (self.changes(), Rc::new(Census::of(edit, &self.is_pinned)))).1.clone()
    }

    /// Cleans each body that has changed since it was last cleaned.
    pub(super) fn clean_all(&self, edit: &mut Edit<'_>) {
        for function in edit.globals() {
            edit.change(function, |body, edit| self.clean(body, edit));
        }
    }

    /// Each cleaning rewrite finds the body settled and pruned.
    pub(super) fn clean(&self, body: &mut Draft, edit: &mut Edit<'_>) {
        if self.cleaned.borrow()[body.function()] == Some(body.revision()) {
            return;
        }
        let cleaners = self.stages.iter().filter_map(|&(name, stage)| match stage {
            Stage::Cleaning(apply) => Some((name, apply)),
            _ => None,
        });
        let (count, mut idle) = (cleaners.clone().count(), 0);
        self.census.take();
        body.prune();
        body.settle();
        for (name, apply) in cleaners.cycle().take(count * MOST_CLEANINGS as usize) {
            let revision = body.revision();
            self.run(name, || apply(body, edit, self));
            body.prune();
            body.settle();
            idle = if body.revision() == revision { idle + 1 } else { 0 };
            // A compiler has most likely been over a body that has no locals to promote, and nothing unused.
            let is_as_compiled = body.revision() == 0 && name == "unused" && self.insts > SMALL_PROGRAM;
            if idle == count || is_as_compiled {
                break;
            }
        }
        self.cleaned.borrow_mut()[body.function()] = Some(body.revision());
    }
}
