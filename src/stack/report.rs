//! Each root's bound, as text or as JSON.

use std::io::{self, Write};

use attributor_firmware::stack::{Bound, GapKind, Link, Report, Unknown};
use serde::Serialize;

use crate::names::{from_here, one_line};

const JSON_VERSION: u32 = 1;
/// How many functions a line of text names.
const SHOWN: usize = 8;

#[derive(Serialize)]
struct Json<'r> {
    version: u32,
    limit: Option<u64>,
    roots: Vec<JsonRoot<'r>>,
    unmatched: &'r [String],
}

#[derive(Serialize)]
struct JsonRoot<'r> {
    name: &'r str,
    symbol: &'r str,
    bytes: u64,
    complete: bool,
    chain: &'r [Link],
    unknowns: Vec<JsonUnknown<'r>>,
    assumptions: &'r [String],
}

#[derive(Serialize)]
struct JsonUnknown<'r> {
    kind: GapKind,
    function: &'r str,
    place: Option<String>,
}

fn place_of(unknown: &Unknown) -> Option<String> {
    unknown.location.clone().map(|location| from_here(location).to_string())
}

pub fn write_json<'r>(report: &'r Report, limit: Option<u64>, out: &mut dyn Write) -> io::Result<()> {
    let unknown = |it: &'r Unknown| JsonUnknown { kind: it.kind, function: &it.function, place: place_of(it) };
    let root = |bound: &'r Bound| JsonRoot {
        name: &bound.name,
        symbol: &bound.symbol,
        bytes: bound.bytes,
        complete: bound.is_complete(),
        chain: &bound.chain,
        unknowns: bound.unknowns.iter().map(unknown).collect(),
        assumptions: &bound.assumptions,
    };
    let roots = report.bounds.iter().map(root).collect();
    serde_json::to_writer_pretty(
        &mut *out,
        &Json { version: JSON_VERSION, limit, roots, unmatched: &report.unmatched },
    )?;
    writeln!(out)
}

pub fn write_text(report: &Report, limit: Option<u64>, out: &mut dyn Write) -> io::Result<()> {
    for (index, bound) in report.bounds.iter().enumerate() {
        write!(out, "{}", if index == 0 { "" } else { "\n" })?;
        write_bound(bound, limit, out)?;
    }
    Ok(())
}

fn write_bound(bound: &Bound, limit: Option<u64>, out: &mut dyn Write) -> io::Result<()> {
    let verdict = match limit {
        Some(limit) if bound.bytes > limit => format!(", over the limit of {limit}"),
        Some(limit) if !bound.is_complete() => format!(", not proved to be within the limit of {limit}"),
        _ => String::new(),
    };
    let more = if bound.is_complete() { "" } else { " and more (incomplete)" };
    writeln!(out, "{}: {} bytes{more}{verdict}", one_line(&bound.name), bound.bytes)?;
    for link in &bound.chain {
        writeln!(
            out,
            "{:>10}  {}{}",
            link.bytes,
            one_line(&link.name),
            if link.tail_call { " (tail call)" } else { "" }
        )?;
        if link.recursion_bytes > 0 {
            writeln!(out, "{:>10}  (recursion)", link.recursion_bytes)?;
        }
    }
    for group in bound.unknowns.chunk_by(|first, second| first.kind == second.kind) {
        let name = |same: &[Unknown]| match place_of(&same[0]) {
            Some(place) => format!("{} ({place})", one_line(&same[0].function)),
            None => one_line(&same[0].function),
        };
        let names: Vec<_> = group.chunk_by(|first, second| first.function == second.function).map(name).collect();
        let rest = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
        writeln!(out, "  {}: {}{rest}", describe(group[0].kind), names[..names.len().min(SHOWN)].join(", "))?;
    }
    bound.assumptions.iter().try_for_each(|assumption| writeln!(out, "  assumed: {}", one_line(assumption)))
}

/// The kind of gap, and the setting that closes it.
fn describe(kind: GapKind) -> &'static str {
    match kind {
        GapKind::Recursion => "recursion, see [stack.recursion]",
        GapKind::DynamicAlloca => "dynamic allocas, see [stack.dynamic]",
        GapKind::IndirectCall => "unresolved indirect calls, see [indirect]",
        GapKind::InlineAssembly => "inline assembly, see [stack.dynamic]",
        GapKind::Replaceable => "weak, inline or preemptible definitions, see --whole-program",
        GapKind::Outside => "outside functions, see [stack.depth]",
    }
}
