//! What the `compile` command writes, and what it says when it cannot.

use crate::support::*;

const HEADER: &str = "target triple = \"thumbv7a-linux-gnueabihf\"\n";

/// The message for a module that must be refused, with status 2 and no file.
fn refusal(text: &str, flags: &str) -> String {
    let workshop = Workshop::new(THUMB);
    let (input, object) = (workshop.write("bad.ll", text), workshop.path("bad.o"));
    let output = workshop.compiler().args(flags.split_whitespace()).arg(input).arg("-o").arg(&object).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), object.exists()), (Some(2), false), "{message}");
    message
}

#[test]
fn what_is_unsupported_is_named_with_its_line() {
    let cases = [
        (
            "define void @f() {\n  call void @llvm.x86.sse2.pause()\n  ret void\n}\ndeclare void @llvm.x86.sse2.pause()",
            "bad.ll:3:|@f|llvm.x86.sse2.pause",
        ),
        ("define void @f() {\n  call void asm \"frobnicate r0\", \"\"()\n  ret void\n}", "bad.ll:2:|@f|frobnicate"),
        ("define void @f(i64 %a) { call void asm \"\", \"{r0},{r1}\"(i64 %a, i32 1) ret void }", "@f|both need r1"),
        ("define void @f() { call { double, float } asm \"\", \"={d0},={s1}\"() ret void }", "@f|both need s1"),
        ("define void @f(i8 %a) { call i8 asm \"\", \"=r,0,0\"(i8 %a, i8 1) ret void }", "@f|both need r0"),
        ("define void @f() \"split-stack\" {\n  ret void\n}", "bad.ll:2:|@f|split-stack"),
        ("@a = global i32 0\n@b = global i16 ptrtoint (ptr @a to i16)", "bad.ll:3:|@b|not supported"),
        ("@a = global i32 1, section \".bss.a\"", "bad.ll:2:|@a|only zeros"),
        ("@a = global [3000000000 x i8] zeroinitializer", "bad.ll:2:|@a|2 GiB"),
        ("@a = global { i8, [2000000000 x i8] } { i8 1, [2000000000 x i8] undef }", "bad.ll:2:|@a|256 MiB"),
        ("$a = comdat largest\n@a = global i32 0, comdat", "bad.ll:3:|@a|comdat"),
    ];
    for (text, phrases) in cases {
        let message = refusal(&format!("{HEADER}{text}\n"), "");
        assert!(phrases.split('|').all(|phrase| message.contains(phrase)), "{message}");
    }
}

#[test]
fn other_targets_are_refused() {
    assert!(refusal("target triple = \"x86_64-unknown-linux-gnu\"", "").contains("x86_64-unknown-linux-gnu"));
    assert!(refusal("@a = global i8 0", "").contains("target triple"));
    assert!(refusal(HEADER, "--cpu arm7tdmi").contains("arm7tdmi"));
    assert!(refusal("target datalayout = \"e-p:64:64\"", "--target armv7a-none-eabi").contains("datalayout"));
}

#[test]
fn a_name_never_becomes_a_directive() {
    let text = format!("{HEADER}@\"a\\0A.word 1\" = global i32 0\n");
    assert!(refusal(&text, "--format assembly").contains("cannot spell"));
    let workshop = Workshop::new(THUMB);
    let symbols = stdout(command("llvm-nm-22").arg(workshop.compile(&workshop.write("name.ll", &text), "")));
    assert!(symbols.contains("a\n.word 1"), "{symbols}");
}

#[test]
fn odd_names_stay_names_in_assembly() {
    let workshop = Workshop::new(THUMB);
    let names = ["a\"; .word 1 @", "back\\slash", "größe", "r0", "1f", "x(GOT)", "/* y"];
    let mut text = HEADER.to_owned();
    for name in names.map(|name| name.replace('\\', "\\5C").replace('"', "\\22")) {
        text += &format!(
            "@\"{name}.data\" = global ptr @\"{name}\", section \"{name}\\0A\"
             define weak ptr @\"{name}\"() {{ call ptr @\"{name}\"() ret ptr @\"{name}.data\" }}\n"
        );
    }
    let module = workshop.write("names.ll", &text);
    let objects = [workshop.compile(&module, ""), workshop.gcc(&workshop.compile_to_assembly(&module, ""), "")];
    let [direct, assembled] = objects.map(|object| stdout(command("llvm-nm-22 -S --defined-only").arg(object)));
    assert_eq!(direct, assembled);
    assert!(names.iter().all(|name| direct.contains(&format!(" W {name}\n"))), "{direct}");
    assert!(refusal(&text, "--format assembly --relocation-model pic").contains("cannot spell this use"));
}

#[test]
fn firmware_needs_the_unwinder_only_weakly() {
    let workshop = Workshop::new(CORTEX_M3);
    let module = workshop.write("unwinds.ll", "declare void @g() define void @f() { call void @g() ret void }");
    let flags = workshop.target_flag();
    for object in [workshop.compile(&module, &flags), workshop.gcc(&workshop.compile_to_assembly(&module, &flags), "")]
    {
        let symbols = stdout(command("llvm-nm-22").arg(object));
        assert!(symbols.contains(" w __aeabi_unwind_cpp_pr0\n"), "{symbols}");
    }
}

#[test]
fn assembly_shows_each_functions_facts_and_mask() {
    let workshop = Workshop::new(THUMB);
    let module = workshop.write("facts.ll", &format!("{HEADER}define i32 @same(i32 %x) {{ ret i32 %x }}"));
    let assembly = read(workshop.compile_to_assembly(&module, ""));
    assert!(assembly.contains("@ facts: nounwind arg0:returned\n@ clobbers: lr\n"), "{assembly}");
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let workshop = Workshop::new(THUMB);
    let clean = workshop.clang(&fixture("cases/inline-asm-operands/subject.c"), "-Os");
    let windows = workshop.write("windows.ll", &format!("\u{feff}{}", read(&clean).trim_end().replace('\n', "\r\n")));
    let [clean, windows] = [clean, windows].map(|module| read(workshop.compile_to_assembly(&module, "")));
    assert_same_lines(&windows, &clean);
}

#[test]
fn arbitrary_ir_compiles_without_a_fault() {
    check_seeds(60, |seed| {
        let workshop = Workshop::new([A32, THUMB_PIE, CORTEX_M3, CORTEX_M4F][seed as usize % 4]);
        let module =
            workshop.write("stress.ll", &stdout(&mut command(&format!("llvm-stress-22 -size 300 -seed {seed}"))));
        assert!(code_bytes(&workshop.compile(&module, &workshop.target_flag())) > 0);
    });
}

#[test]
fn statistics_compare_ipra_on_and_off() {
    let workshop = Workshop::new(THUMB);
    let ir = workshop.clang(&fixture("cases/leaf-live-core/subject.c"), "-Os");
    let output = workshop.compiler().arg(ir).arg("--stats").output().unwrap();
    let table = String::from_utf8(output.stderr).unwrap();
    let row = table.lines().find_map(|line| line.strip_prefix("bytes of code")).unwrap();
    let bytes: Vec<u32> = row.split_whitespace().take(2).map(|cell| cell.parse().unwrap()).collect();
    assert!(bytes[0] < bytes[1], "{table}");
}

#[test]
fn a_linker_can_merge_strings_that_have_sections_of_their_own() {
    let workshop = Workshop::new(THUMB);
    let source = "#include <stdio.h>\nvoid NAME(void) { puts(\"said twice\"); }\n";
    let object = |name: &str, more: &str| {
        let file = workshop.write(&format!("{name}.c"), &(source.replace("NAME", name) + more));
        workshop.compile(&workshop.clang(&file, "-Os"), "--data-sections")
    };
    let objects = [object("one", ""), object("two", "void one(void); int main(void) { one(); two(); }")];
    let program = workshop.link(&objects, "");
    assert_eq!(workshop.run(&program), "said twice\nsaid twice\n");
    assert_eq!(std::fs::read(program).unwrap().windows(10).filter(|text| text == b"said twice").count(), 1);
}
