//! Turns slots into offsets from sp or the frame pointer, within the range of each addressing mode.
//!
//! An access that cannot reach its slot goes through lr, set to a base near the slot. Later accesses in the block
//! share that base until a call or another write ends it. The allocator leaves lr alone only in functions that need it.

use super::layout::Frame;
use crate::flow::Cfg;
use crate::mir::{Address, AluOp, Function, Inst, Op, Operand, Reg, Width};
use crate::target::Isa;

pub const SCRATCH: Reg = Reg::LR;

/// Appends instructions for `dst = src + amount` that need no other register and leave the flags alone.
pub fn add_constant(isa: Isa, dst: Reg, mut src: Reg, amount: i32, code: &mut Vec<Inst>) {
    if isa.is_thumb1() {
        return super::thumb1::add_constant(dst, src, amount, code);
    }
    let (op, mut rest) = (if amount < 0 { AluOp::Sub } else { AluOp::Add }, amount.unsigned_abs());
    while rest != 0 {
        // The top eight bits first, from an even position, as both instruction sets can encode them.
        let step = if isa.fits_alu(op, rest) { rest } else { rest & 0xff << ((rest.ilog2() | 1) - 7) };
        code.push(Op::Alu { op, dst, lhs: src, rhs: Operand::Imm(step) }.into());
        (src, rest) = (dst, rest - step);
    }
    code.extend((src != dst).then(|| Inst::from(Op::copy(dst, src))));
}

impl Frame {
    /// The width, base and offset of an access to a slot.
    pub(super) fn access(&self, inst: &Inst) -> Option<(Width, Reg, i32)> {
        let (Op::Load { width, address, .. } | Op::Store { width, address, .. }) = inst.op else { return None };
        let Address::Slot { slot, offset } = address else { return None };
        let (base, start) = self.locate(slot);
        Some((width, base, start.wrapping_add(offset)))
    }

    /// Whether some access is out of range, so that lr must be kept free.
    pub fn needs_scratch(&self, function: &Function, cfg: &Cfg) -> bool {
        let insts = cfg.order.iter().flat_map(|&label| &function.blocks[label].insts);
        insts
            .filter_map(|inst| self.access(inst))
            .any(|(width, base, offset)| !function.isa.fits_offset_from(base, width, offset))
    }
}

pub fn resolve(function: &mut Function, cfg: &Cfg, frame: &Frame) {
    let (isa, mut code) = (function.isa, Vec::new());
    for &label in &cfg.order {
        if function.blocks[label].insts.iter().all(|inst| super::layout::slot_of(inst).is_none()) {
            continue;
        }
        // The base and offset that the scratch register holds.
        let mut shared: Option<(Reg, i32)> = None;
        for &(mut inst) in &function.blocks[label].insts {
            if let Op::SlotAddress { dst, slot, offset } = inst.op {
                let (base, start) = frame.locate(slot);
                add_constant(isa, dst, base, start.wrapping_add(offset), &mut code);
                shared = shared.filter(|_| dst != SCRATCH);
                continue;
            }
            if let Some((width, mut base, mut offset)) = frame.access(&inst) {
                if !isa.fits_offset_from(base, width, offset) {
                    let is_near =
                        |&(from, at): &(Reg, i32)| from == base && isa.fits_offset(width, offset.wrapping_sub(at));
                    let known = shared.filter(is_near).map(|(_, at)| at);
                    let at = known.unwrap_or_else(|| offset.wrapping_sub(isa.low_offset(width, offset)));
                    if known.is_none() {
                        add_constant(isa, SCRATCH, base, at, &mut code);
                        shared = Some((base, at));
                    }
                    (base, offset) = (SCRATCH, offset.wrapping_sub(at));
                }
                if let Op::Load { address, .. } | Op::Store { address, .. } = &mut inst.op {
                    *address = Address::Offset { base, offset };
                }
            }
            shared =
                shared.filter(|&(base, _)| !function.effects(&inst).writes.intersects(base.units() | SCRATCH.units()));
            code.push(inst);
        }
        let insts = &mut function.blocks[label].insts;
        insts.clear();
        insts.append(&mut code);
    }
}
