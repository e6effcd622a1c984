//! Single instructions as bits and as text.
//!
//! Everything here takes one machine instruction whose operands are all known. Of the operations that stand for
//! sequences, `Const` is `movw`, `FloatConst` is `vmov` and `FloatCompare` is `vcmp` alone. An operand that the
//! instruction set cannot express gives no encoding, never a wrong one.

mod a32;
pub mod asm_size;
pub mod branch;
mod opcodes;
mod syntax;
mod thumb16;
mod thumb32;
mod vfp;
mod weight;

pub use syntax::Syntax;
pub use vfp::{float_flags, float_immediate};
pub use weight::Weight;

use crate::mir::{Address, AluOp, BinaryOp, Cond, Flags, Inst, Op, Operand, Reg, Shift, SystemOp};
use crate::target::Isa;

/// The bits of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Narrow(u16),
    /// In Thumb, the first halfword is the upper one.
    Wide(u32),
}

impl Code {
    pub fn size(self) -> u32 {
        match self {
            Code::Narrow(_) => 2,
            Code::Wide(_) => 4,
        }
    }

    pub fn append_to(self, bytes: &mut Vec<u8>, isa: Isa) {
        match self {
            Code::Narrow(bits) => bytes.extend_from_slice(&bits.to_le_bytes()),
            Code::Wide(bits) => bytes.extend_from_slice(&in_memory_order(bits, isa).to_le_bytes()),
        }
    }
}

/// The little-endian word that holds a 32-bit instruction.
pub fn in_memory_order(bits: u32, isa: Isa) -> u32 {
    if isa.is_thumb() { bits.rotate_left(16) } else { bits }
}

/// The shortest encoding of `inst`, which in Thumb must sit in an IT block if it is conditional.
///
/// `inst` becomes the equivalent instruction that was encoded, so that printing it describes the same bits.
#[inline]
pub fn encode(inst: &mut Inst, isa: Isa) -> Option<Code> {
    match isa {
        Isa::A32 => a32::encode(inst).map(Code::Wide),
        Isa::Thumb => thumb16::encode(inst).map(Code::Narrow).or_else(|| thumb32::encode(inst).map(Code::Wide)),
        Isa::V6M | Isa::V8MBase if inst.cond != Cond::Always => None,
        Isa::V6M | Isa::V8MBase if is_wide_in_thumb1(&inst.op, isa) => thumb32::encode(inst).map(Code::Wide),
        Isa::V6M | Isa::V8MBase => thumb16::encode(inst).map(Code::Narrow),
    }
}

/// Whether `op` is one of the few 32-bit instructions that `isa` has.
fn is_wide_in_thumb1(op: &Op, isa: Isa) -> bool {
    match op {
        Op::System(SystemOp::Dmb(_) | SystemOp::Dsb(_) | SystemOp::Isb(_)) => true,
        Op::System(SystemOp::Clrex)
        | Op::Const { .. }
        | Op::Binary { op: BinaryOp::Sdiv | BinaryOp::Udiv, .. }
        | Op::LoadExclusive { bytes: ..8, .. }
        | Op::StoreExclusive { bytes: ..8, .. } => isa == Isa::V8MBase,
        _ => false,
    }
}

/// Whether a pass may make `inst`, given that the flags are free. The larger instruction sets take any registers.
pub fn is_available(inst: Inst, isa: Isa) -> bool {
    match inst.op {
        _ if !isa.is_thumb1() => true,
        Op::Const { dst, .. } | Op::Address { dst, .. } | Op::SlotAddress { dst, .. } => dst.is_low(),
        Op::Load { dst: data, address: Address::Slot { .. }, .. }
        | Op::Store { src: data, address: Address::Slot { .. }, .. } => data.is_low(),
        _ => encode(&mut Inst { flags: if inst.flags == Flags::Set { Flags::Set } else { Flags::Dead }, ..inst }, isa)
            .is_some(),
    }
}

/// The one instruction that makes `value` without a literal, if there is one.
pub fn constant_move(isa: Isa, dst: Reg, value: u32, flags: Flags) -> Option<Op> {
    match value {
        _ if isa.fits_modified(value) && (!isa.is_thumb1() || flags != Flags::Keep) => {
            Some(Op::Mov { dst, src: Operand::Imm(value) })
        }
        _ if isa.fits_modified(!value) && !isa.is_thumb1() => Some(Op::Mvn { dst, src: Operand::Imm(!value) }),
        _ => (value <= 0xffff && isa != Isa::V6M).then_some(Op::Const { dst, value }),
    }
}

/// The two instructions that make `value` in Thumb-1 without a literal, if there are such. Both set the flags.
pub fn constant_pair(isa: Isa, dst: Reg, value: u32, flags: Flags) -> Option<[Op; 2]> {
    let zeros = value.trailing_zeros() % 32;
    let (first, then) = match value {
        _ if !isa.is_thumb1() || flags == Flags::Keep || value < 256 => return None,
        _ if value >> zeros < 256 => {
            (value >> zeros, Op::Mov { dst, src: Operand::Shifted(dst, Shift::Lsl, zeros as u8) })
        }
        ..=510 => (255, Op::Alu { op: AluOp::Add, dst, lhs: dst, rhs: Operand::Imm(value - 255) }),
        0xffff_ff00.. => (!value, Op::Mvn { dst, src: Operand::Reg(dst) }),
        _ => return None,
    };
    Some([Op::Mov { dst, src: Operand::Imm(first) }, then])
}

/// An instruction that does nothing, for padding.
pub fn nop(isa: Isa) -> Code {
    match isa {
        Isa::A32 => Code::Wide(0xe320_f000),
        Isa::Thumb => Code::Narrow(0xbf00),
        // `mov r8, r8`, as GNU as has it.
        Isa::V6M | Isa::V8MBase => Code::Narrow(0x46c0),
    }
}

/// The conditions of the one to four instructions that an `it` covers.
#[derive(Clone, Copy, Debug)]
pub struct ItBlock {
    first: Cond,
    len: u8,
    /// Bit n is set if instruction n runs under the inverse of `first`.
    inverted: u8,
}

impl ItBlock {
    pub fn new(first: Cond) -> ItBlock {
        ItBlock { first, len: 1, inverted: 0 }
    }

    pub fn len(self) -> u8 {
        self.len
    }

    /// Takes in one more instruction, if the block can.
    pub fn try_extend(&mut self, cond: Cond) -> bool {
        let fits = self.len < 4 && (cond == self.first || cond == self.first.inverse());
        if fits {
            self.inverted |= u8::from(cond != self.first) << self.len;
            self.len += 1;
        }
        fits
    }

    pub fn code(self) -> Code {
        let first = self.first as u16;
        let followers = (1..self.len).map(|index| ((first ^ u16::from(self.inverted >> index)) & 1) << (4 - index));
        Code::Narrow(0xbf00 | first << 4 | followers.sum::<u16>() | 1 << (4 - self.len))
    }
}

/// The register's number, in the field that starts at bit `position`.
fn at(reg: Reg, position: u32) -> u32 {
    reg.number() << position
}

/// Bit `position`, if `is_set`.
fn bit(is_set: bool, position: u32) -> u32 {
    u32::from(is_set) << position
}

/// Ends an encoder early unless `condition` holds.
fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
