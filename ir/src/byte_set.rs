//! Sets of bytes near a pointer, as the attribute `initializes` lists them.

use std::fmt;
use std::ops::Range;

/// Some of the first 128 bytes behind a pointer. Displays as the arguments of `initializes`.
///
/// ```
/// use attributor_ir::ByteSet;
///
/// let bytes = ByteSet::of(-4..16).without(ByteSet::of(4..8));
/// assert_eq!(bytes.to_string(), "(0, 4), (8, 16)");
/// assert_eq!(bytes.moved(120).union(ByteSet::of(0..1)).to_string(), "(0, 1), (120, 124)");
/// assert!(bytes.intersection(ByteSet::of(4..8)).is_empty());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteSet([u64; 2]);

impl ByteSet {
    /// No byte.
    pub const EMPTY: Self = Self([0; 2]);
    /// Every byte that a set can hold.
    pub const ALL: Self = Self([u64::MAX; 2]);

    /// Two words need less alignment than one `u128`, which keeps what holds a set small.
    fn new(bits: u128) -> Self {
        Self([bits as u64, (bits >> 64) as u64])
    }

    fn bits(self) -> u128 {
        u128::from(self.0[1]) << 64 | u128::from(self.0[0])
    }

    /// Those of the bytes at `offsets` that a set can hold.
    pub fn of(offsets: Range<i64>) -> Self {
        Self::ALL.moved(offsets.start.max(0)).without(Self::ALL.moved(offsets.end.max(0)))
    }

    /// Whether it holds no byte.
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// The bytes that lie `distance` further, as far as a set can hold them.
    #[must_use]
    pub fn moved(self, distance: i64) -> Self {
        let amount = u32::try_from(distance.unsigned_abs()).unwrap_or(u32::MAX);
        Self::new(
            if distance < 0 { self.bits().checked_shr(amount) } else { self.bits().checked_shl(amount) }.unwrap_or(0),
        )
    }

    /// The bytes in either.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self::new(self.bits() | other.bits())
    }

    /// The bytes in both.
    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.bits() & other.bits())
    }

    /// Its bytes that are not in `other`.
    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self::new(self.bits() & !other.bits())
    }
}

impl fmt::Display for ByteSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut rest, mut separator) = (*self, "");
        while !rest.is_empty() {
            let start = rest.bits().trailing_zeros();
            let end = start + (rest.bits() >> start).trailing_ones();
            write!(out, "{separator}({start}, {end})")?;
            (rest, separator) = (rest.without(Self::of(0..end.into())), ", ");
        }
        Ok(())
    }
}
