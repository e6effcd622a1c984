//! Where branches, calls, jumps and returns lead.

use std::ops::Range;

use super::execute::Via;
use super::loans::Loan;
use super::state::State;
use super::value::{Precision, Source, Value};
use super::walk::{Guess, Inlined, Walk, Within};
use super::{Behaviour, Callee, Event, Trouble};
use crate::image::code::{RoutineId, ends_flow, is_padding};
use crate::image::decode::{Cond, Inst, LR, Op, Operand, Reg, Regs, SP};
use crate::image::elf::Binding;

/// How many calls deep code is walked as a part of its caller.
const DEEPEST_INLINING: usize = 6;
/// The bytes of the longest function to be walked so. A longer one that is irregular has a gap instead.
const LONGEST_INLINED: usize = 512;
/// A jump to this address or above ends an exception on a Cortex-M.
const EXCEPTION_RETURN: u32 = 0xffff_ff00;

impl Walk<'_> {
    /// Goes on after the current instruction, where a block, a routine or the code ends.
    pub(super) fn fall_through(&mut self, state: State) {
        let (code, next) = (self.code, self.inst.next());
        let own = code.routine_around(self.inst.address).map(|routine| &code.routines[routine]);
        let sized = own.filter(|own| own.has_size);
        let is_dead_end = match (code.index_of(next), sized) {
            (None, _) => {
                // Compilers put nothing for `unreachable`, and nothing after a call that they know not to return.
                let rest = sized.map(|own| next..own.extent.end);
                let has_more_code = rest.as_ref().is_some_and(|rest| !code.indexes_in(rest).is_empty());
                let is_over = rest.is_some_and(|rest| rest.is_empty()) || code.has_literal_near(next);
                if !is_over && (has_more_code || !self.follows_call()) {
                    self.note_trouble(Trouble::RunsIntoData);
                    self.leave(&state, Behaviour::STANDARD.clobbered);
                }
                true
            }
            (_, Some(own)) if next >= own.extent.end => code.routine_after(next).is_some_and(|following| {
                // Hand-written code may go on into a shared tail, but a function would have nowhere to return to.
                let behaviour = (self.behaviour_of)(following);
                let is_a_function =
                    behaviour.returns && !behaviour.is_irregular || code.routines[following].is_fragment;
                let has_way_back = matches!(state.get(LR), Value::Entry(LR) | Value::Number(_));
                is_a_function && (!has_way_back || state.sp.bytes > 0 && self.follows_call())
            }),
            _ => false,
        };
        if !is_dead_end {
            self.branch(next, state);
        }
    }

    /// Whether the last instruction that did anything was a call.
    fn follows_call(&self) -> bool {
        let last = self.code.index_of(self.inst.address).unwrap_or_default();
        let before = self.code.insts[..=last].iter().rev().take(16).find(|inst| !is_padding(inst));
        before.is_some_and(|inst| matches!(inst.op, Op::Call(_) | Op::CallThrough(_) | Op::System))
    }

    /// The function at `entry`, unless there is none or it must be walked as a part of its caller.
    fn function_at(&self, entry: u32) -> Option<RoutineId> {
        let routine = self.code.routine_at(entry).filter(|&routine| !self.code.routines[routine].is_fragment)?;
        let is_short = self.code.routines[routine].extent.len() <= LONGEST_INLINED;
        (!is_short || !(self.behaviour_of)(routine).is_irregular).then_some(routine)
    }

    pub(super) fn branch(&mut self, target: u32, state: State) {
        self.branch_within(self.block.1, target, state);
    }

    fn branch_within(&mut self, within: Within, target: u32, state: State) {
        let is_a_loop = within == 0 && target == self.code.routines[self.routine].extent.start;
        match (self.function_at(target).filter(|_| !is_a_loop), self.code.index_of(target)) {
            (Some(function), _) => self.tail_call(Callee::Routine(function), state),
            (None, Some(index)) => self.enter(index, within, state),
            (None, None) => self.tail_call(Callee::Outside(target), state),
        }
    }

    /// Whether control goes on after the current instruction, with `state`.
    pub(super) fn call(&mut self, target: &Value, state: &mut State) -> bool {
        self.note_if_lost(target);
        let (before, mut after) = (state.clone(), None::<State>);
        for callee in self.callees(target) {
            let mut state = before.clone();
            let callee = match callee {
                Ok(callee) => callee,
                Err(index) => {
                    self.walk_into(index, state);
                    continue;
                }
            };
            if self.complete_call(callee, Some(state.sp.held()), &mut state) {
                after.iter_mut().for_each(|after| _ = after.join(&state, false, self.code));
                after.get_or_insert(state);
            }
        }
        after.map(|after| *state = after).is_some()
    }

    /// What a call of `target` reaches: each a callee, or the index of code to be walked as a part of the caller.
    fn callees(&self, target: &Value) -> Vec<Result<Callee, usize>> {
        let callee = |entry| match (self.function_at(entry), self.code.index_of(entry)) {
            (Some(function), _) => Ok(Callee::Routine(function)),
            (None, Some(index)) => Err(index),
            (None, None) => Ok(Callee::Outside(entry)),
        };
        match target {
            Value::Number(entry) => vec![callee(*entry)],
            Value::OneOf(entries) => {
                // The index of a table may be known less well than the compiler knew it, so that other data is read.
                let of_table = |&entry: &u32| match self.code.routine_at(entry) {
                    Some(_) => callee(entry),
                    None if entry == 0 => callee(entry),
                    None if entry & 1 == 1 && self.code.elf.section_at(entry).is_none() => callee(entry),
                    None => Ok(Callee::Pointer),
                };
                entries.iter().map(of_table).collect()
            }
            Value::Entry(_) | Value::Unknown(Source::Program | Source::Mixed) => vec![Ok(Callee::Pointer)],
            Value::Entries(entries) if entries.iter().any(|&entry| self.code.routine_at(entry).is_some()) => {
                vec![Ok(Callee::Pointer)]
            }
            _ => vec![Ok(Callee::Unknown)],
        }
    }

    /// Notes a call, and leaves `state` as it is afterwards. Whether there is an afterwards.
    fn complete_call(&mut self, callee: Callee, held_bytes: Option<u32>, state: &mut State) -> bool {
        self.reach(state.sp);
        // A null pointer is tested before it is called, or is an undefined weak function.
        if callee != Callee::Outside(0) {
            self.note(Event::Call { callee, held_bytes, state: self.keeps_arguments.then(|| Box::new(state.clone())) });
        }
        let through = match self.inst.op {
            Op::CallThrough(reg) | Op::JumpThrough(Operand::Reg(reg, _)) => Some(reg),
            _ => None,
        };
        let arguments = if let Callee::Routine(routine) = callee { self.registers_of(routine, 4) } else { 0..4 };
        self.watch_call(callee, state);
        for reg in (0..4).filter(|_| matches!(callee, Callee::Routine(_))) {
            if let Some(lent) = self.flow.way_outside(state, reg) {
                self.note(Event::Lends(Loan { callee, reg, lent }));
            }
        }
        state.share_arguments(arguments.clone());
        for reg in arguments.filter(|&reg| Some(reg) != through || !matches!(callee, Callee::Routine(_))) {
            self.note_handed_on(&state.get(reg), Some((callee, reg)));
        }
        let behaviour =
            if let Callee::Routine(routine) = callee { (self.behaviour_of)(routine) } else { Behaviour::STANDARD };
        state.after_call(Regs(behaviour.clobbered.0 | 1 << LR));
        if behaviour.gives_outside {
            state.set(0, Value::Unknown(Source::Outside));
        } else if behaviour.gives_vectors {
            state.set(0, Value::Vector(None));
        }
        if self.has_landing_pads && self.block.1 == 0 && held_bytes.is_some() {
            let mut unwound = state.clone();
            unwound.after_call(Regs::SCRATCH);
            match &mut self.deepest_call {
                Some(deepest) if deepest.sp.bytes == state.sp.bytes => _ = deepest.join(&unwound, false, self.code),
                Some(deepest) if deepest.sp.bytes > state.sp.bytes => {}
                _ => self.deepest_call = Some(unwound),
            }
        }
        behaviour.returns
    }

    /// The registers that may carry values to or from `routine`. A local one may have a convention of its own.
    fn registers_of(&self, routine: RoutineId, usual: Reg) -> Range<Reg> {
        0..if self.code.symbols_of(routine).all(|symbol| symbol.binding == Binding::Local) { SP } else { usual }
    }

    fn walk_into(&mut self, index: usize, mut state: State) {
        let (call, within, target) = (self.inst.address, self.block.1, self.code.insts[index].address);
        state.set(LR, Value::Number(self.inst.next()));
        // Within a routine, `bl` may also be a far branch, which never returns.
        let is_local = self.code.routine_at(target).is_none()
            && self.code.routine_around(call).is_some_and(|own| self.code.routines[own].extent.contains(&target));
        if is_local {
            self.enter(index, within, state);
        } else if self.calls_around(within).count() < DEEPEST_INLINING {
            let (inner, _) = self.inlined.insert_full(Inlined { within, call, returns_to: self.inst.next() });
            self.enter(index, inner + 1, state);
        } else {
            self.note_trouble(Trouble::TooIntricate);
            state.after_call(Regs::SCRATCH);
            self.branch(self.inst.next(), state);
        }
    }

    /// Jumps to `callee`, which returns to wherever lr leads.
    fn tail_call(&mut self, callee: Callee, mut state: State) {
        let way_back = Some(state.get(LR)).filter(|it| matches!(it, Value::Number(_) | Value::OneOf(_)));
        let way_back = way_back.and_then(|addresses| addresses.numbers());
        let is_tail = state.sp.exact() == Some(0) && way_back.is_none();
        if self.complete_call(callee, (!is_tail).then_some(state.sp.held()), &mut state) {
            match way_back {
                Some(addresses) => addresses.into_iter().for_each(|address| self.return_to(address, state.clone())),
                None => self.leave(&state, Regs::default()),
            }
        }
    }

    /// Goes on after a call that was walked into, or that was made by hand.
    fn return_to(&mut self, address: u32, mut state: State) {
        let within = self.after_leaving(self.block.1, address, &mut state);
        let call = self.code.insts.partition_point(|inst| inst.address < address).checked_sub(1);
        match call.map(|index| self.code.insts[index]).filter(|call| call.next() == address) {
            _ if address >= EXCEPTION_RETURN => self.leave(&state, Regs::default()),
            Some(call) => {
                let (inst, outer) = (std::mem::replace(&mut self.inst, call), self.block.1);
                self.block.1 = within;
                // A routine that starts there would return to where it was entered from.
                state.set(LR, Value::UNKNOWN);
                self.fall_through(state);
                (self.inst, self.block.1) = (inst, outer);
            }
            None => {
                state.set(LR, Value::UNKNOWN);
                self.branch_within(within, address, state);
            }
        }
    }

    /// The calls that are still under way after a computed jump to `target`.
    pub(super) fn after_leaving(&self, within: Within, target: u32, state: &mut State) -> Within {
        let leads_back = |call: &Inlined| {
            target == call.returns_to || self.code.routine_around(target) == self.code.routine_around(call.call)
        };
        let Some(call) = self.calls_around(within).find(leads_back) else { return within };
        state.set(LR, Value::UNKNOWN);
        call.within
    }

    pub(super) fn jump(&mut self, target: Value, via: Via, mut state: State) {
        let is_returning = matches!(via, Via::Register(LR) | Via::Stack);
        self.note_if_lost(&target);
        match target {
            Value::Entry(LR) => self.leave(&state, Regs::default()),
            Value::Number(address) if is_returning && self.is_after_call(address) || address >= EXCEPTION_RETURN => {
                self.return_to(address, state);
            }
            Value::Number(address) => {
                let within = self.after_leaving(self.block.1, address, &mut state);
                self.branch_within(within, address, state);
            }
            Value::OneOf(ref addresses) if addresses.iter().all(|&it| it == 0 || self.code.index_of(it).is_some()) => {
                addresses.iter().for_each(|&address| self.jump(Value::Number(address), via, state.clone()));
            }
            Value::OneOf(_) if self.callees(&target).iter().all(|it| !matches!(it, Ok(Callee::Outside(1..)))) => {
                self.jump_through_pointer(via, state);
            }
            Value::Range { .. } | Value::Entries(_) => self.jump_by_table(target.numbers().unwrap_or_default(), state),
            Value::Indexed(base) => self.jump_by_table(self.landings_from(base), state),
            Value::Unknown(Source::Program | Source::Mixed) if state.sp.precision == Precision::Lost => {
                // `longjmp` goes back to where `setjmp` has returned before.
                let has_restored_registers = state.changed().0 & 0xf0 == 0xf0;
                self.found.resumes_context |= has_restored_registers;
                if !has_restored_registers {
                    self.tail_call(Callee::Pointer, state);
                }
            }
            // A handler that switches tasks loads the next one's way back.
            Value::Unknown(Source::Program | Source::Mixed) if via == Via::Register(LR) => {
                self.leave(&state, Regs::default())
            }
            Value::Unknown(Source::Program | Source::Mixed) if via == Via::Stack && state.sp.exact().is_none() => {
                self.leave(&state, Regs::SCRATCH);
            }
            Value::Entry(_) | Value::Unknown(Source::Program | Source::Mixed) => self.jump_through_pointer(via, state),
            _ => {
                // It may have been worked out from the return address.
                self.found.behaviour.is_irregular |= is_returning && self.block.1 == 0;
                self.tail_call(Callee::Unknown, state);
            }
        }
    }

    /// A pointer may then hold an address that the routine has made for its own use.
    fn note_if_lost(&mut self, target: &Value) {
        if matches!(target, Value::Unknown(Source::Mixed)) {
            self.note_handed_on(target, None);
        }
    }

    fn is_after_call(&self, address: u32) -> bool {
        let before = &self.code.insts[..self.code.insts.partition_point(|inst| inst.address < address)];
        before.last().is_some_and(|call| call.next() == address && matches!(call.op, Op::Call(_) | Op::CallThrough(_)))
    }

    /// The extents of the routines that are being walked.
    fn extents(&self) -> impl Iterator<Item = Range<u32>> {
        let addresses = self.calls_around(self.block.1).map(|call| call.call).chain([self.inst.address]);
        let routines = addresses.filter_map(|address| self.code.routine_around(address)).chain([self.routine]);
        routines.map(|routine| self.code.routines[routine].extent.clone())
    }

    /// Where a jump to `base` plus an unknown index may land: on one of a run of branches, or else anywhere after it.
    fn landings_from(&self, base: u32) -> Vec<u32> {
        let base = base | self.inst.address & 1;
        let Some(extent) = self.extents().find(|extent| extent.contains(&base)) else { return Vec::new() };
        let after = &self.code.insts[self.code.indexes_in(&(base..extent.end))];
        let branches = after.iter().take_while(|it| matches!(it.op, Op::Branch(_)) && it.cond == Cond::ALWAYS).count();
        let landings = if branches > 1 { &after[..after.len().min(branches + 1)] } else { after };
        // The run may go on after an entry of another kind. Nothing else leads there.
        let rest: Vec<_> = after[landings.len().saturating_sub(1)..].iter().filter(|inst| !is_padding(inst)).collect();
        let ends = |inst: &Inst| inst.cond == Cond::ALWAYS && ends_flow(inst) && !matches!(inst.op, Op::Call(_));
        let is_reached = |address| self.code.index_of(address).is_some_and(|it| self.code.block_starts.contains(it));
        let later = rest.windows(2).filter(|pair| ends(pair[0])).map(|pair| pair[1].address);
        landings.iter().map(|inst| inst.address).chain(later.filter(|&address| !is_reached(address))).collect()
    }

    fn jump_by_table(&mut self, mut targets: Vec<u32>, state: State) {
        let extents: Vec<_> = self.extents().collect();
        let is_own = |target: &u32| extents.iter().any(|extent| extent.contains(target));
        targets.retain(|&target| self.code.index_of(target).is_some());
        // The offsets of `tbb` and `tbh` lead to the end of the function where a case is unreachable.
        let is_relative = matches!(self.inst.op, Op::TableBranch { .. });
        let (own, mut others): (Vec<_>, Vec<_>) = targets.into_iter().partition(is_own);
        others.retain(|&target| {
            !is_relative || !self.code.routines[self.routine].has_size || {
                self.code.routine_at(target).is_some_and(|it| self.code.routines[it].is_fragment)
            }
        });
        if own.is_empty() && others.is_empty() {
            return self.tail_call(Callee::Unknown, state);
        }
        others.into_iter().for_each(|target| self.branch(target, state.clone()));
        self.guesses.push(Guess { within: self.block.1, state, targets: own });
    }

    /// The pointer is to a function, or to a label whose address is taken: a case or the target of a computed `goto`.
    fn jump_through_pointer(&mut self, via: Via, state: State) {
        let (thumb_bit, labels) = (self.inst.address & 1, &self.flow.labels);
        let mut targets = Vec::new();
        for extent in self.extents() {
            let taken = labels[labels.partition_point(|&it| it <= extent.start)..].iter();
            let taken = taken.take_while(|&&label| label < extent.end).chain(&self.own_labels).copied();
            targets.extend(taken.map(|label| label | thumb_bit));
        }
        targets.retain(|&label| self.code.index_of(label).is_some() && self.code.routine_at(label).is_none());
        targets.sort_unstable();
        targets.dedup();
        self.open_jumps.insert(self.block);
        let may_be_a_call = state.get(LR).numbers().is_some() || state.sp.bytes == 0 && via != Via::Arithmetic;
        if may_be_a_call || targets.is_empty() {
            self.tail_call(Callee::Pointer, state.clone());
        }
        self.guesses.push(Guess { within: self.block.1, state, targets });
    }

    /// Returns to the routine's caller.
    fn leave(&mut self, state: &State, clobbered: Regs) {
        self.reach(state.sp);
        self.registers_of(self.routine, 2).for_each(|reg| self.note_handed_on(&state.get(reg), None));
        self.watch_handing_on(&state.get(0));
        self.found.behaviour.gives_outside |= state.get(0).may_lead_outside(self.code);
        self.found.behaviour.gives_vectors |= matches!(state.get(0), Value::Vector(_));
        let mut changed = state.changed();
        match state.sp.precision {
            Precision::Exact if state.sp.bytes != 0 => return self.leave_irregularly(),
            Precision::Exact => {}
            // The gap stands for whatever has become of the saved registers.
            precision => {
                changed = Regs::SCRATCH;
                if precision == Precision::AtMost {
                    self.note_trouble(Trouble::Unbalanced);
                }
            }
        }
        self.found.behaviour.returns = true;
        self.found.behaviour.clobbered.0 |= changed.0 | clobbered.0;
    }

    /// Only a walk from each caller can tell what happens next.
    pub(super) fn leave_irregularly(&mut self) {
        self.note_trouble(Trouble::Unbalanced);
        self.found.behaviour = Behaviour { is_irregular: true, ..Behaviour::STANDARD };
    }
}
