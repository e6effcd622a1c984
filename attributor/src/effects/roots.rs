//! The functions that are to be judged, and the nodes at which each one's code starts.

use attributor_ir::{Binding, GlobalId, Module};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scope;
use super::graph::{Graph, NodeId, Part};
use super::subjects::{SubjectId, Subjects};
use crate::names::{self, NotFound};

pub(super) struct Root {
    pub subject: SubjectId,
    pub scope: Scope,
    pub starts: Vec<NodeId>,
}

/// All that `patterns` name. Each must name something, and means declarations only if it names no code.
pub(super) fn find(
    module: &Module,
    subjects: &Subjects<'_>,
    patterns: &[String],
) -> Result<IndexSet<SubjectId>, NotFound> {
    let copies: FxHashSet<_> = module.globals().flat_map(|function| module.copies(function)).collect();
    let has_code = |&subject: &SubjectId| match subjects.as_global(subject) {
        Some(global) => module.binding(global) != Binding::Undefined && !copies.contains(&global),
        None => true,
    };
    // Line tables may describe one Rust function several times, but its symbol is unique.
    let has_a_public_body = |&subject: &SubjectId| {
        let symbol = subjects.symbol(subject);
        let is_public = |global: GlobalId| module[global].is_defined_here() && !module[global].linkage.is_local();
        names::demangle_rust(&symbol).is_some() && module.global_named(&symbol).is_some_and(is_public)
    };
    let mut roots = IndexSet::new();
    for pattern in patterns {
        let mut found = subjects.names.matching(pattern);
        if found.iter().any(has_code) || subjects.names.is_wildcard(pattern) {
            found.retain(has_code);
        }
        found.retain(|subject| subjects.as_global(*subject).is_some() || !has_a_public_body(subject));
        if found.is_empty() {
            return Err(subjects.names.not_found(pattern));
        }
        roots.extend(found);
    }
    Ok(roots)
}

/// A public body stands for every call. A local one may have been fitted to its callers, so its inlined copies count
/// too.
pub(super) fn scope(module: &Module, subjects: &Subjects<'_>, root: SubjectId) -> Scope {
    match subjects.as_global(root) {
        Some(global) if !module[global].linkage.is_local() => Scope::AnyCaller,
        _ => Scope::ThisProgram,
    }
}

pub(super) fn place(module: &Module, subjects: &Subjects<'_>, graph: &Graph, found: &IndexSet<SubjectId>) -> Vec<Root> {
    let (mut copies, mut unplaced) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
    for (id, node) in graph.iter() {
        match node.part {
            Part::Whole | Part::Group => {}
            Part::Inlined { .. } => copies.entry(node.subject).or_default().push(id),
            Part::Unplaced => unplaced.entry(node.host).or_default().push(id),
        }
    }
    let root = |&subject: &SubjectId| {
        let scope = scope(module, subjects, subject);
        let inlined = copies.get(&subject).filter(|_| scope == Scope::ThisProgram).into_iter().flatten().copied();
        let hosts: IndexSet<_> = inlined.clone().map(|copy| graph[copy].host).collect();
        let beside = hosts.into_iter().flat_map(|host| unplaced[&host].iter().copied());
        let starts = subjects.as_global(subject).map(NodeId::from).into_iter().chain(inlined).chain(beside).collect();
        Root { subject, scope, starts }
    };
    found.iter().map(root).collect()
}
