//! Rust, as firmware and with unwinding.

use std::path::PathBuf;

use crate::support::*;

const OUTPUT: &str = "9\n500\n0\n4210132264\ndropped 7\n";

pub fn rustc(workshop: &Workshop, flags: &str) -> PathBuf {
    let mut rustc =
        command("rustc --edition=2024 --crate-type=lib --emit=llvm-ir -Coverflow-checks=off -Cdebug-assertions=off");
    workshop.make(rustc.env("RUSTC_BOOTSTRAP", "1"), &[fixture("inputs/firmware.rs")], flags, "ll")
}

#[test]
fn a_no_std_program_runs_on_a_cortex_m() {
    for (machine, level) in [(CORTEX_M4F, "0"), (CORTEX_M4F, "s"), (CORTEX_M0, "z")] {
        let workshop = Workshop::new(machine);
        let main = workshop.write("main.c", "void run(int); void may_throw(int value) {} int main(void) { run(1); }");
        let ir = rustc(&workshop, &format!("--target={} -Copt-level={level}", machine.triple));
        assert_eq!(workshop.link_and_run(&[workshop.compile(&ir, ""), workshop.gcc(&main, "")]), OUTPUT);
    }
}

#[test]
fn unwinding_through_rust_drops_its_values() {
    let workshop = Workshop::new(PIE);
    let ir = rustc(&workshop, "--target=armv7-unknown-linux-gnueabihf -O -Cpanic=unwind");
    let main = workshop.gcc(&fixture("inputs/throw_through_rust.cpp"), "");
    let program = workshop.link(&[workshop.compile(&ir, ""), main], "-lstdc++");
    assert_eq!(workshop.run(&program), format!("{OUTPUT}caught 1\n"));
}
