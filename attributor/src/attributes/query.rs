//! Finds the state of one value at one point, by walking back through what it is computed from.
//!
//! **Cycles.** A phi that is met again while it is being visited counts as the best state. That is exact as long as
//! everything on the cycle only merges or filters values. Arithmetic does neither, so it goes through
//! [`Query::across_arithmetic`], behind which the phis that are under way count as the worst state instead.
//!
//! **Cost.** Each query has a fixed budget, which also bounds its depth. What lies beyond it claims nothing.

use attributor_ir::{AttrPosition, BlockId, Constant, Id, InstId, Op, Operand, TypeId, Value};
use smallvec::SmallVec;

use super::conditions::{for_each_comparison_on_edge, may_pass_through};
use super::interface::state_at;
use super::returned::Pending;
use super::{Call, Live, Property, noundef};
use crate::engine::Lattice;

const BUDGET: u32 = 128 * COST_OF_INST;
/// For the questions that are asked of every branch.
const SMALL_BUDGET: u32 = 10 * COST_OF_INST;
/// Against 1 for a constant, so that one phi may list many of those.
const COST_OF_INST: u32 = 32;
/// The edges into a block that are matched with the edge out of it.
const MAX_ENTRIES: usize = 16;

/// A phi or a slot load, and the block for which control is known to have left the phi's own.
type Merge = (InstId, Option<BlockId>);

/// A search for the state of one value, as [`Property::derive`] sees it. It has a fixed budget, beyond which it claims
/// nothing.
pub struct Query<'q, 'a, 'm, V: Property> {
    pub(super) live: &'q Live<'a, 'm>,
    uses_context: bool,
    budget: u32,
    /// The phis and slot loads that were met, with their states; the best one while they are under way.
    merges: SmallVec<[(Merge, V::State); 8]>,
    /// How many of `merges` lie before the latest arithmetic.
    hidden: usize,
    /// The edge along which a phi takes the value that is being searched.
    edge: Option<(InstId, BlockId)>,
    /// How many stores and callees the search has gone through to get here.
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
            edge: None,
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

    /// Goes on at `at` in another body, or in another activation of this one.
    pub(super) fn elsewhere(
        &mut self,
        live: &Live<'a, 'm>,
        at: InstId,
        search: impl FnOnce(&mut Query<'_, 'a, 'm, V>) -> V::State,
    ) -> V::State {
        /// A variable that is computed from itself would otherwise use up the budget.
        const MAX_DEPTH: u32 = 3;
        if self.depth == MAX_DEPTH {
            return live.give_up_at(at, "hands on a value that has come too far to follow");
        }
        live.blame(at, V::OBSTACLE);
        let mut other =
            Query::<V> { budget: self.budget, depth: self.depth + 1, ..Query::new(live, self.uses_context) };
        let state = search(&mut other);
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

    /// Whether the budget allows for looking at one more instruction.
    pub(super) fn spend_on_inst(&mut self) -> bool {
        self.budget.checked_sub(COST_OF_INST).map(|rest| self.budget = rest).is_some()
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
                    Op::Phi(_) => self.merge(inst, self.exit_after(inst, at)),
                    Op::Load { .. } if function.stores_read_by(inst).is_some() => self.merge(inst, None),
                    Op::Load { .. } if let Some(state) = self.contents(inst, at) => {
                        return state.meet(&live.cx.aside(|| V::derive(self, value, at)));
                    }
                    Op::ExtractValue { aggregate, indices }
                        if V::SURVIVES_MEMORY
                            && !V::EXCLUDES_POISON
                            && let [index] = function.body[indices] =>
                    {
                        live.blame(inst, V::OBSTACLE);
                        self.field(aggregate, index, at)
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

    /// Where control has gone from the block of `phi` to get to `at`, if that may tell how it came in.
    fn exit_after(&self, phi: InstId, at: InstId) -> Option<BlockId> {
        let (function, body) = (self.live.function, self.live.function.body);
        let block = Some(function.block_of(phi)).filter(|_| self.uses_context)?;
        let exits = Some(function.flow().successors(block)).filter(|exits| (2..=4).contains(&exits.len()))?;
        let exit = match self.edge {
            Some((terminator, exit)) if terminator == at && at == body.terminator(block) => exit,
            _ => {
                let leads_there = |&&exit: &&BlockId| {
                    function.predecessors(exit) == [block] && body.dominators().dominates(exit, function.block_of(at))
                };
                *exits.iter().find(leads_there)?
            }
        };
        let entries = Some(function.predecessors(block)).filter(|entries| entries.len() <= MAX_ENTRIES)?;
        entries.iter().any(|&from| !may_pass_through(function, from, block, exit)).then_some(exit)
    }

    fn merge(&mut self, inst: InstId, exit: Option<BlockId>) -> V::State {
        let (live, function) = (self.live, self.live.function);
        match self.merges.iter().position(|&(merge, _)| merge == (inst, exit)) {
            Some(index) if index < self.hidden => return live.give_up_at(inst, "changes from one trip to the next"),
            Some(index) => return self.merges[index].1,
            None => {}
        }
        let (index, block, outer_edge) = (self.merges.len(), function.block_of(inst), self.edge);
        self.merges.push(((inst, exit), V::BEST));
        let sources = live.copied_by(inst.into()).into_iter().flatten().filter(|&(_, taken_at)| {
            exit.is_none_or(|exit| may_pass_through(function, function.block_of(taken_at), block, exit))
        });
        let states = sources.map(|(source, taken_at)| {
            let Some(source) = source else { return live.give_up_at(inst, "may read an uninitialised variable") };
            live.blame(inst, V::OBSTACLE);
            self.edge = Some((taken_at, block));
            let mut state = self.of(source, taken_at);
            if self.uses_context && state != V::BEST && matches!(function.body[taken_at].op, Op::CondBr { .. }) {
                let edge = (function.block_of(taken_at), block);
                for_each_comparison_on_edge(function, function.resolve(source), edge, &mut |predicate, other| {
                    state = state.meet(&V::compared(function, predicate, other));
                });
            }
            let lasts = state == V::State::worst() || V::lasts(live, source, Some(taken_at), inst);
            if lasts { state } else { V::State::worst() }
        });
        let state = live.cx.join_all(V::BEST, states);
        self.edge = outer_edge;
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
