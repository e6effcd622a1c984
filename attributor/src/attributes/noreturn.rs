//! `noreturn`: no `ret` is live.

use attributor_ir::{Attr, GlobalId};

use super::{Call, Cx, Liveness, flag};
use crate::engine::{Attribute, Bounds, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::Ir;

/// The function never returns normally. It may still unwind.
pub struct NoReturn;

impl Attribute<Ir<'_>> for NoReturn {
    const NAME: &'static str = "noreturn";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        flag::bounds(ir, function, Attr::NoReturn)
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

impl Inference for NoReturn {
    fn name(&self) -> &'static str {
        "noreturn"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Function]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        flag::manifest(Attr::NoReturn, subject.facts.is_noreturn(subject.function))
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        subject.facts.explain_flag::<Self>(subject.function, Attr::NoReturn)
    }
}

impl Facts<'_> {
    /// Whether `function` never returns normally.
    pub fn is_noreturn(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoReturn) || self.get::<NoReturn>(function)
    }
}
