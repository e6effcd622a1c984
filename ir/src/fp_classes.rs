//! The classes of floating-point values that `nofpclass` names.

use std::fmt;

bitflags::bitflags! {
    /// Classes of floating-point values, with the bits that `llvm.is.fpclass` gives them.
    ///
    /// ```
    /// use attributor_ir::FpClasses;
    ///
    /// assert_eq!((FpClasses::NAN | FpClasses::NEGATIVE_INFINITY).to_string(), "nan ninf");
    /// ```
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FpClasses: u16 {
        /// `snan`.
        const SIGNALLING_NAN = 1 << 0;
        /// `qnan`.
        const QUIET_NAN = 1 << 1;
        /// `ninf`.
        const NEGATIVE_INFINITY = 1 << 2;
        /// `nnorm`.
        const NEGATIVE_NORMAL = 1 << 3;
        /// `nsub`.
        const NEGATIVE_SUBNORMAL = 1 << 4;
        /// `nzero`.
        const NEGATIVE_ZERO = 1 << 5;
        /// `pzero`.
        const POSITIVE_ZERO = 1 << 6;
        /// `psub`.
        const POSITIVE_SUBNORMAL = 1 << 7;
        /// `pnorm`.
        const POSITIVE_NORMAL = 1 << 8;
        /// `pinf`.
        const POSITIVE_INFINITY = 1 << 9;

        /// `nan`.
        const NAN = Self::SIGNALLING_NAN.bits() | Self::QUIET_NAN.bits();
        /// `inf`.
        const INFINITY = Self::NEGATIVE_INFINITY.bits() | Self::POSITIVE_INFINITY.bits();
        /// `norm`.
        const NORMAL = Self::NEGATIVE_NORMAL.bits() | Self::POSITIVE_NORMAL.bits();
        /// `sub`.
        const SUBNORMAL = Self::NEGATIVE_SUBNORMAL.bits() | Self::POSITIVE_SUBNORMAL.bits();
        /// `zero`.
        const ZERO = Self::NEGATIVE_ZERO.bits() | Self::POSITIVE_ZERO.bits();
    }
}

impl FpClasses {
    /// In the order in which LLVM prints them, which has each group before its members.
    const KEYWORDS: [(&'static str, Self); 16] = [
        ("all", Self::all()),
        ("nan", Self::NAN),
        ("snan", Self::SIGNALLING_NAN),
        ("qnan", Self::QUIET_NAN),
        ("inf", Self::INFINITY),
        ("ninf", Self::NEGATIVE_INFINITY),
        ("pinf", Self::POSITIVE_INFINITY),
        ("zero", Self::ZERO),
        ("nzero", Self::NEGATIVE_ZERO),
        ("pzero", Self::POSITIVE_ZERO),
        ("sub", Self::SUBNORMAL),
        ("nsub", Self::NEGATIVE_SUBNORMAL),
        ("psub", Self::POSITIVE_SUBNORMAL),
        ("norm", Self::NORMAL),
        ("nnorm", Self::NEGATIVE_NORMAL),
        ("pnorm", Self::POSITIVE_NORMAL),
    ];

    /// The classes that a keyword or a decimal mask names.
    pub(crate) fn from_word(word: &[u8]) -> Option<Self> {
        let named = Self::KEYWORDS.into_iter().find(|(keyword, _)| keyword.as_bytes() == word);
        named.map(|(_, classes)| classes).or_else(|| Self::from_bits(str::from_utf8(word).ok()?.parse().ok()?))
    }
}

/// Shows the keywords, as they stand inside `nofpclass(...)`.
impl fmt::Display for FpClasses {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut rest, mut separator) = (*self, "");
        for (keyword, classes) in Self::KEYWORDS {
            if rest.contains(classes) {
                write!(out, "{separator}{keyword}")?;
                (rest, separator) = (rest - classes, " ");
            }
        }
        Ok(())
    }
}
