//! `attributor optimize`.

use std::io::{self, Write};
use std::process::ExitCode;

use attributor::rewrites::{Optimizer, Report};
use attributor_ir::AttrEdits;
use clap::builder::PossibleValuesParser;

use crate::cli::{self, Inputs, Output};
use crate::infer::Limits;

const EXAMPLES: &str = "\
Examples:
  attributor optimize *.o --whole-program -o app.ll       One file, for llc or `attributor compile`
  attributor optimize lib.ll --stats -o /dev/null         What was rewritten, and by which fact
  attributor optimize lib.ll --skip inline,merge          Without two of the rewrites";

/// Rewrite a program with what can be inferred about it, and write it as one .ll file.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    output: Output,
    /// Run only these rewrites.
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = rewrite_parser())]
    only: Option<Vec<String>>,
    /// Do not run these rewrites.
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = rewrite_parser(), hide_possible_values = true)]
    skip: Vec<String>,
    /// Report to standard error how often each change was made, and by which fact.
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn rewrite_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(Optimizer::names())
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    args.inputs.spare_unless_rewritten(&args.output)?;
    let mut module = args.inputs.load_to_hand_on()?;
    let optimizer = Optimizer::default().options(args.limits.options()).skip(&args.skip);
    cli::stage("rewriting");
    let report = args.only.iter().fold(optimizer, Optimizer::only).run(&mut module)?;
    let module = cli::keep(module);
    args.output.write(|out| module.write(&AttrEdits::new(), out))?;
    if args.stats {
        _ = io::stderr().write_all(table(&report).as_bytes());
    }
    Ok(ExitCode::SUCCESS)
}

fn table(report: &Report) -> String {
    let mut entries: Vec<_> = report.entries.iter().collect();
    entries.sort_by_key(|entry| Optimizer::names().position(|name| name == entry.rewrite));
    let mut table = format!("{:16}{:>7}  {:36}fact\n", "rewrite", "count", "change");
    for entry in entries {
        table += format!("{:16}{:>7}  {:36}{}", entry.rewrite, entry.count, entry.change, entry.fact).trim_end();
        table.push('\n');
    }
    let rounds = if report.rounds == 1 { "1 round".into() } else { format!("{} rounds", report.rounds) };
    table + &format!("instructions: {} before, {} after {rounds}\n", report.insts_before, report.insts_after)
}
