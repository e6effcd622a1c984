//! What firmware relies on: handlers, special registers, hardening, its own run-time helpers, and closed programs.

use crate::support::*;

/// What the C program prints, whether we write an object or assembly.
fn output_of(machine: Machine, source: &str, clang_flags: &str, flags: &str) -> String {
    let workshop = Workshop::new(machine);
    let ir = workshop.clang(&workshop.write("main.c", &format!("#include <stdio.h>\n{source}")), clang_flags);
    let [direct, assembled] = workshop.both_objects(&ir, flags).map(|object| workshop.link_and_run(&[object]));
    assert_eq!(direct, assembled);
    direct
}

fn assembly_of(machine: Machine, source: &str, clang_flags: &str) -> String {
    let workshop = Workshop::new(machine);
    read(workshop.compile_to_assembly(&workshop.clang(&workshop.write("main.c", source), clang_flags), ""))
}

#[test]
fn an_overrun_reaches_the_canary_first() {
    for flags in ["-O2 -fstack-protector-strong", "-O0 -fstack-protector", "-Os -fstack-protector-all"] {
        assert_eq!(output_of(CORTEX_M3, &read(fixture("inputs/canary.c")), flags, ""), "intended\nt\ncaught\n");
    }
}

#[test]
fn an_exception_handler_keeps_the_whole_fpu_and_knows_its_return_address() {
    let workshop = Workshop::new(Machine { clang: "--target=armv7a-none-eabihf -mcpu=cortex-a15", ..A32 });
    let start = workshop.gcc(&fixture("inputs/handler_start.s"), "");
    for flags in ["-O2 -marm", "-Os -mthumb", "-O0 -mthumb -fno-omit-frame-pointer"] {
        for handlers in workshop.both_objects(&workshop.clang(&fixture("inputs/handler.c"), flags), "") {
            let image =
                workshop.make(&mut command("arm-none-eabi-ld -Ttext=0x40100000"), &[&start, &handlers], "", "elf");
            let board = "qemu-system-arm -M virt -cpu cortex-a15 -display none -nic none -semihosting -kernel";
            stdout(command(&format!("timeout 20 {board}")).arg(image));
        }
    }
}

#[test]
fn frame_records_chain_with_those_of_llc() {
    let source = r#"
        void *outer(void *(*)(void));
        __attribute__((noinline)) void *walk(void) {
          __asm__ volatile("" ::: "r8", "r10");
        #ifdef __thumb__
          __asm__ volatile("mov r11, #0" ::: "r11");
        #endif
          return __builtin_frame_address(2);
        }
        int main(void) { return outer(walk) != __builtin_frame_address(0); }"#;
    let other = "void *outer(void *(*inner)(void)) { void *volatile found = inner(); return found; }";
    for machine in [A32, THUMB] {
        let workshop = Workshop::new(machine);
        let [ours, theirs] =
            [source, other].map(|text| workshop.clang(&workshop.write("a.c", text), "-O2 -fno-omit-frame-pointer"));
        workshop.link_and_run(&[workshop.compile(&ours, ""), workshop.llc(&theirs, "")]);
    }
}

#[test]
fn registers_can_be_read_and_written_by_name() {
    let source = r#"
        #include <arm_acle.h>
        register unsigned stack_pointer __asm__("sp");
        int main(void) {
          volatile int local;
          __arm_wsr("BASEPRI", 0x40);
          __arm_wsr("fpscr", 0x400000);
          printf("%x %x %d\n", __arm_rsr("basepri"), __arm_rsr("fpscr"), (unsigned)&local - stack_pointer < 64);
        }"#;
    assert_eq!(output_of(CORTEX_M4F, source, "-Os", ""), "40 400000 1\n");
    let source = r#"
        #include <arm_acle.h>
        int main(void) {
          __arm_wsr("cp15:0:c13:c0:2", 77);
          printf("%d %x\n", __arm_rsr("cp15:0:c13:c0:2"), __arm_rsr("cpsr") & 15);
        }
        void set_table(unsigned long long base) { __arm_wsr64("cp15:0:c2", base); }"#;
    assert_eq!(output_of(A32, source, "-O2", ""), "77 0\n");
}

#[test]
fn assembly_may_clobber_registers_that_the_processor_lacks() {
    let workshop = Workshop::new(CORTEX_M3);
    for triple in ["thumbv6m-none-eabi", "thumbv7m-none-eabi"] {
        let body = r#"define void @f() { call void asm sideeffect "", "~{d12}"()  ret void }"#;
        let ir = workshop.write("a.ll", &format!("target triple = \"{triple}\"\n{body}"));
        assert!(!read(workshop.compile_to_assembly(&ir, "")).contains("vpush"));
    }
}

#[test]
fn assembly_may_use_all_that_its_processor_or_function_has() {
    let workshop = Workshop::new(A32);
    let compiles = |source, clang_flags, flags| {
        let ir = workshop.clang(&workshop.write("a.c", source), clang_flags);
        workshop
            .compiler()
            .arg(ir)
            .args(str::split_whitespace(flags))
            .arg("-o")
            .arg(workshop.path("a.o"))
            .output()
            .unwrap()
            .status
            .success()
    };
    let system = r#"void f(void) { __asm__("smc #0; hvc #0; pldw [r0]"); }"#;
    assert!(compiles(system, "-mcpu=cortex-a7", "") && compiles(system, "", "--cpu cortex-a15"));
    assert!(!compiles(system, "-mcpu=cortex-a8", ""));
    let dividing =
        r#"void plain(void) {} __attribute__((target("hwdiv-arm"))) void f(void) { __asm__("sdiv r0, r0, r0"); }"#;
    assert!(compiles(dividing, "", ""));
}

#[test]
fn traps_call_the_chosen_function() {
    let handler = "#include <stdlib.h>\nvoid on_trap(void) { puts(\"trapped\"); exit(0); }";
    let main = "volatile int most = 0x7fffffff; int main(void) { if (most + 1) __builtin_trap(); }";
    for flags in ["-O2 -fwrapv", "-O2 -ftrapv"] {
        let flags = format!("{flags} -ftrap-function=on_trap");
        assert_eq!(output_of(THUMB, &format!("{handler}\n{main}"), &flags, "--whole-program"), "trapped\n");
    }
    let workshop = Workshop::new(THUMB);
    let handler = workshop.gcc(&workshop.write("handler.c", handler), "");
    for object in workshop.both_objects(&workshop.clang(&workshop.write("main.c", main), "-ftrap-function=on_trap"), "")
    {
        assert_eq!(workshop.link_and_run(&[&object, &handler]), "trapped\n");
    }
}

#[test]
fn long_calls_need_no_branch_to_reach() {
    let source = r#"
        int printf(const char *, ...);
        volatile long long n = 84;
        __attribute__((noinline, section(".text.far"))) int say(int x) { return printf("%d\n", x); }
        int main(void) { say(n / (n - 82)); }"#;
    for machine in [A32, THUMB_PIE] {
        assert_eq!(output_of(machine, source, "-O2 -mlong-calls", ""), "42\n");
        let assembly = assembly_of(machine, source, "-O2 -mlong-calls");
        assert!(!assembly.contains("\tbl\t") && !assembly.contains("\tb\tprintf"), "{assembly}");
    }
}

#[test]
fn jump_tables_and_the_thread_register_are_used_only_if_allowed() {
    let cases: String = (0..9).map(|number| format!("case {number}: g({}); break;", number * number)).collect();
    let source = format!("void g(int); __thread int t; void f(void) {{ switch (t) {{ {cases} }} t = 0; }}");
    let uses = |flags| ["\ttbb", "\tmrc"].map(|word| assembly_of(THUMB, &source, flags).contains(word));
    assert_eq!((uses("-O0 -mtp=cp15"), uses("-O0 -fno-jump-tables -mtp=soft")), ([true; 2], [false; 2]));
}

#[test]
fn a_call_through_a_pointer_of_the_wrong_type_is_caught() {
    let source = r#"
        #include <stdlib.h>
        void caught(void) { puts("caught"); exit(0); }
        __attribute__((aligned(32))) int twice(int x) { return 2 * x; }
        void *volatile pointer = twice;
        int main(void) { printf("%d\n", ((int (*)(int))pointer)(4)); return ((int (*)(void))pointer)() | 1; }"#;
    for machine in [A32, THUMB] {
        let flags = "-O1 -fsanitize=function -fsanitize-trap=function -ftrap-function=caught";
        assert_eq!(output_of(machine, source, flags, ""), "8\ncaught\n");
    }
}

#[test]
fn nothing_is_assumed_of_the_programs_own_helpers() {
    let source = r#"
        volatile int size = 10;
        __attribute__((weak)) void *memcpy(void *to, const void *from, size_t size) {
          while (size--) ((volatile char *)to)[size] = ((const char *)from)[size];
          return to;
        }
        void __aeabi_memcpy(void *to, const void *from, size_t size) { __builtin_memcpy(to, from, size); }
        __attribute__((noinline)) char *copy(char *to, int size) { __builtin_memcpy(to, "forty-two", size); return to + 6; }
        int main(void) { char text[10]; puts(copy(text, size)); }"#;
    assert_eq!(output_of(CORTEX_M3, source, "-O2", "--whole-program"), "two\n");

    let workshop = Workshop::new(A32);
    let module = "@count = global i32 0
        @divisor = global i32 7
        define i32 @__aeabi_uidiv(i32 %a, i32 %b) { store i32 %b, ptr @count  ret i32 0 }
        define internal i32 @share(i32 %a, i32 %b) { %each = udiv i32 %a, %b  ret i32 %each }
        define i32 @main() {
          %before = load i32, ptr @count
          %divisor = load volatile i32, ptr @divisor
          %each = call i32 @share(i32 %before, i32 %divisor)
          %after = load i32, ptr @count
          %sum = add i32 %after, %each
          %status = sub i32 %sum, 7
          ret i32 %status
        }";
    let object =
        workshop.compile(&workshop.write("own.ll", module), &format!("--whole-program {}", workshop.target_flag()));
    workshop.run(&workshop.link(&[object], "-Wl,--allow-multiple-definition"));
}

#[test]
fn a_name_that_a_whole_program_hides_cannot_be_used_unnoticed() {
    let workshop = Workshop::new(CORTEX_M3);
    let natives = [
        "__attribute__((weak)) void Timer_Handler(void) {} void (*vectors[])(void) = {Timer_Handler};",
        "void Timer_Handler(void); void (*vectors[])(void) = {Timer_Handler};",
        "__attribute__((weak)) void Timer_Handler(void); void (*vectors[])(void) = {Timer_Handler};",
    ];
    let natives = natives.map(|source| workshop.gcc(&workshop.write("native.c", source), ""));
    let program = "volatile int ticks; __attribute__((noinline)) void Timer_Handler(void) { ticks++; }";
    for main in ["int main(void) {}", r#"int main(void) { __asm__("nop"); Timer_Handler(); }"#] {
        let ir = workshop.clang(&workshop.write("main.c", &format!("{program} {main}")), "-Os");
        let [hiding, keeping] =
            ["--whole-program", "--whole-program --keep *_Handler"].map(|flags| workshop.both_objects(&ir, flags));
        for (linker, native) in ["arm-none-eabi-ld", "ld.lld-22"]
            .iter()
            .flat_map(|linker| natives.iter().map(move |native| (linker, native)))
        {
            let link = |object| {
                command(linker)
                    .args([native, object])
                    .args(["-e", "main", "-o"])
                    .arg(workshop.path("a.elf"))
                    .output()
                    .unwrap()
            };
            for failure in hiding.iter().map(link) {
                assert!(
                    !failure.status.success() && String::from_utf8_lossy(&failure.stderr).contains("Timer_Handler")
                );
            }
            assert!(keeping.iter().all(|object| link(object).status.success()));
        }
        for object in [&hiding[0], &workshop.compile(&ir, "--whole-program --assembler llvm-mc-22")] {
            let symbols = stdout(command("llvm-nm-22").arg(object));
            assert_eq!(symbols.contains(" t Timer_Handler\n"), main.contains("Timer"), "{symbols}");
        }
    }
}
