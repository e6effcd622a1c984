//! Frames in Thumb-1, which reaches only words from sp and only the first kilobyte, and cannot compute in lr.
//!
//! A far load finds its address in its own result. A far store takes a dead register that the function may change, and
//! later accesses share that base while it lasts. If none is dead, one waits in lr. Nothing here changes the flags.

use super::layout::{Frame, reserved_registers};
use super::offsets::SCRATCH;
use crate::encode::asm_size;
use crate::flow::{Cfg, Liveness};
use crate::mir::{Address, AluOp, Class, Function, Inst, Op, Operand, Reg, RegSet, SiteKind, Width};

/// The most that one instruction adds to sp.
const STEP: u32 = 508;

/// Moving sp any further takes fewer bytes with a register.
pub const LONGEST_STEPS: u32 = 3 * STEP;

/// The most that one instruction adds to sp for another register.
const REACH: i32 = 1020;

/// Whether the function may turn out larger than the 2 KB that `b` reaches.
pub fn may_branch_far(function: &Function, cfg: &Cfg) -> bool {
    // A long constant, or a branch around a jump; a far slot, an epilogue or a copy of a short block comes on top.
    let most_bytes = |inst: &Inst| match inst.op {
        Op::TableJump { table, .. } => 12 + 8 * function.tables[table].len(),
        Op::Site(site) if let SiteKind::Asm(text) = function.sites[site].kind => {
            asm_size::upper_bound(&function.asm[text]) as usize
        }
        Op::Site(_) | Op::Jump | Op::Atomic { .. } => 48,
        _ if super::layout::slot_of(inst).is_some() => 16,
        _ => 10,
    };
    let blocks = || cfg.order.iter().map(|&label| &function.blocks[label]);
    blocks().any(|block| !block.edges.is_empty())
        && blocks().flat_map(|block| &block.insts).map(most_bytes).sum::<usize>() > 2000
}

/// Whether an operand of inline assembly stays in lr from one block to the next, where a far branch would overwrite it.
pub fn carries_link(function: &Function, cfg: &Cfg) -> bool {
    let is_named =
        function.sites.values().iter().any(|site| (site.input_regs() | site.output_regs()).contains(Reg::LR));
    is_named && {
        let liveness = Liveness::of(function, cfg);
        cfg.order.iter().any(|&label| liveness.live_out(function, label).contains(Reg::LR))
    }
}

/// Appends instructions for `dst = src + amount`. They change the flags only if neither register is sp and `amount` is
/// near zero, which is for an epilogue.
pub fn add_constant(dst: Reg, src: Reg, amount: i32, code: &mut Vec<Inst>) {
    let (op, size) = (if amount < 0 { AluOp::Sub } else { AluOp::Add }, amount.unsigned_abs());
    let step = |lhs, size| Inst::from(Op::Alu { op, dst, lhs, rhs: Operand::Imm(size) });
    match amount {
        _ if dst == Reg::SP => {
            code.extend((0..size).step_by(STEP as usize).map(|done| step(dst, STEP.min(size - done))))
        }
        0 => code.push(Op::copy(dst, src).into()),
        1..=REACH if src == Reg::SP && amount % 4 == 0 => code.push(step(src, size)),
        -7..0 if src != Reg::SP => code.push(step(src, size)),
        -255..0 if src != Reg::SP => code.extend([Op::copy(dst, src).into(), step(dst, size)]),
        _ => code.extend(sum(dst, src, amount)),
    }
}

/// `dst = src + amount` for any amount, without changing the flags.
fn sum(dst: Reg, src: Reg, amount: i32) -> [Inst; 2] {
    let add = Op::Alu { op: AluOp::Add, dst, lhs: dst, rhs: Operand::Reg(src) };
    [Op::Const { dst, value: amount.cast_unsigned() }, add].map(Inst::from)
}

impl Frame {
    /// The register that prologue and epilogues compute in. It carries no argument, and is the base pointer if any is.
    pub(super) fn temporary(&self) -> Reg {
        if self.has_frame_pointer { self.registers.base_pointer } else { Reg::core(7) }
    }

    /// Whether they do, with `locals_size` bytes of locals before padding.
    pub(super) fn needs_temporary(&self, locals_size: u32, has_tail_call: bool) -> bool {
        let restores_link = !self.saved.is_empty() && (has_tail_call || self.stored_arguments > 0);
        !(self.saved - RegSet::LOW - Reg::LR.units()).is_empty()
            || self.realignment.is_some()
            || locals_size + 4 > LONGEST_STEPS
            || (restores_link && !self.saved.intersects(RegSet::LOW))
    }
}

/// A register that holds `base + offset`.
#[derive(Clone, Copy)]
struct Anchor {
    reg: Reg,
    base: Reg,
    offset: i32,
}

/// Gives a base to each access that cannot reach its slot by itself. The slot's address stays in the code, as a sign
/// that the block needs the frame.
pub fn reach_far_slots(function: &mut Function, cfg: &Cfg, frame: &Frame) {
    if !frame.needs_scratch(function, cfg) {
        return;
    }
    let (isa, liveness, reserved) = (function.isa, Liveness::of(function, cfg), reserved_registers(function));
    for &label in &cfg.order {
        let insts = std::mem::take(&mut function.blocks[label].insts);
        let (mut live, mut changeable) = (liveness.live_out(function, label), frame.promised);
        let mut live_before = vec![RegSet::EMPTY; insts.len()];
        for (inst, before) in insts.iter().zip(&mut live_before).rev() {
            let effects = function.effects(inst);
            live = effects.live_before(live);
            *before = live;
            changeable |= if function.site_of(inst).is_none() { effects.writes } else { RegSet::EMPTY };
        }
        let (mut code, mut anchor) = (Vec::new(), None::<Anchor>);
        for (mut inst, live) in insts.into_iter().zip(live_before) {
            let mut borrowed = None;
            if let Some((width, base, offset)) = frame.access(&inst)
                && !isa.fits_offset_from(base, width, offset)
                && let Op::Load { dst: data, address, .. } | Op::Store { src: data, address, .. } = &mut inst.op
                && let Address::Slot { slot, offset: within } = *address
            {
                let is_near = |it: &Anchor| it.base == base && isa.fits_offset(width, offset.wrapping_sub(it.offset));
                let found = anchor.filter(is_near).unwrap_or_else(|| {
                    // A load's own result is among the dead registers.
                    let dead = (changeable & RegSet::LOW) - reserved - live;
                    let free = (dead - data.units()).regs(Class::Core).last().or(dead.regs(Class::Core).next());
                    let reg = free.unwrap_or(if *data == Reg::R0 { Reg::R1 } else { Reg::R0 });
                    borrowed = free.is_none().then_some(reg);
                    code.extend(borrowed.map(|reg| Inst::from(Op::copy(SCRATCH, reg))));
                    let near = isa.low_offset(Width::Word, offset);
                    code.push(Op::SlotAddress { dst: reg, slot, offset: within.wrapping_sub(near) }.into());
                    Anchor { reg, base, offset: offset.wrapping_sub(near) }
                });
                *address = Address::Offset { base: found.reg, offset: offset.wrapping_sub(found.offset) };
                anchor = borrowed.is_none().then_some(found);
            }
            code.push(inst);
            code.extend(borrowed.map(|reg| Inst::from(Op::copy(reg, SCRATCH))));
            let changed = function.effects(&inst).writes;
            anchor = anchor.filter(|it| {
                !changed.intersects(it.reg.units() | it.base.units()) && function.site_of(&inst).is_none()
            });
        }
        function.blocks[label].insts = code;
    }
}
