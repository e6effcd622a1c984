//! The deepest chain of calls from each function of a call graph.
//!
//! Without cycles this is a longest path. A cycle costs nothing if it is all tail calls, and is bounded if it passes
//! through a function whose activations are limited. Any other is recursion, and is counted as if it ran once.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeFiltered, EdgeRef};

/// An edge's weight is the bytes that the caller holds during the call.
pub type CallGraph = DiGraph<Frame, u64>;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// The most that it holds itself.
    pub bytes: u64,
    /// How many calls of it can be under way at once, if that is known.
    pub activations: Option<u64>,
}

/// The worst case from one function.
#[derive(Clone, Copy, Default)]
pub struct Depth {
    /// Along the deepest chain that repeats no function.
    chain: u64,
    /// What limited recursion may add to that.
    repeats: u64,
    /// The call on the deepest chain, and its callee. Following these comes to an end.
    pub next: Option<(EdgeIndex, NodeIndex)>,
    /// Whether the function is on a cycle that nothing bounds.
    pub is_recursive: bool,
    /// Whether the figure relies on the function's limit.
    pub is_limited: bool,
    /// The most that is held from here until a limited function on the same cycles is called.
    round: Option<u64>,
}

impl Depth {
    pub fn bytes(&self) -> u64 {
        self.chain.saturating_add(self.repeats)
    }
}

/// The depth of each function, by its index.
pub fn solve(graph: &CallGraph) -> Vec<Depth> {
    let cycles = Components::of(graph, |_| true);
    let is_cut = |edge: EdgeReference<u64>| graph[edge.target()].activations.is_some() && cycles.contains(edge);
    let remaining = Components::of(graph, |edge| !is_cut(edge));

    // Callees come first, as far as the cycles that remain allow.
    let uncut = EdgeFiltered::from_fn(graph, |edge| !is_cut(edge));
    let (mut walk, mut order) = (DfsPostOrder::empty(&uncut), Vec::new());
    for start in graph.node_indices() {
        walk.move_to(start);
        order.extend(std::iter::from_fn(|| walk.next(&uncut)));
    }
    order.sort_by_key(|node| (cycles.0[node.index()], remaining.0[node.index()]));

    let mut solver = Solver { graph, depths: vec![Depth::default(); order.len()], is_ready: vec![false; order.len()] };
    for component in order.chunk_by(|&a, &b| cycles.joins(a, b)) {
        for part in component.chunk_by(|&a, &b| remaining.joins(a, b)) {
            let mut calls = part.iter().flat_map(|&node| graph.edges(node));
            let grows = calls.any(|edge| *edge.weight() > 0 && remaining.contains(edge) && !is_cut(edge));
            solver.solve_part(part, grows, is_cut);
        }
        solver.add_repeats(component);
    }
    solver.depths
}

/// The number of each node's strongly connected component. Callees have the lower numbers.
struct Components(Vec<usize>);

impl Components {
    fn of(graph: &CallGraph, keeps: impl Fn(EdgeReference<u64>) -> bool) -> Components {
        let mut numbers = vec![0; graph.node_count()];
        for (number, members) in kosaraju_scc(&EdgeFiltered::from_fn(graph, keeps)).into_iter().enumerate() {
            members.into_iter().for_each(|node| numbers[node.index()] = number);
        }
        Components(numbers)
    }

    fn joins(&self, first: NodeIndex, second: NodeIndex) -> bool {
        self.0[first.index()] == self.0[second.index()]
    }

    fn contains(&self, edge: EdgeReference<u64>) -> bool {
        self.joins(edge.source(), edge.target())
    }
}

struct Solver<'a> {
    graph: &'a CallGraph,
    depths: Vec<Depth>,
    is_ready: Vec<bool>,
}

impl Solver<'_> {
    /// Solves functions that reach each other without a limited one in between.
    fn solve_part(&mut self, part: &[NodeIndex], grows: bool, is_cut: impl Fn(EdgeReference<u64>) -> bool) {
        for &node in part {
            self.depths[node.index()] =
                Depth { chain: self.graph[node].bytes, is_recursive: grows, ..Depth::default() };
            self.update(node, &is_cut);
            self.is_ready[node.index()] = true;
        }
        // Around tail calls the figures only spread, so they settle.
        while !grows && part.len() > 1 && part.iter().filter(|&&node| self.update(node, &is_cut)).count() > 0 {}
    }

    /// Whether the calls of `node` made it deeper.
    fn update(&mut self, node: NodeIndex, is_cut: impl Fn(EdgeReference<u64>) -> bool) -> bool {
        let before = self.depths[node.index()];
        let mut depth = before;
        for edge in self.graph.edges(node) {
            let (held, callee) = (*edge.weight(), self.depths[edge.target().index()]);
            if is_cut(edge) {
                depth.round = depth.round.max(Some(held));
            } else if self.is_ready[edge.target().index()] {
                depth.round = depth.round.max(callee.round.map(|round| round.saturating_add(held)));
                if held.saturating_add(callee.bytes()) > depth.chain {
                    (depth.chain, depth.next) = (held.saturating_add(callee.bytes()), Some((edge.id(), edge.target())));
                }
            }
        }
        self.depths[node.index()] = depth;
        (depth.chain, depth.round) != (before.chain, before.round)
    }

    /// Every activation of a limited function but the last may hold a whole round, and the last its deepest chain.
    fn add_repeats(&mut self, component: &[NodeIndex]) {
        let limit = |&node: &NodeIndex| {
            let depth = self.depths[node.index()];
            Some((self.graph[node].activations?, depth.round?, depth.chain))
        };
        let limits: Vec<_> = component.iter().filter_map(limit).collect();
        let rounds =
            limits.iter().fold(0u64, |sum, &(count, round, _)| sum.saturating_add(count.saturating_mul(round)));
        let last = |&(_, round, chain): &(u64, u64, u64)| rounds.saturating_sub(round).saturating_add(chain);
        let Some(from_limited) = limits.iter().map(last).max() else { return };
        for &node in component {
            let depth = &mut self.depths[node.index()];
            depth.is_limited = self.graph[node].activations.is_some();
            let lead_in = depth.round.take().filter(|_| !depth.is_limited).unwrap_or(0);
            depth.repeats = lead_in.saturating_add(from_limited).saturating_sub(depth.chain);
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn graph(functions: &[(u64, Option<u64>)], calls: &[(u32, u32, u64)]) -> CallGraph {
        let mut graph = CallGraph::default();
        for &(bytes, activations) in functions {
            graph.add_node(Frame { bytes, activations });
        }
        graph.extend_with_edges(calls);
        graph
    }

    fn bytes(graph: &CallGraph) -> Vec<u64> {
        solve(graph).iter().map(Depth::bytes).collect()
    }

    #[test]
    fn a_cycle_of_tail_calls_is_bounded() {
        let graph =
            graph(&[(8, None), (16, None), (4, None), (100, None)], &[(0, 1, 0), (1, 2, 0), (2, 0, 0), (0, 3, 8)]);
        assert_eq!(bytes(&graph), [108, 108, 108, 100]);
        assert!(solve(&graph).iter().all(|depth| !depth.is_recursive));
    }

    #[test]
    fn a_limit_bounds_the_cycles_through_it() {
        let calls = [(0, 1, 8), (1, 2, 16), (2, 1, 24), (2, 3, 24)];
        let limited = graph(&[(8, None), (16, Some(3)), (24, None), (100, None)], &calls);
        assert_eq!(bytes(&limited)[0], 8 + 3 * (16 + 24) + 100);
        let unlimited = graph(&[(8, None), (16, None), (24, None), (100, None)], &calls);
        assert_eq!(bytes(&unlimited)[0], 8 + 16 + 24 + 100);
        assert_eq!(
            solve(&unlimited).iter().map(|depth| depth.is_recursive).collect::<Vec<_>>(),
            [false, true, true, false]
        );
    }

    /// The deepest of all chains of at most `steps` calls that keep to the limits.
    fn search(graph: &mut CallGraph, node: NodeIndex, steps: u32) -> u64 {
        let function = graph[node];
        if function.activations == Some(0) {
            return 0;
        }
        graph[node].activations = function.activations.map(|count| count - 1);
        let calls: Vec<_> =
            graph.edges(node).filter(|_| steps > 0).map(|edge| (*edge.weight(), edge.target())).collect();
        let deepest = calls.into_iter().map(|(held, callee)| held + search(graph, callee, steps - 1)).max();
        graph[node] = function;
        deepest.unwrap_or(0).max(function.bytes)
    }

    #[test]
    fn no_chain_is_deeper_than_a_bound() {
        let mut bounded = 0;
        for seed in 0..3000 {
            let mut dice = Rng::with_seed(seed);
            let functions: Vec<_> =
                (0..5).map(|_| (dice.u64(1..50), (dice.u8(..3) == 0).then(|| dice.u64(1..4)))).collect();
            let call = |_| (dice.u32(..5), dice.u32(..5), dice.bool());
            let weighted = |(from, to, is_tail): (u32, u32, bool)| {
                (from, to, if is_tail { 0 } else { functions[from as usize].0 })
            };
            let mut graph = graph(&functions, &(0..7).map(call).map(weighted).collect::<Vec<_>>());
            let depths = solve(&graph);
            for (index, depth) in depths.iter().enumerate() {
                assert!(std::iter::successors(depth.next, |(_, node)| depths[node.index()].next).nth(5).is_none());
                if depths.iter().all(|depth| !depth.is_recursive) {
                    let deepest = search(&mut graph, NodeIndex::new(index), 8);
                    let is_exact = depths.iter().all(|depth| !depth.is_limited);
                    assert!(if is_exact { depth.bytes() == deepest } else { depth.bytes() >= deepest }, "seed {seed}");
                    bounded += 1;
                }
            }
        }
        assert!(bounded > 3000);
    }
}
