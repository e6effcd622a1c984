//! The flags that shape generated code, which `compile` and `stack` share.

use std::path::PathBuf;

use attributor::rewrites::Optimizer;
use attributor_arm::{Error, Options, Relocation};
use attributor_ir::{Binding, DataLayout, GlobalUses, Module};
use clap::ValueEnum;

use crate::cli::{self, Inputs, Located};
use crate::infer::Limits;
use crate::optimize::rewrite_parser;

#[derive(clap::Args)]
#[command(next_help_heading = "Code generation")]
pub struct Settings {
    /// The triple, such as armv7a-linux-gnueabihf or thumbv7em-none-eabihf [default: the module's].
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// The processor, such as cortex-a7 or cortex-m4 [default: the one that the module's functions name].
    #[arg(long, value_name = "CPU")]
    cpu: Option<String>,
    /// What the object will be linked into [default: what the module's flags say].
    #[arg(long, value_name = "MODEL")]
    relocation_model: Option<Model>,
    /// Compile a whole program as it is, without the rewrites of `attributor optimize`.
    #[arg(long)]
    no_optimize: bool,
    /// Leave out these rewrites of `attributor optimize`.
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = rewrite_parser(), hide_possible_values = true)]
    skip: Vec<String>,
    /// Let no call rely on what its callee's body does.
    #[arg(long)]
    no_ipra: bool,
    /// Leave repeated instructions in place, also in functions that were built with -Oz.
    #[arg(long)]
    no_outline: bool,
    /// Give each function a section of its own, so that the linker can drop it.
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own, so that the linker can drop it.
    #[arg(long)]
    data_sections: bool,
    /// GNU as, clang or llvm-mc, for modules that hold assembly [default: the first on the path].
    #[arg(long, value_name = "PROGRAM")]
    pub assembler: Option<PathBuf>,
    /// Check the code after every pass, and prove each allocation and each mask with independent checkers.
    #[arg(long)]
    verify: bool,
    /// For tests: after each call, overwrite the registers that its mask gives up, and trap if a kept one changed.
    #[arg(long)]
    audit_calls: bool,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    /// A program at a fixed address.
    Static,
    /// A position-independent executable.
    Pie,
    /// A shared library.
    Pic,
}

impl Settings {
    /// Reads the program, and rewrites it if it is whole. A file that states no data layout gets ARM's.
    pub fn load(&self, inputs: &Inputs) -> anyhow::Result<&'static Module> {
        let module = inputs.load_to_change(&DataLayout::arm())?;
        if inputs.whole_program { self.optimize(module, &self.options()) } else { Ok(cli::keep(module)) }
    }

    /// Rewrites a whole program that is to be compiled with `options`, unless that is switched off.
    pub fn optimize(&self, mut module: Module, options: &Options) -> anyhow::Result<&'static Module> {
        if !self.no_optimize && !uses_what_a_loader_may_replace(&module, options) {
            cli::stage("rewriting");
            Optimizer::default().options(self.limits.options()).skip(&self.skip).run(&mut module)?;
        }
        Ok(cli::keep(module))
    }

    /// Hands the triple to cargo, after which the module names it.
    pub fn take_target(&mut self) -> Option<String> {
        self.target.take()
    }

    pub fn options(&self) -> Options {
        let options = Options::default()
            .ipra(!self.no_ipra)
            .outline(!self.no_outline)
            .function_sections(self.function_sections)
            .data_sections(self.data_sections)
            .engine(self.limits.options())
            .verify(self.verify || cfg!(debug_assertions))
            .audit_calls(self.audit_calls);
        let relocation = self.relocation_model.map(|model| match model {
            Model::Static => Relocation::Static,
            Model::Pie => Relocation::Pie,
            Model::Pic => Relocation::Pic,
        });
        let options = self.target.iter().fold(options, Options::target);
        let options = self.cpu.iter().fold(options, Options::cpu);
        let options = self.assembler.iter().fold(options, Options::assembler);
        relocation.into_iter().fold(options, Options::relocation)
    }
}

/// `error` with its file and line, if it has a place.
pub fn located(module: &Module, error: Error) -> anyhow::Error {
    match error.offset() {
        Some(offset) => Located::new(module, offset, error).into(),
        None => error.into(),
    }
}

/// The facts take a shared library's own definition to be the one that its code uses.
fn uses_what_a_loader_may_replace(module: &Module, options: &Options) -> bool {
    let is_replaceable =
        |global| module.binding_in_shared_library(global) < module.binding(global).min(Binding::Equivalent);
    let is_used = |(global, uses): (_, &GlobalUses)| !(*uses - GlobalUses::PUBLIC).is_empty() && is_replaceable(global);
    options.relocation_for(module) == Relocation::Pic && module.global_uses().iter().any(is_used)
}
