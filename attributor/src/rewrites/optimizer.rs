//! Chooses the rewrites, and runs the rounds.

use std::fmt;
use std::sync::Arc;

use attributor_ir::Module;
use attributor_ir::edit::{Edit, EditError};

use super::round::{History, Round, SMALL_PROGRAM, Setting};
use super::{BUILT_IN, Report, Rewrite, Stage, heap_to_stack};
use crate::engine::Options;
use crate::{Config, Kind, infer};

const MOST_ROUNDS: u32 = 8;
/// How often the rewrites of calls go over the program in one round.
const MOST_PASSES: u32 = 4;
/// In a program that is not [small](SMALL_PROGRAM), a round is repeated if it has removed one instruction in so many,
const WORTHWHILE_ROUND: usize = 25;
/// and a pass if it has made a change for each so many.
const WORTHWHILE_PASS: usize = 100;
/// The instructions up to which pointers are followed through memory.
const POINTER_LIMIT: usize = 20_000;

/// Which rewrites run, and on which facts. The default is all of them. [The module](super) has an example.
#[derive(Clone, Default)]
pub struct Optimizer {
    /// Nothing stands for the facts that the built-in rewrites can use.
    config: Option<Config>,
    options: Option<Options>,
    only: Option<Vec<String>>,
    skipped: Vec<String>,
    own: Vec<Arc<dyn Rewrite>>,
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = Self::names().chain(self.own.iter().map(|rewrite| rewrite.name()));
        out.debug_list().entries(all.filter(|name| self.selects(name))).finish()
    }
}

impl Optimizer {
    /// The names of the built-in rewrites.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// What to infer about `module`, which has so many instructions.
    fn config_for(&self, module: &Module, insts: usize) -> Config {
        use Kind::*;
        let needed = || {
            let config = Config::default().for_rewriting().pointers_up_to(POINTER_LIMIT);
            let config =
                config.skip([NoRecurse, NoSync, NoAlias, NoUndef, Align, Dereferenceable, NoFpClass, Initializes]);
            // But for allocations, these only sharpen `memory` a little.
            let pays = insts <= SMALL_PROGRAM || heap_to_stack::may_allocate(module);
            if pays { config } else { config.skip([Captures, Access, NoFree]) }
        };
        self.options.into_iter().fold(self.config.clone().unwrap_or_else(needed), Config::options)
    }

    /// Solves each round with this `config`, which may add inferences for your own rewrites.
    ///
    /// It must not be [about the source](Config::about_source), and its [entry points](Config::entry_points) count for
    /// nothing, since ids do not last: give those functions external linkage.
    #[must_use]
    pub fn config(self, config: Config) -> Self {
        Self { config: Some(config.for_rewriting()), options: None, ..self }
    }

    /// Sets the limits and the schedule with which each round is solved.
    #[must_use]
    pub fn options(self, options: Options) -> Self {
        Self { options: Some(options), ..self }
    }

    /// Switches off every rewrite but these.
    #[must_use]
    pub fn only(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { only: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Switches these rewrites off.
    #[must_use]
    pub fn skip(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.skipped.extend(names.into_iter().map(Into::into));
        self
    }

    /// Runs a rewrite of your own as well.
    #[must_use]
    pub fn with(mut self, rewrite: impl Rewrite) -> Self {
        self.own.push(Arc::new(rewrite));
        self
    }

    fn selects(&self, name: &str) -> bool {
        let lists = |names: &Vec<String>| names.iter().any(|each| each == name);
        self.only.as_ref().is_none_or(lists) && !lists(&self.skipped)
    }

    /// Rewrites `module`, in the caller's rayon pool. What is not local may be used from anywhere, so
    /// [internalize](Module::internalize) a whole program first.
    ///
    /// # Errors
    /// If a rewrite leaves a function malformed. The module is then as the round before has left it.
    pub fn run(&self, module: &mut Module) -> Result<Report, EditError> {
        let stages: Vec<_> = BUILT_IN.iter().copied().filter(|(name, _)| self.selects(name)).collect();
        let mut history = History::new(inst_count(module));
        loop {
            let _span = tracing::debug_span!("round", number = history.report.rounds + 1).entered();
            let config = self.config_for(module, history.report.insts_after);
            let (facts, mut edit) = rayon::join(|| infer(module, &config), || Edit::new(module));
            tracing::debug!("solved");
            let setting = Setting::new(&facts, &stages, history.report.insts_after);
            let round = Round::new(&setting, history);
            self.rewrite(&mut edit, &round, &stages);
            let has_changed = round.changes() > 0;
            history = round.finish();
            let (changes, ()) = rayon::join(|| edit.finish(), || drop(facts));
            module.apply(changes?);
            let (report, left) = (&mut history.report, inst_count(module));
            let before = std::mem::replace(&mut report.insts_after, left);
            report.rounds += 1;
            tracing::debug!(before, left, "rewritten");
            let has_helped = left <= SMALL_PROGRAM || before.saturating_sub(left) >= before / WORTHWHILE_ROUND;
            if !has_changed || !has_helped || report.rounds == MOST_ROUNDS {
                return Ok(history.report);
            }
        }
    }

    fn rewrite(&self, edit: &mut Edit<'_>, round: &Round<'_, '_>, stages: &[(&'static str, Stage)]) {
        for &(name, stage) in stages {
            if let Stage::Facts(apply) = stage {
                round.run(name, || apply(edit, round));
            }
        }
        for rewrite in self.own.iter().filter(|rewrite| self.selects(rewrite.name())) {
            round.run(rewrite.name(), || rewrite.apply(edit, round));
            round.forget_census();
        }
        round.clean_all(edit);
        for _ in 0..MOST_PASSES {
            let mut changes = 0;
            for &(name, stage) in stages {
                if let Stage::Calls(apply) = stage {
                    let before = round.changes();
                    round.run(name, || apply(edit, round));
                    changes += round.changes() - before;
                    round.clean_all(edit);
                }
            }
            let enough = if round.is_small() { 0 } else { round.inst_count() / WORTHWHILE_PASS };
            if changes <= enough as u64 {
                break;
            }
        }
        for &(name, stage) in stages {
            if let Stage::Last(apply) = stage {
                round.run(name, || apply(edit, round));
            }
        }
    }
}

fn inst_count(module: &Module) -> usize {
    module.globals().filter_map(|global| module.body(global)).map(|body| body.insts().len()).sum()
}
