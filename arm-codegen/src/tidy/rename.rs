//! Gives the values that live within one block new registers, in the order of their births.
//!
//! The allocator's choices depend on the whole function. These depend only on the neighbourhood, so the same
//! computation gets the same registers wherever it is, and can then be merged or outlined. A block that would grow is
//! left as it was.

use crate::encode::Weight;
use crate::flow::{Cfg, Liveness};
use crate::mir::{AluOp, BinaryOp, Block, Class, Cond, Flags, Function, Inst, Op, Operand, Reg, RegSet, Role};

/// A value that lives longer keeps its register.
const LONGEST_LIFE: usize = 24;

/// A value in a core register, by the positions of the instruction that makes it and of the last that reads it.
#[derive(Clone, Copy)]
struct Life {
    birth: usize,
    end: usize,
    reg: Reg,
    is_pinned: bool,
}

/// Takes no register but those of `allocatable` that the function already writes.
pub fn rename(function: &mut Function, cfg: &Cfg, liveness: &Liveness, allocatable: RegSet) {
    let insts = cfg.order.iter().flat_map(|&label| &function.blocks[label].insts).skip(1);
    let usable =
        insts.fold(RegSet::EMPTY, |all, inst| all | function.effects(inst).writes) & allocatable & RegSet::CORE;
    for &label in &cfg.order {
        let block = &function.blocks[label];
        if let Some(insts) = renamed(function, &block.insts, liveness.live_out(function, label), usable)
            && insts != block.insts
            && let new = (Block { insts, ..Block::default() })
            && Weight::of_block(function, &new) <= Weight::of_block(function, block)
        {
            function.blocks[label].insts = new.insts;
        }
    }
}

/// The values that can have any register, in order.
fn find_lives(function: &Function, insts: &[Inst], live_out: RegSet) -> Vec<Life> {
    let (mut lives, mut current) = (Vec::<Life>::new(), [None::<usize>; 16]);
    for (position, inst) in insts.iter().enumerate() {
        let effects = function.effects(inst);
        let (mut is_free, mut results) = (inst.cond == Cond::Always && !matches!(inst.op, Op::Site(_)), 0);
        inst.op.for_each_reg(|_, role| {
            is_free &= matches!(role, Role::Use | Role::Def);
            results += usize::from(role == Role::Def);
        });
        let kept = if inst.cond == Cond::Always { effects.reads } else { effects.reads | effects.writes };
        for life in (kept & RegSet::CORE).unit_indices().filter_map(|unit| current[unit]) {
            let life = &mut lives[life];
            life.end = position;
            life.is_pinned |= !is_free || position - life.birth > LONGEST_LIFE;
        }
        (effects.writes & RegSet::CORE).unit_indices().for_each(|unit| current[unit] = None);
        if let Some(reg) =
            inst.op.result().filter(|&reg| is_free && results == 1 && reg.class() == Class::Core && reg != Reg::SP)
        {
            current[reg.number() as usize] = Some(lives.len());
            lives.push(Life { birth: position, end: position, reg, is_pinned: false });
        }
    }
    (live_out & RegSet::CORE)
        .unit_indices()
        .filter_map(|unit| current[unit])
        .for_each(|life| lives[life].is_pinned = true);
    lives.retain(|life| !life.is_pinned);
    lives
}

fn renamed(function: &Function, old: &[Inst], mut live: RegSet, usable: RegSet) -> Option<Vec<Inst>> {
    let lives = find_lives(function, old, live);
    lives.first()?;
    // What is taken just after each instruction.
    let mut taken = vec![RegSet::EMPTY; old.len()];
    for (taken, inst) in taken.iter_mut().zip(old).rev() {
        let effects = function.effects(inst);
        (*taken, live) = (live | effects.writes, effects.live_before(live));
    }
    let span = |life: &Life| life.birth..life.end.max(life.birth + 1);
    lives.iter().for_each(|life| taken[span(life)].iter_mut().for_each(|taken| *taken -= life.reg.units()));

    let mut new = old.to_vec();
    for life in &lives {
        let free = taken[span(life)].iter().fold(usable, |free, &taken| free - taken);
        let is_renamed = lives.binary_search_by_key(&life.end, |life| life.birth).is_ok();
        let heir =
            old[life.end].op.result().filter(|_| !is_renamed && sharers(old[life.end].op).contains(&Some(life.reg)));
        let mut wishes = [heir].into_iter().chain(sharers(new[life.birth].op)).flatten();
        let reg = wishes.find(|&reg| reg.is_low() && free.contains(reg)).or_else(|| free.regs(Class::Core).next())?;
        taken[span(life)].iter_mut().for_each(|taken| *taken |= reg.units());
        new[life.birth].op = new[life.birth].op.with_result(reg);
        for position in life.birth + 1..=life.end {
            let mut is_own = smallvec::SmallVec::<[bool; 6]>::new();
            old[position].op.for_each_reg(|old, role| is_own.push(role == Role::Use && old == life.reg));
            let mut is_own = is_own.into_iter();
            new[position]
                .op
                .for_each_reg_mut(|field, _| *field = if is_own.next() == Some(true) { reg } else { *field });
        }
    }
    new.retain(|inst| inst.flags == Flags::Set || inst.op.as_copy().is_none_or(|(dst, src)| dst != src));
    Some(new)
}

/// The operands of which one must share the result's register for `op` to be short, or to go.
fn sharers(op: Op) -> [Option<Reg>; 2] {
    match op {
        Op::Alu { op: AluOp::Add | AluOp::Sub, lhs, rhs: Operand::Imm(8..256), .. }
        | Op::Alu { op: AluOp::Bic | AluOp::Sbc, lhs, rhs: Operand::Reg(_), .. }
        | Op::Mov { src: Operand::Reg(lhs) | Operand::ShiftedBy(lhs, ..), .. } => [Some(lhs), None],
        Op::Alu { op: AluOp::Add, lhs, rhs: Operand::Reg(rhs), .. } if lhs.is_low() && rhs.is_low() => [None; 2],
        Op::Alu {
            op: AluOp::Add | AluOp::And | AluOp::Orr | AluOp::Eor | AluOp::Adc,
            lhs,
            rhs: Operand::Reg(rhs),
            ..
        }
        | Op::Binary { op: BinaryOp::Mul, lhs, rhs, .. } => [Some(lhs), Some(rhs)],
        Op::Select { if_true, if_false, .. } => {
            [if_false, if_true].map(|arm| if let Operand::Reg(reg) = arm { Some(reg) } else { None })
        }
        _ => [None; 2],
    }
}
