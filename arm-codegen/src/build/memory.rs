//! Loads and stores of any type at any alignment, and memory on the stack.

use smallvec::smallvec;

use super::{Builder, Field, Parts, Scalar, Shape, Sign};
use crate::mir::{Access, Address, Class, Op, Operand, Reg, Shift, Width};

/// Where an access goes, and what it may assume.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub base: Reg,
    pub offset: u32,
    /// The alignment of the sum.
    pub align: u32,
    /// Whether the access is volatile or atomic.
    pub is_exact: bool,
}

impl Pointer {
    pub fn new(base: Reg, align: u32) -> Pointer {
        Pointer { base, offset: 0, align, is_exact: false }
    }

    pub fn plus(self, bytes: u32) -> Pointer {
        let align = self.align.min(1 << bytes.trailing_zeros().min(31));
        Pointer { offset: self.offset.wrapping_add(bytes), align, ..self }
    }

    fn access(self) -> Access {
        match self.align {
            _ if self.is_exact => Access::Exact,
            4.. => Access::Aligned,
            _ => Access::Unaligned,
        }
    }
}

/// The core width that moves 1, 2 or 4 bytes.
pub fn width_of(bytes: u32, sign: Sign) -> Width {
    match (bytes, sign) {
        (1, Sign::Unsigned) => Width::U8,
        (1, Sign::Signed) => Width::S8,
        (2, Sign::Unsigned) => Width::U16,
        (2, Sign::Signed) => Width::S16,
        _ => Width::Word,
    }
}

impl Builder<'_> {
    pub fn address_of(&mut self, pointer: Pointer) -> Reg {
        self.add_int(pointer.base, pointer.offset)
    }

    /// `base + index * stride`, which is shared with a neighbouring access that has computed it.
    pub fn element(&mut self, base: Reg, index: Reg, stride: u32) -> Reg {
        let key = (base, index, stride);
        if let Some(&(_, address)) = self.elements.iter().rev().take(8).find(|known| known.0 == key) {
            return address;
        }
        let distance = self.mul_int(index, stride);
        let address = self.add(base, distance);
        self.elements.push((key, address));
        address
    }

    fn addressing_mode(&mut self, pointer: Pointer, width: Width) -> Address {
        let plus = |more: i32| pointer.offset.cast_signed().wrapping_add(more);
        match self.function.constant(pointer.base).copied() {
            Some(Op::SlotAddress { slot, offset, .. }) => Address::Slot { slot, offset: plus(offset) },
            // The fields of one global share its address.
            Some(Op::Address { symbol, addend, reach, .. }) if self.function.isa.fits_offset(width, plus(addend)) => {
                let base = self.constant(Class::Core, |dst| Op::Address { dst, symbol, addend: 0, reach });
                Address::Offset { base, offset: plus(addend) }
            }
            _ => Address::Offset { base: pointer.base, offset: plus(0) },
        }
    }

    /// One load, which `pointer` is aligned enough for.
    pub fn load_part(&mut self, width: Width, pointer: Pointer) -> Reg {
        let (address, access) = (self.addressing_mode(pointer, width), pointer.access());
        self.define(width.class(), |dst| Op::Load { width, dst, address, access })
    }

    pub fn store_part(&mut self, width: Width, src: Reg, pointer: Pointer) {
        let (address, access) = (self.addressing_mode(pointer, width), pointer.access());
        self.emit(Op::Store { width, src, address, access });
    }

    /// How many of `bytes` one core access at `pointer` can move.
    pub(super) fn step(&self, pointer: Pointer, bytes: u32) -> u32 {
        let allowed = if self.target.allows_unaligned { 4 } else { pointer.align.min(4) };
        allowed.min(1 << bytes.ilog2())
    }

    /// Loads an integer of `bytes` bytes, and extends it to whole words.
    pub fn load_bytes(&mut self, pointer: Pointer, bytes: u32, sign: Sign) -> Parts {
        let (mut words, mut done) = (Parts::new(), 0);
        while done < bytes {
            let step = self.step(pointer.plus(done), (bytes - done).min(4 - done % 4));
            let sign = if done + step == bytes { sign } else { Sign::Unsigned };
            let mut word = self.load_part(width_of(step, sign), pointer.plus(done));
            if let Some(low) = (done % 4 != 0).then(|| words.pop()).flatten() {
                let high = self.shift(Shift::Lsl, word, 8 * (done % 4));
                word = self.or(low, high);
            }
            words.push(word);
            done += step;
        }
        words
    }

    pub fn store_bytes(&mut self, words: &[Reg], pointer: Pointer, bytes: u32) {
        let mut done = 0;
        while done < bytes {
            let step = self.step(pointer.plus(done), (bytes - done).min(4 - done % 4));
            let mut piece = self.shift(Shift::Lsr, words[done as usize / 4], 8 * (done % 4));
            if self.as_int(piece).is_some() {
                piece = self.extend(Sign::Unsigned, piece, 8 * step);
            }
            self.store_part(width_of(step, Sign::Unsigned), piece, pointer.plus(done));
            done += step;
        }
    }

    /// Loads a scalar. `sign` says which extension of a narrow integer its users would like.
    pub fn load_scalar(&mut self, scalar: Scalar, pointer: Pointer, sign: Sign) -> Parts {
        let class = self.parts_of(scalar).0;
        if class != Class::Core && pointer.align >= 4 {
            return smallvec![self.load_part(Width::of(class), pointer)];
        }
        let sign = if scalar.bits().is_multiple_of(8) { sign } else { Sign::Unsigned };
        let words = self.load_bytes(pointer, scalar.bits().div_ceil(8), sign);
        self.scalar_of_words(scalar, &words)
    }

    pub fn store_scalar(&mut self, scalar: Scalar, parts: &[Reg], pointer: Pointer) {
        let is_in_words = match self.definition(parts[0]) {
            Some(op) => matches!(op, Op::FloatMove { .. } | Op::JoinDouble { .. }),
            None => parts[0].class() == Class::Single && self.function.constant(parts[0]).is_some(),
        };
        if parts[0].class() != Class::Core && pointer.align >= 4 && !is_in_words {
            return self.store_part(Width::of(parts[0].class()), parts[0], pointer);
        }
        let mut words = self.words_of(parts);
        if !scalar.bits().is_multiple_of(8) {
            words = self.normalise(Sign::Unsigned, &words, scalar.bits());
        }
        self.store_bytes(&words, pointer, scalar.bits().div_ceil(8));
    }

    pub fn load(&mut self, shape: &Shape, pointer: Pointer, sign: Sign) -> Parts {
        let mut parts = Parts::new();
        for &field in &shape.fields {
            let pointer = pointer.plus(field.offset);
            if let Some(stride) = lane_stride(field) {
                for lane in 0..field.lane_count() {
                    parts.extend(self.load_scalar(field.scalar, pointer.plus(lane * stride), sign));
                }
            } else {
                let words = self.load_scalar(Scalar::Int(field.bits()), pointer, sign);
                parts.extend(self.unpack(field, &words));
            }
        }
        parts
    }

    pub fn store(&mut self, shape: &Shape, parts: &[Reg], pointer: Pointer) {
        for (field, own) in self.split_fields(shape, parts) {
            let pointer = pointer.plus(field.offset);
            if let Some(stride) = lane_stride(field) {
                for (lane, parts) in (0..).zip(own.chunks(self.parts_of(field.scalar).1)) {
                    self.store_scalar(field.scalar, parts, pointer.plus(lane * stride));
                }
            } else {
                let words = self.pack(field, own);
                self.store_scalar(Scalar::Int(field.bits()), &words, pointer);
            }
        }
    }

    pub fn stack_pointer(&mut self) -> Reg {
        self.define(Class::Core, |dst| Op::Mov { dst, src: Operand::Reg(Reg::SP) })
    }

    pub fn set_stack_pointer(&mut self, value: Reg) {
        self.function.needs.dynamic_stack = true;
        self.emit(Op::Mov { dst: Reg::SP, src: Operand::Reg(value) });
    }

    /// Takes `size` bytes from the stack. The outgoing arguments move down, to stay at sp.
    pub fn allocate(&mut self, size: Reg, align: u32) -> Reg {
        let outgoing = self.define(Class::Core, |dst| Op::Const { dst, value: u32::MAX });
        self.notes[outgoing.id()].known = Default::default();
        self.outgoing_sizes.push(outgoing);
        let old = self.stack_pointer();
        let end = self.add(old, outgoing);
        let unaligned = self.sub(end, size);
        let start = self.and_int(unaligned, align.max(8).wrapping_neg());
        let new = self.sub(start, outgoing);
        self.set_stack_pointer(new);
        start
    }
}

/// The distance between lanes in bytes, unless they are packed bit by bit.
fn lane_stride(field: Field) -> Option<u32> {
    (field.lanes.is_none() || field.scalar.bits().is_multiple_of(8)).then_some(field.scalar.bits() / 8)
}
