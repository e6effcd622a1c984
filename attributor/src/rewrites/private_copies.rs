//! This module's copy of an inline function or a template becomes its own, where that is likely to pay.
//!
//! Nothing can be learnt from a `linkonce_odr` body, since a linker may take another. But every module that uses one
//! has its copy, so this one may keep its own, as long as nobody takes the address. That pays if the function is small,
//! or if it is always given a constant.

use attributor_ir::edit::Edit;
use attributor_ir::{Binding, GlobalId, Linkage, Operand};
use rustc_hash::FxHashMap;

use super::Round;
use super::support::census::Census;
use super::support::cost;
use super::support::integer::unanimous;

/// The cost of a body that other modules may then repeat.
const SMALL: u32 = 32;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let (module, globals) = (edit.module(), edit.globals());
    let is_shared = |&function: &GlobalId| {
        module[function].linkage == Linkage::LinkOnceOdr
            && edit.binding(function) == Binding::Equivalent
            && !round.is_pinned(function)
    };
    let shared: Vec<_> = globals.iter().copied().filter(is_shared).collect();
    if shared.is_empty() {
        return;
    }
    let (census, mut members) = (round.census(edit), FxHashMap::<_, u32>::default());
    globals
        .iter()
        .filter_map(|&global| module[global].comdat)
        .for_each(|comdat| *members.entry(comdat).or_default() += 1);
    for function in shared {
        let is_alone = module[function].comdat.is_none_or(|comdat| members[&comdat] == 1);
        if is_alone && !census.is_mentioned[function] && pays(edit, &census, function) {
            edit.make_local(function);
            round.note(function, "shared function made private", "");
        }
    }
}

fn pays(edit: &Edit<'_>, census: &Census, function: GlobalId) -> bool {
    let Some(body) = edit.body(function).filter(|_| !census.calls[function].is_empty()) else { return false };
    let is_constant = |position| {
        let passed = unanimous(census.passed(edit, function, position).map(|(_, value)| value));
        passed.is_some_and(|value| matches!(value.kind(), Operand::Const(_)))
    };
    cost::of_body(edit, body) <= SMALL || (0..body.params().len()).any(is_constant)
}
