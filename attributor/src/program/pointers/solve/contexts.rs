//! Chooses the instance that serves a call. Any choice is sound; a finer one keeps more callers apart.
//!
//! A context is a chain of calls. Only those that bring in new callbacks join it, so all that a routine does with one
//! caller's callbacks shares one context, however deep it goes.

use std::sync::Arc;

use attributor_ir::{BlockId, GlobalId, Id, IdVec, InstId, IntPredicate, Op, Operand, Value, define_id};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{InstanceId, Solver};
use crate::program::Definition;
use crate::program::pointers::cloning::{Cloning, Reason};
use crate::program::pointers::scan;
use crate::program::pointers::template::{Callee, Template};

const LONGEST_CHAIN: usize = 48;
/// How often one call may reach one function through a pointer in a chain, as when adapters are stacked.
const MOST_REPEATS: usize = 3;
/// What instances may add for each [`Reason`]: the program's size, and this much more.
const SPARE_SIZE: [usize; Reason::COUNT] = [100_000, 100_000, 1_000_000];

define_id! {
    pub(super) struct ContextId;
}

impl ContextId {
    pub const NONE: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Link {
    site: (GlobalId, Option<InstId>),
    callee: GlobalId,
    is_indirect: bool,
}

pub(super) struct Contexts<'a> {
    cloning: &'a Cloning,
    /// Each context's last link, and the context before it.
    chains: IdVec<ContextId, Option<(ContextId, Link)>>,
    known: FxHashMap<(ContextId, Link), ContextId>,
    instances: FxHashMap<(GlobalId, ContextId), InstanceId>,
    specialised: FxHashMap<(GlobalId, FixedBitSet), Arc<Template>>,
    budgets: [usize; Reason::COUNT],
}

impl<'a> Contexts<'a> {
    pub fn new(cloning: &'a Cloning, program_size: usize) -> Self {
        Self {
            cloning,
            chains: IdVec::filled(None, 1),
            known: FxHashMap::default(),
            instances: FxHashMap::default(),
            specialised: FxHashMap::default(),
            budgets: SPARE_SIZE.map(|spare| program_size + spare),
        }
    }

    /// The context after `link`, and whether it is longer. Recursion goes back to an earlier one.
    fn extended(&mut self, context: ContextId, link: Link) -> (ContextId, bool) {
        let chain = std::iter::successors(Some(context), |&each| Some(self.chains[each]?.0));
        let (mut repeats, mut has_passed_a_pointer) = (0, false);
        for (length, earlier) in chain.enumerate() {
            let Some((_, earlier_link)) = self.chains[earlier] else { break };
            repeats += usize::from(earlier_link == link);
            let recurs = if link.is_indirect { repeats == MOST_REPEATS } else { repeats > 0 && !has_passed_a_pointer };
            if recurs || length == LONGEST_CHAIN {
                return (earlier, false);
            }
            has_passed_a_pointer |= earlier_link.is_indirect;
        }
        (*self.known.entry((context, link)).or_insert_with(|| self.chains.push(Some((context, link)))), true)
    }
}

impl Solver<'_> {
    /// The template that calls of `function` have.
    fn template(&self, function: GlobalId) -> Arc<Template> {
        self.templates[function].clone().unwrap_or_else(|| scan::template_of_model(self.subject, function).into())
    }

    /// The instance for every call that has none of its own.
    pub(super) fn shared_instance(&mut self, function: GlobalId) -> InstanceId {
        let known = self.contexts.instances.get(&(function, ContextId::NONE)).copied();
        let instance =
            known.unwrap_or_else(|| self.instantiate(Some(function), self.template(function), ContextId::NONE));
        self.contexts.instances.insert((function, ContextId::NONE), instance);
        instance
    }

    pub(super) fn instance_for(&mut self, caller: InstanceId, index: usize, callee: GlobalId) -> InstanceId {
        let calling = &self.graph.instances[caller];
        let call = &calling.template.calls[index];
        let with_reason = |function| Some((function, self.contexts.cloning.reason_in(function, callee)?));
        let Some((function, reason)) = calling.function.and_then(with_reason) else {
            return self.shared_instance(callee);
        };
        let link = Link { site: (function, call.inst), callee, is_indirect: matches!(call.callee, Callee::Through(_)) };
        let (context, is_for_this_call) =
            match reason == Reason::Callbacks && !link.is_indirect && !self.contexts.cloning.introduces(link.site) {
                true => (calling.context, false),
                false => self.contexts.extended(calling.context, link),
            };
        // An instance that is fitted to one call's constants can serve no other.
        let fitted = self.subject.body(callee).filter(|_| self.contexts.cloning.is_fitted(callee));
        if context == ContextId::NONE || fitted.is_some() && !is_for_this_call {
            return self.shared_instance(callee);
        } else if let Some(&instance) = self.contexts.instances.get(&(callee, context)) {
            return instance;
        }
        let template = fitted.and_then(|body| self.fitted(body, link)).unwrap_or_else(|| self.template(callee));
        let budget = &mut self.contexts.budgets[reason as usize];
        let Some(rest) = budget.checked_sub(template.size()) else {
            self.graph.merged_calls += 1;
            return self.shared_instance(callee);
        };
        *budget = rest;
        let instance = self.instantiate(Some(callee), template, context);
        self.contexts.instances.insert((callee, context), instance);
        instance
    }

    /// The template of those blocks of `callee` that the constant arguments of the call leave.
    fn fitted(&mut self, callee: Definition<'_>, link: Link) -> Option<Arc<Template>> {
        let caller = self.subject.ir.definition(link.site.0)?;
        let call = &caller.body[caller.body[link.site.1?].op.call()?];
        let args =
            Some(&caller.body[call.args]).filter(|_| !link.is_indirect && caller.module.call_fits(call, callee.id))?;
        let live = live_blocks(callee, |value| match callee.resolve(value).kind() {
            Operand::Arg(index) => caller.integer(caller.resolve(args[index as usize])),
            _ => callee.integer(value),
        });
        self.graph.work += live.len();
        let entry = self.contexts.specialised.entry((callee.id, live));
        let make = |(_, live): &(_, FixedBitSet)| scan::template_of_body(self.subject, callee, Some(live)).into();
        Some(entry.or_insert_with_key(make).clone())
    }
}

/// The blocks that may run, if `integer` gives the values that it knows.
fn live_blocks(function: Definition<'_>, integer: impl Fn(Value) -> Option<i64>) -> FixedBitSet {
    let body = function.body;
    let decided = |block| match body[body.terminator(block)].op {
        Op::Switch { value, default, cases } => {
            let value = integer(value)?;
            Some(
                body[cases]
                    .iter()
                    .find(|case| function.integer(case.value) == Some(value))
                    .map_or(default, |it| it.target),
            )
        }
        Op::CondBr { condition, if_true, if_false } => match *function.op_of(condition)? {
            Op::ICmp { predicate: predicate @ (IntPredicate::Eq | IntPredicate::Ne), lhs, rhs } => {
                Some(if (integer(lhs)? == integer(rhs)?) == (predicate == IntPredicate::Eq) {
                    if_true
                } else {
                    if_false
                })
            }
            _ => None,
        },
        _ => None,
    };
    let (mut live, mut pending) = (FixedBitSet::with_capacity(body.blocks().len()), vec![BlockId::ENTRY]);
    while let Some(block) = pending.pop() {
        match decided(block) {
            _ if live.put(block.index()) => {}
            Some(next) => pending.push(next),
            None => body.for_each_successor(block, |next| pending.push(next)),
        }
    }
    live
}
