//! The keywords that choose among the operations of one kind of instruction, and its flags.

#![allow(missing_docs, reason = "each is the LangRef's keyword of that name")]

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

/// A conversion. A `bitcast` between pointers and bytes reads as `PtrToInt` or `IntToPtr`, which promise less.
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
    FMaximumNum,
    FMinimumNum,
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
