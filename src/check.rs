//! `attributor check`.

mod report;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use attributor::effects::Check;

use self::report::Detail;
use crate::cli::{self, Inputs, Output};
use crate::infer::{Limits, warn_of_limits};
use crate::project::ProjectPath;

const NOT_PROVED: u8 = 1;

const EXAMPLES: &str = "\
Examples:
  attributor check app.ll --deny panic --root main
  attributor check a.ll b.ll --deny alloc,block --root 'audio::*' --root on_interrupt
  attributor check app.ll --format json           Take roots and effects from attributor.toml

Exit status: 0 everything is proved; 1 something is violated or unknown; 2 bad input or usage.";

/// Prove that functions never panic, allocate, block or recurse.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The effects to rule out: panic, alloc, block, recurse, or those of attributor.toml.
    #[arg(long, value_name = "EFFECT", value_delimiter = ',')]
    deny: Vec<String>,
    /// A function to check, by its plain or demangled name; * and ? are wildcards. May be repeated.
    #[arg(long, value_name = "FUNCTION")]
    root: Vec<String>,
    /// What to write.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// List every root, cause and call, rather than the first few.
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    project: ProjectPath,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A summary, grouped by cause.
    Text,
    /// Everything, for programs.
    Json,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.output.spare(&args.inputs.paths)?;
    let project = args.project.load()?;
    let denied = if args.deny.is_empty() { &project.check.deny } else { &args.deny };
    let roots = if args.root.is_empty() { &project.check.roots } else { &args.root };
    ensure!(!denied.is_empty(), "nothing to check: give --deny EFFECT, or `deny` under [check] in attributor.toml");
    ensure!(!roots.is_empty(), "nothing to check: give --root FUNCTION, or `roots` under [check] in attributor.toml");
    let check = Check::default().options(args.limits.options());
    let check = denied.iter().fold(check, |check, effect| check.deny(effect.clone().into()));
    let check = roots.iter().fold(check, Check::root);
    let check = project.effects.into_iter().fold(check, |check, (effect, own)| check.source(effect, own.functions));
    let check = project.assumptions.into_iter().fold(check, Check::assume);

    let module = args.inputs.load_with_every_copy()?;
    cli::stage("checking");
    let report = cli::keep(check.run(module)?);
    report.unmatched.iter().for_each(cli::warn);
    args.output.write(|out| match args.format {
        Format::Text => report::write_text(report, if args.all { Detail::ALL } else { Detail::PAGE }, out),
        Format::Json => report::write_json(report, out),
    })?;
    warn_of_limits(report.facts());
    Ok(if report.is_proved() { ExitCode::SUCCESS } else { ExitCode::from(NOT_PROVED) })
}
