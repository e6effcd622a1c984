//! Arithmetic on 32-bit words.

use super::known::low_mask;
use super::{Builder, Sign, Test};
use crate::mir::{AluOp, BinaryOp, Class, Op, Operand, Reach, Reg, Shift, UnaryOp};

impl Builder<'_> {
    pub fn int(&mut self, value: u32) -> Reg {
        self.constant(Class::Core, |dst| Op::Const { dst, value })
    }

    pub fn as_int(&self, reg: Reg) -> Option<u32> {
        self.function.integer(reg)
    }

    pub(super) fn operand(&self, reg: Reg) -> Operand {
        self.as_int(reg).map_or(Operand::Reg(reg), Operand::Imm)
    }

    pub(super) fn alu(&mut self, op: AluOp, lhs: Reg, rhs: Operand) -> Reg {
        self.define(Class::Core, |dst| Op::Alu { op, dst, lhs, rhs })
    }

    pub fn unary(&mut self, op: UnaryOp, src: Reg) -> Reg {
        self.define(src.class(), |dst| Op::Unary { op, dst, src })
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Reg, rhs: Reg) -> Reg {
        self.define(lhs.class(), |dst| Op::Binary { op, dst, lhs, rhs })
    }

    /// Applies `with_constant` if either operand of the commutative `op` is an integer.
    fn commutative(&mut self, op: AluOp, a: Reg, b: Reg, with_constant: fn(&mut Self, Reg, u32) -> Reg) -> Reg {
        match (self.as_int(a), self.as_int(b)) {
            (_, Some(value)) => with_constant(self, a, value),
            (Some(value), _) => with_constant(self, b, value),
            _ => self.alu(op, a, Operand::Reg(b)),
        }
    }

    pub fn add(&mut self, a: Reg, b: Reg) -> Reg {
        self.commutative(AluOp::Add, a, b, Self::add_int)
    }

    /// The sum of two words with no set bit in common.
    pub fn add_disjoint(&mut self, a: Reg, b: Reg) -> Reg {
        let width = 32 - (self.known(a).zeros & self.known(b).zeros).leading_ones();
        let sum = self.add(a, b);
        if self.definition(sum).is_some() && sum != a && sum != b {
            self.assume_extended(Sign::Unsigned, sum, width);
        }
        sum
    }

    pub fn add_int(&mut self, reg: Reg, amount: u32) -> Reg {
        let plus = |offset: i32| offset.wrapping_add(amount.cast_signed());
        match self.function.constant(reg).copied() {
            _ if amount == 0 => reg,
            Some(Op::Const { value, .. }) => self.int(value.wrapping_add(amount)),
            Some(Op::SlotAddress { slot, offset, .. }) => self.slot_address(slot, plus(offset)),
            // A `movw` relocation holds a 16-bit addend.
            Some(Op::Address { symbol, addend, reach: reach @ (Reach::Absolute | Reach::PcRelative), .. })
                if i16::try_from(plus(addend)).is_ok() =>
            {
                self.constant(Class::Core, |dst| Op::Address { dst, symbol, addend: plus(addend), reach })
            }
            _ => self.alu(AluOp::Add, reg, Operand::Imm(amount)),
        }
    }

    pub fn sub(&mut self, a: Reg, b: Reg) -> Reg {
        match (self.as_int(a), self.as_int(b)) {
            (_, Some(value)) => self.add_int(a, value.wrapping_neg()),
            (Some(value), _) => self.subtract_from(value, b),
            _ => self.alu(AluOp::Sub, a, Operand::Reg(b)),
        }
    }

    pub fn subtract_from(&mut self, minuend: u32, reg: Reg) -> Reg {
        match self.as_int(reg) {
            Some(value) => self.int(minuend.wrapping_sub(value)),
            None => self.alu(AluOp::Rsb, reg, Operand::Imm(minuend)),
        }
    }

    pub fn and(&mut self, a: Reg, b: Reg) -> Reg {
        self.commutative(AluOp::And, a, b, Self::and_int)
    }

    pub fn and_int(&mut self, reg: Reg, mask: u32) -> Reg {
        let possible = !self.known(reg).zeros;
        match (self.as_int(reg), self.definition(reg)) {
            (Some(value), _) => self.int(value & mask),
            _ if possible & mask == 0 => self.int(0),
            _ if possible & !mask == 0 => reg,
            (_, Some(Op::Alu { op: AluOp::And, lhs, rhs: Operand::Imm(inner), .. })) => self.and_int(lhs, mask & inner),
            _ => self.alu(AluOp::And, reg, Operand::Imm(mask)),
        }
    }

    pub fn or(&mut self, a: Reg, b: Reg) -> Reg {
        self.commutative(AluOp::Orr, a, b, Self::or_int)
    }

    pub fn or_int(&mut self, reg: Reg, bits: u32) -> Reg {
        match self.as_int(reg) {
            Some(value) => self.int(value | bits),
            None if bits == 0 => reg,
            None if bits == u32::MAX => self.int(bits),
            None => self.alu(AluOp::Orr, reg, Operand::Imm(bits)),
        }
    }

    pub fn xor(&mut self, a: Reg, b: Reg) -> Reg {
        self.commutative(AluOp::Eor, a, b, Self::xor_int)
    }

    pub fn xor_int(&mut self, reg: Reg, bits: u32) -> Reg {
        match self.as_int(reg) {
            Some(value) => self.int(value ^ bits),
            None if bits == 0 => reg,
            None if bits == u32::MAX => self.define(Class::Core, |dst| Op::Mvn { dst, src: Operand::Reg(reg) }),
            None if let Some(opposite) = (bits == 1).then(|| self.opposite(reg)).flatten() => opposite,
            None => self.alu(AluOp::Eor, reg, Operand::Imm(bits)),
        }
    }

    pub fn mul(&mut self, a: Reg, b: Reg) -> Reg {
        match (self.as_int(a), self.as_int(b)) {
            (_, Some(factor)) => self.mul_int(a, factor),
            (Some(factor), _) => self.mul_int(b, factor),
            _ => self.binary(BinaryOp::Mul, a, b),
        }
    }

    /// A factor of the form (2ⁿ ± 1) × 2ᵐ takes an addition and a shift, which its user can often absorb.
    pub fn mul_int(&mut self, reg: Reg, factor: u32) -> Reg {
        if let Some(value) = self.as_int(reg).or((factor == 0).then_some(0)) {
            return self.int(value.wrapping_mul(factor));
        }
        let (scale, odd) = (factor.trailing_zeros(), factor >> factor.trailing_zeros());
        let shifted = |power: u32| Operand::Shifted(reg, Shift::Lsl, power.ilog2() as u8);
        let product = match odd {
            1 => reg,
            // A shift takes an instruction of its own there, and a product takes no longer.
            _ if self.is_thumb1() && factor != u32::MAX => {
                let factor = self.int(factor);
                return self.binary(BinaryOp::Mul, reg, factor);
            }
            _ if (odd - 1).is_power_of_two() => self.alu(AluOp::Add, reg, shifted(odd - 1)),
            _ if odd.wrapping_add(1).is_power_of_two() => self.alu(AluOp::Rsb, reg, shifted(odd + 1)),
            _ if factor.wrapping_neg().is_power_of_two() => {
                let magnitude = self.shift(Shift::Lsl, reg, scale);
                return self.subtract_from(0, magnitude);
            }
            _ => {
                let factor = self.int(factor);
                return self.binary(BinaryOp::Mul, reg, factor);
            }
        };
        self.shift(Shift::Lsl, product, scale)
    }

    /// The low and high words of a product.
    pub fn mul_long(&mut self, sign: Sign, lhs: Reg, rhs: Reg) -> [Reg; 2] {
        if self.as_int(lhs) == Some(0) || self.as_int(rhs) == Some(0) {
            return [self.int(0); 2];
        }
        if self.is_thumb1() {
            let [lhs, rhs] = [lhs, rhs].map(|word| self.widen(sign, &[word], 32, 2));
            let product = self.wide_mul(&lhs, &rhs);
            return [product[0], product[1]];
        }
        let high = self.fresh(Class::Core);
        [self.define(Class::Core, |low| Op::MulLong { signed: sign == Sign::Signed, low, high, lhs, rhs }), high]
    }

    /// `acc + product` in one instruction, if `product` comes from a long multiplication in this block.
    pub(super) fn accumulate(&mut self, acc: &[Reg], product: &[Reg]) -> Option<[Reg; 2]> {
        let (acc, Op::MulLong { signed, low, high, lhs, rhs }) = (acc.try_into().ok()?, self.definition(product[0])?)
        else {
            return None;
        };
        let is_near = self.notes[low.id()].position.is_some_and(|(block, _)| block == self.block);
        (is_near && product == [low, high]).then(|| {
            let dst = [self.fresh(Class::Core), self.fresh(Class::Core)];
            self.emit(Op::MulLongAcc { signed, dst, acc, lhs, rhs });
            dst
        })
    }

    /// A shift by any amount. As in the hardware, one by 32 or more leaves nothing of the value.
    pub fn shift(&mut self, shift: Shift, reg: Reg, amount: u32) -> Reg {
        let amount = match shift {
            Shift::Lsl | Shift::Lsr if amount >= 32 => return self.int(0),
            Shift::Asr => amount.min(31),
            _ => amount % 32,
        } as u8;
        match self.as_int(reg) {
            _ if amount == 0 => reg,
            Some(value) => self.int(shift.apply(value, amount)),
            None if shift.apply(!self.known(reg).zeros, amount) == 0 => self.int(0),
            None => self.define(Class::Core, |dst| Op::Mov { dst, src: Operand::Shifted(reg, shift, amount) }),
        }
    }

    /// A shift by the low byte of `amount`.
    pub fn shift_by(&mut self, shift: Shift, reg: Reg, amount: Reg) -> Reg {
        match self.as_int(amount) {
            Some(amount) => self.shift(shift, reg, amount & 0xff),
            None if self.as_int(reg) == Some(0) => reg,
            None => self.define(Class::Core, |dst| Op::Mov { dst, src: Operand::ShiftedBy(reg, shift, amount) }),
        }
    }

    /// The extension of the low `bits` bits of `reg` to a word.
    pub fn extend(&mut self, sign: Sign, reg: Reg, bits: u32) -> Reg {
        match (sign, self.as_int(reg)) {
            _ if self.is_extended(sign, reg, bits) => reg,
            (Sign::Unsigned, _) => self.and_int(reg, low_mask(bits)),
            (Sign::Signed, Some(value)) => self.int(Shift::Asr.apply(value << (32 - bits), 32 - bits as u8)),
            (Sign::Signed, None) if bits == 1 && matches!(self.test_of(reg), Some(Test::Words(..))) => {
                let (ones, zero) = (self.int(u32::MAX), self.int(0));
                self.select_word(reg, ones, zero)
            }
            (Sign::Signed, None) if bits == 1 && self.is_extended(Sign::Unsigned, reg, 1) => self.subtract_from(0, reg),
            (Sign::Signed, None) => self.define(Class::Core, |dst| Op::BitExtract {
                signed: true,
                dst,
                src: reg,
                lsb: 0,
                width: bits as u8,
            }),
        }
    }
}
