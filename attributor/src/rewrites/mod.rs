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

mod optimizer;
mod round;
mod support;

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

/// Declares each file, with its name and its stage. Within a stage, they run in this order.
macro_rules! rewrites {
    ($($name:literal = $stage:ident($file:ident),)*) => {
        $(mod $file;)*

        const BUILT_IN: &[(&str, Stage)] = &[$(($name, Stage::$stage($file::apply))),*];
    };
}

rewrites! {
    "constants" = Facts(constants),
    "returned" = Facts(returned),
    "dead-stores" = Facts(dead_stores),
    "read-only" = Facts(read_only),
    "heap-to-stack" = Facts(heap_to_stack),
    "invokes" = Facts(invokes),
    "direct-calls" = Facts(direct_calls),
    "dead-code" = Facts(dead_code),
    "trips" = Facts(trips),
    "set-once" = Facts(set_once),

    "slots" = Cleaning(slots),
    "fold" = Cleaning(fold),
    "blocks" = Cleaning(blocks),
    "repeats" = Cleaning(repeats),
    "unused" = Cleaning(unused),
    "threading" = Cleaning(threading),
    "loops" = Cleaning(loops),

    "dead-globals" = Calls(dead_globals),
    "private-copies" = Calls(private_copies),
    "literals" = Calls(literals),
    "inline" = Calls(inline),
    "by-value" = Calls(by_value),
    "signatures" = Calls(signatures),

    "tail-calls" = Last(tail_calls),
    "narrow-tables" = Last(narrow_tables),
    "merge" = Last(merge),
}
