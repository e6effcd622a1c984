//! `noalias`: pointers that are the only way to their object.

use attributor_ir::{Attr, AttrPosition, Constant, GlobalId, InstId, Op, Operand, TypeId, Value};
use rustc_hash::FxHashSet;

use super::immutable::Writers;
use super::uses::Use;
use super::{Call, Captured, Cx, Live, Liveness, NeverRead, NeverWritten, Passed, flag};
use crate::engine::{Attribute, Bounds, Direction, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Ir, Param, label};

/// The uses of one object that one question may look at. Each call of a function asks anew.
const MAX_USES: usize = 256;

/// The function returns null, or a new object of which it leaves no other pointer behind.
pub struct FreshResult;

impl Attribute<Ir<'_>> for FreshResult {
    const NAME: &'static str = "result-noalias";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
        needs.benefits_from::<Captured>();
    }

    fn label(_: GlobalId) -> String {
        label(AttrPosition::Return, "noalias")
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        let may_hold = ir.trusted(function).is_some() && ir.is_pointer(ir.result_type(function));
        Bounds::new(ir.promised(function, AttrPosition::Return).has(Attr::NoAlias), may_hold)
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let Some(live) = cx.live(function) else { return false };
        let mut pending: Vec<_> = live.returns().filter_map(|(ret, value)| Some((value?, ret))).collect();
        let mut seen = FxHashSet::default();
        while let Some((value, ret)) = pending.pop() {
            if points_nowhere(&live, value) || !seen.insert(value) {
                continue;
            }
            let object = live.function.strip_offsets(value);
            let is_fresh = match (object.kind(), live.function.op_of(object)) {
                _ if let Some(sources) = live.copied_by(object) => {
                    pending.extend(sources.filter_map(|(source, _)| Some((source?, ret))));
                    true
                }
                (_, Some(&Op::Select { if_true, if_false, .. })) => {
                    pending.extend([(if_true, ret), (if_false, ret)]);
                    true
                }
                (Operand::Inst(inst), _) if let Some(call) = live.call_at(inst) => {
                    call.allocates() && live.all_uses(object, |each| !each.lets_read())
                }
                _ => live.give_up_at(ret, "may return a pointer that is not a new allocation"),
            };
            if !is_fresh {
                return false;
            }
        }
        true
    }
}

/// Every call passes a pointer to an object that the function has no other way to reach, or that nothing may change.
pub struct Unaliased;

impl Attribute<Ir<'_>> for Unaliased {
    const NAME: &'static str = "passed-noalias";
    const DIRECTION: Direction = Direction::TopDown;
    type Key = Param;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(FreshResult);
        needs.add(NeverWritten::default());
        needs.benefits_from::<Passed<Writers>>();
    }

    fn label(param: Param) -> String {
        label(param.position(), "noalias from its callers")
    }

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<bool> {
        let may_hold = ir.is_decided_by_callers(param) && ir.is_pointer(ir.param_type(param));
        Bounds::new(ir.promised(param.function, param.position()).has(Attr::NoAlias), may_hold)
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> bool {
        let only_reads = cx.aside(|| cx.get::<NeverWritten>(param));
        cx.live_callers(param.function).all(|(caller, call)| {
            let operand = call.args()[param.index as usize];
            let object = caller.function.strip_offsets(operand);
            points_nowhere(&caller, operand)
                || only_reads && cx.aside(|| caller.value::<Writers>(operand, call.inst())) == Writers::Nobody
                || is_owned(&caller, call, object) && reaches_only_as(&caller, object, call.inst(), param.index)
        })
    }
}

fn points_nowhere(live: &Live<'_, '_>, pointer: Value) -> bool {
    let (function, pointer) = (live.function, live.function.resolve(pointer));
    match function.module.constant(pointer) {
        Some(Constant::Null) => function.null_is_invalid(function.type_of(pointer)),
        constant => matches!(constant, Some(Constant::Undef | Constant::Poison)),
    }
}

/// Whether `object` starts out as the only pointer to its memory that the caller's callees may use.
fn is_owned(caller: &Live<'_, '_>, call: Call<'_, '_>, object: Value) -> bool {
    let function = caller.function;
    caller.blame(call.inst(), "passes a pointer that may have other copies");
    match object.kind() {
        _ if function.is_opaque() => false,
        // If its object never changes, it may have other copies. But then it never changes for the callee either.
        Operand::Arg(index) => caller.cx.get::<Unaliased>(Param::new(function.id, index)),
        Operand::Inst(inst) => {
            matches!(function.body[inst].op, Op::Alloca { .. }) || caller.call_at(inst).is_some_and(Call::allocates)
        }
        Operand::Global(_) | Operand::Const(_) => false,
    }
}

/// Whether the operand at `index` is the only way in which the call at `site` can get hold of `object`.
fn reaches_only_as(caller: &Live<'_, '_>, object: Value, site: InstId, index: u32) -> bool {
    let mut uses = 0..MAX_USES;
    caller.all_uses_at(object, &mut |inst, each| match each {
        _ if uses.next().is_none() => caller.give_up_at(site, "passes a pointer with too many uses to follow"),
        Use::Passed(_, other) if inst == site && other != index => caller.give_up_at(site, "passes the object twice"),
        Use::Leak(_) if inst == site => caller.give_up_at(site, "passes the object twice"),
        Use::Stashed => !caller.function.may_precede(inst, site),
        // The call's own capture is judged like any other: it matters if the call can run again.
        leak => !(leak.lets_read() && caller.function.may_precede(inst, site)),
    })
}

impl Call<'_, '_> {
    /// Whether the result is null or a new object.
    pub fn allocates(self) -> bool {
        let is_fresh = |target| {
            self.ir().promised(target, AttrPosition::Return).has(Attr::NoAlias) || self.cx.get::<FreshResult>(target)
        };
        self.attrs(AttrPosition::Return).has(Attr::NoAlias) || self.over_targets(true, is_fresh)
    }
}

/// [`FreshResult`] and [`Unaliased`] together.
pub struct NoAlias;

impl Inference for NoAlias {
    fn name(&self) -> &'static str {
        "noalias"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Return, PositionKind::Param]
    }

    fn fits(&self, ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.is_pointer(ty)
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(FreshResult);
        needs.add(Unaliased);
        needs.add(NeverRead::default());
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        flag::manifest(
            Attr::NoAlias,
            subject.is_plain_value() && subject.facts.is_noalias(subject.function, subject.position),
        )
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        match subject.param() {
            Some(param) => {
                let holds = subject.facts.is_noalias(param.function, param.position());
                subject.facts.explanation::<Unaliased>(param).holding(holds)
            }
            None => subject.facts.explanation::<FreshResult>(subject.function),
        }
    }
}

impl Facts<'_> {
    /// Whether the parameter or result at `position` is `noalias`. A parameter that is never accessed is.
    pub fn is_noalias(&self, function: GlobalId, position: AttrPosition) -> bool {
        self.ir.promised(function, position).has(Attr::NoAlias)
            || match position {
                AttrPosition::Param(index) => {
                    let param = Param::new(function, index);
                    let is_untouched = || self.get::<NeverRead>(param) && self.get::<NeverWritten>(param);
                    self.get::<Unaliased>(param) || self.ir.trusted(function).is_some() && is_untouched()
                }
                AttrPosition::Return => self.get::<FreshResult>(function),
                AttrPosition::Function => false,
            }
    }
}
