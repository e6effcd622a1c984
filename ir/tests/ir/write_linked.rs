//! A linked or internalised program, written as one file.

use attributor_ir::{Attr, AttrEdits, AttrPosition, Module};

use crate::support::{SAMPLES, check_lines, digest, id, on_threads, output_of, parse, run, written};

fn link(files: &[&str]) -> Module {
    Module::link(files.iter().zip('a'..).map(|(&text, name)| Module::parse_named(name, text).unwrap())).unwrap()
}

/// The program's text, once LLVM has accepted it without a word.
#[track_caller]
fn checked(program: &Module) -> String {
    let text = written(program, &AttrEdits::new());
    let output = crate::support::attempt("llvm-as-22 --disable-output", &text);
    assert!(output.status.success() && output.stderr.is_empty(), "{}\n{text}", String::from_utf8_lossy(&output.stderr));
    text
}

#[track_caller]
fn check_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in\n{text}"));
}

#[test]
fn the_text_says_what_the_tables_do() {
    for sample in SAMPLES {
        let program = link(&["@first = global i8 0", sample]);
        let defined: Vec<_> = program.globals().filter(|&id| program[id].is_defined_here()).collect();
        let last = program[defined[defined.len() - 1]].name.as_bytes().to_vec();
        let check = |program: &Module| {
            check_lines(&digest(&parse(checked(program))), &digest(program).replace("%\\\"0\\\"", "%anon"));
        };
        check(&program);
        check(&program.internalize([last]).unwrap());
    }
}

#[test]
fn names_that_two_files_use_are_told_apart() {
    let file = |field: &str, name: &str| {
        format!(
            "%same = type {{ i8 }}  %t = type {{ {field} }}  %0 = type {{ %t }}  $own = comdat nodeduplicate
            @0 = private constant %0 zeroinitializer, comdat($own)
            define internal void @helper(ptr byref({{ %same, %t }}) %0) #0 {{ ret void }}
            define %0 @{name}(ptr %t) !note !0 {{
              %1 = load %0, ptr @0
              %2 = getelementptr %t, ptr %t, i32 1
              call void @helper(ptr byref({{ %same, %t }}) %t)
              ret %0 %1
            }}
            attributes #0 = {{ \"of\"=\"{name}\" }}
            !list = !{{!0}}
            !0 = !{{ptr @helper, %t zeroinitializer}}"
        )
    };
    let text = checked(&link(&[&file("i16", "a"), &file("i64", "b")]));
    assert_eq!(text.matches("%same = type").count(), 1);
    check_has(
        &text,
        &[
            "%t.1 = type { i64 }\n%anon.1 = type { %t.1 }",
            "@1 = private constant %anon.1 zeroinitializer, comdat($own.1)",
            "define internal void @helper.1(ptr byref({ %same, %t.1 }) %0) #1 {",
            "define %anon.1 @b(ptr %t) !note !1 {",
            "%1 = load %anon.1, ptr @1",
            "%2 = getelementptr %t.1, ptr %t, i32 1",
            "attributes #1 = { \"of\"=\"b\" }",
            "!list = !{!0, !1}",
            "!1 = !{ptr @helper.1, %t.1 zeroinitializer}",
        ],
    );
}

#[test]
fn what_linking_changes_is_written() {
    let ctors = |name| {
        format!(
            "@llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 1, ptr @{name}, ptr null }}]"
        )
    };
    let first = "@shared = common global i8 0  @table = external unnamed_addr constant i8, align 8
        define void @f() unnamed_addr { ret void }
        declare !odd\\95 !{} !plain !0 void @outside() nocallback  !0 = !{}  declare void @llvm.trap() #0  declare void @llvm.lifetime.start.p0(i64, ptr)
        attributes #0 = { nocallback }\n";
    let second = "@shared = common global i8 0, align 4  @table = external hidden global i8, align 2
        @alias = alias void (), ptr @f
        define weak void @f() { %p = alloca i8  call void @llvm.lifetime.start.p0(ptr %p)  ret void }\n";
    let text = checked(&link(&[&(first.to_owned() + &ctors("f")), &(second.to_owned() + &ctors("alias"))]));
    check_has(
        &text,
        &[
            "@shared = common global i8 0, align 4\n",
            "@table = external hidden global i8, align 2\n",
            "define void @f() {",
            "@alias = alias void (), ptr @f.1",
            "define private void @f.1()",
            "declare !odd\\95 !{} !plain !0 void @outside() \n",
            "declare void @llvm.trap() #0",
            "attributes #0 = { nocallback }",
            "[{ i32, ptr, ptr } { i32 1, ptr @f, ptr null }, { i32, ptr, ptr } { i32 1, ptr @alias,",
        ],
    );
}

#[test]
fn metadata_forgets_what_was_dropped_and_edits_find_their_functions() {
    let text = "$kept = comdat any  @gone = global i8 0
        define void @unused() { ret void }
        define linkonce_odr hidden void @kept() comdat { ret void }
        define void @main() { call void @kept() ret void }
        !list = !{!0}  !0 = !{ptr @gone, ptr @kept, ptr getelementptr (i8, ptr @gone, i32 1)}";
    let program = parse(text).internalize(["main"]).unwrap();
    check_has(
        &checked(&program),
        &["define internal void @kept() {", "!{null, ptr @kept, ptr getelementptr (i8, ptr poison,"],
    );
    let mut edits = AttrEdits::new();
    edits.at(id(&program, "main"), AttrPosition::Function).insert(Attr::NoUnwind);
    check_has(&written(&program, &edits), &["define void @main() #0 {", "attributes #0 = { nounwind }"]);
}

#[test]
fn module_flags_merge_as_each_asks() {
    let file = |flags: &[(u32, &str, &str)]| {
        let flag = |(index, (how, key, value))| {
            format!("!llvm.module.flags = !{{!{index}}} !{index} = !{{i32 {how}, !\"{key}\", {value}}}\n")
        };
        flags.iter().copied().enumerate().map(flag).collect::<String>()
    };
    let first = file(&[
        (1, "same", "i32 4"),
        (7, "most", "i32 1"),
        (8, "least", "i32 1"),
        (8, "lone", "i32 1"),
        (5, "all", "!{!\"a\"}"),
    ]);
    let second = file(&[(1, "same", "i32 4"), (7, "most", "i32 2"), (8, "least", "i32 2"), (5, "all", "!{!\"b\"}")]);
    let text = checked(&link(&[&first, &second]));
    let module = parse(&*text);
    assert_eq!(["same", "most", "least", "lone"].map(|key| module.module_flag(key)), [Some(4), Some(2), Some(1), None]);
    check_has(&text, &["!{i32 5, !\"all\", !{!\"a\", !\"b\"}}"]);

    let mut out = Vec::new();
    let error = link(&[&first, &file(&[(1, "same", "i32 2")])]).write(&AttrEdits::new(), &mut out).unwrap_err();
    assert_eq!((&*error.to_string(), out.len()), ("a and b differ in the module flag `same`", 0));
}

#[test]
fn a_cpp_program_still_runs() {
    let shared = "extern \"C\" int printf(const char *, ...); inline int next() { static int count; return ++count; }";
    let first = "namespace { struct S { char c; S() { printf(\"a%d \", next()); } } s; }
        int thrower(); int main() { try { thrower(); } catch (int n) { printf(\"caught %d\", n); } }";
    let second = "namespace { struct S { long l[2] = {1, 2}; S() { printf(\"b%d \", next()); } } s; }
        int unused() { return 0; } int thrower() { throw int(s.l[1] + next()); }";
    let compile = |(release, source)| {
        output_of(&format!("clang-{release} -xc++ -g -c -flto - -o -"), &format!("{shared} {source}"))
    };
    let files = [(19, first), (22, second)].map(compile);
    let program = || Module::link(files.iter().map(|file| parse(&**file))).unwrap();
    for program in [program(), program().internalize(["main"]).unwrap()] {
        let text = checked(&program);
        assert_eq!(on_threads(1, || written(&program, &AttrEdits::new())), text);
        assert_eq!(run("lli-22", &text), "a1 b2 caught 5");
    }
}

#[test]
fn each_files_assembly_starts_afresh() {
    let file = |triple, line| format!("target triple = \"{triple}-none-eabi\" module asm \"{line}\"");
    let program = link(&[&file("armv7a", ".data"), &file("thumbv7a", "it eq"), &file("armv7a", "nop")]);
    let expected = ".data\n.text\n.syntax unified\n.thumb\nit eq\n.text\n.syntax unified\n.arm\nnop\n";
    assert_eq!(String::from_utf8_lossy(program.asm()), expected);
    assert_eq!(parse(written(&program, &AttrEdits::new())).asm(), program.asm());
}

#[test]
fn later_changes_are_written_or_refused() {
    let module = || parse("module asm \"nop\" define void @f() { ret void }");
    check_has(&checked(&module().weaken(|_| true)), &["module asm \"nop\"", "define weak"]);
    assert!(module().withdraw(|_| true).unwrap().write(&AttrEdits::new(), Vec::new()).is_err());
}
