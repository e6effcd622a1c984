//! Who calls whom, and which functions anything else can reach.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use attributor_ir::{Body, GlobalId, GlobalUses, Id, IdVec, InstId, Module, Op, Operand, TailKind};
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;

use super::traffic::{Votes, Walk};

/// What one body does.
#[derive(Default)]
pub struct BodySummary {
    /// A bit for each of the first parameters that is read, the variadic ones included.
    pub read_parameters: u64,
    /// Whether it makes a call that cannot be a tail call, and so needs a frame.
    pub has_inner_call: bool,
    pub has_required_tail_call: bool,
    pub has_locals: bool,
    pub calls_indirectly: bool,
    /// The callees of the calls that may be tail calls; nothing for an indirect one.
    tail_callees: Vec<Option<GlobalId>>,
}

struct Mentions {
    /// Whether anything but an ordinary direct call may reach the global, or depends on its convention.
    is_exposed: AtomicBool,
    calls: AtomicU32,
}

pub struct Survey {
    mentions: IdVec<GlobalId, Mentions>,
    pub bodies: IdVec<GlobalId, BodySummary>,
    pub votes: IdVec<GlobalId, Votes>,
}

impl Survey {
    pub fn of(module: &Module) -> Survey {
        let mentions = |uses: &GlobalUses| {
            let is_exposed = !(*uses - GlobalUses::PUBLIC - GlobalUses::CALLED).is_empty();
            Mentions { is_exposed: is_exposed.into(), calls: 0.into() }
        };
        let mut survey = Survey {
            mentions: module.global_uses().values().iter().map(mentions).collect(),
            bodies: IdVec::default(),
            votes: module.globals().map(|_| Votes::default()).collect(),
        };
        for name in module.attr_sets().filter_map(|attrs| module[attrs].string("trap-func-name")) {
            module.global_named(name).inspect(|&function| survey.expose(function));
        }
        let scan = |index| {
            let id = GlobalId::new(index);
            module.body(id).map(|body| survey.scan(module, id, body)).unwrap_or_default()
        };
        survey.bodies = (0..module.globals().len()).into_par_iter().map(scan).collect::<Vec<_>>().into();
        survey
    }

    pub fn is_exposed(&self, global: GlobalId) -> bool {
        self.mentions[global].is_exposed.load(Ordering::Relaxed)
    }

    pub fn call_count(&self, global: GlobalId) -> u32 {
        self.mentions[global].calls.load(Ordering::Relaxed)
    }

    fn expose(&self, global: GlobalId) {
        self.mentions[global].is_exposed.store(true, Ordering::Relaxed);
    }

    fn scan(&self, module: &Module, owner: GlobalId, body: &Body) -> BodySummary {
        let named = module.signature(module[owner].value_type).params.len() as u32;
        let mut summary =
            BodySummary { read_parameters: u64::MAX.checked_shl(named).unwrap_or(0), ..BodySummary::default() };
        let mut walk = Walk::new(module, &self.votes, owner);
        for inst in body.insts() {
            summary.has_locals |= matches!(body[inst].op, Op::Alloca { .. });
            self.note_call(module, body, inst, &mut summary, &mut walk);
            body.for_each_operand(inst, |value| {
                if let Operand::Arg(position @ ..64) = value.kind() {
                    summary.read_parameters |= 1 << position;
                }
            });
        }
        // Both ends of a required tail call must have one convention.
        if summary.has_required_tail_call {
            self.expose(owner);
        }
        summary
    }

    fn note_call(&self, module: &Module, body: &Body, inst: InstId, summary: &mut BodySummary, walk: &mut Walk) {
        let Some(call) = body[inst].op.call().map(|call| &body[call]) else { return };
        let callee = match call.callee.kind() {
            Operand::Global(global) if module[global].is_intrinsic() => return,
            Operand::Global(global) => Some(global),
            Operand::Inst(_) | Operand::Arg(_) | Operand::Const(_) => None,
        };
        let is_last = || matches!(body[InstId::new(inst.index() + 1)].op, Op::Ret(_) | Op::Br(_));
        let is_tail = call.tail == TailKind::MustTail || (call.tail == TailKind::Tail && is_last());
        summary.has_required_tail_call |= call.tail == TailKind::MustTail;
        summary.calls_indirectly |= callee.is_none();
        summary.has_inner_call |= !is_tail;
        summary.tail_callees.extend(is_tail.then_some(callee));
        walk.call(body, inst, callee, &body[call.args], is_tail);
        match callee.filter(|&callee| module[callee].value_type == call.signature) {
            Some(callee) if call.tail == TailKind::MustTail => self.expose(callee),
            Some(callee) => _ = self.mentions[callee].calls.fetch_add(1, Ordering::Relaxed),
            None => {}
        }
    }

    /// For each global, whether tail calls may lead from it back to it. Such a cycle is a loop, and must not use stack.
    pub fn tail_cycles(&self, module: &Module) -> IdVec<GlobalId, bool> {
        // One more node stands for whatever an indirect call reaches.
        let (node, anywhere) = (|global: GlobalId| NodeIndex::new(global.index()), NodeIndex::new(self.bodies.len()));
        let mut edges = Vec::new();
        for (caller, summary) in self.bodies.iter().filter(|(_, summary)| !summary.tail_callees.is_empty()) {
            edges.extend(summary.tail_callees.iter().map(|callee| (node(caller), callee.map_or(anywhere, node))));
            edges.extend(
                (self.is_exposed(caller) || !module[caller].linkage.is_local()).then_some((anywhere, node(caller))),
            );
        }
        let graph = DiGraph::<(), ()>::from_edges(&edges);
        let mut is_cyclic = IdVec::filled(false, self.bodies.len());
        for component in petgraph::algo::kosaraju_scc(&graph) {
            if component.len() > 1 || graph.contains_edge(component[0], component[0]) {
                component
                    .into_iter()
                    .filter(|&each| each != anywhere)
                    .for_each(|each| is_cyclic[GlobalId::new(each.index())] = true);
            }
        }
        is_cyclic
    }
}
