//! The gaps and assumptions that each function can reach.
//!
//! To list them all for each of many roots would take quadratic time. So each component of the call graph keeps the
//! first few of its own and its callees', and the graph is searched only for those roots that are reported in full.

use attributor_ir::Id;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;
use petgraph::visit::Dfs;
use rustc_hash::FxHashSet;

use super::bound::display;
use super::depth::{self, CallGraph, Depth};
use super::settings::Settled;
use super::{Gap, GapKind, Program, Role, Unknown};

/// How many of each an abridged bound lists.
const FEW: usize = 8;

pub struct Findings {
    unknowns: Lists<Unknown>,
    assumptions: Lists<String>,
    component_of: Vec<usize>,
    /// For each component.
    may_use_floats: Vec<bool>,
}

/// Items that functions have.
struct Lists<T> {
    /// In order.
    items: Vec<T>,
    /// The indexes of each function's own.
    own: Vec<Vec<usize>>,
    /// The lowest indexes that each component can reach: one more than a few, if there are more.
    reached: Vec<Vec<usize>>,
}

impl<T: Clone + Ord> Lists<T> {
    fn new(mut found: Vec<(T, NodeIndex)>, graph: &CallGraph, members: &[Vec<NodeIndex>], of: &[usize]) -> Self {
        found.sort();
        let mut lists = Self { items: Vec::new(), own: vec![Vec::new(); graph.node_count()], reached: Vec::new() };
        for (item, node) in found {
            lists.items.extend((lists.items.last() != Some(&item)).then_some(item));
            lists.own[node.index()].push(lists.items.len() - 1);
        }
        for members in members {
            let callees = members.iter().flat_map(|&node| graph.neighbors(node));
            let of_callees = callees.filter_map(|callee| lists.reached.get(of[callee.index()]));
            let all = members.iter().map(|node| &lists.own[node.index()]).chain(of_callees);
            let mut reached: Vec<_> = all.flatten().copied().collect();
            reached.sort_unstable();
            reached.dedup();
            lists.reached.push(reached[..reached.len().min(FEW + 1)].into());
        }
        lists
    }

    fn few_of(&self, component: usize) -> Vec<T> {
        self.reached[component].iter().take(FEW).map(|&index| self.items[index].clone()).collect()
    }

    fn all_of(&self, nodes: &[NodeIndex]) -> Vec<T> {
        let mut indexes: Vec<_> = nodes.iter().flat_map(|node| &self.own[node.index()]).collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes.into_iter().map(|&index| self.items[index].clone()).collect()
    }
}

impl Findings {
    pub fn new(program: &Program, settled: &Settled<'_>, depths: &[Depth]) -> Self {
        let (graph, functions) = (&settled.graph, program.functions.values());
        // Callees come first.
        let components = kosaraju_scc(graph);
        let mut component_of = vec![0; graph.node_count()];
        for (number, members) in components.iter().enumerate() {
            members.iter().for_each(|node| component_of[node.index()] = number);
        }

        let mut uses_floats: Vec<_> = functions.iter().map(|function| function.uses_floats).collect();
        let has_floats = uses_floats.contains(&true);
        settled.replaced.iter().for_each(|function| uses_floats[function.index()] = has_floats);
        let mut may_use_floats = Vec::new();
        for members in &components {
            let in_callee = |callee: NodeIndex| may_use_floats.get(component_of[callee.index()]) == Some(&true);
            may_use_floats
                .push(members.iter().any(|&it| uses_floats[it.index()] || graph.neighbors(it).any(in_callee)));
        }

        let mut assumptions = Vec::new();
        for (node, phrases) in graph.node_indices().zip(settled.assumptions.values()) {
            let limit = graph[node].activations.filter(|_| depths[node.index()].is_limited);
            let limit = limit.map(|count| format!("is under way at most {count} times at once, by [stack.recursion]"));
            let sentence = |phrase| (format!("{} {phrase}", display(&functions[node.index()].symbol)), node);
            assumptions.extend(phrases.iter().chain(&limit).map(sentence));
        }
        Self {
            unknowns: Lists::new(unknowns(program, settled, depths, &component_of), graph, &components, &component_of),
            assumptions: Lists::new(assumptions, graph, &components, &component_of),
            component_of,
            may_use_floats,
        }
    }

    pub fn may_use_floats(&self, node: NodeIndex) -> bool {
        self.may_use_floats[self.component_of[node.index()]]
    }

    /// What `root` can reach, and whether that is all of it.
    pub fn of(&self, graph: &CallGraph, root: NodeIndex, is_in_full: bool) -> (Vec<Unknown>, Vec<String>, bool) {
        let component = self.component_of[root.index()];
        let are_few = self.unknowns.reached[component].len().max(self.assumptions.reached[component].len()) <= FEW;
        if are_few || !is_in_full {
            return (self.unknowns.few_of(component), self.assumptions.few_of(component), are_few);
        }
        let (unknowns, assumptions) = self.all(&reached(graph, [root]));
        (unknowns, assumptions, true)
    }

    /// What the `nodes` themselves have.
    pub fn all(&self, nodes: &[NodeIndex]) -> (Vec<Unknown>, Vec<String>) {
        (self.unknowns.all_of(nodes), self.assumptions.all_of(nodes))
    }

    pub fn is_complete(&self, node: NodeIndex) -> bool {
        self.unknowns.reached[self.component_of[node.index()]].is_empty()
    }
}

pub fn reached(graph: &CallGraph, roots: impl IntoIterator<Item = NodeIndex>) -> Vec<NodeIndex> {
    let (mut walk, mut nodes) = (Dfs::empty(graph), Vec::new());
    for root in roots {
        walk.move_to(root);
        nodes.extend(std::iter::from_fn(|| walk.next(graph)));
    }
    nodes
}

fn unknown(gap: &Gap, symbol: &str) -> Unknown {
    Unknown { kind: gap.kind, function: display(symbol), location: gap.location.clone(), detail: gap.detail.clone() }
}

/// Each gap, and the function that has it.
///
/// A cycle that exists only because a pointer is taken to reach all that it can is blamed on that pointer.
fn unknowns(
    program: &Program,
    settled: &Settled<'_>,
    depths: &[Depth],
    component_of: &[usize],
) -> Vec<(Unknown, NodeIndex)> {
    let graph = &settled.graph;
    let mut found = Vec::new();
    for (node, gaps) in graph.node_indices().zip(settled.gaps.values()) {
        found.extend(gaps.iter().map(|&(gap, symbol)| (unknown(gap, symbol), node)));
    }

    let ends = |edge| graph.edge_endpoints(edge).expect("each guess has its edge");
    let is_on_a_cycle = |edge| <[_; 2]>::from(ends(edge)).iter().all(|node| depths[node.index()].is_recursive);
    let suspects: Vec<_> = settled.guesses.iter().filter(|guess| is_on_a_cycle(guess.0)).collect();
    let certain = (!suspects.is_empty()).then(|| {
        let is_suspect = |edge| suspects.binary_search_by_key(&edge, |guess| guess.0).is_ok();
        depth::solve(&graph.filter_map(|_, &frame| Some(frame), |edge, &held| (!is_suspect(edge)).then_some(held)))
    });
    let certain = certain.as_deref().unwrap_or(depths);
    let recursive = certain.iter().zip(component_of).filter(|(depth, _)| depth.is_recursive);
    let recursive: FxHashSet<_> = recursive.map(|(_, &component)| component).collect();
    for &&(edge, gap, symbol) in suspects.iter().filter(|it| !recursive.contains(&component_of[ends(it.0).0.index()])) {
        let detail = Some("some of the functions that it may reach lead back to it".into());
        found.push((Unknown { detail, ..unknown(gap, symbol) }, ends(edge).0));
    }
    for (id, function) in program.functions.iter() {
        if certain[id.index()].is_recursive && function.role != Role::Junction {
            found.push((unknown(&Gap::new(GapKind::Recursion, None), &function.symbol), NodeIndex::new(id.index())));
        }
    }
    found
}
