//! Register allocation: priority colouring of live ranges, with splitting.
//!
//! 1. [`ranges`] numbers the program points and finds where each SSA value is live and how it is used.
//! 2. [`coalesce`] joins values that a move would otherwise connect into *webs*.
//! 3. [`assign`] gives registers to webs, densest first. One that finds none is cut into pieces by [`split`]; what
//!    lies between the pieces lives in the web's spill slot, or is rematerialised if it is a constant.
//! 4. [`resolve`] finds the moves between pieces, along edges and around sites, [`shuffle`] orders each group of
//!    simultaneous moves, and [`rewrite`] builds the new blocks.
//!
//! A call is only a set of registers that are taken at one point, so each call can have a mask of its own. Inserted
//! instructions never touch the flags. [`check`] proves the result, without relying on any of the above.

mod assign;
mod check;
mod coalesce;
mod occupancy;
mod piece;
mod ranges;
mod resolve;
mod rewrite;
mod shuffle;
mod split;

pub use check::check;

use crate::flow::Cfg;
use crate::mir::{Function, RegSet};

/// The registers that a function may use, and what using them costs.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub allocatable: RegSet,
    /// Those that the prologue must save if they are written.
    pub saved_if_used: RegSet,
}

/// Returns `function` with physical registers. Its sites' clobbers must be final.
pub fn allocate(function: &Function, cfg: &Cfg, registers: Registers) -> Function {
    let ranges = ranges::Ranges::of(function, cfg);
    let webs = coalesce::coalesce(function, &ranges);
    let assignment = assign::assign(function, &ranges, webs.pieces, registers);
    let homes = resolve::Homes::new(function, &ranges, &assignment, webs.web_of);
    rewrite::rewrite(function, cfg, homes, &assignment.occupancy, registers)
}
