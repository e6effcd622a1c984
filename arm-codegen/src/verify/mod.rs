//! Checks of generated code.

mod audit;

pub use audit::audit;
