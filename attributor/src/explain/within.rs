//! Blame for one part of a function's memory effects.
//!
//! The `memory` attribute remembers only what weakened it last, which may be a read when the question is about writes.

use attributor_ir::{AttrPosition, GlobalId, MemoryEffects};

use crate::attributes::{Cx, memory};
use crate::engine::{Attribute, Bounds, Lattice};
use crate::program::Ir;

/// The function's effects lie within these.
pub(super) struct Within(pub MemoryEffects);

impl Attribute<Ir<'_>> for Within {
    const NAME: &'static str = "memory";
    type Key = GlobalId;
    type State = bool;

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        let known = memory::written(ir.promised(function, AttrPosition::Function));
        Bounds::new(known.implies(&self.0), ir.trusted(function).is_some())
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let Some(live) = cx.live(function) else { return false };
        live.insts().all(|inst| match live.call_at(inst) {
            None => live.effects_of_access(inst, MemoryEffects::NONE).implies(&self.0),
            Some(call) if live.effects_of_call(call).implies(&self.0) => true,
            Some(call) => {
                call.over_targets(true, |target| cx.get::<Self>(target))
                    && live.give_up_at(inst, "touches such memory through an operand")
            }
        })
    }
}
