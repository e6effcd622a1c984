//! Rewrites a program with what has been inferred about it.
//!
//! Each *round* solves the facts and then lets the rewrites change one [`Edit`] of the module:
//!
//! 1. Those that use facts about particular values and instructions, and then your own.
//! 2. Those that look at calls and their callees, over and over while they find something.
//! 3. Those after which the edit can only be applied.
//!
//! Whenever a body has changed, the cleaning rewrites go over it. Rounds follow each other while they help.
//!
//! ```
//! use attributor::rewrites::Optimizer;
//! use attributor_ir::Module;
//!
//! let mut module = Module::parse(
//!     "define internal i32 @twice(i32 %x) { %y = shl i32 %x, 1  ret i32 %y }
//!      define i32 @main() { %r = call i32 @twice(i32 21)  ret i32 %r }",
//! )?;
//! let report = Optimizer::default().skip(["inline"]).run(&mut module)?;
//! assert_eq!(module.global_named("twice"), None);
//! assert!(report.entries.iter().any(|entry| entry.rewrite == "constants") && report.rounds > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every rewrite is right by itself, in any selection and at any limit of the engine.

mod blocks;
mod by_value;
mod constants;
mod dead_code;
mod dead_globals;
mod dead_stores;
mod direct_calls;
mod fold;
mod heap_to_stack;
mod inline;
mod invokes;
mod literals;
mod loops;
mod merge;
mod narrow_tables;
mod optimizer;
mod private_copies;
mod read_only;
mod repeats;
mod returned;
mod round;
mod set_once;
mod signatures;
mod slots;
mod support;
mod tail_calls;
mod threading;
mod trips;
mod unused;

use attributor_ir::edit::{Draft, Edit};

pub use self::optimizer::Optimizer;
pub use self::round::{Entry, Report, Round};

/// A rewrite of your own, for [`Optimizer::with`]. It runs once in each round, while the facts still describe the edit.
///
/// `docs/optimize.md` has an example.
pub trait Rewrite: Send + Sync + 'static {
    /// Its name, for reports and for [`Optimizer::only`] and [`Optimizer::skip`].
    fn name(&self) -> &'static str;

    /// Makes its changes, and [notes](Round::note) each. The facts must stay true of what is left.
    ///
    /// An instruction that the facts speak of may have been removed already; [`Draft::block_of`] tells.
    fn apply(&self, edit: &mut Edit<'_>, round: &Round<'_, '_>);
}

type OnBody = fn(&mut Draft, &mut Edit<'_>, &Round<'_, '_>);
type OnProgram = fn(&mut Edit<'_>, &Round<'_, '_>);

/// When a built-in rewrite runs.
#[derive(Clone, Copy)]
enum Stage {
    /// At the start of a round.
    Facts(OnProgram),
    /// On each body that has changed.
    Cleaning(OnBody),
    /// Until the calls stop changing.
    Calls(OnProgram),
    /// At the end of a round.
    Last(OnProgram),
}

/// Each rewrite, by name. Within a stage, they run in this order.
const BUILT_IN: &[(&str, Stage)] = &[
    ("constants", Stage::Facts(constants::apply)),
    ("returned", Stage::Facts(returned::apply)),
    ("dead-stores", Stage::Facts(dead_stores::apply)),
    ("read-only", Stage::Facts(read_only::apply)),
    ("heap-to-stack", Stage::Facts(heap_to_stack::apply)),
    ("invokes", Stage::Facts(invokes::apply)),
    ("direct-calls", Stage::Facts(direct_calls::apply)),
    ("dead-code", Stage::Facts(dead_code::apply)),
    ("trips", Stage::Facts(trips::apply)),
    ("set-once", Stage::Facts(set_once::apply)),
    ("slots", Stage::Cleaning(slots::apply)),
    ("unused", Stage::Cleaning(unused::apply)),
    ("fold", Stage::Cleaning(fold::apply)),
    ("blocks", Stage::Cleaning(blocks::apply)),
    ("repeats", Stage::Cleaning(repeats::apply)),
    ("threading", Stage::Cleaning(threading::apply)),
    ("loops", Stage::Cleaning(loops::apply)),
    ("dead-globals", Stage::Calls(dead_globals::apply)),
    ("private-copies", Stage::Calls(private_copies::apply)),
    ("literals", Stage::Calls(literals::apply)),
    ("inline", Stage::Calls(inline::apply)),
    ("by-value", Stage::Calls(by_value::apply)),
    ("signatures", Stage::Calls(signatures::apply)),
    ("tail-calls", Stage::Last(tail_calls::apply)),
    ("narrow-tables", Stage::Last(narrow_tables::apply)),
    ("merge", Stage::Last(merge::apply)),
];
