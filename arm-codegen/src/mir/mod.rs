//! The machine IR: one instruction type for both instruction sets, from selection to encoding.
//!
//! Until allocation a [`Function`] is in SSA form over virtual registers; afterwards its registers are physical. The
//! last pass flattens it into a [`Listing`], which is all that the encoders and the printer see. [`Phase`] has
//! the steps in between, and [`Op::phases`] says which operations each may hold.

mod effects;
mod function;
mod immediate;
mod inst;
mod listing;
mod operand;
mod reg;
mod runtime;
mod tag;
mod thumb1;
mod traits;

pub use effects::*;
pub use function::*;
pub use inst::*;
pub use listing::*;
pub use operand::*;
pub use reg::*;
pub use runtime::*;
pub use tag::*;
pub use traits::*;

pub use crate::tuning::Goal;
