//! The bound on live values holds for what the allocator is given.

use attributor_ir::Module;

use super::*;
use crate::stages::{self, Selected};
use crate::{Options, pipeline};

#[test]
fn allocation_gets_no_crowded_block() {
    let each = |text: fn(usize) -> String| (0..2 * CROWD).map(text).collect::<String>();
    let module = Module::parse(format!(
        "target triple = \"thumbv7m-none-eabi\" define void @f(ptr %p, i1 %c) {{ {}{}{} ret void }}",
        each(|n| format!("%v{n} = load volatile i32, ptr %p\n")),
        each(|n| format!("br label %loop{n} loop{n}: fence seq_cst br i1 %c, label %loop{n}, label %b{n} b{n}:\n")),
        each(|n| format!("store volatile i32 %v{n}, ptr %p\n")),
    ))
    .unwrap();
    let f = module.global_named("f").unwrap();
    let selected = pipeline::with_plan(&module, &Options::default(), None, |plan| stages::select(plan, f));
    let Selected { function, cfg } = selected.unwrap().unwrap();

    let (definitions, reads) = definitions_and_reads(&function, &cfg);
    let mut census = Census { cfg: &cfg, blocks: IdVec::filled((0, None), function.blocks.len()), pending: Vec::new() };
    for (value, (home, _)) in definitions {
        assert!(census.admits(value, home, reads[value.id()].iter().map(|read| read.0)));
    }
    assert!(census.blocks.values().iter().any(|block| block.0 > CROWD / 2), "most should stay as they were");
}
