//! Inference ends on any module, under any schedule and limit, and the attributes that it writes are valid.

#![no_main]

use attributor::engine::{Options, Schedule};
use attributor::{Config, infer};
use attributor_ir::Module;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|text: &[u8]| -> Corpus {
    attributor_fuzz::use_one_thread();
    let Ok(module) = Module::parse(text) else { return Corpus::Reject };
    let default = Options::default();
    for options in [default, default.schedule(Schedule::Module), default.max_iterations(1)] {
        let facts = infer(&module, &Config::default().options(options));
        assert!(options != default || facts.solution().has_converged());
        attributor_fuzz::write_and_read(&module, &facts.edits());
    }
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], len: usize, max_len: usize, seed: u32| {
    attributor_fuzz::mutate(data, len, max_len, seed)
});
