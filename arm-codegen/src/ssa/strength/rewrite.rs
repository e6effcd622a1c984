//! Gives a loop its new pointers and its counter that counts down, and computes their first values before it.

use super::Stream;
use super::linear::Linear;
use crate::flow::EdgeRef;
use crate::mir::{
    Address, AluOp, Class, CompareOp, Function, Inst, Label, MulAccOp, Op, Operand, Origin, Reg, Shift, Step,
};
use crate::ssa::Position;
use crate::ssa::constants::before_flags;

pub struct Rewriter<'a> {
    pub function: &'a mut Function,
    pub header: Label,
    pub entry: EdgeRef,
    pub back: EdgeRef,
    /// The counter's first value.
    pub start: Reg,
    pub step: u32,
    /// Instructions that go in once no position is needed any more.
    pub additions: Vec<(Position, Inst)>,
}

impl Rewriter<'_> {
    pub(super) fn add_pointer(&mut self, stream: &Stream, is_sure: &dyn Fn(Label) -> bool) {
        let stride = stream.address.scale.wrapping_mul(self.step);
        let (base, updated) = self.add_param(&stream.address);
        let stepping = stream.stepping_access(self.function, self.step, is_sure);
        for &(position @ (label, index), _, constant) in &stream.accesses {
            if let Op::Load { address, .. } | Op::Store { address, .. } =
                &mut self.function.blocks[label].insts[index].op
            {
                *address = match stepping {
                    Some(last) if last == position => {
                        Address::Update { base, updated, offset: stride as i16, step: Step::After }
                    }
                    _ => Address::Offset { base, offset: constant.wrapping_sub(stream.address.constant).cast_signed() },
                };
            }
        }
        if stepping.is_none() {
            self.add_at_end(
                self.back.from,
                Op::Alu { op: AluOp::Add, dst: updated, lhs: base, rhs: Operand::Imm(stride) },
            );
        }
    }

    /// Makes the comparison at `position` test a value that is stepped just before it, and is zero where `distance` is.
    pub fn count_down(&mut self, position @ (label, index): Position, distance: &Linear) {
        let is_rising = distance.scale.wrapping_mul(self.step).cast_signed() > 0;
        let mut left = distance.times(if is_rising { u32::MAX } else { 1 });
        let stride = left.scale.wrapping_mul(self.step);
        left.constant = left.constant.wrapping_sub(stride);
        let (lhs, dst) = self.add_param(&left);
        self.additions.push((position, Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Imm(stride) }.into()));
        self.function.blocks[label].insts[index].op =
            Op::Compare { op: CompareOp::Cmp, lhs: dst, rhs: Operand::Imm(0) };
    }

    /// A parameter that starts as `value` does, and the register that must get its next value.
    fn add_param(&mut self, value: &Linear) -> (Reg, Reg) {
        let start = match self.function.integer(self.start) {
            Some(constant) => Linear { constant, ..Linear::default() },
            None => Linear { terms: smallvec::smallvec![(self.start, 1)], ..Linear::default() },
        };
        let first = self.compute(Linear { scale: 0, ..value.clone() }.plus(&start, value.scale));
        let [param, next] = [(); 2].map(|()| self.function.new_value(Class::Core, Origin::Computed));
        self.function.blocks[self.header].params.push(param);
        for (edge, arg) in [(self.entry, first), (self.back, next)] {
            self.function.blocks[edge.from].edges[edge.index as usize].args.push(arg);
        }
        (param, next)
    }

    /// Computes a value that does not depend on the counter, before the loop.
    fn compute(&mut self, mut value: Linear) -> Reg {
        value.terms.sort_by_key(|&(_, times)| times != 1);
        let mut sum = match value.terms.first() {
            Some(&(_, 1)) => value.terms.remove(0).0,
            _ => self.integer(std::mem::take(&mut value.constant)),
        };
        for (reg, times) in value.terms {
            let (op, size) =
                if times.cast_signed() < 0 { (AluOp::Sub, times.wrapping_neg()) } else { (AluOp::Add, times) };
            let rhs = if size == 1 { Operand::Reg(reg) } else { Operand::Shifted(reg, Shift::Lsl, size.ilog2() as u8) };
            let (lhs, factor) = (sum, self.integer(times));
            sum = self.define(|dst| match size.is_power_of_two() {
                true => Op::Alu { op, dst, lhs, rhs },
                false => Op::MulAcc { op: MulAccOp::Mla, dst, lhs: reg, rhs: factor, acc: lhs },
            });
        }
        let rhs = Operand::Imm(value.constant);
        if value.constant == 0 { sum } else { self.define(|dst| Op::Alu { op: AluOp::Add, dst, lhs: sum, rhs }) }
    }

    fn integer(&mut self, value: u32) -> Reg {
        self.function.new_value(Class::Core, Origin::Constant(Op::Const { dst: Reg::R0, value }))
    }

    fn define(&mut self, make: impl FnOnce(Reg) -> Op) -> Reg {
        let dst = self.function.new_value(Class::Core, Origin::Computed);
        self.add_at_end(self.entry.from, make(dst));
        dst
    }

    fn add_at_end(&mut self, label: Label, op: Op) {
        let (last, rest) = self.function.blocks[label].insts.split_last().expect("a block has an end");
        // What comes between a comparison and its branch may make an operand.
        let position = before_flags(rest, last.reads_flags());
        let is_bare = matches!(rest[position..], [Inst { op: Op::Compare { .. }, .. }]);
        self.additions.push(((label, if is_bare { position } else { rest.len() }), op.into()));
    }
}
