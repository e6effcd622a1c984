//! Calls, and what is known about each before any fact is.

use attributor_ir::{
    Attr, AttrListId, Body, Bundle, Call, CallId, Constant, Global, GlobalId, InstId, Intrinsic, Module, Value,
};
use smallvec::SmallVec;

/// A `call`, `invoke` or `callbr`. [`Ir`](super::Ir) has an example.
#[derive(Clone, Debug)]
pub struct CallSite {
    pub(crate) inst: InstId,
    pub(crate) call: CallId,
    pub(crate) attrs: AttrListId,
    pub(crate) builtin: Builtin,
    pub(crate) returns_twice: bool,
    /// Whether the call or its callee marks any operand `byval`.
    pub(crate) has_byval: bool,
    /// Empty if unknown.
    pub(super) targets: SmallVec<[GlobalId; 2]>,
}

/// What a call means beyond its callee's attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    None,
    /// `llvm.lifetime.start` or `llvm.lifetime.end`.
    Lifetime,
    /// An intrinsic that only informs the optimiser. Its memory effects are there to pin it in place.
    Hint,
    /// `llvm.memset` (one pointer), `llvm.memcpy` or `llvm.memmove` (two). The third operand is the length.
    Memory {
        pointers: u8,
        is_volatile: bool,
    },
    Asm {
        may_unwind: bool,
    },
    /// `llvm.stackrestore`.
    PopsStack,
    /// An intrinsic whose result is well defined if its operands are.
    Total,
    /// A call with an operand bundle that may do anything.
    Bundled,
}

impl CallSite {
    pub(super) fn new(module: &Module, body: &Body, inst: InstId, id: CallId) -> Self {
        let call = &body[id];
        let callee = module.direct_callee(call);
        let builtin = Builtin::of(module, body, call, callee);
        let targets = callee.filter(|_| builtin != Builtin::Bundled).into_iter().collect();
        let lists = [Some(call.attrs), callee.and_then(|callee| Some(module[callee].as_function()?.attrs))];
        let mut returns_twice = callee.is_some_and(|callee| returns_twice_unmarked(&module[callee]));
        let mut has_byval = false;
        for list in lists.into_iter().flatten().map(|list| &module[list]) {
            returns_twice |= module[list.function].has(Attr::ReturnsTwice);
            has_byval |= (0..call.args.len()).any(|index| module[list.param(index)].byval.is_some());
        }
        Self { inst, call: id, attrs: call.attrs, builtin, returns_twice, has_byval, targets }
    }

    /// The instruction.
    #[inline]
    pub fn inst(&self) -> InstId {
        self.inst
    }

    /// Every function that the call may reach, in order, unless that is unknown.
    ///
    /// It is unknown for inline assembly, for a callee of another type, and where an operand bundle may add effects.
    #[inline]
    pub fn targets(&self) -> Option<&[GlobalId]> {
        (!self.targets.is_empty()).then_some(&self.targets)
    }

    #[inline]
    pub(crate) fn is_volatile(&self) -> bool {
        matches!(self.builtin, Builtin::Memory { is_volatile: true, .. })
    }

    /// Why the targets are unknown, as a phrase about the call.
    pub(crate) fn why_unknown(&self) -> &'static str {
        match self.builtin {
            Builtin::Asm { .. } => "is inline assembly",
            Builtin::Bundled => "has an operand bundle that may do anything",
            _ => "calls a function that cannot be determined",
        }
    }
}

/// The intrinsic has no attribute that says so, and under `-ffreestanding` neither have the C library's functions.
pub(crate) fn returns_twice_unmarked(callee: &Global) -> bool {
    let name = callee.name.as_bytes();
    callee.intrinsic() == Some(Intrinsic::EhSjljSetjmp)
        || matches!(name, b"setjmp" | b"_setjmp" | b"sigsetjmp" | b"__sigsetjmp" | b"vfork" | b"getcontext")
}

impl Builtin {
    fn of(module: &Module, body: &Body, call: &Call, callee: Option<GlobalId>) -> Self {
        use Intrinsic::*;
        let intrinsic = callee.and_then(|callee| module[callee].intrinsic());
        if let Some(Assume | DbgDeclare | DbgValue | DbgAssign | DbgLabel | NoaliasScopeDecl) = intrinsic {
            return Self::Hint;
        } else if !body[call.bundles].iter().all(Bundle::is_inert) {
            return Self::Bundled;
        } else if let Some(Constant::Asm(asm)) = module.constant(call.callee) {
            return Self::Asm { may_unwind: asm.may_unwind };
        }
        let Some(intrinsic) = intrinsic else { return Self::None };
        let is_set = |flag: Value| module.constant(flag) != Some(&Constant::Int(0));
        let memory = |pointers, flag| Self::Memory { pointers, is_volatile: is_set(flag) };
        match (intrinsic, &body[call.args]) {
            (LifetimeStart | LifetimeEnd, _) => Self::Lifetime,
            (Memset | MemsetInline, &[.., flag]) => memory(1, flag),
            (Memcpy | MemcpyInline | Memmove, &[.., flag]) => memory(2, flag),
            (Stackrestore, _) => Self::PopsStack,
            (Ctlz | Cttz | Abs, &[_, poisons]) if !is_set(poisons) => Self::Total,
            (Smax | Smin | Umax | Umin | Ctpop | Bswap | Bitreverse | Fshl | Fshr, _) => Self::Total,
            (SaddSat | UaddSat | SsubSat | UsubSat | Scmp | Ucmp | FptosiSat | FptouiSat, _) => Self::Total,
            (SaddWithOverflow | SsubWithOverflow | SmulWithOverflow, _) => Self::Total,
            (UaddWithOverflow | UsubWithOverflow | UmulWithOverflow, _) => Self::Total,
            (Expect | ExpectWithProbability | Ptrmask | ThreadlocalAddress | IsFpclass, _) => Self::Total,
            (Fabs | Copysign | Fmuladd | Fma | Sqrt | Minnum | Maxnum | Minimum | Maximum, _) => Self::Total,
            (Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven, _) => Self::Total,
            _ => Self::None,
        }
    }
}
