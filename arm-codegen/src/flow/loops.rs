//! The nest of loops. A cycle with several entries is a loop too, headed by the entry that comes first.

use attributor_ir::IdVec;

use super::Cfg;
use crate::mir::Label;

pub struct Loops {
    /// The header of the innermost loop around each block; for a header, of the loop around its own.
    enclosing: IdVec<Label, Option<Label>>,
    is_header: IdVec<Label, bool>,
    depth: IdVec<Label, u32>,
}

impl Loops {
    pub fn of(cfg: &Cfg) -> Loops {
        let count = cfg.rank.len();
        let mut enclosing = IdVec::filled(None, count);
        let mut is_header = IdVec::filled(false, count);
        // Leads from a block towards the outermost header found for it so far.
        let mut outward: IdVec<Label, Label> = cfg.rank.ids().collect();
        let mut pending = Vec::new();
        for &header in cfg.order.iter().rev() {
            pending.extend(cfg.predecessors(header).filter(|&from| cfg.is_back_edge(from, header)));
            is_header[header] = !pending.is_empty();
            while let Some(mut member) = pending.pop() {
                while outward[member] != member {
                    outward[member] = outward[outward[member]];
                    member = outward[member];
                }
                if member != header && cfg.descends_from(member, header) {
                    enclosing[member] = Some(header);
                    outward[member] = header;
                    pending.extend(cfg.predecessors(member));
                }
            }
        }
        let mut depth = IdVec::filled(0, count);
        for &label in &cfg.order {
            depth[label] = enclosing[label].map_or(0, |header| depth[header]) + u32::from(is_header[label]);
        }
        Loops { enclosing, is_header, depth }
    }

    pub fn is_header(&self, label: Label) -> bool {
        self.is_header[label]
    }

    /// The header of the innermost loop that contains `label`.
    pub fn innermost(&self, label: Label) -> Option<Label> {
        if self.is_header[label] { Some(label) } else { self.enclosing[label] }
    }

    /// The headers of the loops that contain `label`, from the inside out.
    pub fn around(&self, label: Label) -> impl Iterator<Item = Label> {
        std::iter::successors(self.innermost(label), |&header| self.enclosing[header])
    }

    /// Whether the edge from `from` to `to` leaves the innermost loop around `from`.
    pub fn is_exit(&self, from: Label, to: Label) -> bool {
        let Some(header) = self.innermost(from) else { return false };
        self.around(to).find(|&outer| self.depth[outer] <= self.depth[header]) != Some(header)
    }
}
