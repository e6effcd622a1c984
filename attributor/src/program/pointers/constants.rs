//! The addresses and numbers in constants.

use attributor_ir::{Binding, CastOp, Constant, GlobalId, GlobalKind, Module, Operand, Type, TypeId, Value};

use super::Offsets;
use super::sets::Flags;

/// Rust's dangling pointers are alignments, and none is likely to be larger.
const LARGEST_ALIGNMENT: u128 = 64;
/// More bytes than this are not looked at word by word.
const MOST_BYTES: usize = 64;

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
    let word = (u64::from(module.data_layout().pointer_bits(0)) / 8).max(1);
    match (module.constant(value), &module[ty]) {
        (Some(Constant::Aggregate(parts)), Type::Struct(_)) => {
            let placed = parts.iter().zip(&layout.field_offsets);
            placed.for_each(|(&part, start)| parts_at(module, part, offset + start, visit));
        }
        (Some(Constant::Aggregate(parts)), _) if !parts.iter().all(|&part| is_number(module, part)) => {
            let size = layout.size / parts.len() as u64;
            (0..).zip(parts).for_each(|(index, &part)| parts_at(module, part, offset + index * size, visit));
        }
        (Some(&Constant::Int(bits)), _) if layout.store_size > word && !module.data_layout().is_big_endian() => {
            words_of(&bits.to_le_bytes()[..layout.store_size as usize], word, offset, visit);
        }
        (Some(Constant::Bytes(bytes)), _) if bytes.len() <= MOST_BYTES && !module.data_layout().is_big_endian() => {
            words_of(bytes, word, offset, visit);
        }
        _ => contents(module, value, Offsets::ZERO, &mut |content| visit(offset, layout.store_size, content)),
    }
}

/// Compilers write pointers to fixed addresses, and the fields beside them, as bytes or as one wide integer.
fn words_of(bytes: &[u8], word: u64, offset: u64, visit: Visit<'_>) {
    for (index, chunk) in (0..).zip(bytes.chunks(word as usize)) {
        let number = chunk.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte));
        let flags = match number {
            0 => continue,
            _ if number <= LARGEST_ALIGNMENT || chunk.len() < word as usize || !may_be_an_address(chunk) => {
                Flags::NUMBER
            }
            _ => Flags::FOREIGN,
        };
        visit(offset + index * word, chunk.len() as u64, Content::Flags(flags));
    }
}

fn may_be_an_address(bytes: &[u8]) -> bool {
    !bytes.iter().all(|byte| *byte == u8::MAX) && !bytes.iter().all(|byte| byte.is_ascii_graphic() || *byte == b' ')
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
        Constant::Bytes(ref bytes) if may_be_an_address(bytes) => visit(Content::Flags(Flags::FOREIGN)),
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

/// Whether `global` is a constant string, or bytes that are too little aligned for an address. They are many, and all
/// alike to a pointer.
pub(super) fn is_text(module: &Module, global: GlobalId) -> bool {
    let GlobalKind::Variable(variable) = &module[global].kind else { return false };
    let Some(Constant::Bytes(bytes)) = variable.initializer.and_then(|value| module.constant(value)) else {
        return false;
    };
    let is_unaligned = module[global].align.is_some_and(|align| align.bytes() == 1);
    variable.is_constant
        && !variable.is_externally_initialized
        && (is_unaligned || !may_be_an_address(bytes.strip_suffix(b"\0").unwrap_or(bytes)))
}
