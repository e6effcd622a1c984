//! The state of one recursive-descent parse. The files beside this one each add a part of the grammar.

use std::ops::Range;

use super::constants::RecentInts;
use super::items::{check_mention, check_node};
use super::locals::Locals;
use super::merge::{Deferred, Run};
use super::outline::Outline;
use crate::spelling::type_name;
use crate::tables::Tables;
use crate::text::keywords::attachment_flag;
use crate::text::{Cursor, Result, abbreviate, ensure, fail};
use crate::verify::BodyVerifier;
use crate::{Align, Body, InstFlags, TypeId, limits};

pub(super) struct Parser<'a> {
    pub(super) text: Cursor<'a>,
    pub(super) outline: &'a Outline<'a>,
    pub(super) tables: Tables<'a>,
    pub(super) deferred: Deferred,
    /// The body being read. It is copied out when complete, so that its vectors grow only once per run.
    pub(super) body: Body,
    pub(super) locals: Locals<'a>,
    pub(super) verifier: BodyVerifier,
    pub(super) recent_ints: RecentInts,
    /// What the function being read returns.
    pub(super) result_type: TypeId,
    /// The flags of the instruction being read.
    pub(super) flags: InstFlags,
    depth: u32,
}

impl<'a> Parser<'a> {
    pub(super) fn new(outline: &'a Outline<'a>, tables: Tables<'a>) -> Self {
        Self {
            text: Cursor::new(outline.text, outline.text.len()),
            outline,
            tables,
            deferred: Deferred::default(),
            body: Body::default(),
            locals: Locals::default(),
            verifier: BodyVerifier::default(),
            recent_ints: RecentInts::default(),
            result_type: TypeId::VOID,
            flags: InstFlags::empty(),
            depth: 0,
        }
    }

    /// Runs `parse` one level deeper. Every recursion in the grammar goes through here.
    #[inline]
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(self.depth < limits::NESTING, self.text.at(), "nesting is deeper than {} levels", limits::NESTING);
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Reads comma-separated items up to and including `close`.
    #[inline]
    pub(super) fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.text.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.text.eat(b',') {
                return self.text.expect(close);
            }
        }
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let at = self.text.at();
        let bytes = self.text.number()?;
        match Align::from_bytes(bytes) {
            Some(align) if bytes <= limits::ALIGNMENT_BYTES => Ok(align),
            _ => fail!(at, "an alignment must be a power of two up to 2^32, not {bytes}"),
        }
    }

    /// An optional `addrspace(...)`.
    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.text.eat_word("addrspace") {
            return Ok(None);
        }
        self.text.expect(b'(')?;
        let (at, layout) = (self.text.at(), self.tables.data_layout);
        let space = match self.text.peek() {
            b'"' => match &*self.text.string()? {
                b"A" => layout.alloca_address_space,
                b"G" => layout.global_address_space,
                b"P" => layout.program_address_space,
                other => fail!(at, "unknown address space `{}`", abbreviate(other)),
            },
            _ => self.text.number()?,
        };
        self.text.expect(b')')?;
        Ok(Some(space))
    }

    /// Reads `!kind !node`, and returns the flag that records its kind, if any does.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<InstFlags> {
        let is_common = self.text.eat_word("!dbg") || self.text.eat_word("!tbaa");
        if !is_common && self.text.peek_second().is_ascii_digit() {
            return Err(self.text.expected("the kind of an attachment, such as `!dbg`"));
        }
        let flag = if is_common { InstFlags::empty() } else { attachment_flag(self.text.metadata_name()?) };
        let (at, nodes) = (self.text.at(), &self.outline.metadata.numbered);
        match (self.text.peek() == b'!').then(|| self.text.eat_digits(1)).flatten() {
            Some(number) => check_mention(number, at, nodes)?,
            None => check_node(&mut self.text, nodes)?,
        }
        Ok(flag)
    }

    /// `ty`, for a message.
    #[cold]
    pub(super) fn show(&self, ty: TypeId) -> String {
        abbreviate(type_name(&self.tables, ty).as_bytes())
    }

    /// Reads consecutive globals.
    pub(super) fn run(mut self, items: &[Range<usize>]) -> Result<Run> {
        let mut globals = Vec::with_capacity(items.len());
        for item in items {
            self.text.seek(item.start);
            globals.push(self.global(item.end)?);
            self.text.expect_end_of_item(item.end)?;
        }
        Ok(Run { globals, additions: self.tables.into_additions(), deferred: self.deferred })
    }
}
