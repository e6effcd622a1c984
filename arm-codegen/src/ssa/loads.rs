//! Drops a load that repeats an earlier one, if only calls that write nothing lie between them.
//!
//! The front end has done this wherever it could see, so only functions that make such a call are searched. What has
//! been loaded is remembered within a block, and into a successor that has no other way in.

use attributor_ir::IdVec;
use smallvec::SmallVec;

use crate::flow::Cfg;
use crate::mir::{Access, Address, Function, Label, Op, Reg, VReg, Width};

const REMEMBERED_LOADS: usize = 8;

type Loaded = SmallVec<[(Width, Address, Reg); 2]>;

/// The repeated loads are left dead.
pub fn reuse(function: &mut Function, cfg: &Cfg) {
    let only_reads = |site: &crate::mir::Site| site.call().is_some_and(|call| call.only_reads);
    if !function.sites.values().iter().any(only_reads) {
        return;
    }
    let mut earlier = IdVec::<VReg, Option<Reg>>::filled(None, function.values.len());
    let mut at_exit = IdVec::<Label, Loaded>::filled(Loaded::new(), function.blocks.len());
    let mut has_found = false;
    for &label in &cfg.order {
        let mut loaded = cfg.sole_predecessor(label).map(|from| at_exit[from].clone()).unwrap_or_default();
        for inst in &function.blocks[label].insts {
            match inst.op {
                Op::Load { width, dst, address, access } if access != Access::Exact => {
                    earlier[dst.id()] =
                        loaded.iter().find(|known| (known.0, known.1) == (width, address)).map(|known| known.2);
                    has_found |= earlier[dst.id()].is_some();
                    if earlier[dst.id()].is_none() && loaded.len() < REMEMBERED_LOADS {
                        loaded.push((width, address, dst));
                    }
                }
                op if op.may_write_memory() && !function.site_of(inst).is_some_and(only_reads) => loaded.clear(),
                _ => {}
            }
        }
        at_exit[label] = loaded;
    }
    if has_found {
        function.rename_uses(&cfg.order, |reg| earlier[reg.id()].unwrap_or(reg));
    }
}
