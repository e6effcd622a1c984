//! What each operation does: to memory, to control, and with each of its operands.
//!
//! No table here has a default, so a new operation does not compile until each of them has an answer for it.

#![deny(clippy::wildcard_enum_match_arm)]

use crate::{Access, Body, Bundle, CallId, CastOp, Clause, Inst, InstFlags, InstId, ModRef, Op, Ordering, Value};

/// What an operation does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryUse {
    /// Nothing.
    None,
    /// It accesses one place.
    At {
        /// The address.
        ptr: Value,
        /// Whether it reads, writes, or both.
        kind: ModRef,
        /// For a `cmpxchg`, with the stronger of its two orderings.
        access: Access,
    },
    /// Whatever this call does.
    Call(CallId),
    /// It may read or write anything, or let other threads do so.
    Any,
}

/// What an instruction does with one of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OperandRole {
    /// It is the address of a load, a store or an atomic update.
    Accessed,
    /// It is written to memory, or compared with what is there.
    Stored,
    /// The result may be it, hold it, be a part of it, or point into what it points into.
    Forwarded,
    /// It is an operand of an `icmp` or `fcmp`.
    Compared,
    /// It counts as a number: in arithmetic or a conversion, or as an index, a count or a condition.
    Number,
    /// It is called.
    Callee,
    /// It is the call's argument at this position.
    Argument(u32),
    /// It is an operand of one of the call's bundles.
    Bundled,
    /// It is returned.
    Returned,
    /// Anything may happen to it.
    Opaque,
}

/// The operations that only compute their result. As a pattern, it keeps the tables short and still exhaustive.
macro_rules! computing {
    () => {
        Op::Binary { .. }
            | Op::FNeg(_)
            | Op::Freeze(_)
            | Op::Cast { .. }
            | Op::ICmp { .. }
            | Op::FCmp { .. }
            | Op::Select { .. }
            | Op::Phi(_)
            | Op::Gep { .. }
            | Op::ExtractValue { .. }
            | Op::InsertValue { .. }
            | Op::ExtractElement { .. }
            | Op::InsertElement { .. }
            | Op::ShuffleVector { .. }
    };
}

/// The operations that do not end their block.
macro_rules! continuing {
    () => {
        $crate::effects::computing!()
            | Op::Alloca { .. }
            | Op::Load { .. }
            | Op::Store { .. }
            | Op::Fence(_)
            | Op::CmpXchg { .. }
            | Op::AtomicRmw { .. }
            | Op::VaArg { .. }
            | Op::Call(_)
            | Op::LandingPad { .. }
            | Op::CatchPad { .. }
            | Op::CleanupPad { .. }
    };
}

/// The terminators that only choose where to go.
macro_rules! branching {
    () => {
        Op::Ret(_) | Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. } | Op::IndirectBr { .. } | Op::Unreachable
    };
}

pub(crate) use {computing, continuing};

impl Op {
    /// Whether the instruction ends its block.
    pub fn is_terminator(&self) -> bool {
        match self {
            continuing!() => false,
            branching!() | Op::Invoke { .. } | Op::CallBr { .. } => true,
            Op::Resume(_) | Op::CatchSwitch { .. } | Op::CatchRet { .. } | Op::CleanupRet { .. } => true,
        }
    }

    /// The call that a `call`, `invoke` or `callbr` makes.
    #[inline]
    pub fn call(&self) -> Option<CallId> {
        if let MemoryUse::Call(call) = self.memory_use() { Some(call) } else { None }
    }

    /// What the operation does to memory.
    ///
    /// ```
    /// use attributor_ir::{MemoryUse, ModRef, Module};
    ///
    /// let module = Module::parse("define void @clear(ptr %p) { store i8 0, ptr %p ret void }")?;
    /// let body = module.body(module.global_named("clear").unwrap()).unwrap();
    /// let uses: Vec<_> = body.insts().map(|inst| body[inst].op.memory_use()).collect();
    /// assert!(matches!(uses[..], [MemoryUse::At { kind: ModRef::WRITE, .. }, MemoryUse::None]));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    #[inline(always)]
    pub fn memory_use(&self) -> MemoryUse {
        match *self {
            Op::Load { ptr, access } => MemoryUse::At { ptr, kind: ModRef::READ, access },
            Op::Store { ptr, access, .. } => MemoryUse::At { ptr, kind: ModRef::WRITE, access },
            Op::AtomicRmw { ptr, access, .. } => MemoryUse::At { ptr, kind: ModRef::all(), access },
            Op::CmpXchg { ptr, access, failure, .. } => {
                let access = Access { ordering: access.ordering.max(failure), ..access };
                MemoryUse::At { ptr, kind: ModRef::all(), access }
            }
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => MemoryUse::Call(call),
            Op::Fence(_) | Op::VaArg { .. } | Op::CatchPad { .. } | Op::CatchRet { .. } => MemoryUse::Any,
            computing!() | branching!() | Op::Alloca { .. } => MemoryUse::None,
            Op::LandingPad { .. } | Op::CleanupPad { .. } => MemoryUse::None,
            Op::Resume(_) | Op::CatchSwitch { .. } | Op::CleanupRet { .. } => MemoryUse::None,
        }
    }

    /// Whether the operation itself may pass an exception on to the caller. What a callee raises does not count.
    #[inline]
    pub fn rethrows(&self) -> bool {
        match self {
            // The search for a handler goes past a cleanup before the cleanup runs.
            Op::Resume(_) | Op::CleanupPad { .. } => true,
            Op::CatchSwitch { unwind, .. } | Op::CleanupRet { unwind, .. } => unwind.is_none(),
            Op::LandingPad { .. } | Op::CatchPad { .. } | Op::CatchRet { .. } => false,
            Op::Call(_) | Op::Invoke { .. } | Op::CallBr { .. } => false,
            Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence(_) => false,
            computing!() | branching!() | Op::Alloca { .. } | Op::VaArg { .. } => false,
        }
    }
}

impl Inst {
    /// Whether the instruction itself is volatile, or orders memory between threads. What a callee does does not count.
    #[inline]
    pub fn synchronises(&self) -> bool {
        match self.op.memory_use() {
            MemoryUse::At { access, .. } => access.is_volatile || access.ordering > Ordering::Monotonic,
            MemoryUse::Any if matches!(self.op, Op::Fence(_)) => !self.flags.contains(InstFlags::SINGLE_THREAD),
            MemoryUse::Any => !matches!(self.op, Op::VaArg { .. } | Op::CatchPad { .. } | Op::CatchRet { .. }),
            MemoryUse::None | MemoryUse::Call(_) => false,
        }
    }
}

impl Bundle {
    /// Whether the bundle is known to add nothing to what its call does.
    pub fn is_inert(&self) -> bool {
        matches!(&*self.tag, "funclet" | "kcfi" | "convergencectrl")
    }
}

impl Body {
    /// Visits each operand of `inst` with its role, in the order of [`Body::for_each_operand`].
    #[inline(always)]
    pub fn for_each_use(&self, inst: InstId, mut visit: impl FnMut(Value, OperandRole)) {
        use OperandRole::*;
        let mut all = |values: &[Value], role| values.iter().for_each(|&value| visit(value, role));
        match self[inst].op {
            Op::Binary { lhs, rhs, .. } => all(&[lhs, rhs], Number),
            Op::ICmp { lhs, rhs, .. } | Op::FCmp { lhs, rhs, .. } => all(&[lhs, rhs], Compared),
            Op::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast, value }
            | Op::Freeze(value)
            | Op::ExtractValue { aggregate: value, .. } => all(&[value], Forwarded),
            Op::Cast { value, .. }
            | Op::FNeg(value)
            | Op::Alloca { count: value, .. }
            | Op::CondBr { condition: value, .. }
            | Op::Switch { value, .. } => all(&[value], Number),
            Op::Select { condition, if_true, if_false } => {
                all(&[condition], Number);
                all(&[if_true, if_false], Forwarded);
            }
            Op::Phi(incomings) => self[incomings].iter().for_each(|incoming| all(&[incoming.value], Forwarded)),
            Op::InsertValue { aggregate, element, .. } => all(&[aggregate, element], Forwarded),
            Op::ExtractElement { vector, index } => {
                all(&[vector], Forwarded);
                all(&[index], Number);
            }
            Op::InsertElement { vector: first, element: second, index: choice }
            | Op::ShuffleVector { first, second, mask: choice } => {
                all(&[first, second], Forwarded);
                all(&[choice], Number);
            }
            Op::Gep { base, indices, .. } => {
                all(&[base], Forwarded);
                all(&self[indices], Number);
            }
            Op::Load { ptr, .. } => all(&[ptr], Accessed),
            Op::Store { value, ptr, .. } => {
                all(&[value], Stored);
                all(&[ptr], Accessed);
            }
            Op::AtomicRmw { ptr, value, .. } => {
                all(&[ptr], Accessed);
                all(&[value], Stored);
            }
            Op::CmpXchg { ptr, expected, new, .. } => {
                all(&[ptr], Accessed);
                all(&[expected, new], Stored);
            }
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => {
                let call = &self[call];
                all(&[call.callee], Callee);
                (0..).zip(&self[call.args]).for_each(|(position, &arg)| all(&[arg], Argument(position)));
                self[call.bundles].iter().for_each(|bundle| all(&self[bundle.operands], Bundled));
            }
            Op::Ret(value) => all(value.as_slice(), Returned),
            Op::VaArg { list: value }
            | Op::IndirectBr { address: value, .. }
            | Op::Resume(value)
            | Op::CatchSwitch { parent: value, .. }
            | Op::CatchRet { pad: value, .. }
            | Op::CleanupRet { pad: value, .. } => all(&[value], Opaque),
            Op::CatchPad { parent, args } | Op::CleanupPad { parent, args } => {
                all(&[parent], Opaque);
                all(&self[args], Opaque);
            }
            Op::LandingPad { clauses, .. } => {
                self[clauses].iter().for_each(|&(Clause::Catch(value) | Clause::Filter(value))| all(&[value], Opaque));
            }
            Op::Fence(_) | Op::Br(_) | Op::Unreachable => {}
        }
    }
}
