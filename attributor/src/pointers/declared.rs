//! What an object's declared type says about where its pointers are.
//!
//! IR does not bound an index by its array, so a store to `port->buffer[i]` might change `port->callback`. C and C++
//! do bound it. Where an index starts in a member that holds no pointer, the access is taken to stay out of the
//! members that do. A start that is also that of a structure with pointers tells nothing, and nor does a type without
//! any, which may be a pool or one of Rust's blobs.

use attributor_ir::{Id, Module, Type, TypeId};
use fixedbitset::FixedBitSet;

use super::Offsets;

pub(super) struct Declared<'m> {
    module: &'m Module,
    with_pointers: FixedBitSet,
    word: u64,
}

/// The outermost part of a type that holds no pointer, or else the pointer, at some offset.
struct Member {
    ty: TypeId,
    /// The offset within it.
    offset: u64,
    /// Whether it is the first member of something that holds pointers.
    leads: bool,
}

impl<'m> Declared<'m> {
    pub fn new(module: &'m Module, word: u32) -> Self {
        let mut declared =
            Self { module, with_pointers: FixedBitSet::with_capacity(module.types().len()), word: word.into() };
        // A type may come before its parts.
        let mut is_done = false;
        while !std::mem::replace(&mut is_done, true) {
            for ty in module.types() {
                let holds_pointers = match &module[ty] {
                    Type::Ptr { .. } => true,
                    &(Type::Array { element, .. } | Type::Vector { element, .. }) => declared.holds_pointers(element),
                    Type::Struct(record) => record.fields.iter().any(|&field| declared.holds_pointers(field)),
                    _ => false,
                };
                is_done &= !holds_pointers || declared.with_pointers.put(ty.index());
            }
        }
        declared
    }

    pub fn holds_pointers(&self, ty: TypeId) -> bool {
        self.with_pointers.contains(ty.index())
    }

    /// Whether an index of elements of `stride` bytes, which starts at any of `starts`, is into a member without pointers.
    pub fn indexes_plain_data(&self, ty: TypeId, starts: Offsets, stride: u64) -> bool {
        let Some(member) = self.member_at(ty, starts).filter(|it| !it.leads && !self.holds_pointers(it.ty)) else {
            return false;
        };
        // A wider index may have a bias, which puts its start in the member before its own.
        stride < self.word
            || matches!(self.module[member.ty], Type::Array { element, .. }
                if self.size_of(element) == Some(stride) && member.offset < stride)
    }

    /// Whether `size` bytes at any of `offsets` lie within a pointer.
    pub fn is_within_a_pointer(&self, ty: TypeId, offsets: Offsets, size: u32) -> bool {
        self.member_at(ty, offsets)
            .is_some_and(|member| self.holds_pointers(member.ty) && member.offset + u64::from(size) <= self.word)
    }

    /// The member at `offsets`, if they are one offset or the same in each element of an array.
    fn member_at(&self, ty: TypeId, offsets: Offsets) -> Option<Member> {
        let offset = offsets.exact().map_or(offsets.first_non_negative(), |offset| offset.try_into().ok())?;
        let mut member = Member { ty, offset, leads: true };
        let mut repeats = offsets.stride() == 0;
        while self.holds_pointers(member.ty) && !matches!(self.module[member.ty], Type::Ptr { .. }) {
            member = match &self.module[member.ty] {
                &Type::Array { element, .. } => {
                    let size = self.size_of(element)?;
                    repeats |= offsets.stride().is_multiple_of(size);
                    Member { ty: element, offset: member.offset.checked_rem(size)?, leads: true }
                }
                // Rust's constants are packed literals, which do not show where a nested structure starts.
                Type::Struct(record) if record.name.is_some() || !record.packed => {
                    let starts = &self.module.layout(member.ty)?.field_offsets;
                    let field = starts.partition_point(|&start| start <= member.offset).checked_sub(1)?;
                    Member {
                        ty: record.fields[field],
                        offset: member.offset - starts[field],
                        leads: starts[field] == 0,
                    }
                }
                _ => return None,
            };
        }
        (repeats && member.offset < self.size_of(member.ty)?).then_some(member)
    }

    fn size_of(&self, ty: TypeId) -> Option<u64> {
        self.module.layout(ty).map(|layout| layout.size)
    }
}
