//! Writes the code of a compile unit: its line table, and the entries of its functions, scopes and local variables.
//!
//! Both ends of each range of code are relocated, so what a linker discards becomes empty. With a length it would
//! cover the first bytes of memory, where firmware has its code.

use std::ops::Range;

use attributor_ir::{CallingConv, GlobalId, IdVec, Node, SourceOffset, TypeId};
use gimli::write::{
    self as dwarf, AttributeValue as Value, Expression, Location, LocationList, RangeList, UnitEntryId,
};
use rustc_hash::FxHashMap;

use super::entries::Writer;
use super::expression::Cell;
use super::moments::Call;
use super::ranges::{Body, Described, Located};
use super::sections::SymbolKind;
use super::source::ScopeId;
use super::{child, children, text};
use crate::plan::{Plan, names};

impl Writer<'_> {
    /// `members` are the unit's own among `routines`.
    pub fn add_functions(&mut self, routines: &[Described], members: &[usize]) {
        let bodies = || members.iter().filter_map(|&index| Some((index, routines[index].body.as_ref()?)));
        let mut copies = FxHashMap::<SourceOffset, u32>::default();
        for (_, body) in bodies() {
            for (_, scope) in body.scopes.iter().filter(|(id, _)| !body.ranges[*id].is_empty()) {
                // What has been inlined needs an entry without code, as if it had several copies.
                *copies.entry(scope.node).or_default() += 1 + u32::from(scope.call.is_some());
            }
        }
        for (index, body) in bodies() {
            self.add_lines(index, &routines[index], body);
            self.add_function(index, &routines[index], body, &copies);
        }
        let all: Vec<_> = members.iter().map(|&index| code_range(index, &(0..routines[index].size))).collect();
        if !all.is_empty() {
            let (root, ranges) = (self.dwarf.unit.root(), self.dwarf.unit.ranges.add(RangeList(all)));
            self.set(root, gimli::DW_AT_low_pc, Value::Address(dwarf::Address::Constant(0)));
            self.set(root, gimli::DW_AT_ranges, Value::RangeListRef(ranges));
        }
    }

    fn add_lines(&mut self, index: usize, routine: &Described, body: &Body) {
        let mut base = None;
        let mut advance = |program: &mut dwarf::LineProgram, offset: u32| {
            if base.is_none_or(|base| base != offset && !routine.is_exact) {
                program.set_address(address(index, offset));
                base = Some(offset);
            }
            u64::from(offset - base.unwrap_or(0))
        };
        for row in &body.rows {
            let file = self.file(row.line.file);
            let program = &mut self.dwarf.unit.line_program;
            let address_offset = advance(program, row.offset);
            let next = program.row();
            (next.address_offset, next.file) = (address_offset, file);
            (next.line, next.column) = (row.line.number.into(), row.line.column.into());
            (next.is_statement, next.prologue_end) = (row.is_statement, row.ends_prologue);
            program.generate_row();
        }
        let end = advance(&mut self.dwarf.unit.line_program, routine.size);
        self.dwarf.unit.line_program.end_sequence(end);
    }

    fn add_function(&mut self, index: usize, routine: &Described, body: &Body, copies: &FxHashMap<SourceOffset, u32>) {
        let (module, root) = (self.plan.module, self.dwarf.unit.root());
        let (mut entries, mut variables) = (IdVec::<ScopeId, UnitEntryId>::default(), body.variables.iter().peekable());
        for (id, scope) in body.scopes.iter() {
            let (node, parent) = (module.node_at(scope.node), scope.parent.map_or(root, |parent| entries[parent]));
            let is_block = scope.parent.is_some() && scope.call.is_none();
            if body.ranges[id].is_empty() || (is_block && variables.peek().is_none_or(|next| next.0.scope != id)) {
                entries.push(parent);
                continue;
            }
            let entry = match scope.call {
                None if is_block => self.dwarf.unit.add(parent, gimli::DW_TAG_lexical_block),
                None if copies[&scope.node] == 1 => self.entry(node),
                call => {
                    let tag = if call.is_some() { gimli::DW_TAG_inlined_subroutine } else { gimli::DW_TAG_subprogram };
                    let (origin, entry) = (self.entry(node), self.dwarf.unit.add(parent, tag));
                    self.set(origin, gimli::DW_AT_inline, Value::Inline(gimli::DW_INL_inlined));
                    self.set(entry, gimli::DW_AT_abstract_origin, Value::UnitRef(origin));
                    entry
                }
            };
            entries.push(entry);
            self.set_code(entry, index, &body.ranges[id]);
            if let Some(call) = scope.call {
                let file = Value::FileIndex(Some(self.file(call.file)));
                self.set(entry, gimli::DW_AT_call_file, file);
                self.set(entry, gimli::DW_AT_call_line, Value::Udata(call.number.into()));
                self.set(entry, gimli::DW_AT_call_column, Value::Udata(call.column.into()));
            }
            while let Some((variable, locations)) = variables.next_if(|next| next.0.scope == id) {
                let local = self.add_local(entry, module.node_at(variable.node), variable.position.is_some());
                self.set_location(local, index, routine, locations);
            }
        }
        let (entry, function) = (entries[ScopeId::FUNCTION], routine.routine.function);
        // LLVM's verifier accepts a call only directly within its function.
        body.calls.iter().for_each(|(offset, call)| self.add_call(entry, address(index, *offset), call));
        let complete = self.either(gimli::DW_AT_GNU_all_tail_call_sites, gimli::DW_AT_call_all_tail_calls);
        self.set(entry, complete, Value::FlagPresent);
        let mut base = Expression::new();
        base.op(gimli::DW_OP_call_frame_cfa);
        self.set(entry, gimli::DW_AT_frame_base, Value::Exprloc(base));
        if module.signature(module[function].value_type).variadic {
            self.dwarf.unit.add(entry, gimli::DW_TAG_unspecified_parameters);
        }
        if !is_called_as_declared(self.plan, function, module.node_at(body.scopes[ScopeId::FUNCTION].node)) {
            self.set(entry, gimli::DW_AT_calling_convention, Value::CallingConvention(gimli::DW_CC_nocall));
        }
    }

    /// What was an extension before DWARF 5, or else its standard form.
    fn either<T>(&self, extension: T, standard: T) -> T {
        if self.dwarf.unit.version() < 5 { extension } else { standard }
    }

    /// With this, a debugger finds the parameters that the callee no longer has.
    fn add_call(&mut self, caller: UnitEntryId, end: dwarf::Address, call: &Option<Call>) {
        use gimli::constants::*;
        let site = self.dwarf.unit.add(caller, self.either(DW_TAG_GNU_call_site, DW_TAG_call_site));
        self.set(site, self.either(DW_AT_low_pc, DW_AT_call_return_pc), Value::Address(end));
        let Some(Call { callee, arguments }) = call else {
            return self.set(site, self.either(DW_AT_GNU_tail_call, DW_AT_call_tail_call), Value::FlagPresent);
        };
        let callee = *self.callees.entry(*callee).or_insert_with(|| {
            let mut name = names::of(&self.plan.module[*callee]).into_owned();
            name.retain(|&byte| byte != 0);
            let (name, unit) = (self.dwarf.strings.add(name), &mut self.dwarf.unit);
            let entry = unit.add(unit.root(), DW_TAG_subprogram);
            unit.get_mut(entry).set(DW_AT_linkage_name, Value::StringRef(name));
            unit.get_mut(entry).set(DW_AT_declaration, Value::FlagPresent);
            entry
        });
        self.set(site, self.either(DW_AT_abstract_origin, DW_AT_call_origin), Value::UnitRef(callee));
        for &(reg, cell) in arguments {
            let (tag, mut value) =
                (self.either(DW_TAG_GNU_call_site_parameter, DW_TAG_call_site_parameter), Expression::new());
            let argument = self.dwarf.unit.add(site, tag);
            cell.push(&mut value);
            self.set(argument, DW_AT_location, Value::Exprloc(Cell::Reg(reg).location()));
            self.set(argument, self.either(DW_AT_GNU_call_site_value, DW_AT_call_value), Value::Exprloc(value));
        }
    }

    fn set_code(&mut self, entry: UnitEntryId, index: usize, ranges: &[Range<u32>]) {
        if let [only] = ranges {
            self.set(entry, gimli::DW_AT_low_pc, Value::Address(address(index, only.start)));
            return self.set(entry, gimli::DW_AT_high_pc, Value::Address(address(index, only.end)));
        }
        let list = self.dwarf.unit.ranges.add(RangeList(ranges.iter().map(|range| code_range(index, range)).collect()));
        self.set(entry, gimli::DW_AT_ranges, Value::RangeListRef(list));
    }

    fn set_location(&mut self, entry: UnitEntryId, index: usize, routine: &Described, all: &[Located]) {
        let item = |(range, data): (Range<u32>, _)| match routine.is_exact {
            true => Location::OffsetPair { begin: range.start.into(), end: range.end.into(), data },
            false => Location::StartEnd { begin: address(index, range.start), end: address(index, range.end), data },
        };
        let value = match all {
            [] => return,
            [(range, only)] if *range == (0..routine.size) => Value::Exprloc(only.clone()),
            _ => {
                let base = routine.is_exact.then_some(Location::BaseAddress { address: address(index, 0) });
                let list = LocationList(base.into_iter().chain(all.iter().cloned().map(item)).collect());
                Value::LocationListRef(self.dwarf.unit.locations.add(list))
            }
        };
        self.set(entry, gimli::DW_AT_location, value);
    }
}

fn address(routine: usize, offset: u32) -> dwarf::Address {
    SymbolKind::Code.address(routine, offset.into())
}

fn code_range(routine: usize, range: &Range<u32>) -> dwarf::Range {
    dwarf::Range::StartEnd { begin: address(routine, range.start), end: address(routine, range.end) }
}

/// Whether a debugger may call `function`, and look for its result in the usual place.
fn is_called_as_declared(plan: &Plan, function: GlobalId, subprogram: Node<'_>) -> bool {
    let (module, declared) = (plan.module, child(subprogram, "type"));
    let (Some(header), actual) = (module[function].as_function(), module.signature(module[function].value_type)) else {
        return false;
    };
    let usual = plan.public_convention(CallingConv::C, actual).ok();
    // A result counts alike whether it comes back in registers or through a parameter.
    let types = declared.into_iter().flat_map(|declared| children(declared, "types"));
    let has_lost_some = actual.params.len() + usize::from(actual.ret != TypeId::VOID) < types.count();
    let is_rewritten = module[function].linkage.is_local() && has_lost_some;
    plan.convention_of(function, header).ok() == usual
        && !(is_rewritten || declared.is_some_and(|declared| text(declared, "cc") == "DW_CC_nocall"))
}
