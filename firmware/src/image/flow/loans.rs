//! Finds what callees do with the few arguments that matter, by walking them again with the argument in its register.
//!
//! That also tells an argument from a value that is only left over.

use attributor_ir::IdVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::state::State;
use super::value::{Source, Value};
use super::walk::Walk;
use super::{Callee, Event, Flow, Note, Trace};
use crate::image::code::RoutineId;
use crate::image::decode::Reg;

/// How many calls deep a value is followed.
const DEEPEST: u32 = 200;

/// A value that is in a register at a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loan {
    pub(super) callee: Callee,
    pub(super) reg: Reg,
    pub(super) lent: Lent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lent {
    /// An address from which VTOR can be reached.
    Base(u32),
    /// An address in the vector table.
    Vector,
    /// What may lead out of the image, and the object in r0, in which a setter would keep it.
    Outside(Option<u32>),
    /// The address of an object that holds such a word.
    Holder(u32),
}

impl Lent {
    fn is_about_outside(self) -> bool {
        matches!(self, Self::Outside(_) | Self::Holder(_))
    }
}

/// What routines do, themselves or through callees.
#[derive(Default)]
pub struct Consequences {
    /// Each that may move the vectors, with the instruction to blame.
    pub move_vectors: Vec<(RoutineId, u32)>,
    /// For each that lets a callee jump out of the image, the call.
    pub call_outside: FxHashMap<RoutineId, u32>,
}

impl Flow<'_> {
    /// Pointers lead to the routines that are `taken`.
    pub fn consequences(&self, traces: &IdVec<RoutineId, Trace>, taken: &[RoutineId]) -> Consequences {
        let (mut search, mut all) = (Search::new(self, traces, taken), Consequences::default());
        for (routine, trace) in traces.iter() {
            let mut moves = None;
            for &Note { address, ref event } in &trace.notes {
                match *event {
                    Event::Lends(loan) if !search.is_misused(loan, DEEPEST) => {}
                    Event::Lends(loan) if loan.lent.is_about_outside() => _ = all.call_outside.insert(routine, address),
                    Event::Lends(_) | Event::MovesVectors => moves = moves.or(Some(address)),
                    _ => {}
                }
            }
            all.move_vectors.extend(moves.map(|address| (routine, address)));
        }
        all
    }

    /// The variables in which callees keep arguments that may lead out of the image.
    pub(super) fn kept_by_setters(&self, traces: &IdVec<RoutineId, Trace>) -> Vec<u32> {
        let mut search = Search::new(self, traces, &[]);
        for note in traces.values().iter().flat_map(|trace| &trace.notes) {
            if let Event::Lends(loan @ Loan { lent: Lent::Outside(_), .. }) = note.event {
                search.is_misused(loan, DEEPEST);
            }
        }
        search.kept
    }

    /// How a callee that gets `reg` of `state` could come to call something outside the image.
    pub(super) fn way_outside(&self, state: &State, reg: Reg) -> Option<Lent> {
        let (elf, value) = (&self.code.elf, state.get(reg));
        if value.may_lead_outside(self.code) {
            let is_variable = |&address: &u32| elf.section_at(address).is_some_and(|section| section.is_writable);
            return Some(Lent::Outside(state.get(0).number().filter(is_variable)));
        }
        let address = value.number()?;
        let word = self.words_leading_outside.range(address..).next()?;
        elf.object_around(address)?.addresses().contains(word).then_some(Lent::Holder(address))
    }
}

struct Search<'a> {
    flow: &'a Flow<'a>,
    traces: &'a IdVec<RoutineId, Trace>,
    taken: &'a [RoutineId],
    known: FxHashMap<Loan, bool>,
    /// The variables that have been given what may lead outside.
    kept: Vec<u32>,
}

impl<'a> Search<'a> {
    fn new(flow: &'a Flow<'a>, traces: &'a IdVec<RoutineId, Trace>, taken: &'a [RoutineId]) -> Self {
        Self { flow, traces, taken, known: FxHashMap::default(), kept: Vec::new() }
    }

    /// Whether the callee may call through what leads outside, or move the vectors through anything else.
    fn is_misused(&mut self, loan: Loan, depth: u32) -> bool {
        if let Some(&known) = self.known.get(&loan) {
            return known;
        }
        let Some(depth) = depth.checked_sub(1) else { return true };
        self.known.insert(loan, false);
        let is_misused = match loan.callee {
            Callee::Routine(routine) => self.is_misused_by(routine, loan, depth),
            Callee::Pointer => {
                self.taken.iter().any(|&it| self.is_misused(Loan { callee: Callee::Routine(it), ..loan }, depth))
            }
            // These are gaps of their own.
            Callee::Unknown | Callee::Outside(_) => false,
        };
        self.known.insert(loan, is_misused);
        is_misused
    }

    fn is_misused_by(&mut self, routine: RoutineId, loan: Loan, depth: u32) -> bool {
        let traces = self.traces;
        let behaviour_of = |callee| traces[callee].behaviour;
        let (mut walk, mut state) = (Walk::new(self.flow, routine, &behaviour_of), State::on_entry());
        walk.relocation.uses_control_block = true;
        let value = match loan.lent {
            Lent::Base(address) | Lent::Holder(address) => Value::Number(address),
            Lent::Vector => Value::Vector(None),
            Lent::Outside(object) => {
                object.into_iter().for_each(|address| state.set(0, Value::Number(address)));
                Value::Unknown(Source::Outside)
            }
        };
        state.set(loan.reg, value);
        let leaves_image = |callee| match callee {
            // One that has a name is among the targets of every pointer.
            Callee::Outside(address) => !self.flow.code.elf.has_function_at(address),
            _ => callee == Callee::Unknown,
        };
        // What it does with any argument is its own doing.
        let sign = |note: &Note| match note.event {
            Event::Lends(further) => Some((note.address, Some(further))),
            Event::Call { callee, .. } if loan.lent.is_about_outside() && leaves_image(callee) => {
                Some((note.address, None))
            }
            // It keeps the table for others, or reads a handler from it.
            Event::Keeps(_, Value::Vector(_)) | Event::Address { .. } if loan.lent == Lent::Vector => {
                Some((note.address, None))
            }
            Event::MovesVectors if !loan.lent.is_about_outside() => Some((note.address, None)),
            _ => None,
        };
        let own: FxHashSet<_> = traces[routine].notes.iter().filter_map(sign).collect();
        let notes = walk.finish_from(state).notes;
        let new: Vec<_> = notes.iter().filter_map(sign).filter(|it| !own.contains(it)).collect();
        self.kept.extend(notes.iter().filter_map(|note| match note.event {
            Event::Keeps(variable, Value::Unknown(Source::Outside)) => Some(variable),
            _ => None,
        }));
        // Each further loan is followed, since it may be kept.
        new.into_iter().filter(|(_, further)| further.is_none_or(|further| self.is_misused(further, depth))).count() > 0
    }
}
