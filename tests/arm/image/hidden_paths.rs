//! Ways to a large frame that are easy to overlook. Each must be counted, or be a gap.

use super::report;
use crate::support::*;

const PRELUDE: &str = "#define APART __attribute__((noipa))
    #define VECTORS(...) static unsigned stack[256]; \\
        __attribute__((section(\".vectors\"), used)) void *const vectors[] = {stack + 256, reset, __VA_ARGS__};
    typedef void (*Action)(void);
    volatile unsigned input;
    APART void large(void) { volatile char bytes[1000]; bytes[0] = bytes[999] = 1; }
    APART void call_deep(Action volatile *action) { volatile char bytes[500]; bytes[0] = 1; (*action)(); bytes[1] = 1; }";

/// A name, the flags, the bytes that some stack needs at least, and the program.
const CASES: &[(&str, &str, u64, &str)] = &[
    (
        "a table that is copied for remapping",
        "-mcpu=cortex-m0",
        1000,
        "extern void *const vectors[]; void *volatile *const ram = (void *)0x20000000;
        void reset(void) { for (int i = 0; i < 48; i++) ram[i] = vectors[i]; ram[20] = large; for (;;); }
        VECTORS([47] = 0)",
    ),
    (
        "a table that memcpy copies",
        "-mcpu=cortex-m0 -fno-builtin",
        1000,
        "extern void *const vectors[]; void *ram[48] __attribute__((aligned(256)));
        APART void memcpy(char *to, const char *from, int count) { while (count--) *to++ = *from++; }
        void reset(void) { memcpy(ram, vectors, sizeof ram); ram[20] = large; for (;;); }  VECTORS([47] = 0)",
    ),
    (
        "a control block that is passed on",
        "-mcpu=cortex-m3",
        1000,
        "void *ram[48]; APART void set(void *volatile *block, void *table) { block[2] = table; }
        void reset(void) { ram[20] = large; set((void *)0xe000ed00, ram); for (;;); }  VECTORS()",
    ),
    (
        "a control block that is used, and passed on twice",
        "-mcpu=cortex-m3",
        3000,
        "void *ram[48]; APART void set(void *volatile *block) { block[2] = ram; }
        void (*volatile hook)(void *volatile *) = set;  APART void pass(void *volatile *block) { hook(block); }
        void reset(void) { void *volatile *block = (void *)0xe000ed00; ram[20] = block[1] ? large : 0; pass(block); for (;;); }
        VECTORS([15] = large)",
    ),
    (
        "a control block that is used and stored",
        "-mcpu=cortex-m3",
        1000,
        "void *ram[48], *volatile *volatile kept; APART void set(void) { kept[2] = ram; }
        void reset(void) { void *volatile *block = (void *)0xe000ed00; block[1] = 0; kept = block; ram[20] = large; set(); for (;;); }
        VECTORS()",
    ),
    (
        "a control block that is returned",
        "-mcpu=cortex-m3",
        1000,
        "void *ram[48]; APART void *volatile *block(void) { return (void *)0xe000ed00; }
        void reset(void) { ram[20] = large; block()[2] = ram; for (;;); }  VECTORS()",
    ),
    (
        "a table that any function copies",
        "-mcpu=cortex-m0 -fno-builtin -Wl,-Ttext=0x8000000",
        1000,
        "extern void *const vectors[]; void **const ram = (void *)0x20000000;
        APART void copy(const char *from, char *to, int count) { while (count--) *to++ = *from++; }
        void reset(void) { copy(vectors, ram, 192); ram[input] = large; for (;;); }  VECTORS([47] = 0)",
    ),
    (
        "a table for remapping that is never copied",
        "-mcpu=cortex-m0",
        1000,
        "void reset(void) { ((Action volatile *)0x20000000)[20] = large; for (;;); }  VECTORS()",
    ),
    (
        "such a table with a name",
        "-mcpu=cortex-m0 -Wl,--section-start=.ram=0x20000000",
        1000,
        "__attribute__((section(\".ram\"))) Action volatile ram[48];
        void reset(void) { ram[20] = large; for (;;); }  VECTORS()",
    ),
    (
        "a second part of the table",
        "-mcpu=cortex-m3 -Wl,--section-start=.vectors=0x4000,--section-start=.more=0x4040",
        1000,
        "void reset(void) { for (;;); }  VECTORS([15] = 0)
        __attribute__((section(\".more\"), used)) const Action more[] = {0, large};",
    ),
    (
        "a table in RAM that is indexed",
        "-mcpu=cortex-m3",
        1000,
        "unsigned stack[256]; void reset(void); __attribute__((section(\".vectors\"))) void *table[20] = {stack + 256, reset};
        APART void attach(int irq, Action it) { table[16 + irq] = it; }  void reset(void) { attach(1, large); for (;;); }",
    ),
    (
        "a control block that starts a word later",
        "-mcpu=cortex-m3",
        1000,
        "void *ram[48]; APART void set(void *volatile *block) { block[1] = ram; }
        void reset(void) { ram[20] = large; set((void *)0xe000ed04); for (;;); }  VECTORS()",
    ),
    (
        "a control block in a variable",
        "-mcpu=cortex-m3",
        1000,
        "void *ram[48], *volatile *block = (void *)0xe000ed00;
        void reset(void) { ram[20] = large; block[2] = ram; for (;;); }  VECTORS()",
    ),
    (
        "a base and an offset",
        "-mcpu=cortex-m3",
        1000,
        "void *ram[48]; APART void write(char *base, int offset, void *it) { *(void *volatile *)(base + offset) = it; }
        void reset(void) { ram[20] = large; write((char *)0xe000e000, 0xd08, ram); for (;;); }  VECTORS()",
    ),
    (
        "a table that is returned and passed on",
        "-mcpu=cortex-m3",
        1000,
        "APART Action *table(void) { return *(Action *volatile *)0xe000ed08; }  APART void set(Action *it) { it[input] = large; }
        void reset(void) { set(table()); for (;;); }  VECTORS()",
    ),
    (
        "a variable that starts in a ROM",
        "-mcpu=cortex-m3",
        9000,
        "Action entry = (Action)0x1fff1ff1; void reset(void) { entry(); for (;;); }  VECTORS()",
    ),
    (
        "a ROM's table in a variable",
        "-mcpu=cortex-m3",
        9000,
        "Action *rom; APART void find(void) { rom = *(Action **)0x1fff001c; }  APART void erase(void) { rom[1](); }
        void reset(void) { find(); erase(); for (;;); }  VECTORS()",
    ),
    (
        "a ROM's table that is returned",
        "-mcpu=cortex-m3",
        9000,
        "APART Action *rom(void) { return *(Action **)0x1fff001c; }  void reset(void) { rom()[1](); for (;;); }  VECTORS()",
    ),
    (
        "a ROM's function that a setter keeps",
        "-mcpu=cortex-m3",
        9000,
        "Action hook; APART void set(Action it) { hook = it; }  APART void pass(Action it) { set(it); input = 1; }
        void reset(void) { pass((Action)0x1fff1ff1); hook(); for (;;); }  VECTORS()",
    ),
    (
        "a ROM's function that a setter keeps in a field",
        "-mcpu=cortex-m3",
        9000,
        "struct Driver { int state; Action erase; } driver; APART void set(struct Driver *it, Action erase) { it->erase = erase; }
        APART void use(struct Driver *it) { it->erase(); }
        void reset(void) { set(&driver, (*(Action **)0x1fff001c)[1]); use(&driver); for (;;); }  VECTORS()",
    ),
    (
        "a ROM's function in a constant table",
        "-mcpu=cortex-m0",
        9000,
        "const struct Driver { int state; Action erase; } drivers[] = {{0, 0}, {1, (Action)0x1fff1ff1}};
        APART void use(const struct Driver *it) { it->erase(); }
        void reset(void) { use(&drivers[1]); for (;;); }  VECTORS()",
    ),
    (
        "a service of another program",
        "-mcpu=cortex-m3",
        9000,
        "void idle(void) { for (;;); }  void reset(void) { __asm__(\"svc 0x60\"); for (;;); }  VECTORS([11] = idle)",
    ),
    (
        "a creator that is inlined once",
        "-mcpu=cortex-m3",
        1000,
        "Action volatile started; void small(void) { for (;;); } APART static void xTaskCreateStatic(Action it) { started = it; }
        static void xTaskCreate(Action it) { started = it; }
        void reset(void) { xTaskCreateStatic(small); xTaskCreate(large); for (;;); }  VECTORS()",
    ),
    (
        "a handler that is called through VTOR",
        "-mcpu=cortex-m3",
        2500,
        "APART void poll(void) { volatile char bytes[500]; bytes[0] = 1; (*(Action *volatile *)0xe000ed08)[16](); bytes[1] = 1; }
        void reset(void) { for (;;) poll(); }  VECTORS([16] = large)",
    ),
    (
        "any handler that is called through VTOR",
        "-mcpu=cortex-m3",
        2500,
        "APART void poll(void) { volatile char bytes[500]; bytes[0] = 1; (*(Action *volatile *)0xe000ed08)[input](); bytes[1] = 1; }
        void reset(void) { for (;;) poll(); }  VECTORS([16] = large)",
    ),
    (
        "any handler that is called through the table",
        "-mcpu=cortex-m3",
        2500,
        "extern void *const vectors[];
        APART void poll(void) { volatile char bytes[500]; bytes[0] = 1; ((Action)vectors[input])(); bytes[1] = 1; }
        void reset(void) { for (;;) poll(); }  VECTORS([16] = large)",
    ),
    (
        "the table's address in a variable",
        "-mcpu=cortex-m3",
        1000,
        "Action *table; APART void set(void) { table[input] = large; }
        void reset(void) { table = *(Action *volatile *)0xe000ed08; set(); for (;;); }  VECTORS()",
    ),
    (
        "a boot loader's address as an argument",
        "-mcpu=cortex-m3",
        9000,
        "APART void go(Action *table) { table[1](); }  APART void pass(Action *table) { go(table); }
        void reset(void) { pass((Action *)0x1fff0000); for (;;); }  VECTORS()",
    ),
    (
        "a ROM's table from a constant",
        "-mcpu=cortex-m3",
        9000,
        "Action *rom; APART void erase(void) { rom[1](); }  void reset(void) { rom = (Action *)0x1fff1000; erase(); for (;;); }
        VECTORS()",
    ),
    (
        "a task that the reader of a table creates",
        "-mcpu=cortex-m3",
        1000,
        "APART void z_thread_entry(Action entry) { entry(); for (;;); }
        APART void z_impl_k_thread_create(void *a, void *b, unsigned size, Action it) { input = (unsigned)z_thread_entry; }
        APART void bg_thread_main(void) { z_impl_k_thread_create(0, 0, 512, large); }  void small(void) {}
        void reset(void) { z_impl_k_thread_create(0, 0, 512, small); bg_thread_main(); for (;;); }  VECTORS()",
    ),
    (
        "the table's address in a field",
        "-mcpu=cortex-m3",
        1000,
        "struct Driver { int state; Action *table; } driver; APART void set(struct Driver *it) { it->table[input] = large; }
        void reset(void) { driver.table = *(Action *volatile *)0xe000ed08; set(&driver); for (;;); }  VECTORS()",
    ),
    (
        "the table's address in a setter",
        "-mcpu=cortex-m3",
        1000,
        "Action *table; APART void keep(Action *it) { table = it; }  APART void set(void) { table[input] = large; }
        void reset(void) { keep(*(Action *volatile *)0xe000ed08); set(); for (;;); }  VECTORS()",
    ),
    (
        "a handler that a callee reads from the table",
        "-mcpu=cortex-m3",
        2500,
        "void reset(void) { for (;;) call_deep(*(Action *volatile *)0xe000ed08 + 16); }  VECTORS([16] = large)",
    ),
    (
        "a local that a callee shares with a handler",
        "-mcpu=cortex-m0",
        1500,
        "Action volatile *volatile waiting; void handler(void) { *waiting = large; }
        APART void share(Action volatile *it) { waiting = it; }  APART void idle(void) {}
        void reset(void) {
          Action volatile next; volatile char bytes[500]; share(&next);
          for (;;) { next = idle; while (!input); bytes[0] = 1; next(); }
        }  VECTORS([15] = handler)",
    ),
    (
        "a vector that is set at run time",
        "-mcpu=cortex-m3",
        1000,
        "void idle(void) { for (;;); }
        APART void set(int irq, Action it) { ((volatile Action *)*(volatile unsigned *)0xe000ed08)[16 + irq] = it; }
        void reset(void) { set(0, large); for (;;); }  VECTORS([16] = idle)",
    ),
    (
        "a pointer that is stored with release",
        "-mcpu=cortex-m33",
        1500,
        "Action hook; APART void set(void) { large(); __atomic_store_n(&hook, large, __ATOMIC_RELEASE); }
        void reset(void) { set(); for (;;) call_deep(&hook); }  VECTORS()",
    ),
    (
        "a pointer that is stored in bytes",
        "-mcpu=cortex-m0",
        1500,
        "struct __attribute__((packed)) Packed { char tag; Action hook; } packed, *volatile at = &packed; Action hook;
        APART void fetch(void) { hook = at->hook; }
        APART void set(void) { large(); at->hook = large; }
        void reset(void) { set(); fetch(); for (;;) call_deep(&hook); }  VECTORS()",
    ),
    (
        "a pointer or a computed number",
        "-mcpu=cortex-m3",
        1500,
        "Action hook; APART void set(void) { large(); hook = input ? large : (Action)(input * 3); }
        void reset(void) { set(); for (;;) call_deep(&hook); }  VECTORS()",
    ),
    (
        "a local that a handler fills in",
        "-mcpu=cortex-m3",
        1000,
        "Action volatile *volatile waiting; void handler(void) { *waiting = large; }
        void reset(void) { for (;;) { Action volatile next = 0; waiting = &next; while (!next); next(); } }
        VECTORS([15] = handler)",
    ),
    (
        "a secure gateway",
        "-mcpu=cortex-m33 -mcmse -Wl,--section-start=.gnu.sgstubs=0x20000",
        1000,
        "__attribute__((cmse_nonsecure_entry)) void sign(void) { large(); }
        void reset(void) { for (;;); }  VECTORS()",
    ),
    (
        "thread-local variables on a task's stack",
        "-mcpu=cortex-m3",
        600,
        "void *volatile z_arm_tls_ptr; __thread volatile char line[600];
        APART void *__aeabi_read_tp(void) { return z_arm_tls_ptr; }
        APART void z_thread_entry(Action entry) { entry(); for (;;); }
        APART void z_impl_k_thread_create(void *a, void *b, unsigned size, Action it) { z_arm_tls_ptr = z_thread_entry; }
        void task(void) { for (;;) line[0]++; }
        void reset(void) { z_impl_k_thread_create(0, 0, 512, task); for (;;); }  VECTORS()",
    ),
];

#[test]
fn no_complete_bound_leaves_one_out() {
    check_all(CASES, |&(name, flags, least, program)| {
        let workshop = Workshop::new(CORTEX_M3);
        let source = workshop.write("case.c", &format!("{PRELUDE}\n{program}"));
        let image = workshop.make(&mut command("arm-none-eabi-gcc -Os -w -nostdlib -e reset"), &[source], flags, "elf");
        let report = report(&workshop, &[image], "", "");
        let covers = |stack: &serde_json::Value| stack["complete"] == false || stack["bytes"].as_u64() >= Some(least);
        assert!(report["stacks"].as_array().unwrap().iter().any(covers), "{name}: {report}");
    });
}

#[test]
fn a_number_beside_a_callback_is_no_gap() {
    let workshop = Workshop::new(CORTEX_M3);
    let program = "struct Driver { unsigned seed, sample; Action done; } driver = {0x1f83d9ab, 0, large};
        APART void set(struct Driver *it, unsigned sample) { it->sample = sample; }
        APART void use(struct Driver *it) { input = it->seed ^ it->sample; it->done(); }
        void reset(void) { set(&driver, *(volatile unsigned *)0x4001204c); use(&driver); for (;;); }  VECTORS()";
    let source = workshop.write("case.c", &format!("{PRELUDE}\n{program}"));
    let mut compiler = command("arm-none-eabi-gcc -Os -w -nostdlib -e reset");
    let report = report(&workshop, &[workshop.make(&mut compiler, &[source], "-mcpu=cortex-m3", "elf")], "", "");
    assert_eq!(report["stacks"][0]["complete"], true, "{report}");
}

#[test]
fn code_that_leaves_the_vectors_alone_has_no_gap() {
    let programs = [
        ("-Os", "((volatile unsigned *)0xe000ed00)[34] |= 0xf << 20; start();"),
        ("-Os", "input = *(volatile unsigned *)0xe000ed08;"),
        ("-O0", "volatile unsigned *block = (void *)0xe000ed00; block[4] |= 4;"),
        (
            "-Os",
            "int *top = **(int **volatile *)0xe000ed08; for (volatile int *it = top - input; it < top; it++) *it = 1;",
        ),
    ];
    check_all(&programs, |(level, statements)| {
        let workshop = Workshop::new(CORTEX_M3);
        let program = format!(
            "{PRELUDE}\nAction volatile hook = large; APART void start(void) {{ hook(); }}
            void reset(void) {{ {statements} for (;;); }}  VECTORS()"
        );
        let mut compiler = command("arm-none-eabi-gcc -mcpu=cortex-m4 -w -nostdlib -e reset");
        let image = workshop.make(&mut compiler, &[workshop.write("case.c", &program)], level, "elf");
        let report = report(&workshop, &[image], "", "");
        assert_eq!(report["stacks"][0]["complete"], true, "{statements}: {report}");
    });
}
