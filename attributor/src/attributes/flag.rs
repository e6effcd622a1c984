//! What the attributes without arguments have in common.

use attributor_ir::{Attr, AttrPosition, GlobalId};

use crate::engine::{Attribute, Bounds};
use crate::facts::{Explanation, Fact, Facts, Manifest, Premise};
use crate::program::Ir;

/// The bounds of a function's flag: known if it is promised, and worth solving if the body is trusted.
pub(super) fn bounds(ir: &Ir<'_>, function: GlobalId, attr: Attr) -> Bounds<bool> {
    Bounds::new(ir.promised(function, AttrPosition::Function).has(attr), ir.trusted(function).is_some())
}

#[inline]
pub(super) fn manifest(attr: Attr, holds: bool) -> Option<Manifest> {
    holds.then_some(Manifest::Fact(Fact::Flag(attr)))
}

impl<'m> Facts<'m> {
    #[inline]
    pub(super) fn promises(&self, function: GlobalId, attr: Attr) -> bool {
        self.ir.promised(function, AttrPosition::Function).has(attr)
    }

    /// Why `function` has or lacks `attr`, which `A` infers.
    pub(super) fn explain_flag<A>(&self, function: GlobalId, attr: Attr) -> Explanation
    where
        A: Attribute<Ir<'m>, Key = GlobalId>,
    {
        // An update does not read a fact that is promised, so the engine does not know these premises.
        let callees = self.live_calls(function).flat_map(|call| call.targets().unwrap_or_default());
        let premise = |&function| Premise { function, fact: attr.keyword().into() };
        let premises = callees.filter(|&&callee| self.promises(callee, attr)).map(premise).collect();
        let is_promised = self.promises(function, attr);
        self.explanation::<A>(function).or(Explanation {
            holds: is_promised,
            is_promised,
            premises,
            ..Default::default()
        })
    }
}
