//! The functions at which a target is entered.
//!
//! A library's function is a root unless it is known to be private. Names are compared without their generic arguments,
//! so a private function may be taken for a public one and be judged too. A public one that is not found is listed.

use std::collections::{HashMap, HashSet};

use attributor::names;
use attributor_ir::{Attr, GlobalId, GlobalUses, Module, Operand, OperandRole, Type, TypeId, Value};
use indexmap::IndexSet;

use super::api::{self, Api, Function};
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
    module: &'c Module,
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
    pub fn new(module: &'c Module, crate_name: &'c str) -> Self {
        let mut candidates = Self { module, crate_name, mangled: HashMap::new(), unmangled: IndexSet::new() };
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

    fn matching(&self, function: &Function, likeness: Likeness) -> impl Iterator<Item = &(String, FunctionPath)> {
        let namesakes = self.mangled.get(&function.name).into_iter().flatten();
        namesakes.filter(move |(_, path)| likeness.of_owners(&function.owner, path))
    }

    /// The code of each of the `api`'s functions.
    fn find(&self, api: &Api) -> Vec<Found> {
        let exact = api.functions.iter().flat_map(|function| self.matching(function, Likeness::SamePath));
        let taken: HashSet<_> = exact.map(|(symbol, _)| symbol).collect();
        let find = |function: &Function| {
            let mut found: Vec<_> = self.matching(function, Likeness::SamePath).collect();
            if found.is_empty() && !function.is_generic && function.symbol.is_none() {
                found.extend(self.matching(function, Likeness::SameName).filter(|it| !taken.contains(&it.0)));
            }
            let unmangled = function.symbol.iter().filter(|&symbol| self.unmangled.contains(symbol));
            let bodies = found.iter().filter(|it| it.1.depth == 0).map(|it| &it.0).chain(unmangled);
            let gives_closures = api.with_closures_handed_out.contains(&function.name);
            let is_given = |depth| depth > 0 && gives_closures || depth == 1 && function.is_async;
            Found {
                bodies: bodies.cloned().collect(),
                handed_out: found.iter().filter(|it| is_given(it.1.depth)).map(|it| it.0.clone()).collect(),
            }
        };
        api.functions.iter().map(find).collect()
    }

    /// The instances of the `api`'s generic functions.
    pub fn instances(&self, api: &Api) -> Vec<String> {
        let found = api.functions.iter().zip(self.find(api)).filter(|(it, _)| it.is_generic && it.is_public);
        found.flat_map(|(_, found)| found.bodies.into_iter().chain(found.handed_out)).collect()
    }

    /// The closures that are handed out, and the functions that rustdoc has not `listed` and that may be public.
    fn unlisted(&self, api: &Api, listed: &HashSet<&String>) -> Vec<String> {
        let is_in_a_body = |path: &[String]| (1..=path.len()).any(|len| api.bodies.contains(&path[..len]));
        let is_open = |symbol: &String, path: &FunctionPath| {
            let is_given = |name: &String| api.handed_out.contains(name);
            match &path.owner {
                _ if path.depth > 0 && api.with_closures_handed_out.contains(&path.name) => true,
                _ if path.name.starts_with('{') || listed.contains(symbol) => false,
                // As the initialiser of a `thread_local!` is.
                Owner::Module(module) if api.values.iter().any(|value| module.starts_with(value)) => true,
                Owner::Module(module) if is_in_a_body(module) => is_given(&path.name),
                Owner::Impl { of: SelfType::Named(of), .. } if is_in_a_body(of) => of.last().is_some_and(is_given),
                Owner::Impl { of: SelfType::Local(name), .. } => is_given(name),
                Owner::Impl { with: Some(with), .. } => !is_in_a_body(with),
                _ => true,
            }
        };
        // The closures of a listed function have been dealt with. Those of another may be its `async` body.
        let known = api.functions.iter().flat_map(|it| self.matching(it, Likeness::SameName));
        let known: HashSet<_> = known.map(|(symbol, _)| symbol).collect();
        let is_settled = |it: &&(String, FunctionPath)| {
            it.1.depth > 0 && known.contains(&it.0) && !api.with_closures_handed_out.contains(&it.1.name)
        };
        let open = self.mangled.values().flatten().filter(|it| !is_settled(it) && is_open(&it.0, &it.1));
        let mut symbols: Vec<_> = open.map(|it| it.0.clone()).collect();
        symbols.sort_unstable();
        symbols
    }

    /// The code that the crate has or names, and whose address is in a static, or is taken by code that the `roots` lead to.
    fn pointed_to(&self, api: &Api, roots: &IndexSet<String>) -> Vec<String> {
        let (module, prefix) = (self.module, format!("{}::", self.crate_name));
        let is_static = |it: GlobalId| module[it].initializer().is_some() && !module[it].linkage.is_local();
        let is_start = |&it: &GlobalId| is_static(it) || roots.contains(&module[it].name.to_string());
        let mut seen: IndexSet<_> = module.globals().filter(is_start).collect();
        let (mut taken, mut next) = (IndexSet::new(), 0);
        while let Some(&global) = seen.get_index(next) {
            next += 1;
            let (called, pointed_to) = mentions(module, global);
            seen.extend(called.iter().chain(&pointed_to));
            taken.extend(pointed_to);
        }
        let is_ours = |&it: &GlobalId| {
            // Each argument of a format has a `fmt`, which most often leads from the standard library to a root.
            let path = FunctionPath::of(&module[it].name.to_string());
            let forwards = path.is_some_and(|path| path.name == "fmt" && !self.is_written_here(&path));
            let shown = names::display(module, it);
            let mut parts = shown.rsplit("::").skip_while(|part| part.starts_with(['{', '<']) || part.ends_with('>'));
            let is_given = parts.next().is_some_and(|name| api.handed_out.contains(name));
            is_function(module, it) && !forwards && (is_given || shown.contains(&prefix))
        };
        taken.into_iter().filter(is_ours).map(|function| module[function].name.to_string()).collect()
    }
}

/// The globals that `global` calls or stands for, and those whose addresses it uses otherwise.
fn mentions(module: &Module, global: GlobalId) -> (Vec<GlobalId>, Vec<GlobalId>) {
    let mut called = vec![module.aliasee(global)];
    let mut pointed_to = module[global].initializer().map_or_else(Vec::new, |value| globals_in(module, value));
    if let Some(body) = module.body(global) {
        for inst in body.insts() {
            body.for_each_use(inst, |value, role| {
                let list = if matches!(role, OperandRole::Callee) { &mut called } else { &mut pointed_to };
                list.extend(globals_in(module, value));
            });
        }
    }
    (called, pointed_to)
}

struct Found {
    bodies: Vec<String>,
    handed_out: Vec<String>,
}

/// The symbols of what users can run, in the library itself and in its `users`, and what those leave unjudged.
pub fn of_library(api: &Api, library: &Candidates<'_>, users: &[Candidates<'_>]) -> (IndexSet<String>, Vec<Unjudged>) {
    let (mut roots, mut unjudged) = (IndexSet::new(), Vec::new());
    let (own, in_users) = (library.find(api), Vec::from_iter(users.iter().map(|user| user.find(api))));
    // Several functions may differ only in their generic arguments, and each needs a body of its own.
    let mut namesakes = HashMap::<_, usize>::new();
    for function in api.functions.iter().filter(|function| !function.is_public && !function.is_generic) {
        *namesakes.entry((function.display(), &function.symbol)).or_default() += 1;
    }
    for (number, function) in api.functions.iter().enumerate().filter(|(_, function)| function.is_public) {
        let users = in_users.iter().filter(|_| function.is_generic);
        let found: Vec<_> = [&own].into_iter().chain(users).map(|found| &found[number]).collect();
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
        roots.extend(found.into_iter().flat_map(|found| found.bodies.iter().chain(&found.handed_out)).cloned());
    }
    roots.extend(library.unmangled.iter().cloned());
    roots.extend(library.unlisted(api, &own.iter().flat_map(|found| &found.bodies).collect()));
    roots.extend(library.pointed_to(api, &roots));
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
    let held = tables.filter_map(|table| module[table].initializer()).flat_map(|value| globals_in(module, value));
    let held = held.filter(|&it| is_function(module, it));
    let roots = main.into_iter().chain(named.into_iter().map(|(function, _)| function)).chain(held);
    roots.map(|function| module[function].name.to_string()).collect()
}

/// What firmware may enter although no call leads there: functions that assembly names, and those whose address is taken
/// and that could be a handler or a task. `module` must hold only what the program uses.
pub fn entered_without_a_call(module: &Module) -> Vec<String> {
    let is_bare = module.triple().is_some_and(|triple| triple.split('-').any(|part| part == "none"));
    if !is_bare {
        return Vec::new();
    }
    let uses = module.global_uses();
    let fits_a_handler_or_task = |function: GlobalId| {
        let attrs = module[function].as_function().map(|header| &module[module[header.attrs].function]);
        matches!(&module[module[function].value_type], Type::Function(ty) if ty.ret == TypeId::VOID && ty.params.is_empty())
            || attrs.is_some_and(|attrs| attrs.has(Attr::NoReturn))
    };
    let is_entered = |&function: &GlobalId| {
        is_function(module, function)
            && (uses[function].contains(GlobalUses::IN_ASSEMBLY)
                || uses[function].contains(GlobalUses::ADDRESS_TAKEN) && fits_a_handler_or_task(function))
    };
    module.globals().filter(is_entered).map(|function| module[function].name.to_string()).collect()
}

fn is_runtime(name: &str) -> bool {
    name.starts_with("std::rt::lang_start")
}

fn is_of_the_runtime(module: &Module, table: GlobalId) -> bool {
    let name = names::display(module, table);
    name.starts_with("std::") || name.starts_with("llvm.")
}

fn globals_in(module: &Module, value: Value) -> Vec<GlobalId> {
    match (value.kind(), module.constant(value)) {
        (Operand::Global(global), _) => vec![global],
        (_, Some(constant)) => constant.operands().flat_map(|operand| globals_in(module, operand)).collect(),
        (_, None) => Vec::new(),
    }
}
