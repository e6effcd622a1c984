//! The run-time library's symbols that generated code may use.

use attributor_ir::{GlobalId, GlobalKind, Module};

/// The functions of libm that intrinsics turn into: each `double` function, then its `float` twin.
const MATH: [&str; 72] = [
    "acos",
    "acosf",
    "asin",
    "asinf",
    "atan",
    "atanf",
    "atan2",
    "atan2f",
    "ceil",
    "ceilf",
    "cos",
    "cosf",
    "cosh",
    "coshf",
    "exp",
    "expf",
    "exp2",
    "exp2f",
    "exp10",
    "exp10f",
    "floor",
    "floorf",
    "fma",
    "fmaf",
    "fmax",
    "fmaxf",
    "fmin",
    "fminf",
    "fmod",
    "fmodf",
    "frexp",
    "frexpf",
    "ldexp",
    "ldexpf",
    "llrint",
    "llrintf",
    "llround",
    "llroundf",
    "log",
    "logf",
    "log10",
    "log10f",
    "log2",
    "log2f",
    "lrint",
    "lrintf",
    "lround",
    "lroundf",
    "modf",
    "modff",
    "nearbyint",
    "nearbyintf",
    "pow",
    "powf",
    "rint",
    "rintf",
    "round",
    "roundf",
    "roundeven",
    "roundevenf",
    "sin",
    "sinf",
    "sinh",
    "sinhf",
    "sqrt",
    "sqrtf",
    "tan",
    "tanf",
    "tanh",
    "tanhf",
    "trunc",
    "truncf",
];

/// A function of libm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MathFunction(u8);

macro_rules! runtime_symbols {
    ($($variant:ident $name:literal,)*) => {
        /// A symbol of libgcc, compiler-rt, libc or libm.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Runtime {
            $($variant,)*
            Math(MathFunction),
        }

        impl Runtime {
            pub fn all() -> impl Iterator<Item = Runtime> {
                let math = (0..MATH.len() as u8).map(|index| Runtime::Math(MathFunction(index)));
                [$(Runtime::$variant),*].into_iter().chain(math)
            }

            pub fn named(name: &str) -> Option<Runtime> {
                match name {
                    $($name => Some(Runtime::$variant),)*
                    _ => MATH.iter().position(|&each| each == name).map(|index| Runtime::Math(MathFunction(index as u8))),
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Runtime::$variant => $name,)*
                    Runtime::Math(MathFunction(index)) => MATH[usize::from(index)],
                }
            }
        }
    };
}

runtime_symbols! {
    Idiv "__aeabi_idiv",
    Uidiv "__aeabi_uidiv",
    Idivmod "__aeabi_idivmod",
    Uidivmod "__aeabi_uidivmod",
    Ldivmod "__aeabi_ldivmod",
    Uldivmod "__aeabi_uldivmod",

    Lmul "__aeabi_lmul",
    Llsl "__aeabi_llsl",
    Llsr "__aeabi_llsr",
    Lasr "__aeabi_lasr",
    Clz "__clzsi2",
    Fadd "__aeabi_fadd",
    Dadd "__aeabi_dadd",
    Fsub "__aeabi_fsub",
    Dsub "__aeabi_dsub",
    Fmul "__aeabi_fmul",
    Dmul "__aeabi_dmul",
    Fdiv "__aeabi_fdiv",
    Ddiv "__aeabi_ddiv",
    Fcmpeq "__aeabi_fcmpeq",
    Dcmpeq "__aeabi_dcmpeq",
    Fcmplt "__aeabi_fcmplt",
    Dcmplt "__aeabi_dcmplt",
    Fcmple "__aeabi_fcmple",
    Dcmple "__aeabi_dcmple",
    Fcmpge "__aeabi_fcmpge",
    Dcmpge "__aeabi_dcmpge",
    Fcmpgt "__aeabi_fcmpgt",
    Dcmpgt "__aeabi_dcmpgt",
    Fcmpun "__aeabi_fcmpun",
    Dcmpun "__aeabi_dcmpun",
    F2iz "__aeabi_f2iz",
    D2iz "__aeabi_d2iz",
    F2uiz "__aeabi_f2uiz",
    D2uiz "__aeabi_d2uiz",
    F2lz "__aeabi_f2lz",
    D2lz "__aeabi_d2lz",
    F2ulz "__aeabi_f2ulz",
    D2ulz "__aeabi_d2ulz",
    I2f "__aeabi_i2f",
    I2d "__aeabi_i2d",
    Ui2f "__aeabi_ui2f",
    Ui2d "__aeabi_ui2d",
    L2f "__aeabi_l2f",
    L2d "__aeabi_l2d",
    Ul2f "__aeabi_ul2f",
    Ul2d "__aeabi_ul2d",
    F2d "__aeabi_f2d",
    D2f "__aeabi_d2f",
    H2f "__gnu_h2f_ieee",
    F2h "__gnu_f2h_ieee",
    D2h "__gnu_d2h_ieee",
    PowiSingle "__powisf2",
    PowiDouble "__powidf2",

    Memcpy "memcpy",
    Memmove "memmove",
    Memset "memset",
    AeabiMemcpy "__aeabi_memcpy",
    AeabiMemmove "__aeabi_memmove",
    AeabiMemset "__aeabi_memset",
    AeabiMemclr "__aeabi_memclr",

    AtomicLoad "__atomic_load_8",
    AtomicCompareExchange "__atomic_compare_exchange_8",
    Swap1 "__atomic_exchange_1", Swap2 "__atomic_exchange_2", Swap4 "__atomic_exchange_4",
    CompareSwap1 "__atomic_compare_exchange_1", CompareSwap2 "__atomic_compare_exchange_2", CompareSwap4 "__atomic_compare_exchange_4",
    FetchAdd1 "__atomic_fetch_add_1", FetchAdd2 "__atomic_fetch_add_2", FetchAdd4 "__atomic_fetch_add_4",
    FetchSub1 "__atomic_fetch_sub_1", FetchSub2 "__atomic_fetch_sub_2", FetchSub4 "__atomic_fetch_sub_4",
    FetchAnd1 "__atomic_fetch_and_1", FetchAnd2 "__atomic_fetch_and_2", FetchAnd4 "__atomic_fetch_and_4",
    FetchOr1 "__atomic_fetch_or_1", FetchOr2 "__atomic_fetch_or_2", FetchOr4 "__atomic_fetch_or_4",
    FetchXor1 "__atomic_fetch_xor_1", FetchXor2 "__atomic_fetch_xor_2", FetchXor4 "__atomic_fetch_xor_4",
    ReadThreadPointer "__aeabi_read_tp",
    TlsGetAddr "__tls_get_addr",
    UnwindResume "_Unwind_Resume",
    EndCleanup "__cxa_end_cleanup",
    ClearCache "__clear_cache",
    StackGuard "__stack_chk_guard",
    StackCheckFail "__stack_chk_fail",
}

impl Runtime {
    /// The program's own function or alias of this name, which takes the place of the library's.
    pub fn definition_in(self, module: &Module) -> Option<GlobalId> {
        module.global_named(self.name()).filter(|&id| {
            let global = &module[id];
            global.is_defined_here() && !global.linkage.is_local() && !matches!(global.kind, GlobalKind::Variable(_))
        })
    }

    /// The `float` and `double` forms of the libm function whose `double` form is called `name`.
    pub fn math(name: &str) -> Option<[Runtime; 2]> {
        let pair = MATH.chunks(2).position(|pair| pair[0] == name)? as u8;
        Some([2 * pair + 1, 2 * pair].map(|index| Runtime::Math(MathFunction(index))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_program_keeps_its_own_helpers() {
        let text: String =
            Runtime::all().map(|helper| format!("define void @{}() {{ ret void }}\n", helper.name())).collect();
        let program = Module::parse(text + "define void @main() { ret void }").unwrap().internalize(["main"]).unwrap();
        let lost: Vec<_> =
            Runtime::all().filter(|helper| helper.definition_in(&program).is_none()).map(Runtime::name).collect();
        assert_eq!(lost, [""; 0]);
    }

    #[test]
    fn check_knows_what_thumb1_calls() {
        use attributor_ir::library::Family;
        for helper in [Runtime::Lmul, Runtime::Llsl, Runtime::Llsr, Runtime::Lasr, Runtime::Clz] {
            assert_eq!(Family::of_symbol(helper.name()), Some(Family::Integer));
        }
        for name in Runtime::all().map(Runtime::name).filter(|name| name.starts_with("__atomic")) {
            assert_eq!(Family::of_symbol(name), Some(Family::Atomic));
        }
    }
}
