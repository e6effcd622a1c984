//! The 16-bit Thumb encodings.
//!
//! They come in two families. *Neutral* ones treat the flags the same way everywhere. *Setting* ones set the flags
//! outside an IT block and leave them alone inside one.

use super::{at, bit, opcodes, require};
use crate::mir::{
    Access, Address, AluOp, BinaryOp, Callee, CompareOp, Cond, Flags, Inst, Op, Operand, Reg, RegList, Shift, Step,
    UnaryOp, Width,
};

/// Encodes `inst` or an equivalent, which then replaces it.
#[inline]
pub fn encode(inst: &mut Inst) -> Option<u16> {
    let is_in_it_block = inst.cond != Cond::Always;
    let must_set_flags = inst.flags == Flags::Set && !matches!(inst.op, Op::Compare { .. });
    let op = equivalent(inst.op, must_set_flags);

    // Where both families would do, choose as assemblers do.
    let prefers_setting = is_in_it_block && matches!(op, Op::Alu { .. }) && setting(&op).is_some();
    if !must_set_flags
        && !prefers_setting
        && let Some(bits) = neutral(&op)
    {
        inst.op = op;
        return Some(bits as u16);
    }
    require(if is_in_it_block { !must_set_flags } else { inst.flags != Flags::Keep })?;
    let bits = setting(&op)?;
    inst.op = op;
    inst.flags = if is_in_it_block { Flags::Keep } else { Flags::Set };
    Some(bits as u16)
}

/// The form of `op` that is likeliest to fit 16 bits.
fn equivalent(op: Op, must_set_flags: bool) -> Op {
    use AluOp::*;
    let only = |reg: Reg| RegList(1 << reg.number());
    match op {
        Op::Alu { op: op @ (Add | Adc | And | Eor | Orr), dst, lhs, rhs: Operand::Reg(rhs) }
            if rhs == dst && lhs != Reg::SP =>
        {
            Op::Alu { op, dst, lhs: rhs, rhs: Operand::Reg(lhs) }
        }
        Op::Binary { op: BinaryOp::Mul, dst, lhs, rhs } if lhs == dst => {
            Op::Binary { op: BinaryOp::Mul, dst, lhs: rhs, rhs: lhs }
        }
        _ if must_set_flags => op,
        Op::Alu { op: Add | Sub, dst, lhs, rhs: Operand::Imm(0) } => Op::Mov { dst, src: Operand::Reg(lhs) },
        Op::Alu { op: And, dst, lhs, rhs: Operand::Imm(0xff) } => {
            Op::Extend { from: Width::U8, dst, src: lhs, rotate: 0 }
        }
        Op::Load {
            width: Width::Word,
            dst,
            address: Address::Update { base, updated, offset: 4, step: Step::After },
            access: Access::Aligned,
        } if base == updated && dst != base => Op::LoadMultiple { regs: only(dst), base, update: true },
        Op::Store {
            width: Width::Word,
            src,
            address: Address::Update { base, updated, offset: 4, step: Step::After },
            access: Access::Aligned,
        } if base == updated && src != base => Op::StoreMultiple { regs: only(src), base, update: true },
        _ => op,
    }
}

fn neutral(op: &Op) -> Option<u32> {
    use Operand::Imm;
    Some(match *op {
        Op::Mov { dst, src: Operand::Reg(src) } => 0x4600 | any_two(dst, src),
        Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Reg(rhs) } if dst == lhs => 0x4400 | any_two(dst, rhs),
        Op::Alu { op: AluOp::Add, dst, lhs: Reg::SP, rhs: Operand::Reg(rhs) } if dst == rhs => {
            0x4400 | any_two(dst, Reg::SP)
        }
        Op::Alu { op: AluOp::Add, dst: Reg::SP, lhs: Reg::SP, rhs: Imm(value) } => 0xb000 | scaled(value, 4, 7)?,
        Op::Alu { op: AluOp::Sub, dst: Reg::SP, lhs: Reg::SP, rhs: Imm(value) } => 0xb080 | scaled(value, 4, 7)?,
        Op::Alu { op: AluOp::Add, dst, lhs: Reg::SP, rhs: Imm(value) } => 0xa800 | low(dst, 8)? | scaled(value, 4, 8)?,

        Op::Compare { op: CompareOp::Cmp, lhs, rhs: Imm(value @ ..256) } => 0x2800 | low(lhs, 8)? | value,
        Op::Compare { op, lhs, rhs: Operand::Reg(rhs) } => match op {
            CompareOp::Cmp => low_two(lhs, rhs).map_or(0x4500 | any_two(lhs, rhs), |regs| 0x4280 | regs),
            CompareOp::Cmn => 0x42c0 | low_two(lhs, rhs)?,
            CompareOp::Tst => 0x4200 | low_two(lhs, rhs)?,
        },
        Op::Unary { op: UnaryOp::Rev, dst, src } => 0xba00 | low_two(dst, src)?,
        Op::Unary { op: UnaryOp::Rev16, dst, src } => 0xba40 | low_two(dst, src)?,
        Op::Extend { from, dst, src, rotate: 0 } => {
            0xb200 | bit(matches!(from, Width::U8 | Width::U16), 7) | bit(from.bytes() == 1, 6) | low_two(dst, src)?
        }

        Op::Load { width, dst, address, .. } => transfer(true, width, dst, address)?,
        Op::Store { width, src, address, .. } => transfer(false, width, src, address)?,
        Op::LoadMultiple { regs, base, update } if update != regs.units().overlaps(base) => {
            0xc800 | low(base, 8)? | low_list(regs, None)?
        }
        Op::StoreMultiple { regs, base, update: true } => 0xc000 | low(base, 8)? | low_list(regs, None)?,
        Op::Push(regs) => 0xb400 | low_list(regs, Some(Reg::LR))?,
        Op::Pop(regs) => 0xbc00 | low_list(regs, Some(Reg::PC))?,

        Op::System(op) => Some(opcodes::system(op).thumb).filter(|&bits| bits <= 0xffff)?,
        Op::JumpTo(target) => 0x4700 | at(target, 3),
        Op::Call { callee: Callee::Indirect(target), .. } => 0x4780 | at(target, 3),
        _ => return None,
    })
}

fn setting(op: &Op) -> Option<u32> {
    use Operand::Imm;
    Some(match *op {
        Op::Mov { dst, src } => match src {
            Imm(value) => 0x2000 | low(dst, 8)? | scaled(value, 1, 8)?,
            Operand::Reg(src) => low_two(dst, src)?,
            Operand::Shifted(src, shift, amount @ 1..32) if shift != Shift::Ror => {
                (shift as u32) << 11 | u32::from(amount) << 6 | low_two(dst, src)?
            }
            Operand::ShiftedBy(src, shift, amount) if src == dst => {
                [0x4080, 0x40c0, 0x4100, 0x41c0][shift as usize] | low_two(dst, amount)?
            }
            _ => return None,
        },
        Op::Mvn { dst, src: Operand::Reg(src) } => 0x43c0 | low_two(dst, src)?,
        Op::Alu { op: op @ (AluOp::Add | AluOp::Sub), dst, lhs, rhs } => {
            let subtracts = op == AluOp::Sub;
            match rhs {
                Imm(value @ ..256) if dst == lhs => 0x3000 | bit(subtracts, 11) | low(dst, 8)? | value,
                Imm(value @ ..8) => 0x1c00 | bit(subtracts, 9) | value << 6 | low_two(dst, lhs)?,
                Operand::Reg(rhs) => 0x1800 | bit(subtracts, 9) | low(rhs, 6)? | low_two(dst, lhs)?,
                _ => return None,
            }
        }
        Op::Alu { op: AluOp::Rsb, dst, lhs, rhs: Imm(0) } => 0x4240 | low_two(dst, lhs)?,
        Op::Alu { op, dst, lhs, rhs: Operand::Reg(rhs) } if dst == lhs => {
            let opcode = match op {
                AluOp::And => 0x4000,
                AluOp::Eor => 0x4040,
                AluOp::Adc => 0x4140,
                AluOp::Sbc => 0x4180,
                AluOp::Orr => 0x4300,
                AluOp::Bic => 0x4380,
                _ => return None,
            };
            opcode | low_two(dst, rhs)?
        }
        Op::Binary { op: BinaryOp::Mul, dst, lhs, rhs } if dst == rhs => 0x4340 | low_two(dst, lhs)?,
        _ => return None,
    })
}

fn transfer(is_load: bool, width: Width, reg: Reg, address: Address) -> Option<u32> {
    let load = bit(is_load, 11);
    Some(match address {
        Address::Offset { base: Reg::SP, offset } if width == Width::Word => {
            0x9000 | load | low(reg, 8)? | scaled(offset as u32, 4, 8)?
        }
        Address::Offset { base, offset } => {
            let opcode = match width {
                Width::Word => 0x6000,
                Width::U8 => 0x7000,
                Width::U16 => 0x8000,
                _ => return None,
            };
            opcode | load | scaled(offset as u32, width.bytes(), 5)? << 6 | low_two(reg, base)?
        }
        Address::Indexed { base, index, shift: 0 } => {
            let opcode = match width {
                Width::Word => 0x5000 | load,
                Width::U16 => 0x5200 | load,
                Width::U8 => 0x5400 | load,
                Width::S8 if is_load => 0x5600,
                Width::S16 if is_load => 0x5e00,
                _ => return None,
            };
            opcode | low(index, 6)? | low_two(reg, base)?
        }
        _ => return None,
    })
}

/// `value` in units of `unit`, a power of two, if that is a whole number of at most `bits` bits.
fn scaled(value: u32, unit: u32, bits: u32) -> Option<u32> {
    let units = value.rotate_right(unit.trailing_zeros());
    (units >> bits == 0).then_some(units)
}

fn low(reg: Reg, position: u32) -> Option<u32> {
    reg.is_low().then_some(at(reg, position))
}

fn low_two(first: Reg, second: Reg) -> Option<u32> {
    Some(low(first, 0)? | low(second, 3)?)
}

fn any_two(first: Reg, second: Reg) -> u32 {
    (first.number() & 8) << 4 | at(second, 3) | first.number() & 7
}

/// A list of low registers, with bit 8 standing for `extra`.
fn low_list(regs: RegList, extra: Option<Reg>) -> Option<u32> {
    let (all, extra) = (u32::from(regs.0), extra.map_or(0, |reg| 1 << reg.number()));
    (all != 0 && all & !extra < 256).then_some(all & 0xff | bit(all & extra != 0, 8))
}
