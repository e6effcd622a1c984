//! What the keywords mean.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::{
    AtomicOp, BinaryOp, CallingConv, CaptureParts, CastOp, ComdatKind, FloatKind, FloatPredicate, InstFlags,
    IntPredicate, Linkage, ModRef, Ordering, TlsModel, UnnamedAddr, Visibility,
};

#[inline]
pub(super) fn float_kind(word: &[u8]) -> Option<FloatKind> {
    Some(match word {
        b"half" => FloatKind::Half,
        b"bfloat" => FloatKind::BFloat,
        b"float" => FloatKind::Single,
        b"double" => FloatKind::Double,
        b"x86_fp80" => FloatKind::X86Fp80,
        b"fp128" => FloatKind::Fp128,
        b"ppc_fp128" => FloatKind::PpcFp128,
        _ => return None,
    })
}

#[inline]
pub(super) fn binary_op(word: &[u8]) -> Option<BinaryOp> {
    Some(match word {
        b"add" => BinaryOp::Add,
        b"sub" => BinaryOp::Sub,
        b"mul" => BinaryOp::Mul,
        b"udiv" => BinaryOp::UDiv,
        b"sdiv" => BinaryOp::SDiv,
        b"urem" => BinaryOp::URem,
        b"srem" => BinaryOp::SRem,
        b"shl" => BinaryOp::Shl,
        b"lshr" => BinaryOp::LShr,
        b"ashr" => BinaryOp::AShr,
        b"and" => BinaryOp::And,
        b"or" => BinaryOp::Or,
        b"xor" => BinaryOp::Xor,
        b"fadd" => BinaryOp::FAdd,
        b"fsub" => BinaryOp::FSub,
        b"fmul" => BinaryOp::FMul,
        b"fdiv" => BinaryOp::FDiv,
        b"frem" => BinaryOp::FRem,
        _ => return None,
    })
}

#[inline]
pub(super) fn cast_op(word: &[u8]) -> Option<CastOp> {
    Some(match word {
        b"trunc" => CastOp::Trunc,
        b"zext" => CastOp::ZExt,
        b"sext" => CastOp::SExt,
        b"fptrunc" => CastOp::FpTrunc,
        b"fpext" => CastOp::FpExt,
        b"fptoui" => CastOp::FpToUi,
        b"fptosi" => CastOp::FpToSi,
        b"uitofp" => CastOp::UiToFp,
        b"sitofp" => CastOp::SiToFp,
        b"ptrtoint" => CastOp::PtrToInt,
        b"ptrtoaddr" => CastOp::PtrToAddr,
        b"inttoptr" => CastOp::IntToPtr,
        b"bitcast" => CastOp::BitCast,
        b"addrspacecast" => CastOp::AddrSpaceCast,
        _ => return None,
    })
}

#[inline]
pub(super) fn int_predicate(word: &[u8]) -> Option<IntPredicate> {
    Some(match word {
        b"eq" => IntPredicate::Eq,
        b"ne" => IntPredicate::Ne,
        b"ugt" => IntPredicate::Ugt,
        b"uge" => IntPredicate::Uge,
        b"ult" => IntPredicate::Ult,
        b"ule" => IntPredicate::Ule,
        b"sgt" => IntPredicate::Sgt,
        b"sge" => IntPredicate::Sge,
        b"slt" => IntPredicate::Slt,
        b"sle" => IntPredicate::Sle,
        _ => return None,
    })
}

#[inline]
pub(super) fn float_predicate(word: &[u8]) -> Option<FloatPredicate> {
    Some(match word {
        b"false" => FloatPredicate::False,
        b"oeq" => FloatPredicate::Oeq,
        b"ogt" => FloatPredicate::Ogt,
        b"oge" => FloatPredicate::Oge,
        b"olt" => FloatPredicate::Olt,
        b"ole" => FloatPredicate::Ole,
        b"one" => FloatPredicate::One,
        b"ord" => FloatPredicate::Ord,
        b"uno" => FloatPredicate::Uno,
        b"ueq" => FloatPredicate::Ueq,
        b"ugt" => FloatPredicate::Ugt,
        b"uge" => FloatPredicate::Uge,
        b"ult" => FloatPredicate::Ult,
        b"ule" => FloatPredicate::Ule,
        b"une" => FloatPredicate::Une,
        b"true" => FloatPredicate::True,
        _ => return None,
    })
}

#[inline]
pub(super) fn atomic_op(word: &[u8]) -> Option<AtomicOp> {
    Some(match word {
        b"xchg" => AtomicOp::Xchg,
        b"add" => AtomicOp::Add,
        b"sub" => AtomicOp::Sub,
        b"and" => AtomicOp::And,
        b"nand" => AtomicOp::Nand,
        b"or" => AtomicOp::Or,
        b"xor" => AtomicOp::Xor,
        b"max" => AtomicOp::Max,
        b"min" => AtomicOp::Min,
        b"umax" => AtomicOp::UMax,
        b"umin" => AtomicOp::UMin,
        b"fadd" => AtomicOp::FAdd,
        b"fsub" => AtomicOp::FSub,
        b"fmax" => AtomicOp::FMax,
        b"fmin" => AtomicOp::FMin,
        b"fmaximum" => AtomicOp::FMaximum,
        b"fminimum" => AtomicOp::FMinimum,
        b"uinc_wrap" => AtomicOp::UIncWrap,
        b"udec_wrap" => AtomicOp::UDecWrap,
        b"usub_cond" => AtomicOp::USubCond,
        b"usub_sat" => AtomicOp::USubSat,
        _ => return None,
    })
}

#[inline]
pub(super) fn ordering(word: &[u8]) -> Option<Ordering> {
    Some(match word {
        b"unordered" => Ordering::Unordered,
        b"monotonic" => Ordering::Monotonic,
        b"acquire" => Ordering::Acquire,
        b"release" => Ordering::Release,
        b"acq_rel" => Ordering::AcqRel,
        b"seq_cst" => Ordering::SeqCst,
        _ => return None,
    })
}

#[inline]
pub(super) fn linkage(word: &[u8]) -> Option<Linkage> {
    Some(match word {
        b"external" => Linkage::External,
        b"private" => Linkage::Private,
        b"internal" => Linkage::Internal,
        b"available_externally" => Linkage::AvailableExternally,
        b"linkonce" => Linkage::LinkOnce,
        b"linkonce_odr" => Linkage::LinkOnceOdr,
        b"weak" => Linkage::Weak,
        b"weak_odr" => Linkage::WeakOdr,
        b"common" => Linkage::Common,
        b"appending" => Linkage::Appending,
        b"extern_weak" => Linkage::ExternWeak,
        _ => return None,
    })
}

#[inline]
pub(super) fn visibility(word: &[u8]) -> Option<Visibility> {
    Some(match word {
        b"default" => Visibility::Default,
        b"hidden" => Visibility::Hidden,
        b"protected" => Visibility::Protected,
        _ => return None,
    })
}

#[inline]
pub(super) fn unnamed_addr(word: &[u8]) -> Option<UnnamedAddr> {
    Some(match word {
        b"unnamed_addr" => UnnamedAddr::Global,
        b"local_unnamed_addr" => UnnamedAddr::Local,
        _ => return None,
    })
}

#[inline]
pub(super) fn tls_model(word: &[u8]) -> Option<TlsModel> {
    Some(match word {
        b"localdynamic" => TlsModel::LocalDynamic,
        b"initialexec" => TlsModel::InitialExec,
        b"localexec" => TlsModel::LocalExec,
        _ => return None,
    })
}

#[inline]
pub(super) fn comdat_kind(word: &[u8]) -> Option<ComdatKind> {
    Some(match word {
        b"any" => ComdatKind::Any,
        b"exactmatch" => ComdatKind::ExactMatch,
        b"largest" => ComdatKind::Largest,
        b"nodeduplicate" => ComdatKind::NoDeduplicate,
        b"samesize" => ComdatKind::SameSize,
        _ => return None,
    })
}

#[inline]
pub(super) fn mod_ref(word: &[u8]) -> Option<ModRef> {
    Some(match word {
        b"none" => ModRef::empty(),
        b"read" => ModRef::READ,
        b"write" => ModRef::WRITE,
        b"readwrite" => ModRef::all(),
        _ => return None,
    })
}

#[inline]
pub(super) fn capture_parts(word: &[u8]) -> Option<CaptureParts> {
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
pub(super) fn inst_flag(word: &[u8]) -> Option<InstFlags> {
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

pub(super) const FAST_MATH: InstFlags = InstFlags::NNAN
    .union(InstFlags::NINF)
    .union(InstFlags::NSZ)
    .union(InstFlags::ARCP)
    .union(InstFlags::CONTRACT)
    .union(InstFlags::AFN)
    .union(InstFlags::REASSOC);

#[inline]
pub(super) fn attachment_flag(kind: &[u8]) -> InstFlags {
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
pub(super) fn calling_convention(word: &[u8]) -> Option<CallingConv> {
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

pub(super) fn starts_type(word: &[u8]) -> bool {
    matches!(
        word,
        [b'i', b'0'..=b'9', ..]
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

pub(super) fn starts_item(word: &[u8]) -> bool {
    matches!(
        word,
        b"define" | b"declare" | b"attributes" | b"module" | b"source_filename" | b"uselistorder" | b"uselistorder_bb"
    )
}

/// Whether `word` can follow a list of attributes. Any other word there is an attribute, perhaps of a newer LLVM.
pub(super) fn ends_attrs(word: &[u8]) -> bool {
    const CONSTANTS: &str = "true false null none undef poison zeroinitializer c splat asm blockaddress \
        dso_local_equivalent no_cfi ptrauth";
    const INSTRUCTIONS: &str = "alloca load store getelementptr fence cmpxchg atomicrmw va_arg fneg freeze icmp fcmp \
        select phi extractvalue insertvalue extractelement insertelement shufflevector tail musttail notail call \
        landingpad catchpad cleanuppad ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret \
        unreachable";
    const CLAUSES: &str = "to addrspace section partition comdat gc prefix prologue personality";
    static WORDS: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| {
        [CONSTANTS, INSTRUCTIONS, CLAUSES].into_iter().flat_map(str::split_whitespace).map(str::as_bytes).collect()
    });
    starts_type(word)
        || WORDS.contains(word)
        || matches!(word, [b'u' | b's', b'0', b'x', ..])
        || starts_item(word)
        || binary_op(word).is_some()
        || cast_op(word).is_some()
}
