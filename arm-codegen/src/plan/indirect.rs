//! The functions that each indirect call may reach, where all of them are known and each has a mask of its own.

use attributor::Facts;
use attributor_ir::{GlobalId, IdVec, InstId};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Interface;
use crate::mir::Bodies;

/// So many masks together leave nothing.
const MOST_TARGETS: usize = 32;

#[derive(Default)]
pub struct IndirectCalls {
    lists: IndexSet<Vec<GlobalId>, FxBuildHasher>,
    resolved: FxHashMap<(GlobalId, InstId), Bodies>,
}

impl IndirectCalls {
    pub fn of(facts: &Facts, interfaces: &IdVec<GlobalId, Interface>) -> IndirectCalls {
        let (program, mut calls) = (facts.program(), IndirectCalls::default());
        for caller in interfaces.ids().filter(|&caller| interfaces[caller].calls_indirectly) {
            let (Some(definition), Some(body)) = (program.definition(caller), program.module().body(caller)) else {
                continue;
            };
            for site in definition.calls() {
                let is_direct =
                    body[site.inst()].op.call().and_then(|call| program.module().direct_callee(&body[call]));
                if let (None, Some(targets)) = (is_direct, site.targets())
                    && targets.len() <= MOST_TARGETS
                    && targets.iter().all(|&target| interfaces[target].has_own_mask)
                {
                    let (list, _) = calls.lists.insert_full(targets.to_vec());
                    calls.resolved.insert((caller, site.inst()), Bodies::AnyOf(list as u32));
                }
            }
        }
        calls
    }

    pub fn bodies_at(&self, caller: GlobalId, call: InstId) -> Option<Bodies> {
        self.resolved.get(&(caller, call)).copied()
    }

    pub fn members<'a>(&'a self, bodies: &'a Bodies) -> impl Iterator<Item = GlobalId> + 'a {
        match bodies {
            Bodies::One(function) => std::slice::from_ref(function).iter().copied(),
            Bodies::AnyOf(list) => self.lists[*list as usize].iter().copied(),
        }
    }
}
