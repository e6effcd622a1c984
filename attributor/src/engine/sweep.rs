//! One pass over all components in one direction, each as soon as its dependencies have finished.
//!
//! The task that finishes a component's last dependency takes it over. It keeps one such component for itself and
//! spawns the others, so a chain needs neither tasks nor stack, and components with nothing to do never become tasks.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::component::Worker;
use super::ledger::{Entry, Ledger, Progress};
use super::rule::Rule;
use super::table::{FactId, Store};
use super::{Components, Direction, Options, Program};

/// How many components without dependencies one task starts from.
const ROOTS_PER_TASK: usize = 128;

/// What is known of a fact whatever its type.
pub(super) struct Marks {
    /// Its index in its component's ledger, or `u32::MAX`.
    entry: AtomicU32,
    is_improved_now: AtomicBool,
    /// The number of the last finished sweep that improved it, counted from 1.
    improved_in: u32,
}

impl Marks {
    pub fn new() -> Self {
        Self { entry: AtomicU32::new(u32::MAX), is_improved_now: AtomicBool::new(false), improved_in: 0 }
    }

    pub fn commit(&mut self, sweep: u32) {
        *self.is_improved_now.get_mut() = false;
        self.improved_in = sweep;
    }
}

pub(super) struct Sweep<'a, P> {
    pub program: &'a P,
    pub options: &'a Options,
    pub rules: &'a [Box<dyn Rule<P>>],
    pub store: &'a Store,
    /// The call graph's cycles, whatever the schedule.
    pub cycles: &'a Components,
    pub components: &'a Components,
    pub direction: Direction,
    /// Counted from 1. Odd sweeps are bottom-up.
    pub number: u32,
    pub marks: &'a [Marks],
    pub ledgers: &'a [Mutex<Ledger>],
}

/// Each lock has one user at a time by construction, and a panic in an update ends the whole solve.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<P: Program> Sweep<'_, P> {
    /// Whether running the sweep would update anything.
    pub fn is_needed(&self) -> bool {
        if self.is_first() {
            return self.store.columns.iter().any(|column| column.direction == self.direction);
        }
        self.ledgers.iter().any(|ledger| self.has_stale_facts(&lock(ledger)))
    }

    /// Runs the sweep, and returns the facts that it improved, with their columns.
    pub fn run(&self) -> Vec<(u16, FactId)> {
        let components = 0..self.components.count() as u32;
        let dependencies = |component| self.components.dependencies(component, self.direction).len() as u32;
        let scheduler = Scheduler {
            sweep: self,
            unfinished: components.clone().map(|component| AtomicU32::new(dependencies(component))).collect(),
            workers: Mutex::default(),
        };
        let roots: Vec<u32> = components.filter(|&component| dependencies(component) == 0).collect();
        rayon::scope(|scope| {
            for roots in roots.chunks(ROOTS_PER_TASK) {
                scope.spawn(|scope| scheduler.work(scope, None, roots.to_vec()));
            }
        });
        let workers = std::mem::take(&mut *lock(&scheduler.workers));
        workers.into_iter().flat_map(|worker| worker.improved).collect()
    }

    /// The index of `fact` in the ledger of its component, which must have been started.
    #[inline]
    pub fn entry_of(&self, fact: FactId) -> Option<u32> {
        Some(self.marks[fact.index()].entry.load(Ordering::Relaxed)).filter(|&entry| entry != u32::MAX)
    }

    pub fn mark_improved(&self, fact: FactId) {
        self.marks[fact.index()].is_improved_now.store(true, Ordering::Relaxed);
    }

    /// Whether `entry` was never solved, or would now read something better than it last did.
    pub fn is_stale(&self, ledger: &Ledger, entry: &Entry) -> bool {
        entry.progress == Progress::Unsolved
            || ledger.reads_of(entry).iter().any(|read| {
                let marks = &self.marks[read.fact().index()];
                match read.is_frozen() {
                    true => marks.improved_in != 0 && marks.improved_in + 2 >= self.number,
                    false => marks.is_improved_now.load(Ordering::Relaxed),
                }
            })
    }

    /// The entries of the same ledger whose current states `entry` last read.
    pub fn entries_read(&self, ledger: &Ledger, entry: &Entry) -> impl Iterator<Item = u32> {
        let current = ledger.reads_of(entry).iter().filter(|read| !read.is_frozen()).map(|read| read.fact());
        current.filter_map(|fact| {
            self.entry_of(fact).filter(|&index| ledger.entries.get(index as usize).is_some_and(|own| own.fact == fact))
        })
    }

    fn is_first(&self) -> bool {
        self.number <= 2
    }

    fn has_stale_facts(&self, ledger: &Ledger) -> bool {
        ledger.entries.iter().any(|entry| entry.progress != Progress::Best && self.is_stale(ledger, entry))
    }

    /// Whether `component`, whose dependencies have finished, has anything to solve.
    fn prepare(&self, component: u32) -> bool {
        let ledger = &mut *lock(&self.ledgers[component as usize]);
        if self.is_first() {
            self.list_entries(component, ledger);
        }
        self.has_stale_facts(ledger)
    }

    /// Lists the component's facts attribute by attribute, and within one in the direction in which they flow.
    fn list_entries(&self, component: u32, ledger: &mut Ledger) {
        let members = self.components.members(component);
        for (number, column) in (0..).zip(&self.store.columns).filter(|(_, column)| column.direction == self.direction)
        {
            for position in 0..members.len() {
                let unit = match self.direction {
                    Direction::BottomUp => members[position],
                    Direction::TopDown => members[members.len() - 1 - position],
                };
                for row in column.rows(unit).filter(|&row| column.table.can_improve(row)) {
                    let fact = column.fact(row);
                    self.marks[fact.index()].entry.store(ledger.entries.len() as u32, Ordering::Relaxed);
                    ledger.entries.push(Entry::new(fact, unit, number));
                }
            }
        }
    }
}

struct Scheduler<'a, P> {
    sweep: &'a Sweep<'a, P>,
    /// For each component, how many of its dependencies have yet to finish.
    unfinished: Vec<AtomicU32>,
    workers: Mutex<Vec<Worker>>,
}

impl<P: Program> Scheduler<'_, P> {
    /// Solves `next`, looks at the components in `ready`, and goes on with whatever they release.
    fn work<'s>(&'s self, scope: &rayon::Scope<'s>, mut next: Option<u32>, mut ready: Vec<u32>) {
        let spare = lock(&self.workers).pop();
        let mut worker = spare.unwrap_or_else(|| Worker::new(self.sweep));
        loop {
            while let Some(component) = ready.pop() {
                if !self.sweep.prepare(component) {
                    self.finish(component, &mut ready);
                } else if let Some(other) = next.replace(component) {
                    scope.spawn(move |scope| self.work(scope, Some(other), Vec::new()));
                }
            }
            let Some(component) = next.take() else { break };
            worker.solve(self.sweep, component, &mut lock(&self.sweep.ledgers[component as usize]));
            self.finish(component, &mut ready);
        }
        lock(&self.workers).push(worker);
    }

    fn finish(&self, component: u32, ready: &mut Vec<u32>) {
        // The counters also order each dependency's writes before its dependents' reads.
        let dependents = self.sweep.components.dependents(component, self.sweep.direction).iter();
        ready.extend(
            dependents.filter(|&&waiting| self.unfinished[waiting as usize].fetch_sub(1, Ordering::AcqRel) == 1),
        );
    }
}
