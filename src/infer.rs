//! `attributor infer`.

mod settings;

use std::process::ExitCode;

use self::settings::Settings;
use crate::cli::{self, Inputs, Output};

/// Infer attributes, and write them into the IR.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let module = args.inputs.load()?;
    cli::stage("inferring");
    let facts = cli::keep(attributor::infer(module, &args.settings.config()));
    args.output.write(|out| module.write(&facts.edits(), out))?;
    Ok(ExitCode::SUCCESS)
}
