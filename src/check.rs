//! `attributor check`: proves that some functions never have some effects.
//!
//! Inference finds the live calls ([`graph`]). Each effect says which functions have it, or are free of it, whatever
//! they call ([`effects`]). One attribute per effect spreads that along the calls, and searches of the graph then find
//! the shortest chain to each cause ([`verdicts`]).

mod effects;
mod graph;
mod report;
mod verdicts;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use attributor::{Config, Kind};
use indexmap::IndexSet;

use self::effects::Effect;
use self::graph::CallGraph;
use self::report::{Detail, Report};
use self::verdicts::Outcome;
use crate::cli::{self, Inputs, Output};
use crate::infer::{Limits, warn_of_limits};
use crate::names::Names;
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
    let project = args.project.load()?;
    let or_default = |given: &Vec<String>, default: &Vec<String>| {
        IndexSet::<String>::from_iter(if given.is_empty() { default } else { given }.clone())
    };
    let (denied, patterns) =
        (or_default(&args.deny, &project.check.deny), or_default(&args.root, &project.check.roots));
    ensure!(!denied.is_empty(), "nothing to check: give --deny EFFECT, or `deny` under [check] in attributor.toml");
    ensure!(
        !patterns.is_empty(),
        "nothing to check: give --root FUNCTION, or `roots` under [check] in attributor.toml"
    );
    effects::validate(&denied, &project)?;

    let module = args.inputs.load()?;
    let names = Names::new(module);
    let roots = patterns.iter().map(|pattern| names.roots(pattern)).collect::<Result<Vec<_>>>()?;
    let roots = Vec::from_iter(IndexSet::<_>::from_iter(roots.into_iter().flatten()));
    effects::warn_of_absent_sources(&denied, &project, &names);

    cli::stage("inferring");
    // These are the facts that make code dead.
    let kinds = [Kind::NoReturn, Kind::NoUnwind, Kind::Returned, Kind::NonNull, Kind::Range];
    let config = Config::default().about_source().only(kinds).entry_points(roots.iter().copied());
    let facts = cli::keep(attributor::infer(module, &config.options(args.limits.options())));
    cli::stage("checking");
    let graph = CallGraph::new(facts);
    let outcome = |name: &String| Outcome::new(&graph, Effect::new(name, facts, &names, &project), &roots);
    let outcomes: Vec<_> = denied.iter().map(outcome).collect();
    let report = Report::new(facts, &project, &outcomes, matches!(args.format, Format::Json));
    args.output.write(|out| match args.format {
        Format::Text => report.write_text(if args.all { Detail::ALL } else { Detail::PAGE }, out),
        Format::Json => report.write_json(out),
    })?;
    warn_of_limits(facts);
    Ok(if report.is_proved() { ExitCode::SUCCESS } else { ExitCode::from(NOT_PROVED) })
}
