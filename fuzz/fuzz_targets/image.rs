//! Any file is refused, or gives a program whose functions and stacks can be bounded, and whose chains add up.

#![no_main]

use attributor_firmware::stack::{Program, Settings};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    attributor_fuzz::use_one_thread();
    let Ok(program) = Program::linked(bytes, Default::default()) else { return };
    let settings = Settings::default();
    for report in [program.stacks(&settings), program.bound(["*"], &settings)].into_iter().flatten() {
        for bound in report.bounds {
            assert_eq!(bound.chain.iter().map(|link| link.bytes + link.recursion_bytes).sum::<u64>(), bound.bytes);
        }
    }
});
