//! The effects, and what each says about a function before any of its calls are looked at.

use anyhow::{Result, bail, ensure};
use attributor::Facts;
use attributor_ir::{Attr, AttrPosition, GlobalId, IdVec, MemoryLocation, ModRef};
use indexmap::IndexSet;

use crate::cli;
use crate::names::{self, Names};
use crate::project::Project;

const PANIC: &str = "panic";
const RECURSE: &str = "recurse";

/// The built-in effects, each with the functions that have it, by symbol or demangled name.
const BUILT_IN: [(&str, &[&str]); 4] = [
    (
        PANIC,
        &[
            // Rust, whether panics unwind or abort. Without its body, each helper has to be known by name.
            "core::panicking::* std::panicking::begin_panic* std::panicking::rust_panic* std::panicking::panic_with_hook",
            "std::rt::begin_panic* std::rt::panic_fmt std::panic::resume_unwind std::process::abort *rust_begin_unwind rust_panic",
            "core::option::unwrap_failed core::option::expect_failed core::result::unwrap_failed core::cell::panic_already_*",
            "core::slice::index::slice_*_fail* core::str::slice_error_fail* core::str::traits::str_index_overflow_fail",
            "core::slice::*len_mismatch_fail* core::slice::sort::*panic_on_ord_violation std::thread::local::panic_access_error",
            "alloc::raw_vec::capacity_overflow alloc::raw_vec::handle_error alloc::alloc::handle_alloc_error alloc::vec::*::assert_failed",
            // C and C++.
            "abort __assert_fail __assert_func __assert __assert2 __assert_rtn __assert_perror_fail _assert _wassert",
            "llvm.trap llvm.ubsantrap __cxa_throw __cxa_rethrow __cxa_bad_cast __cxa_bad_typeid __cxa_pure_virtual",
            "__cxa_throw_bad_array_new_length _CxxThrowException std::terminate std::rethrow_exception std::*__throw_*",
            "std::*__glibcxx_assert_fail llvm.arm.undefined llvm.wasm.throw __stack_chk_fail",
        ],
    ),
    (
        "alloc",
        &[
            "malloc calloc realloc reallocarray free aligned_alloc posix_memalign memalign valloc strdup strndup asprintf",
            "vasprintf mmap mmap64 mremap munmap brk sbrk _Znw* _Zna* _Zdl* _Zda* __cxa_allocate_exception",
            "llvm.wasm.memory.grow*",
            "*__rust_alloc *__rust_alloc_zeroed *__rust_realloc *__rust_dealloc *__rust_no_alloc_shim_is_unstable*",
            "alloc::raw_vec::*grow* alloc::raw_vec::*reserve* alloc::raw_vec::*allocate* alloc::fmt::format::format_inner",
        ],
    ),
    (
        "block",
        &[
            "pthread_mutex_lock pthread_mutex_timedlock pthread_rwlock_*dlock pthread_rwlock_wrlock pthread_rwlock_timedwrlock",
            "pthread_cond_*wait pthread_barrier_wait pthread_join pthread_once sem_wait sem_timedwait mtx_lock mtx_timedlock",
            "cnd_wait cnd_timedwait thrd_join thrd_sleep call_once __cxa_guard_acquire sleep usleep nanosleep clock_nanosleep",
            "pause sigwait wait waitpid system poll ppoll select pselect epoll_wait epoll_pwait flock lockf fsync fdatasync",
            "open open64 openat close read readv pread pread64 write writev pwrite pwrite64 accept accept4 connect recv",
            "recvfrom recvmsg send sendto sendmsg getaddrinfo fopen fopen64 freopen freopen64 fclose fflush fread fwrite fgets",
            "fgetc getc getchar getline *scanf_chk scanf fscanf __isoc*_scanf __isoc*_fscanf fputs fputc putc putchar puts perror",
            "printf fprintf vprintf vfprintf __printf_chk __fprintf_chk llvm.wasm.memory.atomic.wait*",
            "std::thread::*sleep* std::thread::*park std::thread::*park_timeout std::io::stdio::_print std::io::stdio::_eprint",
            "*std::sys::*::lock_contended *std::sys::*::read_contended *std::sys::*::write_contended *std::sys::*futex_wait",
            "*std::sys::sync::condvar::*::wait* *std::sys::sync::once::*::call std::thread::join std::condition_variable::wait",
        ],
    ),
    (RECURSE, &[]),
];

/// These run only while a panic or an exception is under way, and that is reported where it starts.
const AFTERMATH: &str =
    "core::panicking::panic_in_cleanup core::panicking::panic_cannot_unwind* __clang_call_terminate";

/// These call nothing, though their declarations often fail to say so.
const PROCESSOR_INTRINSICS: [&str; 4] = ["llvm.x86.", "llvm.arm.", "llvm.aarch64.", "llvm.riscv."];

/// What is settled about a function without looking at its calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Nothing: its calls decide.
    Open,
    Free,
    /// Free, by the assumption with this index.
    Assumed(usize),
    Source,
    /// Its body cannot be seen or believed.
    Hidden,
}

pub struct Effect {
    pub name: String,
    pub standings: IdVec<GlobalId, Standing>,
    /// For each function, the index of an assumption that covers its calls of unknown targets.
    pub vouched: IdVec<GlobalId, Option<usize>>,
}

/// Checks that every effect that the flags or the project mention exists.
pub fn validate(denied: &IndexSet<String>, project: &Project) -> Result<()> {
    let known = || BUILT_IN.iter().map(|(name, _)| *name).chain(project.effects.keys().map(String::as_str));
    for name in denied.iter().chain(project.assumptions.iter().flat_map(|assumption| &assumption.never)) {
        if known().all(|known| known != name) {
            let list = Vec::from_iter(IndexSet::<_>::from_iter(known())).join(", ");
            bail!("there is no effect `{name}`, only {list}{}", names::suggest(name, known()));
        }
    }
    let is_empty =
        project.assumptions.iter().any(|each| each.functions.is_empty() && each.indirect_calls_in.is_empty());
    ensure!(!is_empty, "each [[assume]] needs `functions` or `indirect-calls-in`");
    Ok(())
}

/// A misspelt or inlined function has no calls, so its effect would be proved absent everywhere.
pub fn warn_of_absent_sources(denied: &IndexSet<String>, project: &Project, names: &Names<'_>) {
    for (name, own) in project.effects.iter().filter(|(name, _)| denied.contains(*name)) {
        for pattern in own.functions.iter().filter(|pattern| names.matching(pattern).is_empty()) {
            cli::warn(format_args!(
                "no function matches `{pattern}` of the effect `{name}`; an inlined one is not seen"
            ));
        }
    }
}

impl Effect {
    pub fn new(name: &str, facts: &Facts<'_>, names: &Names<'_>, project: &Project) -> Self {
        let ir = facts.program();
        let by_body = |function| match ir.trusted(function) {
            Some(_) => Standing::Open,
            None if is_ruled_out(name, facts, function) => Standing::Free,
            None => Standing::Hidden,
        };
        let mut standings: IdVec<GlobalId, _> = ir.module().globals().map(by_body).collect();
        let mut vouched = IdVec::filled(None, standings.len());
        let mut settle = |pattern: &str, standing| {
            names.matching(pattern).into_iter().for_each(|function| standings[function] = standing)
        };

        let built_in = BUILT_IN.iter().filter(|(listed, _)| *listed == name).flat_map(|(_, lines)| *lines);
        built_in.flat_map(|line| line.split(' ')).for_each(|pattern| settle(pattern, Standing::Source));
        AFTERMATH.split(' ').filter(|_| name == PANIC).for_each(|pattern| settle(pattern, Standing::Free));
        project
            .effects
            .get(name)
            .iter()
            .flat_map(|own| &own.functions)
            .for_each(|pattern| settle(pattern, Standing::Source));

        for (index, assumption) in
            project.assumptions.iter().enumerate().filter(|(_, each)| each.never.iter().any(|never| never == name))
        {
            for pattern in &assumption.functions {
                // A wildcard must not hide a function that is known to have the effect, or a body that can be checked.
                let is_glob = pattern.contains(['*', '?']);
                for function in names.matching(pattern) {
                    if standings[function] == Standing::Hidden || !is_glob && standings[function] != Standing::Free {
                        standings[function] = Standing::Assumed(index);
                    }
                }
            }
            let callers = assumption.indirect_calls_in.iter().flat_map(|pattern| names.matching(pattern));
            callers.for_each(|caller| vouched[caller] = Some(index));
        }
        Self { name: name.into(), standings, vouched }
    }

    /// Whether lying on a cycle of calls has the effect.
    pub fn counts_cycles(&self) -> bool {
        self.name == RECURSE
    }
}

/// Whether the attributes of a function without a believable body prove that it cannot have `effect`.
fn is_ruled_out(effect: &str, facts: &Facts<'_>, function: GlobalId) -> bool {
    let (module, ir) = (facts.program().module(), facts.program());
    let stays_outside =
        module.body(function).is_none() && ir.promised(function, AttrPosition::Function).has(Attr::NoCallback);
    let comes_back = facts.will_return(function) && facts.is_nounwind(function);
    let written = |location| facts.memory(function).at(location).contains(ModRef::WRITE);
    // Allocators, locks and I/O all keep state of their own.
    let is_stateless = !written(MemoryLocation::Inaccessible) && !written(MemoryLocation::Other);
    let is_of_processor = |stem: &str| module[function].name.as_bytes().starts_with(stem.as_bytes());
    let is_one_instruction = PROCESSOR_INTRINSICS.into_iter().any(is_of_processor);
    match effect {
        _ if module[function].is_intrinsic() && stays_outside || is_one_instruction => true,
        PANIC => comes_back,
        RECURSE => stays_outside,
        _ => stays_outside && comes_back && is_stateless && facts.is_nosync(function),
    }
}
