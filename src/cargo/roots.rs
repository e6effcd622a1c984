//! The functions at which a target is entered.
//!
//! Names are compared without their generic arguments, so a private function may be taken for a public one and be
//! judged too. A public one that is not found is listed.

use std::collections::HashMap;

use attributor::names;
use attributor_ir::{GlobalId, GlobalUses, Module, Operand, Type, Value};
use indexmap::IndexSet;

use super::api::{self, Function};
use super::path::{FunctionPath, Owner, Path, SelfType};
use crate::cli::{Reason, Unjudged};

pub fn is_function(module: &Module, global: GlobalId) -> bool {
    module[global].is_defined_here() && matches!(module[module[global].value_type], Type::Function(_))
}

fn public_functions(module: &Module) -> impl Iterator<Item = (GlobalId, String)> {
    let public = module.globals().filter(|&it| is_function(module, it) && !module[it].linkage.is_local());
    public.map(|function| (function, module[function].name.to_string()))
}

/// The functions of one module that a library's public ones may be.
pub struct Candidates<'c> {
    crate_name: &'c str,
    /// With their symbols, by the last part of their paths.
    mangled: HashMap<String, Vec<(String, FunctionPath)>>,
    unmangled: IndexSet<String>,
}

#[derive(Clone, Copy)]
enum Likeness {
    SamePath,
    /// Rustdoc and symbols may disagree about the modules, as for an item within a `const _`.
    SameName,
}

impl Likeness {
    fn of_paths(self, first: &Path, second: &Path) -> bool {
        match self {
            Self::SamePath => first == second,
            Self::SameName => first.last() == second.last(),
        }
    }

    fn of_owners(self, public: &api::Owner, path: &FunctionPath) -> bool {
        match (public, &path.owner) {
            (api::Owner::Module(first), Owner::Module(second)) => self.of_paths(first, second),
            (api::Owner::Trait(first), Owner::Impl { with: Some(second), .. }) => {
                path.home.is_none() && self.of_paths(first, second)
            }
            (api::Owner::Impl { of, with }, Owner::Impl { of: own_type, with: own_trait }) => {
                let has_type = match (of, own_type) {
                    (Some(SelfType::Named(first)), SelfType::Named(second)) => self.of_paths(first, second),
                    _ => of.as_ref().is_none_or(|of| of == own_type),
                };
                let has_trait = match (with, own_trait) {
                    (Some(first), Some(second)) => self.of_paths(first, second),
                    _ => with == own_trait,
                };
                path.home.is_some() && has_type && has_trait
            }
            _ => false,
        }
    }
}

impl<'c> Candidates<'c> {
    pub fn new(module: &Module, crate_name: &'c str) -> Self {
        let mut candidates = Self { crate_name, mangled: HashMap::new(), unmangled: IndexSet::new() };
        for (_, symbol) in public_functions(module) {
            match FunctionPath::of(&symbol) {
                Some(path) if candidates.is_written_here(&path) => {
                    candidates.mangled.entry(path.name.clone()).or_default().push((symbol, path));
                }
                None if names::demangle(&symbol).is_none() => _ = candidates.unmangled.insert(symbol),
                _ => {}
            }
        }
        candidates
    }

    fn is_written_here(&self, path: &FunctionPath) -> bool {
        match (&path.home, &path.owner) {
            (Some(home), _) => home == self.crate_name,
            (None, Owner::Impl { with: Some(provider), .. }) => provider[0] == self.crate_name,
            _ => false,
        }
    }

    /// The symbols of `function` or its instances, and those of the code that it hands out.
    fn find(&self, function: &Function) -> Found {
        let namesakes = self.mangled.get(&function.name).map_or(&[][..], Vec::as_slice);
        let with = |likeness: Likeness| -> Vec<_> {
            namesakes.iter().filter(|(_, path)| likeness.of_owners(&function.owner, path)).collect()
        };
        let found = match with(Likeness::SamePath) {
            none if none.is_empty() && !function.is_generic && function.symbol.is_none() => with(Likeness::SameName),
            found => found,
        };
        let symbols = |is_closure| found.iter().filter(move |it| it.1.is_closure == is_closure).map(|it| it.0.clone());
        let unmangled = function.symbol.iter().filter(|&symbol| self.unmangled.contains(symbol)).cloned();
        let closures = symbols(true).filter(|_| function.hands_out_code);
        Found {
            bodies: symbols(false).chain(unmangled).collect(),
            handed_out: closures.chain(function.result_traits.iter().flat_map(|it| self.methods_of(it))).collect(),
        }
    }

    /// The crate's own implementations of a trait's methods, for whatever type.
    fn methods_of(&self, wanted: &Path) -> Vec<String> {
        let is_one = |path: &FunctionPath| {
            let has_trait = matches!(&path.owner, Owner::Impl { with: Some(own), .. } if own == wanted);
            has_trait && path.home.is_some() && !path.is_closure
        };
        let mut symbols: Vec<_> = self.mangled.values().flatten().filter(|it| is_one(&it.1)).map(|it| &it.0).collect();
        symbols.sort_unstable();
        symbols.into_iter().cloned().collect()
    }

    /// The instances of the generic ones among `functions`.
    pub fn instances(&self, functions: &[Function]) -> Vec<String> {
        let found = functions.iter().filter(|function| function.is_generic).map(|function| self.find(function));
        found.flat_map(|found| found.bodies.into_iter().chain(found.handed_out)).collect()
    }
}

struct Found {
    bodies: Vec<String>,
    handed_out: Vec<String>,
}

/// The symbols of the public `functions`, in the library itself and in its `users`, and what those leave unjudged.
pub fn of_library(
    functions: &[Function],
    library: &Candidates<'_>,
    users: &[Candidates<'_>],
) -> (IndexSet<String>, Vec<Unjudged>) {
    let (mut roots, mut unjudged) = (IndexSet::new(), Vec::new());
    // Several functions may differ only in their generic arguments, and each needs a body of its own.
    let mut namesakes = HashMap::<_, usize>::new();
    for function in functions {
        let users = users.iter().filter(|_| function.is_generic);
        let found: Vec<_> = [library].into_iter().chain(users).map(|module| module.find(function)).collect();
        let bodies = found.iter().map(|found| found.bodies.len()).sum();
        let reason = if function.is_generic {
            Some(Reason::Generic { instances: bodies })
        } else {
            let earlier = namesakes.entry((function.display(), &function.symbol)).or_default();
            *earlier += 1;
            (*earlier > bodies).then_some(Reason::NotCompiled)
        };
        let (file, line) = (function.file.clone(), function.line);
        unjudged.extend(reason.map(|reason| Unjudged { name: function.display(), file, line, reason }));
        roots.extend(found.into_iter().flat_map(|found| found.bodies.into_iter().chain(found.handed_out)));
    }
    roots.extend(library.unmangled.iter().cloned());
    (roots, unjudged)
}

/// `main` and the handlers: what a table in a section of its own holds, and what only its plain name can lead to.
///
/// `is_own` says whether the binary's own crate defines a function.
pub fn of_executable(module: &Module, crate_name: &str, is_own: impl Fn(GlobalId) -> bool) -> IndexSet<String> {
    let uses = module.global_uses();
    // C's `main` only starts the runtime, which calls this one.
    let rust_main = format!("{crate_name}::main");
    let is_rust_main = |&it: &GlobalId| {
        is_own(it) && is_function(module, it) && uses[it].escapes() && names::display(module, it) == rust_main
    };
    let starts_a_runtime = module.globals().any(|it| is_own(it) && is_runtime(&names::display(module, it)));
    let main = module.globals().find(is_rust_main).filter(|_| starts_a_runtime);
    let is_entered = |(function, symbol): &(GlobalId, String)| match symbol.as_str() {
        "main" => main.is_none(),
        "rust_eh_personality" => false,
        _ => names::demangle(symbol).is_none() && (is_own(*function) || !uses[*function].contains(GlobalUses::CALLED)),
    };
    let mut named: Vec<_> = public_functions(module).filter(is_entered).collect();
    named.sort_by_key(|(_, symbol)| symbol != "main");
    let tables = module.globals().filter(|&it| module[it].section.is_some() && !is_of_the_runtime(module, it));
    let held = tables.filter_map(|table| module[table].initializer()).flat_map(|value| functions_in(module, value));
    let roots = main.into_iter().chain(named.into_iter().map(|(function, _)| function)).chain(held);
    roots.map(|function| module[function].name.to_string()).collect()
}

fn is_runtime(name: &str) -> bool {
    name.starts_with("std::rt::lang_start")
}

fn is_of_the_runtime(module: &Module, table: GlobalId) -> bool {
    let name = names::display(module, table);
    name.starts_with("std::") || name.starts_with("llvm.")
}

fn functions_in(module: &Module, value: Value) -> Vec<GlobalId> {
    match (value.kind(), module.constant(value)) {
        (Operand::Global(global), _) => Vec::from_iter(is_function(module, global).then_some(global)),
        (_, Some(constant)) => constant.operands().flat_map(|operand| functions_in(module, operand)).collect(),
        (_, None) => Vec::new(),
    }
}
