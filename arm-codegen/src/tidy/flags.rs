//! Makes comparisons cheaper: an earlier instruction sets the flags in place of one, or a short shift or sum does.

use crate::flow::{Cfg, Liveness};
use crate::mir::{AluOp, Class, CompareOp, Cond, Flags, Function, Inst, Op, Operand, Reg, RegSet, Shift};
use crate::target::Isa;

/// How far back a comparison looks.
const WINDOW: usize = 6;

pub fn simplify(function: &mut Function, cfg: &Cfg, liveness: &Liveness) {
    // Only registers that are changed anyway are borrowed, so that no frame grows.
    let insts = cfg.order.iter().flat_map(|&label| &function.blocks[label].insts).skip(1);
    let scratch = insts.take(256).fold(RegSet::EMPTY, |all, inst| all | function.effects(inst).writes);
    for &label in &cfg.order {
        let is_comparison = |inst: &Inst| matches!(inst.op, Op::Compare { .. });
        let Some(first) = function.blocks[label].insts.iter().position(is_comparison) else { continue };
        let mut live = liveness.live_out(function, label);
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        if function.isa.is_thumb() {
            sink_comparison(function, &mut insts);
        }
        // The conditions that are asked of the flags from here on, a bit for each.
        let mut asked = if live.intersects(RegSet::FLAGS) { u16::MAX } else { 0 };
        for index in (first..insts.len()).rev() {
            let inst = insts[index];
            if inst.cond == Cond::Always && matches!(inst.op, Op::Compare { .. }) {
                if reuse_earlier(function, &mut insts[..index], inst.op, asked) {
                    insts[index] = Op::Removed.into();
                    continue;
                }
                let unused = (scratch & RegSet::LOW) - live;
                let free =
                    (unused & function.effects(&inst).reads).regs(Class::Core).chain(unused.regs(Class::Core)).next();
                if function.isa == Isa::Thumb
                    && !test_by_addition(&mut insts[index], free)
                    && let Some(free) = free.filter(|_| asked & !bits([Cond::Eq, Cond::Ne]) == 0)
                {
                    test_by_shift(&mut insts[index..], free);
                }
            }
            asked = if inst.writes_flags() && inst.cond == Cond::Always { 0 } else { asked };
            asked |= match inst.op {
                Op::Branch(cond) | Op::Select { when: cond, .. } => bits([cond]),
                _ if inst.reads_flags() => u16::MAX,
                _ => 0,
            };
            live = function.effects(&inst).live_before(live);
        }
        insts.retain(|inst| !matches!(inst.op, Op::Removed));
        function.blocks[label].insts = insts;
    }
}

/// Moves the comparison for a branch past the allocator's moves, so that it can be a `cbz` and they can be short.
fn sink_comparison(function: &Function, insts: &mut [Inst]) {
    let [body @ .., Inst { op: Op::Branch(_), .. }] = insts else { return };
    let Some(start) = body.iter().rposition(|inst| inst.reads_flags() || inst.writes_flags()) else { return };
    let operands = function.effects(&body[start]).reads;
    if matches!(body[start], Inst { op: Op::Compare { .. }, cond: Cond::Always, .. }) {
        let passed =
            body[start + 1..].iter().take_while(|inst| !function.effects(inst).writes.intersects(operands)).count();
        body[start..=start + passed].rotate_left(1);
    }
}

/// Turns a comparison with a small negative number into a 16-bit addition, into its dead operand or a `free` register.
fn test_by_addition(inst: &mut Inst, free: Option<Reg>) -> bool {
    let (lhs, amount) = match inst.op {
        Op::Compare { op: CompareOp::Cmn, lhs, rhs: Operand::Imm(amount @ 1..256) } => (lhs, amount),
        Op::Compare { op: CompareOp::Cmp, lhs, rhs: Operand::Imm(u32::MAX) } => (lhs, 1),
        _ => return false,
    };
    let dst = free.filter(|&free| lhs.is_low() && (amount < 8 || free == lhs));
    dst.map(|dst| (inst.op, inst.flags) = (Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Imm(amount) }, Flags::Set))
        .is_some()
}

fn bits<const N: usize>(conds: [Cond; N]) -> u16 {
    conds.into_iter().fold(0, |bits, cond| bits | 1 << cond as u16)
}

/// Lets one of the last of `earlier` set the flags that are `asked` of `comparison`.
fn reuse_earlier(function: &Function, earlier: &mut [Inst], comparison: Op, asked: u16) -> bool {
    let Op::Compare { op: CompareOp::Cmp, lhs: tested, rhs: against } = comparison else { return false };
    let is_zero_test = against == Operand::Imm(0) && asked & !bits([Cond::Eq, Cond::Ne, Cond::Mi, Cond::Pl]) == 0;
    let operands = function.effects(&comparison.into()).reads;
    // In Thumb, whatever lies between loses its short form.
    let mut budget = WINDOW;
    for inst in earlier.iter_mut().rev() {
        let effects = function.effects(inst);
        let is_fit = match inst.op {
            _ if inst.cond != Cond::Always => false,
            Op::Alu { rhs: Operand::Imm(value), .. } if !function.isa.fits_modified(value) => false,
            Op::Alu { op: AluOp::Sub, dst, lhs, rhs } if (lhs, rhs) == (tested, against) && !operands.overlaps(dst) => {
                true
            }
            Op::Mov { dst, src: Operand::Reg(src) } => {
                let is_short = function.isa == Isa::A32 || (dst.is_low() && src.is_low());
                is_zero_test && is_short && (dst == tested || src == tested) && ![dst, src].contains(&Reg::SP)
            }
            Op::Alu { dst, .. } | Op::Mov { dst, .. } | Op::Mvn { dst, .. } => is_zero_test && dst == tested,
            _ => false,
        };
        if is_fit {
            inst.flags = Flags::Set;
            return true;
        }
        let is_costly = function.isa.is_thumb()
            && matches!(inst.op, Op::Alu { .. } | Op::Const { .. } | Op::Mov { src: Operand::Shifted(..), .. });
        budget -= 1;
        if budget == 0
            || is_costly
            || function.spoils_flags(inst)
            || effects.writes.intersects(operands)
            || (effects.reads | effects.writes).intersects(RegSet::FLAGS)
        {
            break;
        }
    }
    false
}

/// Turns the `tst` at the start of `insts` into a 16-bit shift into `dst`, if its mask suits.
fn test_by_shift(insts: &mut [Inst], dst: Reg) {
    let Op::Compare { op: CompareOp::Tst, lhs, rhs: Operand::Imm(mask @ 1..0x8000_0000) } = insts[0].op else { return };
    let is_low_bits = (mask + 1).is_power_of_two();
    if !lhs.is_low() || !(is_low_bits || mask.is_power_of_two()) {
        return;
    }
    insts[0].op = Op::Mov { dst, src: Operand::Shifted(lhs, Shift::Lsl, mask.leading_zeros() as u8) };
    insts[0].flags = Flags::Set;
    for reader in insts[1..].iter_mut().take_while(|inst| !inst.writes_flags()).filter(|_| !is_low_bits) {
        if let Op::Branch(cond) | Op::Select { when: cond, .. } = &mut reader.op {
            *cond = if *cond == Cond::Ne { Cond::Mi } else { Cond::Pl };
        }
    }
}
