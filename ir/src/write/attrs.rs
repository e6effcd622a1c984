//! Combines written attributes with new ones, and spells the result.

use std::fmt::Write;

use smallvec::SmallVec;

use super::{AttrPosition, Dialect};
use crate::source::SourceFile;
use crate::text::{Cursor, Span};
use crate::{Attr, AttrSet, CaptureParts, Captures, MemoryEffects, MemoryLocation, ModRef, Module};

/// The function attributes that `memory(...)` took the place of.
const OLD_MEMORY_ATTRS: [&str; 6] =
    ["readnone", "readonly", "writeonly", "argmemonly", "inaccessiblememonly", "inaccessiblemem_or_argmemonly"];

/// The bytes that nearly every list of a parameter fits in.
const USUAL_LIST: usize = 128;

/// Rewrites the attribute lists of one function.
pub(super) struct Rewriter<'m> {
    file: &'m SourceFile,
    dialect: Dialect,
    may_write_arguments: bool,
}

/// How a list must change.
#[derive(Default)]
struct Change {
    dropped: SmallVec<[&'static str; 16]>,
    /// The keys of the string attributes that are replaced.
    dropped_keys: Vec<Box<str>>,
    /// Each with a space before it.
    added: String,
}

impl Change {
    fn replace(&mut self, keyword: &'static str, arguments: std::fmt::Arguments<'_>) {
        self.dropped.push(keyword);
        self.add(keyword);
        _ = self.added.write_fmt(arguments);
    }

    fn add(&mut self, keyword: &str) {
        self.added.extend([" ", keyword]);
    }
}

impl<'m> Rewriter<'m> {
    /// For the function whose own attributes are `old`, and are joined by `new`.
    pub(super) fn new(module: &'m Module, old: &AttrSet, new: Option<&AttrSet>) -> Self {
        let memory = [Some(old), new].into_iter().filter_map(|set| set?.memory);
        let memory = memory.fold(MemoryEffects::ALL, MemoryEffects::intersection);
        let may_write_arguments = memory.at(MemoryLocation::Argument).contains(ModRef::WRITE);
        Self { file: &module.files[0], dialect: module.dialect(), may_write_arguments }
    }

    /// The list to write in place of `span`, which reads as `old`, unless nothing changes.
    pub(super) fn rewrite(
        &self,
        position: AttrPosition,
        span: Span,
        old: &AttrSet,
        new: Option<&AttrSet>,
    ) -> Option<Vec<u8>> {
        let mut change = Change { added: String::with_capacity(USUAL_LIST), ..Change::default() };
        if let Some(new) = new {
            add_flags(&mut change, old, new);
            add_amounts(&mut change, old, new);
            add_strings(&mut change, old, new);
            self.add_effects(&mut change, old, new);
        }
        let is_unwritten = new.is_some_and(|new| new.has(Attr::ReadNone) || new.has(Attr::ReadOnly));
        if old.has(Attr::Writable) && (is_unwritten || !self.may_write_arguments) {
            change.dropped.push("writable");
        }
        if change.added.is_empty() && change.dropped.is_empty() {
            return None;
        }
        let mut list = Vec::with_capacity(USUAL_LIST);
        self.copy_kept(span, &change, position == AttrPosition::Function, &mut list);
        list.extend_from_slice(change.added.as_bytes());
        Some(list.trim_ascii_start().to_vec())
    }

    fn add_effects(&self, change: &mut Change, old: &AttrSet, new: &AttrSet) {
        if let Some(captures) = new.captures {
            let old = old.captures.unwrap_or(Captures::ALL);
            let captures = Captures { ret: captures.ret & old.ret, other: captures.other & old.other };
            if captures != old && self.dialect > Dialect::Llvm19 {
                change.replace("captures", format_args!("({})", spell_captures(captures)));
            } else if captures != old && captures == Captures::NONE {
                change.replace("nocapture", format_args!(""));
            }
        }
        if let Some(mut memory) = new.memory {
            if self.dialect == Dialect::Llvm19 {
                let both = memory.at(MemoryLocation::Other) | memory.at(MemoryLocation::Errno);
                memory = memory.with(MemoryLocation::Other, both).with(MemoryLocation::Errno, both);
            }
            let old = old.memory.unwrap_or(MemoryEffects::ALL);
            if memory.intersection(old) != old {
                change.dropped.extend(OLD_MEMORY_ATTRS);
                change.replace("memory", format_args!("({})", spell_memory(memory.intersection(old), self.dialect)));
            }
        }
    }

    /// Appends each attribute in `span` or in the groups that it names, with a space before it, unless it is dropped.
    fn copy_kept(&self, span: Span, change: &Change, is_for_group: bool, list: &mut Vec<u8>) {
        let mut text = self.file.cursor(span.range().start);
        text.eat(b'{');
        while text.at() < span.range().end && text.peek() != b'}' {
            if text.peek() == b'#' {
                let group = text.eat_digits(1).and_then(|number| self.file.attr_groups.get(number as u32));
                self.copy_kept(group.expect("the reader has found this group"), change, true, list);
                continue;
            }
            let (start, keyword) = (text.at(), text.peek_word());
            let key = (text.peek() == b'"' && !change.dropped_keys.is_empty()).then(|| { text }.text_string().ok());
            let end = skip_attr(&mut text);
            let attr = &self.file.text[start..end];
            if change.dropped.iter().any(|word| word.as_bytes() == keyword)
                || key.flatten().is_some_and(|key| change.dropped_keys.contains(&key))
            {
                continue;
            }
            list.push(b' ');
            if is_for_group && matches!(keyword, b"align" | b"alignstack") {
                // Inside a group, these two are written with `=`.
                let mut amount = self.file.cursor(start + keyword.len());
                _ = amount.eat(b'=') || amount.eat(b'(');
                list.extend([keyword, amount.peek_word()].join(&b'='));
            } else {
                list.extend_from_slice(attr);
            }
        }
    }
}

/// Skips one attribute that the reader has accepted, and returns where it ends.
fn skip_attr(text: &mut Cursor<'_>) -> usize {
    let is_align = matches!(text.peek_word(), b"align" | b"alignstack");
    let end = text.skip_token();
    if text.eat(b'=') || text.peek() == b'(' || is_align { text.skip_tree().unwrap_or(end) } else { end }
}

fn add_flags(change: &mut Change, old: &AttrSet, new: &AttrSet) {
    const ACCESSES: [Attr; 3] = [Attr::ReadNone, Attr::ReadOnly, Attr::WriteOnly];
    let is_plain = |attr: &Attr| !ACCESSES.contains(attr) && !attr.needs_arguments();
    new.flags_beyond(old).filter(is_plain).for_each(|attr| change.add(attr.keyword()));
    let access = match ACCESSES.map(|attr| old.has(attr) || new.has(attr)) {
        [true, _, _] | [_, true, true] => Attr::ReadNone,
        [_, true, _] => Attr::ReadOnly,
        [_, _, true] => Attr::WriteOnly,
        _ => return,
    };
    if !old.has(access) {
        change.dropped.extend(ACCESSES.map(Attr::keyword));
        change.replace(access.keyword(), format_args!(""));
    }
}

fn add_amounts(change: &mut Change, old: &AttrSet, new: &AttrSet) {
    if let Some(align) = new.align.filter(|_| new.align > old.align) {
        change.replace("align", format_args!(" {}", align.bytes()));
    }
    let bytes = new.dereferenceable.max(old.dereferenceable);
    if bytes > old.dereferenceable {
        change.replace("dereferenceable", format_args!("({bytes})"));
        if old.dereferenceable_or_null <= bytes {
            change.dropped.push("dereferenceable_or_null");
        }
    }
    if new.dereferenceable_or_null > old.dereferenceable_or_null.max(bytes) {
        change.replace("dereferenceable_or_null", format_args!("({})", new.dereferenceable_or_null));
    }
    if let Some(range) = new.range.filter(|range| old.range != new.range && range.start != range.end) {
        let signed = |value: u128| (value << (128 - range.bits)).cast_signed() >> (128 - range.bits);
        change.replace("range", format_args!("(i{} {}, {})", range.bits, signed(range.start), signed(range.end)));
    }
    if !new.initializes.is_empty() && !old.has(Attr::Initializes) {
        change.replace("initializes", format_args!("({})", new.initializes));
    }
    if !old.nofpclass.contains(new.nofpclass) {
        change.replace("nofpclass", format_args!("({})", old.nofpclass | new.nofpclass));
    }
}

fn add_strings(change: &mut Change, old: &AttrSet, new: &AttrSet) {
    for (key, value) in new.strings.iter().filter(|(key, value)| old.string(key) != Some(value)) {
        change.dropped_keys.push(key.clone());
        _ = write!(change.added, " {}", quoted(key));
        if !value.is_empty() {
            _ = write!(change.added, "={}", quoted(value));
        }
    }
}

fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

impl std::fmt::Display for Captures {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "captures({})", spell_captures(*self))
    }
}

impl std::fmt::Display for MemoryEffects {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "memory({})", spell_memory(*self, Dialect::Llvm21))
    }
}

pub(super) fn spell_captures(captures: Captures) -> String {
    let spell = |parts: CaptureParts| {
        // Each pair starts with the part that includes the other.
        let strongest =
            |pair: [(CaptureParts, &'static str); 2]| pair.into_iter().find(|(part, _)| parts.contains(*part));
        let address =
            strongest([(CaptureParts::ADDRESS, "address"), (CaptureParts::ADDRESS_IS_NULL, "address_is_null")]);
        let provenance =
            strongest([(CaptureParts::PROVENANCE, "provenance"), (CaptureParts::READ_PROVENANCE, "read_provenance")]);
        let words: Vec<_> = address.into_iter().chain(provenance).map(|(_, word)| word).collect();
        if words.is_empty() { "none".into() } else { words.join(", ") }
    };
    match captures {
        Captures { ret, other } if ret == other => spell(other),
        Captures { ret, other } if other.is_empty() => format!("ret: {}", spell(ret)),
        Captures { ret, other } => format!("{}, ret: {}", spell(other), spell(ret)),
    }
}

pub(super) fn spell_memory(memory: MemoryEffects, dialect: Dialect) -> String {
    let spell = |access: ModRef| ["none", "read", "write", "readwrite"][usize::from(access.bits())];
    let (default, inaccessible) = (memory.at(MemoryLocation::Other), memory.at(MemoryLocation::Inaccessible));
    // The target's own memory was read as inaccessible where it was named, and as the default where it was not.
    let target = if dialect == Dialect::Llvm22 { default | inaccessible } else { default };
    let locations = [
        ("argmem", memory.at(MemoryLocation::Argument)),
        ("inaccessiblemem", inaccessible),
        ("errnomem", memory.at(MemoryLocation::Errno)),
        ("target_mem0", target),
        ("target_mem1", target),
    ];
    let exceptions = locations.into_iter().filter(|&(_, access)| access != default);
    let mut parts: Vec<_> = exceptions.map(|(location, access)| format!("{location}: {}", spell(access))).collect();
    if parts.is_empty() || !default.is_empty() {
        parts.insert(0, spell(default).into());
    }
    parts.join(", ")
}
