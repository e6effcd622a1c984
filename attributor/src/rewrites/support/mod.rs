//! What several rewrites need to know about an edit as it stands. Nothing here changes what the program does.

pub mod address;
pub mod calls;
pub mod census;
pub mod contents;
pub mod cost;
pub mod integer;
pub mod order;
pub mod ssa;
pub mod stack;
pub mod start_up;
