//! Why a file is not a module.

use std::fmt;

use crate::source::SourceFile;
use crate::text::Fault;
use crate::{Excerpt, Position};

/// The first fault in a file. Displays as `file:line:column: cause`, or as `file: cause` if it lies in no text.
///
/// ```
/// let error = attributor_ir::Module::parse("define i32 @f() {\n  ret i32 %x\n}").unwrap_err();
/// assert_eq!(error.to_string(), "<input>:2:11: `%x` is not defined");
/// assert_eq!((error.position().line, error.cause()), (2, "`%x` is not defined"));
/// assert_eq!(error.excerpt().to_string(), "  ret i32 %x\n          ^");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(Box<(Position, String, Excerpt)>);

impl ParseError {
    pub(crate) fn new(file: &SourceFile, fault: Fault) -> Self {
        let (at, cause) = *fault.0;
        Self(Box::new((file.position(at), cause, file.excerpt(at))))
    }

    /// A fault of a file that has no lines, or that lies in none of them.
    pub(crate) fn of_file(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        let position = Position { file: file.to_string(), line: 0, column: 0 };
        Self(Box::new((position, cause.to_string(), Excerpt { before: String::new(), after: String::new() })))
    }

    /// Where the fault is.
    pub fn position(&self) -> &Position {
        &self.0.0
    }

    /// What is wrong there.
    pub fn cause(&self) -> &str {
        &self.0.1
    }

    /// The line at fault.
    pub fn excerpt(&self) -> &Excerpt {
        &self.0.2
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.position(), self.cause())
    }
}

impl std::error::Error for ParseError {}
