//! `captures(...)`: which parts of a pointer parameter outlive the call, and whether only through the result.

use attributor_ir::{Attr, AttrPosition, AttrSet, CaptureParts, Captures, Dialect, ModRef, TypeId};

use super::uses::{Use, pointer_bounds};
use super::{Call, Cx, Liveness, Memory, NoUnwind, Passed, Storage, WillReturn, memory};
use crate::engine::{Attribute, Bounds, Lattice, Requirements};
use crate::facts::{Explanation, Fact, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Ir, Param, label};

/// What a function may capture of a pointer parameter.
pub struct Captured;

impl Lattice for Captures {
    fn worst() -> Self {
        Self::ALL
    }

    fn join(&self, other: &Self) -> Self {
        Self { ret: self.ret | other.ret, other: self.other | other.other }
    }

    fn meet(&self, other: &Self) -> Self {
        Self { ret: self.ret & other.ret, other: self.other & other.other }
    }
}

impl Attribute<Ir<'_>> for Captured {
    const NAME: &'static str = "param-captures";
    type Key = Param;
    type State = Captures;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
        needs.add(Passed::<Storage>::default());
        needs.benefits_from::<WillReturn>();
        needs.benefits_from::<Memory>();
    }

    fn label(param: Param) -> String {
        label(param.position(), "captures")
    }

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<Captures> {
        let by_effects = left_by(ir.promised(param.function, AttrPosition::Function), ir.result_type(param.function));
        let known = written(ir.promised(param.function, param.position())).meet(&by_effects);
        pointer_bounds(ir, param, known, Captures::NONE)
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> Captures {
        let Some(live) = cx.live(param.function) else { return Captures::ALL };
        if cx.storage_of(param) == Storage::Null {
            return Captures::NONE;
        }
        let mut all = cx.join(Captures::NONE);
        live.all_uses(param.value(), |each| {
            match each {
                Use::Return => all.add(&Captures { ret: CaptureParts::all(), other: CaptureParts::empty() }),
                // Whatever is out of sight may come back as the result.
                _ => all.add(&Captures { ret: each.leaked(), other: each.leaked() }),
            }
            !all.is_worst()
        });
        let by_uses = all.finish();
        let function = param.function;
        match by_uses.other.is_empty() || cx.aside(|| cx.get::<Memory>(function).anywhere().contains(ModRef::WRITE)) {
            true => by_uses,
            false => cx.aside(|| {
                let (contained, ends) = (cx.get::<NoUnwind>(function), cx.get::<WillReturn>(function));
                by_uses.meet(&left_without_writing(contained, ends, cx.program().result_type(function)))
            }),
        }
    }
}

fn written(attrs: &AttrSet) -> Captures {
    let captures = attrs.captures.unwrap_or(Captures::ALL);
    if attrs.has(Attr::Returned) { Captures { ret: CaptureParts::all(), ..captures } } else { captures }
}

/// What a function or call with these attributes can capture at most.
fn left_by(attrs: &AttrSet, result: TypeId) -> Captures {
    match memory::only_reads(attrs) {
        true => left_without_writing(attrs.has(Attr::NoUnwind), attrs.has(Attr::WillReturn), result),
        false => Captures::ALL,
    }
}

/// Without writing, a pointer can only leave in an exception or the result. Not returning can betray its address.
fn left_without_writing(never_unwinds: bool, always_ends: bool, result: TypeId) -> Captures {
    match result {
        _ if !never_unwinds => Captures::ALL,
        TypeId::VOID if always_ends => Captures::NONE,
        TypeId::VOID => Captures { ret: CaptureParts::ADDRESS, other: CaptureParts::ADDRESS },
        TypeId::PTR => Captures { ret: CaptureParts::all(), other: CaptureParts::ADDRESS },
        _ => Captures::ALL,
    }
}

impl Call<'_, '_> {
    /// What the call may capture of its operand at `index`.
    pub fn captures(self, index: u32) -> Captures {
        let result = self.caller.body[self.inst()].ty;
        let at_call = written(self.attrs(AttrPosition::Param(index)));
        let at_call = at_call.meet(&left_by(self.attrs(AttrPosition::Function), result));
        let of_target = |target| {
            let promised = written(self.ir().promised(target, AttrPosition::Param(index)));
            promised.meet(&self.cx.get::<Captured>(Param::new(target, index)))
        };
        at_call.meet(&self.over_params(index, Captures::NONE, of_target))
    }
}

impl Inference for Captured {
    fn name(&self) -> &'static str {
        "captures"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Param]
    }

    fn fits(&self, ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.is_pointer(ty)
    }

    fn words(&self) -> Vec<&'static str> {
        vec!["nocapture", "captures"]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        let captures = subject.facts.captures(subject.tracked_pointer()?);
        let can_be_said = captures == Captures::NONE || subject.facts.ir.module().dialect() != Dialect::Llvm19;
        can_be_said.then_some(Manifest::Fact(Fact::Captures(captures)))
    }

    fn explain(&self, subject: Subject<'_, '_>, word: &str) -> Explanation {
        let Some(param) = subject.param() else { return Explanation::default() };
        let (captures, explanation) = (subject.facts.captures(param), subject.facts.explanation::<Self>(param));
        match word {
            "nocapture" => explanation.holding(captures == Captures::NONE),
            _ => explanation.amounting_to((captures != Captures::ALL).then_some(Fact::Captures(captures))),
        }
    }
}

impl Facts<'_> {
    /// What may be captured of a pointer parameter.
    pub fn captures(&self, param: Param) -> Captures {
        let promised = self.ir.promised(param.function, param.position()).captures;
        promised.unwrap_or(Captures::ALL).meet(&self.get::<Captured>(param))
    }
}
