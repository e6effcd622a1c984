//! A constant that every call names as its argument takes the parameter's place, and one that every `ret` names takes
//! the result's. This needs no facts, so it follows up on the other rewrites within a round.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Attr, AttrListId, Constant, GlobalId, MemoryLocation, Op, Operand, TypeId, Value};

use super::Round;
use super::support::calls::{Attrs, changed, without};
use super::support::census::{Census, is_transparent};
use super::support::integer::unanimous;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let census = round.census(edit);
    let mut pending = edit.globals();
    while let Some(function) = pending.pop() {
        if census.is_closed(edit, function) && replace_params(edit, round, &census, function) {
            pending.extend(&census.uses[function]);
        }
    }
    for function in edit.globals() {
        replace_results(edit, round, &census, function);
    }
}

/// Whether `value` is the same in every function and every thread, and is no `undef`.
pub(super) fn is_literal(edit: &Edit<'_>, value: Value) -> bool {
    match (value.kind(), edit.constant(value)) {
        (Operand::Global(global), _) => edit.module()[global].thread_local.is_none(),
        (_, None | Some(Constant::Undef | Constant::Poison | Constant::BlockAddress { .. })) => false,
        (_, Some(constant)) => constant.operands().all(|part| is_literal(edit, part)),
    }
}

fn is_used(body: &Draft, value: Value) -> bool {
    let mut is_used = false;
    body.insts().into_iter().for_each(|inst| body.for_each_use(inst, |used, _| is_used |= used == value));
    is_used
}

fn replace_params(edit: &mut Edit<'_>, round: &Round<'_, '_>, census: &Census, function: GlobalId) -> bool {
    let Some(body) = edit.body(function) else { return false };
    let constant = |(position, param): (usize, Value)| {
        let from_outside = census.passed(edit, function, position).filter(|&passed| passed != (function, param));
        let value = unanimous(from_outside.map(|(_, value)| value)).filter(|&value| is_literal(edit, value))?;
        let is_copied = edit[edit[edit.attrs(function)].param(position)].byval.is_some();
        (!is_copied && is_used(body, param)).then_some((param, value))
    };
    let constants: Vec<_> = body.params().enumerate().filter_map(constant).collect();
    let may_be_address = |value: Value| !matches!(edit.constant(value), Some(Constant::Int(_) | Constant::Float(_) | Constant::Null));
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
        attrs.function = changed(edit, attrs.function, |set| set.memory = Some(memory.with(MemoryLocation::Other, access)));
    }
    for set in &mut attrs.params {
        *set = without(edit, *set, Attr::NoAlias);
    }
    attrs.intern(edit)
}

fn replace_results(edit: &mut Edit<'_>, round: &Round<'_, '_>, census: &Census, function: GlobalId) {
    let Some(body) = edit.body(function).filter(|_| !census.calls[function].is_empty() && is_transparent(edit, function)) else { return };
    let returned = body.blocks().into_iter().filter_map(|block| match body[body.terminator(block)].op {
        Op::Ret(value) => Some(value),
        _ => None,
    });
    let Some(value) = unanimous(returned).flatten().filter(|&value| is_literal(edit, value)) else { return };
    for (caller, calls) in census.callers(function) {
        edit.change(caller, |body, _| {
            let mut is_call = body.inst_table(false);
            calls.for_each(|inst| is_call[inst] = body[inst].ty != TypeId::VOID);
            let mut used = Vec::new();
            for inst in body.insts() {
                body.for_each_use(inst, |value, _| used.extend(value.as_inst().filter(|&call| std::mem::take(&mut is_call[call]))));
            }
            for call in used {
                body.replace_uses(call.into(), value);
                round.note(caller, "result replaced", "");
            }
        });
    }
}
