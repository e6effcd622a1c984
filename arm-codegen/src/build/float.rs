//! Floating-point arithmetic and comparison, in hardware or through the run-time library.
//!
//! Halves are computed as singles. Rounding twice gives the right result, as a single has over twice the digits.

use attributor_ir::FloatPredicate;
use smallvec::{SmallVec, smallvec};

use super::condition::Test;
use super::{Builder, Float, Logic, Parts, Scalar};
use crate::mir::{BinaryOp, Class, Cond, MulAccOp, Op, Reg, Runtime, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
}

impl Float {
    /// Chooses from a `float` helper and its `double` twin.
    pub fn pick(self, [single, double]: [Runtime; 2]) -> Runtime {
        if self == Float::Double { double } else { single }
    }

    /// How many bits of the significand are stored.
    pub fn fraction_bits(self) -> u32 {
        [10, 23, 52][self as usize]
    }
}

impl Builder<'_> {
    /// The constant with these bits.
    pub fn float(&mut self, float: Float, bits: u64) -> Parts {
        let words = [bits as u32, (bits >> 32) as u32];
        match self.parts_of(Scalar::Float(float)) {
            (Class::Core, count) => words[..count].iter().map(|&word| self.int(word)).collect(),
            (class, _) => smallvec![self.constant(class, |dst| Op::FloatConst { dst, bits: words })],
        }
    }

    /// The constant nearest to `value`, as a single or a double.
    pub fn float_value(&mut self, float: Float, value: f64) -> Parts {
        self.float(float, if float == Float::Double { value.to_bits() } else { (value as f32).to_bits().into() })
    }

    /// Runs `compute` on `operands` in a format that helpers know: halves become `wider`, and the result a half again.
    pub fn at_least(
        &mut self,
        (float, wider): (Float, Float),
        operands: &[&[Reg]],
        compute: impl FnOnce(&mut Self, Float, &[&[Reg]]) -> Parts,
    ) -> Parts {
        if float != Float::Half {
            return compute(self, float, operands);
        }
        let widened: SmallVec<[Parts; 3]> = operands.iter().map(|half| self.resize_float(float, wider, half)).collect();
        let result = compute(self, wider, &widened.iter().map(Parts::as_slice).collect::<SmallVec<[_; 3]>>());
        self.resize_float(wider, float, &result)
    }

    /// Calls one of `helpers`, whose arguments and result are all of one format.
    pub fn float_helper(&mut self, helpers: [Runtime; 2], float: Float, operands: &[&[Reg]]) -> Parts {
        self.at_least((float, Float::Single), operands, |this, float, operands| {
            let scalar = Scalar::Float(float);
            let args: SmallVec<[_; 3]> = operands.iter().map(|&operand| (scalar, operand)).collect();
            this.call_helper(float.pick(helpers), &args, &[scalar])
        })
    }

    pub fn float_op(&mut self, op: FloatOp, float: Float, a: &[Reg], b: &[Reg]) -> Parts {
        let (instruction, helpers) = match op {
            FloatOp::Add => (BinaryOp::FAdd, [Runtime::Fadd, Runtime::Dadd]),
            FloatOp::Sub => (BinaryOp::FSub, [Runtime::Fsub, Runtime::Dsub]),
            FloatOp::Mul => (BinaryOp::FMul, [Runtime::Fmul, Runtime::Dmul]),
            FloatOp::Div => (BinaryOp::FDiv, [Runtime::Fdiv, Runtime::Ddiv]),
        };
        self.at_least((float, Float::Single), &[a, b], |this, float, operands| {
            if this.is_native(float) {
                smallvec![this.binary(instruction, operands[0][0], operands[1][0])]
            } else {
                this.float_helper(helpers, float, operands)
            }
        })
    }

    /// `a * b + c`, in one instruction if there is one. The product may be rounded.
    pub fn multiply_add(&mut self, float: Float, [a, b, c]: [&[Reg]; 3]) -> Parts {
        if self.is_native(float) {
            let op = if self.target.has_fused_multiply_add { MulAccOp::Fma } else { MulAccOp::FMla };
            return smallvec![self.define(a[0].class(), |dst| Op::MulAcc { op, dst, lhs: a[0], rhs: b[0], acc: c[0] })];
        }
        let product = self.float_op(FloatOp::Mul, float, a, b);
        self.float_op(FloatOp::Add, float, &product, c)
    }

    /// Negates `value` (`FNeg`), or takes its magnitude (`FAbs`).
    pub fn change_sign(&mut self, op: UnaryOp, float: Float, value: &[Reg]) -> Parts {
        if self.is_native(float) {
            return smallvec![self.unary(op, value[0])];
        }
        let (mut words, top, sign) = (Parts::from_slice(value), value.len() - 1, sign_bit(float));
        words[top] = if op == UnaryOp::FNeg { self.xor_int(value[top], sign) } else { self.and_int(value[top], !sign) };
        words
    }

    pub fn copy_sign(&mut self, float: Float, magnitude: &[Reg], signed: &[Reg]) -> Parts {
        let (mut words, donor) = (self.words_of(magnitude), self.words_of(signed));
        let top = words.len() - 1;
        let (rest, sign) = (self.and_int(words[top], !sign_bit(float)), self.and_int(donor[top], sign_bit(float)));
        words[top] = self.or(rest, sign);
        self.scalar_of_words(Scalar::Float(float), &words)
    }

    pub fn float_compare(&mut self, predicate: FloatPredicate, float: Float, a: &[Reg], b: &[Reg]) -> Reg {
        use FloatPredicate::*;
        if float == Float::Half {
            let [a, b] = [a, b].map(|half| self.resize_float(float, Float::Single, half));
            return self.float_compare(predicate, Float::Single, &a, &b);
        }
        // The condition after `vcmp`; the helpers, and their result's relation to zero.
        let (cond, helpers, result) = match predicate {
            False | True => return self.int((predicate == True).into()),
            One | Ueq => {
                let pair = if predicate == One { [Olt, Ogt] } else { [Oeq, Uno] };
                let [first, second] = pair.map(|predicate| self.float_compare(predicate, float, a, b));
                return self.join(Logic::Or, first, second);
            }
            Oeq => (Cond::Eq, [Runtime::Fcmpeq, Runtime::Dcmpeq], Cond::Ne),
            Une => (Cond::Ne, [Runtime::Fcmpeq, Runtime::Dcmpeq], Cond::Eq),
            Olt => (Cond::Mi, [Runtime::Fcmplt, Runtime::Dcmplt], Cond::Ne),
            Uge => (Cond::Pl, [Runtime::Fcmplt, Runtime::Dcmplt], Cond::Eq),
            Ole => (Cond::Ls, [Runtime::Fcmple, Runtime::Dcmple], Cond::Ne),
            Ugt => (Cond::Hi, [Runtime::Fcmple, Runtime::Dcmple], Cond::Eq),
            Oge => (Cond::Ge, [Runtime::Fcmpge, Runtime::Dcmpge], Cond::Ne),
            Ult => (Cond::Lt, [Runtime::Fcmpge, Runtime::Dcmpge], Cond::Eq),
            Ogt => (Cond::Gt, [Runtime::Fcmpgt, Runtime::Dcmpgt], Cond::Ne),
            Ule => (Cond::Le, [Runtime::Fcmpgt, Runtime::Dcmpgt], Cond::Eq),
            Uno => (Cond::Vs, [Runtime::Fcmpun, Runtime::Dcmpun], Cond::Ne),
            Ord => (Cond::Vc, [Runtime::Fcmpun, Runtime::Dcmpun], Cond::Eq),
        };
        if self.is_native(float) {
            let is_zero = matches!(self.function.constant(b[0]), Some(Op::FloatConst { bits: [0, 0], .. }));
            return self.truth_of(Test::Floats(cond, a[0], (!is_zero).then_some(b[0])));
        }
        let scalar = Scalar::Float(float);
        let answer = self.call_helper(float.pick(helpers), &[(scalar, a), (scalar, b)], &[Scalar::WORD]);
        self.compare_int(result, answer[0], 0)
    }

    /// The lesser (`Olt`) or greater (`Ogt`) of two numbers, with -0 below +0, or a NaN if either is one.
    pub fn float_extremum(&mut self, order: FloatPredicate, float: Float, a: &[Reg], b: &[Reg]) -> Parts {
        let (a_words, b_words) = (self.words_of(a), self.words_of(b));
        // Equal numbers differ at most in their sign bits.
        let tie = self.each_word(&a_words, &b_words, if order == FloatPredicate::Olt { Self::or } else { Self::and });
        let tie = self.scalar_of_words(Scalar::Float(float), &tie);
        let sum = self.float_op(FloatOp::Add, float, a, b);
        let mut result = Parts::from_slice(b);
        for (predicate, value) in [(order, a), (FloatPredicate::Oeq, &tie), (FloatPredicate::Uno, &sum)] {
            let holds = self.float_compare(predicate, float, a, b);
            result = self.select(holds, value, &result);
        }
        result
    }

    /// Whether `value` is in one of `classes`, which has a bit for each class of `llvm.is.fpclass`.
    pub fn is_in_classes(&mut self, float: Float, value: &[Reg], classes: u32) -> Reg {
        let (bits, fraction) = (Scalar::Float(float).bits(), float.fraction_bits());
        let (sign, normal) = (1u64 << (bits - 1), 1u64 << fraction);
        let (infinity, quiet) = (sign - normal, normal / 2);
        // Each class is a range of bit patterns: zero, subnormal, normal, infinite, signalling, quiet.
        let starts = [0, 1, normal, infinity, infinity + 1, infinity + quiet, sign];
        let (positive, negative) = ([6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]);
        let mut ranges: SmallVec<[(u64, u64); 6]> = SmallVec::new();
        for (base, class_bits) in [(0, positive), (sign, negative)] {
            for (ends, _) in starts.windows(2).zip(class_bits).filter(|(_, bit)| classes >> bit & 1 == 1) {
                match ranges.last_mut() {
                    Some(last) if last.1 + 1 == base + ends[0] => last.1 = base + (ends[1] - 1),
                    _ => ranges.push((base + ends[0], base + (ends[1] - 1))),
                }
            }
        }
        let words = self.words_of(value);
        let mut any = self.int(0);
        for (first, last) in ranges {
            let [first, span] =
                [first, last - first].map(|value| [value as u32, (value >> 32) as u32].map(|word| self.int(word)));
            let distance = self.wide_sub(&words, &first[..words.len()]);
            let is_inside = self.wide_compare(Cond::Ls, &distance, &span[..words.len()], bits);
            any = self.or(any, is_inside);
        }
        any
    }
}

/// The sign's bit in the top word.
fn sign_bit(float: Float) -> u32 {
    if float == Float::Half { 1 << 15 } else { 1 << 31 }
}
