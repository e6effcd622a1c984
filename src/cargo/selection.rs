//! Cargo's own flags, and the packages that they choose.

use std::env;
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anstyle::AnsiColor;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wildmatch::WildMatch;

/// The commands that generate code have this flag already.
#[derive(clap::Args)]
#[command(next_help_heading = "Cargo")]
pub struct Triple {
    /// The target to build for [default: cargo's].
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cargo")]
pub struct Selection {
    /// A package of the workspace, or one that it depends on. May be repeated.
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Every package of the workspace.
    #[arg(long)]
    workspace: bool,
    /// With --workspace: a package to leave out.
    #[arg(long, value_name = "SPEC", requires = "workspace")]
    exclude: Vec<String>,
    /// The library.
    #[arg(long)]
    pub lib: bool,
    #[command(flatten)]
    executables: Executables,
    /// Features to turn on, separated by commas or spaces.
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Turn on every feature.
    #[arg(long)]
    all_features: bool,
    /// Leave the `default` feature off.
    #[arg(long)]
    no_default_features: bool,
    /// Use the release profile, which is the default.
    #[arg(short, long, conflicts_with = "profile")]
    release: bool,
    /// The profile to build with.
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
    /// The project's Cargo.toml.
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// The folder in which to make the folder `attributor` [default: cargo's].
    #[arg(long, value_name = "FOLDER")]
    target_dir: Option<PathBuf>,
    /// Fail rather than change Cargo.lock.
    #[arg(long)]
    locked: bool,
    /// Do not use the network.
    #[arg(long)]
    offline: bool,
    /// Both --locked and --offline.
    #[arg(long)]
    frozen: bool,
    /// Show no progress.
    #[arg(short, long)]
    quiet: bool,
    /// An unstable flag of cargo's, such as build-std.
    #[arg(short = 'Z', value_name = "FLAG")]
    unstable: Vec<String>,
}

#[derive(clap::Args)]
#[group(id = "executables", multiple = true)]
struct Executables {
    /// A binary. May be repeated.
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Every binary.
    #[arg(long)]
    bins: bool,
    /// An example. May be repeated.
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,
    /// Every example.
    #[arg(long)]
    examples: bool,
}

/// What `cargo metadata` says, as far as it matters here.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_default_members: Vec<String>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    targets: Vec<CargoTarget>,
}

#[derive(Clone, Deserialize)]
pub struct CargoTarget {
    pub name: String,
    kind: Vec<String>,
}

impl CargoTarget {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|own| own == kind)
    }

    pub fn is_library(&self) -> bool {
        self.kind.iter().any(|kind| kind.ends_with("lib"))
    }
}

/// The chosen part of a workspace.
pub struct Packages {
    pub names: Vec<String>,
    /// Of those that are members.
    pub targets: Vec<CargoTarget>,
    /// Where all that we build goes.
    pub folder: PathBuf,
}

fn switches<const N: usize>(flags: [(bool, &str); N]) -> impl Iterator<Item = String> {
    flags.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.into())
}

fn repeated(flag: &str, values: &[String]) -> impl Iterator<Item = String> {
    values.iter().map(move |value| format!("{flag}={value}"))
}

/// The name, or the pattern of names, in `name`, `name@version` or `url#name@version`.
pub fn name_in(spec: &str) -> &str {
    let (url, fragment) = spec.split_once('#').unwrap_or((spec, spec));
    let is_version = fragment.starts_with(|first: char| first.is_ascii_digit());
    let name = if is_version { url } else { fragment }.rsplit('/').next().unwrap_or_default();
    name.split(['@', ':']).next().unwrap_or_default()
}

impl Selection {
    /// The cargo that has started us, with the flags that each of its subcommands takes.
    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.arg(subcommand).stdin(Stdio::null()).stderr(Stdio::inherit());
        cargo.args(switches([(self.locked, "--locked"), (self.offline, "--offline"), (self.frozen, "--frozen")]));
        cargo.args(switches([(self.quiet, "--quiet")])).args(self.unstable.iter().map(|flag| format!("-Z{flag}")));
        self.manifest_path.iter().for_each(|path| _ = cargo.arg("--manifest-path").arg(path));
        cargo
    }

    pub fn cargo_build(&self) -> Command {
        let mut cargo = self.cargo("build");
        cargo.args(repeated("--package", &self.package)).args(repeated("--exclude", &self.exclude));
        cargo.args(repeated("--features", &self.features)).args(["--profile", &self.profile]);
        cargo.args(switches([
            (self.workspace, "--workspace"),
            (self.all_features, "--all-features"),
            (self.no_default_features, "--no-default-features"),
        ]));
        cargo
    }

    /// The flags that choose binaries and examples.
    pub fn executables(&self) -> Vec<String> {
        let Executables { bin, bins, example, examples } = &self.executables;
        let named = repeated("--bin", bin).chain(repeated("--example", example));
        named.chain(switches([(*bins, "--bins"), (*examples, "--examples")])).collect()
    }

    pub fn packages(&self) -> Result<Packages> {
        let output = self.cargo("metadata").args(["--no-deps", "--format-version=1"]).output();
        let output = output.context("cannot run cargo")?;
        ensure!(output.status.success(), "cargo cannot read the project");
        let metadata: Metadata = serde_json::from_slice(&output.stdout).context("cannot read cargo's metadata")?;
        let is_among = |specs: &[String], package: &Package| {
            specs.iter().any(|spec| *spec == package.id || WildMatch::new(name_in(spec)).matches(&package.name))
        };
        let is_chosen = |package: &&Package| match (self.workspace, &self.package[..]) {
            (true, _) => !is_among(&self.exclude, package),
            (false, []) => metadata.workspace_default_members.contains(&package.id),
            (false, specs) => is_among(specs, package),
        };
        let members = || metadata.packages.iter().filter(is_chosen);
        let named = self.package.iter().map(|spec| name_in(spec).into());
        let target_dir = self.target_dir.as_ref().unwrap_or(&metadata.target_directory);
        Ok(Packages {
            names: members().map(|package| package.name.clone()).chain(named).collect(),
            targets: members().flat_map(|package| package.targets.clone()).collect(),
            folder: std::path::absolute(target_dir.join("attributor"))?,
        })
    }

    /// Adds a line to cargo's progress.
    pub fn announce(&self, verb: &str, object: impl Display) {
        if !self.quiet {
            let style = AnsiColor::BrightGreen.on_default().bold();
            _ = writeln!(anstream::stderr(), "{style}{verb:>12}{style:#} {object}");
        }
    }
}
