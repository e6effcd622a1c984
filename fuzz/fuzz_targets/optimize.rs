//! Any module is rewritten into one that reads back, whether it is open or a whole program.

#![no_main]

use attributor::rewrites::Optimizer;
use attributor_ir::{AttrEdits, DataLayout, Module};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|text: &[u8]| -> Corpus {
    attributor_fuzz::use_one_thread();
    let Ok(mut module) = Module::parse_with_layout("<input>", text, &DataLayout::arm()) else { return Corpus::Reject };
    if text.len().is_multiple_of(2) {
        let last = module.globals().rfind(|&global| module.body(global).is_some());
        let entry_point = last.map(|global| module[global].name.to_string());
        let Ok(program) = module.internalize(entry_point) else { return Corpus::Reject };
        module = program;
    }
    Optimizer::default().run(&mut module).unwrap();
    let mut written = Vec::new();
    match module.write(&AttrEdits::new(), &mut written) {
        // Flags are not looked at before they are written.
        Err(error) if error.to_string().contains("differ in the module flag") => return Corpus::Reject,
        outcome => outcome.unwrap(),
    }
    Module::parse(written)
        .unwrap_or_else(|error| panic!("what was written is not valid: {error}\n{}", error.excerpt()));
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], len: usize, max_len: usize, seed: u32| {
    attributor_fuzz::mutate(data, len, max_len, seed)
});
