//! The first pass: where each top-level item starts and ends.
//!
//! Line ends mean nothing in LLVM's grammar, so an item ends where the next one visibly starts: at a keyword such as
//! `define`, or at a name followed by `=`, outside all brackets.
//!
//! Only a scan from the very start can be sure of that, since any line may lie in a string or a comment. To use threads
//! all the same, pieces are scanned from lines that look like starts of items. A piece counts if the scan before it
//! ends just where it began, and is scanned again otherwise, so the result is always that of one scan.

use std::ops::Range;

use memchr::memchr_iter;
use rayon::prelude::*;

use crate::text::keywords;
use crate::text::{Cursor, Numbered, Result, Symbol, ensure, fail};

const SMALLEST_PIECE: usize = 256 << 10;

/// What a stretch of text holds.
#[derive(Default)]
struct Piece {
    end: usize,
    others: Vec<Range<usize>>,
    /// The number of each metadata node, and where the node starts.
    nodes: Vec<(u32, u32)>,
    /// One more than the highest number that those nodes mention.
    mentioned: u32,
}

pub(super) struct Items {
    /// Everything but the numbered metadata nodes, in order.
    pub(super) others: Vec<Range<usize>>,
    /// Where each numbered metadata node starts.
    pub(super) nodes: Numbered<u32>,
}

impl Items {
    pub(super) fn scan(text: &[u8], start: usize) -> Result<Self> {
        let mut end = Cursor::new(text, start).at();
        let stretches = guess_stretches(text, end);
        let guessed: Vec<_> = stretches.par_iter().map(|stretch| Piece::scan(text, stretch.clone())).collect();
        let mut pieces = Vec::new();
        for (stretch, guessed) in stretches.into_iter().zip(guessed) {
            let piece = if stretch.start == end { guessed } else { Piece::scan(text, end..stretch.end) }?;
            end = piece.end;
            pieces.push(piece);
        }

        let nodes = pieces.iter().map(|piece| &piece.nodes[..]).collect::<Vec<_>>().concat();
        let nodes = Numbered::from_unordered(nodes)
            .or_else(|(number, at)| fail!(at as usize, "`!{number}` is defined twice"))?;
        if !pieces.iter().all(|piece| nodes.has_all_below(piece.mentioned)) {
            nodes.values().try_for_each(|at| check_node(&mut Cursor::new(text, at as usize), &nodes))?;
        }
        Ok(Self { others: pieces.into_iter().flat_map(|piece| piece.others).collect(), nodes })
    }
}

/// Skips a node that is written out, and checks that the nodes it mentions exist.
pub(super) fn check_node(text: &mut Cursor<'_>, nodes: &Numbered<u32>) -> Result<()> {
    text.skip_node(|number, at| check_mention(number, at, nodes))
}

#[inline]
pub(super) fn check_mention(number: u64, at: usize, nodes: &Numbered<u32>) -> Result<()> {
    ensure!(u32::try_from(number).is_ok_and(|number| nodes.get(number).is_some()), at, "`!{number}` is not defined");
    Ok(())
}

/// Cuts the text from `start` on into a few stretches for each thread.
fn guess_stretches(text: &[u8], mut start: usize) -> Vec<Range<usize>> {
    let len = (text.len() / (4 * rayon::current_num_threads())).max(SMALLEST_PIECE);
    let mut stretches = Vec::new();
    while start < text.len() {
        let earliest = text.len().min(start + len);
        let mut lines = memchr_iter(b'\n', &text[earliest..]).map(|len| earliest + len + 1);
        let is_likely =
            |&line: &usize| matches!(text[line..], [b'!' | b'@', ..] | [b'd', b'e', b'f', b'i', b'n', b'e', b' ', ..]);
        let end = lines.find(is_likely).unwrap_or(text.len());
        stretches.push(start..end);
        start = end;
    }
    stretches
}

impl Piece {
    /// Scans the items that start in `stretch`.
    fn scan(bytes: &[u8], stretch: Range<usize>) -> Result<Self> {
        let mut piece = Self::default();
        let mut text = Cursor::new(bytes, stretch.start);
        while text.at() < stretch.end {
            let start = text.at();
            if text.peek() == b'!' && text.peek_second().is_ascii_digit() {
                piece.numbered_node(&mut text)?;
            } else if starts_item(text) {
                skip_item(&mut text)?;
                piece.others.push(start..text.at());
            } else {
                return Err(text.expected("a definition or declaration"));
            }
        }
        Ok(Self { end: text.at(), ..piece })
    }

    #[inline]
    fn numbered_node(&mut self, text: &mut Cursor<'_>) -> Result<()> {
        let at = text.at();
        let Symbol::Number(number) = text.bare_symbol(1)? else { fail!(at, "expected the node's number") };
        text.expect(b'=')?;
        self.nodes.push((number, text.at() as u32));
        text.skip_node(|number, _| {
            self.mentioned = self.mentioned.max(u32::try_from(number + 1).unwrap_or(u32::MAX));
            Ok(())
        })
    }
}

/// Skips at least one token, and on to the start of the next item.
fn skip_item(text: &mut Cursor<'_>) -> Result<()> {
    loop {
        text.skip_tree()?;
        if text.is_at_end() || starts_item(*text) {
            return Ok(());
        }
    }
}

fn starts_item(mut text: Cursor<'_>) -> bool {
    match text.peek() {
        b'!' => text.metadata_name().is_ok() && text.peek() == b'=',
        b'@' | b'%' | b'$' | b'^' => {
            text.skip_token();
            text.peek() == b'='
        }
        b't' => text.eat_word("target") && text.peek() != b'(',
        b'a' | b'd' | b'm' | b's' | b'u' => keywords::starts_item(text.word()) && text.peek() != b':',
        _ => false,
    }
}
