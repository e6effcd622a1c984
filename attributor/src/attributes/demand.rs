//! What a use demands of a value: the properties without which running it is undefined.
//!
//! `nonnull` and `align` on an operand only make poison, so they demand nothing unless the operand is `noundef` too.
//! A volatile access demands only a defined and aligned address, which need not be memory.

use attributor_ir::{
    Align, Attr, AttrPosition, AttrSet, BlockId, CallId, GlobalId, InstId, IntPredicate, Intrinsic, Op, TypeId, Value,
};
use smallvec::SmallVec;

use super::conditions::unpack;
use super::ways::on_every_way_to;
use super::{Aligned, Bytes, Call, Demanded, Dereferenceable, Live, NoUndef, NonNull, Property};
use crate::engine::Lattice;
use crate::program::{Builtin, Definition, Ir, Offset, Param, User};

/// Properties that a value must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Demand {
    /// It is neither undefined nor poison.
    pub noundef: bool,
    /// It is not null.
    pub nonnull: bool,
    /// It is this well aligned.
    pub align: Align,
    /// It points at so many bytes.
    pub dereferenceable: Bytes,
}

impl Demand {
    pub(super) const BEST: Self =
        Self { noundef: true, nonnull: true, align: Aligned::BEST, dereferenceable: Dereferenceable::BEST };
    const DEFINED: Self = Self { noundef: true, nonnull: false, align: Align::ONE, dereferenceable: Bytes(0) };

    /// What `attrs` say, which is a demand only if something rules poison out.
    fn written(ir: &Ir<'_>, function: GlobalId, attrs: &AttrSet, ty: TypeId) -> Self {
        Self {
            noundef: NoUndef::written(ir, function, attrs, ty),
            nonnull: NonNull::written(ir, function, attrs, ty),
            align: Aligned::written(ir, function, attrs, ty),
            dereferenceable: Dereferenceable::written(ir, function, attrs, ty),
        }
    }

    /// What an edge on which `value predicate other` is true has checked, so that nothing need demand it there.
    pub(super) fn checked(function: Definition<'_>, predicate: IntPredicate, other: Value) -> Self {
        Self {
            noundef: NoUndef::compared(function, predicate, other),
            nonnull: NonNull::compared(function, predicate, other),
            align: Aligned::compared(function, predicate, other),
            dereferenceable: Bytes(0),
        }
    }

    fn if_defined(self) -> Self {
        if self.noundef { self } else { Self::worst() }
    }

    /// The demand on a pointer, given this one on another that lies `offset` further.
    fn before(self, offset: Offset, null_is_invalid: bool) -> Self {
        let (is_same, moves) = (offset.exact() == Some(0), offset.exact().is_some_and(|distance| distance != 0));
        let bytes = match offset.exact() {
            Some(distance) if self.dereferenceable.0 > 0 && (offset.is_inbounds || distance <= 0) => {
                self.dereferenceable.0.saturating_add_signed(distance)
            }
            _ => 0,
        };
        Self {
            noundef: self.noundef,
            // A step in bounds from null gives null or poison, and poison if it goes anywhere.
            nonnull: self.nonnull && is_same
                || bytes > 0 && null_is_invalid && self.nonnull
                || offset.is_inbounds && null_is_invalid && self.noundef && (self.nonnull || moves),
            align: offset.shift(self.align),
            dereferenceable: if self.dereferenceable == Dereferenceable::BEST {
                self.dereferenceable
            } else {
                Bytes(bytes)
            },
        }
    }

    fn combine(&self, other: &Self, is_join: bool) -> Self {
        fn pick<S: Lattice>(first: &S, second: &S, is_join: bool) -> S {
            if is_join { first.join(second) } else { first.meet(second) }
        }
        Self {
            noundef: pick(&self.noundef, &other.noundef, is_join),
            nonnull: pick(&self.nonnull, &other.nonnull, is_join),
            align: pick(&self.align, &other.align, is_join),
            dereferenceable: pick(&self.dereferenceable, &other.dereferenceable, is_join),
        }
    }
}

impl Lattice for Demand {
    fn worst() -> Self {
        Self { noundef: false, ..Self::DEFINED }
    }

    fn join(&self, other: &Self) -> Self {
        self.combine(other, true)
    }

    fn meet(&self, other: &Self) -> Self {
        self.combine(other, false)
    }
}

/// A use of a value, or of a pointer at some offset from it.
#[derive(Clone, Copy)]
pub(super) struct Demander {
    pub user: User,
    operand: Value,
    offset: Offset,
}

impl Live<'_, '_> {
    /// The uses of `value` that may demand something, in the blocks that `is_wanted` accepts.
    pub(super) fn demanders(&self, value: Value, is_wanted: impl Fn(BlockId) -> bool) -> SmallVec<[Demander; 8]> {
        /// The users come in reverse postorder, so these are the ones most likely to matter.
        const MAX_USERS: usize = 256;
        let function = self.function;
        let (mut found, mut pending) = (SmallVec::new(), SmallVec::<[_; 8]>::from_slice(&[(value, Offset::ZERO)]));
        let (mut budget, mut visited) = (MAX_USERS, 0);
        while let Some(&(operand, offset)) = pending.get(visited) {
            let users = function.users(operand);
            let users = &users[..users.len().min(if visited == 0 { MAX_USERS } else { budget })];
            (budget, visited) = (budget - if visited == 0 { 0 } else { users.len() }, visited + 1);
            for &user in users.iter().filter(|user| is_wanted(user.block)) {
                match function.body[user.inst].op {
                    Op::Gep { .. } => match function.step_back(user.inst.into()) {
                        Some((base, step)) if base == operand => pending.push((user.inst.into(), offset.then(step))),
                        _ => {}
                    },
                    Op::ICmp { .. } => {
                        let assume = function.assumption_of(user.inst).filter(|assume| is_wanted(assume.block));
                        found.extend(assume.map(|user| Demander { user, operand, offset }));
                    }
                    Op::Phi(_) | Op::Select { .. } | Op::Binary { .. } | Op::Cast { .. } => {}
                    _ => found.push(Demander { user, operand, offset }),
                }
            }
        }
        found
    }

    /// What running the use demands of the value from which it was found.
    pub(super) fn demand_of(&self, Demander { user, operand, offset }: Demander) -> Demand {
        let (function, inst) = (self.function, &self.function.body[user.inst]);
        let (is, ty) = (|other| function.resolve(other) == operand, function.type_of(operand));
        let accessed = |accessed: TypeId, align| match function.module.certain_layout(accessed) {
            Some(layout) => self.access(ty, layout.store_size, align),
            None if function.ir.is_pointer(accessed) => self.access(ty, 1, align),
            None => Demand::worst(),
        };
        let demand = match inst.op {
            Op::Load { ptr, access }
                if is(ptr) && !access.is_volatile && function.stores_read_by(user.inst).is_none() =>
            {
                accessed(inst.ty, access.align)
            }
            Op::Store { ptr, value, access }
            | Op::AtomicRmw { ptr, value, access, .. }
            | Op::CmpXchg { ptr, new: value, access, .. }
                if is(ptr) && !access.is_volatile =>
            {
                accessed(function.type_of(value), access.align)
            }
            Op::Load { ptr, access } | Op::Store { ptr, access, .. } if is(ptr) && access.is_volatile => {
                Demand { align: access.align, ..Demand::DEFINED }
            }
            Op::CondBr { .. } | Op::Switch { .. } | Op::IndirectBr { .. } => Demand::DEFINED,
            Op::Ret(_) => {
                let attrs = function.ir.written(function.id, AttrPosition::Return);
                Demand::written(function.ir, function.id, attrs, ty).if_defined()
            }
            Op::Call(call) if function.module.intrinsic(function.body[call].callee) == Some(Intrinsic::Assume) => {
                self.assumed(call, operand)
            }
            _ if let Some(call) = self.call_at(user.inst) => {
                let is_called = is(function.body[call.site.call].callee);
                let called = Demand {
                    noundef: is_called,
                    nonnull: is_called && function.null_is_invalid(ty),
                    ..Demand::worst()
                };
                let indices = (0..).zip(call.args()).filter(|&(index, &arg)| is(arg) && !call.copies(index));
                let demand = indices.fold(called, |all, (index, _)| all.meet(&self.demand_of_call(call, index, ty)));
                // A pointer that advances through recursion would demand a little more in every sweep.
                let advances = offset.exact() != Some(0) && call.is_recursive();
                if advances { Demand { dereferenceable: Bytes(0), ..demand } } else { demand }
            }
            _ => Demand::worst(),
        };
        demand.before(offset, function.null_is_invalid(ty))
    }

    /// What a call of `llvm.assume` says of `value`, by its condition or its bundles.
    fn assumed(&self, call: CallId, value: Value) -> Demand {
        let (function, call) = (self.function, &self.function.body[call]);
        let condition = function.body[call.args][0];
        let mut demand = if function.resolve(condition) == value { Demand::DEFINED } else { Demand::worst() };
        unpack(function, value, condition, true, 0, &mut |predicate, other| {
            demand = demand.meet(&Demand::checked(function, predicate, other));
        });
        for bundle in &function.body[call.bundles] {
            let amount = |operand| function.integer(operand).and_then(|amount| u64::try_from(amount).ok());
            demand = demand.meet(&match (&*bundle.tag, &function.body[bundle.operands]) {
                (_, &[about, ..]) if function.resolve(about) != value => continue,
                ("noundef", [_]) => Demand::DEFINED,
                ("nonnull", [_]) => Demand { nonnull: true, ..Demand::worst() },
                ("align", &[_, bytes]) if let Some(align) = amount(bytes).and_then(Align::from_bytes) => {
                    Demand { align: align.min(Aligned::BEST), ..Demand::worst() }
                }
                ("dereferenceable", &[_, bytes]) => {
                    self.access(function.type_of(value), amount(bytes).unwrap_or(0), Align::ONE)
                }
                _ => continue,
            });
        }
        demand
    }

    fn access(&self, pointer: TypeId, bytes: u64, align: Align) -> Demand {
        let nonnull = self.function.null_is_invalid(pointer);
        if bytes == 0 {
            Demand::worst()
        } else {
            Demand { noundef: true, nonnull, align, dereferenceable: Bytes(bytes) }
        }
    }

    fn demand_of_call(&self, call: Call<'_, '_>, index: u32, ty: TypeId) -> Demand {
        let (ir, position) = (self.function.ir, AttrPosition::Param(index));
        let attrs = call.attrs(position);
        match call.builtin() {
            Builtin::Memory { is_volatile: true, .. } | Builtin::Hint => return Demand::worst(),
            Builtin::Memory { pointers, .. } if index < pointers.into() => {
                let length = self.function.integer(self.function.resolve(call.args()[2]));
                let length = length.and_then(|length| length.try_into().ok()).unwrap_or(0);
                return self.access(ty, length, attrs.align.unwrap_or(Align::ONE));
            }
            _ => {}
        }
        // Recursion that never reaches an access is not undefined, so nothing may be assumed around a cycle.
        let of_target = |target| {
            let promised = Demand::written(ir, target, ir.promised(target, position), ty);
            promised.meet(&self.cx.proven::<Demanded>(Param::new(target, index)))
        };
        let mut at_call = Demand::written(ir, self.function.id, attrs, ty);
        // Whether dereferenceable implies nonnull is up to the callee.
        at_call.nonnull = attrs.has(Attr::NonNull);
        at_call.meet(&call.over_targets(Demand::BEST, of_target)).if_defined()
    }

    /// Adds to `state` what is demanded of `value` by the uses that ran before `at` or must run along with it.
    pub(super) fn refine_by_uses<V: Property>(
        &self,
        value: Value,
        at: InstId,
        mut state: V::State,
        enough: V::State,
    ) -> V::State {
        const MAX_USES: usize = 64;
        let function = self.function;
        let (block, dominators) = (function.block_of(at), function.body.dominators());
        let mut is_demanded = false;
        for demander in self.demanders(value, |other| dominators.dominates(other, block)).into_iter().take(MAX_USES) {
            let User { inst, block: other } = demander.user;
            let demanded = V::demanded(if self.contains(inst) { self.demand_of(demander) } else { Demand::BEST });
            let (refined, is_later) = (state.meet(&demanded), other == block && inst >= at);
            let holds =
                || if is_later { self.first_stop(at..inst).is_none() } else { V::lasts(self, value, Some(inst), at) };
            if refined != state && holds() {
                state = refined;
            }
            if state.implies(&enough) {
                return state;
            }
            is_demanded |= !is_later && demanded != V::State::worst();
        }
        if V::SURVIVES_MEMORY && !is_demanded { state.meet(&on_every_way_to::<V>(self, value, block)) } else { state }
    }
}
