//! Any bitcode, object or archive is refused, or gives modules whose text reads back.

#![no_main]

use attributor_ir::{AttrEdits, Loader, Module};
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    // A thin archive would have other files read.
    if bytes.starts_with(b"!<thin>") {
        return Corpus::Reject;
    }
    attributor_fuzz::use_one_thread();
    let mut loader = Loader::new();
    loader.add("input", bytes).add("main.ll", "declare void @f()");
    for module in loader.load().into_iter().flat_map(|loaded| loaded.modules) {
        let mut text = Vec::new();
        if module.write(&AttrEdits::new(), &mut text).is_ok() {
            Module::parse(text).expect("what is written can be read");
        }
    }
    Corpus::Keep
});
