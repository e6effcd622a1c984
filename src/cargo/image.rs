//! What `cargo attributor stack` bounds: a binary's linked image with its IR, or else IR alone.

use anyhow::Result;

use super::build::Target;
use super::record::Kind;
use super::wrapper::Purpose;
use super::{firmware, program, roots};
use crate::cli::{self, Image};
use crate::compile::Settings;
use crate::stack::Subject;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Codegen {
    /// What `cargo build` makes with the same flags.
    Rustc,
    /// What `cargo attributor build` makes.
    Attributor,
}

impl Codegen {
    pub fn purpose(self) -> Purpose {
        match self {
            Self::Rustc => Purpose::Image,
            Self::Attributor => Purpose::Firmware,
        }
    }
}

pub fn load(target: &Target, purpose: Purpose, settings: &Settings) -> Result<Subject> {
    let record = &target.record;
    let Kind::Firmware(link) = &record.kind else { return Ok(Subject::Ir(program::load(target)?)) };
    cli::stage("reading");
    let modules = program::read_linked(link)?;
    let path = match purpose {
        Purpose::Image => target.file.clone(),
        // Its image would lack the shared libraries.
        _ if modules.iter().any(|module| module.triple().is_some_and(|triple| triple.contains("linux"))) => {
            return Ok(Subject::Ir(program::load_as_built(target, settings)?));
        }
        _ => {
            let path = record.file("attributor.elf");
            firmware::build(target, settings, &path).map(|()| path)?
        }
    };
    let own = modules.iter().filter(|it| it.source_filename().is_some_and(|it| it.starts_with(&record.crate_name)));
    let entry_points = own.flat_map(|module| roots::of_executable(module, &record.crate_name, |_| true)).collect();
    Ok(Subject::Linked { image: Image::read(&path)?, modules, entry_points: program::patterns(entry_points) })
}
