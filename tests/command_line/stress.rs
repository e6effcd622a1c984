//! Random modules from `llvm-stress` give a result that LLVM accepts, or a clear refusal.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Outcome, Sandbox};

const TARGETS: [&str; 4] =
    ["armv7a-linux-gnueabihf", "thumbv7a-linux-gnueabihf", "thumbv7em-none-eabi", "thumbv6m-none-eabi"];

/// Whether the module of `seed` was compiled, or else what went wrong.
fn try_seed(seed: usize) -> Result<bool, String> {
    let (sandbox, target) = (Sandbox::with(&[]), TARGETS[seed % TARGETS.len()]);
    let script = format!(
        "llvm-stress-22 -seed {seed} -size {size} -o m.ll
         attributor print m.ll | cmp - m.ll
         attributor infer m.ll | llvm-as-22 --disable-output
         attributor compile m.ll --target {target} --verify -o m.s || exit $(($? + 100))
         llvm-mc-22 -triple={target} -filetype=obj m.s -o m.o",
        size = 10 + seed % 200
    );
    match sandbox.attempt(&script) {
        Outcome { status: Some(0), .. } => Ok(true),
        Outcome { status: Some(102), stderr, .. } if is_clear(&stderr) => Ok(false),
        Outcome { stderr, .. } => Err(format!("seed {seed}: {stderr}")),
    }
}

fn is_clear(refusal: &str) -> bool {
    refusal.starts_with("error: m.ll:") && !refusal.contains("internal error")
}

fn try_seeds(seeds: Range<usize>) {
    let outcomes: Vec<_> = seeds.into_par_iter().map(try_seed).collect();
    let failures: String = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failures.is_empty(), "{failures}");
    println!("{} of {} were compiled", outcomes.iter().filter(|outcome| **outcome == Ok(true)).count(), outcomes.len());
}

#[test]
fn some_seeds() {
    try_seeds(0..60);
}

#[test]
#[ignore = "takes minutes"]
fn many_seeds() {
    try_seeds(0..2000);
}
