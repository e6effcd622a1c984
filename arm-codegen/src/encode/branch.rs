//! The encodings that hold a distance. Each `offset` is from the value that pc reads as, and must be in range.

use std::ops::RangeInclusive;

use super::{Code, at, bit};
use crate::mir::{Cond, Reg};
use crate::target::Isa;

/// What [`if_zero`] reaches.
pub const IF_ZERO_RANGE: RangeInclusive<i64> = 0..=126;

/// How far ahead of an instruction pc reads.
pub fn pc_bias(isa: Isa) -> i64 {
    if isa.is_thumb() { 4 } else { 8 }
}

fn signed_range(bits: u32) -> RangeInclusive<i64> {
    -(1 << (bits - 1))..=(1 << (bits - 1)) - 2
}

/// What [`narrow`] reaches.
pub fn narrow_range(cond: Cond) -> RangeInclusive<i64> {
    signed_range(if cond == Cond::Always { 12 } else { 9 })
}

/// What [`wide`] reaches.
pub fn wide_range(isa: Isa, cond: Cond) -> RangeInclusive<i64> {
    signed_range(match (isa, cond) {
        (Isa::A32, _) => 26,
        (_, Cond::Always) => 25,
        (_, _) => 21,
    })
}

/// The 16-bit `b`.
pub fn narrow(cond: Cond, offset: i64) -> Code {
    let halfwords = (offset >> 1) as u16;
    Code::Narrow(match cond {
        Cond::Always => 0xe000 | halfwords & 0x7ff,
        _ => 0xd000 | (cond as u16) << 8 | halfwords & 0xff,
    })
}

/// The 32-bit `b`.
pub fn wide(isa: Isa, cond: Cond, offset: i64) -> u32 {
    let field = |position: u32, bits: u32| (offset >> position) as u32 & ((1 << bits) - 1);
    let sign = u32::from(offset < 0);
    match (isa, cond) {
        (Isa::A32, _) => (cond as u32) << 28 | 0x0a00_0000 | field(2, 24),
        (_, Cond::Always) => {
            let high_bits = (field(23, 1) ^ sign ^ 1) << 13 | (field(22, 1) ^ sign ^ 1) << 11;
            0xf000_9000 | sign << 26 | field(12, 10) << 16 | high_bits | field(1, 11)
        }
        (_, _) => {
            let high_bits = field(18, 1) << 13 | field(19, 1) << 11;
            0xf000_8000 | sign << 26 | (cond as u32) << 22 | field(12, 6) << 16 | high_bits | field(1, 11)
        }
    }
}

/// `bl`, which reaches as far as an unconditional [`wide`]. In Thumb, an IT block supplies the condition.
pub fn with_link(isa: Isa, cond: Cond, offset: i64) -> u32 {
    match isa {
        Isa::A32 => wide(isa, cond, offset) | 1 << 24,
        _ => wide(isa, Cond::Always, offset) | 1 << 14,
    }
}

/// `cbz` for `Eq`, `cbnz` for `Ne`.
pub fn if_zero(reg: Reg, when: Cond, offset: i64) -> Code {
    let halfwords = (offset >> 1) as u32;
    Code::Narrow(
        (0xb100 | bit(when == Cond::Ne, 11) | (halfwords >> 5) << 9 | (halfwords & 31) << 3 | at(reg, 0)) as u16,
    )
}

/// The 16-bit `ldr` from pc, rounded down to a word.
pub fn narrow_literal_load(dst: Reg, offset: i64) -> Code {
    Code::Narrow(0x4800 | at(dst, 8) as u16 | (offset >> 2) as u16)
}

/// `tbb [pc, index]` or `tbh [pc, index, lsl #1]`.
pub fn by_table(index: Reg, has_halfwords: bool) -> Code {
    Code::Wide(0xe8df_f000 | bit(has_halfwords, 4) | at(index, 0))
}
