//! The fixpoint over the blocks of one routine.
//!
//! Each block is run from the join of the states that reach it, and what its last run has noted is what counts. Code
//! that is walked as a part of its caller has blocks of its own for each call.

use std::collections::BTreeSet;
use std::mem;

use rustc_hash::FxHashMap;

use super::relocation::Relocation;
use super::state::State;
use super::value::{Depth, Precision};
use super::{Behaviour, Event, Flow, Note, Trace, Trouble};
use crate::image::code::{Code, RoutineId, is_padding};
use crate::image::decode::{Cond, Inst, Op, Regs};

/// How often the state of a block may change before what still grows is given up.
const PATIENCE: u32 = 4;
/// The instructions that may be run for each that the routine has, and for any routine.
const STEPS_FOR_EACH: usize = 300;
const SPARE_STEPS: usize = 30_000;

/// The calls through which code is being walked. It is an index into [`Walk::inlined`], less one; 0 is for none.
pub type Within = usize;

/// A call whose callee is walked as a part of the caller.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inlined {
    pub within: Within,
    pub call: u32,
    pub returns_to: u32,
}

struct Block {
    state: State,
    changes: u32,
    found: Found,
}

/// What one run of a block has found.
#[derive(Default)]
pub struct Found {
    notes: Vec<Note>,
    deepest: u32,
    /// The first instruction at which the depth is unknown.
    dynamic_from: Option<u32>,
    pub behaviour: Behaviour,
    /// Whether it stores its return address outside the stack, as `setjmp` does.
    pub saves_context: bool,
    /// Whether it loads a stack pointer and a return address, as `longjmp` does.
    pub resumes_context: bool,
}

/// A jump to some of these addresses. Those that are reached on a deeper stack cannot be meant, so it waits for them.
pub struct Guess {
    pub within: Within,
    pub state: State,
    pub targets: Vec<u32>,
}

pub struct Walk<'a> {
    pub flow: &'a Flow<'a>,
    pub code: &'a Code<'a>,
    pub routine: RoutineId,
    pub behaviour_of: &'a dyn Fn(RoutineId) -> Behaviour,
    pub keeps_arguments: bool,
    pub has_landing_pads: bool,
    pub inlined: indexmap::IndexSet<Inlined>,
    pub guesses: Vec<Guess>,
    /// The addresses of instructions that the routine makes itself.
    pub own_labels: BTreeSet<u32>,
    /// The blocks that may jump to any of those.
    pub open_jumps: BTreeSet<(usize, Within)>,
    /// The state after the deepest call, from which an unwinder may enter a landing pad.
    pub deepest_call: Option<State>,
    blocks: FxHashMap<(usize, Within), Block>,
    pub pending: BTreeSet<(usize, Within)>,
    depths: FxHashMap<usize, Depth>,
    steps_left: usize,
    /// The block and the instruction that are being run.
    pub block: (usize, Within),
    pub inst: Inst,
    pub found: Found,
    /// Whether the routine uses the floating-point unit on any path.
    pub uses_floats: bool,
    pub relocation: Relocation,
}

impl<'a> Walk<'a> {
    pub fn new(flow: &'a Flow<'a>, routine: RoutineId, behaviour_of: &'a dyn Fn(RoutineId) -> Behaviour) -> Self {
        let start = flow.code.routines[routine].extent.start & !1;
        let own = flow.code.indexes_in(&flow.code.routines[routine].extent);
        Self {
            flow,
            code: flow.code,
            routine,
            behaviour_of,
            keeps_arguments: false,
            has_landing_pads: flow.with_handlers.as_ref().is_none_or(|all| all.contains(&start)),
            inlined: Default::default(),
            guesses: Vec::new(),
            own_labels: BTreeSet::new(),
            open_jumps: BTreeSet::new(),
            deepest_call: None,
            blocks: FxHashMap::default(),
            pending: BTreeSet::new(),
            depths: FxHashMap::default(),
            steps_left: SPARE_STEPS + STEPS_FOR_EACH * own.len(),
            block: (own.start, 0),
            inst: flow.code.insts[own.start],
            found: Found::default(),
            uses_floats: false,
            relocation: Relocation::default(),
        }
    }

    pub fn keeping_arguments(self) -> Self {
        Self { keeps_arguments: true, ..self }
    }

    pub fn finish(self) -> Trace {
        self.finish_from(State::on_entry())
    }

    pub fn finish_from(mut self, on_entry: State) -> Trace {
        self.enter(self.block.0, 0, on_entry);
        self.settle();
        if self.has_landing_pads {
            self.enter_landing_pads();
        }
        let entry = self.code.routines[self.routine].extent.start;
        let mut all = Found::default();
        if self.steps_left == 0 {
            tracing::debug!(function = self.code.name_of(self.routine), "too intricate to follow");
            all.notes.push(Note { address: entry, event: Event::Trouble(Trouble::TooIntricate) });
            all.behaviour = Behaviour::STANDARD;
        }
        let mut blocks: Vec<_> = self.blocks.into_iter().collect();
        blocks.sort_unstable_by_key(|&(key, _)| key);
        for (_, Block { found, .. }) in blocks {
            all.notes.extend(found.notes);
            all.dynamic_from = all.dynamic_from.or(found.dynamic_from);
            all.deepest = all.deepest.max(found.deepest);
            all.behaviour = all.behaviour.or(found.behaviour);
            all.saves_context |= found.saves_context;
            all.resumes_context |= found.resumes_context;
        }
        // No one instruction is to blame if a loop makes the stack grow.
        let is_blamed = all.notes.iter().any(|note| matches!(note.event, Event::Trouble(_)));
        let unblamed = all.dynamic_from.filter(|_| !is_blamed);
        all.notes.extend(unblamed.map(|address| Note { address, event: Event::Trouble(Trouble::DynamicSize) }));
        all.notes.extend(self.relocation.found_at().map(|address| Note { address, event: Event::MovesVectors }));
        // `setjmp` may use registers for a while, and load them again from its buffer.
        if all.saves_context {
            all.behaviour.clobbered.0 &= Regs::SCRATCH.0;
        }
        // A switch between coroutines comes back in the end.
        if all.saves_context && all.resumes_context {
            all.behaviour.returns = true;
            all.behaviour.clobbered.0 |= Regs::SCRATCH.0;
        }
        Trace { frame_bytes: all.deepest, uses_floats: self.uses_floats, behaviour: all.behaviour, notes: all.notes }
    }

    fn settle(&mut self) {
        while self.steps_left > 0 {
            if let Some(block) = self.pending.pop_first() {
                self.run(block);
            } else if let Some(deepest) = (0..self.guesses.len()).max_by_key(|&at| self.guesses[at].state.sp.bytes) {
                let guess = self.guesses.swap_remove(deepest);
                self.follow(guess);
            } else {
                break;
            }
        }
    }

    fn follow(&mut self, Guess { within, state, targets }: Guess) {
        for index in targets.into_iter().filter_map(|target| self.code.index_of(target)) {
            let known = self.depths.get(&index).and_then(|depth| depth.exact());
            if known.zip(state.sp.exact()).is_none_or(|(known, own)| known <= own) {
                let mut state = state.clone();
                let within = self.after_leaving(within, self.code.insts[index].address, &mut state);
                self.enter(index, within, state);
            }
        }
    }

    /// Only the unwinder's tables lead to a landing pad, so each stretch that is not reached is taken for one.
    fn enter_landing_pads(&mut self) {
        for index in self.code.indexes_in(&self.code.routines[self.routine].extent) {
            let Some(state) = self.deepest_call.as_ref().filter(|_| self.steps_left > 0) else { return };
            let inst = &self.code.insts[index];
            if !self.depths.contains_key(&index) && !is_padding(inst) && inst.op != Op::Trap {
                self.enter(index, 0, state.clone());
                self.settle();
            }
        }
    }

    /// Lets `state` reach the block that starts with the instruction at `index`.
    pub fn enter(&mut self, index: usize, within: Within, state: State) {
        self.steps_left = self.steps_left.saturating_sub(1);
        let has_changed = match self.blocks.get_mut(&(index, within)) {
            Some(block) => {
                let has_changed = block.state.join(&state, block.changes >= PATIENCE, self.code);
                // Many paths may meet before the block is run once.
                block.changes += u32::from(has_changed && !self.pending.contains(&(index, within)));
                has_changed
            }
            None => self.blocks.insert((index, within), Block { state, changes: 0, found: Found::default() }).is_none(),
        };
        if has_changed {
            self.pending.insert((index, within));
        }
    }

    /// Runs conditional instructions on two paths, for as long as they test the same flags in the same way.
    fn run(&mut self, block: (usize, Within)) {
        (self.block, self.inst) = (block, self.code.insts[block.0]);
        let sp = self.blocks[&block].state.sp;
        if sp.precision != Precision::Lost {
            self.reach(sp);
        }
        let mut paths = vec![(Cond::ALWAYS, self.blocks[&block].state.clone())];
        for index in block.0.. {
            let inst = self.code.insts[index];
            self.inst = inst;
            self.steps_left = self.steps_left.saturating_sub(1);
            // Thumb needs a second `it` for a fifth instruction, which may be the rest of an epilogue.
            let stay_apart = match (&paths[..], inst.cond) {
                ([(cond, first), (_, second)], Cond::ALWAYS) => *cond != Cond::ALWAYS && first.sp != second.sp,
                (_, Cond::ALWAYS) => false,
                _ => paths.iter().all(|path| path.0 == inst.cond || path.0 == inst.cond.inverse()),
            };
            if !stay_apart {
                self.split(&mut paths, inst.cond);
            }
            paths.retain_mut(|(cond, state)| {
                self.depths.insert(index, state.sp);
                *cond != inst.cond && inst.cond != Cond::ALWAYS || self.execute(state)
            });
            if inst.sets_flags || matches!(inst.op, Op::Call(_) | Op::CallThrough(_) | Op::System | Op::Unknown) {
                paths.iter_mut().for_each(|path| path.0 = Cond::ALWAYS);
            }
            let goes_on = self.code.insts.get(index + 1).is_some_and(|next| next.address == inst.next())
                && !self.code.block_starts.contains(index + 1);
            if !goes_on || paths.is_empty() {
                break;
            }
        }
        paths.into_iter().for_each(|(_, state)| self.fall_through(state));
        let found = mem::take(&mut self.found);
        self.blocks.entry(block).and_modify(|block| block.found = found);
    }

    /// Leaves one path for each outcome of `cond`.
    fn split(&self, paths: &mut Vec<(Cond, State)>, cond: Cond) {
        if let [(_, first), (_, second)] = &mut paths[..] {
            first.join(second, false, self.code);
        }
        paths.truncate(1);
        paths[0].0 = cond;
        if cond != Cond::ALWAYS {
            paths.push((cond.inverse(), paths[0].1.clone()));
            paths.iter_mut().for_each(|(cond, state)| state.assume(*cond));
        }
    }

    /// The current instruction, or the routine's call of the code in which that lies.
    pub fn own_address(&self) -> u32 {
        self.calls_around(self.block.1).last().map_or(self.inst.address, |outermost| outermost.call)
    }

    pub fn note(&mut self, event: Event) {
        self.found.notes.push(Note { address: self.own_address(), event });
    }

    pub fn note_trouble(&mut self, trouble: Trouble) {
        self.note(Event::Trouble(trouble));
    }

    /// Counts the stack as being in use down to `sp`.
    pub fn reach(&mut self, sp: Depth) {
        self.found.deepest = self.found.deepest.max(sp.held());
        match sp.precision {
            Precision::Dynamic => self.found.dynamic_from = self.found.dynamic_from.or(Some(self.inst.address)),
            Precision::Lost => self.note_trouble(Trouble::SwitchesStack),
            _ => {}
        }
    }

    /// The calls through which `within` was reached, from the innermost to the outermost.
    pub fn calls_around(&self, within: Within) -> impl Iterator<Item = Inlined> {
        let call_of = |within: Within| Some(self.inlined[within.checked_sub(1)?]);
        std::iter::successors(call_of(within), move |call| call_of(call.within))
    }
}
