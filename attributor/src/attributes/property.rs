//! Properties of single values, such as `nonnull` and `range`.
//!
//! A [`Property`] says how one instruction passes it on. A [`Query`] applies that to a value at a point, and two
//! attributes lift the query to a function: [`OfResult`] over its `ret`s and [`Passed`] over its callers. A parameter
//! also gets what its function is certain to demand of it ([`Demanded`]).
//!
//! `nonnull`, `align` and `range` hold of poison, as they do in LLVM. `noundef` and `dereferenceable` do not.

use attributor_ir::{Attr, AttrPosition, AttrSet, GlobalId, InstId, IntPredicate, TypeId, Value};

use super::interface::state_at;
use super::{Demand, Demanded, Live, Liveness, OfResult, Passed, Query, ReturnedValues};
use crate::engine::{Lattice, Requirements};
use crate::facts::{Explanation, Fact, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Definition, Ir};

/// Something that can be said of a value. Parameters, results, phis, stack slots, constant tables, dead code, recursion
/// and explanations are taken care of, so a property need only say how one instruction passes it on.
///
/// ```
/// use attributor::attributes::{Property, Query};
/// use attributor::program::Ir;
/// use attributor_ir::{AttrPosition, BinaryOp, InstId, Module, Op, Type, TypeId, Value};
///
/// struct Even;
///
/// impl Property for Even {
///     type State = bool;
///     const BEST: bool = true;
///     const NAME: &'static str = "even";
///     const OBSTACLE: &'static str = "gives a number that may be odd";
///
///     fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
///         matches!(ir.module()[ty], Type::Int(_))
///     }
///
///     fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> bool {
///         let function = query.live().definition();
///         match function.op_of(value) {
///             Some(&Op::Binary { op: BinaryOp::Mul, lhs, rhs }) => query.of(lhs, at) || query.of(rhs, at),
///             _ => function.integer(value).is_some_and(|number| number % 2 == 0),
///         }
///     }
/// }
///
/// let module = Module::parse(
///     "define internal i8 @scale(i8 %x, i8 %factor) { %r = mul i8 %x, %factor  ret i8 %r }
///      define i8 @double(i8 %x) { %r = call i8 @scale(i8 %x, i8 2)  ret i8 %r }",
/// )?;
/// let facts = attributor::infer(&module, &attributor::Config::default().with(Even));
/// let double = module.global_named("double").unwrap();
/// assert!(facts.value::<Even>(double, AttrPosition::Return));
/// assert!(!facts.explain(double, facts.question("arg0:even")?).unwrap().holds);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Property: Sized + Send + Sync + 'static {
    /// How much of the property a value has.
    type State: Lattice + Copy;

    /// What holds of a value that never exists.
    const BEST: Self::State;
    /// The name in questions and reports.
    const NAME: &'static str;
    /// The names of [`OfResult`] and of [`Passed`] in statistics and logs.
    const ATTRIBUTE_NAMES: [&'static str; 2] = [Self::NAME; 2];
    /// A phrase about an instruction whose value lacks the property: "gives a pointer that may be null".
    const OBSTACLE: &'static str;
    /// Whether poison lacks the property, so that an attribute which makes poison can take it away.
    const EXCLUDES_POISON: bool = false;
    /// Whether a value that has it keeps it in memory, so that a load at any later time, in any function, has it too.
    const SURVIVES_MEMORY: bool = false;

    /// Whether values of type `ty` can have it.
    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool;

    /// What follows from how `value` is computed, just before `at`.
    ///
    /// The query itself handles parameters, phis and stack slots. For a call, this adds to what its callees return.
    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Self::State;

    /// Declares the attributes that the other methods read, as [`requires`](crate::engine::Attribute::requires) does.
    fn requires(_needs: &mut Requirements<Ir<'_>>) {}

    /// What holds of a part of a `zeroinitializer`.
    fn of_zero() -> Self::State {
        Self::State::worst()
    }

    /// What `attrs`, which stand in `function` or on one of its calls, say of a value of type `ty`.
    fn written(_ir: &Ir<'_>, _function: GlobalId, _attrs: &AttrSet, _ty: TypeId) -> Self::State {
        Self::State::worst()
    }

    /// What holds of a value, given that the program would be undefined without `demand`.
    fn demanded(_demand: Demand) -> Self::State {
        Self::State::worst()
    }

    /// What holds of a value in `function`, given that `value predicate other` is true.
    fn compared(_function: Definition<'_>, _predicate: IntPredicate, _other: Value) -> Self::State {
        Self::State::worst()
    }

    /// Adds to `state` what the code around `at` shows of `value`. It may stop at any state that implies `enough`.
    fn refine(live: &Live<'_, '_>, value: Value, at: InstId, state: Self::State, enough: Self::State) -> Self::State {
        if is_ever_demanded::<Self>() { live.refine_by_uses::<Self>(value, at, state, enough) } else { state }
    }

    /// Whether what held of `value` after `from`, or on entry, still holds just before `to`.
    fn lasts(_live: &Live<'_, '_>, _value: Value, _from: Option<InstId>, _to: InstId) -> bool {
        true
    }

    /// The attribute of LLVM that says what is known of a parameter or result, if there is one.
    fn fact(_subject: Subject<'_, '_>) -> Option<Fact> {
        None
    }

    /// What to write on a parameter or result.
    fn to_write(subject: Subject<'_, '_>) -> Option<Manifest> {
        Self::fact(subject).map(Manifest::Fact)
    }

    /// Adds to the explanation that [`OfResult`], [`Passed`] and [`Demanded`] give.
    fn explain_further(_subject: Subject<'_, '_>, explanation: Explanation) -> Explanation {
        explanation
    }
}

pub(super) fn is_ever_demanded<V: Property>() -> bool {
    V::demanded(Demand::BEST) != V::State::worst()
}

impl<V: Property> Inference for V {
    fn name(&self) -> &'static str {
        V::NAME
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Return, PositionKind::Param]
    }

    fn fits(&self, ir: &Ir<'_>, ty: TypeId) -> bool {
        V::applies_to(ir, ty)
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add_property::<V>();
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        V::to_write(subject).filter(|_| subject.is_plain_value())
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        let Subject { facts, function, position } = subject;
        let explanation = match subject.param() {
            Some(param) if is_ever_demanded::<V>() => {
                facts.explanation::<Demanded>(param).or(facts.explanation::<Passed<V>>(param))
            }
            Some(param) => facts.explanation::<Passed<V>>(param),
            None => facts.explanation::<OfResult<V>>(function),
        };
        let state = facts.value::<V>(function, position);
        let explanation = match V::fact(subject) {
            Some(Fact::Flag(_)) => explanation.holding(true),
            Some(amount) => explanation.amounting_to(Some(amount)),
            None => explanation.holding(state != V::State::worst()),
        };
        V::explain_further(subject, explanation)
    }
}

impl Subject<'_, '_> {
    /// Whether it is a result, or a parameter whose attributes are no part of the calling convention.
    #[inline]
    pub(super) fn is_plain_value(self) -> bool {
        self.param().is_none_or(|param| self.facts.ir.is_plain(param) && !self.written().has(Attr::ByRef))
    }
}

impl Requirements<Ir<'_>> {
    /// Has the property solved for every result and parameter.
    pub fn add_property<V: Property>(&mut self) {
        self.add(OfResult::<V>::default());
        self.add(Passed::<V>::default());
    }

    pub(super) fn benefits_from_property<V: Property>(&mut self) {
        self.benefits_from::<OfResult<V>>();
        self.benefits_from::<Passed<V>>();
    }

    pub(super) fn add_inputs_of<V: Property>(&mut self) {
        self.add(Liveness);
        self.benefits_from::<ReturnedValues>();
        if is_ever_demanded::<V>() {
            self.add(Demanded);
        }
        V::requires(self);
    }
}

impl Facts<'_> {
    /// What holds of the parameter at `position` on entry, or of the result when it is returned.
    #[inline]
    pub fn value<V: Property>(&self, function: GlobalId, position: AttrPosition) -> V::State {
        match V::applies_to(&self.ir, self.subject(function, position).ty()) {
            true => state_at::<V>(self, function, position),
            false => V::State::worst(),
        }
    }
}

impl Live<'_, '_> {
    /// What holds of `value` just before the instruction `at`.
    pub fn value<V: Property>(&self, value: Value, at: InstId) -> V::State {
        match V::applies_to(self.function.ir, self.function.type_of(value)) {
            true => Query::<V>::at(self, value, at),
            false => V::State::worst(),
        }
    }
}
