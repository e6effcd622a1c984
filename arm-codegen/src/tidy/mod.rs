//! The passes after allocation. All work on physical registers, and none makes the function write a new one.

mod branches;
mod dead;
mod duplicate;
mod flags;
mod layout;
mod motion;
mod pairs;
mod predicate;
mod tails;
mod values;
mod write_back;

use crate::flow::{Cfg, Liveness};
use crate::mir::{Function, Goal, Label};
use crate::target::Arch;

/// Runs while slots are still symbolic and saved registers are like any other.
pub fn before_frame(function: &mut Function) -> Cfg {
    let cfg = Cfg::of(function);
    values::drop_repeats(function, &cfg);
    let mut liveness = Liveness::of(function, &cfg);
    dead::remove(function, &cfg, &mut liveness);
    if function.goal == Goal::Speed {
        motion::sink(function, &cfg, &mut liveness);
    }
    write_back::fold(function, &cfg);
    flags::simplify(function, &cfg, &liveness);
    motion::hoist(function, &cfg, &mut liveness);
    let cfg = branches::simplify(function, Some(cfg));
    if function.goal == Goal::Size && tails::merge(function, &cfg) { branches::simplify(function, None) } else { cfg }
}

/// Returns the final graph, and the order of its blocks.
pub fn after_frame(function: &mut Function, cfg: Cfg, arch: Arch) -> (Cfg, Vec<Label>) {
    let mut cfg = branches::simplify(function, Some(cfg));
    pairs::merge(function, &cfg, arch);
    if predicate::convert(function, &cfg) {
        cfg = branches::simplify(function, None);
    }
    let mut order = layout::layout(function, &cfg);
    if duplicate::duplicate(function, &order) {
        cfg = Cfg::of(function);
        order = layout::layout(function, &cfg);
    }
    (cfg, order)
}
