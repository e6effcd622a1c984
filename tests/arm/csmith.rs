//! Random C programs must print the checksum that they do when llc compiles them.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

#[test]
fn programs_agree_with_llc() {
    let compared = AtomicUsize::new(0);
    check_seeds(12, |seed| {
        let workshop = Workshop::new([A32, THUMB][seed as usize % 2]);
        let level = ["-O0", "-Os", "-O2", "-Oz", "-Oz"][seed as usize % 5];
        // Csmith would read packed members through ordinary pointers, which is undefined.
        let mut csmith = command(&format!("csmith --max-funcs 5 --no-packed-struct --seed {seed}"));
        let source = stdout(csmith.current_dir(workshop.folder()));
        // Inlining leaves few calls.
        let inlining = if seed % 12 < 6 { "" } else { "-fno-inline" };
        let ir =
            workshop.clang(&workshop.write("random.c", &source), &format!("{level} {inlining} -I/usr/include/csmith"));

        // Csmith does not promise that a program ends.
        let reference = workshop.link(&[workshop.llc(&ir, "-O0")], "");
        let expected = command("timeout 2 qemu-arm").arg(reference).output().unwrap();
        if expected.status.success() {
            let flags = if seed % 7 == 0 { "--audit-calls" } else { "" };
            assert_eq!(
                workshop.link_and_run(&[workshop.compile(&ir, flags)]).as_bytes(),
                expected.stdout,
                "seed {seed}"
            );
            compared.fetch_add(1, Ordering::Relaxed);
        }
    });
    let compared = compared.into_inner();
    println!("{compared} programs compared");
    assert!(compared > 0, "no program ended");
}
