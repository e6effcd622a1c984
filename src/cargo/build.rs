//! Has cargo build the chosen targets, and finds the record of each.
//!
//! Only what this run of cargo reports is used, so cargo's own fingerprints keep everything fresh.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::record::Record;
use super::selection::{CargoTarget, Packages, Selection, name_in};
use super::wrapper::{Instructions, Purpose};
use crate::names::suggest;

/// What to build, and what for.
pub struct Plan<'s> {
    pub selection: &'s Selection,
    pub packages: Packages,
    pub triple: Option<String>,
    pub purpose: Purpose,
    /// The examples and tests whose instances of generic functions are wanted.
    pub instances: Vec<String>,
}

/// A library, binary or example that is up to date.
pub struct Target {
    /// Those that would choose it alone.
    pub flags: String,
    pub record: Record,
    /// The crates that were built only for their instances.
    pub users: Vec<Record>,
    /// The file that cargo has made.
    pub file: PathBuf,
    /// Where `build` puts its own version of the file.
    pub destination: PathBuf,
    /// Whether its profile has an `opt-level` above 0.
    pub is_optimised: bool,
}

/// One of cargo's `compiler-artifact` messages.
#[derive(Deserialize)]
struct Artefact {
    package_id: String,
    target: CargoTarget,
    profile: Profile,
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
    opt_level: String,
}

/// A file that cargo reports, and the record of the run of rustc that made it.
struct Built {
    artefact: Artefact,
    file: PathBuf,
    record: Record,
}

impl Built {
    fn flags(&self) -> String {
        let (package, target) = (&self.record.package, &self.artefact.target);
        match () {
            _ if target.is("example") => format!("-p {package} --example {}", target.name),
            _ if target.is_library() => format!("-p {package} --lib"),
            _ => format!("-p {package} --bin {}", target.name),
        }
    }
}

impl<'s> Plan<'s> {
    pub fn new(selection: &'s Selection, triple: Option<String>, purpose: Purpose) -> Result<Self> {
        Ok(Self { selection, packages: selection.packages()?, triple, purpose, instances: Vec::new() })
    }

    /// Whether no binary and no example is chosen.
    pub fn is_of_libraries(&self) -> bool {
        let has_binary = self.packages.targets.iter().any(|target| target.is("bin"));
        self.selection.executables().is_empty() && (self.selection.lib || !has_binary)
    }

    /// The targets, in an order that does not depend on which was finished first.
    pub fn build(&self) -> Result<Vec<Target>> {
        ensure!(
            self.purpose == Purpose::Analysis || !self.selection.lib && !self.is_of_libraries(),
            "only a binary or an example can be linked; choose one with -p, --bin or --example"
        );
        let mut built = self.with_records(self.run_cargo()?)?;
        // A library may also be built for build scripts or for tests. The one that was asked for is copied upwards.
        let identity = |built: &Built| (built.flags(), built.artefact.package_id.clone(), built.artefact.profile.test);
        built.sort_by_cached_key(|built| (identity(built), built.file.parent() == Some(&built.record.folder)));
        built.dedup_by_key(|built| identity(built));

        let is_user = |built: &Built| {
            !self.instances.is_empty() && (built.artefact.profile.test || built.artefact.target.is("example"))
        };
        let (users, mut built): (Vec<_>, Vec<_>) = built.into_iter().partition(is_user);
        built.retain(|built| self.instances.is_empty() || built.artefact.target.is_library());
        let target = |built: Built| {
            let is_of_package = |user: &&Built| user.artefact.package_id == built.artefact.package_id;
            Target {
                flags: built.flags(),
                users: users.iter().filter(is_of_package).map(|user| user.record.clone()).collect(),
                destination: self.packages.folder.join(built.file.strip_prefix(self.folder()).unwrap_or(&built.file)),
                is_optimised: built.artefact.profile.opt_level != "0",
                file: built.file,
                record: built.record,
            }
        };
        ensure!(!built.is_empty(), "cargo has built no library, binary or example of the chosen packages");
        Ok(built.into_iter().map(target).collect())
    }

    fn folder(&self) -> PathBuf {
        self.packages.folder.join(self.purpose.name())
    }

    /// The packages whose libraries are to be judged.
    fn libraries(&self) -> &[String] {
        let are_chosen = self.selection.lib || self.selection.executables().is_empty();
        if self.purpose == Purpose::Analysis && are_chosen { &self.packages.names } else { &[] }
    }

    /// The artefacts that are no mere dependencies.
    fn with_records(&self, artefacts: Vec<Artefact>) -> Result<Vec<Built>> {
        let (records, mut built) = (Record::all_in(&self.folder()), Vec::new());
        for artefact in artefacts {
            let is_chosen_library = artefact.target.is_library()
                && self.libraries().iter().any(|name| name == name_in(&artefact.package_id));
            match Record::behind(&artefact.filenames, &records) {
                Some((file, record)) => built.push(Built { file: file.clone(), record: record.clone(), artefact }),
                None if is_chosen_library || artefact.executable.is_some() => {
                    bail!("the IR of `{}` is not found; remove {}", artefact.target.name, self.folder().display())
                }
                None => {}
            }
        }
        Ok(built)
    }

    fn run_cargo(&self) -> Result<Vec<Artefact>> {
        let folder = self.folder();
        let mut cargo = self.selection.cargo_build();
        cargo
            .args(self.selection.executables())
            .args((self.selection.lib || !self.instances.is_empty()).then_some("--lib"));
        for name in &self.instances {
            cargo.arg(self.flag_for_user(name)?);
        }
        cargo.args(self.triple.iter().map(|triple| format!("--target={triple}")));
        cargo.arg("--message-format=json-render-diagnostics").arg("--target-dir").arg(&folder);
        // A configuration may keep the intermediate files of all builds in one place.
        cargo.env("CARGO_BUILD_BUILD_DIR", &folder);
        cargo.envs((self.purpose != Purpose::Image).then_some(("CARGO_INCREMENTAL", "0")));
        let instructions = Instructions {
            purpose: self.purpose,
            folder: &folder,
            libraries: self.libraries(),
            wants_instances: !self.instances.is_empty(),
        };
        instructions.give(&mut cargo)?;
        let output = cargo.output().context("cannot run cargo")?;
        ensure!(output.status.success(), "the build has failed");
        // The other lines are other messages, and what procedural macros print.
        Ok(output.stdout.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    fn flag_for_user(&self, name: &str) -> Result<String> {
        let has = |kind| self.packages.targets.iter().any(|target| target.name == name && target.is(kind));
        match name {
            "examples" | "tests" => Ok(format!("--{name}")),
            _ if has("example") => Ok(format!("--example={name}")),
            _ if has("test") => Ok(format!("--test={name}")),
            _ => {
                let users = self.packages.targets.iter().filter(|target| target.is("example") || target.is("test"));
                let known = users.map(|target| target.name.as_str()).chain(["examples", "tests"]);
                bail!("there is no example or test `{name}`{}", suggest(name, known))
            }
        }
    }
}
