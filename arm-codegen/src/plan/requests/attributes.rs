//! The attributes that are understood, on functions, calls, parameters, results and variables.
//!
//! Those that the IR reader gives a field, such as `byval` and `alignstack`, are all understood and need no entry.

use attributor_ir::AttrSet;

use super::{Names, features};
use crate::Error;

/// The code does what these ask. It has no red zone, and uses VFP registers only for floats.
const MET_KEYWORDS: &str = "minsize naked noimplicitfloat nooutline noredzone returns_twice signext ssp sspreq \
    sspstrong nossp uwtable zeroext";

/// Promises, which may be ignored.
const PROMISES: &str = "allocalign allockind allocptr allocsize byref dead_on_return dead_on_unwind denormal_fpenv \
    immarg initializes mustprogress noalias nocallback nocreateundeforpoison nodivergencesource noext nofpclass nofree \
    nofreeobj nonnull norecurse noreturn nosync noundef nounwind readnone readonly returned speculatable vscale_range \
    willreturn writable writeonly";

/// These steer passes that have run before the code generator, the sanitizers among them.
const OPTIMISER_KEYWORDS: &str = "alwaysinline builtin cold convergent coro_elide_safe coro_only_destroy_when_complete \
    disable_sanitizer_instrumentation flatten hot inlinehint jumptable nobuiltin noduplicate noinline noipa nomerge \
    noprofile nosanitize_* null_pointer_is_valid optdebug optforfuzzing optnone optsize prefalign sanitize_address \
    sanitize_alloc_token sanitize_hwaddress sanitize_memory sanitize_numerical_stability sanitize_realtime \
    sanitize_realtime_blocking sanitize_thread sanitize_type skipprofile strictfp";

/// These mean nothing for ARM and ELF.
const FOREIGN_KEYWORDS: &str = "inreg nocf_check nonlazybind";

static UNDERSTOOD_KEYWORDS: Names = Names::of(&[MET_KEYWORDS, PROMISES, OPTIMISER_KEYWORDS, FOREIGN_KEYWORDS]);

/// Hardening that a function's own code would need.
const UNMET_KEYWORDS: [&str; 3] = ["safestack", "shadowcallstack", "speculative_load_hardening"];

const MET_STRINGS: &str = "bss-section data-section disable-tail-calls dontcall-error implicit-section-name interrupt \
    no-jump-tables nooutline relro-section rodata-section save-fp stack-protector-buffer-size stackrealign target-cpu thunk \
    trap-func-name use-soft-float";

/// Licences, hints, diagnostics, and the facts of `attributor`'s users.
const OPTIMISER_STRINGS: &str = "_ZGV* alloc-family alloc-variant-zeroed approx-func-fp-math attributor-* attributor.* \
    correctly-rounded-divide-sqrt-fp-math denormal-fp-math* dontcall-warn function-inline-* inline-max-stacksize \
    inline-remark less-precise-fpmad memprof min-legal-vector-width modular-format no-builtin* no-infs-fp-math \
    no-inline-line-tables no-nans-fp-math no-signed-zeros-fp-math no-trapping-math prefer-vector-width \
    profile-sample-accurate reciprocal-estimates sample-profile-suffix-elision-policy \
    sanitize_thread_no_checking_at_run_time tune-cpu uniform-work-group-size unsafe-fp-math use-sample-profile \
    vector-function-abi-variant warn-stack-size";

/// These are for Windows, or only qualify one of [`UNMET_STRINGS`].
const FOREIGN_STRINGS: &str = "guard_nocf no-stack-arg-probe sign-return-address-key stack-probe-size \
    xray-ignore-loops xray-log-args xray-skip-entry xray-skip-exit";

static UNDERSTOOD_STRINGS: Names = Names::of(&[MET_STRINGS, OPTIMISER_STRINGS, FOREIGN_STRINGS]);

/// Instrumentation and hardening that a function's own code would need, each with the value that asks for nothing.
const UNMET_STRINGS: [(&str, Option<&str>); 16] = [
    ("branch-protection-pauth-lr", Some("false")),
    ("branch-target-enforcement", Some("false")),
    ("cmse_nonsecure_entry", None),
    ("function-instrument", Some("xray-never")),
    ("guarded-control-stack", Some("false")),
    ("instrument-function-entry", None),
    ("instrument-function-entry-inlined", None),
    ("instrument-function-exit", None),
    ("instrument-function-exit-inlined", None),
    ("patchable-function-entry", Some("0")),
    ("patchable-function-prefix", Some("0")),
    ("probe-stack", None),
    ("sign-return-address", Some("none")),
    ("split-stack", None),
    ("xray-instruction-threshold", None),
    ("zero-call-used-regs", Some("skip")),
];

const FRAME_POINTER_KINDS: [&str; 5] = ["all", "non-leaf", "non-leaf-no-reserve", "none", "reserved"];

/// Whose code an attribute would change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// Only that of the function which has it, so it does no harm on a declaration.
    Body,
    /// Perhaps that of its callers too.
    Calls,
}

/// What cannot be given.
pub struct Refusal {
    what: String,
    pub scope: Scope,
}

impl Refusal {
    fn of_attribute(name: &str, scope: Scope) -> Refusal {
        Refusal { what: format!("the attribute `{}`", name.escape_debug()), scope }
    }

    pub fn error(&self) -> Error {
        Error::new(format!("{} is not supported", self.what))
    }
}

/// The most far-reaching request in `attrs` that cannot be met.
pub fn refusal(attrs: &AttrSet) -> Option<Refusal> {
    let of_keywords = attrs.keywords().filter_map(refusal_of_keyword);
    let of_strings = attrs.strings().filter_map(|(key, value)| refusal_of_string(key, value));
    of_keywords.chain(of_strings).min_by_key(|refusal| std::cmp::Reverse(refusal.scope))
}

fn refusal_of_keyword(keyword: &str) -> Option<Refusal> {
    if UNDERSTOOD_KEYWORDS.contains(keyword) {
        return None;
    }
    Some(Refusal::of_attribute(keyword, if UNMET_KEYWORDS.contains(&keyword) { Scope::Body } else { Scope::Calls }))
}

fn refusal_of_string(key: &str, value: &str) -> Option<Refusal> {
    if let Some((_, idle)) = UNMET_STRINGS.into_iter().find(|&(name, _)| name == key) {
        return (idle != Some(value)).then(|| Refusal::of_attribute(key, Scope::Body));
    }
    match key {
        "target-features" => {
            let feature = value.split(',').find(|feature| !features::is_understood(feature))?;
            Some(Refusal { what: format!("the target feature `{}`", feature.escape_debug()), scope: Scope::Body })
        }
        "frame-pointer" if FRAME_POINTER_KINDS.contains(&value) => None,
        "frame-pointer" => Some(Refusal::of_attribute(&format!("{key}={value}"), Scope::Body)),
        _ if UNDERSTOOD_STRINGS.contains(key) => None,
        _ => Some(Refusal::of_attribute(key, Scope::Calls)),
    }
}
