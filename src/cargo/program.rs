//! Loads a target with all that it uses.
//!
//! Nothing of a library is made local, since code that is not in view may use it: the instance of a generic function
//! that some caller makes may write a private `static`. An executable has all its Rust code in view.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use attributor::names;
use attributor_ir::{GlobalId, Loader, Module};
use indexmap::IndexSet;

use super::api::{self, Api};
use super::build::Target;
use super::record::{Kind, Link, Record};
use super::roots::{self, Candidates};
use crate::cli::{self, Located, Program, Reason, Unjudged};
use crate::compile::Settings;

/// Its functions are weak, and stand for the C library's.
const BUILTINS: &str = "libcompiler_builtins-";
/// The final program chooses one of these, and not a library.
const PANIC_RUNTIMES: [&str; 2] = ["libpanic_unwind-", "libpanic_abort-"];

/// Whether the target's own crate defines `global`.
pub fn is_own(module: &Module, global: GlobalId) -> bool {
    module.files().next() == Some(module.file_with(global))
}

pub fn load(target: &Target) -> Result<Program> {
    cli::stage("reading");
    let record = &target.record;
    match &record.kind {
        Kind::Library { dependencies, description } => {
            let api = description.as_ref().map_err(|error| anyhow!("{error}"));
            let api = api.and_then(|it| api::read(it, &record.file("mir")));
            load_library(target, dependencies, api.context("cannot list the public functions"))
        }
        Kind::Executable(link) => {
            let own = made_by_rustc(link);
            let others = own.iter().map(PathBuf::as_path).chain(rlibs(link));
            let module = Module::link_keeping_copies(read([record], others)?)?;
            let roots = roots::of_executable(&module, &record.crate_name, |global| is_own(&module, global));
            let kept: Vec<_> = names_open_to_other_languages(&module).chain(roots.iter().cloned()).collect();
            Ok(executable(cli::keep(module.internalize(kept)?), roots))
        }
        Kind::Firmware(_) => {
            let module = cli::keep(read_alone(record)?);
            Ok(executable(module, roots::of_executable(module, &record.crate_name, |_| true)))
        }
    }
}

/// As [`load`], but firmware is rewritten as `build` rewrites it.
pub fn load_as_built(target: &Target, settings: &Settings) -> Result<Program> {
    let record = &target.record;
    let Kind::Firmware(_) = record.kind else { return load(target) };
    cli::stage("reading");
    let module = settings.optimize(read_alone(record)?, &settings.options())?;
    Ok(Program { roots: patterns(roots::of_executable(module, &record.crate_name, |_| true)), ..module.into() })
}

fn executable(module: &'static Module, mut roots: IndexSet<String>) -> Program {
    roots.extend(roots::entered_without_a_call(module));
    Program { roots: patterns(roots), ..module.into() }
}

fn names_open_to_other_languages(module: &Module) -> impl Iterator<Item = String> {
    let public = module.globals().filter(|&it| module[it].is_defined_here() && !module[it].linkage.is_local());
    let is_rust =
        |symbol: &str| (symbol.starts_with("_R") || symbol.contains("17h")) && names::demangle(symbol).is_some();
    public.map(|global| module[global].name.to_string()).filter(move |symbol| !is_rust(symbol))
}

fn load_library(target: &Target, dependencies: &[PathBuf], api: Result<Api>) -> Result<Program> {
    let name = &target.record.crate_name;
    let of_users = target.users.iter().flat_map(|user| match &user.kind {
        Kind::Library { dependencies, .. } => dependencies.iter().map(PathBuf::as_path).collect(),
        Kind::Executable(link) | Kind::Firmware(link) => Vec::from_iter(rlibs(link)),
    });
    let archives = dependencies.iter().map(PathBuf::as_path).chain(of_users);
    let archives = archives.filter(|path| !PANIC_RUNTIMES.iter().any(|runtime| is_called(path, runtime)));
    let mut modules = read([&target.record].into_iter().chain(&target.users), archives)?;
    let (mut api, failure) = match api {
        Ok(api) => (api, None),
        Err(error) => (Api::default(), Some(format!("{error:#}"))),
    };

    let others = modules.split_off(1 + target.users.len());
    let users = modules.split_off(1);
    let in_users: Vec<_> = users.iter().map(|user| Candidates::new(user, name)).collect();
    let (roots, mut unjudged) = roots::of_library(&api, &Candidates::new(&modules[0], name), &in_users);
    unjudged.append(&mut api.foreign);
    unjudged.extend(hidden_from_rustdoc(&target.record));
    let instances: Vec<_> = in_users.iter().map(|user| user.instances(&api)).collect();
    // Each user has a `main`, so only its instances stay, and the variables, which the rest of it may have written.
    for (user, mut kept) in users.into_iter().zip(instances) {
        let is_variable = |&it: &GlobalId| user[it].initializer().is_some() && !user[it].linkage.is_local();
        kept.extend(user.globals().filter(is_variable).map(|variable| user[variable].name.to_string()));
        modules.push(user.internalize(kept)?);
    }
    let module = cli::keep(Module::link_keeping_copies(modules.into_iter().chain(others))?);
    Ok(Program { module, roots: patterns(roots), unjudged, failure })
}

fn hidden_from_rustdoc(record: &Record) -> Vec<Unjudged> {
    // Each source has a rule of its own in the dependency file.
    let rules = fs::read_to_string(record.file("d")).unwrap_or_default();
    let files = rules.lines().filter_map(|rule| rule.strip_suffix(".rs:")).map(|it| it.replace("\\ ", " ") + ".rs");
    let in_file = |file: String| {
        let source = fs::read_to_string(record.working_folder.join(&file)).unwrap_or_default();
        let entry =
            |name: &str, line| Unjudged { name: name.into(), file: file.clone(), line, reason: Reason::Undocumented };
        let under_cfg = api::lines_hidden_from_rustdoc(&source).into_iter();
        let under_cfg = under_cfg.map(|line| entry("any generic or re-exported function under this `cfg`", line));
        let on_objects =
            api::lines_of_impls_on_objects(&source).map(|line| entry("any generic method of this `impl`", line));
        Vec::from_iter(under_cfg.chain(on_objects))
    };
    files.flat_map(in_file).collect()
}

pub fn patterns(symbols: IndexSet<String>) -> Vec<String> {
    symbols.into_iter().map(|symbol| format!("@{symbol}")).collect()
}

/// What rustc adds to a link: an object that names what no code does, such as a dependency's handlers, and a module
/// that leads to the default allocator. The crate's own codegen unit is not among them.
fn made_by_rustc(link: &Link) -> Vec<PathBuf> {
    let files = link.arguments.iter().map(Path::new);
    let file = |path: &Path| match path.file_name()?.to_str()? {
        "symbols.o" => Some(path.into()),
        name if name.ends_with(".rcgu.o") && !name.contains("-cgu.") => Some(path.with_extension("bc")),
        _ => None,
    };
    files.filter_map(file).filter(|path| path.exists()).collect()
}

fn rlibs(link: &Link) -> impl Iterator<Item = &Path> {
    link.arguments.iter().map(Path::new).filter(|path| path.extension().is_some_and(|extension| extension == "rlib"))
}

fn is_called(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
}

/// The modules of the `crates`, and then those that they need from the `others`.
fn read<'a>(
    crates: impl IntoIterator<Item = &'a Record>,
    others: impl IntoIterator<Item = &'a Path>,
) -> Result<Vec<Module>> {
    let others = others.into_iter().filter(|path| !is_called(path, BUILTINS)).map(PathBuf::from);
    let paths: IndexSet<_> = crates.into_iter().map(|record| record.file("bc")).chain(others).collect();
    let mut loader = Loader::new();
    for path in paths {
        loader.add(&path, fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    // What has no IR stays a declaration, and a report names it wherever it matters.
    Ok(loader.load().map_err(Located::from)?.modules)
}

/// The IR of each object that rustc has given to the linker, and of what those use from libraries.
pub fn read_linked(link: &Link) -> Result<Vec<Module>> {
    let objects = link.arguments.iter().filter(|argument| argument.ends_with(".rcgu.o"));
    let own: Vec<_> = objects.map(|object| Path::new(object).with_extension("bc")).filter(|it| it.exists()).collect();
    read([], own.iter().map(PathBuf::as_path).chain(rlibs(link)))
}

pub fn read_alone(record: &Record) -> Result<Module> {
    read([record], [])?.pop().with_context(|| format!("{} holds no IR", record.file("bc").display()))
}
