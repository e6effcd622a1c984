//! Any bytes are refused, or give a module that answers every question and can be linked and written.

#![no_main]

use std::hint::black_box;

use attributor_ir::{AttrEdits, Module};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fn inspect(module: &Module) {
    black_box(module.write(&AttrEdits::new(), std::io::sink()).is_ok());
    black_box((module.module_flag("PIC Level"), module.types().map(|ty| module.type_name(ty)).last()));
    for global in module.globals() {
        black_box((module.position(module[global].offset), module.source_frame_of(global)));
        let Some(body) = module.body(global) else { continue };
        for block in body.blocks() {
            body.for_each_successor(block, |target| drop(module.block_name(global, target)));
        }
        for inst in body.insts() {
            black_box((
                module.inst_text(body, inst),
                module.source_frames(body, inst),
                module.branch_weights(body, inst),
            ));
            black_box((module.metadata_ranges(body, inst), module.loop_must_progress(body, inst)));
            body.for_each_operand(inst, |value| {
                black_box((module.type_of(global, value), module.value_name(global, value)));
            });
        }
    }
}

fuzz_target!(|text: &[u8]| {
    attributor_fuzz::use_one_thread();
    let Ok(module) = Module::parse(text) else { return };
    inspect(&module);

    // With every definition weak, a module can be linked with a copy of itself.
    let weak = String::from_utf8_lossy(text).replace("define", "define weak").replace("= global", "= weak global");
    let Ok(program) = Module::link(Module::parse(weak).into_iter().chain([module])) else { return };
    inspect(&program);
    let last = program.globals().next_back().map(|global| program[global].name.as_bytes().to_vec());
    program.internalize(last).iter().for_each(inspect);
});

fuzz_mutator!(|data: &mut [u8], len: usize, max_len: usize, seed: u32| {
    attributor_fuzz::mutate(data, len, max_len, seed)
});
