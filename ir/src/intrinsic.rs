//! The intrinsics that analyses and code generators look inside. Each is told by its name once, while reading.

use crate::{Global, Module, Operand, Value};

/// What sort of thing an [`Intrinsic`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IntrinsicKind {
    /// Computes its result from its operands, and does nothing else.
    Arithmetic,
    /// As [`IntrinsicKind::Arithmetic`], but it may become a call of the C library's function for the purpose.
    Math,
    /// Folds the lanes of a vector into one value.
    Reduction,
    /// Returns its first operand.
    Identity,
    /// Only tells the optimiser or a debugger something, and needs no code.
    Annotation,
    /// Asks the compiler or the processor for a value, and changes nothing.
    Query,
    /// Touches memory or the stack.
    Memory,
    /// Stops the program, or enters a debugger.
    Trap,
    /// [`Intrinsic::Target`] or [`Intrinsic::Unknown`], which may do whatever their attributes allow.
    Other,
}

/// Declares [`Intrinsic`] with the kind, the name and the signatures of each variant.
macro_rules! intrinsics {
    ($($kind:ident { $($variant:ident $name:literal $signatures:literal,)* })*) => {
        /// A function whose name starts with `llvm.`, whatever types it is overloaded on.
        ///
        /// ```
        /// use attributor_ir::{Intrinsic, IntrinsicKind, Module};
        ///
        /// let module = Module::parse("declare i8 @llvm.uadd.sat.i8(i8, i8) declare void @llvm.arm.dsb(i32)")?;
        /// let [add, barrier] = ["llvm.uadd.sat.i8", "llvm.arm.dsb"].map(|name| &module[module.global_named(name).unwrap()]);
        /// assert_eq!(add.intrinsic().map(Intrinsic::kind), Some(IntrinsicKind::Arithmetic));
        /// assert_eq!((barrier.intrinsic(), barrier.intrinsic_name()), (Some(Intrinsic::Target), Some("arm.dsb")));
        /// # Ok::<(), attributor_ir::ParseError>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Intrinsic {
            $($(#[doc = concat!("`llvm.", $name, "`.")] $variant,)*)*
            /// One that belongs to an architecture, such as `llvm.arm.dsb`. [`Global::intrinsic_name`] tells which.
            Target,
            /// Any other, perhaps of a newer LLVM.
            Unknown,
        }

        impl Intrinsic {
            /// What sort of thing it does.
            pub fn kind(self) -> IntrinsicKind {
                match self {
                    $($(Self::$variant)|* => IntrinsicKind::$kind,)*
                    Self::Target | Self::Unknown => IntrinsicKind::Other,
                }
            }

            /// Its name without `llvm.`; empty for [`Intrinsic::Target`] and [`Intrinsic::Unknown`].
            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)*)*
                    Self::Target | Self::Unknown => "",
                }
            }

            /// The signatures that it may have, as the verifier writes them; empty if any will do.
            pub(crate) fn signatures(self) -> &'static str {
                match self {
                    $($(Self::$variant => $signatures,)*)*
                    Self::Target | Self::Unknown => "",
                }
            }

            /// The one that has this [`Global::intrinsic_name`].
            pub(crate) fn named(name: &str) -> Self {
                match name {
                    $($($name => Self::$variant,)*)*
                    _ if name.split_once('.').is_some_and(|(first, _)| is_architecture(first)) => Self::Target,
                    _ => Self::Unknown,
                }
            }
        }
    };
}

intrinsics! {
    Arithmetic {
        Abs "abs" "IIb", Ctlz "ctlz" "IIb", Cttz "cttz" "IIb", Bswap "bswap" "II", Bitreverse "bitreverse" "II",
        Ctpop "ctpop" "II", Smax "smax" "III", Smin "smin" "III", Umax "umax" "III", Umin "umin" "III",
        Scmp "scmp" "?II", Ucmp "ucmp" "?II", Fshl "fshl" "IIII", Fshr "fshr" "IIII", SaddSat "sadd.sat" "III",
        UaddSat "uadd.sat" "III", SsubSat "ssub.sat" "III", UsubSat "usub.sat" "III", SshlSat "sshl.sat" "III",
        UshlSat "ushl.sat" "III", SaddWithOverflow "sadd.with.overflow" "OII",
        UaddWithOverflow "uadd.with.overflow" "OII", SsubWithOverflow "ssub.with.overflow" "OII",
        UsubWithOverflow "usub.with.overflow" "OII", SmulWithOverflow "smul.with.overflow" "OII",
        UmulWithOverflow "umul.with.overflow" "OII", Ptrmask "ptrmask" "PP?", Fabs "fabs" "FF",
        Copysign "copysign" "FFF", Canonicalize "canonicalize" "FF", IsFpclass "is.fpclass" "?F?",
        FptosiSat "fptosi.sat" "IF", FptouiSat "fptoui.sat" "IF", Fmuladd "fmuladd" "FFFF", Minimum "minimum" "FFF",
        Maximum "maximum" "FFF", Minimumnum "minimumnum" "FFF", Maximumnum "maximumnum" "FFF",
    }
    Math {
        Sqrt "sqrt" "FF", Fma "fma" "FFFF", Minnum "minnum" "FFF", Maxnum "maxnum" "FFF", Floor "floor" "FF",
        Ceil "ceil" "FF", Trunc "trunc" "FF", Rint "rint" "FF", Nearbyint "nearbyint" "FF", Round "round" "FF",
        Roundeven "roundeven" "FF", Lround "lround" "IF", Llround "llround" "IF", Lrint "lrint" "IF",
        Llrint "llrint" "IF", Sin "sin" "FF", Cos "cos" "FF", Tan "tan" "FF", Asin "asin" "FF", Acos "acos" "FF",
        Atan "atan" "FF", Atan2 "atan2" "FFF", Sinh "sinh" "FF", Cosh "cosh" "FF", Tanh "tanh" "FF",
        Sincos "sincos" "?F", Exp "exp" "FF", Exp2 "exp2" "FF", Exp10 "exp10" "FF", Log "log" "FF", Log2 "log2" "FF",
        Log10 "log10" "FF", Pow "pow" "FFF", Powi "powi" "?F?", Ldexp "ldexp" "?F?", Frexp "frexp" "?F",
        Modf "modf" "?F",
    }
    Reduction {
        ReduceAdd "vector.reduce.add" "?I", ReduceMul "vector.reduce.mul" "?I", ReduceAnd "vector.reduce.and" "?I",
        ReduceOr "vector.reduce.or" "?I", ReduceXor "vector.reduce.xor" "?I", ReduceSmax "vector.reduce.smax" "?I",
        ReduceSmin "vector.reduce.smin" "?I", ReduceUmax "vector.reduce.umax" "?I",
        ReduceUmin "vector.reduce.umin" "?I", ReduceFadd "vector.reduce.fadd" "??F",
        ReduceFmul "vector.reduce.fmul" "??F", ReduceFmax "vector.reduce.fmax" "?F",
        ReduceFmin "vector.reduce.fmin" "?F", ReduceFmaximum "vector.reduce.fmaximum" "?F",
        ReduceFminimum "vector.reduce.fminimum" "?F",
    }
    Identity {
        Expect "expect" "III", ExpectWithProbability "expect.with.probability" "III?", Annotation "annotation" "",
        PtrAnnotation "ptr.annotation" "", LaunderInvariantGroup "launder.invariant.group" "PP",
        StripInvariantGroup "strip.invariant.group" "PP", SsaCopy "ssa.copy" "??",
        ArithmeticFence "arithmetic.fence" "FF",
    }
    Annotation {
        LifetimeStart "lifetime.start" "vp|vnp", LifetimeEnd "lifetime.end" "vp|vnp", Assume "assume" "vb",
        DbgDeclare "dbg.declare" "", DbgValue "dbg.value" "", DbgAssign "dbg.assign" "", DbgLabel "dbg.label" "",
        Donothing "donothing" "v", Sideeffect "sideeffect" "v", Pseudoprobe "pseudoprobe" "",
        VarAnnotation "var.annotation" "", CodeviewAnnotation "codeview.annotation" "", FakeUse "fake.use" "",
        NoaliasScopeDecl "experimental.noalias.scope.decl" "", InvariantEnd "invariant.end" "",
    }
    Query {
        IsConstant "is.constant" "b?", Objectsize "objectsize" "npbbb", AllowRuntimeCheck "allow.runtime.check" "",
        AllowUbsanCheck "allow.ubsan.check" "", EhTypeidFor "eh.typeid.for" "np",
        ThreadlocalAddress "threadlocal.address" "PP", ThreadPointer "thread.pointer" "p",
        Returnaddress "returnaddress" "pn", Frameaddress "frameaddress" "pn", GetRounding "get.rounding" "n",
    }
    Memory {
        Memcpy "memcpy" "vppnb", MemcpyInline "memcpy.inline" "vppnb", Memmove "memmove" "vppnb",
        Memset "memset" "vpnnb", MemsetInline "memset.inline" "vpnnb", MaskedLoad "masked.load" "",
        MaskedStore "masked.store" "", MaskedGather "masked.gather" "", MaskedScatter "masked.scatter" "",
        MaskedExpandload "masked.expandload" "", MaskedCompressstore "masked.compressstore" "",
        LoadRelative "load.relative" "ppn", Prefetch "prefetch" "vpnnn", ClearCache "clear_cache" "vpp",
        InvariantStart "invariant.start" "", VaStart "va_start" "vp", VaCopy "va_copy" "vpp", VaEnd "va_end" "vp",
        Stacksave "stacksave" "p", Stackrestore "stackrestore" "vp", EhSjljSetjmp "eh.sjlj.setjmp" "np",
    }
    Trap {
        Trap "trap" "v", Ubsantrap "ubsantrap" "vn", Debugtrap "debugtrap" "v",
    }
}

fn is_architecture(word: &str) -> bool {
    const ALL: &str = "aarch64 amdgcn arm bpf dx hexagon loongarch mips nvvm ppc r600 riscv s390 spv ve wasm x86 xcore";
    ALL.split(' ').any(|each| each == word)
}

impl Global {
    /// The intrinsic that this is. The reader has checked the signatures of those whose operands are commonly used.
    #[inline]
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        self.as_function()?.intrinsic
    }

    /// The name of an intrinsic, without `llvm.` and without the types that it is overloaded on.
    pub fn intrinsic_name(&self) -> Option<&str> {
        let name = self.as_function().and(self.name.0.strip_prefix(b"llvm."))?;
        let name = str::from_utf8(name).unwrap_or_default();
        let first_type = name.match_indices('.').find(|&(dot, _)| starts_with_type(&name[dot + 1..]));
        Some(first_type.map_or(name, |(dot, _)| &name[..dot]))
    }
}

fn starts_with_type(text: &str) -> bool {
    let mut sizes =
        ["i", "f", "p", "v", "a", "b", "bf", "nxv", "ppcf"].iter().filter_map(|kind| text.strip_prefix(kind));
    sizes.any(|size| size.starts_with(|digit: char| digit.is_ascii_digit()))
        || text.starts_with("s_")
        || text.starts_with("sl_")
}

impl Module {
    /// The intrinsic that `callee` is.
    #[inline]
    pub fn intrinsic(&self, callee: Value) -> Option<Intrinsic> {
        let Operand::Global(global) = callee.kind() else { return None };
        self[global].intrinsic()
    }
}
