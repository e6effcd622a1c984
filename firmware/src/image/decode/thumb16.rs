//! Thumb's 16-bit instructions.

use super::Operand::Number;
use super::{Alu, Bits, Cond, Inst, LR, Op, Operand, PC, Place, Reg, Regs, SP, Width};
use super::{alu, displaced, mov, operand, writes};

pub fn decode(address: u32, bits: Bits, is_in_block: bool) -> Inst {
    let op = operation(address, bits);
    let is_arithmetic = bits.field(15, 10) <= 0b010000;
    let is_test = matches!(op, Op::Compare(..)) || matches!(bits.field(15, 6), 0x108 | 0x10b);
    let is_conditional_branch = bits.field(15, 12) == 0b1101 && matches!(op, Op::Branch(_));
    Inst {
        cond: if is_conditional_branch { Cond(bits.field(11, 8) as u8) } else { Cond::ALWAYS },
        sets_flags: is_test || is_arithmetic && !is_in_block,
        ..Inst::new(address, 2, op)
    }
}

fn operation(address: u32, bits: Bits) -> Op {
    let low = |at| bits.field(at + 2, at) as Reg;
    let reg = |at| Operand::Reg(low(at), 0);
    let (byte, five, is_load) = (bits.field(7, 0), bits.field(10, 6), bits.has(11));
    let (next, aligned_pc) = (address.wrapping_add(4), Operand::Pc(address.wrapping_add(4) & !3));
    let single = |is_load, reg, width, at| Op::Single { is_load, reg, second: None, width, at };
    let scaled = |width: Width| single(is_load, low(0), width, Place::at(reg(3), five * width.bytes()));
    match bits.field(15, 11) {
        0b00000 => mov(low(0), Operand::Reg(low(3), five as u8)),
        0b00001 if five != 0 => alu(Alu::ShiftRight, low(0), reg(3), Number(five)),
        0b00001 | 0b00010 => writes([low(0)]),
        0b00011 => {
            let right = if bits.has(10) { Number(low(6).into()) } else { reg(6) };
            alu(if bits.has(9) { Alu::Subtract } else { Alu::Add }, low(0), reg(3), right)
        }
        0b00100 => mov(low(8), Number(byte)),
        0b00101 => Op::Compare(low(8), Number(byte)),
        0b00110 => alu(Alu::Add, low(8), reg(8), Number(byte)),
        0b00111 => alu(Alu::Subtract, low(8), reg(8), Number(byte)),
        0b01000 if bits.has(10) => high_registers(next & !1, bits),
        0b01000 => match bits.field(9, 6) {
            0b0000 => alu(Alu::And, low(0), reg(0), reg(3)),
            0b1000 | 0b1011 => writes([]),
            0b1001 => alu(Alu::Subtract, low(0), Number(0), reg(3)),
            0b1010 => Op::Compare(low(0), reg(3)),
            0b1100 => alu(Alu::Or, low(0), reg(0), reg(3)),
            _ => writes([low(0)]),
        },
        0b01001 => single(true, low(8), Width::Word, Place::at(aligned_pc, byte * 4)),
        0b01010 | 0b01011 => {
            use Width::*;
            let kind = bits.field(11, 9) as usize;
            let width = [Word, Half, Byte, SignedByte, Word, Half, Byte, SignedHalf][kind];
            single(kind >= 3, low(0), width, Place { base: reg(3), offset: reg(6), step: None })
        }
        0b01100 | 0b01101 => scaled(Width::Word),
        0b01110 | 0b01111 => scaled(Width::Byte),
        0b10000 | 0b10001 => scaled(Width::Half),
        0b10010 | 0b10011 => single(is_load, low(8), Width::Word, Place::at(Operand::Reg(SP, 0), byte * 4)),
        0b10100 => alu(Alu::Add, low(8), aligned_pc, Number(byte * 4)),
        0b10101 => alu(Alu::Add, low(8), Operand::Reg(SP, 0), Number(byte * 4)),
        0b10110 | 0b10111 => miscellaneous(next, bits),
        0b11000 | 0b11001 => {
            let writes_back = !(is_load && bits.has(low(8).into()));
            let at = Place::block(low(8), 4 * byte.count_ones(), false, true, writes_back);
            Op::Multiple { is_load, regs: Regs(byte as u16), at }
        }
        0b11010 | 0b11011 => match bits.field(11, 8) {
            0b1110 => Op::Trap,
            0b1111 => Op::System,
            _ => Op::Branch(displaced(next, byte << 1, 9)),
        },
        _ => Op::Branch(displaced(next, bits.field(10, 0) << 1, 12)),
    }
}

fn high_registers(pc: u32, bits: Bits) -> Op {
    let (first, second) = ((bits.field(7, 7) << 3 | bits.field(2, 0)) as Reg, bits.reg(3));
    match bits.field(9, 8) {
        0 => alu(Alu::Add, first, operand(first, pc), operand(second, pc)),
        1 => Op::Compare(first, operand(second, pc)),
        2 => mov(first, operand(second, pc)),
        // The third bit asks for the non-secure state.
        _ if bits.field(1, 0) != 0 || bits.has(7) && second == PC => Op::Unknown,
        _ if bits.has(7) => Op::CallThrough(second),
        _ => Op::JumpThrough(operand(second, pc)),
    }
}

fn miscellaneous(next: u32, bits: Bits) -> Op {
    let list = |is_load, extra: Reg| {
        let regs = Regs((bits.field(7, 0) | bits.field(8, 8) << extra) as u16);
        Op::Multiple { is_load, regs, at: Place::block(SP, 4 * regs.0.count_ones(), !is_load, is_load, true) }
    };
    match bits.field(11, 8) {
        0b0000 => {
            let op = if bits.has(7) { Alu::Subtract } else { Alu::Add };
            alu(op, SP, Operand::Reg(SP, 0), Number(bits.field(6, 0) * 4))
        }
        0b0001 | 0b0011 | 0b1001 | 0b1011 => {
            let target = next.wrapping_add(bits.field(9, 9) << 6 | bits.field(7, 3) << 1);
            Op::Fork { target, writes: Regs::default() }
        }
        0b0010 | 0b1010 => writes([bits.field(2, 0) as Reg]),
        0b0100 | 0b0101 => list(false, LR),
        0b1100 | 0b1101 => list(true, PC),
        // `cps`, which here only masks interrupts.
        0b0110 if bits.field(7, 5) == 0b011 => writes([]),
        0b1110 => Op::System,
        // `it`, and the hints.
        0b1111 => writes([]),
        _ => Op::Unknown,
    }
}
