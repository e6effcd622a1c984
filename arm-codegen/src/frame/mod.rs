//! The stack frame: what is saved, where slots lie, and the code that sets it up and takes it down.
//!
//! ```text
//! stack arguments          <- sp on entry
//! stored r0-r3             for variadic and split arguments
//! saved core registers     <- the frame pointer, if there is one, points at its own old value, just below lr
//! saved FPU state          FPSCR and d16-d31 only in an exception handler
//! canary, guarded locals   the riskiest first
//! other locals, spills     the most used last
//! outgoing arguments       <- sp, and the base pointer if the frame is both realigned and dynamic
//! ```

mod layout;
mod offsets;
mod prologue;
mod thumb1;
mod wrap;

pub use layout::{Frame, reserved_registers};
pub use offsets::SCRATCH;

use crate::flow::Cfg;
use crate::mir::{FrameStep, Function, Label, Op, RegSet};

/// What a frame turned out to do.
pub struct Outcome {
    /// The prologue, for the unwinder.
    pub steps: Vec<FrameStep>,
    /// The registers that have their old values on every return.
    pub restored: RegSet,
    pub cfg: Cfg,
}

/// Inserts the prologue and epilogues, and turns slots into offsets.
pub fn insert(function: &mut Function, cfg: Cfg, frame: &Frame) -> Outcome {
    let (prologue, steps) = frame.prologue(function.isa);
    if function.isa.is_thumb1() {
        thumb1::reach_far_slots(function, &cfg, frame);
    }
    let region = wrap::region(function, &cfg, frame);
    offsets::resolve(function, &cfg, frame);
    for label in region.blocks {
        let block = &function.blocks[label];
        if let Op::Site(site) = block.terminator()
            && function.sites[site].leaves_function()
        {
            let (epilogue, end) = (frame.epilogue(function.isa, &function.sites[site]), block.insts.len() - 1);
            function.blocks[label].insts.splice(end..end, epilogue);
        }
    }
    for label in region.starts {
        let start = usize::from(label == Label::ENTRY);
        function.blocks[label].insts.splice(start..start, prologue.iter().copied());
    }
    let cfg = if function.blocks.len() == cfg.rank.len() { cfg } else { Cfg::of(function) };
    Outcome { steps, restored: frame.restored() - region.written_outside, cfg }
}
