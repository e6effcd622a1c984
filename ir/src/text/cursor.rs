//! Reads tokens straight from the bytes.
//!
//! There is no token stream: the grammar almost always knows what it wants next, and asking for just that is much
//! cheaper than classifying a token first. A cursor always rests on the first byte of a token or at the end of the
//! text, never on white space or a comment.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

use super::symbol::unescape;
use super::{Fault, Result, Symbol, abbreviate, ensure, fail};

/// A table that says for each byte whether it matches a pattern.
macro_rules! byte_set {
    ($pattern:pat) => {
        &const {
            let mut table = [false; 256];
            let mut byte = 0;
            while byte < table.len() {
                table[byte] = matches!(byte as u8, $pattern);
                byte += 1;
            }
            table
        }
    };
}

pub(super) use byte_set;

/// Whether keywords, numbers and unquoted names can hold `byte`.
#[inline(always)]
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte_set!(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-')[usize::from(byte)]
}

/// Whether white space or a comment can start with `byte`.
#[inline(always)]
fn may_separate(byte: u8) -> bool {
    byte_set!(b' ' | b'\n' | b'\t' | b'\r' | b';' | b'/')[usize::from(byte)]
}

fn leading_spaces(bytes: [u8; 8]) -> usize {
    (u64::from_le_bytes(bytes) ^ u64::from_le_bytes([b' '; 8])).trailing_zeros() as usize / 8
}

/// A stretch of one file's text.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// A position in one file's text.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    pub(super) text: &'t [u8],
    pub(super) at: usize,
}

impl<'t> Cursor<'t> {
    /// A cursor on the first token at or after `at`.
    #[inline]
    pub(crate) fn new(text: &'t [u8], at: usize) -> Self {
        let mut cursor = Self { text, at };
        cursor.advance(0);
        cursor
    }

    #[inline(always)]
    pub(crate) fn at(&self) -> usize {
        self.at
    }

    /// Moves to a position that an earlier [`Self::at`] gave.
    #[inline(always)]
    pub(crate) fn seek(&mut self, at: usize) {
        self.at = at;
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    pub(crate) fn span_from(&self, start: usize) -> Span {
        (start..self.at).into()
    }

    /// The first byte of the next token; 0 at the end.
    #[inline(always)]
    pub(crate) fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    /// The byte after [`Self::peek`]'s.
    #[inline(always)]
    pub(crate) fn peek_second(&self) -> u8 {
        self.byte(self.at + 1)
    }

    #[inline(always)]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(crate) fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    /// Whether only indentation precedes the cursor on its line.
    pub(crate) fn starts_line(&self) -> bool {
        self.text[..self.at].iter().rfind(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(|&byte| byte == b'\n')
    }

    /// Moves past a token of `len` bytes and whatever separates it from the next.
    #[inline(always)]
    pub(crate) fn advance(&mut self, len: usize) {
        self.at += len;
        // Nearly every token is followed by nothing, by one space, or by a new line with LLVM's indentation.
        if let Some(&[first, second]) = self.ahead() {
            if first == b' ' && !may_separate(second) {
                self.at += 1;
                return;
            } else if !may_separate(first) {
                return;
            }
        }
        self.skip_separators();
    }

    /// The next `N` bytes, unless the text ends first.
    #[inline(always)]
    pub(crate) fn ahead<const N: usize>(&self) -> Option<&'t [u8; N]> {
        self.text.get(self.at..self.at + N)?.try_into().ok()
    }

    #[inline(never)]
    fn skip_separators(&mut self) {
        match self.ahead() {
            Some(&[b'\n', b' ', b' ', next]) if !may_separate(next) => self.at += 3,
            _ => self.skip_any_separators(),
        }
    }

    #[inline(never)]
    fn skip_any_separators(&mut self) {
        loop {
            match self.peek() {
                // The comment after a label is far to the right.
                b' ' => self.at += self.ahead().map_or(1, |&bytes| leading_spaces(bytes)),
                b'\n' | b'\t' | b'\r' => self.at += 1,
                b';' => self.at = self.end_of_line(self.at),
                b'/' if self.peek_second() == b'*' => match memmem::find(&self.rest()[2..], b"*/") {
                    Some(len) => self.at += len + 4,
                    None => return,
                },
                _ => return,
            }
        }
    }

    pub(super) fn end_of_line(&self, at: usize) -> usize {
        memchr2(b'\n', b'\r', &self.text[at..]).map_or(self.text.len(), |len| at + len)
    }

    #[inline(always)]
    pub(crate) fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub(crate) fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected_token(&[punctuation])) }
    }

    /// Checks that nothing is left of the top-level item that ends at `end`.
    pub(crate) fn expect_end_of_item(&self, end: usize) -> Result<()> {
        if self.at == end { Ok(()) } else { Err(self.expected("a definition or declaration")) }
    }

    /// Eats a comma, unless it introduces a metadata attachment.
    #[inline(always)]
    pub(crate) fn eat_operand_comma(&mut self) -> bool {
        let comma = self.at;
        if self.eat(b',') && self.peek() != b'!' {
            return true;
        }
        self.at = comma;
        false
    }

    #[inline(always)]
    pub(super) fn word_at(&self, at: usize) -> &'t [u8] {
        let rest = self.text.get(at..).unwrap_or_default();
        &rest[..rest.iter().position(|&byte| !is_word_byte(byte)).unwrap_or(rest.len())]
    }

    /// The keyword or number at the cursor; empty if there is none.
    #[inline(always)]
    pub(crate) fn peek_word(&self) -> &'t [u8] {
        self.word_at(self.at)
    }

    #[inline(always)]
    pub(crate) fn word(&mut self) -> &'t [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        let len = word.len();
        let found =
            self.text.get(self.at..self.at + len) == Some(word.as_bytes()) && !is_word_byte(self.byte(self.at + len));
        if found {
            self.advance(len);
        }
        found
    }

    #[inline(always)]
    pub(crate) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word.as_bytes())) }
    }

    /// Eats the next word if `meaning` knows it.
    #[inline(always)]
    pub(crate) fn eat_keyword<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let meaning = meaning(word)?;
        self.advance(word.len());
        Some(meaning)
    }

    /// Eats the next word, which `meaning` must know as `what`.
    #[inline(always)]
    pub(crate) fn keyword<T>(&mut self, what: &str, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        self.eat_keyword(meaning).ok_or_else(|| self.expected(what))
    }

    /// Eats a whole word of at most 19 digits that starts `skip` bytes from the cursor.
    #[inline(always)]
    pub(crate) fn eat_digits(&mut self, skip: usize) -> Option<u64> {
        let start = self.at + skip;
        let (mut at, mut number) = (start, 0u64);
        while let digit @ b'0'..=b'9' = self.byte(at) {
            number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            at += 1;
        }
        if at == start || at - start > 19 || is_word_byte(self.byte(at)) {
            return None;
        }
        self.advance(at - self.at);
        Some(number)
    }

    /// An unsigned decimal number.
    #[inline(always)]
    pub(crate) fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let at = self.at;
        let number = match self.eat_digits(0) {
            Some(number) => number,
            None => self.keyword("a number", |word| str::from_utf8(word).ok()?.parse().ok())?,
        };
        T::try_from(number).or_else(|_| fail!(at, "{number} is too large here"))
    }

    /// `(number)`.
    pub(crate) fn number_in_parentheses<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')')?;
        Ok(number)
    }

    /// A quoted string, with its escapes decoded.
    pub(crate) fn string(&mut self) -> Result<Cow<'t, [u8]>> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let Some(len) = memchr(b'"', &self.rest()[1..]) else { fail!(self.at, "this string is never closed") };
        let contents = &self.rest()[1..=len];
        self.advance(len + 2);
        Ok(unescape(contents))
    }

    /// A quoted string that is meant as text.
    pub(crate) fn text_string(&mut self) -> Result<Box<str>> {
        Ok(String::from_utf8_lossy(&self.string()?).into())
    }

    /// The name or number that follows `sigil`.
    #[inline(always)]
    pub(crate) fn symbol(&mut self, sigil: u8) -> Result<Symbol<'t>> {
        if self.peek() != sigil {
            return Err(self.expected_token(&[sigil]));
        }
        self.bare_symbol(1)
    }

    /// The name or number that starts `skip` bytes from the cursor.
    #[inline(always)]
    pub(crate) fn bare_symbol(&mut self, skip: usize) -> Result<Symbol<'t>> {
        let at = self.at;
        match self.eat_digits(skip) {
            Some(number) => {
                ensure!(number < u64::from(u32::MAX), at, "{number} is too large to number anything");
                Ok(Symbol::Number(number as u32))
            }
            None => self.name(skip).map(Symbol::Name),
        }
    }

    fn name(&mut self, skip: usize) -> Result<Cow<'t, [u8]>> {
        let at = self.at;
        if self.byte(at + skip) == b'"' {
            self.at += skip;
            let name = self.string()?;
            ensure!(!name.is_empty() && !name.contains(&0), at, "a name cannot be empty or hold a zero byte");
            return Ok(name);
        }
        let name = self.word_at(at + skip);
        ensure!(!name.is_empty(), at, "expected a name");
        self.advance(skip + name.len());
        Ok(name.into())
    }

    /// The fault of finding the next token in place of `what`.
    #[cold]
    #[inline(never)]
    pub(crate) fn expected(&self, what: &str) -> Fault {
        if self.is_at_end() {
            let end = self.text.trim_ascii_end().len();
            return Fault::new(end, format_args!("expected {what}, found the end of the file"));
        }
        let found = abbreviate(&self.rest()[..self.token_len()]);
        Fault::new(self.at, format_args!("expected {what}, found `{found}`"))
    }

    #[cold]
    #[inline(never)]
    fn expected_token(&self, token: &[u8]) -> Fault {
        self.expected(&format!("`{}`", abbreviate(token)))
    }
}
