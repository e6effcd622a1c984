//! `nounwind`: every exception that a live call may raise is caught, and none is raised again.

use attributor_ir::{Attr, Clause, GlobalId, Op, Type};

use super::{Call, Cx, Liveness, NoReturn, flag};
use crate::engine::{Attribute, Bounds, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Builtin, Ir};

/// The function never unwinds.
pub struct NoUnwind;

impl Attribute<Ir<'_>> for NoUnwind {
    const NAME: &'static str = "nounwind";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
        needs.benefits_from::<NoReturn>();
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        flag::bounds(ir, function, Attr::NoUnwind)
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        cx.live(function).is_some_and(|live| {
            live.calls().all(|call| call.is_always_caught() || call.never_unwinds())
                && live.avoids(live.function.rethrows().iter().copied(), "passes an exception on to the caller")
        })
    }
}

impl Call<'_, '_> {
    /// Whether the call never unwinds.
    #[inline]
    pub fn never_unwinds(self) -> bool {
        self.builtin() == Builtin::Asm { may_unwind: false }
            || self.has(Attr::NoUnwind, |target| self.cx.get::<NoUnwind>(target))
    }

    /// Whether the search for a handler ends at this `invoke`'s pad. It goes past cleanups and typed handlers.
    fn is_always_caught(self) -> bool {
        let (function, body) = (self.caller, self.caller.body);
        let Op::Invoke { unwind, .. } = body[self.inst()].op else { return false };
        let takes_all = |clause: &Clause| match *clause {
            Clause::Catch(ty) => function.is_null(ty),
            Clause::Filter(types) => matches!(function.module[function.type_of(types)], Type::Array { len: 0, .. }),
        };
        match body.insts_of(unwind).map(|inst| body[inst].op).find(|op| !matches!(op, Op::Phi(_))) {
            Some(Op::LandingPad { clauses, .. }) => body[clauses].iter().any(takes_all),
            _ => false,
        }
    }
}

impl Inference for NoUnwind {
    fn name(&self) -> &'static str {
        "nounwind"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Function]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        flag::manifest(Attr::NoUnwind, subject.facts.is_nounwind(subject.function))
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        subject.facts.explain_flag::<Self>(subject.function, Attr::NoUnwind)
    }
}

impl Facts<'_> {
    /// Whether `function` never unwinds.
    pub fn is_nounwind(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoUnwind) || self.get::<NoUnwind>(function)
    }
}
