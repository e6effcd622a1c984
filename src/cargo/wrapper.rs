//! This program in front of rustc, where it makes each crate leave its IR.
//!
//! A wrapper adds to the project's flags, where `RUSTFLAGS` would replace those of its configuration. Its instructions
//! are environment variables. It notes those that it has read in the crate's dependency file, so that cargo compiles
//! the crate again when one of them changes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, iter};

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::record::{Kind, Link, Record};
use super::rustc::Rustc;

/// The name of a [`Purpose`], or [`LINKER`].
const JOB: &str = "ATTRIBUTOR_CARGO_JOB";
const LINKER: &str = "linker";
const VERSION: &str = "ATTRIBUTOR_CARGO_VERSION";
const FOLDER: &str = "ATTRIBUTOR_CARGO_FOLDER";
const INSTANCES: &str = "ATTRIBUTOR_CARGO_INSTANCES";

/// Each crate is one module, optimised by itself, with the types of instances in their symbols.
const FOR_EVERY_CRATE: [&str; 5] =
    ["-Cembed-bitcode=yes", "-Clinker-plugin-lto=no", "-Clto=off", "-Ccodegen-units=1", "-Csymbol-mangling-version=v0"];
/// Compiles every function that is not generic, and leaves them all public, so that none is fitted to its callers.
const KEEP_EVERY_FUNCTION: &str = "-Clink-dead-code";
const LINE_TABLES: &str = "-Cdebuginfo=line-tables-only";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Each crate's IR, before link-time optimisation. Nothing is linked.
    Analysis,
    /// Each executable's IR after link-time optimisation, and the command that links it.
    Firmware,
    /// Each executable with the very code that `cargo build` gives it, and the IR of that code.
    Image,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Self::Analysis => "analysis",
            Self::Firmware => "firmware",
            Self::Image => "image",
        }
    }
}

pub struct Instructions<'a> {
    pub purpose: Purpose,
    pub folder: &'a Path,
    /// The packages whose libraries are to be judged.
    pub libraries: &'a [String],
    /// Whether executables are built for their instances of generic functions.
    pub wants_instances: bool,
}

/// Each package has its own, so that choosing another leaves the rest of the build fresh.
fn variable_for_library(package: &str) -> String {
    format!("ATTRIBUTOR_CARGO_LIBRARY_{}", package.replace('-', "_"))
}

impl Instructions<'_> {
    pub fn give(&self, cargo: &mut Command) -> Result<()> {
        cargo.env("RUSTC_WRAPPER", env::current_exe().context("cannot find this program")?);
        cargo.env(JOB, self.purpose.name()).env(FOLDER, self.folder).env(VERSION, env!("CARGO_PKG_VERSION"));
        cargo.envs(self.libraries.iter().map(|package| (variable_for_library(package), "1")));
        cargo.envs(self.wants_instances.then_some((INSTANCES, "1")));
        Ok(())
    }
}

/// Runs this process if it stands for rustc or for a linker.
pub fn intercept() -> Option<Result<ExitCode>> {
    let (job, words): (_, Vec<_>) = (env::var(JOB).ok()?, env::args_os().skip(1).collect());
    if job == LINKER {
        return Some(pretend_to_link(&words));
    }
    // A build script may run one of our commands.
    let first = words.first()?.to_string_lossy();
    let is_ours = first.starts_with('-') || crate::Arguments::command().find_subcommand(&*first).is_some();
    let purpose =
        [Purpose::Analysis, Purpose::Firmware, Purpose::Image].into_iter().find(|purpose| purpose.name() == job)?;
    (!is_ours).then(|| wrap(&Rustc::new(words), purpose))
}

/// An analysis needs no linker, but cargo needs a file. Its text makes it differ from any other.
fn pretend_to_link(words: &[OsString]) -> Result<ExitCode> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let after_flag = words.windows(2).find(|pair| pair[0] == "-o").map(|pair| &*pair[1]);
    let output = after_flag.or_else(|| words.iter().find_map(|word| word.strip_prefix("/OUT:")));
    let output = output.context("the linker is given no output")?;
    fs::write(output, output).with_context(|| format!("cannot write {output}"))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Dependency,
    Library,
    Executable,
    /// An example or a test that is built for its instances.
    User,
    Firmware,
}

/// A crate that cargo wants compiled.
struct Crate<'r> {
    rustc: &'r Rustc,
    package: String,
    name: &'r str,
    folder: &'r Path,
    stem: String,
}

fn wrap(rustc: &Rustc, purpose: Purpose) -> Result<ExitCode> {
    let Some(krate) = Crate::new(rustc) else { return run(&mut rustc.command()) };
    let record = Record::path(&PathBuf::from(env::var_os(FOLDER).unwrap_or_default()), &krate.file("bc"));
    _ = fs::remove_file(&record);
    let (role, variable) = krate.role(purpose);
    let status = run(&mut if purpose == Purpose::Image {
        krate.unchanged_command(role)
    } else {
        krate.command(role, purpose)?
    })?;
    _ = fs::remove_dir_all(krate.file("incremental"));
    if status == ExitCode::SUCCESS {
        let mut variables = iter::once(VERSION).chain(variable.as_deref());
        variables.try_for_each(|name| krate.depend_on(name, env::var(name).ok().as_deref()))?;
        krate.record(role)?.map_or(Ok(()), |own| own.write(&record))?;
    }
    Ok(status)
}

fn with_path(flag: &str, path: PathBuf) -> OsString {
    OsString::from_iter([flag.as_ref(), path.as_os_str()])
}

fn run(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let code = status.code().with_context(|| format!("rustc has ended with {status}"))?;
    Ok(code.try_into().map_or(ExitCode::FAILURE, ExitCode::from as fn(u8) -> _))
}

impl<'r> Crate<'r> {
    /// Nothing for cargo's questions, for the probes of build scripts, and for code that only runs during the build.
    fn new(rustc: &'r Rustc) -> Option<Self> {
        let name = rustc.values("--crate-name").next()?;
        let is_build_script = name.starts_with("build_script_")
            && rustc.values("--crate-type").eq(["bin"])
            && env::var_os("CARGO_BIN_NAME").is_none();
        let is_for_the_build = is_build_script || rustc.values("--crate-type").any(|kind| kind == "proc-macro");
        if is_for_the_build || env::var("CARGO_CRATE_NAME").ok()? != name {
            return None;
        }
        let stem = format!("{name}{}", rustc.codegen_option("extra-filename").unwrap_or_default());
        let folder = Path::new(rustc.values("--out-dir").next()?);
        Some(Self { rustc, package: env::var("CARGO_PKG_NAME").ok()?, name, folder, stem })
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.stem))
    }

    /// The role, and the variable that has decided it.
    fn role(&self, purpose: Purpose) -> (Role, Option<String>) {
        let is_executable = self.rustc.values("--crate-type").all(|kind| kind == "bin");
        let (variable, with, without) = match (purpose, is_executable) {
            (Purpose::Firmware | Purpose::Image, true) => return (Role::Firmware, None),
            (Purpose::Firmware | Purpose::Image, false) => return (Role::Dependency, None),
            (Purpose::Analysis, true) => (INSTANCES.into(), Role::User, Role::Executable),
            (Purpose::Analysis, false) => (variable_for_library(&self.package), Role::Library, Role::Dependency),
        };
        (if env::var_os(&variable).is_some() { with } else { without }, Some(variable))
    }

    fn asks_for_debug_info(&self) -> bool {
        self.rustc.codegen_option("debuginfo").is_some_and(|level| !matches!(level, "0" | "none"))
    }

    /// Adds only what has no bearing on the code.
    fn unchanged_command(&self, role: Role) -> Command {
        let mut rustc = self.rustc.command();
        rustc.arg("-Cembed-bitcode=yes");
        rustc.args((!self.asks_for_debug_info()).then_some(LINE_TABLES));
        if role == Role::Firmware {
            rustc.args(["-Csave-temps", "-Cstrip=none"]).arg(with_path("--print=link-args=", self.file("link")));
        }
        rustc
    }

    fn command(&self, role: Role, purpose: Purpose) -> Result<Command> {
        let mut rustc = self.rustc.command();
        rustc.args(FOR_EVERY_CRATE);
        rustc.args((purpose == Purpose::Analysis || !self.asks_for_debug_info()).then_some(LINE_TABLES));
        match role {
            Role::Dependency => return Ok(rustc),
            // A `cdylib` or a `staticlib` has no metadata, which lists the dependencies.
            Role::Library => rustc.args([KEEP_EVERY_FUNCTION, "--crate-type=rlib", "--emit=mir"]),
            Role::Executable => &mut rustc,
            // In incremental mode, rustc inlines no generic function before it has made its instances.
            Role::User => rustc.arg(KEEP_EVERY_FUNCTION).arg(with_path("-Cincremental=", self.file("incremental"))),
            Role::Firmware => rustc.arg("-Clto=fat"),
        };
        rustc.arg("--emit=llvm-bc");
        if role != Role::Library {
            rustc.arg("-Csave-temps").arg(with_path("--print=link-args=", self.file("link")));
        }
        if role != Role::Firmware {
            rustc.env(JOB, LINKER).arg(with_path("-Clinker=", env::current_exe()?));
            rustc.args(["-Cstrip=none", "-Csplit-debuginfo=off"]);
        }
        Ok(rustc)
    }

    /// Tells cargo that the crate is fresh only while `variable` has `value`.
    fn depend_on(&self, variable: &str, value: Option<&str>) -> Result<()> {
        let (path, value) = (self.file("d"), value.map(|value| format!("={value}")).unwrap_or_default());
        let file = File::options().append(true).open(&path);
        let noted = file.and_then(|mut file| writeln!(file, "# env-dep:{variable}{value}"));
        noted.with_context(|| format!("cannot write {}", path.display()))
    }

    fn record(&self, role: Role) -> Result<Option<Record>> {
        let link = || {
            let line = fs::read_to_string(self.file("link")).ok();
            line.as_deref().and_then(Link::parse).context("cannot read the command by which rustc links")
        };
        let kind = match role {
            Role::Dependency => return Ok(None),
            Role::Library => {
                let folder = self.file("doc");
                let description = self.rustc.describe(&folder).map(|()| folder.join(format!("{}.json", self.name)));
                if description.is_err() {
                    // The variable never has that value, so the next run tries again.
                    self.depend_on(JOB, Some("retry"))?;
                }
                Kind::Library {
                    dependencies: self.rustc.dependencies_of(&self.folder.join(format!("lib{}.rlib", self.stem)))?,
                    description: description.map_err(|error| format!("{error:#}")),
                }
            }
            Role::Executable | Role::User => Kind::Executable(link()?),
            Role::Firmware => Kind::Firmware(link()?),
        };
        Ok(Some(Record {
            package: self.package.clone(),
            crate_name: self.name.into(),
            folder: self.folder.into(),
            stem: self.stem.clone(),
            working_folder: env::current_dir()?,
            kind,
        }))
    }
}
