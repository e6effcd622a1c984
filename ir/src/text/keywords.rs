//! What the keywords mean.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::{
    AtomicOp, BinaryOp, CallingConv, CaptureParts, CastOp, ComdatKind, FloatKind, FloatPredicate, InstFlags,
    IntPredicate, Linkage, ModRef, Ordering, TlsModel, UnnamedAddr, Visibility,
};

/// A value that one keyword stands for.
pub(crate) trait Keyword {
    /// Empty for a default that is not written.
    fn keyword(self) -> &'static str;
}

/// Declares a function from keywords to the variants of an enum, and its inverse.
macro_rules! keywords {
    ($($meaning:ident -> $ty:ident { $($word:literal $variant:ident),* $(,)? })*) => {$(
        #[inline]
        pub(crate) fn $meaning(word: &[u8]) -> Option<$ty> {
            match word {
                $($word => Some($ty::$variant),)*
                _ => None,
            }
        }

        impl Keyword for $ty {
            fn keyword(self) -> &'static str {
                let words = [$(($ty::$variant, &$word[..])),*];
                let word = words.into_iter().find_map(|(variant, word)| (variant == self).then_some(word));
                str::from_utf8(word.unwrap_or_default()).unwrap_or_default()
            }
        }
    )*};
}

keywords! {
    float_kind -> FloatKind {
        b"half" Half, b"bfloat" BFloat, b"float" Single, b"double" Double, b"x86_fp80" X86Fp80, b"fp128" Fp128,
        b"ppc_fp128" PpcFp128,
    }
    binary_op -> BinaryOp {
        b"add" Add, b"sub" Sub, b"mul" Mul, b"udiv" UDiv, b"sdiv" SDiv, b"urem" URem, b"srem" SRem, b"shl" Shl,
        b"lshr" LShr, b"ashr" AShr, b"and" And, b"or" Or, b"xor" Xor, b"fadd" FAdd, b"fsub" FSub, b"fmul" FMul,
        b"fdiv" FDiv, b"frem" FRem,
    }
    cast_op -> CastOp {
        b"trunc" Trunc, b"zext" ZExt, b"sext" SExt, b"fptrunc" FpTrunc, b"fpext" FpExt, b"fptoui" FpToUi,
        b"fptosi" FpToSi, b"uitofp" UiToFp, b"sitofp" SiToFp, b"ptrtoint" PtrToInt, b"ptrtoaddr" PtrToAddr,
        b"inttoptr" IntToPtr, b"bitcast" BitCast, b"addrspacecast" AddrSpaceCast,
    }
    int_predicate -> IntPredicate {
        b"eq" Eq, b"ne" Ne, b"ugt" Ugt, b"uge" Uge, b"ult" Ult, b"ule" Ule, b"sgt" Sgt, b"sge" Sge, b"slt" Slt,
        b"sle" Sle,
    }
    float_predicate -> FloatPredicate {
        b"false" False, b"oeq" Oeq, b"ogt" Ogt, b"oge" Oge, b"olt" Olt, b"ole" Ole, b"one" One, b"ord" Ord, b"uno" Uno,
        b"ueq" Ueq, b"ugt" Ugt, b"uge" Uge, b"ult" Ult, b"ule" Ule, b"une" Une, b"true" True,
    }
    atomic_op -> AtomicOp {
        b"xchg" Xchg, b"add" Add, b"sub" Sub, b"and" And, b"nand" Nand, b"or" Or, b"xor" Xor, b"max" Max, b"min" Min,
        b"umax" UMax, b"umin" UMin, b"fadd" FAdd, b"fsub" FSub, b"fmax" FMax, b"fmin" FMin, b"fmaximum" FMaximum,
        b"fminimum" FMinimum, b"uinc_wrap" UIncWrap, b"udec_wrap" UDecWrap, b"usub_cond" USubCond, b"usub_sat" USubSat,
        b"fmaximumnum" FMaximumNum, b"fminimumnum" FMinimumNum,
    }
    ordering -> Ordering {
        b"unordered" Unordered, b"monotonic" Monotonic, b"acquire" Acquire, b"release" Release, b"acq_rel" AcqRel,
        b"seq_cst" SeqCst,
    }
    linkage -> Linkage {
        b"external" External, b"private" Private, b"internal" Internal, b"available_externally" AvailableExternally,
        b"linkonce" LinkOnce, b"linkonce_odr" LinkOnceOdr, b"weak" Weak, b"weak_odr" WeakOdr, b"common" Common,
        b"appending" Appending, b"extern_weak" ExternWeak,
    }
    visibility -> Visibility {
        b"default" Default, b"hidden" Hidden, b"protected" Protected,
    }
    unnamed_addr -> UnnamedAddr {
        b"unnamed_addr" Global, b"local_unnamed_addr" Local,
    }
    tls_model -> TlsModel {
        b"localdynamic" LocalDynamic, b"initialexec" InitialExec, b"localexec" LocalExec,
    }
    comdat_kind -> ComdatKind {
        b"any" Any, b"exactmatch" ExactMatch, b"largest" Largest, b"nodeduplicate" NoDeduplicate, b"samesize" SameSize,
    }
}

#[inline]
pub(crate) fn mod_ref(word: &[u8]) -> Option<ModRef> {
    Some(match word {
        b"none" => ModRef::empty(),
        b"read" => ModRef::READ,
        b"write" => ModRef::WRITE,
        b"readwrite" => ModRef::all(),
        _ => return None,
    })
}

#[inline]
pub(crate) fn capture_parts(word: &[u8]) -> Option<CaptureParts> {
    Some(match word {
        b"none" => CaptureParts::empty(),
        b"address_is_null" => CaptureParts::ADDRESS_IS_NULL,
        b"address" => CaptureParts::ADDRESS,
        b"read_provenance" => CaptureParts::READ_PROVENANCE,
        b"provenance" => CaptureParts::PROVENANCE,
        _ => return None,
    })
}

#[inline]
pub(crate) fn inst_flag(word: &[u8]) -> Option<InstFlags> {
    Some(match word {
        b"nuw" => InstFlags::NUW,
        b"nsw" => InstFlags::NSW,
        b"exact" => InstFlags::EXACT,
        b"disjoint" => InstFlags::DISJOINT,
        b"nneg" => InstFlags::NNEG,
        b"samesign" => InstFlags::SAMESIGN,
        b"nusw" => InstFlags::NUSW,
        b"nnan" => InstFlags::NNAN,
        b"ninf" => InstFlags::NINF,
        b"nsz" => InstFlags::NSZ,
        b"arcp" => InstFlags::ARCP,
        b"contract" => InstFlags::CONTRACT,
        b"afn" => InstFlags::AFN,
        b"reassoc" => InstFlags::REASSOC,
        b"inbounds" => InstFlags::INBOUNDS.union(InstFlags::NUSW),
        b"fast" => FAST_MATH,
        _ => return None,
    })
}

pub(crate) const FAST_MATH: InstFlags = InstFlags::NNAN
    .union(InstFlags::NINF)
    .union(InstFlags::NSZ)
    .union(InstFlags::ARCP)
    .union(InstFlags::CONTRACT)
    .union(InstFlags::AFN)
    .union(InstFlags::REASSOC);

#[inline]
pub(crate) fn attachment_flag(kind: &[u8]) -> InstFlags {
    match kind {
        b"nonnull" => InstFlags::HAS_NONNULL,
        b"noundef" => InstFlags::HAS_NOUNDEF,
        b"range" => InstFlags::HAS_RANGE,
        b"align" => InstFlags::HAS_ALIGN,
        b"dereferenceable" | b"dereferenceable_or_null" => InstFlags::HAS_DEREFERENCEABLE,
        b"prof" => InstFlags::HAS_PROF,
        b"llvm.loop" => InstFlags::HAS_LOOP,
        b"invariant.load" => InstFlags::HAS_INVARIANT_LOAD,
        _ => InstFlags::empty(),
    }
}

/// The conventions that the code generator tells apart. All others are one to us.
pub(crate) fn calling_convention(word: &[u8]) -> Option<CallingConv> {
    const FAMILIES: [&str; 7] = ["amdgpu_", "spir_", "ptx_", "aarch64_", "riscv_", "x86_", "cheriot_"];
    Some(match word {
        b"ccc" => CallingConv::C,
        b"fastcc" => CallingConv::FAST,
        b"coldcc" => CallingConv::COLD,
        b"arm_apcscc" => CallingConv::ARM_APCS,
        b"arm_aapcscc" => CallingConv::ARM_AAPCS,
        b"arm_aapcs_vfpcc" => CallingConv::ARM_AAPCS_VFP,
        [b'c', b'c', digits @ ..] => CallingConv(str::from_utf8(digits).ok()?.parse().ok()?),
        _ if starts_type(word) => return None,
        _ if word.ends_with(b"cc") || FAMILIES.iter().any(|family| word.starts_with(family.as_bytes())) => {
            CallingConv::OTHER
        }
        _ => return None,
    })
}

pub(crate) fn starts_type(word: &[u8]) -> bool {
    matches!(
        word,
        [b'i' | b'b', b'0'..=b'9', ..]
            | b"ptr"
            | b"void"
            | b"label"
            | b"metadata"
            | b"token"
            | b"target"
            | b"x86_amx"
            | b"x86_mmx"
    ) || float_kind(word).is_some()
}

pub(crate) fn starts_item(word: &[u8]) -> bool {
    matches!(
        word,
        b"define" | b"declare" | b"attributes" | b"module" | b"source_filename" | b"uselistorder" | b"uselistorder_bb"
    )
}

/// Whether `word` can follow a list of attributes. Any other word there is an attribute, perhaps of a newer LLVM.
pub(crate) fn ends_attrs(word: &[u8]) -> bool {
    const CONSTANTS: &str = "true false null none undef poison zeroinitializer c splat asm blockaddress \
        dso_local_equivalent no_cfi ptrauth";
    const INSTRUCTIONS: &str = "alloca load store getelementptr fence cmpxchg atomicrmw va_arg fneg freeze icmp fcmp \
        select phi extractvalue insertvalue extractelement insertelement shufflevector tail musttail notail call \
        landingpad catchpad cleanuppad ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret \
        unreachable";
    const CLAUSES: &str = "to addrspace section partition comdat prefalign gc prefix prologue personality";
    static WORDS: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| {
        [CONSTANTS, INSTRUCTIONS, CLAUSES].into_iter().flat_map(str::split_whitespace).map(str::as_bytes).collect()
    });
    starts_type(word)
        || WORDS.contains(word)
        || matches!(word, [b'u' | b's' | b'f', b'0', b'x', ..])
        || starts_item(word)
        || binary_op(word).is_some()
        || cast_op(word).is_some()
}
