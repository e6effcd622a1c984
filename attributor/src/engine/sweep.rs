//! One pass over all components in one direction, each as soon as its dependencies have finished.
//!
//! Components that are ready wait in one queue, from which each thread takes a batch at a time. Those with nothing to do
//! never join it, and a chain needs neither tasks nor stack. What a large cycle waits for goes first, so that the other
//! threads still have work while one solves the cycle.

use std::collections::BinaryHeap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rayon::prelude::*;

use super::component::{BATCH, Worker};
use super::ledger::{Entry, Ledger};
use super::marks::Marks;
use super::rule::Rule;
use super::table::{Column, FactId, Store, lock};
use super::{Components, Direction, Options, Program, Unit};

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
    /// Whether each component has something to solve whatever the others find, unless running the sweep is pointless.
    pub fn agenda(&self) -> Option<Vec<bool>> {
        let has_work = |members: &[Unit], ledger: &Mutex<Ledger>| match self.is_first {
            true => self.columns().any(|(_, column)| members.iter().any(|&it| column.open_rows(it).next().is_some())),
            false => self.marks.has_stale_facts(&lock(ledger)),
        };
        let ledgers = self.ledgers.par_iter().enumerate().with_min_len(LEDGERS_PER_TASK);
        let agenda: Vec<_> =
            ledgers.map(|(component, ledger)| has_work(self.components.members(component as u32), ledger)).collect();
        (self.is_first && self.columns().next().is_some() || agenda.contains(&true)).then_some(agenda)
    }

    /// Runs the sweep, and returns the facts that it improved, with their columns.
    pub fn run(&self, agenda: &[bool]) -> Vec<(u16, FactId)> {
        let components = 0..self.components.count() as u32;
        let dependencies = |component| self.components.dependencies(component, self.direction).len() as u32;
        let scheduler = Scheduler {
            sweep: self,
            agenda,
            has_news: agenda.iter().map(|_| AtomicBool::new(false)).collect(),
            unfinished: components.clone().map(|component| AtomicU32::new(dependencies(component))).collect(),
            queue: Mutex::default(),
        };
        let roots = components.filter(|&component| dependencies(component) == 0).collect();
        lock(&scheduler.queue).tasks = 1;
        rayon::scope(|scope| scheduler.work(scope, roots));
        let workers = std::mem::take(&mut lock(&scheduler.queue).idle);
        workers.into_iter().flat_map(Worker::into_improved).collect()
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

    /// The columns that this sweep solves, with their numbers.
    pub fn columns(&self) -> impl Iterator<Item = (u16, &Column)> {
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
    agenda: &'a [bool],
    /// For each component, whether one of its dependencies has improved a fact in this sweep.
    has_news: Vec<AtomicBool>,
    /// For each component, how many of its dependencies have yet to finish.
    unfinished: Vec<AtomicU32>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    /// The components that have work, and whose dependencies have finished, each after its urgency.
    waiting: BinaryHeap<(u32, u32)>,
    /// How many tasks are taking from it.
    tasks: usize,
    idle: Vec<Worker>,
}

impl<P: Program> Scheduler<'_, P> {
    /// Queues the components in `ready`, and solves batches until none is waiting.
    fn work<'s>(&'s self, scope: &rayon::Scope<'s>, mut ready: Vec<u32>) {
        let (threads, spare) = (rayon::current_num_threads(), lock(&self.queue).idle.pop());
        let (mut worker, mut batch) = (spare.unwrap_or_else(|| Worker::new(self.sweep)), Vec::new());
        loop {
            while let Some(component) = ready.pop() {
                if self.has_work(component) { batch.push(component) } else { self.finish(component, false, &mut ready) }
            }
            let mut queue = lock(&self.queue);
            let urgency = |component| self.sweep.components.urgency(component, self.sweep.direction);
            queue.waiting.extend(batch.drain(..).map(|component| (urgency(component), component)));
            self.take_batch(&mut queue.waiting, threads, &mut batch);
            if batch.is_empty() {
                queue.tasks -= 1;
                return queue.idle.push(worker);
            }
            let needs_help = !queue.waiting.is_empty() && queue.tasks < threads;
            queue.tasks += usize::from(needs_help);
            drop(queue);
            if needs_help {
                scope.spawn(|scope| self.work(scope, Vec::new()));
            }
            for (has_improved, component) in worker.solve(self.sweep, &batch).zip(&batch) {
                self.finish(*component, has_improved, &mut ready);
            }
            batch.clear();
        }
    }

    /// Whether `component`, whose dependencies have finished, has anything to solve.
    fn has_work(&self, component: u32) -> bool {
        let (sweep, index) = (self.sweep, component as usize);
        self.agenda[index]
            || self.has_news[index].load(Ordering::Relaxed) && sweep.marks.has_stale_facts(&lock(&sweep.ledgers[index]))
    }

    /// So that nothing waits needlessly, a large component goes alone, and an urgent one only with its like.
    fn take_batch(&self, waiting: &mut BinaryHeap<(u32, u32)>, threads: usize, batch: &mut Vec<u32>) {
        let (share, mut units) = (waiting.len().div_ceil(threads), 0);
        let least_urgency = waiting.peek().map_or(0, |first| first.0 / 2);
        while let Some(&(urgency, component)) = waiting.peek() {
            units += self.sweep.components.members(component).len();
            if !batch.is_empty() && (units > BATCH || batch.len() == share || urgency < least_urgency) {
                return;
            }
            batch.push(component);
            waiting.pop();
        }
    }

    fn finish(&self, component: u32, has_improved: bool, ready: &mut Vec<u32>) {
        for &waiting in self.sweep.components.dependents(component, self.sweep.direction) {
            if has_improved {
                self.has_news[waiting as usize].store(true, Ordering::Relaxed);
            }
            // The counters also order each dependency's writes before its dependents' reads.
            if self.unfinished[waiting as usize].fetch_sub(1, Ordering::AcqRel) == 1 {
                ready.push(waiting);
            }
        }
    }
}
