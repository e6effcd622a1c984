//! What is read on demand.

use attributor_ir::{Id, InstId, IntRange, Metadata};

use crate::support::{DEBUG, GLOBALS, INSTRUCTIONS, body, id, parse};

#[test]
fn attachments_that_carry_meaning() {
    let module = parse(INSTRUCTIONS);
    let (memory, control) = (body(&module, "memory"), body(&module, "control"));
    let (plain, shared) = (InstId::new(5), InstId::new(7));
    let ranges = [IntRange { bits: 32, start: 0xffff_fffd, end: 0 }, IntRange { bits: 32, start: 5, end: 9 }];
    assert_eq!(module.metadata_ranges(memory, plain).unwrap(), ranges);
    assert_eq!(module.inst_text(memory, plain), "%plain = load i32, ptr %p, align 2");
    assert_eq!([plain, shared].map(|inst| module.metadata_int(memory, inst, "align")), [None, Some(16)]);

    let branches = || control.blocks().map(|block| control.terminator(block));
    let weights: Vec<_> = branches().filter_map(|inst| module.branch_weights(control, inst)).collect();
    assert_eq!(weights, [[1, 20, 300, 4000]]);
    assert_eq!(branches().position(|inst| module.loop_must_progress(control, inst)), Some(1));
}

#[test]
fn module_flags_and_named_metadata() {
    let module = parse(GLOBALS);
    assert_eq!(["wchar_size", "PIC Level", "other"].map(|name| module.module_flag(name)), [Some(4), Some(2), None]);
    let operands: Vec<_> = module.named_metadata("notes").flat_map(|node| node.operands()).collect();
    let [Metadata::Node(_), Metadata::Other, Metadata::Node(inner), Metadata::Other, last] = &operands[..] else {
        panic!("{operands:?}")
    };
    assert_eq!(inner.operands().next().unwrap().as_str().unwrap(), "} ; !99");
    assert_eq!(last.as_int(), Some(1));
}

#[test]
fn source_frames_follow_inlining() {
    let module = parse(DEBUG);
    let frames = module.source_frames(body(&module, "outer"), InstId::new(0));
    let frames: Vec<_> =
        frames.iter().map(|at| (at.function.as_deref(), at.file.as_deref(), at.line, at.column)).collect();
    assert_eq!(frames, [(Some("inner"), Some("inner.h"), 2, 12), (Some("outer"), Some("outer.c"), 11, 3)]);
    let own = module.source_frame_of(id(&module, "outer")).unwrap();
    assert_eq!(
        (own.linkage_name.as_deref(), own.directory.as_deref(), own.line),
        (Some("_Z5outeri"), Some("/src"), 10)
    );
}

#[test]
fn a_cycle_of_locations_ends() {
    let module = parse("define void @f() { ret void, !dbg !0 } !0 = !DILocation(line: 4, scope: !0, inlinedAt: !0)");
    assert_eq!(module.source_frames(body(&module, "f"), InstId::new(0))[0].line, 4);
}
