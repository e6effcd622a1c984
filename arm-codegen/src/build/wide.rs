//! Arithmetic on integers of any width, a word at a time. The operands of one operation have equally many words.

use smallvec::smallvec;

use super::condition::Test;
use super::{Builder, Parts, Scalar, Sign};
use crate::mir::{AluOp, Class, Cond, Inst, Op, Operand, Reg, Runtime, Shift};

impl Builder<'_> {
    /// An integer of `words` words with the value `low`.
    pub fn wide_int(&mut self, low: u32, words: usize) -> Parts {
        (0..words).map(|index| self.int(if index == 0 { low } else { 0 })).collect()
    }

    /// The integer of `words` words whose low `bits` bits are set.
    pub fn wide_mask(&mut self, bits: u32, words: usize) -> Parts {
        (0..words as u32).map(|index| self.int(super::known::low_mask(bits.saturating_sub(32 * index)))).collect()
    }

    /// Applies `op` to each pair of words.
    pub fn each_word(&mut self, a: &[Reg], b: &[Reg], op: fn(&mut Self, Reg, Reg) -> Reg) -> Parts {
        a.iter().zip(b).map(|(&a, &b)| op(self, a, b)).collect()
    }

    /// The extension of a `bits`-wide integer to `words` whole words.
    pub fn widen(&mut self, sign: Sign, value: &[Reg], bits: u32, words: usize) -> Parts {
        let mut wide = Parts::from_slice(value);
        let top = value.len() - 1;
        wide[top] = self.extend(sign, value[top], bits - 32 * top as u32);
        if words > wide.len() {
            let fill = if sign == Sign::Signed { self.shift(Shift::Asr, wide[top], 31) } else { self.int(0) };
            wide.resize(words, fill);
        }
        wide
    }

    /// `value` with its top word extended.
    pub fn normalise(&mut self, sign: Sign, value: &[Reg], bits: u32) -> Parts {
        self.widen(sign, value, bits, value.len())
    }

    fn is_zero(&self, reg: Reg) -> bool {
        self.as_int(reg) == Some(0)
    }

    pub fn wide_add(&mut self, a: &[Reg], b: &[Reg]) -> Parts {
        let (a, b) = if self.as_int(a[0]).is_some() { (b, a) } else { (a, b) };
        if self.as_int(b[0]).is_none()
            && let Some(sum) = self.accumulate(a, b).or_else(|| self.accumulate(b, a))
        {
            return Parts::from_slice(&sum);
        }
        self.carry_chain(a, b, Self::add, [AluOp::Add, AluOp::Adc])
    }

    pub fn wide_sub(&mut self, a: &[Reg], b: &[Reg]) -> Parts {
        self.carry_chain(a, b, Self::sub, [AluOp::Sub, AluOp::Sbc])
    }

    fn carry_chain(&mut self, a: &[Reg], b: &[Reg], single: fn(&mut Self, Reg, Reg) -> Reg, ops: [AluOp; 2]) -> Parts {
        // Nothing carries out of the low words in which `b` is zero.
        let (first, last) = (b[..b.len() - 1].iter().take_while(|&&word| self.is_zero(word)).count(), a.len() - 1);
        let mut result = Parts::from_slice(&a[..first]);
        if first == last {
            result.push(single(self, a[last], b[last]));
            return result;
        }
        for index in first..=last {
            let dst = self.fresh(Class::Core);
            let (op, lhs, rhs) = match (ops[usize::from(index > first)], self.as_int(a[index])) {
                (AluOp::Sub, Some(value)) => (AluOp::Rsb, b[index], Operand::Imm(value)),
                (AluOp::Adc, Some(value)) => (AluOp::Adc, b[index], Operand::Imm(value)),
                (op, _) => (op, a[index], self.operand(b[index])),
            };
            let inst = Inst::from(Op::Alu { op, dst, lhs, rhs });
            self.emit(if index < last { inst.setting_flags() } else { inst });
            result.push(dst);
        }
        result
    }

    pub fn wide_mul(&mut self, a: &[Reg], b: &[Reg]) -> Parts {
        match (a, b) {
            (&[a], &[b]) => return smallvec![self.mul(a, b)],
            ([_, _], [_, _]) if self.is_thumb1() => {
                return self.call_helper(
                    Runtime::Lmul,
                    &[(Scalar::Int(64), a), (Scalar::Int(64), b)],
                    &[Scalar::Int(64)],
                );
            }
            (&[a, a_high], &[b, b_high]) if self.is_sign_of(a_high, a) && self.is_sign_of(b_high, b) => {
                return Parts::from_slice(&self.mul_long(Sign::Signed, a, b));
            }
            _ => {}
        }
        let last = a.len() - 1;
        let mut product = self.wide_int(0, a.len());
        for (row, &factor) in a.iter().enumerate() {
            // The products in every second column do not overlap, so a row is two sums.
            for start in row..a.len().min(row + 2) {
                let mut term = self.wide_int(0, a.len());
                for column in (start..=last).step_by(2) {
                    if column == last {
                        term[last] = self.mul(factor, b[column - row]);
                    } else {
                        [term[column], term[column + 1]] = self.mul_long(Sign::Unsigned, factor, b[column - row]);
                    }
                }
                product = if start == 0 { term } else { self.wide_add(&product, &term) };
            }
        }
        product
    }

    fn is_sign_of(&self, high: Reg, low: Reg) -> bool {
        match self.as_int(high).zip(self.as_int(low)) {
            Some((high, low)) => high == Shift::Asr.apply(low, 31),
            None => {
                matches!(self.definition(high), Some(Op::Mov { src, .. }) if src == Operand::Shifted(low, Shift::Asr, 31))
            }
        }
    }

    /// What a shift moves in from beyond the end of `value`.
    fn fill(&mut self, shift: Shift, value: &[Reg]) -> Reg {
        if shift == Shift::Asr { self.shift(Shift::Asr, value[value.len() - 1], 31) } else { self.int(0) }
    }

    /// `value` moved by whole words.
    fn shift_words(&mut self, shift: Shift, value: &[Reg], words: usize) -> Parts {
        let fill = self.fill(shift, value);
        let source = |index: usize| if shift == Shift::Lsl { index.checked_sub(words) } else { Some(index + words) };
        (0..value.len()).map(|index| source(index).and_then(|from| value.get(from).copied()).unwrap_or(fill)).collect()
    }

    /// Shifts whole words, so a right shift needs a normalised `value`.
    pub fn wide_shift(&mut self, shift: Shift, value: &[Reg], amount: u32) -> Parts {
        if let [word] = *value {
            return smallvec![self.shift(shift, word, amount)];
        }
        let (words, bits) = ((amount / 32) as usize, amount % 32);
        let moved = self.shift_words(shift, value, words);
        let [near, far] = [bits, 32 - bits].map(|amount| self.int(amount));
        self.shift_bits(shift, &moved, value.len().saturating_sub(words), near, far)
    }

    /// Shifts by `near`, which is below 32, where `far` is 32 less that. Only `live` words hold more than fill.
    fn shift_bits(&mut self, shift: Shift, value: &[Reg], live: usize, near: Reg, far: Reg) -> Parts {
        let mut shift_word = |index: usize| {
            let (own, other, neighbour) = match shift {
                Shift::Lsl if index == 0 => return self.shift_by(shift, value[0], near),
                Shift::Lsl => (Shift::Lsl, Shift::Lsr, value[index - 1]),
                _ if index >= live => return value[index],
                _ if index + 1 == live => return self.shift_by(shift, value[index], near),
                _ => (Shift::Lsr, Shift::Lsl, value[index + 1]),
            };
            let (kept, entering) = (self.shift_by(own, value[index], near), self.shift_by(other, neighbour, far));
            self.or(kept, entering)
        };
        (0..value.len()).map(&mut shift_word).collect()
    }

    /// As [`Builder::wide_shift`], by an amount that is less than the width.
    pub fn wide_shift_by(&mut self, shift: Shift, value: &[Reg], amount: Reg) -> Parts {
        if let Some(amount) = self.as_int(amount) {
            return self.wide_shift(shift, value, amount);
        }
        let (mut moved, mut near) = (Parts::from_slice(value), amount);
        match value.len() {
            1 => return smallvec![self.shift_by(shift, value[0], amount)],
            2 => {}
            _ => {
                for step in (0..).map(|power| 1 << power).take_while(|&step| step < value.len()) {
                    let further = self.shift_words(shift, &moved, step);
                    let bit = self.and_int(amount, 32 * step as u32);
                    let is_set = self.compare_int(Cond::Ne, bit, 0);
                    moved = self.select(is_set, &further, &moved);
                }
                near = self.and_int(amount, 31);
            }
        }
        let far = self.subtract_from(32, near);
        let mut result = self.shift_bits(shift, &moved, value.len(), near, far);
        if value.len() == 2 && !self.is_extended(Sign::Unsigned, amount, 5) {
            // From 32 on, one word is right already, and the other comes from its neighbour alone.
            let (from, to) = if shift == Shift::Lsl { (0, 1) } else { (1, 0) };
            let excess = self.add_int(amount, 32u32.wrapping_neg());
            let across = self.shift_by(shift, value[from], excess);
            result[to] = if shift == Shift::Asr {
                let is_far = self.compare_int(Cond::Ge, excess, 0);
                self.select_word(is_far, across, result[to])
            } else {
                self.or(result[to], across)
            };
        }
        result
    }

    /// As [`Builder::wide_shift_by`], but by a helper where that saves many bytes.
    pub fn shift_compactly(&mut self, shift: Shift, value: &[Reg], amount: Reg) -> Parts {
        let helper = [Runtime::Llsl, Runtime::Llsr, Runtime::Lasr][shift as usize];
        let is_long = self.is_thumb1() && value.len() == 2 && self.as_int(amount).is_none();
        if is_long && self.function.counts_bytes() && !self.own_helpers.contains(&helper) {
            return self.call_helper(
                helper,
                &[(Scalar::Int(64), value), (Scalar::WORD, &[amount])],
                &[Scalar::Int(64)],
            );
        }
        self.wide_shift_by(shift, value, amount)
    }

    /// Compares two `bits`-wide integers.
    pub fn wide_compare(&mut self, cond: Cond, lhs: &[Reg], rhs: &[Reg], bits: u32) -> Reg {
        let top_bits = bits - 32 * (lhs.len() as u32 - 1);
        let needs_work = |sign, value: &[Reg]| {
            let top = value[value.len() - 1];
            u8::from(self.as_int(top).is_none() && !self.is_extended(sign, top, top_bits))
        };
        let work = |sign| needs_work(sign, lhs) + needs_work(sign, rhs);
        // Sign extension keeps the unsigned order too.
        let is_signed = matches!(cond, Cond::Lt | Cond::Le | Cond::Gt | Cond::Ge);
        let sign = if is_signed || work(Sign::Signed) < work(Sign::Unsigned) { Sign::Signed } else { Sign::Unsigned };
        let (lhs, rhs) = (self.normalise(sign, lhs, bits), self.normalise(sign, rhs, bits));
        self.compare_words(cond, &lhs, &rhs)
    }

    /// Compares two integers that fill their words.
    pub fn compare_words(&mut self, cond: Cond, lhs: &[Reg], rhs: &[Reg]) -> Reg {
        let top = lhs.len() - 1;
        let rhs_starts_with = |word: u32| rhs[..top].iter().all(|&each| self.as_int(each) == Some(word));
        match cond {
            _ if top == 0 => self.compare(cond, lhs[0], rhs[0]),
            Cond::Eq | Cond::Ne => {
                let differences = self.each_word(lhs, rhs, Self::xor);
                let any = differences[1..].iter().fold(differences[0], |any, &word| self.or(any, word));
                self.compare_int(cond, any, 0)
            }
            Cond::Lt | Cond::Ge | Cond::Lo | Cond::Hs if rhs_starts_with(0) => self.compare(cond, lhs[top], rhs[top]),
            Cond::Gt | Cond::Le | Cond::Hi | Cond::Ls if rhs_starts_with(u32::MAX) => {
                self.compare(cond, lhs[top], rhs[top])
            }
            // A subtraction's zero flag speaks only of its last word.
            Cond::Gt => self.order_or_equal([Cond::Lt, Cond::Ge], lhs, rhs),
            Cond::Le => self.order_or_equal([Cond::Ge, Cond::Lt], lhs, rhs),
            Cond::Hi => self.order_or_equal([Cond::Lo, Cond::Hs], lhs, rhs),
            Cond::Ls => self.order_or_equal([Cond::Hs, Cond::Lo], lhs, rhs),
            _ => self.order_words(cond, lhs, rhs),
        }
    }

    /// `a > b` is `b < a`, or else `a >= b + 1`, which keeps a constant `b` in immediates.
    fn order_or_equal(&mut self, [swapped, with_next]: [Cond; 2], lhs: &[Reg], rhs: &[Reg]) -> Reg {
        let Some(low) = self.as_int(rhs[0]).and_then(|low| low.checked_add(1)) else {
            return self.order_words(swapped, rhs, lhs);
        };
        let mut next = Parts::from_slice(rhs);
        next[0] = self.int(low);
        self.order_words(with_next, lhs, &next)
    }

    fn order_words(&mut self, cond: Cond, lhs: &[Reg], rhs: &[Reg]) -> Reg {
        if let (&[a, b], &[c, d]) = (lhs, rhs) {
            return self.truth_of(Test::Pairs(cond, [a, b], [c, d]));
        }
        let when = self.run_subtraction(cond, lhs, rhs);
        self.truth_of_flags(when)
    }
}
