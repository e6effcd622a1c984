//! Arithmetic, comparisons, casts and selects.

use attributor_ir::{BinaryOp, CastOp, FloatPredicate, InstFlags, IntPredicate, TypeId, Value};
use smallvec::smallvec;

use super::promote::no_wrap_flag;
use super::survey::Usage;
use super::value::{Lane, format_of, narrow_bits};
use super::{Lowerer, Result, unsupported};
use crate::build::{Builder, Division, FloatOp, Logic, Parts, Scalar, Sign};
use crate::mir::{self, Cond, Reg, Runtime, Shift, UnaryOp};

impl Lowerer<'_> {
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        flags: InstFlags,
        ty: TypeId,
        operands: [Value; 2],
        usage: Usage,
    ) -> Result<Parts> {
        self.lanewise(ty, &operands, |code, scalar, lanes| {
            let (a, b) = (lanes[0].parts, lanes[1].parts);
            match (scalar, op) {
                (Scalar::Int(1), BinaryOp::And) if usage.is_single => Ok(smallvec![code.join(Logic::And, a[0], b[0])]),
                (Scalar::Int(1), BinaryOp::Or) if usage.is_single => Ok(smallvec![code.join(Logic::Or, a[0], b[0])]),
                (Scalar::Int(bits @ 2..32), _) => narrow_binary(code, op, flags, [a[0], b[0]], bits, usage.extension),
                _ => binary(code, op, flags, scalar, a, b),
            }
        })
    }

    pub(super) fn negate(&mut self, ty: TypeId, value: Value) -> Result<Parts> {
        self.lanewise(ty, &[value], |code, scalar, lanes| {
            Ok(code.change_sign(UnaryOp::FNeg, format_of(scalar)?, lanes[0].parts))
        })
    }

    pub(super) fn freeze(&mut self, value: Value) -> Result<Parts> {
        let parts = self.value(value)?;
        parts.iter().for_each(|&part| self.code.freeze(part));
        Ok(parts)
    }

    pub(super) fn cast(&mut self, op: CastOp, flags: InstFlags, ty: TypeId, value: Value) -> Result<Parts> {
        if matches!(op, CastOp::BitCast | CastOp::AddrSpaceCast) {
            let (from, to, parts) = (self.shape_of(value)?.fields[0], self.shape(ty)?.fields[0], self.value(value)?);
            let words = self.code.pack(from, &parts);
            return Ok(self.code.unpack(to, &words));
        }
        self.lanewise(ty, &[value], |code, to, lanes| {
            let Lane { scalar: from, parts } = lanes[0];
            let sign = match op {
                CastOp::SExt | CastOp::SiToFp | CastOp::FpToSi => Sign::Signed,
                // Either extension will do for a number that is not negative.
                _ if flags.contains(InstFlags::NNEG)
                    && from.bits() < 32
                    && code.is_extended(Sign::Signed, parts[0], from.bits()) =>
                {
                    Sign::Signed
                }
                _ => Sign::Unsigned,
            };
            Ok(match (from, to) {
                (Scalar::Int(old), Scalar::Int(new)) if new <= old => parts[..to.words()].into(),
                (Scalar::Int(bits), Scalar::Int(_)) => code.widen(sign, parts, bits, to.words()),
                (Scalar::Int(bits), Scalar::Float(float)) => code.int_to_float(sign, parts, bits, float),
                (Scalar::Float(float), Scalar::Int(bits)) => code.float_to_int(sign, float, parts, bits),
                (Scalar::Float(old), Scalar::Float(new)) => code.resize_float(old, new, parts),
            })
        })
    }

    pub(super) fn compare_ints(&mut self, predicate: IntPredicate, ty: TypeId, operands: [Value; 2]) -> Result<Parts> {
        let cond = match predicate {
            IntPredicate::Eq => Cond::Eq,
            IntPredicate::Ne => Cond::Ne,
            IntPredicate::Ugt => Cond::Hi,
            IntPredicate::Uge => Cond::Hs,
            IntPredicate::Ult => Cond::Lo,
            IntPredicate::Ule => Cond::Ls,
            IntPredicate::Sgt => Cond::Gt,
            IntPredicate::Sge => Cond::Ge,
            IntPredicate::Slt => Cond::Lt,
            IntPredicate::Sle => Cond::Le,
        };
        self.lanewise(ty, &operands, |code, _, lanes| {
            Ok(smallvec![code.wide_compare(cond, lanes[0].parts, lanes[1].parts, lanes[0].scalar.bits())])
        })
    }

    pub(super) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        ty: TypeId,
        operands: [Value; 2],
    ) -> Result<Parts> {
        self.lanewise(ty, &operands, |code, _, lanes| {
            Ok(smallvec![code.float_compare(predicate, format_of(lanes[0].scalar)?, lanes[0].parts, lanes[1].parts)])
        })
    }

    pub(super) fn select(&mut self, ty: TypeId, operands: [Value; 3], usage: Usage) -> Result<Parts> {
        if self.type_of(operands[0]) != TypeId::I1 {
            return self.lanewise(ty, &operands, |code, _, lanes| {
                Ok(code.select(lanes[0].parts[0], lanes[1].parts, lanes[2].parts))
            });
        }
        let (truth, mut arms) = (self.word(operands[0])?, [self.value(operands[1])?, self.value(operands[2])?]);
        if ty == TypeId::I1 && usage.is_single {
            let [if_true, if_false] = [arms[0][0], arms[1][0]];
            let joined = match [if_true, if_false].map(|arm| self.code.as_int(arm)) {
                [_, Some(0)] => Some((Logic::And, truth, if_true)),
                [Some(1), _] => Some((Logic::Or, truth, if_false)),
                [Some(0), _] => Some((Logic::And, self.code.xor_int(truth, 1), if_false)),
                [_, Some(1)] => Some((Logic::Or, self.code.xor_int(truth, 1), if_true)),
                _ => None,
            };
            if let Some((logic, first, second)) = joined {
                return Ok(smallvec![self.code.join(logic, first, second)]);
            }
        }
        if let Some((sign, bits)) = usage.extension.zip(narrow_bits(self.shape(ty)?)) {
            for arm in arms.iter_mut().filter(|arm| self.code.as_int(arm[0]).is_some()).collect::<Vec<_>>() {
                arm[0] = self.code.extend(sign, arm[0], bits);
            }
        }
        Ok(self.code.select(truth, &arms[0], &arms[1]))
    }
}

/// Computes on narrow integers so that the result is extended if that costs nothing.
fn narrow_binary(
    code: &mut Builder,
    op: BinaryOp,
    flags: InstFlags,
    [a, b]: [Reg; 2],
    bits: u32,
    extension: Option<Sign>,
) -> Result<Parts> {
    use BinaryOp::{Add, And, Mul, Or, Shl, Sub, Xor};
    let is_constant = |reg| code.as_int(reg).is_some();
    let both_are = |sign| [a, b].into_iter().all(|reg| is_constant(reg) || code.is_extended(sign, reg, bits));
    let keeps =
        |&sign: &Sign| matches!(op, Add | Sub | Mul | Shl) && flags.contains(no_wrap_flag(sign)) && both_are(sign);
    let kept = extension.into_iter().chain([Sign::Unsigned, Sign::Signed]).find(keeps);

    let wants_lanes = kept.is_none() && extension == Some(Sign::Unsigned) && code.target.has_dsp;
    if let Some(op) = lane_instruction(op, bits)
        .filter(|_| wants_lanes && both_are(Sign::Unsigned) && !is_constant(a) && !is_constant(b))
    {
        let result = code.binary(op, a, b);
        code.assume_extended(Sign::Unsigned, result, bits);
        return Ok(smallvec![result]);
    }

    // Otherwise a constant takes the form that is nearest to zero, as that most often fits an immediate.
    let constant_form = match op {
        And if extension == Some(Sign::Unsigned) && !both_are(Sign::Unsigned) => Sign::Unsigned,
        Or => extension.unwrap_or(Sign::Unsigned),
        Xor => extension.unwrap_or(Sign::Signed),
        Add | Sub | Mul | And => kept.unwrap_or(Sign::Signed),
        _ => Sign::Unsigned,
    };
    let mut in_form = |reg, form| if code.as_int(reg).is_some() { code.extend(form, reg, bits) } else { reg };
    let (a, b) = (in_form(a, kept.unwrap_or(constant_form)), in_form(b, constant_form));
    let result = binary(code, op, flags, Scalar::Int(bits), &[a], &[b])?;
    if let Some(sign) = kept.filter(|_| code.function.constant(result[0]).is_none()) {
        code.assume_extended(sign, result[0], bits);
    }
    Ok(result)
}

/// The DSP instruction that wraps within the lowest lane, and leaves the zeros above it.
fn lane_instruction(op: BinaryOp, bits: u32) -> Option<mir::BinaryOp> {
    match (op, bits) {
        (BinaryOp::Add, 8) => Some(mir::BinaryOp::Uadd8),
        (BinaryOp::Add, 16) => Some(mir::BinaryOp::Uadd16),
        (BinaryOp::Sub, 8) => Some(mir::BinaryOp::Usub8),
        (BinaryOp::Sub, 16) => Some(mir::BinaryOp::Usub16),
        _ => None,
    }
}

pub fn binary(
    code: &mut Builder,
    op: BinaryOp,
    flags: InstFlags,
    scalar: Scalar,
    a: &[Reg],
    b: &[Reg],
) -> Result<Parts> {
    let bits = scalar.bits();
    let mut divide = |wanted, sign| {
        let is_exact = flags.contains(InstFlags::EXACT) && bits == 32;
        let exact = is_exact.then(|| code.divide_exactly(sign, a[0], b[0])).flatten();
        exact.map_or_else(|| code.divide(wanted, sign, a, b, bits), |quotient| smallvec![quotient])
    };
    Ok(match op {
        BinaryOp::UDiv => divide(Division::Quotient, Sign::Unsigned),
        BinaryOp::SDiv => divide(Division::Quotient, Sign::Signed),
        BinaryOp::URem => divide(Division::Remainder, Sign::Unsigned),
        BinaryOp::SRem => divide(Division::Remainder, Sign::Signed),
        BinaryOp::Add => code.wide_add(a, b),
        BinaryOp::Sub => code.wide_sub(a, b),
        BinaryOp::Mul => code.wide_mul(a, b),
        BinaryOp::Shl => shift(code, Shift::Lsl, a, b, bits),
        BinaryOp::LShr => shift(code, Shift::Lsr, a, b, bits),
        BinaryOp::AShr => shift(code, Shift::Asr, a, b, bits),
        BinaryOp::And => code.each_word(a, b, Builder::and),
        // A sum has shorter encodings, and can become an address.
        BinaryOp::Or if bits == 32 && flags.contains(InstFlags::DISJOINT) => smallvec![code.add_disjoint(a[0], b[0])],
        BinaryOp::Or => code.each_word(a, b, Builder::or),
        BinaryOp::Xor => code.each_word(a, b, Builder::xor),
        BinaryOp::FAdd => code.float_op(FloatOp::Add, format_of(scalar)?, a, b),
        BinaryOp::FSub => code.float_op(FloatOp::Sub, format_of(scalar)?, a, b),
        BinaryOp::FMul => code.float_op(FloatOp::Mul, format_of(scalar)?, a, b),
        BinaryOp::FDiv => code.float_op(FloatOp::Div, format_of(scalar)?, a, b),
        BinaryOp::FRem if let Some(fmod) = Runtime::math("fmod") => {
            code.float_helper(fmod, format_of(scalar)?, &[a, b])
        }
        _ => return unsupported(format_args!("the operation {op:?}")),
    })
}

fn shift(code: &mut Builder, shift: Shift, value: &[Reg], amount: &[Reg], bits: u32) -> Parts {
    let value = match shift {
        Shift::Lsr => code.normalise(Sign::Unsigned, value, bits),
        Shift::Asr => code.normalise(Sign::Signed, value, bits),
        _ => value.into(),
    };
    // The hardware reads the amount's low byte.
    let amount = if bits < 8 { code.extend(Sign::Unsigned, amount[0], bits) } else { amount[0] };
    code.shift_compactly(shift, &value, amount)
}
