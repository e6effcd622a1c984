//! The calls that may run.

use attributor::Facts;
use attributor_ir::{Constant, GlobalId, IdVec, InstId, Op};

/// What a call reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Function(GlobalId),
    /// A pointer that may be any function, or a callee of another type.
    Unknown,
    Assembly,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub caller: GlobalId,
    pub inst: InstId,
    pub target: Target,
}

/// For each function whose body is believed, its live calls in the order of the text.
pub struct CallGraph(IdVec<GlobalId, Vec<Edge>>);

impl CallGraph {
    pub fn new(facts: &Facts<'_>) -> Self {
        Self(facts.program().module().globals().map(|caller| edges_of(facts, caller).unwrap_or_default()).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn edges(&self, caller: GlobalId) -> &[Edge] {
        &self.0[caller]
    }
}

fn edges_of(facts: &Facts<'_>, caller: GlobalId) -> Option<Vec<Edge>> {
    let (module, function) = (facts.program().module(), facts.program().trusted(caller)?);
    let mut edges = Vec::new();
    for call in function.calls().iter().filter(|call| facts.is_live(caller, call.inst())) {
        let edge = |target| Edge { caller, inst: call.inst(), target };
        let callee = Op::call(&function.body()[call.inst()].op).map(|call| function.body()[call].callee)?;
        match (call.targets(), module.constant(callee), function.named_callee(call)) {
            (Some(targets), ..) => edges.extend(targets.iter().map(|&target| edge(Target::Function(target)))),
            // An empty template only hides a value from the optimiser.
            (_, Some(Constant::Asm(asm)), _) if asm.template.trim_ascii().is_empty() => {}
            (_, Some(Constant::Asm(_)), _) => edges.push(edge(Target::Assembly)),
            (_, _, Some(named)) => edges.push(edge(Target::Function(named))),
            _ => edges.push(edge(Target::Unknown)),
        }
    }
    Some(edges)
}
