//! The file that holds a baseline.

use std::path::Path;

use anyhow::Result;
use attributor::effects::Baseline;
use serde::{Deserialize, Serialize};

use crate::cli::Output;
use crate::project::read_versioned;

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    #[serde(default)]
    effects: Baseline,
}

pub fn read(path: &Path) -> Result<Baseline> {
    read_versioned(path, VERSION).map(|file: File| file.effects)
}

pub fn write(output: &Output, effects: Baseline) -> Result<()> {
    let text = toml::to_string(&File { version: VERSION, effects })?;
    output.write_bytes(format!("# The findings that `attributor check --baseline` lets pass.\n{text}").as_bytes())
}
