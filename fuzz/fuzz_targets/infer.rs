//! No run of the reference interpreter contradicts an inferred fact.
//!
//! The bytes are the decisions of the property tests' generator and interpreter, so every input is a valid module.

#![no_main]

#[path = "../../attributor/tests/properties"]
#[allow(dead_code, reason = "the property tests use the rest")]
mod properties {
    pub mod claims;
    pub mod generate;
    pub mod interpret;
    pub mod memory;
    pub mod observer;
    pub mod pointers;
}

use attributor::engine::Options;
use attributor::{Config, infer};
use attributor_ir::Module;
use fastrand::Rng;
use libfuzzer_sys::fuzz_target;

use self::claims::Claims;
use self::generate::Choices;
use self::properties::*;

const BYTES_PER_FUNCTION: usize = 96;
const MOST_FUNCTIONS: usize = 6;
const RUNS: usize = 24;

fuzz_target!(|bytes: &[u8]| {
    attributor_fuzz::use_one_thread();
    let [limit, seed, decisions @ ..] = bytes else { return };
    let functions: Vec<_> = decisions.chunks(BYTES_PER_FUNCTION).take(MOST_FUNCTIONS).map(Vec::from).collect();
    if functions.is_empty() {
        return;
    }
    let text = generate::module(&functions, false);
    let module = Module::parse(text.as_str()).unwrap();
    let facts = infer(&module, &Config::default().options(Options::default().max_iterations((*limit).into())));
    let claims: Vec<_> = module.globals().map(|function| Claims::of(&facts, function)).collect();

    let mut random = Rng::with_seed((*seed).into());
    for _ in 0..RUNS {
        let mut choices = [0; 24];
        random.fill(&mut choices);
        let refuted = interpret::run(&module, &claims, Choices(choices.iter())).refuted;
        assert!(refuted.is_empty(), "{refuted:?} in\n{text}");
    }
});
