//! What a load from constant memory gives.

use attributor_ir::edit::Edit;
use attributor_ir::{Binding, Constant, GlobalId, GlobalKind, Operand, Type, TypeId, Value};

use super::address::Address;

/// The variable that `address` points into, if it holds its initialiser for good.
pub fn constant_variable(edit: &Edit<'_>, address: Address) -> Option<GlobalId> {
    let Operand::Global(global) = address.base.kind() else { return None };
    let GlobalKind::Variable(variable) = &edit.module()[global].kind else { return None };
    let is_fixed = edit.is_constant(global) && !variable.is_externally_initialized;
    (is_fixed && !edit.module().is_placed(&edit.module()[global]) && edit.binding(global) >= Binding::Equivalent)
        .then_some(global)
}

/// The value of type `ty` at `address`, if that is in constant memory.
pub fn load(edit: &mut Edit<'_>, address: Address, ty: TypeId) -> Option<Value> {
    let variable = constant_variable(edit, address)?;
    let (offset, size) = (u64::try_from(address.offset?).ok()?, edit.layout(ty)?.store_size);
    let whole = Part { value: edit.initializer(variable)?, ty: edit.value_type(variable), offset };
    if offset + size > edit.layout(whole.ty)?.store_size {
        return None;
    }
    if let Some(part) =
        std::iter::successors(Some(whole), |part| part.inner(edit)).find(|part| (part.offset, part.ty) == (0, ty))
    {
        return Some(part.value);
    }
    let bytes = (0..size.min(9)).map(|index| byte_at(edit, Part { offset: offset + index, ..whole }));
    from_bytes(edit, &bytes.collect::<Option<Vec<_>>>()?, ty)
}

/// The number or null pointer of type `ty` that is these `bytes` in memory.
pub fn from_bytes(edit: &mut Edit<'_>, bytes: &[u8], ty: TypeId) -> Option<Value> {
    let layout = edit.module().data_layout();
    let append = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
    let bits = if layout.is_big_endian() { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) };
    let is_readable = bytes.len() <= 8 && (layout.is_known() || bytes.iter().all(|&byte| byte == bytes[0]));
    let constant = match edit[ty] {
        _ if !is_readable => return None,
        Type::Int(width) if width as usize == 8 * bytes.len() => Constant::Int(bits),
        Type::Float(kind) if kind.bits() as usize == 8 * bytes.len() => Constant::Float(bits),
        Type::Ptr { address_space: 0 } if bits == 0 => Constant::Null,
        _ => return None,
    };
    Some(edit.intern(ty, constant))
}

/// A place within a constant.
#[derive(Clone, Copy)]
struct Part {
    value: Value,
    ty: TypeId,
    offset: u64,
}

impl Part {
    /// The same place, within the element or field that holds it.
    fn inner(self, edit: &Edit<'_>) -> Option<Self> {
        let Constant::Aggregate(parts) = edit.constant(self.value)? else { return None };
        let (index, offset, ty) = match &edit[self.ty] {
            &Type::Array { element, .. } => {
                let size = edit.layout(element)?.size;
                (self.offset.checked_div(size)? as usize, self.offset % size, element)
            }
            Type::Struct(record) => {
                let offsets = &edit.layout(self.ty)?.field_offsets;
                let field = offsets.partition_point(|&start| start <= self.offset).checked_sub(1)?;
                (field, self.offset - offsets[field], record.fields[field])
            }
            _ => return None,
        };
        Some(Self { value: *parts.get(index)?, ty, offset })
    }
}

fn byte_at(edit: &Edit<'_>, whole: Part) -> Option<u8> {
    let Part { value, ty, offset } = std::iter::successors(Some(whole), |part| part.inner(edit)).last()?;
    let size = edit.layout(ty)?.store_size;
    let from_end = size.checked_sub(offset + 1)?;
    match (edit.constant(value)?, &edit[ty]) {
        (Constant::Zero, _) | (Constant::Null, Type::Ptr { address_space: 0 }) => Some(0),
        (Constant::Bytes(bytes), _) => bytes.get(offset as usize).copied(),
        (&(Constant::Int(bits) | Constant::Float(bits)), Type::Int(8 | 16 | 32 | 64) | Type::Float(_)) if size <= 8 => {
            let index = if edit.module().data_layout().is_big_endian() { from_end } else { offset };
            (size == 1 || edit.module().data_layout().is_known()).then_some((bits >> (8 * index)) as u8)
        }
        _ => None,
    }
}
