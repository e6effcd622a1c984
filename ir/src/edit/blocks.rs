//! Adds, splits, joins and removes the blocks of a [`Draft`], and keeps its phis in step.

use super::draft::{Block, Draft};
use crate::{BlockId, Incoming, InstFlags, InstId, List, Op, TypeId, Value};

/// Blocks and edges.
impl Draft {
    /// A new block that is written after `previous`. It must be given a terminator with [`Draft::append`].
    pub fn add_block_after(&mut self, previous: BlockId) -> BlockId {
        let block = self.blocks.push(Block { next: self.blocks[previous].next, ..Block::default() });
        self.blocks[previous].next = Some(block);
        block
    }

    /// Moves `first` and what follows it to a new block, to which the old one then branches.
    pub fn split_before(&mut self, first: InstId) -> BlockId {
        let old = self.block_of(first).expect("the instruction has been removed");
        let new = self.add_block_after(old);
        let previous = self.links[first].previous.take();
        (self.blocks[new].first, self.blocks[new].last) = (Some(first), self.blocks[old].last);
        self.blocks[old].last = previous;
        *previous.map_or(&mut self.blocks[old].first, |previous| &mut self.links[previous].next) = None;
        self.take_over(first, old, new);
        self.append(old, first, Op::Br(new), TypeId::VOID);
        new
    }

    /// Joins `block` to the end of `previous`, whose only successor it is, and which is its only predecessor.
    pub fn join(&mut self, previous: BlockId, block: BlockId) {
        for phi in self.phis(block) {
            self.replace(phi, self.incoming(phi, previous).expect("a phi has a value for each predecessor"));
        }
        let (branch, first) =
            (self.terminator(previous), self.blocks[block].first.take().expect("it has a terminator"));
        self.blocks[previous].last = self.blocks[block].last.take();
        (self.links[branch].next, self.links[first].previous) = (Some(first), Some(branch));
        self.take_over(first, block, previous);
        self.remove(branch);
    }

    /// Notes that `first` and the instructions after it have moved from the block `old` to `new`.
    fn take_over(&mut self, first: InstId, old: BlockId, new: BlockId) {
        let mut next = Some(first);
        while let Some(inst) = next {
            self.links[inst].block = Some(new);
            next = self.links[inst].next;
        }
        let mut successors = self.successors(new);
        successors.sort_unstable();
        successors.dedup();
        for phi in successors.into_iter().flat_map(|successor| self.phis(successor)).collect::<Vec<_>>() {
            self.retain_incomings(phi, |from| from != new);
            self.code.rewrite_blocks_of(phi, |from| *from = if *from == old { new } else { *from });
        }
    }

    /// Makes the edges from `block` to `old` lead to `new`, whose phis need [a value](Draft::set_incoming) for them.
    pub fn retarget(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let terminator = self.terminator(block);
        self.code.rewrite_blocks_of(terminator, |target| *target = if *target == old { new } else { *target });
        // What was promised of one loop need not hold of the one that the branch may close now.
        self.code.insts[terminator].flags -= InstFlags::HAS_LOOP;
        self.is_pruned = false;
        self.touch();
    }

    /// Makes `phi` take `value` when control comes `from` that block.
    pub fn set_incoming(&mut self, phi: InstId, from: BlockId, value: Value) {
        let Op::Phi(mut list) = self[phi].op else { return };
        let (value, pool) = (self.resolve(value), &mut self.code.incomings);
        if let Some(entry) = pool[list.range()].iter_mut().find(|entry| entry.block == from) {
            entry.value = value;
        } else {
            let start = if list.range().end == pool.len() { list.range().start } else { pool.len() };
            if start == pool.len() {
                pool.extend_from_within(list.range());
            }
            pool.push(Incoming { value, block: from });
            list = List::new(start..pool.len());
        }
        self.code.insts[phi].op = Op::Phi(list);
        self.touch();
    }

    /// Makes the phis of `block` take from `new` what they take from its predecessor `old`.
    pub fn copy_incomings(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        for phi in self.phis(block) {
            self.set_incoming(phi, new, self.incoming(phi, old).expect("a phi has a value for each predecessor"));
        }
    }

    fn retain_incomings(&mut self, phi: InstId, mut keep: impl FnMut(BlockId) -> bool) {
        let Op::Phi(list) = self[phi].op else { return };
        let (pool, mut end) = (&mut self.code.incomings, list.range().start);
        for index in list.range() {
            if keep(pool[index].block) {
                pool[end] = pool[index];
                end += 1;
            }
        }
        self.code.insts[phi].op = Op::Phi(List::new(list.range().start..end));
    }

    /// Makes `inst` an `unreachable`, and removes the rest of its block. The body must be [pruned](Draft::prune) next.
    pub fn end_at(&mut self, inst: InstId) {
        while let Some(next) = self.next(inst) {
            self.remove(next);
        }
        self.set_op(inst, Op::Unreachable);
        self.code.insts[inst].ty = TypeId::VOID;
    }

    /// Removes the blocks that the entry does not reach, and the entries of phis for edges that are gone.
    pub fn prune(&mut self) {
        if std::mem::replace(&mut self.is_pruned, true) {
            return;
        }
        let (reached, mut is_reached) = (self.reverse_postorder(), self.block_table(false));
        reached.iter().for_each(|&block| is_reached[block] = true);
        for block in self.blocks().into_iter().filter(|&block| !is_reached[block]) {
            let insts = self.insts_in(&[block]);
            if !self.is_addressed(block) {
                insts.into_iter().rev().for_each(|inst| self.remove(inst));
            } else if self[insts[0]].op != Op::Unreachable {
                self.records.remove(&insts[0]);
                self.end_at(insts[0]);
            }
        }
        let predecessors = self.predecessors();
        // For each block, the phi that still lacks its entry.
        let mut awaited = self.block_table(None);
        for block in reached {
            for phi in self.phis(block) {
                predecessors[block].iter().for_each(|&from| awaited[from] = Some(phi));
                self.retain_incomings(phi, |from| awaited[from].take() == Some(phi));
            }
        }
        self.is_pruned = true;
    }
}
