//! The registers and the stack at one point of a routine.
//!
//! A word on the stack is forgotten at any call or store that could reach it, unless it saves a register: correct code
//! has no pointer to such a word.

use std::ops::Range;

use super::value::{Depth, Precision, Value};
use crate::image::code::Code;
use crate::image::decode::{Alu, Cond, LR, Operand, PC, Reg, Regs, SP, Width};

/// The most words of the stack to keep track of, beside the saved registers.
const MOST_SLOTS: usize = 48;
const FRAME_POINTERS: [Reg; 2] = [7, 11];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// Those of the stack pointer and the program counter mean nothing.
    regs: [Value; 16],
    pub sp: Depth,
    slots: Vec<Slot>,
    /// Whether an address on the stack has been stored elsewhere or passed on, so that a handler or a task may write there.
    is_shared: bool,
    /// The register and the number that the flags compare.
    pub compared: Option<(Reg, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Slot {
    depth: i32,
    value: Value,
    is_saved_register: bool,
}

impl State {
    pub fn on_entry() -> Self {
        let regs = std::array::from_fn(|reg| Value::Entry(reg as Reg));
        Self { regs, sp: Depth::ENTRY, slots: Vec::new(), is_shared: false, compared: None }
    }

    pub fn get(&self, reg: Reg) -> Value {
        match reg {
            SP if self.sp.precision == Precision::Lost => Value::UNKNOWN,
            SP => Value::Stack(self.sp),
            PC => Value::COMPUTED,
            _ => self.regs[usize::from(reg)].clone(),
        }
    }

    pub fn operand(&self, operand: Operand) -> Value {
        match operand {
            Operand::Number(number) | Operand::Pc(number) => Value::Number(number),
            Operand::Reg(reg, shift) => self.get(reg).shifted_left(shift.into()),
            Operand::Unknown => Value::COMPUTED,
        }
    }

    pub fn compute(&self, op: Alu, left: Operand, right: Operand, code: &Code<'_>) -> Value {
        let values = [self.operand(left), self.operand(right)];
        let result = Value::compute(op, &values[0], &values[1]);
        if op != Alu::Add || result != Value::COMPUTED {
            return result;
        }
        // An immediate is the offset of a field, even if code has that address.
        let base = |(operand, value): (Operand, &Value)| {
            let is_in_code = |&address: &u32| code.routine_around(address | 1).is_some();
            value.number().filter(|_| !matches!(operand, Operand::Number(_))).filter(is_in_code)
        };
        [left, right].into_iter().zip(&values).find_map(base).map_or(result, Value::Indexed)
    }

    /// `reg` is neither the stack pointer nor the program counter.
    pub fn set(&mut self, reg: Reg, value: Value) {
        self.regs[usize::from(reg)] = value;
        self.compared.take_if(|compared| compared.0 == reg);
    }

    pub fn set_sp(&mut self, sp: Depth) {
        self.sp = sp;
        self.slots.retain(|slot| sp.exact().is_none_or(|depth| slot.depth <= depth));
    }

    /// Learns from `cond` being true.
    pub fn assume(&mut self, cond: Cond) {
        let limit = match (self.compared, cond) {
            (Some((reg, number)), Cond::LOWER_OR_SAME) => (reg, number),
            (Some((reg, number @ 1..)), Cond::LOWER) => (reg, number - 1),
            _ => return,
        };
        let value = &mut self.regs[usize::from(limit.0)];
        *value = value.limited_to(limit.1);
    }

    pub fn load(&self, address: &Value, width: Width, code: &Code<'_>) -> Value {
        let Value::Stack(depth) = address else { return address.loaded(width, code) };
        self.slot_at(*depth, width).map_or(Value::UNKNOWN, |slot| slot.value.clone())
    }

    fn slot_at(&self, depth: Depth, width: Width) -> Option<&Slot> {
        self.slots.iter().find(|slot| Some(slot.depth) == depth.exact() && width == Width::Word)
    }

    /// What an instruction loads. Once the stack is shared, a handler may have changed a word since it was stored.
    pub fn reload(&self, address: &Value, width: Width, code: &Code<'_>) -> Value {
        let Value::Stack(depth) = address else { return address.loaded(width, code) };
        let is_safe = |slot: &&Slot| !self.is_shared || slot.is_saved_register || matches!(slot.value, Value::Stack(_));
        self.slot_at(*depth, width).filter(is_safe).map_or(Value::UNKNOWN, |slot| slot.value.clone())
    }

    /// Lets other code see `regs` and the arguments on the stack. It may keep an address that it finds there.
    pub fn share_arguments(&mut self, regs: Range<Reg>) {
        let in_regs = regs.filter(|reg| !FRAME_POINTERS.contains(reg)).map(|reg| &self.regs[usize::from(reg)]);
        let on_stack = self.slots.iter().filter(|slot| !slot.is_saved_register).map(|slot| &slot.value);
        self.is_shared |= in_regs.chain(on_stack).any(|value| matches!(value, Value::Stack(_)));
    }

    /// Stores the word in `reg`.
    pub fn store(&mut self, address: &Value, reg: Reg, is_push: bool) {
        let value = self.get(reg);
        self.overwrite(address, 4);
        self.is_shared |= matches!(value, Value::Stack(_)) && !matches!(address, Value::Stack(_));
        // Pushing r0 to r3 may only be a way to make room.
        let is_saved_register =
            matches!(value, Value::Entry(4..=11 | LR)) || is_push && (reg >= 4 || matches!(value, Value::Stack(_)));
        if let Value::Stack(Depth { bytes: depth, precision: Precision::Exact }) = *address
            && value != Value::UNKNOWN
            && self.slots.len() < MOST_SLOTS * if is_saved_register { 2 } else { 1 }
        {
            self.slots.push(Slot { depth, value, is_saved_register });
        }
    }

    /// Forgets what a store of `bytes` at `address` may change.
    pub fn overwrite(&mut self, address: &Value, bytes: u32) {
        match *address {
            Value::Stack(Depth { bytes: depth, precision: Precision::Exact }) => {
                let overlaps =
                    |slot: &Slot| (-3..i64::from(bytes)).contains(&(i64::from(depth) - i64::from(slot.depth)));
                self.slots.retain(|slot| !overlaps(slot));
            }
            // Only a variable's address can be a constant.
            Value::Number(_) => {}
            _ => self.slots.retain(|slot| slot.is_saved_register),
        }
    }

    pub fn after_call(&mut self, clobbered: Regs) {
        clobbered.iter().for_each(|reg| self.set(reg, Value::UNKNOWN));
        self.overwrite(&Value::UNKNOWN, 0);
        self.compared = None;
    }

    /// Those of r0 to r12 that may differ from what they were on entry.
    pub fn changed(&self) -> Regs {
        Regs::of((0..SP).filter(|&reg| self.regs[usize::from(reg)] != Value::Entry(reg)))
    }

    /// The word at this position among the arguments of a call that is about to be made.
    pub fn argument(&self, position: u32, code: &Code<'_>) -> Value {
        match position.checked_sub(4) {
            None => self.get(position as Reg),
            Some(word) => self.load(&self.get(SP).plus(word.wrapping_mul(4)), Width::Word, code),
        }
    }

    /// Also covers `other`. Whether that is a change.
    pub fn join(&mut self, other: &Self, widens: bool, code: &Code<'_>) -> bool {
        let mut has_changed = other.is_shared && !self.is_shared;
        self.is_shared |= other.is_shared;
        let mut join = |own: &mut Value, other: &Value| {
            if own != other {
                let joined = own.join(other, widens, code);
                has_changed |= joined != *own;
                *own = joined;
            }
        };
        self.regs.iter_mut().zip(&other.regs).for_each(|(own, other)| join(own, other));
        let kept =
            |state: &Self| (state.sp, state.compared, state.slots.iter().filter(|it| it.is_saved_register).count());
        let (before, slots_before) = (kept(self), self.slots.len());
        self.slots.retain_mut(|own| {
            let Some(other) = other.slots.iter().find(|other| other.depth == own.depth) else { return false };
            join(&mut own.value, &other.value);
            own.is_saved_register &= other.is_saved_register;
            own.value != Value::UNKNOWN
        });
        self.sp = self.sp.join(other.sp, widens);
        self.compared.take_if(|&mut own| Some(own) != other.compared);
        has_changed || before != kept(self) || slots_before != self.slots.len()
    }
}
