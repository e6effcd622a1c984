//! The control-flow edges into each block of a body.

use crate::{BlockId, Body, Id};

/// For each block, a list of blocks.
#[derive(Default)]
struct Adjacency {
    /// Where each block's list starts, and then where the last one ends.
    starts: Vec<u32>,
    blocks: Vec<BlockId>,
}

impl Adjacency {
    #[inline]
    fn of(&self, block: BlockId) -> &[BlockId] {
        &self.blocks[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// Two edges between the same blocks count twice.
#[derive(Default)]
pub(super) struct Edges {
    successors: Adjacency,
    predecessors: Adjacency,
}

impl Edges {
    pub(super) fn compute(&mut self, body: &Body) {
        let Self { successors, predecessors } = self;
        successors.blocks.clear();
        successors.starts.clear();
        successors.starts.push(0);
        for block in body.blocks() {
            body.for_each_successor(block, |target| successors.blocks.push(target));
            successors.starts.push(successors.blocks.len() as u32);
        }

        // A counting sort by target, which fills each list from its end.
        predecessors.blocks.resize(successors.blocks.len(), BlockId::ENTRY);
        predecessors.starts.clear();
        predecessors.starts.resize(successors.starts.len(), 0);
        successors.blocks.iter().for_each(|target| predecessors.starts[target.index()] += 1);
        let mut total = 0;
        for count in &mut predecessors.starts {
            total += *count;
            *count = total;
        }
        for block in body.blocks().rev() {
            for target in successors.of(block) {
                let start = &mut predecessors.starts[target.index()];
                *start -= 1;
                predecessors.blocks[*start as usize] = block;
            }
        }
    }

    /// In ascending order.
    #[inline]
    pub(super) fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }
}
