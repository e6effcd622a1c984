//! A function is inlined into its only caller, and a tiny one wherever that takes no more room than the calls.
//!
//! Callees come first, so each is judged as it is once its own calls are inlined and it has been cleaned.
//!
//! A callee's locals become its caller's, where they also lie under the caller's other calls. So no function's deepest
//! chain of calls may come to need more than [`ALLOWANCE`] bytes beyond what it did at first.

mod legality;

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Attr, Constant, GlobalId, Id, IdVec, InstId, Op};
use rayon::prelude::*;

use self::legality::{Exceptions, Mobility};
use super::Round;
use super::support::calls::{callee, drop_function_attr, function_attrs, intrinsic, returns_twice, wants_size};
use super::support::census::Census;
use super::support::cost;
use super::support::order::{self, Component};
use super::support::stack::{Depth, frame_size};

const ALLOWANCE: u64 = 256;
/// For a function that may recurse, and so pays on each level.
const ALLOWANCE_IN_CYCLE: u64 = 32;
/// The cost that inlining may give a function, which bounds the time that the code generator spends on it.
const LARGEST_CALLER: u32 = 10_000;
/// How far a function that asks for speed may grow for each call that it saves.
const SPEED_BONUS: u32 = 8;
/// In one pass. This keeps a long chain of calls from being copied over and over.
const DEEPEST_NESTING: u32 = 32;

/// In a large program, a function that costs more is cleaned only after the pass, in parallel with the others. Cleaning
/// would hardly make it tiny.
const LARGEST_CLEANED_AT_ONCE: u32 = 48;

/// What is known of a function before its turn.
#[derive(Default)]
struct Survey {
    /// Those that are neither assembly nor of an intrinsic.
    calls: Vec<InstId>,
    cost: u32,
    frame: u64,
    uses_fpu: bool,
    exceptions: Exceptions,
}

impl Survey {
    fn of(edit: &Edit<'_>, body: &Draft) -> Self {
        Self {
            calls: real_calls(edit, body),
            cost: cost::of_body(edit, body),
            frame: frame_size(edit, body),
            uses_fpu: legality::uses_fpu(edit, body),
            exceptions: Exceptions::of(edit, body),
        }
    }
}

/// What is known of a function once it has had its turn.
#[derive(Clone, Copy)]
struct Summary {
    cost: u32,
    frame: u64,
    /// Of its calls, without its own frame.
    below: Depth,
    nesting: u32,
    uses_fpu: bool,
    exceptions: Exceptions,
}

struct Inliner<'a, 'f, 'm> {
    round: &'a Round<'f, 'm>,
    census: &'a Census,
    summaries: IdVec<GlobalId, Option<Summary>>,
    /// Found on first need, which is after the function has had its turn.
    mobilities: IdVec<GlobalId, Option<Mobility>>,
    /// How many direct calls each function has now.
    calls: IdVec<GlobalId, usize>,
}

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let census = round.census(edit);
    let calls = census.calls.values().iter().map(|calls| calls.len()).collect();
    let mut inliner = Inliner {
        round,
        census: &census,
        summaries: IdVec::filled(None, census.calls.len()),
        mobilities: IdVec::filled(None, census.calls.len()),
        calls,
    };
    let components = order::bottom_up(edit, &census, |_| false);
    let survey = |index| edit.body(GlobalId::new(index)).map_or_else(Survey::default, |body| Survey::of(edit, body));
    let surveys = IdVec::from((0..census.calls.len()).into_par_iter().map(survey).collect::<Vec<_>>());
    inliner.note_first_depths(edit, &components, &surveys);
    for Component { members, is_cycle } in components {
        for function in members {
            edit.change(function, |body, edit| inliner.visit(edit, body, &surveys[function], is_cycle));
        }
    }
}

impl Inliner<'_, '_, '_> {
    /// Measures the functions that have not been measured in an earlier pass.
    fn note_first_depths(&self, edit: &Edit<'_>, components: &[Component], surveys: &IdVec<GlobalId, Survey>) {
        let (depths, name) = (&mut self.round.history.borrow_mut().depths, |id: GlobalId| &edit.module()[id].name);
        for body in components.iter().flat_map(|component| &component.members).filter_map(|&id| edit.body(id)) {
            if !depths.contains_key(name(body.function())) {
                let depth_of = |inst| callee(edit, body, inst).and_then(|callee| depths.get(name(callee)).copied());
                let Survey { calls, frame, .. } = &surveys[body.function()];
                let calls = calls.iter().map(|&inst| depth_of(inst).unwrap_or(Depth::UNSEEN));
                let depth = calls.fold(Depth::default(), Depth::max).plus(*frame);
                depths.insert(name(body.function()).clone(), depth);
            }
        }
    }

    fn visit(&mut self, edit: &mut Edit<'_>, body: &mut Draft, survey: &Survey, is_in_cycle: bool) {
        let (function, calls) = (body.function(), &survey.calls);
        let summary = |edit: &Edit<'_>, body: &Draft, inst| self.summaries[callee(edit, body, inst)?];
        let mut depths: Vec<_> = calls
            .iter()
            .map(|&inst| summary(edit, body, inst).map_or(Depth::UNSEEN, |it| it.below.plus(it.frame)))
            .collect();
        let first_depth = self.round.history.borrow().depths.get(&edit.module()[function].name).copied();
        let limit = first_depth.unwrap_or_default().plus(ALLOWANCE);
        let (mut own_cost, mut frame, mut nesting) = (survey.cost, survey.frame, 0);
        let mut exceptions = survey.exceptions;
        let frame_limit = if is_in_cycle { frame + ALLOWANCE_IN_CYCLE } else { u64::MAX };
        let is_sealed = self.round.start_up().switch_stacks.contains(&function)
            || calls.iter().any(|&inst| returns_twice(edit, body, inst));
        // One without floats may call native code that enables the FPU.
        let may_gain_floats = survey.uses_fpu && !self.round.start_up().enable_fpu.contains(&function);

        // From the end, so that each split moves few instructions.
        for (index, &inst) in calls.iter().enumerate().rev().filter(|_| !is_sealed) {
            let Some(target) = callee(edit, body, inst) else { continue };
            let Some(summary) = self.summaries[target].filter(|it| it.nesting < DEEPEST_NESTING) else { continue };
            let Some(change) = self.reason(edit, body, inst, target, summary, own_cost) else { continue };
            if summary.uses_fpu && !may_gain_floats
                || exceptions.and(summary.exceptions) == Exceptions::Mixed
                || !legality::allows(edit, body, inst, target)
                || !self.is_mobile(edit, target)
            {
                continue;
            }
            let old = std::mem::replace(&mut depths[index], summary.below);
            let deepest = || depths.iter().copied().fold(Depth::default(), Depth::max).plus(frame + summary.frame);
            if summary.frame > 0 && (frame + summary.frame > frame_limit || !deepest().is_within(limit)) {
                depths[index] = old;
                continue;
            }
            (own_cost, frame, nesting) =
                (own_cost + summary.cost, frame + summary.frame, nesting.max(summary.nesting + 1));
            exceptions = exceptions.and(summary.exceptions);
            self.inline(edit, body, inst, target);
            self.round.note(target, change, "");
        }
        if nesting > 0 && (self.round.is_small() || own_cost <= LARGEST_CLEANED_AT_ONCE) {
            self.round.clean(body, edit);
            (own_cost, frame) = (cost::of_body(edit, body), frame_size(edit, body));
        }
        body.prune();
        let below = depths.into_iter().fold(Depth::default(), Depth::max);
        self.summaries[function] =
            Some(Summary { cost: own_cost, frame, below, nesting, uses_fpu: survey.uses_fpu, exceptions });
    }

    fn is_only_called_once(&self, edit: &Edit<'_>, function: GlobalId) -> bool {
        self.calls[function] == 1 && self.census.is_closed(edit, function)
    }

    fn is_mobile(&mut self, edit: &Edit<'_>, function: GlobalId) -> bool {
        let of_body = || edit.body(function).map_or(Mobility::Fixed, |body| Mobility::of(edit, body));
        let mobility = *self.mobilities[function].get_or_insert_with(of_body);
        mobility == Mobility::Copyable || mobility == Mobility::Movable && self.is_only_called_once(edit, function)
    }

    /// Why the call `inst` of `target` is worth inlining, if it is.
    fn reason(
        &self,
        edit: &Edit<'_>,
        body: &Draft,
        inst: InstId,
        target: GlobalId,
        summary: Summary,
        own_cost: u32,
    ) -> Option<&'static str> {
        let (is_closed, calls) = (self.census.is_closed(edit, target), self.calls[target] as u32);
        let saved = cost::of_inst(edit, body, inst) + if wants_size(edit, body.function()) { 0 } else { SPEED_BONUS };
        // If every call is inlined, the function itself goes.
        let share = if is_closed { (summary.cost + cost::FUNCTION) / calls.max(1) } else { 0 };
        let has_room = own_cost + summary.cost <= LARGEST_CALLER;
        if self.is_only_called_once(edit, target) {
            let keeps_goal = wants_size(edit, target) == wants_size(edit, body.function());
            (has_room && keeps_goal || summary.cost <= saved).then_some("inlined into its only caller")
        } else if function_attrs(edit, target).has(Attr::AlwaysInline) {
            has_room.then_some("inlined as it asks")
        } else {
            (summary.cost <= saved + share).then_some("tiny function inlined")
        }
    }

    fn inline(&mut self, edit: &mut Edit<'_>, body: &mut Draft, inst: InstId, target: GlobalId) {
        if !function_attrs(edit, target).has(Attr::MustProgress) && !self.round.facts().will_return(target) {
            drop_function_attr(edit, body, Attr::MustProgress);
        }
        edit.inline(body, inst);
        self.calls[target] -= 1;
        if self.calls[target] == 0 && self.census.is_closed(edit, target) {
            edit.remove(target);
        } else if let Some(copied) = edit.body(target) {
            copied
                .insts()
                .into_iter()
                .filter_map(|inst| callee(edit, copied, inst))
                .for_each(|callee| self.calls[callee] += 1);
        }
    }
}

fn real_calls(edit: &Edit<'_>, body: &Draft) -> Vec<InstId> {
    let mut calls = body.insts();
    calls.retain(|&inst| match body[inst].op {
        Op::Call(call) | Op::Invoke { call, .. } => {
            let is_inert = intrinsic(edit, body, inst).is_some() && !returns_twice(edit, body, inst);
            !is_inert && !matches!(edit.constant(body[call].callee), Some(Constant::Asm(_)))
        }
        _ => false,
    });
    calls
}
