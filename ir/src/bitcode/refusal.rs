//! Why bitcode is not read.

use std::fmt;

use super::RELEASES;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Refusal {
    /// What is wrong, as a sentence.
    Damaged(&'static str),
    /// A number that refers to something of this kind, which does not exist.
    Undefined(&'static str, u64),
    /// A code of this kind that no release that we read writes.
    Unknown(&'static str, u64),
    /// The release of LLVM that wrote it.
    Release(u32),
    TooLarge,
}

pub(super) type Result<T> = std::result::Result<T, Refusal>;

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (oldest, newest) = (RELEASES.start(), RELEASES.end());
        match self {
            Self::Damaged(cause) => write!(out, "the bitcode is damaged: {cause}"),
            Self::Undefined(what, number) => write!(out, "the bitcode is damaged: there is no {what} {number}"),
            Self::Unknown(what, number) => {
                write!(out, "the bitcode is damaged, or not that of LLVM {oldest} to {newest}: unknown {what} {number}")
            }
            Self::Release(release) => {
                write!(out, "this is bitcode of LLVM {release}; only that of LLVM {oldest} to {newest} is read")
            }
            Self::TooLarge => out.write_str("the bitcode expands beyond the limit for a file of its size"),
        }
    }
}

#[inline]
pub(super) fn require(condition: bool, otherwise: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Refusal::Damaged(otherwise)) }
}

/// The entry of `table` that a record refers to.
#[inline]
pub(super) fn entry<'t, T>(table: &'t [T], index: u64, what: &'static str) -> Result<&'t T> {
    usize::try_from(index).ok().and_then(|index| table.get(index)).ok_or(Refusal::Undefined(what, index))
}

/// The keyword for `code`. Unused codes are `?` among the `keywords`.
#[inline]
pub(super) fn keyword(keywords: &[&'static str], code: u64, what: &'static str) -> Result<&'static str> {
    entry(keywords, code, what).ok().copied().filter(|&word| word != "?").ok_or(Refusal::Unknown(what, code))
}
