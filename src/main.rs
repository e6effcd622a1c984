//! The `attributor` command: a thin layer over the libraries, with one file for each subcommand.

mod cargo;
mod check;
mod cli;
mod compile;
mod dot;
mod explain;
mod infer;
mod link;
mod names;
mod optimize;
mod print;
mod project;
mod stack;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::cli::{Output, Runtime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  clang -O1 -S -emit-llvm lib.c             Make lib.ll
  attributor infer lib.ll --format text     List the facts about each function
  attributor infer lib.ll -o annotated.ll   Write them into the IR
  attributor compile lib.ll -o lib.o        Compile for ARMv7

Exit status: 0 done or proved; 1 a check is violated or unproved; 2 bad input or usage.";

/// Infers attributes on LLVM IR and compiles it for ARMv7, without LLVM.
#[derive(Parser)]
#[command(name = "attributor", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    runtime: Runtime,
}

#[derive(Subcommand)]
enum Command {
    Print(print::Args),
    Infer(infer::Args),
    Explain(explain::Args),
    Check(check::Args),
    Stack(stack::Args),
    Optimize(optimize::Args),
    Compile(compile::Args),
    Link(link::Args),
    /// Write a completion script for a shell.
    #[command(after_help = "Example:\n  source <(attributor completions bash)")]
    Completions {
        /// The shell to write for.
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Print(args) => print::run(&args),
            Self::Infer(args) => infer::run(&args),
            Self::Explain(args) => explain::run(args),
            Self::Check(args) => check::run(&args),
            Self::Optimize(args) => optimize::run(&args),
            Self::Compile(args) => compile::run(&args),
            Self::Link(args) => link::run(&args),
            Self::Stack(args) => stack::run(&args),
            Self::Completions { shell } => write_completions(shell),
        }
    }
}

fn write_completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "attributor", &mut script);
    Output::default().write_bytes(&script)?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    if let Some(status) = cargo::intercept() {
        return status;
    }
    let Arguments { command, runtime } = Arguments::parse();
    runtime.run(|| command.run()).unwrap_or_else(|error| cli::report(&error))
}
