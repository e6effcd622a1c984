//! Copies a file's text token by token, with the program's names in place of the file's.
//!
//! Types and local values both start with `%`. Where the reader has parsed the text, it has noted which are types. In
//! what it only skips, every value follows its type, so the token before tells.

use std::io::Write;
use std::ops::Range;

use super::names::{FileNames, Names};
use crate::text::{Cursor, Symbol};
use crate::{GlobalId, Id, SourceOffset};

pub(super) struct Copier<'a> {
    pub(super) names: &'a Names<'a>,
    pub(super) file: &'a FileNames<'a>,
    pub(super) out: &'a mut Vec<u8>,
    /// Whether the text declares an intrinsic, which keeps its `nocallback`.
    pub(super) is_of_intrinsic: bool,
    /// Whether the text is an alias's, which stays with its own file's definition even if another was chosen.
    pub(super) is_of_alias: bool,
}

/// What surrounds a token.
#[derive(Default)]
struct Context<'t> {
    /// The two tokens before, the nearer first.
    before: [&'t [u8]; 2],
    /// Up to here, the reader has skipped the text.
    skipped_until: usize,
    /// How many brackets are open, and how many there are around the operands of a node that is being copied.
    depth: u32,
    node_depth: Option<u32>,
    /// Where in the output the token before starts.
    previous_start: usize,
    /// The function of the `blockaddress` whose label comes next.
    addressed: Option<GlobalId>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(names: &'a Names<'a>, file: &'a FileNames<'a>, out: &'a mut Vec<u8>) -> Self {
        Self { names, file, out, is_of_intrinsic: false, is_of_alias: false }
    }

    /// Copies part of a global.
    pub(super) fn parsed(&mut self, range: Range<usize>) {
        self.copy(range, Context::default());
    }

    /// Copies text in which the reader has noted no types.
    pub(super) fn unparsed(&mut self, range: Range<usize>) {
        self.copy(range.clone(), Context { skipped_until: range.end, ..Context::default() });
    }

    /// Copies the node that is written out at `at`.
    pub(super) fn node(&mut self, at: usize) {
        let mut text = self.file.source.cursor(at);
        _ = text.skip_node(|_, _| Ok(()));
        self.copy(at..text.at(), Context { skipped_until: text.at(), node_depth: Some(1), ..Context::default() });
    }

    /// Adds the operands of the tuple that is written out at `at` to a list, which is all that the output holds.
    pub(super) fn append_operands(&mut self, at: usize) {
        let mut text = self.file.source.cursor(at);
        text.eat_word("distinct");
        text.eat(b'!');
        let mut inside = text;
        if let (true, Ok(end)) = (inside.eat(b'{') && inside.peek() != b'}', text.skip_tree()) {
            self.out.extend_from_slice(if self.out.is_empty() { b"" } else { b", " });
            self.copy(inside.at()..end - 1, Context { skipped_until: end, node_depth: Some(0), ..Context::default() });
        }
    }

    /// Copies the tokens that start in `range`, and the white space and comments between them.
    fn copy(&mut self, range: Range<usize>, mut context: Context<'a>) {
        let source = &self.file.source.text;
        let mut text = self.file.source.cursor(range.start);
        let mut copied = text.at();
        while text.at() < range.end {
            let start = text;
            self.out.extend_from_slice(&source[copied..start.at()]);
            copied = text.skip_token();
            let (token, written) = (&source[start.at()..copied], self.out.len());
            if self.rename(start, text, &mut context).is_none() {
                self.out.extend_from_slice(token);
            }
            match token {
                b"(" | b"{" | b"[" => context.depth += 1,
                b")" | b"}" | b"]" => context.depth = context.depth.saturating_sub(1),
                _ if start.at() >= context.skipped_until => context.skipped_until = end_of_skipped(token, text),
                _ => {}
            }
            (context.before, context.previous_start) = ([token, context.before[0]], written);
        }
    }

    /// Writes what stands in place of the token at `text`, unless it stays as it is. `after` follows the token.
    fn rename(&mut self, mut text: Cursor<'a>, after: Cursor<'a>, context: &mut Context<'a>) -> Option<()> {
        let (at, file) = (text.at(), self.file);
        match text.peek() {
            b'@' => {
                let position = *file.outline.global_ids.get(&text.symbol(b'@').ok()?)?;
                let is_of_block = context.before[1] == b"blockaddress";
                let target = self.target_of(position, self.is_of_alias || is_of_block);
                context.addressed = target.filter(|_| is_of_block);
                match target {
                    Some(global) => self.out.extend_from_slice(self.names.globals[global].as_bytes()),
                    // Only metadata can mention a global that has been dropped.
                    None if context.before[0] == b"ptr" && context.node_depth == Some(context.depth) => {
                        self.out.truncate(context.previous_start);
                        self.out.extend_from_slice(b"null");
                    }
                    None => self.out.extend_from_slice(b"poison"),
                }
            }
            b'%' if let Some(function) = context.addressed.take() => {
                let (module, old) = (self.names.module, text.symbol(b'%').ok()?);
                let (labels, home) = (&module.body(function)?.spelling.blocks, module.file_of(module[function].offset));
                let mut blocks = self.names.addressed.get(&function)?.iter();
                let &block = blocks.find(|&&block| labels[block].symbol(&home.text) == old)?;
                self.out.extend_from_slice(self.names.addressed_label(function, block).as_bytes());
            }
            b'%' => {
                let position = file.outline.types.get_index_of(&text.symbol(b'%').ok()?)?;
                let is_type = match context.before {
                    _ if at >= context.skipped_until => file.source.type_mentions.binary_search(&(at as u32)).is_ok(),
                    [b"" | b"(" | b"{" | b"," | b":" | b"x" | b"metadata", _] => true,
                    _ => false,
                };
                let name = self.names.type_names.get(&file.source.named_types[position]).filter(|_| is_type)?;
                self.out.extend_from_slice(name.as_bytes());
            }
            b'#' => {
                let Symbol::Number(number) = text.symbol(b'#').ok()? else { return None };
                if let Some(number) = file.attr_groups.get(&number)?[usize::from(!self.is_of_intrinsic)] {
                    write!(self.out, "#{number}").ok()?;
                }
            }
            b'!' => {
                let position = file.source.metadata.numbered.position(text.eat_digits(1)?.try_into().ok()?)?;
                write!(self.out, "!{}", file.first_node + position as u64).ok()?;
            }
            // It speaks only of the caller's own file, so linking drops it. Nothing is written in its place.
            b'n' if self.names.files.len() > 1 && !self.is_of_intrinsic && after.peek() != b':' => {
                return text.eat_word("nocallback").then_some(());
            }
            _ => return None,
        }
        Some(())
    }

    /// What a reference to the file's global at `position` leads to.
    fn target_of(&self, position: GlobalId, wants_own: bool) -> Option<GlobalId> {
        let start = self.file.source.start + self.file.outline.globals[position.index()].start as u32;
        let own = || self.names.by_offset.get(&SourceOffset(start)).copied();
        wants_own.then(own).flatten().or(self.file.source.global_targets[position.index()])
    }
}

/// Where the text ends that the reader skips after `token`; 0 if it skips none.
fn end_of_skipped(token: &[u8], mut after: Cursor<'_>) -> usize {
    match token {
        b"metadata" => after.skip_operand().map_or(0, |()| after.at()),
        [b'!', b'0'..=b'9', ..] => 0,
        [b'!', ..] | [b'#', b'd', ..] | b"byref" | b"inalloca" | b"preallocated" | b"target"
            if matches!(after.peek(), b'(' | b'{') =>
        {
            after.skip_tree().unwrap_or(0)
        }
        _ => 0,
    }
}
