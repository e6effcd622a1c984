//! The text that the decoder writes, and the tokens in it.

use super::budget::Budget;
use super::refusal::{Refusal, Result};
use super::stream::signed;

/// A piece of the module's text.
pub(super) struct Text<'b> {
    pub(super) bytes: Vec<u8>,
    /// How many of the bytes the budget has been charged for.
    charged: usize,
    budget: &'b Budget,
}

impl<'b> Text<'b> {
    pub(super) fn new(budget: &'b Budget) -> Self {
        Self { bytes: Vec::new(), charged: 0, budget }
    }

    /// Call this wherever a record can make the text repeat something.
    #[inline]
    pub(super) fn check_size(&mut self) -> Result<()> {
        /// How many bytes may be written before the budget hears of them.
        const CREDIT: usize = 1 << 16;
        if self.bytes.len() > self.charged + CREDIT { self.charge() } else { Ok(()) }
    }

    #[cold]
    fn charge(&mut self) -> Result<()> {
        self.budget.charge(self.bytes.len() - std::mem::replace(&mut self.charged, self.bytes.len()))
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>> {
        self.charge().map(|()| self.bytes)
    }

    /// Writes a space and the name of each bit that is set. Unused bits are `?` among the `names`.
    #[inline]
    pub(super) fn flags(&mut self, mut bits: u64, names: &[&'static str]) -> Result<()> {
        while bits != 0 {
            let name = names.get(bits.trailing_zeros() as usize).filter(|&&name| name != "?");
            put!(self, " ", *name.ok_or(Refusal::Unknown("flag", bits))?);
            bits &= bits - 1;
        }
        Ok(())
    }
}

/// Appends each [`Token`] to a [`Text`].
macro_rules! put {
    ($text:expr, $($token:expr),+) => {{
        $($crate::bitcode::text::Token::append_to($token, &mut $text.bytes);)+
    }};
}

pub(super) use put;

pub(super) trait Token {
    fn append_to(self, text: &mut Vec<u8>);
}

impl Token for &[u8] {
    #[inline(always)]
    fn append_to(self, text: &mut Vec<u8>) {
        text.extend_from_slice(self);
    }
}

impl Token for &str {
    #[inline(always)]
    fn append_to(self, text: &mut Vec<u8>) {
        text.extend_from_slice(self.as_bytes());
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Token for $ty {
            #[inline]
            fn append_to(self, text: &mut Vec<u8>) {
                itoa::Buffer::new().format(self).append_to(text);
            }
        }
    )*};
}

numbers!(u32, u64, i64, u128, i128);

/// A word that is written only if a condition holds.
pub(super) struct If(pub(super) bool, pub(super) &'static str);

impl Token for If {
    #[inline]
    fn append_to(self, text: &mut Vec<u8>) {
        if self.0 {
            self.1.append_to(text);
        }
    }
}

/// The low digits of a number, so many of them.
pub(super) struct Hex(pub(super) u64, pub(super) u32);

impl Token for Hex {
    fn append_to(self, text: &mut Vec<u8>) {
        text.extend((0..self.1).rev().map(|digit| b"0123456789ABCDEF"[(self.0 >> (4 * digit) & 15) as usize]));
    }
}

/// A character, as the stream stores it in a blob or in a field.
pub(super) trait Character: Copy {
    fn byte(self) -> u8;
}

impl Character for u8 {
    fn byte(self) -> u8 {
        self
    }
}

impl Character for u64 {
    fn byte(self) -> u8 {
        self as u8
    }
}

#[inline]
fn escape<C: Character>(characters: &[C], is_plain: impl Fn(u8) -> bool, text: &mut Vec<u8>) {
    for stretch in characters.split_inclusive(|character| !is_plain(character.byte())) {
        text.extend(stretch.iter().map(|character| character.byte()));
        if let Some(last) = text.pop_if(|last| !is_plain(*last)) {
            text.push(b'\\');
            Hex(last.into(), 2).append_to(text);
        }
    }
}

fn is_in_names(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'$')
}

/// The inside of a string.
pub(super) struct Escaped<'a, C>(pub(super) &'a [C]);

impl<C: Character> Token for Escaped<'_, C> {
    fn append_to(self, text: &mut Vec<u8>) {
        escape(self.0, |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\', text);
    }
}

/// A string.
pub(super) struct Quoted<'a, C>(pub(super) &'a [C]);

impl<C: Character> Token for Quoted<'_, C> {
    fn append_to(self, text: &mut Vec<u8>) {
        text.push(b'"');
        Escaped(self.0).append_to(text);
        text.push(b'"');
    }
}

/// What follows `@`, `%` or `$`.
pub(super) struct Name<'a, C>(pub(super) &'a [C]);

impl<C: Character> Token for Name<'_, C> {
    fn append_to(self, text: &mut Vec<u8>) {
        let bytes = self.0.iter().map(|character| character.byte());
        if self.0.first().is_some_and(|first| !first.byte().is_ascii_digit()) && bytes.clone().all(is_in_names) {
            text.extend(bytes);
        } else {
            Quoted(self.0).append_to(text);
        }
    }
}

/// What follows `!` in the name of an attachment or of named metadata.
pub(super) struct MetadataName<'a>(pub(super) &'a [u64]);

impl Token for MetadataName<'_> {
    fn append_to(self, text: &mut Vec<u8>) {
        let (first, rest) = self.0.split_at(self.0.len().min(1));
        escape(first, |byte| is_in_names(byte) && !byte.is_ascii_digit(), text);
        escape(rest, is_in_names, text);
    }
}

/// An integer of so many bits, from its words as the stream stores them: lowest first, and each with a sign bit.
pub(super) struct Integer<'a> {
    pub(super) bits: u64,
    pub(super) words: &'a [u64],
    pub(super) is_signed: bool,
}

impl Token for Integer<'_> {
    #[inline]
    fn append_to(self, text: &mut Vec<u8>) {
        let words = self.words.iter().map(|&word| signed(word).cast_unsigned());
        if let bits @ 1..=128 = self.bits {
            let at_top = words.take(2).rfold(0, |value, word| value << 64 | u128::from(word)) << (128 - bits);
            match self.is_signed {
                true => (at_top.cast_signed() >> (128 - bits)).append_to(text),
                false => (at_top >> (128 - bits)).append_to(text),
            }
        } else {
            "u0x0".append_to(text);
            words.rev().for_each(|word| Hex(word, 16).append_to(text));
        }
    }
}
