//! A variable or field that is only ever given one constant, and is never read before that, is that constant.
//!
//! Start-up code fills many such. Whatever other code can call, such as an interrupt handler, may run at any time, so
//! each way from there to a load must pass a store.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{BlockId, Constant, GlobalId, GlobalKind, IdVec, InstId, Op, Operand, OperandRole, TypeId, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Round;
use super::literals::is_literal;
use super::support::address::Address;
use super::support::calls::callee;
use super::support::census::is_transparent;
use super::support::integer::unanimous;
use super::support::order;

/// One bit for each field that is followed. Any others wait for a later round.
type Fields = u128;

/// A load or a store at a constant offset into a variable.
#[derive(Clone, Copy)]
struct Access {
    variable: GlobalId,
    function: GlobalId,
    inst: InstId,
    offset: i64,
    ty: TypeId,
    stored: Option<Value>,
}

#[derive(Clone, Copy, Default)]
struct Effect {
    /// What may be read before it is written.
    reads_first: Fields,
    /// What has surely been written on return.
    writes: Fields,
}

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let mut variables = accesses(edit, round);
    variables.values_mut().iter_mut().flatten().for_each(|accesses| accesses.sort_by_key(|it| (it.offset, it.ty)));
    let fields: Vec<_> =
        variables.values().iter().flatten().flat_map(|it| candidates(edit, it)).take(Fields::BITS as usize).collect();
    if fields.is_empty() {
        return;
    }
    let mut own = FxHashMap::default();
    for (index, (accesses, _)) in fields.iter().enumerate() {
        own.extend(accesses.iter().map(|access| ((access.function, access.inst), 1 << index)));
    }
    let (census, mut effects, mut read_too_early) = (round.census(edit), IdVec::filled(None, variables.len()), 0);
    for component in order::bottom_up(edit, &census, |_| false) {
        for body in component.members.iter().filter_map(|&function| edit.body(function)) {
            let function = body.function();
            let effect = effect_of(body, |inst| match body[inst].op {
                Op::Load { .. } => Effect { reads_first: own.get(&(function, inst)).copied().unwrap_or(0), writes: 0 },
                Op::Store { .. } => Effect { reads_first: 0, writes: own.get(&(function, inst)).copied().unwrap_or(0) },
                op => {
                    let effect: Effect =
                        callee(edit, body, inst).and_then(|callee| effects[callee]).unwrap_or_default();
                    Effect { writes: if op.is_terminator() { 0 } else { effect.writes }, ..effect }
                }
            });
            // In a cycle, a caller may have had its turn already.
            if component.is_cycle || !census.is_closed(edit, function) {
                read_too_early |= effect.reads_first;
            }
            effects[function] = Some(effect).filter(|_| is_transparent(edit, function));
        }
    }
    let settled = fields.iter().enumerate().filter(|(index, _)| read_too_early >> index & 1 == 0);
    for (_, (accesses, _)) in settled.clone() {
        let (Access { variable, offset, ty, .. }, size) = (accesses[0], |ty| edit.layout(ty).map(|it| it.store_size));
        let bytes = offset.cast_unsigned()..offset.cast_unsigned().saturating_add(size(ty).unwrap_or(0));
        edit.forget_contents(variable, bytes);
    }
    replace(
        edit,
        round,
        settled.flat_map(|(_, &(accesses, value))| accesses.iter().map(move |&access| (access, value))).collect(),
    );
}

/// Removes each store, and puts the constant that comes with each load in its place.
fn replace(edit: &mut Edit<'_>, round: &Round<'_, '_>, mut accesses: Vec<(Access, Value)>) {
    accesses.sort_by_key(|(access, _)| access.function);
    for accesses in accesses.chunk_by(|first, second| first.0.function == second.0.function) {
        edit.change(accesses[0].0.function, |body, _| {
            for &(access, value) in accesses {
                if access.stored.is_none() {
                    body.replace_uses(access.inst.into(), value);
                }
                body.remove(access.inst);
                round.note(
                    access.function,
                    if access.stored.is_some() { "store removed" } else { "load replaced" },
                    "",
                );
            }
        });
    }
}

/// The accesses of each local variable that has no other uses.
fn accesses(edit: &Edit<'_>, round: &Round<'_, '_>) -> IdVec<GlobalId, Option<Vec<Access>>> {
    let module = edit.module();
    let is_own = |global: GlobalId| match &module[global].kind {
        GlobalKind::Variable(variable) => {
            edit.is_local(global)
                && !round.is_pinned(global)
                && !variable.is_constant
                && !variable.is_externally_initialized
        }
        _ => false,
    };
    let mut all: IdVec<_, _> = module.globals().map(|global| is_own(global).then(Vec::new)).collect();
    let mut others = Vec::new();
    for function in edit.globals() {
        others.extend(module[function].operands());
        let Some(body) = edit.body(function) else {
            module
                .body(function)
                .into_iter()
                .for_each(|body| body.insts().for_each(|inst| body.for_each_operand(inst, |it| others.push(it))));
            continue;
        };
        for inst in body.insts() {
            body.for_each_use(inst, |value, role| {
                if !matches!(
                    (value.kind(), edit.constant(value)),
                    (Operand::Inst(_) | Operand::Arg(_), _) | (_, Some(Constant::Int(_)))
                ) {
                    match access(edit, body, inst).filter(|_| role == OperandRole::Accessed) {
                        Some(access) => all[access.variable].iter_mut().for_each(|accesses| accesses.push(access)),
                        None => others.push(value),
                    }
                }
            });
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(value) = others.pop() {
        match (value.kind(), edit.constant(value)) {
            (Operand::Global(global), _) => all[global] = None,
            (_, Some(constant)) if constant.operands().next().is_some() && seen.insert(value) => {
                others.extend(constant.operands())
            }
            _ => {}
        }
    }
    all
}

fn access(edit: &Edit<'_>, body: &Draft, inst: InstId) -> Option<Access> {
    let (ptr, stored) = match body[inst].op {
        Op::Load { ptr, access } if access.is_plain() => (ptr, None),
        Op::Store { ptr, value, access } if access.is_plain() => (ptr, Some(value)),
        _ => return None,
    };
    let (address, ty) =
        (Address::near(edit, body, ptr), stored.map_or(body[inst].ty, |value| edit.type_of(body, value)));
    let Operand::Global(variable) = address.base.kind() else { return None };
    edit.layout(ty)?;
    Some(Access { variable, function: body.function(), inst, offset: address.offset?, ty, stored })
}

/// The fields that are loaded and are given only one constant, each with its accesses, unless some fields overlap.
fn candidates<'a>(edit: &Edit<'_>, accesses: &'a [Access]) -> Vec<(&'a [Access], Value)> {
    let fields: Vec<_> =
        accesses.chunk_by(|first, second| (first.offset, first.ty) == (second.offset, second.ty)).collect();
    let end =
        |field: &[Access]| field[0].offset + edit.layout(field[0].ty).map_or(0, |layout| layout.store_size as i64);
    if fields.windows(2).any(|pair| end(pair[0]) > pair[1][0].offset) {
        return Vec::new();
    }
    let constant =
        |field: &[Access]| unanimous(field.iter().filter_map(|it| it.stored)).filter(|&value| is_literal(edit, value));
    let loaded = fields.into_iter().filter(|field| field.iter().any(|access| access.stored.is_none()));
    loaded.filter_map(|field| Some((field, constant(field)?))).collect()
}

/// What a body does, given what each instruction does.
fn effect_of(body: &Draft, of_inst: impl Fn(InstId) -> Effect) -> Effect {
    let then = |first: Effect, next: Effect| Effect {
        reads_first: first.reads_first | next.reads_first & !first.writes,
        writes: first.writes | next.writes,
    };
    let mut own = body.block_table(Effect::default());
    body.blocks()
        .into_iter()
        .for_each(|block| own[block] = body.insts_of(block).map(&of_inst).fold(Effect::default(), then));
    let (mut written, mut whole) = (body.block_table(None), Effect { reads_first: 0, writes: Fields::MAX });
    let mut pending = std::collections::VecDeque::from([(BlockId::ENTRY, 0)]);
    while let Some((block, writes)) = pending.pop_front() {
        let writes = writes & written[block].unwrap_or(Fields::MAX);
        if written[block].replace(writes) != Some(writes) {
            let so_far = then(Effect { reads_first: 0, writes }, own[block]);
            whole.reads_first |= so_far.reads_first;
            if matches!(body[body.terminator(block)].op, Op::Ret(_)) {
                whole.writes &= so_far.writes;
            }
            pending.extend(body.successors(block).into_iter().map(|next| (next, so_far.writes)));
        }
    }
    whole
}
