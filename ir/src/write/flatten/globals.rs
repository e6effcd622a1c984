//! Writes one global: its own text, but for the properties that linking, internalising and editing may have changed.

use std::io::{self, Write};

use super::copier::Copier;
use super::edited::Printer;
use super::names::Names;
use crate::text::keywords::{self, Keyword};
use crate::text::{Cursor, quote};
use crate::{Align, Global, GlobalId, GlobalKind, Linkage, UnnamedAddr, Value, Visibility};

/// `edited` prints a function that has been edited.
pub(super) fn write(names: &Names<'_>, id: GlobalId, mut edited: Option<Printer<'_>>) -> io::Result<Vec<u8>> {
    let (global, mut out) = (&names.module[id], Vec::new());
    let file = names.file_of(global.offset);
    let start = file.source.local(global.offset);
    // An intrinsic that was only called has no text.
    let item = file.outline.globals.binary_search_by_key(&start, |item| item.start);
    let (Ok(item), false) = (item, names.undeclared.contains(&global.name)) else { return Ok(out) };
    let end = file.outline.globals[item].end;
    let is_of_alias = matches!(global.kind, GlobalKind::Alias { .. });
    let copier = Copier { is_of_intrinsic: global.is_intrinsic(), is_of_alias, ..Copier::new(names, file, &mut out) };
    let mut writer = Writer { copier, global, text: file.source.cursor(start) };
    writer.opening(id)?;
    if let Some(initializer) =
        global.initializer().filter(|_| global.linkage == Linkage::Appending || is_replaced(global))
    {
        writer.new_initializer(initializer, end);
    } else if let Some(printer) = &mut edited {
        writer.edited_header(printer)?;
    } else if global.as_function().is_some() {
        writer.result_and_name(id);
    }
    let body = names.module.body(id).map(|body| body.spelling.braces.range());
    writer.rest_of_header(body.as_ref().map_or(end, |braces| braces.start))?;
    if let Some(braces) = body {
        writer.copier.out.push(b' ');
        match &mut edited {
            Some(printer) => printer.write_body(writer.copier.out),
            None => writer.copier.parsed(braces.start..braces.end + 1),
        }
    }
    out.push(b'\n');
    Ok(out)
}

/// Whether a debugger would show something wrong for it.
fn is_misdescribed(global: &Global) -> bool {
    matches!(&global.kind, GlobalKind::Variable(variable) if variable.is_replaced || !variable.stale.is_empty())
}

fn is_replaced(global: &Global) -> bool {
    matches!(&global.kind, GlobalKind::Variable(variable) if variable.is_replaced)
}

struct Writer<'a> {
    copier: Copier<'a>,
    global: &'a Global,
    /// What has not been written yet.
    text: Cursor<'a>,
}

impl Writer<'_> {
    /// Up to and including the linkage, preemption, visibility and DLL storage.
    fn opening(&mut self, id: GlobalId) -> io::Result<()> {
        let global = self.global;
        if global.as_function().is_some() {
            self.copier.out.extend(b"\n".iter().chain(self.text.word()));
            while self.text.peek() == b'!' {
                let start = self.text.at();
                _ = self.text.metadata_name();
                if self.text.eat_digits(1).is_none() {
                    _ = self.text.skip_node(|_, _| Ok(()));
                }
                self.copier.out.push(b' ');
                self.copier.parsed(start..self.text.at());
            }
        } else {
            self.text.skip_token();
            self.text.eat(b'=');
            write!(self.copier.out, "{} =", self.copier.names.globals[id])?;
        }
        self.text.eat_keyword(keywords::linkage);
        _ = self.text.eat_word("dso_local") || self.text.eat_word("dso_preemptable");
        self.text.eat_keyword(keywords::visibility);
        let dll_storage = ["dllimport", "dllexport"].into_iter().find(|word| self.text.eat_word(word));

        let is_plain = global.visibility == Visibility::Default && !global.linkage.is_local();
        let needs_external = global.is_declaration() && global.as_function().is_none();
        let words = [
            (global.linkage != Linkage::External || needs_external).then(|| global.linkage.keyword()),
            (global.is_dso_local && (is_plain || global.linkage == Linkage::ExternWeak)).then_some("dso_local"),
            (global.visibility != Visibility::Default).then(|| global.visibility.keyword()),
            dll_storage.filter(|_| is_plain),
        ];
        words.into_iter().flatten().try_for_each(|word| write!(self.copier.out, " {word}"))
    }

    /// A function's own name is not a reference, which might lead to another file's definition.
    fn result_and_name(&mut self, id: GlobalId) {
        let start = self.text.at();
        while self.text.peek() != b'@' && self.text.skip_tree().is_ok() {}
        self.copier.out.push(b' ');
        self.copier.parsed(start..self.text.at());
        self.copier.out.extend([b" ", self.copier.names.globals[id].as_bytes()].concat());
        self.text.skip_token();
    }

    /// From the convention up to the end of the function's attributes.
    fn edited_header(&mut self, printer: &mut Printer<'_>) -> io::Result<()> {
        let spelling = &printer.body.spelling;
        self.copy_words_until(spelling.ret_attrs.range().start);
        self.copier.out.extend_from_slice(printer.signature().as_bytes());
        while self.text.peek() != b'@' && self.text.skip_tree().is_ok() {}
        self.text.skip_token();
        _ = self.text.skip_tree();
        let attrs = spelling.function_attrs.range();
        self.copier.out.extend((self.text.at() < attrs.start).then_some(b' '));
        self.rest_of_header(attrs.start)?;
        self.copier.out.extend_from_slice(printer.attrs().as_bytes());
        self.text.seek(attrs.end);
        self.copier.out.extend((attrs.end < spelling.braces.range().start).then_some(b' '));
        Ok(())
    }

    fn copy_words_until(&mut self, end: usize) {
        if self.text.at() < end {
            self.copier.out.push(b' ');
            self.copier.parsed(self.text.at()..end);
            self.text.seek(end);
        }
    }

    /// Writes a variable's type and value from the tables: an `appending` array has the elements of all the files.
    fn new_initializer(&mut self, initializer: Value, end: usize) {
        let mut ahead = self.text;
        while ahead.at() < end && !matches!(ahead.peek_word(), b"global" | b"constant") {
            ahead.skip_token();
        }
        self.copy_words_until(ahead.at());
        self.text.skip_token();
        let is_constant = matches!(&self.global.kind, GlobalKind::Variable(variable) if variable.is_constant);
        self.copier.out.extend_from_slice(if is_constant { b" constant" } else { b" global" });
        while self.text.at() < end && self.text.peek() != b',' && self.text.skip_tree().is_ok() {}
        self.copier.out.push(b' ');
        self.copier.out.extend_from_slice(self.copier.names.typed_constant(initializer).as_bytes());
    }

    /// Copies up to `end`, one bracket or token at a time.
    fn rest_of_header(&mut self, end: usize) -> io::Result<()> {
        let global = self.global;
        let is_writable = matches!(&global.kind, GlobalKind::Variable(variable) if !variable.is_constant);
        // A function's alignment does not change, and is copied.
        let mut align = global.align.filter(|_| global.as_function().is_none());
        let mut follows_space = global.as_function().is_none();
        while self.text.at() < end {
            if self.replace_clause(&mut align)? {
                follows_space = true;
                continue;
            }
            let (start, word, tree_end) = (self.text.at(), self.text.peek_word(), self.skip_word_and_bracket(end));
            let replacement = match word {
                b"constant" if is_writable => Some("global"),
                b"global" if !is_writable => Some("constant"),
                b"unnamed_addr" | b"local_unnamed_addr" if global.unnamed_addr == UnnamedAddr::None => Some(""),
                b"unnamed_addr" => Some(global.unnamed_addr.keyword()),
                _ => None,
            };
            let is_comma = self.copier.file.source.text[start] == b',';
            self.copier.out.extend((follows_space && !is_comma && replacement != Some("")).then_some(b' '));
            match replacement {
                Some(word) => self.copier.out.extend_from_slice(word.as_bytes()),
                None => self.copier.parsed(start..tree_end),
            }
            follows_space = self.text.at() > tree_end;
        }
        self.alignment(&mut align)
    }

    /// Writes the comdat or a variable's alignment if the text has come to it, and returns whether it has moved on.
    fn replace_clause(&mut self, align: &mut Option<Align>) -> io::Result<bool> {
        let mut ahead = self.text;
        let has_comma = ahead.eat(b',');
        if ahead.eat_word("comdat") {
            _ = ahead.peek() == b'(' && ahead.skip_tree().is_ok();
            if let Some(comdat) = self.global.comdat {
                let name = quote(&self.copier.names.comdats[&comdat]);
                write!(self.copier.out, "{} comdat(${name})", if has_comma { "," } else { "" })?;
            }
        } else if has_comma && ahead.eat_word("align") {
            ahead.skip_token();
            self.alignment(align)?;
        } else if has_comma && is_misdescribed(self.global) && ahead.rest().starts_with(b"!dbg ") {
            ahead.skip_token();
            ahead.skip_token();
        } else {
            // An alignment that the text lacks must come before the attributes.
            return if ahead.peek() == b'#' { self.alignment(align).map(|()| false) } else { Ok(false) };
        }
        self.text = ahead;
        Ok(true)
    }

    fn alignment(&mut self, align: &mut Option<Align>) -> io::Result<()> {
        align.take().map_or(Ok(()), |align| write!(self.copier.out, ", align {}", align.bytes()))
    }

    /// Skips a token with any bracket that follows it at once, or a bracket, and returns where that ends.
    fn skip_word_and_bracket(&mut self, end: usize) -> usize {
        let mut tree_end = self.text.skip_tree().unwrap_or(end);
        if tree_end < end && self.text.at() == tree_end && matches!(self.text.peek(), b'(' | b'{') {
            tree_end = self.text.skip_tree().unwrap_or(end);
        }
        tree_end
    }
}
