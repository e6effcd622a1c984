//! Puts the outcomes together, and spells out their chains on request.

use std::sync::Arc;

use attributor_ir::Intrinsic;

use super::graph::{Edge, Graph, Part, Target, Unresolved};
use super::outcome::{Assumed, Call, Cause, CauseKind, Outcome, RootVerdict, Route, Site, Verdict};
use super::roots::Root;
use super::rules::{Effect, Rules};
use super::search::{self, End, Reason, Search, Trail};
use super::sites;
use super::subjects::Subjects;
use crate::program::Distrust;
use crate::{Facts, names};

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
            let cause =
                worst.and_then(|start| Some(self.cause(&search, Route::From(start), search.nearest_end(start)?)));
            RootVerdict {
                symbol: self.subjects.symbol(root.subject),
                name: self.subjects.display(root.subject),
                verdict: worst.map_or(Verdict::Unknown, |start| search.verdict(start)),
                scope: root.scope,
                cause,
            }
        };
        let causes = search
            .ends_among(&reached)
            .into_iter()
            .map(|(end, calls)| (self.cause(&search, Route::FromAnyRoot, end), calls));
        let assumed = search.reliances_among(&reached).into_iter().map(|used| Assumed {
            function: self.subjects.display(used.subject),
            indirect_calls: used.is_about_indirect_calls,
            reason: match used.assumption {
                Some(index) => rules.assumptions[index].reason.clone(),
                None => Some("they reach only the targets that are listed".into()),
            },
        });
        let sites = sites::find(self.facts.program().module(), &self.graph, &search, &reached).into_iter();
        let sites = sites
            .map(|site| Site { location: site.location, cause: self.cause(&search, Route::Along(site.way), site.end) });
        let outcome = Outcome {
            effect: effect.clone(),
            roots: roots.iter().map(judge).collect(),
            causes: causes.collect(),
            sites: sites.collect(),
            assumed: assumed.collect(),
        };
        self.outcomes.push(outcome);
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

    /// The shortest chain of calls to one of this report's causes: from its root or through its site, if it has one.
    pub fn chain(&self, cause: &Cause) -> Vec<Call> {
        let (search, reached) = &self.searches[cause.outcome];
        let mut edges = match &cause.route {
            Route::FromAnyRoot => search::way_to(reached, cause.end.node),
            Route::From(start) => search.way_from(*start),
            Route::Along(way) => {
                [search::way_to(reached, way.first().map_or(cause.end.node, |edge| edge.from)), way.clone()].concat()
            }
        };
        edges.extend(search.way_within(cause.end));
        for index in 1..edges.len() {
            if let (Part::Group, Some(member)) = (self.graph[edges[index].from].part, edges[index].to()) {
                edges[index - 1].target = Target::Callee(member);
            }
        }
        // The frames of a call already show what it was inlined through.
        let is_inlined = |edge: &Edge| edge.to().is_some_and(|to| self.graph[to].part != Part::Whole);
        let is_shown = |&(index, edge): &(usize, &Edge)| {
            !matches!(edge.target, Target::Same(_)) && (!is_inlined(edge) || index + 1 == edges.len())
        };
        edges.iter().enumerate().filter(is_shown).map(|(_, &edge)| self.call(edge)).collect()
    }

    fn call(&self, edge: Edge) -> Call {
        let (module, host) = (self.facts.program().module(), self.graph[edge.from].host);
        let callee = edge.to().map(|callee| self.subjects.display(self.graph[callee].subject));
        Call {
            caller: names::display(module, host),
            callee,
            is_by_library: module[host].is_declaration(),
            frames: sites::frames_of(module, &self.graph, edge),
        }
    }

    fn cause(&self, search: &Search, route: Route, end: End) -> Cause {
        let reason = search.reason(end).0;
        let subject = match reason {
            Reason::Cycle(subject) | Reason::Unresolved(_, subject) => subject,
            _ => self.graph[end.node].subject,
        };
        let function = self.subjects.display(subject);
        let twins = self.subjects.twins_of(subject).iter().map(|&twin| self.subjects.display(twin));
        let all_names = || twins.fold(function.clone(), |names, twin| format!("{names} and {twin}"));
        let (kind, description) = match reason {
            Reason::Source(_) => (CauseKind::Source, function.clone()),
            Reason::Cycle(_) => (CauseKind::Cycle, format!("a cycle through {function}")),
            Reason::Unresolved(Unresolved::Pointer, _) => {
                (CauseKind::IndirectCall, format!("an indirect call in {}", all_names()))
            }
            Reason::Unresolved(Unresolved::Assembly, _) => {
                (CauseKind::Assembly, format!("inline assembly in {}", all_names()))
            }
            Reason::Unresolved(Unresolved::Atomic, _) => (
                CauseKind::HiddenBody,
                format!("an atomic operation in {}, whose __atomic_* helper is in none of the files", all_names()),
            ),
            Reason::Doubt(description) => (CauseKind::Inlining, description.into()),
            Reason::PerhapsSource(_) => (
                CauseKind::Inlining,
                format!("an inlined {function}, whose full name -gline-tables-only omits; compile with -g"),
            ),
            Reason::Hidden(global)
                if self.facts.program().module()[global].intrinsic() == Some(Intrinsic::ThreadlocalAddress) =>
            {
                (CauseKind::HiddenBody, format!("{function}, as a thread's first use of a variable may allocate it"))
            }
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
        Cause { kind, verdict: reason.verdict(), function, description, outcome: self.searches.len(), route, end }
    }
}
