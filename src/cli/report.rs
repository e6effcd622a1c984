//! Tells the user what went wrong.

use std::fmt;
use std::io::Write;
use std::process::ExitCode;

use anstyle::AnsiColor;
use attributor_ir::{Excerpt, Module, ParseError, Position, SourceOffset};

const BAD_INPUT: u8 = 2;

/// An error at a place in a `.ll` file. Displays with the line at fault.
#[derive(Debug)]
pub struct Located {
    position: Position,
    cause: String,
    excerpt: Excerpt,
}

impl Located {
    pub fn new(module: &Module, offset: SourceOffset, cause: impl fmt::Display) -> Self {
        Self { position: module.position(offset), cause: cause.to_string(), excerpt: module.excerpt(offset) }
    }
}

impl From<ParseError> for Located {
    fn from(error: ParseError) -> Self {
        Self { position: error.position().clone(), cause: error.cause().into(), excerpt: error.excerpt().clone() }
    }
}

impl fmt::Display for Located {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.position, self.cause)?;
        if self.excerpt.before.is_empty() && self.excerpt.after.is_empty() {
            return Ok(());
        }
        self.excerpt.to_string().lines().try_for_each(|line| write!(out, "\n  | {line}"))
    }
}

impl std::error::Error for Located {}

/// Prints a warning about a command that goes on.
pub fn warn(message: impl fmt::Display) {
    super::progress::finish();
    let style = AnsiColor::Yellow.on_default().bold();
    _ = writeln!(anstream::stderr(), "{style}warning:{style:#} {message}");
}

/// Prints `error` with its causes, and returns the status to exit with.
pub fn report(error: &anyhow::Error) -> ExitCode {
    let style = AnsiColor::Red.on_default().bold();
    _ = writeln!(anstream::stderr(), "{style}error:{style:#} {error:#}");
    ExitCode::from(BAD_INPUT)
}
