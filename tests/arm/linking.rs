//! Symbols, sections and relocations, through both linkers and in both output formats.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

/// The flags that make GCC use GNU ld, and those for lld.
fn linkers(workshop: &Workshop) -> [String; 2] {
    symlink("/usr/bin/ld.lld-22", workshop.folder().join("ld.lld")).unwrap();
    ["".into(), format!("-B{} -fuse-ld=lld", workshop.folder().display())]
}

#[test]
fn a_shared_library_lets_the_program_replace_its_symbols() {
    let lines = "7 10 20 5 -1\n130 2 41 8\n7 10 20 5 -1\n131 4 41 9\n7 10 20 5 -1\n30 2 40 8\n1 4\nlibrary ends\n";
    for machine in [PIE, THUMB_PIE] {
        let workshop = Workshop::new(machine);
        let library = workshop.clang(&fixture("inputs/library.c"), "-O2 -fPIC");
        let program = workshop.compile(&workshop.clang(&fixture("inputs/program.c"), "-O2"), "");
        for (library, linker) in workshop.both_objects(&library, "").iter().zip(linkers(&workshop)) {
            let library = workshop.link(&[library], &format!("-shared -Wl,-z,text,--fatal-warnings {linker}"));
            assert_eq!(workshop.run(&workshop.link(&[&program, &library], &linker)), lines);
        }
    }
}

#[test]
fn aliases_sections_constructors_and_initialisers() {
    let expected = "101\n200\ndefault\n2 3 2 1\n0 0 0\na 2 -5 5 70000 0.1 tail\nb 4 1099511627776 0 0 0 tail\n\
                    42 4 4 14\n10 20 30\nguarded\nend\n";
    for (machine, flags) in [(A32, ""), (THUMB_PIE, ""), (THUMB, "--function-sections --data-sections")] {
        let workshop = Workshop::new(machine);
        let ir = workshop.clang(&fixture("inputs/symbols.c"), "-O1 -fstack-protector-all");
        let linkers = linkers(&workshop);
        for object in workshop.both_objects(&ir, flags) {
            // lld cannot link Debian's static C library, which uses an obsolete relocation.
            for linker in &linkers[..if machine.link.is_empty() { 2 } else { 1 }] {
                assert_eq!(workshop.run(&workshop.link(&[&object], &format!("-Wl,--gc-sections {linker}"))), expected);
            }
        }
    }
}

#[test]
fn unusual_initialisers_and_names() {
    let expected = "0000090d .\nfffefffe 0000fffe .\n00fffffe 00000000 31c0f52e 5343a069 3f240c47 5f36df8a fffffffc \
                    00000000 00003e00 00000000 00000000 00000000 00000001 00000000 00000000 3fff0000 .\n\
                    00000009 .\n00000018 .\n00000005 .\n00636261 .\n00000009 .\n";
    let workshop = Workshop::new(THUMB);
    let show = workshop.gcc(&fixture("inputs/show.c"), "");
    for object in workshop.both_objects(&fixture("inputs/data.ll"), &workshop.target_flag()) {
        assert_eq!(workshop.link_and_run(&[&object, &show]), expected);
    }
}

#[test]
fn a_vector_table_finds_an_interrupt_handler() {
    for machine in [CORTEX_M3, CORTEX_M4F] {
        let workshop = Workshop::new(machine);
        let ir = workshop.clang(&fixture("inputs/interrupt.c"), "-Os");
        for flags in ["", "--whole-program --keep arm_svc_isr"] {
            assert_eq!(workshop.link_and_run(&[workshop.compile(&ir, flags)]), "338350 0\n");
        }
    }
}

#[test]
fn the_linker_keeps_one_of_each_comdat() {
    let workshop = Workshop::new(THUMB_PIE);
    let [main, other] = ["-O1 -DMAIN", "-O0"].map(|flags| workshop.clang(&fixture("inputs/comdats.cpp"), flags));
    let ([main, assembled_main], other) = (workshop.both_objects(&main, ""), workshop.compile(&other, ""));
    for linker in linkers(&workshop) {
        for objects in [[&main, &other], [&other, &assembled_main]] {
            assert_eq!(workshop.run(&workshop.link(&objects, &format!("-lstdc++ {linker}"))), "made\n7 12 10\n");
        }
    }
}

#[test]
fn own_sections_let_the_linker_drop_what_is_unused() {
    let workshop = Workshop::new(PIE);
    let source = "int unused_data[9] = {1}; int unused_code(void) { return unused_data[0]; } int main(void) {}";
    let ir = workshop.clang(&workshop.write("unused.c", source), "-O1");
    let kept = |flags| {
        let symbols =
            stdout(command("llvm-nm-22").arg(workshop.link(&[workshop.compile(&ir, flags)], "-Wl,--gc-sections")));
        ["unused_code", "unused_data"].map(|name| symbols.contains(name))
    };
    assert_eq!(kept(""), [true, true]);
    assert_eq!(kept("--function-sections --data-sections"), [false, false]);
}

#[test]
fn a_pragma_chooses_a_section_for_each_kind_of_contents() {
    let workshop = Workshop::new(PIE);
    let source = "#pragma clang section bss=\"B\" data=\"D\" rodata=\"R\" relro=\"P\" text=\"T\"
                  int b, d = 1; const int r = 2; int *const p = &b; void t(void) {}";
    for object in workshop.both_objects(&workshop.clang(&workshop.write("pragma.c", source), "-O1"), "") {
        let table = stdout(command("llvm-nm-22 --format=sysv --extern-only --defined-only").arg(object));
        let places: Vec<_> = table.lines().filter_map(|row| Some(row.rsplit_once('|')?.1)).collect();
        assert_eq!(places, ["B", "D", "P", "R", "T"]);
    }
}

#[test]
fn more_sections_than_a_symbol_can_number() {
    let workshop = Workshop::new(THUMB);
    let mut text: String = (0..66_000).map(|number| format!("@v{number} = global i32 {number}\n")).collect();
    text += "define i32 @main() {\n %last = load volatile i32, ptr @v65999\n %status = sub i32 %last, 65999\n ret i32 %status\n}";
    let object =
        workshop.compile(&workshop.write("many.ll", &text), &format!("--data-sections {}", workshop.target_flag()));
    assert_eq!(workshop.link_and_run(&[object]), "");
}

#[test]
fn build_attributes_describe_the_processor() {
    let expected = [
        (A32, "CPU_arch: v7|Application|FP_arch: VFPv3-D16|VFP registers"),
        (CORTEX_A7, "FP_arch: VFPv4|NEONv1 with Fused-MAC|DIV_use: Allowed in v7-A"),
        (CORTEX_M3, "CPU_arch: v7|Microcontroller|enum_size: small"),
        (CORTEX_M4F, "CPU_arch: v7E-M|FP_arch: VFPv4-D16|HardFP_use: SP only|VFP registers"),
        (CORTEX_M33, "CPU_arch: v8-M.mainline|FPv5/FP-D16|DSP_extension: Allowed"),
    ];
    for (machine, phrases) in expected {
        let workshop = Workshop::new(machine);
        let ir = workshop.clang(&workshop.write("square.c", "float square(float x) { return x * x; }"), "-O1");
        for object in workshop.both_objects(&ir, "") {
            let attributes = stdout(command("arm-linux-gnueabihf-readelf -A").arg(object));
            assert!(phrases.split('|').all(|phrase| attributes.contains(phrase)), "{attributes}");
            assert_eq!(attributes.contains("VFP"), machine.triple.ends_with("hf"));
        }
    }
}

#[test]
fn only_a_module_with_assembly_needs_an_assembler() {
    let workshop = Workshop::new(THUMB);
    let without_tools = |source| {
        let (ir, object) = (workshop.clang(&workshop.write("main.c", source), "-O1"), workshop.path("main.o"));
        let output = workshop.compiler().arg(ir).arg("-o").arg(&object).env("PATH", "").output().unwrap();
        (fs::exists(object).unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(without_tools(r#"int main(void) { __asm__ volatile("" ::: "memory"); }"#), (true, "".into()));

    let source =
        r#"__asm__(".globl zero\n.thumb_func\nzero: movs r0, #0\nbx lr"); int zero(); int main() { return zero(); }"#;
    let (is_written, message) = without_tools(source);
    assert!(!is_written && message.contains("arm-linux-gnueabihf-as"), "{message}");
    let ir = workshop.clang(&workshop.write("main.c", source), "-O1");
    assert_eq!(workshop.link_and_run(&[workshop.compile(&ir, "")]), "");
}
