//! One pass over all components in one direction, each as soon as its dependencies have finished.
//!
//! The task that finishes a component's last dependency takes it over. It keeps one such component for itself and
//! spawns the others, so a chain needs neither tasks nor stack, and components with nothing to do never become tasks.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

use super::component::Worker;
use super::ledger::{Entry, Ledger};
use super::marks::Marks;
use super::rule::Rule;
use super::table::{Column, FactId, Store, lock};
use super::{Components, Direction, Options, Program};

/// How many components without dependencies one task starts from.
const ROOTS_PER_TASK: usize = 128;
const LEDGERS_PER_TASK: usize = 512;

pub(super) struct Sweep<'a, P> {
    pub program: &'a P,
    pub options: Options,
    pub rules: &'a [Box<dyn Rule<P>>],
    pub store: &'a Store,
    /// The call graph's cycles, whatever the schedule.
    pub cycles: &'a Components,
    pub components: &'a Components,
    pub direction: Direction,
    /// Whether no sweep in this direction came before.
    pub is_first: bool,
    pub marks: &'a Marks,
    pub ledgers: &'a [Mutex<Ledger>],
}

impl<P: Program> Sweep<'_, P> {
    /// Whether running the sweep would update anything.
    pub fn is_needed(&self) -> bool {
        if self.is_first {
            return self.store.columns.iter().any(|column| column.direction == self.direction);
        }
        self.ledgers.par_iter().with_min_len(LEDGERS_PER_TASK).any(|ledger| self.marks.has_stale_facts(&lock(ledger)))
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

    /// The entries of the same ledger whose current states `entry` last read.
    pub fn entries_read(&self, ledger: &Ledger, entry: &Entry) -> impl Iterator<Item = u32> {
        let current = ledger.reads_of(entry).iter().filter(|read| !read.is_frozen()).map(|read| read.fact());
        current.filter_map(|fact| {
            self.marks
                .entry_of(fact)
                .filter(|&index| ledger.entries.get(index as usize).is_some_and(|own| own.fact == fact))
        })
    }

    /// Whether `component`, whose dependencies have finished, has anything to solve.
    fn has_work(&self, component: u32) -> bool {
        if !self.is_first {
            return self.marks.has_stale_facts(&lock(&self.ledgers[component as usize]));
        }
        let members = self.components.members(component);
        self.columns().any(|(_, column)| members.iter().any(|&unit| column.open_rows(unit).next().is_some()))
    }

    /// The columns that this sweep solves, with their numbers.
    fn columns(&self) -> impl Iterator<Item = (u16, &Column)> {
        (0..).zip(&self.store.columns).filter(|(_, column)| column.direction == self.direction)
    }

    /// Lists the component's facts attribute by attribute, and within one in the direction in which they flow.
    pub fn list_entries(&self, component: u32, ledger: &mut Ledger) {
        let members = self.components.members(component);
        for (number, column) in self.columns() {
            for position in 0..members.len() {
                let unit = match self.direction {
                    Direction::BottomUp => members[position],
                    Direction::TopDown => members[members.len() - 1 - position],
                };
                for row in column.open_rows(unit) {
                    let fact = column.fact(row);
                    self.marks.set_entry(fact, ledger.entries.len() as u32);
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
                if !self.sweep.has_work(component) {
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
