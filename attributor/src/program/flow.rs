//! A body's control-flow graph, with numbered edges, and its reverse postorder.

use std::ops::Range;

use attributor_ir::{BlockId, Body, Id, IdVec};
use smallvec::SmallVec;

const UNREACHABLE: u32 = u32::MAX;

/// The distinct edges between blocks. Predecessors, order and ranks cover only blocks that the entry reaches.
pub(crate) struct Flow {
    /// Each block's first edge, then the number of edges.
    edge_starts: Vec<u32>,
    /// Sorted within each block.
    edge_targets: Vec<BlockId>,
    predecessor_starts: Vec<u32>,
    predecessors: Vec<BlockId>,
    order: Vec<BlockId>,
    ranks: IdVec<BlockId, u32>,
}

impl Flow {
    pub fn new(body: &Body) -> Self {
        let count = body.blocks().len();
        let (mut edge_starts, mut edge_targets) = (Vec::with_capacity(count + 1), Vec::with_capacity(2 * count));
        let mut successors = SmallVec::<[BlockId; 8]>::new();
        for block in body.blocks() {
            edge_starts.push(edge_targets.len() as u32);
            body.for_each_successor(block, |successor| successors.push(successor));
            successors.sort_unstable();
            successors.dedup();
            edge_targets.extend(successors.drain(..));
        }
        edge_starts.push(edge_targets.len() as u32);
        let mut flow = Self {
            edge_starts,
            edge_targets,
            predecessor_starts: vec![0; count + 1],
            predecessors: Vec::new(),
            order: Vec::with_capacity(count),
            ranks: IdVec::filled(UNREACHABLE, count),
        };
        flow.sort_blocks();
        flow.list_predecessors();
        flow
    }

    fn sort_blocks(&mut self) {
        let mut path = SmallVec::<[_; 32]>::from_iter([(BlockId::ENTRY, self.edges(BlockId::ENTRY))]);
        self.ranks[BlockId::ENTRY] = 0;
        while let Some((block, edges)) = path.last_mut() {
            match edges.next_back().map(|edge| self.edge_targets[edge]) {
                Some(next) if self.ranks[next] == UNREACHABLE => {
                    self.ranks[next] = 0;
                    path.push((next, self.edges(next)));
                }
                Some(_) => {}
                None => {
                    self.order.push(*block);
                    path.pop();
                }
            }
        }
        self.order.reverse();
        (0..).zip(&self.order).for_each(|(rank, &block)| self.ranks[block] = rank);
    }

    /// A counting sort that fills each list from its end, and so leaves it latest block first.
    fn list_predecessors(&mut self) {
        let mut ends = std::mem::take(&mut self.predecessor_starts);
        self.order.iter().flat_map(|&block| self.successors(block)).for_each(|target| ends[target.index()] += 1);
        (1..ends.len()).for_each(|block| ends[block] += ends[block - 1]);
        let mut predecessors = vec![BlockId::ENTRY; ends[ends.len() - 1] as usize];
        for &block in &self.order {
            for target in self.successors(block) {
                ends[target.index()] -= 1;
                predecessors[ends[target.index()] as usize] = block;
            }
        }
        (self.predecessor_starts, self.predecessors) = (ends, predecessors);
    }

    /// The reachable blocks in reverse postorder.
    #[inline]
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// Whether `accept` accepts every block that at least one edge leads to from `start`. A long search answers no.
    pub fn all_after(&self, start: BlockId, mut accept: impl FnMut(BlockId) -> bool) -> bool {
        const MAX_BLOCKS: usize = 128;
        let mut reached = SmallVec::<[BlockId; MAX_BLOCKS]>::new();
        let (mut block, mut visited) = (start, 0);
        loop {
            for &next in self.successors(block) {
                if !reached.contains(&next) {
                    if reached.len() == MAX_BLOCKS || !accept(next) {
                        return false;
                    }
                    reached.push(next);
                }
            }
            let Some(&next) = reached.get(visited) else { return true };
            (block, visited) = (next, visited + 1);
        }
    }

    /// The blocks with a retreating edge to `header`.
    pub fn latches(&self, header: BlockId) -> &[BlockId] {
        let predecessors = self.predecessors(header);
        &predecessors[..predecessors.partition_point(|&from| self.is_retreating(from, header))]
    }

    /// Whether the edge closes a cycle. Every cycle has such an edge.
    #[inline]
    pub fn is_retreating(&self, from: BlockId, to: BlockId) -> bool {
        self.ranks[to] <= self.ranks[from]
    }

    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.edge_targets[self.edges(block)]
    }

    /// Latest in [`Flow::order`] first.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        let starts = &self.predecessor_starts[block.index()..];
        &self.predecessors[starts[0] as usize..starts[1] as usize]
    }

    pub fn edge_count(&self) -> usize {
        self.edge_targets.len()
    }

    /// The numbers of the edges out of `block`, in the order of [`Flow::successors`].
    #[inline]
    pub fn edges(&self, block: BlockId) -> Range<usize> {
        self.edge_starts[block.index()] as usize..self.edge_starts[block.index() + 1] as usize
    }

    /// The number of the edge, if there is one.
    #[inline]
    pub fn edge(&self, from: BlockId, to: BlockId) -> Option<usize> {
        self.successors(from).binary_search(&to).ok().map(|position| self.edges(from).start + position)
    }
}
