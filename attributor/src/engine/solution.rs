//! The solved facts, and what it took to find them.

use std::marker::PhantomData;

use super::context::Trace;
use super::ledger::{Entry, Ledger, Progress};
use super::marks::Marks;
use super::sweep::Sweep;
use super::table::Store;
use super::{Attribute, Components, Context, Direction, Key, Lattice, Options, Program, Unit};

/// Every fact's final state. All are sound, whatever limits ran out. The [module documentation](super) has an example.
pub struct Solution<P> {
    pub(super) store: Store,
    pub(super) cycles: Components,
    /// The single component of the `Module` schedule.
    pub(super) merged: Option<Components>,
    /// By direction, then by component.
    pub(super) ledgers: [Vec<Ledger>; 2],
    pub(super) sweeps: u32,
    pub(super) is_out_of_sweeps: bool,
    pub(super) program: PhantomData<fn() -> P>,
}

/// The work that a solver did. It does not depend on threads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// In the order of a round: that in which they were added, but each after those that it requires.
    pub attributes: Vec<AttributeStats>,
    /// How many components the schedule made.
    pub components: usize,
    /// The units in the largest one.
    pub largest_component: usize,
    /// Bottom-up and top-down sweeps together.
    pub sweeps: u32,
    /// Whether another sweep had work to do when the limit on sweeps ran out.
    pub is_out_of_sweeps: bool,
    /// For each component that ran out of iterations, its units in which a fact fell back.
    pub cut_components: Vec<Vec<Unit>>,
}

/// The work for one attribute.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttributeStats {
    /// The attribute's name.
    pub name: &'static str,
    /// Facts whose initial bounds left room for solving.
    pub facts: usize,
    /// Those that ended better than they were known to be.
    pub improved: usize,
    /// Those that fell back because the iteration limit ran out.
    pub cut: usize,
    /// Calls of [`Attribute::update`].
    pub updates: u64,
    /// The most rounds that one component took over this attribute in one sweep.
    pub rounds: u32,
}

impl<P: Program> Solution<P> {
    /// The state of a fact; [`Lattice::worst`] if the attribute was not solved.
    #[inline]
    pub fn get<A: Attribute<P>>(&self, key: A::Key) -> A::State {
        let (unit, slot) = key.to_slot();
        match self.store.find::<A>(unit, slot) {
            Some((column, row)) => self.store.columns[column].typed::<A::State>().proven(row).clone(),
            None => A::State::worst(),
        }
    }

    /// Runs `question` as an update of `unit` would be run, but on the final states. `program` is the one that was solved.
    pub fn inspect<T>(&self, program: &P, unit: Unit, question: impl FnOnce(&Context<'_, P>) -> T) -> T {
        let sweep = Sweep {
            program,
            options: Options::default(),
            rules: &[],
            store: &self.store,
            cycles: &self.cycles,
            components: self.scheduled(),
            direction: Direction::BottomUp,
            is_first: false,
            marks: &Marks::new(0),
            ledgers: &[],
        };
        let (component, own, trace) = (self.scheduled().containing(unit), (usize::MAX, 0), Trace::default());
        let cx = Context {
            sweep: &sweep,
            component,
            unit,
            own,
            statuses: &[],
            scratches: &[],
            needed_by: (&[], 0),
            trace: &trace,
        };
        cx.with_proven_only(|| question(&cx))
    }

    /// The call graph's strongly connected components, whatever the schedule.
    pub fn components(&self) -> &Components {
        &self.cycles
    }

    /// The units, in order, in which a fact fell back to its known bound because the iteration limit ran out.
    pub fn cut_units(&self) -> Vec<Unit> {
        cut_units(self.entries())
    }

    /// Whether no limit cut anything short.
    pub fn has_converged(&self) -> bool {
        !self.is_out_of_sweeps && self.entries().all(|entry| entry.progress != Progress::Cut)
    }

    /// Counts the work done.
    pub fn stats(&self) -> Stats {
        let named = |name| AttributeStats { name, ..AttributeStats::default() };
        let mut attributes: Vec<_> = self.store.columns.iter().map(|column| named(column.name)).collect();
        for entry in self.entries() {
            let stats = &mut attributes[entry.column as usize];
            stats.facts += 1;
            stats.improved += usize::from(entry.is_improved);
            stats.cut += usize::from(entry.progress == Progress::Cut);
            stats.updates += u64::from(entry.updates);
            stats.rounds = stats.rounds.max(entry.rounds);
        }
        let [up, down] = &self.ledgers;
        let cuts = up.iter().zip(down).map(|(up, down)| cut_units(up.entries.iter().chain(&down.entries)));
        Stats {
            attributes,
            components: self.scheduled().count(),
            largest_component: self.scheduled().iter().map(<[Unit]>::len).max().unwrap_or(0),
            sweeps: self.sweeps,
            is_out_of_sweeps: self.is_out_of_sweeps,
            cut_components: cuts.filter(|units| !units.is_empty()).collect(),
        }
    }

    /// The components that the ledgers belong to.
    pub(super) fn scheduled(&self) -> &Components {
        self.merged.as_ref().unwrap_or(&self.cycles)
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.ledgers.iter().flatten().flat_map(|ledger| &ledger.entries)
    }
}

fn cut_units<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<Unit> {
    let mut units: Vec<_> = entries.filter(|entry| entry.progress == Progress::Cut).map(|entry| entry.unit).collect();
    units.sort_unstable();
    units.dedup();
    units
}
