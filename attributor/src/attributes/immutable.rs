//! Pointers through which nothing may be written, because of where the callers have got them.
//!
//! LLVM has no attribute for this, but two follow from it. A parameter that escapes is still `readonly`, and one whose
//! object nothing may change is `noalias`, which lets LLVM move its loads past stores and calls.

use attributor_ir::{Attr, AttrSet, GlobalId, InstId, Op, Operand, TypeId, Value};

use super::{Cx, Passed, Property, Query};
use crate::engine::Lattice;
use crate::program::{Ir, Param};

/// Who may write what a pointer points to while the function that has it runs, from the strongest claim to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Writers {
    /// It is constant, or a caller has promised both `readonly` and `noalias`.
    Nobody,
    /// A caller has promised `readonly`.
    OtherPointers,
    Anybody,
}

impl Cx<'_, '_> {
    /// Who may write what the callers pass for `param`.
    pub(super) fn writers_of(&self, param: Param) -> Writers {
        self.aside(|| self.get::<Passed<Writers>>(param))
    }
}

impl Lattice for Writers {
    fn worst() -> Self {
        Self::Anybody
    }

    fn join(&self, other: &Self) -> Self {
        *self.max(other)
    }

    fn meet(&self, other: &Self) -> Self {
        *self.min(other)
    }
}

impl Property for Writers {
    type State = Self;

    const BEST: Self = Self::Nobody;
    const NAME: &'static str = "writers";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-writers", "passed-writers"];
    const OBSTACLE: &'static str = "gives a pointer to memory that may be written";

    fn applies_to(_: &Ir<'_>, ty: TypeId) -> bool {
        ty == TypeId::PTR
    }

    fn written(_: &Ir<'_>, _: GlobalId, attrs: &AttrSet, _: TypeId) -> Self {
        match (attrs.has(Attr::ReadOnly), attrs.has(Attr::NoAlias)) {
            (true, true) => Self::Nobody,
            (true, false) => Self::OtherPointers,
            (false, _) => Self::Anybody,
        }
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Self {
        let function = query.live.function;
        let object = function.strip_offsets(value);
        match (object.kind(), function.op_of(object)) {
            _ if function.is_null(value) && function.null_is_invalid(TypeId::PTR) => Self::Nobody,
            (Operand::Global(global), _) if function.ir.as_variable(global).is_some_and(|each| each.is_constant) => {
                Self::Nobody
            }
            (Operand::Inst(_) | Operand::Arg(_), _) if object != value => query.of(object, at),
            (_, Some(&Op::Select { if_true, if_false, .. })) => query.either(if_true, if_false, at),
            _ => Self::Anybody,
        }
    }
}
