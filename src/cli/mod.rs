//! What every subcommand shares: reading inputs, writing outputs, threads, logging and errors.

mod draft;
mod input;
mod lists;
mod output;
mod program;
mod progress;
mod report;
mod runtime;

pub use input::{Image, Inputs};
pub use lists::names_in;
pub use output::Output;
pub use program::{Program, Reason, Unjudged};
pub use progress::{finish as finish_progress, stage};
pub use report::{Located, report, warn};
pub use runtime::Runtime;

/// Lets `value` live until the process ends, which frees it much faster than dropping it would.
pub fn keep<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
