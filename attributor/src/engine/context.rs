//! What an update sees: the program, other facts, and a way to say what went wrong.

use std::cell::{Cell, RefCell};

use super::component::{Seats, Status};
use super::ledger::Read;
use super::sweep::Sweep;
use super::table::{FactId, Scratch, states};
use super::{Attribute, Key, Lattice, Program, Unit};

/// A point in a program, such as an instruction. The engine only hands it back in explanations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The unit that holds it.
    pub unit: Unit,
    /// Which point, in the program's own numbering.
    pub index: u32,
}

/// What an update last looked at.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Blame {
    pub site: Option<Site>,
    pub culprit: Culprit,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Culprit {
    #[default]
    Unstated,
    Reason(&'static str),
    Fact(FactId),
    /// An attribute that was read but is not being solved.
    Absent(&'static str),
}

/// An update's view of the solver.
///
/// If the update weakens its fact, the explanation is the last site given to [`Context::at`], with the last fact read
/// or reason given after that. So an update that stops at the first obstacle explains itself.
///
/// ```
/// use attributor::engine::{Attribute, Bounds, Context, MaySet, Program, Site, Unit};
///
/// /// The units that one can reach, of the first 64.
/// struct Reached;
///
/// impl<P: Program> Attribute<P> for Reached {
///     const NAME: &'static str = "reached";
///     type Key = Unit;
///     type State = MaySet;
///
///     fn initial(&self, _: &P, unit: Unit) -> Bounds<MaySet> {
///         Bounds::new(MaySet(u64::MAX), MaySet(1u64.checked_shl(unit.index() as u32).unwrap_or(0)))
///     }
///
///     fn update(&self, cx: &Context<'_, P>, unit: Unit) -> MaySet {
///         let mut all = cx.join(MaySet(0));
///         for (index, callee) in (0..).zip(cx.program().callees(unit)) {
///             cx.at(Site { unit, index });
///             all.add(&cx.get::<Self>(callee));
///         }
///         all.finish()
///     }
/// }
/// ```
pub struct Context<'a, P> {
    pub(super) sweep: &'a Sweep<'a, P>,
    pub(super) component: u32,
    pub(super) unit: Unit,
    /// The working copy that is being updated: its column's number, and its index there.
    pub(super) own: (usize, u32),
    pub(super) statuses: &'a [Status],
    pub(super) scratches: &'a [Scratch],
    /// For each component, those of the batch that depend on it; and this one's bit.
    pub(super) needed_by: (&'a [Seats], Seats),
    pub(super) trace: &'a Trace,
}

/// What an update leaves behind besides its result.
#[derive(Default)]
pub(super) struct Trace {
    pub reads: RefCell<Vec<Read>>,
    /// The ledger entries whose assumed states were read.
    pub assumptions: RefCell<Vec<u32>>,
    pub blame: Cell<Blame>,
    /// Whether reads see only what earlier sweeps have proved.
    pub is_frozen: Cell<bool>,
}

impl<'a, P: Program> Context<'a, P> {
    /// The program being solved.
    #[inline]
    pub fn program(&self) -> &'a P {
        self.sweep.program
    }

    /// The state of a fact, which inside a cycle is an assumption that may yet be retracted.
    ///
    /// Facts of the other direction, or of units that are not direct dependencies, come from the previous sweep.
    /// An attribute that is not being solved reads as [`Lattice::worst`].
    #[inline]
    pub fn get<A: Attribute<P>>(&self, key: A::Key) -> A::State {
        self.read::<A>(key, true)
    }

    /// Like [`Context::get`], but never an assumption about this unit or one on a cycle with it.
    ///
    /// Claims that something *eventually* happens, such as termination, must use this: they would prove themselves.
    ///
    /// ```
    /// use attributor::engine::{Attribute, Bounds, Context, Options, Program, Solver, Unit};
    ///
    /// /// 0 calls 1, and 2 calls itself.
    /// struct Calls;
    ///
    /// impl Program for Calls {
    ///     fn unit_count(&self) -> usize {
    ///         3
    ///     }
    ///
    ///     fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
    ///         [Some(1), None, Some(2)][unit.index()].map(Unit::new).into_iter()
    ///     }
    /// }
    ///
    /// struct Ends;
    ///
    /// impl Attribute<Calls> for Ends {
    ///     const NAME: &'static str = "ends";
    ///     type Key = Unit;
    ///     type State = bool;
    ///
    ///     fn initial(&self, _: &Calls, _: Unit) -> Bounds<bool> {
    ///         Bounds::new(false, true)
    ///     }
    ///
    ///     fn update(&self, cx: &Context<'_, Calls>, unit: Unit) -> bool {
    ///         let ends = |callee| cx.proven::<Self>(callee) || cx.on_cycle_with(callee) && cx.give_up("recurses");
    ///         cx.join_all(true, cx.program().callees(unit).map(ends))
    ///     }
    /// }
    ///
    /// let solution = Solver::new(&Calls, Options::default()).with(Ends).solve();
    /// assert!(solution.was_improved::<Ends>(Unit::new(0)) && !solution.get::<Ends>(Unit::new(2)));
    ///
    /// let hurried = Solver::new(&Calls, Options::default().max_iterations(0).max_sweeps(1)).with(Ends).solve();
    /// assert_eq!(hurried.cut_units().len(), 3);
    /// ```
    #[inline]
    pub fn proven<A: Attribute<P>>(&self, key: A::Key) -> A::State {
        self.read::<A>(key, !self.on_cycle_with(key.to_slot().0))
    }

    /// Runs a question whose reads see only what earlier sweeps have proved.
    ///
    /// That is how to read along a dependency that is no call. An assumption there would make the answer depend on the
    /// schedule.
    #[inline]
    pub fn with_proven_only<T>(&self, question: impl FnOnce() -> T) -> T {
        let was_frozen = self.trace.is_frozen.replace(true);
        let answer = question();
        self.trace.is_frozen.set(was_frozen);
        answer
    }

    /// The state of the fact of `A` that is being updated, without depending on it; the worst if `A` is another.
    ///
    /// A fact can only weaken, so an update may go on from here instead of finding again what has weakened it.
    pub fn so_far<A: Attribute<P>>(&self) -> A::State {
        let (column, copy) = self.own;
        match self.sweep.store.column_of::<A>() == Some(column) {
            true => states::<A::State>(&self.scratches[column])[copy as usize].clone(),
            false => A::State::worst(),
        }
    }

    /// Whether the attribute is being solved, so that reading it can give more than [`Lattice::worst`].
    #[inline]
    pub fn is_solving<A: Attribute<P>>(&self) -> bool {
        self.sweep.store.column_of::<A>().is_some()
    }

    /// Whether `unit` is the one being updated, or lies on a cycle of calls with it.
    #[inline]
    pub fn on_cycle_with(&self, unit: Unit) -> bool {
        self.sweep.cycles.together(self.unit, unit)
    }

    /// Names the site that the update is about to look at.
    #[inline]
    pub fn at(&self, site: Site) {
        self.trace.blame.set(Blame { site: Some(site), culprit: Culprit::Unstated });
    }

    /// Gives the reason for a weak result, and returns the worst state for convenience.
    #[inline]
    pub fn give_up<S: Lattice>(&self, reason: &'static str) -> S {
        self.because(reason);
        S::worst()
    }

    /// Gives the reason for a weak result, as a phrase about the current site: "is a volatile store".
    #[inline]
    pub fn because(&self, reason: &'static str) {
        self.accuse(Culprit::Reason(reason));
    }

    /// Starts joining states, from `best`.
    #[inline]
    pub fn join<S: Lattice>(&self, best: S) -> Join<'a, S> {
        Join { state: best, blame: self.trace.blame.get(), current: &self.trace.blame }
    }

    /// Joins `best` and `states`, stopping at the worst state. The last one that mattered gets the blame.
    #[inline]
    pub fn join_all<S: Lattice>(&self, best: S, states: impl IntoIterator<Item = S>) -> S {
        let mut all = self.join(best);
        for state in states {
            all.add(&state);
            if all.is_worst() {
                break;
            }
        }
        all.finish()
    }

    /// Runs a side question whose reads count as dependencies but never get the blame.
    #[inline]
    pub fn aside<T>(&self, question: impl FnOnce() -> T) -> T {
        let blame = self.trace.blame.get();
        let answer = question();
        self.trace.blame.set(blame);
        answer
    }

    #[inline]
    fn accuse(&self, culprit: Culprit) {
        self.trace.blame.set(Blame { culprit, ..self.trace.blame.get() });
    }

    #[inline]
    fn record(&self, read: Read) {
        let mut reads = self.trace.reads.borrow_mut();
        if reads.last() != Some(&read) {
            reads.push(read);
        }
    }

    fn read<A: Attribute<P>>(&self, key: A::Key, may_assume: bool) -> A::State {
        let (unit, slot) = key.to_slot();
        let Some((number, row)) = self.sweep.store.find::<A>(unit, slot) else {
            self.accuse(Culprit::Absent(A::NAME));
            return A::State::worst();
        };
        let column = &self.sweep.store.columns[number];
        let (table, fact) = (column.typed::<A::State>(), column.fact(row));
        self.accuse(Culprit::Fact(fact));

        let owner = self.sweep.components.containing(unit);
        let is_visible = || owner == self.component || self.needed_by.0[owner as usize] & self.needed_by.1 != 0;
        if !(may_assume && A::DIRECTION == self.sweep.direction && !self.trace.is_frozen.get() && is_visible()) {
            self.record(Read::frozen(fact));
            return table.proven(row).clone();
        }
        self.record(Read::current(fact));
        if owner == self.component
            && let Some(entry) = self.sweep.marks.entry_of(fact)
            && let Some(copy) = self.statuses[entry as usize].copy
        {
            self.trace.assumptions.borrow_mut().push(entry);
            return states::<A::State>(&self.scratches[number])[copy as usize].clone();
        }
        table.latest(row).clone()
    }
}

/// A running join that remembers which contribution last weakened it. See [`Context::join`].
///
/// ```
/// use attributor::engine::{Attribute, Context, MaySet, Program, Unit};
///
/// /// The union over all callees, or everything as soon as it holds `enough`.
/// fn gather<P, A>(cx: &Context<'_, P>, unit: Unit, enough: MaySet) -> MaySet
/// where
///     P: Program,
///     A: Attribute<P, Key = Unit, State = MaySet>,
/// {
///     let mut all = cx.join(MaySet(0));
///     for callee in cx.program().callees(unit) {
///         if all.is_worst() || all.state().0 & enough.0 == enough.0 {
///             return MaySet(u64::MAX);
///         }
///         // Blame the call itself, and not what is wrong inside the callee.
///         cx.because("brings in more");
///         all.add(&cx.aside(|| cx.get::<A>(callee)));
///     }
///     all.finish()
/// }
/// ```
pub struct Join<'a, S> {
    state: S,
    blame: Blame,
    current: &'a Cell<Blame>,
}

impl<S: Lattice> Join<'_, S> {
    /// Weakens the result so that it also covers `state`.
    #[inline]
    pub fn add(&mut self, state: &S) {
        let joined = self.state.join(state);
        if joined != self.state {
            self.state = joined;
            self.blame = self.current.get();
        }
    }

    /// The result so far.
    #[inline]
    pub fn state(&self) -> &S {
        &self.state
    }

    /// Whether nothing can weaken the result further.
    #[inline]
    pub fn is_worst(&self) -> bool {
        self.state == S::worst()
    }

    /// The result.
    #[inline]
    pub fn finish(self) -> S {
        self.current.set(self.blame);
        self.state
    }
}
