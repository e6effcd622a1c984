//! A pointer parameter that is only loaded from becomes the values that are loaded, if every caller passes a local.
//!
//! The loads move to the callers, where they meet the stores, and the local often goes altogether. So the callee must
//! write nothing before it loads.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Access, Attr, BlockId, GlobalId, InstId, ModRef, Op, Operand, Type, TypeId, Value};

use super::Round;
use super::signatures::{is_free, retype_calls, shrink_call, shrink_function};
use super::support::address::{Address, local_size, step_back};
use super::support::calls::memory_use;
use super::support::census::Census;
use super::support::integer::Int;

const MOST_VALUES: usize = 2;
/// More would be passed on the stack.
const MOST_PARAMS: usize = 4;

/// How a parameter is used.
struct Reading {
    /// The offset and the type of each distinct load.
    fields: Vec<(i64, TypeId)>,
    /// Each load, with the index of its field.
    loads: Vec<(InstId, usize)>,
    offsets: Vec<InstId>,
}

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let census = round.census(edit);
    for function in edit.globals() {
        let Some(body) = edit.body(function) else { continue };
        let choice = |position| {
            let gets_locals = census.passed(edit, function, position).all(|(caller, pointer)| {
                edit.body(caller).is_some_and(|caller| local_at(edit, caller, pointer).is_some())
            });
            let may_change = gets_locals && is_free(edit, &census, function);
            let reading = may_change.then(|| reading_of(edit, round, body, position))??;
            is_safe_to_load(edit, &census, function, position, &reading).then_some((position, reading))
        };
        if let Some((position, reading)) = (0..body.params().len()).find_map(choice) {
            pass_values(edit, &census, function, position, &reading);
            round.note(function, "pointer parameter made values", "memory");
        }
    }
}

/// The `alloca` that `pointer` points into, and how far.
fn local_at(edit: &Edit<'_>, body: &Draft, pointer: Value) -> Option<(InstId, i64)> {
    let Address { base, offset } = Address::near(edit, body, pointer);
    base.as_inst().filter(|&base| local_size(edit, body, base).is_some()).zip(offset)
}

fn reading_of(edit: &Edit<'_>, round: &Round<'_, '_>, body: &Draft, position: usize) -> Option<Reading> {
    let (param, attrs) =
        (Value::from(Operand::Arg(position as u32)), &edit[edit[edit.attrs(body.function())].param(position)]);
    let mut reading = Reading { fields: Vec::new(), loads: Vec::new(), offsets: Vec::new() };
    let (mut may_have_written, mut has_late_load) = (false, false);
    // By the offset that they give.
    let mut derived = body.inst_table(None);
    for inst in body.insts_in(&body.reverse_postorder()) {
        let offset_of = |value: Value| if value == param { Some(0) } else { derived[value.as_inst()?] };
        let is_first = !may_have_written && body.block_of(inst) == Some(BlockId::ENTRY);
        match body[inst].op {
            Op::Load { ptr, access } if let Some(offset) = offset_of(ptr).filter(|_| access.is_plain()) => {
                let field = (offset, body[inst].ty);
                let index = reading.fields.iter().position(|&known| known == field).unwrap_or(reading.fields.len());
                reading.fields.extend((index == reading.fields.len()).then_some(field));
                reading.loads.push((inst, index));
                has_late_load |= !is_first;
                (reading.fields.len() <= MOST_VALUES).then_some(())?;
            }
            Op::Gep { base, .. } if let Some(offset) = offset_of(base) => {
                derived[inst] = Some(step_back(edit, body, inst.into())?.1?.checked_add(offset)?);
                reading.offsets.push(inst);
            }
            _ => may_have_written |= memory_use(edit, round, body, inst).contains(ModRef::WRITE),
        }
    }
    let mut uses = 0;
    for inst in body.insts() {
        body.for_each_use(inst, |value, _| {
            uses += usize::from(value == param || value.as_inst().is_some_and(|it| derived[it].is_some()))
        });
    }
    let is_plain = attrs.byval.is_none() && attrs.sret.is_none() && !attrs.has(Attr::Nest);
    let fits = reading.fields.len() == 1
        || !reading.fields.is_empty() && body.params().len() + reading.fields.len() <= MOST_PARAMS + 1;
    (uses == reading.loads.len() + reading.offsets.len() && is_plain && fits && !(has_late_load && may_have_written))
        .then_some(reading)
}

/// Whether each field is a scalar that lies within each caller's local.
fn is_safe_to_load(edit: &Edit<'_>, census: &Census, function: GlobalId, position: usize, reading: &Reading) -> bool {
    let fits = |(caller, pointer): (GlobalId, Value), &(offset, ty): &(i64, TypeId)| {
        let body = edit.body(caller)?;
        let (local, start) = local_at(edit, body, pointer)?;
        let end = u64::try_from(start.checked_add(offset)?).ok()? + edit.layout(ty)?.store_size;
        let is_scalar = matches!(edit[ty], Type::Int(..=64) | Type::Float(_)) || ty == TypeId::PTR;
        Some(is_scalar && end <= local_size(edit, body, local)?)
    };
    census
        .passed(edit, function, position)
        .all(|passed| reading.fields.iter().all(|field| fits(passed, field) == Some(true)))
}

fn pass_values(edit: &mut Edit<'_>, census: &Census, function: GlobalId, position: usize, reading: &Reading) {
    let count = edit.body(function).map_or(0, |body| body.params().len()) + reading.fields.len();
    let keep: Vec<_> = (0..count).map(|index| index != position).collect();
    for (caller, calls) in census.callers(function) {
        edit.change(caller, |body, edit| {
            for inst in calls {
                let Some(id) = body[inst].op.call() else { continue };
                let (mut call, mut args) = (body[id], body[body[id].args].to_vec());
                let Some((local, start)) = local_at(edit, body, args[position]) else { continue };
                args.extend(
                    reading.fields.iter().map(|&(offset, ty)| load_before(edit, body, inst, local, start + offset, ty)),
                );
                call.args = body.values(&args);
                body.set_call(id, call);
                shrink_call(edit, body, inst, &keep, true);
            }
        });
    }
    edit.change(function, |body, edit| {
        let params: Vec<_> = reading.fields.iter().map(|field| body.add_param(field.1)).collect();
        reading.loads.iter().for_each(|&(load, field)| body.replace(load, params[field]));
        reading.offsets.iter().for_each(|&offset| body.remove(offset));
        shrink_function(edit, body, &keep, true);
    });
    retype_calls(edit, census, function);
}

fn load_before(edit: &mut Edit<'_>, body: &mut Draft, call: InstId, local: InstId, offset: i64, ty: TypeId) -> Value {
    let Op::Alloca { align, .. } = body[local].op else { unreachable!("a local is an `alloca`") };
    let index = Int::new(offset.cast_unsigned(), 32).intern(edit, TypeId::I32);
    let indices = body.values(&[index]);
    let ptr = body.insert_before(call, Op::Gep { source: TypeId::I8, base: local.into(), indices }, TypeId::PTR).into();
    body.insert_before(call, Op::Load { ptr, access: Access::plain(align.at_offset(offset)) }, ty).into()
}
