//! What an instruction takes up, before anything is laid out.

use super::{Code, constant_move, constant_pair, encode};
use crate::mir::{Access, Block, Callee, Cond, Flags, Function, Inst, Op, Operand, Reach, Reg, SiteKind};
use crate::target::Isa;

/// A close guess, which takes every branch and literal to be near.
pub struct Weight {
    /// The same instruction, without what makes no difference to its bits.
    pub inst: Inst,
    pub bytes: u8,
    pub literal_bytes: u8,
}

impl Weight {
    /// The bytes of an allocated block, without its literals, its branches and its table.
    pub fn of_block(function: &Function, block: &Block) -> u32 {
        let (least, mut are_flags_live, mut bytes) = (if function.isa.is_thumb() { 2 } else { 4 }, false, 0);
        let weigh = |inst: Inst| u32::from(Weight::of(inst, function.isa).bytes);
        for (index, &inst) in block.insts.iter().enumerate().rev() {
            let previous = block.insts.get(index.wrapping_sub(1));
            let starts_block = inst.cond != Cond::Always && previous.is_none_or(|it| it.cond == Cond::Always);
            bytes += if starts_block { 4 - least } else { 0 };
            bytes += match inst.op {
                Op::Jump | Op::Branch(_) => 0,
                Op::Site(site) => match function.sites[site].kind {
                    SiteKind::Entry => 0,
                    SiteKind::Return if previous.is_some_and(|it| matches!(it.op, Op::Pop(_))) => 0,
                    SiteKind::Return => least,
                    _ => 4,
                },
                Op::Select { dst, when, if_true, if_false } => {
                    let arms = [if_true, if_false].into_iter().filter(|&arm| arm != Operand::Reg(dst));
                    4 - least + arms.map(|arm| weigh(Inst::from(Op::set(dst, arm)).when(when))).sum::<u32>()
                }
                _ if inst.flags == Flags::Keep && !are_flags_live => weigh(Inst { flags: Flags::Dead, ..inst }),
                _ => weigh(inst),
            };
            are_flags_live = inst.reads_flags() || (are_flags_live && !inst.writes_flags());
        }
        bytes
    }

    pub fn of(mut inst: Inst, isa: Isa) -> Weight {
        let least = if isa.is_thumb() { 2 } else { 4 };
        let literal_load = |dst: Reg| if dst.is_low() { least } else { 4 };
        let mut is_moved = false;
        if let Op::Const { dst, value } = inst.op {
            if let Some(op) = constant_move(isa, dst, value, inst.flags) {
                (inst.op, is_moved) = (op, true);
            } else if constant_pair(isa, dst, value, inst.flags).is_some() {
                return Weight { inst: inst.setting_flags(), bytes: 4, literal_bytes: 0 };
            }
        }
        let (bytes, literal_bytes) = match inst.op {
            Op::Label(_) | Op::Unreachable => (0, 0),
            Op::TableJump { scratch: Some(_), .. } => (8, 0),
            Op::Goto(_) | Op::GotoIfZero { .. } => (least, 0),
            Op::Call { callee: Callee::Direct(_), .. } | Op::TailCall(_) | Op::TableJump { .. } | Op::Asm(_) => (4, 0),
            Op::Const { dst, .. } | Op::Address { dst, reach: Reach::Absolute, .. } if !is_moved => {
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
