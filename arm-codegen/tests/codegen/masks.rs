//! What the library says of masks, conventions and calls, and compiling with facts that are given.

use attributor::{Config, Kind};
use attributor_arm::{CallTarget, Format, Location, Options, Register, clobbers, compile, compile_with_facts, measure};
use attributor_ir::Module;

const PROGRAM: &str = r#"target triple = "thumbv7em-none-eabihf"
    define internal i32 @six(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f) optsize { %s = add i32 %e, %f  ret i32 %s }
    define i32 @caller(i32 %x) { %y = call i32 @six(i32 0, i32 0, i32 0, i32 0, i32 %x, i32 1)  ret i32 %y }
    define weak [5 x i32] @large(i64 %a, double %b, i32 %c) { ret [5 x i32] zeroinitializer }
    define float @split(i32 %a, ptr byval([80 x i8]) align 4 %b, float %c) { %d = fadd float %c, %c  ret float %d }"#;

fn assembly(file: Vec<u8>) -> String {
    String::from_utf8(file).unwrap()
}

#[test]
fn masks_are_those_that_assembly_shows() {
    let (module, options) = (Module::parse(PROGRAM).unwrap(), Options::default());
    let spelled =
        |each: attributor_arm::Clobbers| each.mask.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    let masks: Vec<_> = clobbers(&module, &options).unwrap().into_iter().map(spelled).collect();
    let text = assembly(compile(&module, &options.format(Format::Assembly)).unwrap());
    assert_eq!(masks, text.lines().filter_map(|line| line.strip_prefix("@ clobbers: ")).collect::<Vec<_>>());
    assert_eq!((&*masks[0], &*masks[2]), ("r0 lr", "r0 r1 r2 r3 r12 lr d0 d1 d2 d3 d4 d5 d6 d7"));
}

#[test]
fn conventions_say_where_each_word_is() {
    let all = clobbers(&Module::parse(PROGRAM).unwrap(), &Options::default()).unwrap();
    let words = |words: &Vec<Location>| words.iter().map(ToString::to_string).collect::<Vec<_>>().join(":");
    let spelled = |index: usize| {
        let convention = &all[index].convention;
        let arguments: Vec<_> = convention.arguments.iter().map(words).collect();
        (convention.is_private, arguments.join(" "), convention.result.as_ref().map(words))
    };
    assert_eq!(spelled(0), (true, "r0 r1 r2 r3 r4 r5".into(), Some("r0".into())));
    assert_eq!(spelled(2), (false, "r2:r3 s0:s1 [sp, #0]".into(), None));
    assert_eq!(spelled(3), (false, "r0 r1:r2:r3:[sp, #0] s0".into(), Some("s0".into())));
}

#[test]
fn only_the_facts_that_are_given_are_used() {
    let module =
        Module::parse("target triple = \"thumbv7m-none-eabi\" define i32 @same(i32 %x) { ret i32 %x }").unwrap();
    let with = |config: Config| {
        let facts = attributor::infer(&module, &config);
        assembly(compile_with_facts(&facts, &Options::default().format(Format::Assembly)).unwrap())
    };
    assert!(with(Config::default()).contains("@ facts: nounwind arg0:returned\n"));
    assert!(with(Config::default().only([Kind::NoUnwind])).contains("@ facts: nounwind\n"));
}

#[test]
fn only_the_librarys_thread_pointer_helper_is_trusted_to_keep_registers() {
    let user = "target triple = \"thumbv7m-none-eabi\"  @own = thread_local global i32 0
        define i32 @get() { %value = load i32, ptr @own  ret i32 %value }";
    let loses_r3 = |text: String| {
        let all = clobbers(&Module::parse(text).unwrap(), &Options::default()).unwrap();
        all[0].mask.contains(&Register::Core(3))
    };
    assert!(!loses_r3(user.into()));
    assert!(loses_r3(format!("{user} define ptr @__aeabi_read_tp() {{ ret ptr null }}")));
}

#[test]
fn long_calls_and_traps_are_measured_as_calls_of_their_functions() {
    let text = r#"target triple = "thumbv7m-none-eabi"
        declare void @far()
        declare void @llvm.trap()
        define void @f() "target-features"="+long-calls" {
          call void @far()
          call void @llvm.trap() "trap-func-name"="stop"
          unreachable
        }"#;
    let module = Module::parse(text).unwrap();
    let targets: Vec<_> =
        measure(&module, &Options::default()).unwrap()[0].calls.iter().map(|call| call.target).collect();
    let [CallTarget::Global(far), CallTarget::TrapFunction(attrs)] = targets[..] else { panic!("{targets:?}") };
    assert_eq!((Some(far), module[attrs].string("trap-func-name")), (module.global_named("far"), Some("stop")));
}

#[test]
fn an_indirect_call_changes_what_any_of_its_targets_does() {
    let mask_with = |linkage: &str| {
        let text = format!(
            "target triple = \"thumbv7m-none-eabi\"
             @table = internal constant [2 x ptr] [ptr @first, ptr @second]
             define internal void @first() {{ call void asm sideeffect \"\", \"~{{r1}}\"()  ret void }}
             define {linkage} void @second() {{ call void asm sideeffect \"\", \"~{{r2}}\"()  ret void }}
             define internal void @dispatch(i32 %which) {{
               %place = getelementptr inbounds ptr, ptr @table, i32 %which
               %callee = load ptr, ptr %place
               call void %callee()
               ret void
             }}
             define void @main(i32 %which) {{ call void @dispatch(i32 %which)  ret void }}"
        );
        clobbers(&Module::parse(text).unwrap(), &Options::default().verify(true)).unwrap()[2].mask.clone()
    };
    assert_eq!(mask_with("internal"), [0, 1, 2, 12, 14].map(Register::Core));
    assert!(mask_with("weak").contains(&Register::Double(0)));
}
