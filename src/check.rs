//! `attributor check`.

mod baseline;
mod chain;
mod json;
mod sarif;
mod text;
mod unjudged;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use attributor::effects::{Baseline, Call, Cause, Check, Comparison, Outcome, Report, RootVerdict, Site, Verdict};

use self::text::Detail;
use crate::cli::{self, Inputs, Output, Program, Reason, Unjudged};
use crate::infer::{Limits, warn_of_limits};
use crate::names::from_here;
use crate::project::ProjectPath;

const NOT_PROVED: u8 = 1;
const NO_ROOTS: &str = "nothing to check: give --root FUNCTION, or `roots` under [check] in attributor.toml";

const EXAMPLES: &str = "\
Examples:
  attributor check app.ll --deny panic --root main
  attributor check a.ll b.ll --deny alloc,block --root 'audio::*' --root on_interrupt
  attributor check app.ll --format json           Take roots and effects from attributor.toml
  attributor check app.ll --baseline known.toml   Fail only on what --write-baseline has not recorded

Exit status: 0 everything is proved or in the baseline; 1 something is violated or unknown; 2 bad input or usage.";

/// Prove that functions never panic, allocate, block or recurse.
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
    /// The effects to rule out: panic, alloc, block, recurse, or those of attributor.toml.
    #[arg(long, value_name = "EFFECT", value_delimiter = ',')]
    deny: Vec<String>,
    /// A function to check, by its plain or demangled name; * and ? are wildcards. May be repeated.
    #[arg(long, value_name = "FUNCTION")]
    root: Vec<String>,
    /// What to write.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// List every root, cause, site and call, rather than the first few.
    #[arg(long)]
    all: bool,
    /// Let the findings in this file pass, and report only new ones.
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record today's findings in this file, and let them pass.
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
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
    /// Each site, for code-review tools.
    Sarif,
}

/// A report, and how it compares with the baseline if there is one.
struct Findings<'r> {
    report: &'r Report<'r>,
    comparison: Option<Comparison>,
    unjudged: &'r [Unjudged],
}

impl Findings<'_> {
    fn pass(&self) -> bool {
        self.comparison.as_ref().map_or(self.report.is_proved(), Comparison::passes)
    }

    fn is_new_root(&self, outcome: &Outcome, root: &RootVerdict) -> bool {
        root.verdict != Verdict::Proved
            && self.comparison.as_ref().is_none_or(|it| it.is_new_root(&outcome.effect, root))
    }

    fn is_new_site(&self, outcome: &Outcome, site: &Site) -> bool {
        self.comparison.as_ref().is_none_or(|comparison| comparison.is_new_site(&outcome.effect, site))
    }

    fn outdated(&self) -> &[String] {
        self.comparison.as_ref().map_or(&[], |comparison| &comparison.outdated)
    }

    fn chain(&self, cause: &Cause) -> Vec<Call> {
        let mut chain = self.report.chain(cause);
        chain.iter_mut().for_each(|call| call.frames = call.frames.drain(..).map(from_here).collect());
        chain
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (options, files) = (&args.options, args.inputs.files()?);
    options.new_baseline().spare(&files)?;
    options.output.spare(&files)?;
    let request = options.request()?;
    ensure!(!request.roots.is_empty(), NO_ROOTS);
    request.run(&args.inputs.load_with_every_copy()?.into())
}

/// What the flags and the project's settings ask of a program.
pub struct Request<'o> {
    options: &'o Options,
    /// All but the roots.
    check: Check,
    roots: Vec<String>,
    known: Option<Baseline>,
}

impl Options {
    pub fn request(&self) -> Result<Request<'_>> {
        self.output.spare(self.baseline.as_slice())?;
        let known = self.baseline.as_deref().map(baseline::read).transpose()?;
        let project = self.project.load()?;
        let denied = if self.deny.is_empty() { &project.check.deny } else { &self.deny };
        let roots = if self.root.is_empty() { &project.check.roots } else { &self.root };
        ensure!(!denied.is_empty(), "nothing to check: give --deny EFFECT, or `deny` under [check] in attributor.toml");
        let check = project.rules().options(self.limits.options());
        let check = denied.iter().fold(check, |check, effect| check.deny(effect.clone().into()));
        Ok(Request { options: self, check, roots: roots.clone(), known })
    }

    fn new_baseline(&self) -> Output {
        Output { path: self.write_baseline.clone() }
    }

    fn detail(&self) -> Detail {
        if self.all { Detail::ALL } else { Detail::PAGE }
    }
}

impl Request<'_> {
    /// What keeps it from being run on several programs in turn.
    pub fn needs_one_program(&self) -> Option<&'static str> {
        let options = self.options;
        match () {
            _ if !self.roots.is_empty() => Some("a check of named roots"),
            _ if self.known.is_some() || options.write_baseline.is_some() => Some("a baseline"),
            _ if options.output.file().is_some() => Some("-o"),
            _ if !matches!(options.format, Format::Text) => Some("this format"),
            _ => None,
        }
    }

    pub fn run(&self, program: &Program) -> Result<ExitCode> {
        let (options, (roots, unjudged)) = (self.options, program.roots_or(&self.roots)?);
        ensure!(
            !roots.is_empty() || !unjudged.iter().any(|it| matches!(it.reason, Reason::Generic { .. })),
            "nothing to check: the public functions are generic; take instances of them with --instances examples,tests"
        );
        ensure!(!roots.is_empty(), NO_ROOTS);
        cli::stage("checking");
        let report = cli::keep(roots.iter().fold(self.check.clone(), Check::root).run(program.module)?);
        report.unmatched.iter().for_each(cli::warn);
        let mut known = self.known.clone();
        if options.write_baseline.is_some() {
            baseline::write(&options.new_baseline(), known.insert(Baseline::of(report)).clone())?;
        }
        let findings = Findings { report, comparison: known.map(|known| known.compare(report)), unjudged };
        findings.outdated().iter().for_each(|entry| cli::warn(format_args!("the baseline is out of date for {entry}")));
        options.output.write(|out| match options.format {
            Format::Text => text::write(&findings, options.detail(), out),
            Format::Json => json::write(&findings, out),
            Format::Sarif => sarif::write(&findings, out),
        })?;
        warn_of_limits(report.facts());
        Ok(if findings.pass() { ExitCode::SUCCESS } else { ExitCode::from(NOT_PROVED) })
    }

    /// The report on a program that has no roots.
    pub fn list_unjudged(&self, program: &Program) -> Result<ExitCode> {
        let (_, unjudged) = program.roots_or(&self.roots)?;
        self.options.output.write(|out| {
            writeln!(out, "no public function has code to judge")?;
            unjudged::write(unjudged, self.options.detail(), out)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
