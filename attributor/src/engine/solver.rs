//! Collects attributes, and alternates sweeps until nothing improves.

use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::ledger::Ledger;
use super::rule::Rule;
use super::sweep::{Marks, Sweep};
use super::table::Store;
use super::{Attribute, Components, Direction, Options, Program, Schedule, Solution};

/// A program and the attributes to solve over it. The [module documentation](super) has an example.
pub struct Solver<'p, P> {
    program: &'p P,
    options: Options,
    rules: Vec<Box<dyn Rule<P>>>,
}

impl<'p, P: Program> Solver<'p, P> {
    /// A solver without attributes.
    pub fn new(program: &'p P, options: Options) -> Self {
        Self { program, options, rules: Vec::new() }
    }

    /// Adds an attribute, unless one of its type is there already.
    ///
    /// Each round updates attributes in this order, so adding one after those that it reads saves rounds.
    #[must_use]
    pub fn with<A: Attribute<P>>(mut self, attribute: A) -> Self {
        if self.rules.iter().all(|rule| rule.attribute() != Rule::<P>::attribute(&attribute)) {
            self.rules.push(Box::new(attribute));
        }
        self
    }

    /// Solves every fact, in the caller's rayon pool.
    pub fn solve(self) -> Solution<P> {
        let Self { program, options, rules } = &self;
        let (cycles, mut store) = rayon::join(
            || Components::of(*program),
            || Store::new(rules.par_iter().map(|rule| (rule.attribute(), rule.column(program))).collect()),
        );
        let merged = (options.schedule == Schedule::Module).then(|| cycles.merged());
        let components = merged.as_ref().unwrap_or(&cycles);
        let mut marks: Vec<_> = (0..store.fact_count).map(|_| Marks::new()).collect();
        let ledgers = [(); 2].map(|()| (0..components.count()).map(|_| Mutex::default()).collect::<Vec<_>>());

        let (mut sweeps, mut skipped_in_a_row, mut is_out_of_sweeps) = (0, 0, false);
        for (number, direction) in (1..).zip([Direction::BottomUp, Direction::TopDown].into_iter().cycle()) {
            let ledgers = &ledgers[direction as usize];
            let sweep = Sweep {
                program: *program,
                options,
                rules,
                store: &store,
                cycles: &cycles,
                components,
                direction,
                number,
                marks: &marks,
                ledgers,
            };
            skipped_in_a_row = if sweep.is_needed() { 0 } else { skipped_in_a_row + 1 };
            is_out_of_sweeps = skipped_in_a_row == 0 && sweeps == options.sweep_limit();
            if skipped_in_a_row == 2 || is_out_of_sweeps {
                break;
            } else if skipped_in_a_row == 1 {
                continue;
            }
            sweeps += 1;
            let _span = tracing::debug_span!("sweep", sweeps, ?direction).entered();
            let improved = sweep.run();
            tracing::debug!(improved = improved.len(), "finished");
            for (column, fact) in improved {
                let column = &mut store.columns[column as usize];
                column.table.commit(column.row(fact));
                marks[fact.index()].commit(number);
            }
        }

        let unlock = |ledger: Mutex<Ledger>| ledger.into_inner().unwrap_or_else(PoisonError::into_inner);
        let ledgers = ledgers.map(|ledgers| ledgers.into_iter().map(unlock).collect());
        Solution { store, cycles, merged, ledgers, sweeps, is_out_of_sweeps, program: PhantomData }
    }
}
