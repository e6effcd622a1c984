//! Attributes of functions, results and parameters, in one form for every dialect.
//!
//! `nocapture` reads as `captures(none)`, and the old function attributes `readnone`, `argmemonly` and their kin as
//! `memory(...)`. Of an attribute that is not modelled here, the keyword and the text of its arguments are kept.

use crate::{Align, ByteSet, FpClasses, TypeId, define_id};

define_id! {
    /// An interned [`AttrSet`].
    pub struct AttrSetId;
}

define_id! {
    /// An interned [`AttrList`].
    pub struct AttrListId;
}

impl AttrSetId {
    /// No attributes, in every module.
    pub const EMPTY: Self = Self(0);
    pub(crate) const NOUNDEF: Self = Self(1);
}

impl AttrListId {
    /// No attributes at any position, in every module.
    pub const EMPTY: Self = Self(0);
}

/// The attributes of a function or of a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AttrList {
    /// Those of the function or call itself.
    pub function: AttrSetId,
    /// Those of the result.
    pub ret: AttrSetId,
    pub(crate) params: smallvec::SmallVec<[AttrSetId; 4]>,
}

impl AttrList {
    /// The attributes of the parameter or argument at `position`; none past the last.
    #[inline]
    pub fn param(&self, position: usize) -> AttrSetId {
        self.params.get(position).copied().unwrap_or(AttrSetId::EMPTY)
    }
}

/// Declares [`Attr`] with the keyword of each variant.
macro_rules! attrs {
    ($($variant:ident = $keyword:literal,)*) => {
        /// An attribute whose presence is all that matters here.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum Attr {
            $($variant,)*
        }

        impl Attr {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// How the attribute is written, without any arguments.
            pub fn keyword(self) -> &'static str {
                let keyword: &[u8] = match self {
                    $(Self::$variant => $keyword,)*
                };
                str::from_utf8(keyword).unwrap_or_default()
            }

            #[inline]
            pub(crate) fn from_keyword(word: &[u8]) -> Option<Self> {
                match word {
                    $($keyword => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

attrs! {
    AllocAlign = b"allocalign",
    AllocKind = b"allockind",
    AllocPtr = b"allocptr",
    AllocSize = b"allocsize",
    AlwaysInline = b"alwaysinline",
    Builtin = b"builtin",
    ByRef = b"byref",
    Cold = b"cold",
    Convergent = b"convergent",
    DeadOnReturn = b"dead_on_return",
    DeadOnUnwind = b"dead_on_unwind",
    Hot = b"hot",
    ImmArg = b"immarg",
    InAlloca = b"inalloca",
    Initializes = b"initializes",
    InReg = b"inreg",
    MinSize = b"minsize",
    MustProgress = b"mustprogress",
    Naked = b"naked",
    Nest = b"nest",
    NoAlias = b"noalias",
    NoBuiltin = b"nobuiltin",
    NoCallback = b"nocallback",
    NoDuplicate = b"noduplicate",
    NoFpClass = b"nofpclass",
    NoFree = b"nofree",
    NoImplicitFloat = b"noimplicitfloat",
    NoInline = b"noinline",
    InlineHint = b"inlinehint",
    NoMerge = b"nomerge",
    NonNull = b"nonnull",
    NoRecurse = b"norecurse",
    NoReturn = b"noreturn",
    NoSync = b"nosync",
    NoUndef = b"noundef",
    NoUnwind = b"nounwind",
    NullPointerIsValid = b"null_pointer_is_valid",
    OptNone = b"optnone",
    OptSize = b"optsize",
    Preallocated = b"preallocated",
    PresplitCoroutine = b"presplitcoroutine",
    ReadNone = b"readnone",
    ReadOnly = b"readonly",
    Returned = b"returned",
    ReturnsTwice = b"returns_twice",
    SanitizeMemory = b"sanitize_memory",
    SignExt = b"signext",
    Speculatable = b"speculatable",
    Ssp = b"ssp",
    SspReq = b"sspreq",
    SspStrong = b"sspstrong",
    StrictFp = b"strictfp",
    SwiftAsync = b"swiftasync",
    SwiftError = b"swifterror",
    SwiftSelf = b"swiftself",
    UwTable = b"uwtable",
    WillReturn = b"willreturn",
    Writable = b"writable",
    WriteOnly = b"writeonly",
    ZeroExt = b"zeroext",
    NoIpa = b"noipa",
}

impl Attr {
    /// Whether this stands for an attribute whose arguments are not modelled, so that it cannot be written anew.
    pub(crate) fn needs_arguments(self) -> bool {
        use Attr::*;
        matches!(self, AllocKind | AllocSize | ByRef | InAlloca | Initializes | NoFpClass | Preallocated)
    }
}

/// The attributes at one position.
///
/// ```
/// use attributor_ir::{Attr, Module};
///
/// let module = Module::parse("declare void @f(ptr nonnull dereferenceable(8)) \"frame-pointer\"=\"all\"")?;
/// let attrs = &module[module[module.global_named("f").unwrap()].as_function().unwrap().attrs];
/// assert!(module[attrs.param(0)].has(Attr::NonNull));
/// assert_eq!(module[attrs.param(0)].dereferenceable, 8);
/// assert_eq!(module[attrs.function].string("frame-pointer"), Some("all"));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AttrSet {
    pub(crate) flags: u128,
    /// `align`.
    pub align: Option<Align>,
    /// `alignstack`.
    pub align_stack: Option<Align>,
    /// Bytes; 0 where the attribute is absent.
    pub dereferenceable: u64,
    /// Bytes; 0 where the attribute is absent.
    pub dereferenceable_or_null: u64,
    /// The type of what is copied for the callee.
    pub byval: Option<TypeId>,
    /// The type of the result that is returned through this pointer.
    pub sret: Option<TypeId>,
    /// `elementtype`.
    pub element_type: Option<TypeId>,
    /// `captures(...)`, or `nocapture`.
    pub captures: Option<Captures>,
    /// `memory(...)`, or the attributes that it replaced.
    pub memory: Option<MemoryEffects>,
    /// Absent too for integers wider than 128 bits.
    pub range: Option<IntRange>,
    /// The classes that `nofpclass` rules out; empty where the attribute is absent.
    pub nofpclass: FpClasses,
    /// What `initializes` lists, as far as the set can hold it. [`Attr::Initializes`] tells whether it is written at all.
    pub initializes: ByteSet,
    pub(crate) strings: Vec<(Box<str>, Box<str>)>,
    /// The keywords that are neither an [`Attr`] nor a field, in order.
    pub(crate) other_keywords: Vec<Box<str>>,
    /// The parentheses after each keyword that has some but no field, as written, in the order of the keywords.
    arguments: Vec<(Box<str>, Box<str>)>,
}

impl AttrSet {
    /// Whether `attr` is present.
    #[inline]
    pub fn has(&self, attr: Attr) -> bool {
        self.flags >> attr as u32 & 1 != 0
    }

    /// Those that the set [has](Self::has) and `other` lacks, in order.
    pub(crate) fn flags_beyond(&self, other: &Self) -> impl Iterator<Item = Attr> {
        let mut bits = self.flags & !other.flags;
        std::iter::from_fn(move || {
            let attr = *Attr::ALL.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(attr)
        })
    }

    /// Adds `attr`.
    #[inline]
    pub fn insert(&mut self, attr: Attr) {
        self.flags |= 1 << attr as u32;
    }

    /// Takes `attr` away.
    ///
    /// ```
    /// use attributor_ir::{Attr, AttrSet};
    ///
    /// let mut attrs = AttrSet::default();
    /// attrs.insert(Attr::NoUnwind);
    /// attrs.remove(Attr::NoUnwind);
    /// assert!(!attrs.has(Attr::NoUnwind), "{} is gone", Attr::NoUnwind.keyword());
    /// ```
    #[inline]
    pub fn remove(&mut self, attr: Attr) {
        self.flags &= !(1 << attr as u32);
    }

    /// The value of the string attribute `"key"="value"`; empty for a bare `"key"`.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|(name, _)| **name == *key).map(|(_, value)| &**value)
    }

    /// The key and value of each string attribute.
    pub fn strings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.strings.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The keyword of each attribute that has no field of its own here, whether or not it is an [`Attr`].
    ///
    /// ```
    /// let module = attributor_ir::Module::parse(r#"declare void @f() cold safestack memory(none) "a"="b""#)?;
    /// let attrs = module.attr_sets().map(|id| &module[id]).find(|attrs| attrs.strings().eq([("a", "b")])).unwrap();
    /// assert!(attrs.keywords().eq(["cold", "safestack"]));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn keywords(&self) -> impl Iterator<Item = &str> {
        let modelled = Attr::ALL.iter().filter(|&&attr| self.has(attr)).map(|attr| attr.keyword());
        modelled.chain(self.other_keywords.iter().map(|keyword| &**keyword))
    }

    /// The parentheses after one of the [keywords](AttrSet::keywords), as written; empty if there are none.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("declare ptr @get(i32) allocsize(0)")?;
    /// assert!(module.attr_sets().any(|set| module[set].arguments_of("allocsize") == "(0)"));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn arguments_of(&self, keyword: &str) -> &str {
        self.arguments.iter().find(|(name, _)| **name == *keyword).map_or("", |(_, arguments)| arguments)
    }

    pub(crate) fn set_arguments(&mut self, keyword: &str, arguments: &str) {
        match self.arguments.binary_search_by(|(name, _)| (**name).cmp(keyword)) {
            Ok(index) => self.arguments[index].1 = arguments.into(),
            Err(index) => self.arguments.insert(index, (keyword.into(), arguments.into())),
        }
    }

    pub(crate) fn add_other_keyword(&mut self, keyword: &str) {
        if let Err(index) = self.other_keywords.binary_search_by(|other| (**other).cmp(keyword)) {
            self.other_keywords.insert(index, keyword.into());
        }
    }

    /// Adds the string attribute `"key"="value"`, in place of any with that key.
    pub fn set_string(&mut self, key: Box<str>, value: Box<str>) {
        match self.strings.binary_search_by(|(name, _)| name.cmp(&key)) {
            Ok(index) => self.strings[index].1 = value,
            Err(index) => self.strings.insert(index, (key, value)),
        }
    }

    /// Adds the attributes of `other`, whose values win.
    pub(crate) fn add_all(&mut self, other: &Self) {
        let bytes = |new: u64, old: u64| if new == 0 { old } else { new };
        self.flags |= other.flags;
        self.align = other.align.or(self.align);
        self.align_stack = other.align_stack.or(self.align_stack);
        self.dereferenceable = bytes(other.dereferenceable, self.dereferenceable);
        self.dereferenceable_or_null = bytes(other.dereferenceable_or_null, self.dereferenceable_or_null);
        self.byval = other.byval.or(self.byval);
        self.sret = other.sret.or(self.sret);
        self.element_type = other.element_type.or(self.element_type);
        self.captures = other.captures.or(self.captures);
        self.memory = other.memory.or(self.memory);
        self.nofpclass |= other.nofpclass;
        self.initializes = self.initializes.union(other.initializes);
        self.range = other.range.or(self.range);
        other.strings.iter().for_each(|(key, value)| self.set_string(key.clone(), value.clone()));
        other.other_keywords.iter().for_each(|keyword| self.add_other_keyword(keyword));
        other.arguments.iter().for_each(|(keyword, arguments)| self.set_arguments(keyword, arguments));
    }
}

/// The half-open, possibly wrapping interval `start..end` of `bits`-wide integers, both zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntRange {
    /// At most 128.
    pub bits: u32,
    /// The first value inside.
    pub start: u128,
    /// The first value past it.
    pub end: u128,
}

bitflags::bitflags! {
    /// What can be captured of a pointer. Each stronger part includes its weaker one.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct CaptureParts: u8 {
        /// Whether it is null.
        const ADDRESS_IS_NULL = 0b0001;
        /// Its numeric value.
        const ADDRESS = 0b0011;
        /// The right to read through it.
        const READ_PROVENANCE = 0b0100;
        /// The right to read and write through it.
        const PROVENANCE = 0b1100;
    }

    /// Whether memory may be read or written.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        /// May be read.
        const READ = 1;
        /// May be written.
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
    /// `captures(none)`.
    pub const NONE: Self = Self { ret: CaptureParts::empty(), other: CaptureParts::empty() };
    /// What holds without the attribute.
    pub const ALL: Self = Self { ret: CaptureParts::all(), other: CaptureParts::all() };
}

/// A kind of memory that `memory(...)` tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryLocation {
    /// `argmem`: what is accessed through pointer arguments.
    Argument,
    /// `inaccessiblemem`, with the `target_mem` locations that newer dialects split from it.
    Inaccessible,
    /// `errnomem`; part of `Other` in dialects that lack it.
    Errno,
    /// Everything else.
    Other,
}

/// The `memory(...)` attribute: a [`ModRef`] for each [`MemoryLocation`].
///
/// ```
/// use attributor_ir::{MemoryEffects, MemoryLocation, ModRef};
///
/// let effects = MemoryEffects::everywhere(ModRef::READ).with(MemoryLocation::Argument, ModRef::all());
/// assert_eq!(effects.at(MemoryLocation::Other), ModRef::READ);
/// assert!(effects.anywhere().contains(ModRef::WRITE));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(u8);

impl MemoryEffects {
    /// `memory(none)`.
    pub const NONE: Self = Self(0);
    /// `memory(readwrite)`, which promises nothing.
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

    /// The accesses to `location`.
    #[inline]
    pub const fn at(self, location: MemoryLocation) -> ModRef {
        ModRef::from_bits_truncate(self.0 >> (2 * location as u8))
    }

    /// The accesses to all locations together.
    #[inline]
    pub const fn anywhere(self) -> ModRef {
        ModRef::from_bits_truncate(self.0 | self.0 >> 2 | self.0 >> 4 | self.0 >> 6)
    }

    /// What either allows.
    ///
    /// ```
    /// use attributor_ir::{MemoryEffects, ModRef};
    ///
    /// let [reads, writes] = [ModRef::READ, ModRef::WRITE].map(MemoryEffects::everywhere);
    /// assert_eq!((reads.union(writes), reads.intersection(writes)), (MemoryEffects::ALL, MemoryEffects::NONE));
    /// ```
    #[inline]
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// What both allow.
    #[inline]
    #[must_use]
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
