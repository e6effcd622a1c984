//! What front ends ask for by attributes, features and flags: the harmless is accepted, and the rest refused by name.

use std::path::Path;

use crate::support::*;

const HEADER: &str = "target triple = \"thumbv7em-none-eabi\"\n";

/// The message with which the modules are refused, if they are.
fn verdict(workshop: &Workshop, modules: &[&Path], flags: &str) -> Result<(), String> {
    let object = workshop.path("a.o");
    let output =
        workshop.compiler().args(modules).args(flags.split_whitespace()).arg("-o").arg(&object).output().unwrap();
    assert_eq!(output.status.success(), object.exists());
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[track_caller]
fn assert_names(verdict: Result<(), String>, phrases: &str) {
    let message = verdict.expect_err(phrases);
    let first_line = message.lines().next().unwrap();
    assert!(phrases.split('|').all(|phrase| first_line.contains(phrase)), "{phrases}: {message}");
}

fn of_clang(clang: &str, machine: Machine, clang_flags: &str, flags: &str) -> Result<(), String> {
    let workshop = Workshop::new(machine);
    let mut clang = command(&format!("{clang} -S -emit-llvm -w {}", machine.clang));
    verdict(&workshop, &[&workshop.make(&mut clang, &[fixture("inputs/attributes.c")], clang_flags, "ll")], flags)
}

fn of_text(text: &str, flags: &str) -> Result<(), String> {
    let workshop = Workshop::new(CORTEX_M3);
    verdict(&workshop, &[&workshop.write("a.ll", &format!("{HEADER}{text}"))], flags)
}

#[test]
fn harmless_flags_of_clang_are_accepted() {
    let groups = [
        "-O0 -g -ffreestanding -fno-common -funwind-tables -fno-delete-null-pointer-checks -mno-unaligned-access",
        "-Oz -flto -fshort-wchar -fno-builtin-memcpy -mno-movt -ffixed-r9 -mno-implicit-float -frecord-command-line",
        "-O3 -ffast-math -flto=thin -mrecip -mprefer-vector-width=128 -fdenormal-fp-math=preserve-sign -mstackrealign",
        "-O2 -fPIC -fno-plt -fsemantic-interposition -fstack-protector-strong -Wframe-larger-than=99 -mframe-chain=aapcs",
        "-O1 -fsanitize=address,undefined -fprofile-instr-generate -fno-optimize-sibling-calls -mtune=cortex-a9",
        "-Og -fsanitize=fuzzer-no-link -fauto-profile-accurate -fpseudo-probe-for-profiling -fopenmp-simd -ftrapv",
    ];
    for clang in ["clang-19", "clang-22"] {
        check_all(&groups, |flags| of_clang(clang, PIE, flags, "").unwrap());
        of_clang(clang, CORTEX_M33, "-Os -mcmse -mbranch-protection=none", "").unwrap();
    }
}

#[test]
fn harmless_flags_of_rustc_are_accepted() {
    let workshop = Workshop::new(PIE);
    for flags in [
        "--target=thumbv8m.main-none-eabihf -Ctarget-cpu=cortex-m33 -Copt-level=z -g -Cjump-tables=no -Cno-redzone",
        "--target=armv7-unknown-linux-musleabihf -Ctarget-feature=+neon -Cforce-frame-pointers -Clinker-plugin-lto",
        "--target=armv7a-none-eabi -O -Ccode-model=small -Cforce-unwind-tables -Crelocation-model=pie",
    ] {
        verdict(&workshop, &[&crate::rust::rustc(&workshop, flags)], "").unwrap();
    }
}

#[test]
fn what_zig_and_clang_23_write_is_accepted() {
    let workshop = Workshop::new(PIE);
    for name in ["inputs/from_zig.ll", "inputs/from_clang_23.ll"] {
        verdict(&workshop, &[&fixture(name)], "").unwrap();
    }
}

#[test]
fn unmet_flags_of_clang_are_refused_by_name() {
    let cases = [
        (PIE, "-fsanitize=safe-stack", "", "safestack"),
        (PIE, "-fsanitize=kcfi", "", "kcfi"),
        (PIE, "-mtp=tpidrurw", "", "+read-tp-tpidrurw"),
        (PIE, "-mspeculative-load-hardening", "", "speculative_load_hardening"),
        (PIE, "-mharden-sls=all", "--cpu cortex-a7", "+harden-sls"),
        (PIE, "-mstack-alignment=16", "", "override-stack-alignment"),
        (PIE, "-mstack-protector-guard=tls -mstack-protector-guard-offset=4", "", "stack-protector-guard"),
        (PIE, "-pg", "", "instrument-function-entry"),
        (CORTEX_M3, "-mexecute-only", "--cpu cortex-m4", "+execute-only"),
        (CORTEX_M3, "-fropi", "", "ROPI"),
        (CORTEX_M3, "-frwpi", "", "RWPI"),
        (CORTEX_M33, "-mbranch-protection=bti", "", "branch-target-enforcement"),
    ];
    check_all(&cases.map(|(machine, a, b, c)| (machine.clang, a, b, c)), |&(clang, clang_flags, flags, name)| {
        assert_names(of_clang("clang-19", Machine { clang, ..PIE }, clang_flags, flags), &format!(".ll:|{name}"));
    });
}

#[test]
fn the_unknown_is_refused_where_it_would_matter() {
    let refused = [
        ("define void @f() newhardening { ret void }", "a.ll:2:|@f|`newhardening`"),
        ("define void @f() \"new-hardening\"=\"on\" { ret void }", "`new-hardening`"),
        ("define void @f(i32 inr9 %x) { ret void }", "`inr9`"),
        ("define void @f() \"frame-pointer\"=\"shadow\" { ret void }", "frame-pointer=shadow"),
        ("define void @f() \"target-features\"=\"+dsp,+fix-new-erratum\" { ret void }", "`+fix-new-erratum`"),
        ("declare void @g(i32 inr9) define void @f() {\ncall void @g(i32 0) ret void }", "a.ll:3:|`inr9`"),
        ("define void @f(ptr %g) { call void %g() \"cmse_nonsecure_call\" ret void }", "`cmse_nonsecure_call`"),
        ("@v = global i32 0 \"new-section\"=\"x\"", "@v|`new-section`"),
        ("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"new-abi\", i32 1}", "a.ll:3:|`new-abi`"),
    ];
    refused.into_iter().for_each(|(text, phrases)| assert_names(of_text(text, ""), phrases));
    for text in [
        "declare void @unused() newhardening",
        "declare void @g() safestack define void @f() { call void @g() ret void }",
        "define void @f() \"target-features\"=\"-new-unit\" \"attributor-taint\"=\"no\" { ret void }",
        "declare i32 @llvm.ctlz.i32(i32)",
    ] {
        of_text(text, "").unwrap();
    }
}

#[test]
fn a_forbidden_call_that_remains_is_an_error_with_its_source_line() {
    let workshop = Workshop::new(THUMB);
    let source = "__attribute__((error(\"too large\"))) void no(void);\nvoid f(int x) {\n  if (TEST) no();\n}";
    let compile = |flags| verdict(&workshop, &[&workshop.clang(&workshop.write("size.c", source), flags)], "");
    compile("-O0 -DTEST=__builtin_constant_p(x)").unwrap();
    assert_names(compile("-O2 -g -DTEST=x"), "@no|dontcall-error|too large|size.c:3");
}

#[test]
fn files_must_agree_on_the_sizes_of_types() {
    let workshop = Workshop::new(PIE);
    let module = |source, flags| workshop.clang(&workshop.write("a.c", source), flags);
    let plain = module("int a;", "");
    assert_names(
        verdict(&workshop, &[&plain, &module("int b;", "-fshort-wchar")], ""),
        "`wchar_size` is 2 here, but 4",
    );
    assert_names(verdict(&workshop, &[&module("int b;", "-fshort-enums"), &plain], ""), "`min_enum_size` is 4 here");
    verdict(&workshop, &[&plain, &module("int b;", "-O2")], "").unwrap();
}

#[test]
fn only_numbers_follow_a_change_of_float_abi() {
    let retargeted = |from, to, source: &str| {
        let workshop = Workshop::new(from);
        let types = "struct one { float x; }; struct two { float x, y; }; extern struct one a; extern struct two b;";
        let module = workshop.clang(&workshop.write("a.c", &format!("{types} {source}")), "-O2");
        verdict(&workshop, &[&module], &Workshop::new(to).target_flag())
    };
    for (from, to) in [(CORTEX_M3, CORTEX_M4F), (CORTEX_M4F, CORTEX_M3)] {
        for source in [
            "float f(struct two v) { return v.y; }",
            "struct one f(void) { return a; }",
            "struct two g(void); void f(void) { b = g(); }",
            "void f(void (*g)(struct two)) { g(b); }",
        ] {
            assert_names(retargeted(from, to, source), "@f|float ABI");
        }
        retargeted(from, to, "float f(float x, double *y) { return x * *y; } int main(void) {}").unwrap();
    }
}
