//! The passes between lowering and allocation. Each takes SSA form and leaves SSA form.

mod blocks;
mod bytes;
mod combine;
mod constants;
mod dead;
mod immediates;
mod loads;
mod params;
mod returned;
mod sink;

use crate::flow::{Cfg, Loops, estimate_frequencies};
use crate::mir::Function;
use crate::target::Target;

/// Makes `function` ready for allocation, and returns its final graph.
pub fn optimise(function: &mut Function, target: &Target) -> Cfg {
    let cfg = Cfg::of(function);
    params::remove_trivial(function, &cfg);
    loads::reuse(function, &cfg);
    dead::remove(function, &cfg);
    blocks::straighten(function, &cfg);

    let cfg = Cfg::of(function);
    returned::forward(function, &cfg);
    let loops = Loops::of(&*function);
    estimate_frequencies(function, &cfg, &loops);
    combine::combine(function, &cfg, target.has_dsp);
    if target.allows_unaligned && bytes::gather(function, &cfg) {
        dead::remove(function, &cfg);
    }
    immediates::legalise(function, &cfg);
    sink::sink(function, &cfg);
    constants::place(function, &cfg, &loops);
    cfg
}
