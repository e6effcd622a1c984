//! Functions and variables go that nothing reaches, and that no other module can need from this one.

use attributor_ir::edit::Edit;
use attributor_ir::{GlobalId, IdVec, Linkage};
use rustc_hash::FxHashMap;

use super::Round;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let (module, census, globals) = (edit.module(), round.census(edit), edit.globals());
    // A linker keeps or drops a comdat as a whole, and other modules may count on each of its members.
    let comdat = |global: GlobalId| {
        module[global].comdat.filter(|_| module[global].linkage.is_local() || !edit.is_local(global))
    };
    let mut members = FxHashMap::<_, Vec<_>>::default();
    globals.iter().for_each(|&global| {
        comdat(global).into_iter().for_each(|comdat| members.entry(comdat).or_default().push(global))
    });

    let is_discardable = |global: GlobalId| {
        let is_a_copy =
            matches!(module[global].linkage, Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::AvailableExternally);
        (edit.is_local(global) || is_a_copy || module[global].is_declaration()) && !round.is_pinned(global)
    };
    let mut pending: Vec<_> = globals.iter().copied().filter(|&global| !is_discardable(global)).collect();
    let mut is_reached = IdVec::<GlobalId, _>::filled(false, module.globals().len());
    while let Some(global) = pending.pop() {
        if !std::mem::replace(&mut is_reached[global], true) {
            pending.extend(census.uses(global));
            pending.extend(comdat(global).and_then(|comdat| members.remove(&comdat)).unwrap_or_default());
        }
    }
    for global in globals.into_iter().filter(|&global| !is_reached[global]) {
        edit.remove(global);
        match module[global].as_function() {
            _ if module[global].is_declaration() => {}
            Some(_) => round.note(global, "function removed", ""),
            None => round.note(global, "variable removed", ""),
        }
    }
}
