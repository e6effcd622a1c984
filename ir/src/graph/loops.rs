//! The nest of loops, by Havlak's method with Ramalingam's treatment of cycles that have several entries.
//!
//! Headers are taken innermost first. Each gathers its members by walking back from its latches, over inner loops that
//! have shrunk to their headers. An edge joins that walk only once the nearest common ancestor of its ends is reached,
//! so the walk never leaves the header's subtree, and no edge is looked at twice.

use super::{Graph, NONE, Rank, RankLists, Search, Subtree};
use crate::Id;

/// The loops of a graph, each known by its header: the target of an edge that closes a cycle.
///
/// A loop holds those of its header's descendants in the depth-first search that lead back to it. It is *natural* if
/// the header dominates its latches. A cycle with several entries is a loop too, headed by the entry found first.
#[derive(Clone, Debug)]
pub struct Loops<N> {
    /// A node's parent is the header of the innermost loop around it; for a header, of the loop around its own.
    forest: Vec<Subtree>,
    /// The reachable nodes, by their numbers in the forest.
    members: Vec<N>,
    is_header: Vec<bool>,
    depths: Vec<u32>,
}

impl<N: Id + Eq> Loops<N> {
    /// The loops of `graph`.
    pub fn of(graph: &impl Graph<Node = N>) -> Self {
        let (count, mut search) = (graph.node_count(), Search::default());
        let edges = SortedEdges::of(graph, &mut search);
        let mut is_header = vec![false; count];
        (search.nodes.iter().zip(&edges.latches.heads))
            .for_each(|(&node, &latch)| is_header[node as usize] = latch != NONE);
        let enclosing = edges.nest(search.nodes.len());

        let mut forest = Vec::new();
        Subtree::number(&search, |rank| enclosing[rank as usize], &mut forest);
        let (mut members, mut depths) = (vec![N::new(0); search.nodes.len()], vec![0; count]);
        for node in search.nodes.iter().map(|&node| node as usize) {
            let Subtree { parent, first, .. } = forest[node];
            members[first as usize] = N::new(node);
            depths[node] = depths.get(parent as usize).unwrap_or(&0) + u32::from(is_header[node]);
        }
        Self { forest, members, is_header, depths }
    }

    /// The headers, each before those of the loops inside its own.
    pub fn headers(&self) -> impl DoubleEndedIterator<Item = N> {
        self.members.iter().copied().filter(|&node| self.is_header(node))
    }

    /// Whether an edge to `node` closes a cycle.
    #[inline]
    pub fn is_header(&self, node: N) -> bool {
        self.is_header[node.index()]
    }

    /// The header of the innermost loop that contains `node`.
    #[inline]
    pub fn innermost(&self, node: N) -> Option<N> {
        if self.is_header(node) { Some(node) } else { self.forest[node.index()].parent() }
    }

    /// The headers of the loops that contain `node`, from the inside out.
    pub fn around(&self, node: N) -> impl Iterator<Item = N> {
        std::iter::successors(self.innermost(node), |header| self.forest[header.index()].parent())
    }

    /// How many loops contain `node`.
    #[inline]
    pub fn depth(&self, node: N) -> u32 {
        self.depths[node.index()]
    }

    /// Whether `header` heads a loop that contains `node`.
    #[inline]
    pub fn contains(&self, header: N, node: N) -> bool {
        self.is_header(header) && self.forest[header.index()].contains(self.forest[node.index()])
    }

    /// The nodes of the loop that `header` heads, if any: itself first, and those of inner loops included.
    pub fn members(&self, header: N) -> &[N] {
        let Subtree { first, size, .. } = self.forest[header.index()];
        if self.is_header(header) { &self.members[first as usize..][..size as usize] } else { &[] }
    }

    /// Whether an edge from `from` to `to` leaves the innermost loop around `from`.
    pub fn is_exit(&self, from: N, to: N) -> bool {
        self.innermost(from).is_some_and(|header| !self.contains(header, to))
    }
}

/// A graph's edges, by the rank at which each comes into play.
#[derive(Default)]
struct SortedEdges {
    /// The sources of the edges that close a cycle, by target.
    latches: RankLists,
    /// The source and then the target of every other edge, by their nearest common ancestor.
    others: RankLists,
}

impl SortedEdges {
    fn of<G: Graph>(graph: &G, search: &mut Search) -> Self {
        let mut edges = Self::default();
        edges.latches.reset(graph.node_count());
        edges.others.reset(graph.node_count());
        edges.others.links.reserve(4 * graph.node_count());
        let mut path: Vec<Rank> = Vec::with_capacity(graph.node_count());
        path.push(0);
        search.run(graph, |from, to, is_new| {
            while path.pop_if(|last| *last > from).is_some() {}
            let ancestor = path[path.partition_point(|&above| above <= to) - 1];
            if ancestor == to {
                edges.latches.push(to, from);
            } else {
                edges.others.push(ancestor, from);
                edges.others.push(ancestor, to);
            }
            path.extend(is_new.then_some(to));
        });
        edges
    }

    /// For each of `count` ranks, that of the innermost header above it, or [`NONE`].
    fn nest(mut self, count: usize) -> Vec<Rank> {
        let mut enclosing = vec![NONE; count];
        // Leads from a node towards the outermost header found for it so far.
        let mut outward: Vec<Rank> = (0..count as Rank).collect();
        let mut predecessors = RankLists::default();
        predecessors.reset(count);
        for header in (0..count as Rank).rev() {
            while let (Some(to), Some(from)) = (self.others.pop(header), self.others.pop(header)) {
                predecessors.push(outermost(&mut outward, to), from);
            }
            while let Some(source) = self.latches.pop(header) {
                let member = outermost(&mut outward, source);
                if member != header {
                    (enclosing[member as usize], outward[member as usize]) = (header, header);
                    // What leads to a member leads back to the header, as a latch does.
                    std::iter::from_fn(|| predecessors.pop(member)).for_each(|from| self.latches.push(header, from));
                }
            }
        }
        enclosing
    }
}

fn outermost(outward: &mut [Rank], mut rank: Rank) -> Rank {
    while outward[rank as usize] != rank {
        outward[rank as usize] = outward[outward[rank as usize] as usize];
        rank = outward[rank as usize];
    }
    rank
}
