//! Conversions between formats, and reinterpretation of bits.

use attributor_ir::FloatPredicate;
use smallvec::smallvec;

use super::{Builder, Field, Float, FloatOp, Parts, Scalar, Sign};
use crate::mir::{Class, Cond, Op, Reg, Runtime, Shift, UnaryOp};

impl Builder<'_> {
    /// The bits of `parts` in core registers.
    pub fn words_of(&mut self, parts: &[Reg]) -> Parts {
        let mut words = Parts::new();
        for &src in parts {
            match (src.class(), self.function.constant(src).copied(), self.definition(src)) {
                (Class::Core, ..) => words.push(src),
                (class, Some(Op::FloatConst { bits, .. }), _) => {
                    words.extend(bits[..class.bytes() as usize / 4].iter().map(|&word| self.int(word)));
                }
                (_, _, Some(Op::FloatMove { src, .. })) => words.push(src),
                (_, _, Some(Op::JoinDouble { low, high, .. })) => words.extend([low, high]),
                (Class::Single, ..) => words.push(self.define(Class::Core, |dst| Op::FloatMove { dst, src })),
                (Class::Double, ..) => {
                    let [low, high] = [self.fresh(Class::Core), self.fresh(Class::Core)];
                    self.emit(Op::SplitDouble { low, high, src });
                    words.extend([low, high]);
                }
            }
        }
        words
    }

    /// A register of `class` with the bits of the first one or two of `words`.
    pub fn part_of_words(&mut self, class: Class, words: &[Reg]) -> Reg {
        match (class, self.definition(words[0])) {
            (Class::Core, _) => words[0],
            (Class::Single, Some(Op::FloatMove { src, .. })) => src,
            (Class::Single, _) => self.define(class, |dst| Op::FloatMove { dst, src: words[0] }),
            (Class::Double, _) => self.define(class, |dst| Op::JoinDouble { dst, low: words[0], high: words[1] }),
        }
    }

    pub fn scalar_of_words(&mut self, scalar: Scalar, words: &[Reg]) -> Parts {
        match self.parts_of(scalar) {
            (Class::Core, count) => words[..count].into(),
            (class, _) => smallvec![self.part_of_words(class, words)],
        }
    }

    /// The bits of a scalar or vector as one integer, with the first lane lowest.
    pub fn pack(&mut self, field: Field, parts: &[Reg]) -> Parts {
        let (words, bits) = (self.words_of(parts), field.scalar.bits());
        if field.lanes.is_none() || bits.is_multiple_of(32) {
            return words;
        }
        let mut packed = self.wide_int(0, field.bits().div_ceil(32) as usize);
        for (start, lane) in (0..).step_by(bits as usize).zip(words.chunks(field.scalar.words())) {
            let lane = self.widen(Sign::Unsigned, lane, bits, lane.len() + 1);
            let placed = self.wide_shift(Shift::Lsl, &lane, start % 32);
            for (word, bits) in packed[start as usize / 32..].iter_mut().zip(placed) {
                *word = self.or(*word, bits);
            }
        }
        packed
    }

    /// The inverse of [`Builder::pack`].
    pub fn unpack(&mut self, field: Field, words: &[Reg]) -> Parts {
        let mut parts = Parts::new();
        for start in (0..field.lane_count()).map(|lane| lane * field.scalar.bits()) {
            let covering = &words[start as usize / 32..(start + field.scalar.bits()).div_ceil(32) as usize];
            let lane = self.wide_shift(Shift::Lsr, covering, start % 32);
            parts.extend(self.scalar_of_words(field.scalar, &lane));
        }
        parts
    }

    pub fn resize_float(&mut self, from: Float, to: Float, value: &[Reg]) -> Parts {
        let helper = match (from, to) {
            _ if from == to => return value.into(),
            (Float::Half, _) => {
                let half = [self.extend(Sign::Unsigned, value[0], 16)];
                let single = self.call_helper(Runtime::H2f, &[(Scalar::WORD, &half)], &[Scalar::Float(Float::Single)]);
                return self.resize_float(Float::Single, to, &single);
            }
            (_, Float::Half) => from.pick([Runtime::F2h, Runtime::D2h]),
            _ if self.is_native(Float::Double) => return smallvec![self.convert(UnaryOp::FResize, to, value[0])],
            _ => from.pick([Runtime::F2d, Runtime::D2f]),
        };
        self.call_helper(helper, &[(Scalar::Float(from), value)], &[Scalar::Float(to)])
    }

    fn convert(&mut self, op: UnaryOp, to: Float, src: Reg) -> Reg {
        self.define(self.parts_of(Scalar::Float(to)).0, |dst| Op::Unary { op, dst, src })
    }

    pub fn int_to_float(&mut self, sign: Sign, value: &[Reg], bits: u32, float: Float) -> Parts {
        use Runtime::*;
        if float == Float::Half {
            // A single holds every integer that does not overflow a half.
            let single = self.int_to_float(sign, value, bits, Float::Single);
            return self.resize_float(Float::Single, float, &single);
        }
        let value = self.normalise(sign, value, bits);
        let helpers = match (sign, value.len()) {
            (_, 1) if self.is_native(float) => {
                let op = if sign == Sign::Signed { UnaryOp::SignedToFloat } else { UnaryOp::UnsignedToFloat };
                let src = self.part_of_words(Class::Single, &value);
                return smallvec![self.convert(op, float, src)];
            }
            (Sign::Signed, 1) => [I2f, I2d],
            (Sign::Unsigned, 1) => [Ui2f, Ui2d],
            (Sign::Signed, 2) => [L2f, L2d],
            (Sign::Unsigned, 2) => [Ul2f, Ul2d],
            _ => return self.huge_to_float(sign, &value, float),
        };
        self.call_helper(
            float.pick(helpers),
            &[(Scalar::Int(32 * value.len() as u32), &value)],
            &[Scalar::Float(float)],
        )
    }

    /// Converts the top 64 bits, with a sticky bit for the rest, and scales the result. The helpers stop at 64 bits.
    fn huge_to_float(&mut self, sign: Sign, value: &[Reg], float: Float) -> Parts {
        let bits = 32 * value.len() as u32;
        let magnitude = if sign == Sign::Signed { self.absolute(value) } else { value.into() };
        let zeros = self.count_leading_zeros(&magnitude[2..], bits - 64);
        let aligned = self.wide_shift_by(Shift::Lsl, &magnitude, zeros);
        let (rest, top) = aligned.split_at(value.len() - 2);
        let nothing = self.wide_int(0, rest.len());
        let is_inexact = self.compare_words(Cond::Ne, rest, &nothing);
        let top = [self.or(top[0], is_inexact), top[1]];
        let rounded = self.int_to_float(Sign::Unsigned, &top, 64, float);

        // Any scale from the largest power of two upwards makes an infinity, as it should.
        let bias = if float == Float::Double { 1023 } else { 127 };
        let (exponent, highest) = (self.subtract_from(bias + bits - 64, zeros), self.int(2 * bias));
        let exponent = self.extremum(Cond::Lo, Sign::Unsigned, &[exponent], &[highest], 32)[0];
        let mut scale = self.wide_int(0, Scalar::Float(float).words());
        let mut scale_top = self.shift(Shift::Lsl, exponent, float.fraction_bits() % 32);
        if sign == Sign::Signed {
            let sign_bit = self.and_int(value[value.len() - 1], 1 << 31);
            scale_top = self.or(scale_top, sign_bit);
        }
        scale[Scalar::Float(float).words() - 1] = scale_top;
        let scale = self.scalar_of_words(Scalar::Float(float), &scale);
        self.float_op(FloatOp::Mul, float, &rounded, &scale)
    }

    /// Rounds towards zero. The result is rubbish if it does not fit.
    pub fn float_to_int(&mut self, sign: Sign, float: Float, value: &[Reg], bits: u32) -> Parts {
        use Runtime::*;
        if float == Float::Half {
            let single = self.resize_float(float, Float::Single, value);
            return self.float_to_int(sign, Float::Single, &single, bits);
        }
        let helpers = match (sign, bits) {
            (_, ..=32) if self.is_native(float) => {
                let op = if sign == Sign::Signed { UnaryOp::FloatToSigned } else { UnaryOp::FloatToUnsigned };
                let converted = self.convert(op, Float::Single, value[0]);
                return self.words_of(&[converted]);
            }
            (Sign::Signed, ..=32) => [F2iz, D2iz],
            (Sign::Unsigned, ..=32) => [F2uiz, D2uiz],
            (Sign::Signed, ..=64) => [F2lz, D2lz],
            (Sign::Unsigned, ..=64) => [F2ulz, D2ulz],
            _ => return self.float_to_huge(float, value, bits.div_ceil(32) as usize),
        };
        self.call_helper(
            float.pick(helpers),
            &[(Scalar::Float(float), value)],
            &[Scalar::Int(bits.next_multiple_of(32))],
        )
    }

    /// Shifts a double's significand into place, in an integer with two more words for the fraction.
    fn float_to_huge(&mut self, float: Float, value: &[Reg], words: usize) -> Parts {
        let double = self.resize_float(float, Float::Double, value);
        let halves = self.words_of(&double);
        let (fraction, top) = (self.and_int(halves[1], 0xf_ffff), self.shift(Shift::Lsr, halves[1], 20));
        let significand = [halves[0], self.or_int(fraction, 0x10_0000)];
        let (significand, exponent) =
            (self.widen(Sign::Unsigned, &significand, 64, words + 2), self.and_int(top, 0x7ff));
        let amount = self.add_int(exponent, (64 - 52 - 1023i32).cast_unsigned());
        let placed = self.wide_shift_by(Shift::Lsl, &significand, amount);
        let (is_below_one, zero) = (self.compare_int(Cond::Lo, exponent, 1023), self.wide_int(0, words));
        let magnitude = self.select(is_below_one, &zero, &placed[2..]);
        self.negate_if_sign(&magnitude, halves[1])
    }

    /// Rounds towards zero, stopping at the ends of the type. A NaN gives zero.
    pub fn float_to_int_saturating(&mut self, sign: Sign, float: Float, value: &[Reg], bits: u32) -> Parts {
        if float == Float::Half {
            let single = self.resize_float(float, Float::Single, value);
            return self.float_to_int_saturating(sign, Float::Single, &single, bits);
        }
        let mut result = self.float_to_int(sign, float, value, bits);
        if bits == 32 && self.is_native(float) {
            return result;
        }
        let magnitude_bits = bits - u32::from(sign == Sign::Signed);
        let (limit, zero) = (2f64.powi(magnitude_bits.cast_signed()), self.wide_int(0, result.len()));
        let largest = self.wide_mask(magnitude_bits, result.len());
        let (lowest, smallest) = match sign {
            Sign::Signed => (-limit, largest.iter().map(|&word| self.xor_int(word, u32::MAX)).collect()),
            Sign::Unsigned => (0.0, zero.clone()),
        };
        let ends = [(FloatPredicate::Oge, limit, largest), (FloatPredicate::Ole, lowest, smallest)];
        for (predicate, bound, end) in ends.into_iter().chain([(FloatPredicate::Uno, 0.0, zero)]) {
            let bound = self.float_value(float, bound);
            let is_beyond = self.float_compare(predicate, float, value, &bound);
            result = self.select(is_beyond, &end, &result);
        }
        result
    }
}
