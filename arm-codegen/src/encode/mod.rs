//! Single instructions as bits and as text.
//!
//! Everything here takes one machine instruction whose operands are all known. Of the operations that stand for
//! sequences, `Const` is `movw`, `FloatConst` is `vmov` and `FloatCompare` is `vcmp` alone. An operand that the
//! instruction set cannot express gives no encoding, never a wrong one.

mod a32;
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

use crate::mir::{Cond, Inst, Op, Operand, Reg};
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
    if isa == Isa::Thumb { bits.rotate_left(16) } else { bits }
}

/// The shortest encoding of `inst`, which in Thumb must sit in an IT block if it is conditional.
///
/// `inst` becomes the equivalent instruction that was encoded, so that printing it describes the same bits.
#[inline]
pub fn encode(inst: &mut Inst, isa: Isa) -> Option<Code> {
    match isa {
        Isa::A32 => a32::encode(inst).map(Code::Wide),
        Isa::Thumb => thumb16::encode(inst).map(Code::Narrow).or_else(|| thumb32::encode(inst).map(Code::Wide)),
    }
}

/// The one instruction that makes `value` without a literal, if there is one.
pub fn constant_move(isa: Isa, dst: Reg, value: u32) -> Option<Op> {
    match value {
        _ if isa.fits_modified(value) => Some(Op::Mov { dst, src: Operand::Imm(value) }),
        _ if isa.fits_modified(!value) => Some(Op::Mvn { dst, src: Operand::Imm(!value) }),
        _ => (value <= 0xffff).then_some(Op::Const { dst, value }),
    }
}

/// An instruction that does nothing, for padding.
pub fn nop(isa: Isa) -> Code {
    if isa == Isa::Thumb { Code::Narrow(0xbf00) } else { Code::Wide(0xe320_f000) }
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
