//! The A32 encodings.

use super::{at, bit, opcodes, require, vfp};
use crate::mir::{Address, AluOp, BinaryOp, Callee, Class, Cond, Flags, Inst, Op, Operand, Reg, RegList, Step, Width};
use crate::target::Isa;

const LOAD: u32 = 1 << 20;
const WRITE_BACK: u32 = 1 << 21;
const UPWARDS: u32 = 1 << 23;
const PRE_INDEXED: u32 = 1 << 24;

pub fn encode(inst: &Inst) -> Option<u32> {
    let bits = without_condition(inst)?;
    if bits >> 28 == 0 { Some(bits | (inst.cond as u32) << 28) } else { (inst.cond == Cond::Always).then_some(bits) }
}

fn without_condition(inst: &Inst) -> Option<u32> {
    let sets_flags = bit(inst.flags == Flags::Set, 20);
    Some(match inst.op {
        Op::Alu { op: AluOp::Orn, .. } => return None,
        Op::Alu { op, dst, lhs, rhs } => opcodes::alu(op).a32 | sets_flags | at(lhs, 16) | at(dst, 12) | operand(rhs)?,
        Op::Mov { dst, src } => opcodes::MOV.a32 | sets_flags | at(dst, 12) | operand(src)?,
        Op::Mvn { dst, src } => opcodes::MVN.a32 | sets_flags | at(dst, 12) | operand(src)?,
        Op::Compare { op, lhs, rhs } => opcodes::compare(op).a32 | 1 << 20 | at(lhs, 16) | operand(rhs)?,
        Op::Const { dst, value: value @ ..=0xffff } => 0x0300_0000 | (value >> 12) << 16 | at(dst, 12) | value & 0xfff,

        Op::Unary { op, dst, src } if dst.class() == Class::Core => opcodes::unary(op).a32 | at(dst, 12) | at(src, 0),
        Op::Binary { op, dst, lhs, rhs } if dst.class() == Class::Core => {
            use BinaryOp::*;
            let fields = match op {
                Mul | Sdiv | Udiv | Smmul | Smulbb | Smultb | Smultt => at(dst, 16) | at(rhs, 8) | at(lhs, 0),
                Qadd | Qsub => at(rhs, 16) | at(dst, 12) | at(lhs, 0),
                _ => at(lhs, 16) | at(dst, 12) | at(rhs, 0),
            };
            opcodes::binary(op).a32 | fields
        }
        Op::MulAcc { op, dst, lhs, rhs, acc } if dst.class() == Class::Core => {
            opcodes::mul_acc(op).a32 | at(dst, 16) | at(acc, 12) | at(rhs, 8) | at(lhs, 0)
        }
        Op::MulLong { signed, low, high, lhs, rhs } if low != high => {
            0x0080_0090 | bit(signed, 22) | at(high, 16) | at(low, 12) | at(rhs, 8) | at(lhs, 0)
        }
        Op::MulLongAcc { signed, dst: dst @ [low, high], acc, lhs, rhs } if low != high && dst == acc => {
            0x00a0_0090 | bit(signed, 22) | at(high, 16) | at(low, 12) | at(rhs, 8) | at(lhs, 0)
        }
        Op::Extend { from, dst, src, rotate } => extend(from, dst, Reg::PC, src, rotate)?,
        Op::ExtendAdd { from, dst, lhs, src, rotate } => extend(from, dst, lhs, src, rotate)?,
        Op::BitExtract { signed, dst, src, lsb, width } => {
            0x07a0_0050 | bit(!signed, 22) | bit_field(dst, src, lsb, width - 1)
        }
        Op::BitInsert { dst, base, src, lsb, width } if dst == base => {
            0x07c0_0010 | bit_field(dst, src, lsb, lsb + width - 1)
        }
        Op::BitClear { dst, base, lsb, width } if dst == base => {
            0x07c0_0010 | bit_field(dst, Reg::PC, lsb, lsb + width - 1)
        }
        Op::Saturate { signed, dst, src, bits } => {
            0x06a0_0010 | bit(!signed, 22) | bit_field(dst, src, 0, bits - u8::from(signed))
        }

        Op::Load { width, dst, address, .. } if dst.class() == Class::Core => LOAD | transfer(width, dst, address)?,
        Op::Store { width: width @ (Width::U8 | Width::U16 | Width::Word), src, address, .. } => {
            transfer(width, src, address)?
        }
        Op::LoadPair { dst, base, offset } => 0xd0 | pair_transfer(dst, base, offset)?,
        Op::StorePair { src, base, offset } => 0xf0 | pair_transfer(src, base, offset)?,
        Op::LoadMultiple { regs, base, update } => 0x0890_0000 | bit(update, 21) | at(base, 16) | u32::from(regs.0),
        Op::StoreMultiple { regs, base, update } => 0x0880_0000 | bit(update, 21) | at(base, 16) | u32::from(regs.0),
        Op::LoadExclusive { bytes, dst, base } => 0x0190_0f9f | exclusive(bytes, dst)? | at(base, 16) | at(dst[0], 12),
        Op::StoreExclusive { bytes, status, src, base } if status != base && !src.contains(&status) => {
            0x0180_0f90 | exclusive(bytes, src)? | at(base, 16) | at(status, 12) | at(src[0], 0)
        }
        Op::Preload { base } => 0xf5d0_f000 | at(base, 16),
        Op::Push(regs) => stack_transfer(regs, 0x052d_0004, 0x092d_0000)?,
        Op::Pop(regs) => stack_transfer(regs, 0x049d_0004, 0x08bd_0000)?,

        Op::System(op) => opcodes::system(op).a32,
        Op::JumpTo(target) => 0x012f_ff10 | at(target, 0),
        Op::Call { callee: Callee::Indirect(target), .. } => 0x012f_ff30 | at(target, 0),
        Op::ExceptionReturn { offset } => 0x025e_f000 | u32::from(offset),
        _ => vfp::encode(&inst.op)?,
    })
}

fn operand(operand: Operand) -> Option<u32> {
    Some(match operand {
        Operand::Imm(value) => {
            let rotation = (0..16).find(|rotation| value.rotate_left(2 * rotation) < 256)?;
            1 << 25 | rotation << 8 | value.rotate_left(2 * rotation)
        }
        Operand::Reg(reg) => at(reg, 0),
        Operand::Shifted(reg, shift, amount @ 1..32) => u32::from(amount) << 7 | (shift as u32) << 5 | at(reg, 0),
        Operand::Shifted(..) => return None,
        Operand::ShiftedBy(reg, shift, amount) => at(amount, 8) | (shift as u32) << 5 | 1 << 4 | at(reg, 0),
    })
}

fn extend(from: Width, dst: Reg, lhs: Reg, src: Reg, rotate: u8) -> Option<u32> {
    Some(opcodes::extend_add(from)?.a32 | at(lhs, 16) | at(dst, 12) | u32::from(rotate / 8) << 10 | at(src, 0))
}

fn bit_field(dst: Reg, src: Reg, lsb: u8, limit: u8) -> u32 {
    u32::from(limit) << 16 | at(dst, 12) | u32::from(lsb) << 7 | at(src, 0)
}

/// A store of `reg`; the load differs in one bit.
fn transfer(width: Width, reg: Reg, address: Address) -> Option<u32> {
    let (opcode, has_long_offset) = match width {
        Width::Word => (0x0400_0000, true),
        Width::U8 => (0x0440_0000, true),
        Width::U16 => (0xb0, false),
        Width::S8 => (0xd0, false),
        Width::S16 => (0xf0, false),
        Width::Single | Width::Double => return None,
    };
    let immediate = |offset| if has_long_offset { long_offset(offset) } else { split_offset(offset) };
    let mode = match address {
        Address::Offset { base, offset } => PRE_INDEXED | at(base, 16) | immediate(offset)?,
        Address::Indexed { base, index, shift } if Isa::A32.fits_index(width, shift) => {
            bit(has_long_offset, 25) | PRE_INDEXED | UPWARDS | at(base, 16) | u32::from(shift) << 7 | at(index, 0)
        }
        Address::Update { base, updated, offset, step } if base == updated && base != reg => {
            let indexing = if step == Step::Before { PRE_INDEXED | WRITE_BACK } else { 0 };
            indexing | at(base, 16) | immediate(offset.into())?
        }
        _ => return None,
    };
    Some(opcode | mode | at(reg, 12))
}

fn long_offset(offset: i32) -> Option<u32> {
    let distance = offset.unsigned_abs();
    (distance < 4096).then_some(bit(offset >= 0, 23) | distance)
}

fn split_offset(offset: i32) -> Option<u32> {
    let distance = offset.unsigned_abs();
    (distance < 256).then_some(bit(offset >= 0, 23) | 1 << 22 | (distance >> 4) << 8 | distance & 15)
}

fn is_pair([first, second]: [Reg; 2]) -> bool {
    first.number().is_multiple_of(2) && second.number() == first.number() + 1
}

fn pair_transfer(regs: [Reg; 2], base: Reg, offset: i32) -> Option<u32> {
    require(is_pair(regs))?;
    Some(PRE_INDEXED | at(base, 16) | at(regs[0], 12) | split_offset(offset)?)
}

fn exclusive(bytes: u8, regs: [Reg; 2]) -> Option<u32> {
    match bytes {
        4 => Some(0),
        8 if is_pair(regs) => Some(1 << 21),
        1 => Some(2 << 21),
        2 => Some(3 << 21),
        _ => None,
    }
}

fn stack_transfer(regs: RegList, single: u32, multiple: u32) -> Option<u32> {
    match regs.0.count_ones() {
        0 => None,
        1 => Some(single | regs.0.trailing_zeros() << 12),
        _ => Some(multiple | u32::from(regs.0)),
    }
}
