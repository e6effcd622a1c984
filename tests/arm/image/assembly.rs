//! Hand-written code, which keeps to no convention.

use super::*;

/// `deep` needs 200 bytes, and `shallow` 8.
const PRELUDE: &str = ".macro function name; .type \\name, %function; \\name:
    .endm
    function deep; sub sp, #200; add sp, #200; bx lr
    function shallow; push {r4, lr}; pop {r4, pc}
    .globl entry; function entry";

/// Each is the body of `entry`, and its bound or its gap.
const THUMB_CASES: &[(&str, &str)] = &[
    // A call counts the depth at the call.
    ("push {r4, lr}; sub sp, #300; add sp, #300; bl deep; pop {r4, pc}", "308"),
    ("push {r4, lr}; cmp r0, #0; itt eq; popeq {r4, lr}; beq deep; pop {r4, pc}", "200"),
    (
        "push {r4, lr}; sub sp, #8; cmp r0, #0; it eq; addeq sp, #8; it eq; popeq {r4, pc}; add sp, #8; pop {r4, pc}",
        "16",
    ),
    ("str r0, [sp, #-24]; bx lr", "24"),
    ("push {r7, lr}; mov r7, sp; cbz r0, 1f; sub sp, #64; 1: bl deep; mov sp, r7; pop {r7, pc}", "272"),
    ("push {r7, lr}; mov r7, sp; and r0, #56; sub sp, r0; bl shallow; mov sp, r7; pop {r7, pc}", "72"),
    ("mov r0, sp; bic r1, r0, #7; mov sp, r1; push {r0, lr}; bl deep; pop {r0, lr}; mov sp, r0; bx lr", "212"),
    // Falling through, shared tails, and helpers that change their caller's frame.
    ("nop; .size entry, . - entry; function next; push {r4, lr}; bl deep; pop {r4, pc}", "208"),
    ("push {r4, lr}; bl shallow; .size entry, . - entry; function tail; bl deep; pop {r4, pc}", "208"),
    ("push {r4, lr}; b 1f; function other; push {r4, lr}; 1: bl deep; pop {r4, pc}", "208"),
    ("mov r3, lr; bl save; bl deep; add sp, #16; pop {pc}; function save; push {r3}; sub sp, #16; bx lr", "220"),
    (
        "push {r4, lr}; bl 1f; bl deep; pop {r4, pc}; 1: cbz r0, 2f; bx lr; 2: pop {r4, pc}; .size entry, . - entry",
        "208",
    ),
    ("push {r4, lr}; bl skip; .word 0; bl deep; pop {r4, pc}; function skip; add lr, #4; bx lr", "208"),
    ("push {r4, lr}; ldr r4, =shallow; bl swap; blx r4; pop {r4, pc}; function swap; ldr r4, =deep; bx lr", "208"),
    // What follows a call that does not return after all is another function.
    ("push {r4, lr}; bl shallow; .size entry, . - entry; nop; function next; push {lr}; bl deep; pop {pc}", "16"),
    // Pointers.
    ("push {r0, r1}; ldr r0, =deep; str r0, [sp, #4]; pop {r0, pc}", "200"),
    (
        "push {r4, lr}; bl deep; ldr r4, =deep; bl own; pop {r4, pc}; function own; push {r4, lr}; blx r4; pop {r4, pc}",
        "216",
    ),
    ("push {r0}; pop {pc}; .ltorg; .word deep", "200"),
    ("ldr r1, =1f; and r0, #1; ldr.w pc, [r1, r0, lsl #2]; .section .rodata; 1: .word shallow, shallow, deep", "8"),
    ("ldr r0, =1f; ldr r0, [r0]; bx r0; .data; 1: .word shallow, deep", "200"),
    (
        "push {r0, lr}; ldr r1, =shallow; str r1, [sp]; mov r0, sp; bl fill; pop {r0, lr}; bx r0
      function fill; ldr r1, =deep; str r1, [r0]; bx lr",
        "200",
    ),
    ("push {r4, lr}; tbb [pc, r0]; 1: .byte (2f - 1b) / 2, (3f - 1b) / 2; 2: pop {r4, pc}; 3: bl deep; b 2b", "208"),
    // What is not understood.
    ("add r0, r1; bx r0", "indirect-call"),
    ("ldr r0, =0x1fff0004; ldr r0, [r0]; ldr r0, [r0, #8]; bx r0", "indirect-call"),
    ("ldr r0, =0x1fff0001; bx r0", "outside"),
    ("bx r0; .set in_rom, 0x1fff0001; .type in_rom, %function; .data; .word in_rom", "outside"),
    ("push {r7, lr}; mov r7, sp; sub sp, r0; mov sp, r7; pop {r7, pc}", "dynamic-alloca"),
    ("mov r1, sp; 1: push {r0}; subs r0, #1; bne 1b; mov sp, r1; bx lr", "dynamic-alloca"),
    ("mov sp, r0; b deep", "inline-assembly"),
    ("ldr r1, [r0]; mov sp, r1; bl deep; b .", "inline-assembly"),
    ("msr msp, r0; bx lr", "inline-assembly"),
    ("push {r4}; bx lr", "inline-assembly"),
    (".inst.w 0xee001f01; bx lr", "inline-assembly"),
    ("nop; .short 0xb082; bx lr", "inline-assembly"),
    ("push {r4, lr}; bl shallow; .short 0xb082; b .; .size entry, . - entry", "inline-assembly"),
    ("push {r4, lr}; bl entry; pop {r4, pc}", "recursion"),
];

const A32_CASES: &[(&str, &str)] = &[
    ("cmp r0, #0; pushne {r4, lr}; mov r1, r2; popne {r4, pc}; b deep", "200"),
    ("vpush {d8-d9}; str lr, [sp, #-8]!; blx shallow; ldr lr, [sp], #8; vpop {d8-d9}; mov pc, lr", "32"),
    ("push {r4, lr}; ldr r3, =deep; mov lr, pc; bx r3; bl shallow; pop {r4, pc}", "208"),
    ("push {r4, lr}; cmp r0, #1; addls pc, pc, r0, lsl #2; b 1f; b 1f; b 2f; 2: bl deep; 1: pop {r4, pc}", "208"),
    ("push {r4, lr}; ldr pc, [pc, r0, lsl #2]; nop; .word 1f, 2f; 2: bl deep; 1: pop {r4, pc}", "208"),
    ("sub lr, #4; push {r0-r3, r12, lr}; bl deep; ldm sp!, {r0-r3, r12, pc}^", "224"),
    ("cps #0x12; bx lr", "inline-assembly"),
];

pub fn assemble(workshop: &Workshop, cpu: &str, text: &str) -> PathBuf {
    let state = if cpu.starts_with("cortex-m") { ".thumb" } else { ".arm; .fpu vfpv3" };
    let source = workshop.write("hand.s", &format!(".syntax unified; {state}\n{text}\n"));
    let object = workshop.make(&mut command(&format!("arm-none-eabi-as -mcpu={cpu}")), &[source], "", "o");
    workshop.make(&mut command("arm-none-eabi-ld -e entry"), &[object], "", "elf")
}

pub fn image_of(workshop: &Workshop, cpu: &str, body: &str) -> PathBuf {
    assemble(workshop, cpu, &format!("{PRELUDE}\n{body}"))
}

#[test]
fn control_flow_is_followed_or_is_a_gap() {
    let workshop = Workshop::new(CORTEX_M3);
    for (cpu, cases) in [("cortex-m3", THUMB_CASES), ("cortex-a9", A32_CASES)] {
        check_all(cases, |&(body, expected)| {
            let report = report(&workshop, &[image_of(&workshop, cpu, body)], "--root entry", "");
            assert_eq!(outcome(&report["roots"][0]), expected);
        });
    }
}

#[test]
fn the_setting_that_a_gap_names_closes_it() {
    let workshop = Workshop::new(CORTEX_M3);
    let gaps: Vec<_> = THUMB_CASES.iter().filter(|case| case.1.parse::<u64>().is_err()).collect();
    check_all(&gaps, |&&(body, _)| {
        let image = [image_of(&workshop, "cortex-m3", body)];
        let setting = report(&workshop, &image, "--root entry", "")["unknowns"][0]["setting"].take();
        let filled =
            setting.as_str().unwrap().replace("BYTES", "1000").replace("CALLS", "25").replace("TARGETS", "'deep'");
        assert!(complete_bytes(&report(&workshop, &image, "--root entry", &filled)["roots"][0]) >= 200);
    });
}
