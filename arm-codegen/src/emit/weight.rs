//! What an instruction takes up, before anything is laid out.

use super::encode::{Code, encode};
use super::function::constant_move;
use crate::mir::{Access, Callee, Flags, Inst, Op, Reach};
use crate::target::Isa;

/// A close guess, which takes every branch and literal to be near.
pub struct Weight {
    /// The same instruction, without what makes no difference to its bits.
    pub inst: Inst,
    pub bytes: u8,
    pub literal_bytes: u8,
}

impl Weight {
    pub fn of(mut inst: Inst, isa: Isa) -> Weight {
        let least = if isa == Isa::Thumb { 2 } else { 4 };
        let literal_load = |dst: crate::mir::Reg| if dst.is_low() { least } else { 4 };
        if let Op::Const { dst, value } = inst.op {
            inst.op = constant_move(isa, dst, value).unwrap_or(inst.op);
        }
        let (bytes, literal_bytes) = match inst.op {
            Op::Label(_) | Op::Unreachable => (0, 0),
            Op::Goto(_) | Op::GotoIfZero { .. } => (least, 0),
            Op::Call { callee: Callee::Direct(_), .. } | Op::TailCall(_) | Op::TableJump { .. } | Op::Asm(_) => (4, 0),
            Op::Const { dst, value: 0x1_0000.. } | Op::Address { dst, reach: Reach::Absolute, .. } => {
                (literal_load(dst), 4)
            }
            Op::Address { dst, .. } => (literal_load(dst) + least, 4),
            Op::FloatCompare { .. } => (8, 0),
            _ => match encode(&mut inst, isa) {
                Some(code) => (Code::size(code) as u8, 0),
                None => (4, 4),
            },
        };
        // Where freedom to change the flags has made the instruction shorter, it now sets them.
        if inst.flags == Flags::Dead {
            inst.flags = Flags::Keep;
        }
        if let Op::Load { access, .. } | Op::Store { access, .. } = &mut inst.op {
            *access = Access::Exact;
        }
        Weight { inst, bytes, literal_bytes }
    }
}
