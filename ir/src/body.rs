//! A function's blocks and instructions.
//!
//! Both are numbered in the order of the text, so a block's instructions have consecutive ids, its phis come first and
//! its terminator last.

use std::ops::Index;

use crate::edit::provenance::Provenance;
use crate::effects::continuing;
use crate::graph::Dominators;
use crate::spelling::Spelling;
use crate::{Bundle, Call, CallId, Case, Clause, Id, IdRange, IdVec, Incoming, Inst, List, Op, Value, define_id};

define_id! {
    /// A basic block in a [`Body`].
    pub struct BlockId;
}

define_id! {
    /// An instruction in a [`Body`], and the value that it computes.
    pub struct InstId;
}

impl BlockId {
    /// The block in which every function starts.
    pub const ENTRY: Self = Self(0);
}

/// The body of a defined function.
///
/// ```
/// use attributor_ir::{BlockId, Module};
///
/// let module = Module::parse("define void @f() { br i1 true, label %a, label %b a: unreachable b: ret void }")?;
/// let f = module.global_named("f").unwrap();
/// let mut targets = Vec::new();
/// module.body(f).unwrap().for_each_successor(BlockId::ENTRY, |to| targets.push(module.block_name(f, to)));
/// assert_eq!(targets, ["%a", "%b"]);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// One past each block's last instruction.
    pub(crate) block_ends: IdVec<BlockId, InstId>,
    pub(crate) insts: IdVec<InstId, Inst>,
    pub(crate) calls: IdVec<CallId, Call>,
    pub(crate) values: Vec<Value>,
    pub(crate) incomings: Vec<Incoming>,
    pub(crate) cases: Vec<Case>,
    pub(crate) targets: Vec<BlockId>,
    pub(crate) indices: Vec<u32>,
    pub(crate) clauses: Vec<Clause>,
    pub(crate) bundles: Vec<Bundle>,
    pub(crate) spelling: Spelling,
    pub(crate) dominators: Dominators<BlockId>,
    /// Present once the body has been edited, and so is no longer what its text says.
    pub(crate) provenance: Option<Box<Provenance>>,
}

impl Body {
    /// Every block.
    #[inline]
    pub fn blocks(&self) -> IdRange<BlockId> {
        self.block_ends.ids()
    }

    /// Every instruction.
    #[inline]
    pub fn insts(&self) -> IdRange<InstId> {
        self.insts.ids()
    }

    /// The instructions of `block`.
    #[inline]
    pub fn insts_of(&self, block: BlockId) -> IdRange<InstId> {
        let ends = self.block_ends.values();
        let start = block.index().checked_sub(1).map_or(0, |previous| ends[previous].index());
        IdRange::new(start..ends[block.index()].index())
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        InstId::new(self.block_ends[block].index() - 1)
    }

    /// The block that holds `inst`, found by binary search.
    pub fn block_of(&self, inst: InstId) -> BlockId {
        BlockId::new(self.block_ends.values().partition_point(|&end| end <= inst))
    }

    /// Visits the target of each edge out of `block`, repeats included.
    #[inline]
    pub fn for_each_successor(&self, block: BlockId, visit: impl FnMut(BlockId)) {
        self.for_each_target(self.terminator(block), visit);
    }

    #[inline]
    pub(crate) fn for_each_target(&self, terminator: InstId, mut visit: impl FnMut(BlockId)) {
        match self[terminator].op {
            Op::Br(target) | Op::CatchRet { target, .. } => visit(target),
            Op::CondBr { if_true: first, if_false: second, .. } | Op::Invoke { normal: first, unwind: second, .. } => {
                visit(first);
                visit(second);
            }
            Op::Switch { default, cases, .. } => {
                visit(default);
                self[cases].iter().for_each(|case| visit(case.target));
            }
            Op::IndirectBr { targets, .. } => self[targets].iter().copied().for_each(visit),
            Op::CallBr { fallthrough, indirect, .. } => {
                visit(fallthrough);
                self[indirect].iter().copied().for_each(visit);
            }
            Op::CatchSwitch { handlers, unwind, .. } => self[handlers].iter().copied().chain(unwind).for_each(visit),
            Op::CleanupRet { unwind, .. } => unwind.into_iter().for_each(visit),
            Op::Ret(_) | Op::Resume(_) | Op::Unreachable | continuing!() => {}
        }
    }

    /// Visits each operand of `inst`, repeats included. A call's are its callee, arguments and bundle operands.
    ///
    /// ```
    /// use attributor_ir::{BlockId, Module};
    ///
    /// let module = Module::parse("define i8 @next(i8 %x) { %y = add i8 %x, 1  ret i8 %y }")?;
    /// let next = module.global_named("next").unwrap();
    /// let body = module.body(next).unwrap();
    /// let ret = body.terminator(BlockId::ENTRY);
    /// assert!(body[ret].op.is_terminator() && body.block_of(ret) == BlockId::ENTRY);
    /// assert_eq!(module.inst_text(body, ret), "ret i8 %y");
    ///
    /// let mut types = Vec::new();
    /// body.for_each_operand(ret, |operand| types.push(module.type_name(module.type_of(next, operand))));
    /// assert_eq!(types, ["i8"]);
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    #[inline]
    pub fn for_each_operand(&self, inst: InstId, mut visit: impl FnMut(Value)) {
        self.for_each_use(inst, |value, _| visit(value));
    }

    /// The dominator tree, which the reader has needed for its checks.
    #[inline]
    pub fn dominators(&self) -> &Dominators<BlockId> {
        &self.dominators
    }
}

impl Index<InstId> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id]
    }
}

impl Index<CallId> for Body {
    type Output = Call;

    #[inline]
    fn index(&self, id: CallId) -> &Call {
        &self.calls[id]
    }
}

macro_rules! index_pools {
    ($($pool:ident: $item:ty),*) => {$(
        impl Index<List<$item>> for Body {
            type Output = [$item];

            #[inline]
            fn index(&self, list: List<$item>) -> &[$item] {
                &self.$pool[list.range()]
            }
        }
    )*};
}

index_pools!(values: Value, incomings: Incoming, cases: Case, targets: BlockId, indices: u32, clauses: Clause, bundles: Bundle);
