//! Dominance, by Lengauer and Tarjan's method with path compression, so that no shape of graph takes quadratic time.
//!
//! Nothing recurses. Reachable blocks are known by their rank in a depth-first preorder, in which the entry is 0 and a
//! dominator always precedes what it dominates.

use super::edges::Edges;
use crate::{BlockId, Id};

type Rank = u32;

const NONE: Rank = Rank::MAX;

#[derive(Clone, Copy)]
struct Vertex {
    block: BlockId,
    /// In the depth-first tree.
    parent: Rank,
    semidominator: Rank,
    dominator: Rank,
    /// A shortcut up the depth-first tree, and the vertex with the lowest semidominator on the way that it cuts.
    ancestor: Rank,
    lowest: Rank,
    /// The vertices that this one semidominates and that still wait for a dominator, as a linked list.
    first_waiting: Rank,
    next_waiting: Rank,
    /// The vertices that this one dominates have the places `place..place + size`.
    place: u32,
    size: u32,
}

#[derive(Default)]
pub(super) struct Dominators {
    ranks: Vec<Rank>,
    vertices: Vec<Vertex>,
    unvisited: Vec<(BlockId, Rank)>,
    path: Vec<Rank>,
}

impl Dominators {
    pub(super) fn compute(&mut self, edges: &Edges) {
        self.rank_blocks(edges);
        self.find_dominators(edges);
        self.place_subtrees();
    }

    #[inline]
    pub(super) fn is_reachable(&self, block: BlockId) -> bool {
        self.ranks[block.index()] != NONE
    }

    /// Whether every path from the entry to `block` passes `dominator`, as it does if there is no path.
    #[inline]
    pub(super) fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let vertex = |block: BlockId| self.vertices.get(self.ranks[block.index()] as usize);
        match (vertex(dominator), vertex(block)) {
            (Some(dominator), Some(block)) => block.place.wrapping_sub(dominator.place) < dominator.size,
            (_, block) => block.is_none(),
        }
    }

    #[inline]
    fn at(&mut self, rank: Rank) -> &mut Vertex {
        &mut self.vertices[rank as usize]
    }

    fn rank_blocks(&mut self, edges: &Edges) {
        self.vertices.clear();
        self.ranks.clear();
        self.ranks.resize(edges.block_count(), NONE);
        self.unvisited.push((BlockId::ENTRY, 0));
        while let Some((block, parent)) = self.unvisited.pop() {
            if self.is_reachable(block) {
                continue;
            }
            let rank = self.vertices.len() as Rank;
            self.ranks[block.index()] = rank;
            self.vertices.push(Vertex {
                block,
                parent,
                semidominator: rank,
                dominator: parent,
                ancestor: parent,
                lowest: rank,
                first_waiting: NONE,
                next_waiting: NONE,
                place: 0,
                size: 1,
            });
            self.unvisited.extend(edges.successors(block).iter().map(|&target| (target, rank)));
        }
    }

    fn find_dominators(&mut self, edges: &Edges) {
        let count = self.vertices.len() as Rank;
        for rank in (0..count).rev() {
            let Vertex { block, parent, first_waiting: mut waiting, .. } = *self.at(rank);
            while waiting != NONE {
                let lowest = self.lowest_above(waiting, rank);
                self.at(waiting).dominator = if self.at(lowest).semidominator < rank { lowest } else { rank };
                waiting = self.at(waiting).next_waiting;
            }
            let mut semidominator = parent;
            for predecessor in edges.predecessors(block) {
                semidominator = semidominator.min(match self.ranks[predecessor.index()] {
                    from if from <= rank || from == NONE => from,
                    from => {
                        let lowest = self.lowest_above(from, rank);
                        self.at(lowest).semidominator
                    }
                });
            }
            self.at(rank).semidominator = semidominator;
            // Most vertices are semidominated by their parent, which then dominates them too.
            if semidominator != parent {
                self.at(rank).next_waiting = std::mem::replace(&mut self.at(semidominator).first_waiting, rank);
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

    fn place_subtrees(&mut self) {
        let ranks = 1..self.vertices.len() as Rank;
        // First each place is relative to the dominator's, then absolute.
        for rank in ranks.clone().rev() {
            let Vertex { dominator, size, .. } = *self.at(rank);
            self.at(rank).place = self.at(dominator).size;
            self.at(dominator).size += size;
        }
        for rank in ranks {
            let dominator = self.at(rank).dominator;
            self.at(rank).place += self.at(dominator).place;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::Module;

    /// The blocks that the entry reaches without passing `removed`.
    fn reached_without(edges: &Edges, removed: BlockId) -> Vec<bool> {
        let mut reached = vec![false; edges.block_count()];
        let mut stack = vec![BlockId::ENTRY];
        while let Some(block) = stack.pop() {
            if block != removed && !std::mem::replace(&mut reached[block.index()], true) {
                stack.extend(edges.successors(block));
            }
        }
        reached
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn agrees_with_the_definition(graph in (2..20usize).prop_flat_map(|len| vec(vec(1..len, 1..4), len))) {
            let mut text = String::from("define void @f() {\n");
            for (block, targets) in graph.iter().enumerate() {
                let labels: Vec<_> = targets.iter().map(|target| format!("label %b{target}")).collect();
                text += &format!("b{block}: indirectbr ptr null, [{}]\n", labels.join(", "));
            }
            let module = Module::parse(text + "}").unwrap();
            let body = module.body(module.global_named("f").unwrap()).unwrap();
            let (mut edges, mut dominators) = (Edges::default(), Dominators::default());
            edges.compute(body);
            dominators.compute(&edges);
            for dominator in body.blocks() {
                for (block, is_reached) in body.blocks().zip(reached_without(&edges, dominator)) {
                    prop_assert_eq!(dominators.dominates(dominator, block), !is_reached);
                }
            }
        }
    }
}
