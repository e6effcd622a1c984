//! Dominators and loops, for any control-flow graph: a [`Body`], or a code generator's own blocks.
//!
//! Nothing recurses, and no shape of graph takes quadratic time. Searches go depth first and take a node's *last*
//! successor first, so that its first successor comes first in reverse postorder.
//!
//! ```
//! use attributor_ir::graph::Loops;
//! use attributor_ir::{BlockId, Id, Module};
//!
//! let module = Module::parse("define void @f(i1 %c) { br label %spin spin: br i1 %c, label %spin, label %out out: ret void }")?;
//! let body = module.body(module.global_named("f").unwrap()).unwrap();
//! let [spin, out] = [1, 2].map(BlockId::new);
//! assert_eq!(body.dominators().parent(out), Some(spin));
//! assert_eq!(Loops::of(body).members(spin), [spin]);
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod dominators;
mod loops;
#[cfg(test)]
mod tests;

pub(crate) use self::dominators::DominatorSearch;
pub use self::dominators::Dominators;
pub use self::loops::Loops;
use crate::{BlockId, Body, Id};

/// A directed graph whose nodes are numbered from 0, which is the entry.
pub trait Graph {
    /// What names a node.
    type Node: Id + Eq;

    /// How many nodes there are, reachable or not. There is at least the entry.
    fn node_count(&self) -> usize;

    /// Visits the target of each edge out of `node`. Repeats do no harm.
    fn for_each_successor(&self, node: Self::Node, visit: impl FnMut(Self::Node));
}

impl Graph for Body {
    type Node = BlockId;

    fn node_count(&self) -> usize {
        self.blocks().len()
    }

    #[inline]
    fn for_each_successor(&self, block: BlockId, visit: impl FnMut(BlockId)) {
        Body::for_each_successor(self, block, visit);
    }
}

/// A reachable node's position in the search's preorder. The entry is 0, and ancestors come before descendants.
type Rank = u32;

const NONE: u32 = u32::MAX;

/// A list of ranks for each of some keys, all in one allocation.
#[derive(Default)]
struct RankLists {
    /// Each key's latest link.
    heads: Vec<u32>,
    /// An item, and the link before it.
    links: Vec<(Rank, u32)>,
}

impl RankLists {
    fn reset(&mut self, keys: usize) {
        self.heads.clear();
        self.heads.resize(keys, NONE);
        self.links.clear();
        self.links.reserve(keys);
    }

    #[inline]
    fn push(&mut self, key: Rank, item: Rank) {
        let earlier = std::mem::replace(&mut self.heads[key as usize], self.links.len() as u32);
        self.links.push((item, earlier));
    }

    #[inline]
    fn pop(&mut self, key: Rank) -> Option<Rank> {
        let head = &mut self.heads[key as usize];
        let &(item, earlier) = self.links.get(*head as usize)?;
        *head = earlier;
        Some(item)
    }
}

/// A depth-first search, which keeps its memory between graphs.
#[derive(Default)]
struct Search {
    /// By node; [`NONE`] if it is unreachable.
    ranks: Vec<Rank>,
    /// By rank.
    nodes: Vec<u32>,
    /// The edges still to follow, each as its source's rank and its target.
    pending: Vec<(Rank, u32)>,
}

impl Search {
    /// Calls `edge(from, to, is_new)` for each edge between reachable nodes, when the search comes to it.
    #[inline]
    fn run<G: Graph>(&mut self, graph: &G, mut edge: impl FnMut(Rank, Rank, bool)) {
        self.nodes.clear();
        self.nodes.reserve(graph.node_count());
        self.pending.reserve(graph.node_count());
        self.ranks.clear();
        self.ranks.resize(graph.node_count(), NONE);
        self.enter(graph, 0);
        while let Some((from, node)) = self.pending.pop() {
            let is_new = self.ranks[node as usize] == NONE;
            if is_new {
                self.enter(graph, node);
            }
            edge(from, self.ranks[node as usize], is_new);
        }
    }

    #[inline]
    fn enter<G: Graph>(&mut self, graph: &G, node: u32) {
        let rank = self.nodes.len() as Rank;
        self.ranks[node as usize] = rank;
        self.nodes.push(node);
        graph.for_each_successor(Id::new(node as usize), |target| self.pending.push((rank, target.index() as u32)));
    }
}

/// A node's place in a forest that is numbered so that each subtree is an interval.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    /// A node, or [`NONE`].
    parent: u32,
    first: u32,
    size: u32,
}

impl Subtree {
    /// Of a node outside the forest, which contains nothing and which nothing contains.
    const ABSENT: Self = Self { parent: NONE, first: NONE, size: 0 };

    #[inline]
    fn contains(self, other: Self) -> bool {
        other.first.wrapping_sub(self.first) < self.size
    }

    /// Fills `forest` with a subtree for each node. `parent` takes a rank, and gives a lower one or [`NONE`].
    fn number(search: &Search, parent: impl Fn(Rank) -> Rank, forest: &mut Vec<Self>) {
        forest.clear();
        forest.resize(search.ranks.len(), Self::ABSENT);
        for (rank, &node) in (0..).zip(&search.nodes) {
            let parent = search.nodes.get(parent(rank) as usize).copied().unwrap_or(NONE);
            forest[node as usize] = Self { parent, first: 0, size: 1 };
        }
        // First each number is relative to the parent's, then absolute.
        let mut in_roots = 0;
        for &node in search.nodes.iter().rev() {
            let Self { parent, size, .. } = forest[node as usize];
            let taken = forest.get_mut(parent as usize).map_or(&mut in_roots, |parent| &mut parent.size);
            forest[node as usize].first = std::mem::replace(taken, *taken + size);
        }
        for &node in &search.nodes {
            let parent = forest[node as usize].parent;
            forest[node as usize].first += forest.get(parent as usize).map_or(0, |parent| parent.first);
        }
    }

    #[inline]
    fn parent<N: Id>(self) -> Option<N> {
        (self.parent != NONE).then(|| N::new(self.parent as usize))
    }
}
