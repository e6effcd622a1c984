//! Attributes of functions, results and parameters, in one form for every dialect.
//!
//! `nocapture` reads as `captures(none)`, and the old function attributes `readnone`, `argmemonly` and their kin as
//! `memory(...)`. An attribute that is not modelled here lives on in the text.

#![allow(missing_docs, reason = "the names are the LangRef's")]

use crate::{Align, TypeId, define_id};

define_id! {
    /// An interned [`AttrSet`].
    pub struct AttrSetId;
}

define_id! {
    /// An interned [`AttrList`].
    pub struct AttrListId;
}

impl AttrSetId {
    pub const EMPTY: Self = Self(0);
}

impl AttrListId {
    pub const EMPTY: Self = Self(0);
}

/// The attributes of a function or of a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AttrList {
    pub function: AttrSetId,
    pub ret: AttrSetId,
    pub(crate) params: Box<[AttrSetId]>,
}

impl AttrList {
    /// The attributes of the parameter or argument at `position`; none past the last.
    #[inline]
    pub fn param(&self, position: usize) -> AttrSetId {
        self.params.get(position).copied().unwrap_or(AttrSetId::EMPTY)
    }
}

/// An attribute whose presence is all that matters here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attr {
    AllocAlign,
    AllocKind,
    AllocPtr,
    AllocSize,
    AlwaysInline,
    Builtin,
    ByRef,
    Cold,
    Convergent,
    DeadOnReturn,
    DeadOnUnwind,
    Hot,
    ImmArg,
    InAlloca,
    Initializes,
    InReg,
    MinSize,
    MustProgress,
    Naked,
    Nest,
    NoAlias,
    NoBuiltin,
    NoCallback,
    NoDuplicate,
    NoFpClass,
    NoFree,
    NoImplicitFloat,
    NoInline,
    NoMerge,
    NonNull,
    NoRecurse,
    NoReturn,
    NoSync,
    NoUndef,
    NoUnwind,
    NullPointerIsValid,
    OptNone,
    OptSize,
    Preallocated,
    PresplitCoroutine,
    ReadNone,
    ReadOnly,
    Returned,
    ReturnsTwice,
    SignExt,
    Speculatable,
    Ssp,
    SspReq,
    SspStrong,
    StrictFp,
    SwiftAsync,
    SwiftError,
    SwiftSelf,
    UwTable,
    WillReturn,
    Writable,
    WriteOnly,
    ZeroExt,
}

/// The attributes at one position.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AttrSet {
    pub(crate) flags: u128,
    pub align: Option<Align>,
    pub align_stack: Option<Align>,
    /// Bytes; 0 where the attribute is absent.
    pub dereferenceable: u64,
    /// Bytes; 0 where the attribute is absent.
    pub dereferenceable_or_null: u64,
    pub byval: Option<TypeId>,
    pub sret: Option<TypeId>,
    pub element_type: Option<TypeId>,
    pub captures: Option<Captures>,
    pub memory: Option<MemoryEffects>,
    /// Absent too for integers wider than 128 bits.
    pub range: Option<IntRange>,
    pub(crate) strings: Vec<(Box<str>, Box<str>)>,
}

impl AttrSet {
    #[inline]
    pub fn has(&self, attr: Attr) -> bool {
        self.flags >> attr as u32 & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, attr: Attr) {
        self.flags |= 1 << attr as u32;
    }

    #[inline]
    pub fn remove(&mut self, attr: Attr) {
        self.flags &= !(1 << attr as u32);
    }

    /// The value of the string attribute `"key"="value"`; empty for a bare `"key"`.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|(name, _)| **name == *key).map(|(_, value)| &**value)
    }
}

/// The half-open, possibly wrapping interval `start..end` of `bits`-wide integers, both zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntRange {
    pub bits: u32,
    pub start: u128,
    pub end: u128,
}

bitflags::bitflags! {
    /// What can be captured of a pointer. Each stronger part includes its weaker one.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct CaptureParts: u8 {
        const ADDRESS_IS_NULL = 0b0001;
        const ADDRESS = 0b0011;
        const READ_PROVENANCE = 0b0100;
        const PROVENANCE = 0b1100;
    }

    /// Whether memory may be read or written.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

/// The `captures(...)` attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Captures {
    /// What may be captured through the return value.
    pub ret: CaptureParts,
    /// What may be captured in any other way.
    pub other: CaptureParts,
}

impl Captures {
    pub const NONE: Self = Self { ret: CaptureParts::empty(), other: CaptureParts::empty() };
    pub const ALL: Self = Self { ret: CaptureParts::all(), other: CaptureParts::all() };
}

/// A kind of memory that `memory(...)` tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryLocation {
    Argument,
    /// `inaccessiblemem`, with the `target_mem` locations that newer dialects split from it.
    Inaccessible,
    /// `errnomem`; part of `Other` in dialects that lack it.
    Errno,
    Other,
}

/// The `memory(...)` attribute: a [`ModRef`] for each [`MemoryLocation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(u8);

impl MemoryEffects {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u8::MAX);

    /// `access` to every location.
    #[inline]
    pub const fn everywhere(access: ModRef) -> Self {
        Self(access.bits() * 0b0101_0101)
    }

    /// These effects, with `access` to `location` in place of what they had there.
    #[inline]
    #[must_use]
    pub const fn with(self, location: MemoryLocation, access: ModRef) -> Self {
        let shift = 2 * location as u8;
        Self(self.0 & !(3 << shift) | access.bits() << shift)
    }

    #[inline]
    pub const fn at(self, location: MemoryLocation) -> ModRef {
        ModRef::from_bits_truncate(self.0 >> (2 * location as u8))
    }

    /// The accesses to all locations together.
    #[inline]
    pub const fn anywhere(self) -> ModRef {
        ModRef::from_bits_truncate(self.0 | self.0 >> 2 | self.0 >> 4 | self.0 >> 6)
    }

    #[inline]
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    #[must_use]
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
