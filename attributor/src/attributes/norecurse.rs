//! `norecurse`: the function is on no cycle of the dynamic call graph.
//!
//! A cycle through a function passes through one of its callees and one of its callers, so either side can rule it out.
//! Neither may assume the answer for a function on the same cycle of the static graph.

use attributor_ir::{Attr, AttrPosition, GlobalId};

use super::{Call, Cx, Liveness, flag};
use crate::engine::{Attribute, Bounds, Direction, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Builtin, Ir};

/// No callee leads back to the function.
pub struct NoRecurse;

impl Attribute<Ir<'_>> for NoRecurse {
    const NAME: &'static str = "norecurse";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
        needs.add(Contained);
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        flag::bounds(ir, function, Attr::NoRecurse)
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let leads_away = |target: GlobalId| match cx.on_cycle_with(target.into()) {
            true => cx.give_up("calls a function that may lead back here"),
            false => cx.get::<Contained>(target),
        };
        cx.live(function).is_some_and(|live| live.calls().all(|call| call.cannot_close_a_cycle(leads_away)))
    }
}

/// Any cycle of calls that the function takes part in is one that the static call graph shows.
pub struct Contained;

impl Attribute<Ir<'_>> for Contained {
    const NAME: &'static str = "no-hidden-calls";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
    }

    fn label(_: GlobalId) -> String {
        "no hidden calls".into()
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        let promised = ir.promised(function, AttrPosition::Function);
        let stays_outside = ir.definition(function).is_none() && promised.has(Attr::NoCallback);
        Bounds::new(stays_outside || promised.has(Attr::NoRecurse), ir.trusted(function).is_some())
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let is_contained = |target| cx.get::<Self>(target);
        cx.live(function).is_some_and(|live| live.calls().all(|call| call.cannot_close_a_cycle(is_contained)))
    }
}

impl Call<'_, '_> {
    /// Whether each target is `harmless`, or is known to be on no cycle at all.
    fn cannot_close_a_cycle(self, harmless: impl Fn(GlobalId) -> bool) -> bool {
        let cx = self.cx;
        let is_on_no_cycle =
            |target| cx.aside(|| cx.get::<NoRecurseFromCallers>(target) || cx.proven::<NoRecurse>(target));
        self.builtin() == Builtin::Hint || self.over_targets(true, |target| harmless(target) || is_on_no_cycle(target))
    }
}

/// Every caller is known, and none is on a cycle.
pub struct NoRecurseFromCallers;

impl Attribute<Ir<'_>> for NoRecurseFromCallers {
    const NAME: &'static str = "norecurse-from-callers";
    const DIRECTION: Direction = Direction::TopDown;
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(NoRecurse);
    }

    fn label(_: GlobalId) -> String {
        "norecurse from callers".into()
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        Bounds::new(ir.promised(function, AttrPosition::Function).has(Attr::NoRecurse), ir.knows_all_callers(function))
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        cx.live_callers(function).all(|(_, call)| {
            cx.at(call.caller.site(call.inst()));
            cx.proven::<Self>(call.caller.id) || cx.get::<NoRecurse>(call.caller.id)
        })
    }
}

impl Inference for NoRecurse {
    fn name(&self) -> &'static str {
        "norecurse"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Function]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
        needs.add(NoRecurseFromCallers);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        flag::manifest(Attr::NoRecurse, subject.facts.is_norecurse(subject.function))
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        let Subject { facts, function, .. } = subject;
        let by_callees = facts.explain_flag::<Self>(function, Attr::NoRecurse);
        match facts.ir.knows_all_callers(function) {
            true => by_callees.or(facts.explanation::<NoRecurseFromCallers>(function)),
            false => by_callees,
        }
    }
}

impl Facts<'_> {
    /// Whether `function` is never part of a cycle of calls.
    pub fn is_norecurse(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoRecurse)
            || self.get::<NoRecurse>(function)
            || self.get::<NoRecurseFromCallers>(function)
    }
}
