//! One effect's verdict for each node of the graph, and the shortest chain of calls to each cause.

use std::collections::VecDeque;
use std::sync::Arc;

use attributor_ir::{GlobalId, Id, IdVec};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Verdict;
use super::graph::{Edge, Graph, NodeId, Part, Target, Unresolved};
use super::roles::{Mention, Named, Role};
use super::subjects::SubjectId;
use super::traces::Doubt;
use crate::engine::{Attribute, Bounds, Components, Context, Lattice, Options, Program, Solver, Unit};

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

/// Where a chain of calls ends. Equal reasons are reported once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reason<'s> {
    Source(SubjectId),
    /// By the first function on it.
    Cycle(SubjectId),
    Hidden(GlobalId),
    Unresolved(Unresolved, SubjectId),
    PerhapsSource(SubjectId),
    Doubt(&'s str),
}

impl Reason<'_> {
    pub fn verdict(self) -> Verdict {
        if matches!(self, Self::Source(_) | Self::Cycle(_)) { Verdict::Violated } else { Verdict::Unknown }
    }
}

/// A reason that needs no further node.
#[derive(Clone, Copy, Debug)]
pub(super) struct End {
    pub node: NodeId,
    kind: EndKind,
    /// The call that shows it, if one does.
    edge: Option<Edge>,
}

#[derive(Clone, Copy, Debug)]
enum EndKind {
    Own,
    Unresolved(Unresolved, SubjectId),
    Doubt,
}

/// One use of an assumption.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Reliance {
    /// Absent where the targets were listed.
    pub assumption: Option<usize>,
    pub subject: SubjectId,
    pub is_about_indirect_calls: bool,
}

/// For each node that a search has reached, the edge by which it did, and where it started.
pub(super) type Trail = IndexMap<NodeId, (Option<Edge>, NodeId), FxBuildHasher>;

/// The graph without the calls of the functions that the rules decide.
pub(super) struct Search {
    graph: Arc<Graph>,
    roles: IdVec<NodeId, Role>,
    mentions: IdVec<SubjectId, Mention>,
    doubts: IdVec<GlobalId, Option<Doubt>>,
    /// For each node on a cycle that counts, the cycle's first node.
    cycles: IdVec<NodeId, Option<NodeId>>,
    verdicts: IdVec<NodeId, Verdict>,
    /// From the unknown and from the violating reasons, towards the callers.
    towards: [Trail; 2],
}

impl Program for Search {
    fn unit_count(&self) -> usize {
        self.graph.len()
    }

    fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
        self.calls(NodeId::new(unit.index())).map(|(_, callee)| Unit::new(callee.index()))
    }
}

/// The worst reason that a node reaches.
struct Reaches;

impl Attribute<Search> for Reaches {
    const NAME: &'static str = "effect";
    type Key = Unit;
    type State = Verdict;

    fn initial(&self, search: &Search, unit: Unit) -> Bounds<Verdict> {
        Bounds::new(Verdict::Violated, search.own_verdict(NodeId::new(unit.index())))
    }

    fn update(&self, cx: &Context<'_, Search>, unit: Unit) -> Verdict {
        let own = cx.program().own_verdict(NodeId::new(unit.index()));
        cx.join_all(own, cx.program().callees(unit).map(|callee| cx.get::<Self>(callee)))
    }
}

impl Search {
    pub fn new(
        graph: Arc<Graph>,
        roles: IdVec<NodeId, Role>,
        mentions: IdVec<SubjectId, Mention>,
        doubts: IdVec<GlobalId, Option<Doubt>>,
        counts_cycles: bool,
    ) -> Self {
        let cycles = IdVec::filled(None, graph.len());
        let mut search =
            Self { graph, roles, mentions, doubts, cycles, verdicts: IdVec::default(), towards: Default::default() };
        if counts_cycles {
            search.find_cycles();
        }
        let solution = Solver::new(&search, Options::default()).with(Reaches).solve();
        search.verdicts = (0..search.graph.len()).map(|index| solution.get::<Reaches>(Unit::new(index))).collect();

        let mut callers = IdVec::<NodeId, _>::filled(Vec::new(), search.graph.len());
        search.graph.ids().flat_map(|node| search.calls(node)).for_each(|(edge, callee)| callers[callee].push(edge));
        search.towards = [Verdict::Unknown, Verdict::Violated].map(|verdict| {
            let ends = search.graph.ids().filter(|&node| search.own_verdict(node) == verdict);
            breadth_first(ends, |callee| callers[callee].iter().map(|&edge| (edge, edge.from)))
        });
        search
    }

    pub fn verdict(&self, node: NodeId) -> Verdict {
        self.verdicts[node]
    }

    fn edges(&self, node: NodeId) -> &[Edge] {
        match self.roles[node] {
            Role::Open | Role::Hidden | Role::Vouched(_) | Role::Named(Named::PerhapsSource) => &self.graph[node].edges,
            Role::Named(Named::Source | Named::Clean | Named::Assumed(_)) => &[],
        }
    }

    pub fn calls(&self, node: NodeId) -> impl Iterator<Item = (Edge, NodeId)> {
        self.edges(node).iter().filter_map(|&edge| Some((edge, edge.to()?)))
    }

    fn own_reason(&self, id: NodeId) -> Option<Reason<'_>> {
        let node = &self.graph[id];
        match self.roles[id] {
            Role::Named(Named::Source) => Some(Reason::Source(node.subject)),
            _ if node.part == Part::Group => None,
            _ if let Some(first) = self.cycles[id] => Some(Reason::Cycle(self.graph[first].subject)),
            Role::Named(Named::PerhapsSource) => Some(Reason::PerhapsSource(node.subject)),
            Role::Hidden => Some(Reason::Hidden(node.host)),
            Role::Open | Role::Vouched(_) | Role::Named(Named::Clean | Named::Assumed(_)) => None,
        }
    }

    fn doubt(&self, id: NodeId) -> Option<&Doubt> {
        let node = &self.graph[id];
        let may_hide_a_source = self.roles[id] == Role::Open && matches!(node.part, Part::Whole | Part::Unplaced);
        self.doubts[node.host].as_ref().filter(|_| may_hide_a_source)
    }

    /// The worst comes first.
    pub fn ends_in(&self, node: NodeId) -> impl Iterator<Item = End> {
        let own = self.own_reason(node).map(|_| (EndKind::Own, None));
        let unresolved = self.edges(node).iter().filter_map(|&edge| match edge.target {
            Target::Unresolved { kind, author } if self.mentions[author].indirect_calls.is_none() => {
                Some((EndKind::Unresolved(kind, author), Some(edge)))
            }
            _ => None,
        });
        let target = Target::Unresolved { kind: Unresolved::Pointer, author: self.graph[node].subject };
        let at = move |site| Edge { from: node, site: Some(site), target };
        let doubt = self.doubt(node).map(|doubt| (EndKind::Doubt, doubt.site.map(at)));
        own.into_iter().chain(unresolved).chain(doubt).map(move |(kind, edge)| End { node, kind, edge })
    }

    fn own_verdict(&self, node: NodeId) -> Verdict {
        self.ends_in(node).next().map_or(Verdict::Proved, |end| self.reason(end).0.verdict())
    }

    fn find_cycles(&mut self) {
        for units in Components::of(self).iter() {
            if units.len() > 1 || self.callees(units[0]).any(|callee| callee == units[0]) {
                let nodes = units.iter().map(|unit| NodeId::new(unit.index()));
                let first = nodes.clone().filter(|&node| self.graph[node].part != Part::Group).min();
                nodes.for_each(|node| self.cycles[node] = first);
            }
        }
    }

    fn trail_towards_cause_of(&self, node: NodeId) -> &Trail {
        &self.towards[usize::from(self.verdicts[node] == Verdict::Violated)]
    }

    /// The nearest of the worst reasons that `start` reaches, unless it is proved.
    pub fn nearest_end(&self, start: NodeId) -> Option<End> {
        let &(_, node) = self.trail_towards_cause_of(start).get(&start)?;
        self.ends_in(node).next()
    }

    pub fn reason(&self, end: End) -> (Reason<'_>, Option<Edge>) {
        let reason = match end.kind {
            EndKind::Own => self.own_reason(end.node),
            EndKind::Unresolved(kind, author) => Some(Reason::Unresolved(kind, author)),
            EndKind::Doubt => self.doubt(end.node).map(|doubt| Reason::Doubt(&doubt.description)),
        };
        (reason.expect("an end is made where there is a reason"), end.edge)
    }

    /// The calls from `start` to its [nearest end](Self::nearest_end).
    pub fn way_from(&self, start: NodeId) -> Vec<Edge> {
        let trail = self.trail_towards_cause_of(start);
        std::iter::successors(trail.get(&start).and_then(|step| step.0), |edge| trail[&edge.to()?].0).collect()
    }

    /// The calls inside `end` that show its reason.
    pub fn way_within(&self, end: End) -> Vec<Edge> {
        let (Reason::Cycle(_), _) = self.reason(end) else { return self.reason(end).1.into_iter().collect() };
        let cycle = self.cycles[end.node];
        let on_cycle = |caller| self.calls(caller).filter(move |&(_, callee)| self.cycles[callee] == cycle);
        let trail = breadth_first([end.node], on_cycle);
        let closing = trail.keys().flat_map(|&caller| on_cycle(caller)).find(|&(_, callee)| callee == end.node);
        closing.into_iter().flat_map(|(edge, _)| way_to(&trail, edge.from).into_iter().chain([edge])).collect()
    }

    pub fn reached_from(&self, starts: impl IntoIterator<Item = NodeId>) -> Trail {
        breadth_first(starts, |caller| self.calls(caller))
    }

    /// The nearest place of each reason in `reached`, and how many calls lead to that reason. Worst first.
    pub fn ends_among(&self, reached: &Trail) -> Vec<(End, usize)> {
        let mut ends = IndexMap::<Reason<'_>, (End, usize), FxBuildHasher>::default();
        // The instances of a function all have its calls.
        let mut counted = FxHashSet::default();
        let mut count =
            |reason, edge: Edge| usize::from(counted.insert((reason, self.graph[edge.from].host, edge.site)));
        for end in reached.keys().flat_map(|&node| self.ends_in(node)) {
            let reason = self.reason(end).0;
            ends.entry(reason).or_insert((end, 0)).1 += end.edge.map_or(0, |edge| count(reason, edge));
        }
        for (edge, callee) in reached.keys().flat_map(|&caller| self.calls(caller)) {
            self.own_reason(callee).into_iter().for_each(|reason| ends[&reason].1 += count(reason, edge));
        }
        ends.sort_by_key(|reason, _| std::cmp::Reverse(reason.verdict()));
        ends.into_values().collect()
    }

    /// The assumptions that were used in `reached`.
    pub fn reliances_among(&self, reached: &Trail) -> IndexSet<Reliance> {
        let mut used = IndexSet::new();
        for &node in reached.keys() {
            let role = self.roles[node];
            if let Role::Named(Named::Assumed(assumption)) | Role::Vouched(assumption) = role {
                let subject = self.graph[node].subject;
                used.insert(Reliance { assumption: Some(assumption), subject, is_about_indirect_calls: false });
            }
            let vouched = self.edges(node).iter().filter_map(|edge| match edge.target {
                Target::Unresolved { author, .. } => Some((Some(self.mentions[author].indirect_calls?), author)),
                Target::Callee(_) | Target::Same(_) => None,
            });
            let listed =
                self.graph[node].listed_for.iter().filter(|_| role == Role::Open).map(|&author| (None, author));
            let about_calls = |(assumption, subject)| Reliance { assumption, subject, is_about_indirect_calls: true };
            used.extend(vouched.chain(listed).map(about_calls));
        }
        used
    }
}

/// The trail lists the nearest nodes first.
pub(super) fn breadth_first<Next>(starts: impl IntoIterator<Item = NodeId>, next: impl Fn(NodeId) -> Next) -> Trail
where
    Next: Iterator<Item = (Edge, NodeId)>,
{
    let mut trail: Trail = starts.into_iter().map(|start| (start, (None, start))).collect();
    let mut queue: VecDeque<_> = trail.keys().map(|&start| (start, start)).collect();
    while let Some((node, start)) = queue.pop_front() {
        for (edge, reached) in next(node) {
            trail.entry(reached).or_insert_with(|| {
                queue.push_back((reached, start));
                (Some(edge), start)
            });
        }
    }
    trail
}

/// The calls by which a search from callers to callees came to `node`.
pub(super) fn way_to(trail: &Trail, node: NodeId) -> Vec<Edge> {
    let mut calls: Vec<_> = std::iter::successors(trail[&node].0, |edge| trail[&edge.from].0).collect();
    calls.reverse();
    calls
}
