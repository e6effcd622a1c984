//! The addresses and numbers in constants.

use attributor_ir::{Binding, CastOp, Constant, GlobalId, GlobalKind, Module, Operand, Type, TypeId, Value};

use super::Offsets;
use super::declared::Declared;
use super::sets::Flags;

/// Rust's dangling pointers are alignments, and none is likely to be larger.
const LARGEST_ALIGNMENT: u128 = 4096;

/// What some bytes of a constant hold.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Flags(Flags),
    Address(GlobalId, Offsets),
}

/// Is shown the offset, the size and the content of each part that is not zero.
type Visit<'v> = &'v mut dyn FnMut(u64, u64, Content);

pub(super) fn for_each_part(module: &Module, value: Value, visit: Visit<'_>) {
    parts_at(module, value, 0, visit);
}

fn parts_at(module: &Module, value: Value, offset: u64, visit: Visit<'_>) {
    let ty = type_of(module, value);
    let Some(layout) = module.layout(ty) else { return };
    match (module.constant(value), &module[ty]) {
        (Some(Constant::Aggregate(parts)), Type::Struct(_)) => {
            let placed = parts.iter().zip(&layout.field_offsets);
            placed.for_each(|(&part, start)| parts_at(module, part, offset + start, visit));
        }
        (Some(Constant::Aggregate(parts)), _) if !parts.iter().all(|&part| is_number(module, part)) => {
            let size = layout.size / parts.len() as u64;
            (0..).zip(parts).for_each(|(index, &part)| parts_at(module, part, offset + index * size, visit));
        }
        // A compiler merges the stores of neighbouring fields, of which a null pointer may be one.
        (Some(&Constant::Int(bits)), _) if layout.store_size > 4 && !module.data_layout().is_big_endian() => {
            let filled = (0..layout.store_size).step_by(4).filter(|start| (bits >> (8 * start)) as u32 != 0);
            filled.for_each(|start| {
                visit(offset + start, 4.min(layout.store_size - start), Content::Flags(Flags::NUMBER))
            });
        }
        _ => contents(module, value, Offsets::ZERO, &mut |content| visit(offset, layout.store_size, content)),
    }
}

fn type_of(module: &Module, constant: Value) -> TypeId {
    // Only instructions and arguments depend on their owner.
    module.type_of(attributor_ir::Id::new(0), constant)
}

fn is_number(module: &Module, value: Value) -> bool {
    matches!(module.constant(value), Some(Constant::Int(_) | Constant::Float(_)))
}

/// All that `value` holds, with `moved` added to each address.
fn contents(module: &Module, value: Value, moved: Offsets, visit: &mut dyn FnMut(Content)) {
    let constant = match value.kind() {
        Operand::Global(global) => return address_of(module, global, moved, visit),
        Operand::Const(constant) => &module[constant],
        Operand::Inst(_) | Operand::Arg(_) => unreachable!("constants are made of constants"),
    };
    let mut blurred = |flags| {
        visit(Content::Flags(flags));
        constant.operands().for_each(|part| contents(module, part, Offsets::ANY, visit));
    };
    match *constant {
        Constant::Null if moved != Offsets::ZERO => visit(Content::Flags(Flags::FOREIGN)),
        Constant::Int(0) | Constant::Float(0) | Constant::Null | Constant::Zero => {}
        Constant::Undef | Constant::Poison | Constant::Metadata => {}
        Constant::Bytes(ref bytes) if bytes.iter().all(|&byte| byte == 0) => {}
        Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_) | Constant::Bytes(_) => {
            visit(Content::Flags(Flags::NUMBER));
        }
        Constant::BlockAddress { .. } => visit(Content::Flags(Flags::NUMBER)),
        Constant::Cast { op: CastOp::IntToPtr, value: number } => match module.constant(number) {
            Some(&Constant::Int(address)) if moved == Offsets::ZERO => {
                let bits = module.layout(type_of(module, number)).map_or(128, |layout| 8 * layout.store_size.min(16));
                visit(Content::Flags(match address {
                    // A marker, such as `MAP_FAILED`: nothing fits in the last byte.
                    _ if u64::from(address.count_ones()) == bits => Flags::empty(),
                    ..=LARGEST_ALIGNMENT if address.is_power_of_two() => Flags::NUMBER,
                    _ if address % 2 == 1 => Flags::ODD,
                    _ => Flags::FOREIGN,
                }));
            }
            _ => blurred(Flags::FOREIGN),
        },
        Constant::Cast { op: CastOp::PtrToInt | CastOp::BitCast | CastOp::AddrSpaceCast, value } => {
            contents(module, value, moved, visit);
        }
        Constant::Gep { source, base, ref indices, .. } => {
            let step = super::scan::step_of_indices(module, source, indices, |index| exact_index(module, index));
            contents(module, base, moved.plus(step.total()), visit);
        }
        Constant::Aggregate(_) | Constant::Splat(_) => {
            constant.operands().for_each(|part| contents(module, part, moved, visit));
        }
        Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global) => address_of(module, global, moved, visit),
        Constant::Cast { .. } | Constant::Binary { .. } => blurred(Flags::NUMBER),
        Constant::Asm(_) | Constant::Other { .. } => blurred(Flags::FOREIGN),
    }
}

/// The signed value of an integer constant, or else anything.
pub(super) fn exact_index(module: &Module, index: Value) -> Offsets {
    match (module.constant(index), &module[type_of(module, index)]) {
        (Some(&Constant::Int(bits)), &Type::Int(width @ 1..=64)) => {
            Offsets::exactly((bits as i64) << (64 - width) >> (64 - width))
        }
        _ => Offsets::ANY,
    }
}

fn address_of(module: &Module, global: GlobalId, moved: Offsets, visit: &mut dyn FnMut(Content)) {
    let is_settled = module.binding(global) >= Binding::Equivalent;
    match module[global].kind {
        GlobalKind::Alias { target } if is_settled => contents(module, target, moved, visit),
        // Whichever code the name stands for, it can be listed as a target.
        _ if is_code(module, global) => visit(Content::Address(global, moved)),
        _ if is_settled && !module[global].is_absolute => visit(Content::Address(global, moved)),
        _ => visit(Content::Flags(Flags::FOREIGN)),
    }
}

pub(super) fn is_code(module: &Module, global: GlobalId) -> bool {
    matches!(module[module[global].value_type], Type::Function(_))
}

/// Whether `global` is a constant array of numbers, such as a string. They are many, and all alike to a pointer.
pub(super) fn is_text(module: &Module, declared: &Declared<'_>, global: GlobalId) -> bool {
    let GlobalKind::Variable(variable) = &module[global].kind else { return false };
    variable.is_constant
        && !variable.is_externally_initialized
        && !declared.holds_pointers(module[global].value_type)
        && matches!(variable.initializer.and_then(|value| module.constant(value)), Some(Constant::Bytes(_)))
}
