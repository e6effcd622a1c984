//! Intrinsics that compute a value from scalars, and so from each lane of vectors.

use attributor_ir::{FloatPredicate, FunctionType, Module, Type};
use smallvec::{SmallVec, smallvec};

use super::value::Lane;
use super::{Result, unsupported};
use crate::build::{Arithmetic, Builder, Float, FloatOp, Parts, Pointer, Scalar, Sign};
use crate::mir::{BinaryOp, Cond, MulAccOp, Op, Reg, Runtime, Shift, UnaryOp};

/// Whether `signature` has a result, and only numbers and vectors as parameters.
pub fn may_be(module: &Module, signature: &FunctionType) -> bool {
    let is_plain =
        |&ty: &_| matches!(module[ty], Type::Int(_) | Type::Float(_) | Type::Ptr { .. } | Type::Vector { .. });
    module[signature.ret] != Type::Void && signature.params.iter().all(is_plain)
}

/// Applies an intrinsic whose two operands and result have one type.
pub fn of_two(code: &mut Builder, name: &str, scalar: Scalar, a: &[Reg], b: &[Reg]) -> Result<Parts> {
    apply(code, name, scalar, &[Lane { scalar, parts: a }, Lane { scalar, parts: b }])
}

/// `result` is the type of the result, or of its first field.
pub fn apply(code: &mut Builder, name: &str, result: Scalar, lanes: &[Lane]) -> Result<Parts> {
    // Each operand that must have the first one's type is matched against `alike`.
    let alike: SmallVec<[&[Reg]; 3]> =
        lanes.iter().take_while(|lane| lane.scalar == lanes[0].scalar).map(|lane| lane.parts).collect();
    let parts = match lanes[0].scalar {
        Scalar::Int(bits) => on_integers(code, name, result, bits, &alike),
        Scalar::Float(float) => {
            on_floats(code, name, float, &alike).or_else(|| mixed(code, name, result, float, lanes))
        }
    };
    parts.map_or_else(|| unsupported(format_args!("the intrinsic `llvm.{name}`")), Ok)
}

fn on_integers(code: &mut Builder, name: &str, result: Scalar, bits: u32, operands: &[&[Reg]]) -> Option<Parts> {
    let sign = if name.starts_with('s') { Sign::Signed } else { Sign::Unsigned };
    let pick = |unsigned, signed| if sign == Sign::Signed { signed } else { unsigned };
    let widened = |code: &mut Builder, sign, word| code.widen(sign, &[word], 32, result.words());
    let arithmetic = || match name.get(1..4)? {
        "add" => Some(Arithmetic::Add),
        "sub" => Some(Arithmetic::Sub),
        "mul" => Some(Arithmetic::Mul),
        _ => None,
    };
    Some(match (name, operands) {
        ("smax" | "umax", &[a, b]) => code.extremum(pick(Cond::Hi, Cond::Gt), sign, a, b, bits),
        ("smin" | "umin", &[a, b]) => code.extremum(pick(Cond::Lo, Cond::Lt), sign, a, b, bits),
        ("scmp" | "ucmp", &[a, b]) => {
            let [above, below] =
                [pick(Cond::Hi, Cond::Gt), pick(Cond::Lo, Cond::Lt)].map(|cond| code.wide_compare(cond, a, b, bits));
            let minus_one = code.int(u32::MAX);
            let order = code.select_word(below, minus_one, above);
            widened(code, Sign::Signed, order)
        }
        ("abs", &[value, ..]) => {
            let value = code.normalise(Sign::Signed, value, bits);
            code.absolute(&value)
        }
        ("ctpop" | "ctlz" | "cttz", &[value, ..]) => {
            let count = match name {
                "ctpop" => code.count_ones(value, bits),
                "ctlz" => code.count_leading_zeros(value, bits),
                _ => code.count_trailing_zeros(value, bits),
            };
            widened(code, Sign::Unsigned, count)
        }
        ("bswap", &[value]) => code.reverse(UnaryOp::Rev, value, bits),
        ("bitreverse", &[value]) => code.reverse(UnaryOp::Rbit, value, bits),
        ("fshl", &[high, low, amount]) => code.funnel_shift(Shift::Lsl, [high, low, amount], bits),
        ("fshr", &[high, low, amount]) => code.funnel_shift(Shift::Lsr, [high, low, amount], bits),
        ("ptrmask", &[pointer, mask]) => code.each_word(pointer, mask, Builder::and),
        ("sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat", &[a, b]) => {
            code.saturating(arithmetic()?, sign, a, b, bits)
        }
        ("sshl.sat" | "ushl.sat", &[value, amount]) => {
            let amount = code.extend(Sign::Unsigned, amount[0], bits.min(32));
            code.saturating_shift(sign, value, amount, bits)
        }
        (_, &[a, b]) if name.get(4..) == Some(".with.overflow") => {
            let (mut parts, overflows) = code.checked(arithmetic()?, sign, a, b, bits);
            parts.push(overflows);
            parts
        }
        ("arm.ssat" | "arm.usat", &[&[src], &[width]]) => {
            let signed = name == "arm.ssat";
            let bits = code.as_int(width).filter(|&bits| bits.wrapping_sub(signed.into()) < 32)? as u8;
            smallvec![code.define(src.class(), |dst| Op::Saturate { signed, dst, src, bits })]
        }
        (_, &[&[a], &[b]]) if code.target.has_dsp => {
            smallvec![code.binary(dsp_instruction(name.strip_prefix("arm.")?)?, a, b)]
        }
        _ => return None,
    })
}

/// The DSP instructions whose only effect on the status register is the sticky Q bit.
fn dsp_instruction(name: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    let all = [Qadd, Qsub, Qadd8, Qadd16, Qsub8, Qsub16, Uqadd8, Uqadd16, Uqsub8, Uqsub16, Smulbb];
    all.into_iter().find(|op| format!("{op:?}").eq_ignore_ascii_case(name))
}

/// The intrinsics whose operands and result all have one format.
fn on_floats(code: &mut Builder, name: &str, float: Float, operands: &[&[Reg]]) -> Option<Parts> {
    let is_native = code.is_native(float);
    Some(match (name, operands) {
        ("fabs", &[value]) => code.change_sign(UnaryOp::FAbs, float, value),
        ("sqrt", &[value]) if is_native => smallvec![code.unary(UnaryOp::FSqrt, value[0])],
        ("copysign", &[magnitude, signed]) => code.copy_sign(float, magnitude, signed),
        ("fmuladd", &[a, b, c]) => code.multiply_add(float, [a, b, c]),
        ("fma", &[a, b, c]) if is_native && code.target.has_fused_multiply_add => {
            smallvec![code.define(a[0].class(), |dst| Op::MulAcc {
                op: MulAccOp::Fma,
                dst,
                lhs: a[0],
                rhs: b[0],
                acc: c[0]
            })]
        }
        ("fma", &[_, _, _]) => {
            let fma = Runtime::math("fma")?;
            code.at_least((float, Float::Double), operands, |code, float, operands| {
                code.float_helper(fma, float, operands)
            })
        }
        ("minimum", &[a, b]) => code.float_extremum(FloatPredicate::Olt, float, a, b),
        ("maximum", &[a, b]) => code.float_extremum(FloatPredicate::Ogt, float, a, b),
        ("minimumnum" | "maximumnum", &[a, b]) => {
            // A NaN gives way to the other operand.
            let [a, b] = [(a, b), (b, a)].map(|(own, other)| {
                let is_nan = code.float_compare(FloatPredicate::Uno, float, own, own);
                code.select(is_nan, other, own)
            });
            code.float_extremum(
                if name == "minimumnum" { FloatPredicate::Olt } else { FloatPredicate::Ogt },
                float,
                &a,
                &b,
            )
        }
        ("minnum", &[_, _]) => code.float_helper(Runtime::math("fmin")?, float, operands),
        ("maxnum", &[_, _]) => code.float_helper(Runtime::math("fmax")?, float, operands),
        ("canonicalize", &[_]) => code.at_least((float, Float::Single), operands, |code, float, operands| {
            let one = code.float_value(float, 1.0);
            code.float_op(FloatOp::Mul, float, operands[0], &one)
        }),
        ("sincos", &[_]) => {
            let [sine, cosine] =
                [Runtime::math("sin")?, Runtime::math("cos")?].map(|each| code.float_helper(each, float, operands));
            [sine, cosine].concat().into()
        }
        ("frexp" | "ldexp" | "modf" | "lrint" | "llrint" | "lround" | "llround", _) => return None,
        _ => code.float_helper(Runtime::math(name)?, float, operands),
    })
}

/// The intrinsics that take a float first, and take or give something else too.
fn mixed(code: &mut Builder, name: &str, result: Scalar, float: Float, lanes: &[Lane]) -> Option<Parts> {
    let value = lanes[0].parts;
    match (name, result, &lanes[1..]) {
        ("is.fpclass", _, [classes]) => {
            return Some(smallvec![code.is_in_classes(float, value, code.as_int(classes.parts[0])?)]);
        }
        ("fptosi.sat", Scalar::Int(bits), []) => {
            return Some(code.float_to_int_saturating(Sign::Signed, float, value, bits));
        }
        ("fptoui.sat", Scalar::Int(bits), []) => {
            return Some(code.float_to_int_saturating(Sign::Unsigned, float, value, bits));
        }
        _ => {}
    }
    let wide = if float == Float::Half { Float::Single } else { float };
    let (scalar, value) = (Scalar::Float(wide), code.resize_float(float, wide, value));
    match (name, result, &lanes[1..]) {
        ("powi" | "ldexp", _, &[Lane { scalar: Scalar::Int(bits @ ..=32), parts }]) => {
            let helpers = Runtime::math(name).unwrap_or([Runtime::PowiSingle, Runtime::PowiDouble]);
            let exponent = [code.extend(Sign::Signed, parts[0], bits)];
            let answer =
                code.call_helper(wide.pick(helpers), &[(scalar, &value), (Scalar::WORD, &exponent)], &[scalar]);
            Some(code.resize_float(wide, float, &answer))
        }
        ("lrint" | "llrint" | "lround" | "llround", Scalar::Int(bits @ ..=64), []) => {
            let name = format!("{}{}", if bits > 32 { "ll" } else { "l" }, name.trim_start_matches('l'));
            Some(code.call_helper(wide.pick(Runtime::math(&name)?), &[(scalar, &value)], &[result]))
        }
        ("frexp" | "modf", _, []) => {
            let memory = code.local(8, 8);
            let first = code.call_helper(
                wide.pick(Runtime::math(name)?),
                &[(scalar, &value), (Scalar::WORD, &[memory])],
                &[scalar],
            );
            let mut parts = code.resize_float(wide, float, &first);
            let second = code.load_scalar(
                if name == "modf" { scalar } else { Scalar::WORD },
                Pointer::new(memory, 8),
                Sign::Signed,
            );
            parts.extend(if name == "modf" { code.resize_float(wide, float, &second) } else { second });
            Some(parts)
        }
        _ => None,
    }
}
