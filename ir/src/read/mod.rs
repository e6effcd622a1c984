//! Turns text into a [`Module`].
//!
//! Anything in a module may refer to anything later in it, and nearly all the work is in function bodies. So:
//!
//! 1. [`items`] splits the text, jumping over bodies and metadata, and [`outline`] notes the items' names.
//! 2. [`preamble`] reads the named types and attribute groups into the root tables.
//! 3. Runs of globals are parsed and checked in parallel, each into its own layer over those tables.
//! 4. [`merge`] folds the layers into the root in the order of the text, and settles what crosses between runs.
//!
//! Runs are cut by size alone, so neither the ids nor the fault that is reported depend on the threads.

mod attrs;
mod body;
mod calls;
mod constants;
mod control;
mod expressions;
mod globals;
mod insts;
mod items;
mod locals;
mod memory;
mod merge;
pub(crate) mod numbers;
mod outline;
mod parser;
mod preamble;
mod rules;
mod types;

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use rayon::prelude::*;

use self::merge::Run;
pub(crate) use self::outline::{Definition, Outline};
use self::parser::Parser;
use crate::bitcode::DebugInfo;
use crate::load::content::Content;
use crate::source::SourceFile;
use crate::text::{Result, ensure};
use crate::verify::{check_globals, identify_intrinsics};
use crate::{DataLayout, Dialect, Module, ParseError, bitcode, limits};

/// Enough text to make a layer's own cost negligible, and little enough to share the work out evenly.
const RUN_BYTES: usize = 256 << 10;

/// Reading.
impl Module {
    /// Reads and checks a `.ll` file, bitcode, or an object that embeds bitcode, in the caller's rayon pool.
    ///
    /// ```
    /// use attributor_ir::Module;
    ///
    /// let module = Module::parse("define i32 @id(i32 %x) { ret i32 %x }")?;
    /// let id = module.global_named("id").unwrap();
    /// assert_eq!(module.type_name(module[id].value_type), "i32 (i32)");
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn parse(text: impl Into<Vec<u8>>) -> std::result::Result<Self, ParseError> {
        Self::parse_named("<input>", text)
    }

    /// As [`Module::parse`], with the name that [`Position`](crate::Position)s give the file.
    pub fn parse_named(file: impl Into<String>, text: impl Into<Vec<u8>>) -> std::result::Result<Self, ParseError> {
        Self::parse_with_layout(file, text, &DataLayout::default())
    }

    /// As [`Module::parse_named`], with the layout for a file that has neither a `target datalayout` nor an ARM triple.
    ///
    /// That is for compiling a file for another target. With the default layout, every triple implies its own.
    pub fn parse_with_layout(
        file: impl Into<String>,
        text: impl Into<Vec<u8>>,
        fallback: &DataLayout,
    ) -> std::result::Result<Self, ParseError> {
        Self::parse_bytes(file.into(), text.into().into(), fallback, DebugInfo::Kept)
    }

    pub(crate) fn parse_bytes(
        file: String,
        bytes: Cow<'_, [u8]>,
        fallback: &DataLayout,
        debug_info: DebugInfo,
    ) -> std::result::Result<Self, ParseError> {
        let refusal = |cause: &dyn Display| ParseError::of_file(&file, cause);
        let texts = match Content::of(&bytes).map_err(|cause| refusal(&cause))? {
            Content::Text => return Self::parse_text(file, bytes.into_owned(), fallback),
            Content::Bitcode(stream) => bitcode::decode(stream, debug_info).map_err(|cause| refusal(&cause))?,
            Content::Native => return Err(refusal(&"this object holds no IR")),
            Content::Archive => return Err(refusal(&"an archive is not one module; a `Loader` reads it")),
        };
        drop(bytes);
        tracing::debug!(bytes = texts.iter().map(Vec::len).sum::<usize>(), "decoded");
        let modules = texts.into_iter().map(|text| Self::parse_text(file.clone(), text, fallback));
        Self::link(modules.collect::<std::result::Result<Vec<_>, _>>()?).map_err(|cause| refusal(&cause))
    }

    fn parse_text(file: String, text: Vec<u8>, fallback: &DataLayout) -> std::result::Result<Self, ParseError> {
        let mut file = SourceFile::new(file, text);
        let (module, spelled) = read(&mut file, fallback).map_err(|fault| ParseError::new(&file, fault))?;
        let module = Self { files: vec![file], ..module };
        Ok(Self { dialect: module.detect_dialect(spelled), ..module })
    }

    /// The module's one file, which states no layout, as it reads with `layout`.
    pub(crate) fn read_again(mut self, layout: &DataLayout) -> Option<Self> {
        let SourceFile { name, text, .. } = self.files.pop()?;
        let module = Self::parse_text(name, text, layout).ok().filter(|module| module.data_layout == *layout)?;
        Some(Self { native_names: self.native_names, ..module })
    }
}

/// The module without its file, and the dialect that its attributes show.
fn read(file: &mut SourceFile, fallback: &DataLayout) -> Result<(Module, Option<Dialect>)> {
    ensure!(file.text.len() < limits::TEXT_BYTES, 0, "the file is 2 GiB or larger");
    let outline = Outline::scan(&file.text, file.first_byte())?;
    tracing::debug!(globals = outline.globals.len(), "outlined");
    let prevails = |implied: &DataLayout| !fallback.is_known() || *implied == DataLayout::arm();
    let implied = || DataLayout::of_triple(outline.triple.as_deref()?).filter(prevails);
    let states_layout = outline.data_layout.is_some();
    let data_layout = outline.data_layout.clone().or_else(implied).unwrap_or_else(|| fallback.clone());
    let root = preamble::read(&outline, &data_layout)?;
    let parse_run = |items| Parser::new(&outline, root.layer()).run(items);
    let runs: Vec<Result<Run>> = split(&outline.globals).into_par_iter().with_max_len(1).map(parse_run).collect();
    let runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
    tracing::debug!(runs = runs.len(), "parsed");
    let type_mentions = runs.iter().flat_map(|run| &run.deferred.type_mentions).copied().collect();
    let named_types = outline.types.values().filter_map(|definition| definition.id.get().copied()).collect();
    let (tables, globals) = merge::merge(&outline, root, runs)?;
    tracing::debug!("merged");

    let dialect = tables.dialect;
    let module = Module::with_tables(tables.into_additions(), data_layout);
    let Outline { triple, asm, comdats, source_filename, metadata, attr_group_spans, .. } = outline;
    file.source_filename = source_filename;
    file.metadata = metadata;
    (file.type_mentions, file.named_types) = (type_mentions, named_types);
    file.global_targets = globals.ids().map(Some).collect();
    file.attr_groups = attr_group_spans;
    let mut module = Module { states_layout, triple, asm, comdats, globals, ..module };
    check_globals(&module)?;
    identify_intrinsics(&mut module)?;
    Ok((module, dialect))
}

fn split(mut items: &[Range<usize>]) -> Vec<&[Range<usize>]> {
    let mut runs = Vec::new();
    while let Some(first) = items.first() {
        let (run, rest) = items.split_at(items.partition_point(|item| item.start < first.start + RUN_BYTES));
        runs.push(run);
        items = rest;
    }
    runs
}
