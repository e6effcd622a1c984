//! Which registers and spill slots are certain to hold an SSA value, in a function's final graph.
//!
//! A cell is seen to hold a value where an instruction that has kept its shape makes or reads it there, and where a
//! block starts with it. Moves carry that along, writes end it, and where paths meet only what they share survives.
//!
//! No older instance of a value can survive in this way where a newer one is asked for: the value's definition
//! dominates that place, so some path leads there on which the older one never existed.

use std::mem::discriminant;

use attributor_ir::{Id, IdVec};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::expression::Cell;
use crate::flow::{Cfg, Groups, Liveness, Worklist};
use crate::frame::Frame;
use crate::mir::{
    Address, Class, Cond, Fixed, Function, Inst, Label, Op, Reg, RegSet, Role, SiteKind, SlotKind, Trail, VReg,
};

/// Further facts are not noted, which keeps the work linear.
const MOST_FACTS: usize = 128;

/// An SSA value, or past those a number for whatever one instruction has copied.
type Name = u32;

/// Sorted.
#[derive(Clone, Default)]
pub struct Holdings(Vec<(Name, Cell)>);

impl Holdings {
    /// A cell for `value` that reads none of `unfit`, and if possible one that outlasts a call.
    pub fn find(&self, value: VReg, unfit: RegSet) -> Option<Cell> {
        let cells = self.cells_of(value.index() as Name).filter(|cell| !cell.reads(unfit));
        cells.min_by_key(|cell| cell.reads(RegSet::CALLER_SAVED))
    }

    /// The cells that hold what `reg` does.
    pub fn copies_of(&self, reg: Reg) -> impl Iterator<Item = Cell> {
        self.names_in(Cell::Reg(reg)).into_iter().flat_map(|name| self.cells_of(name))
    }

    fn cells_of(&self, name: Name) -> impl Iterator<Item = Cell> {
        let later = &self.0[self.0.partition_point(|fact| fact.0 < name)..];
        later.iter().take_while(move |fact| fact.0 == name).map(|fact| fact.1)
    }

    fn add(&mut self, name: Name, cell: Cell) {
        if let (Err(index), true) = (self.0.binary_search(&(name, cell)), self.0.len() < MOST_FACTS) {
            self.0.insert(index, (name, cell));
        }
    }

    fn names_in(&self, cell: Cell) -> SmallVec<[Name; 4]> {
        self.0.iter().filter(|fact| fact.1 == cell).map(|fact| fact.0).collect()
    }

    fn forget(&mut self, regs: RegSet) {
        self.0.retain(|fact| !fact.1.reads(regs));
    }
}

pub struct Tracker<'a> {
    function: &'a Function,
    trail: &'a Trail,
    /// The values that some variable is made of.
    wanted: FixedBitSet,
    /// The originals whose instructions also serve others.
    merged: FixedBitSet,
    spills: FxHashSet<Cell>,
    params: Groups<Label, Fixed>,
    on_entry: IdVec<Label, Option<Holdings>>,
}

impl<'a> Tracker<'a> {
    pub fn solve(function: &'a Function, trail: &'a Trail, cfg: &Cfg, frame: &Frame, wanted: FixedBitSet) -> Self {
        let spills = frame.placed.iter().filter(|&&slot| function.slots[slot].kind == SlotKind::Spill);
        let mut params = trail.params.clone();
        params.retain(|(_, param)| wanted.contains(param.value.id().index()));
        if !params.is_empty() {
            let liveness = Liveness::of(function, cfg);
            params.retain(|&(label, param)| liveness.live_in[label].contains(param.reg));
        }
        let mut tracker = Tracker {
            function,
            trail,
            merged: trail.merges.iter().flatten().filter_map(|tag| tag.index()).collect(),
            spills: spills.map(|&slot| frame.locate(slot)).map(|(base, at)| Cell::Stack(Some(base), at)).collect(),
            params: Groups::new(function.blocks.len(), &params),
            on_entry: IdVec::filled(None, function.blocks.len()),
            wanted,
        };
        let mut pending = Worklist::of((!tracker.wanted.is_clear()).then_some(0));
        while let Some(rank) = pending.pop() {
            let label = cfg.order[rank as usize];
            let exit = tracker.run(label, |_, _| {});
            for edge in &function.blocks[label].edges {
                let known = &mut tracker.on_entry[edge.target];
                let count = known.as_ref().map(|known| known.0.len());
                let known = known.get_or_insert_with(|| exit.clone());
                known.0.retain(|fact| exit.0.binary_search(fact).is_ok());
                if count != Some(known.0.len()) {
                    pending.insert(cfg.rank[edge.target]);
                }
            }
        }
        tracker
    }

    /// Visits each instruction of a block with what holds before it, and returns what holds after the last.
    pub fn run(&self, label: Label, mut visit: impl FnMut(usize, &Holdings)) -> Holdings {
        let (insts, mut state) = (&self.function.blocks[label].insts, self.on_entry[label].clone().unwrap_or_default());
        if self.wanted.is_clear() {
            (0..insts.len()).for_each(|index| visit(index, &state));
            return state;
        }
        self.params[label].iter().for_each(|&param| self.bind(&mut state, param));
        for (index, inst) in insts.iter().enumerate() {
            let (mut results, writes) = (SmallVec::<[Fixed; 2]>::new(), self.function.effects(inst).writes);
            self.for_each_value(inst, insts.get(index + 1), |fixed, role| match role {
                Role::Def => results.push(fixed),
                _ if inst.cond == Cond::Always => self.bind(&mut state, fixed),
                _ => {}
            });
            // A loop comes back to its start with its results written.
            let site = self.function.site_of(inst);
            if matches!(inst.op, Op::Atomic { .. }) || site.is_some_and(|site| site.kind == SiteKind::CompareSwap) {
                state.forget(writes);
            }
            visit(index, &state);
            self.step(&mut state, inst, writes);
            results.into_iter().for_each(|result| self.bind(&mut state, result));
        }
        state
    }

    /// Visits the SSA values that `inst` is known to read and to make, each with its register.
    pub fn for_each_value(&self, inst: &Inst, next: Option<&Inst>, mut visit: impl FnMut(Fixed, Role)) {
        let Some(index) = inst.tag.index().filter(|&index| !self.merged.contains(index)) else { return };
        let original = self.trail.originals[index].1;
        if let (Op::Site(site), Op::Site(_)) = (original, inst.op) {
            self.function.sites[site].inputs.iter().for_each(|&input| visit(input, Role::Use));
            return self.function.sites[site].outputs.iter().for_each(|&output| visit(output, Role::Def));
        }
        let (mut regs, mut values) = (SmallVec::<[Reg; 6]>::new(), SmallVec::<[_; 6]>::new());
        inst.op.for_each_reg(|reg, _| regs.push(reg));
        let (mut renamed, mut regs) = (original, regs.into_iter());
        renamed.for_each_reg_mut(|value, role| {
            let reg = regs.next().unwrap_or(*value);
            values.push((Fixed { value: std::mem::replace(value, reg), reg }, role));
        });
        let is_last = next.is_none_or(|next| next.tag.index() != Some(index));
        let is_alike = discriminant(&original) == discriminant(&inst.op) || matches!(original, Op::Select { .. });
        if renamed == inst.op {
            values.into_iter().for_each(|(fixed, role)| visit(fixed, role));
        } else if let (Some(value), Some(reg), true) = (original.result(), inst.op.result(), is_last && is_alike) {
            visit(Fixed { value, reg }, Role::Def);
        }
    }

    /// Notes that a register holds a value, and so do its copies.
    fn bind(&self, state: &mut Holdings, Fixed { value, reg }: Fixed) {
        let Some(name) = value.as_virtual().map(Id::index).filter(|&name| self.wanted.contains(name)) else { return };
        if state.0.binary_search(&(name as Name, Cell::Reg(reg))).is_err() {
            let copies: SmallVec<[_; 4]> = state.copies_of(reg).chain([Cell::Reg(reg)]).collect();
            copies.into_iter().for_each(|cell| state.add(name as Name, cell));
        }
    }

    fn step(&self, state: &mut Holdings, inst: &Inst, writes: RegSet) {
        let (moves, mut arriving) = (self.moves(inst), SmallVec::<[(Name, Cell); 8]>::new());
        for &[to, from] in moves.iter().filter(|_| inst.cond == Cond::Always) {
            if state.names_in(from).is_empty() {
                // Any number will do that nothing else has now.
                let count = self.trail.origins.len() as Name;
                state.add((count..).find(|&name| state.0.iter().all(|fact| fact.0 != name)).unwrap_or(count), from);
            }
            arriving.extend(state.names_in(from).into_iter().map(|name| (name, to)));
        }
        state.forget(writes);
        moves.iter().for_each(|&[to, _]| state.0.retain(|fact| fact.1 != to));
        arriving.into_iter().for_each(|(name, cell)| state.add(name, cell));
    }

    /// Where `inst` copies to, and from.
    fn moves(&self, inst: &Inst) -> SmallVec<[[Cell; 2]; 2]> {
        let (regs, base, offset): (SmallVec<[Reg; 2]>, _, _) = match inst.op {
            op if let Some((dst, src)) = op.as_copy() => return smallvec![[dst, src].map(Cell::Reg)],
            Op::Site(site) => {
                let site = &self.function.sites[site];
                let echo = site.outputs.first().zip(site.call().and_then(|call| call.echoes));
                return echo.map(|(result, argument)| [result.reg, argument].map(Cell::Reg)).into_iter().collect();
            }
            _ if self.spills.is_empty() => return SmallVec::new(),
            Op::Load { dst: reg, address: Address::Offset { base, offset }, .. }
            | Op::Store { src: reg, address: Address::Offset { base, offset }, .. } => (smallvec![reg], base, offset),
            Op::LoadPair { dst: regs, base, offset } | Op::StorePair { src: regs, base, offset } => {
                (regs.into(), base, offset)
            }
            Op::LoadMultiple { regs, base, .. } | Op::StoreMultiple { regs, base, .. } => {
                (regs.units().regs(Class::Core).collect(), base, 0)
            }
            _ => return SmallVec::new(),
        };
        let is_load = matches!(inst.op, Op::Load { .. } | Op::LoadPair { .. } | Op::LoadMultiple { .. });
        let words = regs.into_iter().zip((offset..).step_by(4));
        let words = words.map(|(reg, at)| (Cell::Reg(reg), Cell::Stack(Some(base), at)));
        let spilled = words.filter(|(_, slot)| self.spills.contains(slot));
        spilled.map(|(reg, slot)| if is_load { [reg, slot] } else { [slot, reg] }).collect()
    }
}
