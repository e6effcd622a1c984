//! One call, as an update sees it. Each attribute's file adds the questions that it answers.

use attributor_ir::{Attr, AttrPosition, AttrSet, GlobalId, InstId, TailKind, Value};

use super::Cx;
use crate::engine::Lattice;
use crate::program::{Builtin, CallSite, Definition, Ir};

/// A call. Its answers combine what is written on it with the facts about every function that it may reach.
///
/// ```
/// use attributor::attributes::{Call, Cx};
/// use attributor::engine::{Attribute, Bounds};
/// use attributor::program::Ir;
/// use attributor_ir::{Attr, AttrPosition, GlobalId, ModRef, Module};
///
/// /// Each call comes back quietly, and leaves what its operands point to as it was.
/// struct Gentle;
///
/// fn is_gentle(call: Call<'_, '_>) -> bool {
///     let spares = |index| call.copies(index) || !call.access_to(index).contains(ModRef::WRITE);
///     let comes_back = call.always_ends() && !call.never_returns();
///     let is_quiet = call.never_frees() && call.never_synchronises() && !call.allocates();
///     let is_usual = !call.attrs(AttrPosition::Function).has(Attr::Cold);
///     comes_back && is_quiet && is_usual && (0..call.args().len() as u32).all(spares)
/// }
///
/// impl Attribute<Ir<'_>> for Gentle {
///     const NAME: &'static str = "gentle";
///     type Key = GlobalId;
///     type State = bool;
///
///     fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
///         Bounds::new(false, ir.trusted(function).is_some())
///     }
///
///     fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
///         cx.live(function).is_some_and(|live| live.calls().all(is_gentle))
///     }
/// }
///
/// let module = Module::parse(
///     "declare i32 @strlen(ptr)  declare void @free(ptr)
///      define void @measure(ptr %p) { call i32 @strlen(ptr %p)  ret void }
///      define void @drop(ptr %p) { call void @free(ptr %p)  ret void }",
/// )?;
/// let facts = attributor::infer_with(&module, &Default::default(), |solver| solver.with(Gentle));
/// assert_eq!(["measure", "drop"].map(|name| facts.get::<Gentle>(module.global_named(name).unwrap())), [true, false]);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Call<'a, 'm> {
    pub(super) cx: &'a Cx<'a, 'm>,
    pub(super) caller: Definition<'a>,
    pub(super) site: &'a CallSite,
}

impl<'a, 'm> Call<'a, 'm> {
    /// The instruction.
    #[inline]
    pub fn inst(self) -> InstId {
        self.site.inst()
    }

    /// The arguments, those of a variadic tail included.
    #[inline]
    pub fn args(self) -> &'a [Value] {
        self.caller.args(self.site)
    }

    /// The attributes written on the call itself.
    #[inline]
    pub fn attrs(self, position: AttrPosition) -> &'a AttrSet {
        self.caller.call_attrs(self.site, position)
    }

    /// Joins `best` with the state of each function that the call may reach; the worst state if those are unknown.
    ///
    /// The call gets the blame for the result.
    #[inline]
    pub fn over_targets<S: Lattice>(self, best: S, mut state: impl FnMut(GlobalId) -> S) -> S {
        self.cx.at(self.caller.site(self.inst()));
        match self.site.targets() {
            None => self.cx.give_up(self.site.why_unknown()),
            Some(&[only]) => state(only),
            Some(targets) => self.cx.join_all(best, targets.iter().map(|&target| state(target))),
        }
    }

    /// Like [`Call::over_targets`], for a fact about the parameter that the operand at `index` becomes.
    #[inline]
    pub(super) fn over_params<S: Lattice>(self, index: u32, best: S, mut state: impl FnMut(GlobalId) -> S) -> S {
        self.over_targets(best, |target| {
            let state = state(target);
            if index as usize >= self.ir().param_types(target).len() {
                self.cx.because("passes the pointer among variadic arguments");
            }
            state
        })
    }

    /// Whether the operand at `index` is `byval`, so that the callee gets a copy of what it points to.
    #[inline]
    pub fn copies(self, index: u32) -> bool {
        self.site.has_byval && self.caller.copies(self.site, index)
    }

    /// Blames the call, and returns the worst state.
    pub(super) fn give_up<S: Lattice>(self, reason: &'static str) -> S {
        self.cx.at(self.caller.site(self.inst()));
        self.cx.give_up(reason)
    }

    /// Whether the callee also gets the caller's variadic arguments, which are not among the operands.
    pub(super) fn forwards_variadic_tail(self) -> bool {
        let call = &self.caller.body[self.site.call];
        call.tail == TailKind::MustTail && self.caller.module.signature(call.signature).variadic
    }

    pub(super) fn is_recursive(self) -> bool {
        self.site.targets().unwrap_or_default().iter().any(|&target| self.cx.on_cycle_with(target.into()))
    }

    pub(super) fn is_convergent(self) -> bool {
        let is_marked = |&target: &GlobalId| self.ir().promised(target, AttrPosition::Function).has(Attr::Convergent);
        self.attrs(AttrPosition::Function).has(Attr::Convergent)
            || self.site.targets().unwrap_or_default().iter().any(is_marked)
    }

    /// Whether the function attribute `attr` is on the call, or else is promised or `inferred` for every target.
    #[inline]
    pub(super) fn has(self, attr: Attr, inferred: impl Fn(GlobalId) -> bool) -> bool {
        let holds = |target| self.ir().promised(target, AttrPosition::Function).has(attr) || inferred(target);
        self.attrs(AttrPosition::Function).has(attr) || self.over_targets(true, holds)
    }

    #[inline]
    pub(super) fn builtin(self) -> Builtin {
        self.site.builtin
    }

    #[inline]
    pub(super) fn ir(self) -> &'a Ir<'m> {
        self.cx.program()
    }
}
