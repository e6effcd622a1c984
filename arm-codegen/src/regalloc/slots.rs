//! Lets webs that are never live at the same time share a spill slot.

use attributor_ir::IdVec;
use fixedbitset::FixedBitSet;

use super::piece::Segment;
use crate::mir::{Class, Function, VReg};

/// A web that fits none of this many slots gets one to itself, which keeps the work linear.
const SHARED_SLOTS: usize = 64;

/// Makes `web_of` give, for each value, the leader of the web whose slot it uses. `divided` are the ranges of the
/// values that may be spilled.
pub fn share(function: &Function, divided: &[Segment], point_count: usize, web_of: &mut IdVec<VReg, VReg>) {
    // After a second return from `setjmp`, a dead value is needed again.
    if function.needs.returns_twice || divided.is_empty() {
        return;
    }
    let mut segments: Vec<_> = divided.iter().filter(|segment| function.constant(segment.value).is_none()).collect();
    segments.sort_by_key(|segment| web_of[segment.value.id()]);
    let mut host_of: IdVec<VReg, VReg> = web_of.ids().collect();
    let mut slots: Vec<(VReg, Class, FixedBitSet)> = Vec::new();
    for web in segments.chunk_by(|a, b| web_of[a.value.id()] == web_of[b.value.id()]) {
        let (leader, class) = (web_of[web[0].value.id()], web[0].value.class());
        let is_free = |taken: &FixedBitSet| !web.iter().any(|segment| taken.contains_any_in_range(segment.points()));
        let index = slots.iter().position(|(_, own, taken)| *own == class && is_free(taken)).unwrap_or(slots.len());
        if index == slots.len() && index < SHARED_SLOTS {
            slots.push((leader, class, FixedBitSet::with_capacity(point_count)));
        }
        if let Some((host, _, taken)) = slots.get_mut(index) {
            web.iter().for_each(|segment| taken.insert_range(segment.points()));
            host_of[leader] = *host;
        }
    }
    web_of.values_mut().iter_mut().for_each(|leader| *leader = host_of[*leader]);
}
