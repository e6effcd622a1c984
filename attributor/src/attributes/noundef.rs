//! `noundef`: the value is not poison and has no undefined bits.

use attributor_ir::{
    Attr, AttrPosition, AttrSet, BinaryOp, CastOp, Constant, GlobalId, InstFlags, InstId, IntPredicate, Op, Operand,
    Type, TypeId, Value,
};
use smallvec::SmallVec;

use super::dereferenceable::points_into_object;
use super::fields::all_inserted;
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
            Op::Load { ptr, access } => {
                let is_from_table = || {
                    width.is_some_and(|width| width % 8 == 0)
                        && !access.is_volatile
                        && !function.refines_load(inst)
                        && function.is_in_full_table(ptr)
                };
                return flags.intersects(InstFlags::HAS_NOUNDEF | InstFlags::HAS_DEREFERENCEABLE) || is_from_table();
            }
            Op::Gep { .. } if flags.intersects(POISONING_FLAGS) => match function.step_back(value) {
                Some((base, offset)) if offset.exact() == Some(0) && has_constant_indices(function, inst) => {
                    return query.of(base, at);
                }
                _ => return points_into_object(query, value, at),
            },
            Op::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), lhs, rhs }
                if let Some(width) = width
                    && flags.intersects(POISONING_FLAGS) =>
            {
                let is_exact = |query: &mut Query<'_, '_, '_, Self>| {
                    let bounds = [lhs, rhs].map(|operand| query.ask::<Range>(operand, at));
                    Interval::never_wraps(op, bounds, width, flags.contains(InstFlags::NUW))
                };
                return query.of(lhs, at) && query.of(rhs, at) && is_exact(query);
            }
            Op::Binary { op: BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr, rhs, .. } => {
                width.is_some_and(|width| query.ask::<Range>(rhs, at).implies(&Interval::new(0, i64::from(width) - 1)))
            }
            Op::ExtractElement { vector, index } | Op::InsertElement { vector, index, .. } => {
                let &Type::Vector { len, .. } = &function.module[function.type_of(vector)] else { return false };
                function.integer(index).is_some_and(|index| (0..len.into()).contains(&index))
            }
            Op::InsertValue { .. } if let Some(fields) = whole_fields(function, value) => {
                return fields.into_iter().all(|field| query.of(field, at));
            }
            Op::Cast { op, .. } => is_total(op),
            Op::Binary { .. } | Op::FNeg(_) | Op::ICmp { .. } | Op::FCmp { .. } | Op::Select { .. } => true,
            Op::Gep { .. } | Op::ExtractValue { .. } | Op::InsertValue { .. } | Op::ShuffleVector { .. } => true,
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

    /// Were any bit undefined, so would the comparison be.
    fn compared(function: Definition<'_>, predicate: IntPredicate, other: Value) -> bool {
        predicate == IntPredicate::Eq && (function.is_null(other) || function.integer(other).is_some())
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

/// The fields of `aggregate`, if each has been inserted, so that it does not matter what they were inserted into.
fn whole_fields(function: Definition<'_>, aggregate: Value) -> Option<SmallVec<[Value; 4]>> {
    let count = match &function.module[function.type_of(aggregate)] {
        Type::Struct(record) => record.fields.len(),
        &Type::Array { len, .. } => usize::try_from(len).ok()?,
        _ => return None,
    };
    all_inserted(function, aggregate, count).collect()
}

fn has_constant_indices(function: Definition<'_>, inst: InstId) -> bool {
    let Op::Gep { indices, .. } = function.body[inst].op else { return false };
    function.body[indices].iter().all(|&index| function.integer(index).is_some())
}

fn is_defined(query: &mut Query<'_, '_, '_, NoUndef>, constant: &Constant, value: Value, at: InstId) -> bool {
    match constant {
        Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_) | Constant::Bytes(_) => true,
        Constant::Null | Constant::Zero => true,
        Constant::Aggregate(parts) => parts.iter().all(|&part| query.of(part, at)),
        Constant::Splat(part) => query.of(*part, at),
        Constant::Cast { op, value } => is_total(*op) && query.of(*value, at),
        Constant::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Xor, lhs, rhs, flags } => {
            !flags.intersects(POISONING_FLAGS) && query.of(*lhs, at) && query.of(*rhs, at)
        }
        Constant::Gep { flags, .. } if !flags.intersects(POISONING_FLAGS) => {
            constant.operands().all(|part| query.of(part, at))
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
