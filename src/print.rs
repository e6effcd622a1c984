//! `attributor print`.

use std::path::PathBuf;
use std::process::ExitCode;

use attributor_ir::{AttrEdits, DataLayout};

use crate::cli::{self, Output};

/// Read and check a module, and write it back unchanged.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  attributor print lib.ll -o /dev/null    Only check that lib.ll is well formed")]
pub struct Args {
    /// A .ll file, or - for standard input.
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let module = cli::keep(cli::read_module(&args.input, &DataLayout::default())?);
    args.output.write(|out| module.write(&AttrEdits::new(), out))?;
    Ok(ExitCode::SUCCESS)
}
