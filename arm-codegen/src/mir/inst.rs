//! Instructions. The precision of a floating-point operation is that of its registers' class.

use attributor_ir::define_id;

use super::{Access, Address, Cond, DoubleRun, Label, Operand, Reach, Reg, RegList, SlotId, Symbol, Tag, Width};

define_id! {
    /// An operation whose operands sit in fixed registers.
    pub struct SiteId;
}

define_id! {
    /// A jump table.
    pub struct TableId;
}

define_id! {
    /// A piece of inline assembly.
    pub struct AsmId;
}

/// One instruction, or a short fixed sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    /// When the instruction runs. In Thumb, the `it` instructions that this needs are added when branches are placed.
    pub cond: Cond,
    pub flags: Flags,
    pub tag: Tag,
}

impl From<Op> for Inst {
    fn from(op: Op) -> Inst {
        Inst { op, cond: Cond::Always, flags: Flags::Keep, tag: Tag::NONE }
    }
}

/// What an instruction that has an `s` form does to the flags. Comparisons set them whatever this says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flags {
    Keep,
    /// Only on `Alu`, `Mov` and `Mvn`.
    Set,
    /// Nothing reads the flags afterwards, so the shorter encoding wins.
    Dead,
}

/// What an instruction does. A register that is *tied* to a result is the same register after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Alu {
        op: AluOp,
        dst: Reg,
        lhs: Reg,
        rhs: Operand,
    },
    /// Between core registers; with a shifted operand, the shift instructions.
    Mov {
        dst: Reg,
        src: Operand,
    },
    Mvn {
        dst: Reg,
        src: Operand,
    },
    Compare {
        op: CompareOp,
        lhs: Reg,
        rhs: Operand,
    },
    Unary {
        op: UnaryOp,
        dst: Reg,
        src: Reg,
    },
    Binary {
        op: BinaryOp,
        dst: Reg,
        lhs: Reg,
        rhs: Reg,
    },
    /// `acc` is tied to `dst` in the floating-point operations.
    MulAcc {
        op: MulAccOp,
        dst: Reg,
        lhs: Reg,
        rhs: Reg,
        acc: Reg,
    },
    /// `umull` or `smull`.
    MulLong {
        signed: bool,
        low: Reg,
        high: Reg,
        lhs: Reg,
        rhs: Reg,
    },
    /// `umlal` or `smlal`, low words first; `acc` is tied to `dst`.
    MulLongAcc {
        signed: bool,
        dst: [Reg; 2],
        acc: [Reg; 2],
        lhs: Reg,
        rhs: Reg,
    },
    /// `uxtb` and its kin, on `src` rotated right by 0, 8, 16 or 24 bits. `from` is a byte or halfword width.
    Extend {
        from: Width,
        dst: Reg,
        src: Reg,
        rotate: u8,
    },
    /// `uxtab` and its kin.
    ExtendAdd {
        from: Width,
        dst: Reg,
        lhs: Reg,
        src: Reg,
        rotate: u8,
    },
    /// `ubfx` or `sbfx`.
    BitExtract {
        signed: bool,
        dst: Reg,
        src: Reg,
        lsb: u8,
        width: u8,
    },
    /// `bfi`; `base` is tied to `dst`.
    BitInsert {
        dst: Reg,
        base: Reg,
        src: Reg,
        lsb: u8,
        width: u8,
    },
    /// `bfc`; `base` is tied to `dst`.
    BitClear {
        dst: Reg,
        base: Reg,
        lsb: u8,
        width: u8,
    },
    /// `ssat` or `usat`, to a range of `bits` bits.
    Saturate {
        signed: bool,
        dst: Reg,
        src: Reg,
        bits: u8,
    },

    /// Any 32-bit value, by a move or from a literal pool.
    Const {
        dst: Reg,
        value: u32,
    },
    /// Any float, by `vmov` or from a literal pool. A single's bits are the first word.
    FloatConst {
        dst: Reg,
        bits: [u32; 2],
    },
    /// A value that depends on where `symbol` is. It changes no other register.
    Address {
        dst: Reg,
        symbol: Symbol,
        addend: i32,
        reach: Reach,
    },

    Load {
        width: Width,
        dst: Reg,
        address: Address,
        access: Access,
    },
    Store {
        width: Width,
        src: Reg,
        address: Address,
        access: Access,
    },
    /// `ldrd`. In A32 the registers are an even one and the next.
    LoadPair {
        dst: [Reg; 2],
        base: Reg,
        offset: i32,
    },
    StorePair {
        src: [Reg; 2],
        base: Reg,
        offset: i32,
    },
    /// `ldmia` of two or more registers; with `update`, `base` is not among them.
    LoadMultiple {
        regs: RegList,
        base: Reg,
        update: bool,
    },
    StoreMultiple {
        regs: RegList,
        base: Reg,
        update: bool,
    },
    /// `ldrex` of 1, 2, 4 or 8 bytes. Only 8 bytes use `dst[1]`; otherwise it repeats `dst[0]`.
    LoadExclusive {
        bytes: u8,
        dst: [Reg; 2],
        base: Reg,
    },
    StoreExclusive {
        bytes: u8,
        status: Reg,
        src: [Reg; 2],
        base: Reg,
    },
    /// A loop of exclusive accesses to 1, 2 or 4 bytes, which leaves what was there in `old`. Nothing can come between
    /// the load and the store. `new` is a result if `update` computes it, and otherwise what is to be stored.
    Atomic {
        update: Update,
        bytes: u8,
        old: Reg,
        new: Reg,
        status: Reg,
        base: Reg,
        operand: Reg,
    },
    /// `pld [base]`
    Preload {
        base: Reg,
    },
    /// One or more registers.
    Push(RegList),
    /// One or more registers; with pc among them, a return.
    Pop(RegList),
    FloatPush(DoubleRun),
    FloatPop(DoubleRun),

    /// `vmov` between two VFP registers of one class, or either way between a core and a single register.
    FloatMove {
        dst: Reg,
        src: Reg,
    },
    /// `vmov low, high, src`
    SplitDouble {
        low: Reg,
        high: Reg,
        src: Reg,
    },
    /// `vmov dst, low, high`
    JoinDouble {
        dst: Reg,
        low: Reg,
        high: Reg,
    },
    /// `vcmp`, with zero if there is no `rhs`, then `vmrs APSR_nzcv, fpscr`.
    FloatCompare {
        lhs: Reg,
        rhs: Option<Reg>,
    },

    /// `vmrs dst, fpscr`
    ReadFloatStatus {
        dst: Reg,
    },
    /// `vmsr fpscr, src`
    WriteFloatStatus {
        src: Reg,
    },

    System(SystemOp),
    /// `mrc p15, 0, dst, c13, c0, 3`
    ThreadPointer {
        dst: Reg,
    },

    /// `dst = if when { if_true } else { if_false }`, in any class. An immediate is any that one move can make.
    Select {
        dst: Reg,
        when: Cond,
        if_true: Operand,
        if_false: Operand,
    },
    SlotAddress {
        dst: Reg,
        slot: SlotId,
        offset: i32,
    },
    Site(SiteId),
    /// Ends a block, and goes to its only successor.
    Jump,
    /// Ends a block, and goes to its first successor if the condition holds, else to its second.
    Branch(Cond),
    /// Ends a block that control never leaves. It takes no room.
    Unreachable,

    /// Stands where a pass has taken an instruction out, until that pass sweeps the block.
    Removed,

    /// Jumps to the table's entry number `index`, which is in range. Only Thumb-1 needs a register to do so in.
    TableJump {
        index: Reg,
        scratch: Option<Reg>,
        table: TableId,
    },
    /// `bx`
    JumpTo(Reg),

    Label(Label),
    /// `b`, over any distance.
    Goto(Label),
    /// Goes to `target` if `reg` is zero (`when` is `Eq`) or is not (`Ne`), by `cbz`, `cbnz` or a comparison and a
    /// branch. It is never conditional itself, and nothing reads the flags afterwards.
    GotoIfZero {
        reg: Reg,
        when: Cond,
        target: Label,
    },
    /// `bl` or `blx`. An exception unwinds to `pad`, or else to the caller.
    Call {
        callee: Callee,
        pad: Option<Label>,
    },
    /// `b` to another function.
    TailCall(Symbol),
    /// `subs pc, lr, #offset`
    ExceptionReturn {
        offset: u8,
    },
    Asm(AsmId),
}

/// What an [`Op::Atomic`] stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    /// The operand, which `new` repeats.
    Swap,
    /// `new`, if the operand was there. The zero flag then says whether it was.
    CompareSwap,
    /// `old op operand`
    Alu(AluOp),
}

/// What a call calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(Symbol),
    Indirect(Reg),
}

/// `Rsc` exists only in A32, and `Orn` only in Thumb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AluOp {
    And,
    Eor,
    Sub,
    Rsb,
    Add,
    Adc,
    Sbc,
    Rsc,
    Orr,
    Orn,
    Bic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Cmp,
    Cmn,
    Tst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Clz,
    Rbit,
    Rev,
    Rev16,
    FNeg,
    FAbs,
    FSqrt,
    /// `vcvt` between single and double, either way.
    FResize,
    /// `vcvt` from a 32-bit integer in a single register.
    SignedToFloat,
    UnsignedToFloat,
    /// `vcvt` towards zero, to a 32-bit integer in a single register.
    FloatToSigned,
    FloatToUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Mul,
    Sdiv,
    Udiv,
    Smmul,
    Smulbb,
    Smultb,
    Smultt,
    Qadd,
    Qsub,
    Uadd8,
    Uadd16,
    Usub8,
    Usub16,
    Qadd8,
    Qadd16,
    Qsub8,
    Qsub16,
    Uqadd8,
    Uqadd16,
    Uqsub8,
    Uqsub16,
    FAdd,
    FSub,
    FMul,
    FDiv,
}

/// `FMla` rounds the product; `Fma` (`vfma`) does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MulAccOp {
    Mla,
    Mls,
    Smlabb,
    Smlatb,
    Smlatt,
    FMla,
    Fma,
}

/// An instruction without register operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SystemOp {
    /// With its four-bit option.
    Dmb(u8),
    Dsb(u8),
    Isb(u8),
    Clrex,
    /// 0 to 4: `nop`, `yield`, `wfe`, `wfi`, `sev`.
    Hint(u8),
    /// A permanently undefined instruction.
    Trap,
    Breakpoint,
}
