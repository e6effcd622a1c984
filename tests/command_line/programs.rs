//! Several files as one program.

use crate::{MODULE, Sandbox};

const SHARED: &str = r#"
extern "C" int printf(const char *, ...);
inline int next() { static int count; return ++count; }
template <int N> struct Once { static inline int value = printf("made %d\n", N); };
int helper(int), hook();
"#;

const MAIN: &str = r#"
#include "shared.h"
static int level = 1;
__attribute__((weak)) int hook() { return 0; }
int main() { int first = next(); printf("%d %d %d %d\n", first, helper(level++), hook(), Once<1>::value); }
"#;

const LIBRARY: &str = r#"
#include "shared.h"
static int level = 100;
int hook() { return Once<1>::value + Once<2>::value; }
int helper(int x) { return x + level++ + next(); }
extern "C" int spare() { return printf("spare"); }
"#;

#[test]
fn a_linked_program_runs_as_its_objects_do() {
    let sandbox = Sandbox::with(&[("shared.h", SHARED), ("main.cpp", MAIN), ("library.cpp", LIBRARY)]);
    sandbox.run(
        "clang-22 --target=arm-linux-gnueabihf -march=armv7-a -O1 -fno-inline -fno-exceptions -S -emit-llvm *.cpp",
    );
    let outcome = |compile: &str| {
        sandbox.run(&format!("rm -f *.o; {compile}; arm-linux-gnueabihf-g++ -static *.o -o program; qemu-arm program"))
    };
    // Clang lists the static members in `llvm.used`, which keeps them public.
    let public = || {
        let is_public = r#"/(GLOBAL|WEAK) +DEFAULT +[0-9]/ && !/Once/"#;
        sandbox.run(&format!("llvm-readelf-22 --symbols all.o | awk '{is_public} {{ print $8 }}' | LC_ALL=C sort"))
    };
    let expected = outcome("llc-22 -filetype=obj main.ll; llc-22 -filetype=obj library.ll");
    assert_eq!(expected, "made 1\nmade 2\n1 103 14 7\n");

    assert_eq!(outcome("attributor compile library.ll main.ll -o all.o"), expected);
    assert!(public().contains("_Z6helperi"));
    assert_eq!(outcome("attributor compile main.ll library.ll --whole-program -o all.o"), expected);
    assert_eq!(public(), "main\n");
    assert_eq!(outcome("attributor compile *.ll --whole-program --keep spare,_Z4hookv -o all.o"), expected);
    assert_eq!(public(), "_Z4hookv\nmain\nspare\n");
}

#[test]
fn facts_reach_across_files() {
    let sandbox = Sandbox::with(&[
        ("a.ll", "declare void @g(ptr) define void @main() { %p = alloca i8 call void @g(ptr %p) ret void }"),
        ("b.ll", "@kept = global ptr null define void @g(ptr %p) { store volatile ptr %p, ptr @kept ret void }"),
    ]);
    let has = |inputs, fact| sandbox.run(&format!("attributor infer {inputs} --format text")).contains(fact);
    assert!(!has("a.ll", "nounwind") && has("a.ll b.ll", "nounwind"));
    assert!(!has("a.ll b.ll", "nonnull") && has("a.ll b.ll --whole-program", "nonnull"));
}

#[test]
fn a_promise_not_to_call_back_covers_only_its_own_file() {
    let sandbox = Sandbox::with(&[
        ("a.ll", "declare void @leaf() nocallback define void @f() { call void @leaf() nocallback ret void }"),
        ("b.ll", "declare void @f() define void @g() { call void @f() ret void }"),
    ]);
    let has_norecurse = |inputs| sandbox.run(&format!("attributor infer {inputs} --format text")).contains("norecurse");
    assert!(has_norecurse("a.ll") && !has_norecurse("a.ll b.ll"));
}

#[test]
fn what_does_not_make_a_program_is_refused() {
    let sandbox = Sandbox::with(&[("a.ll", MODULE), ("b.ll", MODULE)]);
    let refusal = |inputs| sandbox.refusal(&format!("attributor compile {inputs}"));
    assert_eq!(refusal("a.ll b.ll"), "b.ll:2:1: `@f` is defined twice; the other is at a.ll:2:1");
    assert_eq!(refusal("a.ll --whole-program"), "the program has no `main`, so --whole-program needs --keep NAME");
    assert_eq!(refusal("a.ll --whole-program --keep g"), "the program does not define `@g`");
}

#[test]
fn assembly_that_would_mean_something_else_as_one_text_is_refused() {
    let file = |text: &str| format!("target triple = \"thumbv7m-none-eabi\"\n{text}");
    let compile = |first: &str, second: &str| {
        let sandbox = Sandbox::with(&[("a.ll", &file(&format!("module asm \"{first}\""))), ("b.ll", &file(second))]);
        sandbox.attempt("attributor compile a.ll b.ll -o both.o").stderr
    };
    for (first, second) in [
        (".equ n, 1", "module asm \".equ n, 2\""),
        (".weak n; .set n, idle; idle: b idle", "define void @n() { ret void }"),
        ("n: b n", "declare void @n()"),
    ] {
        assert!(
            compile(first, second).contains("the `n` of b.ll clashes with the one that the assembly in a.ll"),
            "{first}"
        );
    }
    assert_eq!(compile(".equ n, 1", "module asm \".equ n,1\""), "");
    assert_eq!(compile(".globl n; n: b n", "declare void @n()"), "");
}
