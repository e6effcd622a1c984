//! Packs small variables into clusters, so that code reaches all of a cluster from one base register.

use attributor_ir::{AttrSetId, Constant, GlobalId, GlobalKind, IdVec, Module, Variable};
use rustc_hash::FxHashSet;

use super::sections::Kind;
use crate::Options;
use crate::target::Target;

/// What Thumb's short word accesses reach.
const CLUSTER_BYTES: u64 = 128;
const LARGEST_MEMBER: u64 = 32;
const STRICTEST_ALIGNMENT: u64 = 8;

/// Where a variable lies in its cluster.
#[derive(Clone, Copy)]
pub struct Membership {
    /// The cluster's first variable.
    pub anchor: GlobalId,
    pub offset: u32,
    pub kind: Kind,
    /// An anchor's is that of its whole cluster.
    pub align: u64,
}

pub fn plan(
    module: &Module,
    target: &Target,
    options: &Options,
    retained: &FxHashSet<GlobalId>,
) -> IdVec<GlobalId, Option<Membership>> {
    let mut members = IdVec::<GlobalId, Option<Membership>>::filled(None, module.globals().len());
    // For initialised and for zeroed variables, the anchor and the size of the cluster that is being filled.
    let mut open: [Option<(GlobalId, u64)>; 2] = [None; 2];
    for id in module.globals().filter(|id| !options.data_sections && !retained.contains(id)) {
        let Some((kind, size, align)) = as_candidate(module, target, id) else { continue };
        let cluster = &mut open[usize::from(kind == Kind::Zero)];
        let next = cluster.map(|(anchor, used)| (anchor, used.next_multiple_of(align)));
        let (anchor, offset) = next.filter(|&(_, offset)| offset + size <= CLUSTER_BYTES).unwrap_or((id, 0));
        *cluster = Some((anchor, offset + size));
        members[id] = Some(Membership { anchor, offset: offset as u32, kind, align });
        members[anchor].iter_mut().for_each(|first| first.align = first.align.max(align));
    }
    members
}

/// The kind, size and alignment of a small, writable variable whose place is ours to choose.
fn as_candidate(module: &Module, target: &Target, id: GlobalId) -> Option<(Kind, u64, u64)> {
    let global = &module[id];
    let GlobalKind::Variable(Variable {
        initializer: Some(value), is_constant: false, attrs: AttrSetId::EMPTY, ..
    }) = global.kind
    else {
        return None;
    };
    let is_final = target.binds_exactly(module, id);
    let is_plain = !module.is_placed(global) && global.comdat.is_none() && global.thread_local.is_none();
    let layout = module.layout(global.value_type)?;
    let align = global.align.unwrap_or(layout.preferred_align).bytes();
    let kind = match module.constant(value) {
        Some(Constant::Zero | Constant::Null | Constant::Undef | Constant::Poison) => Kind::Zero,
        Some(Constant::Int(0) | Constant::Float(0)) => Kind::Zero,
        _ => Kind::Data,
    };
    let is_small = (1..=LARGEST_MEMBER).contains(&layout.size) && align <= STRICTEST_ALIGNMENT;
    (is_final && is_plain && is_small && !global.name.as_bytes().starts_with(b"llvm.")).then_some((
        kind,
        layout.size,
        align,
    ))
}
