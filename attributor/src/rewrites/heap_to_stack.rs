//! A small allocation that does not outlive its function moves into the frame, and its `free` goes.
//!
//! Never in a loop or in a function that may recurse, and only while the frame stays small.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::graph::Loops;
use attributor_ir::{
    Align, Attr, AttrPosition, BlockId, Captures, Constant, GlobalId, InstId, Module, Op, OperandRole, TailKind, Type,
    TypeId, Value,
};

use super::Round;
use super::support::address::{Addresses, Touch};
use super::support::calls::{callee, function_attrs, returns_twice};
use super::support::integer::Int;
use super::support::order;
use super::support::stack::frame_size;
use crate::Facts;
use crate::program::Param;

/// The bytes that a function's locals may come to.
const LARGEST_FRAME: u64 = 256;

/// The functions that allocate, and those that free what they give.
const FAMILIES: [(&[&str], &[&str]); 3] = [
    (&["malloc"], &["free"]),
    (&["_Znwj", "_Znwm"], &["_ZdlPv", "_ZdlPvj", "_ZdlPvm"]),
    (&["_Znaj", "_Znam"], &["_ZdaPv", "_ZdaPvj", "_ZdaPvm"]),
];

pub(super) fn may_allocate(module: &Module) -> bool {
    FAMILIES.iter().flat_map(|family| family.0).any(|name| module.global_named(name).is_some())
}

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let (module, facts) = (edit.module(), round.facts());
    if !may_allocate(module) {
        return;
    }
    let calls_back = |callee: GlobalId| {
        let is_of_heap = FAMILIES
            .iter()
            .flat_map(|it| it.0.iter().chain(it.1))
            .any(|name| name.as_bytes() == module[callee].name.as_bytes());
        !is_of_heap && !facts.program().promised(callee, AttrPosition::Function).has(Attr::NoCallback)
    };
    let components = order::bottom_up(edit, &round.census(edit), calls_back);
    for function in components.into_iter().filter(|it| !it.is_cycle).flat_map(|it| it.members) {
        edit.change(function, |body, edit| {
            let insts = body.insts();
            let allocations: Vec<_> = insts.iter().filter_map(|&inst| Allocation::at(edit, body, inst)).collect();
            let has_setjmp = || insts.iter().any(|&inst| returns_twice(edit, body, inst));
            if allocations.is_empty() || has_setjmp() || round.start_up().switch_stacks.contains(&function) {
                return;
            }
            let (loops, mut room) = (Loops::of(body), LARGEST_FRAME.saturating_sub(frame_size(edit, body)));
            for (allocation, frees) in with_frees(edit, facts, body, allocations) {
                if allocation.size <= room
                    && body.block_of(allocation.inst).is_some_and(|block| loops.depth(block) == 0)
                {
                    room -= allocation.size;
                    frees.into_iter().for_each(|free| body.remove(free));
                    move_to_frame(edit, body, allocation);
                    round.note(function, "allocation moved to the stack", "captures");
                }
            }
        });
    }
}

#[derive(Clone, Copy)]
struct Allocation {
    inst: InstId,
    size: u64,
    frees: &'static [&'static str],
}

impl Allocation {
    fn at(edit: &Edit<'_>, body: &Draft, inst: InstId) -> Option<Self> {
        let name = library_call(edit, body, inst)?;
        let &(_, frees) = FAMILIES.iter().find(|family| family.0.contains(&name))?;
        let &[size] = &body[body[body[inst].op.call()?].args] else { return None };
        let size = Int::of(edit, body, size)?.bits;
        (body[inst].ty == TypeId::PTR && (1..=LARGEST_FRAME).contains(&size)).then_some(Self { inst, size, frees })
    }
}

/// The name of the function that `inst` calls, if the language lets a compiler assume that it is the library's.
fn library_call<'m>(edit: &Edit<'m>, body: &Draft, inst: InstId) -> Option<&'m str> {
    let (Op::Call(call), Some(callee)) = (body[inst].op, callee(edit, body, inst)) else { return None };
    let name = str::from_utf8(edit.module()[callee].name.as_bytes())
        .ok()
        .filter(|_| edit.module()[callee].is_declaration())?;
    let [own, callee, caller] =
        [&edit[edit[body[call].attrs].function], function_attrs(edit, callee), function_attrs(edit, body.function())];
    let is_refused = own.has(Attr::NoBuiltin)
        || callee.has(Attr::NoBuiltin)
        || caller.strings().any(|(key, _)| key.starts_with("no-builtin"));
    (own.has(Attr::Builtin) || !is_refused && !name.starts_with("_Z")).then_some(name)
}

/// Those of the `allocations` that nothing keeps or frees but the calls that come with each.
fn with_frees(
    edit: &Edit<'_>,
    facts: &Facts<'_>,
    body: &Draft,
    allocations: Vec<Allocation>,
) -> Vec<(Allocation, Vec<InstId>)> {
    let mut found = body.inst_table(None);
    allocations.iter().for_each(|&allocation| found[allocation.inst] = Some((allocation, Vec::new())));
    let mut is_allocation = body.inst_table(false);
    allocations.iter().for_each(|allocation| is_allocation[allocation.inst] = true);
    let addresses = Addresses::of(edit, body, &body.reverse_postorder());
    addresses.for_each_touch(
        edit,
        body,
        |inst| is_allocation[inst],
        |inst, offset, user, touch| {
            let Some((allocation, frees)) = found[inst].as_mut().filter(|_| touch == Touch::Escape) else { return };
            let points_there = |value: Value| addresses.get(edit, body, value).base == inst.into();
            if offset == Some(0) && library_call(edit, body, user).is_some_and(|name| allocation.frees.contains(&name))
            {
                frees.push(user);
            } else if !matches!(body[user].op, Op::ICmp { .. }) && !only_borrows(edit, facts, body, user, points_there)
            {
                found[inst] = None;
            }
        },
    );
    allocations.into_iter().filter_map(|allocation| found[allocation.inst].take()).collect()
}

/// Whether `inst` is a call that neither keeps nor frees the operands that `is_lent` accepts.
fn only_borrows(
    edit: &Edit<'_>,
    facts: &Facts<'_>,
    body: &Draft,
    inst: InstId,
    is_lent: impl Fn(Value) -> bool,
) -> bool {
    let Some(callee) = callee(edit, body, inst) else { return false };
    let borrows = |callee: GlobalId, index: u32| {
        let param = Param::new(callee, index);
        (index as usize) < facts.program().param_types(callee).len()
            && facts.captures(param) == Captures::NONE
            && (facts.is_never_freed(param) || facts.is_nofree(callee))
    };
    let mut all = true;
    body.for_each_use(inst, |value, role| {
        all &= !is_lent(value) || matches!(role, OperandRole::Argument(index) if borrows(callee, index));
    });
    all
}

fn move_to_frame(edit: &mut Edit<'_>, body: &mut Draft, Allocation { inst, size, .. }: Allocation) {
    let Some(allocated) = edit.intern_type(Type::Array { len: size, element: TypeId::I8 }) else { return };
    // What an allocator promises.
    let align = Align::from_bytes((edit.module().data_layout().pointer_bits(0) / 4).into()).unwrap_or(Align::ONE);
    let stated = body[inst].op.call().and_then(|call| edit[edit[body[call].attrs].ret].align);
    let op = Op::Alloca {
        allocated,
        count: edit.intern(TypeId::I32, Constant::Int(1)),
        align: stated.map_or(align, |it| it.max(align)),
    };
    let first = body.first(BlockId::ENTRY);
    let local = body.insert_before(first, op, TypeId::PTR);
    body.replace(inst, local.into());
    // `tail` promises that the callee leaves the frame alone.
    for inst in body.insts() {
        if let Op::Call(id) = body[inst].op
            && body[id].tail == TailKind::Tail
        {
            let mut call = body[id];
            call.tail = TailKind::None;
            body.set_call(id, call);
        }
    }
}
