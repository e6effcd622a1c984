//! What a function does with a pointer: the walk over its uses, off which several attributes are read.
//!
//! The walk follows the pointer forwards into every value that may be based on it. A use that it does not model counts
//! as a leak of everything, and after a leak the pointer may be accessed and freed behind the walk's back.
//!
//! `copies.rs` follows it through the function's own frame, and `addresses.rs` judges comparisons and conversions.

use attributor_ir::{CaptureParts, CastOp, InstId, IntPredicate, ModRef, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Call, Live};
use crate::engine::{Bounds, Lattice};
use crate::facts::Subject;
use crate::program::{Builtin, Ir, Param};

/// The uses that a walk may see on behalf of another.
const MAX_INNER_USES: usize = 128;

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
        self.walk(pointer, 0, accept)
    }

    /// Like [`Live::all_uses_at`], within `depth` other questions. Then a long walk answers no.
    pub(super) fn walk(&self, pointer: Value, depth: u32, accept: &mut dyn FnMut(InstId, Use<'a, 'm>) -> bool) -> bool {
        let pending = SmallVec::from_slice(&[pointer]);
        let mut walk = Walk { live: self, root: pointer, depth, accept, pending, merges: FxHashSet::default() };
        // Many questions may lead to one inner walk.
        let mut budget = if depth == 0 { usize::MAX } else { MAX_INNER_USES };
        while let Some(value) = walk.pending.pop() {
            let users = self.function.users(value);
            let Some(rest) = budget.checked_sub(users.len()) else { return false };
            budget = rest;
            let mut users = users.iter().filter(|user| self.contains(user.inst));
            if !users.all(|user| walk.visit(value, user.inst)) {
                return false;
            }
        }
        true
    }
}

pub(super) struct Walk<'w, 'a, 'm> {
    pub live: &'w Live<'a, 'm>,
    pub root: Value,
    /// How many other questions have led to this one.
    pub depth: u32,
    pub accept: &'w mut dyn FnMut(InstId, Use<'a, 'm>) -> bool,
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
                if !is(ptr)
                    && let Some(reads) = self.reads_after_store(inst) =>
            {
                return self.visit_copies(inst, &reads);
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
        if captures.other.intersects(CaptureParts::PROVENANCE)
            && let Some((reads, shown)) = self.reads_after_call(call, index)
        {
            leaked = shown;
            if !self.visit_copies(inst, &reads) {
                return false;
            }
        }
        if leaked.contains(CaptureParts::ADDRESS_IS_NULL) && !leaked.contains(CaptureParts::ADDRESS) {
            leaked = (leaked & CaptureParts::PROVENANCE) | self.betrayed_by_null_test(value, inst);
        }
        // A result without the pointer's provenance can only show what the call has shown already.
        let returns_more = captures.ret.intersects(CaptureParts::PROVENANCE) || !captures.other.contains(captures.ret);
        (leaked.is_empty() || (self.accept)(inst, Use::Kept(leaked)))
            && (!returns_more || !is_traceable || self.merge_into(inst))
    }

    pub(super) fn merge_into(&mut self, inst: InstId) -> bool {
        if self.merges.insert(inst) {
            self.pending.push(inst.into());
        }
        true
    }

    #[inline]
    pub(super) fn report(&mut self, inst: InstId, each: Use<'a, 'm>, reason: &'static str) -> bool {
        self.live.blame(inst, reason);
        (self.accept)(inst, each)
    }
}
