//! `attributor check`.

use serde_json::Value;

use crate::Sandbox;

const C: &str = r#"#include <assert.h>
#include <stdlib.h>
#include <unistd.h>
void outside(void);
static int half(int n, int is_checked) { if (is_checked) assert(n % 2 == 0); return n / 2; }
static int one(void) { return 1; }
static int nap(void) { return sleep(1); }
static int (*const table[])(void) = { one, nap };
int dead_assert(int n) { return half(n, 0); }
int live_assert(int n) { assert(n); return n; }
void *grab(void) { return malloc(1); }
int dispatch(int n) { return table[n](); }
int tree(int n) { return n < 2 ? n : tree(n - 1) + tree(n - 2); }
void hidden(void) { outside(); }
void callback(void (*f)(void)) { f(); }
__attribute__((weak)) void replaceable(void) {}
"#;

const CPP: &str = "template <class T> T checked(T x) { if (x < 0) throw x; return x; }
namespace app { int run(int x) { return checked(x); } int *make() { return new int; } }";

const RUST: &str = "pub fn get(v: &[u8], i: usize) -> u8 { v[i] }
pub fn get_or_zero(v: &[u8], i: usize) -> u8 { v.get(i).copied().unwrap_or(0) }
pub fn boxed(x: u8) -> Box<u8> { Box::new(x) }";

fn compiled_c(flags: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("a.c", C)]);
    sandbox.run(&format!("clang-22 -g {flags} -S -emit-llvm a.c"));
    sandbox
}

/// Checks one root. The exit status must agree with its verdict.
#[track_caller]
fn verdict(sandbox: &Sandbox, effect: &str, root: &str) -> String {
    let outcome = sandbox.attempt(&format!("attributor check a.ll --format json --deny {effect} --root '{root}'"));
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
    let root = &report["effects"][0]["roots"][0];
    assert_eq!(outcome.status, Some(i32::from(root["verdict"] != "proved")));
    [&root["verdict"], &root["cause"]].into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
}

#[test]
fn c_gets_each_verdict() {
    let sandbox = compiled_c("-O0");
    let expectations = [
        ("panic", "dead_assert", "proved"),
        ("panic", "live_assert", "violated: __assert_fail"),
        ("panic", "grab", "proved"),
        ("alloc", "grab", "violated: malloc"),
        ("block", "dispatch", "violated: sleep"),
        ("recurse", "tree", "violated: a cycle through tree"),
        ("recurse", "dead_assert", "proved"),
        ("alloc", "hidden", "unknown: outside, which is only declared"),
        ("recurse", "callback", "unknown: an indirect call in callback"),
        ("panic", "replaceable", "unknown: replaceable, which has a linkage that lets another body replace it"),
    ];
    for (effect, root, expected) in expectations {
        assert_eq!(verdict(&sandbox, effect, root), expected, "{effect} of {root}");
    }
}

#[test]
fn cpp_throws_through_a_template() {
    let sandbox = Sandbox::with(&[("a.cpp", CPP)]);
    sandbox.run("clang-22 -O0 -S -emit-llvm a.cpp");
    assert_eq!(verdict(&sandbox, "panic", "app::run"), "violated: __cxa_throw");
    assert!(verdict(&sandbox, "alloc", "app::m*").starts_with("violated: operator new("));
}

#[test]
fn rust_panics_however_it_is_built() {
    let sandbox = Sandbox::with(&[("a.rs", RUST)]);
    for flags in ["", "-O -Cpanic=abort -Csymbol-mangling-version=v0"] {
        sandbox
            .run(&format!("rustc --crate-type=lib --emit=llvm-ir -Cincremental=cache -Ccodegen-units=1 {flags} a.rs"));
        assert_eq!(verdict(&sandbox, "panic", "a::get"), "violated: core::panicking::panic_bounds_check");
        assert_eq!(verdict(&sandbox, "alloc", "a::get_or_zero"), "proved");
        assert!(verdict(&sandbox, "alloc", "a::boxed").starts_with("violated"));
    }
}

#[test]
fn the_shortest_chain_is_shown_with_its_inlined_frames() {
    let source = "void abort(void);
static void stop(void) { abort(); }
__attribute__((noinline)) void near(int n) { if (n) stop(); }
__attribute__((noinline)) void far(int n) { near(n + 1); }
void root(int n) { far(n);
  near(n); }";
    let sandbox = Sandbox::with(&[("a.c", source)]);
    let report =
        sandbox.attempt("clang-22 -O1 -g -S -emit-llvm a.c; attributor check a.ll --deny panic --root root").stdout;
    let chain = "    a.c:6: root calls near\n    a.c:3: near inlines stop\n    a.c:2: stop calls abort\n";
    assert!(report.ends_with(chain), "{report}");
}

#[test]
fn a_long_chain_keeps_its_ends_and_drops_hashed_folders() {
    let links: String = (1..=20).map(|link| format!("void f{link}(void) {{ f{}(); }}\n", link - 1)).collect();
    let source = format!("#line 1 \"/rustc/59807616e1/library/a.c\"\nvoid abort(void), f0(void);\n{links}");
    let sandbox = Sandbox::with(&[("a.c", &format!("{source}void f0(void) {{ abort(); }}"))]);
    let check = "clang-22 -g -S -emit-llvm a.c; attributor check a.ll --deny panic --root f20";
    let page = sandbox.attempt(check).stdout;
    let end =
        "f16 calls f15\n      ... 14 more calls\n    library/a.c:2: f1 calls f0\n    library/a.c:22: f0 calls abort\n";
    assert!(page.ends_with(end), "{page}");
    assert_eq!(sandbox.attempt(&format!("{check} --all")).stdout.matches(" calls ").count(), 21);
}

#[test]
fn a_wildcard_assumption_hides_no_known_source() {
    let sandbox = compiled_c("-O1");
    sandbox.write("attributor.toml", "\u{feff}version = 1\r\n[[assume]]\r\nfunctions = ['*']\r\nnever = ['alloc']\r\n");
    assert_eq!(verdict(&sandbox, "alloc", "hidden"), "proved");
    assert_eq!(verdict(&sandbox, "alloc", "grab"), "violated: malloc");
    assert_eq!(verdict(&sandbox, "block", "hidden"), "unknown: outside, which is only declared");
}

#[test]
fn a_key_that_matches_nothing_is_reported() {
    let sandbox = compiled_c("-O1");
    let settings = "[effects.log]\nfunctions = ['log_*']\n[[assume]]\nindirect-calls-in = ['calback']\nnever = ['log']";
    sandbox.write("attributor.toml", &format!("version = 1\n{settings}"));
    let outcome = sandbox.attempt("attributor check a.ll --deny log --root tree --format json");
    for message in ["no function matches `log_*` of the effect `log`", "no function matches `calback` of an assumption"]
    {
        assert!(outcome.stderr.contains(message) && outcome.stdout.contains(message), "{outcome:?}");
    }
}

const LOGGING: &str = "#include <stdlib.h>
volatile int level;
__attribute__((noinline)) static void emit(int at) { level = at; }
static void log_info(void) { emit(1); }
static void log_error(void) { emit(2); }
static void *reserve(void) { return malloc(4); }
static void notify(void (*hook)(void)) { hook(); }
void one(void) { log_info(); }
void either(int x) { if (x) log_info(); else log_error(); level = 0; }
int quiet(int x) { return x + level; }
void *setup(void (*hook)(void)) { notify(hook); return reserve(); }";

#[test]
fn rules_reach_inlined_functions() {
    let settings = "version = 1\n[effects.log]\nfunctions = ['log_*']
        [[assume]]\nfunctions = ['reserve']\nindirect-calls-in = ['notify']\nnever = ['alloc']";
    let sandbox = Sandbox::with(&[("a.c", LOGGING), ("attributor.toml", settings)]);
    sandbox.run("clang-22 -O2 -g -S -emit-llvm a.c");
    assert_eq!(verdict(&sandbox, "log", "one"), "violated: log_info");
    assert!(
        sandbox.attempt("attributor check a.ll --deny log --root one").stdout.ends_with("a.c:8: one calls log_info\n")
    );
    assert!(verdict(&sandbox, "log", "either").starts_with("unknown: merged code in either"));
    assert_eq!(verdict(&sandbox, "log", "quiet"), "proved");
    let report = sandbox.run("attributor check a.ll --deny alloc --root setup");
    assert!(report.contains("assumed of the indirect calls in notify\n") && report.contains("assumed of reserve\n"));

    sandbox.run("clang-22 -O2 -S -emit-llvm a.c");
    let expected = "unknown: a.ll, which has no line tables to show where log_* was inlined; compile it with -g";
    assert_eq!(verdict(&sandbox, "log", "one"), expected);
}

#[test]
fn line_tables_alone_do_not_name_an_inlined_cpp_function() {
    let source = "volatile int at; namespace app { inline void log() { at = 1; } } void run() { app::log(); }";
    let settings = "version = 1\n[effects.log]\nfunctions = ['app::log']";
    let sandbox = Sandbox::with(&[("a.cpp", source), ("attributor.toml", settings)]);
    for (flag, expected) in [("-g", "violated: app::log()"), ("-gline-tables-only", "unknown: an inlined log, whose")] {
        sandbox.run(&format!("clang-22 -O2 {flag} -S -emit-llvm a.cpp"));
        assert!(verdict(&sandbox, "log", "run").starts_with(expected), "{flag}");
    }
}

#[test]
fn a_proof_of_a_local_root_says_that_it_holds_only_here() {
    let source = "#[inline(never)] fn pick(a: &[u8; 4], i: usize) -> u8 { a[i] ^ a[0].rotate_left(a[1].into()) }
        #[unsafe(no_mangle)] pub fn run(a: &[u8; 4]) -> u8 { pick(a, 2) }";
    let sandbox = Sandbox::with(&[("a.rs", source)]);
    sandbox.run("rustc --crate-type=lib --emit=llvm-ir -O a.rs");
    let check = "attributor check a.ll --deny panic --root a::pick --root run";
    assert!(sandbox.run(check).ends_with("proved    a::pick, only as this program calls it\n  proved    run\n"));
    let report: Value = serde_json::from_str(&sandbox.run(&format!("{check} --format json"))).unwrap();
    let scopes = [0, 1].map(|index| report["effects"][0]["roots"][index]["scope"].as_str().unwrap());
    assert_eq!(scopes, ["this-program", "any-caller"]);
}

#[test]
fn mistakes_are_refused() {
    let sandbox = compiled_c("-O1");
    let refusal = |flags| sandbox.refusal(&format!("attributor check a.ll {flags}"));
    assert_eq!(refusal("--deny panic --root grap"), "no function matches `grap`; did you mean `grab`?");
    assert!(refusal("--deny panik --root grab").ends_with("did you mean `panic`?"));
    assert!(refusal("--root grab").starts_with("nothing to check"));
    for (settings, expected) in [
        ("[check]", "attributor.toml: the file must start with `version = 1`"),
        ("version = 2\nfuture = 1", "attributor.toml: only `version = 1` is supported"),
        ("version = 1\n[check]\nrots = []", "attributor.toml:3: unknown field `rots`"),
        ("version = 1\n[[assume]]\nnever = ['panic']", "each [[assume]] needs"),
    ] {
        sandbox.write("attributor.toml", settings);
        assert!(refusal("--deny panic --root grab").starts_with(expected), "{settings}");
    }
}

#[test]
fn an_assumption_covers_the_calls_of_its_own_function_alone() {
    let assume = |names: &str| format!("version = 1\n[[assume]]\nindirect-calls-in = [{names}]\nnever = ['panic']");
    let merged = "#[no_mangle] pub fn timer(f: fn()) { f(); f() }  #[no_mangle] pub fn task(f: fn()) { f(); f() }";
    let sandbox = Sandbox::with(&[("a.c", LOGGING), ("a.rs", merged), ("attributor.toml", &assume("'setup'"))]);
    sandbox.run("clang-22 -O2 -g -S -emit-llvm a.c");
    assert_eq!(verdict(&sandbox, "panic", "setup"), "unknown: an indirect call in notify");

    sandbox.run("rustc --crate-type=lib --emit=llvm-ir -O a.rs");
    sandbox.write("attributor.toml", &assume("'timer'"));
    assert_eq!(verdict(&sandbox, "panic", "task"), "unknown: an indirect call in task and timer");
    sandbox.write("attributor.toml", &assume("'timer', 'task'"));
    assert_eq!(verdict(&sandbox, "panic", "task"), "proved");
}

#[test]
fn a_source_that_the_optimiser_has_dissolved_leaves_a_doubt() {
    let source = "volatile int last;
        __attribute__((noinline)) void trace(int x) { last = x; }
        static void log_task(int x) { trace(x); }
        static void log_isr(int x) { trace(x + 1); }
        #define LOG(isr, x) if (isr) log_isr(x); else log_task(x)
        void either(int isr, int x) { LOG(isr, x); }
        #ifdef ELSEWHERE
        void task(int x) { log_task(x); }
        #endif
        int twice(int x) { return 2 * x; }";
    let sandbox =
        Sandbox::with(&[("a.c", source), ("attributor.toml", "version = 1\n[effects.log]\nfunctions = ['log_*']")]);
    for (flags, expected) in
        [("-O2 -g", "unknown: optimised code"), ("-O2 -g -DELSEWHERE", "unknown: merged code"), ("-O0", "violated")]
    {
        sandbox.run(&format!("clang-22 {flags} -S -emit-llvm a.c"));
        assert!(verdict(&sandbox, "log", "either").starts_with(expected), "{flags}");
        assert_eq!(verdict(&sandbox, "log", "twice"), "proved", "{flags}");
    }
}

#[test]
fn an_allocator_that_asks_c_is_not_lost() {
    let rust = "#![no_std] extern crate alloc; use core::alloc::{GlobalAlloc, Layout};
        extern \"C\" { fn port_take(size: usize) -> *mut u8; }
        struct Rtos;
        unsafe impl GlobalAlloc for Rtos {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 { port_take(layout.size()) }
            unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
        }
        #[global_allocator] static HEAP: Rtos = Rtos;
        #[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
        #[no_mangle] pub unsafe fn raw() -> *mut u8 { alloc::alloc::alloc(Layout::new::<u64>()) }";
    let sandbox = Sandbox::with(&[
        ("a.rs", rust),
        ("port.c", "char pool[64], *at = pool; void *port_take(long n) { return at += n; }"),
    ]);
    sandbox.run("rustc --edition=2021 --crate-type=staticlib --emit=llvm-ir -O -Clto -Cpanic=abort a.rs; clang-22 -O1 -S -emit-llvm port.c");
    let outcome = sandbox.attempt("attributor check a.ll port.ll --deny alloc --root raw");
    assert!(outcome.status == Some(1) && outcome.stdout.contains("-Cdebuginfo=line-tables-only"), "{outcome:?}");
}
