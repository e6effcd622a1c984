//! Reads a variable's initial value in the IR.

use attributor_ir::{Constant, GlobalId, Module, Operand, Type, TypeId, Value};

/// What the four bytes at some offset hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Word {
    Address(GlobalId),
    Number(u32),
}

pub fn word_at(module: &Module, variable: GlobalId, offset: u64) -> Option<Word> {
    let (whole, ty) = (module[variable].initializer()?, module[variable].value_type);
    if let (part, 0) = part_at(module, whole, ty, offset)?
        && let Some(global) = part.and_then(|part| address_in(module, part))
    {
        return Some(Word::Address(global));
    }
    let byte = |offset| match part_at(module, whole, ty, offset)? {
        (None, _) => Some(0),
        (Some(part), within) => match module.constant(part)? {
            Constant::Int(bits) | Constant::Float(bits) => bits.to_le_bytes().get(within as usize).copied(),
            Constant::Bytes(bytes) => bytes.get(within as usize).copied(),
            Constant::Null | Constant::Zero | Constant::Undef | Constant::Poison => Some(0),
            _ => None,
        },
    };
    Some(Word::Number(u32::from_le_bytes([byte(offset)?, byte(offset + 1)?, byte(offset + 2)?, byte(offset + 3)?])))
}

fn address_in(module: &Module, value: Value) -> Option<GlobalId> {
    match (value.kind(), module.constant(value)) {
        (Operand::Global(global), _) => Some(global),
        (_, Some(&Constant::Cast { value, .. })) => address_in(module, value),
        _ => None,
    }
}

/// The innermost constant at `offset`, unless that is padding, and the offset within it.
fn part_at(module: &Module, mut value: Value, mut ty: TypeId, mut offset: u64) -> Option<(Option<Value>, u64)> {
    while let Some(Constant::Aggregate(parts)) = module.constant(value) {
        let (index, start) = match &module[ty] {
            &Type::Array { element, .. } | &Type::Vector { element, .. } => {
                let index = offset.checked_div(module.layout(element)?.size)?;
                ty = element;
                (index as usize, index * module.layout(element)?.size)
            }
            Type::Struct(fields) => {
                let offsets = &module.layout(ty)?.field_offsets;
                let index = offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
                ty = fields.fields[index];
                (index, offsets[index])
            }
            _ => return None,
        };
        (value, offset) = (*parts.get(index)?, offset - start);
        if offset >= module.layout(ty)?.size {
            return Some((None, 0));
        }
    }
    Some((Some(value), offset))
}
