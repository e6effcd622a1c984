//! The passes between lowering and allocation. Each takes SSA form and leaves SSA form.

mod anchors;
mod bases;
mod blocks;
mod branches;
mod bytes;
mod combine;
mod constants;
mod crowds;
mod dead;
mod flags;
mod immediates;
mod loads;
mod params;
mod returned;
mod sink;
mod strength;
mod thumb1;

use crate::error::Result;
use crate::flow::{Cfg, Dominators, Loops, estimate_frequencies};
use crate::mir::{Class, Function, Inst, Label, Op, Origin, Phase, Reg};
use crate::target::Target;
use crate::verify::Passes;

/// Makes the function ready for allocation, and returns its final graph.
pub fn optimise(mut passes: Passes, target: &Target) -> Result<Cfg> {
    passes.run("renumbering blocks", blocks::renumber_if_many)?;
    let cfg = Cfg::of(passes.function);
    passes.run("removing trivial parameters", |function| params::remove_trivial(function, &cfg))?;
    passes.run("recomputing parameters", |function| params::recompute_sums(function, &cfg))?;
    passes.run("reusing loads", |function| loads::reuse(function, &cfg))?;
    passes.run("removing dead values", |function| dead::remove(function, &cfg))?;
    if !passes.function.is_unoptimised {
        passes.run("straightening blocks", |function| blocks::straighten(function, &cfg))?;
    }

    let (mut cfg, mut loops) = (Cfg::of(passes.function), Loops::of(&*passes.function));
    let mut dominators = Dominators::of(&*passes.function);
    estimate_frequencies(passes.function, &cfg, &loops);
    passes.run("forwarding returned arguments", |function| returned::forward(function, &cfg, &dominators))?;
    passes.run("combining", |function| combine::combine(function, &cfg, target.has_dsp))?;
    if target.allows_unaligned && passes.run("gathering bytes", |function| bytes::gather(function, &cfg))? {
        passes.run("removing gathered bytes", |function| dead::remove(function, &cfg))?;
    }
    if passes.run("reducing strength", |function| strength::reduce(function, &cfg, &loops, &dominators))? {
        passes.run("removing counters", |function| dead::remove(function, &cfg))?;
    }
    let is_thumb1 = passes.function.isa.is_thumb1();
    if is_thumb1 {
        passes.run("sharing bases", |function| bases::share(function, &cfg))?;
    }
    if passes.function.counts_bytes() || is_thumb1 {
        passes.run("placing anchors", |function| anchors::place(function, &cfg, &dominators))?;
    }
    if is_thumb1 {
        if passes.run("branching for selections", |function| branches::replace_selections(function, &cfg))? {
            (cfg, loops) = (Cfg::of(passes.function), Loops::of(&*passes.function));
            dominators = Dominators::of(&*passes.function);
        }
        passes.run("narrowing operations", |function| thumb1::legalise(function, &cfg))?;
    } else {
        passes.run("legalising immediates", |function| immediates::legalise(function, &cfg))?;
    }
    passes.run("sinking values", |function| sink::sink(function, &cfg))?;
    if is_thumb1 {
        passes.run("protecting the flags", |function| flags::protect(function, &cfg))?;
    }
    passes.run("thinning out crowds", |function| crowds::thin_out(function, &cfg, &dominators))?;
    passes.phase = Phase::Legalised;
    passes.run("placing constants", |function| constants::place(function, &cfg, &loops, &dominators))?;
    Ok(cfg)
}

/// Where an instruction is.
type Position = (Label, usize);

/// Puts each new instruction before the one that is now at its position. Those for one position keep their order.
fn insert_all(function: &mut Function, mut additions: Vec<(Position, Inst)>) {
    additions.sort_by_key(|&(position, _)| position);
    for mut new in additions.chunk_by(|a, b| a.0.0 == b.0.0) {
        let insts = &mut function.blocks[new[0].0.0].insts;
        for (index, old) in std::mem::take(insts).into_iter().enumerate() {
            let due = new.split_off(..new.partition_point(|&((_, at), _)| at == index)).unwrap_or_default();
            insts.extend(due.iter().map(|&(_, inst)| inst).chain([old]));
        }
    }
}

/// A new value for an integer constant.
fn integer(function: &mut Function, value: u32) -> Reg {
    function.new_value(Class::Core, Origin::Constant(Op::Const { dst: Reg::R0, value }))
}
