//! Compiles a module for a Cortex-M4, and lists the room that each function takes.
//!
//! `cargo run --release -p attributor-arm --example compile -- examples/buffer.ll buffer.o`

use std::{env, fs};

use attributor_arm::{Error, Options, compile, measure};
use attributor_ir::{DataLayout, Module};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, output] = &env::args().collect::<Vec<_>>()[..] else { Err("usage: compile IN.ll OUT.o")? };
    let module = Module::parse_with_layout(input, fs::read(input)?, &DataLayout::arm())?;
    let located = |error: Error| match error.offset() {
        Some(offset) => format!("{}: {error}", module.position(offset)),
        None => error.to_string(),
    };
    let options = Options::default().target("thumbv7em-none-eabihf").cpu("cortex-m4");
    fs::write(output, compile(&module, &options).map_err(located)?)?;
    for footprint in measure(&module, &options).map_err(located)? {
        let name = &module[footprint.function].name;
        println!("{name}: {} bytes of code, {} of stack", footprint.code_bytes, footprint.frame_bytes);
    }
    Ok(())
}
