//! Each root's bound, with its deepest chain and all that it rests on.

use std::cmp::Reverse;

use attributor::names;
use attributor_ir::Id;
use indexmap::{IndexMap, IndexSet};
use petgraph::graph::NodeIndex;

use super::depth::{self, Depth};
use super::findings::{Findings, reached};
use super::settings::{Directory, Settled, by_name, node_of};
use super::{Bound, Error, Function, FunctionId, GapKind, Link, Program, Report, Role, Settings, Usage};

/// With more bounds than this, only the first is reported in full.
pub(super) const IN_FULL: usize = 64;
/// How many links the chain of another has.
const ABRIDGED_LINKS: usize = 24;

impl Program {
    /// Bounds the functions with the [names](names::Names) in `roots`.
    pub fn bound(&self, roots: impl IntoIterator<Item: AsRef<str>>, settings: &Settings) -> Result<Report, Error> {
        let directory = Directory::new(self);
        let mut found = IndexSet::new();
        for pattern in roots {
            found.extend(self.roots(&directory, pattern.as_ref())?);
        }
        let mut solved = Solved::new(self, settings.apply(&directory)?);
        let matching = |key: &str| directory.functions(key);
        let limits = by_name("stack.limits", &settings.limits, matching, &mut solved.settled.unmatched);
        let bound = |(position, &root): (usize, &FunctionId)| Bound {
            limit: directory.names_of(root).find_map(|name| limits.get(&name)).map(|&&limit| limit),
            ..solved.bound(root, position == 0 || found.len() <= IN_FULL)
        };
        let bounds = found.iter().enumerate().map(bound).collect();
        Ok(solved.report(bounds, found))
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

pub(super) fn display(symbol: &str) -> String {
    names::demangle(symbol).unwrap_or_else(|| symbol.into())
}

pub(super) struct Solved<'p> {
    program: &'p Program,
    pub settled: Settled<'p>,
    depths: Vec<Depth>,
    pub findings: Findings,
}

impl<'p> Solved<'p> {
    pub fn new(program: &'p Program, settled: Settled<'p>) -> Self {
        let depths = depth::solve(&settled.graph);
        Self { findings: Findings::new(program, &settled, &depths), program, settled, depths }
    }

    pub fn report(self, bounds: Vec<Bound>, roots: impl IntoIterator<Item = FunctionId>) -> Report {
        let nodes = reached(&self.settled.graph, roots.into_iter().map(node_of));
        let (mut unknowns, mut assumptions) = self.findings.all(&nodes);
        // A stack has some of its own.
        unknowns.extend(bounds.iter().flat_map(|bound| &bound.unknowns).filter(|it| it.kind >= GapKind::Task).cloned());
        assumptions.extend(bounds.iter().take(1).flat_map(|bound| &bound.assumptions).cloned());
        unknowns.sort();
        unknowns.dedup();
        assumptions.sort();
        assumptions.dedup();
        Report { bounds, functions: self.usages(&nodes), unknowns, assumptions, unmatched: self.settled.unmatched }
    }

    /// The worst of each function's copies.
    fn usages(&self, nodes: &[NodeIndex]) -> Vec<Usage> {
        let mut usages = IndexMap::new();
        for &node in nodes {
            let function = self.function(node);
            let original = match function.role {
                Role::Code if function.aliasee.is_none() => node,
                Role::Copy(original) => node_of(original),
                _ => continue,
            };
            let (name, frame_bytes) = (display(&function.symbol), self.settled.graph[node].bytes);
            let usage = usages.entry(original).or_insert(Usage { name, frame_bytes, bytes: 0, is_complete: true });
            usage.bytes = usage.bytes.max(self.depths[node.index()].bytes());
            usage.is_complete &= self.findings.is_complete(node);
        }
        usages.sort_by(|first, it, second, other| (Reverse(it.bytes), first).cmp(&(Reverse(other.bytes), second)));
        usages.into_values().collect()
    }

    pub fn bytes(&self, function: FunctionId) -> u64 {
        self.depths[function.index()].bytes()
    }

    fn function(&self, node: NodeIndex) -> &'p Function {
        &self.program.functions[FunctionId::new(node.index())]
    }

    pub fn bound(&self, root: FunctionId, is_in_full: bool) -> Bound {
        let start = node_of(root);
        let (unknowns, assumptions, are_all) = self.findings.of(&self.settled.graph, start, is_in_full);
        let (mut chain, is_whole) = self.chain(root, if is_in_full { usize::MAX } else { ABRIDGED_LINKS });
        chain.shrink_to_fit();
        let symbol = self.program.functions[root].symbol.clone();
        Bound {
            name: display(&symbol),
            symbol,
            bytes: self.bytes(root),
            chain,
            unknowns,
            assumptions,
            is_abridged: !(are_all && is_whole),
            size: None,
            limit: None,
        }
    }

    /// The deepest chain, and whether all of it has fitted into `most` links.
    pub fn chain(&self, root: FunctionId, most: usize) -> (Vec<Link>, bool) {
        let mut links = Vec::<Link>::new();
        let nodes = std::iter::successors(Some(node_of(root)), |node| Some(self.depths[node.index()].next?.1));
        for (step, node) in nodes.enumerate() {
            if links.len() >= most || step / 4 >= most {
                links.push(Link::note("(further calls)", self.depths[node.index()].bytes()));
                return (links, false);
            }
            let link = self.link(node);
            match links.last_mut().filter(|_| self.function(node).role == Role::Junction) {
                Some(caller) => caller.recursion_bytes = caller.recursion_bytes.saturating_add(link.recursion_bytes),
                None => links.push(link),
            }
        }
        (links, true)
    }

    fn link(&self, node: NodeIndex) -> Link {
        let (graph, depth) = (&self.settled.graph, &self.depths[node.index()]);
        let bytes = depth.next.map_or(graph[node].bytes, |(call, _)| graph[call]);
        let below = depth.next.map_or(0, |(_, callee)| self.depths[callee.index()].bytes());
        Link {
            name: display(&self.function(node).symbol),
            bytes,
            recursion_bytes: depth.bytes().saturating_sub(below).saturating_sub(bytes),
            tail_call: bytes == 0 && graph[node].bytes > 0,
            location: depth.next.and_then(|(call, _)| self.settled.locations[call.index()].cloned()),
        }
    }
}
