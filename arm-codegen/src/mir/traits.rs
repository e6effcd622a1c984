//! What each operation is like, and in which phases it exists.
//!
//! Neither table has a wildcard, so a new operation does not compile until someone has thought about it here.

use std::ops::RangeInclusive;

use super::{Access, AluOp, Cond, Flags, Inst, Op, Operand, Reg};

/// How far a function has come. [`crate::verify`] checks what each phase promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// In SSA form, over virtual registers. Flags do not live across blocks.
    Selected,
    /// Still so, and every immediate and offset can be encoded, and every constant that an instruction reads is made.
    Legalised,
    /// Registers are physical, and blocks have no parameters.
    Allocated,
    /// The prologue and epilogues are in, and slots have become offsets.
    Framed,
    /// A [`Listing`](super::Listing).
    Flattened,
}

bitflags::bitflags! {
    /// What passes may assume of an operation. Without any of these, it stays where it is and may write memory.
    #[derive(Clone, Copy)]
    struct Traits: u8 {
        const KEEPS_MEMORY = 1;
        /// It can go if nothing reads its results.
        const REMOVABLE = 2 | Self::KEEPS_MEMORY.bits();
        /// Its results depend only on its operands and the flags, and nothing else happens.
        const PURE = 4 | Self::REMOVABLE.bits();
        const READS_FLAGS = 8;
        const WRITES_FLAGS = 16;
        /// It stands for a sequence, or has no conditional form.
        const UNCONDITIONAL = 32;
    }
}

impl Op {
    /// Each caller asks for one bit, which inlined is a test or two.
    #[inline(always)]
    fn traits(&self) -> Traits {
        use Op::*;
        let traits_if = |condition: bool, traits: Traits| if condition { traits } else { Traits::empty() };
        match *self {
            Mov { dst, src } => traits_if(dst != Reg::SP && src != Operand::Reg(Reg::SP), Traits::PURE),
            Alu { op, dst, .. } => {
                let has_carry = matches!(op, AluOp::Adc | AluOp::Sbc | AluOp::Rsc);
                traits_if(dst != Reg::SP, Traits::PURE) | traits_if(has_carry, Traits::READS_FLAGS)
            }
            Mvn { .. } | Unary { .. } | Binary { .. } | Saturate { .. } => Traits::PURE,
            MulAcc { .. } | MulLong { .. } | MulLongAcc { .. } => Traits::PURE,
            Extend { .. } | ExtendAdd { .. } | BitExtract { .. } | BitInsert { .. } | BitClear { .. } => Traits::PURE,
            FloatMove { .. } | SplitDouble { .. } | JoinDouble { .. } => Traits::PURE,
            Const { .. } | SlotAddress { .. } | ThreadPointer { .. } => Traits::PURE,
            FloatConst { .. } | Address { .. } => Traits::PURE | Traits::UNCONDITIONAL,
            Compare { .. } | FloatCompare { .. } => Traits::PURE | Traits::WRITES_FLAGS,
            Select { .. } => Traits::PURE | Traits::READS_FLAGS,

            Load { access, .. } => traits_if(access != Access::Exact, Traits::REMOVABLE),
            LoadPair { .. } => Traits::KEEPS_MEMORY,
            LoadMultiple { .. } | LoadExclusive { .. } | Preload { .. } | Pop(_) | FloatPop(_) => Traits::empty(),
            Store { .. } | StorePair { .. } | StoreMultiple { .. } | StoreExclusive { .. } => Traits::empty(),
            Push(_) | FloatPush(_) | ReadFloatStatus { .. } | WriteFloatStatus { .. } => Traits::empty(),
            System(_) => Traits::UNCONDITIONAL,

            Atomic { .. } | Site(_) | Call { .. } | Asm(_) => Traits::WRITES_FLAGS,
            Jump | TableJump { .. } => Traits::KEEPS_MEMORY,
            Branch(_) => Traits::KEEPS_MEMORY | Traits::READS_FLAGS,
            JumpTo(_) | TailCall(_) | ExceptionReturn { .. } | Unreachable => Traits::empty(),
            Label(_) | Goto(_) | GotoIfZero { .. } | Removed => Traits::empty(),
        }
    }

    /// The phases in which the operation may be seen between two passes.
    pub fn phases(&self) -> Option<RangeInclusive<Phase>> {
        use Op::*;
        use Phase::*;
        let always = Selected..=Flattened;
        Some(match self {
            Alu { .. } | Mov { .. } | Mvn { .. } | Compare { .. } | Unary { .. } | Binary { .. } => always,
            MulAcc { .. } | MulLong { .. } | MulLongAcc { .. } | Saturate { .. } => always,
            Extend { .. } | ExtendAdd { .. } | BitExtract { .. } | BitInsert { .. } | BitClear { .. } => always,
            FloatMove { .. } | SplitDouble { .. } | JoinDouble { .. } | FloatCompare { .. } => always,
            Const { .. } | FloatConst { .. } | Address { .. } | ThreadPointer { .. } | System(_) => always,
            Load { .. } | Store { .. } | Preload { .. } | TableJump { .. } | JumpTo(_) | Unreachable => always,

            SlotAddress { .. } => Selected..=Allocated,
            Select { .. } | Atomic { .. } | Site(_) | Jump | Branch(_) => Selected..=Framed,

            Push(_) | Pop(_) | FloatPush(_) | FloatPop(_) => Framed..=Flattened,
            ReadFloatStatus { .. } | WriteFloatStatus { .. } => Framed..=Flattened,
            LoadPair { .. } | StorePair { .. } | LoadMultiple { .. } | StoreMultiple { .. } => Framed..=Flattened,

            LoadExclusive { .. } | StoreExclusive { .. } | Label(_) | Goto(_) | GotoIfZero { .. } => {
                Flattened..=Flattened
            }
            Call { .. } | TailCall(_) | ExceptionReturn { .. } | Asm(_) => Flattened..=Flattened,
            Removed => return None,
        })
    }

    /// Whether the results depend only on the operands and the flags, and nothing else happens.
    pub fn is_pure(&self) -> bool {
        self.traits().contains(Traits::PURE)
    }

    /// Whether the instruction can go if nothing reads its results.
    pub fn is_removable(&self) -> bool {
        self.traits().contains(Traits::REMOVABLE)
    }

    /// Whether moving an ordinary load across the instruction could change what it reads.
    pub fn may_write_memory(&self) -> bool {
        !self.traits().contains(Traits::KEEPS_MEMORY)
    }
}

impl Inst {
    pub fn reads_flags(&self) -> bool {
        self.cond != Cond::Always || self.op.traits().contains(Traits::READS_FLAGS)
    }

    pub fn writes_flags(&self) -> bool {
        self.flags == Flags::Set || self.op.traits().contains(Traits::WRITES_FLAGS)
    }

    /// Whether giving the instruction a condition makes one conditional instruction that does the same.
    pub fn is_predicable(&self) -> bool {
        !self.op.traits().contains(Traits::UNCONDITIONAL) && !self.reads_flags() && !self.writes_flags()
    }
}
