//! ARMv7 code from LLVM IR and inferred facts.

mod build;
mod emit;
mod error;
mod flatten;
mod flow;
mod footprint;
mod frame;
mod ipra;
mod lower;
mod mir;
mod options;
mod pipeline;
mod plan;
mod regalloc;
mod ssa;
mod stages;
mod target;
mod tidy;
mod verify;

pub use error::Error;
pub use footprint::{Call, CallTarget, Footprint};
pub use options::{Format, Options, Relocation};
pub use pipeline::{compile, measure};

#[cfg(doctest)]
#[doc = include_str!("../../docs/compile.md")]
struct Manual;
