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
    /// What may lead out of the image.
    Outside,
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
        let (mut search, mut all) =
            (Search { flow: self, traces, taken, known: FxHashMap::default() }, Consequences::default());
        for (routine, trace) in traces.iter() {
            let mut moves = None;
            for &Note { address, ref event } in &trace.notes {
                match *event {
                    Event::Lends(loan) if !search.is_misused(loan, DEEPEST) => {}
                    Event::Lends(Loan { lent: Lent::Outside, .. }) => _ = all.call_outside.insert(routine, address),
                    Event::Lends(_) | Event::MovesVectors => moves = moves.or(Some(address)),
                    _ => {}
                }
            }
            all.move_vectors.extend(moves.map(|address| (routine, address)));
        }
        all
    }
}

struct Search<'a> {
    flow: &'a Flow<'a>,
    traces: &'a IdVec<RoutineId, Trace>,
    taken: &'a [RoutineId],
    known: FxHashMap<Loan, bool>,
}

impl Search<'_> {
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
            Lent::Base(address) => Value::Number(address),
            Lent::Vector => Value::Vector(None),
            Lent::Outside => Value::Unknown(Source::Outside),
        };
        state.set(loan.reg, value);
        // What it does with any argument is its own doing.
        let sign = |note: &Note| match note.event {
            Event::Lends(further) => Some((note.address, Some(further))),
            Event::Call { callee: Callee::Unknown, .. } if loan.lent == Lent::Outside => Some((note.address, None)),
            // It keeps the table for others, or reads a handler from it.
            Event::Keeps(_, Value::Vector(_)) | Event::Address { .. } if loan.lent == Lent::Vector => {
                Some((note.address, None))
            }
            Event::MovesVectors if loan.lent != Lent::Outside => Some((note.address, None)),
            _ => None,
        };
        let own: FxHashSet<_> = traces[routine].notes.iter().filter_map(sign).collect();
        let notes = walk.finish_from(state).notes;
        let mut new = notes.iter().filter_map(sign).filter(|it| !own.contains(it));
        new.any(|(_, further)| further.is_none_or(|further| self.is_misused(further, depth)))
    }
}
