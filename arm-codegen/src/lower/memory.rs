//! Allocas, loads, stores and address arithmetic.

use attributor_ir::{
    Access, Align, BinaryOp, BlockId, Constant, Inst, InstFlags, InstId, IntRange, Op, Operand, Ordering, Type, TypeId,
    Value,
};
use smallvec::{SmallVec, smallvec};

use super::{Lowerer, Result, unsupported};
use crate::build::{Parts, Pointer, Sign};
use crate::mir::Slot;
use crate::plan::bytes_of;

/// How many elements apart two accesses may be and still share a base.
const NEIGHBOURHOOD: u32 = 63;

impl Lowerer<'_> {
    pub(super) fn alloca(
        &mut self,
        block: BlockId,
        inst: InstId,
        ty: TypeId,
        count: Value,
        align: Align,
    ) -> Result<Parts> {
        let (count, align) = (self.extended_word(Sign::Unsigned, count)?, bytes_of(align));
        if let (BlockId::ENTRY, Some(count)) = (block, self.code.as_int(count)) {
            let slot = Slot { kind: self.slot_kind(inst), size: self.plan.local_size(ty, count)?.max(1), align };
            let slot = self.code.function.slots.push(slot);
            return Ok(smallvec![self.code.slot_address(slot, 0)]);
        }
        let size = self.code.mul_int(count, self.plan.local_size(ty, 1)?);
        let pointer = self.code.allocate(size, align);
        if self.code.function.is_unoptimised {
            self.keep(inst.into(), pointer);
        }
        Ok(smallvec![pointer])
    }

    pub(super) fn pointer(&mut self, ptr: Value, align: Align, is_exact: bool) -> Result<Pointer> {
        Ok(Pointer { is_exact, ..Pointer::new(self.word(ptr)?, bytes_of(align)) })
    }

    pub(super) fn load(&mut self, inst: InstId, ptr: Value, access: Access) -> Result<Parts> {
        if access.ordering != Ordering::NotAtomic {
            return self.atomic_load(inst, ptr, access);
        }
        let (shape, pointer) = (self.shape(self.body[inst].ty)?, self.pointer(ptr, access.align, access.is_volatile)?);
        let parts = self.code.load(shape, pointer, self.survey.usage(inst).extension.unwrap_or(Sign::Unsigned));
        if self.body[inst].flags.contains(InstFlags::HAS_RANGE) {
            self.assume(shape, &parts, None, self.written_range(inst));
        }
        Ok(parts)
    }

    /// The range in `!range`, if that has just one.
    fn written_range(&self, inst: InstId) -> Option<IntRange> {
        match self.module.metadata_ranges(self.body, inst)?[..] {
            [range] => Some(range),
            _ => None,
        }
    }

    pub(super) fn store(&mut self, inst: InstId, value: Value, ptr: Value, access: Access) -> Result<Parts> {
        if access.ordering != Ordering::NotAtomic {
            return self.atomic_store(inst, value, ptr, access);
        }
        let (shape, parts) = (self.shape_of(value)?, self.value(value)?);
        let pointer = self.pointer(ptr, access.align, access.is_volatile)?;
        self.code.store(shape, &parts, pointer);
        Ok(Parts::new())
    }

    pub(super) fn element_address(
        &mut self,
        ty: TypeId,
        source: TypeId,
        base: Value,
        indices: &[Value],
    ) -> Result<Parts> {
        let (mut operands, mut strides): (SmallVec<[_; 4]>, SmallVec<[u32; 4]>) = (smallvec![base], smallvec![]);
        let (mut inside, mut fixed_offset) = (None, 0u32);
        for &index in indices {
            let element = match inside.map(|ty| (ty, &self.module[ty])) {
                None => source,
                Some((_, &(Type::Array { element, .. } | Type::Vector { element, .. }))) => element,
                Some((ty, Type::Struct(members))) if let Some(layout) = self.module.layout(ty) => {
                    let position = self.word(index)?;
                    let position = self.code.as_int(position).unwrap_or(0) as usize;
                    fixed_offset = fixed_offset.wrapping_add(layout.field_offsets[position] as u32);
                    inside = Some(members.fields[position]);
                    continue;
                }
                _ => return unsupported("an index into a type of no fixed size"),
            };
            let (stride, (index, distance)) = (self.plan.size_of(element)? as u32, self.split_index(index));
            fixed_offset = fixed_offset.wrapping_add(distance.wrapping_mul(stride));
            operands.push(index);
            strides.push(stride);
            inside = Some(element);
        }
        self.lanewise(ty, &operands, |code, _, lanes| {
            let (mut address, mut offset, mut terms) = (lanes[0].parts[0], fixed_offset, SmallVec::<[_; 2]>::new());
            for (index, &stride) in lanes[1..].iter().zip(&strides) {
                let index = code.extend(Sign::Signed, index.parts[0], index.scalar.bits().min(32));
                match code.as_int(index) {
                    Some(index) => offset = offset.wrapping_add(index.wrapping_mul(stride)),
                    None => terms.push((index, stride)),
                }
            }
            // The offset goes where it is free: into a constant base, or last, where an access can absorb it.
            if code.is_address_constant(address) {
                address = code.add_int(address, std::mem::take(&mut offset));
            }
            let sum = terms.into_iter().fold(address, |sum, (index, stride)| code.element(sum, index, stride));
            Ok(smallvec![code.add_int(sum, offset)])
        })
    }

    /// Takes `i + 1` apart if it is only ever an index, so that neighbouring elements can share one address.
    fn split_index(&self, index: Value) -> (Value, u32) {
        if let Operand::Inst(sum) = index.kind()
            && let Inst { op: Op::Binary { op, lhs, rhs }, ty: TypeId::I32, flags, .. } = self.body[sum]
            && (op == BinaryOp::Add || (op == BinaryOp::Or && flags.contains(InstFlags::DISJOINT)))
            && let Some(&Constant::Int(distance)) = self.module.constant(rhs)
            && (distance as i32).unsigned_abs() <= NEIGHBOURHOOD
            && self.survey.usage(sum).is_index
        {
            return (lhs, distance as u32);
        }
        (index, 0)
    }
}
