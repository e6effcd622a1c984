//! Where a pointer's object lives. LLVM has no attribute for this, but others follow from it: an object that is not on
//! the heap, or that a caller promises not to write, cannot be freed; and null cannot be accessed or captured.

use attributor_ir::{AttrSet, GlobalId, InstId, Op, Operand, TypeId, Value};

use super::{Cx, Passed, Property, Query, nofree};
use crate::engine::Lattice;
use crate::program::{Ir, Param};

/// Where a pointer's object lives, ordered from the strongest claim to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Storage {
    /// The pointer is null, where no object can be.
    Null,
    /// It points into a global or into the frame of a running function, so the object outlives this call.
    Fixed,
    /// Freeing the object through this pointer would be undefined, as for a `readonly` one. Another pointer may do it.
    Pinned,
    /// It may point into the heap.
    Anywhere,
}

impl Cx<'_, '_> {
    /// Where the objects live that the callers pass for `param`.
    pub(super) fn storage_of(&self, param: Param) -> Storage {
        let storage = self.aside(|| self.get::<Passed<Storage>>(param));
        if self.program().null_is_invalid(param.function, TypeId::PTR) { storage } else { storage.max(Storage::Fixed) }
    }
}

impl Lattice for Storage {
    fn worst() -> Self {
        Self::Anywhere
    }

    fn join(&self, other: &Self) -> Self {
        *self.max(other)
    }

    fn meet(&self, other: &Self) -> Self {
        *self.min(other)
    }
}

impl Property for Storage {
    type State = Self;

    const BEST: Self = Self::Null;
    const NAME: &'static str = "storage";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-storage", "passed-storage"];
    const OBSTACLE: &'static str = "gives a pointer that may point into the heap";

    fn applies_to(_: &Ir<'_>, ty: TypeId) -> bool {
        ty == TypeId::PTR
    }

    fn of_zero() -> Self {
        Self::Fixed
    }

    fn written(_: &Ir<'_>, _: GlobalId, attrs: &AttrSet, _: TypeId) -> Self {
        match attrs.byval {
            Some(_) => Self::Fixed,
            None if nofree::is_kept(attrs) => Self::Pinned,
            None => Self::Anywhere,
        }
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Self {
        let function = query.live.function;
        let object = function.strip_offsets(value);
        match (object.kind(), function.op_of(object)) {
            _ if function.is_null(object) => match object == value && function.null_is_invalid(TypeId::PTR) {
                true => Self::Null,
                false => Self::Anywhere,
            },
            _ if object != value => query.of(object, at).max(Self::Fixed),
            (Operand::Global(global), _) if function.ir.is_object(global) => Self::Fixed,
            (_, Some(Op::Alloca { .. })) => Self::Fixed,
            (_, Some(&Op::Select { if_true, if_false, .. })) => query.either(if_true, if_false, at),
            _ => Self::Anywhere,
        }
    }
}
