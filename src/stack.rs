//! `attributor stack`.

mod report;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use attributor_firmware::stack::Program;

use crate::cli::{self, Inputs, Output};
use crate::compile::{self, Settings};
use crate::project::ProjectPath;

const OVER_LIMIT: u8 = 1;

const EXAMPLES: &str = "\
Examples:
  attributor stack app.ll --root main
  attributor stack *.ll --whole-program --keep on_timer --root main --root 'on_*' --limit 2048
  attributor stack app.ll --root main --format json

Exit status: 0 done, and within any limit; 1 over the limit, or not proved to be within it; 2 bad input or usage.";

/// Bound the stack that functions need, with all that they call.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// A function to bound, by its plain or demangled name; * and ? are wildcards. May be repeated.
    #[arg(long, value_name = "FUNCTION")]
    root: Vec<String>,
    /// Fail unless every root has a complete bound of at most this much.
    #[arg(long, value_name = "BYTES")]
    limit: Option<u64>,
    /// What to write.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    project: ProjectPath,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Each root's deepest chain.
    Text,
    /// The same, for programs.
    Json,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.options.output.spare(&args.inputs.files()?)?;
    args.options.run(|| Ok(args.options.settings.load(&args.inputs)?.into()))
}

impl Options {
    pub fn run(&self, load: impl FnOnce() -> Result<cli::Program>) -> Result<ExitCode> {
        let project = self.project.load()?;
        let table = &project.stack;
        let limit = self.limit.or(table.limit);
        let loaded = load()?;
        let (roots, left_out) = loaded.roots_or(if self.root.is_empty() { &table.roots } else { &self.root })?;
        if !left_out.is_empty() {
            cli::warn(format_args!(
                "{} public functions get no bound for every caller; `check` lists them",
                left_out.len()
            ));
        }
        ensure!(
            !roots.is_empty(),
            "nothing to bound: give --root FUNCTION, or `roots` under [stack] in attributor.toml"
        );

        let module = loaded.module;
        cli::stage("compiling");
        let program =
            Program::compiled(module, &self.settings.options()).map_err(|error| compile::located(module, error))?;
        let report = program.bound(roots, &project.stack_settings())?;
        report.unmatched.iter().for_each(cli::warn);
        self.output.write(|out| match self.format {
            Format::Text => report::write_text(&report, limit, out),
            Format::Json => report::write_json(&report, limit, out),
        })?;
        let is_within_limit = limit.is_none_or(|limit| report.bounds.iter().all(|bound| bound.is_within(limit)));
        Ok(if is_within_limit { ExitCode::SUCCESS } else { ExitCode::from(OVER_LIMIT) })
    }
}
