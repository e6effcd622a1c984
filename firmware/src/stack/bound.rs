//! Each root's bound, with its deepest chain and all that it rests on.

use std::fmt;

use attributor::Location;
use attributor::names::{self, NotFound};
use attributor_ir::Id;
use indexmap::IndexSet;
use petgraph::graph::NodeIndex;
use petgraph::visit::Dfs;
use serde::Serialize;

use super::depth::{self, Depth};
use super::settings::{Directory, Settled, node_of};
use super::{FunctionId, Gap, GapKind, Program, Settings};

/// The result of [`Program::bound`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// One for each root, in the order in which they were given.
    pub bounds: Vec<Bound>,
    /// A sentence for each key of the settings that no function has.
    pub unmatched: Vec<String>,
}

/// The worst case of one root.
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
}

impl Bound {
    /// Whether nothing is unknown, so that the root never needs more than [`bytes`](Self::bytes).
    pub fn is_complete(&self) -> bool {
        self.unknowns.is_empty()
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
}

/// Why nothing could be bounded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// A root matches no function.
    Root(NotFound),
    /// A target in [`Settings::indirect`] matches no function.
    Target(NotFound),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root(error) => error.fmt(out),
            Self::Target(error) => write!(out, "under [indirect]: {error}"),
        }
    }
}

impl std::error::Error for Error {}

impl Program {
    /// Bounds the functions with the [names](names::Names) in `roots`.
    pub fn bound(&self, roots: impl IntoIterator<Item: AsRef<str>>, settings: &Settings) -> Result<Report, Error> {
        let directory = Directory::new(self);
        let mut found = IndexSet::new();
        for pattern in roots {
            found.extend(self.roots(&directory, pattern.as_ref())?);
        }
        let settled = settings.apply(&directory)?;
        let solved = Solved { program: self, depths: depth::solve(&settled.graph), settled };
        Ok(Report {
            bounds: found.into_iter().map(|root| solved.bound(root)).collect(),
            unmatched: solved.settled.unmatched,
        })
    }

    /// A name means outside functions only if it has no wildcard and means nothing else.
    fn roots(&self, directory: &Directory<'_>, pattern: &str) -> Result<Vec<FunctionId>, Error> {
        let mut found = directory.functions(pattern);
        let has_code = |&function: &FunctionId| !self.functions[function].has_gap(GapKind::Outside);
        if found.iter().any(has_code) || pattern.contains(['*', '?']) {
            found.retain(has_code);
        }
        if found.is_empty() { Err(Error::Root(directory.names.not_found(pattern))) } else { Ok(found) }
    }
}

fn display(symbol: &str) -> String {
    names::demangle(symbol).unwrap_or_else(|| symbol.into())
}

struct Solved<'p> {
    program: &'p Program,
    settled: Settled<'p>,
    depths: Vec<Depth>,
}

impl Solved<'_> {
    fn name(&self, node: NodeIndex) -> String {
        display(&self.program.functions[FunctionId::new(node.index())].symbol)
    }

    fn bound(&self, root: FunctionId) -> Bound {
        let (graph, start) = (&self.settled.graph, node_of(root));
        let (mut unknowns, mut assumptions) = (Vec::new(), Vec::new());
        let mut walk = Dfs::new(graph, start);
        while let Some(node) = walk.next(graph) {
            let (id, depth) = (FunctionId::new(node.index()), &self.depths[node.index()]);
            let unknown = |&(gap, symbol): &(&Gap, &str)| Unknown {
                kind: gap.kind,
                function: display(symbol),
                location: gap.location.clone(),
            };
            let recursion = || Unknown { kind: GapKind::Recursion, function: self.name(node), location: None };
            unknowns.extend(self.settled.gaps[id].iter().map(unknown).chain(depth.is_recursive.then(recursion)));
            let limit = graph[node].activations.filter(|_| depth.is_limited);
            let limit = limit.map(|count| format!("is under way at most {count} times at once, by [stack.recursion]"));
            let phrases = self.settled.assumptions[id].iter().chain(&limit);
            assumptions.extend(phrases.map(|phrase| format!("{} {phrase}", self.name(node))));
        }
        unknowns.sort();
        unknowns.dedup();
        assumptions.sort();
        let chain = std::iter::successors(Some(start), |node| self.depths[node.index()].next);
        Bound {
            name: self.name(start),
            symbol: self.program.functions[root].symbol.clone(),
            bytes: self.depths[start.index()].bytes(),
            chain: chain.map(|node| self.link(node)).collect(),
            unknowns,
            assumptions,
        }
    }

    fn link(&self, node: NodeIndex) -> Link {
        let (graph, depth) = (&self.settled.graph, &self.depths[node.index()]);
        let held_during = |next| graph.edges_connecting(node, next).map(|edge| *edge.weight()).max();
        let bytes = depth.next.and_then(held_during).unwrap_or(graph[node].bytes);
        let below = depth.next.map_or(0, |next| self.depths[next.index()].bytes());
        let recursion_bytes = depth.bytes().saturating_sub(below).saturating_sub(bytes);
        Link { name: self.name(node), bytes, recursion_bytes, tail_call: bytes == 0 && graph[node].bytes > 0 }
    }
}
