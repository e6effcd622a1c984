//! An optimistic fixpoint solver over any call graph.
//!
//! A [`Program`] is units and call edges. An [`Attribute`] gives each of its keys a state in a [`Lattice`]; one key's
//! state is a *fact*. Every fact starts at its most optimistic value and is weakened until its update agrees with
//! what it reads. Reading through the [`Context`] is what records a dependency.
//!
//! Strongly connected components are solved on rayon as soon as those that they depend on have finished. Bottom-up
//! and top-down sweeps alternate until neither improves anything. A component sees only itself, its direct
//! dependencies and the results of earlier sweeps, so the solution never depends on threads.
//!
//! ```
//! use attributor::engine::{Attribute, Bounds, Cause, Context, Options, Program, Solver, Unit};
//!
//! /// Each function's callees, and whether it prints.
//! struct Functions(Vec<(Vec<usize>, bool)>);
//!
//! impl Program for Functions {
//!     fn unit_count(&self) -> usize {
//!         self.0.len()
//!     }
//!
//!     fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
//!         self.0[unit.index()].0.iter().map(|&callee| Unit::new(callee))
//!     }
//! }
//!
//! struct Silent;
//!
//! impl Attribute<Functions> for Silent {
//!     const NAME: &'static str = "silent";
//!     type Key = Unit;
//!     type State = bool;
//!
//!     fn initial(&self, program: &Functions, unit: Unit) -> Bounds<bool> {
//!         Bounds::new(false, !program.0[unit.index()].1)
//!     }
//!
//!     fn update(&self, cx: &Context<'_, Functions>, unit: Unit) -> bool {
//!         cx.program().callees(unit).all(|callee| cx.get::<Self>(callee))
//!     }
//! }
//!
//! let program = Functions(vec![(vec![1], false), (vec![0], false), (vec![0, 3], false), (vec![], true)]);
//! let solution = Solver::new(&program, Options::default()).with(Silent).solve();
//! assert!(solution.get::<Silent>(Unit::new(0)));
//! assert!(!solution.get::<Silent>(Unit::new(2)));
//!
//! let culprit = solution.why_not::<Silent>(Unit::new(2)).pop().unwrap();
//! assert_eq!((culprit.fact.unit, culprit.cause), (Unit::new(3), Cause::Bounds));
//! assert_eq!(solution.rests_on::<Silent>(Unit::new(0))[0].unit, Unit::new(1));
//! assert!(solution.has_converged());
//! assert_eq!(solution.stats().attributes[0].updates, 3);
//! ```

mod attribute;
mod component;
mod context;
mod graph;
mod lattice;
mod ledger;
mod marks;
mod options;
mod provenance;
mod requirements;
mod rule;
mod solution;
mod solver;
mod sweep;
mod table;

pub use attribute::{Attribute, Bounds, Direction, Key, Program, Unit};
pub use context::{Context, Join, Site};
pub use graph::Components;
pub use lattice::{BrokenLaw, Lattice, MaySet, check_laws};
pub use options::{Options, Schedule};
pub use provenance::{Cause, FactInfo, Step};
pub use requirements::Requirements;
pub use solution::{AttributeStats, Solution, Stats};
pub use solver::Solver;
