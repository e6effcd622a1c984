//! Proves that functions never panic, allocate, block, recurse or have an effect of your own, whatever they call.
//!
//! ```
//! use attributor::effects::{Assumption, Check, Effect, Verdict};
//!
//! let module = attributor_ir::Module::parse(
//!     "declare void @abort()  declare void @log_line()
//!      define void @fail() { call void @abort()  ret void }
//!      define void @start() { call void @log_line()  ret void }",
//! )?;
//! let check = Check::default().deny(Effect::Panic).root("fail").root("start");
//! let report = check.assume(Assumption::of_function("log_line", Effect::Panic)).run(&module)?;
//!
//! let [fail, start] = &report.outcomes[0].roots[..] else { unreachable!() };
//! assert_eq!((fail.verdict, start.verdict, report.is_proved()), (Verdict::Violated, Verdict::Proved, false));
//! assert_eq!(report.chain(fail.cause.as_ref().unwrap())[0].callee.as_deref(), Some("abort"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A proof is about the source, so inline, template and `optnone` bodies are read too. It assumes that the program has
//! no undefined behaviour. Link several files with [`Module::link_keeping_copies`], so that it covers each copy of an
//! inline function.

// The names in the rules are resolved (`subjects`, `roles`), and inference finds the calls that may run (`graph`),
// those through pointers included (`instances`).
// Declarations (`outside`) and code that has lost its names (`traces`) are judged apart. The engine then spreads each
// effect along the calls, and searches of the graph find the shortest chains (`search`).
mod baseline;
mod footprint;
mod graph;
mod history;
mod instances;
mod outcome;
mod outside;
mod report;
mod roles;
mod roots;
mod rules;
mod search;
mod sites;
mod subjects;
mod traces;

use std::fmt;
use std::sync::Arc;

use attributor_ir::{GlobalId, Module};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

pub use self::baseline::{Baseline, Comparison};
use self::graph::Plan;
pub use self::outcome::{Assumed, Call, Cause, CauseKind, Outcome, RootVerdict, Scope, Site, Verdict};
use self::outside::Outside;
pub use self::report::Report;
use self::rules::Rules;
pub use self::rules::{Assumption, Effect};
use self::search::Search;
use self::subjects::{SubjectId, Subjects};
use self::traces::Tracer;
use crate::engine::Options;
use crate::names::{self, NotFound};
use crate::{Config, Kind};

/// The facts that make code dead.
const KINDS: [Kind; 5] = [Kind::NoReturn, Kind::NoUnwind, Kind::Returned, Kind::NonNull, Kind::Range];

/// What to prove, and from what. Functions are given by their [names](names::Names).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Check {
    denied: IndexSet<Effect>,
    roots: Vec<String>,
    rules: Rules,
    targets: IndexMap<String, Vec<String>>,
    options: Options,
}

impl Check {
    /// Adds an effect to rule out.
    pub fn deny(mut self, effect: Effect) -> Self {
        self.denied.insert(effect);
        self
    }

    /// Adds functions to judge.
    pub fn root(mut self, functions: impl Into<String>) -> Self {
        self.roots.push(functions.into());
        self
    }

    /// Says that calling any of `functions` has `effect`. This defines a custom effect, or adds to a built-in one.
    pub fn source(mut self, effect: Effect, functions: impl IntoIterator<Item: Into<String>>) -> Self {
        self.rules.effects.entry(effect).or_default().functions.extend(functions.into_iter().map(Into::into));
        self
    }

    /// Adds something that is taken on trust.
    pub fn assume(mut self, assumption: Assumption) -> Self {
        self.rules.assumptions.push(assumption);
        self
    }

    /// Says that the unresolved calls in `function` reach only `targets`. Where two name one function, the later wins.
    pub fn indirect(mut self, function: impl Into<String>, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        self.targets.insert(function.into(), targets.into_iter().map(Into::into).collect());
        self
    }

    /// Sets the limits under which dead code is found. Any limits are sound.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Gives each root a verdict on each effect, in the caller's rayon pool.
    pub fn run<'m>(&self, module: &'m Module) -> Result<Report<'m>, Error> {
        self.validate()?;
        let subjects = Subjects::new(module);
        let roots = roots::find(module, &subjects, &self.roots).map_err(Error::Root)?;
        let listed = self.listed_targets(&subjects)?;
        let entry_points = roots.iter().filter_map(|&root| subjects.as_global(root));
        let entry_points = entry_points.chain(listed.values().flatten().copied()).map(|it| module.aliasee(it));
        let config = Config::default().about_source().only(KINDS).entry_points(entry_points);
        let facts = crate::infer(module, &config.options(self.options));

        let mentions: Vec<_> =
            self.denied.iter().map(|effect| roles::mentions(effect, &self.rules, &subjects)).collect();
        let needs_nodes = |subject: SubjectId| {
            mentions.iter().any(|mentions| mentions[subject].verdict.is_some())
                || roots.contains(&subject) && roots::scope(module, &subjects, subject) == Scope::ThisProgram
        };
        let is_vouched =
            |&subject: &SubjectId| mentions.iter().any(|mentions| mentions[subject].indirect_calls.is_some());
        let (needs_nodes, vouched) = (mentions[0].ids().map(needs_nodes), mentions[0].ids().filter(is_vouched));
        let plan = Plan { needs_nodes: needs_nodes.collect(), vouched: vouched.collect(), listed };
        let (outside, histories) = (Outside::new(&facts), history::histories(module));
        let graph = Arc::new(graph::build(&facts, &subjects, &outside, &plan));

        let search = |(effect, mentions)| {
            let roles = roles::roles(effect, &self.rules, &mentions, (&facts, &outside), &graph);
            let (facts, subjects, patterns) = (&facts, &subjects, self.rules.sources_of(effect));
            let doubts =
                Tracer { facts, subjects, histories: &histories, effect, mentions: &mentions, patterns }.doubts();
            Search::new(graph.clone(), roles, mentions, doubts, *effect == Effect::Recurse)
        };
        let searches: Vec<_> = self.denied.iter().zip(mentions).map(search).collect();

        let (roots, unmatched) = (roots::place(module, &subjects, &graph, &roots), self.unmatched(&subjects));
        let mut report = Report::new(facts, subjects, graph, unmatched);
        self.denied.iter().zip(searches).for_each(|(effect, search)| report.add(effect, &self.rules, &roots, search));
        Ok(report)
    }

    fn listed_targets(&self, subjects: &Subjects<'_>) -> Result<FxHashMap<SubjectId, Vec<GlobalId>>, Error> {
        // A target that is left out would make a proof false.
        let functions = |pattern: &String| {
            let found: Vec<_> =
                subjects.names.matching(pattern).into_iter().filter_map(|it| subjects.as_global(it)).collect();
            if found.is_empty() { Err(Error::Target(subjects.names.not_found(pattern))) } else { Ok(found) }
        };
        let mut by_name = FxHashMap::default();
        for (pattern, targets) in &self.targets {
            let targets = targets.iter().map(functions).collect::<Result<Vec<_>, _>>()?.concat();
            by_name.extend(subjects.qualified(pattern).map(|caller| (caller, targets.clone())));
        }
        Ok(subjects.by_body(&by_name).into_iter().map(|(caller, lists)| (caller, lists.concat())).collect())
    }

    fn validate(&self) -> Result<(), Error> {
        let known: IndexSet<_> = Effect::BUILT_IN.into_iter().chain(self.rules.effects.keys().cloned()).collect();
        let mut mentioned = self.denied.iter().chain(self.rules.assumptions.iter().flat_map(|each| &each.never));
        if let Some(effect) = mentioned.find(|&effect| !known.contains(effect)) {
            return Err(Error::UnknownEffect { effect: effect.clone(), known: known.into_iter().collect() });
        }
        let is_empty = |each: &Assumption| each.functions.is_empty() && each.indirect_calls_in.is_empty();
        match () {
            _ if self.rules.assumptions.iter().any(is_empty) => Err(Error::EmptyAssumption),
            _ if self.denied.is_empty() || self.roots.is_empty() => Err(Error::NothingToCheck),
            _ => Ok(()),
        }
    }

    fn unmatched(&self, subjects: &Subjects<'_>) -> Vec<String> {
        let sources = self.denied.iter().flat_map(|effect| {
            self.rules.sources_of(effect).iter().map(move |pattern| (pattern, format!("the effect `{effect}`")))
        });
        let used = self.rules.assumptions.iter().filter(|each| each.never.iter().any(|it| self.denied.contains(it)));
        let assumed = used.flat_map(|each| each.functions.iter().chain(&each.indirect_calls_in));
        let all = sources.chain(assumed.map(|pattern| (pattern, "an assumption".into())));
        let all = all.chain(self.targets.keys().map(|pattern| (pattern, "[indirect]".into())));
        let unmatched = all.filter(|(pattern, _)| subjects.names.matching(pattern).is_empty());
        unmatched
            .map(|(pattern, owner)| format!("no function matches `{}` of {owner}", names::one_line(pattern)))
            .collect()
    }
}

/// Why a [`Check`] cannot run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// It has no root, or denies no effect.
    NothingToCheck,
    /// A custom effect has no definition.
    UnknownEffect {
        /// The effect.
        effect: Effect,
        /// Those that there are.
        known: Vec<Effect>,
    },
    /// An assumption names no function.
    EmptyAssumption,
    /// A root matches no function.
    Root(NotFound),
    /// A target given to [`Check::indirect`] matches no function.
    Target(NotFound),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingToCheck => out.write_str("nothing to check: a root and an effect are needed"),
            Self::UnknownEffect { effect, known } => {
                let known: Vec<_> = known.iter().map(Effect::name).collect();
                let suggestion = names::suggest(effect.name(), known.iter().copied());
                write!(out, "there is no effect `{effect}`, only {}{suggestion}", known.join(", "))
            }
            Self::EmptyAssumption => out.write_str("each [[assume]] needs `functions` or `indirect-calls-in`"),
            Self::Root(error) => error.fmt(out),
            Self::Target(error) => write!(out, "under [indirect]: {error}"),
        }
    }
}

impl std::error::Error for Error {}
