//! The helpers that a code generator calls for what the processor lacks.

use super::Family;
use crate::{BinaryOp, CastOp, FunctionType, GlobalId, InstId, Intrinsic, Module, Op, Ordering, Type, TypeId};

/// Every processor of 32 bits or more multiplies and shifts this much by itself.
const WORD_BITS: u32 = 32;

const ATOMICS: &str = "atomic_load atomic_store atomic_exchange atomic_compare_exchange atomic_fetch_ \
    atomic_is_lock_free sync_fetch_and_ sync_val_compare_and_swap sync_bool_compare_and_swap sync_lock_ \
    sync_synchronize aarch64_cas aarch64_ld aarch64_swp";

/// The family of a helper, by the naming schemes of libgcc and of Arm's run-time ABI.
pub(super) fn family_of(symbol: &str) -> Option<Family> {
    let name = symbol.strip_prefix("__")?;
    let starts_with_any = |name: &str, starts: &str| starts.split(' ').any(|start| name.starts_with(start));
    if let Some(name) = name.strip_prefix("aeabi_") {
        return match () {
            _ if starts_with_any(name, "idiv uidiv ldiv uldiv") => Some(Family::Division),
            _ if starts_with_any(name, "lmul llsl llsr lasr lcmp ulcmp uread uwrite") => Some(Family::Integer),
            _ if starts_with_any(name, "f d h2 cf cd i2 ui2 l2 ul2") => Some(Family::Float),
            _ => None,
        };
    }
    // A name ends in the machine modes of its operands, and perhaps in their number.
    let modes = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let ends_with_any = |ends: &str| ends.split(' ').any(|end| modes.ends_with(end));
    let is_counted = modes.len() + 1 == name.len();
    match () {
        _ if starts_with_any(name, ATOMICS) => Some(Family::Atomic),
        _ if starts_with_any(name, "fix float") && ends_with_any("si di ti hf sf df xf tf") => Some(Family::Float),
        _ if name.starts_with("gnu_") && name.ends_with("_ieee") => Some(Family::Float),
        _ if is_counted && ends_with_any("hf bf sf df xf tf sc dc xc tc") => Some(Family::Float),
        _ if !is_counted || !ends_with_any("si di ti") => None,
        _ if starts_with_any(name, "div udiv mod umod") => Some(Family::Division),
        _ => Some(Family::Integer),
    }
}

pub(super) fn family_of_intrinsic(module: &Module, intrinsic: Intrinsic, signature: &FunctionType) -> Option<Family> {
    use Intrinsic::*;
    let takes_floats = signature.params.iter().any(|&ty| has_floats(module, ty));
    match intrinsic {
        Memcpy => Some(Family::Copy),
        Memmove => Some(Family::Move),
        Memset => Some(Family::Fill),
        ThreadlocalAddress | ThreadPointer => Some(Family::ThreadState),
        Ctlz | Cttz | Ctpop | Bswap | ReduceMul | SmulWithOverflow | UmulWithOverflow => Some(Family::Integer),
        Fabs | Copysign | IsFpclass | Fmuladd | Powi => Some(Family::Float),
        _ => takes_floats.then_some(Family::Maths),
    }
}

/// Whether `ty` is a float, or is made of them as a vector or a complex number is.
pub(super) fn has_floats(module: &Module, ty: TypeId) -> bool {
    matches!(module[ty], Type::Float(_)) || module[ty].parts().any(|part| matches!(module[part], Type::Float(_)))
}

impl Family {
    /// The family that code for the instruction `inst` of `function` may call, beside any callee that it names.
    pub fn of_instruction(module: &Module, function: GlobalId, inst: InstId) -> Option<Self> {
        use {BinaryOp::*, CastOp::*};
        let body = module.body(function)?;
        let is_aggregate = |ty: TypeId| matches!(module[ty], Type::Array { .. } | Type::Struct(_));
        match body[inst].op {
            Op::Binary { op, .. } => match op {
                UDiv | SDiv | URem | SRem => Some(Self::Division),
                Mul | Shl | LShr | AShr => {
                    (module.scalar_int_bits(body[inst].ty)? > WORD_BITS).then_some(Self::Integer)
                }
                FAdd | FSub | FMul | FDiv => Some(Self::Float),
                FRem => Some(Self::Maths),
                Add | Sub | And | Or | Xor => None,
            },
            Op::FNeg(_) | Op::FCmp { .. } => Some(Self::Float),
            Op::Cast { op: FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp, .. } => Some(Self::Float),
            Op::Fence(_) | Op::CmpXchg { .. } | Op::AtomicRmw { .. } => Some(Self::Atomic),
            Op::Load { access, .. } | Op::Store { access, .. } if access.ordering >= Ordering::Unordered => {
                Some(Self::Atomic)
            }
            Op::Store { value, .. } => is_aggregate(module.type_of(function, value)).then_some(Self::Copy),
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => {
                let attrs = &module[body[call].attrs];
                let is_copied = |index| module[attrs.param(index)].byval.is_some();
                (0..body[call].args.len()).any(is_copied).then_some(Self::Copy)
            }
            Op::Cast { .. }
            | Op::Load { .. }
            | Op::Freeze(_)
            | Op::ICmp { .. }
            | Op::Select { .. }
            | Op::Phi(_)
            | Op::Alloca { .. }
            | Op::Gep { .. }
            | Op::VaArg { .. }
            | Op::ExtractValue { .. }
            | Op::InsertValue { .. }
            | Op::ExtractElement { .. }
            | Op::InsertElement { .. }
            | Op::ShuffleVector { .. }
            | Op::LandingPad { .. }
            | Op::CatchPad { .. }
            | Op::CleanupPad { .. }
            | Op::Ret(_)
            | Op::Br(_)
            | Op::CondBr { .. }
            | Op::Switch { .. }
            | Op::IndirectBr { .. }
            | Op::Resume(_)
            | Op::CatchSwitch { .. }
            | Op::CatchRet { .. }
            | Op::CleanupRet { .. }
            | Op::Unreachable => None,
        }
    }
}
