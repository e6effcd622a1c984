//! Any module is compiled or refused, and the allocation checker has no complaint.

#![no_main]

use attributor_arm::{Options, compile};
use attributor_ir::{DataLayout, Module};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

const TARGETS: [&str; 4] =
    ["armv7a-linux-gnueabihf", "thumbv7a-linux-gnueabihf", "thumbv7m-none-eabi", "thumbv6m-none-eabi"];

fuzz_target!(|text: &[u8]| -> Corpus {
    attributor_fuzz::use_one_thread();
    let Ok(module) = Module::parse_with_layout("<input>", text, &DataLayout::arm()) else { return Corpus::Reject };
    // No assembler has an empty name, so none is ever given the fuzzer's inline assembly.
    let options = Options::default().target(TARGETS[text.len() % TARGETS.len()]).assembler("").verify(true);
    if let Err(error) = compile(&module, &options) {
        assert!(!error.to_string().contains("internal error"), "{error}");
    }
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], len: usize, max_len: usize, seed: u32| {
    attributor_fuzz::mutate(data, len, max_len, seed)
});
