//! Carries a [`Property`] across calls: out of each function through its `ret`s, and into it from its callers.

use std::marker::PhantomData;

use attributor_ir::{AttrPosition, AttrSet, GlobalId, InstId, Value};

use super::property::is_ever_demanded;
use super::{Cx, Demanded, Live, Property, Query, noundef};
use crate::engine::{Attribute, Bounds, Direction, Lattice, Requirements};
use crate::facts::Facts;
use crate::program::{Ir, Param, label};

/// Where facts are read from: an update's context, or the finished solution.
pub(super) trait Source<'m> {
    fn ir(&self) -> &Ir<'m>;
    fn get<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> A::State;
}

impl<'m> Source<'m> for Cx<'_, 'm> {
    #[inline]
    fn ir(&self) -> &Ir<'m> {
        self.program()
    }

    #[inline]
    fn get<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> A::State {
        self.get::<A>(key)
    }
}

impl<'m> Source<'m> for Facts<'m> {
    fn ir(&self) -> &Ir<'m> {
        &self.ir
    }

    fn get<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> A::State {
        self.solution.get::<A>(key)
    }
}

/// Everything that is known of a parameter on entry, or of a result.
pub(super) fn state_at<'m, V: Property>(
    facts: &impl Source<'m>,
    function: GlobalId,
    position: AttrPosition,
) -> V::State {
    let ir = facts.ir();
    let written = |ty| V::written(ir, function, ir.promised(function, position), ty);
    match position {
        AttrPosition::Param(index) if let Some(&ty) = ir.param_types(function).get(index as usize) => {
            let (param, mut state) = (Param::new(function, index), written(ty));
            if state != V::BEST && is_ever_demanded::<V>() {
                state = state.meet(&V::demanded(facts.get::<Demanded>(param)));
            }
            if state == V::BEST { state } else { state.meet(&facts.get::<Passed<V>>(param)) }
        }
        AttrPosition::Return => written(ir.result_type(function)).meet(&facts.get::<OfResult<V>>(function)),
        _ => V::State::worst(),
    }
}

/// What holds of every value that a function returns.
pub struct OfResult<V>(PhantomData<V>);

impl<V> Default for OfResult<V> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<V: Property> Attribute<Ir<'_>> for OfResult<V> {
    const NAME: &'static str = V::ATTRIBUTE_NAMES[0];
    type Key = GlobalId;
    type State = V::State;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add_inputs_of::<V>();
    }

    fn label(_: GlobalId) -> String {
        label(AttrPosition::Return, V::NAME)
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<V::State> {
        let ty = ir.result_type(function);
        if !V::applies_to(ir, ty) {
            return Bounds::fixed(V::State::worst());
        }
        let known = V::written(ir, function, ir.promised(function, AttrPosition::Return), ty);
        Bounds::new(known, if ir.trusted(function).is_some() { V::BEST } else { known })
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> V::State {
        let Some(live) = cx.live(function) else { return V::State::worst() };
        let attrs = [cx.program().written(function, AttrPosition::Return)];
        let returned = |(ret, value): (_, Option<_>)| Some(handed_over::<V>(&live, value?, ret, &attrs, V::BEST));
        cx.join_all(V::BEST, live.returns().filter_map(returned))
    }
}

/// What holds of every value that is passed for a parameter of a local function.
pub struct Passed<V>(PhantomData<V>);

impl<V> Default for Passed<V> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<V: Property> Attribute<Ir<'_>> for Passed<V> {
    const NAME: &'static str = V::ATTRIBUTE_NAMES[1];
    const DIRECTION: Direction = Direction::TopDown;
    type Key = Param;
    type State = V::State;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add_inputs_of::<V>();
    }

    fn label(param: Param) -> String {
        format!("{} from its callers", label(param.position(), V::NAME))
    }

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<V::State> {
        let ty = ir.param_type(param);
        if !V::applies_to(ir, ty) {
            return Bounds::fixed(V::State::worst());
        }
        let known = V::written(ir, param.function, ir.promised(param.function, param.position()), ty);
        Bounds::new(known, if ir.is_decided_by_callers(param) { V::BEST } else { known })
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> V::State {
        let demanded = if is_ever_demanded::<V>() { V::demanded(cx.get::<Demanded>(param)) } else { V::State::worst() };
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
