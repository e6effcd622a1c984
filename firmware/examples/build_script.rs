//! The heart of a build script: fails unless a function never panics and keeps within its stack.
//!
//! `cargo run --example build_script -- firmware.ll on_timer 256`

use std::error::Error;
use std::{env, fs};

use attributor::effects::{Check, Effect};
use attributor_firmware::stack::{Program, Settings};
use attributor_ir::Module;

fn main() -> Result<(), Box<dyn Error>> {
    let [path, root, limit] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("usage: build_script FILE.ll FUNCTION BYTES".into());
    };
    println!("cargo::rerun-if-changed={path}");
    verify(&Module::parse_named(path, fs::read(path)?)?, root, limit.parse()?)
}

fn verify(module: &Module, root: &str, limit: u64) -> Result<(), Box<dyn Error>> {
    let report = Check::default().deny(Effect::Panic).root(root).run(module)?;
    if let Some((cause, _)) = report.outcomes[0].causes.first() {
        for call in report.chain(cause) {
            println!("cargo::warning={}: in {}", call.frames[0], call.caller);
        }
        return Err(format!("{root} may panic: {cause}").into());
    }

    let program = Program::compiled(module, &Default::default())?;
    for bound in program.bound([root], &Settings::default())?.bounds {
        if !bound.is_within(limit) {
            let or_more = if bound.is_complete() { "" } else { " or more" };
            return Err(format!("{} needs {} bytes of stack{or_more}", bound.name, bound.bytes).into());
        }
    }
    Ok(())
}

#[test]
fn fails_on_a_panic_and_on_a_deep_stack() {
    let text = r#"target triple = "thumbv7m-none-eabi"
        declare void @abort()
        define void @fails() { call void @abort()  unreachable }
        define void @deep() { %room = alloca [64 x i8]  store volatile i8 0, ptr %room  ret void }"#;
    let module = Module::parse(text).unwrap();
    let message = |root, limit| verify(&module, root, limit).err().map(|error| error.to_string());
    assert_eq!(message("fails", 64).unwrap(), "fails may panic: abort");
    assert_eq!(message("deep", 63).unwrap(), "deep needs 64 bytes of stack");
    assert_eq!(message("deep", 64), None);
}
