//! `attributor.toml`: a project's own effects, roots and assumptions.

use std::fs;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use attributor::effects::{Assumption, Check, Effect};
use attributor_firmware::image::Kernel;
use attributor_firmware::stack::Settings;
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

const FILE_NAME: &str = "attributor.toml";
const VERSION: u32 = 1;

/// Where to find the project's settings.
#[derive(clap::Args)]
pub struct ProjectPath {
    /// The project's settings [default: attributor.toml, if the current folder has one].
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    pub check: CheckDefaults,
    #[serde(default)]
    pub stack: StackTable,
    #[serde(default)]
    effects: IndexMap<Effect, EffectDefinition>,
    #[serde(default, rename = "assume")]
    assumptions: Vec<Assumption>,
    #[serde(default)]
    indirect: IndexMap<String, Vec<String>>,
}

/// What `check` does where its flags say nothing.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct CheckDefaults {
    pub roots: Vec<String>,
    pub deny: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EffectDefinition {
    /// Calling any of these has the effect.
    pub functions: Vec<String>,
}

/// The `[stack]` table. The keys of its tables are names of functions.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct StackTable {
    pub roots: Vec<String>,
    pub limit: Option<u64>,
    depth: IndexMap<String, u64>,
    dynamic: IndexMap<String, u64>,
    recursion: IndexMap<String, NonZeroU64>,
    indirect: IndexMap<String, Vec<String>>,
    limits: IndexMap<String, u64>,
    priorities: IndexMap<String, Priorities>,
    tasks: IndexMap<String, u64>,
    handlers: Option<Vec<String>>,
    #[serde(rename = "kernel")]
    pub kernels: Vec<Kernel>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a priority from 0 to 255, or a list of them")]
enum Priorities {
    One(u8),
    Several(Vec<u8>),
}

impl Project {
    /// What each function's unresolved calls may reach. `[stack.indirect]` is another place for the same table.
    pub fn indirect_targets(&self) -> impl Iterator<Item = (&String, &Vec<String>)> {
        self.indirect.iter().chain(&self.stack.indirect)
    }

    pub fn stack_settings(&self) -> Settings {
        let settings = self.stack.depth.iter().fold(Settings::default(), |all, (key, &bytes)| all.depth(key, bytes));
        let settings = self.stack.dynamic.iter().fold(settings, |all, (key, &bytes)| all.dynamic(key, bytes));
        let settings = self.stack.recursion.iter().fold(settings, |all, (key, &calls)| all.recursion(key, calls));
        let settings = self.stack.limits.iter().fold(settings, |all, (key, &bytes)| all.limit(key, bytes));
        let settings = self.stack.tasks.iter().fold(settings, |all, (key, &bytes)| all.task(key, bytes));
        let settings = self.stack.handlers.iter().fold(settings, Settings::handlers);
        let settings = self.stack.priorities.iter().fold(settings, |all, (key, priorities)| match priorities {
            Priorities::One(priority) => all.priorities(key, [*priority]),
            Priorities::Several(priorities) => all.priorities(key, priorities.iter().copied()),
        });
        self.indirect_targets().fold(settings, |all, (key, targets)| all.indirect(key, targets))
    }

    /// A check that knows the project's effects and assumptions.
    pub fn rules(&self) -> Check {
        let check =
            self.effects.iter().fold(Check::default(), |all, (effect, own)| all.source(effect.clone(), &own.functions));
        let check = self.assumptions.iter().cloned().fold(check, Check::assume);
        self.indirect_targets().fold(check, |all, (key, targets)| all.indirect(key, targets))
    }
}

impl ProjectPath {
    pub fn load(&self) -> Result<Project> {
        let path = self.config.as_deref().or(Some(Path::new(FILE_NAME)).filter(|path| path.exists()));
        path.map_or(Ok(Project::default()), |path| read_versioned(path, VERSION))
    }
}

/// Reads a TOML file that must say `version = supported`.
pub fn read_versioned<T: DeserializeOwned>(path: &Path, supported: u32) -> Result<T> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = text.trim_start_matches('\u{feff}');
    let located = |error: toml::de::Error| {
        let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
        anyhow!("{}:{line}: {}", path.display(), error.message())
    };
    // The version comes first, since a later one may have keys that this one lacks.
    let version = text.parse::<toml::Table>().map_err(located)?.get("version").and_then(toml::Value::as_integer);
    ensure!(version.is_some(), "{}: the file must start with `version = {supported}`", path.display());
    ensure!(version == Some(supported.into()), "{}: only `version = {supported}` is supported", path.display());
    toml::from_str(text).map_err(located)
}
