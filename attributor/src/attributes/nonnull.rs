//! `nonnull`: the pointer is not null, or is poison.

use attributor_ir::{
    Attr, AttrPosition, AttrSet, CastOp, Constant, GlobalId, InstFlags, InstId, IntPredicate, Intrinsic, Linkage, Op,
    Operand, TypeId, Value,
};

use super::conditions::for_each_comparison;
use super::dereferenceable::points_into_object;
use super::{Demand, Live, NoUndef, Property, Query};
use crate::facts::{Fact, Facts, Subject};
use crate::program::{Definition, Ir};

/// The pointer is not null, or is poison.
pub struct NonNull;

impl Live<'_, '_> {
    /// Whether `value` is a pointer that is not null just before `at`, though perhaps poison.
    pub fn is_nonnull(&self, value: Value, at: InstId) -> bool {
        self.value::<NonNull>(value, at)
    }
}

impl Property for NonNull {
    type State = bool;

    const BEST: bool = true;
    const NAME: &'static str = "nonnull";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-nonnull", "passed-nonnull"];
    const OBSTACLE: &'static str = "gives a pointer that may be null";
    const SURVIVES_MEMORY: bool = true;

    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.is_pointer(ty)
    }

    fn written(ir: &Ir<'_>, function: GlobalId, attrs: &AttrSet, ty: TypeId) -> bool {
        attrs.has(Attr::NonNull)
            || (attrs.dereferenceable > 0 || attrs.byval.or(attrs.sret).is_some()) && ir.null_is_invalid(function, ty)
    }

    fn demanded(demand: Demand) -> bool {
        demand.nonnull
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> bool {
        let function = query.live.function;
        let null_is_invalid = function.null_is_invalid(function.type_of(value));
        if let Some((base, offset)) = function.step_back(value) {
            // No object contains null, so nothing in bounds is a step away from it.
            let stays_in_object = offset.is_inbounds && null_is_invalid;
            return match offset.exact() {
                Some(0) => query.of(base, at),
                Some(_) => stays_in_object || null_is_invalid && points_into_object(query, value, at),
                None => stays_in_object && query.of(base, at),
            };
        }
        match value.kind() {
            Operand::Global(global) => {
                null_is_invalid
                    && function.ir.is_object(global)
                    && function.module[global].linkage != Linkage::ExternWeak
            }
            Operand::Const(constant) => match function.module[constant] {
                Constant::Cast { op: CastOp::IntToPtr, value } => {
                    null_is_invalid && function.integer(value).is_some_and(|address| address as u16 != 0)
                }
                _ => false,
            },
            Operand::Inst(inst) => match function.body[inst].op {
                Op::Alloca { .. } => null_is_invalid,
                Op::Load { .. } => {
                    let flags = function.body[inst].flags;
                    flags.contains(InstFlags::HAS_NONNULL)
                        || null_is_invalid && flags.contains(InstFlags::HAS_DEREFERENCEABLE)
                }
                Op::Select { if_true, if_false, .. } => query.either(if_true, if_false, at),
                Op::Cast { op: CastOp::BitCast, value } if function.ir.is_pointer(query.type_of(value)) => {
                    query.of(value, at)
                }
                Op::Call(call)
                    if function.module.intrinsic(function.body[call].callee) == Some(Intrinsic::ThreadlocalAddress) =>
                {
                    query.of(function.body[function.body[call].args][0], at)
                }
                Op::Freeze(value) => query.of(value, at) && query.ask::<NoUndef>(value, at),
                _ => false,
            },
            Operand::Arg(_) => false,
        }
    }

    fn compared(function: Definition<'_>, predicate: IntPredicate, other: Value) -> bool {
        predicate == IntPredicate::Ne && function.is_null(other)
    }

    fn refine(live: &Live<'_, '_>, value: Value, at: InstId, state: bool, enough: bool) -> bool {
        let mut was_tested = false;
        for_each_comparison(live.function, value, at, |predicate, other| {
            was_tested |= Self::compared(live.function, predicate, other);
        });
        was_tested || live.refine_by_uses::<Self>(value, at, state, enough)
    }

    fn fact(subject: Subject<'_, '_>) -> Option<Fact> {
        subject.facts.is_nonnull(subject.function, subject.position).then_some(Fact::Flag(Attr::NonNull))
    }
}

impl Facts<'_> {
    /// Whether the parameter or result at `position` is a pointer that is never null, though perhaps poison.
    pub fn is_nonnull(&self, function: GlobalId, position: AttrPosition) -> bool {
        self.value::<NonNull>(function, position)
    }
}
