//! The state of one field of a structure or array that is a value, such as half of a pair that a function returns.
//!
//! The field is followed back through `insertvalue`, phis, constants and the `ret`s of callees.

use attributor_ir::{Constant, InstId, Op, Operand, Value};

use super::{Call, Property, Query};
use crate::engine::Lattice;
use crate::program::{Definition, Param};

/// Behind the `insertvalue`s that make `aggregate`: the field at `index`, or else the aggregate that it is taken from.
fn inserted(function: Definition<'_>, mut aggregate: Value, index: u32) -> Result<Value, Value> {
    const MAX_STEPS: usize = 16;
    for _ in 0..MAX_STEPS {
        aggregate = function.resolve(aggregate);
        match function.op_of(aggregate) {
            Some(&Op::InsertValue { element, indices, .. }) if function.body[indices] == [index] => return Ok(element),
            Some(&Op::InsertValue { aggregate: earlier, indices, .. }) if function.body[indices][0] != index => {
                aggregate = earlier;
            }
            _ => break,
        }
    }
    match function.module.constant(aggregate) {
        Some(Constant::Aggregate(parts)) => Ok(parts[index as usize]),
        _ => Err(aggregate),
    }
}

/// The values of all `count` fields of `aggregate`, if each is put there by itself.
pub(super) fn all_inserted(
    function: Definition<'_>,
    aggregate: Value,
    count: usize,
) -> impl Iterator<Item = Option<Value>> {
    (0..count as u32).map(move |index| inserted(function, aggregate, index).ok())
}

impl<'a, 'm, V: Property> Query<'_, 'a, 'm, V> {
    /// The state of the field at `index` of `aggregate` just before `at`. The property must be one that survives memory.
    pub(super) fn field(&mut self, aggregate: Value, index: u32, at: InstId) -> V::State {
        let live = self.live;
        let source = match inserted(live.function, aggregate, index) {
            Ok(element) => return self.of(element, at),
            Err(source) => source,
        };
        match (source.kind(), live.function.module.constant(source)) {
            (_, Some(Constant::Zero)) => V::of_zero(),
            (_, Some(Constant::Poison)) => V::BEST,
            (Operand::Inst(_), _) if !self.spend_on_inst() => live.cx.give_up("depends on too many values to follow"),
            (Operand::Inst(inst), _) if let Some(call) = live.call_at(inst) => self.returned_field(call, index, at),
            _ if let Some(sources) = live.copied_by(source) => self.across_arithmetic(|query| {
                let mut of = |(source, taken_at): (Option<_>, _)| Some(query.field(source?, index, taken_at));
                live.cx.join_all(V::BEST, sources.map(|source| of(source).unwrap_or(V::State::worst())))
            }),
            _ => V::State::worst(),
        }
    }

    fn returned_field(&mut self, call: Call<'a, 'm>, index: u32, at: InstId) -> V::State {
        let cx = self.live.cx;
        call.over_targets(V::BEST, |target| {
            // The callee's parameters depend on its other callers, which no call connects with this one.
            let Some(callee) = cx.with_proven_only(|| cx.live(target)) else { return cx.give_up(V::OBSTACLE) };
            let states = callee.returns().filter_map(|(ret, value)| Some((ret, value?))).map(|(ret, value)| {
                match inserted(callee.function, value, index).map(|element| callee.function.resolve(element).kind()) {
                    Ok(Operand::Arg(position))
                        if call.ir().is_plain(Param::new(target, position)) && !call.copies(position) =>
                    {
                        self.of(call.args()[position as usize], at)
                    }
                    _ => cx.with_proven_only(|| self.elsewhere(&callee, ret, |query| query.field(value, index, ret))),
                }
            });
            cx.join_all(V::BEST, states)
        })
    }
}
