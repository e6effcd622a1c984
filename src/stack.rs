//! `attributor stack`: the worst-case stack depth of the code that `compile` generates.
//!
//! The code generator gives each function's frame and calls, and inference the targets of indirect calls
//! ([`program`]). The bound is the longest path through those calls ([`depth`]).

mod depth;
mod helpers;
mod program;
mod report;
mod usage;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use attributor::Config;
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use self::program::Program;
use self::report::Report;
use crate::cli::{self, Inputs, Output};
use crate::compile::{self, Settings};
use crate::names::Names;
use crate::project::ProjectPath;

const OVER_LIMIT: u8 = 1;

const EXAMPLES: &str = "\
Examples:
  attributor stack app.ll --root main
  attributor stack *.ll --whole-program --keep on_timer --root main --root 'on_*' --limit 2048
  attributor stack app.ll --root main --frames vendor/hal.su --format json

Exit status: 0 done, and within any limit; 1 over the limit, or not proved to be within it; 2 bad input or usage.";

/// Bound the stack that functions need, with all that they call.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// A function to bound, by its plain or demangled name; * and ? are wildcards. May be repeated.
    #[arg(long, value_name = "FUNCTION")]
    root: Vec<String>,
    /// Fail unless every root has a complete bound of at most this much.
    #[arg(long, value_name = "BYTES")]
    limit: Option<u64>,
    /// Frames of code that GCC or clang builds, as -fstack-usage writes them.
    #[arg(long, value_name = "FILE.su", num_args = 1..)]
    frames: Vec<PathBuf>,
    /// What to write.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    project: ProjectPath,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Each root's deepest chain.
    Text,
    /// The same, for programs.
    Json,
}

/// The `[stack]` table of `attributor.toml`. The keys of its tables are function names or globs.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct StackSettings {
    roots: Vec<String>,
    limit: Option<u64>,
    /// The bytes that a function needs with all that it calls.
    depth: IndexMap<String, u64>,
    /// The bytes that a function's dynamic allocas and inline assembly may add to its frame.
    dynamic: IndexMap<String, u64>,
    /// How many calls of a recursive function can be under way at once.
    recursion: IndexMap<String, std::num::NonZeroU64>,
    /// What a function's unresolved indirect calls may reach.
    indirect: IndexMap<String, Vec<String>>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let settings = args.project.load()?.stack;
    let patterns = if args.root.is_empty() { &settings.roots } else { &args.root };
    ensure!(
        !patterns.is_empty(),
        "nothing to bound: give --root FUNCTION, or `roots` under [stack] in attributor.toml"
    );
    let usage = usage::read(&args.frames)?;

    let module = args.settings.load(&args.inputs)?;
    let names = Names::new(module);
    let roots = patterns.iter().map(|pattern| names.roots(pattern)).collect::<Result<Vec<_>>>()?;
    let roots: IndexSet<_> = roots.into_iter().flatten().collect();

    cli::stage("compiling");
    let footprints = attributor_arm::measure(module, &args.settings.options());
    let footprints = footprints.map_err(|error| compile::located(module, error))?;
    let facts =
        attributor::infer(module, &Config::default().about_source().only([]).entry_points(roots.iter().copied()));
    let program = Program::new(&facts, &names, &footprints, &usage, &settings)?;

    let report = Report::new(&program, roots, args.limit.or(settings.limit));
    args.output.write(|out| match args.format {
        Format::Text => report.write_text(out),
        Format::Json => report.write_json(out),
    })?;
    Ok(if report.is_within_limit() { ExitCode::SUCCESS } else { ExitCode::from(OVER_LIMIT) })
}
