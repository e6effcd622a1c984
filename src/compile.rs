//! `attributor compile`.

mod settings;
mod stats;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use attributor_arm::Format;
use clap::ValueEnum;

pub use self::settings::{Settings, located};
use crate::cli::{self, Inputs, Output};

const EXAMPLES: &str = "\
Examples:
  clang --target=arm-linux-gnueabihf -O2 -S -emit-llvm app.c
  attributor compile app.ll -o app.o                    An object for arm-linux-gnueabihf-gcc to link
  attributor compile app.ll                             Assembly, with each function's facts in a comment
  attributor compile *.ll --whole-program -o app.o      Several files as one program";

/// Compile for ARMv7, to an ELF object or to GNU assembly.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    output: Output,
    /// What to write [default: assembly to standard output or a .s file, otherwise an object].
    #[arg(long, value_name = "FORMAT")]
    format: Option<FormatName>,
    /// Report sizes with and without interprocedural allocation to standard error. This compiles twice more.
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Object,
    Assembly,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.output.spare(&args.inputs.files()?)?;
    let path = args.output.file();
    let is_for_text = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("s"));
    let format = match args.format {
        Some(FormatName::Object) => Format::Object,
        None if path.is_some_and(|path| !is_for_text(path)) => Format::Object,
        _ => Format::Assembly,
    };
    let is_shown = path.is_none() && io::stdout().is_terminal();
    ensure!(format == Format::Assembly || !is_shown, "an object cannot go to a terminal; name a file with -o");

    let module = args.settings.load(&args.inputs)?;
    cli::stage("compiling");
    let options = args.settings.options().format(format);
    let file = attributor_arm::compile(module, &options).map_err(|error| located(module, error))?;
    args.output.write_bytes(&file)?;
    if args.stats {
        let table = stats::table(module, options).map_err(|error| located(module, error))?;
        _ = io::stderr().write_all(table.as_bytes());
    }
    Ok(ExitCode::SUCCESS)
}
