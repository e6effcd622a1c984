//! Analyses of a function's control flow.

mod cfg;
mod frequency;
mod groups;
mod liveness;
mod worklist;

use attributor_ir::graph;
pub use cfg::{Cfg, EdgeRef};
pub use frequency::estimate_frequencies;
pub use groups::Groups;
pub use liveness::Liveness;
pub use worklist::Worklist;

use crate::mir::{Function, Label};

pub type Dominators = graph::Dominators<Label>;
pub type Loops = graph::Loops<Label>;

impl graph::Graph for Function {
    type Node = Label;

    fn node_count(&self) -> usize {
        self.blocks.len()
    }

    fn for_each_successor(&self, label: Label, visit: impl FnMut(Label)) {
        self.blocks[label].edges.iter().map(|edge| edge.target).for_each(visit);
    }
}
