//! Register allocation: priority colouring of live ranges, with splitting.
//!
//! 1. [`ranges`] numbers the program points and finds where each SSA value is live and how it is used.
//! 2. [`coalesce`] joins values that a move would otherwise connect into *webs*.
//! 3. [`assign`] gives registers to webs, densest first. One that finds none is cut into pieces by [`split`]; what
//!    lies between the pieces lives in the web's spill slot, which [`slots`] shares out, or is rematerialised if it is
//!    a constant.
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
mod slots;
mod split;
mod timeline;

use crate::flow::Cfg;
use crate::mir::{FrameKind, Function, Reg, RegSet};
use crate::target::Target;
use crate::{Error, frame};

/// The registers that a function may use, and what using them costs.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub allocatable: RegSet,
    /// Those that the prologue must save if they are written.
    pub saved_if_used: RegSet,
}

impl Registers {
    /// All that `function` may use, but for `scratch`.
    pub fn of(function: &Function, target: &Target, scratch: RegSet) -> Registers {
        let platform = if target.reserves_r9 { Reg::core(9).units() } else { RegSet::EMPTY };
        let is_outlined = function.values.len() >= function.tuning().values_to_keep_lr_free;
        let link = if is_outlined { Reg::LR.units() } else { RegSet::EMPTY };
        let unnamed = RegSet::CORE - RegSet::general(function.isa);
        let reserved =
            RegSet::of(&[Reg::SP, Reg::PC]) | unnamed | platform | link | frame::reserved_registers(function) | scratch;
        let saved_if_used = match function.needs.kind {
            FrameKind::Exception { .. } => RegSet::ALL,
            _ => RegSet::CALLEE_SAVED | Reg::LR.units(),
        };
        Registers { allocatable: RegSet::of_target(target) - reserved, saved_if_used }
    }
}

/// Proves that `allocated` does what `ssa` does.
pub fn verify(ssa: &Function, allocated: &Function, registers: Registers) -> Result<(), Error> {
    let fixed = ssa.sites.values().iter().fold(RegSet::EMPTY, |all, site| all | site.input_regs());
    check::check(ssa, allocated, registers.allocatable | fixed).map_err(|fault| {
        tracing::debug!("before allocation:\n{ssa}after allocation:\n{allocated}");
        Error::new(format!("internal error: the register allocation is wrong: {fault}"))
    })
}

/// Returns `function` with physical registers. Its sites' clobbers must be final.
pub fn allocate(function: &Function, cfg: &Cfg, registers: Registers) -> Function {
    let (ranges, values) = ranges::Ranges::of(function, cfg);
    let mut webs = coalesce::coalesce(function, &ranges, values);
    let assign::Assignment { pieces, divided, occupancy } = assign::assign(function, &ranges, webs.pieces, registers);
    slots::share(function, &divided, ranges.point_count(), &mut webs.web_of);
    let homes = resolve::Homes::new(function, &ranges, pieces, &divided, webs.web_of);
    rewrite::rewrite(function, cfg, homes, &occupancy, registers)
}
