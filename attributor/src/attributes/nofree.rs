//! `nofree`: no live call may free memory, and no live use of a pointer may lead to one that does.
//!
//! From LLVM 23 on, waiting for another thread that frees counts as freeing. Only the oldest dialect is surely older.

use std::cell::LazyCell;

use attributor_ir::{Attr, AttrPosition, AttrSet, Dialect, GlobalId, InstId, MemoryUse, ModRef, Ordering, TypeId};

use super::memory::only_reads;
use super::uses::{Use, pointer_bounds};
use super::{Call, Captured, Cx, Live, Liveness, NeverWritten, Passed, Storage, flag};
use crate::engine::{Attribute, Bounds, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::pointers::{Object, Pointee};
use crate::program::{Ir, Param, label};

/// The function frees nothing that existed before it was called.
pub struct NoFree;

impl Attribute<Ir<'_>> for NoFree {
    const NAME: &'static str = "nofree";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        Bounds::new(frees_nothing(ir.promised(function, AttrPosition::Function)), ir.trusted(function).is_some())
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        cx.live(function).is_some_and(|live| live.calls().all(Call::never_frees) && never_awaits_a_free(&live))
    }
}

/// The function does not free the object behind this parameter, through it or through a copy of it.
pub struct NeverFreed;

impl Attribute<Ir<'_>> for NeverFreed {
    const NAME: &'static str = "param-nofree";
    type Key = Param;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(NoFree);
        needs.add(Passed::<Storage>::default());
        needs.benefits_from::<Captured>();
        needs.benefits_from::<NeverWritten>();
    }

    fn label(param: Param) -> String {
        label(param.position(), "nofree")
    }

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<bool> {
        pointer_bounds(ir, param, is_kept(ir.promised(param.function, param.position())), true)
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> bool {
        let spares = |live: Live<'_, '_>| {
            // Once the pointer is out of sight, anything that frees may free it.
            let never_waits = LazyCell::new(|| never_awaits_a_free(&live));
            let frees_nothing_after = |inst| cx.aside(|| live.all_calls_after(inst, Call::never_frees) && *never_waits);
            live.all_uses_at(param.value(), &mut |inst, each| match each {
                Use::Passed(call, index) => call.never_frees_operand(index),
                Use::Kept(_) if each.lets_write() => frees_nothing_after(inst),
                Use::Leak(_) if each.lets_write() => {
                    cx.aside(|| live.call_at(inst).is_none_or(Call::never_frees)) && frees_nothing_after(inst)
                }
                Use::Kept(_) | Use::Leak(_) | Use::Access(_) | Use::Exposed | Use::Stashed | Use::Return => true,
            })
        };
        cx.get::<NoFree>(param.function)
            || cx.live(param.function).is_some_and(spares)
            || cx.aside(|| cx.get::<NeverWritten>(param))
            || cx.storage_of(param) != Storage::Anywhere
            || is_never_on_the_heap(cx.program(), param)
    }
}

fn is_never_on_the_heap(ir: &Ir<'_>, param: Param) -> bool {
    let is_fixed = |pointee: &Pointee| matches!(pointee.object, Object::Global(_) | Object::Text | Object::Stack(..));
    let pointees = ir.definition(param.function).and_then(|function| function.pointees_of(param.value()));
    pointees.is_some_and(|pointees| pointees.iter().all(is_fixed))
}

fn never_awaits_a_free(live: &Live<'_, '_>) -> bool {
    let function = live.function;
    let may_acquire = |&inst: &InstId| match function.body[inst].op.memory_use() {
        MemoryUse::At { kind, access, .. } => kind.contains(ModRef::READ) && access.ordering > Ordering::Monotonic,
        MemoryUse::None | MemoryUse::Call(_) | MemoryUse::Any => function.body[inst].synchronises(),
    };
    let acquiring = function.special_accesses().iter().copied().filter(may_acquire);
    function.module.dialect() == Dialect::Llvm19 || live.avoids(acquiring, "may wait for a thread that frees")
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

impl Inference for NoFree {
    fn name(&self) -> &'static str {
        "nofree"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Function, PositionKind::Param]
    }

    fn fits(&self, ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.is_pointer(ty)
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
        needs.add(NeverFreed);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        let is_whole = subject.facts.is_nofree(subject.function);
        let holds = match subject.param() {
            Some(_) => !is_whole && subject.facts.is_never_freed(subject.tracked_pointer()?),
            None => is_whole,
        };
        flag::manifest(Attr::NoFree, holds)
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        let Subject { facts, function, .. } = subject;
        match subject.param() {
            Some(param) => facts.explanation::<NeverFreed>(param).holding(facts.is_never_freed(param)),
            None => facts.explain_flag::<Self>(function, Attr::NoFree),
        }
    }
}

impl Facts<'_> {
    /// Whether `function` frees nothing that existed before it was called.
    pub fn is_nofree(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoFree) || self.get::<NoFree>(function)
    }

    /// Whether the object behind a pointer parameter is never freed through it.
    pub fn is_never_freed(&self, param: Param) -> bool {
        self.is_nofree(param.function)
            || self.ir.promised(param.function, param.position()).has(Attr::NoFree)
            || self.get::<NeverFreed>(param)
    }
}
