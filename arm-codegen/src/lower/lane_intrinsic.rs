//! Intrinsics that compute a value from scalars, and so from each lane of vectors.

use attributor_ir::FloatPredicate;
use attributor_ir::Intrinsic::{self, *};
use smallvec::{SmallVec, smallvec};

use super::value::Lane;
use super::{Result, unsupported};
use crate::build::{Arithmetic, Builder, Float, FloatOp, Parts, Pointer, Scalar, Sign};
use crate::mir::{Cond, MulAccOp, Op, Reg, Runtime, Shift, UnaryOp};

/// Applies an intrinsic whose two operands and result have one type.
pub fn of_two(code: &mut Builder, intrinsic: Intrinsic, scalar: Scalar, a: &[Reg], b: &[Reg]) -> Result<Parts> {
    apply(code, intrinsic, scalar, &[Lane { scalar, parts: a }, Lane { scalar, parts: b }])
}

/// `result` is the type of the result, or of its first field.
pub fn apply(code: &mut Builder, intrinsic: Intrinsic, result: Scalar, lanes: &[Lane]) -> Result<Parts> {
    // Each operand that must have the first one's type is matched against `alike`.
    let alike: SmallVec<[&[Reg]; 3]> =
        lanes.iter().take_while(|lane| lane.scalar == lanes[0].scalar).map(|lane| lane.parts).collect();
    let parts = match lanes[0].scalar {
        Scalar::Int(bits) => on_integers(code, intrinsic, result, bits, &alike),
        Scalar::Float(float) => {
            on_floats(code, intrinsic, float, &alike).or_else(|| mixed(code, intrinsic, result, float, lanes))
        }
    };
    parts.map_or_else(|| unsupported(format_args!("the intrinsic `llvm.{}`", intrinsic.name())), Ok)
}

fn on_integers(
    code: &mut Builder,
    intrinsic: Intrinsic,
    result: Scalar,
    bits: u32,
    operands: &[&[Reg]],
) -> Option<Parts> {
    let sign = if intrinsic.name().starts_with('s') { Sign::Signed } else { Sign::Unsigned };
    let pick = |unsigned, signed| if sign == Sign::Signed { signed } else { unsigned };
    let widened = |code: &mut Builder, sign, word| code.widen(sign, &[word], 32, result.words());
    let arithmetic = match intrinsic {
        SaddSat | UaddSat | SaddWithOverflow | UaddWithOverflow => Arithmetic::Add,
        SsubSat | UsubSat | SsubWithOverflow | UsubWithOverflow => Arithmetic::Sub,
        _ => Arithmetic::Mul,
    };
    Some(match (intrinsic, operands) {
        (Smax | Umax, &[a, b]) => code.extremum(pick(Cond::Hi, Cond::Gt), sign, a, b, bits),
        (Smin | Umin, &[a, b]) => code.extremum(pick(Cond::Lo, Cond::Lt), sign, a, b, bits),
        (Scmp | Ucmp, &[a, b]) => {
            let [above, below] =
                [pick(Cond::Hi, Cond::Gt), pick(Cond::Lo, Cond::Lt)].map(|cond| code.wide_compare(cond, a, b, bits));
            let minus_one = code.int(u32::MAX);
            let order = code.select_word(below, minus_one, above);
            widened(code, Sign::Signed, order)
        }
        (Abs, &[value, ..]) => {
            let value = code.normalise(Sign::Signed, value, bits);
            code.absolute(&value)
        }
        (Ctpop | Ctlz | Cttz, &[value, ..]) => {
            let count = match intrinsic {
                Ctpop => code.count_ones(value, bits),
                Ctlz => code.count_leading_zeros(value, bits),
                _ => code.count_trailing_zeros(value, bits),
            };
            widened(code, Sign::Unsigned, count)
        }
        (Bswap, &[value]) => code.reverse(UnaryOp::Rev, value, bits),
        (Bitreverse, &[value]) => code.reverse(UnaryOp::Rbit, value, bits),
        (Fshl, &[high, low, amount]) => code.funnel_shift(Shift::Lsl, [high, low, amount], bits),
        (Fshr, &[high, low, amount]) => code.funnel_shift(Shift::Lsr, [high, low, amount], bits),
        (Ptrmask, &[pointer, mask]) => code.each_word(pointer, mask, Builder::and),
        (SaddSat | UaddSat | SsubSat | UsubSat, &[a, b]) => code.saturating(arithmetic, sign, a, b, bits),
        (SshlSat | UshlSat, &[value, amount]) => {
            let amount = code.extend(Sign::Unsigned, amount[0], bits.min(32));
            code.saturating_shift(sign, value, amount, bits)
        }
        (
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
            | UmulWithOverflow,
            &[a, b],
        ) => {
            let (mut parts, overflows) = code.checked(arithmetic, sign, a, b, bits);
            parts.push(overflows);
            parts
        }
        _ => return None,
    })
}

/// The intrinsics whose operands and result all have one format.
fn on_floats(code: &mut Builder, intrinsic: Intrinsic, float: Float, operands: &[&[Reg]]) -> Option<Parts> {
    let is_native = code.is_native(float);
    Some(match (intrinsic, operands) {
        (Fabs, &[value]) => code.change_sign(UnaryOp::FAbs, float, value),
        (Sqrt, &[value]) if is_native => smallvec![code.unary(UnaryOp::FSqrt, value[0])],
        (Copysign, &[magnitude, signed]) => code.copy_sign(float, magnitude, signed),
        (Fmuladd, &[a, b, c]) => code.multiply_add(float, [a, b, c]),
        (Fma, &[a, b, c]) if is_native && code.target.has_fused_multiply_add => {
            smallvec![code.define(a[0].class(), |dst| Op::MulAcc {
                op: MulAccOp::Fma,
                dst,
                lhs: a[0],
                rhs: b[0],
                acc: c[0]
            })]
        }
        (Fma, &[_, _, _]) => {
            let fma = Runtime::math("fma")?;
            code.at_least((float, Float::Double), operands, |code, float, operands| {
                code.float_helper(fma, float, operands)
            })
        }
        (Minimum, &[a, b]) => code.float_extremum(FloatPredicate::Olt, float, a, b),
        (Maximum, &[a, b]) => code.float_extremum(FloatPredicate::Ogt, float, a, b),
        (Minimumnum | Maximumnum, &[a, b]) => {
            // A NaN gives way to the other operand.
            let [a, b] = [(a, b), (b, a)].map(|(own, other)| {
                let is_nan = code.float_compare(FloatPredicate::Uno, float, own, own);
                code.select(is_nan, other, own)
            });
            code.float_extremum(
                if intrinsic == Minimumnum { FloatPredicate::Olt } else { FloatPredicate::Ogt },
                float,
                &a,
                &b,
            )
        }
        (Minnum, &[_, _]) => code.float_helper(Runtime::math("fmin")?, float, operands),
        (Maxnum, &[_, _]) => code.float_helper(Runtime::math("fmax")?, float, operands),
        (Canonicalize, &[_]) => code.at_least((float, Float::Single), operands, |code, float, operands| {
            let one = code.float_value(float, 1.0);
            code.float_op(FloatOp::Mul, float, operands[0], &one)
        }),
        (Sincos, &[_]) => {
            let [sine, cosine] =
                [Runtime::math("sin")?, Runtime::math("cos")?].map(|each| code.float_helper(each, float, operands));
            [sine, cosine].concat().into()
        }
        (Frexp | Ldexp | Modf | Lrint | Llrint | Lround | Llround, _) => return None,
        _ => code.float_helper(Runtime::math(intrinsic.name())?, float, operands),
    })
}

/// The intrinsics that take a float first, and take or give something else too.
fn mixed(code: &mut Builder, intrinsic: Intrinsic, result: Scalar, float: Float, lanes: &[Lane]) -> Option<Parts> {
    let value = lanes[0].parts;
    match (intrinsic, result, &lanes[1..]) {
        (IsFpclass, _, [classes]) => {
            return Some(smallvec![code.is_in_classes(float, value, code.as_int(classes.parts[0])?)]);
        }
        (FptosiSat, Scalar::Int(bits), []) => {
            return Some(code.float_to_int_saturating(Sign::Signed, float, value, bits));
        }
        (FptouiSat, Scalar::Int(bits), []) => {
            return Some(code.float_to_int_saturating(Sign::Unsigned, float, value, bits));
        }
        _ => {}
    }
    let wide = if float == Float::Half { Float::Single } else { float };
    let (scalar, value) = (Scalar::Float(wide), code.resize_float(float, wide, value));
    match (intrinsic, result, &lanes[1..]) {
        (Powi | Ldexp, _, &[Lane { scalar: Scalar::Int(bits @ ..=32), parts }]) => {
            let helpers = Runtime::math(intrinsic.name()).unwrap_or([Runtime::PowiSingle, Runtime::PowiDouble]);
            let exponent = [code.extend(Sign::Signed, parts[0], bits)];
            let answer =
                code.call_helper(wide.pick(helpers), &[(scalar, &value), (Scalar::WORD, &exponent)], &[scalar]);
            Some(code.resize_float(wide, float, &answer))
        }
        (Lrint | Llrint | Lround | Llround, Scalar::Int(bits @ ..=64), []) => {
            let name = format!("{}{}", if bits > 32 { "ll" } else { "l" }, intrinsic.name().trim_start_matches('l'));
            Some(code.call_helper(wide.pick(Runtime::math(&name)?), &[(scalar, &value)], &[result]))
        }
        (Frexp | Modf, _, []) => {
            let memory = code.local(8, 8);
            let first = code.call_helper(
                wide.pick(Runtime::math(intrinsic.name())?),
                &[(scalar, &value), (Scalar::WORD, &[memory])],
                &[scalar],
            );
            let mut parts = code.resize_float(wide, float, &first);
            let second = code.load_scalar(
                if intrinsic == Modf { scalar } else { Scalar::WORD },
                Pointer::new(memory, 8),
                Sign::Signed,
            );
            parts.extend(if intrinsic == Modf { code.resize_float(wide, float, &second) } else { second });
            Some(parts)
        }
        _ => None,
    }
}
