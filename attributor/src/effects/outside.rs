//! Functions without a body: intrinsics, the C library, and other declarations.

use std::sync::LazyLock;

use attributor_ir::library::{Family, Replacements, atomic_helper};
use attributor_ir::{
    Attr, AttrPosition, AttrSet, GlobalId, GlobalUses, InstId, Intrinsic, MemoryLocation, ModRef, Module, TlsModel,
    Type, TypeId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Effect;
use super::subjects::SubjectId;
use crate::Facts;
use crate::names::Names;
use crate::program::linkage::has_operating_system;

/// The starts of the intrinsics that are a barrier, a hint, a computation or an access, but whose attributes fail to
/// say that they come back.
const HARMLESS_INTRINSICS: &str = "read_register read_volatile_register write_register clear_cache readcyclecounter \
    readsteadycounter set.rounding stackprotector stackguard experimental.constrained. \
    arm.dmb arm.dsb arm.isb arm.hint arm.dbg arm.clrex arm.ldrex arm.ldaex arm.strex arm.stlex arm.get.fpscr \
    arm.set.fpscr arm.mcr arm.mrc arm.mrrc arm.q arm.sadd arm.sasx arm.sel arm.sh arm.sml arm.smu arm.ssa arm.ssub \
    arm.sxt arm.uadd arm.uasx arm.uh arm.uq arm.usa arm.usub arm.uxt arm.crc32 arm.cmse.tt arm.neon. arm.mve. \
    aarch64.dmb aarch64.dsb aarch64.isb aarch64.hint aarch64.clrex aarch64.ldx aarch64.ldax aarch64.stx aarch64.stlx \
    aarch64.get.fp aarch64.set.fp aarch64.rndr aarch64.crc32 aarch64.crypto. aarch64.neon. aarch64.sve. \
    x86.sse x86.ssse3. x86.avx x86.aesni. x86.sha x86.bmi. x86.fma x86.pclmulqdq x86.rdtsc x86.rdrand x86.rdseed \
    x86.xgetbv x86.addcarry x86.subborrow x86.flags. riscv.pause";

/// The system calls that are certain not to wait.
const PROMPT_CALLS: &str = "getpid getppid gettid getuid geteuid getgid getegid getpagesize sched_getcpu pthread_self \
    pthread_equal pthread_getspecific clock clock_gettime clock_getres gettimeofday time getenv sigemptyset sigfillset \
    sigaddset sigdelset pthread_mutex_trylock pthread_mutex_unlock pthread_rwlock_tryrdlock pthread_rwlock_trywrlock \
    pthread_rwlock_unlock pthread_spin_trylock pthread_spin_unlock sem_trywait sem_post sem_getvalue mtx_trylock \
    mtx_unlock";

/// The library functions that call themselves in some implementation.
const RECURSIVE: &str = "qsort";
/// Those that abort if the stated length is too large, however little they write.
const STRICT_ABOUT_LENGTHS: &str = "__snprintf_chk __vsnprintf_chk __strlcpy_chk __strlcat_chk";

/// The parts of a triple that tell of thread-local variables which are, or may be, allocated when they are first used.
const LAZY_THREAD_LOCALS: [&str; 6] = ["apple", "android", "ohos", "openbsd", "cygnus", "windows-gnu"];

/// A program that defines the first, or uses the second, has streams that call its own functions.
const STANDARD_STREAMS: [&str; 4] = ["stdin", "stdout", "stderr", "__iob"];
const STREAM_MAKERS: [&str; 3] = ["fopencookie", "funopen", "fdevopen"];

/// The functions of the C library, to tell whether one of them is a source.
static MEMBERS: LazyLock<(Names<SubjectId>, Vec<Family>)> = LazyLock::new(|| {
    let (symbols, families) = Family::members().map(|(symbol, family)| (Some(symbol.into()), family)).unzip();
    (Names::new(symbols), families)
});

/// The families that have a member which one of `patterns` names.
pub(super) fn families_named_by<'p>(patterns: impl Iterator<Item = &'p String>) -> FxHashSet<Family> {
    let (names, families) = &*MEMBERS;
    patterns
        .flat_map(|pattern| names.matching(pattern))
        .map(|member| families[attributor_ir::Id::index(member)])
        .collect()
}

pub(super) struct Outside<'f, 'm> {
    facts: &'f Facts<'m>,
    module: &'m Module,
    pub replacements: Replacements,
    /// What the linker's `--wrap` would call in place of each function.
    wrappers: FxHashMap<GlobalId, GlobalId>,
    /// The functions that a `FILE` of the program's making may hold.
    stream_operations: Vec<GlobalId>,
    has_own_console: bool,
    has_operating_system: bool,
    /// The distinct attribute sets of the definitions, which tell of `-fno-builtin`.
    function_attrs: Vec<&'m AttrSet>,
}

impl<'f, 'm> Outside<'f, 'm> {
    pub fn new(facts: &'f Facts<'m>) -> Self {
        let module = facts.program().module();
        let has_operating_system = has_operating_system(module);
        let is_defined = |name| module.global_named(name).is_some_and(|global| module[global].is_defined_here());
        let has_own_console = STANDARD_STREAMS.into_iter().any(is_defined)
            || STREAM_MAKERS.into_iter().any(|name| module.global_named(name).is_some());
        let wrapped = |wrapper: GlobalId| {
            Some((module.global_named(module[wrapper].name.as_bytes().strip_prefix(b"__wrap_")?)?, wrapper))
        };
        let definitions = module.globals().filter(|&global| module.body(global).is_some());
        let sets: FxHashSet<_> =
            definitions.filter_map(|it| Some(module[module[it].as_function()?.attrs].function)).collect();
        Self {
            facts,
            module,
            replacements: Replacements::new(module),
            wrappers: module.globals().filter(|&global| module[global].is_defined_here()).filter_map(wrapped).collect(),
            // On bare metal, a `FILE` is a structure that anyone may fill in.
            stream_operations: if has_own_console || !has_operating_system {
                stream_operations(module)
            } else {
                Vec::new()
            },
            has_own_console,
            has_operating_system,
            function_attrs: sets.into_iter().map(|set| &module[set]).collect(),
        }
    }

    pub fn wrapper_of(&self, function: GlobalId) -> Option<GlobalId> {
        self.wrappers.get(&function).copied()
    }

    /// Whether `inst` becomes a call of an atomic helper that is not in view, and may do more than compute.
    pub fn lacks_atomic_helper(&self, function: GlobalId, inst: InstId) -> bool {
        let is_supplied =
            |name: String| self.module.global_named(&name).is_some_and(|it| self.replacements.contains(it));
        // For wider values, or those that are not aligned, a system's library takes a lock.
        let is_the_system_s =
            |name: &str| self.has_operating_system && ["_1", "_2", "_4"].iter().any(|it| name.ends_with(it));
        atomic_helper(self.module, function, inst).is_some_and(|name| !is_the_system_s(&name) && !is_supplied(name))
    }

    fn family_of(&self, function: GlobalId) -> Option<Family> {
        let pointers = self.facts.program().pointers_by_caller();
        // Each direct call of these has edges to its comparison. Some libraries sort through a buffer on the heap.
        match self.module[function].name.as_bytes() {
            b"qsort" if pointers.follows_callbacks_of(function) => Some(Family::Heap),
            b"bsearch" if pointers.follows_callbacks_of(function) => Some(Family::Text),
            _ => Family::of_function(self.module, function),
        }
    }

    /// The program's functions that the declared `function` may call.
    pub fn callbacks(&self, function: GlobalId) -> Vec<GlobalId> {
        let Some(family) = self.family_of(function) else { return Vec::new() };
        let uses_own_streams = family == Family::Stream || family == Family::Console && self.has_own_console;
        let operations = self.stream_operations.iter().copied().filter(|_| uses_own_streams);
        self.replacements.called_by(family).chain(operations).collect()
    }

    /// Whether `function`, whose body cannot be read, is free of `effect` but for its [callbacks](Self::callbacks).
    ///
    /// `tainted` are the families that hold a source of the effect.
    pub fn is_clean(&self, function: GlobalId, effect: &Effect, tainted: &FxHashSet<Family>) -> bool {
        let global = &self.module[function];
        if global.as_function().is_none() || !global.is_declaration() {
            return false;
        }
        let family = self.family_of(function);
        let calls_a_source =
            |family: Family| !family.is_of_the_system() && tainted.iter().any(|&other| family.may_call(other));
        match (global.intrinsic(), family) {
            (_, Some(family)) if calls_a_source(family) => false,
            (Some(intrinsic), _) => self.is_harmless(function, intrinsic, effect),
            (None, Some(family)) if self.is_the_library_s(function, family) => {
                let is_among = |names: &str| names.split(' ').any(|name| name.as_bytes() == global.name.as_bytes());
                match (effect, family) {
                    (Effect::Recurse, _) => !is_among(RECURSIVE),
                    (Effect::Panic, _) if is_among(STRICT_ABOUT_LENGTHS) => false,
                    // Newlib asserts that it gets the memory for a conversion.
                    (Effect::Panic, Family::Conversion) => self.has_operating_system,
                    (Effect::Block, _) => !family.is_of_the_system() || is_among(PROMPT_CALLS),
                    _ => true,
                }
            }
            (None, _) => self.is_ruled_out(function, effect),
        }
    }

    fn is_harmless(&self, function: GlobalId, intrinsic: Intrinsic, effect: &Effect) -> bool {
        let promised = self.facts.program().promised(function, AttrPosition::Function);
        let name = self.module[function].intrinsic_name().unwrap_or_default();
        match intrinsic {
            Intrinsic::ThreadlocalAddress if *effect == Effect::Alloc => !self.may_allocate_thread_locals(),
            // The known ones call nothing, and their traps are sources.
            _ if !matches!(intrinsic, Intrinsic::Target | Intrinsic::Unknown) => true,
            _ if promised.has(Attr::NoReturn) => *effect != Effect::Panic && promised.has(Attr::NoCallback),
            _ => {
                promised.has(Attr::NoCallback) && promised.has(Attr::WillReturn)
                    || HARMLESS_INTRINSICS.split(' ').any(|start| name.starts_with(start))
            }
        }
    }

    /// A library that is loaded at run time gets its variables from the heap, at each thread's first use. On some systems
    /// every program does.
    fn may_allocate_thread_locals(&self) -> bool {
        let module = self.module;
        let is_dynamic =
            |global: GlobalId| module[global].thread_local.is_some_and(|model| model < TlsModel::InitialExec);
        let is_shared = module.module_flag("PIC Level").is_some() && module.module_flag("PIE Level").is_none();
        is_shared && module.globals().any(is_dynamic)
            || LAZY_THREAD_LOCALS.iter().any(|system| module.triple().unwrap_or_default().contains(system))
    }

    /// Whether the name of `function` has its standard meaning here.
    fn is_the_library_s(&self, function: GlobalId, family: Family) -> bool {
        let by_name = format!("no-builtin-{}", self.module[function].name);
        let refuses = |attrs: &&AttrSet| attrs.string("no-builtins").or(attrs.string(&by_name)).is_some();
        // On bare metal, system calls and atomic helpers are some other file's, and so is all that lies below standard I/O.
        let is_atomic = self.module[function].name.as_bytes().starts_with(b"__atomic_");
        let needs_a_system =
            family.is_of_the_system() || is_atomic || matches!(family, Family::Console | Family::Stream);
        (self.has_operating_system || !needs_a_system)
            && !self.function_attrs.iter().any(refuses)
            && !self.module.is_named_by_native_code(&self.module[function])
    }

    /// Whether the attributes of the declared `function` leave no room for `effect`.
    fn is_ruled_out(&self, function: GlobalId, effect: &Effect) -> bool {
        let facts = self.facts;
        let comes_back = facts.will_return(function) && facts.is_nounwind(function);
        let writes = |location| facts.memory(function).at(location).contains(ModRef::WRITE);
        // Allocators, locks and I/O all keep state of their own.
        let is_stateless = !writes(MemoryLocation::Inaccessible) && !writes(MemoryLocation::Other);
        // `pure` alone will not do, since programs put it on functions that assert.
        facts.program().promised(function, AttrPosition::Function).has(Attr::NoCallback)
            && match effect {
                Effect::Recurse => true,
                Effect::Panic => comes_back,
                Effect::Alloc | Effect::Block | Effect::Custom(_) => {
                    comes_back && is_stateless && facts.is_nosync(function)
                }
            }
    }
}

/// The functions whose address is taken and that, like each operation of a stream, take a pointer and give an integer.
fn stream_operations(module: &Module) -> Vec<GlobalId> {
    let is_pointer = |&ty: &TypeId| matches!(module[ty], Type::Ptr { .. });
    let fits = |function: GlobalId| match &module[module[function].value_type] {
        Type::Function(ty) => matches!(module[ty.ret], Type::Int(_)) && ty.params.iter().any(is_pointer),
        _ => false,
    };
    let uses = module.global_uses();
    module.globals().filter(|&global| uses[global].contains(GlobalUses::ADDRESS_TAKEN) && fits(global)).collect()
}
