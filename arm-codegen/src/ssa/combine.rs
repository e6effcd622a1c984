//! Folds the instruction that makes an operand into the one that uses it, where the machine has such a form.
//!
//! One pass in dominance order tries each instruction against the rules below, keeping use counts up to date; what is
//! left without a use is then swept away.

use attributor_ir::IdVec;

use super::dead;
use crate::flow::Cfg;
use crate::mir::{
    Address, AluOp, BinaryOp, Class, CompareOp, Cond, Flags, Function, Goal, Inst, Label, MulAccOp, Op, Operand, Reg,
    Role, Shift, VReg, Width,
};
use crate::target::Isa;

#[derive(Clone, Copy, Default)]
struct Value {
    /// The instruction that makes it, if that depends on its operands alone.
    definition: Option<(Op, Label)>,
    uses: u32,
    /// How many of the uses could add an index register for free.
    address_uses: u32,
    /// How many of the uses are in its own block.
    local_uses: u32,
    home: Option<Label>,
    is_passed_on: bool,
    /// Whether a load has extended it from a signed halfword.
    is_halfword: bool,
}

struct Combiner<'a> {
    function: &'a Function,
    has_dsp: bool,
    values: IdVec<VReg, Value>,
    block: Label,
}

pub fn combine(function: &mut Function, cfg: &Cfg, has_dsp: bool) {
    let mut values = count_uses(function, cfg);
    for &label in &cfg.order {
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        let mut combiner = Combiner { function, has_dsp, values, block: label };
        for index in 0..insts.len() {
            while let Some(op) = combiner.improve(&insts[index], &insts[index + 1..]) {
                combiner.replace(insts[index].op, op);
                insts[index].op = op;
            }
            combiner.record(&insts[index]);
        }
        values = combiner.values;
        function.blocks[label].insts = insts;
    }
    for &label in &cfg.order {
        dead::sweep(&mut function.blocks[label].insts, |reg| values[reg.id()].uses > 0);
    }
}

fn count_uses(function: &Function, cfg: &Cfg) -> IdVec<VReg, Value> {
    let mut values = IdVec::<VReg, Value>::filled(Value::default(), function.values.len());
    for (label, block) in cfg.order.iter().map(|&label| (label, &function.blocks[label])) {
        for inst in &block.insts {
            function.for_each_value(inst, |value, role| match (&mut values[value.id()], role) {
                (value, Role::Def) => value.home = Some(label),
                (value, _) => {
                    value.uses += 1;
                    value.local_uses += u32::from(value.home == Some(label));
                }
            });
            if let Op::Load { address, width, .. } | Op::Store { address, width, .. } = inst.op
                && let (Address::Offset { base, offset: 0 }, Class::Core) = (address, width.class())
            {
                values[base.id()].address_uses += 1;
            }
        }
        for arg in block.edges.iter().flat_map(|edge| &edge.args) {
            values[arg.id()].uses += 1;
            values[arg.id()].is_passed_on = true;
        }
    }
    values
}

impl Combiner<'_> {
    fn record(&mut self, inst: &Inst) {
        if let Op::Load { width: Width::S16, dst, .. } = inst.op {
            self.values[dst.id()].is_halfword = true;
        }
        let is_simple = matches!(
            inst.op,
            Op::Alu { .. } | Op::Mov { .. } | Op::Mvn { .. } | Op::Binary { .. } | Op::BitExtract { .. }
        );
        if is_simple
            && inst.op.is_pure()
            && inst.flags == Flags::Keep
            && !inst.reads_flags()
            && let Some(dst) = inst.op.result()
        {
            self.values[dst.id()].definition = Some((inst.op, self.block));
        }
    }

    fn replace(&mut self, old: Op, new: Op) {
        new.for_each_reg(|reg, role| self.values[reg.id()].uses += u32::from(role != Role::Def));
        self.release(old);
    }

    /// Takes away the uses of `op`, and those of whatever that leaves unused.
    fn release(&mut self, op: Op) {
        op.for_each_reg(|reg, role| {
            if let Some(id) = reg.as_virtual().filter(|_| role != Role::Def) {
                self.values[id].uses -= 1;
                if let (0, Some((definition, _))) = (self.values[id].uses, self.values[id].definition) {
                    self.release(definition);
                }
            }
        });
    }

    fn definition(&self, reg: Reg) -> Option<Op> {
        Some(self.values[reg.as_virtual()?].definition?.0)
    }

    /// The definition of `reg`, if folding it in makes it go away.
    fn sole(&self, reg: Reg) -> Option<Op> {
        self.definition(reg).filter(|_| self.values[reg.id()].uses == 1)
    }

    /// As [`Combiner::sole`], for work that must not move into a loop.
    fn sole_here(&self, reg: Reg) -> Option<Op> {
        self.sole(reg).filter(|_| self.values[reg.id()].definition.is_some_and(|(_, block)| block == self.block))
    }

    /// `reg` as a shifted operand. That takes no time, but in Thumb it takes a long encoding.
    fn shifted(&self, reg: Reg) -> Option<Operand> {
        if self.function.isa.is_thumb1() {
            return None;
        }
        let is_free = self.function.goal == Goal::Speed || self.function.isa == Isa::A32;
        match if is_free { self.definition(reg)? } else { self.sole(reg)? } {
            Op::Mov { src: src @ Operand::Shifted(..), .. } => Some(src),
            Op::Mov { src: src @ Operand::ShiftedBy(..), .. } if self.function.isa == Isa::A32 => {
                self.sole_here(reg).and(Some(src))
            }
            _ => None,
        }
    }

    /// A better form of `inst`, which `rest` follows.
    fn improve(&self, inst: &Inst, rest: &[Inst]) -> Option<Op> {
        match inst.op {
            Op::Load { width, dst, address, access } => {
                Some(Op::Load { width, dst, address: self.address(address, width)?, access })
            }
            Op::Store { width, src, address, access } => match self.address(address, width) {
                Some(address) => Some(Op::Store { width, src, address, access }),
                None => Some(Op::Store { width, src: self.unextended(src, 8 * width.bytes())?, address, access }),
            },
            Op::Alu { op, dst, lhs, rhs } if inst.flags == Flags::Keep => {
                self.fuse(op, dst, lhs, rhs).or_else(|| self.absorb_shift(op, dst, lhs, rhs))
            }
            Op::Alu { op, dst, lhs, rhs } => self.absorb_shift(op, dst, lhs, rhs),
            Op::Mvn { dst, src: Operand::Reg(src) } => Some(Op::Mvn { dst, src: self.shifted(src)? }),
            Op::Mov { dst, src: Operand::Shifted(src, shift, amount) } => self.shift_pair(dst, src, shift, amount),
            Op::Binary { op: BinaryOp::Mul, dst, lhs, rhs } if self.has_dsp => self.multiply_halves(dst, lhs, rhs),
            Op::BitExtract { signed, dst, src, lsb: 0, width } => self.extract(signed, dst, src, width),
            Op::Compare { op: CompareOp::Cmp, lhs, rhs: Operand::Imm(0) }
                if asks_only(rest, &[Cond::Eq, Cond::Ne, Cond::Mi, Cond::Pl]) =>
            {
                self.test(lhs)
            }
            Op::Compare { op, lhs, rhs: Operand::Reg(rhs) } => Some(Op::Compare { op, lhs, rhs: self.shifted(rhs)? }),
            _ => None,
        }
    }

    fn address(&self, address: Address, width: Width) -> Option<Address> {
        let Address::Offset { base: sum, offset } = address else { return None };
        let (Op::Alu { op: AluOp::Add, lhs: base, rhs, .. }, value) = (self.definition(sum)?, self.values[sum.id()])
        else {
            return None;
        };
        let isa = self.function.isa;
        // The sum can sink to its other uses, which may not run.
        let may_sink =
            value.home == Some(self.block) && value.local_uses == 1 && value.uses == 2 && !value.is_passed_on;
        let may_index =
            |shift| offset == 0 && (value.uses <= value.address_uses || may_sink) && isa.fits_index(width, shift);
        match rhs {
            // A pointer's next value had better not keep its last one alive.
            Operand::Imm(more) if !value.is_passed_on => {
                let offset = offset.wrapping_add(more.cast_signed());
                let gets_anchor = self.function.counts_bytes() && offset > 0;
                (isa.fits_offset(width, offset) || value.uses == 1 || gets_anchor)
                    .then_some(Address::Offset { base, offset })
            }
            Operand::Reg(index) if may_index(0) => Some(Address::Indexed { base, index, shift: 0 }),
            Operand::Shifted(index, Shift::Lsl, shift) if may_index(shift) => {
                Some(Address::Indexed { base, index, shift })
            }
            _ => None,
        }
    }

    /// What `reg` was extended from, if that has the same low `bits` bits.
    fn unextended(&self, reg: Reg, bits: u32) -> Option<Reg> {
        match self.sole(reg)? {
            Op::Alu { op: AluOp::And, lhs, rhs: Operand::Imm(mask), .. } if mask.trailing_ones() >= bits => Some(lhs),
            Op::BitExtract { src, lsb: 0, width, .. } if u32::from(width) >= bits => Some(src),
            _ => None,
        }
    }

    /// Two operations that one instruction does.
    fn fuse(&self, op: AluOp, dst: Reg, lhs: Reg, rhs: Operand) -> Option<Op> {
        match (op, rhs) {
            (AluOp::Add, Operand::Imm(outer)) => match self.sole(lhs)? {
                Op::Alu { op, lhs, rhs: Operand::Imm(inner), .. } if matches!(op, AluOp::Add | AluOp::Rsb) => {
                    Some(Op::Alu { op, dst, lhs, rhs: Operand::Imm(inner.wrapping_add(outer)) })
                }
                _ => None,
            },
            (AluOp::And, Operand::Imm(mask)) if mask.wrapping_add(1).is_power_of_two() => {
                self.extract(false, dst, lhs, mask.trailing_ones() as u8)
            }
            (AluOp::Sub, Operand::Reg(rhs)) => self.fuse_second(op, dst, lhs, rhs),
            (AluOp::Add | AluOp::And | AluOp::Orr, Operand::Reg(rhs)) => {
                self.fuse_second(op, dst, lhs, rhs).or_else(|| self.fuse_second(op, dst, rhs, lhs))
            }
            _ => None,
        }
    }

    /// `kept op inner`, with the definition of `inner` folded in.
    fn fuse_second(&self, op: AluOp, dst: Reg, kept: Reg, inner: Reg) -> Option<Op> {
        let extend_add = |from, src| self.has_dsp.then_some(Op::ExtendAdd { from, dst, lhs: kept, src, rotate: 0 });
        match (op, self.sole(inner)?) {
            (AluOp::Add | AluOp::Orr, Op::Alu { op: AluOp::And, lhs: base, rhs: Operand::Imm(outside), .. })
                if !self.function.isa.is_thumb1()
                    && let Some(insert) = self.insert_field(dst, base, !outside, kept) =>
            {
                Some(insert)
            }
            (AluOp::Add | AluOp::Sub, Op::Binary { op: BinaryOp::Mul, lhs, rhs, .. })
                if !self.function.isa.is_thumb1() =>
            {
                let op = if op == AluOp::Add { MulAccOp::Mla } else { MulAccOp::Mls };
                self.sole_here(inner).and(Some(Op::MulAcc { op, dst, lhs, rhs, acc: kept }))
            }
            (AluOp::Add, Op::Binary { op, lhs, rhs, .. }) => {
                let op = match op {
                    BinaryOp::Smulbb => MulAccOp::Smlabb,
                    BinaryOp::Smultb => MulAccOp::Smlatb,
                    BinaryOp::Smultt => MulAccOp::Smlatt,
                    _ => return None,
                };
                self.sole_here(inner).and(Some(Op::MulAcc { op, dst, lhs, rhs, acc: kept }))
            }
            (AluOp::Add, Op::Alu { op: AluOp::Rsb, lhs, rhs: Operand::Imm(0), .. }) => {
                Some(Op::Alu { op: AluOp::Sub, dst, lhs: kept, rhs: Operand::Reg(lhs) })
            }
            (AluOp::Add, Op::Alu { op: AluOp::And, lhs, rhs: Operand::Imm(0xff), .. }) => extend_add(Width::U8, lhs),
            (AluOp::Add, Op::Alu { op: AluOp::And, lhs, rhs: Operand::Imm(0xffff), .. }) => extend_add(Width::U16, lhs),
            (AluOp::Add, Op::BitExtract { signed: true, src, lsb: 0, width: 8, .. }) => extend_add(Width::S8, src),
            (AluOp::Add, Op::BitExtract { signed: true, src, lsb: 0, width: 16, .. }) => extend_add(Width::S16, src),
            (AluOp::And, Op::Mvn { src, .. }) => Some(Op::Alu { op: AluOp::Bic, dst, lhs: kept, rhs: src }),
            (AluOp::Orr, Op::Mvn { src, .. }) if self.function.isa == Isa::Thumb => {
                Some(Op::Alu { op: AluOp::Orn, dst, lhs: kept, rhs: src })
            }
            _ => None,
        }
    }

    /// Replaces the bits `mask` of `base`, if they are one run and `field` was cut and moved to fill it.
    fn insert_field(&self, dst: Reg, base: Reg, mask: u32, field: Reg) -> Option<Op> {
        let (lsb, width) = (mask.trailing_zeros(), mask.count_ones());
        if !(1..32).contains(&width) || (mask >> lsb).trailing_ones() != width {
            return None;
        }
        let before_cut = |reg, bits| match self.sole(reg)? {
            Op::Alu { op: AluOp::And, lhs, rhs, .. } if rhs == Operand::Imm(bits) => Some(lhs),
            _ => None,
        };
        let before_move = |reg| match self.sole(reg) {
            _ if lsb == 0 => Some(reg),
            Some(Op::Mov { src: Operand::Shifted(src, Shift::Lsl, amount), .. }) if u32::from(amount) == lsb => {
                Some(src)
            }
            _ => None,
        };
        let cut_last = before_cut(field, mask).and_then(before_move);
        let src = cut_last.or_else(|| before_cut(before_move(field)?, mask >> lsb))?;
        Some(Op::BitInsert { dst, base, src, lsb: lsb as u8, width: width as u8 })
    }

    /// A product of two signed halfwords, if that saves making one of them.
    fn multiply_halves(&self, dst: Reg, lhs: Reg, rhs: Reg) -> Option<Op> {
        // The register that has the halfword, and whether it is in the top.
        let half = |reg: Reg| match self.definition(reg) {
            Some(Op::Mov { src: Operand::Shifted(src, Shift::Asr, 16), .. }) => Some((src, true)),
            Some(Op::BitExtract { signed: true, src, lsb: lsb @ (0 | 16), width: 16, .. }) => Some((src, lsb == 16)),
            _ => {
                let is_small =
                    self.function.integer(reg).is_some_and(|value| i16::try_from(value.cast_signed()).is_ok());
                (is_small || self.values[reg.id()].is_halfword).then_some((reg, false))
            }
        };
        let (op, lhs, rhs) = match (half(lhs)?, half(rhs)?) {
            ((a, _), (b, _)) if (a, b) == (lhs, rhs) => return None,
            ((a, false), (b, false)) => (BinaryOp::Smulbb, a, b),
            ((top, true), (bottom, false)) | ((bottom, false), (top, true)) => (BinaryOp::Smultb, top, bottom),
            ((a, true), (b, true)) => (BinaryOp::Smultt, a, b),
        };
        Some(Op::Binary { op, dst, lhs, rhs })
    }

    fn absorb_shift(&self, op: AluOp, dst: Reg, lhs: Reg, rhs: Operand) -> Option<Op> {
        let Operand::Reg(second) = rhs else { return None };
        let mirrored = match op {
            AluOp::Add | AluOp::Adc | AluOp::And | AluOp::Orr | AluOp::Eor => Some(op),
            AluOp::Sub => Some(AluOp::Rsb),
            _ => None,
        };
        let straight = self.shifted(second).map(|rhs| Op::Alu { op, dst, lhs, rhs });
        let swapped = mirrored.zip(self.shifted(lhs)).map(|(op, rhs)| Op::Alu { op, dst, lhs: second, rhs });
        if self.sole(second).is_some() { straight.or(swapped) } else { swapped.or(straight) }
    }

    /// The low `width` bits of `src`, where that was shifted right.
    fn extract(&self, signed: bool, dst: Reg, src: Reg, width: u8) -> Option<Op> {
        match self.definition(src)? {
            Op::Mov { src: Operand::Shifted(src, Shift::Lsr | Shift::Asr, lsb), .. }
                if width > 0 && lsb + width <= 32 =>
            {
                Some(Op::BitExtract { signed, dst, src, lsb, width })
            }
            _ => None,
        }
    }

    fn shift_pair(&self, dst: Reg, src: Reg, shift: Shift, amount: u8) -> Option<Op> {
        match (shift, self.sole(src)?) {
            (Shift::Lsl | Shift::Lsr, Op::Mov { src: Operand::Shifted(src, first, more), .. })
                if first == shift && amount + more < 32 =>
            {
                Some(Op::Mov { dst, src: Operand::Shifted(src, shift, amount + more) })
            }
            (Shift::Lsr | Shift::Asr, Op::Mov { src: Operand::Shifted(src, Shift::Lsl, left), .. })
                if left <= amount =>
            {
                Some(Op::BitExtract { signed: shift == Shift::Asr, dst, src, lsb: amount - left, width: 32 - amount })
            }
            (Shift::Lsr, Op::Alu { op: AluOp::And, lhs: src, rhs: Operand::Imm(mask), .. }) => {
                let field = mask >> amount;
                let width = field.trailing_ones() as u8;
                (field != 0 && (field + 1).is_power_of_two()).then_some(Op::BitExtract {
                    signed: false,
                    dst,
                    src,
                    lsb: amount,
                    width,
                })
            }
            (Shift::Lsl, _) => Some(Op::Mov {
                dst,
                src: Operand::Shifted(self.unextended(src, 32 - u32::from(amount))?, shift, amount),
            }),
            _ => None,
        }
    }

    /// An instruction that sets the zero and sign flags as `value` would.
    fn test(&self, value: Reg) -> Option<Op> {
        match self.sole(value)? {
            Op::Alu { op: AluOp::And, lhs, rhs, .. } => Some(Op::Compare { op: CompareOp::Tst, lhs, rhs }),
            Op::Alu { op: AluOp::Sub, lhs, rhs, .. } if rhs != Operand::Imm(0) => {
                Some(Op::Compare { op: CompareOp::Cmp, lhs, rhs })
            }
            _ => None,
        }
    }
}

/// Whether the readers of the flags at the start of `insts` ask for none but `conds`.
pub fn asks_only(insts: &[Inst], conds: &[Cond]) -> bool {
    let is_simple = |cond| conds.contains(&cond);
    for inst in insts {
        let is_fine = match inst.op {
            Op::Select { when, .. } | Op::Branch(when) => is_simple(when),
            Op::Compare { .. } if inst.cond != Cond::Always => is_simple(inst.cond),
            _ => !inst.reads_flags(),
        };
        if !is_fine || inst.writes_flags() {
            return is_fine;
        }
    }
    true
}
