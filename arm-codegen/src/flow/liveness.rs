//! Which physical registers are live, after allocation.

use attributor_ir::IdVec;

use super::Cfg;
use crate::mir::{Effects, Function, Inst, Label, RegSet};

pub struct Liveness {
    /// What is live at the start of each block.
    pub live_in: IdVec<Label, RegSet>,
}

impl Liveness {
    pub fn of(function: &Function, cfg: &Cfg) -> Liveness {
        let summarise = |&label: &Label| {
            function.blocks[label].insts.iter().rev().fold(Effects::default(), |later, inst| {
                let effects = function.effects(inst);
                Effects { reads: effects.live_before(later.reads), kills: later.kills | effects.kills, ..later }
            })
        };
        Liveness::solve(function, cfg, summarise)
    }

    /// As [`Liveness::of`], for the flags alone.
    pub fn of_flags(function: &Function, cfg: &Cfg) -> Liveness {
        let flags_if = |condition: bool| if condition { RegSet::FLAGS } else { RegSet::EMPTY };
        Liveness::solve(function, cfg, |&label| {
            let first = function.blocks[label].insts.iter().find(|inst| inst.reads_flags() || inst.writes_flags());
            let (reads, kills) = (flags_if(first.is_some_and(Inst::reads_flags)), flags_if(first.is_some()));
            Effects { reads, kills, ..Effects::default() }
        })
    }

    fn solve(function: &Function, cfg: &Cfg, summarise: impl Fn(&Label) -> Effects) -> Liveness {
        let summaries: Vec<Effects> = cfg.order.iter().map(summarise).collect();
        let mut liveness = Liveness { live_in: IdVec::filled(RegSet::EMPTY, function.blocks.len()) };
        // Sets only grow, so a block with many successors need not ask them all again.
        let mut live_out = liveness.live_in.clone();
        let mut pending = cfg.order.clone();
        let mut is_pending = IdVec::filled(true, function.blocks.len());
        while let Some(label) = pending.pop() {
            is_pending[label] = false;
            let live = summaries[cfg.rank[label] as usize].live_before(live_out[label]);
            if std::mem::replace(&mut liveness.live_in[label], live) != live {
                for from in cfg.predecessors(label) {
                    if !(live - live_out[from]).is_empty() {
                        live_out[from] |= live;
                        pending.extend((!std::mem::replace(&mut is_pending[from], true)).then_some(from));
                    }
                }
            }
        }
        liveness
    }

    /// What is live after the last instruction of `label`.
    pub fn live_out(&self, function: &Function, label: Label) -> RegSet {
        function.blocks[label].edges.iter().fold(RegSet::EMPTY, |live, edge| live | self.live_in[edge.target])
    }
}
