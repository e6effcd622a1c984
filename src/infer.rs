//! `attributor infer`.

mod report;
mod settings;
mod stats;

use std::process::ExitCode;

use attributor::Facts;
use attributor::program::Distrust;
use attributor_ir::{GlobalId, Module};

pub use self::settings::{Limits, Settings};
use self::stats::{Clock, StatsFormat};
use crate::cli::{self, Inputs, Output};
use crate::names;

const EXAMPLES: &str = "\
Examples:
  attributor infer lib.ll -o annotated.ll            Write the facts into the IR
  attributor infer a.ll b.ll --format text           List what is new about each function
  attributor infer lib.ll --only nounwind,memory     Infer two attributes
  attributor infer lib.ll --max-iterations 2 --stats -o /dev/null";

/// Infer attributes, and write them into the IR or report them.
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
    #[command(flatten)]
    output: Output,
    /// What to write.
    #[arg(long, value_enum, default_value = "ll")]
    format: Format,
    #[command(flatten)]
    settings: Settings,
    /// Print the work done to standard error.
    #[arg(long, value_enum, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "table")]
    stats: Option<StatsFormat>,
}

type Filter = fn(&Module, GlobalId) -> bool;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// The module, with the new attributes on its definitions.
    Ll,
    /// Each function's new facts.
    Text,
    /// The same, for programs.
    Json,
    /// The call graph and its cycles, for Graphviz.
    Dot,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let Args { inputs, options } = args;
    if options.format == Format::Ll {
        inputs.spare_unless_rewritten(&options.output)?;
        options.run(|| inputs.load(), |_, _| true)
    } else {
        options.output.spare(&inputs.files()?)?;
        options.run(|| inputs.load_without_places(), |_, _| true)
    }
}

impl Options {
    /// A report has only the functions that are `is_reported`.
    pub fn run(
        &self,
        load: impl FnOnce() -> anyhow::Result<&'static Module>,
        is_reported: Filter,
    ) -> anyhow::Result<ExitCode> {
        let mut clock = Clock::start();
        let module = load()?;
        clock.lap("read");
        cli::stage("inferring");
        let facts = cli::keep(attributor::infer(module, &self.settings.config()));
        clock.lap("infer");
        self.output.write(|out| match self.format {
            Format::Ll => module.write(cli::keep(facts.edits()), out),
            Format::Text => report::write_text(facts, is_reported, out),
            Format::Json => report::write_json(facts, is_reported, out),
            Format::Dot => report::write_dot(facts, out),
        })?;
        clock.lap("write");
        warn_of_limits(facts);
        warn_of_optnone(facts);
        self.stats.into_iter().for_each(|format| stats::print(facts, &clock, format));
        Ok(ExitCode::SUCCESS)
    }
}

pub fn warn_of_limits(facts: &Facts<'_>) {
    for fact in facts.solution().non_monotone_facts() {
        let name = names::printable(facts.program().module(), fact.unit.into());
        cli::warn(format_args!("the update of {} for {name} is not monotone, which is a bug", fact.attribute));
    }
    if facts.solution().has_converged() {
        return;
    }
    match facts.solution().cut_units().len() {
        0 => cli::warn("the limit on sweeps ran out, so some facts are weaker than they could be; raise --max-sweeps"),
        count => cli::warn(format_args!(
            "the iteration limit ran out in {count} of the functions, so some facts are weaker than they could be; \
             raise --max-iterations"
        )),
    }
}

/// At `-O0` clang marks every function, which would otherwise look like a failure to infer anything.
fn warn_of_optnone(facts: &Facts<'_>) {
    let ir = facts.program();
    let skipped = ir.definitions().filter(|body| ir.distrust(body.id()) == Some(Distrust::OptNone)).count();
    if 2 * skipped > ir.definitions().count()
        || skipped > 0 && ir.definitions().all(|body| facts.gains(body.id()).is_empty())
    {
        cli::warn(format_args!(
            "{skipped} of {} functions are optnone, and so were left alone; compile with -O1, or add -Xclang -disable-O0-optnone",
            ir.definitions().count()
        ));
    }
}
