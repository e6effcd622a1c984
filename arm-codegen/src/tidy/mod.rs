//! The passes after allocation. All work on physical registers, and none makes the function write a new one.

mod branches;
mod layout;

pub use layout::layout;

use crate::flow::Cfg;
use crate::mir::Function;

/// Runs while slots are still symbolic and saved registers are like any other.
pub fn before_frame(function: &mut Function) -> Cfg {
    branches::simplify(function)
}

pub fn after_frame(function: &mut Function) -> Cfg {
    branches::simplify(function)
}
