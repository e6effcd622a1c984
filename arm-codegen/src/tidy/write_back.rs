//! Folds a pointer's step into a neighbouring access through it.

use crate::encode::is_available;
use crate::flow::Cfg;
use crate::mir::{Address, AluOp, Cond, Flags, Function, Inst, Op, Operand, Reg, Step};

/// How far from the step an access is looked for.
const WINDOW: usize = 16;

pub fn fold(function: &mut Function, cfg: &Cfg) {
    for &label in &cfg.order {
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        for index in (0..insts.len()).rev() {
            let Some((base, amount)) = as_step(&insts[index]) else { continue };
            let touches = |inst: &&mut Inst| {
                let effects = function.effects(inst);
                (effects.reads | effects.writes).overlaps(base) || matches!(inst.op, Op::Site(_))
            };
            let (before, after) = insts.split_at_mut(index);
            let merge = |access: Option<&mut Inst>, moved| {
                access.is_some_and(|access| merge(function, access, base, amount, moved))
            };
            if merge(before.iter_mut().rev().take(WINDOW).find(touches), 0)
                || merge(after[1..].iter_mut().take(WINDOW).find(touches), amount)
            {
                insts[index] = Op::Removed.into();
            }
        }
        insts.retain(|inst| !matches!(inst.op, Op::Removed));
        function.blocks[label].insts = insts;
    }
}

/// The register and the amount, if `inst` adds a constant to a register.
fn as_step(inst: &Inst) -> Option<(Reg, i32)> {
    match (inst.op, inst.cond, inst.flags) {
        (Op::Alu { op, dst, lhs, rhs: Operand::Imm(amount @ 1..4096) }, Cond::Always, Flags::Keep) if dst == lhs => {
            match op {
                AluOp::Add => Some((dst, amount.cast_signed())),
                AluOp::Sub => Some((dst, -amount.cast_signed())),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Makes `access` step `base` by `amount`, of which it has so far seen `moved`.
fn merge(function: &Function, access: &mut Inst, base: Reg, amount: i32, moved: i32) -> bool {
    let mut merged = *access;
    let (Op::Load { width, dst: data, address, .. } | Op::Store { width, src: data, address, .. }) = &mut merged.op
    else {
        return false;
    };
    let step = match *address {
        _ if *data == base || access.cond != Cond::Always || !function.isa.fits_update(*width, amount) => return false,
        Address::Offset { base: own, offset } if own == base && offset + moved == 0 => Step::After,
        Address::Offset { base: own, offset } if own == base && offset + moved == amount => Step::Before,
        _ => return false,
    };
    *address = Address::Update { base, updated: base, offset: amount as i16, step };
    is_available(merged, function.isa).then(|| *access = merged).is_some()
}
