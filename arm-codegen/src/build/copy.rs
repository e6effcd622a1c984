//! Copying and filling memory: short lengths inline, the rest by the C library.

use smallvec::SmallVec;

use super::memory::width_of;
use super::{Builder, Pointer, Scalar, Sign};
use crate::mir::{Reg, Runtime, Width};

/// Whether a copy's source and destination can share bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Never,
    Possible,
}

impl Builder<'_> {
    /// Cuts `size` bytes at `pointer` into accesses: each one's offset and width.
    fn accesses(&self, pointer: Pointer, size: u32) -> impl Iterator<Item = (u32, Width)> + use<> {
        let widest = self.step(pointer, 4);
        let may_repeat = self.target.allows_unaligned && !pointer.is_exact;
        let mut done = 0;
        std::iter::from_fn(move || {
            // One word that overlaps the last does for a tail of three bytes.
            if size - done == 3 && done > 0 && may_repeat {
                done -= 1;
            }
            let step = widest.min(1 << (size - done).checked_ilog2()?);
            done += step;
            Some((done - step, width_of(step, Sign::Unsigned)))
        })
    }

    /// `size`, if it is a constant that takes at most `limit` accesses.
    fn short_size(&self, pointer: Pointer, size: Reg, limit: usize) -> Option<u32> {
        self.as_int(size).filter(|&size| self.accesses(pointer, size).nth(limit).is_none())
    }

    pub fn copy_memory(&mut self, to: Pointer, from: Pointer, size: Reg, overlap: Overlap) {
        let both = Pointer { align: to.align.min(from.align), ..to };
        let tuning = self.function.tuning();
        let limit = if overlap == Overlap::Never { tuning.longest_copy } else { tuning.longest_move };
        if let Some(size) = self.short_size(both, size, limit) {
            return self.copy_inline(to, from, size, overlap);
        }
        let helper = match (self.uses_aeabi_memory_helpers, overlap) {
            (false, Overlap::Never) => Runtime::Memcpy,
            (false, Overlap::Possible) => Runtime::Memmove,
            (true, Overlap::Never) => Runtime::AeabiMemcpy,
            (true, Overlap::Possible) => Runtime::AeabiMemmove,
        };
        let args = [self.address_of(to), self.address_of(from), size];
        self.call_on_words(helper, &args);
    }

    pub fn copy_inline(&mut self, to: Pointer, from: Pointer, size: u32, overlap: Overlap) {
        let both = Pointer { align: to.align.min(from.align), ..to };
        let accesses: SmallVec<[_; 16]> = self.accesses(both, size).collect();
        // Neighbouring loads, and neighbouring stores, can later become one.
        let group = if overlap == Overlap::Never { 2 } else { accesses.len().max(1) };
        for group in accesses.chunks(group) {
            let values: super::Parts = group.iter().map(|&(at, width)| self.load_part(width, from.plus(at))).collect();
            group.iter().zip(values).for_each(|(&(at, width), value)| self.store_part(width, value, to.plus(at)));
        }
    }

    pub fn fill_memory(&mut self, to: Pointer, byte: Reg, size: Reg) {
        let tuning = self.function.tuning();
        let limit = if self.as_int(byte).is_some() { tuning.longest_constant_fill } else { tuning.longest_fill };
        if let Some(size) = self.short_size(to, size, limit) {
            return self.fill_inline(to, byte, size);
        }
        let to = self.address_of(to);
        match self.uses_aeabi_memory_helpers {
            false => self.call_on_words(Runtime::Memset, &[to, byte, size]),
            true if self.as_int(byte) == Some(0) => self.call_on_words(Runtime::AeabiMemclr, &[to, size]),
            true => self.call_on_words(Runtime::AeabiMemset, &[to, size, byte]),
        }
    }

    pub fn fill_inline(&mut self, to: Pointer, byte: Reg, size: u32) {
        let byte = self.extend(Sign::Unsigned, byte, 8);
        let word = if size > 1 { self.mul_int(byte, 0x0101_0101) } else { byte };
        for (at, width) in self.accesses(to, size) {
            self.store_part(width, word, to.plus(at));
        }
    }

    /// Calls a helper whose arguments are words and whose result is not wanted.
    pub fn call_on_words(&mut self, helper: Runtime, words: &[Reg]) {
        let args: SmallVec<[_; 3]> = words.chunks(1).map(|word| (Scalar::WORD, word)).collect();
        // These return their first argument, which can therefore stay in its register.
        let returns_first = matches!(helper, Runtime::Memcpy | Runtime::Memmove | Runtime::Memset);
        self.call_helper(helper, &args, if returns_first { &[Scalar::WORD] } else { &[] });
    }
}
