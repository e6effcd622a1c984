//! Arithmetic that reports overflow or saturates, on integers of any width.

use smallvec::smallvec;

use super::{Builder, Parts, Sign};
use crate::mir::{BinaryOp, Cond, Reg, Shift};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
}

impl Builder<'_> {
    pub fn wrapping(&mut self, op: Arithmetic, a: &[Reg], b: &[Reg]) -> Parts {
        match op {
            Arithmetic::Add => self.wide_add(a, b),
            Arithmetic::Sub => self.wide_sub(a, b),
            Arithmetic::Mul => self.wide_mul(a, b),
        }
    }

    /// The wrapped result, and whether it differs from the true one.
    pub fn checked(&mut self, op: Arithmetic, sign: Sign, a: &[Reg], b: &[Reg], bits: u32) -> (Parts, Reg) {
        if op != Arithmetic::Mul && bits.is_multiple_of(32) {
            let result = self.wrapping(op, a, b);
            // A sum overflows exactly when taking an operand away again does.
            let (minuend, subtrahend) = if op == Arithmetic::Add { (&*result, b) } else { (a, b) };
            let cond = if sign == Sign::Signed { Cond::Vs } else { Cond::Lo };
            let overflows = self.compare_words(cond, minuend, subtrahend);
            return (result, overflows);
        }
        let exact_words = (if op == Arithmetic::Mul { 2 * bits } else { bits + 1 }).div_ceil(32) as usize;
        let (wide_a, wide_b) = (self.widen(sign, a, bits, exact_words), self.widen(sign, b, bits, exact_words));
        let exact = self.wrapping(op, &wide_a, &wide_b);
        let (result, top) = (Parts::from_slice(&exact[..a.len()]), bits as usize / 32);
        let restored = self.widen(sign, &result, bits, exact_words);
        (result, self.compare_words(Cond::Ne, &exact[top..], &restored[top..]))
    }

    /// A sum or difference that stops at the ends of the type.
    pub fn saturating(&mut self, op: Arithmetic, sign: Sign, a: &[Reg], b: &[Reg], bits: u32) -> Parts {
        if let Some(instruction) = saturating_instruction(op, sign, bits).filter(|_| self.target.has_dsp) {
            return smallvec![self.binary(instruction, a[0], b[0])];
        }
        let (result, overflows) = self.checked(op, sign, a, b, bits);
        let limit = if (op, sign) == (Arithmetic::Sub, Sign::Unsigned) {
            self.wide_int(0, a.len())
        } else {
            self.limit_beyond(sign, a, bits)
        };
        self.select(overflows, &limit, &result)
    }

    /// A left shift that stops at the ends of the type.
    pub fn saturating_shift(&mut self, sign: Sign, value: &[Reg], amount: Reg, bits: u32) -> Parts {
        let shifted = self.wide_shift_by(Shift::Lsl, value, amount);
        let kept = self.normalise(sign, &shifted, bits);
        let back = self.wide_shift_by(if sign == Sign::Signed { Shift::Asr } else { Shift::Lsr }, &kept, amount);
        let (overflows, limit) =
            (self.wide_compare(Cond::Ne, &back, value, bits), self.limit_beyond(sign, value, bits));
        self.select(overflows, &limit, &shifted)
    }

    /// The end of the type on the side of zero where `value` is.
    fn limit_beyond(&mut self, sign: Sign, value: &[Reg], bits: u32) -> Parts {
        if sign == Sign::Unsigned {
            return self.wide_mask(bits, value.len());
        }
        let top = self.normalise(sign, value, bits)[value.len() - 1];
        let signs: Parts = smallvec![self.shift(Shift::Asr, top, 31); value.len()];
        let largest = self.wide_mask(bits - 1, value.len());
        self.each_word(&signs, &largest, Self::xor)
    }

    /// `a` if `cond` holds between the two, else `b`.
    pub fn extremum(&mut self, cond: Cond, sign: Sign, a: &[Reg], b: &[Reg], bits: u32) -> Parts {
        let (a, b) = (self.normalise(sign, a, bits), self.normalise(sign, b, bits));
        if let (&[word], &[bound], Sign::Signed) = (&a[..], &b[..], sign)
            && self.as_int(bound) == Some(0)
        {
            let negative = self.shift(Shift::Asr, word, 31);
            let kept = if cond == Cond::Lt { negative } else { self.xor_int(negative, u32::MAX) };
            return Parts::from_slice(&[self.and(word, kept)]);
        }
        let holds = self.compare_words(cond, &a, &b);
        self.select(holds, &a, &b)
    }
}

/// The DSP instruction whose lowest lane does the job. It needs no extension of its operands.
fn saturating_instruction(op: Arithmetic, sign: Sign, bits: u32) -> Option<BinaryOp> {
    use BinaryOp::*;
    let [add, sub] = match (sign, bits) {
        (Sign::Signed, 8) => [Qadd8, Qsub8],
        (Sign::Signed, 16) => [Qadd16, Qsub16],
        (Sign::Signed, 32) => [Qadd, Qsub],
        (Sign::Unsigned, 8) => [Uqadd8, Uqsub8],
        (Sign::Unsigned, 16) => [Uqadd16, Uqsub16],
        _ => return None,
    };
    Some(if op == Arithmetic::Add { add } else { sub })
}
