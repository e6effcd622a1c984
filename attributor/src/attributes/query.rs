//! Finds the state of one value at one point, by walking back through what it is computed from.
//!
//! **Cycles.** A phi that is met again while it is being visited counts as the best state. That is exact as long as
//! everything on the cycle only merges or filters values. Arithmetic does neither, so it goes through
//! [`Query::across_arithmetic`], behind which the phis that are under way count as the worst state instead.
//!
//! **Cost.** Each query has a fixed budget, which also bounds its depth. What lies beyond it claims nothing.

use attributor_ir::{AttrPosition, Constant, Id, InstId, Op, Operand, TypeId, Value};
use smallvec::SmallVec;

use super::interface::state_at;
use super::returned::Pending;
use super::{Call, Live, Property, noundef};
use crate::engine::Lattice;

const BUDGET: u32 = 128 * COST_OF_INST;
/// For the questions that are asked of every branch.
const SMALL_BUDGET: u32 = 10 * COST_OF_INST;
/// Against 1 for a constant, so that one phi may list many of those.
const COST_OF_INST: u32 = 32;

/// A search for the state of one value, as [`Property::derive`] sees it. It has a fixed budget, beyond which it claims
/// nothing.
pub struct Query<'q, 'a, 'm, V: Property> {
    pub(super) live: &'q Live<'a, 'm>,
    uses_context: bool,
    budget: u32,
    /// The phis and slot loads that were met, with their states; the best one while they are under way.
    merges: SmallVec<[(Value, V::State); 8]>,
    /// How many of `merges` lie before the latest arithmetic.
    hidden: usize,
    /// How many stores the search has gone through to get here.
    depth: u32,
}

impl<'q, 'a, 'm, V: Property> Query<'q, 'a, 'm, V> {
    /// The state of `value` just before the instruction `at`.
    pub(super) fn at(live: &'q Live<'a, 'm>, value: Value, at: InstId) -> V::State {
        Self::until(live, value, at, V::BEST)
    }

    /// Like [`Query::at`], but may stop at any state that implies `enough`.
    pub(super) fn until(live: &'q Live<'a, 'm>, value: Value, at: InstId, enough: V::State) -> V::State {
        live.blame(at, V::OBSTACLE);
        Self::new(live, true).search(value, at, enough)
    }

    /// The state of `value` from its definition alone, which is cheaper. The property must be one that lasts.
    pub(super) fn anywhere(live: &'q Live<'a, 'm>, value: Value) -> V::State {
        Self::new(live, false).of(value, InstId::new(0))
    }

    pub(super) fn new(live: &'q Live<'a, 'm>, uses_context: bool) -> Self {
        Self {
            live,
            uses_context,
            budget: if uses_context { BUDGET } else { SMALL_BUDGET },
            merges: SmallVec::new(),
            hidden: 0,
            depth: 0,
        }
    }

    /// Asks about another property, out of the same budget.
    pub fn ask<W: Property>(&mut self, value: Value, at: InstId) -> W::State {
        let mut other =
            Query::<W> { budget: self.budget, depth: self.depth, ..Query::new(self.live, self.uses_context) };
        let state = if W::applies_to(self.live.function.ir, self.live.function.type_of(value)) {
            other.of(value, at)
        } else {
            W::State::worst()
        };
        self.budget = other.budget;
        state
    }

    /// The state of a value that is stored in another body, or in another activation of this one.
    pub(super) fn elsewhere(&mut self, live: &Live<'a, 'm>, value: Value, at: InstId) -> V::State {
        /// A variable that is computed from itself would otherwise use up the budget.
        const MAX_DEPTH: u32 = 2;
        if self.depth == MAX_DEPTH {
            return live.give_up_at(at, "stores a value that has been through memory too often to follow");
        }
        let mut other =
            Query::<V> { budget: self.budget, depth: self.depth + 1, ..Query::new(live, self.uses_context) };
        let state = other.of(value, at);
        self.budget = other.budget;
        state
    }

    /// Runs `operands` for an instruction that makes new values from them.
    ///
    /// Without this, a phi that is met again counts as the best state. That is right only if going round the loop more
    /// often cannot weaken the state further: true of a flag, but not of a range.
    pub fn across_arithmetic<T>(&mut self, operands: impl FnOnce(&mut Self) -> T) -> T {
        let hidden = std::mem::replace(&mut self.hidden, self.merges.len());
        let result = operands(self);
        self.hidden = hidden;
        result
    }

    /// What holds whichever of the two values is taken.
    pub fn either(&mut self, first: Value, second: Value, at: InstId) -> V::State {
        let cx = self.live.cx;
        cx.join_all(V::BEST, [first, second].into_iter().map(|value| self.of(value, at)))
    }

    /// The state of another value just before `at`.
    #[inline]
    pub fn of(&mut self, value: Value, at: InstId) -> V::State {
        self.search(value, at, V::BEST)
    }

    fn search(&mut self, value: Value, at: InstId, enough: V::State) -> V::State {
        let (live, value) = (self.live, self.live.function.resolve(value));
        let is_constant = matches!(value.kind(), Operand::Const(_) | Operand::Global(_));
        let Some(budget) = self.budget.checked_sub(if is_constant { 1 } else { COST_OF_INST }) else {
            return live.cx.give_up("depends on too many values to follow");
        };
        self.budget = budget;
        if is_constant {
            live.cx.because(V::OBSTACLE);
            let is_poison = matches!(live.function.module.constant(value), Some(Constant::Poison));
            return if is_poison && !V::EXCLUDES_POISON { V::BEST } else { V::derive(self, value, at) };
        } else if live.function.is_opaque() {
            return live.cx.give_up("is in a function whose body is left alone");
        }
        let so_far = self.by_definition(value, at);
        if !self.uses_context || so_far.implies(&enough) {
            return so_far;
        }
        live.cx.aside(|| V::refine(live, value, at, so_far, enough))
    }

    fn by_definition(&mut self, value: Value, at: InstId) -> V::State {
        let (live, function) = (self.live, self.live.function);
        let (state, since) = match value.kind() {
            Operand::Arg(index) => (state_at::<V>(live.cx, function.id, AttrPosition::Param(index)), None),
            Operand::Inst(inst) => {
                let state = match function.body[inst].op {
                    Op::Phi(_) | Op::Call(_) | Op::Invoke { .. }
                        if V::EXCLUDES_POISON && noundef::has_poisoning_flags(function, inst) =>
                    {
                        live.give_up_at(inst, "has a flag that may turn the value into poison")
                    }
                    Op::Phi(_) => self.merge(inst),
                    Op::Load { .. } if function.stores_read_by(inst).is_some() => self.merge(inst),
                    Op::Load { .. } if let Some(state) = self.contents(inst, at) => {
                        return state.meet(&live.cx.aside(|| V::derive(self, value, at)));
                    }
                    Op::Call(_) | Op::Invoke { .. } if let Some(call) = live.call_at(inst) => self.result_of(call, at),
                    _ => {
                        live.blame(inst, V::OBSTACLE);
                        return V::derive(self, value, at);
                    }
                };
                (state, Some(inst))
            }
            Operand::Global(_) | Operand::Const(_) => return V::derive(self, value, at),
        };
        if state == V::State::worst() || V::lasts(live, value, since, at) { state } else { V::State::worst() }
    }

    fn merge(&mut self, inst: InstId) -> V::State {
        let (live, value) = (self.live, Value::from(inst));
        match self.merges.iter().position(|&(merge, _)| merge == value) {
            Some(index) if index < self.hidden => return live.give_up_at(inst, "changes from one trip to the next"),
            Some(index) => return self.merges[index].1,
            None => {}
        }
        let index = self.merges.len();
        self.merges.push((value, V::BEST));
        let states = live.copied_by(value).into_iter().flatten().map(|(source, taken_at)| {
            let Some(source) = source else { return live.give_up_at(inst, "may read an uninitialised variable") };
            live.blame(inst, V::OBSTACLE);
            let state = self.of(source, taken_at);
            let lasts = state == V::State::worst() || V::lasts(live, source, Some(taken_at), inst);
            if lasts { state } else { V::State::worst() }
        });
        let state = live.cx.join_all(V::BEST, states);
        if state != V::BEST {
            // What was found meanwhile may rest on the assumption that has just failed.
            self.merges.truncate(index + 1);
            self.merges[index].1 = state;
        }
        state
    }

    fn result_of(&mut self, call: Call<'a, 'm>, at: InstId) -> V::State {
        let (live, function, attrs) = (self.live, self.live.function, call.attrs(AttrPosition::Return));
        let ty = function.body[call.inst()].ty;
        let written = V::written(function.ir, function.id, attrs, ty);
        if written == V::BEST || V::EXCLUDES_POISON && noundef::may_poison(attrs) {
            live.blame(call.inst(), "has an attribute that may turn the value into poison");
            return written;
        }
        let state = call.over_targets(V::BEST, |target| state_at::<V>(live.cx, target, AttrPosition::Return));
        if state == V::BEST {
            return state;
        }
        // Behind a `bitcast`, what is said of a vector's elements says nothing of the result.
        let keep_type = |values: &Pending| values.iter().all(|&value| function.type_of(value) == ty);
        let returned = || (!V::EXCLUDES_POISON).then(|| call.returned_values()).flatten().filter(keep_type);
        let by_operands = live.cx.aside(|| match returned() {
            Some(values) if values.iter().any(|&value| call.args().contains(&value)) || values.is_empty() => {
                live.cx.join_all(V::BEST, values.into_iter().map(|value| self.of(value, at)))
            }
            _ => V::derive(self, call.inst().into(), at),
        });
        state.meet(&written).meet(&by_operands)
    }

    /// The body that is being searched.
    #[inline]
    pub fn live(&self) -> &'q Live<'a, 'm> {
        self.live
    }

    /// Whether the query is about a point.
    pub(super) fn uses_context(&self) -> bool {
        self.uses_context
    }

    #[inline]
    pub(super) fn type_of(&self, value: Value) -> TypeId {
        self.live.function.type_of(value)
    }
}
