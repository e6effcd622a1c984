//! Where the caller's registers are at each instruction.
//!
//! This is read off the symbolic run that checks the final code, so it knows nothing of how prologues are made. A
//! fragment that is called has rules of its own. One that is jumped to goes on with those of the code that jumps.

use attributor_ir::{GlobalId, IdVec};
use gimli::write::CallFrameInstruction;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::register;
use crate::frame::Frame;
use crate::mir::{Callee, Class, FragmentId, FrameKind, Listing, Op, Reg, RegSet, Routine, Symbol};
use crate::plan::Plan;
use crate::verify::{State, Value, trace};

/// What changes before which instruction of a listing.
pub type FrameRules = Vec<(usize, CallFrameInstruction)>;

/// lr, r4-r11 and d8-d15.
const DESCRIBED: [Reg; 17] = {
    let (mut regs, mut index) = ([Reg::LR; 17], 0);
    while index < 8 {
        (regs[1 + index], regs[9 + index]) = (Reg::core(4 + index as u32), Reg::double(8 + index as u32));
        index += 1;
    }
    regs
};

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// In this register, which may be its own.
    In(Reg),
    /// At this offset from the caller's sp.
    Saved(i32),
    Lost,
}

#[derive(Clone, Copy, PartialEq)]
struct Row {
    /// The caller's sp is this register plus so many bytes.
    base: (Reg, i32),
    rules: [Rule; DESCRIBED.len()],
}

impl Row {
    fn on_entry() -> Row {
        Row { base: (Reg::SP, 0), rules: DESCRIBED.map(Rule::In) }
    }

    /// A backtrace ends here.
    const LOST: Row = Row { base: (Reg::SP, 0), rules: [Rule::Lost; _] };

    fn of(state: &State, frame_pointer: Reg) -> Row {
        let depth =
            |base: Reg| if let Value::Stack(at) = state.core(base) { Some((base, at.wrapping_neg())) } else { None };
        let Some(base) = depth(Reg::SP).or(depth(frame_pointer)) else { return Row::LOST };
        // An interrupt may overwrite what lies below sp.
        let lowest = if base.0 == Reg::SP { base.1.wrapping_neg() } else { i32::MIN };
        let mut saved = [None; RegSet::UNIT_COUNT];
        for &(offset, value) in state.pushed.iter().rev().filter(|word| word.0 >= lowest) {
            if let Value::Entry(unit) = value {
                saved[usize::from(unit)] = Some(Rule::Saved(offset));
            }
        }
        let rule = |reg: Reg| {
            let first = reg.units().unit_indices().next().unwrap_or_default();
            let is_kept = || reg.units().unit_indices().all(|unit| state.units[unit] == Value::Entry(unit as u8));
            let copy = || RegSet::CORE.regs(Class::Core).find(|&other| state.core(other) == Value::Entry(first as u8));
            saved[first].or_else(|| is_kept().then_some(reg).or_else(copy).map(Rule::In)).unwrap_or(Rule::Lost)
        };
        Row { base, rules: DESCRIBED.map(rule) }
    }

    fn join(self, other: Row) -> Row {
        let rule = |index: usize| if self.rules[index] == other.rules[index] { self.rules[index] } else { Rule::Lost };
        if self.base == other.base { Row { rules: std::array::from_fn(rule), ..self } } else { Row::LOST }
    }
}

/// The rules of each routine that has any. A naked function has none, since assembly is not followed.
pub fn frame_rules(
    plan: &Plan,
    functions: &[(&Listing, &Frame)],
    masks: &IdVec<GlobalId, RegSet>,
    fragments: &IdVec<FragmentId, Listing>,
) -> FxHashMap<Routine, FrameRules> {
    let listings = functions.iter().map(|function| function.0).chain(fragments.values());
    let called = listings.filter(|_| !fragments.is_empty()).flat_map(|it| &it.code).filter_map(|inst| match inst.op {
        Op::Call { callee: Callee::Direct(Symbol::Fragment(fragment)), .. } => Some(fragment),
        _ => None,
    });
    let (called, no_frame) = (called.collect::<FxHashSet<_>>(), Frame::default());
    let mut roots = functions.to_vec();
    roots.extend(fragments.iter().filter(|(id, _)| called.contains(id)).map(|(_, listing)| (listing, &no_frame)));

    let follow = |&(root, frame): &(&Listing, &Frame)| {
        let (mut own, mut shared) = (vec![None; root.code.len()], Vec::new());
        match frame.kind {
            FrameKind::Naked => return None,
            _ => trace(plan, root, masks, fragments, &mut |listing, position, state| {
                let mut row = Row::of(state, frame.registers.frame_pointer);
                // The interrupted code has an sp of its own, which a debugger cannot find.
                if let FrameKind::Exception { .. } = frame.kind {
                    row.rules = Row::LOST.rules;
                }
                match listing.fragment.filter(|_| listing.fragment != root.fragment) {
                    Some(fragment) => shared.push((fragment, position, row)),
                    None => own[position] = Some(row),
                }
            })
            .ok()?,
        }
        Some(((root.routine(), changes(&own)), shared))
    };
    let (mut rules, shared): (FxHashMap<_, _>, Vec<_>) = roots.par_iter().filter_map(follow).unzip();
    let mut rows: IdVec<FragmentId, _> = fragments.values().iter().map(|it| vec![None::<Row>; it.code.len()]).collect();
    for (fragment, position, row) in shared.into_iter().flatten() {
        let known = &mut rows[fragment][position];
        *known = Some(known.map_or(row, |known| known.join(row)));
    }
    for (fragment, rows) in rows.iter().filter(|(_, rows)| rows[0].is_some()) {
        rules.insert(fragments[fragment].routine(), changes(rows));
    }
    rules
}

/// What cannot be reached has no row.
fn changes(rows: &[Option<Row>]) -> FrameRules {
    use CallFrameInstruction::*;
    let (mut last, mut changes) = (Row::on_entry(), Vec::new());
    for (position, row) in rows.iter().enumerate().filter_map(|(position, row)| Some((position, (*row)?))) {
        if row == last {
            continue;
        }
        match row.base {
            base if base == last.base => {}
            (base, offset) if base == last.base.0 => changes.push((position, CfaOffset(offset))),
            (base, offset) => changes.push((position, Cfa(register(base), offset))),
        }
        for ((reg, rule), _) in DESCRIBED.into_iter().zip(row.rules).zip(last.rules).filter(|(new, old)| new.1 != *old)
        {
            let change = match rule {
                Rule::In(own) if own == reg => SameValue(register(reg)),
                Rule::In(other) => Register(register(reg), register(other)),
                Rule::Saved(offset) => Offset(register(reg), offset),
                Rule::Lost => Undefined(register(reg)),
            };
            changes.push((position, change));
        }
        last = row;
    }
    changes
}
