//! The stack frame: what is saved, where slots lie, and the code that sets it up and takes it down.
//!
//! ```text
//! stack arguments          <- sp on entry
//! stored r0-r3             for variadic and split arguments
//! saved core registers     <- r11 points at its own old value here, if it is used
//! saved VFP registers
//! canary, locals, spills   the most used last
//! outgoing arguments       <- sp, and r10 if the frame is both realigned and dynamic
//! ```

mod layout;
mod offsets;
mod prologue;
mod wrap;

pub use layout::{Frame, reserved_registers};

use crate::Error;
use crate::flow::Cfg;
use crate::mir::{FrameStep, Function, Op};

/// Inserts the prologue and epilogues, and turns slots into offsets. Returns the prologue's steps, for the unwinder.
pub fn insert(function: &mut Function, cfg: &Cfg, frame: &Frame) -> Result<Vec<FrameStep>, Error> {
    let (prologue, steps) = frame.prologue(function.isa);
    if prologue.is_empty() {
        offsets::resolve(function, cfg, frame)?;
        return Ok(steps);
    }
    let region = wrap::region(function, cfg, frame);
    offsets::resolve(function, cfg, frame)?;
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
        let insts = &mut function.blocks[label].insts;
        let start = usize::from(label == crate::mir::Label::ENTRY);
        insts.splice(start..start, prologue.iter().copied());
    }
    Ok(steps)
}
