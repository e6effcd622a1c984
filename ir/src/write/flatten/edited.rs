//! Writes the signature and the body of a function that has been edited, from the tables.
//!
//! Values and blocks keep the names that they were read with, as far as those stay distinct. The rest are numbered.

use std::io::Write;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::names::{Namer, Names};
use crate::edit::provenance::{Kept, Provenance, SiteId};
use crate::spelling::Label;
use crate::text::{Symbol, quote};
use crate::{AttrSetId, BlockId, Body, GlobalId, Id, IdVec, InstId, Node, Operand, TypeId, Value};

/// The attribute groups and the metadata nodes that edited functions add to the text.
pub(super) struct Appendix {
    /// The braces of each.
    pub(super) groups: IndexSet<Vec<u8>>,
    group_of: FxHashMap<AttrSetId, Option<usize>>,
    pub(super) nodes: Vec<u8>,
    pub(super) next_node: u64,
}

impl Appendix {
    pub(super) fn new(names: &Names<'_>) -> Self {
        let groups = names.attr_groups.clone();
        Self { groups, group_of: FxHashMap::default(), nodes: Vec::new(), next_node: names.node_count }
    }

    /// ` #N` for the function attributes `set`, unless there are none.
    pub(super) fn group(&mut self, names: &Names<'_>, set: AttrSetId) -> String {
        let number = self.group_of.entry(set).or_insert_with(|| {
            let attrs = Some(names.function_attrs(&names.module[set])).filter(|attrs| !attrs.is_empty())?;
            Some(self.groups.insert_full(format!("{{{attrs} }}").into_bytes()).0)
        });
        number.map_or_else(String::new, |number| format!(" #{number}"))
    }

    pub(super) fn add_node(&mut self, text: &[u8]) -> u64 {
        _ = write!(self.nodes, "!{} = ", self.next_node);
        self.nodes.extend(text.iter().chain(b"\n"));
        self.next_node += 1;
        self.next_node - 1
    }
}

pub(super) struct Printer<'a> {
    pub(super) names: &'a Names<'a>,
    pub(super) appendix: &'a mut Appendix,
    pub(super) function: GlobalId,
    pub(super) body: &'a Body,
    pub(super) provenance: &'a Provenance,
    pub(super) subprogram: Option<Node<'a>>,
    /// The nodes that have been added for each inlined call, and for each location within one.
    pub(super) site_nodes: FxHashMap<SiteId, u64>,
    pub(super) location_nodes: FxHashMap<(Node<'a>, SiteId), u64>,
    /// Each with its `%`; empty for an instruction without a result.
    params: Vec<String>,
    insts: IdVec<InstId, String>,
    pub(super) blocks: IdVec<BlockId, String>,
}

impl<'a> Printer<'a> {
    /// Nothing unless `function` has been edited.
    pub(super) fn new(names: &'a Names<'a>, appendix: &'a mut Appendix, function: GlobalId) -> Option<Self> {
        let body = names.module.body(function)?;
        let mut printer = Self {
            names,
            appendix,
            function,
            body,
            provenance: body.provenance.as_deref()?,
            subprogram: names.module.function_metadata(function, "dbg"),
            site_nodes: FxHashMap::default(),
            location_nodes: FxHashMap::default(),
            params: Vec::new(),
            insts: IdVec::default(),
            blocks: IdVec::default(),
        };
        printer.name_locals();
        Some(printer)
    }

    fn name_locals(&mut self) {
        let (module, body) = (self.names.module, self.body);
        let (mut namer, mut numbers) = (Namer::default(), 0..);
        let mut addressed = IdVec::filled(None, body.blocks().len());
        for &block in self.names.addressed.get(&self.function).into_iter().flatten() {
            let label = self.names.addressed_label(self.function, block);
            namer.claim(&label.as_bytes()[1..]);
            addressed[block] = Some(label);
        }
        let mut name = |symbol: Option<Symbol<'_>>| match symbol {
            Some(Symbol::Name(name)) => format!("%{}", quote(&namer.claim(&name))),
            _ => format!("%{}", numbers.next().unwrap_or(0)),
        };
        let of_label = |label: Label| Some(label.symbol(&module.file_of(module[self.function].offset).text));
        self.params = body.spelling.params.iter().map(|param| name(of_label(param.label))).collect();
        for block in body.blocks() {
            self.blocks.push(addressed[block].take().unwrap_or_else(|| name(of_label(body.spelling.blocks[block]))));
            for inst in body.insts_of(block) {
                let (file, is_own) =
                    (module.file_of(body[inst].offset), self.provenance.sources[inst].kept > Kept::Location);
                let symbol = file.cursor(file.local(body[inst].offset)).symbol(b'%').ok().filter(|_| is_own);
                self.insts.push(if body[inst].ty == TypeId::VOID { String::new() } else { name(symbol) });
            }
        }
    }

    pub(super) fn value(&self, value: Value) -> String {
        match value.kind() {
            Operand::Inst(inst) => self.insts[inst].clone(),
            Operand::Arg(position) => self.params[position as usize].clone(),
            Operand::Global(_) | Operand::Const(_) => self.names.constant(value),
        }
    }

    pub(super) fn type_of(&self, value: Value) -> String {
        self.names.ty(self.names.module.type_of(self.function, value))
    }

    pub(super) fn typed(&self, value: Value) -> String {
        format!("{} {}", self.type_of(value), self.value(value))
    }

    /// From the attributes of the result up to the end of the parameters.
    pub(super) fn signature(&self) -> String {
        let (names, global) = (self.names, &self.names.module[self.function]);
        let attrs = &names.module[global.as_function().expect("it has a body").attrs];
        let signature = names.module.signature(global.value_type);
        let param = |(position, &ty): (usize, &TypeId)| {
            format!(
                "{}{} {}",
                names.ty(ty),
                names.value_attrs(&names.module[attrs.param(position)]),
                self.params[position]
            )
        };
        let params = signature.params.iter().enumerate().map(param).chain(signature.variadic.then(|| "...".into()));
        let (ret_attrs, ret) = (names.value_attrs(&names.module[attrs.ret]), names.ty(signature.ret));
        format!("{ret_attrs} {ret} {}({})", names.globals[self.function], Vec::from_iter(params).join(", "))
    }

    /// The function's own attributes.
    pub(super) fn attrs(&mut self) -> String {
        let module = self.names.module;
        let set = module[module[self.function].as_function().expect("it has a body").attrs].function;
        let align = module[set].align.map_or_else(String::new, |align| format!(" align {}", align.bytes()));
        self.appendix.group(self.names, set) + &align
    }

    /// The braces, and all in them.
    pub(super) fn write_body(&mut self, out: &mut Vec<u8>) {
        let mut records = self.provenance.records.iter().peekable();
        out.push(b'{');
        for block in self.body.blocks() {
            // LLVM leaves out the number of the entry.
            if block.index() > 0 || !self.blocks[block].as_bytes()[1].is_ascii_digit() {
                _ = write!(out, "\n{}:", &self.blocks[block][1..]);
            }
            out.push(b'\n');
            for inst in self.body.insts_of(block) {
                while let Some((_, record)) = records.next_if(|entry| entry.0 == inst) {
                    self.write_record(record, out);
                }
                let result = &self.insts[inst];
                _ = write!(out, "  {result}{}", if result.is_empty() { "" } else { " = " });
                self.write_op(inst, out);
                self.write_attachments(inst, out);
                out.push(b'\n');
            }
        }
        out.push(b'}');
    }
}
