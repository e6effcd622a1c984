//! What a check finds about one effect.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::graph::{Edge, NodeId};
use super::rules::Effect;
use super::search::End;
use crate::Location;

/// Whether a function is free of an effect. Ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No call that may run has the effect.
    Proved,
    /// A chain of calls leads to code that cannot be judged.
    Unknown,
    /// A chain of calls leads to a source of the effect. Some input need not take that chain.
    Violated,
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Proved => "proved",
            Self::Unknown => "unknown",
            Self::Violated => "violated",
        })
    }
}

/// The calls of a root for which a proof holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// All of them.
    AnyCaller,
    /// Those that this program makes: the root is local or inlined, so the optimiser may have fitted it to them.
    ThisProgram,
}

/// What stands in the way of a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CauseKind {
    /// A function that has the effect.
    Source,
    /// A cycle of calls.
    Cycle,
    /// A function whose body cannot be seen or believed.
    HiddenBody,
    /// A call whose targets are unknown.
    IndirectCall,
    /// Assembly that may trap or go anywhere.
    Assembly,
    /// Code into which a source may have been inlined unseen.
    Inlining,
}

/// Where a chain of calls ends. Displays as a phrase about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// What it is.
    pub kind: CauseKind,
    /// What it makes of a function that reaches it.
    pub verdict: Verdict,
    /// The demangled name of the function that it is, or is in.
    pub function: String,
    pub(super) description: String,
    /// The index of its outcome.
    pub(super) outcome: usize,
    pub(super) route: Route,
    pub(super) end: End,
}

/// Which chain leads to a cause.
#[derive(Clone, Debug)]
pub(super) enum Route {
    FromAnyRoot,
    From(NodeId),
    /// From any root to the first of these calls, and then along them.
    Along(Vec<Edge>),
}

/// A line of the user's own code from which a cause is reached through nothing but libraries.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Site {
    /// The line.
    pub location: Location,
    /// The nearest of the worst causes that it reaches in that way.
    pub cause: Cause,
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.description)
    }
}

/// One root's verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RootVerdict {
    /// The root's symbol.
    pub symbol: String,
    /// Its demangled name.
    pub name: String,
    /// Whether it is free of the effect.
    pub verdict: Verdict,
    /// For which calls.
    pub scope: Scope,
    /// The nearest of its worst causes, unless it is proved.
    pub cause: Option<Cause>,
}

/// One use of an [`Assumption`](super::Assumption), or of the targets given to
/// [`Check::indirect`](super::Check::indirect).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Assumed {
    /// The demangled name of the function that it was used for.
    pub function: String,
    /// Whether it covered only that function's unresolved calls and assembly.
    pub indirect_calls: bool,
    /// The reason that it gives.
    pub reason: Option<String>,
}

/// All that was found about one effect.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The effect.
    pub effect: Effect,
    /// Each root, in the order in which they were given.
    pub roots: Vec<RootVerdict>,
    /// Each cause that any root reaches, with the number of calls that lead to it. Worst first, then nearest first.
    pub causes: Vec<(Cause, usize)>,
    /// Each site that any root reaches, by file and line.
    pub sites: Vec<Site>,
    /// What the verdicts rest on.
    pub assumed: Vec<Assumed>,
}

/// One call in a chain.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// The demangled name of the function whose body holds the call.
    pub caller: String,
    /// That of the function that is called, unless it is unknown.
    pub callee: Option<String>,
    /// Whether the caller is a library function, some version of which makes the call.
    #[serde(skip)]
    pub is_by_library: bool,
    /// Where the call was written, then each call through which it was inlined into `caller`.
    pub frames: Vec<Location>,
}
