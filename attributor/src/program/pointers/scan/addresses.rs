//! Reads pointer arithmetic, and what is known of its indices.

use attributor_ir::{BinaryOp, CastOp, Constant, InstFlags, Module, Op, Operand, Type, TypeId, Value};

use crate::program::Definition;
use crate::program::pointers::Offsets;
use crate::program::pointers::constants::exact_index;
use crate::program::pointers::template::Step;

/// Unreachable code may be circular.
const MOST_STEPS: usize = 16;
const MOST_INDEX_OPERATIONS: u32 = 4;
const MOST_CHOICES: usize = 3;

/// The earlier value that has the same bits as `value`.
pub(super) fn without_casts(function: Definition<'_>, mut value: Value) -> Value {
    let size = |value| function.module.layout(function.type_of(value)).map(|layout| layout.store_size);
    for _ in 0..MOST_STEPS {
        value = function.resolve(value);
        value = match function.op_of(value) {
            Some(&Op::Freeze(earlier)) => earlier,
            Some(&Op::Cast { op: CastOp::PtrToInt | CastOp::BitCast | CastOp::AddrSpaceCast, value: earlier })
                if size(earlier) == size(value) =>
            {
                earlier
            }
            _ => break,
        };
    }
    value
}

/// What `pointer` is computed from by `getelementptr`s, and how.
pub(in crate::program::pointers) fn base_and_step(function: Definition<'_>, pointer: Value) -> (Value, Step) {
    let (mut base, mut total) = (without_casts(function, pointer), Step::NONE);
    for _ in 0..MOST_STEPS {
        let Operand::Inst(inst) = base.kind() else { break };
        let Op::Gep { source, base: earlier, indices } = function.body[inst].op else { break };
        if !function.ir.is_pointer(function.body[inst].ty) {
            break;
        }
        let goes_forward = function.body[inst].flags.contains(InstFlags::NUW | InstFlags::INBOUNDS);
        let step = step_of_indices(function.module, source, &function.body[indices], |index| {
            let offsets = index_of(function, index, MOST_INDEX_OPERATIONS);
            offsets.non_negative().filter(|_| goes_forward).unwrap_or(offsets)
        });
        (base, total) = (without_casts(function, earlier), step.then(total));
    }
    (base, total)
}

pub(in crate::program::pointers) fn step_of_indices(
    module: &Module,
    source: TypeId,
    indices: &[Value],
    values_of: impl Fn(Value) -> Offsets,
) -> Step {
    let (mut ty, mut total) = (source, Step::NONE);
    for (position, &index) in indices.iter().enumerate() {
        let values = values_of(index);
        let step = match (&module[ty], values.exact()) {
            (Type::Struct(record), Some(field)) if position > 0 => {
                let start =
                    module.layout(ty).map(|layout| Offsets::exactly(layout.field_offsets[field as usize] as i64));
                ty = record.fields[field as usize];
                start.map(Step::by)
            }
            (outer, _) => {
                ty = match *outer {
                    _ if position == 0 => ty,
                    Type::Array { element, .. } | Type::Vector { element, .. } => element,
                    _ => return Step::ANYWHERE,
                };
                module.layout(ty).map(|layout| Step::by(values.times(layout.size as i64)))
            }
        };
        total = total.then(step.unwrap_or(Step::ANYWHERE));
    }
    total
}

/// The values that an integer may have, as a signed index.
fn index_of(function: Definition<'_>, index: Value, depth: u32) -> Offsets {
    let index = function.resolve(index);
    let inst = match index.kind() {
        Operand::Const(_) => return exact_index(function.module, index),
        Operand::Inst(inst) if depth > 0 => &function.body[inst],
        _ => return Offsets::ANY,
    };
    let operand = |value| index_of(function, value, depth - 1);
    // Narrower arithmetic wraps at sizes that objects do have.
    let cannot_wrap = inst.flags.contains(InstFlags::NSW);
    let is_wide = function.int_width(inst.ty).is_some_and(|width| width >= 32);
    match inst.op {
        Op::Cast { op: CastOp::ZExt, value } => match function.int_width(function.type_of(value)) {
            _ if operand(value).lowest() >= Some(0) => operand(value),
            Some(width @ ..64) => Offsets::up_to((1 << width) - 1),
            _ => Offsets::FORWARD,
        },
        // A counter, or a choice between a few values.
        Op::Phi(incomings) if incomings.len() <= MOST_CHOICES => {
            let step_of = |value| match *function.op_of(value)? {
                Op::Binary { op: BinaryOp::Add, lhs, rhs } if lhs == index && is_wide => function.integer(rhs),
                _ => None,
            };
            let values = function.body[incomings].iter().map(|incoming| incoming.value);
            let starts = values.clone().filter(|&value| step_of(value).is_none()).map(operand).reduce(Offsets::hull);
            let steps = values.filter_map(step_of).map(|step| Offsets::FORWARD.times(step));
            steps.fold(starts.unwrap_or(Offsets::ANY), Offsets::plus)
        }
        Op::Select { if_true, if_false, .. } => operand(if_true).hull(operand(if_false)),
        Op::Cast { op: CastOp::SExt, value } => operand(value),
        Op::Binary { op, lhs, rhs } => match (op, function.integer(function.resolve(rhs))) {
            (BinaryOp::And, Some(mask @ 1..)) => {
                Offsets::up_to(mask as u64 >> mask.trailing_zeros()).times(1 << mask.trailing_zeros())
            }
            (BinaryOp::URem, Some(divisor @ 1..)) => Offsets::up_to(divisor as u64 - 1),
            (BinaryOp::LShr, Some(1..)) => Offsets::FORWARD,
            (BinaryOp::Shl, Some(count @ 0..24)) if cannot_wrap => operand(lhs).times(1 << count),
            (BinaryOp::Shl, Some(count @ 0..24)) if is_wide => Offsets::ANY.times(1 << count),
            (BinaryOp::Mul, Some(factor)) if cannot_wrap => operand(lhs).times(factor),
            // An offset that has wrapped is as far out of its object as one that has not.
            (BinaryOp::Mul, Some(factor)) if is_wide => Offsets::ANY.times(factor),
            (BinaryOp::Add, _) if cannot_wrap => operand(lhs).plus(operand(rhs)),
            (BinaryOp::Or, _) if is_wide && inst.flags.contains(InstFlags::DISJOINT) => operand(lhs).plus(operand(rhs)),
            _ => Offsets::ANY,
        },
        _ => Offsets::ANY,
    }
}

/// Whether the integer `value` is certain to be odd.
pub(super) fn is_odd(function: Definition<'_>, value: Value) -> bool {
    matches!(function.op_of(function.resolve(value)), Some(&Op::Binary { op: BinaryOp::Or, rhs, .. })
        if matches!(function.module.constant(rhs), Some(Constant::Int(bits)) if bits % 2 == 1))
}
