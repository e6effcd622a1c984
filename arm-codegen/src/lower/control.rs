//! Terminators, and the edges that carry phis' values.

use attributor_ir::{BlockId, Constant, InstFlags, InstId, IntPredicate, Op, Operand, TypeId, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::value::narrow_bits;
use super::{Lowerer, Result, label_of};
use crate::build::{Case, Parts, Sign};
use crate::mir::{self, Cond, Edge, Label, Symbol};

impl Lowerer<'_> {
    pub(super) fn branch(
        &mut self,
        block: BlockId,
        inst: InstId,
        condition: Value,
        [if_true, if_false]: [BlockId; 2],
    ) -> Result<()> {
        let (truth, weights) = (self.word(condition)?, self.branch_weights(inst, condition));
        if let Some(value) = self.code.as_int(truth) {
            return self.jump(block, if value & 1 == 1 { if_true } else { if_false });
        }
        let (if_true, if_false) = (self.edge(block, if_true)?, self.edge(block, if_false)?);
        self.code.branch(truth, if_true.weighing(weights[0]), if_false.weighing(weights[1]));
        Ok(())
    }

    pub(super) fn jump(&mut self, from: BlockId, to: BlockId) -> Result<()> {
        let edge = self.edge(from, to)?;
        self.code.jump(edge);
        Ok(())
    }

    /// An edge with the values of the target's phis.
    pub(super) fn edge(&mut self, from: BlockId, to: BlockId) -> Result<Edge> {
        self.reach(to)?;
        let mut edge = Edge::to(label_of(to));
        for input in self.survey.phi_inputs(from, to).collect::<SmallVec<[_; 8]>>() {
            edge.args.extend(self.passed_value(input.value, self.form_of_phi(input.phi))?);
        }
        Ok(edge)
    }

    /// The extension that every edge gives to a narrow phi.
    fn form_of_phi(&self, phi: InstId) -> Option<Sign> {
        if self.body[phi].ty == TypeId::I1 { Some(Sign::Unsigned) } else { self.survey.usage(phi).extension }
    }

    /// Schedules `block` and gives it its parameters, unless that has been done.
    fn reach(&mut self, block: BlockId) -> Result<()> {
        if std::mem::replace(&mut self.is_reached[block], true) {
            return Ok(());
        }
        self.pending.push(block);
        for inst in self.body.insts_of(block) {
            let form = match self.body[inst].op {
                Op::Phi(_) => self.form_of_phi(inst),
                Op::LandingPad { .. } => None,
                _ => break,
            };
            let shape = self.shape(self.body[inst].ty).map_err(|error| error.at(self.body[inst].offset))?;
            let params: Parts =
                self.code.classes(shape).into_iter().map(|class| self.code.param(label_of(block), class)).collect();
            self.assume(shape, &params, form, None);
            self.results[inst] = params;
        }
        Ok(())
    }

    /// From the profile, or else by the rule that things are seldom equal or negative.
    fn branch_weights(&self, branch: InstId, condition: Value) -> [f32; 2] {
        let is_profiled = self.body[branch].flags.contains(InstFlags::HAS_PROF);
        if let Some(&[taken, other]) =
            is_profiled.then(|| self.module.branch_weights(self.body, branch)).flatten().as_deref()
        {
            return [taken, other].map(|weight| weight as f32 + 0.01);
        }
        let Operand::Inst(test) = condition.kind() else { return [1.0; 2] };
        let Op::ICmp { predicate, rhs, .. } = self.body[test].op else { return [1.0; 2] };
        let is_with_zero = matches!(self.module.constant(rhs), Some(Constant::Int(0)));
        let unlikely = self.code.function.tuning().unlikely_edge;
        match predicate {
            IntPredicate::Eq => [unlikely, 1.0],
            IntPredicate::Slt if is_with_zero => [unlikely, 1.0],
            IntPredicate::Ne => [1.0, unlikely],
            IntPredicate::Sgt if is_with_zero => [1.0, unlikely],
            _ => [1.0; 2],
        }
    }

    pub(super) fn switch(
        &mut self,
        block: BlockId,
        value: Value,
        default: BlockId,
        cases: &[attributor_ir::Case],
    ) -> Result<()> {
        let shape = self.shape_of(value)?;
        let (bits, parts) = (shape.fields[0].bits(), self.value(value)?);
        let is_signed = |bits| {
            !self.code.is_extended(Sign::Unsigned, parts[0], bits)
                && self.code.is_extended(Sign::Signed, parts[0], bits)
        };
        let sign = if narrow_bits(shape).is_some_and(is_signed) { Sign::Signed } else { Sign::Unsigned };
        let (mut edges, mut edge_of, mut keyed) = (Vec::new(), FxHashMap::default(), Vec::with_capacity(cases.len()));
        for case in cases.iter().filter(|case| case.target != default) {
            let edge = *edge_of.entry(case.target).or_insert(edges.len());
            if edge == edges.len() {
                edges.push(self.edge(block, case.target)?);
            }
            let key = self.value(case.value)?;
            let key = self.code.normalise(sign, &key, bits);
            keyed.push(Case { value: key.iter().filter_map(|&word| self.code.as_int(word)).collect(), edge });
        }
        let starts_with = self.body.insts_of(default).next().map(|first| self.body[first].op);
        let default =
            if matches!(starts_with, Some(Op::Unreachable)) { None } else { Some(self.edge(block, default)?) };
        let parts = self.code.normalise(sign, &parts, bits);
        self.code.switch(&parts, &mut keyed, &edges, default.as_ref());
        Ok(())
    }

    /// A block's address leads to a stub, in which the moves of the one edge to that block find a place. A function
    /// with several computed jumps, which front ends do not write, compares the address with each target's instead.
    pub(super) fn jump_indirectly(&mut self, block: BlockId, address: Value, targets: &[BlockId]) -> Result<()> {
        let (address, mut targets) = (self.word(address)?, targets.to_vec());
        targets.sort_unstable();
        targets.dedup();
        let edges = targets.iter().map(|&target| self.edge(block, target)).collect::<Result<Vec<_>>>()?;
        let stubs: Vec<Label> = edges.iter().map(|_| self.code.new_block()).collect();
        let is_alone = self.survey.computed_jumps == 1;
        if is_alone {
            self.code.end(mir::Op::JumpTo(address), stubs.iter().copied().map(Edge::to));
        }
        for ((target, edge), stub) in targets.into_iter().zip(edges).zip(stubs) {
            if is_alone {
                self.code.switch_to(stub);
                self.code.jump(edge);
                self.code.function.address_taken.push((target, stub));
            } else {
                let candidate = self.symbol_address(Symbol::Block(self.id, target), true);
                let is_chosen = self.code.compare(Cond::Eq, address, candidate);
                self.code.branch(is_chosen, edge, Edge::to(stub));
                self.code.switch_to(stub);
            }
        }
        if !is_alone {
            self.code.end(mir::Op::Unreachable, []);
        }
        Ok(())
    }
}
