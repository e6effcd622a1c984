//! Proves an allocation right by symbolic execution. It shares no analysis with the allocator.
//!
//! The state says which SSA values and constants each register and spill slot is certain to hold. Moves carry that
//! knowledge along, results and clobbers destroy it, edges rename arguments to parameters, and where paths meet only
//! what holds on all of them survives. Every operand must then be found where the allocated instruction reads it.
//!
//! The allocator's own instructions are told from the original ones by their shape: SSA code has no copies between
//! virtual registers, and never touches a spill slot.

mod state;
#[cfg(test)]
mod tests;

use attributor_ir::{Id, IdVec};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use self::state::{Cell, Content, State};
use crate::flow::{Cfg, Worklist};
use crate::mir::{Address, Edge, Function, Inst, Label, Op, Origin, Reg, RegSet, Role, SlotKind, Width};

/// Checks that `allocated` computes what `ssa` does, and writes only `allowed` registers of its own accord.
pub fn check(ssa: &Function, allocated: &Function, allowed: RegSet) -> Result<(), String> {
    let constants = ssa.values.values().iter().filter_map(|origin| match *origin {
        Origin::Constant(op) => Some(in_any_register(op)),
        _ => None,
    });
    let checker = Checker { ssa, allocated, allowed, constants: constants.collect() };
    let mut states: IdVec<Label, Option<State>> = IdVec::filled(None, ssa.blocks.len());
    states[Label::ENTRY] = Some(State::default());
    let (cfg, mut pending) = (Cfg::of(ssa), Worklist::of([0]));
    // States only shrink, so a fault that shows before the fixpoint is still there after it.
    while let Some(rank) = pending.pop() {
        let label = cfg.order[rank as usize];
        let in_block = |fault| format!("block {}: {fault}", label.index());
        let mut state = states[label].clone().unwrap_or_default();
        checker.run_block(label, &mut state).map_err(in_block)?;
        let (edges, actual_edges) = (&ssa.blocks[label].edges, &allocated.blocks[label].edges);
        if edges.len() != actual_edges.len() {
            return Err(in_block("its edges changed".to_owned()));
        }
        for (edge, actual) in edges.iter().zip(actual_edges) {
            let arriving = checker.run_edge(edge, actual.target, state.clone()).map_err(in_block)?;
            let met = states[edge.target].as_ref().map_or_else(|| arriving.clone(), |old| old.meet(&arriving));
            if states[edge.target].as_ref() != Some(&met) {
                states[edge.target] = Some(met);
                pending.insert(cfg.rank[edge.target]);
            }
        }
    }
    Ok(())
}

struct Checker<'a> {
    ssa: &'a Function,
    allocated: &'a Function,
    allowed: RegSet,
    constants: IndexSet<Op, FxBuildHasher>,
}

impl Checker<'_> {
    fn run_block(&self, label: Label, state: &mut State) -> Result<(), String> {
        let is_constant = |inst: &&Inst| inst.op.result().is_some_and(|dst| self.ssa.constant(dst).is_some());
        let mut originals = self.ssa.blocks[label].insts.iter().filter(|inst| !is_constant(inst)).peekable();
        for inst in &self.allocated.blocks[label].insts {
            match originals.next_if(|original| self.corresponds(original, inst)) {
                Some(original) => self.run_original(original, inst, state)?,
                None => self.run_inserted(inst, state)?,
            }
        }
        originals.next().map_or(Ok(()), |missing| Err(format!("{:?} is missing", missing.op)))
    }

    /// Whether `inst` is `original` but for its virtual registers.
    fn corresponds(&self, original: &Inst, inst: &Inst) -> bool {
        let mut actual = registers(inst).into_iter();
        let mut renamed = *original;
        renamed.op.for_each_reg_mut(|reg, _| match actual.next() {
            Some((assigned, _)) if reg.as_virtual().is_some() && assigned.class() == reg.class() => *reg = assigned,
            _ => {}
        });
        renamed == *inst
    }

    fn run_original(&self, original: &Inst, inst: &Inst, state: &mut State) -> Result<(), String> {
        if let Op::Site(site) = inst.op {
            let site = &self.ssa.sites[site];
            site.inputs.iter().try_for_each(|input| self.expect(state, input.reg, input.value))?;
            state.clobber(site.clobbers);
            site.outputs.iter().for_each(|output| state.define(output.reg, output.value));
            return Ok(());
        }
        let (mut tied, mut written) = (std::collections::VecDeque::new(), RegSet::EMPTY);
        for ((value, role), (reg, _)) in registers(original).into_iter().zip(registers(inst)) {
            if value.as_virtual().is_none() {
                continue;
            } else if role == Role::Def {
                if tied.pop_front().is_some_and(|tied| tied != reg) || written.overlaps(reg) {
                    return Err(format!("{:?} cannot have a result in {reg}", inst.op));
                }
                self.expect_allowed(reg)?;
                written |= reg.units();
                state.define(reg, value);
            } else {
                self.expect(state, reg, value)?;
                tied.extend((role == Role::Tied).then_some(reg));
            }
        }
        Ok(())
    }

    fn run_inserted(&self, inst: &Inst, state: &mut State) -> Result<(), String> {
        let spill_slot = |address, width: Width, reg: Reg| match address {
            Address::Slot { slot, offset: 0 } if width == Width::of(reg.class()) => {
                let found = self.allocated.slots[slot];
                (found.kind == SlotKind::Spill && found.size == width.bytes()).then_some(Cell::Slot(slot))
            }
            _ => None,
        };
        if inst.reads_flags() || inst.writes_flags() {
            return Err(format!("{:?} was not in the function", inst.op));
        }
        inst.op.result().map_or(Ok(()), |dst| self.expect_allowed(dst))?;
        match inst.op {
            op if let Some((dst, src)) = op.as_copy() => state.copy(Cell::Reg(dst), Cell::Reg(src)),
            Op::Load { width, dst, address, .. } if let Some(slot) = spill_slot(address, width, dst) => {
                state.copy(Cell::Reg(dst), slot);
            }
            Op::Store { width, src, address, .. } if let Some(slot) = spill_slot(address, width, src) => {
                state.copy(slot, Cell::Reg(src));
            }
            // Only an instruction that is some constant's origin can ever satisfy a use.
            op if let Some(dst) = op.result() => state.overwrite(Cell::Reg(dst), self.constant(op)),
            op => return Err(format!("{op:?} was not in the function")),
        }
        Ok(())
    }

    fn run_edge(&self, edge: &Edge, actual_target: Label, mut state: State) -> Result<State, String> {
        if actual_target != edge.target {
            let detour = &self.allocated.blocks[actual_target];
            let (Some((Inst { op: Op::Jump, .. }, moves)), [onward]) = (detour.insts.split_last(), &*detour.edges)
            else {
                return Err("an edge leads to the wrong block".to_owned());
            };
            if onward.target != edge.target || actual_target.index() < self.ssa.blocks.len() {
                return Err("an edge leads to the wrong block".to_owned());
            }
            moves.iter().try_for_each(|inst| self.run_inserted(inst, &mut state))?;
        }
        let before = state.clone();
        for (&param, &arg) in self.ssa.blocks[edge.target].params.iter().zip(&edge.args) {
            state.forget(param);
            match self.content(arg).filter(|content| !before.anywhere.contains(content)) {
                Some(content) => {
                    before.cells_of(content).into_iter().for_each(|cell| state.insert(cell, Content::Value(param)));
                }
                None => _ = state.anywhere.insert(Content::Value(param)),
            }
        }
        Ok(state)
    }

    fn content(&self, value: Reg) -> Option<Content> {
        match self.ssa.values[value.id()] {
            Origin::Computed => Some(Content::Value(value)),
            Origin::Constant(op) => self.constant(op),
            Origin::Undefined => None,
        }
    }

    fn constant(&self, op: Op) -> Option<Content> {
        self.constants.get_index_of(&in_any_register(op)).map(Content::Constant)
    }

    fn expect(&self, state: &State, reg: Reg, value: Reg) -> Result<(), String> {
        match self.content(value) {
            Some(content) if !state.holds(Cell::Reg(reg), content) => Err(format!("{reg} does not hold {value}")),
            _ => Ok(()),
        }
    }

    fn expect_allowed(&self, reg: Reg) -> Result<(), String> {
        if self.allowed.contains(reg) { Ok(()) } else { Err(format!("{reg} is reserved")) }
    }
}

fn in_any_register(op: Op) -> Op {
    let class = op.result().map_or(Reg::R0.class(), Reg::class);
    op.with_result(Reg::physical(class, 0))
}

fn registers(inst: &Inst) -> smallvec::SmallVec<[(Reg, Role); 6]> {
    let mut found = smallvec::SmallVec::new();
    inst.op.for_each_reg(|reg, role| found.push((reg, role)));
    found
}
