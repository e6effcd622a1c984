//! A local function or constant gives way to an identical one, unless its address could tell them apart.

use std::hash::{Hash, Hasher};

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Attr, AttrSetId, Binding, Constant, GlobalId, GlobalKind, InstFlags, Operand, UnnamedAddr};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHasher};

use super::Round;
use super::support::calls::{drop_function_attr, function_attrs};
use super::support::census::is_transparent;

/// How many distinct globals with one hash a global is compared with.
const MOST_COMPARISONS: usize = 8;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let (module, census) = (edit.module(), round.census(edit));
    let may_give_way = |edit: &Edit<'_>, global: GlobalId| {
        let is_anonymous = !census.is_mentioned[global] || module[global].unnamed_addr != UnnamedAddr::None;
        edit.is_local(global) && !round.is_pinned(global) && is_anonymous
    };
    let mut alike = IndexMap::<u64, Vec<GlobalId>, FxBuildHasher>::default();
    round.change_all(edit, |body, _, _| body.prune());
    let fingerprint = |global| Some((global, fingerprint(edit, global)?));
    let fingerprints: Vec<_> = edit.globals().into_par_iter().filter_map(fingerprint).collect();
    fingerprints.into_iter().for_each(|(global, hash)| alike.entry(hash).or_default().push(global));
    for mut group in alike.into_values().filter(|group| group.len() > 1) {
        group.sort_by_key(|&global| may_give_way(edit, global));
        let mut survivors = Vec::new();
        for global in group {
            let mut candidates =
                survivors.iter().copied().take(MOST_COMPARISONS).filter(|_| may_give_way(edit, global));
            let Some(survivor) = candidates.find(|&survivor| is_same(edit, global, survivor)) else {
                survivors.push(global);
                continue;
            };
            edit.change(survivor, |body, edit| serve_both(edit, body));
            let change = if module[global].as_function().is_some() { "function merged" } else { "constant merged" };
            edit.merge(global, survivor);
            round.note(global, change, "");
        }
    }
}

/// A hash that identical globals share; nothing for one that takes no part in merging.
fn fingerprint(edit: &Edit<'_>, id: GlobalId) -> Option<u64> {
    let (global, mut hash) = (&edit.module()[id], FxHasher::default());
    let is_shared = global.comdat.is_some() && (global.linkage.is_local() || !edit.is_local(id));
    if edit.module().is_placed(global)
        || is_shared
        || global.thread_local.is_some()
        || edit.binding(id) != Binding::Exact
    {
        return None;
    }
    if let GlobalKind::Variable(variable) = &global.kind {
        edit.initializer(id).hash(&mut hash);
        let is_plain = variable.attrs == AttrSetId::EMPTY && !variable.is_externally_initialized;
        return (edit.is_constant(id) && is_plain).then(|| hash.finish());
    }
    let body = edit.body(id).filter(|_| is_transparent(edit, id) && !function_attrs(edit, id).has(Attr::NoMerge))?;
    let mut is_comparable = !body.blocks().into_iter().any(|block| body.is_addressed(block));
    edit.attrs(id).hash(&mut hash);
    for inst in body.insts() {
        (std::mem::discriminant(&body[inst].op), body[inst].ty).hash(&mut hash);
        body.for_each_use(inst, |value, _| {
            // Metadata operands all look alike, and assembly may define a symbol.
            is_comparable &= !matches!(edit.constant(value), Some(Constant::Metadata | Constant::Asm(_)));
            (!matches!(value.kind(), Operand::Inst(_))).then_some(value).hash(&mut hash);
        });
    }
    is_comparable.then(|| hash.finish())
}

fn is_same(edit: &Edit<'_>, global: GlobalId, survivor: GlobalId) -> bool {
    let [first, second] = [global, survivor].map(|id| &edit.module()[id]);
    let header = |id: GlobalId| {
        let function = edit.module()[id].as_function().map(|it| (it.convention, it.personality));
        let type_id = edit.module().function_metadata(id, "kcfi_type").or(edit.module().function_metadata(id, "type"));
        (edit.value_type(id), edit.attrs(id), function, type_id)
    };
    header(global) == header(survivor)
        && (first.pointer_type, first.align, edit.initializer(global))
            == (second.pointer_type, second.align, edit.initializer(survivor))
        && edit.body(global).zip(edit.body(survivor)).is_none_or(|(first, second)| first.is_same_as(second))
}

/// Drops what was promised of this body alone. One of the two may also have called the other, by way of a third.
fn serve_both(edit: &mut Edit<'_>, body: &mut Draft) {
    for inst in body.insts() {
        if !body[inst].op.is_terminator() || body[inst].flags - InstFlags::HAS_PROF != InstFlags::empty() {
            body.forget_metadata(inst);
        }
    }
    drop_function_attr(edit, body, Attr::NoRecurse);
}
