//! Makes random instructions that the machine IR allows in a listing.

use fastrand::Rng;

use crate::mir::*;
use crate::target::Isa;

pub const CONDITIONS: [Cond; 14] = {
    use Cond::*;
    [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le]
};

pub struct Generator {
    pub dice: Rng,
    pub isa: Isa,
}

impl Generator {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.dice.usize(..choices.len())]
    }

    /// Few registers are likely, so that operands often coincide.
    pub fn core(&mut self) -> Reg {
        let bound = self.pick(&[2, 8, 14]);
        Some(Reg::core(self.dice.u32(..bound))).filter(|&reg| reg != Reg::SP).unwrap_or(Reg::LR)
    }

    fn distinct<const N: usize>(&mut self) -> [Reg; N] {
        self.until(|it| [(); N].map(|()| it.core()), |regs| regs.iter().copied().collect::<RegSet>().len() == N as u32)
    }

    fn base(&mut self) -> Reg {
        if self.dice.u8(..5) == 0 { Reg::SP } else { self.core() }
    }

    pub fn reg(&mut self, class: Class) -> Reg {
        match class {
            Class::Core => self.core(),
            Class::Single => Reg::single(self.dice.u32(..32)),
            Class::Double => Reg::double(self.dice.u32(..16)),
        }
    }

    fn pair(&mut self) -> [Reg; 2] {
        let even = 2 * self.dice.u32(..6);
        if self.isa == Isa::Thumb { self.distinct() } else { [even, even + 1].map(Reg::core) }
    }

    fn until<T>(&mut self, make: impl Fn(&mut Self) -> T, accept: impl Fn(&T) -> bool) -> T {
        std::iter::repeat_with(|| make(self)).find(accept).unwrap()
    }

    /// Often at the edge of some field's range.
    pub fn number(&mut self) -> u32 {
        let (byte, bits) = (self.dice.u32(..256), self.dice.u32(..13));
        match self.dice.u8(..6) {
            0 => byte.rotate_left(self.dice.u32(..32)),
            1 => byte * self.pick(&[0x0001_0001, 0x0100_0100, 0x0101_0101]),
            2 => (1u32 << bits).saturating_sub(self.pick(&[0, 1, 2, 4])),
            3 => 4 * self.dice.u32(..1 << bits),
            _ => self.dice.u32(..1 << bits),
        }
    }

    fn offset(&mut self, fits: impl Fn(i32) -> bool) -> i32 {
        self.until(|it| it.number().cast_signed().wrapping_mul(it.pick(&[1, 1, -1])), |&offset| fits(offset))
    }

    fn operand(&mut self, shifts_by_register: bool, fits: impl Fn(u32) -> bool) -> Operand {
        let shift = self.pick(&[Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror]);
        match self.dice.u8(..6) {
            0 | 1 => Operand::Imm(self.until(Self::number, |&value| fits(value))),
            2 => Operand::Shifted(self.core(), shift, self.dice.u8(1..32)),
            3 if shifts_by_register => Operand::ShiftedBy(self.core(), shift, self.core()),
            _ => Operand::Reg(self.core()),
        }
    }

    fn address(&mut self, width: Width, value: Reg) -> Address {
        let (isa, base, shift) = (self.isa, self.base(), self.pick(&[0, 0, 1, 2, 3, 17]));
        match self.dice.u8(..4) {
            0 if isa.fits_index(width, shift) => Address::Indexed { base, index: self.core(), shift },
            1 if isa.fits_update(width, 4) && base != value && base != Reg::SP => {
                let offset = self.offset(|offset| isa.fits_update(width, offset)) as i16;
                Address::Update { base, updated: base, offset, step: self.pick(&[Step::Before, Step::After]) }
            }
            _ => Address::Offset { base, offset: self.offset(|offset| isa.fits_offset(width, offset)) },
        }
    }

    fn list(&mut self, at_least: u32, without: RegSet) -> RegList {
        let mask = self.pick(&[0x00ff, 0x40ff, 0x5fff]) & !without.core_list().0;
        RegList(self.until(|it| it.dice.u16(..) & it.dice.u16(..) & mask, |regs| regs.count_ones() >= at_least))
    }

    /// An instruction that goes on to the next.
    pub fn inst(&mut self) -> Inst {
        let op = match self.dice.u8(..8) {
            0..3 => self.data_processing(),
            3 | 4 => self.memory(),
            5 => self.float(),
            6 => self.multiply(),
            _ => self.other(),
        };
        let may_set_flags = match op {
            Op::Alu { dst: Reg::SP, .. }
            | Op::Mov { dst: Reg::SP, .. }
            | Op::Mov { src: Operand::Reg(Reg::SP), .. } => false,
            Op::Alu { rhs: Operand::Imm(value), .. } => self.isa.fits_modified(value),
            _ => matches!(op, Op::Alu { .. } | Op::Mov { .. } | Op::Mvn { .. }),
        };
        let flags = self.pick(&[Flags::Keep, Flags::Dead, if may_set_flags { Flags::Set } else { Flags::Dead }]);
        let is_conditional = self.dice.u8(..4) == 0 && !matches!(op, Op::System(_) | Op::Preload { .. });
        Inst { flags, cond: if is_conditional { self.pick(&CONDITIONS) } else { Cond::Always }, ..op.into() }
    }

    /// An instruction that writes pc from a register or from memory.
    pub fn jump(&mut self) -> Op {
        match self.dice.u8(..3) {
            0 => Op::JumpTo(self.core()),
            1 => Op::Pop(RegList(self.list(0, Reg::LR.units()).0 | Reg::PC.units().core_list().0)),
            _ => Op::Call { callee: Callee::Indirect(self.core()), pad: None },
        }
    }

    fn data_processing(&mut self) -> Op {
        use AluOp::*;
        let (isa, dst, lhs) = (self.isa, self.core(), self.core());
        let is_a32 = isa == Isa::A32;
        match self.dice.u8(..12) {
            0 | 1 => Op::Mov { dst, src: self.operand(true, |value| isa.fits_modified(value)) },
            2 => Op::Mvn { dst, src: self.operand(is_a32, |value| isa.fits_modified(value)) },
            3 | 4 => {
                let op = self.pick(&[CompareOp::Cmp, CompareOp::Cmn, CompareOp::Tst]);
                Op::Compare { op, lhs, rhs: self.operand(is_a32, |value| isa.fits_modified(value)) }
            }
            5 => {
                let op = self.pick(&[Add, Sub]);
                let immediate =
                    Operand::Imm(self.until(Self::number, |&value| value < 4096 && isa.fits_alu(op, value)));
                Op::Alu {
                    op,
                    dst: self.pick(&[dst, Reg::SP]),
                    lhs: Reg::SP,
                    rhs: self.pick(&[immediate, Operand::Reg(lhs)]),
                }
            }
            6 => self.pick(&[Op::copy(dst, Reg::SP), Op::copy(Reg::SP, lhs)]),
            _ => {
                let op =
                    self.pick(&[And, Eor, Sub, Sub, Rsb, Add, Add, Adc, Sbc, Orr, Bic, if is_a32 { Rsc } else { Orn }]);
                // An assembler may turn the subtraction of -1 into an addition.
                Op::Alu {
                    op,
                    dst,
                    lhs,
                    rhs: self.operand(is_a32, |value| isa.fits_alu(op, value) && value != u32::MAX),
                }
            }
        }
    }

    fn memory(&mut self) -> Op {
        use Width::*;
        let (isa, access, update) = (self.isa, self.pick(&[Access::Aligned, Access::Unaligned]), self.dice.bool());
        let (base, pair, bytes) = (self.core(), self.pair(), self.pick(&[1, 2, 4, 8]));
        let exclusive = if bytes == 8 { pair } else { [pair[0]; 2] };
        let moved = if update { base.units() } else { RegSet::EMPTY };
        match self.dice.u8(..16) {
            0 => Op::LoadPair { dst: pair, base: self.base(), offset: self.offset(|it| isa.fits_pair_offset(it)) },
            1 => Op::StorePair { src: pair, base: self.base(), offset: self.offset(|it| isa.fits_pair_offset(it)) },
            2 => Op::LoadMultiple { regs: self.list(2, moved), base, update },
            3 => Op::StoreMultiple { regs: self.list(2, moved), base, update },
            4 => Op::LoadExclusive { bytes, dst: exclusive, base },
            5 => {
                let status = self.until(Self::core, |reg| *reg != base && !pair.contains(reg));
                Op::StoreExclusive { bytes, status, src: exclusive, base }
            }
            6 => Op::Push(self.list(1, RegSet::EMPTY)),
            7 => Op::Pop(self.list(1, RegSet::EMPTY)),
            8..12 => {
                let width = self.pick(&[U8, S8, U16, S16, Word, Word, Single, Double]);
                let dst = self.reg(width.class());
                Op::Load { width, dst, address: self.address(width, dst), access }
            }
            _ => {
                let width = self.pick(&[U8, U16, Word, Word, Single, Double]);
                let src = self.reg(width.class());
                Op::Store { width, src, address: self.address(width, src), access }
            }
        }
    }

    fn float(&mut self) -> Op {
        use {BinaryOp::*, MulAccOp::*, UnaryOp::*};
        let (class, other) = self.pick(&[(Class::Single, Class::Double), (Class::Double, Class::Single)]);
        let [dst, lhs, rhs, single, double] =
            [class, class, class, Class::Single, Class::Double].map(|it| self.reg(it));
        let ([low, high], first) = (self.distinct(), self.dice.u8(..16));
        let run = DoubleRun { first, count: self.dice.u8(1..=16 - first) };
        let value = f64::from(self.dice.i8(16..32) * self.pick(&[1, -1])) * 2f64.powi(self.dice.i32(-7..=0));
        let bits =
            if class == Class::Double { [0, (value.to_bits() >> 32) as u32] } else { [(value as f32).to_bits(), 0] };
        let choices = [
            Op::Unary { op: self.pick(&[FNeg, FAbs, FSqrt]), dst, src: lhs },
            Op::Unary { op: FResize, dst, src: self.reg(other) },
            Op::Unary { op: self.pick(&[SignedToFloat, UnsignedToFloat]), dst, src: single },
            Op::Unary { op: self.pick(&[FloatToSigned, FloatToUnsigned]), dst: single, src: lhs },
            Op::Binary { op: self.pick(&[FAdd, FSub, FMul, FDiv]), dst, lhs, rhs },
            Op::MulAcc { op: self.pick(&[FMla, Fma]), dst, lhs, rhs, acc: dst },
            Op::FloatConst { dst, bits },
            Op::FloatMove { dst, src: lhs },
            Op::FloatMove { dst: single, src: low },
            Op::FloatMove { dst: low, src: single },
            Op::SplitDouble { low, high, src: double },
            Op::JoinDouble { dst: double, low, high },
            Op::FloatCompare { lhs, rhs: self.dice.bool().then_some(rhs) },
            Op::FloatPush(run),
            Op::FloatPop(run),
            Op::ReadFloatStatus { dst: low },
            Op::WriteFloatStatus { src: low },
        ];
        self.pick(&choices)
    }

    fn multiply(&mut self) -> Op {
        use BinaryOp::*;
        let ([dst, high], lhs, rhs, acc) = (self.distinct(), self.core(), self.core(), self.core());
        let lanes = [Uadd8, Uadd16, Usub8, Usub16, Qadd8, Qadd16, Qsub8, Qsub16, Uqadd8, Uqadd16, Uqsub8, Uqsub16];
        let choices = [
            Op::Binary { op: Mul, dst, lhs, rhs },
            Op::Binary { op: self.pick(&[Sdiv, Udiv, Smmul, Smulbb, Smultb, Smultt, Qadd, Qsub]), dst, lhs, rhs },
            Op::Binary { op: self.pick(&lanes), dst, lhs, rhs },
            Op::MulAcc {
                op: self.pick(&[MulAccOp::Mla, MulAccOp::Mls, MulAccOp::Smlabb, MulAccOp::Smlatb, MulAccOp::Smlatt]),
                dst,
                lhs,
                rhs,
                acc,
            },
            Op::MulLong { signed: self.dice.bool(), low: dst, high, lhs, rhs },
            Op::MulLongAcc { signed: self.dice.bool(), dst: [dst, high], acc: [dst, high], lhs, rhs },
        ];
        self.pick(&choices)
    }

    fn other(&mut self) -> Op {
        use {SystemOp::*, UnaryOp::*};
        let (dst, lhs, src, signed, lsb) =
            (self.core(), self.core(), self.core(), self.dice.bool(), self.dice.u8(..32));
        let (width, rotate) = (self.dice.u8(1..=32 - lsb), self.pick(&[0, 0, 8, 16, 24]));
        let from = self.pick(&[Width::U8, Width::S8, Width::U16, Width::S16]);
        let (option, hint) = (self.dice.u8(..16), self.dice.u8(..5));
        let choices = [
            Op::Unary { op: self.pick(&[Clz, Rbit, Rev, Rev16]), dst, src },
            Op::Extend { from, dst, src, rotate },
            Op::ExtendAdd { from, dst, lhs, src, rotate },
            Op::BitExtract { signed, dst, src, lsb, width },
            Op::BitInsert { dst, base: dst, src, lsb, width },
            Op::BitClear { dst, base: dst, lsb, width },
            Op::Saturate { signed, dst, src, bits: lsb + u8::from(signed) },
            Op::Const { dst, value: self.dice.u16(..).into() },
            Op::System(self.pick(&[Dmb(option), Dsb(option), Isb(option), Clrex, Hint(hint), Trap, Breakpoint])),
            Op::Preload { base: src },
            Op::ThreadPointer { dst },
        ];
        self.pick(&choices)
    }
}
