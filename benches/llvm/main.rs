//! Runs `attributor` and LLVM in turn on real programs, checks what the programs print, and reports the ratios.
//!
//! `cargo bench` measures them all; `cargo bench -- lua zlib` only those.

mod chart;
mod code;
mod speed;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/arm/support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use self::chart::Panel;
use self::code::Quality;
use self::speed::Race;
use self::support::libraries::{BZIP2, JSON, LUA, Library, SQLITE, ZLIB};

const LIBRARIES: [&Library; 5] = [&SQLITE, &LUA, &ZLIB, &BZIP2, &JSON];

fn main() {
    let names: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let named = |name: &String| {
        LIBRARIES.into_iter().find(|it| it.name == name).unwrap_or_else(|| panic!("no program `{name}`"))
    };
    let libraries: Vec<_> = if names.is_empty() { LIBRARIES.into() } else { names.iter().map(named).collect() };

    let compiling = table(&libraries, "Compiling, against llc -O2", Race::COLUMNS, |it| speed::compile(it, "-O2"));
    table(&libraries, "Compiling, against llc -O0", Race::COLUMNS, |it| speed::compile(it, "-O0"));
    table(&libraries, "Inferring, against function-attrs", Race::COLUMNS, speed::infer);
    table(&libraries, "Inferring, against LLVM 19's Attributor", Race::COLUMNS, speed::infer_against_attributor);
    let sizes = table(&libraries, "Bytes of Thumb-2 code at -Os", Quality::COLUMNS, code::size);
    let counts = table(&libraries, "A32 instructions executed at -O2", Quality::COLUMNS, code::executed);

    let panels = [
        Panel { title: "Compile time", ratios: compiling.iter().map(|race| 1.0 / race.speed_up()).collect() },
        Panel { title: "Code size", ratios: sizes.iter().map(Quality::ratio).collect() },
        Panel { title: "Instructions executed", ratios: counts.iter().map(Quality::ratio).collect() },
    ];
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("benchmarks.svg");
    fs::write(&path, chart::draw(&libraries.iter().map(|it| it.name).collect::<Vec<_>>(), &panels)).unwrap();
    println!("\nThe chart is in {}", path.display());
}

/// Prints a Markdown table, each row as soon as it has been measured.
fn table<Row: std::fmt::Display>(
    libraries: &[&Library],
    title: &str,
    columns: &[&str],
    measure: impl Fn(&Library) -> Row,
) -> Vec<Row> {
    println!("\n### {title}\n\n| Program | {} |\n| --- |{}", columns.join(" | "), " ---: |".repeat(columns.len()));
    let row = |library: &&Library| {
        let row = measure(library);
        println!("| {} | {row} |", library.name);
        row
    };
    libraries.iter().map(row).collect()
}
