//! Thumb's 32-bit instructions. The first halfword is the upper half of the bits.

use super::Operand::Number;
use super::{Alu, Bits, Cond, Inst, LR, Op, Operand, PC, Place, Regs, SP, Width, coprocessor};
use super::{alu, clear_field, displaced, extract_field, inverted, mov, operand, writes};

pub fn decode(address: u32, bits: Bits, is_microcontroller: bool) -> Inst {
    let aligned_pc = address.wrapping_add(4) & !3;
    let plain = |op| Inst::new(address, 4, op);
    let flagged = |op, sets_flags| Inst { sets_flags, ..plain(op) };
    let vector = |op| Inst { is_float: true, ..plain(if is_microcontroller { Op::Unknown } else { op }) };
    match bits.field(28, 25) {
        0b0100 if bits.has(22) => plain(dual_or_exclusive(address, bits)),
        0b0100 => plain(multiple(bits)),
        0b0101 => flagged(with_register(bits), bits.has(20)),
        0b0111 | 0b1111 if bits.has(24) => vector(writes([])),
        0b0110 | 0b0111 | 0b1110 | 0b1111 => coprocessor::decode(address, bits, aligned_pc, is_microcontroller),
        0b1000..=0b1011 if bits.has(15) => control(address, bits),
        0b1000 | 0b1010 => flagged(arithmetic(bits, Number(expand(twelve_bits(bits)))), bits.has(20)),
        0b1001 | 0b1011 => plain(with_plain_immediate(bits, aligned_pc)),
        0b1100 if bits.has(24) && !bits.has(20) => vector(coprocessor::vector_access(bits)),
        0b1100 => plain(single(bits, aligned_pc)),
        // What is left has only registers as operands. `autg` and `bxaut` would have the program counter as a result.
        _ if bits.reg(8) == PC => plain(if bits.field(27, 20) == 0xb5 && bits.field(7, 4) == 1 {
            Op::JumpThrough(Operand::Reg(bits.reg(16), 0))
        } else {
            Op::Unknown
        }),
        _ if !bits.has(24) => flagged(writes([bits.reg(8)]), bits.has(20)),
        _ if !bits.has(23) || bits.reg(12) == PC => plain(writes([bits.reg(8)])),
        _ => plain(writes([bits.reg(8), bits.reg(12)])),
    }
}

fn multiple(bits: Bits) -> Op {
    let (regs, adds) = (Regs(bits.0 as u16), bits.has(23));
    match (bits.has(24) == adds, bits.has(20)) {
        (true, true) => Op::ReturnFromException,
        (true, false) => Op::Unknown,
        // `clrm`
        _ if bits.reg(16) == PC => Op::Other(Regs(regs.0 & !(1 << PC))),
        (false, is_load) => {
            let at = Place::block(bits.reg(16), 4 * regs.0.count_ones(), !adds, adds, bits.has(21));
            Op::Multiple { is_load, regs, at }
        }
    }
}

fn dual_or_exclusive(address: u32, bits: Bits) -> Op {
    let (pc, is_load) = (address.wrapping_add(4) & !1, bits.has(20));
    let (base, first, second) = (bits.reg(16), bits.reg(12), bits.reg(8));
    let access = |offset, stored, writes| Op::Access { at: Place::at(operand(base, pc), offset), stored, writes };
    // A register that is not used is encoded as the program counter.
    let used = |regs: &[u8]| Regs::of(regs.iter().copied().filter(|&reg| reg != PC));
    if bits.0 == 0xe97f_e97f {
        Op::Gateway
    } else if bits.has(24) || bits.has(21) {
        let offset = Number(bits.field(7, 0) * 4);
        let at = Place::indexed(operand(base, pc & !3), offset, bits.has(24), bits.has(23), bits.has(21));
        Op::Single { is_load, reg: first, second: Some(second), width: Width::Word, at }
    } else if bits.has(23) && is_load && bits.field(7, 5) == 0 {
        let offset = Operand::Reg(bits.reg(0), bits.field(4, 4) as u8);
        let width = if bits.has(4) { Width::Half } else { Width::Byte };
        Op::TableBranch { width, at: Place { base: operand(base, pc), offset, step: None } }
    } else if is_load {
        access(0, 0, used(&[first, second]))
    } else if bits.has(23) {
        access(0, 8, used(&[bits.reg(0)]))
    } else {
        access(bits.field(7, 0) * 4, 4, used(&[second]))
    }
}

fn with_register(bits: Bits) -> Op {
    let (amount, kind, reg) = (bits.field(14, 12) << 2 | bits.field(7, 6), bits.field(5, 4), bits.reg(0));
    match bits.field(24, 20) {
        // ARMv8.1-M has put its long shifts and conditional selects among the encodings of `orrs`.
        0b00101 if reg == SP || reg == PC && !bits.has(15) => {
            Op::Other(Regs::of([bits.reg(16), bits.reg(16) & !1, bits.reg(8)].into_iter().filter(|&reg| reg < SP)))
        }
        _ if bits.has(15) => writes([bits.reg(8)]),
        0b00100 | 0b00101 if bits.reg(16) == PC && kind == 1 && amount != 0 => {
            alu(Alu::ShiftRight, bits.reg(8), Operand::Reg(reg, 0), Number(amount))
        }
        _ => arithmetic(bits, if kind == 0 { Operand::Reg(reg, amount as u8) } else { Operand::Unknown }),
    }
}

fn arithmetic(bits: Bits, right: Operand) -> Op {
    let (to, first) = (bits.reg(8), bits.reg(16));
    let left = Operand::Reg(first, 0);
    match bits.field(24, 21) {
        0b1101 if to == PC && bits.has(20) => Op::Compare(first, right),
        0b0000 | 0b0100 | 0b1000 if to == PC && bits.has(20) => writes([]),
        0b0000 => alu(Alu::And, to, left, right),
        0b0001 => alu(Alu::And, to, left, inverted(right)),
        0b0010 if first == PC => mov(to, right),
        0b0010 => alu(Alu::Or, to, left, right),
        0b0011 if first == PC => mov(to, inverted(right)),
        0b1000 => alu(Alu::Add, to, left, right),
        0b1101 => alu(Alu::Subtract, to, left, right),
        0b1110 => alu(Alu::Subtract, to, right, left),
        0b0011 | 0b0100 | 0b0110 | 0b1010 | 0b1011 => writes([to]),
        _ => Op::Unknown,
    }
}

fn twelve_bits(bits: Bits) -> u32 {
    bits.field(26, 26) << 11 | bits.field(14, 12) << 8 | bits.field(7, 0)
}

/// A byte that is repeated or rotated.
fn expand(encoded: u32) -> u32 {
    match encoded >> 8 {
        pattern @ 0..4 => (encoded & 0xff) * [1, 0x0001_0001, 0x0100_0100, 0x0101_0101][pattern as usize],
        _ => (encoded & 0x7f | 0x80).rotate_right(encoded >> 7),
    }
}

fn with_plain_immediate(bits: Bits, aligned_pc: u32) -> Op {
    let (to, left) = (bits.reg(8), operand(bits.reg(16), aligned_pc));
    let half = Number(bits.field(19, 16) << 12 | twelve_bits(bits));
    match bits.field(24, 20) {
        0b00000 => alu(Alu::Add, to, left, Number(twelve_bits(bits))),
        0b01010 => alu(Alu::Subtract, to, left, Number(twelve_bits(bits))),
        0b00100 => mov(to, half),
        0b01100 => alu(Alu::MoveTop, to, Operand::Reg(to, 0), half),
        0b10110 if bits.reg(16) == PC => clear_field(to, bits.field(4, 0), bits.field(14, 12) << 2 | bits.field(7, 6)),
        0b11100 => extract_field(to, bits.field(4, 0)),
        0b10000 | 0b10010 | 0b10100 | 0b10110 | 0b11000 | 0b11010 => writes([to]),
        _ => Op::Unknown,
    }
}

fn single(bits: Bits, aligned_pc: u32) -> Op {
    let (base, reg, is_load) = (operand(bits.reg(16), aligned_pc), bits.reg(12), bits.has(20));
    let width = match (bits.field(22, 21), bits.has(24)) {
        (0, false) => Width::Byte,
        (0, true) => Width::SignedByte,
        (1, false) => Width::Half,
        (1, true) => Width::SignedHalf,
        (2, false) => Width::Word,
        _ => return Op::Unknown,
    };
    let at = if bits.has(23) || bits.reg(16) == PC {
        Place::indexed(base, Number(bits.field(11, 0)), true, bits.has(23), false)
    } else if bits.has(11) {
        Place::indexed(base, Number(bits.field(7, 0)), bits.has(10), bits.has(9), bits.has(8))
    } else if bits.field(11, 6) == 0 {
        Place { base, offset: Operand::Reg(bits.reg(0), bits.field(5, 4) as u8), step: None }
    } else {
        return Op::Unknown;
    };
    let is_preload = is_load && reg == PC && width != Width::Word;
    if is_preload { writes([]) } else { Op::Single { is_load, reg, second: None, width, at } }
}

fn control(address: u32, bits: Bits) -> Inst {
    let (next, sign) = (address.wrapping_add(4), bits.field(26, 26));
    let (first, second, low) = (bits.field(13, 13), bits.field(11, 11), bits.field(10, 0) << 1);
    let far = sign << 24 | (first ^ sign ^ 1) << 23 | (second ^ sign ^ 1) << 22 | bits.field(25, 16) << 12 | low;
    let plain = |op| Inst::new(address, 4, op);
    match (bits.has(14), bits.has(12)) {
        (true, true) => plain(Op::Call(displaced(next, far, 25))),
        (true, false) if bits.has(0) => plain(counted_loop(next, bits)),
        (true, false) => plain(Op::Call(displaced(next & !3, far, 25))),
        (false, true) => plain(Op::Branch(displaced(next, far, 25))),
        _ if bits.field(25, 23) != 0b111 => {
            let near = sign << 20 | second << 19 | first << 18 | bits.field(21, 16) << 12 | low;
            Inst { cond: Cond(bits.field(25, 22) as u8), ..plain(Op::Branch(displaced(next, near, 21))) }
        }
        _ => Inst { sets_flags: true, ..plain(system(bits)) },
    }
}

/// ARMv8.1-M's loops, which count in lr.
fn counted_loop(next: u32, bits: Bits) -> Op {
    let distance = bits.field(10, 1) << 2 | bits.field(11, 11) << 1;
    let counter = if bits.field(22, 16) == 0x2f { Regs::default() } else { Regs::of([LR]) };
    match (bits.field(26, 23), bits.has(13), bits.reg(16)) {
        (0, true, PC) => writes([]),
        (0, true, _) => writes([LR]),
        (0, false, PC) => Op::Fork { target: next.wrapping_sub(distance), writes: counter },
        (0, false, _) => Op::Fork { target: next.wrapping_add(distance), writes: counter },
        _ => Op::Unknown,
    }
}

fn system(bits: Bits) -> Op {
    const MAIN_STACK: u32 = 8;
    const PROCESS_STACK: u32 = 9;
    match bits.field(26, 20) {
        0x38 if bits.field(7, 0) == MAIN_STACK => Op::WriteMainStack(bits.reg(16)),
        // On an application processor, the control bits of the status register choose among the stack pointers.
        0x38 if bits.has(8) => Op::Unknown,
        0x38 | 0x39 => writes([]),
        // `cps` with a mode.
        0x3a if bits.has(8) => Op::Unknown,
        // `pac` and `pacbti`.
        0x3a if matches!(bits.field(10, 0), 0x0d | 0x1d) => writes([12]),
        0x3a | 0x3b => writes([]),
        0x3d => Op::ReturnFromException,
        0x3e if bits.field(7, 0) == PROCESS_STACK => Op::ReadProcessStack(bits.reg(8)),
        0x3e | 0x3f => writes([bits.reg(8)]),
        0x7f if bits.has(13) => Op::Trap,
        0x7e | 0x7f => Op::System,
        _ => Op::Unknown,
    }
}
