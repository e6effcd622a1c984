//! Sizes and alignments of types under a module's `target datalayout`.

/// A power-of-two alignment.
///
/// ```
/// use attributor_ir::Align;
///
/// assert_eq!(Align::from_bytes(16).unwrap().at_offset(-12).bytes(), 4);
/// assert_eq!(Align::from_bytes(12), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// No alignment at all.
    pub const ONE: Self = Self(0);

    /// The alignment of `bytes`, which must be a power of two.
    #[inline]
    pub const fn from_bytes(bytes: u64) -> Option<Self> {
        if bytes.is_power_of_two() { Some(Self(bytes.trailing_zeros() as u8)) } else { None }
    }

    /// The alignment in bytes.
    #[inline]
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment of an address `offset` bytes from one with this alignment.
    #[inline]
    #[must_use]
    pub fn at_offset(self, offset: i64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }
}

/// How a sized type lies in memory.
///
/// ```
/// let module = attributor_ir::Module::parse("target datalayout = \"i64:64\" @g = external global { i8, i64, i8 }")?;
/// let layout = module.layout(module[module.global_named("g").unwrap()].value_type).unwrap();
/// assert_eq!((layout.size, &*layout.field_offsets), (24, &[0, 8, 16][..]));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The bytes that a store writes.
    pub store_size: u64,
    /// The bytes from one array element to the next.
    pub size: u64,
    /// The ABI alignment.
    pub align: Align,
    /// The alignment of a global variable that states none.
    pub preferred_align: Align,
    /// Where each field starts; empty except for a structure.
    pub field_offsets: Box<[u64]>,
}
