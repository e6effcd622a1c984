//! What an object's declared type says about where its pointers are.
//!
//! IR does not bound an index by its array, so a store to `port->buffer[i]` might change `port->callback`. C and C++
//! do bound it. Where an index starts in an array or a structure that holds no pointer, or after the last pointer, the
//! access is taken to stay out of the members that do.
//!
//! A start that is also that of a structure with pointers tells nothing, and nor does a type without any, which may be a
//! pool or one of Rust's blobs. An object on the heap has the type that the code which allocates it uses it as.

use std::sync::Arc;

use attributor_ir::{Id, Module, SourceOffset, Type, TypeId};
use fixedbitset::FixedBitSet;

use super::Offsets;
use super::template::Step;

pub(super) struct Declared<'m> {
    module: &'m Module,
    with_pointers: FixedBitSet,
    word: u64,
}

/// The layout that `!tbaa` tags give a structure on the heap.
#[derive(Debug)]
pub(super) struct Members {
    /// Where its description is, which tells it from others.
    pub name: SourceOffset,
    /// By their offsets.
    pub list: Vec<(u64, Member)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Member {
    Pointer,
    Plain,
    /// Plain, but the first member of something that holds pointers.
    Leading,
}

impl Members {
    /// The member at `offsets`, how far into it that is, and its size if another follows.
    fn at(&self, offsets: Offsets) -> Option<(Member, u64, Option<u64>)> {
        let offset = u64::try_from(offsets.exact()?).ok()?;
        let next = self.list.partition_point(|&(start, _)| start <= offset);
        let (start, member) = self.list[next.checked_sub(1)?];
        Some((member, offset - start, self.list.get(next).map(|(end, _)| end - start)))
    }
}

/// What an object is declared or used as.
#[derive(Clone, Debug)]
pub(super) enum Typing {
    Unknown,
    Declared(TypeId),
    Tagged(Arc<Members>),
    /// It is used as several structures.
    Mixed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TypeName {
    Declared(TypeId),
    Tagged(SourceOffset),
}

impl Typing {
    pub fn name(&self) -> Option<TypeName> {
        match self {
            &Self::Declared(ty) => Some(TypeName::Declared(ty)),
            Self::Tagged(members) => Some(TypeName::Tagged(members.name)),
            Self::Unknown | Self::Mixed => None,
        }
    }
}

/// The outermost part of a type that holds no pointer, or else the pointer, at some offset.
struct Part {
    ty: TypeId,
    /// The offset within it.
    offset: u64,
    /// Whether it is the first member of something that holds pointers.
    leads: bool,
    /// Whether no pointer comes after it in the whole object.
    trails: bool,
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

    /// Whether the indexes of `step`, which start at any of `starts`, are into a member without pointers.
    pub fn indexes_plain_data(&self, typing: &Typing, starts: Offsets, step: Step) -> bool {
        // A wider index may have a bias, which puts its start in the member before its own.
        let (stride, outer) = (step.index.stride(), step.outer.stride());
        let is_aggregate = |ty: TypeId| matches!(self.module[ty], Type::Array { .. } | Type::Struct(_));
        // Programs copy from a scalar on to the end of its structure.
        let is_plain =
            |part: &Part| !part.leads && (is_aggregate(part.ty) || part.trails) && !self.holds_pointers(part.ty);
        match typing {
            _ if stride == 0 => false,
            Typing::Unknown | Typing::Mixed => false,
            Typing::Tagged(members) => members.at(starts).is_some_and(|(member, offset, size)| {
                let is_an_array = |stride| size.map_or(stride < self.word, |size| size >= 2 * self.word.max(stride));
                let is_within = if stride < self.word && outer == 0 {
                    is_an_array(stride)
                } else {
                    let element = stride.max(outer);
                    offset < 2 * element && is_an_array(element + offset)
                };
                member == Member::Plain && is_within
            }),
            &Typing::Declared(ty) => self.part_at(ty, starts).filter(is_plain).is_some_and(|member| {
                let fits = |stride| {
                    matches!(self.module[member.ty], Type::Array { element, .. }
                        if self.size_of(element) == Some(stride) && member.offset < stride)
                };
                let is_in_each_element = self.part_at(ty, starts.plus(step.outer)).is_some();
                outer > 0 && fits(outer) || is_in_each_element && (stride < self.word || fits(stride))
            }),
        }
    }

    /// Whether a pointer goes on from inside a member without pointers to a later part of it, as a cursor does. Its
    /// offsets would otherwise be widened to those of the members that follow.
    pub fn moves_within_plain_data(&self, typing: &Typing, from: Offsets, to: Offsets) -> bool {
        let Typing::Tagged(members) = typing else { return false };
        let (Some((Member::Plain, within @ 1.., Some(size))), Some(from), Some(to)) =
            (members.at(from), from.exact(), to.exact())
        else {
            return false;
        };
        (1..(size - within) as i64).contains(&(to - from))
    }

    /// Whether `size` bytes at any of `offsets` lie within a pointer.
    pub fn is_within_a_pointer(&self, typing: &Typing, offsets: Offsets, size: u32) -> bool {
        let within = match typing {
            Typing::Unknown | Typing::Mixed => None,
            Typing::Tagged(members) => members.at(offsets).filter(|it| it.0 == Member::Pointer).map(|it| it.1),
            &Typing::Declared(ty) => {
                self.part_at(ty, offsets).filter(|it| self.holds_pointers(it.ty)).map(|it| it.offset)
            }
        };
        within.is_some_and(|offset| offset + u64::from(size) <= self.word)
    }

    /// The size of an object, if that is certain.
    pub fn size(&self, typing: &Typing) -> Option<u64> {
        if let &Typing::Declared(ty) = typing { self.size_of(ty) } else { None }
    }

    /// The member at `offsets`, if they are one offset or the same in each element of an array.
    fn part_at(&self, ty: TypeId, offsets: Offsets) -> Option<Part> {
        let offset = offsets.exact().map_or(offsets.first_non_negative(), |offset| offset.try_into().ok())?;
        let mut member = Part { ty, offset, leads: true, trails: true };
        let mut repeats = offsets.stride() == 0;
        while self.holds_pointers(member.ty) && !matches!(self.module[member.ty], Type::Ptr { .. }) {
            member = match &self.module[member.ty] {
                &Type::Array { element, .. } => {
                    let size = self.size_of(element)?;
                    repeats |= offsets.stride().is_multiple_of(size);
                    Part { ty: element, offset: member.offset.checked_rem(size)?, leads: true, trails: false }
                }
                // A union shows only one member. A literal may be one, and Rust's do not show where a nested structure starts.
                Type::Struct(record)
                    if record.name.as_ref().is_some_and(|name| !name.as_bytes().starts_with(b"union")) =>
                {
                    let starts = &self.module.layout(member.ty)?.field_offsets;
                    let field = starts.partition_point(|&start| start <= member.offset).checked_sub(1)?;
                    let trails = member.trails && !record.fields[field + 1..].iter().any(|&it| self.holds_pointers(it));
                    let (ty, start) = (record.fields[field], starts[field]);
                    Part { ty, offset: member.offset - start, leads: start == 0, trails }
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
