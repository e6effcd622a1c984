//! Instructions.

#![allow(missing_docs, reason = "the variants and fields are the LangRef's")]

use crate::{Align, AttrListId, BlockId, CallingConv, List, SourceOffset, TypeId, Value, define_id};

define_id! {
    /// The details of a `call`, `invoke` or `callbr` in a [`Body`](crate::Body).
    pub struct CallId;
}

/// One instruction. Debug records are not instructions.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Inst {
    pub op: Op,
    /// The type of the result; `void` if there is none.
    pub ty: TypeId,
    pub flags: InstFlags,
    /// Where the instruction's text starts.
    pub offset: SourceOffset,
}

/// What an instruction does. Index the [`Body`](crate::Body) with a [`List`] or a [`CallId`] to see inside it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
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

impl Op {
    /// Whether the instruction ends its block.
    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Ret(_)
                | Br(_)
                | CondBr { .. }
                | Switch { .. }
                | IndirectBr { .. }
                | Invoke { .. }
                | CallBr { .. }
                | Resume(_)
                | CatchSwitch { .. }
                | CatchRet { .. }
                | CleanupRet { .. }
                | Unreachable
        )
    }

    /// The call that a `call`, `invoke` or `callbr` makes.
    #[inline]
    pub fn call(&self) -> Option<CallId> {
        match *self {
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => Some(call),
            _ => None,
        }
    }
}

bitflags::bitflags! {
    /// An instruction's keywords, and which of the metadata kinds that carry meaning are attached to it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u32 {
        /// `nuw`, on arithmetic, `trunc` and `getelementptr`.
        const NUW = 1 << 0;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const INBOUNDS = 1 << 6;
        /// Also set by `inbounds`.
        const NUSW = 1 << 7;
        const NNAN = 1 << 8;
        const NINF = 1 << 9;
        const NSZ = 1 << 10;
        const ARCP = 1 << 11;
        const CONTRACT = 1 << 12;
        const AFN = 1 << 13;
        const REASSOC = 1 << 14;
        /// `cmpxchg weak`.
        const WEAK = 1 << 15;
        /// `syncscope("singlethread")`.
        const SINGLE_THREAD = 1 << 16;
        /// `inalloca` or `swifterror` on an `alloca`.
        const SPECIAL_ALLOCA = 1 << 17;
        const HAS_NONNULL = 1 << 18;
        const HAS_NOUNDEF = 1 << 19;
        const HAS_RANGE = 1 << 20;
        const HAS_ALIGN = 1 << 21;
        /// `!dereferenceable` or `!dereferenceable_or_null`.
        const HAS_DEREFERENCEABLE = 1 << 22;
        const HAS_PROF = 1 << 23;
        /// `!llvm.loop`.
        const HAS_LOOP = 1 << 24;
        const HAS_INVARIANT_LOAD = 1 << 25;
    }
}

/// An operation on two values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

/// A conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CastOp {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    PtrToInt,
    PtrToAddr,
    IntToPtr,
    BitCast,
    AddrSpaceCast,
}

/// The condition of an `icmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

/// The condition of an `fcmp`. With a NaN, those that start with `O` are false and those with `U` true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}

/// The operation of an `atomicrmw`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AtomicOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    UIncWrap,
    UDecWrap,
    USubCond,
    USubSat,
}

/// An atomic ordering. Everything above `Monotonic` synchronises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ordering {
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// As written, or else the type's ABI alignment.
    pub align: Align,
    pub ordering: Ordering,
    pub is_volatile: bool,
}

/// One operand of a `phi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incoming {
    pub value: Value,
    pub block: BlockId,
}

/// One case of a `switch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// An integer constant.
    pub value: Value,
    pub target: BlockId,
}

/// One clause of a `landingpad`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Catch(Value),
    Filter(Value),
}

/// The marker before `call`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TailKind {
    None,
    Tail,
    MustTail,
    NoTail,
}

/// What `call`, `invoke` and `callbr` have in common.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call {
    pub callee: Value,
    /// The function type of the call, which need not be the callee's.
    pub signature: TypeId,
    pub args: List<Value>,
    /// The attributes written on this call, without the callee's.
    pub attrs: AttrListId,
    pub bundles: List<Bundle>,
    pub convention: CallingConv,
    pub tail: TailKind,
}

/// An operand bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bundle {
    pub tag: Box<str>,
    pub operands: List<Value>,
}
