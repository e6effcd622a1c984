//! Proves that a function's final code keeps its promises to its callers. It knows nothing of frames or allocation.
//!
//! Every path through the listing is followed, with each register holding what some register held on entry, an offset
//! from the entry's sp, or something unknown. Pushes and pops carry those values through the stack. On every way out,
//! sp must be back, the return address must be the one that was given, and every register outside the published mask
//! must have its own value again. At every call, sp must be aligned to eight bytes if its offset is known.
//!
//! A branch to a fragment is followed too, and nothing may read a register that such a branch has changed.
//!
//! A store is trusted not to hit a saved register: a program that overruns a local may do just that.

use attributor_ir::{GlobalId, Id, IdVec};

use crate::Error;
use crate::error::Result;
use crate::flow::Worklist;
use crate::mir::{
    Address, AluOp, Callee, Cond, Contract, DoubleRun, FragmentId, FrameKind, Inst, Label, Listing, Op, Operand, Phase,
    Reg, RegSet, Runtime, Symbol, SystemOp, Width,
};
use crate::plan::Plan;

type Verdict = Result<(), String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Value {
    /// What the unit with this index held on entry.
    Entry(u8),
    /// sp on entry, plus so many bytes.
    Stack(i32),
    Integer(u32),
    /// The way back from a fragment.
    Link,
    Unknown,
    /// What a branch to a fragment may have left.
    Lost,
}

#[derive(Clone, PartialEq)]
pub struct State {
    pub units: [Value; RegSet::UNIT_COUNT],
    /// The words that have been pushed, by their offsets from sp on entry.
    pub pushed: Vec<(i32, Value)>,
}

const SP: usize = Reg::SP.number() as usize;
const LR: usize = Reg::LR.number() as usize;
const RETURN_ADDRESS: Value = Value::Entry(LR as u8);

impl State {
    fn on_entry() -> State {
        let units = std::array::from_fn(|unit| if unit == SP { Value::Stack(0) } else { Value::Entry(unit as u8) });
        State { units, pushed: Vec::new() }
    }

    /// What holds after either of two paths, each of which may not exist.
    fn join(first: Option<State>, second: Option<State>) -> Option<State> {
        let (mut joined, other) = match (first, second) {
            (Some(first), Some(second)) => (first, second),
            (first, second) => return first.or(second),
        };
        for (own, other) in joined.units.iter_mut().zip(other.units) {
            *own = match (*own, other) {
                (Value::Lost, _) | (_, Value::Lost) => Value::Lost,
                _ if *own == other => other,
                _ => Value::Unknown,
            };
        }
        joined.pushed.retain(|word| other.pushed.contains(word));
        Some(joined)
    }

    pub fn core(&self, reg: Reg) -> Value {
        self.units[reg.number() as usize]
    }

    fn plus(&self, base: Reg, bytes: i32) -> Value {
        if let Value::Stack(offset) = self.core(base) {
            Value::Stack(offset.wrapping_add(bytes))
        } else {
            Value::Unknown
        }
    }

    fn forget(&mut self, regs: RegSet) {
        regs.unit_indices().for_each(|unit| self.units[unit] = Value::Unknown);
    }

    fn overwrite(&mut self, address: Value, bytes: u32) {
        if let Value::Stack(start) = address {
            self.pushed.retain(|&(offset, _)| offset + 4 <= start || offset >= start.saturating_add_unsigned(bytes));
        }
    }

    /// Pushes `regs`, in `words` words.
    fn push(&mut self, regs: RegSet, words: u32) {
        self.units[SP] = self.plus(Reg::SP, -4 * words.cast_signed());
        self.overwrite(self.units[SP], 4 * words);
        if let Value::Stack(start) = self.units[SP] {
            self.pushed.extend((start..).step_by(4).zip(regs.unit_indices().map(|unit| self.units[unit])));
        }
    }

    /// What was pushed at `distance` from sp.
    fn word_at(&self, distance: i32) -> Value {
        let address = self.plus(Reg::SP, distance);
        let word = self.pushed.iter().find(|&&(offset, _)| Value::Stack(offset) == address);
        word.map_or(Value::Unknown, |&(_, value)| value)
    }

    fn pop(&mut self, regs: RegSet, words: u32) {
        for (distance, unit) in (0..).step_by(4).zip(regs.unit_indices()) {
            self.units[unit] = self.word_at(distance);
        }
        self.overwrite(self.units[SP], 4 * words);
        self.units[SP] = self.plus(Reg::SP, 4 * words.cast_signed());
    }

    /// Runs an operation that goes on to the next.
    fn run(&mut self, op: Op) {
        let words_of = |run: DoubleRun| 2 * u32::from(run.count);
        let mut result = None;
        match op {
            Op::Push(regs) => return self.push(regs.units(), regs.units().len()),
            Op::Pop(regs) => return self.pop(regs.units(), regs.units().len()),
            Op::FloatPush(run) => return self.push(run.units(), words_of(run)),
            Op::FloatPop(run) => return self.pop(run.units(), words_of(run)),
            Op::Mov { dst, src: Operand::Reg(src) } => result = Some((dst, self.core(src))),
            Op::Alu { op: op @ (AluOp::Add | AluOp::Sub), dst, lhs, rhs: Operand::Imm(amount) } => {
                let amount = if op == AluOp::Add { amount } else { amount.wrapping_neg() };
                result = Some((dst, self.plus(lhs, amount.cast_signed())));
            }
            // Thumb-1 moves sp far by a register, and restores lr through one.
            Op::Const { dst, value } => result = Some((dst, Value::Integer(value))),
            Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Reg(rhs) }
                if let Value::Integer(amount) = self.core(rhs) =>
            {
                result = Some((dst, self.plus(lhs, amount.cast_signed())));
            }
            Op::Load { width: Width::Word, dst, address: Address::Offset { base: Reg::SP, offset }, .. } => {
                result = Some((dst, self.word_at(offset)));
            }
            _ => {}
        }
        self.forget(op.written_regs());
        if let Some((dst, value)) = result {
            self.units[dst.number() as usize] = value;
        }
    }
}

/// `masks` has the published mask of each function.
pub fn check_promises(
    plan: &Plan,
    listing: &Listing,
    kind: FrameKind,
    masks: &IdVec<GlobalId, RegSet>,
    fragments: &IdVec<FragmentId, Listing>,
) -> Result<()> {
    let may_change = match kind {
        FrameKind::Naked => return Ok(()),
        FrameKind::Ordinary => masks[listing.function] & RegSet::CALLER_SAVED,
        // An exception has a link register of its own.
        FrameKind::Exception { .. } => Reg::LR.units(),
    };
    let kept = RegSet::of_target(&plan.target) - may_change - RegSet::of(&[Reg::SP, Reg::PC]);
    run(plan, listing, masks, fragments, kept, None)
}

/// Sees a listing, a position in it, and the state just before that.
type Observer<'a> = dyn FnMut(&Listing, usize, &State) + 'a;

/// Shows `observer` each instruction that `listing` runs or jumps to. The last state shown for one holds on every path.
pub fn trace(
    plan: &Plan,
    listing: &Listing,
    masks: &IdVec<GlobalId, RegSet>,
    fragments: &IdVec<FragmentId, Listing>,
    observer: &mut Observer,
) -> Result<()> {
    run(plan, listing, masks, fragments, RegSet::EMPTY, Some(observer))
}

fn run<'a>(
    plan: &'a Plan,
    listing: &'a Listing,
    masks: &'a IdVec<GlobalId, RegSet>,
    fragments: &'a IdVec<FragmentId, Listing>,
    kept: RegSet,
    observer: Option<&'a mut Observer<'a>>,
) -> Result<()> {
    let mut positions = IdVec::filled(None, listing.label_count);
    for (position, inst) in listing.code.iter().enumerate() {
        if let Op::Label(label) = inst.op {
            positions[label] = Some(position);
        }
    }
    let states = IdVec::filled(None, listing.label_count);
    let mut prover = Prover {
        plan,
        listing,
        masks,
        fragments,
        kept,
        positions,
        states,
        pending: Worklist::of([]),
        pad: None,
        returned: None,
        observer,
    };
    prover.prove().map_err(|fault| {
        tracing::debug!("the final code: {:#?}", listing.code);
        Error::new(format!("internal error: the final code is wrong: {fault}"))
    })
}

struct Prover<'a> {
    plan: &'a Plan<'a>,
    listing: &'a Listing,
    masks: &'a IdVec<GlobalId, RegSet>,
    fragments: &'a IdVec<FragmentId, Listing>,
    /// What callers count on.
    kept: RegSet,
    positions: IdVec<Label, Option<usize>>,
    states: IdVec<Label, Option<Box<State>>>,
    /// The labels whose states have changed, by position.
    pending: Worklist<(usize, Label)>,
    /// While a fragment is called: where that call unwinds to, and the state in which it returns.
    pad: Option<Label>,
    returned: Option<State>,
    observer: Option<&'a mut Observer<'a>>,
}

impl Prover<'_> {
    fn prove(&mut self) -> Verdict {
        let is_misplaced = |inst: &&Inst| !inst.op.phases().is_some_and(|phases| phases.contains(&Phase::Flattened));
        if let Some(inst) = self.listing.code.iter().find(is_misplaced) {
            return Err(format!("{:?} is left", inst.op));
        }
        self.follow(self.listing, 0, Some(State::on_entry()))?;
        // States only lose knowledge, so a fault that shows before the fixpoint is still there after it.
        while let Some((position, label)) = self.pending.pop() {
            self.follow(self.listing, position + 1, self.states[label].as_deref().cloned())?;
        }
        Ok(())
    }

    /// Follows the code from `start` to the next label.
    fn follow(&mut self, listing: &Listing, mut start: usize, mut state: Option<State>) -> Verdict {
        let code = &listing.code;
        while state.is_some() {
            let Some(&Inst { op, cond, .. }) = code.get(start) else { return Err("control runs off the end".into()) };
            if cond == Cond::Always {
                self.step(listing, start, op, &mut state)?;
                start += 1;
                continue;
            }
            // Neighbours that ask the same of the same flags run together or not at all.
            let mut otherwise = state.clone();
            while let Some(inst) = code.get(start).filter(|inst| inst.cond == cond || inst.cond == cond.inverse()) {
                self.step(listing, start, inst.op, if inst.cond == cond { &mut state } else { &mut otherwise })?;
                start += 1;
                if inst.writes_flags() {
                    break;
                }
            }
            state = State::join(state, otherwise);
        }
        Ok(())
    }

    /// Runs `op`. If control does not go on from there, `path` becomes nothing.
    fn step(&mut self, listing: &Listing, position: usize, op: Op, path: &mut Option<State>) -> Verdict {
        let (contract, Some(state)) = (listing.contract_at(position), &mut *path) else { return Ok(()) };
        self.observer.iter_mut().for_each(|observer| observer(listing, position, state));
        let lost = Inst::from(op).effects().reads & RegSet::of_units(|unit| state.units[unit] == Value::Lost);
        if !lost.is_empty() {
            return Err(format!("{lost} is read after a branch to a fragment has changed it"));
        }
        match (op, contract) {
            (Op::GotoIfZero { target, .. }, _) => return self.reach(target, state),
            (Op::Call { callee: Callee::Direct(Symbol::Fragment(fragment)), pad }, _) => {
                (state.units[LR], self.pad) = (Value::Link, pad);
                let observer = self.observer.take();
                self.enter(fragment, state.clone())?;
                (*path, self.observer) = (self.returned.take(), observer);
                return Ok(());
            }
            (Op::TailCall(Symbol::Fragment(fragment)), _) => self.enter(fragment, state.clone())?,
            (Op::Call { callee, pad }, _) => return self.call(callee, contract, pad, state),
            (Op::Asm(_), Some(Contract::Writes(regs))) => {
                state.forget(regs - Reg::SP.units());
                return Ok(());
            }
            (Op::Label(target) | Op::Goto(target), _) => self.reach(target, state)?,
            (Op::TableJump { table, .. }, _) => {
                listing.tables[table].iter().try_for_each(|&to| self.reach(to, state))?
            }
            (Op::JumpTo(_), None) => listing.address_taken.iter().try_for_each(|&(_, to)| self.reach(to, state))?,
            (Op::JumpTo(reg), Some(Contract::Returns)) => self.leave(state.core(reg), state)?,
            (Op::JumpTo(reg), _) => self.tail_call(Callee::Indirect(reg), contract, state)?,
            (Op::TailCall(symbol), _) => self.tail_call(Callee::Direct(symbol), contract, state)?,
            (Op::ExceptionReturn { .. }, _) => self.leave(state.core(Reg::LR), state)?,
            (Op::Pop(regs), _) if regs.units().contains(Reg::PC) => {
                state.run(op);
                self.leave(state.core(Reg::PC), state)?;
            }
            (Op::Unreachable | Op::System(SystemOp::Trap), _) => {}
            _ => {
                state.run(op);
                return Ok(());
            }
        }
        *path = None;
        Ok(())
    }

    fn enter(&mut self, fragment: FragmentId, mut state: State) -> Verdict {
        if !self.plan.sections.resolves(self.listing.function, Symbol::Fragment(fragment)) {
            state.units[Reg::IP.number() as usize] = Value::Lost;
        }
        self.follow(&self.fragments[fragment], 0, Some(state))
    }

    fn reach(&mut self, label: Label, state: &State) -> Verdict {
        let position = self.positions[label].ok_or_else(|| format!("label {} is missing", label.index()))?;
        let known = self.states[label].as_deref();
        let joined = State::join(known.cloned(), Some(state.clone()));
        if joined.as_ref() != known {
            self.states[label] = joined.map(Box::new);
            self.pending.insert((position, label));
        }
        Ok(())
    }

    /// What a branch to `callee` may change, on the way or there.
    fn clobbers_of(&self, callee: Callee, contract: Option<Contract>) -> RegSet {
        let Some(Contract::Calls { keeps, bodies }) = contract else { return RegSet::CALLER_SAVED };
        let veneer = Reg::IP.units();
        let clobbers = match callee {
            Callee::Indirect(_) if let Some(bodies) = bodies => {
                self.plan.indirect_calls.members(&bodies).fold(veneer, |all, callee| all | self.masks[callee])
            }
            Callee::Direct(Symbol::Global(callee)) if self.plan.interfaces[callee].has_own_mask => {
                let is_near = self.plan.sections.resolves_branch(self.listing.function, callee);
                self.masks[callee] | if is_near { RegSet::EMPTY } else { veneer }
            }
            Callee::Direct(Symbol::Runtime(helper @ Runtime::ReadThreadPointer))
                if !self.plan.own_helpers.contains(&helper) =>
            {
                Reg::R0.units() | veneer
            }
            Callee::Direct(_) | Callee::Indirect(_) => RegSet::CALLER_SAVED,
        };
        clobbers - keeps
    }

    fn call(&mut self, callee: Callee, contract: Option<Contract>, pad: Option<Label>, state: &mut State) -> Verdict {
        if let Value::Stack(offset) = state.units[SP] {
            if offset % 8 != 0 {
                return Err("a call is made with sp misaligned".into());
            }
            // The callee has the stack below sp.
            state.pushed.retain(|word| word.0 >= offset);
        }
        if let Some(pad) = pad {
            let mut unwound = state.clone();
            unwound.forget(RegSet::CALLER_SAVED);
            self.reach(pad, &unwound)?;
        }
        state.forget(self.clobbers_of(callee, contract) | Reg::LR.units());
        Ok(())
    }

    fn tail_call(&mut self, callee: Callee, contract: Option<Contract>, state: &mut State) -> Verdict {
        let destination = state.core(Reg::LR);
        if destination == Value::Link {
            self.call(callee, contract, self.pad, state)?;
        }
        state.forget(self.clobbers_of(callee, contract));
        self.leave(destination, state)
    }

    fn leave(&mut self, destination: Value, state: &State) -> Verdict {
        if destination == Value::Link {
            let returned = self.returned.insert(state.clone());
            returned.units[LR] = if state.units[LR] == Value::Link { Value::Lost } else { Value::Unknown };
            return Ok(());
        }
        if state.units[SP] != Value::Stack(0) {
            return Err("sp is not restored".into());
        }
        if destination != RETURN_ADDRESS {
            return Err("the return address is lost".into());
        }
        let changed = self.kept & RegSet::of_units(|unit| state.units[unit] != Value::Entry(unit as u8));
        if changed.is_empty() { Ok(()) } else { Err(format!("{changed} may change, outside the mask")) }
    }
}
