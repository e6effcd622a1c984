//! The lines of the user's own code from which an effect is reached.
//!
//! A call is the user's if any of its frames is, or if a root makes it. It is a site if it leads to a cause through
//! nothing but libraries, so each chain's last such call is one.

use attributor_ir::{IdVec, Module};
use rustc_hash::FxHashSet;

use super::Verdict;
use super::graph::{Edge, Graph, NodeId, Part};
use super::search::{End, Search, Trail, breadth_first};
use crate::Location;

pub(super) struct Found {
    pub location: Location,
    /// The calls from the user's last one to `end`. There are none if the cause is in the user's own function.
    pub way: Vec<Edge>,
    pub end: End,
}

/// Where `edge` was written, then each call through which it was inlined.
pub(super) fn frames_of(module: &Module, graph: &Graph, edge: Edge) -> Vec<Location> {
    let host = graph[edge.from].host;
    let Some(site) = edge.site else { return vec![Location::of_function(module, host)] };
    let mut frames = Location::frames_of(module, host, site);
    // The site of an inlined call is one of the callee's instructions.
    if let Some(Part::Inlined { depth, .. }) = edge.to().map(|callee| graph[callee].part) {
        frames.drain(..frames.len().saturating_sub(depth));
    }
    frames
}

pub(super) fn find(module: &Module, graph: &Graph, search: &Search, reached: &Trail) -> Vec<Found> {
    let is_root = |node: NodeId| reached[&node].0.is_none();
    let users_line = |edge: Edge| {
        let mut frames = frames_of(module, graph, edge);
        let own = frames.iter().position(|frame| edge.site.is_some() && !frame.is_in_a_library());
        own.or(is_root(edge.from).then(|| frames.len() - 1)).map(|index| frames.swap_remove(index))
    };

    let (mut found, mut users_calls) = (Vec::new(), Vec::new());
    let mut library_ends = IdVec::<NodeId, Option<End>>::filled(None, graph.len());
    let mut library_callers = IdVec::<NodeId, Vec<Edge>>::filled(Vec::new(), graph.len());
    for &node in reached.keys().filter(|&&node| search.verdict(node) != Verdict::Proved) {
        for end in search.ends_in(node) {
            let edge = search.reason(end).1;
            let of_root = || (edge.is_none() && is_root(node)).then(|| Location::of_function(module, graph[node].host));
            let location = edge.and_then(users_line).or_else(of_root);
            if edge.is_none() || location.is_none() {
                library_ends[node].get_or_insert(end);
            }
            found.extend(location.map(|location| Found { location, way: Vec::new(), end }));
        }
        for (edge, callee) in search.calls(node).filter(|&(_, callee)| search.verdict(callee) != Verdict::Proved) {
            match users_line(edge) {
                Some(location) => users_calls.push((edge, callee, location)),
                None => library_callers[callee].push(edge),
            }
        }
    }

    let towards = [Verdict::Violated, Verdict::Unknown].map(|verdict| {
        let has_verdict = |&end: &End| search.reason(end).0.verdict() == verdict;
        let ends = library_ends.values().iter().flatten().copied().filter(has_verdict).map(|end| end.node);
        breadth_first(ends, |callee| library_callers[callee].iter().map(|&edge| (edge, edge.from)))
    });
    for (edge, callee, location) in users_calls {
        let Some(trail) = towards.iter().find(|trail| trail.contains_key(&callee)) else { continue };
        let way = std::iter::successors(Some(edge), |edge| trail[&edge.to()?].0).collect();
        found.extend(library_ends[trail[&callee].1].map(|end| Found { location, way, end }));
    }

    // One line may have been inlined in many places.
    let mut seen = FxHashSet::default();
    found.retain(|site| seen.insert((site.location.clone(), search.reason(site.end).0)));
    found.sort_by(|first, second| first.location.place().cmp(&second.location.place()));
    found
}
