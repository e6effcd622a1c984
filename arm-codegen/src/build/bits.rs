//! Counting, reversing and rotating the bits of integers of any width.

use smallvec::smallvec;

use super::{Builder, Division, Parts, Scalar, Sign};
use crate::mir::{Cond, Reg, Runtime, Shift, UnaryOp};

impl Builder<'_> {
    pub fn count_ones(&mut self, value: &[Reg], bits: u32) -> Reg {
        let mut total = self.int(0);
        for word in self.normalise(Sign::Unsigned, value, bits) {
            // Sums of two, four and eight neighbouring bits; the product then adds up the bytes.
            let odd = self.shifted_and(word, 1, 0x5555_5555);
            let pairs = self.sub(word, odd);
            let (low, high) = (self.and_int(pairs, 0x3333_3333), self.shifted_and(pairs, 2, 0x3333_3333));
            let nibbles = self.add(low, high);
            let upper = self.shift(Shift::Lsr, nibbles, 4);
            let sums = self.add(nibbles, upper);
            let bytes = self.and_int(sums, 0x0f0f_0f0f);
            let product = self.mul_int(bytes, 0x0101_0101);
            let count = self.shift(Shift::Lsr, product, 24);
            total = self.add(total, count);
        }
        total
    }

    fn shifted_and(&mut self, word: Reg, amount: u32, mask: u32) -> Reg {
        let shifted = self.shift(Shift::Lsr, word, amount);
        self.and_int(shifted, mask)
    }

    pub fn count_leading_zeros(&mut self, value: &[Reg], bits: u32) -> Reg {
        let words = self.normalise(Sign::Unsigned, value, bits);
        let count = self.first_set_bit(words.iter().copied());
        self.add_int(count, bits.wrapping_sub(32 * value.len() as u32))
    }

    pub fn count_trailing_zeros(&mut self, value: &[Reg], bits: u32) -> Reg {
        let mut words = Parts::from_slice(value);
        if !bits.is_multiple_of(32) {
            // A bit just above the top one stops the count.
            words[value.len() - 1] = self.or_int(value[value.len() - 1], 1 << (bits % 32));
        }
        if self.is_thumb1() {
            // Taking one away sets just the bits below the lowest set one, which are then counted from above.
            let (one, total) = (self.wide_int(1, words.len()), 32 * words.len() as u32);
            let (less, inverse): (_, Parts) =
                (self.wide_sub(&words, &one), words.iter().map(|&word| self.xor_int(word, u32::MAX)).collect());
            let below = self.each_word(&less, &inverse, Self::and);
            let above = self.first_set_bit(below.into_iter());
            return self.subtract_from(total, above);
        }
        let reversed = self.reverse_words(UnaryOp::Rbit, &words);
        self.first_set_bit(reversed.into_iter())
    }

    /// How many zeros lie above the highest set bit of `words`, which come least significant first.
    fn first_set_bit(&mut self, words: impl Iterator<Item = Reg>) -> Reg {
        let mut count = None;
        for word in words {
            let own = self.leading_zeros(word);
            count = Some(count.map_or(own, |below| {
                let (further, is_zero) = (self.add_int(below, 32), self.compare_int(Cond::Eq, word, 0));
                self.select_word(is_zero, further, own)
            }));
        }
        count.unwrap_or_else(|| self.int(0))
    }

    fn leading_zeros(&mut self, word: Reg) -> Reg {
        if !self.is_thumb1() {
            return self.unary(UnaryOp::Clz, word);
        }
        // The helper's result for zero is not defined.
        let count = self.call_helper(Runtime::Clz, &[(Scalar::WORD, &[word])], &[Scalar::WORD])[0];
        let (is_zero, all) = (self.compare_int(Cond::Eq, word, 0), self.int(32));
        self.select_word(is_zero, all, count)
    }

    fn reverse_word(&mut self, op: UnaryOp, word: Reg) -> Reg {
        if op != UnaryOp::Rbit || !self.is_thumb1() {
            return self.unary(op, word);
        }
        let bytes = self.unary(UnaryOp::Rev, word);
        [(4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)].into_iter().fold(bytes, |word, (distance, mask)| {
            let (lowered, lower) = (self.shifted_and(word, distance, mask), self.and_int(word, mask));
            let raised = self.shift(Shift::Lsl, lower, distance);
            self.or(lowered, raised)
        })
    }

    fn reverse_words(&mut self, op: UnaryOp, value: &[Reg]) -> Parts {
        value.iter().rev().map(|&word| self.reverse_word(op, word)).collect()
    }

    /// Reverses the bytes (`Rev`) or the bits (`Rbit`) of an integer.
    pub fn reverse(&mut self, op: UnaryOp, value: &[Reg], bits: u32) -> Parts {
        if (op, bits) == (UnaryOp::Rev, 16) {
            return smallvec![self.unary(UnaryOp::Rev16, value[0])];
        }
        let reversed = self.reverse_words(op, value);
        self.wide_shift(Shift::Lsr, &reversed, 32 * value.len() as u32 - bits)
    }

    /// Shifts the integer made of `high` and `low`, and keeps the half that the shift moves towards.
    pub fn funnel_shift(&mut self, shift: Shift, [high, low, amount]: [&[Reg]; 3], bits: u32) -> Parts {
        if bits == 32 && high == low {
            let right = if shift == Shift::Lsl { self.subtract_from(0, amount[0]) } else { amount[0] };
            return smallvec![self.shift_by(Shift::Ror, low[0], right)];
        }
        let amount = if bits.is_power_of_two() {
            self.and_int(amount[0], bits - 1)
        } else {
            let width = self.wide_int(bits, amount.len());
            self.divide(Division::Remainder, Sign::Unsigned, amount, &width, bits)[0]
        };
        let low = self.normalise(Sign::Unsigned, low, bits);
        let (near, far, back) = if shift == Shift::Lsl { (high, &*low, Shift::Lsr) } else { (&*low, high, Shift::Lsl) };
        let kept = self.wide_shift_by(shift, near, amount);
        let entering = if let Some(amount) = self.as_int(amount) {
            self.wide_shift(back, far, bits - amount)
        } else {
            // In two steps, because one shift cannot go the whole width.
            let (first_step, rest) = (self.wide_shift(back, far, 1), self.subtract_from(bits - 1, amount));
            self.wide_shift_by(back, &first_step, rest)
        };
        self.each_word(&kept, &entering, Self::or)
    }
}
