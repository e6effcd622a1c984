//! The reachable blocks in reverse post-order, with their predecessors.

use attributor_ir::IdVec;

use super::Groups;
use crate::mir::{Function, Label};

/// An edge, by its source and its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EdgeRef {
    pub from: Label,
    pub index: u32,
}

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    /// The reachable blocks. Each comes after its predecessors, except around a cycle.
    pub order: Vec<Label>,
    /// Each block's position in `order`.
    pub rank: IdVec<Label, u32>,
    /// The edges into each block from reachable ones, in `order`.
    pub incoming: Groups<Label, EdgeRef>,
}

impl Cfg {
    pub fn of(function: &Function) -> Cfg {
        let blocks = &function.blocks;
        let mut rank = IdVec::filled(UNREACHED, blocks.len());
        let mut order = Vec::with_capacity(blocks.len());
        // Edges are followed last to first, so that a first successor comes first in the order.
        let mut stack = Vec::with_capacity(blocks.len());
        stack.push((Label::ENTRY, blocks[Label::ENTRY].edges.len()));
        rank[Label::ENTRY] = 0;
        while let Some((label, unvisited)) = stack.last_mut() {
            if *unvisited == 0 {
                order.push(*label);
                stack.pop();
                continue;
            }
            *unvisited -= 1;
            let target = blocks[*label].edges[*unvisited].target;
            if std::mem::replace(&mut rank[target], 0) == UNREACHED {
                stack.push((target, blocks[target].edges.len()));
            }
        }
        order.reverse();

        let mut edges = Vec::with_capacity(2 * order.len());
        for (position, &from) in (0..).zip(&order) {
            rank[from] = position;
            edges.extend((0..).zip(&blocks[from].edges).map(|(index, edge)| (edge.target, EdgeRef { from, index })));
        }
        Cfg { order, rank, incoming: Groups::new(blocks.len(), &edges) }
    }

    pub fn reaches(&self, label: Label) -> bool {
        self.rank[label] != UNREACHED
    }

    pub fn predecessors(&self, label: Label) -> impl DoubleEndedIterator<Item = Label> {
        self.incoming[label].iter().map(|edge| edge.from)
    }

    /// The source of the only edge into `label`.
    pub fn sole_predecessor(&self, label: Label) -> Option<Label> {
        match self.incoming[label] {
            [only] => Some(only.from),
            _ => None,
        }
    }

    /// Whether an edge from `from` to `to` closes a cycle.
    pub fn is_back_edge(&self, from: Label, to: Label) -> bool {
        self.rank[to] <= self.rank[from]
    }
}
