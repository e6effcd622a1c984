//! The passes after allocation. All work on physical registers, and none makes the function write a new one.

mod arrange;
mod branches;
mod dead;
mod duplicate;
mod flags;
mod layout;
mod motion;
mod pairs;
mod predicate;
mod selects;
mod tails;
mod values;
mod write_back;

use crate::error::Result;
use crate::flow::{Cfg, Liveness};
use crate::mir::Label;
use crate::target::Arch;
use crate::verify::Passes;

/// Runs while slots are still symbolic and saved registers are like any other.
pub fn before_frame(passes: &mut Passes) -> Result<Cfg> {
    let (mut cfg, tuning) = (Cfg::of(passes.function), passes.function.tuning());
    passes.run("dropping repeats", |function| values::drop_repeats(function, &cfg))?;
    let mut liveness = Liveness::of(passes.function, &cfg);
    passes.run("removing dead code", |function| dead::remove(function, &cfg, &mut liveness))?;
    if let Some(trail) = &mut passes.function.trail {
        trail.params.retain(|&(label, param)| liveness.live_in[label].contains(param.reg));
    }
    if passes.function.is_unoptimised {
        passes.run("simplifying comparisons", |function| flags::simplify(function, &cfg, &liveness))?;
        return Ok(cfg);
    }
    if tuning.sinks_past_branches {
        passes.run("sinking past branches", |function| motion::sink(function, &cfg, &mut liveness))?;
    }
    passes.run("folding steps", |function| write_back::fold(function, &cfg))?;
    passes.run("simplifying comparisons", |function| flags::simplify(function, &cfg, &liveness))?;
    if passes.function.is_minimal {
        // First, or each edge would get its own copy of the moves that many edges have in common.
        cfg = merge_tails(passes, cfg)?;
        liveness = Liveness::of(passes.function, &cfg);
    }
    passes.run("hoisting", |function| motion::hoist(function, &cfg, &mut liveness))?;
    merge_tails(passes, cfg)
}

/// Blocks that have become one make their predecessors alike.
fn merge_tails(passes: &mut Passes, cfg: Cfg) -> Result<Cfg> {
    let mut cfg = simplify_branches(passes, Some(cfg))?;
    for _ in 0..passes.function.tuning().tail_merging_rounds {
        if !passes.run("merging tails", |function| tails::merge(function, &cfg))? {
            break;
        }
        cfg = simplify_branches(passes, None)?;
    }
    Ok(cfg)
}

/// Returns the new graph. From here on, instructions are only copied.
pub fn after_frame(passes: &mut Passes, cfg: Cfg, arch: Arch) -> Result<Cfg> {
    if passes.function.is_unoptimised {
        return Ok(cfg);
    }
    let cfg = simplify_branches(passes, Some(cfg))?;
    passes.run("simplifying selections", |function| selects::simplify(function, &cfg))?;
    passes.run("pairing accesses", |function| pairs::merge(function, &cfg, arch))?;
    if !passes.function.isa.is_thumb1() && passes.run("if-conversion", |function| predicate::convert(function, &cfg))? {
        return simplify_branches(passes, None);
    }
    Ok(cfg)
}

/// Returns the final graph, and the order of its blocks.
pub fn order_blocks(passes: &mut Passes, mut cfg: Cfg) -> Result<(Cfg, Vec<Label>)> {
    let mut order = layout::layout(passes.function, &cfg);
    if passes.function.is_unoptimised {
        return Ok((cfg, order));
    }
    if passes.run("duplicating blocks", |function| duplicate::duplicate(function, &order))? {
        cfg = Cfg::of(passes.function);
        order = layout::layout(passes.function, &cfg);
    }
    if passes.function.is_minimal && passes.function.counts_bytes() {
        order = passes.run("arranging blocks", |function| arrange::arrange(function, &cfg, order))?;
    }
    Ok((cfg, order))
}

fn simplify_branches(passes: &mut Passes, cfg: Option<Cfg>) -> Result<Cfg> {
    passes.run("simplifying branches", |function| branches::simplify(function, cfg))
}
