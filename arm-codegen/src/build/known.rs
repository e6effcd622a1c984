//! Which bits of each word are known, so that an extension appears only where it changes something.

use super::{Builder, Note, Sign, Test};
use crate::mir::{AluOp, BinaryOp, Op, Operand, Reg, Shift, UnaryOp, Width};

#[derive(Clone, Copy, Default)]
pub struct Known {
    /// The bits that are clear.
    pub zeros: u32,
    /// How many bits below the top one are copies of it.
    pub sign_copies: u8,
}

impl Known {
    fn new(zeros: u32, sign_copies: u32) -> Known {
        Known { zeros, sign_copies: sign_copies.max(zeros.leading_ones().saturating_sub(1)).min(31) as u8 }
    }

    fn exactly(value: u32) -> Known {
        Known::new(!value, value.leading_ones().saturating_sub(1))
    }

    /// A word that is the extension of its low `bits` bits.
    fn extended(sign: Sign, bits: u32) -> Known {
        match sign {
            Sign::Unsigned => Known::new(!low_mask(bits), 0),
            Sign::Signed => Known::new(0, 32 - bits.clamp(1, 32)),
        }
    }

    fn copies(self) -> u32 {
        self.sign_copies.into()
    }

    /// How many low bits can be set.
    fn width(self) -> u32 {
        32 - self.zeros.leading_ones()
    }

    fn shifted(self, shift: Shift, amount: u8) -> Known {
        let zeros = !shift.apply(!self.zeros, amount);
        match shift {
            Shift::Lsl => Known::new(zeros, self.copies().saturating_sub(amount.into())),
            Shift::Asr => Known::new(zeros, self.copies() + u32::from(amount)),
            Shift::Lsr | Shift::Ror => Known::new(zeros, 0),
        }
    }
}

/// A word whose low `bits` bits are set.
pub fn low_mask(bits: u32) -> u32 {
    u32::MAX.checked_shl(bits).map_or(u32::MAX, |high| !high)
}

impl Builder<'_> {
    pub(super) fn known(&self, reg: Reg) -> Known {
        reg.as_virtual().map_or_else(Known::default, |id| self.notes[id].known)
    }

    /// Whether `reg` is the extension of its low `bits` bits.
    pub fn is_extended(&self, sign: Sign, reg: Reg, bits: u32) -> bool {
        let known = self.known(reg);
        match sign {
            Sign::Unsigned => known.width() <= bits,
            Sign::Signed => known.copies() + bits >= 32,
        }
    }

    /// Records a promise that `reg` is the extension of its low `bits` bits wherever it is live, unless it is poison.
    pub fn assume_extended(&mut self, sign: Sign, reg: Reg, bits: u32) {
        let (old, new) = (self.known(reg), Known::extended(sign, bits));
        if self.function.integer(reg).is_none() {
            self.notes[reg.id()].known = Known::new(old.zeros | new.zeros, old.copies().max(new.copies()));
        }
    }

    /// Forgets what is known about `reg`, which may be poison, so that all later code reads the same number in it.
    pub fn freeze(&mut self, reg: Reg) {
        if !self.is_never_stray(reg) {
            self.notes[reg.id()] = Note::default();
        }
    }

    /// Forgets which bits of `reg` are known. If it is poison, the promises that they rest on do not hold.
    pub(super) fn distrust(&mut self, reg: Reg) {
        if !self.is_never_stray(reg) {
            self.notes[reg.id()] = Note { test: self.notes[reg.id()].test, ..Note::default() };
        }
    }

    /// Whether `reg` is a constant, or a 0 or 1 that was made from the flags.
    fn is_never_stray(&self, reg: Reg) -> bool {
        let test = self.notes[reg.id()].test.map(|index| self.tests[index as usize]);
        self.function.integer(reg).is_some() || test.is_some_and(|test| !matches!(test, Test::Joined(..)))
    }

    fn known_operand(&self, operand: Operand) -> Known {
        match operand {
            Operand::Imm(value) => Known::exactly(value),
            Operand::Reg(reg) => self.known(reg),
            Operand::Shifted(reg, shift, amount) => self.known(reg).shifted(shift, amount),
            Operand::ShiftedBy(reg, Shift::Lsr, _) => Known::extended(Sign::Unsigned, self.known(reg).width()),
            Operand::ShiftedBy(reg, Shift::Asr, _) => {
                Known::new(!low_mask(self.known(reg).width()), self.known(reg).copies())
            }
            Operand::ShiftedBy(..) => Known::default(),
        }
    }

    pub(super) fn known_result(&self, op: &Op) -> Known {
        match *op {
            Op::Const { value, .. } => Known::exactly(value),
            Op::Mov { src, .. } => self.known_operand(src),
            Op::Mvn { src, .. } => Known::new(0, self.known_operand(src).copies()),
            Op::Alu { op, lhs, rhs, .. } => {
                let (lhs, rhs) = (self.known(lhs), self.known_operand(rhs));
                let copies = lhs.copies().min(rhs.copies());
                let aligned = low_mask((lhs.zeros & rhs.zeros).trailing_ones());
                match op {
                    AluOp::And => Known::new(lhs.zeros | rhs.zeros, copies),
                    AluOp::Orr | AluOp::Eor => Known::new(lhs.zeros & rhs.zeros, copies),
                    AluOp::Add => Known::new(aligned | !low_mask(lhs.width().max(rhs.width()) + 1), copies.max(1) - 1),
                    AluOp::Sub | AluOp::Rsb => Known::new(aligned, copies.max(1) - 1),
                    _ => Known::default(),
                }
            }
            Op::Binary { op: BinaryOp::Mul, lhs, rhs, .. } => {
                Known::extended(Sign::Unsigned, self.known(lhs).width() + self.known(rhs).width())
            }
            Op::Binary { op: BinaryOp::Udiv, lhs, .. } => Known::extended(Sign::Unsigned, self.known(lhs).width()),
            Op::Unary { op: UnaryOp::Clz, .. } => Known::extended(Sign::Unsigned, 6),
            Op::BitExtract { signed: true, width, .. } => Known::extended(Sign::Signed, width.into()),
            Op::Load { width: width @ (Width::U8 | Width::U16), .. } => {
                Known::extended(Sign::Unsigned, 8 * width.bytes())
            }
            Op::Load { width: width @ (Width::S8 | Width::S16), .. } => {
                Known::extended(Sign::Signed, 8 * width.bytes())
            }
            Op::Select { if_true, if_false, .. } => {
                let (a, b) = (self.known_operand(if_true), self.known_operand(if_false));
                Known::new(a.zeros & b.zeros, a.copies().min(b.copies()))
            }
            _ => Known::default(),
        }
    }
}
