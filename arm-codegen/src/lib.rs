//! ARMv7 code from LLVM IR and inferred facts.

mod build;
mod clobbers;
mod debug;
mod emit;
mod encode;
mod error;
mod flatten;
mod flow;
mod footprint;
mod frame;
mod ipra;
mod lower;
mod mir;
mod options;
mod outline;
mod pipeline;
mod plan;
mod regalloc;
mod ssa;
mod stages;
mod target;
mod tidy;
mod tuning;
mod verify;

pub use clobbers::{Clobbers, Convention, Location, Register, clobbers};
pub use error::Error;
pub use footprint::{Call, CallTarget, Footprint, measure};
pub use options::{Format, Options, Relocation};
pub use pipeline::{compile, compile_with_facts};

#[cfg(doctest)]
#[doc = include_str!("../../docs/compile.md")]
struct Manual;
