//! `willreturn`: every live call comes back and every live loop ends.
//!
//! Termination is proved by induction, so a callee on the same cycle is never assumed to return. The one exception is
//! `mustprogress`: a cycle of such functions that only reads memory is undefined if it does not end.

use attributor_ir::{Attr, BlockId, GlobalId, InstId, MemoryUse, ModRef};

use super::{Call, Cx, Live, Liveness, Memory, NoUnwind, flag};
use crate::engine::{Attribute, Bounds, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Builtin, Definition, Ir, Loop};

const MAY_STOP: &str = "is a volatile write, which may stop the program";

/// A call of the function returns, unwinds or is undefined.
pub struct WillReturn;

impl Attribute<Ir<'_>> for WillReturn {
    const NAME: &'static str = "willreturn";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
        needs.benefits_from::<Memory>();
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        flag::bounds(ir, function, Attr::WillReturn)
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let Some(live) = cx.live(function) else { return false };
        let is_silent =
            || !cx.get::<Memory>(function).anywhere().contains(ModRef::WRITE) && !live.calls().any(Call::is_convergent);
        let may_wait = || cx.program().is_for_rewriting && live.function.loops().iter().any(|each| !each.is_counted);
        if live.function.has(Attr::MustProgress) && is_silent() && !may_wait() {
            return live.calls().all(|call| call.ends(|target| cx.get::<Self>(target)));
        }
        let flow = live.function.flow();
        let ends = |each: &Loop| {
            let mut latches = flow.latches(each.header).iter();
            let Some(&latch) = latches.find(|&&latch| live.has_edge(latch, each.header)) else { return true };
            cx.aside(|| live.must_leave(each))
                || live.give_up_at(live.function.body.terminator(latch), "closes a loop that may never end")
        };
        live.calls().all(Call::always_ends)
            && live.avoids(volatile_writes(live.function), MAY_STOP)
            && live.function.loops().iter().all(ends)
    }
}

fn volatile_writes(function: Definition<'_>) -> impl Iterator<Item = InstId> {
    function.special_accesses().iter().copied().filter(move |&inst| is_volatile_write(function, inst))
}

fn is_volatile_write(function: Definition<'_>, inst: InstId) -> bool {
    match function.body[inst].op.memory_use() {
        MemoryUse::At { kind, access, .. } => access.is_volatile && kind.contains(ModRef::WRITE),
        MemoryUse::None | MemoryUse::Call(_) | MemoryUse::Any => false,
    }
}

/// Nothing here rests on an assumption about the function's own cycle, so must-execute reasoning can use it.
impl Live<'_, '_> {
    /// Whether the loop is left after finitely many trips, provided that each trip ends.
    pub(super) fn must_leave(&self, cycle: &Loop) -> bool {
        let is_silent = |&block: &BlockId| {
            let insts = self.function.span_of(block);
            self.function.special_accesses_in(insts.clone()).is_empty() && self.calls_in(insts).all(Call::is_silent)
        };
        cycle.is_counted || cycle.must_progress && self.function.loops().blocks(cycle).iter().all(is_silent)
    }

    /// The first of `insts`, which lie in one block, after which control may fail to go on. It is blamed.
    pub(super) fn first_stop(&self, insts: std::ops::Range<InstId>) -> Option<InstId> {
        let horizon = self.function.horizon(&insts);
        let near = insts.start..horizon.unwrap_or(insts.end);
        let mut special = self.function.special_accesses_in(near.clone()).iter().copied();
        let volatile = special.find(|&inst| is_volatile_write(self.function, inst));
        let mut calls = self.calls_in(near.start..volatile.unwrap_or(near.end));
        let blamed = |stop: Option<InstId>, reason| stop.inspect(|&inst| self.blame(inst, reason));
        let call = calls.find(|call| !call.always_comes_back()).map(Call::inst);
        call.or_else(|| blamed(volatile, MAY_STOP)).or_else(|| blamed(horizon, "lies behind too many calls to follow"))
    }
}

impl Call<'_, '_> {
    /// Whether the call returns or unwinds, without assuming so about a function on the caller's own cycle.
    pub fn always_ends(self) -> bool {
        self.ends(|target| self.cx.proven::<WillReturn>(target))
    }

    fn ends(self, will_return: impl Fn(GlobalId) -> bool) -> bool {
        if self.site.is_volatile() {
            self.give_up(MAY_STOP)
        } else if self.site.returns_twice {
            self.give_up("may return again and again")
        } else {
            self.has(Attr::WillReturn, will_return)
        }
    }

    fn always_comes_back(self) -> bool {
        self.always_ends() && self.has(Attr::NoUnwind, |target| self.cx.proven::<NoUnwind>(target))
    }

    /// Whether the call cannot count as progress. I/O and synchronisation count as writing memory.
    fn is_silent(self) -> bool {
        let writes = || self.memory_by(|target| self.cx.proven::<Memory>(target)).anywhere().contains(ModRef::WRITE);
        matches!(self.builtin(), Builtin::Lifetime | Builtin::Memory { is_volatile: false, .. })
            || !writes() && !self.is_convergent()
    }
}

impl Inference for WillReturn {
    fn name(&self) -> &'static str {
        "willreturn"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Function]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        flag::manifest(Attr::WillReturn, subject.facts.will_return(subject.function))
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        subject.facts.explain_flag::<Self>(subject.function, Attr::WillReturn)
    }
}

impl Facts<'_> {
    /// Whether every call of `function` returns or unwinds.
    pub fn will_return(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::WillReturn) || self.get::<WillReturn>(function)
    }
}
