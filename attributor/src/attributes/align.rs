//! `align`: the address is a multiple of a power of two, or the pointer is poison.

use attributor_ir::{
    Align, AttrPosition, AttrSet, BinaryOp, Binding, CastOp, Constant, GlobalId, InstFlags, InstId, IntPredicate,
    Intrinsic, Op, Operand, TypeId, Value,
};

use super::{Demand, NoUndef, Property, Query};
use crate::engine::Lattice;
use crate::facts::{Fact, Facts, Subject};
use crate::program::{Definition, Ir};

/// The address is a multiple of a power of two, or the pointer is poison.
pub struct Aligned;

impl Lattice for Align {
    fn worst() -> Self {
        Self::ONE
    }

    fn join(&self, other: &Self) -> Self {
        *self.min(other)
    }

    fn meet(&self, other: &Self) -> Self {
        *self.max(other)
    }
}

impl Property for Aligned {
    type State = Align;

    /// The most that LLVM can write.
    const BEST: Align = Align::from_bytes(1 << 32).unwrap();
    const NAME: &'static str = "align";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-align", "passed-align"];
    const OBSTACLE: &'static str = "gives a pointer that is not known to be better aligned";
    const SURVIVES_MEMORY: bool = true;

    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.is_pointer(ty)
    }

    fn of_zero() -> Align {
        Self::BEST
    }

    fn written(_: &Ir<'_>, _: GlobalId, attrs: &AttrSet, _: TypeId) -> Align {
        attrs.align.unwrap_or(Align::ONE)
    }

    fn demanded(demand: Demand) -> Align {
        demand.align
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Align {
        let (function, module) = (query.live.function, query.live.function.module);
        if let Some((base, offset)) = function.step_back(value) {
            let at_most = offset.shift(Self::BEST);
            return if at_most == Align::ONE { at_most } else { query.of(base, at).min(at_most) };
        }
        let align = match value.kind() {
            // A function's address may carry a mode bit, as Thumb's does.
            Operand::Global(global) if function.ir.as_variable(global).is_some() => {
                module[global].align.or_else(|| {
                    let is_laid_out = module.data_layout().is_known() && module.binding(global) == Binding::Exact;
                    module.layout(module[global].value_type).filter(|_| is_laid_out).map(|layout| layout.align)
                })
            }
            Operand::Const(constant) => match module[constant] {
                Constant::Null => Some(Self::BEST),
                Constant::Cast { op: CastOp::IntToPtr, value } => Some(of_number(function, value)),
                _ => None,
            },
            Operand::Inst(inst) => match function.body[inst].op {
                Op::Alloca { align, .. } => Some(align),
                Op::Load { .. } if function.body[inst].flags.contains(InstFlags::HAS_ALIGN) => {
                    module.metadata_int(function.body, inst, "align").and_then(Align::from_bytes)
                }
                Op::Select { if_true, if_false, .. } => Some(query.either(if_true, if_false, at)),
                Op::Cast { op: CastOp::IntToPtr, value } => Some(of_number(function, value)),
                Op::Cast { op: CastOp::BitCast, value } if function.ir.is_pointer(query.type_of(value)) => {
                    Some(query.of(value, at))
                }
                Op::Freeze(value) => query.ask::<NoUndef>(value, at).then(|| query.of(value, at)),
                Op::Call(call) => {
                    match (module.intrinsic(function.body[call].callee), &function.body[function.body[call].args]) {
                        (Some(Intrinsic::Ptrmask), &[pointer, mask]) => {
                            Some(query.of(pointer, at).max(of_number(function, mask)))
                        }
                        (Some(Intrinsic::ThreadlocalAddress), &[variable]) => Some(query.of(variable, at)),
                        _ => None,
                    }
                }
                _ => None,
            },
            Operand::Global(_) | Operand::Arg(_) => None,
        };
        align.map_or(Align::ONE, |align| align.min(Self::BEST))
    }

    fn compared(function: Definition<'_>, predicate: IntPredicate, other: Value) -> Align {
        if predicate == IntPredicate::Eq && function.is_null(other) { Self::BEST } else { Align::ONE }
    }

    fn fact(subject: Subject<'_, '_>) -> Option<Fact> {
        // The best alignment only says that there is no such value, or only null.
        let align = subject.facts.align(subject.function, subject.position);
        (align > Align::ONE && align < Self::BEST).then_some(Fact::Align(align))
    }
}

/// The power of two that divides an integer, judging by its own instruction.
fn of_number(function: Definition<'_>, number: Value) -> Align {
    let factor = match function.op_of(function.resolve(number)) {
        Some(&Op::Binary { op: BinaryOp::And | BinaryOp::Mul, rhs, .. }) => function.integer(rhs),
        Some(&Op::Binary { op: BinaryOp::Shl, rhs, .. }) => {
            function.integer(rhs).map(|amount| 1 << amount.clamp(0, 31))
        }
        _ => function.integer(function.resolve(number)),
    };
    factor.map_or(Align::ONE, |factor| Aligned::BEST.at_offset(factor))
}

impl Facts<'_> {
    /// The alignment of the parameter or result at `position`, unless it is poison.
    pub fn align(&self, function: GlobalId, position: AttrPosition) -> Align {
        self.value::<Aligned>(function, position)
    }
}
