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

/// Links the `sources` in place of `main.c`, and runs the image. A name that starts with `native` is compiled so.
fn run_with(script: &str, flags: &str, sources: &[(&str, &str)]) -> (Sandbox, String) {
    let sandbox = project(script);
    let mut commands = format!("{TOOLS}\n");
    let mut objects = String::new();
    for (name, source) in sources {
        sandbox.write(&format!("{name}.c"), &format!("void host(int, const void *);\n{source}"));
        commands += &format!("{} {flags} {name}.c\n", if name.starts_with("native") { "native" } else { "ir" });
        objects += &format!("{name}.o ");
    }
    let link = format!("attributor link ld.lld --defsym=fallback=0 -T board.ld vectors.o start.o {objects} -o app");
    let printed = sandbox.run(&format!("{commands}{link}; run"));
    (sandbox, printed)
}

#[test]
fn what_a_script_places_stays_there() {
    let places = "  .fast 0x8000 : { KEEP(*(.text.quick)) } > FLASH\n  .shared 0x20008000 (NOLOAD) : { KEEP(*(.bss.reason)) } > RAM\n  /DISCARD/";
    let other = "static int reason; void set(int it) { reason = it; } int get(void) { return reason; }
        void quick(volatile int *it) { *it = 1; }";
    let main = r#"void set(int), quick(volatile int *);
        int main(void) { set('7'); quick((int *)0x20009000); host(4, (char *)0x20008000); }"#;
    let (sandbox, printed) = run_with(&SCRIPT.replace("  /DISCARD/", places), "", &[("a", main), ("b", other)]);
    assert_eq!(printed.trim(), "7");
    assert!(sandbox.run(&format!("{TOOLS}\nllvm-objdump -d -j .text app")).contains("<quick>"));
}

#[test]
fn a_table_that_the_linker_gathers_is_whole() {
    let main = r#"typedef void (*Step)(void);
        static void first(void) { host(4, "first "); }  static void second(void) { host(4, "second "); }
        __attribute__((used, section(".rodata.step1"))) const Step one = first;
        __attribute__((used, section(".rodata.step2"))) const Step two = second;
        __attribute__((used, section(".rodata.step3"))) const Step end = 0;
        extern const char __start_words[];
        int main(void) { for (const Step *step = &one; step < &end; step++) (*step)(); host(4, __start_words); }"#;
    let other = r#"static const char head[3] __attribute__((section("words"))) = "and";
        const char *unused(void) { return head; }"#;
    let last = "#pragma clang section rodata=\"words\"\nconst char tail[] = \" last\";";
    let script = SCRIPT.replace("*(.rodata*)", "*(SORT(.rodata*))");
    assert_eq!(run_with(&script, "", &[("a", main), ("b", other), ("c", last)]).1.trim(), "first second and last");
}

#[test]
fn assembly_means_the_names_of_its_own_file() {
    let main = r#"static volatile char word[] = "mine "; void enter(void), touch(void); const char *theirs(void);
        __attribute__((noinline)) static void fault(void) { host(4, (char *)word); }
        int main(void) { fault(); touch(); host(4, theirs()); enter(); }"#;
    let other = r#"static volatile char word[] = "theirs "; void touch(void) { word[0] = 'T'; }
        __attribute__((naked)) const char *theirs(void) { __asm__("ldr r0, =word\n bx lr\n .ltorg"); }
        __attribute__((naked)) void enter(void) { __asm__("b fault"); }"#;
    let native = r#"void fault(void) { host(4, "public"); }"#;
    assert_eq!(run_with(SCRIPT, "", &[("a", main), ("b", other), ("native", native)]).1.trim(), "mine Theirs public");
}

#[test]
fn zero_can_be_an_address() {
    let main = r#"static const char other[] = {0, 0, 0, 1};
        const char *flash; volatile int is_damaged; void nothing(void) {} void (*volatile hook)(void) = nothing;
        __attribute__((noinline)) int top(void) { return flash[3]; }
        int main(void) { flash = is_damaged ? other : flash; hook(); host(4, top() == 0x20 ? "flash" : "other"); }"#;
    let script = SCRIPT.replace("*(.data)", "*(.data .bss)");
    assert_eq!(run_with(&script, "-fno-delete-null-pointer-checks", &[("a", main)]).1.trim(), "flash");
    let main = r#"extern char size[]; void *end = size; int is_set(void); int main(void) { host(4, is_set() ? "set" : "zero"); }"#;
    let other = "extern void *end; int is_set(void) { return end != 0; }";
    assert_eq!(run_with(&format!("size = 0;\n{SCRIPT}"), "", &[("a", main), ("b", other)]).1.trim(), "zero");
}
