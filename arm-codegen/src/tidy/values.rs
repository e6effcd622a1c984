//! Follows which values registers, spill slots and flags hold, and drops what would only repeat that.
//!
//! Equal values get equal numbers. What all edges into a block agree on carries over, except around a loop. Operands
//! are also pointed at the original of a copy, which often leaves the copy dead or free to sink.

use attributor_ir::IdVec;
use rustc_hash::FxHashMap;

use crate::encode::is_available;
use crate::flow::Cfg;
use crate::mir::{
    Address, Class, CompareOp, Cond, Flags, Function, Inst, Label, Op, Operand, Reg, RegSet, Role, SlotId, SlotKind,
};
use crate::target::Isa;

/// The number of a value. A double register holds two.
type Number = u32;

const REMEMBERED_SLOTS: usize = 8;

#[derive(Clone, Copy)]
struct State {
    units: [Number; RegSet::UNIT_COUNT],
    /// For each core register, the number of the one that was last copied to it, or else its own.
    originals: [u8; 16],
    slots: [Option<(SlotId, Number)>; REMEMBERED_SLOTS],
    /// The operands of the `cmp` that made the flags.
    compared: Option<[Number; 2]>,
}

/// What the edges into a block have brought so far.
#[derive(Clone)]
struct Arrival {
    state: State,
    /// The units on which they differ.
    disputed: RegSet,
}

struct Tracker {
    state: State,
    next: Number,
    constants: FxHashMap<Op, Number>,
}

pub fn drop_repeats(function: &mut Function, cfg: &Cfg) {
    let mut tracker = Tracker { state: State::blank(), next: 0, constants: FxHashMap::default() };
    // A state is large, so only the blocks that are waiting have one.
    let mut arrivals = IdVec::<Label, Option<Box<Arrival>>>::filled(None, function.blocks.len());
    for &label in &cfg.order {
        tracker.enter(arrivals[label].take());
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        insts.retain_mut(|inst| tracker.step(function, inst));
        function.blocks[label].insts = insts;
        for (index, target) in (0..).zip(function.blocks[label].edges.iter().map(|edge| edge.target)) {
            if !cfg.predecessors(target).next_back().is_some_and(|latest| cfg.is_back_edge(latest, target)) {
                tracker.leave(function, label, index, &mut arrivals[target]);
            }
        }
    }
}

fn first_unit(reg: Reg) -> usize {
    reg.units().unit_indices().next().unwrap_or_default()
}

impl State {
    fn blank() -> State {
        let originals = std::array::from_fn(|number| number as u8);
        State { units: [0; RegSet::UNIT_COUNT], originals, slots: [None; REMEMBERED_SLOTS], compared: None }
    }

    fn value(&self, reg: Reg) -> Number {
        self.units[first_unit(reg)]
    }

    fn holds(&self, reg: Reg, value: Number) -> bool {
        reg.units().unit_indices().zip(value..).all(|(unit, value)| self.units[unit] == value)
    }

    fn set(&mut self, reg: Reg, value: Number) {
        reg.units().unit_indices().zip(value..).for_each(|(unit, value)| self.units[unit] = value);
    }

    fn holder(&self, class: Class, value: Number) -> Option<Reg> {
        RegSet::ALL.regs(class).find(|&reg| reg != Reg::SP && self.holds(reg, value))
    }
}

impl Tracker {
    /// Numbers for a new value, and for its second half.
    fn fresh(&mut self) -> Number {
        self.next += 2;
        self.next
    }

    fn forget(&mut self, regs: RegSet) {
        for unit in (regs & RegSet::ALL).unit_indices() {
            // The halves of a double that are made together get consecutive numbers.
            self.next += 1;
            self.state.units[unit] = self.next + 1;
        }
        if regs.intersects(RegSet::FLAGS) {
            self.state.compared = None;
        }
    }

    fn constant(&mut self, op: Op, class: Class) -> Number {
        let next = self.fresh();
        *self.constants.entry(op.with_result(Reg::physical(class, 0))).or_insert(next)
    }

    fn integer(&mut self, value: u32) -> Number {
        self.constant(Op::Const { dst: Reg::R0, value }, Class::Core)
    }

    fn enter(&mut self, arrival: Option<Box<Arrival>>) {
        match &arrival {
            Some(arrival) => self.state = arrival.state,
            None => self.state = State::blank(),
        }
        self.forget(arrival.map_or(RegSet::ALL, |arrival| arrival.disputed));
    }

    fn leave(&mut self, function: &Function, from: Label, edge: u32, arrival: &mut Option<Box<Arrival>>) {
        let Some(Arrival { state, disputed }) = arrival.as_deref_mut() else {
            let first = arrival.insert(Box::new(Arrival { state: self.state, disputed: RegSet::EMPTY }));
            return self.learn_from_branch(function, from, edge, &mut first.state);
        };
        let mut own = self.state;
        self.learn_from_branch(function, from, edge, &mut own);
        *disputed |= RegSet::of_units(|unit| state.units[unit] != own.units[unit]);
        state.slots.iter_mut().for_each(|slot| *slot = slot.filter(|_| own.slots.contains(slot)));
        state.compared = state.compared.filter(|_| state.compared == own.compared);
    }

    /// Along the edge on which a register equals an immediate, it holds that.
    fn learn_from_branch(&mut self, function: &Function, from: Label, edge: u32, state: &mut State) {
        if let [.., test, last] = &function.blocks[from].insts[..]
            && let (Op::Compare { op: CompareOp::Cmp, lhs, rhs: Operand::Imm(value) }, Cond::Always) =
                (test.op, test.cond)
            && matches!((last.op, edge), (Op::Branch(Cond::Eq), 0) | (Op::Branch(Cond::Ne), 1..))
        {
            let (old, new) = (state.value(lhs), self.integer(value));
            state.units.iter_mut().for_each(|unit| *unit = if *unit == old { new } else { *unit });
            state.slots.iter_mut().flatten().filter(|slot| slot.1 == old).for_each(|slot| slot.1 = new);
            state.compared = Some([new; 2]);
        }
    }

    /// Runs `inst`, which may be improved, and returns whether it is needed.
    fn step(&mut self, function: &Function, inst: &mut Inst) -> bool {
        let original = *inst;
        if self.use_originals(inst) && !is_available(*inst, function.isa) {
            *inst = original;
        }
        // In Thumb-1, comparing again is no dearer than a constant that keeps the flags.
        let is_constant = matches!(inst.op, Op::Const { .. } | Op::SlotAddress { .. });
        if function.spoils_flags(inst) || (is_constant && function.isa.is_thumb1()) {
            self.state.compared = None;
        }
        let is_spill = |slot: SlotId| function.slots[slot].kind == SlotKind::Spill;
        let (dst, value) = match inst.op {
            _ if inst.cond != Cond::Always || inst.flags == Flags::Set => return self.run(function, inst),
            op if let Some((dst, src)) = op.as_copy().filter(|&(dst, src)| dst != Reg::SP && src != Reg::SP) => {
                let value = self.state.value(src);
                if !self.state.holds(src, value) {
                    return self.run(function, inst);
                }
                if dst.class() == Class::Core && !self.state.holds(dst, value) {
                    self.state.originals[dst.number() as usize] = src.number() as u8;
                }
                (dst, value)
            }
            // This one moves with sp.
            Op::SlotAddress { slot: SlotId::OUTGOING, .. } => return self.run(function, inst),
            Op::Const { dst, .. }
            | Op::FloatConst { dst, .. }
            | Op::Address { dst, .. }
            | Op::SlotAddress { dst, .. } => {
                let value = self.constant(inst.op, dst.class());
                let is_as_short =
                    matches!(inst.op, Op::Const { value: ..256, .. } | Op::SlotAddress { .. }) && dst.is_low();
                if !is_as_short && let Some(src) = self.state.holder(dst.class(), value) {
                    inst.op = Op::copy(dst, src);
                }
                (dst, value)
            }
            Op::Load { dst, address: Address::Slot { slot, .. }, .. } if is_spill(slot) => {
                let known = self.state.slots.iter().flatten().find(|known| known.0 == slot).map(|known| known.1);
                if let Some(src) = known.and_then(|value| self.state.holder(dst.class(), value)) {
                    inst.op = Op::copy(dst, src);
                    return self.step(function, inst);
                }
                let value = known.unwrap_or_else(|| self.fresh());
                self.remember(slot, Some(value));
                (dst, value)
            }
            Op::Store { src, address: Address::Slot { slot, .. }, .. } if is_spill(slot) => {
                let value = Some(self.state.value(src)).filter(|&value| self.state.holds(src, value));
                let is_needed = value.is_none_or(|value| !self.state.slots.contains(&Some((slot, value))));
                self.remember(slot, value);
                return is_needed;
            }
            Op::Compare { op: CompareOp::Cmp, lhs, rhs: rhs @ (Operand::Imm(_) | Operand::Reg(_)) } => {
                let rhs = match rhs {
                    Operand::Reg(reg) => self.state.value(reg),
                    Operand::Imm(value) => self.integer(value),
                    _ => self.fresh(),
                };
                let operands = Some([self.state.value(lhs), rhs]);
                // A comparison with zero is better kept: it costs nothing in a `cbz`, and leaves the flags free.
                let is_free = matches!(inst.op, Op::Compare { rhs: Operand::Imm(0), .. })
                    && matches!(function.isa, Isa::Thumb | Isa::V8MBase);
                return std::mem::replace(&mut self.state.compared, operands) != operands || is_free;
            }
            _ => return self.run(function, inst),
        };
        let is_needed = !self.state.holds(dst, value);
        self.state.set(dst, value);
        is_needed
    }

    fn run(&mut self, function: &Function, inst: &Inst) -> bool {
        self.forget(function.effects(inst).writes);
        // After a second return from `setjmp`, a slot holds whatever was stored last.
        if function.needs.returns_twice && matches!(inst.op, Op::Site(_)) {
            self.state.slots = [None; REMEMBERED_SLOTS];
        }
        true
    }

    fn remember(&mut self, slot: SlotId, value: Option<Number>) {
        let slots = &mut self.state.slots;
        let stale = slots.iter().position(|known| known.is_some_and(|known| known.0 == slot));
        slots[..=stale.unwrap_or(REMEMBERED_SLOTS - 1)].rotate_right(1);
        slots[0] = value.map(|value| (slot, value));
    }

    /// Returns whether an operand has changed.
    fn use_originals(&self, inst: &mut Inst) -> bool {
        let mut has_changed = false;
        inst.op.for_each_reg_mut(|reg, role| {
            if role == Role::Use
                && reg.class() == Class::Core
                && let original = Reg::core(self.state.originals[reg.number() as usize].into())
                && self.state.value(original) == self.state.value(*reg)
                && (original.is_low() || !reg.is_low())
            {
                has_changed |= std::mem::replace(reg, original) != original;
            }
        });
        has_changed
    }
}
