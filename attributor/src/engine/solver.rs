//! Collects attributes, and alternates sweeps until nothing improves.

use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::ledger::Ledger;
use super::marks::Marks;
use super::rule::Rule;
use super::sweep::Sweep;
use super::table::Store;
use super::{Attribute, Components, Direction, Options, Program, Requirements, Schedule, Solution};

/// A program and the attributes to solve over it. The [module documentation](super) has an example.
pub struct Solver<'p, P> {
    program: &'p P,
    options: Options,
    attributes: Requirements<P>,
}

impl<'p, P: Program> Solver<'p, P> {
    /// A solver without attributes.
    pub fn new(program: &'p P, options: Options) -> Self {
        Self { program, options, attributes: Requirements::new() }
    }

    /// Adds an attribute and those that it [requires](Attribute::requires), unless one of its type is there already.
    ///
    /// Each round updates attributes in this order, so adding one after those that it reads saves rounds.
    #[must_use]
    pub fn with<A: Attribute<P>>(self, attribute: A) -> Self {
        self.with_all(|needs| needs.add(attribute))
    }

    /// Adds the attributes that `add` asks for.
    #[must_use]
    pub fn with_all(mut self, add: impl FnOnce(&mut Requirements<P>)) -> Self {
        add(&mut self.attributes);
        self
    }

    /// Solves every fact, in the caller's rayon pool.
    pub fn solve(self) -> Solution<P> {
        let mut solving = Solving::new(self);
        solving.alternate();
        let unlock = |ledger: Mutex<Ledger>| ledger.into_inner().unwrap_or_else(PoisonError::into_inner);
        let ledgers = solving.ledgers.map(|ledgers| ledgers.into_iter().map(unlock).collect());
        Solution { ledgers, ..solving.solution }
    }
}

/// A solution that is under way.
struct Solving<'p, P> {
    program: &'p P,
    options: Options,
    rules: Vec<Box<dyn Rule<P>>>,
    solution: Solution<P>,
    /// The solution's ledgers, until it is finished.
    ledgers: [Vec<Mutex<Ledger>>; 2],
    marks: Marks,
}

impl<'p, P: Program> Solving<'p, P> {
    fn new(Solver { program, options, attributes }: Solver<'p, P>) -> Self {
        let rules = attributes.into_rules();
        let (cycles, store) = rayon::join(
            || Components::of(program),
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
        Self { program, options, rules, ledgers, marks: Marks::new(solution.store.fact_count), solution }
    }

    /// Sweeps until neither direction has work, or the limit runs out.
    fn alternate(&mut self) {
        let mut idle_turns = 0;
        for (turn, direction) in [Direction::BottomUp, Direction::TopDown].into_iter().cycle().enumerate() {
            let sweep = Sweep {
                program: self.program,
                options: self.options,
                rules: &self.rules,
                store: &self.solution.store,
                cycles: &self.solution.cycles,
                components: self.solution.scheduled(),
                direction,
                is_first: turn < 2,
                marks: &self.marks,
                ledgers: &self.ledgers[direction as usize],
            };
            let mut improved = Vec::new();
            match sweep.agenda() {
                None => idle_turns += 1,
                Some(agenda) if self.solution.sweeps < self.options.sweep_limit() => {
                    let _span = tracing::debug_span!("sweep", number = self.solution.sweeps + 1, ?direction).entered();
                    (improved, idle_turns) = (sweep.run(&agenda), 0);
                    tracing::debug!(improved = improved.len(), "finished");
                    self.solution.sweeps += 1;
                }
                Some(_) => self.solution.is_out_of_sweeps = true,
            }
            if idle_turns == 2 || self.solution.is_out_of_sweeps {
                return;
            }
            for &(column, fact) in &improved {
                let column = &mut self.solution.store.columns[column as usize];
                column.table.commit(column.row(fact));
            }
            self.marks.end_sweep(direction, improved.into_iter().map(|(_, fact)| fact).collect());
        }
    }
}
