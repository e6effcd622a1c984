//! The copies of an inline or weak function that several files bring, of which a linker takes any one.

use super::symbols::Resolution;
use crate::{Body, Global, GlobalId, GlobalKind, IdVec, Linkage, Module, Operand, Value};

/// What becomes of a copy that is not chosen and that differs from the one that is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unchosen {
    Dropped,
    Kept,
}

/// Marks each chosen function of which another file has a different copy. All references must lead to chosen globals.
pub(super) fn note_differences(globals: &mut IdVec<GlobalId, Global>, resolution: &Resolution, unchosen: Unchosen) {
    for (id, &chosen) in resolution.choices.iter().filter(|&(id, &chosen)| id != chosen) {
        let body_of = |global: GlobalId| globals[global].as_function()?.body.as_deref();
        // A strong definition wins whatever the order, and a mere copy of one never does.
        let could_win = globals[chosen].linkage != Linkage::External
            && (globals[id].linkage != Linkage::AvailableExternally || globals[chosen].linkage == globals[id].linkage);
        let differs = could_win && body_of(id).zip(body_of(chosen)).is_some_and(|(a, b)| !a.has_code_of(b));
        if let (true, GlobalKind::Function(function)) = (differs, &mut globals[chosen].kind) {
            function.has_differing_copies = true;
            function.copies.extend((unchosen == Unchosen::Kept).then_some(Value::from(Operand::Global(id))));
        }
    }
}

impl Body {
    fn has_code_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|body| body.insts.values().iter().map(|it| (it.op, it.ty, it.flags)));
        own.eq(others)
            && (&self.calls, &self.values, &self.incomings) == (&other.calls, &other.values, &other.incomings)
            && (&self.cases, &self.targets, &self.indices) == (&other.cases, &other.targets, &other.indices)
            && (&self.clauses, &self.bundles) == (&other.clauses, &other.bundles)
    }
}

/// Copies.
impl Module {
    /// The copies of `function` that [`Module::link_keeping_copies`] has kept beside it.
    pub fn copies(&self, function: GlobalId) -> impl Iterator<Item = GlobalId> {
        let copies = self[function].as_function().into_iter().flat_map(|function| &function.copies);
        copies.filter_map(|&copy| self.base_of(copy))
    }
}
