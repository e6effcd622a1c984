//! Why modules do not make a program.

use std::fmt;

use crate::text::abbreviate;
use crate::{Name, Position};

/// What stops [`Module::link`](crate::Module::link) or [`Module::internalize`](crate::Module::internalize).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkError {
    /// There is nothing to link.
    NoModules,
    /// The files hold 2 GiB of text or more.
    TooLarge,
    /// Two files are for different targets.
    #[non_exhaustive]
    TargetsDiffer {
        /// `triple` or `datalayout`.
        property: &'static str,
        /// The name of the earlier file.
        first: String,
        /// The name of the later file.
        second: String,
    },
    /// Two globals have one name, and neither can give way.
    #[non_exhaustive]
    Conflict {
        /// The name of both.
        name: Name,
        /// What is wrong, to follow the name in a sentence.
        cause: &'static str,
        /// Where the earlier one is.
        first: Position,
        /// Where the later one is.
        second: Position,
    },
    /// The program does not define an entry point.
    Undefined(Name),
}

impl fmt::Display for LinkError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoModules => out.write_str("there are no modules to link"),
            Self::TooLarge => out.write_str("the files hold 2 GiB or more together"),
            Self::TargetsDiffer { property, first, second } => {
                write!(out, "{first} and {second} differ in their `target {property}`")
            }
            Self::Conflict { name, cause, first, second } => {
                write!(out, "{second}: `@{}` {cause}; the other is at {first}", abbreviate(name.as_bytes()))
            }
            Self::Undefined(name) => write!(out, "the program does not define `@{}`", abbreviate(name.as_bytes())),
        }
    }
}

impl std::error::Error for LinkError {}
