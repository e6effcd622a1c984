//! Analyses of a function's control flow.

mod cfg;
mod dominators;
mod frequency;
mod groups;
mod liveness;
mod loops;

pub use cfg::{Cfg, EdgeRef};
pub use dominators::Dominators;
pub use frequency::estimate_frequencies;
pub use groups::Groups;
pub use liveness::Liveness;
pub use loops::Loops;
