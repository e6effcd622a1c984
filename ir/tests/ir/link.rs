//! Several modules as one program.

use attributor_ir::*;

use crate::support::{DEBUG, INSTRUCTIONS, body, global, globals_in, id, parse};

fn try_link(files: &[&str]) -> Result<Module, LinkError> {
    Module::link(files.iter().zip('a'..).map(|(&text, name)| Module::parse_named(name, text).unwrap()))
}

fn link(files: &[&str]) -> Module {
    try_link(files).unwrap()
}

/// `name` with the file that it came from.
fn origin(program: &Module, global: GlobalId) -> String {
    format!("{}:{}", program.position(program[global].offset).file, program[global].name)
}

fn origins(program: &Module, globals: impl IntoIterator<Item = GlobalId>) -> String {
    globals.into_iter().map(|global| origin(program, global)).collect::<Vec<_>>().join(" ")
}

fn held_by(program: &Module, name: &str) -> String {
    origins(program, globals_in(program, global(program, name).initializer().unwrap()))
}

#[test]
fn the_firmer_claim_wins_in_either_order() {
    let claims = [
        "extern_weak global i8",
        "external global i8",
        "available_externally global i8 1",
        "linkonce global i8 2",
        "weak global i8 3",
        "common global i8 0",
        "common global i64 0",
        "global i8 4",
    ];
    let files = claims.map(|claim| format!("@g = {claim}"));
    for (weaker, firmer) in (0..files.len()).flat_map(|firmer| (0..firmer).map(move |weaker| (weaker, firmer))) {
        for (order, expected) in [([weaker, firmer], "b:g"), ([firmer, weaker], "a:g")] {
            let program = link(&order.map(|index| &*files[index]));
            assert_eq!(origins(&program, program.globals()), expected, "{order:?}");
        }
    }
    let program = link(&[&files[4], &files[4]]);
    assert_eq!(origins(&program, program.globals()), "a:g");
}

#[test]
fn the_chosen_global_keeps_the_promises_of_the_others() {
    let program = link(&["@g = common unnamed_addr global i64 0, align 8", "@g = common hidden global i8 0, align 64"]);
    let g = global(&program, "g");
    assert_eq!((g.align, g.visibility, g.unnamed_addr), (Align::from_bytes(64), Visibility::Hidden, UnnamedAddr::None));
}

#[test]
fn conflicts_name_both_files() {
    let error = |files| try_link(files).unwrap_err().to_string();
    assert_eq!(
        error(&["@g = weak global i8 0", "@g = global i8 0", "\n define void @g() { ret void }"]),
        "c:2:2: `@g` is defined twice; the other is at b:1:1"
    );
    assert_eq!(
        error(&["@g = external global i8", "@g = thread_local global i8 0"]),
        "b:1:1: `@g` is thread-local in only one of two files; the other is at a:1:1"
    );
    assert_eq!(
        error(&["target triple = \"armv7-linux-gnueabi\"", "target triple = \"armv7-linux-gnueabihf\""]),
        "a and b differ in their `target triple`"
    );
    assert_eq!(
        error(&["target datalayout = \"E\"", "target datalayout = \"e\""]),
        "a and b differ in their `target datalayout`"
    );
    assert_eq!(error(&[]), "there are no modules to link");
    link(&["target triple = \"armv7a-linux-gnueabihf\"", "target triple = \"thumbv7-unknown-linux-gnueabihf\""]);
}

#[test]
fn locals_stay_apart_under_new_names() {
    let program = link(&[
        "@s = internal global i8 0 @first = global ptr @s",
        "@s = private global i8 0 @s.1 = private global i8 0 @second = global ptr @s",
        "@s = global i8 0",
        "@\"\\01s\" = external global i8 @third = global ptr @\"\\01s\"",
    ]);
    assert_eq!(["first", "second", "third"].map(|name| held_by(&program, name)), ["a:s.2", "b:s.3", "c:s"]);
}

#[test]
fn a_local_that_assembly_mentions_keeps_its_name() {
    let pinned = "module asm \".word s\" @s = internal global i8 0 @llvm.used = appending global [1 x ptr] [ptr @s]";
    let program = link(&["@s = internal global i8 0", pinned]);
    assert_eq!(origin(&program, id(&program, "s")), "b:s");
    assert!(try_link(&[pinned, pinned]).unwrap_err().to_string().contains("assembly mentions it"));
}

#[test]
fn a_comdat_comes_whole_from_one_file_with_its_constructor() {
    let file = "$x = comdat any
        @x = linkonce_odr global i8 0, comdat
        @guard = linkonce_odr global i8 0, comdat($x)
        define internal void @init() comdat($x) { ret void }
        define internal void @always() { ret void }
        @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }]
          [{ i32, ptr, ptr } { i32 1, ptr @init, ptr @x }, { i32, ptr, ptr } { i32 1, ptr @always, ptr null }]";
    let program = link(&[file, &file.replace("@guard = linkonce_odr", "@guard = weak_odr")]);
    assert_eq!(origins(&program, program.globals()), "a:x a:guard a:init a:always a:llvm.global_ctors b:always.1");
    assert_eq!(held_by(&program, "llvm.global_ctors"), "a:init a:x a:always b:always.1");
    assert_eq!(program.type_name(global(&program, "llvm.global_ctors").value_type), "[3 x { i32, ptr, ptr }]");

    let largest = |ty| format!("$x = comdat largest @x = global {ty} 0, comdat");
    let program = link(&[&largest("i8"), &largest("i32"), &largest("i16")]);
    assert_eq!(origins(&program, program.globals()), "b:x");
}

#[test]
fn aliases_and_block_addresses_stay_with_a_replaced_body() {
    let strong = "define void @f() { ret void }";
    let weak =
        "define weak void @f() { br label %b b: ret void } @pointer = global ptr getelementptr (i8, ptr @f, i8 1)";
    let program = link(&[&format!("{weak} @alias = alias i8, getelementptr (i8, ptr @f, i8 1)"), strong]);
    let GlobalKind::Alias { target } = global(&program, "alias").kind else { panic!("no alias") };
    assert_eq!([held_by(&program, "pointer"), origins(&program, globals_in(&program, target))], ["b:f", "a:f.1"]);
    assert_eq!(global(&program, "f.1").linkage, Linkage::Private);

    let program = link(&[strong, &format!("{weak} @label = global ptr blockaddress(@f, %b)")]);
    assert_eq!([held_by(&program, "pointer"), held_by(&program, "label")], ["a:f", "b:f.1"]);
}

#[test]
fn each_file_keeps_its_own_signature_for_an_intrinsic() {
    let file = |name, args| format!("define void @{name}() {{ call void @llvm.lifetime.end.p0({args}) ret void }}");
    let program = link(&[&file("old", "i64 1, ptr null"), &file("new", "ptr null")]);
    for name in ["old", "new"] {
        let body = body(&program, name);
        let call = body[body[InstId::new(0)].op.call().unwrap()];
        assert_eq!(program[globals_in(&program, call.callee)[0]].value_type, call.signature);
    }
}

#[test]
fn bodies_and_debug_information_survive() {
    let describe = |module: &Module, name: &str| {
        let (function, body, mut lines) = (id(module, name), body(module, name), Vec::new());
        for inst in body.insts() {
            lines.push(format!("{} {:?}", module.inst_text(body, inst), module.source_frames(body, inst)));
            body.for_each_operand(inst, |value| {
                lines.push(module.type_name(module.type_of(function, value)) + &module.value_name(function, value));
            });
        }
        lines
    };
    let debug = format!("target datalayout = \"e-p:64:64-i64:64\"\n{DEBUG}");
    for files in [[&*debug, INSTRUCTIONS], [INSTRUCTIONS, &*debug]] {
        let program = link(&files);
        assert_eq!(describe(&program, "outer"), describe(&parse(DEBUG), "outer"));
        for name in ["integers", "floats", "memory", "aggregates", "control"] {
            assert_eq!(describe(&program, name), describe(&parse(INSTRUCTIONS), name));
        }
    }
}

/// Each global of `text` that survives, with a star if it is still public.
fn internalized(text: &str, entry_points: &[&str]) -> String {
    let program = parse(text).internalize(entry_points).unwrap();
    let spell = |id: GlobalId| format!("{}{}", program[id].name, if program[id].linkage.is_local() { "" } else { "*" });
    program.globals().map(spell).collect::<Vec<_>>().join(" ")
}

#[test]
fn only_what_the_entry_points_reach_is_left() {
    let text = "@dead_table = global [1 x ptr] [ptr @dead]
        @table = weak global { i8, ptr } { i8 1, ptr getelementptr (i8, ptr @alias, i8 1) }
        @alias = alias void (), ptr @callback
        declare void @outside()
        declare void @unneeded()
        define void @dead() { call void @unneeded() call void @dead() ret void }
        define linkonce_odr void @callback() personality ptr @outside { ret void }
        define ptr @main() { ret ptr @table }";
    assert_eq!(internalized(text, &["main"]), "table alias outside* callback main*");
    assert_eq!(internalized(text, &["dead", "callback"]), "outside* unneeded* dead* callback*");
    assert_eq!(parse(text).internalize(["outside"]).unwrap_err().to_string(), "the program does not define `@outside`");
}

#[test]
fn what_other_code_may_know_by_name_is_left() {
    let names =
        ["memcpy", "malloc", "_sbrk", "_Znwj", "_Z4deadv", "sinf", "cosf", "in_asm", "in_inline", "marked", "init"];
    let text = names.map(|name| format!("define void @{name}() {{ ret void }}\n")).concat()
        + "module asm \"b in_asm\"
           @vectors = global i8 0, section \".vectors\"
           @llvm.used = appending global [1 x ptr] [ptr @marked]
           @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @init, ptr null }]
           define void @main() { call float @llvm.sin.f32(float 0.0) call void asm \"bl in_inline\", \"\"() ret void }";
    assert_eq!(
        internalized(&text, &["main"]),
        "memcpy* malloc* _sbrk* _Znwj* sinf* cosf* in_asm* in_inline* marked* init vectors* llvm.used* llvm.global_ctors* main* \
         llvm.sin.f32*"
    );
}
