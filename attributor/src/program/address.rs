//! Pointer arithmetic, and loads from tables that never change.

use attributor_ir::{Align, Binding, Constant, GlobalId, InstFlags, Module, Op, Operand, Type, TypeId, Value};
use smallvec::SmallVec;

use super::{Definition, Ir};

/// In bytes, for a target that is not known.
const NARROWEST_POINTER: u64 = 2;

/// A distance in bytes: `constant` plus any multiple of `stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Offset {
    pub constant: i64,
    /// 0 if the distance is constant.
    pub stride: u64,
    /// Whether every step stays inside one object, or else gives poison.
    pub is_inbounds: bool,
    /// Whether no step wraps around the address space, or else gives poison.
    pub cannot_wrap: bool,
}

impl Offset {
    pub const ZERO: Self = Self { constant: 0, stride: 0, is_inbounds: true, cannot_wrap: true };
    pub const ANY: Self = Self { stride: 1, ..Self::ZERO };

    pub fn exact(self) -> Option<i64> {
        (self.stride == 0).then_some(self.constant)
    }

    /// The alignment at one end of the distance, given that at the other.
    pub fn shift(self, align: Align) -> Align {
        align.at_offset(self.constant).at_offset(self.stride as i64)
    }

    #[inline]
    pub fn then(self, next: Self) -> Self {
        // Beyond this the sum might wrap on the target. Calling it unknown is always safe.
        let constant = Some(self.constant + next.constant).filter(|sum| sum.unsigned_abs() < 1 << 30);
        Self {
            constant: constant.unwrap_or(0),
            stride: if constant.is_some() { gcd(self.stride, next.stride) } else { 1 },
            is_inbounds: self.is_inbounds && next.is_inbounds,
            cannot_wrap: self.cannot_wrap && next.cannot_wrap,
        }
    }

    /// A distance that may be either of the two, and that covers going from one to the other any number of times.
    pub fn or(self, other: Self) -> Self {
        let stride = gcd(self.common_stride(other), self.constant.abs_diff(other.constant));
        let is_inbounds = self.is_inbounds && other.is_inbounds;
        Self {
            constant: self.constant,
            // Only a power of two survives wrapping around the address space.
            stride: if is_inbounds { stride } else { stride & stride.wrapping_neg() },
            is_inbounds,
            cannot_wrap: self.cannot_wrap && other.cannot_wrap,
        }
    }

    /// What the difference between the two distances may change by.
    pub fn common_stride(self, other: Self) -> u64 {
        gcd(self.stride, other.stride)
    }
}

#[inline]
fn gcd(mut first: u64, mut second: u64) -> u64 {
    while second != 0 {
        (first, second) = (second, first % second);
    }
    first
}

/// One thing that a load from a constant table may give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loaded {
    Value(Value),
    /// Part of a `zeroinitializer`.
    Zero,
}

impl Definition<'_> {
    /// The base of `value` and the distance from it, if `value` is a `getelementptr` that gives a single pointer.
    pub(crate) fn step_back(self, value: Value) -> Option<(Value, Offset)> {
        let (source, base, indices, flags) = match value.kind() {
            Operand::Inst(inst) if let Op::Gep { source, base, indices } = self.body[inst].op => {
                (source, base, &self.body[indices], self.body[inst].flags)
            }
            Operand::Const(constant) if let Constant::Gep { source, base, indices, flags } = &self.module[constant] => {
                (*source, *base, &**indices, *flags)
            }
            _ => return None,
        };
        let ty = Some(self.type_of(value)).filter(|&ty| self.ir.is_pointer(ty))?;
        let pointer_bytes = self.module.certain_layout(ty).map_or(NARROWEST_POINTER, |layout| layout.size);
        // Distances are kept far below the point at which the target's arithmetic would wrap.
        let limit = 1 << (8 * pointer_bytes.clamp(1, 4) - 2);
        let (constant, stride) = self.distance(source, indices, limit).unwrap_or((0, 1));
        let is_inbounds = flags.contains(InstFlags::INBOUNDS);
        let stride = if is_inbounds { stride } else { stride & stride.wrapping_neg() };
        let cannot_wrap = is_inbounds || flags.contains(InstFlags::NUW);
        Some((self.resolve(base), Offset { constant, stride, is_inbounds, cannot_wrap }))
    }

    fn distance(self, source: TypeId, indices: &[Value], limit: u64) -> Option<(i64, u64)> {
        // Most name one field of a structure.
        if let &[first, field] = indices
            && let (Some(Constant::Int(0)), Some(&Constant::Int(field))) =
                (self.module.constant(first), self.module.constant(field))
            && let Some(&offset) = self.module.certain_layout(source)?.field_offsets.get(usize::try_from(field).ok()?)
        {
            return (offset < limit).then_some((offset as i64, 0));
        }
        let (mut ty, mut constant, mut stride) = (source, 0i64, 0);
        for (position, &index) in indices.iter().enumerate() {
            let index = self.integer(self.resolve(index));
            let step = match &self.module[ty] {
                Type::Struct(record) if position > 0 => {
                    let field = usize::try_from(index?).ok()?;
                    let offset = *self.module.certain_layout(ty)?.field_offsets.get(field)?;
                    ty = record.fields[field];
                    i64::try_from(offset).ok()?
                }
                outer => {
                    ty = match *outer {
                        _ if position == 0 => ty,
                        Type::Array { element, .. } => element,
                        _ => return None,
                    };
                    let size = self.module.certain_layout(ty)?.size;
                    stride = if index.is_some() { stride } else { gcd(stride, size) };
                    index.unwrap_or(0).checked_mul(i64::try_from(size).ok()?)?
                }
            };
            // A step back from beyond the object, or the reverse, may be poison although the sum is in bounds.
            if step.signum() * constant.signum() < 0 {
                return None;
            }
            constant = constant.checked_add(step).filter(|sum| sum.unsigned_abs() < limit)?;
        }
        Some((constant, stride))
    }

    /// What `pointer` is computed from by a short chain of `getelementptr`s, and the distance from there.
    pub(crate) fn base_of(self, pointer: Value) -> (Value, Offset) {
        const MAX_STEPS: usize = 16;
        let (mut base, mut total) = (self.resolve(pointer), Offset::ZERO);
        for _ in 0..MAX_STEPS {
            let Some((earlier, offset)) = self.step_back(base) else { break };
            (base, total) = (earlier, total.then(offset));
        }
        (base, total)
    }

    /// What `pointer` is computed from by a short chain of `getelementptr`s.
    #[inline]
    pub fn strip_offsets(self, pointer: Value) -> Value {
        const MAX_STEPS: usize = 16;
        let mut pointer = self.resolve(pointer);
        for _ in 0..MAX_STEPS {
            pointer = match pointer.kind() {
                Operand::Inst(inst) if let Op::Gep { base, .. } = self.body[inst].op => self.resolve(base),
                Operand::Const(constant) if let Constant::Gep { base, .. } = self.module[constant] => base,
                _ => break,
            };
        }
        pointer
    }

    /// Everything that a plain load of `ty` from `pointer` may give, if it reads a small variable that never changes.
    pub(crate) fn table_entries(self, pointer: Value, ty: TypeId) -> Option<SmallVec<[Loaded; 4]>> {
        let Operand::Global(global) = self.strip_offsets(pointer).kind() else { return None };
        let never_changes = self.ir.as_variable(global)?.is_constant || self.ir.is_never_written(global);
        let (base, offset) = self.base_of(pointer);
        (never_changes && base.kind() == Operand::Global(global))
            .then(|| self.ir.initial_entries(global, offset, ty))?
    }

    /// Whether `pointer` points into a constant array of plain numbers, in which every bit is defined.
    pub(crate) fn is_in_full_table(self, pointer: Value) -> bool {
        const MAX_ENTRIES: usize = 256;
        let Operand::Global(global) = self.strip_offsets(pointer).kind() else { return false };
        let is_word = |&entry: &Value| {
            self.integer(entry).is_some() && matches!(self.int_width(self.type_of(entry)), Some(8 | 16 | 32 | 64))
        };
        let table = self.ir.as_variable(global).filter(|table| table.is_constant && !table.is_externally_initialized);
        self.module.binding(global) == Binding::Exact
            && match table.and_then(|table| self.module.constant(table.initializer?)) {
                Some(Constant::Bytes(_)) => true,
                Some(Constant::Aggregate(entries))
                    if matches!(self.module[self.module[global].value_type], Type::Array { .. }) =>
                {
                    entries.len() <= MAX_ENTRIES && entries.iter().all(is_word)
                }
                _ => false,
            }
    }
}

impl Ir<'_> {
    /// Everything that a load of `ty` at `offset` may find in a variable when the program starts, unless that is much.
    pub(super) fn initial_entries(
        &self,
        global: GlobalId,
        offset: Offset,
        ty: TypeId,
    ) -> Option<SmallVec<[Loaded; 4]>> {
        const MAX_ENTRIES: u64 = 128;
        let (module, variable) = (self.module, self.as_variable(global)?);
        // Settings in flash are changed after the link.
        let may_be_patched = self.is_for_rewriting && module.is_placed(&module[global]);
        if variable.is_externally_initialized || may_be_patched || module.binding(global) < Binding::Equivalent {
            return None;
        }
        let whole = (variable.initializer?, module[global].value_type);
        let last = module.certain_layout(whole.1)?.size.checked_sub(module.certain_layout(ty)?.store_size)?;
        let (first, count) = match offset.stride {
            0 => (u64::try_from(offset.constant).ok().filter(|&first| first <= last)?, 1),
            _ if self.may_be_a_table_entry(global) => return None,
            stride => {
                let first = offset.constant.rem_euclid(i64::try_from(stride).ok()?) as u64;
                let is_uniform = module.constant(whole.0) == Some(&Constant::Zero);
                (first, (last.checked_sub(first)? / stride + 1).min(if is_uniform { 1 } else { u64::MAX }))
            }
        };
        let entries = (0..count).map(|entry| part_at(module, whole, first + entry * offset.stride, ty));
        (count <= MAX_ENTRIES).then(|| entries.collect())?
    }
}

/// The part of type `wanted` that starts `offset` bytes into a constant, given with its type.
fn part_at(module: &Module, (mut value, mut ty): (Value, TypeId), mut offset: u64, wanted: TypeId) -> Option<Loaded> {
    while (offset, ty) != (0, wanted) {
        let parts = match module.constant(value)? {
            Constant::Aggregate(parts) => parts,
            Constant::Zero => {
                let fits = offset + module.certain_layout(wanted)?.store_size <= module.certain_layout(ty)?.store_size;
                return fits.then_some(Loaded::Zero);
            }
            _ => return None,
        };
        let index;
        (index, offset, ty) = match &module[ty] {
            &Type::Array { element, .. } => {
                let size = module.certain_layout(element)?.size;
                (offset.checked_div(size)? as usize, offset % size, element)
            }
            Type::Struct(record) => {
                let offsets = &module.certain_layout(ty)?.field_offsets;
                let field = offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
                (field, offset - offsets[field], record.fields[field])
            }
            _ => return None,
        };
        value = *parts.get(index)?;
    }
    Some(Loaded::Value(value))
}
