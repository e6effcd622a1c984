//! Moves cheap instructions across a branch: down to the one side that needs them, or up to empty a block.

use crate::flow::{Cfg, Liveness};
use crate::mir::{Cond, Flags, Function, Goal, Inst, Label, Op, RegSet, Tag};
use crate::tuning::Hoisting;

/// How far above a branch instructions are considered.
const WINDOW: usize = 12;

fn is_mobile(inst: &Inst) -> bool {
    inst.op.is_pure() && inst.flags == Flags::Keep && !inst.reads_flags() && !inst.writes_flags()
}

/// Whether `inst` may run where it did not. A division by zero can be set to trap.
fn is_harmless(inst: &Inst) -> bool {
    is_mobile(inst) && !matches!(inst.op, Op::Binary { .. })
}

/// Sinks what only one side of a branch reads. That saves time on the other, and lets it run without a frame.
pub fn sink(function: &mut Function, cfg: &Cfg, liveness: &mut Liveness) {
    for &label in &cfg.order {
        let Op::Branch(_) = function.blocks[label].terminator() else { continue };
        let sides = [0, 1].map(|side| function.blocks[label].edges[side].target);
        let (mut read_later, mut written_later) = (RegSet::EMPTY, RegSet::EMPTY);
        let length = function.blocks[label].insts.len();
        for index in (length.saturating_sub(WINDOW)..length).rev() {
            let inst = function.blocks[label].insts[index];
            let effects = function.effects(&inst);
            let spoils_live_flags = function.spoils_flags(&inst)
                && sides.iter().any(|&side| liveness.live_in[side].intersects(RegSet::FLAGS));
            let is_free = is_mobile(&inst)
                && !spoils_live_flags
                && !effects.writes.intersects(read_later | written_later)
                && !effects.reads.intersects(written_later);
            let reader = match sides.map(|side| liveness.live_in[side].intersects(effects.writes)) {
                [true, false] => Some(sides[0]),
                [false, true] => Some(sides[1]),
                _ => None,
            };
            if let Some(side) = reader.filter(|&side| is_free && cfg.incoming[side].len() == 1) {
                function.blocks[label].insts.remove(index);
                function.blocks[side].insts.insert(0, inst);
                liveness.live_in[side] = effects.live_before(liveness.live_in[side]);
            } else if matches!(inst.op, Op::Site(_)) {
                break;
            } else {
                read_later |= effects.reads;
                written_later |= effects.writes;
            }
        }
    }
}

/// Empties a block that only sets some registers and jumps, by setting them before the branch into it.
pub fn hoist(function: &mut Function, cfg: &Cfg, liveness: &mut Liveness) {
    for &label in &cfg.order {
        if let Op::Branch(_) = function.blocks[label].terminator() {
            _ = hoist_side(function, cfg, liveness, label, 0) || hoist_side(function, cfg, liveness, label, 1);
        }
    }
}

fn hoist_side(function: &mut Function, cfg: &Cfg, liveness: &mut Liveness, label: Label, side: usize) -> bool {
    let block = &function.blocks[label];
    let (edge, other) = (&block.edges[side], &block.edges[1 - side]);
    let detour = edge.target;
    let [moves @ .., Inst { op: Op::Jump, .. }] = &function.blocks[detour].insts[..] else { return false };
    let is_worth_it = match function.tuning().hoisting {
        Hoisting::Wasting(allowance) => moves.len() as f32 * other.weight <= allowance * edge.weight,
        Hoisting::UpTo(count) => moves.len() <= count,
    };
    if !is_worth_it || cfg.incoming[detour].len() != 1 || moves.is_empty() || !moves.iter().all(is_harmless) {
        return false;
    }
    let written = moves.iter().fold(RegSet::EMPTY, |all, inst| all | function.effects(inst).writes);
    if written.intersects(liveness.live_in[other.target]) {
        return false;
    }
    // Before the comparison they can take their short forms.
    let end = block.insts.len() - 1;
    let is_independent = |test: &Inst| {
        matches!(test.op, Op::Compare { .. })
            && test.cond == Cond::Always
            && !function.effects(test).reads.intersects(written)
    };
    let position = if block.insts[..end].last().is_some_and(is_independent) { end - 1 } else { end };
    if position == end
        && (function.goal == Goal::Size || function.isa.is_thumb1())
        && moves.iter().any(|inst| inst.op.as_copy().is_none())
    {
        return false;
    }
    let count = moves.len();
    // They now run where their statement does not.
    let moves: Vec<Inst> = function.blocks[detour].insts.drain(..count).map(|inst| inst.tagged(Tag::NONE)).collect();
    function.blocks[label].insts.splice(position..position, moves);
    liveness.live_in[detour] = liveness.live_out(function, detour);
    true
}
