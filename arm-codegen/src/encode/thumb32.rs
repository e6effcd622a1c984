//! The 32-bit Thumb encodings.

use super::opcodes::{self, Opcode};
use super::{at, bit, require, vfp};
use crate::mir::{
    Address, AluOp, BinaryOp, Class, CompareOp, Flags, Inst, Op, Operand, Reg, RegList, Shift, Step, Width,
};
use crate::target::Isa;

const LOAD: u32 = 1 << 20;
/// In a register field, pc often means that the instruction has no such operand.
const ABSENT: Reg = Reg::PC;

pub fn encode(inst: &Inst) -> Option<u32> {
    let sets_flags = inst.flags == Flags::Set;
    Some(match inst.op {
        Op::Alu { op, dst, lhs, rhs } => alu(op, sets_flags, dst, lhs, rhs)?,
        Op::Mov { dst, src: Operand::ShiftedBy(src, shift, amount) } => {
            0xfa00_f000 | (shift as u32) << 21 | bit(sets_flags, 20) | three(dst, src, amount)
        }
        Op::Mov { dst, src } if dst != Reg::SP => data_processing(opcodes::MOV, sets_flags, dst, ABSENT, src)?,
        Op::Mvn { dst, src } if dst != Reg::SP => data_processing(opcodes::MVN, sets_flags, dst, ABSENT, src)?,
        Op::Compare { op, lhs, rhs } if lhs != Reg::SP || matches!(op, CompareOp::Cmp | CompareOp::Cmn) => {
            data_processing(opcodes::compare(op), true, ABSENT, lhs, rhs)?
        }
        Op::Const { dst, value: value @ ..=0xffff } => {
            0xf240_0000 | (value >> 12) << 16 | at(dst, 8) | scatter(value & 0xfff)
        }

        Op::Unary { op, dst, src } if dst.class() == Class::Core => opcodes::unary(op).thumb | three(dst, src, src),
        Op::Binary { op: op @ (BinaryOp::Qadd | BinaryOp::Qsub), dst, lhs, rhs } => {
            opcodes::binary(op).thumb | three(dst, rhs, lhs)
        }
        Op::Binary { op, dst, lhs, rhs } if dst.class() == Class::Core => {
            opcodes::binary(op).thumb | three(dst, lhs, rhs)
        }
        Op::MulAcc { op, dst, lhs, rhs, acc } if dst.class() == Class::Core => {
            opcodes::mul_acc(op).thumb | at(acc, 12) | three(dst, lhs, rhs)
        }
        Op::MulLong { signed, low, high, lhs, rhs } if low != high => {
            0xfb80_0000 | bit(!signed, 21) | at(low, 12) | three(high, lhs, rhs)
        }
        Op::MulLongAcc { signed, dst: dst @ [low, high], acc, lhs, rhs } if low != high && dst == acc => {
            0xfbc0_0000 | bit(!signed, 21) | at(low, 12) | three(high, lhs, rhs)
        }
        Op::Extend { from, dst, src, rotate } => extend(from, dst, ABSENT, src, rotate)?,
        Op::ExtendAdd { from, dst, lhs, src, rotate } => extend(from, dst, lhs, src, rotate)?,
        Op::BitExtract { signed, dst, src, lsb, width } => {
            0xf340_0000 | bit(!signed, 23) | bit_field(dst, src, lsb, width - 1)
        }
        Op::BitInsert { dst, base, src, lsb, width } if dst == base => {
            0xf360_0000 | bit_field(dst, src, lsb, lsb + width - 1)
        }
        Op::BitClear { dst, base, lsb, width } if dst == base => {
            0xf360_0000 | bit_field(dst, ABSENT, lsb, lsb + width - 1)
        }
        Op::Saturate { signed, dst, src, bits } => {
            0xf300_0000 | bit(!signed, 23) | bit_field(dst, src, 0, bits - u8::from(signed))
        }

        Op::Load { width, dst, address, .. } if dst.class() == Class::Core => LOAD | transfer(width, dst, address)?,
        Op::Store { width: width @ (Width::U8 | Width::U16 | Width::Word), src, address, .. } => {
            transfer(width, src, address)?
        }
        Op::LoadPair { dst, base, offset } if dst[0] != dst[1] => LOAD | pair_transfer(dst, base, offset)?,
        Op::StorePair { src, base, offset } => pair_transfer(src, base, offset)?,
        Op::LoadMultiple { regs, base, update } => 0xe890_0000 | bit(update, 21) | at(base, 16) | list(regs)?,
        Op::StoreMultiple { regs, base, update } => 0xe880_0000 | bit(update, 21) | at(base, 16) | list(regs)?,
        Op::LoadExclusive { bytes, dst, base } => {
            let opcode = match bytes {
                1 => 0xe8d0_0f4f,
                2 => 0xe8d0_0f5f,
                4 => 0xe850_0f00,
                8 if dst[0] != dst[1] => 0xe8d0_007f | at(dst[1], 8),
                _ => return None,
            };
            opcode | at(base, 16) | at(dst[0], 12)
        }
        Op::StoreExclusive { bytes, status, src, base } if status != base && !src.contains(&status) => {
            let opcode = match bytes {
                1 => 0xe8c0_0f40 | at(status, 0),
                2 => 0xe8c0_0f50 | at(status, 0),
                4 => 0xe840_0000 | at(status, 8),
                8 => 0xe8c0_0070 | at(src[1], 8) | at(status, 0),
                _ => return None,
            };
            opcode | at(base, 16) | at(src[0], 12)
        }
        Op::Preload { base } => 0xf890_f000 | at(base, 16),
        Op::Push(regs) => stack_transfer(regs, 0xf84d_0d04, 0xe92d_0000)?,
        Op::Pop(regs) => stack_transfer(regs, 0xf85d_0b04, 0xe8bd_0000)?,

        Op::System(op) => opcodes::system(op).thumb,
        Op::ExceptionReturn { offset } => 0xf3de_8f00 | u32::from(offset),
        _ => 0xe000_0000 | vfp::encode(&inst.op)?,
    })
}

fn alu(op: AluOp, sets_flags: bool, dst: Reg, lhs: Reg, rhs: Operand) -> Option<u32> {
    let adds = matches!(op, AluOp::Add | AluOp::Sub);
    let may_write_sp =
        lhs == Reg::SP && !matches!(rhs, Operand::Shifted(_, shift, by) if shift != Shift::Lsl || by > 3);
    require(op != AluOp::Rsc && (adds || lhs != Reg::SP) && (dst != Reg::SP || may_write_sp))?;
    data_processing(opcodes::alu(op), sets_flags, dst, lhs, rhs).or_else(|| match rhs {
        Operand::Imm(value @ ..4096) if adds && !sets_flags => {
            let opcode = if op == AluOp::Add { 0xf200_0000 } else { 0xf2a0_0000 };
            Some(opcode | at(lhs, 16) | at(dst, 8) | scatter(value))
        }
        _ => None,
    })
}

fn data_processing(opcode: Opcode, sets_flags: bool, dst: Reg, lhs: Reg, rhs: Operand) -> Option<u32> {
    let operand = match rhs {
        Operand::Imm(value) => 0xf000_0000 | scatter(modified_immediate(value)?),
        Operand::Reg(reg) if reg != Reg::SP => 0xea00_0000 | at(reg, 0),
        Operand::Shifted(reg, shift, amount @ 1..32) if reg != Reg::SP => {
            0xea00_0000 | bit_position(amount) | (shift as u32) << 4 | at(reg, 0)
        }
        _ => return None,
    };
    Some(opcode.thumb | bit(sets_flags, 20) | at(lhs, 16) | at(dst, 8) | operand)
}

/// The 12 bits that expand to `value`: a byte repeated in some pattern, or shifted.
fn modified_immediate(value: u32) -> Option<u32> {
    let (low, high) = (value & 0xff, value >> 8 & 0xff);
    let patterns = [(low, 1), (low, 0x0001_0001), (high, 0x0100_0100), (low, 0x0101_0101)];
    if let Some(pattern) = patterns.iter().position(|(byte, spread)| byte * spread == value) {
        return Some((pattern as u32) << 8 | patterns[pattern].0);
    }
    let rotation = value.leading_zeros() + 8;
    let byte = value.rotate_left(rotation);
    (byte < 256).then_some(rotation << 7 | byte & 0x7f)
}

/// Spreads 12 bits over the three immediate fields.
fn scatter(bits: u32) -> u32 {
    (bits >> 11) << 26 | (bits >> 8 & 7) << 12 | bits & 0xff
}

fn bit_position(position: u8) -> u32 {
    u32::from(position >> 2) << 12 | u32::from(position & 3) << 6
}

fn three(dst: Reg, lhs: Reg, rhs: Reg) -> u32 {
    at(lhs, 16) | at(dst, 8) | at(rhs, 0)
}

fn extend(from: Width, dst: Reg, lhs: Reg, src: Reg, rotate: u8) -> Option<u32> {
    Some(opcodes::extend_add(from)?.thumb | u32::from(rotate / 8) << 4 | three(dst, lhs, src))
}

fn bit_field(dst: Reg, src: Reg, lsb: u8, limit: u8) -> u32 {
    at(src, 16) | at(dst, 8) | bit_position(lsb) | u32::from(limit)
}

/// A store of `reg`; the load differs in one bit.
fn transfer(width: Width, reg: Reg, address: Address) -> Option<u32> {
    let mode = match address {
        Address::Offset { base: Reg::PC, offset: offset @ -4095..0 } => at(Reg::PC, 16) | offset.unsigned_abs(),
        Address::Offset { base, offset: offset @ 0..4096 } => 1 << 23 | at(base, 16) | offset.unsigned_abs(),
        Address::Offset { base, offset: offset @ -255..0 } => at(base, 16) | 0xc00 | offset.unsigned_abs(),
        Address::Indexed { base, index, shift: shift @ ..4 } if index != Reg::SP => {
            at(base, 16) | u32::from(shift) << 4 | at(index, 0)
        }
        Address::Update { base, updated, offset: offset @ -255..256, step } if base == updated && base != reg => {
            at(base, 16)
                | 0x900
                | bit(step == Step::Before, 10)
                | bit(offset >= 0, 9)
                | u32::from(offset.unsigned_abs())
        }
        _ => return None,
    };
    let is_signed = matches!(width, Width::S8 | Width::S16);
    Some(0xf800_0000 | bit(is_signed, 24) | width.bytes().ilog2() << 21 | mode | at(reg, 12))
}

fn pair_transfer([first, second]: [Reg; 2], base: Reg, offset: i32) -> Option<u32> {
    require(Isa::Thumb.fits_pair_offset(offset))?;
    Some(0xe940_0000 | bit(offset >= 0, 23) | at(base, 16) | at(first, 12) | at(second, 8) | offset.unsigned_abs() >> 2)
}

fn list(regs: RegList) -> Option<u32> {
    let has = |reg| regs.units().overlaps(reg);
    (regs.0.count_ones() >= 2 && !has(Reg::SP) && !(has(Reg::LR) && has(Reg::PC))).then_some(regs.0.into())
}

fn stack_transfer(regs: RegList, single: u32, multiple: u32) -> Option<u32> {
    Some(if regs.0.count_ones() == 1 { single | regs.0.trailing_zeros() << 12 } else { multiple | list(regs)? })
}
