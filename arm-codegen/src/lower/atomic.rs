//! Atomic instructions and fences.

use attributor_ir::{Access, AtomicOp, InstFlags, InstId, Intrinsic, Ordering, TypeId, Value};

use super::value::format_of;
use super::{Lowerer, Result, lane_intrinsic, unsupported};
use crate::build::{Arithmetic, Barriers, Builder, Field, FloatOp, Logic, Parts, Sign};
use crate::mir::{AluOp, Cond, Reg, Site, SiteKind, Update};

impl Lowerer<'_> {
    pub(super) fn atomic_load(&mut self, inst: InstId, ptr: Value, access: Access) -> Result<Parts> {
        let (field, address) = self.atomic_place(self.body[inst].ty, ptr, access)?;
        let barriers = self.needed(inst, Barriers::of_load(access.ordering));
        let words = self.code.between(barriers, |code| code.atomic_load(address, field.bits() / 8));
        Ok(self.code.unpack(field, &words))
    }

    pub(super) fn atomic_store(&mut self, inst: InstId, value: Value, ptr: Value, access: Access) -> Result<Parts> {
        let (field, address) = self.atomic_place(self.type_of(value), ptr, access)?;
        let (words, barriers) = (self.packed(field, value)?, self.needed(inst, Barriers::of_update(access.ordering)));
        self.code.between(barriers, |code| code.atomic_store(address, field.bits() / 8, &words));
        Ok(Parts::new())
    }

    pub(super) fn compare_exchange(
        &mut self,
        inst: InstId,
        ptr: Value,
        [expected, new]: [Value; 2],
        access: Access,
        failure: Ordering,
    ) -> Result<Parts> {
        let (field, address) = self.atomic_place(self.type_of(new), ptr, access)?;
        let (expected, new) = (self.packed(field, expected)?, self.packed(field, new)?);
        let mut barriers = Barriers::of_update(access.ordering);
        barriers.after |= Barriers::of_load(failure).after;
        let swap = |code: &mut Builder| code.compare_swap(address, field.bits() / 8, &expected, &new);
        let (mut parts, is_swapped) = self.code.between(self.needed(inst, barriers), swap);
        parts.push(is_swapped);
        Ok(parts)
    }

    pub(super) fn atomic_update(
        &mut self,
        inst: InstId,
        op: AtomicOp,
        ptr: Value,
        value: Value,
        access: Access,
    ) -> Result<Parts> {
        let ((field, address), operand) = (self.atomic_place(self.body[inst].ty, ptr, access)?, self.value(value)?);
        let (bytes, barriers) = (field.bits() / 8, self.needed(inst, Barriers::of_update(access.ordering)));
        if let Some(update) = in_one_instruction(op).filter(|_| bytes < 8 && field.lanes.is_none()) {
            let word = self.code.pack(field, &operand)[0];
            let old = self.code.between(barriers, |code| code.exclusive(update, bytes, address, [word; 2]));
            return Ok(self.code.unpack(field, &[old]));
        }
        let mut failure = Ok(());
        let apply = |code: &mut Builder, words: &[Reg]| {
            let old = code.unpack(field, words);
            let new = update(code, op, field, &old, &operand).map_err(|error| failure = Err(error));
            code.pack(field, &new.unwrap_or(old))
        };
        let old = self.code.between(barriers, |code| code.atomic_update(address, bytes, apply));
        failure.map(|()| self.code.unpack(field, &old))
    }

    pub(super) fn fence(&mut self, flags: InstFlags) -> Parts {
        if flags.contains(InstFlags::SINGLE_THREAD) {
            // No instruction is needed, but no access may move across.
            let nothing = self.code.function.asm.push(Vec::new());
            self.code.site(Site::new(SiteKind::Asm(nothing)));
        } else {
            self.code.barrier();
        }
        Parts::new()
    }

    /// A signal handler sees its own thread's accesses in order.
    fn needed(&self, inst: InstId, barriers: Barriers) -> Barriers {
        if self.body[inst].flags.contains(InstFlags::SINGLE_THREAD) { Barriers::NONE } else { barriers }
    }

    fn atomic_place(&mut self, ty: TypeId, ptr: Value, access: Access) -> Result<(Field, Reg)> {
        match self.shape(ty)?.fields[..] {
            [field] if matches!(field.bits(), 8 | 16 | 32 | 64) && 8 * access.align.bytes() >= field.bits().into() => {
                Ok((field, self.word(ptr)?))
            }
            _ => unsupported("an atomic access that is misaligned or wider than 64 bits"),
        }
    }

    fn packed(&mut self, field: Field, value: Value) -> Result<Parts> {
        let parts = self.value(value)?;
        Ok(self.code.pack(field, &parts))
    }
}

fn in_one_instruction(op: AtomicOp) -> Option<Update> {
    Some(match op {
        AtomicOp::Xchg => Update::Swap,
        AtomicOp::Add => Update::Alu(AluOp::Add),
        AtomicOp::Sub => Update::Alu(AluOp::Sub),
        AtomicOp::And => Update::Alu(AluOp::And),
        AtomicOp::Or => Update::Alu(AluOp::Orr),
        AtomicOp::Xor => Update::Alu(AluOp::Eor),
        _ => return None,
    })
}

/// What `atomicrmw` stores, given what it found.
fn update(code: &mut Builder, op: AtomicOp, field: Field, old: &[Reg], operand: &[Reg]) -> Result<Parts> {
    let (scalar, bits) = (field.scalar, field.bits());
    let mut like_intrinsic = |name| lane_intrinsic::of_two(code, name, scalar, old, operand);
    Ok(match op {
        AtomicOp::Xchg => operand.into(),
        _ if field.lanes.is_some() => return unsupported("atomic arithmetic on a vector"),
        AtomicOp::Max => like_intrinsic(Intrinsic::Smax)?,
        AtomicOp::Min => like_intrinsic(Intrinsic::Smin)?,
        AtomicOp::UMax => like_intrinsic(Intrinsic::Umax)?,
        AtomicOp::UMin => like_intrinsic(Intrinsic::Umin)?,
        AtomicOp::FMax => like_intrinsic(Intrinsic::Maxnum)?,
        AtomicOp::FMin => like_intrinsic(Intrinsic::Minnum)?,
        AtomicOp::FMaximum => like_intrinsic(Intrinsic::Maximum)?,
        AtomicOp::FMinimum => like_intrinsic(Intrinsic::Minimum)?,
        AtomicOp::Add => code.wide_add(old, operand),
        AtomicOp::Sub => code.wide_sub(old, operand),
        AtomicOp::And => code.each_word(old, operand, Builder::and),
        AtomicOp::Or => code.each_word(old, operand, Builder::or),
        AtomicOp::Xor => code.each_word(old, operand, Builder::xor),
        AtomicOp::Nand => code.each_word(old, operand, |code, a, b| {
            let both = code.and(a, b);
            code.xor_int(both, u32::MAX)
        }),
        AtomicOp::FAdd => code.float_op(FloatOp::Add, format_of(scalar)?, old, operand),
        AtomicOp::FSub => code.float_op(FloatOp::Sub, format_of(scalar)?, old, operand),
        AtomicOp::USubSat => code.saturating(Arithmetic::Sub, Sign::Unsigned, old, operand, bits),
        AtomicOp::USubCond => {
            let (difference, borrows) = code.checked(Arithmetic::Sub, Sign::Unsigned, old, operand, bits);
            code.select(borrows, old, &difference)
        }
        AtomicOp::UIncWrap => {
            let [zero, one] = [0, 1].map(|low| code.wide_int(low, old.len()));
            let (next, wraps) = (code.wide_add(old, &one), code.wide_compare(Cond::Hs, old, operand, bits));
            code.select(wraps, &zero, &next)
        }
        AtomicOp::UDecWrap => {
            let one = code.wide_int(1, old.len());
            let (previous, is_zero) = code.checked(Arithmetic::Sub, Sign::Unsigned, old, &one, bits);
            let is_above = code.wide_compare(Cond::Hi, old, operand, bits);
            let wraps = code.bitwise(Logic::Or, is_zero, is_above);
            code.select(wraps, operand, &previous)
        }
        _ => return unsupported(format_args!("the atomic operation {op:?}")),
    })
}
