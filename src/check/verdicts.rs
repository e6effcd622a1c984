//! One effect's verdict for each root, and the shortest chain of calls to each cause.

use std::collections::VecDeque;

use attributor::engine::{Attribute, Bounds, Components, Context, Lattice, Options, Program, Solver, Unit};
use attributor_ir::{GlobalId, Id, IdVec};
use indexmap::IndexMap;
use serde::Serialize;

use super::effects::{Effect, Standing};
use super::graph::{CallGraph, Edge, Target};

/// Ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Proved,
    Unknown,
    Violated,
}

impl Lattice for Verdict {
    fn worst() -> Self {
        Self::Violated
    }

    fn join(&self, other: &Self) -> Self {
        *self.max(other)
    }

    fn meet(&self, other: &Self) -> Self {
        *self.min(other)
    }
}

/// Where a chain of calls ends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// A function that has the effect.
    Source(GlobalId),
    /// A cycle of calls, by one of its functions.
    Cycle(GlobalId),
    /// A function whose body cannot be seen or believed.
    Hidden(GlobalId),
    /// The calls of unknown targets in this function.
    IndirectCall(GlobalId),
    /// The inline assembly in this function.
    Assembly(GlobalId),
}

impl Cause {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Source(_) | Self::Cycle(_) => Verdict::Violated,
            Self::Hidden(_) | Self::IndirectCall(_) | Self::Assembly(_) => Verdict::Unknown,
        }
    }
}

/// The calls from a root to a cause. There are none if the root is the cause.
pub struct Chain {
    pub calls: Vec<Edge>,
    pub cause: Cause,
}

/// All that was found about one effect.
pub struct Outcome {
    pub effect: String,
    /// Each root, with the shortest chain to one of its worst causes unless it is proved.
    pub roots: Vec<(GlobalId, Option<Chain>)>,
    /// The shortest chain from any root to each cause, and how many calls reach that cause. Worst, then nearest, first.
    pub causes: Vec<(Chain, usize)>,
    pub assumed: Vec<Assumed>,
}

/// One use of an assumption.
pub struct Assumed {
    /// Its place in the project's list.
    pub index: usize,
    pub function: GlobalId,
    pub is_about_indirect_calls: bool,
}

impl Outcome {
    pub fn new(graph: &CallGraph, effect: Effect, roots: &[GlobalId]) -> Self {
        let mut view = View { graph, effect, cycles: IdVec::filled(None, graph.len()) };
        if view.effect.counts_cycles() {
            view.find_cycles();
        }
        let solution = Solver::new(&view, Options::default()).with(Reaches).solve();
        let hops = [Verdict::Unknown, Verdict::Violated].map(|verdict| view.hops_towards(verdict));
        let witness = |root: GlobalId| match solution.get::<Reaches>(root.into()) {
            Verdict::Proved => None,
            verdict => Some(view.follow(&hops[usize::from(verdict == Verdict::Violated)], root)),
        };
        let (causes, assumed) = view.explore(roots);
        let roots = roots.iter().map(|&root| (root, witness(root))).collect();
        Self { effect: view.effect.name, roots, causes, assumed }
    }
}

/// The call graph without the calls of functions whose standing is settled.
struct View<'g> {
    graph: &'g CallGraph,
    effect: Effect,
    /// For each function on a cycle that counts, the cycle's first function.
    cycles: IdVec<GlobalId, Option<GlobalId>>,
}

impl Program for View<'_> {
    fn unit_count(&self) -> usize {
        self.graph.len()
    }

    fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
        self.calls(unit.into()).map(|(_, callee)| callee.into())
    }
}

/// The worst cause that a function reaches.
struct Reaches;

impl Attribute<View<'_>> for Reaches {
    const NAME: &'static str = "effect";
    type Key = Unit;
    type State = Verdict;

    fn initial(&self, view: &View<'_>, unit: Unit) -> Bounds<Verdict> {
        let own = view.causes_in(unit.into()).map(|(cause, _)| cause.verdict()).max();
        Bounds::new(Verdict::Violated, own.unwrap_or(Verdict::Proved))
    }

    fn update(&self, cx: &Context<'_, View<'_>>, unit: Unit) -> Verdict {
        cx.join_all(Verdict::Proved, cx.program().callees(unit).map(|callee| cx.get::<Self>(callee)))
    }
}

/// For each function that a search has reached, the call by which it did; none for where it started.
type Trail = IndexMap<GlobalId, Option<Edge>>;

impl View<'_> {
    fn edges(&self, caller: GlobalId) -> &[Edge] {
        if self.effect.standings[caller] == Standing::Open { self.graph.edges(caller) } else { &[] }
    }

    fn calls(&self, caller: GlobalId) -> impl Iterator<Item = (Edge, GlobalId)> {
        self.edges(caller).iter().filter_map(|&edge| match edge.target {
            Target::Function(callee) => Some((edge, callee)),
            Target::Unknown | Target::Assembly => None,
        })
    }

    /// The causes that need no further function: `function` itself, or one of its calls.
    fn causes_in(&self, function: GlobalId) -> impl Iterator<Item = (Cause, Option<Edge>)> {
        let own = match self.effect.standings[function] {
            Standing::Source => Some(Cause::Source(function)),
            Standing::Hidden => Some(Cause::Hidden(function)),
            _ => self.cycles[function].map(Cause::Cycle),
        };
        let unvouched = self.edges(function).iter().filter(move |_| self.effect.vouched[function].is_none());
        own.map(|cause| (cause, None)).into_iter().chain(unvouched.filter_map(move |&edge| match edge.target {
            Target::Function(_) => None,
            Target::Unknown => Some((Cause::IndirectCall(function), Some(edge))),
            Target::Assembly => Some((Cause::Assembly(function), Some(edge))),
        }))
    }

    fn find_cycles(&mut self) {
        for units in Components::of(self).iter() {
            if units.len() > 1 || self.callees(units[0]).any(|callee| callee == units[0]) {
                let first = units.iter().min().map(|&unit| unit.into());
                units.iter().for_each(|&unit| self.cycles[GlobalId::from(unit)] = first);
            }
        }
    }

    /// For each function that reaches a cause with this verdict, its first call on a shortest way there.
    fn hops_towards(&self, verdict: Verdict) -> (Verdict, Trail) {
        let functions = || (0..self.graph.len()).map(GlobalId::new);
        let mut callers = IdVec::<GlobalId, _>::filled(Vec::new(), self.graph.len());
        functions().flat_map(|caller| self.calls(caller)).for_each(|(edge, callee)| callers[callee].push(edge));
        let ends =
            functions().filter(|&function| self.causes_in(function).any(|(cause, _)| cause.verdict() == verdict));
        (verdict, search(ends, |callee| callers[callee].iter().map(|&edge| (edge, edge.caller))))
    }

    fn follow(&self, (verdict, hops): &(Verdict, Trail), root: GlobalId) -> Chain {
        let (mut calls, mut last) = (Vec::new(), root);
        while let Some(&Some(edge @ Edge { target: Target::Function(callee), .. })) = hops.get(&last) {
            calls.push(edge);
            last = callee;
        }
        let found = self.causes_in(last).find(|(cause, _)| cause.verdict() == *verdict);
        self.finish(calls, last, found.expect("the verdict comes from a cause that the search has found"))
    }

    /// Adds the calls inside `last` that show its cause.
    fn finish(&self, mut calls: Vec<Edge>, last: GlobalId, (cause, edge): (Cause, Option<Edge>)) -> Chain {
        calls.extend(edge);
        if let Cause::Cycle(first) = cause {
            let on_cycle = |caller| self.calls(caller).filter(move |&(_, callee)| self.cycles[callee] == Some(first));
            let trail = search([last], on_cycle);
            let closing = trail.keys().flat_map(|&caller| on_cycle(caller)).find(|&(_, callee)| callee == last);
            calls.extend(
                closing.into_iter().flat_map(|(edge, _)| way_to(&trail, edge.caller).into_iter().chain([edge])),
            );
        }
        Chain { calls, cause }
    }

    /// Everything that the roots reach: the causes, and the assumptions.
    fn explore(&self, roots: &[GlobalId]) -> (Vec<(Chain, usize)>, Vec<Assumed>) {
        let trail = search(roots.iter().copied(), |caller| self.calls(caller));
        let (mut causes, mut assumed) = (IndexMap::<Cause, (Chain, usize)>::new(), Vec::new());
        for &function in trail.keys() {
            for found @ (cause, edge) in self.causes_in(function) {
                let (_, count) =
                    causes.entry(cause).or_insert_with(|| (self.finish(way_to(&trail, function), function, found), 0));
                *count += usize::from(edge.is_some());
            }
            if let Standing::Assumed(index) = self.effect.standings[function] {
                assumed.push(Assumed { index, function, is_about_indirect_calls: false });
            }
            if self.edges(function).iter().any(|edge| !matches!(edge.target, Target::Function(_))) {
                assumed.extend(self.effect.vouched[function].map(|index| Assumed {
                    index,
                    function,
                    is_about_indirect_calls: true,
                }));
            }
        }
        for (_, callee) in trail.keys().flat_map(|&caller| self.calls(caller)) {
            if let Some((cause, None)) = self.causes_in(callee).next() {
                causes[&cause].1 += 1;
            }
        }
        let mut causes: Vec<_> = causes.into_values().collect();
        causes.sort_by_key(|(chain, _)| std::cmp::Reverse(chain.cause.verdict()));
        (causes, assumed)
    }
}

/// Breadth first, so the trail lists the nearest functions first.
fn search<Next>(starts: impl IntoIterator<Item = GlobalId>, next: impl Fn(GlobalId) -> Next) -> Trail
where
    Next: Iterator<Item = (Edge, GlobalId)>,
{
    let mut trail: Trail = starts.into_iter().map(|start| (start, None)).collect();
    let mut queue: VecDeque<_> = trail.keys().copied().collect();
    while let Some(function) = queue.pop_front() {
        for (edge, reached) in next(function) {
            trail.entry(reached).or_insert_with(|| {
                queue.push_back(reached);
                Some(edge)
            });
        }
    }
    trail
}

/// The calls by which a search from callers to callees came to `function`.
fn way_to(trail: &Trail, function: GlobalId) -> Vec<Edge> {
    let mut calls: Vec<_> = std::iter::successors(trail[&function], |edge| trail[&edge.caller]).collect();
    calls.reverse();
    calls
}
