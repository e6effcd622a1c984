//! Calls, and what is known about each before any fact is.

use attributor_ir::{
    Attr, AttrListId, AttrPosition, AttrSet, Body, Call, CallId, Constant, GlobalId, InstId, Module, Value,
};
use smallvec::SmallVec;

use super::attrs_at;
use super::linkage::function_named_by;

const TOTAL_INTRINSICS: [&str; 12] = [
    "smax.",
    "smin.",
    "umax.",
    "umin.",
    "ctpop.",
    "bswap.",
    "bitreverse.",
    "fshl.",
    "fshr.",
    "expect.",
    "fabs.",
    "fmuladd.",
];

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
        let callee = function_named_by(module, call.callee).filter(|&callee| fits(module, call, callee));
        let builtin = Builtin::of(module, body, call, callee);
        let targets = callee.filter(|_| builtin != Builtin::Bundled).into_iter().collect();
        let lists = [Some(call.attrs), callee.and_then(|callee| Some(module[callee].as_function()?.attrs))];
        let anywhere = |position, test: fn(&AttrSet) -> bool| {
            lists.iter().flatten().any(|&list| test(attrs_at(module, list, position)))
        };
        let returns_twice = anywhere(AttrPosition::Function, |attrs| attrs.has(Attr::ReturnsTwice))
            || callee.is_some_and(|callee| module[callee].name.as_bytes() == b"llvm.eh.sjlj.setjmp");
        let has_byval = (0..call.args.len() as u32)
            .any(|index| anywhere(AttrPosition::Param(index), |attrs| attrs.byval.is_some()));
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

/// Whether `call` uses `callee` with its own type and convention, so that operands are parameters.
pub(super) fn fits(module: &Module, call: &Call, callee: GlobalId) -> bool {
    let same_convention = module[callee].as_function().is_some_and(|function| function.convention == call.convention);
    same_convention && module[callee].value_type == call.signature
}

impl Builtin {
    fn of(module: &Module, body: &Body, call: &Call, callee: Option<GlobalId>) -> Self {
        let intrinsic = callee.and_then(|callee| module[callee].name.as_bytes().strip_prefix(b"llvm."));
        let is = |stem: &str| intrinsic.is_some_and(|name| name.starts_with(stem.as_bytes()));
        let is_inert = |tag: &str| matches!(tag, "funclet" | "kcfi" | "convergencectrl");
        if is("assume") || is("dbg.") || is("experimental.noalias.scope.decl") {
            return Self::Hint;
        } else if !body[call.bundles].iter().all(|bundle| is_inert(&bundle.tag)) {
            return Self::Bundled;
        } else if let Some(Constant::Asm(asm)) = module.constant(call.callee) {
            return Self::Asm { may_unwind: asm.may_unwind };
        }
        let is_set = |flag: Value| module.constant(flag) != Some(&Constant::Int(0));
        let memory = |pointers, flag| Self::Memory { pointers, is_volatile: is_set(flag) };
        match body[call.args] {
            _ if intrinsic.is_none() => Self::None,
            [.., _] if is("lifetime.") => Self::Lifetime,
            [_, _, _, flag] if is("memset.p") || is("memset.inline.") => memory(1, flag),
            [_, _, _, flag] if is("memcpy.p") || is("memcpy.inline.") || is("memmove.p") => memory(2, flag),
            [_, poisons] if !is_set(poisons) && (is("ctlz.") || is("cttz.") || is("abs.")) => Self::Total,
            _ if is("stackrestore") => Self::PopsStack,
            _ if TOTAL_INTRINSICS.into_iter().any(is) => Self::Total,
            _ => Self::None,
        }
    }
}
