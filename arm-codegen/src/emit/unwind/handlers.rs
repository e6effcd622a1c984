//! The table from which C++'s and Rust's personality routines learn where each call unwinds to.
//!
//! It has a header, the call sites, the actions, the types in reverse, and the filters. A call site leads to a chain
//! of actions, and an action holds a selector: positive for a type, negative for a filter, zero for a cleanup.

use attributor_ir::{GlobalId, Id, Module};
use rustc_hash::FxHashMap;

use super::{push_signed, push_unsigned};
use crate::emit::chunk::{Chunk, Relocation};
use crate::emit::function::{CallRange, Layout};
use crate::emit::names;
use crate::emit::text::{Text, directive};
use crate::mir::{Handler, Handlers, Label, Symbol, Unwind};

// How a field is encoded.
const OMITTED: u8 = 0xff;
const POINTER: u8 = 0x00;
const UNSIGNED_LEB: u8 = 0x01;

pub struct HandlerTable<'a> {
    layout: &'a Layout,
    /// For each landing pad, one more than the offset of its first action; 0 if it only cleans up.
    first_actions: FxHashMap<Label, u32>,
    actions: Vec<u8>,
    types: &'a [Option<GlobalId>],
    /// Lists of types, each ended by a null.
    filters: Vec<Option<GlobalId>>,
}

impl<'a> HandlerTable<'a> {
    pub fn of(layout: &'a Layout, unwind: &'a Unwind) -> Self {
        let mut table = HandlerTable {
            layout,
            first_actions: FxHashMap::default(),
            actions: Vec::new(),
            types: &unwind.type_infos,
            filters: Vec::new(),
        };
        let mut chains = FxHashMap::default();
        for (pad, handlers) in &unwind.pads {
            let first_action = *chains.entry(handlers).or_insert_with(|| table.add_chain(handlers));
            table.first_actions.insert(*pad, first_action);
        }
        table
    }

    fn add_chain(&mut self, handlers: &Handlers) -> u32 {
        if handlers.clauses.is_empty() {
            return 0;
        }
        let mut selectors: Vec<_> = handlers.clauses.iter().map(|clause| self.selector(clause)).collect();
        selectors.extend(handlers.is_cleanup.then_some(0));
        let first_action = self.actions.len() as u32 + 1;
        for (index, &selector) in selectors.iter().enumerate() {
            push_signed(&mut self.actions, selector);
            // The distance to the next action, which follows at once.
            self.actions.push((index + 1 < selectors.len()).into());
        }
        first_action
    }

    fn selector(&mut self, clause: &Handler) -> i32 {
        match clause {
            Handler::Catch(selector) => selector.cast_signed(),
            Handler::Filter(allowed) => {
                let start = self.filters.len() as i32;
                self.filters.extend(allowed.iter().map(|&selector| self.types[selector as usize - 1]).chain([None]));
                -1 - start
            }
        }
    }

    fn has_types(&self) -> bool {
        !self.types.is_empty() || !self.filters.is_empty()
    }

    fn action_of(&self, range: &CallRange) -> u32 {
        range.pad.map_or(0, |pad| self.first_actions[&pad])
    }

    pub fn encode(&self, chunk: &mut Chunk) {
        let mut sites = Vec::new();
        let mut start = 0;
        for range in &self.layout.call_ranges {
            let end = self.layout.offset_of(range.end);
            let pad = range.pad.map_or(0, |pad| self.layout.offset_of(pad));
            [start, end - start, pad, self.action_of(range)]
                .into_iter()
                .for_each(|field| push_unsigned(&mut sites, field));
            start = end;
        }
        let mut body = vec![UNSIGNED_LEB];
        push_unsigned(&mut body, sites.len() as u32);
        body.extend(sites.iter().chain(&self.actions));

        chunk.bytes.extend([OMITTED, if self.has_types() { POINTER } else { OMITTED }]);
        if self.has_types() {
            // The distance to the end of the types depends on their alignment, and so on its own length. Padding it
            // out with empty digits to whatever length aligns them breaks the circle.
            push_unsigned(&mut chunk.bytes, (body.len() + 4 * self.types.len()) as u32);
            while !(chunk.bytes.len() + body.len()).is_multiple_of(4) {
                *chunk.bytes.last_mut().expect("the distance has a digit") |= 0x80;
                chunk.bytes.push(0);
            }
        }
        chunk.bytes.extend(body);
        chunk.pad_to(4);
        for entry in self.types.iter().rev().chain(&self.filters) {
            match *entry {
                Some(type_info) => chunk.push_word(Relocation::TypeInfo, Symbol::Global(type_info).into(), 0),
                None => chunk.bytes.extend([0; 4]),
            }
        }
    }

    pub fn print(&self, module: &Module, out: &mut Text) {
        let function = self.layout.function();
        let mark = |name| format!(".L{name}{}", function.index());
        let (header_end, sites, sites_end, types_end) = (mark("head"), mark("sites"), mark("actions"), mark("types"));
        directive!(out, ".byte\t{OMITTED:#x}, {:#x}", if self.has_types() { POINTER } else { OMITTED });
        if self.has_types() {
            directive!(out, ".uleb128\t{types_end}-{header_end}");
            out.label(header_end);
        }
        directive!(out, ".byte\t{UNSIGNED_LEB:#x}");
        directive!(out, ".uleb128\t{sites_end}-{sites}");
        out.label(sites);
        let origin = names::start(function).to_string();
        let mut start = origin.clone();
        for range in &self.layout.call_ranges {
            let end = names::label(self.layout.listing.routine(), range.end).to_string();
            let pad = range
                .pad
                .map_or("0".into(), |pad| format!("{}-{origin}", names::label(self.layout.listing.routine(), pad)));
            directive!(out, ".uleb128\t{start}-{origin}, {end}-{start}, {pad}, {}", self.action_of(range));
            start = end;
        }
        out.label(sites_end);
        out.data(&self.actions);
        directive!(out, ".p2align\t2");
        self.types.iter().rev().for_each(|&entry| print_type(module, entry, out));
        out.label(types_end);
        self.filters.iter().for_each(|&entry| print_type(module, entry, out));
    }
}

fn print_type(module: &Module, entry: Option<GlobalId>, out: &mut Text) {
    let Some(type_info) = entry.map(Symbol::Global) else { return directive!(out, ".word\t0") };
    out.mention_with(type_info, Relocation::TypeInfo);
    directive!(out, ".word\t{}{}", names::symbol(module, type_info), Relocation::TypeInfo.operator());
}
