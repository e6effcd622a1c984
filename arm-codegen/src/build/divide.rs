//! Division: by multiplication for a constant, else by the hardware, a helper or, beyond 64 bits, a loop.

use smallvec::smallvec;

use super::{Builder, Parts, Scalar, Sign};
use crate::mir::{BinaryOp, Cond, Edge, Reg, Runtime, Shift};

/// Which result of a division is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    Quotient,
    Remainder,
}

/// A recent division, whose other result comes cheaply.
pub struct Done {
    operands: (Sign, Parts, Parts),
    quotient: Parts,
    remainder: Option<Parts>,
}

/// How many divisions are remembered.
const MEMORY: usize = 8;

impl Builder<'_> {
    /// Divides two `bits`-wide integers.
    pub fn divide(&mut self, wanted: Division, sign: Sign, lhs: &[Reg], rhs: &[Reg], bits: u32) -> Parts {
        let operands = (sign, Parts::from_slice(lhs), Parts::from_slice(rhs));
        let (lhs, rhs) = (self.normalise(sign, lhs, bits), self.normalise(sign, rhs, bits));
        let is_positive = |value: &[Reg]| self.is_extended(Sign::Unsigned, value[value.len() - 1], 31);
        let sign = if is_positive(&lhs) && is_positive(&rhs) { Sign::Unsigned } else { sign };
        if let Some(power) = self.power_of_two(sign, &rhs) {
            return self.divide_by_power(wanted, sign, &lhs, power);
        }
        let earlier = self.divisions.iter().rev().take(MEMORY).find(|done| done.operands == operands);
        let (quotient, remainder) = match earlier {
            Some(done) => (done.quotient.clone(), done.remainder.clone()),
            None => self.divide_anew(wanted, sign, &lhs, &rhs),
        };
        self.divisions.push(Done { operands, quotient: quotient.clone(), remainder: remainder.clone() });
        match (wanted, remainder) {
            (Division::Quotient, _) => quotient,
            (Division::Remainder, Some(remainder)) => remainder,
            (Division::Remainder, None) => {
                let whole = self.wide_mul(&quotient, &rhs);
                self.wide_sub(&lhs, &whole)
            }
        }
    }

    /// The exponent, if `value` is a positive power of two.
    fn power_of_two(&self, sign: Sign, value: &[Reg]) -> Option<u32> {
        let mut words = (0..).zip(value).filter(|&(_, &word)| self.as_int(word) != Some(0));
        let ((index, &word), None) = (words.next()?, words.next()) else { return None };
        let power = 32 * index + self.as_int(word).filter(|word| word.is_power_of_two())?.ilog2();
        (sign == Sign::Unsigned || power + 1 < 32 * value.len() as u32).then_some(power)
    }

    fn divide_by_power(&mut self, wanted: Division, sign: Sign, lhs: &[Reg], power: u32) -> Parts {
        let (words, mask) = (lhs.len(), self.wide_mask(power, lhs.len()));
        if sign == Sign::Unsigned {
            return match wanted {
                Division::Quotient => self.wide_shift(Shift::Lsr, lhs, power),
                Division::Remainder => self.each_word(lhs, &mask, Self::and),
            };
        }
        // A negative dividend gets the divisor less one added, so that the shift rounds towards zero.
        let signs = if power == 1 { lhs[words - 1] } else { self.shift(Shift::Asr, lhs[words - 1], 31) };
        let signs: Parts = smallvec![signs; words];
        let bias = self.wide_shift(Shift::Lsr, &signs, 32 * words as u32 - power);
        let biased = self.wide_add(lhs, &bias);
        if wanted == Division::Quotient {
            return self.wide_shift(Shift::Asr, &biased, power);
        }
        let kept: Parts = mask.iter().map(|&word| self.xor_int(word, u32::MAX)).collect();
        let whole = self.each_word(&biased, &kept, Self::and);
        self.wide_sub(lhs, &whole)
    }

    /// The quotient of a division that is known to leave nothing over, if `divisor` makes that simple.
    pub fn divide_exactly(&mut self, sign: Sign, lhs: Reg, divisor: Reg) -> Option<Reg> {
        let divisor = self.as_int(divisor).filter(|&divisor| divisor != 0)?;
        let (shift, twos) = (if sign == Sign::Signed { Shift::Asr } else { Shift::Lsr }, divisor.trailing_zeros());
        let odd = shift.apply(divisor, twos as u8);
        // Each step of Newton's method doubles the number of right bits in the inverse modulo 2³².
        let inverse = (0..4).fold(odd, |guess, _| guess.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(guess))));
        let reduced = self.shift(shift, lhs, twos);
        Some(self.mul_int(reduced, inverse))
    }

    /// The quotient, and the remainder if it comes for free.
    fn divide_anew(&mut self, wanted: Division, sign: Sign, lhs: &[Reg], rhs: &[Reg]) -> (Parts, Option<Parts>) {
        let pick = |unsigned, signed| if sign == Sign::Signed { signed } else { unsigned };
        let helper = match (lhs, rhs) {
            (&[lhs], &[rhs]) if let Some(quotient) = self.divide_inline(sign, lhs, rhs) => {
                return (smallvec![quotient], None);
            }
            ([_], _) if wanted == Division::Quotient => {
                let args = [(Scalar::WORD, lhs), (Scalar::WORD, rhs)];
                return (self.call_helper(pick(Runtime::Uidiv, Runtime::Idiv), &args, &[Scalar::WORD]), None);
            }
            ([_], _) => pick(Runtime::Uidivmod, Runtime::Idivmod),
            ([_, _], _) => pick(Runtime::Uldivmod, Runtime::Ldivmod),
            _ => return (self.divide_long(sign, lhs, rhs), None),
        };
        let scalar = Scalar::Int(32 * lhs.len() as u32);
        let both = self.call_helper(helper, &[(scalar, lhs), (scalar, rhs)], &[scalar; 2]);
        let (quotient, remainder) = both.split_at(lhs.len());
        (quotient.into(), Some(remainder.into()))
    }

    fn divide_inline(&mut self, sign: Sign, lhs: Reg, rhs: Reg) -> Option<Reg> {
        let has_divide = self.target.has_divide(self.function.isa);
        let divisor = self
            .as_int(rhs)
            .filter(|_| !(self.function.is_minimal || self.is_thumb1() || has_divide && self.function.counts_bytes()));
        match (sign, divisor) {
            (Sign::Unsigned, Some(divisor @ 3..)) => Some(self.divide_unsigned_by(lhs, divisor)),
            (Sign::Signed, Some(divisor))
                if !divisor.cast_signed().unsigned_abs().is_power_of_two() && divisor != 0 =>
            {
                Some(self.divide_signed_by(lhs, divisor.cast_signed()))
            }
            (Sign::Unsigned, _) => has_divide.then(|| self.binary(BinaryOp::Udiv, lhs, rhs)),
            (Sign::Signed, _) => has_divide.then(|| self.binary(BinaryOp::Sdiv, lhs, rhs)),
        }
    }

    fn divide_unsigned_by(&mut self, lhs: Reg, divisor: u32) -> Reg {
        let width = 32 - self.known(lhs).zeros.leading_ones();
        let (factor, shift) = reciprocal(divisor, width);
        let low_factor = self.int(factor as u32);
        let [_, high] = self.mul_long(Sign::Unsigned, lhs, low_factor);
        if factor >> 32 == 0 {
            return self.shift(Shift::Lsr, high, shift);
        }
        // The factor's 33rd bit adds the dividend once more. Halving first keeps that sum within a word.
        let rest = self.sub(lhs, high);
        let half = self.shift(Shift::Lsr, rest, 1);
        let sum = self.add(high, half);
        self.shift(Shift::Lsr, sum, shift - 1)
    }

    fn divide_signed_by(&mut self, lhs: Reg, divisor: i32) -> Reg {
        let (factor, shift) = reciprocal(divisor.unsigned_abs(), 31);
        let signed_factor = self.int(factor as u32);
        let mut high = if self.target.has_dsp {
            self.binary(BinaryOp::Smmul, lhs, signed_factor)
        } else {
            self.mul_long(Sign::Signed, lhs, signed_factor)[1]
        };
        if factor >> 31 != 0 {
            high = self.add(high, lhs);
        }
        let (floor, signs) = (self.shift(Shift::Asr, high, shift), self.shift(Shift::Asr, lhs, 31));
        if divisor > 0 { self.sub(floor, signs) } else { self.sub(signs, floor) }
    }

    /// Long division, one bit in each turn of a loop.
    fn divide_long(&mut self, sign: Sign, lhs: &[Reg], rhs: &[Reg]) -> Parts {
        let words = lhs.len();
        if sign == Sign::Signed {
            let (dividend, divisor) = (self.absolute(lhs), self.absolute(rhs));
            let magnitude = self.divide_long(Sign::Unsigned, &dividend, &divisor);
            let signs_differ = self.xor(lhs[words - 1], rhs[words - 1]);
            return self.negate_if_sign(&magnitude, signs_differ);
        }
        // The dividend leaves the low words at their top, for the remainder above, as the quotient enters below.
        let mut start = self.widen(sign, lhs, 32 * words as u32, 2 * words + 1);
        let divisor = self.widen(sign, rhs, 32 * words as u32, words + 1);
        start.push(self.int(32 * words as u32));
        let ((turn, state), done) = (self.block_taking(&start), self.new_block());
        self.jump(Edge::passing(turn, &start));
        self.switch_to(turn);
        let doubled = self.wide_shift(Shift::Lsl, &state[..=2 * words], 1);
        let (quotient, remainder) = doubled.split_at(words);
        let (fits, reduced) = (self.compare_words(Cond::Hs, remainder, &divisor), self.wide_sub(remainder, &divisor));
        let mut next = Parts::from_slice(quotient);
        next[0] = self.or(next[0], fits);
        next.extend(self.select(fits, &reduced, remainder));
        next.push(self.add_int(state[2 * words + 1], u32::MAX));
        let has_more = self.compare_int(Cond::Ne, next[2 * words + 1], 0);
        self.branch(has_more, Edge::passing(turn, &next), Edge::to(done));
        self.switch_to(done);
        next[..words].into()
    }

    /// The magnitude of a signed integer that fills its words.
    pub fn absolute(&mut self, value: &[Reg]) -> Parts {
        let &[word] = value else { return self.negate_if_sign(value, value[value.len() - 1]) };
        let (negated, is_negative) = (self.subtract_from(0, word), self.compare_int(Cond::Lt, word, 0));
        self.select(is_negative, &[negated], value)
    }

    /// `value`, negated if the word `decider` is negative.
    pub(super) fn negate_if_sign(&mut self, value: &[Reg], decider: Reg) -> Parts {
        let signs: Parts = smallvec![self.shift(Shift::Asr, decider, 31); value.len()];
        let flipped = self.each_word(value, &signs, Self::xor);
        self.wide_sub(&flipped, &signs)
    }
}

/// The factor and the smallest shift for which `x / divisor == x * factor >> (32 + shift)` for all `x` up to 2^`width`,
/// by Granlund and Montgomery's bound on the error of rounding the reciprocal up.
fn reciprocal(divisor: u32, width: u32) -> (u64, u32) {
    let divisor = u128::from(divisor);
    let factor = |shift: u32| (1u128 << (32 + shift)) / divisor + 1;
    let is_exact = |&shift: &u32| factor(shift) * divisor - (1 << (32 + shift)) <= 1 << (32 + shift - width);
    let shift = (0..32).find(is_exact).unwrap_or(32);
    (factor(shift) as u64, shift)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_reciprocal_divides(divisor in prop_oneof![3..2000u32, 3..=u32::MAX], multiple: u32) {
            let (factor, shift) = super::reciprocal(divisor, 32);
            let whole = multiple / divisor * divisor;
            for x in [whole, whole.wrapping_sub(1), u32::MAX] {
                prop_assert_eq!((u128::from(x) * u128::from(factor)) >> (32 + shift), u128::from(x / divisor));
            }
        }
    }
}
