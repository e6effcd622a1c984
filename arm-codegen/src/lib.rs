//! ARMv7 code from LLVM IR and inferred facts.

#![allow(dead_code)]

macro_rules! tune {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::LazyLock<f32> =
            std::sync::LazyLock::new(|| std::env::var($name).map_or($default, |text| text.parse().unwrap()));
        *VALUE
    }};
}
pub(crate) use tune;

mod emit;
mod error;
mod flow;
mod mir;
mod options;
mod regalloc;
mod target;

pub use error::Error;
pub use options::{Format, Options, Relocation};
