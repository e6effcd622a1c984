//! The dominator tree, by Cooper, Harvey and Kennedy's iteration.

use attributor_ir::IdVec;

use super::Cfg;
use crate::mir::Label;

pub struct Dominators {
    parent: IdVec<Label, Option<Label>>,
    /// A block's subtree is numbered `first..first + size`.
    first: IdVec<Label, u32>,
    size: IdVec<Label, u32>,
}

impl Dominators {
    pub fn of(cfg: &Cfg) -> Dominators {
        let count = cfg.rank.len();
        let mut tree = Dominators {
            parent: IdVec::filled(None, count),
            first: IdVec::filled(0, count),
            size: IdVec::filled(1, count),
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &label in &cfg.order[1..] {
                // Deepest first, so that a block with very many predecessors climbs the tree only once.
                let known =
                    cfg.predecessors(label).rev().filter(|&from| from == Label::ENTRY || tree.parent[from].is_some());
                let parent = known.reduce(|a, b| tree.common(cfg, a, b));
                changed |= std::mem::replace(&mut tree.parent[label], parent) != parent;
            }
        }
        let with_parents = || cfg.order.iter().filter_map(|&label| Some((label, tree.parent[label]?)));
        for (label, parent) in with_parents().rev() {
            tree.size[parent] += tree.size[label];
        }
        let mut next_free = IdVec::<Label, u32>::filled(1, count);
        for (label, parent) in with_parents() {
            tree.first[label] = next_free[parent];
            next_free[parent] += tree.size[label];
            next_free[label] = tree.first[label] + 1;
        }
        tree
    }

    pub fn parent(&self, label: Label) -> Option<Label> {
        self.parent[label]
    }

    /// Whether every path to `label` passes `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Label, label: Label) -> bool {
        self.first[label].wrapping_sub(self.first[dominator]) < self.size[dominator]
    }

    /// The nearest block that dominates both.
    pub fn common(&self, cfg: &Cfg, mut a: Label, mut b: Label) -> Label {
        while a != b {
            let later = if cfg.rank[a] > cfg.rank[b] { &mut a } else { &mut b };
            *later = self.parent[*later].unwrap_or(Label::ENTRY);
        }
        a
    }
}
