//! `nofpclass`: the classes of floating-point values that a value is never in, unless it is poison.
//!
//! Only constants, conversions, operations on the sign and the flags `nnan` and `ninf` rule anything out, so nothing
//! depends on rounding or on the flushing of subnormals. The two zeros are never told apart, since `nsz` lets one stand
//! for the other, and neither are the two kinds of NaN, since an x87 quiets one as it returns it.

use attributor_ir::{
    AttrPosition, AttrSet, CastOp, Constant, Dialect, FloatKind, FpClasses, GlobalId, InstFlags, InstId, Intrinsic, Op,
    Operand, TailKind, Type, TypeId, Value,
};

use super::{Property, Query};
use crate::engine::Lattice;
use crate::facts::{Fact, Manifest, Subject};
use crate::program::{Definition, Ir};

/// The classes that a float is never in.
pub struct NoFpClass;

/// The state is what is ruled out.
impl Lattice for FpClasses {
    fn worst() -> Self {
        Self::empty()
    }

    fn join(&self, other: &Self) -> Self {
        *self & *other
    }

    fn meet(&self, other: &Self) -> Self {
        *self | *other
    }
}

/// Each magnitude, negative and positive.
const SIGNED: [[FpClasses; 2]; 3] = [
    [FpClasses::NEGATIVE_SUBNORMAL, FpClasses::POSITIVE_SUBNORMAL],
    [FpClasses::NEGATIVE_NORMAL, FpClasses::POSITIVE_NORMAL],
    [FpClasses::NEGATIVE_INFINITY, FpClasses::POSITIVE_INFINITY],
];
const NEGATIVE: FpClasses = SIGNED[0][0].union(SIGNED[1][0]).union(SIGNED[2][0]);

impl Property for NoFpClass {
    type State = FpClasses;

    const BEST: FpClasses = FpClasses::all();
    const NAME: &'static str = "nofpclass";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-nofpclass", "passed-nofpclass"];
    const OBSTACLE: &'static str = "gives a float of which no more classes are ruled out";
    const SURVIVES_MEMORY: bool = true;

    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
        Format::of(ir, ty).is_some()
    }

    fn of_zero() -> FpClasses {
        !FpClasses::ZERO
    }

    fn written(_: &Ir<'_>, _: GlobalId, attrs: &AttrSet, _: TypeId) -> FpClasses {
        let halves = [FpClasses::ZERO, FpClasses::NAN].into_iter().filter(|&pair| !attrs.nofpclass.contains(pair));
        halves.fold(attrs.nofpclass, FpClasses::difference)
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> FpClasses {
        let function = query.live().definition();
        let (module, body) = (function.module, function.body);
        let Some(format) = Format::of(function.ir, function.type_of(value)) else { return FpClasses::empty() };
        let Operand::Inst(inst) = value.kind() else {
            let Some(&Constant::Float(bits)) = module.constant(value) else { return FpClasses::empty() };
            return !format.class_of(bits);
        };
        let mut operand = |value| query.across_arithmetic(|query| query.of(value, at));
        let mut ruled_out = match body[inst].op {
            Op::Select { if_true, if_false, .. } => query.either(if_true, if_false, at),
            Op::FNeg(value) => negated(operand(value)),
            Op::Call(call) => match (module.intrinsic(body[call].callee), &body[body[call].args]) {
                (Some(Intrinsic::Fabs), &[value]) => with_any_sign(operand(value)) | NEGATIVE,
                (Some(Intrinsic::Copysign), &[value, _]) => with_any_sign(operand(value)),
                _ => FpClasses::empty(),
            },
            Op::Cast { op: op @ (CastOp::SiToFp | CastOp::UiToFp), value } => {
                let mut ruled_out = FpClasses::NAN | FpClasses::SUBNORMAL;
                let is_narrow = |bits: u32| u128::from(bits) <= format.largest_exponent();
                ruled_out.set(FpClasses::INFINITY, function.int_width(function.type_of(value)).is_some_and(is_narrow));
                if op == CastOp::UiToFp { ruled_out | NEGATIVE } else { ruled_out }
            }
            _ => FpClasses::empty(),
        };
        for (flag, classes) in [(InstFlags::NNAN, FpClasses::NAN), (InstFlags::NINF, FpClasses::INFINITY)] {
            if body[inst].flags.contains(flag) {
                ruled_out |= classes;
            }
        }
        ruled_out
    }

    fn fact(subject: Subject<'_, '_>) -> Option<Fact> {
        // Ruling out everything only says that there is no such value.
        let inferred = subject.facts.value::<Self>(subject.function, subject.position);
        let ruled_out = subject.written().nofpclass | inferred;
        (!ruled_out.is_empty() && !ruled_out.is_all()).then_some(Fact::NoFpClass(ruled_out))
    }

    fn to_write(subject: Subject<'_, '_>) -> Option<Manifest> {
        let (fact, function) = (Self::fact(subject)?, subject.facts.ir.definition(subject.function)?);
        let is_in_the_way = subject.position == AttrPosition::Return && would_lose_a_tail_call(function);
        (!is_in_the_way).then_some(Manifest::Fact(fact))
    }
}

/// LLVM 19 makes no tail call unless the call has the function's own `nofpclass`, and fails if it must make one.
fn would_lose_a_tail_call(function: Definition<'_>) -> bool {
    let (module, body) = (function.module, function.body);
    function.calls().iter().any(|site| {
        let call = &body[site.call];
        let gives_a_result = body[site.inst()].ty == function.ir.result_type(function.id);
        call.tail == TailKind::MustTail
            || module.dialect() == Dialect::Llvm19 && gives_a_result && module.intrinsic(call.callee).is_none()
    })
}

fn negated(classes: FpClasses) -> FpClasses {
    let mut negated = classes;
    for [negative, positive] in SIGNED {
        negated.set(negative, classes.contains(positive));
        negated.set(positive, classes.contains(negative));
    }
    negated
}

fn with_any_sign(ruled_out: FpClasses) -> FpClasses {
    ruled_out & negated(ruled_out)
}

/// The widths of the fields of an IEEE format.
#[derive(Clone, Copy)]
struct Format {
    exponent: u32,
    fraction: u32,
}

impl Format {
    fn of(ir: &Ir<'_>, ty: TypeId) -> Option<Self> {
        let (exponent, fraction) = match ir.module()[ty] {
            Type::Float(FloatKind::Half) => (5, 10),
            Type::Float(FloatKind::BFloat) => (8, 7),
            Type::Float(FloatKind::Single) => (8, 23),
            Type::Float(FloatKind::Double) => (11, 52),
            Type::Float(FloatKind::Fp128) => (15, 112),
            _ => return None,
        };
        Some(Self { exponent, fraction })
    }

    /// The largest power of two that is finite.
    fn largest_exponent(self) -> u128 {
        (1 << (self.exponent - 1)) - 1
    }

    fn class_of(self, bits: u128) -> FpClasses {
        let all_ones = (1 << self.exponent) - 1;
        let (exponent, fraction) = (bits >> self.fraction & all_ones, bits & ((1 << self.fraction) - 1));
        let magnitude = match (exponent, fraction) {
            (0, 0) => return FpClasses::ZERO,
            (0, _) => FpClasses::SUBNORMAL,
            _ if exponent < all_ones => FpClasses::NORMAL,
            (_, 0) => FpClasses::INFINITY,
            _ => return FpClasses::NAN,
        };
        let is_negative = bits >> (self.exponent + self.fraction) != 0;
        if is_negative { magnitude & NEGATIVE } else { magnitude - NEGATIVE }
    }
}
