//! Which immediates and offsets each instruction set can encode.

use super::{AluOp, Reg, Width};
use crate::target::Isa;

impl Isa {
    /// Whether `value` is a modified immediate, as data-processing instructions take.
    pub fn fits_modified(self, value: u32) -> bool {
        let fits_a_byte = |value: u32, step: u32| value >> (value.trailing_zeros() & (32 - step)) < 256;
        match self {
            // The second try catches a byte that wraps around the word's ends.
            Isa::A32 => fits_a_byte(value, 2) || fits_a_byte(value.rotate_left(8), 2),
            Isa::V6M | Isa::V8MBase => value < 256,
            Isa::Thumb => {
                let (low, high) = (value & 0xff, value & 0xff00);
                fits_a_byte(value, 1) || [low * 0x0001_0001, high * 0x0001_0001, low * 0x0101_0101].contains(&value)
            }
        }
    }

    /// Whether `op` takes `value` as its immediate, if it need not set the flags: Thumb adds `addw` and `subw`.
    pub fn fits_alu(self, op: AluOp, value: u32) -> bool {
        if self.is_thumb1() {
            return if matches!(op, AluOp::Add | AluOp::Sub) { value < 256 } else { (op, value) == (AluOp::Rsb, 0) };
        }
        self.fits_modified(value) || (self == Isa::Thumb && matches!(op, AluOp::Add | AluOp::Sub) && value < 4096)
    }

    /// Whether `[base, #offset]` exists for `width`. In Thumb-1, a signed load then takes an extension after it.
    pub fn fits_offset(self, width: Width, offset: i32) -> bool {
        match (self, width) {
            (_, Width::Single | Width::Double) => fits_word_offset(offset),
            (Isa::V6M | Isa::V8MBase, _) => fits_five_bits(width, offset),
            (Isa::Thumb, _) => (-255..4096).contains(&offset),
            (Isa::A32, Width::U8 | Width::Word) => offset.unsigned_abs() < 4096,
            (Isa::A32, _) => offset.unsigned_abs() < 256,
        }
    }

    /// Whether `[base, #offset]` has a 16-bit form for `width`.
    pub fn fits_short_offset(self, width: Width, offset: i32) -> bool {
        self.is_thumb() && matches!(width, Width::U8 | Width::U16 | Width::Word) && fits_five_bits(width, offset)
    }

    /// As [`Isa::fits_offset`], for a `base` that may be sp.
    pub fn fits_offset_from(self, base: Reg, width: Width, offset: i32) -> bool {
        if self.is_thumb1() && base == Reg::SP {
            return width == Width::Word && offset >= 0 && fits_word_offset(offset);
        }
        self.fits_offset(width, offset)
    }

    /// The part of any `offset` that `[base, #offset]` can keep, when the rest is added to the base.
    pub fn low_offset(self, width: Width, offset: i32) -> i32 {
        [0xfff, 0x3fc, 0xff, 0x7c, 0x3e, 0x1f]
            .into_iter()
            .find(|&reach| self.fits_offset(width, reach))
            .map_or(0, |reach| offset & reach)
    }

    /// Whether `ldrd` and `strd` reach `offset`.
    pub fn fits_pair_offset(self, offset: i32) -> bool {
        match self {
            Isa::A32 => offset.unsigned_abs() < 256,
            Isa::Thumb => fits_word_offset(offset),
            Isa::V6M | Isa::V8MBase => false,
        }
    }

    /// Whether `[base, index, lsl #shift]` exists for `width`.
    pub fn fits_index(self, width: Width, shift: u8) -> bool {
        match (self, width) {
            (_, Width::Single | Width::Double) => false,
            (Isa::Thumb, _) => shift <= 3,
            (Isa::A32, Width::U8 | Width::Word) => true,
            _ => shift == 0,
        }
    }

    /// Whether an access of `width` can move its base by `offset`.
    pub fn fits_update(self, width: Width, offset: i32) -> bool {
        if self.is_thumb1() {
            return (width, offset) == (Width::Word, 4);
        }
        !matches!(width, Width::Single | Width::Double)
            && self.fits_offset(width, offset)
            && (self == Isa::A32 || offset < 256)
    }
}

fn fits_word_offset(offset: i32) -> bool {
    offset % 4 == 0 && offset.unsigned_abs() <= 1020
}

fn fits_five_bits(width: Width, offset: i32) -> bool {
    let (offset, unit) = (offset.cast_unsigned(), width.bytes());
    offset < 32 * unit && offset % unit == 0
}
