//! `attributor optimize`, and the commands that run it too.

use crate::Sandbox;

const PROGRAM: &str = r#"target triple = "thumbv7m-none-eabi"
@port = external global i32
define i32 @helper(i32 %x) {
  store volatile i32 %x, ptr @port
  ret i32 %x
}
define i32 @main() {
  %r = call i32 @helper(i32 0)
  ret i32 %r
}
"#;

fn calls_helper(assembly: &str) -> bool {
    assembly.lines().any(|line| line.starts_with("\tb") && line.contains("helper"))
}

#[test]
fn rewrites_can_be_chosen_and_are_reported() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    let keeps_helper = |flags| sandbox.run(&format!("attributor optimize a.ll {flags}")).contains("@helper(");
    assert!(keeps_helper("") && !keeps_helper("--whole-program"));
    assert!(keeps_helper("--whole-program --skip inline") && keeps_helper("--whole-program --only fold,constants"));
    assert!(sandbox.refusal("attributor optimize a.ll --skip inlining").contains("inline"));

    let said = |flag| sandbox.run(&format!("attributor optimize a.ll --whole-program {flag} -o b.ll 2>&1"));
    assert!(said("--stats").contains("constants             1  parameter replaced                  constant\n"));
    assert!(said("-v").contains("constants: helper: parameter replaced, by constant"));
}

#[test]
fn whole_programs_are_rewritten_unless_that_is_turned_off() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    let calls = |flags| calls_helper(&sandbox.run(&format!("attributor compile a.ll {flags}")));
    assert!(calls("") && !calls("--whole-program"));
    assert!(calls("--whole-program --no-optimize") && calls("--whole-program --skip inline"));

    let bound = "attributor stack a.ll --whole-program --root helper";
    assert!(sandbox.refusal(bound).contains("helper"));
    for flag in ["--no-optimize", "--keep helper"] {
        assert!(sandbox.run(&format!("{bound} {flag}")).contains("helper"), "{flag}");
    }
}

#[test]
fn a_shared_library_still_calls_what_a_loader_may_replace() {
    let library = PROGRAM.replace("thumbv7m-none-eabi", "armv7a-linux-gnueabihf");
    let sandbox = Sandbox::with(&[("a.ll", &library)]);
    let calls = |model| {
        let command = format!("attributor compile a.ll --whole-program --keep helper --relocation-model {model}");
        calls_helper(&sandbox.run(&command))
    };
    assert!(calls("pic") && !calls("static"));
}
