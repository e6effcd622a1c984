//! Gives each node of metadata its entry in a unit: types, namespaces, declarations and global variables.
//!
//! A unit has its own entry for all that it mentions, so that units can be written apart. An entry is made when it is
//! first mentioned and filled later, so that neither cycles nor long chains lead to recursion.

use std::collections::VecDeque;
use std::sync::LazyLock;

use attributor_ir::{GlobalId, Metadata, Node, SourceOffset};
use gimli::constants::*;
use gimli::write::{AttributeValue as Value, DwarfUnit, FileId, LineProgram, LineString, UnitEntryId};
use gimli::{Encoding, LineEncoding};
use rustc_hash::FxHashMap;

use super::globals::Globals;
use super::{LONGEST_CHAIN, child, children, scope_of, text};
use crate::plan::Plan;

/// The numbers of the tags, encodings and languages, which metadata spells out.
static KEYWORDS: LazyLock<FxHashMap<&str, u16>> = LazyLock::new(|| {
    let names = |n: u16| {
        [DwTag(n).static_string(), DwAte(n as u8).static_string().filter(|_| n < 256), DwLang(n).static_string()]
    };
    (0..0x100).chain(0x4100..0x4110).flat_map(|n| names(n).into_iter().flatten().map(move |name| (name, n))).collect()
});

pub fn keyword(text: &str) -> Option<u16> {
    KEYWORDS.get(text).copied().or_else(|| text.parse().ok())
}

fn string(node: Node<'_>, field: &str) -> Vec<u8> {
    node.field(field).map_or(Vec::new(), |value| without_zeros(&value))
}

pub fn without_zeros(value: &Metadata) -> Vec<u8> {
    if let Metadata::String(bytes) = value {
        bytes.iter().copied().filter(|&byte| byte != 0).collect()
    } else {
        Vec::new()
    }
}

/// The directory and the name of a `DIFile`.
fn path_of(file: Option<Node<'_>>) -> [Vec<u8>; 2] {
    let [directory, name] = ["directory", "filename"].map(|field| file.map_or(Vec::new(), |file| string(file, field)));
    [directory, if name.is_empty() { b"<unknown>".into() } else { name }]
}

/// GDB believes where a prologue ends only if this starts with `clang`, so a vendor's name goes after it.
fn producer(front_end: &[u8]) -> Vec<u8> {
    let (vendor, rest) = front_end.split_at(front_end.windows(6).position(|word| word == b"clang ").unwrap_or(0));
    let own = concat!("; attributor ", env!("CARGO_PKG_VERSION")).as_bytes();
    [rest, if vendor.is_empty() { b"" } else { b" from " }, vendor.trim_ascii_end(), own].concat()
}

/// Writes one compile unit.
pub struct Writer<'m> {
    pub plan: &'m Plan<'m>,
    pub dwarf: DwarfUnit,
    /// Entries that only name a symbol.
    pub callees: FxHashMap<GlobalId, UnitEntryId>,
    unit: Node<'m>,
    pub globals: &'m Globals<'m>,
    /// With how deep each lies.
    entries: FxHashMap<Node<'m>, (UnitEntryId, usize)>,
    unfilled: VecDeque<(UnitEntryId, Node<'m>)>,
    /// The first entry of each local variable, and whether it is the only one.
    pub locals: FxHashMap<Node<'m>, (UnitEntryId, bool)>,
    files: FxHashMap<Option<SourceOffset>, FileId>,
}

impl<'m> Writer<'m> {
    pub fn new(plan: &'m Plan<'m>, globals: &'m Globals<'m>, unit: Node<'m>, encoding: Encoding) -> Self {
        let ([directory, name], mut dwarf) = (path_of(child(unit, "file")), DwarfUnit::new(encoding));
        let producer = producer(&string(unit, "producer"));
        let is_cpp = text(unit, "sourceLanguageName").contains("plus_plus");
        let language =
            keyword(text(unit, "language")).map_or(if is_cpp { DW_LANG_C_plus_plus } else { DW_LANG_C }, DwLang);
        let root = dwarf.unit.get_mut(dwarf.unit.root());
        root.set(DW_AT_language, Value::Language(language));
        for (attribute, text) in [(DW_AT_producer, &producer), (DW_AT_name, &name), (DW_AT_comp_dir, &directory)] {
            root.set(attribute, Value::StringRef(dwarf.strings.add(&text[..])));
        }
        let [directory, name] = [directory, name].map(LineString::String);
        dwarf.unit.line_program = LineProgram::new(encoding, LineEncoding::default(), directory, None, name, None);
        let (callees, entries, unfilled, locals, files) = Default::default();
        Writer { plan, dwarf, callees, unit, globals, entries, unfilled, locals, files }
    }

    /// Adds what the unit lists, and all that is mentioned. Returns nothing if it has neither code nor data.
    pub fn finish(mut self) -> Option<DwarfUnit> {
        let mut has_contents = !self.entries.is_empty();
        for variable in children(self.unit, "globals").filter_map(|part| child(part, "var")) {
            let is_located = self.globals.location(self.plan.module, variable).is_some();
            let is_static = scope_of(variable).is_some_and(|scope| scope.kind() == "DISubprogram");
            // Of a public variable, another unit may have the copy that was kept.
            let is_elsewhere = || {
                let symbol = variable.field("linkageName").or(variable.field("name")).map(|it| without_zeros(&it));
                let (module, is_public) = (self.plan.module, text(variable, "isLocal") != "true");
                let kept = symbol.filter(|_| is_public).and_then(|it| module.global_named(it));
                let is_other = |part: &Node| child(*part, "var") != Some(variable);
                kept.is_some_and(|it| !module[it].is_defined_here() || module.debug_variables(it).iter().any(is_other))
            };
            if is_located || !(is_static || is_elsewhere()) {
                self.entry(variable);
            }
            has_contents |= is_located;
        }
        if !has_contents {
            return None;
        }
        for field in ["enums", "retainedTypes", "imports"] {
            children(self.unit, field).for_each(|node| self.mention(node));
        }
        while let Some((entry, node)) = self.unfilled.pop_front() {
            self.fill(entry, node);
        }
        Some(self.dwarf)
    }

    pub fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: Value) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    pub fn file(&mut self, file: Option<SourceOffset>) -> FileId {
        *self.files.entry(file).or_insert_with(|| {
            let [own, main] = [file.map(|file| self.plan.module.node_at(file)), child(self.unit, "file")].map(path_of);
            let whole = |[directory, name]: &[Vec<u8>; 2]| match name.starts_with(b"/") {
                true => name.clone(),
                false => [directory, &b"/"[..], name].concat(),
            };
            // Front ends spell the unit's own file in two ways.
            let [directory, name] = if whole(&own) == whole(&main) { main } else { own };
            let program = &mut self.dwarf.unit.line_program;
            let directory = match directory.is_empty() {
                true => program.default_directory(),
                false => program.add_directory(LineString::String(directory)),
            };
            program.add_file(LineString::String(name), directory, None)
        })
    }

    /// The one entry of `node`, within that of its scope.
    pub fn entry(&mut self, node: Node<'m>) -> UnitEntryId {
        let (mut missing, mut next, mut outer) = (Vec::new(), Some(node), (self.dwarf.unit.root(), 0));
        while let Some(node) = next.filter(|it| !matches!(it.kind(), "DIFile" | "DICompileUnit")) {
            if let Some(&known) = self.entries.get(&node) {
                outer = known;
                break;
            }
            // The definition of a member lies outside its class.
            let is_definition =
                matches!(node.kind(), "DISubprogram" | "DIGlobalVariable") && child(node, "declaration").is_some();
            missing.push(node);
            next = scope_of(node)
                .filter(|scope| !is_definition && missing.len() < LONGEST_CHAIN && !missing.contains(scope));
        }
        for node in missing.into_iter().rev() {
            let (parent, depth) = if outer.1 < LONGEST_CHAIN { outer } else { (self.dwarf.unit.root(), 0) };
            outer = (self.add(parent, node), depth + 1);
            self.entries.insert(node, outer);
        }
        outer.0
    }

    pub fn mention(&mut self, node: Node<'m>) {
        self.entry(node);
    }

    /// A new entry for `node`.
    pub fn add(&mut self, parent: UnitEntryId, node: Node<'m>) -> UnitEntryId {
        let written = |usual| keyword(text(node, "tag")).filter(|&tag| tag != 0).map_or(usual, DwTag);
        let tag = match node.kind() {
            "DISubprogram" => DW_TAG_subprogram,
            "DISubroutineType" => DW_TAG_subroutine_type,
            "DIGlobalVariable" => DW_TAG_variable,
            "DINamespace" => DW_TAG_namespace,
            "DIModule" => DW_TAG_module,
            "DISubrange" | "DISubrangeType" => DW_TAG_subrange_type,
            "DIEnumerator" => DW_TAG_enumerator,
            "DITemplateTypeParameter" => DW_TAG_template_type_parameter,
            "DITemplateValueParameter" => written(DW_TAG_template_value_parameter),
            "DIBasicType" => written(DW_TAG_base_type),
            _ => written(DW_TAG_unspecified_type),
        };
        let entry = self.dwarf.unit.add(parent, tag);
        self.unfilled.push_back((entry, node));
        entry
    }

    /// Each copy of a function describes its variables in full, so that it inherits none from a block that it lacks.
    pub fn add_local(&mut self, parent: UnitEntryId, node: Node<'m>, is_parameter: bool) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, if is_parameter { DW_TAG_formal_parameter } else { DW_TAG_variable });
        let &mut (first, _) = self.locals.entry(node).and_modify(|known| known.1 = false).or_insert((entry, true));
        if first == entry {
            self.fill(entry, node);
        } else {
            let attributes =
                Vec::from_iter(self.dwarf.unit.get(first).attrs().filter(|it| it.name() != DW_AT_location).cloned());
            attributes.into_iter().for_each(|each| self.set(entry, each.name(), each.get().clone()));
        }
        entry
    }
}
