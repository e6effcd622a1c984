//! `dereferenceable`: so many bytes can be loaded through the pointer, at the point where that is claimed.
//!
//! Unlike the other properties this one can be lost: to a call that may free, to another thread that is told to, and to
//! the end of the frame that holds the object.
//!
//! LLVM reads the attribute as holding for as long as the value is in use, and moves loads over calls that free. So the
//! property is only a step: [`Facts::dereferenceable`] is what may be written.

use std::ops::Range;

use attributor_ir::{
    Attr, AttrPosition, AttrSet, BlockId, GlobalId, Id, InstFlags, InstId, Op, Operand, TypeId, Value,
};
use smallvec::SmallVec;

use super::{Cx, Demand, Live, Liveness, NoFree, NoSync, NoUndef, NonNull, Passed, Property, Query, Storage};
use crate::engine::{Attribute, Bounds, Lattice, Requirements};
use crate::facts::{Explanation, Fact, Facts, Link, Subject};
use crate::program::{Builtin, Ir, Param, label};

/// The blocks that may lie between the point where an object is known to exist and the point where that is needed.
const MAX_BLOCKS: usize = 32;

const MAY_BE_FREED: &str = "may return a pointer to an object that is freed while the caller still has it";

/// So many bytes can be loaded through the pointer at one point. [`Facts::dereferenceable`] says how many last.
pub struct Dereferenceable;

/// At least this many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl Lattice for Bytes {
    fn worst() -> Self {
        Self(0)
    }

    fn join(&self, other: &Self) -> Self {
        *self.min(other)
    }

    fn meet(&self, other: &Self) -> Self {
        *self.max(other)
    }
}

impl Property for Dereferenceable {
    type State = Bytes;

    const BEST: Bytes = Bytes(u64::MAX);
    const NAME: &'static str = "dereferenceable";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-dereferenceable", "passed-dereferenceable"];
    const OBSTACLE: &'static str = "gives a pointer behind which no more is known to exist";
    const EXCLUDES_POISON: bool = true;

    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.is_pointer(ty)
    }

    fn written(ir: &Ir<'_>, _: GlobalId, attrs: &AttrSet, _: TypeId) -> Bytes {
        let copied = attrs.byval.and_then(|ty| ir.module().certain_layout(ty)).map_or(0, |layout| layout.store_size);
        Bytes(attrs.dereferenceable.max(copied))
    }

    fn demanded(demand: Demand) -> Bytes {
        demand.dereferenceable
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Bytes {
        let (live, function, module) = (query.live, query.live.function, query.live.function.module);
        let size_of = |ty| Bytes(module.certain_layout(ty).map_or(0, |layout| layout.store_size));
        if let Some((base, offset)) = function.step_back(value) {
            return match offset.exact().and_then(|distance| u64::try_from(distance).ok()) {
                Some(0) => query.of(base, at),
                Some(distance) => {
                    let rest = query.across_arithmetic(|query| query.of(base, at)).less(distance);
                    let object = function.strip_offsets(base);
                    let is_direct = matches!(object.kind(), Operand::Global(_))
                        || matches!(function.op_of(object), Some(Op::Alloca { .. }));
                    if is_direct { rest } else { rest.rounded() }
                }
                None => Bytes(0),
            };
        }
        match value.kind() {
            Operand::Global(global) if function.ir.has_fixed_size(global) => size_of(module[global].value_type),
            Operand::Inst(inst) => match function.body[inst].op {
                Op::Alloca { allocated, .. }
                    if function.is_static_alloca(inst) && Self::lasts(live, value, Some(inst), at) =>
                {
                    size_of(allocated)
                }
                Op::Load { .. }
                    if function.body[inst].flags.contains(InstFlags::HAS_DEREFERENCEABLE)
                        && Self::lasts(live, value, Some(inst), at) =>
                {
                    Bytes(module.metadata_int(function.body, inst, "dereferenceable").unwrap_or(0))
                }
                Op::Select { condition, if_true, if_false } if query.ask::<NoUndef>(condition, at) => {
                    query.either(if_true, if_false, at)
                }
                _ => Bytes(0),
            },
            _ => Bytes(0),
        }
    }

    fn lasts(live: &Live<'_, '_>, value: Value, from: Option<InstId>, to: InstId) -> bool {
        let (cx, function) = (live.cx, live.function);
        let object = function.strip_offsets(value);
        let is_callers =
            matches!(object.kind(), Operand::Arg(index) if function.ir.is_plain(Param::new(function.id, index)));
        let is_leaving = matches!(function.body[to].op, Op::Ret(_));
        if is_leaving && !is_callers && function.has_objects_in_frame() {
            return live.give_up_at(to, "may return a pointer into the frame that it ends");
        }
        let stays_until_return = match object.kind() {
            Operand::Global(_) => true,
            Operand::Inst(inst) => function.is_static_alloca(inst),
            _ => is_callers && cx.aside(|| cx.get::<NoFree>(function.id) && cx.get::<NoSync>(function.id)),
        };
        // The use that proves an object to exist may be the call that frees it. A result exists when its call ends.
        let start = from.map_or(InstId::new(0), |from| if value == from.into() { next(from) } else { from });
        let first = || from.map_or(BlockId::ENTRY, |from| function.block_of(from));
        stays_until_return
            || match (from, function.body[to].op) {
                (Some(from), Op::Phi(_)) => frees_nothing(live, start..next(from)),
                (Some(from), _) if from == to => true,
                _ => frees_nothing_on_the_way(live, first(), start, to),
            }
    }

    fn requires(needs: &mut Requirements<Ir<'_>>) {
        needs.add(NoFree);
        needs.add(NoSync);
        needs.add(Passed::<Storage>::default());
        needs.add_property::<NonNull>();
        needs.add(LastingResult);
        needs.benefits_from_property::<super::Range>();
    }

    fn fact(subject: Subject<'_, '_>) -> Option<Fact> {
        // The best amount only says that there is no such value.
        let bytes = subject.facts.dereferenceable(subject.function, subject.position);
        (bytes > 0 && bytes < Self::BEST.0).then_some(Fact::Dereferenceable(bytes))
    }

    fn explain_further(subject: Subject<'_, '_>, explanation: Explanation) -> Explanation {
        let Subject { facts, function, position } = subject;
        let exists = facts.value::<Self>(function, position).0;
        let obstacles = match position {
            _ if facts.dereferenceable(function, position) == exists => return explanation,
            _ if outlasts_its_uses(subject) => {
                let cause = Some("cannot say more without also claiming that it is writable, or not null".into());
                vec![vec![Link { function, fact: label(position, Self::NAME), site: None, cause }]]
            }
            AttrPosition::Return => facts.explanation::<LastingResult>(function).obstacles,
            _ if facts.is_nofree(function) => facts.explanation::<NoSync>(function).obstacles,
            _ => facts.explanation::<NoFree>(function).obstacles,
        };
        Explanation { holds: explanation.amount.is_some(), obstacles, ..explanation }
    }
}

/// The result points into a global, or is one that a callee's attribute already promises to last.
pub struct LastingResult;

impl Attribute<Ir<'_>> for LastingResult {
    const NAME: &'static str = "result-lasting";
    type Key = GlobalId;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
    }

    fn label(_: GlobalId) -> String {
        "a result that is never freed".into()
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        let may_hold = ir.trusted(function).is_some() && ir.is_pointer(ir.result_type(function));
        Bounds::new(ir.promised(function, AttrPosition::Return).dereferenceable > 0, may_hold)
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let Some(live) = cx.live(function) else { return false };
        // Looking behind a call for the operand that it returns would lose what the call itself promises.
        let is_call = |value| live.function.op_of(value).is_some_and(|op| op.call().is_some());
        live.returns().all(|(ret, value)| {
            let lasts = |object: Value| match object.kind() {
                Operand::Global(global) if cx.program().is_object(global) => true,
                Operand::Inst(inst) if let Some(call) = live.call_at(inst) => {
                    call.attrs(AttrPosition::Return).dereferenceable > 0
                        || call.over_targets(true, |target| cx.get::<Self>(target))
                }
                _ => live.give_up_at(ret, MAY_BE_FREED),
            };
            live.blame(ret, MAY_BE_FREED);
            value.is_some_and(|value| live.all_sources(value, is_call, lasts))
        })
    }
}

/// Whether the object behind a parameter or result stays for as long as LLVM may use the value.
fn outlasts_its_uses(subject: Subject<'_, '_>) -> bool {
    let Subject { facts, function, .. } = subject;
    let Some(param) = subject.param() else { return facts.get::<LastingResult>(function) };
    facts.is_nofree(function) && facts.is_nosync(function) || facts.get::<Passed<Storage>>(param) <= Storage::Fixed
}

impl Facts<'_> {
    /// How many bytes can be loaded through the parameter or result at `position`, for as long as it is in use.
    pub fn dereferenceable(&self, function: GlobalId, position: AttrPosition) -> u64 {
        let (ir, subject) = (&self.ir, self.subject(function, position));
        let (attrs, ty) = (ir.promised(function, position), subject.ty());
        let Bytes(written) = Dereferenceable::written(ir, function, attrs, ty);
        let Bytes(existing) = self.value::<Dereferenceable>(function, position);
        if existing <= written {
            return existing;
        }
        // The attribute implies `nonnull` to its reader, though the bytes may have been seen where null is valid.
        let implies_nonnull =
            ty == TypeId::PTR && (position == AttrPosition::Return || ir.null_is_invalid(function, ty));
        if !outlasts_its_uses(subject) || implies_nonnull && !self.is_nonnull(function, position) {
            written
        } else if attrs.has(Attr::Writable) {
            // `writable` covers as many bytes as are dereferenceable, and those that were only read may be constant.
            let result_size =
                attrs.sret.and_then(|ty| ir.module().certain_layout(ty)).map_or(0, |layout| layout.store_size);
            existing.min(result_size).max(written)
        } else {
            existing
        }
    }
}

/// Whether any byte can be loaded through `pointer`, which is then neither null nor poison.
pub(super) fn points_into_object<V: Property>(query: &mut Query<'_, '_, '_, V>, pointer: Value, at: InstId) -> bool {
    query.uses_context() && query.ask::<Dereferenceable>(pointer, at).0 > 0
}

impl Bytes {
    fn less(self, distance: u64) -> Self {
        if self == Dereferenceable::BEST { self } else { Self(self.0.saturating_sub(distance)) }
    }

    /// Rounds a large amount down, so that a pointer that advances through recursion settles in few rounds.
    fn rounded(self) -> Self {
        const EXACT: u64 = 256;
        if self.0 <= EXACT || self == Dereferenceable::BEST { self } else { Self(1 << self.0.ilog2()) }
    }
}

fn next(inst: InstId) -> InstId {
    InstId::new(inst.index() + 1)
}

/// Whether nothing can be freed on any path from `start`, which is in `first`, to just before `to`.
fn frees_nothing_on_the_way(live: &Live<'_, '_>, first: BlockId, start: InstId, to: InstId) -> bool {
    let (function, last) = (live.function, live.function.block_of(to));
    if first == last && start <= to {
        return frees_nothing(live, start..to);
    }
    let mut blocks = SmallVec::<[BlockId; MAX_BLOCKS]>::new();
    let (mut block, mut insts) = (last, function.span_of(last).start..to);
    for visited in 0..MAX_BLOCKS {
        if !frees_nothing(live, insts) {
            return false;
        }
        let earlier = if visited > 0 && block == first { &[] } else { function.flow().predecessors(block) };
        for &earlier in earlier {
            if blocks.len() == MAX_BLOCKS {
                break;
            } else if !blocks.contains(&earlier) {
                blocks.push(earlier);
            }
        }
        let Some(&earlier) = blocks.get(visited) else { return true };
        (block, insts) = (earlier, function.span_of(earlier));
        if block == first {
            insts.start = start;
        }
    }
    live.give_up_at(to, "lies too far from where the object is known to exist")
}

fn frees_nothing(live: &Live<'_, '_>, insts: Range<InstId>) -> bool {
    if let Some(horizon) = live.function.horizon(&insts) {
        return live.give_up_at(horizon, "lies too far from where the object is known to exist");
    }
    let special = live.function.special_accesses_in(insts.clone()).iter().copied();
    let synchronising = special.filter(|&inst| live.function.body[inst].synchronises());
    live.avoids(synchronising, "may let another thread free the object")
        && live.calls_in(insts).filter(|call| live.contains(call.inst())).all(|call| match call.builtin() {
            Builtin::PopsStack => call.give_up("may end the object's life"),
            _ => call.never_frees() && call.never_synchronises(),
        })
}
