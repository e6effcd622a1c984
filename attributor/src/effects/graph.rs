//! The calls that may run, those that were inlined and those that a library makes included.
//!
//! Each global has the node with its index. An inlined call of a function that some rule names has a node too, which
//! holds that part of its host's calls. So a rule means the same whether or not the optimiser has inlined.

use attributor_ir::library::Family;
use attributor_ir::{
    AsmBehaviour, AsmReader, AttrPosition, Binding, Constant, GlobalId, GlobalKind, Id, IdRange, IdVec, InlinedId,
    Inlining, InstId, Module, Operand, define_id,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::instances;
use super::outside::Outside;
use super::subjects::{SubjectId, Subjects};
use crate::program::{Definition, Distrust};
use crate::{Facts, Location};

define_id! {
    pub(super) struct NodeId;
}

impl From<GlobalId> for NodeId {
    fn from(global: GlobalId) -> Self {
        Self::new(global.index())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    /// One inlined call, `depth` calls deep in its host.
    Inlined {
        id: InlinedId,
        within: NodeId,
        depth: usize,
    },
    /// The host's calls that have no exact place, and so may belong to any of its inlined calls.
    Unplaced,
    /// Any of many functions, which the calls that may reach them all share. Its host is the first.
    Group,
}

#[derive(Clone)]
pub(super) struct Node {
    pub host: GlobalId,
    pub part: Part,
    pub subject: SubjectId,
    pub edges: Vec<Edge>,
    /// The functions whose listed targets have taken the place of its unresolved calls.
    pub listed_for: Vec<SubjectId>,
}

impl Node {
    pub fn new(host: GlobalId, part: Part) -> Self {
        Self { host, part, subject: host.into(), edges: Vec::new(), listed_for: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub from: NodeId,
    /// Absent for a call that no instruction of ours makes.
    pub site: Option<InstId>,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Callee(NodeId),
    /// The function behind an alias, another file's copy, or a member of a group.
    Same(NodeId),
    /// Anything, for all that is known. It is written in the function `author`.
    Unresolved {
        kind: Unresolved,
        author: SubjectId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unresolved {
    Pointer,
    Assembly,
    /// An atomic operation that the processor lacks, and that no library can supply.
    Atomic,
}

impl Target {
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Callee(node) | Self::Same(node) => Some(node),
            Self::Unresolved { .. } => None,
        }
    }
}

impl Edge {
    pub fn to(self) -> Option<NodeId> {
        self.target.node()
    }
}

/// What the rules say about names, as far as it shapes the graph.
pub(super) struct Plan {
    /// The functions whose inlined calls need nodes.
    pub needs_nodes: IdVec<SubjectId, bool>,
    /// Those about whose unresolved calls something is assumed.
    pub vouched: FxHashSet<SubjectId>,
    /// Those whose unresolved calls have listed targets.
    pub listed: FxHashMap<SubjectId, Vec<GlobalId>>,
}

/// The code generator calls the function that each of these attributes names.
const IMPLICIT_CALLS: [&str; 5] = [
    "instrument-function-entry",
    "instrument-function-entry-inlined",
    "instrument-function-exit",
    "instrument-function-exit-inlined",
    "probe-stack",
];

pub(super) type Graph = IdVec<NodeId, Node>;

/// The body of `function`, if that and its known copies are all that a call may run.
pub(super) fn readable<'f>(facts: &'f Facts<'_>, function: GlobalId) -> Option<Definition<'f>> {
    let ir = facts.program();
    let has_copies =
        ir.distrust(function) == Some(Distrust::Equivalent) && ir.module().copies(function).next().is_some();
    ir.definition(function).filter(|_| ir.trusted(function).is_some() || has_copies)
}

pub(super) fn build<'m>(facts: &Facts<'m>, subjects: &Subjects<'m>, outside: &Outside<'_, 'm>, plan: &Plan) -> Graph {
    let module = facts.program().module();
    let mut graph: Graph = module.globals().map(|global| Node::new(global, Part::Whole)).collect();
    let mut parts = IdVec::default();
    let finder =
        Finder { module, facts, outside, assembly: AsmReader::new(module, module.triple().unwrap_or_default()) };
    let calls: Vec<_> = (0..graph.len()).into_par_iter().map(|index| finder.calls_of(GlobalId::new(index))).collect();

    for (host, calls) in module.globals().zip(calls) {
        let inlining = subjects.inlinings[host].as_ref().filter(|_| readable(facts, host).is_some());
        let (whole, first_part) = (NodeId::from(host), graph.next_id());
        // For each inlined call, the innermost node that holds it, and its depth.
        let mut holders = IdVec::<InlinedId, (NodeId, usize)>::default();
        for (id, call) in inlining.iter().flat_map(|inlining| inlining.calls.iter()) {
            let (within, depth) = call.within.map_or((whole, 1), |outer| (holders[outer].0, holders[outer].1 + 1));
            let (subject, part) = (subjects.callee_of(call), Part::Inlined { id, within, depth });
            let own = plan.needs_nodes[subject].then(|| graph.push(Node { subject, ..Node::new(host, part) }));
            holders.push((own.unwrap_or(within), depth));
        }
        let origin = |site: Option<InstId>| Some(inlining?.origins[site?]);
        let holder = |site| origin(site).and_then(|origin| origin.within).map_or(whole, |call| holders[call].0);

        let unplaced = (graph.next_id() != first_part).then(|| graph.push(Node::new(host, Part::Unplaced)));
        parts.push(IdRange::new(first_part.index()..graph.len()));
        if let (Some(_), Some(body)) = (unplaced, module.body(host)) {
            let mut entered = FxHashSet::default();
            for site in body.insts().filter(|&inst| facts.is_live(host, inst)).map(Some) {
                let mut inner = holder(site);
                while let Part::Inlined { within, .. } = graph[inner].part
                    && entered.insert(inner)
                {
                    graph[within].edges.push(Edge { from: within, site, target: Target::Callee(inner) });
                    inner = within;
                }
            }
        }
        for (site, target) in calls {
            let also = unplaced.filter(|_| origin(site).is_some_and(|origin| !origin.is_exact));
            let target = match (target, inlining.zip(site)) {
                (Target::Unresolved { kind, .. }, Some((inlining, site))) => {
                    Target::Unresolved { kind, author: plan.author(subjects, host, inlining, site) }
                }
                _ => target,
            };
            for from in [holder(site)].into_iter().chain(also) {
                graph[from].edges.push(Edge { from, site, target });
            }
        }
    }
    instances::resolve(&mut graph, &parts, facts.program(), outside);
    for node in graph.values_mut() {
        std::mem::take(&mut node.edges).into_iter().for_each(|edge| plan.add(node, edge));
        node.edges.sort_by_key(|edge| edge.site);
    }
    graph
}

impl Plan {
    /// The first of the authors of `site` that a rule names, or else the last.
    fn author<'m>(&self, subjects: &Subjects<'m>, host: GlobalId, inlining: &Inlining<'m>, site: InstId) -> SubjectId {
        let authors = Location::authors_of(inlining, site).into_iter();
        let authors: Vec<_> = authors.map(|call| call.map_or(host.into(), |call| subjects.callee_of(&call))).collect();
        let named = authors.iter().find(|author| self.vouched.contains(author) || self.listed.contains_key(author));
        named.or(authors.last()).copied().unwrap_or(host.into())
    }

    fn add(&self, node: &mut Node, edge: Edge) {
        match edge.target {
            Target::Unresolved { kind: Unresolved::Pointer, author }
                if let Some(targets) = self.listed.get(&author) =>
            {
                node.listed_for.push(author);
                node.edges.extend(targets.iter().map(|&callee| Edge { target: Target::Callee(callee.into()), ..edge }));
            }
            _ => node.edges.push(edge),
        }
    }
}

struct Finder<'a, 'm> {
    module: &'m Module,
    facts: &'a Facts<'m>,
    outside: &'a Outside<'a, 'm>,
    assembly: AsmReader,
}

impl Finder<'_, '_> {
    fn calls_of(&self, global: GlobalId) -> Vec<(Option<InstId>, Target)> {
        let module = self.module;
        let Some(function) = readable(self.facts, global) else {
            let targets = match module[global].kind {
                GlobalKind::Alias { .. } if is_firm_alias(module, global) => {
                    vec![Target::Same(module.aliasee(global).into())]
                }
                _ => self.outside.callbacks(global).into_iter().map(|callee| Target::Callee(callee.into())).collect(),
            };
            return targets.into_iter().map(|target| (None, target)).collect();
        };
        let copies = module.copies(global).map(|copy| Target::Same(copy.into()));
        let mut calls: Vec<_> = copies.chain(self.implicit_calls(global)).map(|target| (None, target)).collect();
        for inst in function.body().insts().filter(|&inst| self.facts.is_live(global, inst)) {
            let helpers = Family::of_instruction(module, global, inst).into_iter();
            let helpers = helpers.flat_map(|family| self.outside.replacements.called_by(family));
            calls.extend(helpers.map(|helper| (Some(inst), Target::Callee(helper.into()))));
            if self.outside.lacks_atomic_helper(global, inst) {
                calls.push((Some(inst), Target::Unresolved { kind: Unresolved::Atomic, author: global.into() }));
            }
            self.for_each_target(function, inst, |target| calls.push((Some(inst), target)));
        }
        calls
    }

    fn implicit_calls(&self, function: GlobalId) -> impl Iterator<Item = Target> {
        let unresolved = move |kind| Target::Unresolved { kind, author: function.into() };
        let attrs = self.facts.program().written(function, AttrPosition::Function);
        let symbols = IMPLICIT_CALLS.into_iter().filter_map(|key| attrs.string(key));
        // Rust's own probes only touch the stack.
        let symbols = symbols.filter(|symbol| *symbol != "inline-asm" && !symbol.contains("__rust_probestack"));
        let has_prologue = self.module[function].as_function().is_some_and(|function| function.prologue.is_some());
        symbols
            .map(move |symbol| self.named(symbol, unresolved(Unresolved::Pointer)))
            .chain(has_prologue.then_some(unresolved(Unresolved::Assembly)))
    }

    fn named(&self, symbol: &str, otherwise: Target) -> Target {
        self.module.global_named(symbol).map_or(otherwise, |callee| Target::Callee(callee.into()))
    }

    fn for_each_target(&self, function: Definition<'_>, inst: InstId, mut visit: impl FnMut(Target)) {
        let unresolved = |kind| Target::Unresolved { kind, author: function.id().into() };
        let body = function.body();
        let Some(callee) = body[inst].op.call().map(|call| body[call].callee) else { return };
        match (callee.kind(), self.module.constant(callee)) {
            // By its own name, which may be that of an alias.
            (Operand::Global(callee), _) => {
                [callee]
                    .into_iter()
                    .chain(self.outside.wrapper_of(callee))
                    .for_each(|it| visit(Target::Callee(it.into())));
            }
            (_, Some(Constant::Asm(asm))) => {
                let AsmBehaviour { callees, calls_indirectly, returns, traps, is_unrecognised, .. } =
                    self.assembly.read_inline(asm);
                callees.iter().for_each(|symbol| visit(self.named(symbol, unresolved(Unresolved::Assembly))));
                if calls_indirectly {
                    visit(unresolved(Unresolved::Pointer));
                }
                if returns || traps || is_unrecognised {
                    visit(unresolved(Unresolved::Assembly));
                }
            }
            _ => visit(unresolved(Unresolved::Pointer)),
        }
    }
}

/// Whether `global` is an alias that is certain to stand for its function.
pub(super) fn is_firm_alias(module: &Module, global: GlobalId) -> bool {
    module.aliasee(global) != global && module.binding(global) >= Binding::Equivalent
}
