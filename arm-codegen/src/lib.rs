//! ARMv7 code from LLVM IR and inferred facts.

#![allow(dead_code)]

mod error;
mod mir;
mod options;
mod target;

pub use error::Error;
pub use options::{Format, Options};
