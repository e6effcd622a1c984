//! `noundef`: the value is not poison and has no undefined bits.

use attributor_ir::{
    Attr, AttrPosition, AttrSet, BinaryOp, CastOp, Constant, GlobalId, InstFlags, InstId, Op, Operand, Type, TypeId,
    Value,
};
use smallvec::SmallVec;

use super::dereferenceable::points_into_object;
use super::{Aligned, Demand, Dereferenceable, Interval, Live, NonNull, Property, Query, Range};
use crate::engine::{Lattice, Requirements};
use crate::facts::{Fact, Facts, Manifest, Subject};
use crate::program::{Builtin, Definition, Ir};

const POISONING_FLAGS: InstFlags = InstFlags::NUW
    .union(InstFlags::NSW)
    .union(InstFlags::EXACT)
    .union(InstFlags::DISJOINT)
    .union(InstFlags::NNEG)
    .union(InstFlags::SAMESIGN)
    .union(InstFlags::INBOUNDS)
    .union(InstFlags::NUSW)
    .union(InstFlags::NNAN)
    .union(InstFlags::NINF)
    .union(InstFlags::HAS_RANGE);

/// The value is not poison, and has no undefined bits.
pub struct NoUndef;

impl Property for NoUndef {
    type State = bool;

    const BEST: bool = true;
    const NAME: &'static str = "noundef";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-noundef", "passed-noundef"];
    const OBSTACLE: &'static str = "gives a value that may be undef or poison";
    const EXCLUDES_POISON: bool = true;

    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
        match ir.module()[ty] {
            // A wider integer may have a `range` that the reader does not keep.
            Type::Int(bits) => bits <= 128,
            Type::Vector { element, .. } => Self::applies_to(ir, element),
            Type::Float(_) | Type::Ptr { .. } | Type::Array { .. } | Type::Struct(_) => true,
            _ => false,
        }
    }

    fn of_zero() -> bool {
        true
    }

    fn written(_: &Ir<'_>, _: GlobalId, attrs: &AttrSet, _: TypeId) -> bool {
        is_promised(attrs)
    }

    fn demanded(demand: Demand) -> bool {
        demand.noundef
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> bool {
        let function = query.live.function;
        let inst = match value.kind() {
            Operand::Inst(inst) => inst,
            Operand::Const(constant) => return is_defined(query, &function.module[constant], value, at),
            Operand::Global(_) => return true,
            Operand::Arg(_) => return false,
        };
        let (flags, width) = (function.body[inst].flags, function.int_width(function.body[inst].ty));
        let passes_on = match function.body[inst].op {
            Op::Freeze(_) | Op::Alloca { .. } => return true,
            Op::Load { .. } => return flags.intersects(InstFlags::HAS_NOUNDEF | InstFlags::HAS_DEREFERENCEABLE),
            Op::Gep { .. } if flags.intersects(POISONING_FLAGS) => return points_into_object(query, value, at),
            Op::Binary { op: BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr, rhs, .. } => {
                function.integer(rhs).zip(width).is_some_and(|(amount, width)| (0..width.into()).contains(&amount))
            }
            Op::Cast { op, .. } => is_total(op),
            Op::Binary { .. } | Op::FNeg(_) | Op::ICmp { .. } | Op::FCmp { .. } | Op::Select { .. } => true,
            Op::Gep { .. } | Op::ExtractValue { .. } | Op::InsertValue { .. } => true,
            _ => function.call_at(inst).is_some_and(|call| {
                let mut positions = (0..function.args(call).len() as u32).map(AttrPosition::Param);
                call.builtin == Builtin::Total
                    && !positions.any(|position| may_poison(function.call_attrs(call, position)))
            }),
        };
        let mut operands = SmallVec::<[Value; 4]>::new();
        function.body.for_each_operand(inst, |operand| operands.push(operand));
        passes_on && !flags.intersects(POISONING_FLAGS) && operands.into_iter().all(|operand| query.of(operand, at))
    }

    fn requires(needs: &mut Requirements<Ir<'_>>) {
        needs.benefits_from_property::<Aligned>();
        needs.benefits_from_property::<Range>();
        needs.benefits_from_property::<Dereferenceable>();
    }

    fn fact(subject: Subject<'_, '_>) -> Option<Fact> {
        subject.facts.is_noundef(subject.function, subject.position).then_some(Fact::Flag(Attr::NoUndef))
    }

    fn to_write(subject: Subject<'_, '_>) -> Option<Manifest> {
        // Under the memory sanitiser, `noundef` is part of the calling convention.
        let is_sanitised = subject.facts.promises(subject.function, Attr::SanitizeMemory);
        Self::fact(subject).filter(|_| !is_sanitised).map(Manifest::Fact)
    }
}

fn is_defined(query: &mut Query<'_, '_, '_, NoUndef>, constant: &Constant, value: Value, at: InstId) -> bool {
    match constant {
        Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_) | Constant::Bytes(_) => true,
        Constant::Null | Constant::Zero => true,
        Constant::Aggregate(parts) => parts.iter().all(|&part| query.of(part, at)),
        Constant::Splat(part) | Constant::Cast { op: CastOp::IntToPtr | CastOp::PtrToInt, value: part } => {
            query.of(*part, at)
        }
        Constant::Gep { .. } => points_into_object(query, value, at),
        _ => false,
    }
}

/// Whether the conversion has a result for every operand.
fn is_total(op: CastOp) -> bool {
    use CastOp::*;
    matches!(op, Trunc | ZExt | SExt | FpTrunc | FpExt | UiToFp | SiToFp | PtrToInt | PtrToAddr | IntToPtr | BitCast)
}

fn is_promised(attrs: &AttrSet) -> bool {
    attrs.has(Attr::NoUndef) || attrs.dereferenceable > 0
}

/// Whether flags or metadata turn some results of `inst` into poison, and no attribute forbids that.
pub(super) fn has_poisoning_flags(function: Definition<'_>, inst: InstId) -> bool {
    function.body[inst].flags.intersects(POISONING_FLAGS)
        && !function.call_at(inst).is_some_and(|call| is_promised(function.call_attrs(call, AttrPosition::Return)))
}

/// Whether `attrs` turn some well-defined values into poison.
pub(super) fn may_poison(attrs: &AttrSet) -> bool {
    let restricts = attrs.has(Attr::NonNull) || attrs.has(Attr::NoFpClass) || attrs.align.is_some();
    (restricts || attrs.range.is_some()) && !is_promised(attrs)
}

/// Whether `value` meets all that `attrs` would otherwise turn it into poison for.
pub(super) fn stays_defined(live: &Live<'_, '_>, value: Value, at: InstId, attrs: &[&AttrSet]) -> bool {
    fn meets<V: Property>(live: &Live<'_, '_>, value: Value, at: InstId, needed: V::State) -> bool {
        V::applies_to(live.function.ir, live.function.type_of(value))
            && Query::<V>::at(live, value, at).implies(&needed)
    }
    let is_met = |attrs: &&AttrSet| {
        !attrs.has(Attr::NoFpClass)
            && (!attrs.has(Attr::NonNull) || meets::<NonNull>(live, value, at, true))
            && attrs.align.is_none_or(|align| meets::<Aligned>(live, value, at, align))
            && attrs.range.is_none_or(|range| {
                Interval::exactly(range).is_some_and(|range| meets::<Range>(live, value, at, range))
            })
    };
    attrs.iter().copied().any(is_promised) || attrs.iter().all(is_met)
}

impl Facts<'_> {
    /// Whether the parameter or result at `position` is never `undef` or poison.
    pub fn is_noundef(&self, function: GlobalId, position: AttrPosition) -> bool {
        self.value::<NoUndef>(function, position)
    }
}
