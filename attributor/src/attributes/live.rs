//! A body without the code that is assumed dead.

use std::ops::Range;

use attributor_ir::{BlockId, GlobalId, Id, InstId, Op, Operand, Value};

use super::{Call, Cx, DeadCode, Liveness};
use crate::engine::Lattice;
use crate::facts::Facts;
use crate::program::Definition;

/// The part of a body that may run, as far as is assumed now.
///
/// ```
/// use attributor::attributes::Cx;
/// use attributor::engine::{Attribute, Bounds};
/// use attributor::program::Ir;
/// use attributor_ir::{GlobalId, Module};
///
/// /// No call that may run can unwind, or has null for its first argument.
/// struct Careful;
///
/// impl Attribute<Ir<'_>> for Careful {
///     const NAME: &'static str = "careful";
///     type Key = GlobalId;
///     type State = bool;
///
///     fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
///         Bounds::new(false, ir.trusted(function).is_some())
///     }
///
///     fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
///         let Some(live) = cx.live(function) else { return false };
///         live.calls().all(|call| {
///             call.never_unwinds() && call.args().first().is_none_or(|&arg| live.is_nonnull(arg, call.inst()))
///         })
///     }
/// }
///
/// let module = Module::parse(
///     "declare void @use(ptr) nounwind
///      define void @good() { %local = alloca i8  call void @use(ptr %local)  ret void }
///      define void @bad(ptr %p) { call void @use(ptr %p)  ret void }",
/// )?;
/// let facts = attributor::infer_with(&module, &Default::default(), |solver| solver.with(Careful));
/// assert_eq!(["good", "bad"].map(|name| facts.get::<Careful>(module.global_named(name).unwrap())), [true, false]);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone)]
pub struct Live<'a, 'm> {
    pub(super) cx: &'a Cx<'a, 'm>,
    pub(super) function: Definition<'a>,
    dead: DeadCode,
}

impl<'a, 'm> Cx<'a, 'm> {
    /// The live code of `function`, if its body is [trusted](crate::program::Ir::trusted).
    #[inline]
    pub fn live(&'a self, function: GlobalId) -> Option<Live<'a, 'm>> {
        self.program().trusted(function).map(|function| Live::new(self, function))
    }

    /// The live calls of `function`, each with its caller, if all are known; and otherwise none.
    ///
    /// ```
    /// use attributor::attributes::Cx;
    /// use attributor::engine::{Attribute, Bounds, Direction};
    /// use attributor::program::{Ir, Param};
    ///
    /// /// No caller passes zero.
    /// struct NonZero;
    ///
    /// impl Attribute<Ir<'_>> for NonZero {
    ///     const NAME: &'static str = "nonzero";
    ///     const DIRECTION: Direction = Direction::TopDown;
    ///     type Key = Param;
    ///     type State = bool;
    ///
    ///     fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<bool> {
    ///         Bounds::new(false, ir.knows_all_callers(param.function))
    ///     }
    ///
    ///     fn update(&self, cx: &Cx<'_, '_>, param: Param) -> bool {
    ///         cx.live_callers(param.function).all(|(caller, call)| {
    ///             let bounds = caller.bounds(call.args()[param.index as usize], call.inst());
    ///             bounds.is_some_and(|bounds| !bounds.contains(&0)) || caller.give_up_at(call.inst(), "may pass zero")
    ///         })
    ///     }
    /// }
    ///
    /// let module = attributor_ir::Module::parse(
    ///     "define internal void @f(i8 %x, i8 %y) { ret void }
    ///      define void @main(i8 %any) { call void @f(i8 1, i8 %any)  ret void }",
    /// )?;
    /// let facts = attributor::infer_with(&module, &Default::default(), |solver| solver.with(NonZero));
    /// let f = module.global_named("f").unwrap();
    /// assert_eq!([0, 1].map(|index| facts.get::<NonZero>(Param::new(f, index))), [true, false]);
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn live_callers(&'a self, function: GlobalId) -> impl Iterator<Item = (Live<'a, 'm>, Call<'a, 'm>)> {
        let is_used = |caller: Definition<'_>| !self.program().uses(caller.id).is_empty();
        self.program().callers(function).filter_map(move |(caller, site)| {
            let live = is_used(caller).then(|| Live::new(self, caller))?;
            live.contains(site.inst()).then_some((live, Call { cx: self, caller, site }))
        })
    }
}

impl<'m> Facts<'m> {
    /// Puts `question` to the live code of `function`, as an update would, but with every fact final.
    ///
    /// There is no answer for a declaration, or for a body that is left alone, such as an `optnone` one.
    ///
    /// ```
    /// use attributor::attributes::Literal;
    ///
    /// let module = attributor_ir::Module::parse(
    ///     "@level = internal global i8 2
    ///      define i1 @is_loud() { %level = load i8, ptr @level  %loud = icmp sgt i8 %level, 5  ret i1 %loud }",
    /// )?;
    /// let (facts, f) = (attributor::infer(&module, &Default::default()), module.global_named("is_loud").unwrap());
    /// let constants = facts.inspect(f, |live| Vec::from_iter(live.insts().map(|inst| live.constant(inst.into(), inst))));
    /// assert_eq!(constants.unwrap(), [Some(Literal::Int(2)), Some(Literal::Int(0)), None]);
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn inspect<T>(&self, function: GlobalId, question: impl FnOnce(&Live<'_, 'm>) -> T) -> Option<T> {
        let body = self.ir.definition(function).filter(|body| !body.is_opaque())?;
        Some(self.solution.inspect(&self.ir, function.into(), |cx| question(&Live::new(cx, body))))
    }
}

impl<'a, 'm> Live<'a, 'm> {
    #[inline]
    pub(super) fn new(cx: &'a Cx<'a, 'm>, function: Definition<'a>) -> Self {
        Self { cx, function, dead: cx.aside(|| cx.get::<Liveness>(function.id)) }
    }

    /// Without the code that earlier sweeps have proved dead, for an update that must not rest on assumed liveness.
    pub(super) fn proven(cx: &'a Cx<'a, 'm>, function: Definition<'a>) -> Self {
        Self { cx, function, dead: cx.aside(|| cx.proven::<Liveness>(function.id)) }
    }

    /// All of `function`, for an update that must not depend on liveness.
    pub(super) fn whole(cx: &'a Cx<'a, 'm>, function: Definition<'a>) -> Self {
        Self { cx, function, dead: DeadCode::worst() }
    }

    /// The update's context, for reading facts.
    #[inline]
    pub fn cx(&self) -> &'a Cx<'a, 'm> {
        self.cx
    }

    /// The whole body.
    #[inline]
    pub fn definition(&self) -> Definition<'a> {
        self.function
    }

    /// Whether `inst` may run.
    #[inline]
    pub fn contains(&self, inst: InstId) -> bool {
        !self.dead.contains(inst)
    }

    /// Whether control may pass straight from one block to the other.
    #[inline]
    pub fn has_edge(&self, from: BlockId, to: BlockId) -> bool {
        !self.dead.contains_edge(self.function, from, to)
    }

    /// The instructions, in the order of the text.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = InstId> {
        self.function.body.insts().filter(|&inst| self.contains(inst))
    }

    /// The calls, in the order of the text.
    #[inline]
    pub fn calls(&self) -> impl Iterator<Item = Call<'a, 'm>> {
        let sites = self.function.calls().iter().filter(|site| self.contains(site.inst()));
        sites.map(|site| Call { cx: self.cx, caller: self.function, site })
    }

    /// The calls among `insts`, whether live or not.
    #[inline]
    pub(super) fn calls_in(&self, insts: Range<InstId>) -> impl Iterator<Item = Call<'a, 'm>> {
        let sites = self.function.calls_from(insts.start).iter().take_while(move |site| site.inst() < insts.end);
        sites.map(|site| Call { cx: self.cx, caller: self.function, site })
    }

    /// Whether `accept` accepts every live call that may run after `inst`. A long search answers no.
    pub(super) fn all_calls_after(&self, inst: InstId, accept: impl Fn(Call<'a, 'm>) -> bool) -> bool {
        let (function, block) = (self.function, self.function.block_of(inst));
        let accepts_all = |insts| {
            function.horizon(&insts).is_none()
                && self.calls_in(insts).all(|call| !self.contains(call.inst()) || accept(call))
        };
        !function.returns_twice()
            && accepts_all(InstId::new(inst.index() + 1)..function.span_of(block).end)
            && function.flow().all_after(block, |later| accepts_all(function.span_of(later)))
    }

    /// The call that `inst` is.
    #[inline]
    pub fn call_at(&self, inst: InstId) -> Option<Call<'a, 'm>> {
        self.function.call_at(inst).map(|site| Call { cx: self.cx, caller: self.function, site })
    }

    /// The `ret` instructions, with their operands.
    ///
    /// ```
    /// use attributor::attributes::Cx;
    /// use attributor::engine::{Attribute, Bounds};
    /// use attributor::program::Ir;
    /// use attributor_ir::{GlobalId, Module, Operand};
    ///
    /// /// The function returns only constants, or the results of others that do, and it never branches backwards.
    /// struct Lookup;
    ///
    /// impl Attribute<Ir<'_>> for Lookup {
    ///     const NAME: &'static str = "lookup";
    ///     type Key = GlobalId;
    ///     type State = bool;
    ///
    ///     fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
    ///         Bounds::new(false, ir.trusted(function).is_some())
    ///     }
    ///
    ///     fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
    ///         let Some(live) = cx.live(function) else { return false };
    ///         let (body, mut goes_back) = (live.definition().body(), false);
    ///         for from in body.blocks() {
    ///             body.for_each_successor(from, |to| goes_back |= to <= from && live.has_edge(from, to));
    ///         }
    ///         !goes_back && live.returns().all(|(ret, value)| {
    ///             live.blame(ret, "returns what it has computed");
    ///             match value.map(|value| value.kind()) {
    ///                 Some(Operand::Inst(inst)) if let Some(call) = live.call_at(inst) => {
    ///                     call.over_targets(true, |callee| cx.get::<Self>(callee))
    ///                 }
    ///                 operand => matches!(operand, Some(Operand::Const(_))),
    ///             }
    ///         })
    ///     }
    /// }
    ///
    /// let module = Module::parse("define i8 @g() { ret i8 1 }  define i8 @f() { %r = call i8 @g()  ret i8 %r }")?;
    /// let facts = attributor::infer_with(&module, &Default::default(), |solver| solver.with(Lookup));
    /// assert!(facts.get::<Lookup>(module.global_named("f").unwrap()));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn returns(&self) -> impl Iterator<Item = (InstId, Option<Value>)> {
        self.function.returns().filter(|&(inst, _)| self.contains(inst))
    }

    /// Blames `inst`, which "is a volatile store" or the like, should the result be weakened now.
    #[inline]
    pub fn blame(&self, inst: InstId, reason: &'static str) {
        self.cx.at(self.function.site(inst));
        self.cx.because(reason);
    }

    /// Blames `inst`, and returns the worst state.
    #[inline]
    pub fn give_up_at<S: Lattice>(&self, inst: InstId, reason: &'static str) -> S {
        self.blame(inst, reason);
        S::worst()
    }

    /// Whether none of `insts` may run. Otherwise one is blamed.
    pub(super) fn avoids(&self, insts: impl IntoIterator<Item = InstId>, reason: &'static str) -> bool {
        insts.into_iter().all(|inst| !self.contains(inst) || self.give_up_at(inst, reason))
    }

    /// If `value` is a phi or a load from a stack slot, each value that it may copy and the instruction at which that
    /// is taken. An uninitialised slot gives no value.
    pub(super) fn copied_by(&self, value: Value) -> Option<impl Iterator<Item = (Option<Value>, InstId)>> {
        let (Operand::Inst(inst), body) = (value.kind(), self.function.body) else { return None };
        let (incomings, stores, block) = match body[inst].op {
            Op::Phi(incomings) => (&body[incomings], &[][..], self.function.block_of(inst)),
            _ => (&[][..], self.function.stores_read_by(inst)?, BlockId::ENTRY),
        };
        let incomings = incomings.iter().filter(move |incoming| self.has_edge(incoming.block, block));
        let stores = stores.iter().filter(|stored| self.contains(stored.inst));
        let incomings = incomings.map(|incoming| (Some(incoming.value), body.terminator(incoming.block)));
        Some(incomings.chain(stores.map(|stored| (stored.value, stored.inst))))
    }
}
