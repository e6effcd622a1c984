//! Sorts the instructions that set up each call, so that what most calls of that function have in common comes last and
//! can be outlined with the call.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::lines::{Line, Role};
use crate::mir::{Address, Callee, Cond, Inst, Op, Reg, RegSet};

const LONGEST_SETUP: usize = 8;

pub fn sort(bodies: &mut [Vec<Line>]) {
    let mut counts = FxHashMap::<(Callee, Inst), u32>::default();
    for body in &mut *bodies {
        for_each_setup(body, |callee, setup| {
            setup.iter().for_each(|line| *counts.entry((callee, line.inst)).or_default() += 1)
        });
    }
    bodies.par_iter_mut().for_each(|body| {
        for_each_setup(body, |callee, setup| {
            // Ties go by the register, so that equal sets get one order.
            let key = |line: &Line| (counts[&(callee, line.inst)], std::cmp::Reverse(line.inst.op.result()));
            let live = setup.iter().fold(RegSet::EMPTY, |all, line| all | line.live);
            let (tag, mut has_moved) = (setup.first().map(|first| first.inst.tag).unwrap_or_default(), false);
            for end in (1..setup.len()).rev() {
                let can_be_last = |&index: &usize| {
                    setup[index + 1..=end].iter().all(|later| commute(&setup[index].inst, &later.inst))
                };
                let best = (0..=end).filter(can_be_last).max_by_key(|&index| key(&setup[index])).unwrap_or(end);
                setup[best..=end].rotate_left(1);
                has_moved |= best < end;
            }
            // To a debugger, they are now one instruction.
            setup.iter_mut().filter(|_| has_moved).for_each(|line| (line.inst.tag, line.last) = (tag, tag));
            setup.iter_mut().for_each(|line| line.live = live);
        });
    });
}

/// Visits the instructions just before each call that only write a register. None reads the flags, nor does the call.
fn for_each_setup(body: &mut [Line], mut visit: impl FnMut(Callee, &mut [Line])) {
    for position in 0..body.len() {
        let callee = match body[position].inst.op {
            _ if body[position].role == Role::Stays => continue,
            Op::Call { callee, .. } => callee,
            Op::TailCall(symbol) => Callee::Direct(symbol),
            _ => continue,
        };
        let is_setup = |line: &&Line| {
            let Inst { op, cond, .. } = line.inst;
            let is_simple = op.is_pure() || matches!(op, Op::Load { address: Address::Offset { .. }, .. });
            is_simple
                && cond == Cond::Always
                && line.role == Role::Plain
                && !line.needs_frame
                && !line.inst.reads_flags()
        };
        let length = body[..position].iter().rev().take(LONGEST_SETUP).take_while(is_setup).count();
        visit(callee, &mut body[position - length..position]);
    }
}

/// Loads may be volatile, so those that are not of the frame keep their order.
fn commute(first: &Inst, second: &Inst) -> bool {
    let is_ordered =
        |inst: &Inst| matches!(inst.op, Op::Load { address: Address::Offset { base, .. }, .. } if base != Reg::SP);
    let (a, b) = (first.effects(), second.effects());
    let conflicts = (a.writes & (b.reads | b.writes)) | (a.reads & b.writes);
    (conflicts - RegSet::FLAGS).is_empty() && !(is_ordered(first) && is_ordered(second))
}
