//! What sets operations apart in Thumb-1, where each has only its 16-bit form.
//!
//! Most of those forms set the flags. The machine IR does not say so: passes keep such instructions away from between
//! a comparison and its reader, and the encoder refuses one that is found there.

use super::{AluOp, BinaryOp, Function, Inst, Op, Operand, Reg};

/// The operands of an instruction that overwrites its first.
#[derive(Clone, Copy)]
pub struct TwoAddress {
    pub dst: Reg,
    pub first: Reg,
    /// Nothing, if it is an immediate.
    pub second: Option<Reg>,
    pub commutes: bool,
}

impl Op {
    /// The same operation, with `reg` as its first operand.
    pub fn with_first_operand(mut self, reg: Reg) -> Op {
        let mut replacement = Some(reg);
        self.for_each_reg_mut(|operand, _| *operand = replacement.take().unwrap_or(*operand));
        self
    }
}

impl Function {
    /// The operands of `op`, if the instruction set has no form of it with a free choice of result.
    pub fn two_address(&self, op: &Op) -> Option<TwoAddress> {
        use AluOp::*;
        let (dst, first, second, commutes) = match *op {
            _ if !self.isa.is_thumb1() => return None,
            Op::Alu { op: Add | Sub, dst, lhs, rhs: Operand::Imm(8..) } => (dst, lhs, None, false),
            Op::Alu { op: op @ (And | Orr | Eor | Adc | Sbc | Bic), dst, lhs, rhs: Operand::Reg(rhs) } => {
                (dst, lhs, Some(rhs), !matches!(op, Sbc | Bic))
            }
            Op::Binary { op: BinaryOp::Mul, dst, lhs, rhs } => (dst, lhs, Some(rhs), true),
            Op::Mov { dst, src: Operand::ShiftedBy(src, _, amount) } => (dst, src, Some(amount), false),
            _ => return None,
        };
        Some(TwoAddress { dst, first, second, commutes })
    }

    /// Whether `inst` changes the flags although it does not ask to. A constant can always come from a literal instead.
    pub fn spoils_flags(&self, inst: &Inst) -> bool {
        let computes = matches!(
            inst.op,
            Op::Alu { .. }
                | Op::Mvn { .. }
                | Op::Mov { src: Operand::Imm(_) | Operand::Shifted(..) | Operand::ShiftedBy(..), .. }
                | Op::Binary { op: BinaryOp::Mul, .. }
                | Op::TableJump { .. }
        );
        self.isa.is_thumb1() && computes && !inst.writes_flags()
    }
}
