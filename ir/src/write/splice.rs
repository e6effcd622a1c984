//! Copies a file's text, with some of its attribute lists replaced.

use std::io::{self, Write};
use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::source::SourceFile;

/// A list of attributes to write in place of some text.
pub(super) struct Splice {
    pub(super) replaces: Range<usize>,
    pub(super) attrs: Vec<u8>,
    /// Whether the list goes into a group at the end of the file, and only the group's number here.
    pub(super) is_group: bool,
}

pub(super) struct Splicer<'f, W> {
    text: &'f [u8],
    out: W,
    copied: usize,
    first_group: u64,
    groups: IndexSet<Vec<u8>, FxBuildHasher>,
}

impl<'f, W: Write> Splicer<'f, W> {
    pub(super) fn new(file: &'f SourceFile, out: W) -> Self {
        let first_group = file.attr_groups.next_number().into();
        Self { text: &file.text, out, copied: 0, first_group, groups: IndexSet::default() }
    }

    /// Writes up to the end of the last of `splices`, which come in the order of the text.
    pub(super) fn write(&mut self, splices: impl Iterator<Item = Splice>) -> io::Result<()> {
        for Splice { replaces, attrs, is_group } in splices {
            self.out.write_all(&self.text[self.copied..replaces.start])?;
            if !self.text[replaces.start - 1].is_ascii_whitespace() {
                self.out.write_all(b" ")?;
            }
            let is_empty = attrs.is_empty();
            if is_group {
                write!(self.out, "#{}", self.first_group + self.groups.insert_full(attrs).0 as u64)?;
            } else {
                self.out.write_all(&attrs)?;
            }
            if !is_empty && !matches!(self.text[replaces.end], b',' | b')') {
                self.out.write_all(b" ")?;
            }
            self.copied = replaces.end;
        }
        Ok(())
    }

    /// Writes the rest of the text, and then the new groups.
    pub(super) fn finish(mut self) -> io::Result<()> {
        self.out.write_all(&self.text[self.copied..])?;
        if !self.groups.is_empty() {
            self.out.write_all(b"\n")?;
        }
        for (number, attrs) in (self.first_group..).zip(self.groups) {
            write!(self.out, "attributes #{number} = {{ ")?;
            self.out.write_all(&attrs)?;
            self.out.write_all(b" }\n")?;
        }
        Ok(())
    }
}
