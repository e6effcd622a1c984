//! New attributes are spliced into the text, and LLVM accepts the result.

use std::io::ErrorKind;

use attributor_ir::AttrPosition::{Function, Param, Return};
use attributor_ir::*;

use crate::support::{SAMPLES, id, parse, run, written};

/// `header` after `edit` has said what to add at `position`, with the new attribute group written in place.
#[track_caller]
fn edited(header: &str, position: AttrPosition, edit: impl FnOnce(&mut AttrSet)) -> String {
    let module = parse(format!("define {header} {{ unreachable }}\nattributes #4 = {{ cold align=8 \"a\"=\"b\" }}\n"));
    let mut edits = AttrEdits::new();
    edit(edits.at(id(&module, "f"), position));
    let text = written(&module, &edits);
    run(
        if module.dialect() == Dialect::Llvm19 { "llvm-as-19 --disable-output" } else { "llvm-as-22 --disable-output" },
        &text,
    );
    parse(text.as_str());
    let group = text.split_once("attributes #5 = { ").map_or("", |(_, group)| group.trim_end_matches(" }\n"));
    text["define ".len()..text.find(" { unreachable").unwrap()].replace("#5", group)
}

#[test]
fn flags_join_the_written_ones() {
    let add = |attr| move |set: &mut AttrSet| set.insert(attr);
    assert_eq!(edited("ptr @f()", Return, add(Attr::NonNull)), "nonnull ptr @f()");
    assert_eq!(edited("void @f(ptr,ptr%p)", Param(1), add(Attr::NoUndef)), "void @f(ptr,ptr noundef %p)");
    assert_eq!(edited("void @f(ptr)", Param(0), add(Attr::NonNull)), "void @f(ptr nonnull)");
    assert_eq!(edited("void @f(ptr writeonly)", Param(0), add(Attr::ReadOnly)), "void @f(ptr readnone)");
    assert_eq!(edited("void @f(ptr writable noalias)", Param(0), add(Attr::ReadOnly)), "void @f(ptr noalias readonly)");
    assert_eq!(edited("void @f() #4", Function, add(Attr::Cold)), "void @f() #4");
    assert_eq!(
        edited("void @f() #4 alignstack(4) section \"s\"", Function, add(Attr::NoUnwind)),
        "void @f() cold align=8 \"a\"=\"b\" alignstack=4 nounwind section \"s\""
    );
}

#[test]
fn the_larger_amount_wins() {
    let header = "void @f(ptr align 4 dereferenceable_or_null(8))";
    assert_eq!(edited(header, Param(0), |set| set.align = Align::from_bytes(2)), header);
    assert_eq!(edited(header, Param(0), |set| set.dereferenceable = 8), "void @f(ptr align 4 dereferenceable(8))");
    assert_eq!(
        edited(header, Param(0), |set| set.align = Align::from_bytes(16)),
        "void @f(ptr dereferenceable_or_null(8) align 16)"
    );
    let range = Some(IntRange { bits: 8, start: 255, end: 2 });
    assert_eq!(edited("range(i8 -4, 9) i8 @f()", Return, |set| set.range = range), "range(i8 -1, 2) i8 @f()");
}

#[test]
fn each_dialect_has_its_own_spelling() {
    let captures = |captures| move |set: &mut AttrSet| set.captures = Some(captures);
    let (old, new) = ("void @f(ptr, ptr nocapture)", "void @f(ptr, ptr captures(none))");
    let returned = Captures { ret: CaptureParts::all(), ..Captures::NONE };
    assert_eq!(edited(old, Param(0), captures(Captures::NONE)), "void @f(ptr nocapture, ptr nocapture)");
    assert_eq!(edited(old, Param(0), captures(returned)), old);
    assert_eq!(
        edited(new, Param(0), captures(returned)),
        "void @f(ptr captures(ret: address, provenance), ptr captures(none))"
    );

    let errno = |set: &mut AttrSet| set.memory = Some(MemoryEffects::NONE.with(MemoryLocation::Errno, ModRef::WRITE));
    assert_eq!(edited(old, Function, errno), format!("{old} memory(write, argmem: none, inaccessiblemem: none)"));
    assert_eq!(edited(new, Function, errno), format!("{new} memory(errnomem: write)"));
}

#[test]
fn memory_effects_intersect() {
    let reads = |set: &mut AttrSet| set.memory = Some(MemoryEffects::everywhere(ModRef::READ));
    assert_eq!(edited("void @f() argmemonly", Function, reads), "void @f() memory(argmem: read)");
    assert_eq!(edited("void @f(ptr writable %p)", Function, reads), "void @f(ptr %p) memory(read)");
}

#[test]
fn every_definition_of_the_samples_can_be_edited() {
    for sample in SAMPLES {
        let module = parse(sample);
        let defined = || module.globals().filter(|&global| module.body(global).is_some());
        let mut edits = AttrEdits::new();
        defined().for_each(|function| edits.at(function, Function).insert(Attr::NoSync));
        let text = written(&module, &edits);
        run("llvm-as-22 --disable-output", &text);
        let again = parse(text);
        for function in defined() {
            let own = |module: &Module| module[module[module[function].as_function().unwrap().attrs].function].clone();
            let mut expected = own(&module);
            expected.insert(Attr::NoSync);
            assert_eq!(own(&again), expected);
        }
    }
}

#[test]
fn nothing_is_written_if_an_edit_has_no_place() {
    let module = parse("declare void @f() define void @g() { ret void }");
    for (function, position) in [("f", Function), ("g", Param(0))] {
        let (mut edits, mut text) = (AttrEdits::new(), Vec::new());
        edits.at(id(&module, function), position).insert(Attr::NoFree);
        assert_eq!(module.write(&edits, &mut text).unwrap_err().kind(), ErrorKind::InvalidInput);
        assert!(text.is_empty());
    }
}

#[test]
fn classes_of_floats_are_united_and_strings_are_replaced() {
    let module = Module::parse(r#"define void @f(float nofpclass(3) %x) "kept" "note"="old" { ret void }"#).unwrap();
    let (f, mut edits) = (module.global_named("f").unwrap(), AttrEdits::new());
    edits.at(f, AttrPosition::Param(0)).nofpclass = attributor_ir::FpClasses::POSITIVE_ZERO;
    edits.at(f, AttrPosition::Param(0)).set_string("bare".into(), "".into());
    edits.at(f, AttrPosition::Function).set_string("note".into(), "\"\u{e9}\n".into());
    let mut text = Vec::new();
    module.write(&edits, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains(r#"float nofpclass(nan pzero) "bare" %x"#), "{text}");
    assert!(text.contains(r#"{ "kept" "note"="\22\C3\A9\0A" }"#), "{text}");
    assert!(Module::parse(text).is_ok() && Module::parse("declare void @f(float nofpclass(big))").is_err());
}
