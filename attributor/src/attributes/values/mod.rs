//! Properties of single values: `nonnull`, `noundef`, `align`, `dereferenceable` and `range`.
//!
//! A [`Property`] says how one instruction passes it on. A [`Query`] applies that to a value at a point, and two
//! attributes lift the query to a function: [`OfResult`] over its `ret`s and [`Passed`] over its callers. A parameter
//! also gets what its function is certain to demand of it ([`Demanded`]).
//!
//! `nonnull`, `align` and `range` hold of poison, as they do in LLVM. `noundef` and `dereferenceable` do not.

mod align;
mod conditions;
mod demand;
mod dereferenceable;
mod interval;
mod must_execute;
mod nonnull;
mod noundef;
mod query;
mod range;
mod storage;

use std::marker::PhantomData;

use attributor_ir::{AttrPosition, AttrSet, GlobalId, InstId, TypeId, Value};

pub(crate) use align::Aligned;
pub(crate) use demand::Demand;
pub(crate) use dereferenceable::{Bytes, Dereferenceable, LastingResult, lasting_bytes, outlasts_its_uses};
pub(crate) use interval::Interval;
pub(crate) use must_execute::Demanded;
pub(crate) use nonnull::NonNull;
pub(crate) use noundef::NoUndef;
pub(crate) use query::Query;
pub(crate) use range::Range;
pub(crate) use storage::Storage;

use super::{Cx, Live, Source};
use crate::engine::{Attribute, Bounds, Direction, Lattice};
use crate::program::{Ir, Param};

/// Something that can be said of a value.
pub(crate) trait Property: Sized + Send + Sync + 'static {
    type State: Lattice + Copy;

    /// What holds of a value that never exists.
    const BEST: Self::State;
    /// What holds of zero or null.
    const ZERO: Self::State;
    /// The names of [`OfResult`] and of [`Passed`].
    const NAMES: [&'static str; 2];
    /// Completes "the value ..." for one that lacks the property.
    const OBSTACLE: &'static str;
    /// Whether poison lacks the property, so that an attribute which makes poison can take it away.
    const EXCLUDES_POISON: bool = false;

    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool;

    /// What `attrs`, which stand in `function` or on one of its calls, say of a value of type `ty`.
    fn written(ir: &Ir<'_>, function: GlobalId, attrs: &AttrSet, ty: TypeId) -> Self::State;

    /// What holds of a value, given that the program would be undefined without `demand`.
    fn demanded(demand: Demand) -> Self::State;

    fn is_ever_demanded() -> bool {
        Self::demanded(Demand::BEST) != Self::State::worst()
    }

    /// What follows from how `value` is computed. The query itself handles parameters, phis, slots and calls.
    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Self::State;

    /// What holds of `value` once the code around `at` is taken into account.
    fn refine(live: &Live<'_, '_>, value: Value, at: InstId, goal: Goal<Self>) -> Self::State {
        live.refine_by_uses::<Self>(value, at, goal)
    }

    /// Whether what held of `value` after `from`, or on entry, still holds just before `to`.
    fn lasts(_live: &Live<'_, '_>, _value: Value, _from: Option<InstId>, _to: InstId) -> bool {
        true
    }
}

/// How far a search for a value's state has come, and where it may stop.
pub(crate) struct Goal<V: Property> {
    so_far: V::State,
    enough: V::State,
}

/// Everything that is known of a parameter on entry, or of a result.
pub(crate) fn state_at<'m, V: Property>(
    facts: &impl Source<'m>,
    function: GlobalId,
    position: AttrPosition,
) -> V::State {
    let ir = facts.ir();
    let written = |ty| V::written(ir, function, ir.promised(function, position), ty);
    match position {
        AttrPosition::Param(index) if let Some(&ty) = ir.param_types(function).get(index as usize) => {
            let (param, mut state) = (Param::new(function, index), written(ty));
            if state != V::BEST && V::is_ever_demanded() {
                state = state.meet(&V::demanded(facts.get::<Demanded>(param)));
            }
            if state == V::BEST { state } else { state.meet(&facts.get::<Passed<V>>(param)) }
        }
        AttrPosition::Return => written(ir.result_type(function)).meet(&facts.get::<OfResult<V>>(function)),
        _ => V::State::worst(),
    }
}

/// What holds of every value that a function returns.
pub(crate) struct OfResult<V>(pub PhantomData<V>);

impl<V: Property> Attribute<Ir<'_>> for OfResult<V> {
    const NAME: &'static str = V::NAMES[0];
    type Key = GlobalId;
    type State = V::State;

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<V::State> {
        let ty = ir.result_type(function);
        let known = V::written(ir, function, ir.promised(function, AttrPosition::Return), ty);
        Bounds::new(known, if ir.trusted(function).is_some() && V::applies_to(ir, ty) { V::BEST } else { known })
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> V::State {
        let Some(live) = cx.live(function) else { return V::State::worst() };
        let attrs = [cx.program().written(function, AttrPosition::Return)];
        let returned = |(ret, value): (_, Option<_>)| Some(handed_over::<V>(&live, value?, ret, &attrs, V::BEST));
        cx.join_all(V::BEST, live.returns().filter_map(returned))
    }
}

/// What holds of every value that is passed for a parameter of a local function.
pub(crate) struct Passed<V>(pub PhantomData<V>);

impl<V: Property> Attribute<Ir<'_>> for Passed<V> {
    const NAME: &'static str = V::NAMES[1];
    const DIRECTION: Direction = Direction::TopDown;
    type Key = Param;
    type State = V::State;

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<V::State> {
        let ty = ir.param_type(param);
        let known = V::written(ir, param.function, ir.promised(param.function, param.position()), ty);
        Bounds::new(known, if V::applies_to(ir, ty) && ir.is_decided_by_callers(param) { V::BEST } else { known })
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> V::State {
        let demanded = if V::is_ever_demanded() { V::demanded(cx.get::<Demanded>(param)) } else { V::State::worst() };
        let mut all = cx.join(V::BEST);
        for (caller, call) in cx.live_callers(param.function).take_while(|_| demanded != V::BEST) {
            let attrs = [call.attrs(param.position()), cx.program().written(param.function, param.position())];
            let (operand, enough) = (call.args()[param.index as usize], *all.state());
            all.add(&handed_over::<V>(&caller, operand, call.inst(), &attrs, enough));
            // The remaining callers cannot lift the result above what the function itself demands.
            if demanded.implies(all.state()) {
                break;
            }
        }
        all.finish().meet(&demanded)
    }
}

/// The state of `value` once `at`, a call or a `ret`, has handed it over through `attrs`: its own first.
fn handed_over<V: Property>(
    live: &Live<'_, '_>,
    value: Value,
    at: InstId,
    attrs: &[&AttrSet],
    enough: V::State,
) -> V::State {
    let state = Query::<V>::until(live, value, at, enough);
    if V::EXCLUDES_POISON
        && state != V::State::worst()
        && !live.cx.aside(|| noundef::stays_defined(live, value, at, attrs))
    {
        return live.give_up_at(at, "has an attribute that may turn the value into poison");
    }
    state.meet(&V::written(live.function.ir, live.function.id, attrs[0], live.function.type_of(value)))
}
