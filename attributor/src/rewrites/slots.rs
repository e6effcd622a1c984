//! Locals that are only loaded and stored at constant offsets become values, one for each part that is loaded.
//! Those that are never read go with their stores.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Access, Align, BlockId, Constant, InstId, Op, TypeId, Value};
use rustc_hash::FxHashMap;

use super::Round;
use super::support::address::{Address, Addresses, Touch, Transfer, local_size};
use super::support::calls::returns_twice;
use super::support::contents;
use super::support::integer::Int;
use super::support::ssa::{Ssa, Variable};

/// A copy into a local becomes at most so many loads.
const MOST_LOADS: usize = 4;

/// One use of a pointer into a local.
#[derive(Clone, Copy)]
struct Use {
    inst: InstId,
    touch: Touch,
    offset: Option<i64>,
}

/// Bytes of a local that are always loaded together, as one type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    start: u64,
    end: u64,
    ty: TypeId,
}

pub fn apply(body: &mut Draft, edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    for _ in 0..promote(body, edit, |_| true) {
        round.note(body.function(), "local made values", "");
    }
}

/// Does so for the `alloca`s that `is_wanted` accepts, and returns how many have gone.
pub(super) fn promote(body: &mut Draft, edit: &mut Edit<'_>, is_wanted: impl Fn(InstId) -> bool) -> usize {
    let is_local = |&inst: &InstId| is_wanted(inst) && local_size(edit, body, inst).is_some();
    let locals: Vec<_> = body.insts_of(BlockId::ENTRY).filter(is_local).collect();
    if locals.is_empty() {
        return 0;
    }
    let (addresses, mut uses) = (Addresses::of(edit, body, &body.reverse_postorder()), FxHashMap::default());
    let mut is_local = body.inst_table(false);
    locals.iter().for_each(|&local| is_local[local] = true);
    addresses.for_each_touch(
        edit,
        body,
        |inst| is_local[inst],
        |local, offset, inst, touch| {
            uses.entry(local).or_insert_with(Vec::new).push(Use { inst, touch, offset });
        },
    );
    let plan = |local: InstId| {
        let uses = uses.remove(&local).unwrap_or_default();
        Some((local, parts_of(edit, body, local, &uses)?, uses))
    };
    let plans: Vec<_> = locals.into_iter().filter_map(plan).collect();
    if plans.is_empty() || addresses.insts.iter().any(|&inst| returns_twice(edit, body, inst)) {
        return 0;
    }
    // A copy between two locals keeps its source from being among the plans, so each use is in one plan only.
    let (mut ssa, mut waiting) = (Ssa::new(body), Vec::new());
    for (_, parts, uses) in &plans {
        let variables: Vec<_> = parts.iter().map(|part| ssa.add_variable(part.ty)).collect();
        for &each in uses {
            rewrite_use(edit, body, &mut ssa, (parts, &variables), each, &mut waiting);
        }
    }
    for (load, variable) in waiting {
        let Some(block) = body.block_of(load) else { continue };
        let value = ssa.at_start(edit, body, variable, block);
        body.replace(load, value);
    }
    for (local, _, uses) in &plans {
        uses.iter().map(|each| each.inst).chain([*local]).for_each(|inst| body.remove(inst));
    }
    ssa.finish(edit, body);
    plans.len()
}

/// The bytes that a load or a store touches.
fn part_of(edit: &Edit<'_>, body: &Draft, each: Use) -> Option<Part> {
    let ty =
        if let Op::Store { value, .. } = body[each.inst].op { edit.type_of(body, value) } else { body[each.inst].ty };
    let start = u64::try_from(each.offset?).ok()?;
    Some(Part { start, end: start + edit.layout(ty)?.store_size, ty }).filter(|part| part.end > part.start)
}

/// The indices of the `parts` that share a byte with `start..end`.
fn overlapping(parts: &[Part], start: u64, end: u64) -> std::ops::Range<usize> {
    let first = parts.partition_point(|part| part.end <= start);
    first..parts.partition_point(|part| part.start < end).max(first)
}

/// The parts that are loaded, in order, unless some use does not treat each as a whole.
fn parts_of(edit: &mut Edit<'_>, body: &Draft, local: InstId, uses: &[Use]) -> Option<Vec<Part>> {
    if uses.iter().any(|each| matches!(each.touch, Touch::Escape | Touch::CopyFrom)) {
        return None;
    }
    let loads = uses.iter().filter(|each| each.touch == Touch::Load);
    let mut parts = loads.map(|&load| part_of(edit, body, load)).collect::<Option<Vec<_>>>()?;
    parts.sort_unstable();
    parts.dedup();
    if parts.windows(2).any(|pair| pair[0].end > pair[1].start)
        || parts.last().map(|last| last.end) > local_size(edit, body, local)
    {
        return None;
    }
    for &each in uses.iter().filter(|_| !parts.is_empty()) {
        let fits = match each.touch {
            Touch::Store => {
                let own = part_of(edit, body, each)?;
                parts[overlapping(&parts, own.start, own.end)].iter().all(|&part| part == own)
            }
            Touch::Fill | Touch::CopyInto => {
                let (transfer, start) = (Transfer::of(edit, body, each.inst)?, u64::try_from(each.offset?).ok()?);
                let end = start.checked_add(transfer.len?)?;
                let covered = &parts[overlapping(&parts, start, end)];
                let unknown =
                    covered.iter().filter(|&&part| known_content(edit, body, transfer, start, part).is_none());
                let is_readable = |part: &Part| {
                    matches!(
                        part.ty,
                        TypeId::PTR
                            | TypeId::FLOAT
                            | TypeId::DOUBLE
                            | TypeId::I8
                            | TypeId::I16
                            | TypeId::I32
                            | TypeId::I64
                    )
                };
                covered.iter().all(|part| start <= part.start && part.end <= end && is_readable(part))
                    && unknown.count() <= if transfer.source.is_some() { MOST_LOADS } else { 0 }
            }
            _ => true,
        };
        fits.then_some(())?;
    }
    Some(parts)
}

/// The constant that `transfer`, which writes from `start` on, puts into `part`.
fn known_content(edit: &mut Edit<'_>, body: &Draft, transfer: Transfer, start: u64, part: Part) -> Option<Value> {
    match transfer.source {
        None => contents::from_bytes(edit, &vec![transfer.byte?; (part.end - part.start).min(16) as usize], part.ty),
        Some(source) => {
            let from = Address::near(edit, body, source);
            let offset = from.offset?.checked_add_unsigned(part.start.checked_sub(start)?);
            contents::load(edit, Address { offset, ..from }, part.ty)
        }
    }
}

/// Turns a use into assignments or a reading. The uses of one block come in order. A load that no assignment precedes
/// there is left `waiting`.
fn rewrite_use(
    edit: &mut Edit<'_>,
    body: &mut Draft,
    ssa: &mut Ssa,
    (parts, variables): (&[Part], &[Variable]),
    Use { inst, touch, offset }: Use,
    waiting: &mut Vec<(InstId, Variable)>,
) {
    let (Some(block), Some(Ok(start))) = (body.block_of(inst), offset.map(u64::try_from)) else { return };
    let variable = parts.binary_search_by_key(&start, |part| part.start).ok().map(|index| variables[index]);
    match (touch, body[inst].op, variable) {
        (Touch::Load, _, Some(variable)) => match ssa.assigned(variable, block) {
            Some(value) => body.replace(inst, value),
            None => waiting.push((inst, variable)),
        },
        (Touch::Store, Op::Store { value, .. }, Some(variable)) => _ = ssa.assign(variable, block, value),
        (Touch::Fill | Touch::CopyInto, ..) if let Some(transfer) = Transfer::of(edit, body, inst) => {
            for index in overlapping(parts, start, start + transfer.len.unwrap_or(0)) {
                let known = known_content(edit, body, transfer, start, parts[index]);
                let value =
                    known.unwrap_or_else(|| load_copied(edit, body, inst, parts[index].start - start, parts[index].ty));
                ssa.assign(variables[index], block, value);
            }
        }
        // The contents are undefined again, so nothing needs to be carried to here.
        (Touch::Lifetime, ..) => {
            for (part, &variable) in parts.iter().zip(variables) {
                ssa.assign(variable, block, edit.intern(part.ty, Constant::Undef));
            }
        }
        _ => {}
    }
}

/// Loads what the `copy` would have read `offset` bytes into its source.
fn load_copied(edit: &mut Edit<'_>, body: &mut Draft, copy: InstId, offset: u64, ty: TypeId) -> Value {
    let call = body[body[copy].op.call().expect("a copy is a call")];
    let (mut ptr, align) = (body[call.args][1], edit[edit[call.attrs].param(1)].align.unwrap_or(Align::ONE));
    if offset > 0 {
        let (index, pointer_type) = (Int::new(offset, 32).intern(edit, TypeId::I32), edit.type_of(body, ptr));
        let indices = body.values(&[index]);
        ptr = body.insert_before(copy, Op::Gep { source: TypeId::I8, base: ptr, indices }, pointer_type).into();
    }
    body.insert_before(copy, Op::Load { ptr, access: Access::plain(align.at_offset(offset as i64)) }, ty).into()
}
