//! A constant that every call names as its argument takes the parameter's place, and one that every `ret` names takes
//! the result's. This needs no facts, so it follows up on the other rewrites within a round.

use std::collections::VecDeque;

use attributor_ir::edit::Edit;
use attributor_ir::{Attr, AttrListId, Constant, GlobalId, IdVec, MemoryLocation, Op, Operand, Value};

use super::Round;
use super::support::calls::{Attrs, changed, without};
use super::support::census::{Census, is_transparent};
use super::support::integer::unanimous;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let census = round.census(edit);
    let (mut pending, mut is_pending) = (VecDeque::from(edit.globals()), IdVec::filled(true, census.calls.len()));
    while let Some(function) = pending.pop_front() {
        is_pending[function] = false;
        if census.is_closed(edit, function) && replace_params(edit, round, &census, function) {
            pending.extend(census.uses(function).filter(|&used| !std::mem::replace(&mut is_pending[used], true)));
        }
    }
    replace_results(edit, round, &census);
}

/// Whether `value` is the same in every function and every thread, and is no `undef`.
pub(super) fn is_literal(edit: &Edit<'_>, value: Value) -> bool {
    match (value.kind(), edit.constant(value)) {
        (Operand::Global(global), _) => edit.module()[global].thread_local.is_none(),
        (_, None | Some(Constant::Undef | Constant::Poison | Constant::BlockAddress { .. })) => false,
        (_, Some(constant)) => constant.operands().all(|part| is_literal(edit, part)),
    }
}

fn replace_params(edit: &mut Edit<'_>, round: &Round<'_, '_>, census: &Census, function: GlobalId) -> bool {
    let Some(body) = edit.body(function) else { return false };
    let mut is_used = None;
    let constant = |(position, param): (usize, Value)| {
        let from_outside = census.passed(edit, function, position).filter(|&passed| passed != (function, param));
        let value = unanimous(from_outside.map(|(_, value)| value)).filter(|&value| is_literal(edit, value))?;
        let is_copied = edit[edit[edit.attrs(function)].param(position)].byval.is_some();
        (!is_copied && is_used.get_or_insert_with(|| body.used_params())[position]).then_some((param, value))
    };
    let constants: Vec<_> = body.params().enumerate().filter_map(constant).collect();
    let may_be_address =
        |value: Value| !matches!(edit.constant(value), Some(Constant::Int(_) | Constant::Float(_) | Constant::Null));
    if constants.iter().any(|constant| may_be_address(constant.1)) {
        allow_other_memory(edit, census, function);
    }
    for &(param, value) in &constants {
        edit.change(function, |body, _| body.replace_uses(param, value));
        round.note(function, "parameter replaced", "");
    }
    !constants.is_empty()
}

/// What `function` did to memory through an argument, it will do by name. Its callers did so all along.
fn allow_other_memory(edit: &mut Edit<'_>, census: &Census, function: GlobalId) {
    edit.change(function, |body, edit| {
        let attrs = widened(edit, edit.attrs(function), body.params().len());
        edit.set_attrs(body, attrs);
    });
    for (caller, calls) in census.callers(function) {
        edit.change(caller, |body, edit| {
            for id in calls.filter_map(|inst| body[inst].op.call()).collect::<Vec<_>>() {
                let mut call = body[id];
                call.attrs = widened(edit, call.attrs, call.args.len());
                body.set_call(id, call);
            }
        });
    }
}

/// Without the promises that memory is reached only through the arguments.
fn widened(edit: &mut Edit<'_>, list: AttrListId, params: usize) -> AttrListId {
    let mut attrs = Attrs::of(&edit[list], params);
    if let Some(memory) = edit[attrs.function].memory {
        let access = memory.at(MemoryLocation::Other) | memory.at(MemoryLocation::Argument);
        attrs.function =
            changed(edit, attrs.function, |set| set.memory = Some(memory.with(MemoryLocation::Other, access)));
    }
    for set in &mut attrs.params {
        *set = without(edit, *set, Attr::NoAlias);
    }
    attrs.intern(edit)
}

/// The constant that every `ret` of `function` names.
fn only_result(edit: &Edit<'_>, function: GlobalId) -> Option<Value> {
    let body = edit.body(function)?;
    let returned = body.blocks().into_iter().filter_map(|block| match body[body.terminator(block)].op {
        Op::Ret(value) => Some(value),
        _ => None,
    });
    unanimous(returned)?.filter(|&value| is_literal(edit, value) && is_transparent(edit, function))
}

fn replace_results(edit: &mut Edit<'_>, round: &Round<'_, '_>, census: &Census) {
    let mut results = Vec::new();
    for (function, calls) in census.calls.iter().filter(|(_, calls)| !calls.is_empty()) {
        results.extend(
            only_result(edit, function)
                .into_iter()
                .flat_map(|value| calls.iter().map(move |&(caller, inst)| (caller, inst, value))),
        );
    }
    results.sort_unstable();
    for results in results.chunk_by(|first, second| first.0 == second.0) {
        edit.change(results[0].0, |body, _| {
            let is_used = body.used_results();
            for &(caller, inst, value) in results.iter().filter(|result| is_used[result.1]) {
                body.replace_uses(inst.into(), value);
                round.note(caller, "result replaced", "");
            }
        });
    }
}
