//! The report for programs.

use std::io::{self, Write};

use attributor::Location;
use attributor_firmware::stack::{Bound, GapKind, Link, Unknown};
use serde::Serialize;

use super::{Outcome, remedy};
use crate::names::from_here;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Json<'r> {
    version: u32,
    limit: Option<u64>,
    roots: Vec<JsonBound<'r>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stacks: Vec<JsonBound<'r>>,
    unknowns: Vec<JsonUnknown<'r>>,
    assumptions: &'r [String],
    unmatched: &'r [String],
}

#[derive(Serialize)]
struct JsonBound<'r> {
    name: &'r str,
    symbol: &'r str,
    bytes: u64,
    complete: bool,
    size: Option<u64>,
    limit: Option<u64>,
    margin: Option<i128>,
    chain: Vec<JsonLink<'r>>,
    unknowns: Vec<JsonUnknown<'r>>,
    assumptions: &'r [String],
    abridged: bool,
}

#[derive(Serialize)]
struct JsonLink<'r> {
    #[serde(flatten)]
    link: &'r Link,
    place: Option<String>,
}

#[derive(Serialize)]
struct JsonUnknown<'r> {
    kind: GapKind,
    function: &'r str,
    place: Option<String>,
    detail: Option<&'r str>,
    setting: String,
}

pub fn place(location: &Option<Location>) -> Option<String> {
    location.clone().map(|location| from_here(location).to_string())
}

fn unknown(it: &Unknown) -> JsonUnknown<'_> {
    let (table, line) = remedy::setting(it);
    let (place, setting) = (place(&it.location), format!("{table}\n{line}"));
    JsonUnknown { kind: it.kind, function: &it.function, place, detail: it.detail.as_deref(), setting }
}

pub fn write<'r>(outcome: &'r Outcome, out: &mut dyn Write) -> io::Result<()> {
    let bound = |bound: &'r Bound| JsonBound {
        name: &bound.name,
        symbol: &bound.symbol,
        bytes: bound.bytes,
        complete: bound.is_complete(),
        size: bound.size,
        limit: bound.allowance(outcome.limit),
        margin: outcome.margin(bound),
        chain: bound.chain.iter().map(|link| JsonLink { link, place: place(&link.location) }).collect(),
        unknowns: bound.unknowns.iter().map(unknown).collect(),
        assumptions: &bound.assumptions,
        abridged: bound.is_abridged,
    };
    let (report, bounds) = (&outcome.report, outcome.report.bounds.iter().map(bound).collect());
    let (roots, stacks) = if outcome.is_of_stacks { (Vec::new(), bounds) } else { (bounds, Vec::new()) };
    let json = Json {
        version: VERSION,
        limit: outcome.limit,
        roots,
        stacks,
        unknowns: report.unknowns.iter().map(unknown).collect(),
        assumptions: &report.assumptions,
        unmatched: &report.unmatched,
    };
    serde_json::to_writer_pretty(&mut *out, &json)?;
    writeln!(out)
}
