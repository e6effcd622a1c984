//! `nosync`: nothing live is volatile, convergent, or atomic with an ordering above `monotonic`.

use attributor_ir::{Attr, AttrPosition, AttrSet, GlobalId};

use super::memory::only_reads;
use super::{Call, Cx, Liveness, flag};
use crate::engine::{Attribute, Bounds, Requirements};
use crate::facts::{Explanation, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::Ir;

/// The function never communicates with another thread.
pub struct NoSync;

impl Attribute<Ir<'_>> for NoSync {
    const NAME: &'static str = "nosync";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        Bounds::new(implies_nosync(ir.promised(function, AttrPosition::Function)), ir.trusted(function).is_some())
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        cx.live(function).is_some_and(|live| {
            let accesses = live.function.special_accesses().iter().copied();
            live.avoids(accesses.filter(|&inst| live.function.body[inst].synchronises()), "is volatile or synchronises")
                && live.calls().all(Call::never_synchronises)
        })
    }
}

/// Synchronising through memory counts as writing it, so only a convergent operation can do so without.
fn implies_nosync(attrs: &AttrSet) -> bool {
    attrs.has(Attr::NoSync) || only_reads(attrs) && !attrs.has(Attr::Convergent)
}

impl Call<'_, '_> {
    /// Whether the call never communicates with another thread.
    pub fn never_synchronises(self) -> bool {
        if self.site.is_volatile() {
            return self.give_up("is volatile");
        }
        only_reads(self.attrs(AttrPosition::Function)) && !self.is_convergent()
            || self.has(Attr::NoSync, |target| self.cx.get::<NoSync>(target))
    }
}

impl Inference for NoSync {
    fn name(&self) -> &'static str {
        "nosync"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Function]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        flag::manifest(Attr::NoSync, subject.facts.is_nosync(subject.function))
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        subject.facts.explain_flag::<Self>(subject.function, Attr::NoSync)
    }
}

impl Facts<'_> {
    /// Whether `function` never communicates with another thread.
    pub fn is_nosync(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoSync) || self.get::<NoSync>(function)
    }
}
