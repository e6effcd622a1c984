//! What a function does with a pointer: the walk over its uses, off which several attributes are read.
//!
//! The walk follows the pointer forwards into every value that may be based on it. A use that it does not model counts
//! as a leak of everything, and after a leak the pointer may be accessed and freed behind the walk's back.
//!
//! A pointer that is stored in an object of the function's own frame is followed into the loads that may read it, in
//! callees too, if all of them are known.

use attributor_ir::{BinaryOp, CaptureParts, CastOp, Inst, InstId, IntPredicate, ModRef, Op, Operand, TypeId, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Call, Live};
use crate::engine::{Bounds, Lattice};
use crate::facts::Subject;
use crate::program::{Builtin, Ir, LocalRead, Param};

/// One thing that happens to a pointer, or to another that is based on it.
#[derive(Clone, Copy)]
pub(super) enum Use<'a, 'm> {
    Access(ModRef),
    /// It is this operand of a call. What the call captures follows as [`Use::Kept`].
    Passed(Call<'a, 'm>, u32),
    /// These parts of it are out of sight once the call that it was passed to has ended.
    Kept(CaptureParts),
    /// These parts of it get out of sight at once.
    Leak(CaptureParts),
    /// It is the address of a volatile access. That captures all of it, but hands it to no code.
    Exposed,
    /// It is stored in the function's own frame. What is done with the copies follows.
    Stashed,
    Return,
}

impl Use<'_, '_> {
    /// Whether code out of sight may now read through the pointer.
    pub fn lets_read(self) -> bool {
        self.leaked().intersects(CaptureParts::PROVENANCE)
    }

    /// Whether code out of sight may now write through the pointer, or free it.
    pub fn lets_write(self) -> bool {
        self.leaked().contains(CaptureParts::PROVENANCE)
    }

    pub fn leaked(self) -> CaptureParts {
        match self {
            Self::Kept(parts) | Self::Leak(parts) => parts,
            Self::Exposed => CaptureParts::all(),
            Self::Access(_) | Self::Passed(..) | Self::Stashed | Self::Return => CaptureParts::empty(),
        }
    }
}

/// The bounds of a fact about a pointer parameter, which only a trusted body can improve.
pub(super) fn pointer_bounds<S: Lattice>(ir: &Ir<'_>, param: Param, known: S, best: S) -> Bounds<S> {
    match ir.trusted(param.function) {
        Some(_) if is_tracked(ir, param) => Bounds::new(known, best),
        _ => Bounds::fixed(known),
    }
}

/// Whether the parameter is a pointer whose uses the body shows in full.
#[inline]
fn is_tracked(ir: &Ir<'_>, param: Param) -> bool {
    ir.is_pointer(ir.param_type(param))
        && (ir.is_plain(param) || ir.written(param.function, param.position()).byval.is_some())
}

impl Subject<'_, '_> {
    /// The parameter that it is, if an attribute may say what is done with it.
    pub(super) fn tracked_pointer(self) -> Option<Param> {
        self.param().filter(|&param| is_tracked(&self.facts.ir, param))
    }
}

impl<'a, 'm> Live<'a, 'm> {
    /// Whether `accept` accepts every live use of `pointer`. The one that it refuses is blamed.
    #[inline]
    pub(super) fn all_uses(&self, pointer: Value, mut accept: impl FnMut(Use<'a, 'm>) -> bool) -> bool {
        self.all_uses_at(pointer, &mut |_, each| accept(each))
    }

    /// Like [`Live::all_uses`], with the instruction of each use.
    pub(super) fn all_uses_at(&self, pointer: Value, accept: &mut dyn FnMut(InstId, Use<'a, 'm>) -> bool) -> bool {
        self.walk(pointer, true, accept)
    }

    fn walk(&self, pointer: Value, follows_stores: bool, accept: &mut dyn FnMut(InstId, Use<'a, 'm>) -> bool) -> bool {
        let pending = SmallVec::from_slice(&[pointer]);
        let mut walk =
            Walk { live: self, root: pointer, follows_stores, accept, pending, merges: FxHashSet::default() };
        while let Some(value) = walk.pending.pop() {
            let mut users = self.function.users(value).iter().filter(|user| self.contains(user.inst));
            if !users.all(|user| walk.visit(value, user.inst)) {
                return false;
            }
        }
        true
    }
}

struct Walk<'w, 'a, 'm> {
    live: &'w Live<'a, 'm>,
    root: Value,
    follows_stores: bool,
    accept: &'w mut dyn FnMut(InstId, Use<'a, 'm>) -> bool,
    pending: SmallVec<[Value; 16]>,
    /// The values that can be reached in more than one way, and have been.
    merges: FxHashSet<InstId>,
}

impl<'a, 'm> Walk<'_, 'a, 'm> {
    fn visit(&mut self, value: Value, inst: InstId) -> bool {
        let function = self.live.function;
        let is = |operand| function.resolve(operand) == value;
        let (kind, access) = match function.body[inst].op {
            Op::Gep { .. } | Op::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast, .. } | Op::Freeze(_) => {
                self.pending.push(inst.into());
                return true;
            }
            Op::Phi(_) | Op::Select { .. } | Op::InsertValue { .. } => return self.merge_into(inst),
            Op::ExtractValue { .. } => {
                return !function.ir.may_hold_pointer(function.body[inst].ty) || self.merge_into(inst);
            }
            Op::Load { .. } if function.stores_read_by(inst).is_some() => return self.merge_into(inst),
            Op::Load { access, .. } => (ModRef::READ, access),
            Op::Store { value: stored, access, .. } if !is(stored) => (ModRef::WRITE, access),
            Op::Store { ptr, .. }
                if self.follows_stores
                    && !is(ptr)
                    && let Some(reads) = function.local_readers_of(inst) =>
            {
                return self.report(inst, Use::Stashed, "stores the pointer in a local object")
                    && reads.into_iter().all(|read| self.visit_copy(inst, read));
            }
            Op::AtomicRmw { value: stored, access, .. } if !is(stored) => (ModRef::all(), access),
            Op::CmpXchg { expected, new, access, .. } if !is(expected) && !is(new) => (ModRef::all(), access),
            Op::ICmp { predicate: IntPredicate::Eq | IntPredicate::Ne, lhs, rhs }
                if function.is_null(function.resolve(if is(lhs) { rhs } else { lhs })) =>
            {
                let leak = Use::Leak(self.betrayed_by_null_test(value, inst));
                return self.report(inst, leak, "tests whether the pointer is null");
            }
            Op::ICmp { predicate, lhs, rhs } if self.only_compares_offsets(predicate, [lhs, rhs]) => return true,
            Op::ICmp { .. } => return self.report(inst, Use::Leak(CaptureParts::ADDRESS), "compares the pointer"),
            Op::Cast { op: CastOp::PtrToInt | CastOp::PtrToAddr, .. } if self.only_measures_distances(inst) => {
                return true;
            }
            Op::Cast { op: CastOp::PtrToInt | CastOp::PtrToAddr, .. } if self.stays_a_number(inst) => {
                return self.report(inst, Use::Leak(CaptureParts::ADDRESS), "computes with the pointer's address");
            }
            Op::Ret(_) => return self.report(inst, Use::Return, "returns the pointer"),
            _ if let Some(call) = self.live.call_at(inst) => return self.visit_call(value, call),
            _ => return self.report(inst, Use::Leak(CaptureParts::all()), "lets the pointer escape"),
        };
        match kind {
            _ if access.is_volatile => self.report(inst, Use::Exposed, "is volatile, which captures the pointer"),
            ModRef::READ => self.report(inst, Use::Access(kind), "reads through the pointer"),
            _ => self.report(inst, Use::Access(kind), "writes through the pointer"),
        }
    }

    /// Goes on with a read of the pointer that `store` has put in the frame. What happens in a callee is reported there.
    fn visit_copy(&mut self, store: InstId, read: LocalRead) -> bool {
        const MAX_USES: usize = 64;
        let (cx, all) = (self.live.cx, Use::Leak(CaptureParts::all()));
        let (reader, inst) = match read {
            LocalRead::Here(load) => return !self.live.contains(load) || self.merge_into(load),
            LocalRead::Elsewhere(reader, inst) | LocalRead::Bytes(reader, inst) => (reader, inst),
        };
        let Some(reader) = cx.program().definition(reader).map(|reader| Live::new(cx, reader)) else { return false };
        if !reader.contains(inst) {
            return true;
        } else if let LocalRead::Bytes(..) = read {
            reader.blame(inst, "reads the stored pointer in a way that is not followed");
            return (self.accept)(store, all);
        }
        let (mut uses, mut is_accepted) = (0..MAX_USES, true);
        let is_complete = reader.walk(inst.into(), false, &mut |_, each| {
            is_accepted = match each {
                Use::Return => (self.accept)(store, all),
                // The copy may be an offset from the pointer, so even a test for null shows the address.
                Use::Kept(parts) | Use::Leak(parts) if parts.contains(CaptureParts::ADDRESS_IS_NULL) => {
                    (self.accept)(store, Use::Leak(parts | CaptureParts::ADDRESS))
                }
                _ => (self.accept)(store, each),
            };
            is_accepted && uses.next().is_some()
        });
        is_complete || is_accepted && self.report(store, all, "stores the pointer for too many uses to follow")
    }

    /// Whether both operands point into the root's object, so that the outcome is the same wherever that lies.
    fn only_compares_offsets(&self, predicate: IntPredicate, operands: [Value; 2]) -> bool {
        use IntPredicate::*;
        let (live, function) = (self.live, self.live.function);
        let is_in_object = |operand| match predicate {
            Eq | Ne => live.all_objects(operand, |object| object == self.root),
            // An offset that may wrap shows how near the end of the address space the object is.
            Ult | Ule | Ugt | Uge => {
                matches!(function.base_of(operand), (base, offset) if base == self.root && offset.is_inbounds)
            }
            Slt | Sle | Sgt | Sge => false,
        };
        matches!(self.root.kind(), Operand::Arg(_)) && live.cx.aside(|| operands.into_iter().all(is_in_object))
    }

    /// Whether the integer `address` only takes part in differences between two pointers into the root's object.
    fn only_measures_distances(&self, address: InstId) -> bool {
        let (live, function) = (self.live, self.live.function);
        let is_in_object = |operand| match function.op_of(function.resolve(operand)) {
            Some(&Op::Cast { op: CastOp::PtrToInt | CastOp::PtrToAddr, value }) => {
                // In a wider type, the difference would show whether an offset has wrapped.
                let size =
                    |value| function.module.certain_layout(function.type_of(value)).map(|layout| layout.store_size);
                function.type_of(value) == TypeId::PTR
                    && size(operand).zip(size(value)).is_some_and(|(integer, pointer)| integer <= pointer)
                    && live.all_objects(value, |object| object == self.root)
            }
            _ => false,
        };
        matches!(self.root.kind(), Operand::Arg(_))
            && function.users(address.into()).iter().all(|user| match function.body[user.inst] {
                Inst { op: Op::Binary { op: BinaryOp::Sub, lhs, rhs }, flags, .. } => {
                    flags.is_empty() && is_in_object(lhs) && is_in_object(rhs)
                }
                _ => false,
            })
    }

    /// Whether all that is computed from the integer `address` ends in tests, indices and lengths, and so in no pointer.
    fn stays_a_number(&self, address: InstId) -> bool {
        const MAX_VALUES: usize = 32;
        let function = self.live.function;
        let (mut numbers, mut visited) = (SmallVec::<[InstId; MAX_VALUES]>::from_slice(&[address]), 0);
        while let Some(&number) = numbers.get(visited) {
            visited += 1;
            for inst in function.users(number.into()).iter().map(|user| user.inst) {
                match function.body[inst].op {
                    Op::ICmp { .. } | Op::Switch { .. } | Op::Gep { .. } => {}
                    _ if numbers.contains(&inst) => {}
                    _ if numbers.len() == MAX_VALUES => return false,
                    Op::Binary { .. } | Op::Phi(_) | Op::Select { .. } => numbers.push(inst),
                    Op::Cast { op: CastOp::Trunc | CastOp::ZExt | CastOp::SExt, .. } => numbers.push(inst),
                    Op::Load { .. } => numbers.push(inst),
                    Op::Call(_) if let Some(site) = function.call_at(inst) => {
                        let is_length = matches!(site.builtin, Builtin::Memory { pointers: 2, .. });
                        if !is_length && site.builtin != Builtin::Hint {
                            return false;
                        }
                    }
                    _ => return false,
                }
            }
        }
        true
    }

    /// What is learnt of the root by learning at `at` whether `value` is null.
    fn betrayed_by_null_test(&self, value: Value, at: InstId) -> CaptureParts {
        let function = self.live.function;
        let (base, offset) = function.base_of(value);
        let keeps_nullness = value == base || offset.is_inbounds && function.null_is_invalid(function.type_of(value));
        match base.kind() {
            // After an offset that may wrap, the test tells whether the pointer had one particular address.
            _ if base != self.root || !keeps_nullness => CaptureParts::ADDRESS,
            Operand::Arg(_) if self.live.cx.aside(|| self.live.is_nonnull(base, at)) => CaptureParts::empty(),
            _ => CaptureParts::ADDRESS_IS_NULL,
        }
    }

    fn visit_call(&mut self, value: Value, call: Call<'a, 'm>) -> bool {
        let (function, inst) = (self.live.function, call.inst());
        let (is, details) = (|&operand: &Value| function.resolve(operand) == value, &function.body[call.site.call]);
        let is_bundled =
            function.body[details.bundles].iter().any(|bundle| function.body[bundle.operands].iter().any(is));
        if call.builtin() == Builtin::Hint {
            return true;
        } else if is_bundled || call.site.is_volatile() || !function.ir.is_pointer(function.type_of(value)) {
            return self.report(inst, Use::Leak(CaptureParts::all()), "lets the pointer escape");
        } else if is(&details.callee) && !self.report(inst, Use::Access(ModRef::READ), "calls the pointer") {
            return false;
        }
        (0..)
            .zip(call.args())
            .filter(|(_, operand)| is(operand))
            .all(|(index, _)| self.visit_operand(value, call, index))
    }

    fn visit_operand(&mut self, value: Value, call: Call<'a, 'm>, index: u32) -> bool {
        let inst = call.inst();
        if call.copies(index) {
            return self.report(inst, Use::Access(ModRef::READ), "copies what the pointer points to");
        } else if !(self.accept)(inst, Use::Passed(call, index)) {
            return false;
        }
        let captures = call.captures(index);
        let is_traceable = call.ir().may_hold_pointer(call.caller.body[inst].ty);
        let mut leaked = if is_traceable { captures.other } else { captures.other | captures.ret };
        if leaked.contains(CaptureParts::ADDRESS_IS_NULL) && !leaked.contains(CaptureParts::ADDRESS) {
            leaked = (leaked & CaptureParts::PROVENANCE) | self.betrayed_by_null_test(value, inst);
        }
        (leaked.is_empty() || (self.accept)(inst, Use::Kept(leaked)))
            && (captures.ret.is_empty() || !is_traceable || self.merge_into(inst))
    }

    fn merge_into(&mut self, inst: InstId) -> bool {
        if self.merges.insert(inst) {
            self.pending.push(inst.into());
        }
        true
    }

    #[inline]
    fn report(&mut self, inst: InstId, each: Use<'a, 'm>, reason: &'static str) -> bool {
        self.live.blame(inst, reason);
        (self.accept)(inst, each)
    }
}
