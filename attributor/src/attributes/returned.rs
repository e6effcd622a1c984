//! The values that a function may return, and `returned`.
//!
//! The operand of each live `ret` is followed back through phis, selects, stack slots, casts that keep every bit, and
//! calls. A callee's parameters become the call's operands, so recursion may permute them. Whatever cannot be followed
//! further stands for itself: `undef` and the result of an unknown call are members like any other.
//!
//! Sets from different sweeps are intersected, which is right only if a weaker set has every member of a stronger one.
//! So a call never stands in for a set that may yet be found: without the callee's set, the caller has none.

use std::sync::Arc;

use attributor_ir::{Attr, AttrPosition, CastOp, GlobalId, InstId, Op, Operand, TypeId, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Call, Cx, Live, Liveness, flag};
use crate::engine::{Attribute, Bounds, Lattice, Requirements};
use crate::facts::{Explanation, Facts, Inference, Link, Manifest, PositionKind, Subject};
use crate::program::{Ir, Param, label};

/// The attribute that finds a function's [`ReturnedSet`].
///
/// ```
/// use attributor::attributes::ReturnedValues;
///
/// let module = attributor_ir::Module::parse(
///     "define i8 @or_zero(i1 %c, i8 %x) { %r = select i1 %c, i8 %x, i8 0  ret i8 %r }",
/// )?;
/// let or_zero = module.global_named("or_zero").unwrap();
/// let returned = attributor::infer(&module, &Default::default()).get::<ReturnedValues>(or_zero);
/// let names: Vec<_> = returned.members().unwrap().iter().map(|each| module.value_name(or_zero, each.value)).collect();
/// assert!(names.len() == 2 && names.iter().any(|name| name.to_string() == "%x"));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct ReturnedValues;

/// One value that a function may return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Returned {
    /// The value, in the function's own terms. Behind a `bitcast` it may have another type than the result.
    pub value: Value,
    /// The `ret` that returns it.
    pub ret: InstId,
}

/// Every value that a function may return, unless they are unknown or too many.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReturnedSet(Option<Arc<[Returned]>>);

impl ReturnedSet {
    /// For one `ret`.
    const MAX_VALUES: usize = 32;
    const MAX_MEMBERS: usize = 1024;

    fn new(members: impl IntoIterator<Item = Returned>) -> Self {
        let mut members = SmallVec::<[_; 16]>::from_iter(members);
        members.sort_unstable();
        members.dedup();
        Self(Some(members[..].into()))
    }

    /// The members, sorted; none for a function that never returns.
    pub fn members(&self) -> Option<&[Returned]> {
        self.0.as_deref()
    }

    /// The parameter that is the only member, if `function`, which this set is about, may mark it `returned`.
    fn only_argument(&self, ir: &Ir<'_>, function: GlobalId) -> Option<u32> {
        let (first, rest) = self.members()?.split_first()?;
        let Operand::Arg(index) = first.value.kind() else { return None };
        let param = Param::new(function, index);
        // Code generators take a first parameter that is `returned` to arrive in the register of the result.
        let is_elsewhere = |attr| ir.written(function, param.position()).has(attr);
        let fits = ir.param_type(param) == ir.result_type(function)
            && ir.is_plain(param)
            && ![Attr::Nest, Attr::SwiftAsync].into_iter().any(is_elsewhere);
        (fits && rest.iter().all(|other| other.value == first.value)).then_some(index)
    }
}

impl Lattice for ReturnedSet {
    fn worst() -> Self {
        Self(None)
    }

    fn join(&self, other: &Self) -> Self {
        match (self.members(), other.members()) {
            (Some([]), _) => other.clone(),
            (Some(first), Some(second)) => Self::new(first.iter().chain(second).copied()),
            _ => Self::worst(),
        }
    }

    fn meet(&self, other: &Self) -> Self {
        match (self.members(), other.members()) {
            (Some(first), Some(second)) => {
                Self::new(first.iter().copied().filter(|member| second.binary_search(member).is_ok()))
            }
            (Some(_), None) => self.clone(),
            (None, _) => other.clone(),
        }
    }
}

impl Attribute<Ir<'_>> for ReturnedValues {
    const NAME: &'static str = "returned-values";
    type Key = GlobalId;
    type State = ReturnedSet;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
    }

    fn label(_: GlobalId) -> String {
        "returned values".into()
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<ReturnedSet> {
        match ir.trusted(function).is_some() && ir.result_type(function) != TypeId::VOID {
            true => Bounds::new(ReturnedSet::worst(), ReturnedSet(Some(Arc::default()))),
            false => Bounds::fixed(ReturnedSet::worst()),
        }
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> ReturnedSet {
        let Some(live) = cx.live(function) else { return ReturnedSet::worst() };
        let (mut members, mut pending) = (SmallVec::<[_; 16]>::new(), Pending::new());
        for (ret, operand) in live.returns() {
            let (mut seen, first) = (FxHashSet::default(), members.len());
            pending.extend(operand);
            while let Some(value) = pending.pop() {
                let is_new = !matches!(value.kind(), Operand::Inst(_)) || seen.insert(value);
                let member = Returned { value, ret };
                match if is_new { follow(&live, value, &mut pending) } else { Coverage::Full } {
                    Coverage::Partial if !members[first..].contains(&member) => members.push(member),
                    Coverage::Undecided => return ReturnedSet::worst(),
                    Coverage::Full | Coverage::Partial => {}
                }
                if members.len() > ReturnedSet::MAX_MEMBERS.min(first + ReturnedSet::MAX_VALUES) {
                    return live.give_up_at(ret, "may return too many different values");
                }
            }
        }
        ReturnedSet::new(members)
    }
}

pub(super) type Pending = SmallVec<[Value; 16]>;

/// How much of a value the values that it was followed to account for.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    /// It is always one of them.
    Full,
    /// It may be something else, and so stands for itself as well.
    Partial,
    /// A later sweep may find more of them.
    Undecided,
}

/// Adds the values that `value` may be a copy of.
fn follow(live: &Live<'_, '_>, value: Value, pending: &mut Pending) -> Coverage {
    let Operand::Inst(inst) = value.kind() else { return Coverage::Partial };
    if let Some(sources) = live.copied_by(value) {
        return sources.fold(Coverage::Full, |coverage, (source, _)| {
            pending.extend(source);
            if source.is_some() { coverage } else { Coverage::Partial }
        });
    }
    let function = live.function;
    match function.body[inst].op {
        Op::Select { condition, if_true, if_false } if function.int_width(function.type_of(condition)).is_some() => {
            pending.extend([if_true, if_false]);
        }
        Op::Cast { op: CastOp::BitCast, value } => pending.push(value),
        Op::Gep { .. } => match function.step_back(value) {
            Some((base, offset)) if offset.exact() == Some(0) => pending.push(base),
            _ => return Coverage::Partial,
        },
        _ => return live.call_at(inst).map_or(Coverage::Partial, |call| follow_call(call, pending)),
    }
    Coverage::Full
}

fn follow_call(call: Call<'_, '_>, pending: &mut Pending) -> Coverage {
    if let Some(operand) = call.promised_result() {
        pending.push(operand);
        return Coverage::Full;
    }
    let Some(targets) = call.site.targets() else { return Coverage::Partial };
    let mut coverage = Coverage::Full;
    for &target in targets {
        call.cx.at(call.caller.site(call.inst()));
        let returned = call.cx.get::<ReturnedValues>(target);
        match returned.members() {
            None if call.ir().trusted(target).is_some() => return Coverage::Undecided,
            None => coverage = Coverage::Partial,
            Some(_) => {}
        }
        for &Returned { value, .. } in returned.members().unwrap_or_default() {
            match value.kind() {
                Operand::Arg(index) if call.ir().is_plain(Param::new(target, index)) && !call.copies(index) => {
                    pending.push(call.args()[index as usize]);
                }
                Operand::Global(_) | Operand::Const(_) => pending.push(value),
                Operand::Arg(_) | Operand::Inst(_) => coverage = Coverage::Partial,
            }
        }
    }
    coverage
}

impl Call<'_, '_> {
    /// The values of the caller of which the result is always one, if there are such.
    pub(super) fn returned_values(self) -> Option<Pending> {
        let mut values = Pending::new();
        (follow_call(self, &mut values) == Coverage::Full).then_some(values)
    }

    /// The operand that a written `returned` makes the result.
    fn promised_result(self) -> Option<Value> {
        let is_marked = |&index: &u32| self.attrs(AttrPosition::Param(index)).has(Attr::Returned);
        let index = (0..self.args().len() as u32).find(is_marked).or_else(|| match self.site.targets()? {
            &[only] => self.ir().promised_returned(only),
            _ => None,
        })?;
        Some(self.args()[index as usize]).filter(|_| !self.copies(index))
    }
}

impl Inference for ReturnedValues {
    fn name(&self) -> &'static str {
        "returned"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Param]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        flag::manifest(Attr::Returned, subject.facts.returned_argument(subject.function)? == subject.param()?.index)
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        let Subject { facts, function, position } = subject;
        let Some(param) = subject.param() else { return Explanation::default() };
        let mut explanation = facts.explanation::<Self>(function);
        explanation.holds = facts.returned_argument(function) == Some(param.index);
        explanation.is_promised = facts.ir.promised_returned(function) == Some(param.index);
        if let Some(members) = facts.get::<Self>(function).members() {
            let other = members.iter().find(|member| member.value != param.value());
            let cause = match other {
                Some(other) => format!("may return {}", facts.ir.module().value_name(function, other.value)),
                None if members.is_empty() => "never returns".into(),
                None => "gets the argument in a special way, or returns it as another type".into(),
            };
            let (fact, site) = (label(position, "returned"), other.map(|other| (function, other.ret)));
            explanation.obstacles = vec![vec![Link { function, fact, site, cause: Some(cause) }]];
        }
        explanation
    }
}

impl Facts<'_> {
    /// The index of the argument that `function` always returns. It has the type of the result.
    pub fn returned_argument(&self, function: GlobalId) -> Option<u32> {
        let inferred = || self.get::<ReturnedValues>(function).only_argument(&self.ir, function);
        self.ir.promised_returned(function).or_else(inferred)
    }
}
