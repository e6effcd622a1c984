//! Finds the value that a variable has at the start of a block, and adds the phis that this takes.
//!
//! The search goes back from the question, so its cost is that of the stretch over which the variable is live.

use attributor_ir::edit::{Draft, Edit, Predecessors};
use attributor_ir::{BlockId, Constant, IdVec, Incoming, InstId, Op, TypeId, Value, define_id};
use rustc_hash::FxHashMap;

use super::integer::unanimous;

define_id! {
    pub struct Variable;
}

/// For a pruned body. Every block's last assignment must be known before the first question.
pub struct Ssa {
    predecessors: Predecessors,
    types: IdVec<Variable, TypeId>,
    at_end: FxHashMap<(Variable, BlockId), Value>,
    at_start: FxHashMap<(Variable, BlockId), Value>,
    phis: Vec<(Variable, BlockId, InstId)>,
}

impl Ssa {
    pub fn new(body: &Draft) -> Self {
        let (at_end, at_start) = Default::default();
        Self { predecessors: body.predecessors(), types: IdVec::default(), at_end, at_start, phis: Vec::new() }
    }

    pub fn add_variable(&mut self, ty: TypeId) -> Variable {
        self.types.push(ty)
    }

    /// Notes an assignment, and returns the one before it in the same block.
    pub fn assign(&mut self, variable: Variable, block: BlockId, value: Value) -> Option<Value> {
        self.at_end.insert((variable, block), value)
    }

    /// The latest assignment so far in `block`.
    pub fn assigned(&self, variable: Variable, block: BlockId) -> Option<Value> {
        self.at_end.get(&(variable, block)).copied()
    }

    pub fn at_start(&mut self, edit: &mut Edit<'_>, body: &mut Draft, variable: Variable, mut block: BlockId) -> Value {
        let mut passed = Vec::new();
        let value = loop {
            if let Some(&value) = self.at_start.get(&(variable, block)) {
                break value;
            }
            passed.push(block);
            match self.predecessors[block][..] {
                [] => break edit.intern(self.types[variable], Constant::Undef),
                [only] if let Some(value) = self.assigned(variable, only) => break value,
                [only] => block = only,
                _ => {
                    let (first, empty) = (body.first(block), body.incomings(&[]));
                    let phi = body.insert_before(first, Op::Phi(empty), self.types[variable]);
                    self.phis.push((variable, block, phi));
                    break phi.into();
                }
            }
        };
        self.at_start.extend(passed.into_iter().map(|block| ((variable, block), value)));
        value
    }

    /// Completes the phis, and removes those that turn out to have one value.
    pub fn finish(mut self, edit: &mut Edit<'_>, body: &mut Draft) {
        let mut done = 0;
        while let Some(&(variable, block, phi)) = self.phis.get(done) {
            let mut incomings = Vec::new();
            for from in self.predecessors[block].clone() {
                let value = self.assigned(variable, from).unwrap_or_else(|| self.at_start(edit, body, variable, from));
                incomings.push(Incoming { value, block: from });
            }
            let incomings = body.incomings(&incomings);
            body.set_op(phi, Op::Phi(incomings));
            done += 1;
        }
        // A phi was made before those that it needs. Around loops, one removal may allow another.
        const MOST_PASSES: usize = 8;
        for _ in 0..MOST_PASSES {
            self.phis.reverse();
            let before = self.phis.len();
            self.phis.retain(|&(_, _, phi)| only_value(body, phi).map(|value| body.replace(phi, value)).is_none());
            if self.phis.len() == before {
                break;
            }
        }
    }
}

/// The one value of a phi, other than itself. It is available wherever the phi is.
pub fn only_value(body: &Draft, phi: InstId) -> Option<Value> {
    let Op::Phi(list) = body[phi].op else { return None };
    unanimous(body[list].iter().map(|incoming| body.resolve(incoming.value)).filter(|&value| value != phi.into()))
}
