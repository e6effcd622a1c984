//! Random C programs must print the checksum that they do when llc compiles them.

use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

/// Compares what `build` makes of each seed's source, at a level of optimisation, with llc's code for the IR it names.
fn compare_with_llc(
    seeds: u64,
    machines: [Machine; 2],
    build: impl Fn(&Workshop, u64, &Path, &str) -> [PathBuf; 2] + Sync + RefUnwindSafe,
) {
    let compared = AtomicUsize::new(0);
    check_seeds(seeds, |seed| {
        let workshop = Workshop::new(machines[seed as usize % 2]);
        let level = ["-O0", "-Os", "-O2", "-Oz", "-Oz"][seed as usize % 5];
        // Csmith would read packed members through ordinary pointers, which is undefined.
        let mut csmith = command(&format!("csmith --max-funcs 5 --no-packed-struct --seed {seed}"));
        let source = workshop.write("random.c", &stdout(csmith.current_dir(workshop.folder())));
        // Inlining leaves few calls.
        let inlining = if seed % 12 < 6 { "" } else { "-fno-inline" };
        let [ir, object] = build(&workshop, seed, &source, &format!("{level} {inlining} -I/usr/include/csmith"));

        // Csmith does not promise that a program ends.
        let reference = workshop.link(&[workshop.llc(&ir, "-O0")], "");
        let expected = command("timeout 2").args(workshop.machine.emulator.split(' ')).arg(reference).output().unwrap();
        if expected.status.success() {
            assert_eq!(workshop.link_and_run(&[object]).as_bytes(), expected.stdout, "seed {seed}");
            compared.fetch_add(1, Ordering::Relaxed);
        }
    });
    let compared = compared.into_inner();
    println!("{compared} programs compared");
    assert!(compared > 0, "no program ended");
}

fn one_file(workshop: &Workshop, seed: u64, source: &Path, flags: &str) -> [PathBuf; 2] {
    let ir = workshop.clang(source, flags);
    let object = workshop.compile(&ir, if seed.is_multiple_of(7) { "--audit-calls" } else { "" });
    [ir, object]
}

#[test]
fn programs_agree_with_llc() {
    compare_with_llc(12, [A32, THUMB], one_file);
}

#[test]
fn programs_for_thumb1_agree_with_llc() {
    compare_with_llc(5, [CORTEX_M0, CORTEX_M23], one_file);
}

/// The files that Csmith itself splits a program into do not compile. So the front end's output is split, and each part
/// is then optimised by itself, or left as it is for `-O0`.
fn whole_program(workshop: &Workshop, _: u64, source: &Path, flags: &str) -> [PathBuf; 2] {
    let ir = workshop.clang(source, &format!("{flags} -Xclang -disable-llvm-passes -Xclang -disable-O0-optnone"));
    let stem = workshop.make(&mut command("llvm-split-22 -j 3"), &[&ir], "", "part");
    let level = flags.split(' ').next().unwrap_or_default();
    let parts = [0, 1, 2].map(|index| PathBuf::from(format!("{}{index}", stem.display())));
    let parts = parts.map(|part| workshop.make(&mut command("opt-22"), &[part], level, "bc"));
    [ir, workshop.make(&mut workshop.compiler(), &parts, "--whole-program", "o")]
}

#[test]
fn whole_programs_of_several_files_agree_with_llc() {
    compare_with_llc(5, [A32, THUMB], whole_program);
}

#[test]
fn whole_programs_for_the_cortex_m0_agree_with_llc() {
    compare_with_llc(2, [CORTEX_M0; 2], whole_program);
}

#[test]
#[ignore = "takes about an hour"]
fn three_thousand_whole_programs_agree_with_llc() {
    compare_with_llc(3000, [A32, THUMB], whole_program);
}
