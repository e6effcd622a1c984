//! `attributor stack`.

mod html;
mod json;
mod remedy;
mod text;

use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use attributor_firmware::image;
use attributor_firmware::stack::{Bound, Error, Program, Report};
use attributor_ir::Module;

use crate::cli::{self, Image, Inputs, Output};
use crate::compile::{self, Settings};
use crate::project::{Project, ProjectPath};

const OVER_LIMIT: u8 = 1;
const NAME_A_ROOT: &str = "give --root FUNCTION, or `roots` under [stack] in attributor.toml";

const EXAMPLES: &str = "\
Examples:
  attributor stack firmware.elf                    Every stack of a Cortex-M's image, from any compiler
  attributor stack firmware.elf *.ll               The same, with the IR to say where pointers lead
  attributor stack firmware.elf --format html -o stack.html
  attributor stack firmware.elf --root 'on_*' --limit 512
  attributor stack app.ll --root main              The code that `compile` would make

Exit status: 0 done, and within any limit; 1 a stack may overflow, or a root is not proved to be within its limit;
2 bad input or usage.";

/// Bound the stacks of a linked ARM program, or the stack that functions need.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("paths", |paths| paths.help("A linked ELF file, and any of its IR; or IR alone, as for `compile`")))]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// A function to bound, by its plain or demangled name; * and ? are wildcards. May be repeated [default: every
    /// stack of the image].
    #[arg(long, value_name = "FUNCTION")]
    root: Vec<String>,
    /// Fail unless every root or stack has a complete bound of at most this much.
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
    /// Each root's or stack's deepest chain.
    Text,
    /// The same, for programs.
    Json,
    /// One page, with flame graphs and a table of the functions.
    Html,
}

/// The code to be bounded.
pub enum Subject {
    /// What our code generator makes of this.
    Ir(cli::Program),
    Linked {
        image: Image,
        modules: Vec<Module>,
        /// What to bound if the user names no root, and the image has no vector table.
        entry_points: Vec<String>,
    },
}

/// A report, and what it is judged by.
struct Outcome {
    report: Report,
    /// Whether the bounds are of the system's stacks, rather than of roots.
    is_of_stacks: bool,
    limit: Option<u64>,
}

impl Outcome {
    /// A stack whose bound is incomplete may overflow, however large it is.
    fn passes(&self, bound: &Bound) -> bool {
        match bound.allowance(self.limit) {
            Some(allowance) => bound.is_within(allowance),
            None => bound.is_complete() || !self.is_of_stacks,
        }
    }

    /// The bytes to spare; negative if there are too few.
    fn margin(&self, bound: &Bound) -> Option<i128> {
        bound.allowance(self.limit).map(|allowance| i128::from(allowance) - i128::from(bound.bytes))
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.options.output.spare(&args.inputs.files()?)?;
    args.options.run(|| match args.inputs.load_image()? {
        Some((image, modules)) => Ok(Subject::Linked { image, modules, entry_points: Vec::new() }),
        None => Ok(Subject::Ir(args.options.settings.load(&args.inputs)?.into())),
    })
}

impl Options {
    pub fn run(&self, load: impl FnOnce() -> Result<Subject>) -> Result<ExitCode> {
        let project = self.project.load()?;
        let roots = if self.root.is_empty() { &project.stack.roots } else { &self.root };
        let (report, is_of_stacks) = match load()? {
            Subject::Ir(loaded) => (self.bound_compiled(&loaded, roots, &project)?, false),
            Subject::Linked { image, modules, entry_points } => {
                bound_linked(&image, modules, roots, &entry_points, &project)?
            }
        };
        report.unmatched.iter().for_each(cli::warn);
        let outcome = Outcome { report, is_of_stacks, limit: self.limit.or(project.stack.limit) };
        self.output.write(|out| match self.format {
            Format::Text => text::write(&outcome, out),
            Format::Json => json::write(&outcome, out),
            Format::Html => html::write(&outcome, out),
        })?;
        let passes = outcome.report.bounds.iter().all(|bound| outcome.passes(bound));
        Ok(if passes { ExitCode::SUCCESS } else { ExitCode::from(OVER_LIMIT) })
    }

    fn bound_compiled(&self, loaded: &cli::Program, roots: &[String], project: &Project) -> Result<Report> {
        let (roots, left_out) = loaded.roots_or(roots)?;
        if !left_out.is_empty() {
            cli::warn(format_args!(
                "{} public functions get no bound for every caller; `check` lists them",
                left_out.len()
            ));
        }
        ensure!(!roots.is_empty(), "nothing to bound: {NAME_A_ROOT}; or give the linked image");
        let module = loaded.module;
        cli::stage("compiling");
        let program =
            Program::compiled(module, &self.settings.options()).map_err(|error| compile::located(module, error))?;
        Ok(program.bound(roots, &project.stack_settings())?)
    }
}

/// The report, and whether it is of the system's stacks.
fn bound_linked(
    image: &Image,
    modules: Vec<Module>,
    roots: &[String],
    entry_points: &[String],
    project: &Project,
) -> Result<(Report, bool)> {
    cli::stage("decoding");
    let options = image::Options::default().ir(modules).roots(roots);
    let options = project.stack.kernels.iter().cloned().fold(options, image::Options::kernel);
    let path = image.path.display();
    let program = Program::linked(&image.bytes, options).map_err(|error| anyhow!("{path} {error}"))?;
    program.warnings.iter().for_each(cli::warn);
    let settings = project.stack_settings();
    if !roots.is_empty() {
        return Ok((program.bound(roots, &settings)?, false));
    }
    match program.stacks(&settings) {
        Err(Error::NoVectors) if !entry_points.is_empty() => Ok((program.bound(entry_points, &settings)?, false)),
        Err(Error::NoVectors) => Err(anyhow!("{path} has no vector table of a Cortex-M, so {NAME_A_ROOT}")),
        report => Ok((report?, true)),
    }
}
