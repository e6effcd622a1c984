//! What a check has found.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::graph::{Edge, Graph, NodeId, Part, Target};
use super::roots::Root;
use super::rules::{Effect, Rules};
use super::search::{self, End, Reason, Search, Trail};
use super::subjects::Subjects;
use crate::program::Distrust;
use crate::{Facts, Location, names};

/// Whether a function is free of an effect. Ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No call that may run has the effect.
    Proved,
    /// A chain of calls leads to code that cannot be judged.
    Unknown,
    /// A chain of calls leads to a source of the effect. Some input need not take that chain.
    Violated,
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Proved => "proved",
            Self::Unknown => "unknown",
            Self::Violated => "violated",
        })
    }
}

/// The calls of a root for which a proof holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// All of them.
    AnyCaller,
    /// Those that this program makes: the root is local or inlined, so the optimiser may have fitted it to them.
    ThisProgram,
}

/// What stands in the way of a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CauseKind {
    /// A function that has the effect.
    Source,
    /// A cycle of calls.
    Cycle,
    /// A function whose body cannot be seen or believed.
    HiddenBody,
    /// A call whose targets are unknown.
    IndirectCall,
    /// Assembly that may trap or go anywhere.
    Assembly,
    /// Code into which a source may have been inlined unseen.
    Inlining,
}

/// Where a chain of calls ends. Displays as a phrase about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// What it is.
    pub kind: CauseKind,
    /// What it makes of a function that reaches it.
    pub verdict: Verdict,
    /// The demangled name of the function that it is, or is in.
    pub function: String,
    description: String,
    outcome: usize,
    /// Absent for the chain from whichever root is nearest.
    start: Option<NodeId>,
    end: End,
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.description)
    }
}

/// One root's verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RootVerdict {
    /// The root's symbol.
    pub symbol: String,
    /// Its demangled name.
    pub name: String,
    /// Whether it is free of the effect.
    pub verdict: Verdict,
    /// For which calls.
    pub scope: Scope,
    /// The nearest of its worst causes, unless it is proved.
    pub cause: Option<Cause>,
}

/// One use of an [`Assumption`](super::Assumption).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Assumed {
    /// The demangled name of the function that it was used for.
    pub function: String,
    /// Whether it covered only that function's unresolved calls and assembly.
    pub indirect_calls: bool,
    /// The reason that it gives.
    pub reason: Option<String>,
}

/// All that was found about one effect.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The effect.
    pub effect: Effect,
    /// Each root, in the order in which they were given.
    pub roots: Vec<RootVerdict>,
    /// Each cause that any root reaches, with the number of calls that lead to it. Worst first, then nearest first.
    pub causes: Vec<(Cause, usize)>,
    /// What the verdicts rest on.
    pub assumed: Vec<Assumed>,
}

/// One call in a chain.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// The demangled name of the function whose body holds the call.
    pub caller: String,
    /// That of the function that is called, unless it is unknown.
    pub callee: Option<String>,
    /// Where the call was written, then each call through which it was inlined into `caller`.
    pub frames: Vec<Location>,
}

/// The result of a [`Check`](super::Check).
pub struct Report<'m> {
    /// One for each denied effect.
    pub outcomes: Vec<Outcome>,
    /// A sentence for each name among the sources and assumptions that no function has.
    pub unmatched: Vec<String>,
    facts: Facts<'m>,
    subjects: Subjects<'m>,
    graph: Arc<Graph>,
    /// For each outcome, its search and what the roots reach.
    searches: Vec<(Search, Trail)>,
}

impl<'m> Report<'m> {
    pub(super) fn new(facts: Facts<'m>, subjects: Subjects<'m>, graph: Arc<Graph>, unmatched: Vec<String>) -> Self {
        Self { outcomes: Vec::new(), unmatched, facts, subjects, graph, searches: Vec::new() }
    }

    pub(super) fn add(&mut self, effect: &Effect, rules: &Rules, roots: &[Root], search: Search) {
        let reached = search.reached_from(roots.iter().flat_map(|root| root.starts.iter().copied()));
        let judge = |root: &Root| {
            let worst = root.starts.iter().copied().rev().max_by_key(|&start| search.verdict(start));
            let cause = worst.and_then(|start| Some(self.cause(&search, Some(start), search.nearest_end(start)?)));
            RootVerdict {
                symbol: self.subjects.symbol(root.subject),
                name: self.subjects.display(root.subject),
                verdict: worst.map_or(Verdict::Unknown, |start| search.verdict(start)),
                scope: root.scope,
                cause,
            }
        };
        let causes =
            search.ends_among(&reached).into_iter().map(|(end, calls)| (self.cause(&search, None, end), calls));
        let assumed = search.reliances_among(&reached).into_iter().map(|used| Assumed {
            function: self.subjects.display(used.subject),
            indirect_calls: used.is_about_indirect_calls,
            reason: rules.assumptions[used.assumption].reason.clone(),
        });
        let (roots, causes, assumed) = (roots.iter().map(judge).collect(), causes.collect(), assumed.collect());
        self.outcomes.push(Outcome { effect: effect.clone(), roots, causes, assumed });
        self.searches.push((search, reached));
    }

    /// Whether every root is free of every denied effect.
    pub fn is_proved(&self) -> bool {
        self.outcomes.iter().flat_map(|outcome| &outcome.roots).all(|root| root.verdict == Verdict::Proved)
    }

    /// The facts that showed which code is dead.
    pub fn facts(&self) -> &Facts<'m> {
        &self.facts
    }

    /// The shortest chain of calls to one of this report's causes: from its root, or else from any root.
    pub fn chain(&self, cause: &Cause) -> Vec<Call> {
        let (search, reached) = &self.searches[cause.outcome];
        let mut edges = match cause.start {
            Some(start) => search.way_from(start),
            None => search::way_to(reached, cause.end.node),
        };
        edges.extend(search.way_within(cause.end));
        // The frames of a call already show what it was inlined through.
        let is_inlined = |edge: &Edge| edge.to().is_some_and(|to| self.graph[to].part != Part::Whole);
        let is_shown = |&(index, edge): &(usize, &Edge)| {
            !matches!(edge.target, Target::Same(_)) && (!is_inlined(edge) || index + 1 == edges.len())
        };
        edges.iter().enumerate().filter(is_shown).map(|(_, &edge)| self.call(edge)).collect()
    }

    fn call(&self, edge: Edge) -> Call {
        let (module, host) = (self.facts.program().module(), self.graph[edge.from].host);
        let mut frames = match edge.site {
            Some(site) => Location::frames_of(module, host, site),
            None => vec![Location::of_function(module, host)],
        };
        let callee = edge.to().map(|to| &self.graph[to]);
        if let Some(Part::Inlined { depth, .. }) = callee.map(|callee| callee.part) {
            frames.drain(..frames.len().saturating_sub(depth));
        }
        let callee = callee.map(|callee| self.subjects.display(callee.subject));
        Call { caller: names::display(module, host), callee, frames }
    }

    fn cause(&self, search: &Search, start: Option<NodeId>, end: End) -> Cause {
        let reason = search.reason(end).0;
        let subject = if let Reason::Cycle(first) = reason { first } else { end.node };
        let function = self.subjects.display(self.graph[subject].subject);
        let (kind, description) = match reason {
            Reason::Source(_) => (CauseKind::Source, function.clone()),
            Reason::Cycle(_) => (CauseKind::Cycle, format!("a cycle through {function}")),
            Reason::IndirectCall(_) => (CauseKind::IndirectCall, format!("an indirect call in {function}")),
            Reason::Assembly(_) => (CauseKind::Assembly, format!("inline assembly in {function}")),
            Reason::Doubt(description) => (CauseKind::Inlining, description.into()),
            Reason::PerhapsSource(_) => (
                CauseKind::Inlining,
                format!("an inlined {function}, whose full name -gline-tables-only omits; compile with -g"),
            ),
            Reason::Hidden(global) => {
                let why = match self.facts.program().distrust(global) {
                    _ if self.facts.program().module()[global].is_declaration() => Distrust::Declaration,
                    // An alias or an ifunc.
                    Some(Distrust::Declaration) | None => Distrust::Interposable,
                    Some(why) => why,
                };
                (CauseKind::HiddenBody, format!("{function}, which {why}"))
            }
        };
        Cause { kind, verdict: reason.verdict(), function, description, outcome: self.searches.len(), start, end }
    }
}
