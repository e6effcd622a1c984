//! Collects attributes, and alternates sweeps until nothing improves.

use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::ledger::Ledger;
use super::marks::Marks;
use super::rule::Rule;
use super::sweep::{Sweep, lock};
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
        self.solve_in_stages([self.options])
    }

    /// Like [`Solver::solve`], and a lower limit on iterations never gives a stronger fact.
    ///
    /// Which facts a limit cuts depends on what they read, so two runs with different limits need not be comparable.
    /// If anything is cut, the limit is therefore raised step by step: each run then begins with every lower one.
    #[cfg(feature = "ir")]
    pub(crate) fn solve_monotonically(self) -> Solution<P> {
        let direct = self.solve_in_stages([self.options]);
        let stages = self.options.rising_limits();
        if stages.len() < 2 || direct.cut_units().is_empty() { direct } else { self.solve_in_stages(stages) }
    }

    /// Each stage tries again what the one before has cut.
    fn solve_in_stages(&self, stages: impl IntoIterator<Item = Options>) -> Solution<P> {
        let mut attempt = Attempt::new(self);
        for options in stages {
            attempt.alternate(options);
            if attempt.solution.is_out_of_sweeps {
                break;
            }
        }
        let unlock = |ledger: Mutex<Ledger>| ledger.into_inner().unwrap_or_else(PoisonError::into_inner);
        let ledgers = attempt.ledgers.map(|ledgers| ledgers.into_iter().map(unlock).collect());
        Solution { ledgers, ..attempt.solution }
    }
}

/// A solution that is under way.
struct Attempt<'s, 'p, P> {
    solver: &'s Solver<'p, P>,
    solution: Solution<P>,
    /// The solution's ledgers, until it is finished.
    ledgers: [Vec<Mutex<Ledger>>; 2],
    marks: Marks,
    /// The sweeps so far, those that were not needed included. Even ones are bottom-up.
    turns: usize,
}

impl<'s, 'p, P: Program> Attempt<'s, 'p, P> {
    fn new(solver: &'s Solver<'p, P>) -> Self {
        let Solver { program, options, rules } = solver;
        let (cycles, store) = rayon::join(
            || Components::of(*program),
            || Store::new(rules.par_iter().map(|rule| (rule.attribute(), rule.column(program))).collect()),
        );
        let solution = Solution {
            merged: (options.schedule == Schedule::Module).then(|| cycles.merged()),
            store,
            cycles,
            ledgers: Default::default(),
            sweeps: 0,
            is_out_of_sweeps: false,
            program: PhantomData,
        };
        let ledgers = [(); 2].map(|()| (0..solution.scheduled().count()).map(|_| Mutex::default()).collect());
        Self { solver, ledgers, marks: Marks::new(solution.store.fact_count), solution, turns: 0 }
    }

    /// Sweeps until neither direction has work, or the limit runs out.
    fn alternate(&mut self, options: Options) {
        if self.turns > 0 {
            self.ledgers.iter().flatten().for_each(|ledger| lock(ledger).retry_cut_facts());
        }
        let (mut allowed, mut idle_turns) = (0..options.sweep_limit(), 0);
        while idle_turns < 2 {
            let direction = [Direction::BottomUp, Direction::TopDown][self.turns % 2];
            let sweep = Sweep {
                program: self.solver.program,
                options,
                rules: &self.solver.rules,
                store: &self.solution.store,
                cycles: &self.solution.cycles,
                components: self.solution.scheduled(),
                direction,
                is_first: self.turns < 2,
                marks: &self.marks,
                ledgers: &self.ledgers[direction as usize],
            };
            let mut improved = Vec::new();
            if !sweep.is_needed() {
                idle_turns += 1;
            } else if allowed.next().is_some() {
                let _span = tracing::debug_span!("sweep", number = self.solution.sweeps + 1, ?direction).entered();
                (improved, idle_turns) = (sweep.run(), 0);
                tracing::debug!(improved = improved.len(), "finished");
                self.solution.sweeps += 1;
            } else {
                self.solution.is_out_of_sweeps = true;
                return;
            }
            for &(column, fact) in &improved {
                let column = &mut self.solution.store.columns[column as usize];
                column.table.commit(column.row(fact));
            }
            self.marks.end_sweep(direction, improved.into_iter().map(|(_, fact)| fact).collect());
            self.turns += 1;
        }
    }
}
