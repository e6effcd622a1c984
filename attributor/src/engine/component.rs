//! Solves one component in one sweep.
//!
//! **Problem.** Find the best states that agree with their own updates, and after the first sweep repeat as little as
//! possible.
//!
//! **Method.** A fact is *stale* if it was never solved or something that it read has improved. Stale facts and their
//! transitive readers are *opened*: they get a working copy at the optimistic bound. Each round updates the queued
//! facts in ledger order, and a change queues the readers, in the same round if they come later. An opened fact whose
//! inputs turn out not to have improved is closed again without an update.
//!
//! **Invariants.** A working copy only weakens, and never past what is proven. A fact that is not queued agrees with
//! the working copies that it read. So when the queue empties every copy is sound, and when the limit runs out every
//! copy is sound except the queued ones and their transitive readers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::context::Trace;
use super::ledger::{Ledger, Progress};
use super::rule::{Change, Target};
use super::sweep::Sweep;
use super::table::{FactId, Scratch};
use super::{Context, Program};

/// A ledger entry's part in the current sweep.
#[derive(Clone, Copy, Default)]
pub(super) struct Status {
    /// Its working copy, while it is open and better than what is proven.
    pub copy: Option<u32>,
    /// Whether its recorded reads no longer justify its proven state as the best one.
    is_stale: bool,
    is_queued: bool,
    was_updated: bool,
    /// The head of its list in [`Worker::readers`].
    last_reader: Option<u32>,
}

#[derive(Clone, Copy)]
struct Reader {
    entry: u32,
    previous: Option<u32>,
}

/// The buffers for solving components, one after another.
pub(super) struct Worker {
    statuses: Vec<Status>,
    readers: Vec<Reader>,
    /// The queued entries: those that the round began with, last first, and those that joined it later.
    planned: Vec<u32>,
    joined: BinaryHeap<Reverse<u32>>,
    next_round: Vec<u32>,
    /// For each column, its working copies and its latest result.
    copies: Vec<Scratch>,
    results: Vec<Scratch>,
    needed_by: Vec<u32>,
    trace: Trace,
    /// Where a ledger first grows, so that the one that is kept has no spare room.
    draft: Ledger,
    /// The facts that this worker has improved in the current sweep, with their columns.
    pub improved: Vec<(u16, FactId)>,
}

impl Worker {
    pub fn new<P>(sweep: &Sweep<'_, P>) -> Self {
        let scratches = || sweep.store.columns.iter().map(|column| column.table.new_scratch()).collect();
        Self {
            statuses: Vec::new(),
            readers: Vec::new(),
            planned: Vec::new(),
            joined: BinaryHeap::new(),
            next_round: Vec::new(),
            copies: scratches(),
            results: scratches(),
            needed_by: vec![u32::MAX; sweep.components.count()],
            trace: Trace::default(),
            draft: Ledger::default(),
            improved: Vec::new(),
        }
    }

    pub fn solve<P: Program>(&mut self, sweep: &Sweep<'_, P>, component: u32, ledger: &mut Ledger) {
        for &dependency in sweep.components.dependencies(component, sweep.direction) {
            self.needed_by[dependency as usize] = component;
        }
        if sweep.is_first {
            let mut draft = std::mem::take(&mut self.draft);
            draft.copy_from(ledger);
            sweep.list_entries(component, &mut draft);
            Run { worker: self, sweep, component, ledger: &mut draft }.solve();
            ledger.copy_from(&draft);
            self.draft = draft;
        } else {
            Run { worker: self, sweep, component, ledger }.solve();
        }
    }

    fn add_reader(&mut self, read: u32, entry: u32) {
        let previous = self.statuses[read as usize].last_reader.replace(self.readers.len() as u32);
        self.readers.push(Reader { entry, previous });
    }

    /// Queues the readers of `entry` and forgets them: an update registers its reads anew. Those after `position`
    /// join the current round.
    fn queue_readers(&mut self, entry: u32, position: u32) {
        let mut link = self.statuses[entry as usize].last_reader.take();
        while let Some(Reader { entry: reader, previous }) = link.map(|link| self.readers[link as usize]) {
            link = previous;
            if !std::mem::replace(&mut self.statuses[reader as usize].is_queued, true) {
                if reader > position { self.joined.push(Reverse(reader)) } else { self.next_round.push(reader) }
            }
        }
    }

    fn next_in_round(&mut self) -> Option<u32> {
        match (self.planned.last(), self.joined.peek()) {
            (Some(planned), Some(Reverse(joined))) if planned < joined => self.planned.pop(),
            (_, Some(_)) => self.joined.pop().map(|Reverse(joined)| joined),
            (_, None) => self.planned.pop(),
        }
    }

    /// Extends the next round by the transitive readers of those of its entries that `spreads` accepts.
    fn queue_transitive_readers(&mut self, spreads: impl Fn(&Status) -> bool) {
        let mut visited = 0;
        while let Some(&entry) = self.next_round.get(visited) {
            if spreads(&self.statuses[entry as usize]) {
                self.queue_readers(entry, u32::MAX);
            }
            visited += 1;
        }
    }
}

struct Run<'a, P> {
    worker: &'a mut Worker,
    sweep: &'a Sweep<'a, P>,
    component: u32,
    ledger: &'a mut Ledger,
}

impl<P: Program> Run<'_, P> {
    fn solve(mut self) {
        self.open_stale_facts();
        let limit = self.sweep.options.round_limit(self.sweep.components.members(self.component).len());
        for round in 1..=limit {
            if self.worker.next_round.is_empty() {
                break;
            }
            self.run_round(round);
        }
        self.fall_back();
        self.publish();
    }

    fn open_stale_facts(&mut self) {
        let (worker, ledger) = (&mut *self.worker, &*self.ledger);
        worker.statuses.clear();
        worker.statuses.resize(ledger.entries.len(), Status::default());
        worker.readers.clear();
        for (index, entry) in (0..).zip(&ledger.entries).filter(|(_, entry)| !entry.progress.is_final()) {
            if self.sweep.marks.is_stale(ledger, entry) {
                let status = &mut worker.statuses[index as usize];
                (status.is_stale, status.is_queued) = (true, true);
                worker.next_round.push(index);
            } else {
                self.sweep.entries_read(ledger, entry).for_each(|read| worker.add_reader(read, index));
            }
        }
        worker.queue_transitive_readers(|_| true);

        for &index in &worker.next_round {
            let entry = &ledger.entries[index as usize];
            let column = &self.sweep.store.columns[entry.column as usize];
            let copy = column.table.assume(column.row(entry.fact), &mut worker.copies[entry.column as usize]);
            worker.statuses[index as usize].copy = Some(copy);
        }
    }

    fn run_round(&mut self, round: u32) {
        std::mem::swap(&mut self.worker.planned, &mut self.worker.next_round);
        self.worker.planned.sort_unstable_by_key(|&entry| Reverse(entry));
        while let Some(index) = self.worker.next_in_round() {
            let status = &mut self.worker.statuses[index as usize];
            status.is_queued = false;
            let Some(copy) = status.copy else { continue };
            let may_improve = status.is_stale || self.reads_an_open_fact(index);
            let change = if may_improve { self.update(index, copy, round) } else { Change::Exhausted };
            if change == Change::Exhausted {
                self.worker.statuses[index as usize].copy = None;
            }
            if change != Change::None {
                self.worker.queue_readers(index, index);
            }
        }
    }

    fn reads_an_open_fact(&self, index: u32) -> bool {
        let mut read = self.sweep.entries_read(self.ledger, &self.ledger.entries[index as usize]);
        read.any(|entry| self.worker.statuses[entry as usize].copy.is_some())
    }

    fn update(&mut self, index: u32, copy: u32, round: u32) -> Change {
        let (worker, ledger) = (&mut *self.worker, &mut *self.ledger);
        let entry = &mut ledger.entries[index as usize];
        let number = entry.column as usize;
        let (column, rule) = (&self.sweep.store.columns[number], &self.sweep.rules[number]);
        let target = Target { column, unit: entry.unit, row: column.row(entry.fact), copy };
        let cx = Context {
            sweep: self.sweep,
            component: self.component,
            unit: entry.unit,
            own: (number, copy),
            statuses: &worker.statuses,
            scratches: &worker.copies,
            needed_by: &worker.needed_by,
            trace: &worker.trace,
        };
        rule.evaluate(&cx, target, &mut worker.results[number]);
        if cfg!(debug_assertions) {
            rule.check_monotone(self.sweep.program, target, &worker.results[number], &worker.copies[number]);
        }
        let change = rule.apply(self.sweep.program, target, &worker.results[number], &mut worker.copies[number]);

        let status = &mut worker.statuses[index as usize];
        status.is_stale = true;
        let reads = worker.trace.reads.get_mut();
        if std::mem::replace(&mut status.was_updated, true) {
            // What an earlier update read may be why the fact is weak, though a cycle is enough to keep it so.
            reads.extend_from_slice(&ledger.reads[entry.reads.start as usize..entry.reads.end as usize]);
            reads.sort_unstable();
            reads.dedup();
        } else {
            entry.first_weakening = ledger.weakenings.len() as u32;
        }

        // The new reads take the place of the old where they fit, so that many rounds cost no more memory than one.
        if reads.len() <= entry.reads.len() {
            ledger.reads[entry.reads.start as usize..][..reads.len()].copy_from_slice(reads);
        } else {
            entry.reads.start = ledger.reads.len() as u32;
            ledger.reads.extend_from_slice(reads);
        }
        entry.reads.end = entry.reads.start + reads.len() as u32;
        reads.clear();
        entry.progress = Progress::Settled;
        entry.updates += 1;
        entry.rounds = entry.rounds.max(round);

        let (fact, blame) = (entry.fact, worker.trace.blame.take());
        if change != Change::None {
            ledger.add_weakening(fact, blame);
        }
        while let Some(read) = worker.trace.assumptions.get_mut().pop() {
            worker.add_reader(read, index);
        }
        change
    }

    /// Gives up on whatever is still queued, and on everything that rests on it.
    fn fall_back(&mut self) {
        self.worker.queue_transitive_readers(|status| status.copy.is_some());
        for index in self.worker.next_round.drain(..) {
            if self.worker.statuses[index as usize].copy.take().is_some() {
                self.ledger.entries[index as usize].progress = Progress::Cut;
            }
        }
    }

    fn publish(&mut self) {
        let worker = &mut *self.worker;
        for (entry, status) in self.ledger.entries.iter_mut().zip(&worker.statuses) {
            let Some(copy) = status.copy else { continue };
            let column = &self.sweep.store.columns[entry.column as usize];
            if column.table.publish(column.row(entry.fact), &worker.copies[entry.column as usize], copy) {
                entry.progress = Progress::Best;
            }
            entry.is_improved = true;
            self.sweep.marks.note_improved(entry.fact);
            worker.improved.push((entry.column, entry.fact));
        }
        for same_column in self.ledger.entries.chunk_by(|first, second| first.column == second.column) {
            let number = same_column[0].column as usize;
            self.sweep.store.columns[number].table.clear(&mut worker.copies[number]);
        }
    }
}
