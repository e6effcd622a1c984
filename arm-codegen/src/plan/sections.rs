//! Decides which section each function and variable goes into.

use attributor_ir::{
    Body, ComdatId, ComdatKind, Constant, Global, GlobalId, GlobalKind, Id, IdVec, Module, Operand, Value, define_id,
};
use indexmap::IndexMap;
use object::elf::{self, SectionFlags, SectionType};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::clusters::{self, Membership};
use super::names;
use crate::Options;
use crate::mir::{Routine, Symbol};
use crate::target::{Isa, Target};

/// A Thumb call reaches 16 MB and linkers put veneers only between sections, so `.text` is cut after this many IR
/// instructions. That allows 32 bytes for each, about ten times the usual.
const INSTRUCTIONS_PER_SECTION: usize = 1 << 19;

define_id! {
    /// A section of code or data.
    pub struct SectionId;
}

/// Where the functions go.
pub struct Sections {
    pub table: SectionTable,
    homes: IdVec<GlobalId, Option<Home>>,
    /// What `llvm.used` keeps from the linker's garbage collection.
    retained: FxHashSet<GlobalId>,
    clusters: IdVec<GlobalId, Option<Membership>>,
    separates_functions: bool,
    separates_data: bool,
}

#[derive(Clone, Copy)]
struct Home {
    section: SectionId,
    isa: Isa,
    /// Whether the name is certain to mean this body.
    is_final: bool,
}

impl Sections {
    pub fn plan(module: &Module, target: &Target, options: &Options) -> Sections {
        let bodies: Vec<_> = module.globals().filter_map(|id| Some((id, emitted_body(module, id)?))).collect();
        let retained = retained(module);
        let mut sections = Sections {
            table: SectionTable::default(),
            homes: IdVec::filled(None, module.globals().len()),
            clusters: clusters::plan(module, target, options, &retained),
            retained,
            separates_functions: options.function_sections,
            separates_data: options.data_sections,
        };
        let mut shared_instructions = 0;
        for (function, body) in bodies {
            let global = &module[function];
            let mut request = sections.request(module, function, Kind::Code);
            if global.section.is_none() && request.name == b".text" {
                if let part @ 1.. = shared_instructions / INSTRUCTIONS_PER_SECTION {
                    request.name.extend_from_slice(format!(".part-{part}").as_bytes());
                }
                shared_instructions += body.insts().len();
            }
            sections.homes[function] = Some(Home {
                section: sections.table.add(request),
                isa: target.isa_of(function),
                is_final: target.binds_exactly(module, function),
            });
        }
        sections
    }

    /// Whether a call or tail call needs no relocation, so that no linker can route it through a veneer.
    pub fn resolves_branch(&self, caller: GlobalId, callee: GlobalId) -> bool {
        let (Some(from), Some(to)) = (self.homes[caller], self.homes[callee]) else { return false };
        to.is_final && (from.section, from.isa) == (to.section, to.isa)
    }

    /// The same for a branch to any symbol, from a function or from a fragment of it.
    pub fn resolves(&self, caller: GlobalId, callee: Symbol) -> bool {
        match callee {
            Symbol::Global(callee) => self.resolves_branch(caller, callee),
            Symbol::Fragment(_) => !self.separates_functions,
            _ => false,
        }
    }

    /// The cluster that `variable` lies in, if any.
    pub fn membership(&self, variable: GlobalId) -> Option<Membership> {
        self.clusters[variable]
    }

    fn of_function(&self, function: GlobalId) -> SectionId {
        self.homes[function].expect("only a function that is emitted is assembled").section
    }

    /// Where the fragments of `function` go, unless each has a section of its own.
    pub fn of_fragments(&self, function: GlobalId) -> Option<SectionId> {
        (!self.separates_functions).then(|| self.of_function(function))
    }

    /// The section of `routine`, which is added to `table` if it is new.
    pub fn of_routine(&self, module: &Module, routine: Routine, table: &mut SectionTable) -> SectionId {
        match routine.fragment.filter(|_| self.separates_functions) {
            Some(fragment) => {
                table.add(Section::of(Kind::Code).suffixed(names::of_fragment(module, fragment).as_bytes()))
            }
            None => self.of_function(routine.function),
        }
    }

    /// The section that a global with contents of `kind` asks for.
    pub fn request(&self, module: &Module, id: GlobalId, kind: Kind) -> Section {
        let global = &module[id];
        let is_retained = self.retained.contains(&id);
        let wants_own = if kind == Kind::Code { self.separates_functions } else { self.separates_data };
        let is_alone = wants_own || is_retained || global.comdat.is_some();
        let mut section = match (&global.section, kind) {
            (Some(name), _) => Section::named(name.as_bytes(), kind),
            (None, _) if let Some(section) = chosen_by_pragma(module, global, kind) => section,
            (None, Kind::Strings) if is_retained || global.comdat.is_some() => {
                Section::of(Kind::ReadOnly).suffixed(&names::of(global))
            }
            (None, _) if is_alone => Section::of(kind).suffixed(&names::of(global)),
            (None, _) => Section::of(kind),
        };
        section.group = group_of(module, global);
        if is_retained {
            section.flags |= elf::SHF_GNU_RETAIN;
        }
        section
    }
}

/// The section that `#pragma clang section` gave to contents of `kind`.
fn chosen_by_pragma(module: &Module, global: &Global, kind: Kind) -> Option<Section> {
    let attrs = match &global.kind {
        GlobalKind::Variable(variable) => variable.attrs,
        _ => module[global.as_function()?.attrs].function,
    };
    let (key, kind) = match kind {
        Kind::Code => ("implicit-section-name", kind),
        Kind::ReadOnly | Kind::Strings => ("rodata-section", Kind::ReadOnly),
        Kind::Relocated => ("relro-section", kind),
        Kind::Data => ("data-section", kind),
        Kind::Zero => ("bss-section", kind),
        Kind::ThreadData | Kind::ThreadZero => return None,
    };
    Some(Section { name: module[attrs].string(key).filter(|name| !name.is_empty())?.into(), ..Section::of(kind) })
}

fn emitted_body(module: &Module, function: GlobalId) -> Option<&Body> {
    module.body(function).filter(|_| module[function].is_defined_here())
}

/// The globals that `llvm.used` lists.
fn retained(module: &Module) -> FxHashSet<GlobalId> {
    let list = module.global_named("llvm.used").and_then(|list| module.constant(module[list].initializer()?));
    list.into_iter().flat_map(Constant::operands).filter_map(|member| base_of(module, member)).collect()
}

fn base_of(module: &Module, value: Value) -> Option<GlobalId> {
    if let Operand::Global(global) = value.kind() {
        return Some(global);
    }
    let (Constant::Cast { value: inner, .. } | Constant::Gep { base: inner, .. }) = *module.constant(value)? else {
        return None;
    };
    base_of(module, inner)
}

/// The group of sections that the linker keeps or drops with `global`.
pub fn group_of(module: &Module, global: &Global) -> Option<ComdatId> {
    global.comdat.filter(|&comdat| module[comdat].kind != ComdatKind::NoDeduplicate)
}

/// What a global's bytes need of their section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Code,
    ReadOnly,
    /// A C string whose address does not matter, which the linker may share.
    Strings,
    /// Read-only once the dynamic linker has filled it in.
    Relocated,
    Data,
    Zero,
    ThreadData,
    ThreadZero,
}

/// A section's header.
#[derive(Clone, Debug)]
pub struct Section {
    pub name: Vec<u8>,
    pub group: Option<ComdatId>,
    pub kind: SectionType,
    pub flags: SectionFlags,
}

impl Section {
    fn of(kind: Kind) -> Section {
        let thread_local = elf::SHF_WRITE | elf::SHF_TLS;
        let (name, kind, flags) = match kind {
            Kind::Code => (".text", elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
            Kind::ReadOnly => (".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Kind::Strings => (".rodata.str1.1", elf::SHT_PROGBITS, elf::SHF_MERGE | elf::SHF_STRINGS),
            Kind::Relocated => (".data.rel.ro", elf::SHT_PROGBITS, elf::SHF_WRITE),
            Kind::Data => (".data", elf::SHT_PROGBITS, elf::SHF_WRITE),
            Kind::Zero => (".bss", elf::SHT_NOBITS, elf::SHF_WRITE),
            Kind::ThreadData => (".tdata", elf::SHT_PROGBITS, thread_local),
            Kind::ThreadZero => (".tbss", elf::SHT_NOBITS, thread_local),
        };
        Section { name: name.into(), group: None, kind, flags: flags | elf::SHF_ALLOC }
    }

    /// Linkers give some names a meaning, which then decides the type.
    pub fn named(name: &[u8], contents: Kind) -> Section {
        let special = [
            (".bss", elf::SHT_NOBITS, Kind::Zero),
            (".noinit", elf::SHT_NOBITS, Kind::Zero),
            (".tbss", elf::SHT_NOBITS, Kind::ThreadZero),
            (".tdata", elf::SHT_PROGBITS, Kind::ThreadData),
            (".init_array", elf::SHT_INIT_ARRAY, Kind::Data),
            (".fini_array", elf::SHT_FINI_ARRAY, Kind::Data),
            (".preinit_array", elf::SHT_PREINIT_ARRAY, Kind::Data),
            (".note", elf::SHT_NOTE, Kind::ReadOnly),
        ];
        let is_named = |stem: &str| matches!(name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]));
        let (_, kind, implied) =
            special.into_iter().find(|(stem, ..)| is_named(stem)).unwrap_or(("", elf::SHT_PROGBITS, Kind::ReadOnly));
        let contents = if contents == Kind::Strings { Kind::ReadOnly } else { contents };
        Section {
            name: name.into(),
            group: None,
            kind,
            flags: Section::of(contents).flags | Section::of(implied).flags,
        }
    }

    fn suffixed(mut self, name: &[u8]) -> Section {
        self.name.push(b'.');
        self.name.extend_from_slice(name);
        self
    }

    pub fn has(&self, flag: SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

/// Sections by name and group, in the order of their first use.
#[derive(Clone, Default)]
pub struct SectionTable(IndexMap<(Vec<u8>, Option<ComdatId>), Section, FxBuildHasher>);

impl SectionTable {
    /// A section that is asked for again allows what either request needs.
    pub fn add(&mut self, request: Section) -> SectionId {
        let entry = self.0.entry((request.name.clone(), request.group));
        let (id, flags) = (SectionId::new(entry.index()), request.flags);
        let section = entry.or_insert(request);
        let merging = (elf::SHF_MERGE | elf::SHF_STRINGS).0;
        section.flags.0 = (section.flags.0 | flags.0) & !((section.flags.0 ^ flags.0) & merging);
        id
    }

    pub fn iter(&self) -> impl Iterator<Item = &Section> {
        self.0.values()
    }
}

impl std::ops::Index<SectionId> for SectionTable {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        &self.0[id.index()]
    }
}
