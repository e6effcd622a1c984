//! A body that is being changed, and the questions that it answers.
//!
//! Instructions and blocks keep their ids, and new ones are numbered after them. Their order is in linked lists.

use std::iter::successors;
use std::ops::Index;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::provenance::{Record, Site, SiteId, Source};
use crate::graph::Graph;
use crate::spelling::Label;
use crate::{BlockId, Body, GlobalId, Id, IdVec, InstId, Op, Operand, OperandRole, TypeId, Value};

/// A function's body during an [`Edit`](super::Edit). Index it as you would a [`Body`].
///
/// There are no lists of uses. A replacement is noted, and reaches the operands when they are
/// [refreshed](Draft::refresh) or the body is [settled](Draft::settle); until then they name a value that is as good.
///
/// A phi has one entry for each predecessor, however many edges come from there. Entries for edges that are gone are
/// allowed until the body is [pruned](Draft::prune).
#[derive(Clone)]
pub struct Draft {
    pub(super) function: GlobalId,
    /// Every instruction that there has been, and their lists. Its blocks mean nothing.
    pub(super) code: Body,
    pub(super) links: IdVec<InstId, Link>,
    pub(super) blocks: IdVec<BlockId, Block>,
    /// What [`Draft::insts`] gives, until a link changes. Most rewrites leave most bodies alone.
    pub(super) order: OnceLock<Vec<InstId>>,
    pub(super) params: Vec<Parameter>,
    pub(super) sites: IdVec<SiteId, Site>,
    /// By the instruction that they precede.
    pub(super) records: FxHashMap<InstId, Vec<Record>>,
    pub(super) is_settled: bool,
    /// Whether no edge has changed since the last pruning.
    pub(super) is_pruned: bool,
    pub(super) revision: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) previous: Option<InstId>,
    pub(super) next: Option<InstId>,
    /// Nothing once it is removed.
    pub(super) block: Option<BlockId>,
    pub(super) replacement: Option<Value>,
    pub(super) source: Source,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    /// A block that is removed has no instructions.
    pub(super) first: Option<InstId>,
    pub(super) last: Option<InstId>,
    pub(super) next: Option<BlockId>,
    pub(super) label: Option<Label>,
    pub(super) is_addressed: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub(super) ty: TypeId,
    pub(super) label: Option<Label>,
    pub(super) replacement: Option<Value>,
}

/// The blocks with an edge to each block, each once.
pub type Predecessors = IdVec<BlockId, SmallVec<[BlockId; 2]>>;

impl Draft {
    /// The function whose body this is.
    pub fn function(&self) -> GlobalId {
        self.function
    }

    /// A number that grows with each change, and is 0 before the first.
    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// The parameters, as operands.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        (0..self.params.len() as u32).map(|position| Operand::Arg(position).into())
    }

    /// A table with `value` for each instruction that there has been so far.
    pub fn inst_table<T: Clone>(&self, value: T) -> IdVec<InstId, T> {
        IdVec::filled(value, self.links.len())
    }

    /// A table with `value` for each block that there has been so far.
    pub fn block_table<T: Clone>(&self, value: T) -> IdVec<BlockId, T> {
        IdVec::filled(value, self.blocks.len())
    }

    /// The blocks, in the order in which they will be written.
    pub fn blocks(&self) -> Vec<BlockId> {
        let all = successors(Some(BlockId::ENTRY), |&block| self.blocks[block].next);
        let mut blocks = Vec::with_capacity(self.blocks.len());
        blocks.extend(all.filter(|&block| self.has_block(block)));
        blocks
    }

    /// Whether `block` has not been removed.
    pub fn has_block(&self, block: BlockId) -> bool {
        self.blocks[block].first.is_some()
    }

    /// Whether a `blockaddress` names `block`, which therefore stays.
    pub fn is_addressed(&self, block: BlockId) -> bool {
        self.blocks[block].is_addressed
    }

    /// The blocks that the entry reaches, each before all that it dominates.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let (mut order, mut is_seen) = (Vec::with_capacity(self.blocks.len()), self.block_table(false));
        let mut pending = Vec::with_capacity(self.blocks.len());
        pending.push((BlockId::ENTRY, false));
        while let Some((block, is_done)) = pending.pop() {
            if is_done {
                order.push(block);
            } else if !std::mem::replace(&mut is_seen[block], true) {
                pending.push((block, true));
                let first = pending.len();
                self.for_each_successor(block, |next| pending.extend((!is_seen[next]).then_some((next, false))));
                pending[first..].reverse();
            }
        }
        order.reverse();
        order
    }

    /// The predecessors of every block.
    pub fn predecessors(&self) -> Predecessors {
        let mut all = self.block_table(SmallVec::new());
        for block in self.blocks() {
            self.for_each_successor(block, |next| {
                if all[next].last() != Some(&block) {
                    all[next].push(block);
                }
            });
        }
        all
    }

    /// The target of each edge out of `block`, repeats included.
    pub fn successors(&self, block: BlockId) -> SmallVec<[BlockId; 2]> {
        let mut all = SmallVec::new();
        self.for_each_successor(block, |next| all.push(next));
        all
    }

    /// The instructions, block by block in the order of [`Draft::blocks`].
    pub fn insts(&self) -> Vec<InstId> {
        self.order.get_or_init(|| self.insts_in(&self.blocks())).clone()
    }

    /// The instructions of `blocks`, in that order.
    pub fn insts_in(&self, blocks: &[BlockId]) -> Vec<InstId> {
        let mut insts = Vec::with_capacity(if blocks.len() > 1 { self.links.len().min(16 * blocks.len()) } else { 0 });
        blocks.iter().for_each(|&block| insts.extend(self.insts_of(block)));
        insts
    }

    /// The instructions of `block`.
    #[inline]
    pub fn insts_of(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        successors(self.blocks[block].first, |&inst| self.links[inst].next)
    }

    /// The phis of `block`.
    pub fn phis(&self, block: BlockId) -> SmallVec<[InstId; 4]> {
        self.insts_of(block).take_while(|&inst| matches!(self[inst].op, Op::Phi(_))).collect()
    }

    /// The instruction after `inst` in its block.
    pub fn next(&self, inst: InstId) -> Option<InstId> {
        self.links[inst].next
    }

    /// The first instruction of `block`, which must not have been removed.
    #[inline]
    pub fn first(&self, block: BlockId) -> InstId {
        self.blocks[block].first.expect("the block has been removed")
    }

    /// The last instruction of `block`, which must not have been removed.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        self.blocks[block].last.expect("the block has been removed")
    }

    /// The block that holds `inst`, unless that has been removed.
    #[inline]
    pub fn block_of(&self, inst: InstId) -> Option<BlockId> {
        self.links[inst].block
    }

    /// The operation that computes `value`, if an instruction does.
    #[inline]
    pub fn op_of(&self, value: Value) -> Option<Op> {
        value.as_inst().map(|inst| self[inst].op)
    }

    /// What `phi` takes when control comes `from` that block.
    pub fn incoming(&self, phi: InstId, from: BlockId) -> Option<Value> {
        let Op::Phi(list) = self[phi].op else { return None };
        self[list].iter().find(|incoming| incoming.block == from).map(|incoming| self.resolve(incoming.value))
    }

    /// As [`Body::for_each_use`].
    #[inline]
    pub fn for_each_use(&self, inst: InstId, visit: impl FnMut(Value, OperandRole)) {
        self.code.for_each_use(inst, visit);
    }

    /// Whether each instruction's result is used. The body must be settled.
    pub fn used_results(&self) -> IdVec<InstId, bool> {
        let mut is_used = self.inst_table(false);
        for inst in self.insts() {
            self.for_each_use(inst, |value, _| value.as_inst().into_iter().for_each(|used| is_used[used] = true));
        }
        is_used
    }

    /// Whether each parameter is used. The body must be settled.
    pub fn used_params(&self) -> Vec<bool> {
        let mut is_used = vec![false; self.params.len()];
        for inst in self.insts() {
            self.for_each_use(inst, |value, _| {
                if let Operand::Arg(position) = value.kind() {
                    is_used[position as usize] = true;
                }
            });
        }
        is_used
    }

    /// What stands for `value` after the replacements so far.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        resolve(&self.links, &self.params, value)
    }
}

#[inline]
pub(super) fn resolve(links: &IdVec<InstId, Link>, params: &[Parameter], mut value: Value) -> Value {
    loop {
        let replacement = match value.kind() {
            Operand::Inst(inst) => links[inst].replacement,
            Operand::Arg(position) => params[position as usize].replacement,
            Operand::Global(_) | Operand::Const(_) => None,
        };
        match replacement {
            Some(replacement) => value = replacement,
            None => return value,
        }
    }
}

impl<I> Index<I> for Draft
where
    Body: Index<I>,
{
    type Output = <Body as Index<I>>::Output;

    #[inline]
    fn index(&self, id: I) -> &Self::Output {
        &self.code[id]
    }
}

impl Graph for Draft {
    type Node = BlockId;

    fn node_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn for_each_successor(&self, block: BlockId, visit: impl FnMut(BlockId)) {
        if let Some(last) = self.blocks.values()[block.index()].last {
            self.code.for_each_target(last, visit);
        }
    }
}
