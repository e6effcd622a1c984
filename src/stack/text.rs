//! The report for people.

use std::io::{self, Write};

use attributor_firmware::stack::{Bound, Unknown};

use super::json::place;
use super::{Outcome, remedy};
use crate::names::one_line;

/// How many functions a line names.
const SHOWN: usize = 8;
/// How many lines of settings are suggested.
const SUGGESTED: usize = 60;

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    if outcome.is_of_stacks {
        write_summary(outcome, out)?;
    }
    for (index, bound) in outcome.report.bounds.iter().enumerate() {
        write!(out, "{}", if index == 0 && !outcome.is_of_stacks { "" } else { "\n" })?;
        write_bound(outcome, bound, out)?;
    }
    let settings = remedy::settings(&outcome.report.unknowns);
    if !settings.is_empty() {
        writeln!(out, "\nTo close the gaps, fill these into attributor.toml:")?;
        settings.iter().take(SUGGESTED).try_for_each(|line| writeln!(out, "  {}", one_line(line)))?;
    }
    match settings.len().saturating_sub(SUGGESTED) {
        0 => Ok(()),
        rest => writeln!(out, "  # --format json has the other {rest} lines."),
    }
}

fn write_summary(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{:>10}  {:>10}  {:>10}  Stack", "Worst case", "Size", "Margin")?;
    for bound in &outcome.report.bounds {
        let size = bound.allowance(outcome.limit).map_or("unknown".into(), |size| size.to_string());
        let margin =
            outcome.margin(bound).filter(|_| bound.is_complete()).map_or("unknown".into(), |it| it.to_string());
        let bytes = format!("{}{}", bound.bytes, if bound.is_complete() { "" } else { "+" });
        let verdict = if outcome.passes(bound) { "" } else { " (may overflow)" };
        writeln!(out, "{bytes:>10}  {size:>10}  {margin:>10}  {}{verdict}", one_line(&bound.name))?;
    }
    Ok(())
}

/// The bytes, and how they compare with what is allowed.
pub fn headline(outcome: &Outcome, bound: &Bound) -> String {
    let allowance = bound.allowance(outcome.limit);
    let allowed = if allowance == bound.size { "size" } else { "limit" };
    let verdict = match allowance {
        Some(bytes) if bound.bytes > bytes => format!(", over the {allowed} of {bytes}"),
        Some(bytes) if !bound.is_complete() => format!(", not proved to be within the {allowed} of {bytes}"),
        _ => String::new(),
    };
    format!("{} bytes{}{verdict}", bound.bytes, if bound.is_complete() { "" } else { " and more (incomplete)" })
}

fn write_bound(outcome: &Outcome, bound: &Bound, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}: {}", one_line(&bound.name), headline(outcome, bound))?;
    for link in &bound.chain {
        let tail = if link.tail_call { " (tail call)" } else { "" };
        let place = place(&link.location).map(|place| format!(" at {place}")).unwrap_or_default();
        writeln!(out, "{:>10}  {}{tail}{place}", link.bytes, one_line(&link.name))?;
        if link.recursion_bytes > 0 {
            writeln!(out, "{:>10}  (recursion)", link.recursion_bytes)?;
        }
    }
    for group in bound.unknowns.chunk_by(|first, second| first.kind == second.kind) {
        let names: Vec<_> = group.chunk_by(|first, second| first.function == second.function).collect();
        let shown: Vec<_> = names.iter().take(SHOWN).map(|same| name(&same[0])).collect();
        let rest = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
        writeln!(out, "  {}: {}{rest}", remedy::describe(group[0].kind), shown.join(", "))?;
    }
    bound.assumptions.iter().try_for_each(|assumption| writeln!(out, "  assumed: {}", one_line(assumption)))?;
    if bound.is_abridged { writeln!(out, "  abridged; give this root alone to see all") } else { Ok(()) }
}

/// The function that has a gap, and where.
pub fn name(unknown: &Unknown) -> String {
    let remarks: Vec<_> = place(&unknown.location).into_iter().chain(unknown.detail.clone()).collect();
    let function = one_line(&unknown.function);
    if remarks.is_empty() { function } else { format!("{function} ({})", remarks.join(": ")) }
}
