//! The A32 instructions.

use super::Operand::Number;
use super::{Alu, Bits, Cond, Inst, Op, Operand, PC, Place, Regs, Width, coprocessor};
use super::{alu, clear_field, displaced, extract_field, inverted, mov, operand, writes};

pub fn decode(address: u32, word: u32) -> Inst {
    let (bits, pc) = (Bits(word), address.wrapping_add(8));
    let plain = |op| Inst::new(address, 4, op);
    let target = displaced(pc, bits.field(23, 0) << 2, 26);
    let inst = match bits.field(27, 25) {
        0b110 | 0b111 if bits.field(25, 24) != 0b11 => coprocessor::decode(address, bits, pc, false),
        _ if bits.field(31, 28) == 15 => plain(unconditional(bits, target)),
        0b000 | 0b001 => {
            let op = data_processing(bits, pc);
            // `msr` has no bit to say so.
            let sets_flags = bits.has(20) || bits.field(24, 23) == 0b10;
            Inst {
                sets_flags: sets_flags && matches!(op, Op::Other(_) | Op::Alu { .. } | Op::Compare(..)),
                ..plain(op)
            }
        }
        0b011 if bits.has(4) => plain(media(bits)),
        0b010 | 0b011 => {
            let offset = if bits.has(25) { shifted(bits, pc) } else { Number(bits.field(11, 0)) };
            let width = if bits.has(22) { Width::Byte } else { Width::Word };
            let at = indexed(bits, offset, pc);
            plain(Op::Single { is_load: bits.has(20), reg: bits.reg(12), second: None, width, at })
        }
        0b100 => plain(multiple(bits)),
        0b101 => plain(if bits.has(24) { Op::Call(target) } else { Op::Branch(target) }),
        _ => plain(Op::System),
    };
    Inst { cond: Cond((bits.field(31, 28) as u8).min(Cond::ALWAYS.0)), ..inst }
}

fn unconditional(bits: Bits, target: u32) -> Op {
    match bits.field(27, 24) {
        // `cps` without a mode.
        0b0001 if bits.field(23, 20) == 0 && bits.field(17, 16) == 0 => writes([]),
        0b0100 if !bits.has(20) => coprocessor::vector_access(bits),
        // Vector arithmetic, preloads and barriers.
        0b0010..=0b0111 => writes([]),
        0b1000 | 0b1001 if bits.has(20) => Op::ReturnFromException,
        0b1010 | 0b1011 => Op::Call(target | bits.field(24, 24) << 1 | 1),
        _ => Op::Unknown,
    }
}

fn shifted(bits: Bits, pc: u32) -> Operand {
    match (bits.field(6, 4), bits.field(11, 7)) {
        (0, 0) => operand(bits.reg(0), pc),
        (0, amount) => Operand::Reg(bits.reg(0), amount as u8),
        _ => Operand::Unknown,
    }
}

fn indexed(bits: Bits, offset: Operand, pc: u32) -> Place {
    Place::indexed(operand(bits.reg(16), pc), offset, bits.has(24), bits.has(23), bits.has(21) || !bits.has(24))
}

fn data_processing(bits: Bits, pc: u32) -> Op {
    let (to, left, is_immediate) = (bits.reg(12), operand(bits.reg(16), pc), bits.has(25));
    if !is_immediate && bits.has(7) && bits.has(4) {
        return if bits.field(6, 5) == 0 { multiply_or_exclusive(bits) } else { half_or_dual(bits, pc) };
    } else if bits.field(24, 23) == 0b10 && !bits.has(20) {
        return if is_immediate { wide_move_or_hint(bits) } else { miscellaneous(bits, pc) };
    }
    let right =
        if is_immediate { Number(bits.field(7, 0).rotate_right(2 * bits.field(11, 8))) } else { shifted(bits, pc) };
    match bits.field(24, 21) {
        0b1010 => Op::Compare(bits.reg(16), right),
        0b1000..=0b1011 => writes([]),
        _ if to == PC && bits.has(20) => Op::ReturnFromException,
        0b0000 => alu(Alu::And, to, left, right),
        0b0010 => alu(Alu::Subtract, to, left, right),
        0b0011 => alu(Alu::Subtract, to, right, left),
        0b0100 => alu(Alu::Add, to, left, right),
        0b1100 => alu(Alu::Or, to, left, right),
        0b1101 if !is_immediate && bits.field(6, 4) == 0b010 && bits.field(11, 7) != 0 => {
            alu(Alu::ShiftRight, to, operand(bits.reg(0), pc), Number(bits.field(11, 7)))
        }
        0b1101 => mov(to, right),
        0b1110 => alu(Alu::And, to, left, inverted(right)),
        0b1111 => mov(to, inverted(right)),
        _ => writes([to]),
    }
}

fn multiply_or_exclusive(bits: Bits) -> Op {
    let (low, high) = (bits.reg(12), bits.reg(16));
    let access = |stored, writes| Op::Access { at: Place::at(Operand::Reg(high, 0), 0), stored, writes };
    match bits.field(24, 20) {
        0b00000..=0b00011 | 0b00110 => writes([high]),
        0b00100 | 0b01000..=0b01111 => writes([low, high]),
        0b11011 => access(0, Regs::of([low, low | 1])),
        0b11001 | 0b11101 | 0b11111 => access(0, Regs::of([low])),
        // `stl` has no result.
        0b10000.. => access(8, Regs::of(Some(low).filter(|&reg| reg != PC))),
        _ => Op::Unknown,
    }
}

fn half_or_dual(bits: Bits, pc: u32) -> Op {
    let offset =
        if bits.has(22) { Number(bits.field(11, 8) << 4 | bits.field(3, 0)) } else { operand(bits.reg(0), pc) };
    let (reg, at) = (bits.reg(12), indexed(bits, offset, pc));
    let (is_load, second, width) = match (bits.field(6, 5), bits.has(20)) {
        (1, is_load) => (is_load, None, Width::Half),
        (2, true) => (true, None, Width::SignedByte),
        (_, true) => (true, None, Width::SignedHalf),
        (kind, false) => (kind == 2, Some(reg | 1), Width::Word),
    };
    Op::Single { is_load, reg, second, width, at }
}

fn wide_move_or_hint(bits: Bits) -> Op {
    let (to, half) = (bits.reg(12), Number(bits.field(19, 16) << 12 | bits.field(11, 0)));
    match bits.field(22, 21) {
        0b00 => mov(to, half),
        0b10 => alu(Alu::MoveTop, to, Operand::Reg(to, 0), half),
        _ => write_status(bits),
    }
}

/// The control bits of the current status register choose among the stack pointers.
fn write_status(bits: Bits) -> Op {
    if bits.has(16) && !bits.has(22) { Op::Unknown } else { writes([]) }
}

fn miscellaneous(bits: Bits, pc: u32) -> Op {
    match (bits.field(7, 4), bits.field(22, 21)) {
        (0b1000.., 0b10) => writes([bits.reg(12), bits.reg(16)]),
        (0b1000.., _) => writes([bits.reg(16)]),
        (0b0000, 0b01 | 0b11) => write_status(bits),
        (0b0000 | 0b0100 | 0b0101, _) | (0b0001, 0b11) => writes([bits.reg(12)]),
        (0b0001, 0b01) => Op::JumpThrough(operand(bits.reg(0), pc)),
        (0b0011, 0b01) => Op::CallThrough(bits.reg(0)),
        (0b0110, 0b11) => Op::ReturnFromException,
        (0b0111, _) => Op::System,
        _ => Op::Unknown,
    }
}

fn media(bits: Bits) -> Op {
    let (low, high) = (bits.reg(12), bits.reg(16));
    match (bits.field(24, 20), bits.field(7, 5)) {
        (0b11111, 0b111) => Op::Trap,
        (0b10100, _) => writes([low, high]),
        (0b10000..=0b11000, _) => writes([high]),
        (0b11100 | 0b11101, 0b000 | 0b100) if bits.reg(0) == PC => {
            clear_field(low, bits.field(20, 16), bits.field(11, 7))
        }
        (0b11110 | 0b11111, 0b010 | 0b110) => extract_field(low, bits.field(20, 16)),
        _ => writes([low]),
    }
}

fn multiple(bits: Bits) -> Op {
    let (regs, is_load) = (Regs(bits.0 as u16), bits.has(20));
    let at = Place::block(bits.reg(16), 4 * regs.0.count_ones(), bits.has(24), bits.has(23), bits.has(21));
    match bits.has(22) {
        false => Op::Multiple { is_load, regs, at },
        true if is_load && bits.has(PC.into()) => Op::ReturnFromException,
        true => Op::Unknown,
    }
}
