//! The second pass: what each top-level item is called, and the items that are simple enough to read at once.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::OnceLock;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::items::{Items, check_node};
use crate::metadata::MetadataIndex;
use crate::text::keywords;
use crate::text::{Cursor, Numbered, Result, Span, Symbol, abbreviate, ensure, fail};
use crate::{AttrSetId, Comdat, ComdatId, DataLayout, GlobalId, Id, IdVec, TypeId};

/// A named type or an attribute group: the text after its `=`, and its id once that has been read.
pub(crate) struct Definition<I> {
    pub(crate) span: Span,
    pub(crate) id: OnceLock<I>,
}

#[derive(Default)]
pub(crate) struct Outline<'t> {
    pub(crate) text: &'t [u8],
    pub(crate) source_filename: Option<String>,
    pub(crate) triple: Option<String>,
    pub(crate) data_layout: Option<DataLayout>,
    pub(crate) asm: Vec<u8>,
    /// The text of the items that the four fields above come from.
    pub(crate) properties: Vec<Range<usize>>,
    /// The text of each function, variable, alias and ifunc.
    pub(crate) globals: Vec<Range<usize>>,
    pub(crate) global_ids: FxHashMap<Symbol<'t>, GlobalId>,
    pub(crate) types: IndexMap<Symbol<'t>, Definition<TypeId>, FxBuildHasher>,
    pub(crate) attr_groups: IndexMap<u32, Definition<AttrSetId>, FxBuildHasher>,
    pub(crate) attr_group_spans: Numbered<Span>,
    pub(crate) comdats: IdVec<ComdatId, Comdat>,
    pub(crate) comdat_ids: FxHashMap<Symbol<'t>, ComdatId>,
    pub(crate) metadata: MetadataIndex,
}

impl<'t> Outline<'t> {
    pub(crate) fn scan(text: &'t [u8], start: usize) -> Result<Self> {
        ensure!(!text[start..].trim_ascii().is_empty(), 0, "the file is empty");
        let Items { others, nodes } = Items::scan(text, start)?;
        let mut outline =
            Self { text, metadata: MetadataIndex { numbered: nodes, named: Vec::new() }, ..Self::default() };
        others.into_iter().try_for_each(|item| outline.item(item))?;
        let groups = outline.attr_groups.iter().map(|(&number, group)| (number, group.span)).collect();
        outline.attr_group_spans = Numbered::from_unordered(groups).unwrap_or_default();
        Ok(outline)
    }

    fn item(&mut self, item: Range<usize>) -> Result<()> {
        let mut text = Cursor::new(self.text, item.start);
        match (text.peek(), text.peek_word()) {
            (b'@', _) | (_, b"define" | b"declare") => return self.global(text, item),
            (b'%', _) => return self.named_type(text, item.end),
            (_, b"attributes") => return self.attr_group(text, item.end),
            // Summaries for ThinLTO and orders of uses say nothing about what the module means.
            (b'^', _) | (_, b"uselistorder" | b"uselistorder_bb") => return Ok(()),
            (b'!', _) => self.named_metadata(&mut text)?,
            (b'$', _) => self.comdat(&mut text)?,
            _ => self.property(&mut text).map(|()| self.properties.push(item.clone()))?,
        }
        text.expect_end_of_item(item.end)
    }

    fn property(&mut self, text: &mut Cursor<'t>) -> Result<()> {
        let start = text.at();
        match text.word() {
            b"source_filename" => self.source_filename = Some(assigned_string(text)?),
            b"module" => self.module_asm(text)?,
            _ if text.eat_word("triple") => {
                self.triple = Some(assigned_string(text)?).filter(|triple| !triple.is_empty())
            }
            _ if text.eat_word("datalayout") => {
                let written = assigned_string(text)?;
                let layout = DataLayout::parse(&written)
                    .or_else(|part| fail!(start, "`{}` is not valid in a datalayout", abbreviate(part.as_bytes())))?;
                self.data_layout = (!written.is_empty()).then_some(layout);
            }
            _ => return Err(text.expected("`triple` or `datalayout`")),
        }
        Ok(())
    }

    fn module_asm(&mut self, text: &mut Cursor<'t>) -> Result<()> {
        text.expect_word("asm")?;
        // The processor and the features to assemble it for, which are those of the module's functions.
        if text.peek() == b'(' {
            text.skip_tree()?;
        }
        loop {
            self.asm.extend_from_slice(&text.string()?);
            self.asm.push(b'\n');
            if text.peek() != b'"' {
                return Ok(());
            }
        }
    }

    fn global(&mut self, mut text: Cursor<'t>, item: Range<usize>) -> Result<()> {
        while text.peek() != b'@' && text.at() < item.end {
            text.skip_tree()?;
        }
        let at = text.at();
        ensure!(at < item.end, item.start, "this function has no name");
        match self.global_ids.entry(text.symbol(b'@')?) {
            Entry::Occupied(entry) => fail!(at, "`@{}` is defined twice", entry.key()),
            Entry::Vacant(entry) => entry.insert(GlobalId::new(self.globals.len())),
        };
        self.globals.push(item);
        Ok(())
    }

    fn named_type(&mut self, mut text: Cursor<'t>, end: usize) -> Result<()> {
        let at = text.at();
        let name = text.symbol(b'%')?;
        ensure!(!self.types.contains_key(&name), at, "`%{name}` is defined twice");
        text.expect(b'=')?;
        text.expect_word("type")?;
        self.types.insert(name, Definition::new(text.at()..end));
        Ok(())
    }

    fn attr_group(&mut self, mut text: Cursor<'t>, end: usize) -> Result<()> {
        text.skip_token();
        let at = text.at();
        let Symbol::Number(number) = text.symbol(b'#')? else { fail!(at, "expected the group's number") };
        ensure!(!self.attr_groups.contains_key(&number), at, "`#{number}` is defined twice");
        text.expect(b'=')?;
        self.attr_groups.insert(number, Definition::new(text.at()..end));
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

    fn named_metadata(&mut self, text: &mut Cursor<'t>) -> Result<()> {
        let name = text.metadata_name()?;
        text.expect(b'=')?;
        self.metadata.named.push((name.into(), text.at() as u32));
        check_node(text, &self.metadata.numbered)
    }
}

impl<I> Definition<I> {
    fn new(text: Range<usize>) -> Self {
        Self { span: text.into(), id: OnceLock::new() }
    }
}

fn assigned_string(text: &mut Cursor<'_>) -> Result<String> {
    text.expect(b'=')?;
    Ok(text.text_string()?.into())
}
