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
    let module = Module::parse_named(path, fs::read(path)?)?;

    let report = Check::default().deny(Effect::Panic).root(root).run(&module)?;
    if let Some((cause, _)) = report.outcomes[0].causes.first() {
        for call in report.chain(cause) {
            println!("cargo::warning={}: in {}", call.frames[0], call.caller);
        }
        return Err(format!("{root} may panic: {cause}").into());
    }

    let program = Program::compiled(&module, &Default::default())?;
    for bound in program.bound([root], &Settings::default())?.bounds {
        if !bound.is_within(limit.parse()?) {
            let or_more = if bound.is_complete() { "" } else { " or more" };
            return Err(format!("{} needs {} bytes of stack{or_more}", bound.name, bound.bytes).into());
        }
    }
    Ok(())
}
