//! `attributor link` for a Cortex-M: vector tables, linker scripts and assemblers, with each image run on a board.

use crate::Sandbox;

const TOOLS: &str = r#"PATH=/usr/lib/llvm-22/bin:$PATH
native() { clang --target=thumbv7m-none-eabi -Os -ffreestanding -w -c "$@"; }
ir() { native -flto "$@"; }
run() { timeout 20 qemu-system-arm -M mps2-an385 -nographic -monitor none -serial none -nic none -semihosting -kernel app 2>&1 | grep -v warning; }"#;

const LINKERS: [&str; 4] = [
    "arm-none-eabi-ld -z noexecstack",
    "ld.lld",
    "arm-none-eabi-gcc -mcpu=cortex-m3 -nostdlib -z noexecstack",
    "clang --target=thumbv7m-none-eabi -nostdlib -fuse-ld=lld",
];

/// It expects no section of a single function or variable.
const SCRIPT: &str = "ENTRY(reset)
MEMORY { FLASH : ORIGIN = 0, LENGTH = 64K  RAM : ORIGIN = 0x20000000, LENGTH = 64K }
SEARCH_DIR(scripts)
INCLUDE defaults.ld
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.*) *(.rodata*) } > FLASH
  .data : { data_start = .; *(.data) data_end = .; } > RAM AT > FLASH
  data_load = LOADADDR(.data);
  /DISCARD/ : { *(.ARM.exidx*) }
}
ASSERT(SIZEOF(.text) > 64, \"the vector table is missing\")";

const VECTORS: &str = "
    .syntax unified
    .section .vectors, \"a\"
    .word 0x20010000, reset, 0, 0, 0, 0, 0, 0, 0, 0, 0, svc, 0, 0, pend, tick
    .text
    .weak svc
    .thumb_func
svc: bx lr";

const START: &str = r#"extern char data_start[], data_end[], data_load[];
int main(void);
void host(int job, const void *argument) {
    register int r0 __asm__("r0") = job; register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
void reset(void) {
    for (volatile char *to = data_start, *from = data_load; to != data_end;) *to++ = *from++;
    main();
    host(0x18, (void *)0x20026);
}
static void nothing(void) {}
void tick(void) __attribute__((weak, alias("nothing")));"#;

const MAIN: &str = r#"void host(int, const void *);
char word[] = "svc ";
void svc(void) { word[0]--; host(4, word); }
void fallback(void) { host(4, "fallback "); }
void tick(void) { host(4, "tick\n"); }
int main(void) {
    __asm__ volatile("cmp r0, r0\n svceq 0" ::: "memory", "cc");
    for (int bit = 28; bit > 24; bit -= 2) { *(volatile int *)0xe000ed04 = 1 << bit; __asm__ volatile("dsb\n isb"); }
}"#;

const PRINTED: &str = "rvc fallback tick\n";

fn project(script: &str) -> Sandbox {
    let defaults = ("scripts/defaults.ld", "PROVIDE(pend = fallback);");
    let sandbox =
        Sandbox::with(&[("board.ld", script), defaults, ("vectors.s", VECTORS), ("start.c", START), ("main.c", MAIN)]);
    sandbox.run(&format!("{TOOLS}\nnative vectors.s -Qunused-arguments; ir start.c main.c"));
    sandbox
}

fn link(command: &str) -> String {
    let flag = if command.contains("-nostdlib") { "-Wl,--gc-sections" } else { "--gc-sections" };
    format!("{TOOLS}\nattributor link {command} {flag} -T board.ld vectors.o start.o main.o -o app")
}

#[test]
fn handlers_replace_their_defaults_under_every_linker() {
    let sandbox = project(SCRIPT);
    for linker in LINKERS {
        assert_eq!(sandbox.run(&format!("{}; run", link(linker))), PRINTED, "{linker}");
    }
}

#[test]
fn every_assembler_serves() {
    let sandbox = project(SCRIPT);
    sandbox.write("bad.c", "int main(void) {\n__asm__(\"frob r0\"); }");
    sandbox.run(&format!("{TOOLS}\nnative -S -emit-llvm -Qunused-arguments bad.c"));
    for assembler in ["arm-none-eabi-as", "clang-19", "clang-22", "llvm-mc-19", "llvm-mc-22"] {
        for linker in &LINKERS[..2] {
            let script = link(&format!("--assembler {assembler} {linker}"));
            assert_eq!(sandbox.run(&format!("{script}; run")), PRINTED, "{assembler}, {linker}");
        }
        let message = sandbox.refusal(&format!("attributor compile bad.ll --assembler {assembler} -o bad.o"));
        assert!(message.starts_with("bad.ll:") && message.contains("the assembler says"), "{message}");
    }
}

#[test]
fn a_section_that_a_script_names_is_made() {
    let sandbox = project(&SCRIPT.replace("  .text :", "  .fast : { *(.text.host) } > RAM\n  .text :"));
    for linker in &LINKERS[..2] {
        let script = format!("{TOOLS}\nattributor link {linker} -T board.ld vectors.o start.o main.o -o app");
        assert_eq!(sandbox.run(&format!("{script}; llvm-nm app | grep ' host$' | cut -c1-7")), "2000000\n");
    }
}

#[test]
fn a_static_name_whose_section_is_picked_must_be_alone() {
    let sandbox = project(&SCRIPT.replace("*(.rodata*)", "*(.rodata*) *(.text.nothing)"));
    sandbox.write("main.c", &format!("{MAIN} static void nothing(void) {{}} void *other = nothing;"));
    let message = sandbox.refusal(&format!("{TOOLS}\nir main.c\n{}", link("ld.lld")));
    assert!(message.starts_with("a script places the section of `nothing`"), "{message}");
}

#[test]
fn a_pattern_that_tells_files_with_ir_apart_is_refused() {
    let native = SCRIPT.replace("KEEP(*(.vectors))", "KEEP(*vectors.o(.vectors)) *(EXCLUDE_FILE(*libc.a:*) .text.x)");
    assert_eq!(project(&native).run(&format!("{}; run", link("ld.lld"))), PRINTED);
    for (text, pattern) in
        [("KEEP(*start.o(.text*))", "*start.o"), ("*(EXCLUDE_FILE(*st[a-c]rt*) .text)", "*st[a-c]rt*")]
    {
        let message = project(&SCRIPT.replace("*(.rodata*)", &format!("*(.rodata*) {text}"))).refusal(&link("ld.lld"));
        assert!(message.starts_with(&format!("board.ld: `{pattern}` tells start.o from other files")), "{message}");
    }
}
