//! Parameters and results whose values make no difference.
//!
//! A value is unused if, in live code, it only reaches instructions that have no effect and cannot trap, stack slots,
//! unused parameters of functions whose callers are all known, and the `ret` of a function whose result is unused. So all
//! of them can be taken away together, and then what was computed from them is dead code.

use attributor_ir::{AttrPosition, BinaryOp, GlobalId, InstId, MemoryUse, Op, TailKind, TypeId, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Call, Cx, Live, Liveness};
use crate::engine::{Attribute, Bounds, Direction, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Definition, Ir, Param, label};

/// The function does the same whatever is passed for the parameter.
pub struct UnusedParam;

impl Attribute<Ir<'_>> for UnusedParam {
    const NAME: &'static str = "param-unused";
    type Key = Param;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
        needs.add(UnusedResult);
    }

    fn label(param: Param) -> String {
        label(param.position(), "unused")
    }

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<bool> {
        Bounds::new(false, ir.is_plain(param) && ir.trusted(param.function).is_some_and(|each| !must_tail_call(each)))
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> bool {
        cx.live(param.function).is_some_and(|live| live.ignores(param.value()))
    }
}

/// Every caller is known, and does the same whatever the result.
pub struct UnusedResult;

impl Attribute<Ir<'_>> for UnusedResult {
    const NAME: &'static str = "result-unused";
    const DIRECTION: Direction = Direction::TopDown;
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(UnusedParam);
    }

    fn label(_: GlobalId) -> String {
        label(AttrPosition::Return, "unused")
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        let has_result = ir.result_type(function) != TypeId::VOID && ir.knows_all_callers(function);
        Bounds::new(false, has_result && ir.trusted(function).is_some_and(|each| !must_tail_call(each)))
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        cx.live_callers(function).all(|(caller, call)| caller.ignores(call.inst().into()))
    }
}

/// Such a call ties the function's signature to its callee's.
fn must_tail_call(function: Definition<'_>) -> bool {
    function.calls().iter().any(|site| function.body[site.call].tail == TailKind::MustTail)
}

impl Live<'_, '_> {
    fn ignores(&self, value: Value) -> bool {
        const MAX_VALUES: usize = 256;
        let (mut pending, mut seen) = (SmallVec::<[Value; 8]>::from_slice(&[value]), FxHashSet::default());
        while let Some(value) = pending.pop() {
            for inst in self.function.users(value).iter().map(|user| user.inst).filter(|&inst| self.contains(inst)) {
                if !self.only_computes(inst) {
                    if !self.discards(inst, value) {
                        return false;
                    }
                } else if seen.len() == MAX_VALUES {
                    return self.give_up_at(inst, "computes too much from the value to follow");
                } else if seen.insert(inst) {
                    pending.push(inst.into());
                }
            }
        }
        true
    }

    fn only_computes(&self, inst: InstId) -> bool {
        use BinaryOp::*;
        match self.function.body[inst].op {
            Op::Binary { op, .. } => !matches!(op, UDiv | SDiv | URem | SRem),
            Op::Load { .. } => self.function.stores_read_by(inst).is_some(),
            Op::Alloca { .. } | Op::LandingPad { .. } | Op::CleanupPad { .. } => false,
            op => op.memory_use() == MemoryUse::None && !op.is_terminator(),
        }
    }

    /// Whether `inst` hands `value` on only to where it is unused.
    fn discards(&self, inst: InstId, value: Value) -> bool {
        self.blame(inst, "uses the value");
        match self.call_at(inst) {
            Some(call) => call.discards(value),
            None => matches!(self.function.body[inst].op, Op::Ret(_)) && self.cx.get::<UnusedResult>(self.function.id),
        }
    }
}

impl Call<'_, '_> {
    fn discards(self, value: Value) -> bool {
        let (call, is) = (&self.caller.body[self.site.call], |operand| self.caller.resolve(operand) == value);
        let Some(callee) = self.caller.module.direct_callee(call) else { return false };
        let is_unused = |index| !self.copies(index) && self.cx.get::<UnusedParam>(Param::new(callee, index));
        self.ir().knows_all_callers(callee)
            && self.caller.body[call.bundles].is_empty()
            && (0..).zip(self.args()).all(|(index, &operand)| !is(operand) || is_unused(index))
    }
}

/// [`UnusedParam`] and [`UnusedResult`] together. LLVM has no attribute for them, so they are solved only on request.
///
/// ```
/// use attributor::attributes::Unused;
/// use attributor_ir::{AttrPosition, Module};
///
/// let module = Module::parse(
///     "define internal i8 @next(i8 %x) { %y = add i8 %x, 1  ret i8 %y }
///      define void @main() { call i8 @next(i8 1)  ret void }",
/// )?;
/// let facts = attributor::infer(&module, &attributor::Config::default().with(Unused));
/// let next = module.global_named("next").unwrap();
/// assert!(facts.is_unused(next, AttrPosition::Return) && facts.is_unused(next, AttrPosition::Param(0)));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct Unused;

impl Inference for Unused {
    fn name(&self) -> &'static str {
        "unused"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Return, PositionKind::Param]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(UnusedParam);
    }

    fn manifest(&self, _: Subject<'_, '_>) -> Option<Manifest> {
        None
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        match subject.param() {
            Some(param) => subject.facts.explanation::<UnusedParam>(param),
            None => subject.facts.explanation::<UnusedResult>(subject.function),
        }
    }
}

impl Facts<'_> {
    /// Whether the value of the parameter or result at `position` makes no difference. [`Unused`] must be asked for.
    pub fn is_unused(&self, function: GlobalId, position: AttrPosition) -> bool {
        match position {
            AttrPosition::Param(index) => self.get::<UnusedParam>(Param::new(function, index)),
            AttrPosition::Return => self.get::<UnusedResult>(function),
            AttrPosition::Function => false,
        }
    }
}
