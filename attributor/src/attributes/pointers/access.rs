//! `readnone`, `readonly` and `writeonly`: whether a function reads or writes through a pointer parameter.

use attributor_ir::{Attr, AttrPosition, AttrSet, GlobalId, MemoryLocation, ModRef};

use super::{Use, pointer_bounds};
use crate::attributes::values::Storage;
use crate::attributes::{Call, Cx, Memory, memory};
use crate::engine::{Attribute, Bounds};
use crate::program::{Ir, Param};

/// The function does not read through the parameter.
pub type NeverRead = Never<false>;
/// The function does not write through the parameter.
pub type NeverWritten = Never<true>;

/// [`NeverRead`] or [`NeverWritten`].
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

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<bool> {
        let allowed = allowed_by(ir.promised(param.function, param.position()));
        pointer_bounds(ir, param, !allowed.contains(Self::ACCESS), true)
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> bool {
        let is_harmless = |each: Use<'_, '_>| match each {
            Use::Access(access) => !access.contains(Self::ACCESS),
            Use::Passed(call, index) => Self::by_call(call, index),
            leak => !if WRITTEN { leak.lets_write() } else { leak.lets_read() },
        };
        cx.live(param.function).is_some_and(|live| live.all_uses(param.value(), is_harmless))
            || cx.aside(|| Self::by_function(cx, param.function))
            || cx.storage_of(param) == Storage::Null
    }
}

/// The accesses that a parameter's attributes leave possible.
pub(crate) fn allowed_by(attrs: &AttrSet) -> ModRef {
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
