//! The text that a module was read from, and places in it.

use std::fmt;
use std::sync::OnceLock;

use memchr::memchr_iter;

use crate::metadata::MetadataIndex;
use crate::text::{Cursor, Numbered, Span};
use crate::{GlobalId, TypeId};

/// A byte position in the text that a module was read from. A linked module's files follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceOffset(pub(crate) u32);

/// A place in a `.ll` file. Displays as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The name given to [`Module::parse_named`](crate::Module::parse_named), or `<input>`.
    pub file: String,
    /// Counted from 1, for bitcode in the text that it decodes to. 0 stands for the file as a whole.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 { self.file.fmt(out) } else { write!(out, "{}:{}:{}", self.file, self.line, self.column) }
    }
}

/// The line around a place, cut down to what a message can show. Displays as the line with a caret under the place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// What precedes the place on its line.
    pub before: String,
    /// The rest of the line.
    pub after: String,
}

impl fmt::Display for Excerpt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}\n{:indent$}^", self.before, self.after, "", indent = self.before.chars().count())
    }
}

/// One file's text, with what is needed to read more of it on demand.
#[derive(Default)]
pub(crate) struct SourceFile {
    pub(crate) name: String,
    pub(crate) text: Vec<u8>,
    /// The [`SourceOffset`] of the first byte.
    pub(crate) start: u32,
    pub(crate) source_filename: Option<String>,
    pub(crate) metadata: MetadataIndex,
    /// The braces of each `attributes #N`, and what follows them up to the next item.
    pub(crate) attr_groups: Numbered<Span>,
    /// Where the globals name a type, in ascending order. The name of a local value looks the same.
    pub(crate) type_mentions: Vec<u32>,
    /// What the file's named types are, in the order of the text.
    pub(crate) named_types: Vec<TypeId>,
    /// What a reference to each of the file's globals leads to, in the order of the text, unless that has been dropped.
    pub(crate) global_targets: Vec<Option<GlobalId>>,
    /// Whether references have been moved in ways that the text and the table above do not show.
    pub(crate) is_outdated: bool,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    pub(crate) fn new(name: String, text: Vec<u8>) -> Self {
        Self { name, text, ..Self::default() }
    }

    /// Where the text proper starts, after any byte-order mark.
    pub(crate) fn first_byte(&self) -> usize {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        if self.text.starts_with(MARK) { MARK.len() } else { 0 }
    }

    /// The position in this file of an offset that lies in it.
    pub(crate) fn local(&self, offset: SourceOffset) -> usize {
        (offset.0 - self.start) as usize
    }

    pub(crate) fn cursor(&self, at: usize) -> Cursor<'_> {
        Cursor::new(&self.text, at)
    }

    /// The number of the line that holds `at`, what precedes `at` on it, and the rest of it.
    pub(crate) fn line_around(&self, at: usize) -> (usize, &[u8], &[u8]) {
        let starts =
            self.line_starts.get_or_init(|| memchr_iter(b'\n', &self.text).map(|end| end as u32 + 1).collect());
        let earlier = starts.partition_point(|&start| start as usize <= at);
        let start = earlier.checked_sub(1).map_or(self.first_byte().min(at), |previous| starts[previous] as usize);
        let end = starts.get(earlier).map_or(self.text.len(), |&next| next as usize);
        (earlier + 1, &self.text[start..at], self.text[at..end].trim_ascii_end())
    }

    pub(crate) fn position(&self, at: usize) -> Position {
        let (line, before, _) = self.line_around(at);
        let column = String::from_utf8_lossy(before).chars().count() + 1;
        Position { file: self.name.clone(), line: line as u32, column: column as u32 }
    }

    pub(crate) fn excerpt(&self, at: usize) -> Excerpt {
        const SHOWN: usize = 80;
        let printable = |bytes| String::from_utf8_lossy(bytes).replace(char::is_control, " ");
        let ellipsis = |side: &[u8]| if side.len() > SHOWN { "..." } else { "" };
        let (_, before, after) = self.line_around(at);
        Excerpt {
            before: ellipsis(before).to_owned() + &printable(&before[before.len().saturating_sub(SHOWN)..]),
            after: printable(&after[..after.len().min(SHOWN)]) + ellipsis(after),
        }
    }
}

impl fmt::Debug for SourceFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("SourceFile").field("name", &self.name).finish_non_exhaustive()
    }
}
