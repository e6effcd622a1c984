//! What a debugger is to be told about a body and a variable, with the effects of linking and of edits applied.

use crate::debug_info::child;
use crate::edit::open::read_records;
use crate::edit::provenance::{Mention, Record, SiteId};
use crate::read::numbers;
use crate::source::SourceFile;
use crate::text::{Cursor, Symbol};
use crate::{Body, Constant, FloatKind, GlobalId, GlobalKind, Id, InstId, Module, Node, Value};

/// How many instructions may lie between a store and the record of its assignment.
const STORE_DISTANCE: usize = 8;

/// A `DILocation` in one copy of the code that it describes. Follow it outwards with [`Module::inlined_at`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DebugLocation<'m> {
    /// Its own `inlinedAt` knows nothing of what an edit has inlined.
    pub node: Node<'m>,
    site: Option<SiteId>,
}

/// A `#dbg_value`, `#dbg_declare` or `#dbg_assign`.
///
/// ```
/// use attributor_ir::{DebugOperand, DebugRole, Module};
///
/// let module = Module::parse(
///     "define void @f() !dbg !0 { #dbg_value(i8 -1, !1, !DIExpression(), !2) ret void, !dbg !2 }
///      !0 = distinct !DISubprogram(name: \"f\")
///      !1 = !DILocalVariable(name: \"x\", scope: !0)
///      !2 = !DILocation(line: 4, scope: !0)",
/// )?;
/// let f = module.global_named("f").unwrap();
/// let (body, record) = (module.body(f).unwrap(), &module.debug_records(f)[0]);
/// assert_eq!((record.role, record.operands[0]), (DebugRole::Value, DebugOperand::Bits { bits: 8, value: 255 }));
/// assert_eq!(module.debug_location(body, record.before), Some(record.location));
/// assert_eq!(module.inlined_at(body, record.location), None);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DebugRecord<'m> {
    /// The instruction that follows it.
    pub before: InstId,
    /// The `DILocalVariable`.
    pub variable: Node<'m>,
    /// Says which inlined copy of the variable is meant.
    pub location: DebugLocation<'m>,
    /// The `DIExpression`, which may name a fragment of the variable.
    pub expression: Node<'m>,
    /// None if the variable's value is lost.
    pub operands: Vec<DebugOperand>,
    /// What the operands are to the variable.
    pub role: DebugRole<'m>,
}

/// What the operands of a [`DebugRecord`] are to its variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugRole<'m> {
    /// They give its value from here on.
    Value,
    /// They give its address for all of its life.
    Address,
    /// With this `DIExpression`, they give the address at which it has just been stored.
    Stored(Node<'m>),
}

/// An operand of a [`DebugRecord`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugOperand {
    /// An instruction, a parameter or a global.
    Value(Value),
    /// An integer, a float or a null pointer.
    Bits {
        /// At most 64.
        bits: u32,
        /// Zero-extended.
        value: u64,
    },
}

/// Debug information for a code generator.
impl Module {
    /// Where `inst` was written. Without a place of its own, that is the call through which it was inlined.
    pub fn debug_location(&self, body: &Body, inst: InstId) -> Option<DebugLocation<'_>> {
        let site = body.provenance.as_ref().and_then(|provenance| provenance.sources[inst].site);
        self.located(body, self.inst_metadata(body, inst, "dbg"), site)
    }

    /// The call through which the code at `location` was inlined into `body`.
    pub fn inlined_at<'m>(&'m self, body: &Body, location: DebugLocation<'m>) -> Option<DebugLocation<'m>> {
        self.located(body, child(location.node, "inlinedAt"), location.site)
    }

    fn located<'m>(&'m self, body: &Body, node: Option<Node<'m>>, site: Option<SiteId>) -> Option<DebugLocation<'m>> {
        let outwards = |&(_, site): &(_, Option<SiteId>)| {
            let site = &body.provenance.as_ref()?.sites[site?];
            Some((self.location_of_site(site), site.within))
        };
        std::iter::successors(Some((node, site)), outwards)
            .find_map(|(node, site)| Some(DebugLocation { node: node?, site }))
    }

    /// The records about variables in the defined function `function`, in order.
    pub fn debug_records(&self, function: GlobalId) -> Vec<DebugRecord<'_>> {
        let Some(body) = self.body(function) else { return Vec::new() };
        let read = |(before, record): &(InstId, Record)| self.debug_record(body, *before, record);
        match &body.provenance {
            Some(provenance) => provenance.records.iter().filter_map(read).collect(),
            None => read_records(self, function, body).iter().filter_map(read).collect(),
        }
    }

    pub(crate) fn debug_record(&self, body: &Body, before: InstId, record: &Record) -> Option<DebugRecord<'_>> {
        let file = self.file_of(record.offset);
        let node = |text: Option<Cursor<'_>>| Node::read(file, file.cursor(text?.at()));
        let start = file.local(record.offset);
        let (mut parts, mut mentions) = (file.entries_at(start), record.mentions.iter());
        let mut operands = self.debug_operands(file, parts.next()?, &mut mentions);
        let (variable, expression) = (node(parts.next())?, node(parts.next())?);
        let mut role = match file.cursor(start + 1).peek_word() {
            b"dbg_value" | b"dbg_assign" => DebugRole::Value,
            b"dbg_declare" => DebugRole::Address,
            _ => return None,
        };
        let mut last = node(parts.next())?;
        if let Some(address) = parts.next() {
            let is_lost = matches!(mentions.as_slice(), [Mention::Lost]);
            let (address, offset) = (self.debug_operands(file, address, &mut mentions), node(parts.next())?);
            // While the memory exists, it may change without a record. It is right only if the store is still here.
            if let [DebugOperand::Value(pointer)] = address[..] {
                let earlier = body.insts_of(body.block_of(before)).next()?.index()..before.index();
                let mut makers = earlier.rev().take(STORE_DISTANCE).map(InstId::new).chain(pointer.as_inst());
                let is_stored = makers.any(|inst| self.assignment_of(body, inst) == Some(last));
                (operands, role) = if is_stored { (address, DebugRole::Stored(offset)) } else { (Vec::new(), role) };
            } else if is_lost {
                operands.clear();
            }
            last = node(parts.next())?;
        }
        if record.is_lost && role != DebugRole::Address {
            (operands, role) = (Vec::new(), DebugRole::Value);
        }
        let location = DebugLocation { node: last, site: record.site };
        Some(DebugRecord { before, variable, location, expression, operands, role })
    }

    /// Inlining drops the attachment, which may be used in one function only, but the store is still the same.
    fn assignment_of(&self, body: &Body, inst: InstId) -> Option<Node<'_>> {
        let (file, range) = self.inst_extent(body, inst);
        file.attachment(range.start, range.end, "DIAssignID")
    }

    /// All of the operands at `text`, or none if one is lost.
    fn debug_operands(
        &self,
        file: &SourceFile,
        text: Cursor<'_>,
        mentions: &mut std::slice::Iter<'_, Mention>,
    ) -> Vec<DebugOperand> {
        let mut read = |text| self.debug_operand(file, text, mentions);
        let all: Vec<_> =
            if text.peek() == b'!' { file.entries_at(text.at()).map(read).collect() } else { vec![read(text)] };
        all.into_iter().collect::<Option<_>>().unwrap_or_default()
    }

    fn debug_operand(
        &self,
        file: &SourceFile,
        text: Cursor<'_>,
        mentions: &mut std::slice::Iter<'_, Mention>,
    ) -> Option<DebugOperand> {
        let (ty, mut last, mut ahead) = (text.peek_word(), text, text);
        while !matches!(ahead.peek(), b',' | b')') && !ahead.is_at_end() {
            last = ahead;
            ahead.skip_tree().ok()?;
        }
        let width = || str::from_utf8(ty.strip_prefix(b"i")?).ok()?.parse().ok().filter(|bits| (1..=64).contains(bits));
        let (bits, value) = match (last.peek(), ty, last.peek_word()) {
            (b'%', ..) => match *mentions.next()? {
                Mention::Value(value) => return Some(DebugOperand::Value(value)),
                Mention::Int(value) => (width()?, value.into()),
                Mention::Lost => return None,
            },
            (b'@', ..) => return self.mentioned_global(file, last).map(|global| DebugOperand::Value(global.into())),
            (_, b"ptr", b"null") => (self.layout(crate::TypeId::PTR)?.size as u32 * 8, 0),
            (_, b"i1", word @ (b"true" | b"false")) => (1, (word == b"true").into()),
            (_, b"float", word) => (32, numbers::float(word, FloatKind::Single)?),
            (_, b"double", word) => (64, numbers::float(word, FloatKind::Double)?),
            (.., word) => match numbers::integer(word, width()?)? {
                Constant::Int(value) => (width()?, value),
                _ => return None,
            },
        };
        Some(DebugOperand::Bits { bits, value: value as u64 })
    }

    /// The global that `file` names at `text`, unless it has been renamed or replaced since.
    fn mentioned_global(&self, file: &SourceFile, mut text: Cursor<'_>) -> Option<GlobalId> {
        let Symbol::Name(name) = text.symbol(b'@').ok()? else { return None };
        let id = self.global_named(&name)?;
        let is_meant = match &self[id].kind {
            GlobalKind::Variable(variable) if variable.is_replaced => false,
            _ if self.is_as_written => true,
            _ => std::ptr::eq(self.file_of(self[id].offset), file),
        };
        is_meant.then_some(id)
    }

    /// The bytes of the variable `global` that have lost a store in an edit, in no order. A debugger must not show them.
    pub fn stale_bytes(&self, global: GlobalId) -> &[std::ops::Range<u64>] {
        if let GlobalKind::Variable(variable) = &self[global].kind { &variable.stale } else { &[] }
    }

    /// Each `DIGlobalVariableExpression` of the variable `global`, unless an edit has made it another object.
    pub fn debug_variables(&self, global: GlobalId) -> Vec<Node<'_>> {
        let mut found = Vec::new();
        if !matches!(&self[global].kind, GlobalKind::Variable(variable) if !variable.is_replaced) {
            return found;
        }
        let file = self.file_of(self[global].offset);
        let mut text = file.cursor(file.local(self[global].offset));
        // The next item starts with a keyword, or with a name and the second `=`.
        let mut has_name = false;
        while !text.is_at_end() && !matches!(text.peek_word(), b"define" | b"declare") {
            if text.peek() == b'=' && std::mem::replace(&mut has_name, true) {
                break;
            } else if text.eat_word("!dbg") {
                found.extend(Node::read(file, text));
            } else if text.skip_tree().is_err() {
                break;
            }
        }
        found
    }
}
