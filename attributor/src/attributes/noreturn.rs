//! `noreturn`: no `ret` is live.

use attributor_ir::{Attr, GlobalId};

use super::{Call, Cx, flag_bounds};
use crate::engine::{Attribute, Bounds};
use crate::program::Ir;

/// The function never returns normally. It may still unwind.
pub struct NoReturn;

impl Attribute<Ir<'_>> for NoReturn {
    const NAME: &'static str = "noreturn";
    type Key = GlobalId;
    type State = bool;

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        flag_bounds(ir, function, Attr::NoReturn)
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        cx.live(function).is_some_and(|live| live.avoids(live.returns().map(|(ret, _)| ret), "can be reached"))
    }
}

impl Call<'_, '_> {
    /// Whether the call never returns normally.
    #[inline]
    pub fn never_returns(self) -> bool {
        self.has(Attr::NoReturn, |target| self.cx.get::<NoReturn>(target))
    }
}
