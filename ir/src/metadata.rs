//! Metadata, read from the text when someone asks.
//!
//! It is most of a debug module's bytes and almost none of it is ever wanted, so the reader only notes where each
//! node starts. Nothing here can fail: metadata that is malformed reads as absent.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::edit::provenance::Provenance;
use crate::read::numbers;
use crate::source::SourceFile;
use crate::text::{Cursor, Numbered};
use crate::{Body, FloatKind, GlobalId, InstId, IntRange, Module};

/// Where the nodes of one file start.
#[derive(Default)]
pub(crate) struct MetadataIndex {
    pub(crate) numbered: Numbered<u32>,
    pub(crate) named: Vec<(Box<[u8]>, u32)>,
}

/// One operand or field of a [`Node`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Metadata<'m> {
    /// Another node.
    Node(Node<'m>),
    /// A string, with its escapes decoded.
    String(Cow<'m, [u8]>),
    /// An integer, zero-extended. A field such as `line: 7` counts as 64 bits wide.
    Int {
        /// At most 128.
        bits: u32,
        /// The value.
        value: u128,
    },
    /// A `float` or a `double`.
    Float {
        /// 32 or 64.
        bits: u32,
        /// Its representation.
        value: u64,
    },
    /// `null`, a keyword, or a constant of another kind.
    Other,
}

impl<'m> Metadata<'m> {
    /// The node that this is.
    pub fn as_node(&self) -> Option<Node<'m>> {
        if let Self::Node(node) = self { Some(*node) } else { None }
    }

    /// The integer that this is, if it fits 64 bits.
    pub fn as_int(&self) -> Option<u64> {
        if let Self::Int { value, .. } = *self { value.try_into().ok() } else { None }
    }

    /// The string that this is.
    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        if let Self::String(bytes) = self { Some(String::from_utf8_lossy(bytes)) } else { None }
    }

    fn float(text: Cursor<'m>, kind: FloatKind) -> Option<Self> {
        Some(Self::Float { bits: kind.bits(), value: numbers::float(text.peek_word(), kind)? as u64 })
    }

    fn read(file: &'m SourceFile, mut text: Cursor<'m>) -> Option<Self> {
        let bits = match (text.peek(), text.peek_second()) {
            (b'"', _) | (b'!', b'"') => {
                text.eat(b'!');
                return text.string().ok().map(Self::String);
            }
            (b'!', _) => return Node::read(file, text).map(Self::Node),
            (b'i', _) => text.eat_digits(1).filter(|bits| (1..=128).contains(bits))? as u32,
            _ if text.eat_word("float") => return Self::float(text, FloatKind::Single),
            _ if text.eat_word("double") => return Self::float(text, FloatKind::Double),
            _ => 64,
        };
        let value = match str::from_utf8(text.word()).ok()? {
            "true" => 1,
            "false" => 0,
            digits => digits.parse().or(digits.parse().map(i128::cast_unsigned)).ok()?,
        };
        Some(Self::Int { bits, value: value & u128::MAX >> (128 - bits) })
    }
}

/// A tuple such as `!{i32 0, i32 8}`, or a specialised node such as `!DILocation(line: 7)`.
///
/// ```
/// let module = attributor_ir::Module::parse("!files = !{!0} !0 = !DIFile(filename: \"a.c\", directory: \"/\")")?;
/// let file = module.named_metadata("files").next().unwrap();
/// assert_eq!(file.kind(), "DIFile");
/// assert_eq!(file.field("filename").unwrap().as_str().unwrap(), "a.c");
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Node<'m> {
    file: &'m SourceFile,
    /// Where the `!` of its definition is.
    pub(crate) at: usize,
}

/// One of the comma-separated parts of a [`Node`].
#[derive(Clone, Copy)]
pub struct Field<'m> {
    /// What precedes the colon; empty in a tuple or a `DIExpression`.
    pub name: &'m str,
    /// The value as it is written, which is the only way to read a keyword.
    pub text: &'m str,
    value: Node<'m>,
}

impl<'m> Field<'m> {
    /// The value.
    pub fn value(self) -> Metadata<'m> {
        Metadata::read(self.value.file, self.value.file.cursor(self.value.at)).unwrap_or(Metadata::Other)
    }
}

impl fmt::Debug for Field<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Field({}: {})", self.name, self.text)
    }
}

impl<'m> Node<'m> {
    /// The node that is named or written out at `text`.
    pub(crate) fn read(file: &'m SourceFile, mut text: Cursor<'m>) -> Option<Self> {
        if let Some(number) = text.eat_digits(1) {
            text.seek(file.metadata.numbered.get(number.try_into().ok()?)? as usize);
        }
        text.eat_word("distinct");
        (text.peek() == b'!').then_some(Self { file, at: text.at() })
    }

    /// The name of a specialised node, such as `DILocation`; empty for a tuple.
    pub fn kind(self) -> &'m str {
        str::from_utf8(self.file.cursor(self.at + 1).peek_word()).unwrap_or_default()
    }

    /// Where the node is written.
    pub fn offset(self) -> crate::SourceOffset {
        crate::SourceOffset(self.file.start + self.at as u32)
    }

    /// The operands of a tuple.
    pub fn operands(self) -> impl Iterator<Item = Metadata<'m>> {
        self.entries().map(move |text| Metadata::read(self.file, text).unwrap_or(Metadata::Other))
    }

    /// The field of a specialised node that is called `name`.
    pub fn field(self, name: &str) -> Option<Metadata<'m>> {
        Some(Metadata::read(self.file, self.value_of(name)?).unwrap_or(Metadata::Other))
    }

    /// Every part, in one pass over the text.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("!types = !{!DIBasicType(size: 8, encoding: DW_ATE_boolean)}")?;
    /// let ty = module.node_at(module.named_metadata("types").next().unwrap().offset());
    /// let fields: Vec<_> = ty.fields().map(|field| (field.name, field.text, field.value().as_int())).collect();
    /// assert_eq!(fields, [("size", "8", Some(8)), ("encoding", "DW_ATE_boolean", None)]);
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn fields(self) -> impl Iterator<Item = Field<'m>> {
        let mut next = self.entries().next();
        std::iter::from_fn(move || {
            let (mut text, spelled) = (next.take()?, |bytes| str::from_utf8(bytes).unwrap_or_default());
            let (mut ahead, mut name) = (text, "");
            if let (word, true) = (ahead.word(), ahead.eat(b':')) {
                (text, name) = (ahead, spelled(word));
            }
            let at = text.at();
            text.skip_operand().ok()?;
            let field = Field {
                name,
                text: spelled(self.file.text[at..text.at()].trim_ascii_end()),
                value: Node { at, ..self },
            };
            next = text.eat(b',').then_some(text);
            Some(field)
        })
    }

    /// A field that holds keywords, as it is written; empty if there is none.
    pub(crate) fn field_text(self, name: &str) -> &'m str {
        self.fields().find(|field| field.name == name).map_or("", |field| field.text)
    }

    fn value_of(self, name: &str) -> Option<Cursor<'m>> {
        self.entries().find_map(|mut text| (text.eat_word(name) && text.eat(b':')).then_some(text))
    }

    /// A cursor at the start of each comma-separated entry.
    pub(crate) fn entries(self) -> impl Iterator<Item = Cursor<'m>> {
        self.file.entries_at(self.at)
    }
}

/// Nodes are equal if they are the same one, not if they only say the same.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.file, other.file) && self.at == other.at
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.file.start as usize + self.at).hash(state);
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Node({})", self.file.position(self.at))
    }
}

impl SourceFile {
    /// A cursor at the start of each comma-separated entry of the node or the debug record at `at`.
    pub(crate) fn entries_at(&self, at: usize) -> impl Iterator<Item = Cursor<'_>> {
        let mut text = self.cursor(at);
        text.skip_token();
        let is_open = text.eat(b'{') || text.eat(b'(');
        let first = (is_open && !matches!(text.peek(), b'}' | b')')).then_some(text);
        std::iter::successors(first, |&(mut text)| (text.skip_operand().is_ok() && text.eat(b',')).then_some(text))
    }

    /// The node attached as `!kind` among the tokens of `start..end` that are not nested.
    pub(crate) fn attachment(&self, start: usize, end: usize, kind: &str) -> Option<Node<'_>> {
        // Unless a string or a comment precedes it, a first `!` after a comma is where the attachments start.
        let first = start + memchr::memchr3(b'!', b'"', b';', &self.text[start..end])?;
        let mut text = self.cursor(if self.text[..=first].ends_with(b", !") { first } else { start });
        while text.at() < end {
            if text.eat(b'!') {
                if text.eat_word(kind) {
                    return Node::read(self, text);
                }
            } else {
                text.skip_tree().ok()?;
            }
        }
        None
    }

    /// The nodes that `!name = !{...}` lists.
    pub(crate) fn named_metadata(&self, name: &str) -> impl Iterator<Item = Node<'_>> {
        let lists = self.metadata.named.iter().filter(move |entry| *entry.0 == *name.as_bytes());
        lists.flat_map(|entry| Node { file: self, at: entry.1 as usize }.operands()).filter_map(|node| node.as_node())
    }
}

/// Metadata. Each call reads the text again, so test [`InstFlags`](crate::InstFlags) first where it has a bit.
impl Module {
    /// The node attached to `inst` as `!kind`.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse(
    ///     r#"define void @poll(ptr %p) !section_prefix !0 {
    ///       br label %again
    ///     again:
    ///       %port = load ptr, ptr %p, !align !{i64 8}
    ///       %state = load i8, ptr %port, !range !{i8 0, i8 3}
    ///       %is_busy = trunc i8 %state to i1
    ///       br i1 %is_busy, label %again, label %done, !prof !1, !llvm.loop !2
    ///     done:
    ///       ret void
    ///     }
    ///     !0 = !{!"function_section_prefix", !"hot"}
    ///     !1 = !{!"branch_weights", i32 9, i32 1}
    ///     !2 = distinct !{!2, !{!"llvm.loop.mustprogress"}}"#,
    /// )?;
    /// let poll = module.global_named("poll").unwrap();
    /// let body = module.body(poll).unwrap();
    /// let [port, state, branch] = [1, 2, 4].map(|position| body.insts().nth(position).unwrap());
    /// assert_eq!(module.metadata_int(body, port, "align"), Some(8));
    /// assert_eq!(module.metadata_ranges(body, state).unwrap()[0].end, 3);
    /// assert_eq!(module.branch_weights(body, branch), Some(vec![9, 1]));
    /// assert!(module.loop_must_progress(body, branch) && module.function_metadata(poll, "section_prefix").is_some());
    ///
    /// let operand = |kind| module.inst_metadata(body, branch, kind).unwrap().operands().nth(1).unwrap();
    /// assert!(operand("prof").as_int() == Some(9) && operand("llvm.loop").as_node().is_some());
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn inst_metadata(&self, body: &Body, inst: InstId, kind: &str) -> Option<Node<'_>> {
        let (file, range) = self.inst_extent(body, inst);
        let is_kept = |provenance: &Provenance| provenance.sources[inst].kept.has(kind.as_bytes(), body[inst].flags);
        file.attachment(range.start, range.end, kind).filter(|_| body.provenance.as_deref().is_none_or(is_kept))
    }

    /// The node that is the first `metadata` argument of the call `inst`.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse(
    ///     r#"declare i32 @llvm.read_register.i32(metadata)
    ///     define void @f() { call i32 @llvm.read_register.i32(metadata !0) ret void }
    ///     !0 = !{!"sp"}"#,
    /// )?;
    /// let body = module.body(module.global_named("f").unwrap()).unwrap();
    /// let register = module.metadata_argument(body, body.insts().next().unwrap()).unwrap();
    /// assert_eq!(register.operands().next().unwrap().as_str().unwrap(), "sp");
    /// assert_eq!(module.position(register.offset()).line, 3);
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn metadata_argument(&self, body: &Body, inst: InstId) -> Option<Node<'_>> {
        let (file, range) = self.inst_extent(body, inst);
        let mut text = file.cursor(range.start);
        while text.at() < range.end {
            if !text.eat_word("metadata") {
                text.skip_token();
            } else if text.peek() == b'!' {
                return Node::read(file, text);
            }
        }
        None
    }

    /// The node attached to the defined function `function` as `!kind`.
    pub fn function_metadata(&self, function: GlobalId, kind: &str) -> Option<Node<'_>> {
        let spelling = &self[function].as_function()?.body.as_ref()?.spelling;
        let file = self.file_of(self[function].offset);
        file.attachment(spelling.function_attrs.range().end, spelling.braces.range().start, kind)
    }

    /// The node whose [`Node::offset`] is `offset`. Unlike a node, an offset can be kept without borrowing the module.
    pub fn node_at(&self, offset: crate::SourceOffset) -> Node<'_> {
        let file = self.file_of(offset);
        Node { file, at: file.local(offset) }
    }

    /// The nodes that `!name = !{...}` lists.
    pub fn named_metadata(&self, name: &str) -> impl Iterator<Item = Node<'_>> {
        self.files.iter().flat_map(move |file| file.named_metadata(name))
    }

    /// The integer value of a module flag, such as `PIC Level` or `wchar_size`.
    ///
    /// Where linked files disagree this is the largest value, or the smallest if the flag asks for that.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse(r#"!llvm.module.flags = !{!0} !0 = !{i32 8, !"PIC Level", i32 2}"#)?;
    /// assert_eq!(module.module_flag("PIC Level"), Some(2));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn module_flag(&self, name: &str) -> Option<u64> {
        const TAKE_MINIMUM: u64 = 8;
        let values = self.named_metadata("llvm.module.flags").filter_map(|flag| {
            let mut operands = flag.operands();
            let (behaviour, key, value) = (operands.next()?, operands.next()?, operands.next()?);
            (key.as_str()? == name).then_some((behaviour.as_int()?, value.as_int()?))
        });
        let merge = |(how, a): (u64, u64), (_, b)| (how, if how == TAKE_MINIMUM { a.min(b) } else { a.max(b) });
        values.reduce(merge).map(|(_, value)| value)
    }

    /// The one integer of an attachment such as `!align`, `!dereferenceable` or `!dereferenceable_or_null`.
    pub fn metadata_int(&self, body: &Body, inst: InstId, kind: &str) -> Option<u64> {
        self.inst_metadata(body, inst, kind)?.operands().next()?.as_int()
    }

    /// The intervals of `!range`, one of which holds the result unless it is poison.
    pub fn metadata_ranges(&self, body: &Body, inst: InstId) -> Option<Vec<IntRange>> {
        let bounds: Vec<_> = self.inst_metadata(body, inst, "range")?.operands().collect();
        let width = self.scalar_int_bits(body[inst].ty)?;
        let interval = |pair: &[Metadata<'_>]| match *pair {
            [Metadata::Int { bits, value: start }, Metadata::Int { value: end, .. }]
                if bits == width && start != end =>
            {
                Some(IntRange { bits, start, end })
            }
            _ => None,
        };
        bounds.chunks(2).map(interval).collect::<Option<Vec<_>>>().filter(|ranges| !ranges.is_empty())
    }

    /// The `branch_weights` of `!prof`, in the order of the successors. Nothing checks that their number fits.
    pub fn branch_weights(&self, body: &Body, inst: InstId) -> Option<Vec<u64>> {
        let mut operands = self.inst_metadata(body, inst, "prof")?.operands();
        (operands.next()?.as_str()? == "branch_weights")
            .then(|| operands.filter_map(|weight| weight.as_int()).collect())
    }

    /// Whether the `!llvm.loop` of the branch `inst` has `llvm.loop.mustprogress`.
    pub fn loop_must_progress(&self, body: &Body, inst: InstId) -> bool {
        let Some(properties) = self.inst_metadata(body, inst, "llvm.loop") else { return false };
        let mut names = properties.operands().filter_map(|property| property.as_node()?.operands().next());
        names.any(|name| name.as_str().is_some_and(|name| name == "llvm.loop.mustprogress"))
    }
}
