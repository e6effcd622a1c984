use super::*;

/// What `text` may do, in words, beside the module-level assembly `prelude`.
fn summary(triple: &str, prelude: &str, text: &str) -> String {
    let module = Module::parse(format!("module asm \"{prelude}\"")).unwrap();
    let found = AsmReader::new(&module, triple).read(text.as_bytes());
    let flags = [
        (found.calls_indirectly, "indirect"),
        (found.returns, "returns"),
        (found.traps, "traps"),
        (found.uses_stack, "stack"),
        (found.is_unrecognised, "anything"),
    ];
    let words = flags.into_iter().filter_map(|(is_set, word)| is_set.then_some(word));
    found.callees.iter().map(String::as_str).chain(words).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_all(expected: &str, texts: &[&str]) {
    for text in texts {
        assert_eq!(summary("thumbv7m-none-eabi", "", text), expected, "{text}");
    }
}

#[test]
fn code_that_keeps_to_itself_is_harmless() {
    assert_all(
        "",
        &[
            "",
            "mrs $0, PRIMASK\r\n CPSID i",
            "msr basepri_max, $0 /* bl f */\n dsb 0xF; isb // push {r0}",
            "1: ldrex r0, [r1]; bics r0, #1\n bne 1b @ push",
            "again${:uid}: wfi\n b again${:uid}",
            "cbz r0, 1f\n ite eq; moveq r0, sp; uqadd8ne r0, r1, r2\n1:",
            "# it's a comment\n.syntax unified\n vsqrt.f32 s0, s0; b .",
            "/* one\n two */ bls ${1:l}",
        ],
    );
}

#[test]
fn calls_are_found_behind_comments_and_numbers() {
    assert_all("Deep", &["/* hook */ bl Deep /* step 2 */", "bl Deep // 2", "nop @ 1\r blne Deep", "x: y: b.w Deep"]);
    assert_all("indirect", &["blx r3", "bl ${0:c}", "bx ip", "ldr pc, [r0]", "movs PC, lr", "ldm r0, {r1, r15}"]);
    assert_all("returns", &["bx lr"]);
    assert_all("indirect returns", &["mov lr, r0; bx lr"]);
    assert_all("returns stack", &["push {lr}; pop {pc}"]);
    assert_all("traps", &["bkpt 0xab", "udf.w #1"]);
}

#[test]
fn every_use_of_the_stack_is_seen() {
    assert_all(
        "stack",
        &[
            "PUSH{r4}",
            "x: sub sp, #8",
            "str r0, [r13, #-4]!",
            "stmdb sp!, {r0}",
            "msr msp, r0",
            "cps #18",
            "vpush {d8}",
        ],
    );
}

#[test]
fn anything_else_may_do_anything() {
    assert_all(
        "anything",
        &[
            ".inst 0xb500",
            "svc 0",
            "keep_all",
            "b 1f",
            "b 1b; 1:",
            "b .+8",
            "b 0x100",
            "bl 1f; 1:",
            "mov r0, #'@'; push {r0}",
            "nop /* open",
            "nop /*\n*/ push {r0}",
            ".balign 8, 0xb5",
            "tbb [pc, r0]",
            "${0:c} r0",
        ],
    );
    for (prelude, text) in [(".macro NOP", "nop"), ("top .req sp", "sub top, #8"), (".include x", "nop")] {
        assert_eq!(summary("armv7a-none-eabi", prelude, text), "anything", "{prelude}");
    }
}

#[test]
fn other_processors_have_their_own_lists() {
    let cases = [
        ("x86_64-linux-gnu", "rep; nop # call f\n lock xaddl $0, $1", "call f"),
        ("aarch64-none-elf", "msr daifset, #2; dsb sy // brk", "brk #1"),
        ("riscv32-unknown-elf", "csrrci $0, mstatus, 8", "ecall"),
        ("mips-linux-gnu", " ", "nop"),
    ];
    for (triple, harmless, unknown) in cases {
        assert_eq!([harmless, unknown].map(|text| summary(triple, "", text)), ["", "anything"], "{triple}");
    }
}
