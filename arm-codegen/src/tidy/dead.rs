//! Removes instructions whose results nothing reads, and copies whose source can be made in their destination.

use attributor_ir::IdVec;

use crate::encode::is_available;
use crate::flow::{Cfg, Liveness};
use crate::mir::{Address, Cond, Flags, Function, Inst, Op, Reg, RegSet, Role, SlotId, SlotKind};

/// How far back a copy looks for the instruction that made its source.
const WINDOW: usize = 8;

/// Keeps `liveness` true, though not always tight.
pub fn remove(function: &mut Function, cfg: &Cfg, liveness: &mut Liveness) {
    let mut is_read = IdVec::<SlotId, bool>::filled(false, function.slots.len());
    for inst in cfg.order.iter().flat_map(|&label| &function.blocks[label].insts) {
        if let Op::Load { address: Address::Slot { slot, .. }, .. } = inst.op {
            is_read[slot] = true;
        }
    }
    for &label in cfg.order.iter().rev() {
        let mut live = liveness.live_out(function, label);
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        let mut first_kept = insts.len();
        for index in (0..insts.len()).rev() {
            let inst = insts[index];
            let effects = function.effects(&inst);
            let is_dead = match inst.op {
                Op::Store { address: Address::Slot { slot, .. }, .. } => {
                    function.slots[slot].kind == SlotKind::Spill && !is_read[slot]
                }
                op if op.is_removable() && !effects.writes.intersects(live) => true,
                _ => absorb_copy(function, &mut insts[..index], &inst, live),
            };
            if !is_dead {
                live = effects.live_before(live);
                first_kept -= 1;
                insts[first_kept] = inst;
            }
        }
        insts.drain(..first_kept);
        function.blocks[label].insts = insts;
        liveness.live_in[label] = live;
    }
}

/// If `copy` is the last use of something made among the last of `earlier`, makes that in the copy's destination.
fn absorb_copy(function: &Function, earlier: &mut [Inst], copy: &Inst, live_after: RegSet) -> bool {
    let Some((dst, src)) = copy.op.as_copy().filter(|_| copy.cond == Cond::Always && copy.flags != Flags::Set) else {
        return false;
    };
    if dst == Reg::SP || src == Reg::SP || live_after.overlaps(src) {
        return false;
    }
    for maker in earlier.iter_mut().rev().take(WINDOW) {
        let effects = function.effects(maker);
        if effects.writes.overlaps(src) {
            let mut is_free = maker.cond == Cond::Always && maker.op.result() == Some(src);
            maker.op.for_each_reg(|reg, role| is_free &= role == Role::Use || (role == Role::Def && reg == src));
            is_free &= is_available(Inst { op: maker.op.with_result(dst), ..*maker }, function.isa);
            if is_free {
                maker.op = maker.op.with_result(dst);
            }
            return is_free;
        }
        if (effects.reads | effects.writes).intersects(dst.units() | src.units()) || matches!(maker.op, Op::Site(_)) {
            break;
        }
    }
    false
}
