//! Small self-checking programs, each aimed at one way in which a back end can go wrong.
//!
//! A case is a folder: we compile `subject.c` or `subject.ll`, GCC compiles any `partner.*`, and the program that
//! they link to with any `ldflags` must print `expected`, whether we wrote an object or assembly.

use std::path::{Path, PathBuf};

use crate::support::*;

/// These need an operating system, more memory than a board has, or a `setjmp` that saves VFP registers.
const NOT_FOR_BOARDS: &[&str] = &["atomics", "frame-1m-prologue", "setjmp-longjmp", "thread-locals", "veneer-far-call"];

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

fn run_case(case: &Path, machine: Machine, clang_flags: &str, flags: &str) {
    let workshop = Workshop::new(machine);
    let (ir, flags) = match case.join("subject.c") {
        source if source.exists() => (workshop.clang(&source, clang_flags), flags.to_owned()),
        _ => {
            let model = if machine.link.is_empty() { "pie" } else { "static" };
            (case.join("subject.ll"), format!("{} --relocation-model {model} {flags}", workshop.target_flag()))
        }
    };
    let partners = ["partner.c", "partner.s"].map(|name| case.join(name)).into_iter().filter(|file| file.exists());
    let partners: Vec<_> = partners.map(|file| workshop.gcc(&file, "-O2")).collect();
    let link_flags = std::fs::read_to_string(case.join("ldflags")).unwrap_or_default();
    for subject in [workshop.compile(&ir, &flags), workshop.gcc(&workshop.compile_to_assembly(&ir, &flags), "")] {
        let objects = Vec::from_iter(partners.iter().chain([&subject]));
        assert_eq!(workshop.run(&workshop.link(&objects, &link_flags)), read(case.join("expected")));
    }
}

fn run_cases(machine: Machine, clang_flags: &str, flags: &str, is_wanted: fn(&Path) -> bool) {
    let cases: Vec<_> = entries(&fixture("cases")).into_iter().filter(|case| is_wanted(case)).collect();
    assert!(cases.len() >= 20);
    check_all(&cases, |case| run_case(case, machine, clang_flags, flags));
}

/// Whether the case runs without VFP registers.
fn is_portable(case: &Path) -> bool {
    let uses_vfp = |file: &PathBuf| {
        ["vmov", "vldr", "vadd", "vpush", "vfp", "\"=w\""].iter().any(|word| read(file).contains(word))
    };
    !entries(case).iter().any(uses_vfp)
}

fn fits_a_board(case: &Path) -> bool {
    is_portable(case) && !case.join("partner.s").exists() && !NOT_FOR_BOARDS.iter().any(|name| case.ends_with(name))
}

#[test]
fn a32() {
    run_cases(A32, "-O2", "", |_| true);
}

#[test]
fn thumb() {
    run_cases(THUMB, "-Os", "", |_| true);
}

#[test]
fn position_independent_with_audited_calls() {
    run_cases(THUMB_PIE, "-O2", "--audit-calls", |_| true);
}

#[test]
fn unoptimised_with_soft_float() {
    run_cases(SOFT_FLOAT, "-O0", "--no-ipra", is_portable);
}

#[test]
fn cortex_m4f() {
    run_cases(CORTEX_M4F, "-Os", "--function-sections --data-sections", fits_a_board);
}

/// These have assembly that Thumb-1 lacks.
const NOT_FOR_THUMB1: &[&str] = &["inline-asm-choices", "long-branch-over-asm", "processor-intrinsics"];

fn fits_thumb1(case: &Path) -> bool {
    fits_a_board(case) && !NOT_FOR_THUMB1.iter().any(|name| case.ends_with(name))
}

#[test]
fn cortex_m0() {
    run_cases(CORTEX_M0, "-Oz", "", fits_thumb1);
}

#[test]
#[ignore = "takes half a minute"]
fn thumb1_in_other_builds() {
    run_cases(CORTEX_M0, "-O0", "--audit-calls", fits_thumb1);
    run_cases(CORTEX_M0, "-O2 -fno-omit-frame-pointer -mlong-calls", "--function-sections", fits_thumb1);
    run_cases(CORTEX_M23, "-Oz", "--function-sections", fits_thumb1);
}

#[test]
fn cortex_m23() {
    for case in ["atomics-one-thread", "far-tables", "few-registers", "required-tail-calls"] {
        run_case(&fixture("cases").join(case), CORTEX_M23, "-O2", "");
    }
}

#[test]
fn other_processors() {
    let cases = ["args-varargs", "args-vfp-backfill", "narrow-shift-divide", "processor-intrinsics"];
    check_all(&[0, 1, 2, 3], |&index| {
        let machine = [BARE_CORTEX_A15, CORTEX_A53, CORTEX_R5, CORTEX_M55][index];
        cases.iter().for_each(|case| run_case(&fixture("cases").join(case), machine, "-Os", ""));
    });
}

#[test]
fn outlined() {
    run_cases(THUMB_PIE, "-Oz", "", |case| case.join("subject.c").exists());
}
