//! Instructions.

use crate::{
    Align, AtomicOp, AttrListId, BinaryOp, BlockId, CallingConv, CastOp, FloatPredicate, InstFlags, IntPredicate, List,
    Ordering, SourceOffset, TypeId, Value, define_id,
};

define_id! {
    /// The details of a `call`, `invoke` or `callbr` in a [`Body`](crate::Body).
    pub struct CallId;
}

/// One instruction. Debug records are not instructions.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Inst {
    /// What it does, and to what.
    pub op: Op,
    /// The type of the result; `void` if there is none.
    pub ty: TypeId,
    /// Keywords such as `nsw`, and the kinds of metadata that it has.
    pub flags: InstFlags,
    /// Where the instruction's text starts.
    pub offset: SourceOffset,
}

/// What an instruction does. Index the [`Body`](crate::Body) with a [`List`] or a [`CallId`] to see inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants and fields are the LangRef's")]
pub enum Op {
    Binary {
        op: BinaryOp,
        lhs: Value,
        rhs: Value,
    },
    FNeg(Value),
    Freeze(Value),
    Cast {
        op: CastOp,
        value: Value,
    },
    ICmp {
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    },
    FCmp {
        predicate: FloatPredicate,
        lhs: Value,
        rhs: Value,
    },
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    Phi(List<Incoming>),

    /// `count` is `i32 1` where the text gives none.
    Alloca {
        allocated: TypeId,
        count: Value,
        align: Align,
    },
    Load {
        ptr: Value,
        access: Access,
    },
    Store {
        value: Value,
        ptr: Value,
        access: Access,
    },
    Gep {
        source: TypeId,
        base: Value,
        indices: List<Value>,
    },
    Fence(Ordering),
    CmpXchg {
        ptr: Value,
        expected: Value,
        new: Value,
        access: Access,
        failure: Ordering,
    },
    AtomicRmw {
        op: AtomicOp,
        ptr: Value,
        value: Value,
        access: Access,
    },
    VaArg {
        list: Value,
    },

    ExtractValue {
        aggregate: Value,
        indices: List<u32>,
    },
    InsertValue {
        aggregate: Value,
        element: Value,
        indices: List<u32>,
    },
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    ShuffleVector {
        first: Value,
        second: Value,
        mask: Value,
    },

    Call(CallId),
    LandingPad {
        is_cleanup: bool,
        clauses: List<Clause>,
    },
    CatchPad {
        parent: Value,
        args: List<Value>,
    },
    CleanupPad {
        parent: Value,
        args: List<Value>,
    },

    Ret(Option<Value>),
    Br(BlockId),
    CondBr {
        condition: Value,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: Value,
        default: BlockId,
        cases: List<Case>,
    },
    IndirectBr {
        address: Value,
        targets: List<BlockId>,
    },
    Invoke {
        call: CallId,
        normal: BlockId,
        unwind: BlockId,
    },
    CallBr {
        call: CallId,
        fallthrough: BlockId,
        indirect: List<BlockId>,
    },
    Resume(Value),
    /// No `unwind` block means `unwind to caller`.
    CatchSwitch {
        parent: Value,
        handlers: List<BlockId>,
        unwind: Option<BlockId>,
    },
    CatchRet {
        pad: Value,
        target: BlockId,
    },
    /// No `unwind` block means `unwind to caller`.
    CleanupRet {
        pad: Value,
        unwind: Option<BlockId>,
    },
    Unreachable,
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// As written, or else the type's ABI alignment; 1 if the data layout is unknown too.
    pub align: Align,
    /// Whether, and how, it is atomic.
    pub ordering: Ordering,
    /// Whether it must happen exactly as written.
    pub is_volatile: bool,
}

impl Access {
    /// An access that is neither atomic nor volatile.
    pub fn plain(align: Align) -> Self {
        Self { align, ordering: Ordering::NotAtomic, is_volatile: false }
    }

    /// Whether it is neither atomic nor volatile.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.ordering == Ordering::NotAtomic && !self.is_volatile
    }
}

/// One operand of a `phi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incoming {
    /// The result of the `phi` along this edge.
    pub value: Value,
    /// The predecessor that it comes from.
    pub block: BlockId,
}

/// One case of a `switch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// An integer constant.
    pub value: Value,
    /// Where that value leads.
    pub target: BlockId,
}

/// One clause of a `landingpad`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    /// The type information of exceptions to catch; null for all.
    Catch(Value),
    /// An array of the only types that may pass.
    Filter(Value),
}

/// The marker before `call`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum TailKind {
    None,
    Tail,
    MustTail,
    NoTail,
}

/// What `call`, `invoke` and `callbr` have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// A function, any other pointer, or inline assembly.
    pub callee: Value,
    /// The function type of the call, which need not be the callee's.
    pub signature: TypeId,
    /// The arguments, variadic ones included.
    pub args: List<Value>,
    /// The attributes written on this call, without the callee's.
    pub attrs: AttrListId,
    /// The operand bundles.
    pub bundles: List<Bundle>,
    /// The convention of the call, which need not be the callee's.
    pub convention: CallingConv,
    /// Whether it may or must be a tail call.
    pub tail: TailKind,
}

/// An operand bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bundle {
    /// Such as `funclet` or `nonnull`.
    pub tag: Box<str>,
    /// The values in its parentheses.
    pub operands: List<Value>,
}
