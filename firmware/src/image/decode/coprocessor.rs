//! The floating-point, vector and coprocessor instructions, whose lower 28 bits are the same in Thumb and A32.

use super::{Bits, Inst, Op, Operand, PC, Place, Regs, SP, operand, writes};

pub fn decode(address: u32, bits: Bits, aligned_pc: u32, is_microcontroller: bool) -> Inst {
    let number = bits.field(11, 8);
    let (is_float, is_read) = (matches!(number, 9..=11), bits.has(20));
    let moves_to_core = bits.has(25) && bits.has(4) && is_read;
    let op = match () {
        // The M profile's vector instructions are here, and many of them write core registers.
        _ if is_microcontroller && number >= 8 && !is_float => Op::Unknown,
        _ if moves_to_core && bits.reg(12) != PC => writes([bits.reg(12)]),
        _ if bits.has(25) => writes([]),
        _ if bits.field(24, 21) == 0b0010 && is_read => writes([bits.reg(12), bits.reg(16)]),
        _ if bits.field(24, 21) == 0b0010 => writes([]),
        _ if is_float => float_access(bits, aligned_pc),
        _ => Op::Unknown,
    };
    Inst {
        is_float: is_float || is_microcontroller && number >= 8,
        sets_flags: moves_to_core,
        ..Inst::new(address, 4, op)
    }
}

fn float_access(bits: Bits, aligned_pc: u32) -> Op {
    let (is_before, adds, writes_back) = (bits.has(24), bits.has(23), bits.has(21));
    let (base, bytes) = (bits.reg(16), bits.field(7, 0) * if bits.field(11, 8) == 9 { 2 } else { 4 });
    let access =
        |at, bytes| Op::Access { at, stored: if bits.has(20) { 0 } else { bytes as u16 }, writes: Regs::default() };
    match (is_before, adds, writes_back) {
        (true, _, false) => {
            let at = Place::indexed(operand(base, aligned_pc), Operand::Number(bytes), true, adds, false);
            access(at, if bits.has(8) { 8 } else { 4 })
        }
        (false, true, _) | (true, false, true) => {
            access(Place::block(base, bytes, is_before, adds, writes_back), bytes)
        }
        // `vlstm` and `vlldm`.
        (false, false, true) => access(Place::at(Operand::Reg(base, 0), 0), 0x88),
        _ => Op::Unknown,
    }
}

/// `vld1` to `vld4`, and `vst1` to `vst4`.
pub fn vector_access(bits: Bits) -> Op {
    let step = match bits.reg(0) {
        PC => None,
        SP => Some(Operand::Unknown),
        reg => Some(Operand::Reg(reg, 0)),
    };
    let at = Place { step, ..Place::at(Operand::Reg(bits.reg(16), 0), 0) };
    Op::Access { at, stored: if bits.has(21) { 0 } else { 32 }, writes: Regs::default() }
}
