//! The dominator tree, by Lengauer and Tarjan's method with path compression.

use std::marker::PhantomData;

use super::{Graph, NONE, Rank, RankLists, Search, Subtree};
use crate::Id;

/// Which nodes every path from the entry to a node must pass. Unreachable nodes are not in the tree.
#[derive(Clone, Debug)]
pub struct Dominators<N> {
    tree: Vec<Subtree>,
    node: PhantomData<fn(N)>,
}

impl<N: Id> Dominators<N> {
    /// The tree of `graph`. A [`Body`](crate::Body) has its own already.
    pub fn of(graph: &impl Graph<Node = N>) -> Self {
        DominatorSearch::default().run(graph)
    }

    /// Whether some path leads from the entry to `node`.
    #[inline]
    pub fn is_reachable(&self, node: N) -> bool {
        self.tree[node.index()].size != 0
    }

    /// Whether `node` is reachable, and every path to it passes or ends at `dominator`.
    #[inline]
    pub fn dominates(&self, dominator: N, node: N) -> bool {
        self.tree[dominator.index()].contains(self.tree[node.index()])
    }

    /// The immediate dominator, which the entry and unreachable nodes lack.
    #[inline]
    pub fn parent(&self, node: N) -> Option<N> {
        self.tree[node.index()].parent()
    }

    /// `node` and its dominators, nearest first.
    pub fn chain(&self, node: N) -> impl Iterator<Item = N> {
        std::iter::successors(Some(node), |&node| self.parent(node))
    }

    /// The nearest node that dominates both, if both are reachable. It takes a step for each level above `first`.
    pub fn common(&self, first: N, second: N) -> Option<N> {
        self.chain(first).find(|&above| self.dominates(above, second))
    }
}

/// The tree of no graph.
impl<N> Default for Dominators<N> {
    fn default() -> Self {
        Self { tree: Vec::new(), node: PhantomData }
    }
}

#[derive(Clone, Copy)]
struct Vertex {
    /// In the depth-first tree.
    parent: Rank,
    semidominator: Rank,
    dominator: Rank,
    /// A shortcut up the depth-first tree, and the vertex with the lowest semidominator on the way that it cuts.
    ancestor: Rank,
    lowest: Rank,
}

impl Vertex {
    fn new(rank: Rank, parent: Rank) -> Self {
        Self { parent, semidominator: rank, dominator: parent, ancestor: parent, lowest: rank }
    }
}

/// Finds the dominators of one graph after another, and keeps its memory between them.
#[derive(Default)]
pub(crate) struct DominatorSearch {
    search: Search,
    vertices: Vec<Vertex>,
    /// But for the parent in the depth-first tree.
    predecessors: RankLists,
    /// The vertices that each one semidominates and that still wait for a dominator.
    waiting: RankLists,
    path: Vec<Rank>,
}

impl DominatorSearch {
    pub(crate) fn run<G: Graph>(&mut self, graph: &G) -> Dominators<G::Node> {
        self.predecessors.reset(graph.node_count());
        self.waiting.reset(graph.node_count());
        self.vertices.clear();
        self.vertices.reserve(graph.node_count());
        self.vertices.push(Vertex::new(0, 0));
        self.search.run(graph, |from, to, is_new| match is_new {
            true => self.vertices.push(Vertex::new(to, from)),
            false => self.predecessors.push(to, from),
        });
        self.find_dominators();
        let mut dominators = Dominators::default();
        let parent = |rank| if rank == 0 { NONE } else { self.vertices[rank as usize].dominator };
        Subtree::number(&self.search, parent, &mut dominators.tree);
        dominators
    }

    #[inline]
    fn at(&mut self, rank: Rank) -> &mut Vertex {
        &mut self.vertices[rank as usize]
    }

    fn find_dominators(&mut self) {
        let count = self.vertices.len() as Rank;
        for rank in (0..count).rev() {
            while let Some(waiting) = self.waiting.pop(rank) {
                let lowest = self.lowest_above(waiting, rank);
                self.at(waiting).dominator = if self.at(lowest).semidominator < rank { lowest } else { rank };
            }
            let parent = self.at(rank).parent;
            let mut semidominator = parent;
            while let Some(from) = self.predecessors.pop(rank) {
                semidominator = semidominator.min(if from <= rank {
                    from
                } else {
                    let lowest = self.lowest_above(from, rank);
                    self.at(lowest).semidominator
                });
            }
            self.at(rank).semidominator = semidominator;
            // Most vertices are semidominated by their parent, which then dominates them too.
            if semidominator != parent {
                self.waiting.push(semidominator, rank);
            }
        }
        for rank in 1..count {
            let Vertex { dominator, semidominator, .. } = *self.at(rank);
            if dominator != semidominator {
                self.at(rank).dominator = self.at(dominator).dominator;
            }
        }
    }

    /// Of `start` and its ancestors that rank after `limit`, the one with the lowest semidominator.
    fn lowest_above(&mut self, start: Rank, limit: Rank) -> Rank {
        let mut top = start;
        while self.at(top).ancestor > limit {
            self.path.push(top);
            top = self.at(top).ancestor;
        }
        let Vertex { ancestor, mut lowest, .. } = *self.at(top);
        while let Some(rank) = self.path.pop() {
            let own = self.at(rank).lowest;
            if self.at(own).semidominator <= self.at(lowest).semidominator {
                lowest = own;
            }
            (self.at(rank).ancestor, self.at(rank).lowest) = (ancestor, lowest);
        }
        lowest
    }
}
