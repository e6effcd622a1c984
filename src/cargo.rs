//! `cargo attributor`: the commands, on a cargo project as it stands.
//!
//! Cargo builds the chosen targets in a folder of their own (`build`), with this program in front of rustc
//! (`wrapper`). That leaves a `record` of each target's IR, from which its program is loaded and its `roots` are found.

mod api;
mod build;
mod firmware;
mod image;
mod mir;
mod path;
mod program;
mod reach;
mod record;
mod roots;
mod rustc;
mod selection;
mod wrapper;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Parser, Subcommand};

use self::build::{Plan, Target};
use self::selection::{Selection, Triple};
use self::wrapper::Purpose;
use crate::cli::{self, Output, Runtime};
use crate::{check, compile, explain, infer, stack};

const EXAMPLES: &str = "\
Examples:
  cargo attributor check --deny panic                          A library's public functions, or a binary's entry points
  cargo attributor check --deny panic --instances tests        Also the instances that tests make of generic functions
  cargo attributor explain parse nounwind
  cargo attributor build --target thumbv7em-none-eabihf        Firmware from our code generator
  cargo attributor stack --target thumbv7em-none-eabihf        The stacks of what `cargo build --release` makes

Exit status: 0 done or proved; 1 a check is violated or unproved; 2 bad input or usage, or the build failed.";

/// Checks, explains and compiles a cargo project as it stands.
#[derive(Parser)]
#[command(name = "cargo-attributor", bin_name = "cargo attributor", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    runtime: Runtime,
}

#[derive(Subcommand)]
enum Command {
    /// Prove that public functions, or `main` and the handlers, never panic, allocate, block or recurse.
    Check {
        #[command(flatten)]
        options: check::Options,
        /// Also judge the instances of a library's generic functions in `examples`, `tests`, or one of either by name.
        #[arg(long, value_name = "TARGETS", value_delimiter = ',', conflicts_with = "executables")]
        instances: Vec<String>,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        triple: Triple,
    },
    /// Bound every stack of a binary, or the stack of a library's public functions.
    Stack {
        #[command(flatten)]
        options: stack::Options,
        /// Whose code to bound in a binary.
        #[arg(long, value_enum, default_value = "rustc")]
        codegen: image::Codegen,
        #[command(flatten)]
        selection: Selection,
    },
    /// Infer attributes, and report those of the crate's own code.
    #[command(mut_arg("format", |format| format.default_value("text")))]
    Infer {
        #[command(flatten)]
        options: infer::Options,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        triple: Triple,
    },
    /// Say why a function has a fact, or what is in its way.
    Explain {
        /// The function, by its path; * and ? are wildcards.
        function: String,
        /// The fact, such as nounwind, readonly, arg0:returned or ret:nonnull.
        fact: String,
        #[command(flatten)]
        options: explain::Options,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        triple: Triple,
    },
    /// Build binaries for ARMv7 with our code generator.
    #[command(mut_arg("path", |path| path.help("The file to write [default: below target/attributor]")))]
    Build {
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        settings: compile::Settings,
        #[command(flatten)]
        selection: Selection,
    },
}

/// Runs this process if it was started by `cargo-attributor`, or by the cargo or the rustc that it has started.
pub fn intercept() -> Option<ExitCode> {
    let outcome = if env::args_os().nth(1)? == "cargo" {
        let Arguments { command, runtime } = Arguments::parse_from(env::args_os().skip(1));
        runtime.run(|| command.run())
    } else {
        wrapper::intercept()?
    };
    Some(outcome.unwrap_or_else(|error| cli::report(&error)))
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check { options, instances, selection, triple } => {
                check_each(&options, &Plan { instances, ..Plan::new(&selection, triple.target, Purpose::Analysis)? })
            }
            Self::Stack { mut options, codegen, selection } => {
                let mut plan = Plan::new(&selection, options.settings.take_target(), codegen.purpose())?;
                if plan.is_of_libraries() {
                    plan.purpose = Purpose::Analysis;
                }
                options.run(|| image::load(&only(plan.build()?, "stack")?, plan.purpose, &options.settings))
            }
            Self::Infer { options, selection, triple } => {
                let target = only(Plan::new(&selection, triple.target, Purpose::Analysis)?.build()?, "infer")?;
                options.run(|| Ok(program::load(&target)?.module), program::is_own)
            }
            Self::Explain { function, fact, options, selection, triple } => {
                let target = only(Plan::new(&selection, triple.target, Purpose::Analysis)?.build()?, "explain")?;
                options.run(program::load(&target)?.module, &function, &fact)
            }
            Self::Build { output, mut settings, selection } => {
                let targets = Plan::new(&selection, settings.take_target(), Purpose::Firmware)?.build()?;
                let targets = if output.path.is_some() { vec![only(targets, "-o")?] } else { targets };
                for target in &targets {
                    let path = output.path.as_deref().unwrap_or(&target.destination);
                    firmware::build(target, &settings, path)?;
                    selection.announce("Linked", path.display());
                }
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

/// Each target is a program by itself, and gets a report of its own.
fn check_each(options: &check::Options, plan: &Plan<'_>) -> Result<ExitCode> {
    let request = options.request()?;
    let targets = plan.build()?;
    let targets = match request.needs_one_program() {
        Some(reason) => vec![only(targets, reason)?],
        None => targets,
    };
    let mut status = ExitCode::SUCCESS;
    for (number, target) in targets.iter().enumerate() {
        if targets.len() > 1 {
            _ = writeln!(io::stdout(), "{}== {} ==", if number > 0 { "\n" } else { "" }, target.flags);
        }
        let program = program::load(target)?;
        // In a workspace, a crate of nothing but generic code must not stop the others from being checked.
        let own = if targets.len() > 1 && program.roots.is_empty() {
            request.list_unjudged(&program)?
        } else {
            request.run(&program)?
        };
        status = if own == ExitCode::SUCCESS { status } else { own };
    }
    Ok(status)
}

/// The one target, which is all that `user` can take.
fn only(mut targets: Vec<Target>, user: &str) -> Result<Target> {
    if targets.len() == 1 {
        return Ok(targets.remove(0));
    }
    let choices: String = targets.iter().map(|target| format!("\n  {}", target.flags)).collect();
    bail!("{user} takes one target at a time; choose one of these:{choices}")
}
