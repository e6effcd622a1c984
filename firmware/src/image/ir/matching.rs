//! Which functions and variables of the IR each symbol of the image may be.
//!
//! A local name may have been given a suffix on either side, and several files may use it. It then means them all.

use attributor::names::without_suffixes;
use attributor_ir::{GlobalId, GlobalKind, IdVec, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::image::Image;
use crate::image::code::{Code, RoutineId};
use crate::image::elf::{Binding, Symbol};

/// What linking the IR and closing it would lose.
pub struct Sources {
    /// The names of the source files.
    files: FxHashSet<String>,
    public_names: FxHashSet<String>,
}

impl Sources {
    pub fn of(modules: &[Module]) -> Self {
        let globals = modules.iter().flat_map(|module| module.globals().map(move |global| &module[global]));
        Self {
            files: modules.iter().filter_map(Module::source_filename).map(file_name).collect(),
            public_names: globals.filter(|it| !it.linkage.is_local()).map(|it| it.name.to_string()).collect(),
        }
    }

    /// Whether `symbol` is local to some other source file.
    pub fn lack(&self, symbol: &Symbol) -> bool {
        symbol.source().is_some_and(|file| !self.files.contains(&file_name(file)))
    }
}

pub fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).into()
}

/// The image's public symbols, by name.
pub struct Symbols<'a>(FxHashMap<&'a str, usize>);

impl<'a> Symbols<'a> {
    pub fn new(code: &'a Code<'_>) -> Self {
        let public = code.elf.symbols.iter().enumerate().filter(|(_, symbol)| symbol.binding != Binding::Local);
        Self(public.map(|(index, symbol)| (&*symbol.name, index)).collect())
    }

    pub fn public(&self, name: &str) -> Option<usize> {
        self.0.get(name).copied()
    }
}

pub struct Matching<'a> {
    module: &'a Module,
    pub sources: &'a Sources,
    by_stem: FxHashMap<String, Vec<GlobalId>>,
    /// The bodies that each routine may be. There are none unless each of its symbols has one.
    pub bodies: IdVec<RoutineId, Vec<GlobalId>>,
    /// The routines that each function may be, whether it is defined or declared.
    pub routines: IdVec<GlobalId, Vec<RoutineId>>,
}

impl<'a> Matching<'a> {
    pub fn new(image: &Image<'_>, module: &'a Module, sources: &'a Sources) -> Self {
        let mut by_stem = FxHashMap::<_, Vec<_>>::default();
        for global in module.globals() {
            by_stem.entry(without_suffixes(&module[global].name.to_string()).into()).or_default().push(global);
        }
        let routines = IdVec::filled(Vec::new(), module.globals().len());
        let mut matching = Self { module, sources, by_stem, bodies: IdVec::default(), routines };
        for routine in image.code.routines.ids() {
            let each: Vec<_> = image.code.symbols_of(routine).map(|symbol| matching.globals(symbol)).collect();
            let has_body = |global: &GlobalId| module.body(*global).is_some();
            let is_covered = each.iter().all(|globals| globals.iter().any(has_body));
            let mut all = each.concat();
            all.sort_unstable();
            all.dedup();
            all.iter().for_each(|&global| matching.routines[global].push(routine));
            all.retain(|global| is_covered && has_body(global));
            matching.bodies.push(all);
        }
        matching
    }

    /// What `symbol` may stand for, with its aliasee in the place of an alias.
    pub fn globals(&self, symbol: &Symbol) -> Vec<GlobalId> {
        let module = self.module;
        // The symbol of a private constant, should it have one.
        let stem = without_suffixes(symbol.name.strip_prefix(".L").unwrap_or(&symbol.name));
        let is_exact = |global: GlobalId| module[global].name.to_string().trim_start_matches('\u{1}') == symbol.name;
        let fits = |&&global: &&GlobalId| match symbol.binding {
            Binding::Local => !self.sources.lack(symbol) || module[global].is_declaration() && is_exact(global),
            // Link-time optimisation may make a local function public, under a longer name.
            _ if stem != symbol.name => true,
            // A local function of the IR may have a public namesake in a library.
            _ => is_exact(global) && self.sources.public_names.contains(&module[global].name.to_string()),
        };
        self.by_stem.get(stem).into_iter().flatten().filter(fits).map(|&global| behind(module, global)).collect()
    }
}

/// What `global` is an alias of, if it is one. The alias may be weak, but then the image has not replaced it.
pub fn behind(module: &Module, global: GlobalId) -> GlobalId {
    let target = |global: &GlobalId| match module[*global].kind {
        GlobalKind::Alias { target } => match target.kind() {
            Operand::Global(target) => Some(target),
            _ => None,
        },
        _ => None,
    };
    std::iter::successors(Some(global), target).take(16).last().unwrap_or(global)
}
