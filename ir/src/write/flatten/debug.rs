//! Writes the attachments and the debug records of an edited body.
//!
//! They are copied from wherever they were read. Inlined code gets new locations, whose chains of `inlinedAt` go on to
//! the call. In a function without debug information, it has none either.

use std::io::Write;
use std::ops::Range;

use super::copier::Copier;
use super::edited::Printer;
use crate::debug_info::{LONGEST_CHAIN, child};
use crate::edit::provenance::{Mention, Record, SiteId, local_names};
use crate::text::Cursor;
use crate::{InstId, Node};

impl<'a> Printer<'a> {
    pub(super) fn write_attachments(&mut self, inst: InstId, out: &mut Vec<u8>) {
        let (names, body, source) = (self.names, self.body, self.provenance.sources[inst]);
        let (file, extent) = (names.file_of(body[inst].offset), names.module.inst_extent(body, inst).1);
        let (mut text, mut location, is_call) =
            (file.source.cursor(extent.start), None, body[inst].op.call().is_some());
        while let Some((kind, node)) = next_attachment(&mut text, extent.end) {
            let read = || Node::read(file.source, file.source.cursor(node.start));
            // The places of a loop's start and end must lie in the function that has it.
            let has_places = || {
                read().is_some_and(|node| {
                    node.operands().any(|it| it.as_node().is_some_and(|it| it.kind() == "DILocation"))
                })
            };
            if kind == b"dbg" && source.site.is_some() {
                location = read();
            } else if source.kept.has(kind, body[inst].flags)
                && !(kind == b"llvm.loop" && source.site.is_some() && has_places())
            {
                location = location.or_else(|| read().filter(|_| kind == b"dbg"));
                out.extend([b", !", kind, b" "].concat());
                Copier::new(names, file, out).unparsed(node);
            }
        }
        let number = match (source.site, location) {
            _ if self.subprogram.is_none() => None,
            (Some(site), Some(location)) => Some(self.inlined_location(location, site)),
            (Some(site), None) => Some(self.site_location(site)),
            // A call that could be inlined must have a place.
            (None, None) if is_call => Some(self.nowhere()),
            (None, _) => None,
        };
        number.into_iter().for_each(|number| _ = write!(out, ", !dbg !{number}"));
    }

    pub(super) fn write_record(&mut self, record: &Record, out: &mut Vec<u8>) {
        let (names, file) = (self.names, self.names.file_of(record.offset));
        let mut text = file.source.cursor(file.source.local(record.offset) + 1);
        let (mut kind, mut operands) = (text.word(), Vec::<Range<usize>>::new());
        while text.eat(b'(') || text.eat(b',') {
            let start = text.at();
            _ = text.skip_operand();
            operands.push(start..text.at());
        }
        let mut location = None;
        let is_in_memory = operands.get(4).is_some_and(|it| !local_names(&file.source.text, it.clone()).is_empty());
        // While a variable is in memory, it may change without a record.
        let is_untold = is_in_memory && (record.site.is_some() || matches!(record.mentions[..], [.., Mention::Lost]));
        let is_lost = (record.is_lost || is_untold) && kind != b"dbg_declare";
        // An assignment's id may be used in one function only.
        if operands.len() == 7 && (is_lost || record.site.is_some()) {
            kind = b"dbg_value";
            operands.drain(3..6);
        }
        if let Some(site) = record.site {
            let own = operands.pop().and_then(|last| Node::read(file.source, file.source.cursor(last.start)));
            let (Some(own), Some(_)) = (own, self.subprogram) else { return };
            location = Some(self.inlined_location(own, site));
        }
        out.extend([b"    #", kind, b"("].concat());
        let mut mentions = record.mentions.iter();
        for (position, operand) in operands.into_iter().enumerate() {
            if position == 0 && is_lost {
                let count = file.source.entries_at(operand.start).count();
                _ = match file.source.text[operand].starts_with(b"!DIArgList") {
                    true => write!(out, "!DIArgList({})", vec!["i1 poison"; count].join(", ")),
                    false => write!(out, "i1 poison"),
                };
                continue;
            }
            out.extend_from_slice(if position == 0 { b"" } else { b", " });
            let mut copied = operand.start;
            for name in local_names(&file.source.text, operand.clone()) {
                Copier::new(names, file, out).unparsed(copied..name.start);
                _ = match mentions.next() {
                    Some(&Mention::Value(value)) => write!(out, " {}", self.value(value)),
                    Some(Mention::Int(bits)) => write!(out, " {bits}"),
                    Some(Mention::Lost) | None => write!(out, " poison"),
                };
                copied = name.end;
            }
            Copier::new(names, file, out).unparsed(copied..operand.end);
        }
        location.into_iter().for_each(|number| _ = write!(out, ", !{number}"));
        out.extend_from_slice(b")\n");
    }

    /// The node for `location` of the callee's code, as inlined at `site`.
    fn inlined_location(&mut self, location: Node<'a>, site: SiteId) -> u64 {
        let chain = std::iter::successors(Some(location), |&inner| child(inner, "inlinedAt")).take(LONGEST_CHAIN);
        let unwritten: Vec<_> = chain.take_while(|&node| !self.location_nodes.contains_key(&(node, site))).collect();
        let known = unwritten.last().map_or(Some(location), |&outermost| child(outermost, "inlinedAt"));
        let known = known.and_then(|node| self.location_nodes.get(&(node, site)).copied());
        let mut outer = known.unwrap_or_else(|| self.site_location(site));
        for node in unwritten.into_iter().rev() {
            outer = self.add_location(node, Some(outer), node != location);
            self.location_nodes.insert((node, site), outer);
        }
        outer
    }

    /// The node for the call that `site` was. It is distinct, so that two calls on one line stay apart.
    fn site_location(&mut self, id: SiteId) -> u64 {
        if let Some(&number) = self.site_nodes.get(&id) {
            return number;
        }
        let site = &self.provenance.sites[id];
        let number = match (self.names.module.location_of_site(site), site.within) {
            (Some(own), within) => {
                let outer = within.map(|within| match child(own, "inlinedAt") {
                    Some(outer) => self.inlined_location(outer, within),
                    None => self.site_location(within),
                });
                self.add_location(own, outer, true)
            }
            (None, Some(within)) => self.site_location(within),
            (None, None) => self.nowhere(),
        };
        self.site_nodes.insert(id, number);
        number
    }

    /// A copy of `location`, inlined at `outer` if that is given, and otherwise where it was.
    fn add_location(&mut self, location: Node<'_>, outer: Option<u64>, is_distinct: bool) -> u64 {
        let file = self.names.file_of(location.offset());
        let mut text = Vec::from(if is_distinct { "distinct !DILocation(" } else { "!DILocation(" });
        for mut field in location.entries().filter(|field| outer.is_none() || field.peek_word() != b"inlinedAt") {
            text.extend_from_slice(if text.ends_with(b"(") { b"" } else { b", " });
            let start = field.at();
            _ = field.skip_operand();
            Copier::new(self.names, file, &mut text).unparsed(start..field.at());
        }
        outer.into_iter().for_each(|outer| _ = write!(text, ", inlinedAt: !{outer}"));
        text.push(b')');
        self.appendix.add_node(&text)
    }

    /// Line 0 of the function.
    fn nowhere(&mut self) -> u64 {
        let (names, spelling) = (self.names, &self.body.spelling);
        let (file, mut text) =
            (names.file_of(names.module[self.function].offset), Vec::from("!DILocation(line: 0, scope: "));
        let mut header = file.source.cursor(spelling.function_attrs.range().end);
        while let Some((kind, node)) = next_attachment(&mut header, spelling.braces.range().start) {
            if kind == b"dbg" {
                Copier::new(names, file, &mut text).unparsed(node);
            }
        }
        text.push(b')');
        self.appendix.add_node(&text)
    }
}

/// The kind of the next attachment before `end` that is not nested, and where its node is named or written out.
fn next_attachment<'t>(text: &mut Cursor<'t>, end: usize) -> Option<(&'t [u8], Range<usize>)> {
    while text.at() < end && text.peek() != b'!' {
        text.skip_tree().ok()?;
    }
    let kind = (text.at() < end).then(|| text.metadata_name().ok())??;
    let start = text.at();
    if text.eat_digits(1).is_none() {
        text.skip_node(|_, _| Ok(())).ok()?;
    }
    Some((kind, start..text.at()))
}
