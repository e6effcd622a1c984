//! Every stack of a Cortex-M: handlers that nest, and tasks.

use super::assembly::image_of;
use super::*;

const SCRIPT: &str = "SECTIONS { .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .data 0x20000000 : { *(.data*) *(.bss*) } /DISCARD/ : { *(.ARM.exidx*) } }";

/// The image and its IR.
fn firmware(workshop: &Workshop, compiler: Compiler, flags: &str) -> Vec<PathBuf> {
    let names = if flags.contains("TASKS") { &["board.c", "scheduler.c"][..] } else { &["board.c"] };
    let flags = format!("{flags} -ffreestanding");
    let compile = |name| compiler.compile(workshop, &fixture(&format!("inputs/image/{name}")), &flags);
    let (objects, modules): (Vec<_>, Vec<_>) = names.iter().map(compile).unzip();
    let mut linker = command("ld.lld-22 -e reset -T");
    let image = workshop.make(linker.arg(workshop.write("board.ld", SCRIPT)), &objects, "", "elf");
    [image].into_iter().chain(modules.into_iter().flatten()).collect()
}

fn marks(workshop: &Workshop, image: &Path) -> Vec<u64> {
    workshop.run(image).lines().map(|line| u64::from_str_radix(line, 16).unwrap()).collect()
}

fn named<'r>(report: &'r Value, name: &str) -> &'r Value {
    let mut stacks = report["stacks"].as_array().unwrap().iter();
    stacks.find(|stack| stack["name"] == name).unwrap_or_else(|| panic!("no {name} in {report}"))
}

#[test]
fn nested_handlers_meet_the_main_stacks_bound() {
    check_all(&[(Compiler::Gcc, "-O2"), (Compiler::Clang, "-Oz"), (Compiler::Ours, "-Os")], |&(compiler, flags)| {
        let workshop = Workshop::new(CORTEX_M4F);
        let inputs = firmware(&workshop, compiler, flags);
        let main = |settings| report(&workshop, &inputs, "", settings)["stacks"][0].take();
        let (found, used) = (main(""), marks(&workshop, &inputs[0])[0]);
        assert_eq!((&found["name"], &found["size"]), (&"main".into(), &4096.into()));
        // The run has no fault, and does not need the words that align frames.
        let bound = complete_bytes(&found);
        assert!(used > 1000 && (used..=used + 96).contains(&bound), "a bound of {bound}, where {used} are used");

        assert_eq!(complete_bytes(&main("priorities = { on_low = 3, on_shared = [2, 1] }")), bound);
        let one_level = complete_bytes(&main("priorities = { on_low = 1, on_shared = 1 }"));
        assert!(one_level < bound - 400, "{one_level}");

        let status = |flags: &str, settings: &str| stack(&workshop, &inputs, flags, settings).status.code().unwrap();
        let limit = |bytes| format!("limits.main = {bytes}");
        assert_eq!([status("", ""), status("", &limit(bound)), status("", &limit(bound - 1))], [0, 0, 1]);
        assert_eq!([status("--limit 100", ""), status("--root on_low", "limits.on_low = 90")], [1, 1]);
    });
}

#[test]
fn tasks_meet_their_bounds() {
    let builds = [
        (Compiler::Gcc, "-O0 -DTASKS=128"),
        (Compiler::Gcc, "-O2 -DTASKS=128"),
        (Compiler::Clang, "-Oz -DTASKS=128"),
        (Compiler::Ours, "-Os -DTASKS -DTABLE"),
    ];
    check_all(&builds, |&(compiler, flags)| {
        let workshop = Workshop::new(CORTEX_M4F);
        let inputs = firmware(&workshop, compiler, flags);
        let (report, marks) = (report(&workshop, &inputs, "", ""), marks(&workshop, &inputs[0]));
        assert_eq!((report["stacks"].as_array().unwrap().len(), marks.len()), (4, 4), "{report}");
        let sizes = [512, 512, if flags.contains("TABLE") { 512 } else { 256 }, 4096];
        for ((name, size), used) in ["counts", "measures", "waits", "main"].into_iter().zip(sizes).zip(marks) {
            let bound = complete_bytes(named(&report, name));
            assert_eq!(named(&report, name)["size"], size);
            assert!(used <= bound && (bound <= used + 16 || name == "main"), "{name}: {bound} for {used}");
        }
    });
}

#[test]
fn a_task_that_is_too_small_or_unknown_fails() {
    let workshop = Workshop::new(CORTEX_M4F);
    let small = stack(&workshop, &firmware(&workshop, Compiler::Gcc, "-O2 -DTASKS=90"), "", "");
    assert!(
        small.status.code() == Some(1) && String::from_utf8(small.stdout).unwrap().contains("measures (may overflow)")
    );

    let table = firmware(&workshop, Compiler::Gcc, "-O2 -DTASKS -DTABLE");
    assert_eq!(outcome(named(&report(&workshop, &table, "", ""), "(unknown tasks)")), "task");
    let status = |settings| stack(&workshop, &table, "", settings).status.code().unwrap();
    assert_eq!(
        [status(""), status("tasks.measures = 512"), status("tasks.measures = 400"), status("tasks.mesures = 1")],
        [1, 0, 1, 2]
    );
}

/// `entry` is the reset handler.
fn with_vectors(workshop: &Workshop, cpu: &str, body: &str, handlers: &str) -> [PathBuf; 1] {
    let table =
        format!(".section .vectors, \"a\"; .balign 4; .word 0x20001000, entry; .fill 14, 4, 0; .word {handlers}");
    [image_of(workshop, cpu, &format!("{body}\n.ltorg; {table}"))]
}

#[test]
fn each_kernel_is_described() {
    let start = "push {r4, lr}; blx r0; pop {r4, pc}";
    let constant =
        |name, words| format!(".data; .type {name}, %object; {name}: .word {words}; .size {name}, . - {name}; .text");
    let own = "[[stack.kernel]]\nname = 'own'\ncontext = 32\ncreators = [{ function = 'spawn', entry = 1, size = 0, unit = 8 }]";
    // What prepares the arguments, the creator, the rest of the kernel, and the bytes beside `deep` and a frame.
    let cases = [
        ("ldr r0, =deep; movs r2, #100", "xTaskCreateStatic", String::new(), 44),
        ("ldr r3, =deep; movw r2, #400", "z_impl_k_thread_create", format!("function z_thread_entry; {start}"), 8),
        ("", "z_thread_entry", constant("_k_thread_data_one", "0, 0, 400, deep"), 0),
        (
            "ldr r2, =deep; movw r0, #400; sub sp, #8; str r0, [sp, #4]",
            "_txe_thread_create",
            format!("function _tx_thread_shell_entry; {start}"),
            56,
        ),
        ("ldr r0, =deep; movw r1, #400; sub sp, #40; str r1, [sp, #20]; mov r2, sp", "osThreadNew", String::new(), 44),
        ("ldr r1, =deep; movs r0, #50", "spawn", String::new(), 32),
    ];
    let workshop = Workshop::new(CORTEX_M3);
    check_all(&cases, |(arguments, creator, rest, beside)| {
        let body = format!("{arguments}; bl {creator}; b .; .globl {creator}; function {creator}; bx lr; {rest}");
        let report = report(&workshop, &with_vectors(&workshop, "cortex-m3", &body, "0"), "", own);
        assert_eq!(
            (complete_bytes(named(&report, "deep")), &named(&report, "deep")["size"]),
            (236 + beside, &400.into())
        );
    });
}

#[test]
fn the_idle_task_is_found_in_an_unoptimised_kernel() {
    let workshop = Workshop::new(CORTEX_M3);
    let source = "void xTaskCreateStatic(void (*entry)(void), char *name, int size) {}  void lend(int *size) {}
        static void idle(void) { for (;;); }
        static void CREATOR(void) { void (*entry)(void) = idle; int size; lend(&size); xTaskCreateStatic(entry, 0, size); }
        void reset(void) { CREATOR(); for (;;); } void *const vectors[] = {(void *)0x20002000, reset};";
    for (creator, task) in [("prvCreateIdleTasks", "idle"), ("other", "(unknown tasks)")] {
        let mut gcc = command("arm-none-eabi-gcc -mcpu=cortex-m3 -O0 -nostdlib -e reset");
        let image =
            workshop.make(&mut gcc, &[workshop.write("idle.c", source)], &format!("-DCREATOR={creator}"), "elf");
        assert_eq!(named(&report(&workshop, &[image], "", ""), task)["complete"], task == "idle");
    }
}

#[test]
fn the_nearest_limit_in_its_bank_ends_the_main_stack() {
    let workshop = Workshop::new(CORTEX_M3);
    let source = "void reset(void) { for (;;); } void *const vectors[] = {(void *)0x20002000, reset};";
    let size_with = |limits| {
        let mut gcc = command("arm-none-eabi-gcc -mcpu=cortex-m3 -nostdlib -e reset");
        let image = workshop.make(&mut gcc, &[workshop.write("limits.c", source)], limits, "elf");
        report(&workshop, &[image], "", "")["stacks"][0]["size"].as_u64()
    };
    assert_eq!(size_with("-Wl,--defsym=__StackLimit=0x20000000,--defsym=__StackBottom=0x20001800"), Some(2048));
    assert_eq!(size_with("-Wl,--defsym=_stack_end=0x10000400"), None);
}

#[test]
fn handlers_are_counted_as_the_processor_allows() {
    let workshop = Workshop::new(CORTEX_M3);
    let main = |cpu, body, handlers, settings| {
        outcome(&report(&workshop, &with_vectors(&workshop, cpu, body, handlers), "", settings)["stacks"][0])
    };
    let (busy, six) =
        ("b .; function busy; push {r4, lr}; str r0, [r1]; pop {r4, pc}", "busy, busy, busy, busy, busy, busy");
    assert_eq!([main("cortex-m3", busy, six, ""), main("cortex-m0", busy, six, "")], ["264", "176"]);
    assert_eq!(main("cortex-m3", "ldr r0, =0x20001000; mov sp, r0; b deep", "0", ""), "200");

    assert_eq!(main("cortex-m3", "b .", "0x1fff0001", ""), "outside");

    let moves = "ldr r0, =0xe000ed08; ldr r1, =0x20000000; str r1, [r0]; b .";
    assert_eq!(
        [main("cortex-m3", moves, "0", ""), main("cortex-m3", moves, "0", "handlers = ['deep']")],
        ["vectors", "236"]
    );
}
