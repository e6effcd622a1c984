//! What outlining must leave as it was, and where it puts its fragments.

use attributor_arm::{Footprint, Format, Options, compile, measure};
use attributor_ir::Module;

/// Four functions that call `callee` alike, and end alike.
fn module(declarations: &str, attributes: &str) -> Module {
    let function = |number| {
        format!(
            "define void @f{number}(ptr %port) minsize {attributes} {{
               store volatile i32 {number}, ptr %port
               call void @callee(i32 1001, i32 1002, i32 1003)
               store volatile i32 2001, ptr inttoptr (i32 5000 to ptr)
               ret void
             }}\n"
        )
    };
    let functions: String = (0..4).map(function).collect();
    Module::parse(format!("target triple = \"thumbv7m-none-eabi\"\n{declarations}\n{functions}")).unwrap()
}

const CALLEE: &str = "declare void @callee(i32, i32, i32)";

fn assembly(module: &Module, options: Options) -> String {
    String::from_utf8(compile(module, &options.verify(true).format(Format::Assembly)).unwrap()).unwrap()
}

#[test]
fn frames_and_calls_stay_and_code_shrinks() {
    let module = module(CALLEE, "nounwind");
    let [with, without] = [true, false].map(|is_on| measure(&module, &Options::default().outline(is_on)).unwrap());
    let stack = |all: &[Footprint]| all.iter().map(|each| (each.frame_bytes, each.calls.clone())).collect::<Vec<_>>();
    let bytes = |all: &[Footprint]| all.iter().map(|each| each.code_bytes).sum::<u64>();
    assert_eq!(stack(&with), stack(&without));
    assert_eq!((bytes(&with), bytes(&without)), (62, 136));
}

#[test]
fn a_function_that_can_be_unwound_keeps_its_epilogue_and_its_inner_calls() {
    let text = assembly(&module(CALLEE, ""), Options::default());
    assert_eq!((text.matches("\tpop\t").count(), text.matches("\tb.w\tcallee").count()), (4, 1));
    assert!(!text.contains(".cantunwind"), "{text}");
}

#[test]
fn a_function_that_may_be_missing_is_only_ever_called() {
    let text = assembly(&module("declare extern_weak void @callee(i32, i32, i32)", ""), Options::default());
    assert!(text.contains("OUTLINED_FUNCTION_0:") && !text.contains("b.w\tcallee"), "{text}");
}

#[test]
fn a_fragment_gets_a_name_and_a_section_of_its_own() {
    let module = module(&format!("{CALLEE} @OUTLINED_FUNCTION_0 = global i8 0"), "nounwind");
    let text = assembly(&module, Options::default().function_sections(true));
    assert!(text.contains(".section\t\".text.OUTLINED_FUNCTION_0_\""), "{text}");
}
