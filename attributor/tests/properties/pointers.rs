//! What the analysis of pointers claims of an instruction, under each of its two ways of keeping callers apart.

use attributor::program::pointers::{Object, Pointee, PointsTo, Targets};
use attributor_ir::{GlobalId, InstId, TypeId};

use crate::memory::Origin;

#[derive(Clone, Debug, PartialEq)]
pub struct PointerClaims {
    pub may_run: bool,
    /// Of a result that is a pointer.
    pub pointees: Option<Vec<Pointee>>,
    /// Of an indirect call.
    pub targets: Option<Targets>,
}

impl PointerClaims {
    pub fn of(pointers: PointsTo<'_>, function: GlobalId, inst: InstId, ty: TypeId) -> Self {
        let is_indirect = pointers.indirect_calls(function).any(|call| call == inst);
        Self {
            may_run: pointers.may_run(function),
            pointees: (ty == TypeId::PTR).then(|| pointers.pointees(function, inst.into())).flatten(),
            targets: is_indirect.then(|| pointers.targets(function, inst)),
        }
    }

    /// Whether the result cannot point `offset` bytes into an object of this origin.
    pub fn excludes(&self, origin: Origin, offset: i32) -> bool {
        let fits = |pointee: &Pointee| match (pointee.object, origin) {
            (Object::Global(claimed), Origin::Global(global)) => claimed == global,
            (Object::Stack(owner, alloca), Origin::Alloca(function, inst)) => (owner, alloca) == (function, inst),
            // A block counts as made by `malloc`, or by any call of a function that wraps it.
            (Object::Heap(..), Origin::Malloc) => true,
            _ => false,
        };
        let covers = |pointee: &Pointee| fits(pointee) && pointee.offsets.contains(offset.into());
        origin != Origin::Copy && self.pointees.as_ref().is_some_and(|pointees| !pointees.iter().any(covers))
    }

    pub fn never_calls(&self, callee: GlobalId) -> bool {
        self.targets.as_ref().is_some_and(|targets| targets.is_complete && !targets.functions.contains(&callee))
    }
}
