//! `nofree`: no live call may free memory, and no live use of a pointer may lead to one that does.

use attributor_ir::{Attr, AttrPosition, AttrSet, GlobalId};

use super::memory::only_reads;
use super::pointers::{Use, pointer_bounds};
use super::values::Storage;
use super::{Call, Cx, Live, NeverWritten};
use crate::engine::{Attribute, Bounds};
use crate::program::{Ir, Param};

/// The function frees nothing that existed before it was called.
pub struct NoFree;

impl Attribute<Ir<'_>> for NoFree {
    const NAME: &'static str = "nofree";
    type Key = GlobalId;
    type State = bool;

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        Bounds::new(frees_nothing(ir.promised(function, AttrPosition::Function)), ir.trusted(function).is_some())
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        cx.live(function).is_some_and(|live| live.calls().all(Call::never_frees))
    }
}

/// The function does not free the object behind this parameter, through it or through a copy of it.
pub struct NeverFreed;

impl Attribute<Ir<'_>> for NeverFreed {
    const NAME: &'static str = "param-nofree";
    type Key = Param;
    type State = bool;

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<bool> {
        pointer_bounds(ir, param, is_kept(ir.promised(param.function, param.position())), true)
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> bool {
        let spares = |live: Live<'_, '_>| {
            // Once the pointer is out of sight, anything that frees may free it.
            let frees_nothing_after = |inst| cx.aside(|| live.all_calls_after(inst, Call::never_frees));
            live.all_uses_at(param.value(), &mut |inst, each| match each {
                Use::Passed(call, index) => call.never_frees_operand(index),
                Use::Kept(_) if each.lets_write() => frees_nothing_after(inst),
                Use::Leak(_) if each.lets_write() => {
                    cx.aside(|| live.call_at(inst).is_none_or(Call::never_frees)) && frees_nothing_after(inst)
                }
                _ => true,
            })
        };
        cx.get::<NoFree>(param.function)
            || cx.live(param.function).is_some_and(spares)
            || cx.aside(|| cx.get::<NeverWritten>(param))
            || cx.storage_of(param) != Storage::Anywhere
    }
}

/// Freeing counts as writing.
fn frees_nothing(function: &AttrSet) -> bool {
    function.has(Attr::NoFree) || only_reads(function)
}

pub(super) fn is_kept(param: &AttrSet) -> bool {
    param.has(Attr::NoFree) || param.has(Attr::ReadOnly) || param.has(Attr::ReadNone)
}

impl Call<'_, '_> {
    /// Whether the call frees nothing that existed before it.
    pub fn never_frees(self) -> bool {
        frees_nothing(self.attrs(AttrPosition::Function))
            || self.has(Attr::NoFree, |target| self.cx.get::<NoFree>(target))
    }

    fn never_frees_operand(self, index: u32) -> bool {
        let keeps = |target| self.cx.get::<NoFree>(target) || self.cx.get::<NeverFreed>(Param::new(target, index));
        is_kept(self.attrs(AttrPosition::Param(index)))
            || frees_nothing(self.attrs(AttrPosition::Function))
            || self.over_params(index, true, keeps)
    }
}
