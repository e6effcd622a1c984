//! What is found out about each root or stack.

use std::fmt;

use attributor::Location;
use attributor::names::NotFound;
use serde::Serialize;

use super::GapKind;
#[cfg(doc)]
use super::{Program, Settings};

/// The result of [`Program::bound`] or [`Program::stacks`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// One for each root, in the order in which they were given; or one for each stack, the main one first.
    pub bounds: Vec<Bound>,
    /// The functions that they reach, the deepest first.
    pub functions: Vec<Usage>,
    /// The gaps of all the bounds together.
    pub unknowns: Vec<Unknown>,
    /// Their assumptions.
    pub assumptions: Vec<String>,
    /// A sentence for each key of the settings that no function has.
    pub unmatched: Vec<String>,
}

/// The worst case of one root or stack.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bound {
    /// The root's demangled name.
    pub name: String,
    /// Its symbol.
    pub symbol: String,
    /// Unless the bound is complete, this is only what the known parts add up to.
    pub bytes: u64,
    /// The deepest chain of calls, from the root on.
    pub chain: Vec<Link>,
    /// The gaps on any chain, sorted by kind.
    pub unknowns: Vec<Unknown>,
    /// A sentence for each setting that was used.
    pub assumptions: Vec<String>,
    /// Whether the chain or the lists are cut short. That is done to all but the first of more than 64 bounds, so that
    /// the report grows only in step with the program. The chain's last link then stands for the rest.
    pub is_abridged: bool,
    /// The bytes that the program reserves for the stack, if that is known.
    pub size: Option<u64>,
    /// What [`Settings::limit`] allows it.
    pub limit: Option<u64>,
}

impl Bound {
    /// Whether nothing is unknown, so that the root never needs more than [`bytes`](Self::bytes).
    pub fn is_complete(&self) -> bool {
        self.unknowns.is_empty()
    }

    /// The bytes that it may use: its own limit, or else the least of its size and a `general` limit.
    pub fn allowance(&self, general: Option<u64>) -> Option<u64> {
        self.limit.or(self.size.into_iter().chain(general).min())
    }

    /// Whether the root is proved to need at most `limit` bytes.
    pub fn is_within(&self, limit: u64) -> bool {
        self.is_complete() && self.bytes <= limit
    }
}

/// One function on a chain of calls.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Link {
    /// Its demangled name.
    pub name: String,
    /// What it holds while the rest of the chain runs.
    pub bytes: u64,
    /// What limited recursion adds here.
    pub recursion_bytes: u64,
    /// Whether it gives up its frame to make the next call.
    pub tail_call: bool,
    /// Where that call was written.
    #[serde(skip)]
    pub location: Option<Location>,
}

impl Link {
    /// Bytes that no function holds.
    pub(super) fn note(name: impl Into<String>, bytes: u64) -> Self {
        Self { name: name.into(), bytes, recursion_bytes: 0, tail_call: false, location: None }
    }
}

/// What one function needs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Usage {
    /// Its demangled name.
    pub name: String,
    /// The most that it holds itself.
    pub frame_bytes: u64,
    /// Its bound, with all that it calls.
    pub bytes: u64,
    /// Whether that is complete.
    pub is_complete: bool,
}

/// A gap that no setting has closed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Unknown {
    /// What it is.
    pub kind: GapKind,
    /// The demangled name of the function that needs the setting.
    pub function: String,
    /// Where it was written.
    pub location: Option<Location>,
    /// What more can be said, such as the address of an instruction.
    pub detail: Option<String>,
}

/// Why nothing could be bounded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// A root matches no function.
    Root(NotFound),
    /// A target in [`Settings::indirect`] matches no function.
    Target(NotFound),
    /// A task's entry or a handler in the settings matches no function.
    Entry(NotFound),
    /// The program is not a linked image with a Cortex-M's vector table, so its stacks are unknown.
    NoVectors,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root(error) => error.fmt(out),
            Self::Target(error) => write!(out, "under [indirect]: {error}"),
            Self::Entry(error) => write!(out, "among the tasks and handlers under [stack]: {error}"),
            Self::NoVectors => out.write_str("the image has no vector table of a Cortex-M"),
        }
    }
}

impl std::error::Error for Error {}
