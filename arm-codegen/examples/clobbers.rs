//! Lists where each function of a module takes its arguments and leaves its result, and which registers it may change.
//!
//! `cargo run -p attributor-arm --example clobbers -- examples/buffer.ll`

use std::fmt::Display;
use std::{env, fs};

use attributor_arm::{Clobbers, Options, clobbers};
use attributor_ir::Module;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let input = env::args().nth(1).ok_or("usage: clobbers IN.ll")?;
    let module = Module::parse_named(&input, fs::read(&input)?)?;
    for Clobbers { function, mask, convention, .. } in clobbers(&module, &Options::default())? {
        let arguments: Vec<_> = convention.arguments.iter().map(|words| joined(words, ":")).collect();
        let result = convention.result.map_or("memory".into(), |words| joined(&words, ":"));
        let kind = if convention.is_private { "private" } else { "standard" };
        println!("{}({}) -> ({result}), {kind}", module[function].name, arguments.join(", "));
        println!("    clobbers {}", joined(&mask, " "));
    }
    Ok(())
}

fn joined(items: &[impl Display], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
