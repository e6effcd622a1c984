//! Who calls whom, and which functions anything else can reach.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use attributor_ir::{Body, Constant, GlobalId, GlobalKind, Id, IdVec, InstId, Module, Op, Operand, TailKind, Value};
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;

use super::traffic::{Votes, Walk};

/// What one body does.
#[derive(Default)]
pub struct Habits {
    /// A bit for each of the first parameters that is read, the variadic ones included.
    pub read_parameters: u64,
    /// Whether it makes a call that cannot be a tail call, and so needs a frame.
    pub has_inner_call: bool,
    pub has_required_tail_call: bool,
    pub has_locals: bool,
    /// The callees of the calls that may be tail calls; nothing for an indirect one.
    tail_callees: Vec<Option<GlobalId>>,
}

#[derive(Default)]
struct Mentions {
    /// Whether anything but an ordinary direct call may reach the global, or depends on its convention.
    is_exposed: AtomicBool,
    calls: AtomicU32,
}

pub struct Survey {
    mentions: IdVec<GlobalId, Mentions>,
    pub habits: IdVec<GlobalId, Habits>,
    pub votes: IdVec<GlobalId, Votes>,
}

impl Survey {
    pub fn of(module: &Module) -> Survey {
        let mut survey = Survey {
            mentions: module.globals().map(|_| Mentions::default()).collect(),
            habits: IdVec::default(),
            votes: module.globals().map(|_| Votes::default()).collect(),
        };
        for constant in module.constants() {
            match module[constant] {
                Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global) => {
                    survey.expose(Operand::Global(global).into())
                }
                Constant::Asm(ref asm) => survey.expose_names(module, &asm.template),
                ref other => other.operands().for_each(|value| survey.expose(value)),
            }
        }
        survey.expose_names(module, module.asm());
        for name in module.attr_sets().filter_map(|attrs| module[attrs].string("trap-func-name")) {
            survey.expose_names(module, name.as_bytes());
        }
        let scan = |index| {
            let id = GlobalId::new(index);
            let mentioned = match &module[id].kind {
                GlobalKind::Function(header) => [header.personality, header.prefix, header.prologue],
                GlobalKind::Alias { target: value } | GlobalKind::IFunc { resolver: value } => {
                    [Some(*value), None, None]
                }
                _ => [module[id].initializer(), None, None],
            };
            mentioned.into_iter().flatten().for_each(|value| survey.expose(value));
            module.body(id).map(|body| survey.scan(module, id, body)).unwrap_or_default()
        };
        survey.habits = (0..module.globals().len()).into_par_iter().map(scan).collect::<Vec<_>>().into();
        survey
    }

    pub fn is_exposed(&self, global: GlobalId) -> bool {
        self.mentions[global].is_exposed.load(Ordering::Relaxed)
    }

    pub fn call_count(&self, global: GlobalId) -> u32 {
        self.mentions[global].calls.load(Ordering::Relaxed)
    }

    fn expose(&self, value: Value) {
        if let Operand::Global(global) = value.kind()
            && !self.is_exposed(global)
        {
            self.mentions[global].is_exposed.store(true, Ordering::Relaxed);
        }
    }

    /// Assembly can call a function that the IR does not say it uses.
    fn expose_names(&self, module: &Module, assembly: &[u8]) {
        let words = assembly.split(|&byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_.$".contains(&byte));
        for global in words.filter_map(|word| module.global_named(word)) {
            self.expose(Operand::Global(global).into());
        }
    }

    fn scan(&self, module: &Module, owner: GlobalId, body: &Body) -> Habits {
        let named = module.signature(module[owner].value_type).params.len() as u32;
        let mut habits = Habits { read_parameters: u64::MAX.checked_shl(named).unwrap_or(0), ..Habits::default() };
        let mut walk = Walk::new(module, &self.votes, owner);
        for inst in body.insts() {
            habits.has_locals |= matches!(body[inst].op, Op::Alloca { .. });
            // A call's first operand is its callee.
            let mut is_plain_callee = self.note_call(module, body, inst, &mut habits, &mut walk);
            body.for_each_operand(inst, |value| match value.kind() {
                _ if std::mem::take(&mut is_plain_callee) => {}
                Operand::Arg(position @ ..64) => habits.read_parameters |= 1 << position,
                _ => self.expose(value),
            });
        }
        if habits.has_required_tail_call {
            self.expose(Operand::Global(owner).into());
        }
        habits
    }

    /// Returns whether `inst` is an ordinary direct call.
    fn note_call(&self, module: &Module, body: &Body, inst: InstId, habits: &mut Habits, walk: &mut Walk) -> bool {
        let Some(call) = body[inst].op.call().map(|call| &body[call]) else { return false };
        let callee = match call.callee.kind() {
            Operand::Global(global) if module[global].is_intrinsic() => return true,
            Operand::Global(global) => Some(global),
            _ => None,
        };
        let is_last = || matches!(body[InstId::new(inst.index() + 1)].op, Op::Ret(_) | Op::Br(_));
        let is_tail = call.tail == TailKind::MustTail || (call.tail == TailKind::Tail && is_last());
        habits.has_required_tail_call |= call.tail == TailKind::MustTail;
        habits.has_inner_call |= !is_tail;
        habits.tail_callees.extend(is_tail.then_some(callee));
        walk.call(body, inst, callee, &body[call.args], is_tail);
        let plain =
            callee.filter(|&callee| call.tail != TailKind::MustTail && module[callee].value_type == call.signature);
        plain.map(|callee| self.mentions[callee].calls.fetch_add(1, Ordering::Relaxed)).is_some()
    }

    /// For each global, whether tail calls may lead from it back to it. Such a cycle is a loop, and must not use stack.
    pub fn tail_cycles(&self, module: &Module) -> IdVec<GlobalId, bool> {
        // One more node stands for whatever an indirect call reaches.
        let (node, anywhere) = (|global: GlobalId| NodeIndex::new(global.index()), NodeIndex::new(self.habits.len()));
        let mut edges = Vec::new();
        for (caller, habits) in self.habits.iter().filter(|(_, habits)| !habits.tail_callees.is_empty()) {
            edges.extend(habits.tail_callees.iter().map(|callee| (node(caller), callee.map_or(anywhere, node))));
            edges.extend(
                (self.is_exposed(caller) || !module[caller].linkage.is_local()).then_some((anywhere, node(caller))),
            );
        }
        let graph = DiGraph::<(), ()>::from_edges(&edges);
        let mut is_cyclic = IdVec::filled(false, self.habits.len());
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
