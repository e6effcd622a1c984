//! Reads a module, infers everything, and writes it back with the new attributes.
//!
//! `cargo run --release --example annotate -- lib.ll > annotated.ll`

use std::error::Error;
use std::io::{BufWriter, Write, stdout};

use attributor::{Config, infer};
use attributor_ir::Module;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: annotate FILE.ll")?;
    let module = Module::parse_named(&path, std::fs::read(&path)?)?;
    let facts = infer(&module, &Config::default());
    let mut out = BufWriter::new(stdout().lock());
    module.write(&facts.edits(), &mut out)?;
    Ok(out.flush()?)
}
