//! Passes over text without understanding it.
//!
//! Function bodies and metadata are nearly all of a file, and both are bracketed. Finding the closing bracket at the
//! speed of `memchr` is what lets bodies be parsed in parallel and metadata not at all.

use memchr::{memchr, memchr3, memrchr2};

use super::cursor::{byte_set, is_word_byte};
use super::{Cursor, Result, fail};

impl Cursor<'_> {
    /// The length of the next token. A sigil belongs to the name that follows it.
    pub(super) fn token_len(&self) -> usize {
        let sigil = usize::from(matches!(self.peek(), b'@' | b'%' | b'$' | b'!' | b'#' | b'^'));
        match self.byte(self.at + sigil) {
            b'"' => memchr(b'"', &self.rest()[sigil + 1..]).map_or(self.rest().len(), |len| sigil + len + 2),
            first if is_word_byte(first) => sigil + self.word_at(self.at + sigil).len(),
            0x80.. if sigil == 0 => self.rest().iter().take_while(|byte| !byte.is_ascii()).count(),
            _ => self.rest().len().min(1),
        }
    }

    /// Skips one token, and returns where it ends.
    pub(crate) fn skip_token(&mut self) -> usize {
        let len = self.token_len();
        let end = self.at + len;
        self.advance(len);
        end
    }

    /// Skips one token, or one bracket with all that it encloses, and returns where that ends.
    pub(crate) fn skip_tree(&mut self) -> Result<usize> {
        match self.peek() {
            b'(' => self.skip_brackets(b'(', b')'),
            b'[' => self.skip_brackets(b'[', b']'),
            b'{' => self.skip_brackets(b'{', b'}'),
            b'<' => self.skip_brackets(b'<', b'>'),
            b'/' if self.peek_second() == b'*' => fail!(self.at, "this comment is never closed"),
            _ => Ok(self.skip_token()),
        }
    }

    /// Skips to the next comma or closing bracket that is not nested.
    pub(crate) fn skip_operand(&mut self) -> Result<()> {
        let matters = byte_set!(b',' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'"' | b';' | b'/');
        loop {
            self.advance(find_in(self.rest(), matters).unwrap_or(self.rest().len()));
            if matches!(self.peek(), b',' | b')' | b'}' | b']') || self.is_at_end() {
                return Ok(());
            }
            self.skip_tree()?;
        }
    }

    fn skip_brackets(&mut self, open: u8, close: u8) -> Result<usize> {
        let start = self.at;
        let mut depth = 1usize;
        self.at += 1;
        while let Some(len) = memchr3(open, close, b'"', self.rest()) {
            let found = self.at + len;
            if self.skip_comment_over(found) {
                continue;
            }
            self.at = found;
            match self.peek() {
                b'"' => self.at += self.token_len(),
                bracket if bracket == close && depth == 1 => {
                    self.advance(1);
                    return Ok(found + 1);
                }
                bracket => {
                    depth = if bracket == open { depth + 1 } else { depth - 1 };
                    self.at += 1;
                }
            }
        }
        fail!(start, "this `{}` is never closed", open as char)
    }

    /// Moves past `target` if that lies in a comment. No string starts between the cursor and `target`.
    fn skip_comment_over(&mut self, target: usize) -> bool {
        let gap = &self.text[self.at..target];
        if memchr(b'/', gap).is_some() {
            // A block comment may hide line ends and semicolons, so only a walk from the start can tell.
            self.advance(0);
            while self.at < target {
                let is_unclosed = self.ahead() == Some(b"/*");
                self.advance(if is_unclosed { self.rest().len() } else { 1 });
            }
            return self.at > target;
        }
        let semicolon = memrchr2(b';', b'\n', gap).filter(|&last| gap[last] == b';');
        let comment_end = semicolon.map_or(0, |semicolon| self.end_of_line(self.at + semicolon));
        if comment_end > target {
            self.at = comment_end;
        }
        comment_end > target
    }
}

/// Metadata is skipped when a module is read. Only its brackets and its references are checked.
impl<'t> Cursor<'t> {
    /// The name that follows a `!`. It may hold escapes without being quoted.
    pub(crate) fn metadata_name(&mut self) -> Result<&'t [u8]> {
        let rest = &self.rest()[1..];
        let len = rest.iter().position(|&byte| !is_word_byte(byte) && byte != b'\\').unwrap_or(rest.len());
        if len == 0 {
            return Err(self.expected("the name of some metadata"));
        }
        self.advance(1 + len);
        Ok(&rest[..len])
    }

    /// Skips a node that is written out, `!{...}` or `!DIKind(...)`, and reports each `!N` in it with its position.
    #[inline]
    pub(crate) fn skip_node(&mut self, mention: impl FnMut(u64, usize) -> Result<()>) -> Result<()> {
        let start = *self;
        self.eat_word("distinct");
        if !(self.eat(b'!') && (self.peek() == b'{' || !self.word().is_empty() && self.peek() == b'(')) {
            return Err(start.expected("a metadata node"));
        }
        self.skip_metadata_operands(mention)
    }

    /// As [`Self::skip_node`], from the opening bracket.
    ///
    /// A node is short and full of punctuation, so that here a plain loop is faster than `memchr`.
    #[inline]
    pub(crate) fn skip_metadata_operands(&mut self, mut mention: impl FnMut(u64, usize) -> Result<()>) -> Result<()> {
        let (start, mut depth) = (*self, 0usize);
        let matters =
            byte_set!(b'(' | b')' | b'{' | b'}' | b'[' | b']' | b'<' | b'>' | b'"' | b'!' | b';' | b'/' | b'=');
        while let Some(len) = find_in(self.rest(), matters) {
            self.at += len;
            let at = self.at;
            match self.peek() {
                b'(' | b'{' | b'[' | b'<' => (depth, self.at) = (depth + 1, at + 1),
                b')' | b'}' | b']' | b'>' if depth > 1 => (depth, self.at) = (depth - 1, at + 1),
                b')' | b'}' | b']' | b'>' => return self.expect(if start.peek() == b'(' { b')' } else { b'}' }),
                b'!' => match self.eat_digits(1) {
                    Some(number) => mention(number, at)?,
                    None => {
                        self.advance(1);
                        if matches!(self.peek(), b')' | b'}' | b',') {
                            return Err(self.expected("metadata"));
                        }
                    }
                },
                b'"' => self.at += self.token_len(),
                // The next definition has begun.
                b'=' => break,
                _ => {
                    self.advance(0);
                    if self.at == at {
                        return Err(self.expected("metadata"));
                    }
                }
            }
        }
        fail!(start.at, "this `{}` is never closed", start.peek() as char)
    }
}

/// Where the first byte of `set` is.
#[inline(always)]
fn find_in(bytes: &[u8], set: &[bool; 256]) -> Option<usize> {
    let is_in_set = |&byte: &u8| set[usize::from(byte)];
    // Fixed-size chunks are unrolled, which saves a bounds check for each byte.
    let (chunks, tail) = bytes.as_chunks::<8>();
    let in_chunks =
        chunks.iter().enumerate().find_map(|(index, chunk)| Some(8 * index + chunk.iter().position(is_in_set)?));
    in_chunks.or_else(|| Some(8 * chunks.len() + tail.iter().position(is_in_set)?))
}
