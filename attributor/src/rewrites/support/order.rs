//! The functions of an edit, callees first.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Constant, GlobalId, Id, InstId, Op};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;

use super::calls::callee;
use super::census::Census;

pub struct Component {
    /// Callees first, as far as direct calls allow.
    pub members: Vec<GlobalId>,
    /// Whether they may call themselves, perhaps through pointers.
    pub is_cycle: bool,
}

/// A call of a declared function that `calls_back` accepts may lead to whatever other modules can reach.
pub fn bottom_up(edit: &Edit<'_>, census: &Census, calls_back: impl Fn(GlobalId) -> bool + Sync) -> Vec<Component> {
    let (count, node) = (census.calls.len(), |function: GlobalId| NodeIndex::new(function.index()));
    let mut graph = DiGraph::<(), ()>::with_capacity(count + 1, 0);
    (0..=count).for_each(|_| _ = graph.add_node(()));
    for function in census.calls.ids().filter(|&function| edit.body(function).is_some()) {
        census.callers(function).for_each(|(caller, _)| _ = graph.add_edge(node(caller), node(function), ()));
    }
    let direct = kosaraju_scc(&graph);

    // One more node stands for all that a pointer may lead to.
    let pointers = NodeIndex::new(count);
    let bodies: Vec<_> = edit.globals().into_iter().filter_map(|function| edit.body(function)).collect();
    let has_unfollowed_call = |&body: &&Draft| {
        let is_unfollowed = |inst: InstId| match body[inst].op {
            Op::Call(call) | Op::Invoke { call, .. } => match callee(edit, body, inst) {
                Some(callee) if edit.module()[callee].is_declaration() => calls_back(callee),
                Some(callee) => edit.body(callee).is_none(),
                None => !matches!(edit.constant(body[call].callee), Some(Constant::Asm(_))),
            },
            _ => false,
        };
        body.insts().into_iter().any(is_unfollowed)
    };
    let has_unfollowed_calls: Vec<_> = bodies.par_iter().map(has_unfollowed_call).collect();
    for (body, has_unfollowed_call) in bodies.into_iter().zip(has_unfollowed_calls) {
        if has_unfollowed_call {
            graph.add_edge(node(body.function()), pointers, ());
        }
        if census.is_mentioned[body.function()] || !edit.is_local(body.function()) && !is_main(edit, body.function()) {
            graph.add_edge(pointers, node(body.function()), ());
        }
    }
    let mut is_in_cycle = vec![false; count + 1];
    for cycle in kosaraju_scc(&graph).into_iter().filter(|it| it.len() > 1 || graph.contains_edge(it[0], it[0])) {
        cycle.into_iter().for_each(|member| is_in_cycle[member.index()] = true);
    }
    let component = |nodes: Vec<NodeIndex>| Component {
        is_cycle: is_in_cycle[nodes[0].index()],
        members: nodes.into_iter().rev().filter(|&it| it != pointers).map(|it| GlobalId::new(it.index())).collect(),
    };
    direct.into_iter().map(component).collect()
}

fn is_main(edit: &Edit<'_>, function: GlobalId) -> bool {
    edit.module()[function].name.as_bytes() == b"main"
}
