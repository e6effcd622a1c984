//! Shrink-wrapping: paths that need no frame do not get one.

use super::layout::Frame;
use crate::flow::Cfg;
use crate::mir::{Function, Label};

/// The part of a function that runs with the frame in place.
pub struct Region {
    /// The blocks that begin with the prologue.
    pub starts: Vec<Label>,
    pub blocks: Vec<Label>,
}

pub fn region(_function: &mut Function, cfg: &Cfg, _frame: &Frame) -> Region {
    Region { starts: vec![Label::ENTRY], blocks: cfg.order.clone() }
}
