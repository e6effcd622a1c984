//! Solves components in one sweep, each by itself.
//!
//! **Problem.** Find the best states that agree with their own updates, and after the first sweep repeat as little as
//! possible.
//!
//! **Method.** A fact is *stale* if it was never solved or something that it read has improved. Stale facts and their
//! transitive readers are *opened*: they get a working copy at the optimistic bound. Each round updates the queued
//! facts in ledger order, and a change queues the readers, in the same round if they come later. An opened fact whose
//! inputs turn out not to have improved is closed again without an update.
//!
//! Most components are small, and the code of all the attributes does not fit the processor's cache. So a *batch* of
//! independent ones takes its first round together, attribute by attribute. None can tell that it has company.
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
use super::table::{FactId, Scratch, lock};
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

/// How many components a batch may have.
pub(super) const BATCH: usize = Seats::BITS as usize;

/// A bit for each component of a batch.
pub(super) type Seats = u16;

/// The buffers for solving batches, one after another.
pub(super) struct Worker {
    shared: Shared,
    seats: Vec<Seat>,
}

/// What the components of a batch have in common.
struct Shared {
    /// For each column, its working copies and its latest result.
    copies: Vec<Scratch>,
    results: Vec<Scratch>,
    /// For each component, those of the batch that depend on it.
    needed_by: Vec<Seats>,
    trace: Trace,
    /// The facts that have been improved in the current sweep, with their columns.
    improved: Vec<(u16, FactId)>,
}

/// One component's part of a batch.
#[derive(Default)]
struct Seat {
    /// In a first sweep it grows here, so that the one that is kept has no spare room.
    ledger: Ledger,
    statuses: Vec<Status>,
    readers: Vec<Reader>,
    /// The queued entries: those that the round began with, last first, and those that joined it later.
    planned: Vec<u32>,
    joined: BinaryHeap<Reverse<u32>>,
    next_round: Vec<u32>,
}

impl Worker {
    pub fn new<P>(sweep: &Sweep<'_, P>) -> Self {
        let scratches = || sweep.store.columns.iter().map(|column| column.table.new_scratch()).collect();
        let shared = Shared {
            copies: scratches(),
            results: scratches(),
            needed_by: vec![0; sweep.components.count()],
            trace: Trace::default(),
            improved: Vec::new(),
        };
        Self { shared, seats: Vec::new() }
    }

    pub fn into_improved(self) -> Vec<(u16, FactId)> {
        self.shared.improved
    }

    /// Solves at most [`BATCH`] components, none of which depends on another, and says of each whether it has improved.
    pub fn solve<P: Program>(&mut self, sweep: &Sweep<'_, P>, batch: &[u32]) -> impl Iterator<Item = bool> {
        self.seats.resize_with(batch.len().max(self.seats.len()), Seat::default);
        let mut for_each_run = |step: &dyn Fn(&mut Run<'_, P>)| {
            for (number, (seat, &component)) in self.seats.iter_mut().zip(batch).enumerate() {
                step(&mut Run { sweep, shared: &mut self.shared, seat, bit: 1 << number, component });
            }
        };
        for_each_run(&|run| run.start());
        for (column, _) in sweep.columns().filter(|_| batch.len() > 1) {
            for_each_run(&|run| run.continue_round(1, column));
        }
        for_each_run(&|run| run.finish());
        for (number, column) in sweep.columns() {
            column.table.clear(&mut self.shared.copies[number as usize]);
        }
        self.seats[..batch.len()].iter().map(|seat| seat.statuses.iter().any(|status| status.copy.is_some()))
    }
}

impl Seat {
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

    fn start_round(&mut self) {
        std::mem::swap(&mut self.planned, &mut self.next_round);
        self.planned.sort_unstable_by_key(|&entry| Reverse(entry));
    }

    /// The round's next entry, unless that lies beyond `last_column`.
    #[inline]
    fn next_in_round(&mut self, last_column: u16) -> Option<u32> {
        let (planned, joined) = (self.planned.last().copied(), self.joined.peek().map(|joined| joined.0));
        let next = planned.into_iter().chain(joined).min()?;
        (self.ledger.entries[next as usize].column <= last_column).then_some(())?;
        if planned == Some(next) { self.planned.pop() } else { self.joined.pop().map(|joined| joined.0) }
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
    sweep: &'a Sweep<'a, P>,
    shared: &'a mut Shared,
    seat: &'a mut Seat,
    bit: Seats,
    component: u32,
}

impl<P: Program> Run<'_, P> {
    /// Everything before the first update.
    fn start(&mut self) {
        for &dependency in self.sweep.components.dependencies(self.component, self.sweep.direction) {
            self.shared.needed_by[dependency as usize] |= self.bit;
        }
        let mut kept = lock(&self.sweep.ledgers[self.component as usize]);
        if self.sweep.is_first {
            self.seat.ledger.copy_from(&kept);
            self.sweep.list_entries(self.component, &mut self.seat.ledger);
        } else {
            std::mem::swap(&mut self.seat.ledger, &mut kept);
        }
        self.open_stale_facts();
        if self.round_limit() > 0 {
            self.seat.start_round();
        }
    }

    /// Goes on from anywhere in the first round.
    fn finish(&mut self) {
        self.continue_round(1, u16::MAX);
        for round in 2..=self.round_limit() {
            if self.seat.next_round.is_empty() {
                break;
            }
            self.seat.start_round();
            self.continue_round(round, u16::MAX);
        }
        self.fall_back();
        self.publish();
        let mut kept = lock(&self.sweep.ledgers[self.component as usize]);
        if self.sweep.is_first {
            kept.copy_from(&self.seat.ledger);
        } else {
            std::mem::swap(&mut self.seat.ledger, &mut kept);
        }
        for &dependency in self.sweep.components.dependencies(self.component, self.sweep.direction) {
            self.shared.needed_by[dependency as usize] &= !self.bit;
        }
    }

    fn round_limit(&self) -> u32 {
        self.sweep.options.round_limit(self.sweep.components.members(self.component).len())
    }

    fn open_stale_facts(&mut self) {
        let seat = &mut *self.seat;
        let ledger = std::mem::take(&mut seat.ledger);
        seat.statuses.clear();
        seat.statuses.resize(ledger.entries.len(), Status::default());
        seat.readers.clear();
        for (index, entry) in (0..).zip(&ledger.entries).filter(|(_, entry)| !entry.progress.is_final()) {
            if self.sweep.marks.is_stale(&ledger, entry) {
                let status = &mut seat.statuses[index as usize];
                (status.is_stale, status.is_queued) = (true, true);
                seat.next_round.push(index);
            } else {
                self.sweep.entries_read(&ledger, entry).for_each(|read| seat.add_reader(read, index));
            }
        }
        seat.ledger = ledger;
        seat.queue_transitive_readers(|_| true);

        for &index in &seat.next_round {
            let entry = &seat.ledger.entries[index as usize];
            let column = &self.sweep.store.columns[entry.column as usize];
            let copy = column.table.assume(column.row(entry.fact), &mut self.shared.copies[entry.column as usize]);
            seat.statuses[index as usize].copy = Some(copy);
        }
    }

    fn continue_round(&mut self, round: u32, last_column: u16) {
        while let Some(index) = self.seat.next_in_round(last_column) {
            let status = &mut self.seat.statuses[index as usize];
            status.is_queued = false;
            let Some(copy) = status.copy else { continue };
            let may_improve = status.is_stale || self.reads_an_open_fact(index);
            let change = if may_improve { self.update(index, copy, round) } else { Change::Exhausted };
            if change == Change::Exhausted {
                self.seat.statuses[index as usize].copy = None;
            }
            if change != Change::None {
                self.seat.queue_readers(index, index);
            }
        }
    }

    fn reads_an_open_fact(&self, index: u32) -> bool {
        let mut read = self.sweep.entries_read(&self.seat.ledger, &self.seat.ledger.entries[index as usize]);
        read.any(|entry| self.seat.statuses[entry as usize].copy.is_some())
    }

    fn update(&mut self, index: u32, copy: u32, round: u32) -> Change {
        let (shared, ledger) = (&mut *self.shared, &mut self.seat.ledger);
        let entry = &mut ledger.entries[index as usize];
        let number = entry.column as usize;
        let (column, rule) = (&self.sweep.store.columns[number], &self.sweep.rules[number]);
        let target = Target { column, unit: entry.unit, row: column.row(entry.fact), copy };
        let cx = Context {
            sweep: self.sweep,
            component: self.component,
            unit: entry.unit,
            own: (number, copy),
            statuses: &self.seat.statuses,
            scratches: &shared.copies,
            needed_by: (&shared.needed_by, self.bit),
            trace: &shared.trace,
        };
        rule.evaluate(&cx, target, &mut shared.results[number]);
        if cfg!(debug_assertions) {
            rule.check_monotone(self.sweep.program, target, &shared.results[number], &shared.copies[number]);
        }
        let change = rule.apply(self.sweep.program, target, &shared.results[number], &mut shared.copies[number]);

        let status = &mut self.seat.statuses[index as usize];
        status.is_stale = true;
        let reads = shared.trace.reads.get_mut();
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

        let (fact, blame) = (entry.fact, shared.trace.blame.take());
        if change != Change::None {
            ledger.add_weakening(fact, blame);
        }
        while let Some(read) = shared.trace.assumptions.get_mut().pop() {
            self.seat.add_reader(read, index);
        }
        change
    }

    /// Gives up on whatever is still queued, and on everything that rests on it.
    fn fall_back(&mut self) {
        self.seat.queue_transitive_readers(|status| status.copy.is_some());
        for index in self.seat.next_round.drain(..) {
            if self.seat.statuses[index as usize].copy.take().is_some() {
                self.seat.ledger.entries[index as usize].progress = Progress::Cut;
            }
        }
    }

    fn publish(&mut self) {
        let shared = &mut *self.shared;
        for (entry, status) in self.seat.ledger.entries.iter_mut().zip(&self.seat.statuses) {
            let Some(copy) = status.copy else { continue };
            let column = &self.sweep.store.columns[entry.column as usize];
            if column.table.publish(column.row(entry.fact), &shared.copies[entry.column as usize], copy) {
                entry.progress = Progress::Best;
            }
            entry.is_improved = true;
            self.sweep.marks.note_improved(entry.fact);
            shared.improved.push((entry.column, entry.fact));
        }
    }
}
