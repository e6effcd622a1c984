//! Follows each routine's control flow, with the stack pointer as an abstract value.
//!
//! No calling convention is assumed of a direct call: the engine solves whether each routine returns, and which
//! registers it changes. One that does not return as a function does, such as a helper that pops its caller's frame or
//! picks a `switch`'s case, is walked as a part of each caller. So is outlined code.

mod execute;
mod loans;
mod relocation;
mod state;
mod transfer;
mod value;
mod walk;

use std::collections::BTreeSet;

use attributor::engine::{self, Attribute, Bounds, Context, MaySet, Options, Solver, Unit};
use attributor_ir::{Id, IdVec};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::loans::Consequences;
use self::loans::Loan;
pub use self::state::State;
use self::value::Source;
pub use self::value::Value;
use self::walk::Walk;
use super::code::{Code, RoutineId};
use super::decode::{Op, Reg, Regs};
use super::vectors::Vectors;

/// Through how many variables in a row an address outside the image is followed.
const MOST_HANDOVERS: usize = 2;

/// What a walk has found in one routine.
pub struct Trace {
    /// The most stack that it holds.
    pub frame_bytes: u32,
    pub uses_floats: bool,
    pub behaviour: Behaviour,
    pub notes: Vec<Note>,
}

impl Trace {
    /// Each way in which the address of `routine` may be handed on: as an argument, or else in some other way.
    pub fn handings_on(&self, routine: RoutineId) -> impl Iterator<Item = Option<(Callee, Reg)>> {
        self.notes.iter().filter_map(move |note| match note.event {
            Event::HandsOn { routine: Some(it), as_argument } if it == routine => Some(as_argument),
            Event::HandsOn { routine: None, .. } => Some(None),
            _ => None,
        })
    }

    /// The callees whose addresses it makes, if at all, only to call them: for a long call, or for many short ones.
    pub fn only_called(&self) -> FxHashSet<RoutineId> {
        let callee = |note: &Note| match note.event {
            Event::Call { callee: Callee::Routine(callee), .. } => Some(callee),
            _ => None,
        };
        let mut callees: FxHashSet<_> = self.notes.iter().filter_map(callee).collect();
        for note in &self.notes {
            match note.event {
                Event::HandsOn { routine: Some(routine), .. } => _ = callees.remove(&routine),
                Event::HandsOn { routine: None, .. } => callees.clear(),
                _ => {}
            }
        }
        callees
    }
}

/// What a call does to its caller.
#[derive(Clone, Copy, Debug, Default)]
pub struct Behaviour {
    pub returns: bool,
    /// Whether it may return with another stack pointer, or to another place.
    pub is_irregular: bool,
    pub clobbered: Regs,
    /// Whether its result may lead out of the image, or into the vector table.
    pub gives_outside: bool,
    pub gives_vectors: bool,
}

impl Behaviour {
    /// What the procedure call standard says of code that is not known.
    const STANDARD: Self = Self {
        returns: true,
        is_irregular: false,
        clobbered: Regs::SCRATCH,
        gives_outside: false,
        gives_vectors: false,
    };

    fn or(self, other: Self) -> Self {
        MaySet(MaySet::from(self).0 | MaySet::from(other).0).into()
    }
}

#[derive(Clone, Debug)]
pub struct Note {
    /// The routine's own instruction, or its call of the code in which the event lies.
    pub address: u32,
    pub event: Event,
}

#[derive(Clone, Debug)]
pub enum Event {
    Call {
        callee: Callee,
        /// Absent for a tail call.
        held_bytes: Option<u32>,
        /// Only from [`Flow::trace_with_arguments`].
        state: Option<Box<State>>,
    },
    Trouble(Trouble),
    /// It makes a number that is an address in the image, perhaps by reading the literal at another.
    Address {
        value: u32,
        literal: Option<u32>,
    },
    /// It stores, returns or passes the address of this routine, or else one that it has lost track of.
    HandsOn {
        routine: Option<RoutineId>,
        /// To whom, and in which register.
        as_argument: Option<(Callee, Reg)>,
    },
    /// It stores what may lead out of the image, or into the vector table, in the variable at this address.
    Keeps(u32, Value),
    /// It asks a handler for a service, with `svc`.
    CallsSupervisor,
    /// It is entered from the non-secure state.
    Gateway,
    /// It stores down to these many bytes below the process stack pointer.
    SavesContext(u32),
    /// It gives the processor another table of vectors.
    MovesVectors,
    /// It calls with a register that the callee could do harm with.
    Lends(Loan),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Routine(RoutineId),
    /// Whatever a pointer of the program's own holds.
    Pointer,
    /// An address that is computed, or is read from outside the image.
    Unknown,
    /// This address, where the image has no code.
    Outside(u32),
}

/// Why the frame is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trouble {
    DynamicSize,
    SwitchesStack,
    Unbalanced,
    UnknownInstruction,
    RunsIntoData,
    TooIntricate,
    Unserved,
}

pub struct Flow<'a> {
    code: &'a Code<'a>,
    vectors: Option<&'a Vectors>,
    /// The aligned words of data that may be addresses of instructions, in order.
    labels: Vec<u32>,
    /// The functions in which an unwinder may enter code that nothing branches to, if they are known.
    with_handlers: Option<FxHashSet<u32>>,
    /// By address, the variables that may lead out of the image or into the vector table.
    variables: FxHashMap<u32, Value>,
    /// The addresses of the words, constant or not, that may lead out of the image.
    words_leading_outside: BTreeSet<u32>,
}

impl<'a> Flow<'a> {
    pub fn new(code: &'a Code<'a>, vectors: Option<&'a Vectors>) -> Self {
        let is_code = |&word: &u32| code.index_of(word).or_else(|| code.index_of(word | 1)).is_some();
        let aligned = || code.words().filter(|(address, _)| address % 4 == 0);
        let leading_outside = aligned().filter(|&(_, word)| Value::Number(word).may_lead_outside(code));
        let mut labels: Vec<_> = aligned().map(|(_, word)| word).filter(is_code).collect();
        labels.sort_unstable();
        labels.dedup();
        Self {
            code,
            vectors,
            labels,
            with_handlers: code.elf.functions_with_handlers(),
            variables: FxHashMap::default(),
            words_leading_outside: leading_outside.map(|(address, _)| address).collect(),
        }
    }

    pub fn trace_all(&mut self) -> IdVec<RoutineId, Trace> {
        let mut traces = self.trace_once();
        for _ in 0..MOST_HANDOVERS {
            let known = self.variables.len();
            for note in traces.values().iter().flat_map(|trace| &trace.notes) {
                if let Event::Keeps(variable, value) = &note.event {
                    self.variables.entry(*variable).or_insert(value.clone());
                }
            }
            for variable in self.kept_by_setters(&traces) {
                self.variables.entry(variable).or_insert(Value::Unknown(Source::Outside));
            }
            if self.variables.len() == known {
                break;
            }
            self.words_leading_outside.extend(self.variables.keys());
            traces = self.trace_once();
        }
        traces
    }

    fn trace_once(&self) -> IdVec<RoutineId, Trace> {
        let solution = Solver::new(self, Options::default()).with(Behaves).solve();
        let behaviour_of = |callee: RoutineId| Behaviour::from(solution.get::<Behaves>(Unit::new(callee.index())));
        let trace = |index| Walk::new(self, RoutineId::new(index), &behaviour_of).finish();
        (0..self.code.routines.len()).into_par_iter().map(trace).collect::<Vec<_>>().into()
    }

    /// Walks `routine` again, and keeps the state at each call.
    pub fn trace_with_arguments(&self, routine: RoutineId, traces: &IdVec<RoutineId, Trace>) -> Trace {
        Walk::new(self, routine, &|callee| traces[callee].behaviour).keeping_arguments().finish()
    }

    /// The routines in which the branches and calls of `routine` end, and the one that it may fall into.
    fn neighbours(&self, routine: RoutineId) -> impl Iterator<Item = RoutineId> {
        let code = self.code;
        let insts = &code.insts[code.indexes_in(&code.routines[routine].extent)];
        let targets = insts.iter().filter_map(|inst| match inst.op {
            Op::Call(target) => Some(target),
            _ => inst.branch_target(),
        });
        let next = insts.last().filter(|last| !matches!(last.op, Op::Branch(_) | Op::JumpThrough(_)));
        targets.chain(next.map(|last| last.next())).filter_map(|target| code.routine_around(target))
    }
}

impl engine::Program for Flow<'_> {
    fn unit_count(&self) -> usize {
        self.code.routines.len()
    }

    fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
        let routine = RoutineId::new(unit.index());
        let through = |callee| self.code.routines[callee].is_fragment.then(|| self.neighbours(callee));
        let callees = self.neighbours(routine).flat_map(move |it| through(it).into_iter().flatten().chain([it]));
        callees.map(|callee| Unit::new(callee.index()))
    }
}

struct Behaves;

impl<'a> Attribute<Flow<'a>> for Behaves {
    const NAME: &'static str = "behaves";
    type Key = Unit;
    type State = MaySet;

    fn initial(&self, _: &Flow<'a>, _: Unit) -> Bounds<MaySet> {
        Bounds::new(MaySet(u64::MAX), MaySet(0))
    }

    fn update(&self, cx: &Context<'_, Flow<'a>>, unit: Unit) -> MaySet {
        let behaviour_of = |callee: RoutineId| cx.get::<Self>(Unit::new(callee.index())).into();
        Walk::new(cx.program(), RoutineId::new(unit.index()), &behaviour_of).finish().behaviour.into()
    }
}

impl From<Behaviour> for MaySet {
    fn from(it: Behaviour) -> Self {
        let flags = [it.returns, it.is_irregular, it.gives_outside, it.gives_vectors].into_iter().zip(16..);
        Self(flags.fold(it.clobbered.0.into(), |bits, (flag, bit)| bits | u64::from(flag) << bit))
    }
}

impl From<MaySet> for Behaviour {
    fn from(MaySet(bits): MaySet) -> Self {
        let [returns, is_irregular, gives_outside, gives_vectors] = [16, 17, 18, 19].map(|bit| bits >> bit & 1 != 0);
        Self { clobbered: Regs(bits as u16 & 0x1fff), returns, is_irregular, gives_outside, gives_vectors }
    }
}
