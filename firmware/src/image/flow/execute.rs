//! What one instruction does to the state.

use super::state::State;
use super::value::{Precision, Source, Value};
use super::walk::Walk;
use super::{Callee, Event, Trouble};
use crate::image::decode::{Alu, Cond, LR, Op, Operand, PC, Place, Reg, Regs, SP, Width};

/// The upper byte of Thumb's `svc`.
const SVC: u32 = 0xdf;

/// How an instruction has come by the address that it jumps to.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    Register(Reg),
    Stack,
    /// Arithmetic, which stays in the same instruction set.
    Arithmetic,
    Memory,
}

impl Walk<'_> {
    /// Runs the current instruction. Whether control goes on to the next with `state`.
    pub(super) fn execute(&mut self, state: &mut State) -> bool {
        let inst = self.inst;
        self.uses_floats |= inst.is_float;
        state.compared.take_if(|_| inst.sets_flags);
        match inst.op {
            Op::Other(writes) => self.write_all(state, writes),
            Op::Alu { op, to, left, right } => self.compute(state, op, to, left, right),
            Op::Compare(reg, right) => {
                state.compared = state.operand(right).number().filter(|_| reg < SP || reg == LR).map(|it| (reg, it));
                true
            }
            Op::Single { is_load, reg, second, width, at } => {
                self.transfer_data(state, is_load, [reg].into_iter().chain(second), width, at)
            }
            Op::Multiple { is_load, regs, at } => self.transfer_data(state, is_load, regs.iter(), Width::Word, at),
            Op::Access { at, stored, writes } => self.access(state, at, stored.into()) && self.write_all(state, writes),
            Op::Branch(target) => {
                self.branch(target, state.clone());
                false
            }
            Op::Fork { target, writes } => {
                self.write_all(state, writes);
                self.branch(target, state.clone());
                true
            }
            Op::Call(target) => self.call(&Value::Number(target), state),
            Op::CallThrough(reg) => self.call(&state.get(reg), state),
            Op::JumpThrough(operand) => {
                let via = if let Operand::Reg(reg, _) = operand { Via::Register(reg) } else { Via::Memory };
                self.jump(state.operand(operand), via, state.clone());
                false
            }
            Op::TableBranch { width, at } => {
                let offset = state.load(&self.address_of(at, state), width, self.code).shifted_left(1);
                let target = if offset.numbers().is_some() { offset.plus(inst.next()) } else { Value::COMPUTED };
                self.jump(target, Via::Arithmetic, state.clone());
                false
            }
            Op::ReturnFromException => {
                self.found.behaviour.returns = true;
                self.found.behaviour.clobbered = Regs(0x1fff);
                false
            }
            Op::System => {
                if inst.size == 2 && self.code.elf.read(inst.address & !1, 2).is_some_and(|bits| bits >> 8 == SVC) {
                    self.note(Event::CallsSupervisor);
                }
                (0..4).for_each(|reg| self.note_handed_on(&state.get(reg), None));
                state.share_arguments(0..4);
                state.after_call(Regs::of([0, 1, 2, 3, 12]));
                true
            }
            Op::Gateway => {
                self.note(Event::Gateway);
                true
            }
            Op::Trap => false,
            Op::ReadProcessStack(reg) => self.write(state, reg, Value::Process(0), Via::Memory),
            Op::WriteMainStack(reg) => self.write(state, SP, state.get(reg), Via::Memory),
            Op::Unknown => {
                self.note_trouble(Trouble::UnknownInstruction);
                state.after_call(Regs::of([0, 1, 2, 3, 12]));
                true
            }
        }
    }

    fn compute(&mut self, state: &mut State, op: Alu, to: Reg, left: Operand, right: Operand) -> bool {
        let value = self.calculate(state, op, left, right);
        // No linker puts a whole address into one immediate.
        if matches!(op, Alu::Add | Alu::Subtract | Alu::Or | Alu::MoveTop) && to != PC {
            self.note_addresses(&value, None);
        }
        let via = if (op, right) == (Alu::Move, Operand::Reg(LR, 0)) { Via::Register(LR) } else { Via::Arithmetic };
        let is_thumb = self.inst.address & 1 != 0;
        let value = match value {
            // `mov lr, pc`, before a jump.
            Value::Number(address) if to == LR && right == Operand::Pc(address) => {
                Value::Number(address | u32::from(is_thumb))
            }
            _ if to == PC && is_thumb && value.numbers().is_some() => match value {
                Value::Range { low, .. } => value.plus(!low & 1),
                _ => Value::compute(Alu::Or, &value, &Value::Number(1)),
            },
            _ => value,
        };
        self.write(state, to, value, via)
    }

    fn note_addresses(&mut self, value: &Value, literal: Option<u32>) {
        let numbers = if matches!(value, Value::Number(_) | Value::OneOf(_)) { value.numbers() } else { None };
        for value in numbers.into_iter().flatten().filter(|&it| self.code.is_address(it)) {
            self.note(Event::Address { value, literal });
            let is_label = self.code.routines[self.routine].extent.contains(&(value | self.inst.address & 1));
            if is_label && self.own_labels.insert(value) {
                self.pending.extend(&self.open_jumps);
            }
        }
    }

    fn write_all(&mut self, state: &mut State, regs: Regs) -> bool {
        regs.iter().all(|reg| self.write(state, reg, Value::COMPUTED, Via::Arithmetic))
    }

    /// Whether control goes on.
    fn write(&mut self, state: &mut State, reg: Reg, value: Value, via: Via) -> bool {
        match reg {
            SP => return self.write_sp(state, &value),
            PC => self.jump(value, via, state.clone()),
            _ => state.set(reg, value),
        }
        reg != PC
    }

    /// Whether control goes on.
    fn write_sp(&mut self, state: &mut State, value: &Value) -> bool {
        let before = state.sp;
        let sp = match *value {
            Value::Stack(sp) => sp,
            // Starting the main stack afresh only frees some of it.
            Value::Number(top) if self.flow.vectors.is_some_and(|vectors| vectors.initial_sp == top) => return true,
            // This is harmless if the stack is not used, as in `longjmp`.
            Value::Unknown(Source::Program) => {
                state.sp = before.at_best(Precision::Lost);
                return true;
            }
            _ => {
                self.note_trouble(Trouble::SwitchesStack);
                state.sp = before.at_best(Precision::Dynamic);
                return true;
            }
        };
        let is_constant_step = matches!(
            self.inst.op,
            Op::Alu { left: Operand::Reg(SP, _), right: Operand::Number(_), .. }
                | Op::Single { .. }
                | Op::Multiple { .. }
        );
        if sp.precision == Precision::Dynamic && !(is_constant_step && before.precision == Precision::Dynamic) {
            self.note_trouble(Trouble::DynamicSize);
        }
        self.reach(sp);
        state.set_sp(sp);
        if sp.bytes < 0 && sp.precision <= Precision::AtMost {
            self.leave_irregularly();
            return false;
        }
        true
    }

    fn address_of(&self, at: Place, state: &State) -> Value {
        self.calculate(state, Alu::Add, at.base, at.offset)
    }

    fn calculate(&self, state: &State, op: Alu, left: Operand, right: Operand) -> Value {
        let value = state.compute(op, left, right, self.code);
        let is_indexed = op == Alu::Add && matches!(value, Value::COMPUTED | Value::Indexed(_) | Value::Range { .. });
        if is_indexed && [left, right].into_iter().any(|it| self.is_in_writable_table(state, it)) {
            return Value::Vector(None);
        }
        value
    }

    /// Whether control goes on.
    fn write_back(&mut self, state: &mut State, at: Place, value: Option<Value>) -> bool {
        match (at.base, value) {
            (Operand::Reg(SP, _), Some(_)) if state.sp.precision == Precision::Lost => {
                self.reach(state.sp);
                true
            }
            (Operand::Reg(base, _), Some(value)) => self.write(state, base, value, Via::Memory),
            _ => true,
        }
    }

    fn stepped(&self, at: Place, state: &State) -> Option<Value> {
        at.step.map(|step| state.compute(Alu::Add, at.base, step, self.code))
    }

    fn access(&mut self, state: &mut State, at: Place, stored: u32) -> bool {
        let address = self.address_of(at, state);
        // The descriptions of kernels count the floating-point registers, which only some tasks have.
        if matches!(address, Value::Process(_)) && self.inst.cond != Cond::ALWAYS {
            return true;
        } else if stored > 0 {
            // Which register `strex` or `stl` stores is not decoded.
            if !self.inst.is_float {
                (0..SP).chain([LR]).for_each(|reg| self.note_handed_on(&state.get(reg), None));
                state.share_arguments(0..SP);
            }
            self.note_store(&address, state);
            state.overwrite(&address, stored);
        }
        self.write_back(state, at, self.stepped(at, state))
    }

    fn transfer_data(
        &mut self,
        state: &mut State,
        is_load: bool,
        regs: impl Iterator<Item = Reg>,
        width: Width,
        at: Place,
    ) -> bool {
        let (start, stepped) = (self.address_of(at, state), self.stepped(at, state));
        let is_on_stack = at.base == Operand::Reg(SP, 0);
        let words = regs.zip((0..).map(|word| start.plus(4 * word)));
        if !is_load {
            self.note_store(&start, state);
            words.for_each(|(reg, address)| self.store(state, &address, reg, width, is_on_stack && stepped.is_some()));
            return self.write_back(state, at, stepped);
        }
        self.watch_indexed_load(state, at, width);
        let mut loaded = Vec::new();
        for (reg, address) in words {
            let value = self.load(state, &address, width);
            if matches!(at.base, Operand::Pc(_)) {
                self.note_addresses(&value, address.number());
            }
            loaded.push((reg, value));
        }
        let via = if matches!(start, Value::Stack(_)) || is_on_stack { Via::Stack } else { Via::Memory };
        self.write_back(state, at, stepped) && loaded.into_iter().all(|(reg, value)| self.write(state, reg, value, via))
    }

    fn load(&mut self, state: &State, address: &Value, width: Width) -> Value {
        let of_vectors = self.load_of_vectors(address).filter(|_| width == Width::Word);
        let kept = || self.flow.variables.get(&address.number()?).cloned();
        of_vectors.or_else(kept).unwrap_or_else(|| state.reload(address, width, self.code))
    }

    fn store(&mut self, state: &mut State, address: &Value, reg: Reg, width: Width, is_push: bool) {
        let value = state.get(reg);
        // A pointer that is not aligned is written in pieces.
        self.note_handed_on(&value, None);
        if width != Width::Word {
            return state.overwrite(address, width.bytes());
        }
        self.watch_store(address, &value);
        let variable = address.number().filter(|&it| self.code.elf.section_at(it).is_some_and(|it| it.is_writable));
        let kept = match value {
            Value::Vector(_) => Some(Value::Vector(None)),
            _ => value.may_lead_outside(self.code).then_some(Value::Unknown(Source::Outside)),
        };
        if let Some((variable, kept)) = variable.zip(kept) {
            self.note(Event::Keeps(variable, kept));
        }
        self.found.saves_context |= value == Value::Entry(LR) && !matches!(address, Value::Stack(_));
        state.store(address, reg, is_push);
    }

    pub(super) fn note_handed_on(&mut self, value: &Value, as_argument: Option<(Callee, Reg)>) {
        let is_lost = matches!(value, Value::Unknown(Source::Mixed | Source::Anything));
        for routine in value.routines(self.code).map(Some).chain(is_lost.then_some(None)) {
            self.note(Event::HandsOn { routine, as_argument });
        }
    }

    /// Hand-written code may store below the stack pointer before it moves that.
    fn note_store(&mut self, address: &Value, state: &State) {
        match *address {
            Value::Stack(depth) if depth.exact().is_some() && state.sp.exact().is_some() => self.reach(depth),
            Value::Process(below) => self.note(Event::SavesContext(below)),
            _ => {}
        }
    }
}
