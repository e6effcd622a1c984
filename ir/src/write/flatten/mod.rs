//! Makes one text of a program that was linked, internalised or edited.
//!
//! Each global that is left is copied from its own file, so whatever this crate does not model survives here too.
//!
//! 1. [`names`] gives each global, type, comdat, attribute group and node the name that it has in the one text.
//! 2. [`copier`] copies text with those names in it, and [`globals`] also writes what linking has changed.
//! 3. [`edited`] writes the functions that have no text any more, with [`ops`], [`values`] and [`debug`].
//! 4. [`flags`] merges the module flags, which cannot simply follow each other as other metadata does.

mod copier;
mod debug;
mod edited;
mod flags;
mod globals;
mod names;
mod ops;
mod values;

use std::io::{self, Write};
use std::ops::Range;

use indexmap::IndexMap;
use memchr::memmem;
use rayon::prelude::*;

use self::copier::Copier;
use self::edited::{Appendix, Printer};
use self::names::{FileNames, Names};
use crate::text::keywords::Keyword;
use crate::text::{Cursor, escape, quote};
use crate::{GlobalId, Module};

pub(super) fn flatten(module: &Module) -> io::Result<Vec<u8>> {
    if module.files.iter().any(|file| file.is_outdated) {
        return Err(super::invalid("a module whose uses were redirected cannot be written"));
    }
    let names = Names::of(module);
    let mut text = Vec::new();
    write_properties(&names, &mut text);
    for (name, file, definition) in &names.type_definitions {
        write!(text, "{name} = type ")?;
        Copier::new(&names, &names.files[*file], &mut text).unparsed(definition.clone());
        text.push(b'\n');
    }
    for (comdat, name) in &names.comdats {
        writeln!(text, "${} = comdat {}", quote(name), module[*comdat].kind.keyword())?;
    }
    let ids: Vec<GlobalId> = module.globals().collect();
    let is_edited = |id| module.body(id).is_some_and(|body| body.provenance.is_some());
    let copied: Vec<_> = ids.par_iter().map(|&id| (!is_edited(id)).then(|| globals::write(&names, id, None))).collect();
    let mut appendix = Appendix::new(&names);
    for (id, copied) in ids.into_iter().zip(copied) {
        text.extend(copied.unwrap_or_else(|| globals::write(&names, id, Printer::new(&names, &mut appendix, id)))?);
    }
    text.push(b'\n');
    for (number, group) in appendix.groups.iter().enumerate() {
        write!(text, "attributes #{number} = ")?;
        text.extend(group.iter().chain(b"\n"));
    }
    text.push(b'\n');
    write_named_metadata(&names, &mut text);
    let flags = flags::merge(&names, appendix.next_node)?;
    let nodes: Vec<_> = names.files.par_iter().map(|file| nodes_of(&names, file)).collect();
    nodes.into_iter().chain([appendix.nodes, flags]).for_each(|nodes| text.extend(nodes));
    Ok(text)
}

/// The first file's name, the first layout and triple that are stated, and all the assembly.
fn write_properties(names: &Names<'_>, text: &mut Vec<u8>) {
    let copy = |file: &FileNames<'_>, item, text: &mut Vec<u8>| {
        Copier::new(names, file, text).unparsed(item);
        text.push(b'\n');
    };
    for words in [&["source_filename"][..], &["target", "datalayout"], &["target", "triple"]] {
        if let Some((file, item)) = names.files.iter().find_map(|file| Some((file, properties(file, words).next()?))) {
            copy(file, item, text);
        }
    }
    // Each file's own items are copied, since they may say which processor they are for. Linking has added the rest.
    let mut rest = names.module.asm();
    let write_lines = |lines: &[u8], text: &mut Vec<u8>| {
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            _ = writeln!(text, "module asm {}", escape(line.strip_suffix(b"\n").unwrap_or(line)));
        }
    };
    for file in names.files.iter().filter(|file| !file.outline.asm.is_empty()) {
        let own = &file.outline.asm;
        let Some(start) = memmem::find_iter(rest, own).find(|&at| at == 0 || rest[at - 1] == b'\n') else { continue };
        write_lines(&rest[..start], text);
        properties(file, &["module"]).for_each(|item| copy(file, item, text));
        rest = &rest[start + own.len()..];
    }
    write_lines(rest, text);
    text.extend_from_slice(if text.is_empty() { b"; Linked.\n" } else { b"\n" });
}

/// The items of `file` that start with `words` and say something.
fn properties(file: &FileNames<'_>, words: &[&str]) -> impl Iterator<Item = Range<usize>> {
    let is_wanted = |item: &&Range<usize>| {
        let mut text = file.source.cursor(item.start);
        words.iter().all(|word| text.eat_word(word)) && !is_assigned_nothing(text)
    };
    file.outline.properties.iter().filter(is_wanted).cloned()
}

fn is_assigned_nothing(mut text: Cursor<'_>) -> bool {
    text.eat(b'=') && text.rest().starts_with(b"\"\"")
}

fn write_named_metadata(names: &Names<'_>, text: &mut Vec<u8>) {
    let mut lists = IndexMap::<&[u8], Vec<u8>>::new();
    for file in &names.files {
        for (name, at) in file.source.metadata.named.iter().filter(|entry| *entry.0 != *flags::LIST.as_bytes()) {
            Copier::new(names, file, lists.entry(name).or_default()).append_operands(*at as usize);
        }
    }
    lists.into_iter().for_each(|(name, operands)| text.extend([b"!", name, b" = !{", &operands, b"}\n"].concat()));
}

fn nodes_of(names: &Names<'_>, file: &FileNames<'_>) -> Vec<u8> {
    let mut text = Vec::new();
    for (number, at) in (file.first_node..).zip(file.source.metadata.numbered.values()) {
        _ = write!(text, "!{number} = ");
        Copier::new(names, file, &mut text).node(at as usize);
        text.push(b'\n');
    }
    text
}
