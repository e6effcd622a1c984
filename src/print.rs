//! `attributor print`.

use std::process::ExitCode;

use attributor_ir::AttrEdits;

use crate::cli::{Inputs, Output};

const EXAMPLES: &str = "\
Examples:
  attributor print lib.ll -o /dev/null                        Only check that lib.ll is well formed
  attributor print lib.bc                                     Show bitcode as text
  attributor print main.o libapp.a --whole-program -o app.ll  Link a program into one file";

/// Read and check a program, and write it as one .ll file.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.inputs.spare_unless_rewritten(&args.output)?;
    let module = args.inputs.load()?;
    args.output.write(|out| module.write(&AttrEdits::new(), out))?;
    Ok(ExitCode::SUCCESS)
}
