//! Gives each immediate and offset a form that the instruction set can encode, or else a register.

use rustc_hash::FxHashMap;

use crate::flow::Cfg;
use crate::mir::{Address, AluOp, Class, CompareOp, Flags, Function, Inst, Op, Operand, Origin, Reg, Shift, Width};
use crate::target::Isa;

struct Legaliser<'a> {
    function: &'a mut Function,
    constants: FxHashMap<u32, Reg>,
    /// The last base that was moved within this block to reach a far offset: the old one, the distance and the new one.
    moved_base: Option<(Reg, i32, Reg)>,
}

pub fn legalise(function: &mut Function, cfg: &Cfg) {
    let mut legaliser = Legaliser { function, constants: FxHashMap::default(), moved_base: None };
    let mut code = Vec::new();
    for &label in &cfg.order {
        let mut insts = std::mem::take(&mut legaliser.function.blocks[label].insts);
        legaliser.moved_base = None;
        for mut inst in insts.drain(..) {
            if let Some(addition) = legaliser.far_access(&mut inst.op) {
                code.push(legaliser.op(&addition.into()).into());
            }
            code.push(Inst { op: legaliser.op(&inst), ..inst });
        }
        insts.append(&mut code);
        legaliser.function.blocks[label].insts = insts;
    }
}

impl Legaliser<'_> {
    fn register(&mut self, value: u32) -> Reg {
        let origin = Origin::Constant(Op::Const { dst: Reg::R0, value });
        *self.constants.entry(value).or_insert_with(|| self.function.new_value(Class::Core, origin))
    }

    /// Splits an offset that is out of reach. Returns the instruction that has to come first, if one is needed.
    fn far_access(&mut self, op: &mut Op) -> Option<Op> {
        let (Op::Load { width, address, .. } | Op::Store { width, address, .. }) = op else { return None };
        let Address::Offset { base, offset } = address else { return None };
        let isa = self.function.isa;
        if isa.fits_offset(*width, *offset) {
            return None;
        }
        let is_near = |&(old, distance, _): &(Reg, i32, Reg)| {
            old == *base && isa.fits_offset(*width, offset.wrapping_sub(distance))
        };
        let known = self.moved_base.filter(is_near);
        let (lhs, distance, dst) = known.unwrap_or_else(|| {
            (
                *base,
                offset.wrapping_sub(isa.low_offset(*width, *offset)),
                self.function.new_value(Class::Core, Origin::Computed),
            )
        });
        self.moved_base = Some((lhs, distance, dst));
        (*base, *offset) = (dst, offset.wrapping_sub(distance));
        known.is_none().then_some(Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Imm(distance.cast_unsigned()) })
    }

    fn op(&mut self, inst: &Inst) -> Op {
        let isa = self.function.isa;
        match inst.op {
            Op::Alu { op: AluOp::And, dst, lhs, rhs: Operand::Imm(mask) }
                if let Some(op) = bit_field(isa, dst, lhs, mask) =>
            {
                op
            }
            Op::Alu { op, dst, lhs, rhs: Operand::Imm(value) } => {
                let fits = |&(op, value): &(AluOp, u32)| {
                    if inst.flags == Flags::Set { isa.fits_modified(value) } else { isa.fits_alu(op, value) }
                };
                let forms = [Some((op, value)), twin(isa, op, value)].into_iter().flatten();
                // Of two forms, the one with the smaller number may have a shorter encoding.
                match forms.filter(fits).min_by_key(|&(_, value)| value) {
                    Some((op, value)) => Op::Alu { op, dst, lhs, rhs: Operand::Imm(value) },
                    None if op == AluOp::Rsb => {
                        Op::Alu { op: AluOp::Sub, dst, lhs: self.register(value), rhs: Operand::Reg(lhs) }
                    }
                    None => Op::Alu { op, dst, lhs, rhs: Operand::Reg(self.register(value)) },
                }
            }
            Op::Compare { op, lhs, rhs: Operand::Imm(value) } if !isa.fits_modified(value) => {
                if op == CompareOp::Cmp && isa.fits_modified(value.wrapping_neg()) {
                    Op::Compare { op: CompareOp::Cmn, lhs, rhs: Operand::Imm(value.wrapping_neg()) }
                } else {
                    Op::Compare { op, lhs, rhs: Operand::Reg(self.register(value)) }
                }
            }
            Op::BitExtract { signed, dst, src, lsb: lsb @ 1.., width } if lsb + width == 32 => {
                Op::Mov { dst, src: Operand::Shifted(src, if signed { Shift::Asr } else { Shift::Lsr }, lsb) }
            }
            Op::BitExtract { signed, dst, src, lsb: 0, width: width @ (8 | 16) } => {
                let from =
                    [[Width::U8, Width::U16], [Width::S8, Width::S16]][usize::from(signed)][usize::from(width == 16)];
                Op::Extend { from, dst, src, rotate: 0 }
            }
            op => op,
        }
    }
}

/// The operation that gives the same result and flags with the negated or inverted immediate.
fn twin(isa: Isa, op: AluOp, value: u32) -> Option<(AluOp, u32)> {
    Some(match op {
        AluOp::Add if value << 1 != 0 => (AluOp::Sub, value.wrapping_neg()),
        AluOp::Sub if value << 1 != 0 => (AluOp::Add, value.wrapping_neg()),
        AluOp::Adc => (AluOp::Sbc, !value),
        AluOp::Sbc => (AluOp::Adc, !value),
        AluOp::And => (AluOp::Bic, !value),
        AluOp::Orr if isa == Isa::Thumb => (AluOp::Orn, !value),
        _ => return None,
    })
}

/// An instruction for `src & mask` that is shorter than `and`, or needs no register for the mask.
fn bit_field(isa: Isa, dst: Reg, src: Reg, mask: u32) -> Option<Op> {
    let (lsb, cleared) = (mask.trailing_ones(), mask.count_zeros());
    match mask {
        0xff => Some(Op::Extend { from: Width::U8, dst, src, rotate: 0 }),
        0xffff => Some(Op::Extend { from: Width::U16, dst, src, rotate: 0 }),
        _ if isa.fits_modified(mask) || isa.fits_modified(!mask) => None,
        _ if lsb + cleared == 32 => Some(Op::BitExtract { signed: false, dst, src, lsb: 0, width: lsb as u8 }),
        _ if (mask >> lsb).trailing_zeros() == cleared => {
            Some(Op::BitClear { dst, base: src, lsb: lsb as u8, width: cleared as u8 })
        }
        _ => None,
    }
}
