//! What each instruction reads and writes.

use smallvec::SmallVec;

use super::{Address, Callee, Class, Cond, Flags, Function, Inst, MulAccOp, Op, Operand, Reg, RegSet, Update};

/// How an instruction uses a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    /// A use that cannot share a register with a result.
    LateUse,
    /// A use that must share a register with a result: the first such use with the first, and so on.
    Tied,
    Def,
}

impl Op {
    /// Visits each register field, uses first. Sites and register lists have none.
    #[inline]
    pub fn for_each_reg_mut(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        use Role::{Def, LateUse, Tied, Use};
        macro_rules! visit {
            ($($role:ident $field:expr),*) => {{ $(visit!(@$role $field);)* }};
            (@Operand $field:expr) => {
                match $field {
                    Operand::Imm(_) => {}
                    Operand::Reg(reg) | Operand::Shifted(reg, ..) => visit(reg, Use),
                    Operand::ShiftedBy(reg, _, amount) => visit!(Use reg, Use amount),
                }
            };
            (@Address $field:expr) => {
                match $field {
                    Address::Offset { base, .. } => visit(base, Use),
                    Address::Indexed { base, index, .. } => visit!(Use base, Use index),
                    Address::Update { base, updated, .. } => visit!(Tied base, Def updated),
                    Address::Slot { .. } => {}
                }
            };
            (@$role:ident $field:expr) => { visit($field, $role) };
        }
        match self {
            Op::Alu { dst, lhs, rhs, .. } => visit!(Use lhs, Operand rhs, Def dst),
            Op::Mov { dst, src } | Op::Mvn { dst, src } => visit!(Operand src, Def dst),
            Op::Compare { lhs, rhs, .. } => visit!(Use lhs, Operand rhs),
            Op::Load { dst, address, .. } => visit!(Address address, Def dst),
            Op::Store { src, address: address @ Address::Update { .. }, .. } => visit!(LateUse src, Address address),
            Op::Store { src, address, .. } => visit!(Use src, Address address),
            Op::Select { dst, if_true, if_false, .. } => visit!(Operand if_true, Operand if_false, Def dst),
            Op::Const { dst, .. }
            | Op::FloatConst { dst, .. }
            | Op::Address { dst, .. }
            | Op::SlotAddress { dst, .. }
            | Op::ReadFloatStatus { dst }
            | Op::ThreadPointer { dst } => visit!(Def dst),
            Op::Unary { dst, src, .. }
            | Op::Extend { dst, src, .. }
            | Op::BitExtract { dst, src, .. }
            | Op::Saturate { dst, src, .. }
            | Op::FloatMove { dst, src } => visit!(Use src, Def dst),
            Op::Binary { dst, lhs, rhs, .. }
            | Op::ExtendAdd { dst, lhs, src: rhs, .. }
            | Op::JoinDouble { dst, low: lhs, high: rhs } => visit!(Use lhs, Use rhs, Def dst),
            Op::MulAcc { op: MulAccOp::FMla | MulAccOp::Fma, dst, lhs, rhs, acc } => {
                visit!(Tied acc, LateUse lhs, LateUse rhs, Def dst);
            }
            Op::MulAcc { dst, lhs, rhs, acc, .. } => visit!(Use lhs, Use rhs, Use acc, Def dst),
            Op::MulLong { low, high, lhs, rhs, .. } => visit!(Use lhs, Use rhs, Def low, Def high),
            Op::MulLongAcc { dst: [low, high], acc: [old_low, old_high], lhs, rhs, .. } => {
                visit!(Tied old_low, Tied old_high, LateUse lhs, LateUse rhs, Def low, Def high);
            }
            Op::BitInsert { dst, base, src, .. } => visit!(Tied base, LateUse src, Def dst),
            Op::BitClear { dst, base, .. } => visit!(Tied base, Def dst),
            Op::LoadPair { dst: [first, second], base, .. } => visit!(Use base, Def first, Def second),
            Op::StorePair { src: [first, second], base, .. } => visit!(Use first, Use second, Use base),
            Op::LoadExclusive { dst: [first, second], base, .. } => visit!(Use base, Def first, Def second),
            Op::StoreExclusive { status, src: [first, second], base, .. } => {
                visit!(LateUse first, LateUse second, LateUse base, Def status);
            }
            Op::Atomic { update: Update::Alu(_), old, new, status, base, operand, .. } => {
                visit!(LateUse base, LateUse operand, Def old, Def new, Def status);
            }
            Op::Atomic { old, new, status, base, operand, .. } => {
                visit!(LateUse base, LateUse operand, LateUse new, Def old, Def status);
            }
            Op::SplitDouble { low, high, src } => visit!(Use src, Def low, Def high),
            Op::FloatCompare { lhs, rhs: Some(rhs) } => visit!(Use lhs, Use rhs),
            Op::TableJump { index, scratch: Some(scratch), .. } => visit!(Use index, Def scratch),
            Op::FloatCompare { lhs: reg, rhs: None }
            | Op::LoadMultiple { base: reg, .. }
            | Op::StoreMultiple { base: reg, .. }
            | Op::Preload { base: reg }
            | Op::WriteFloatStatus { src: reg }
            | Op::TableJump { index: reg, .. }
            | Op::JumpTo(reg)
            | Op::GotoIfZero { reg, .. }
            | Op::Call { callee: Callee::Indirect(reg), .. } => visit!(Use reg),
            Op::Site(_) | Op::Push(_) | Op::Pop(_) | Op::FloatPush(_) | Op::FloatPop(_) => {}
            Op::System(_) | Op::Asm(_) | Op::Call { callee: Callee::Direct(_), .. } | Op::TailCall(_) => {}
            Op::Jump | Op::Branch(_) | Op::Unreachable | Op::Removed => {}
            Op::Label(_) | Op::Goto(_) | Op::ExceptionReturn { .. } => {}
        }
    }

    /// What the operation reads and what it writes besides its register fields. What a site, a call or assembly does
    /// is not in the operation.
    #[inline]
    fn implicit_regs(&self) -> (RegSet, RegSet) {
        use Op::*;
        const NONE: (RegSet, RegSet) = (RegSet::EMPTY, RegSet::EMPTY);
        let stack = Reg::SP.units();
        let moved = |base: Reg, update: bool| if update { base.units() } else { RegSet::EMPTY };
        match *self {
            LoadMultiple { regs, base, update } => (RegSet::EMPTY, regs.units() | moved(base, update)),
            StoreMultiple { regs, base, update } => (regs.units(), moved(base, update)),
            Push(regs) => (regs.units() | stack, stack),
            Pop(regs) => (stack, regs.units() | stack),
            FloatPush(run) => (run.units() | stack, stack),
            FloatPop(run) => (stack, run.units() | stack),
            ExceptionReturn { .. } => (Reg::LR.units(), RegSet::EMPTY),
            Alu { .. } | Mov { .. } | Mvn { .. } | Compare { .. } | Unary { .. } | Binary { .. } | Select { .. } => {
                NONE
            }
            MulAcc { .. } | MulLong { .. } | MulLongAcc { .. } | Saturate { .. } => NONE,
            Extend { .. } | ExtendAdd { .. } | BitExtract { .. } | BitInsert { .. } | BitClear { .. } => NONE,
            FloatMove { .. } | SplitDouble { .. } | JoinDouble { .. } | FloatCompare { .. } => NONE,
            Const { .. } | FloatConst { .. } | Address { .. } | SlotAddress { .. } | ThreadPointer { .. } => NONE,
            Load { .. } | Store { .. } | LoadPair { .. } | StorePair { .. } | Preload { .. } => NONE,
            LoadExclusive { .. } | StoreExclusive { .. } | ReadFloatStatus { .. } | WriteFloatStatus { .. } => NONE,
            Jump | Branch(_) | TableJump { .. } | JumpTo(_) | Label(_) | Goto(_) | GotoIfZero { .. } => NONE,
            Atomic { .. } | Site(_) | Call { .. } | TailCall(_) | Asm(_) | System(_) | Unreachable | Removed => NONE,
        }
    }

    #[inline]
    pub fn for_each_reg(&self, mut visit: impl FnMut(Reg, Role)) {
        { *self }.for_each_reg_mut(|reg, role| visit(*reg, role));
    }

    /// The physical registers that the operation itself writes.
    pub fn written_regs(&self) -> RegSet {
        let (_, mut written) = self.implicit_regs();
        self.for_each_reg(|reg, role| written |= if role == Role::Def { reg.units() } else { RegSet::EMPTY });
        written
    }

    /// The last register that the instruction writes.
    pub fn result(&self) -> Option<Reg> {
        let mut result = None;
        self.for_each_reg(|reg, role| result = (role == Role::Def).then_some(reg).or(result));
        result
    }

    /// Each tied use, with the result that takes its place.
    pub fn ties(&self) -> impl Iterator<Item = (Reg, Reg)> + use<> {
        let (mut tied, mut results) = (SmallVec::<[Reg; 2]>::new(), SmallVec::<[Reg; 2]>::new());
        self.for_each_reg(|reg, role| match role {
            Role::Tied => tied.push(reg),
            Role::Def => results.push(reg),
            Role::Use | Role::LateUse => {}
        });
        tied.into_iter().zip(results)
    }

    /// The same instruction, with its result in `dst`.
    pub fn with_result(mut self, dst: Reg) -> Op {
        self.for_each_reg_mut(|reg, role| *reg = if role == Role::Def { dst } else { *reg });
        self
    }

    /// A move between two registers of one class.
    pub fn copy(dst: Reg, src: Reg) -> Op {
        if dst.class() == Class::Core { Op::Mov { dst, src: Operand::Reg(src) } } else { Op::FloatMove { dst, src } }
    }

    /// A move of anything that a selection can have for an arm.
    pub fn set(dst: Reg, src: Operand) -> Op {
        match src {
            Operand::Reg(src) => Op::copy(dst, src),
            Operand::Imm(value) => Op::Const { dst, value },
            src => Op::Mov { dst, src },
        }
    }

    /// The destination and source of a move between two registers of one class.
    pub fn as_copy(&self) -> Option<(Reg, Reg)> {
        match *self {
            Op::Mov { dst, src: Operand::Reg(src) } | Op::FloatMove { dst, src } if dst.class() == src.class() => {
                Some((dst, src))
            }
            _ => None,
        }
    }
}

impl Inst {
    pub fn setting_flags(self) -> Inst {
        Inst { flags: Flags::Set, ..self }
    }

    pub fn tagged(self, tag: super::Tag) -> Inst {
        Inst { tag, ..self }
    }

    pub fn when(self, cond: Cond) -> Inst {
        Inst { cond, ..self }
    }
}

/// The physical registers, and the flags, that an instruction touches.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    pub reads: RegSet,
    /// What it may write.
    pub writes: RegSet,
    /// What it is certain to overwrite, or to leave without meaning.
    pub kills: RegSet,
}

impl Effects {
    /// What is live before the instruction, given what is live after it.
    pub fn live_before(&self, live_after: RegSet) -> RegSet {
        (live_after - self.kills) | self.reads
    }
}

impl Function {
    /// The effects of `inst` after allocation.
    #[inline]
    pub fn effects(&self, inst: &Inst) -> Effects {
        match self.site_of(inst) {
            Some(site) => inst.effects_with(site.input_regs() | Reg::SP.units(), site.output_regs() | site.clobbers),
            None => inst.effects(),
        }
    }
}

impl Inst {
    /// The effects after allocation, but for the registers of a site, a callee or assembly.
    #[inline]
    pub fn effects(&self) -> Effects {
        let (reads, writes) = self.op.implicit_regs();
        self.effects_with(reads, writes)
    }

    #[inline]
    fn effects_with(&self, mut reads: RegSet, mut writes: RegSet) -> Effects {
        self.op.for_each_reg(|reg, role| *(if role == Role::Def { &mut writes } else { &mut reads }) |= reg.units());
        let flags_if = |condition: bool| if condition { RegSet::FLAGS } else { RegSet::EMPTY };
        let (reads, writes) = (reads | flags_if(self.reads_flags()), writes | flags_if(self.writes_flags()));
        Effects { reads, writes, kills: if self.cond == Cond::Always { writes } else { RegSet::EMPTY } }
    }
}
