//! `readnone`, `readonly` and `writeonly`: whether a function reads or writes through a pointer parameter.

use std::cell::LazyCell;

use attributor_ir::{Attr, AttrPosition, AttrSet, GlobalId, MemoryLocation, ModRef, TypeId};

use super::immutable::Writers;
use super::uses::{Use, pointer_bounds};
use super::{Call, Captured, Cx, Liveness, Memory, Passed, Storage, flag, memory};
use crate::engine::{Attribute, Bounds, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Ir, Param, label};

/// The function does not read through the parameter.
pub type NeverRead = Never<false>;
/// The function does not write through the parameter.
pub type NeverWritten = Never<true>;

/// [`NeverRead`] or [`NeverWritten`].
#[derive(Default)]
pub struct Never<const WRITTEN: bool>;

impl<const WRITTEN: bool> Never<WRITTEN> {
    const ACCESS: ModRef = if WRITTEN { ModRef::WRITE } else { ModRef::READ };

    fn by_function(cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        !cx.get::<Memory>(function).at(MemoryLocation::Argument).contains(Self::ACCESS)
    }

    fn by_call(call: Call<'_, '_>, index: u32) -> bool {
        let is_ruled_out = |function: &AttrSet, param: &AttrSet| {
            !(memory::written(function).at(MemoryLocation::Argument) & allowed_by(param)).contains(Self::ACCESS)
        };
        let (ir, position) = (call.ir(), AttrPosition::Param(index));
        let spares = |target| {
            is_ruled_out(ir.promised(target, AttrPosition::Function), ir.promised(target, position))
                || call.cx.get::<Self>(Param::new(target, index))
        };
        is_ruled_out(call.attrs(AttrPosition::Function), call.attrs(position)) || call.over_params(index, true, spares)
    }
}

impl<const WRITTEN: bool> Attribute<Ir<'_>> for Never<WRITTEN> {
    const NAME: &'static str = if WRITTEN { "param-readonly" } else { "param-writeonly" };
    type Key = Param;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
        needs.add(Passed::<Storage>::default());
        needs.add(Passed::<Writers>::default());
        needs.benefits_from::<Captured>();
        needs.benefits_from::<Memory>();
    }

    fn label(param: Param) -> String {
        label(param.position(), if WRITTEN { "readonly" } else { "writeonly" })
    }

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<bool> {
        let allowed = allowed_by(ir.promised(param.function, param.position()));
        pointer_bounds(ir, param, !allowed.contains(Self::ACCESS), true)
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> bool {
        let Some(live) = cx.live(param.function) else { return false };
        // A write that is there to see is never explained away: firmware programs its flash through constants.
        let is_forbidden = LazyCell::new(|| WRITTEN && cx.writers_of(param) != Writers::Anybody);
        let is_spared_after = |inst| cx.aside(|| live.spares_copies_after(inst, Self::ACCESS));
        let mut is_harmless = |inst, each: Use<'_, '_>| match each {
            Use::Access(access) => !access.contains(Self::ACCESS),
            Use::Passed(call, index) => Self::by_call(call, index) || call.site.targets().is_none() && *is_forbidden,
            _ if !if WRITTEN { each.lets_write() } else { each.lets_read() } => true,
            Use::Kept(_) => *is_forbidden || is_spared_after(inst),
            Use::Leak(_) => live.only_lets_out(inst) && (*is_forbidden || is_spared_after(inst)),
            Use::Exposed | Use::Stashed | Use::Return => false,
        };
        live.all_uses_at(param.value(), &mut is_harmless)
            || cx.aside(|| Self::by_function(cx, param.function))
            || cx.storage_of(param) == Storage::Null
    }
}

/// The accesses that a parameter's attributes leave possible.
fn allowed_by(attrs: &AttrSet) -> ModRef {
    let mut allowed = if attrs.has(Attr::ReadNone) { ModRef::empty() } else { ModRef::all() };
    allowed.set(ModRef::WRITE, allowed.contains(ModRef::WRITE) && !attrs.has(Attr::ReadOnly));
    allowed.set(ModRef::READ, allowed.contains(ModRef::READ) && !attrs.has(Attr::WriteOnly));
    allowed
}

impl Call<'_, '_> {
    /// How the callee may access memory through the operand at `index`, which is not `byval`.
    pub fn access_to(self, index: u32) -> ModRef {
        let mut access = ModRef::empty();
        access.set(ModRef::READ, !NeverRead::by_call(self, index));
        access.set(ModRef::WRITE, !NeverWritten::by_call(self, index));
        access
    }
}

/// [`NeverRead`] and [`NeverWritten`] together.
pub struct Access;

impl Inference for Access {
    fn name(&self) -> &'static str {
        "access"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Param]
    }

    fn fits(&self, ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.is_pointer(ty)
    }

    fn words(&self) -> Vec<&'static str> {
        vec!["readnone", "readonly", "writeonly"]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(NeverRead::default());
        needs.add(NeverWritten::default());
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        let access = subject.facts.access(subject.tracked_pointer()?);
        let attr = match (access.contains(ModRef::READ), access.contains(ModRef::WRITE)) {
            (false, false) => Attr::ReadNone,
            (true, false) => Attr::ReadOnly,
            (false, true) => Attr::WriteOnly,
            (true, true) => return None,
        };
        flag::manifest(attr, access != allowed_by(subject.written()))
    }

    fn explain(&self, subject: Subject<'_, '_>, word: &str) -> Explanation {
        let (facts, Some(param)) = (subject.facts, subject.param()) else { return Explanation::default() };
        let forbidden = match word {
            "readonly" => ModRef::WRITE,
            "writeonly" => ModRef::READ,
            _ => ModRef::all(),
        };
        let found = facts.access(param) & forbidden;
        let explanation = match found.contains(ModRef::WRITE) || forbidden == ModRef::WRITE {
            true => facts.explanation::<NeverWritten>(param),
            false => facts.explanation::<NeverRead>(param),
        };
        explanation.holding(found.is_empty())
    }
}

impl Facts<'_> {
    /// How memory may be accessed through a pointer parameter.
    pub fn access(&self, param: Param) -> ModRef {
        let mut access = ModRef::empty();
        access.set(ModRef::READ, !self.get::<NeverRead>(param));
        access.set(ModRef::WRITE, !self.get::<NeverWritten>(param));
        access & allowed_by(self.ir.promised(param.function, param.position()))
    }
}
