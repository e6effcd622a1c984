//! Random IR of every scalar width, with vectors, floats, intrinsics and branches, against LLVM's code for the host.
//!
//! No operation can make poison, so every bit of every result is defined. Each function runs on edge values and on
//! random ones; one whose inputs are two i8 runs on all of them, which checks narrow-integer promotion exhaustively.

mod generator;

use std::fmt::Write;
use std::process::Command;

use self::generator::{Generator, Profile};
use crate::support::*;

fn check(profile: Profile, machines: &[Machine], usual: u64) {
    check_seeds(usual, |seed| {
        let workshop = Workshop::new(machines[seed as usize % machines.len()]);
        let count = 40;
        let mut text = String::new();
        for index in 0..count {
            text += &Generator::new(profile, seed * count + index).function(&format!("f{index}"));
        }
        let names: Vec<_> = (0..count).map(|index| format!("ptr @f{index}")).collect();
        writeln!(text, "@functions = constant [{} x ptr] [{}, ptr null]", count + 1, names.join(", ")).unwrap();
        text += &read(fixture("inputs/identities.ll"));
        let module = workshop.write("random.ll", &text);
        let exhaustive = if profile == Profile::Narrow { "-DEXHAUSTIVE" } else { "" };
        let driver = fixture("inputs/evaluate.c");
        let mut host_compiler = command("clang-22 -w -O1 -Xclang -disable-llvm-passes");
        let reference = workshop.make(&mut host_compiler, &[&module, &driver], &format!("{exhaustive} -lm"), "host");
        let expected = stdout(&mut Command::new(reference));

        // opt adds the declarations of the intrinsics, and in every other round its own idioms.
        let passes = if (seed as usize / machines.len()).is_multiple_of(2) { "verify" } else { "default<O1>" };
        let mut opt = command(&format!("opt-22 -S -mtriple={} -passes={passes}", workshop.machine.triple));
        let object = workshop.compile(&workshop.make(&mut opt, &[module], "", "ll"), "");
        let driver = workshop.gcc(&driver, &format!("-O2 {exhaustive}"));
        assert_same_lines(&workshop.link_and_run(&[object, driver]), &expected);
    });
}

#[test]
fn narrow_integers() {
    check(Profile::Narrow, &[A32, THUMB], 4);
}

#[test]
fn integers_of_any_width() {
    check(Profile::Wide, &[A32, THUMB, CORTEX_M3], 6);
}

#[test]
fn floats() {
    check(Profile::Float, &[A32, THUMB, SOFT_FLOAT, CORTEX_M4F], 4);
}

#[test]
fn vectors() {
    check(Profile::Vector, &[A32, THUMB], 2);
}

#[test]
fn thumb1() {
    for profile in [Profile::Narrow, Profile::Wide, Profile::Float] {
        check(profile, &[CORTEX_M0, CORTEX_M0, CORTEX_M23], 1);
    }
}
