//! The first pass: where each top-level item starts and ends, and what it is called.
//!
//! Line ends mean nothing in LLVM's grammar, so an item ends where the next one visibly starts: at a keyword such as
//! `define`, or at a name followed by `=`, outside all brackets.

use std::collections::hash_map::Entry;
use std::sync::OnceLock;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::keywords;
use crate::metadata::MetadataIndex;
use crate::text::{Cursor, Numbered, Result, Span, Symbol, abbreviate, ensure, fail};
use crate::{AttrSetId, Comdat, ComdatId, DataLayout, GlobalId, Id, IdVec, TypeId};

/// The text of a function, variable, alias or ifunc.
pub(super) struct GlobalItem {
    pub(super) start: usize,
    pub(super) end: usize,
}

/// A named type or an attribute group: the text after its `=`, and its id once that has been read.
pub(super) struct Definition<I> {
    pub(super) span: Span,
    pub(super) id: OnceLock<I>,
}

#[derive(Default)]
pub(super) struct Outline<'t> {
    pub(super) text: &'t [u8],
    pub(super) source_filename: Option<String>,
    pub(super) triple: Option<String>,
    pub(super) data_layout: DataLayout,
    pub(super) data_layout_text: Option<String>,
    pub(super) asm: Vec<u8>,
    pub(super) globals: Vec<GlobalItem>,
    pub(super) global_ids: FxHashMap<Symbol<'t>, GlobalId>,
    pub(super) types: IndexMap<Symbol<'t>, Definition<TypeId>, FxBuildHasher>,
    pub(super) attr_groups: IndexMap<u32, Definition<AttrSetId>, FxBuildHasher>,
    pub(super) attr_group_spans: Numbered<Span>,
    pub(super) comdats: IdVec<ComdatId, Comdat>,
    pub(super) comdat_ids: FxHashMap<Symbol<'t>, ComdatId>,
    pub(super) metadata: MetadataIndex,
}

impl<'t> Outline<'t> {
    pub(super) fn scan(bytes: &'t [u8], start: usize) -> Result<Self> {
        let mut outline = Self { text: bytes, ..Self::default() };
        let mut nodes = Vec::new();
        let mut text = Cursor::new(bytes, start);
        ensure!(start + bytes[start..].trim_ascii().len() > start, 0, "the file is empty");
        while !text.is_at_end() {
            match text.peek() {
                b'!' => outline.metadata(&mut text, &mut nodes)?,
                b'@' => outline.variable(&mut text)?,
                b'%' => outline.named_type(&mut text)?,
                b'$' => outline.comdat(&mut text)?,
                // Summaries for ThinLTO say nothing that the module does not.
                b'^' => skip_item(&mut text)?,
                _ => outline.keyword_item(&mut text)?,
            }
        }
        outline.metadata.numbered = Numbered::from_unordered(nodes)
            .or_else(|(number, at)| fail!(at as usize, "`!{number}` is defined twice"))?;
        let groups = outline.attr_groups.iter().map(|(&number, group)| (number, group.span)).collect();
        outline.attr_group_spans = Numbered::from_unordered(groups).unwrap_or_default();
        Ok(outline)
    }

    fn keyword_item(&mut self, text: &mut Cursor<'t>) -> Result<()> {
        let start = *text;
        match text.word() {
            b"define" | b"declare" => return self.function(start.at(), text),
            b"attributes" => return self.attr_group(text),
            b"source_filename" => self.source_filename = Some(assigned_string(text)?),
            b"target" if text.eat_word("triple") => self.triple = Some(assigned_string(text)?),
            b"target" if text.eat_word("datalayout") => {
                let layout = assigned_string(text)?;
                self.data_layout = DataLayout::parse(&layout).or_else(|part| {
                    fail!(start.at(), "`{}` is not valid in a datalayout", abbreviate(part.as_bytes()))
                })?;
                self.data_layout_text = Some(layout);
            }
            b"module" if text.eat_word("asm") => {
                self.asm.extend_from_slice(&text.string()?);
                self.asm.push(b'\n');
            }
            b"uselistorder" | b"uselistorder_bb" => skip_item(text)?,
            _ => return Err(start.expected("a definition or declaration")),
        }
        Ok(())
    }

    fn function(&mut self, start: usize, text: &mut Cursor<'t>) -> Result<()> {
        while text.peek() != b'@' {
            if text.is_at_end() || starts_item(*text) {
                return Err(text.expected("the function's name"));
            }
            text.skip_tree()?;
        }
        self.global(start, text)
    }

    fn variable(&mut self, text: &mut Cursor<'t>) -> Result<()> {
        self.global(text.at(), text)
    }

    /// Notes the global that starts at `start` and whose name is at the cursor.
    fn global(&mut self, start: usize, text: &mut Cursor<'t>) -> Result<()> {
        let at = text.at();
        match self.global_ids.entry(text.symbol(b'@')?) {
            Entry::Occupied(entry) => fail!(at, "`@{}` is defined twice", entry.key()),
            Entry::Vacant(entry) => entry.insert(GlobalId::new(self.globals.len())),
        };
        skip_item(text)?;
        self.globals.push(GlobalItem { start, end: text.at() });
        Ok(())
    }

    fn named_type(&mut self, text: &mut Cursor<'t>) -> Result<()> {
        let at = text.at();
        let name = text.symbol(b'%')?;
        ensure!(!self.types.contains_key(&name), at, "`%{name}` is defined twice");
        text.expect(b'=')?;
        text.expect_word("type")?;
        self.types.insert(name, Definition::skip(text)?);
        Ok(())
    }

    fn attr_group(&mut self, text: &mut Cursor<'t>) -> Result<()> {
        let at = text.at();
        let Symbol::Number(number) = text.symbol(b'#')? else { fail!(at, "expected the group's number") };
        ensure!(!self.attr_groups.contains_key(&number), at, "`#{number}` is defined twice");
        text.expect(b'=')?;
        self.attr_groups.insert(number, Definition::skip(text)?);
        Ok(())
    }

    fn comdat(&mut self, text: &mut Cursor<'t>) -> Result<()> {
        let at = text.at();
        let name = text.symbol(b'$')?;
        ensure!(!self.comdat_ids.contains_key(&name), at, "`${name}` is defined twice");
        text.expect(b'=')?;
        text.expect_word("comdat")?;
        let kind = text.keyword("a comdat's selection kind", keywords::comdat_kind)?;
        let id = self.comdats.push(Comdat { name: name.to_name(), kind });
        self.comdat_ids.insert(name, id);
        Ok(())
    }

    fn metadata(&mut self, text: &mut Cursor<'t>, nodes: &mut Vec<(u32, u32)>) -> Result<()> {
        let name = text.metadata_name()?;
        text.expect(b'=')?;
        match name {
            Symbol::Number(number) => nodes.push((number, text.at() as u32)),
            Symbol::Name(name) => self.metadata.named.push((name.into(), text.at() as u32)),
        }
        text.skip_node()
    }
}

impl<I> Definition<I> {
    fn skip(text: &mut Cursor<'_>) -> Result<Self> {
        let start = text.at();
        skip_item(text)?;
        Ok(Self { span: text.span_from(start), id: OnceLock::new() })
    }
}

fn assigned_string(text: &mut Cursor<'_>) -> Result<String> {
    text.expect(b'=')?;
    Ok(text.text_string()?.into())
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
        b'@' | b'%' | b'$' | b'!' | b'^' => {
            text.skip_token();
            text.peek() == b'='
        }
        b't' => text.eat_word("target") && text.peek() != b'(',
        b'a' | b'd' | b'm' | b's' | b'u' => keywords::starts_item(text.peek_word()),
        _ => false,
    }
}
