//! Passes over text without understanding it.
//!
//! Function bodies and metadata are nearly all of a file, and both are bracketed. Finding the closing bracket at the
//! speed of `memchr` is what lets bodies be parsed in parallel and metadata not at all.

use memchr::{memchr, memchr3, memrchr2};

use super::cursor::is_word_byte;
use super::{Cursor, Result, Symbol, fail};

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
            _ => Ok(self.skip_token()),
        }
    }

    /// Skips to the next comma or closing bracket that is not nested.
    pub(crate) fn skip_operand(&mut self) -> Result<()> {
        while !matches!(self.peek(), b',' | b')' | b'}' | b']') && !self.is_at_end() {
            self.skip_tree()?;
        }
        Ok(())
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
                self.advance(1);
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

/// Metadata is skipped when a module is read, but its outermost shape is checked.
impl<'t> Cursor<'t> {
    /// What follows a `!`. A name may hold escapes without being quoted.
    #[inline]
    pub(crate) fn metadata_name(&mut self) -> Result<Symbol<'t>> {
        let start = self.at + 1;
        if self.byte(start).is_ascii_digit() {
            return self.symbol(b'!');
        }
        let len = self.text[start..].iter().take_while(|&&byte| is_word_byte(byte) || byte == b'\\').count();
        if len == 0 {
            return Err(self.expected("the name of some metadata"));
        }
        self.advance(1 + len);
        Ok(Symbol::Name(self.text[start..start + len].into()))
    }

    /// Skips a node that is written out: `!{...}` or `!DIKind(...)`.
    pub(crate) fn skip_node(&mut self) -> Result<()> {
        let start = *self;
        self.eat_word("distinct");
        if self.peek() == b'!' {
            self.skip_token();
            if matches!(self.peek(), b'{' | b'(') {
                return self.skip_tree().map(drop);
            }
        }
        Err(start.expected("a metadata node"))
    }
}
