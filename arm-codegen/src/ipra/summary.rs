//! What a function's code means for its own mask, and what it assumes of its callees'.

use attributor_ir::{GlobalId, IdVec};

use crate::flow::{Cfg, Liveness};
use crate::mir::{CallExit, Function, Label, Op, Reg, RegSet, SiteKind};
use crate::plan::Plan;
use crate::stages::Masks;

/// The parts of a mask.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// What the function itself writes before its epilogue, on paths that return.
    written: RegSet,
    /// The functions that it calls there, with what each call is known to keep.
    calls: Vec<(GlobalId, RegSet)>,
    /// What the epilogue restores.
    pub saved: RegSet,
    /// The same as `written` and `calls`, for what no epilogue undoes: tail calls.
    written_last: RegSet,
    tail_calls: Vec<GlobalId>,
}

impl Summary {
    /// Before allocation this counts only the registers of sites, so the mask can grow.
    pub fn of(plan: &Plan, function: &Function, cfg: &Cfg) -> Summary {
        let mut summary = Summary::default();
        let is_allocated = function.values.is_empty();
        for label in returning_blocks(function, cfg) {
            for inst in &function.blocks[label].insts {
                let Some(site) = function.site_of(inst) else {
                    summary.written |= if is_allocated { function.effects(inst).writes } else { RegSet::EMPTY };
                    continue;
                };
                match (site.kind, site.call().and_then(|call| call.bodies)) {
                    (SiteKind::Entry | SiteKind::Return, _) => {}
                    (SiteKind::Call(call), Some(bodies)) if site.leaves_function() => {
                        summary.written_last |= call.branch_clobbers;
                        summary.tail_calls.extend(plan.indirect_calls.members(&bodies));
                    }
                    (SiteKind::Call(_), None) if site.leaves_function() => summary.written_last |= RegSet::CALLER_SAVED,
                    (SiteKind::Call(call), Some(bodies)) if call.exit == CallExit::Continue => {
                        summary.written |= call.branch_clobbers | site.output_regs();
                        summary.calls.extend(plan.indirect_calls.members(&bodies).map(|callee| (callee, call.keeps)));
                    }
                    _ => summary.written |= site.clobbers | site.output_regs(),
                }
            }
        }
        summary
    }

    pub fn restoring(self, saved: RegSet) -> Summary {
        Summary { saved, ..self }
    }

    pub fn also_writing(self, regs: RegSet) -> Summary {
        Summary { written: self.written | regs, ..self }
    }

    /// The registers that a call of the function may change.
    pub fn mask(&self, masks: &Masks) -> RegSet {
        let inside = self.calls.iter().fold(self.written, |all, &(callee, keeps)| all | (masks(callee) - keeps));
        let last = self.tail_calls.iter().fold(self.written_last, |all, &callee| all | masks(callee));
        ((inside - self.saved) | last | Reg::LR.units()) & RegSet::CALLER_SAVED
    }
}

/// The blocks from which the function may return. What happens on the way to `abort` or `throw` concerns no caller.
fn returning_blocks(function: &Function, cfg: &Cfg) -> Vec<Label> {
    let ends_function = |&label: &Label| matches!(function.blocks[label].terminator(), Op::Site(site) if function.sites[site].leaves_function());
    let mut found: Vec<Label> = cfg.order.iter().copied().filter(ends_function).collect();
    let mut is_found = IdVec::filled(false, function.blocks.len());
    found.iter().for_each(|&label| is_found[label] = true);
    let mut next = 0;
    while let Some(&label) = found.get(next) {
        found.extend(cfg.predecessors(label).filter(|&from| !std::mem::replace(&mut is_found[from], true)));
        next += 1;
    }
    found
}

/// The registers that allocated code expects each callee to keep.
#[derive(Clone, Debug, Default)]
pub struct Reliance(Vec<(GlobalId, RegSet)>);

impl Reliance {
    pub fn of(plan: &Plan, function: &Function, cfg: &Cfg) -> Reliance {
        let (liveness, mut kept) = (Liveness::of(function, cfg), Vec::new());
        for &label in &cfg.order {
            let mut live = liveness.live_out(function, label);
            for inst in function.blocks[label].insts.iter().rev() {
                let effects = function.effects(inst);
                if let Some(call) = function.site_of(inst).and_then(|site| site.call()) {
                    let across = (live - effects.writes - call.keeps) & RegSet::CALLER_SAVED;
                    let callees = call.bodies.iter().flat_map(|bodies| plan.indirect_calls.members(bodies));
                    kept.extend(callees.filter(|_| !across.is_empty()).map(|callee| (callee, across)));
                }
                live = effects.live_before(live);
            }
        }
        Reliance(kept)
    }

    pub fn holds(&self, masks: &Masks) -> bool {
        self.0.iter().all(|&(callee, kept)| !masks(callee).intersects(kept))
    }
}
