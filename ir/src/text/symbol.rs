//! Names and numbers as the text spells them.

use std::borrow::Cow;
use std::fmt::{self, Write};

use memchr::memchr;

use super::abbreviate;
use super::cursor::is_word_byte;
use crate::Name;

/// What follows a sigil. `%7` and `%"7"` are different symbols.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol<'t> {
    Number(u32),
    Name(Cow<'t, [u8]>),
}

impl Symbol<'_> {
    pub(crate) fn to_name(&self) -> Name {
        match self {
            Self::Number(number) => Name(number.to_string().into_bytes().into()),
            Self::Name(name) => Name(name.as_ref().into()),
        }
    }
}

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Name(name) => abbreviate(name).fmt(out),
        }
    }
}

/// Decodes `\\` and `\XX`. Any other backslash stands for itself.
pub(super) fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', text).is_none() {
        return text.into();
    }
    let digit = |byte: u8| (byte as char).to_digit(16).map(|digit| digit as u8);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, len) = match *text {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(high, low)| (high << 4 | low, 3))
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[len..];
    }
}

/// `bytes` as a string token.
pub(crate) fn escape(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte as char),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

/// `name` as it must be written after a sigil.
pub(crate) fn quote(name: &[u8]) -> String {
    let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().copied().all(is_word_byte);
    if is_plain { String::from_utf8_lossy(name).into() } else { escape(name) }
}

/// A table keyed by numbers that may have gaps but seldom do, in which case a look-up is one index.
#[derive(Clone, Debug)]
pub(crate) struct Numbered<T>(Vec<(u32, T)>);

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> Numbered<T> {
    /// The table of `entries`, or else an entry whose number is taken twice.
    pub(crate) fn from_unordered(mut entries: Vec<(u32, T)>) -> Result<Self, (u32, T)> {
        if !entries.is_sorted_by(|first, second| first.0 < second.0) {
            entries.sort_by_key(|entry| entry.0);
            if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(pair[1]);
            }
        }
        Ok(Self(entries))
    }

    /// The lowest number above all that are taken.
    #[inline]
    pub(crate) fn next_number(&self) -> u32 {
        self.0.last().map_or(0, |last| last.0.saturating_add(1))
    }

    /// Adds an entry, whose number must be at least [`Self::next_number`].
    #[inline]
    pub(crate) fn push(&mut self, number: u32, value: T) {
        self.0.push((number, value));
    }

    #[inline(always)]
    pub(crate) fn get(&self, number: u32) -> Option<T> {
        match self.0.get(number as usize) {
            Some(&(found, value)) if found == number => Some(value),
            _ => self.search(number),
        }
    }

    #[inline(never)]
    fn search(&self, number: u32) -> Option<T> {
        if number >= self.next_number() {
            return None;
        }
        self.position(number).map(|index| self.0[index].1)
    }

    /// How many lower numbers are taken, if `number` is.
    pub(crate) fn position(&self, number: u32) -> Option<usize> {
        self.0.binary_search_by_key(&number, |entry| entry.0).ok()
    }

    /// Whether every number below `limit` is taken.
    pub(crate) fn has_all_below(&self, limit: u32) -> bool {
        limit.checked_sub(1).is_none_or(|last| self.0.get(last as usize).is_some_and(|entry| entry.0 == last))
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = T> {
        self.0.iter().map(|entry| entry.1)
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}
