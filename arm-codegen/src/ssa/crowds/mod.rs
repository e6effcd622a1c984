//! Keeps a value in a slot of its own if it would be live in a block where hundreds of others are already.
//!
//! Allocation takes time for each value in each block where it is live, which is quadratic in generated code such as a
//! deep nest of loops. Few of those values could have a register anyway. One that is *demoted* is stored where it is
//! defined and loaded in each other block that reads it, so it is live across no edge. Ordinary code never is.

#[cfg(test)]
mod tests;

use attributor_ir::IdVec;
use rustc_hash::FxHashMap;

use super::{Position, insert_all};
use crate::flow::{Cfg, Dominators, Groups};
use crate::mir::{Access, Address, Function, Label, Op, Origin, Reg, Role, Slot, SlotKind, VReg, Width};

/// The values that may be live into one block. A function with no more blocks than this is quick whatever is live.
const CROWD: usize = 256;

pub fn thin_out(function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
    if cfg.order.len() <= CROWD {
        return;
    }
    let (definitions, reads) = definitions_and_reads(function, cfg);
    let mut census = Census { cfg, blocks: IdVec::filled((0, None), function.blocks.len()), pending: Vec::new() };
    let (mut additions, mut copies) = (Vec::new(), FxHashMap::default());
    // Later values are those of inner loops, so they are admitted first.
    for &(value, defined) in definitions.iter().rev() {
        let reads = || reads[value.id()].iter().copied();
        if census.admits(value, defined.0, reads().map(|read| read.0)) {
            continue;
        }
        let comes_before_all = |&label: &Label| reads().all(|read| dominators.dominates(label, read.0));
        let block = &function.blocks[defined.0];
        let mut own_targets =
            block.edges.iter().map(|edge| edge.target).filter(|&to| cfg.sole_predecessor(to).is_some());
        let stored = match defined {
            (_, index) if index < block.insts.len() => defined,
            // What an invoke defines exists on only one of its edges.
            _ if let Some(target) = own_targets.find(comes_before_all) => (target, 0),
            _ => continue,
        };
        let (width, access) = (Width::of(value.class()), Access::Aligned);
        let slot = function.slots.push(Slot { kind: SlotKind::Local, size: width.bytes(), align: width.bytes() });
        let address = Address::Slot { slot, offset: 0 };
        additions.push((stored, Op::Store { width, src: value, address, access }.into()));
        for read in reads().filter(|read| read.0 != stored.0) {
            copies.entry((read.0, value)).or_insert_with(|| {
                let dst = function.new_value(value.class(), Origin::Computed);
                additions.push((read, Op::Load { width, dst, address, access }.into()));
                dst
            });
        }
    }
    for &label in cfg.order.iter().filter(|_| !copies.is_empty()) {
        function.rename_uses_in(label, |value| copies.get(&(label, value)).copied().unwrap_or(value));
    }
    insert_all(function, additions);
}

/// Each computed value with the position that follows its definition, and where other blocks read it. All are in order.
fn definitions_and_reads(function: &Function, cfg: &Cfg) -> (Vec<(Reg, Position)>, Groups<VReg, Position>) {
    let (mut definitions, mut reads) = (Vec::with_capacity(function.values.len()), Vec::new());
    let mut homes = IdVec::<VReg, Option<Label>>::filled(None, function.values.len());
    for &label in &cfg.order {
        let mut note = |value: Reg, role: Role, index: usize| {
            if role == Role::Def && function.values[value.id()] == Origin::Computed {
                homes[value.id()] = Some(label);
                definitions.push((value, (label, index)));
            } else if homes[value.id()].is_some_and(|home| home != label) {
                reads.push((value.id(), (label, index)));
            }
        };
        let block = &function.blocks[label];
        block.params.iter().for_each(|&param| note(param, Role::Def, 0));
        for (index, inst) in block.insts.iter().enumerate() {
            function.for_each_value(inst, |value, role| note(value, role, index + usize::from(role == Role::Def)));
        }
        block.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| note(arg, Role::Use, block.insts.len() - 1));
    }
    (definitions, Groups::new(function.values.len(), &reads))
}

struct Census<'a> {
    cfg: &'a Cfg,
    /// How many values have been found live into each block, and the last of them.
    blocks: IdVec<Label, (usize, Option<Reg>)>,
    pending: Vec<Label>,
}

impl Census<'_> {
    /// Counts `value` from its `readers` back to its `home`, unless it meets a crowd. Even then it counts as far as it
    /// has come, which bounds the work.
    fn admits(&mut self, value: Reg, home: Label, readers: impl Iterator<Item = Label>) -> bool {
        self.pending.clear();
        self.pending.extend(readers);
        while let Some(label) = self.pending.pop() {
            let (count, last) = &mut self.blocks[label];
            if label != home && last.replace(value) != Some(value) {
                if *count == CROWD {
                    return false;
                }
                *count += 1;
                self.pending.extend(self.cfg.predecessors(label));
            }
        }
        true
    }
}
