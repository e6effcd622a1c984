//! The outcome of a check, as a page of text or as JSON.

use std::io::{self, Write};

use attributor::effects::{Assumed, Call, Cause, CauseKind, Effect, Outcome, Report, RootVerdict, Scope, Verdict};
use serde::Serialize;

use crate::names::{from_here, one_line};

const JSON_VERSION: u32 = 1;

/// How much of each effect a page shows.
#[derive(Clone, Copy)]
pub struct Detail {
    roots: usize,
    causes: usize,
    /// The causes that get their chain of calls.
    chains: usize,
    /// The lines of one chain.
    lines: usize,
}

impl Detail {
    pub const PAGE: Self = Self { roots: 8, causes: 12, chains: 3, lines: 8 };
    pub const ALL: Self = Self { roots: usize::MAX, causes: usize::MAX, chains: usize::MAX, lines: usize::MAX };
}

#[derive(Serialize)]
struct Json<'r> {
    version: u32,
    proved: bool,
    effects: Vec<JsonEffect<'r>>,
    unmatched: &'r [String],
}

#[derive(Serialize)]
struct JsonEffect<'r> {
    effect: &'r Effect,
    roots: Vec<JsonRoot<'r>>,
    causes: Vec<JsonCause<'r>>,
    assumptions: &'r [Assumed],
}

#[derive(Serialize)]
struct JsonRoot<'r> {
    name: &'r str,
    demangled: &'r str,
    verdict: Verdict,
    scope: Scope,
    cause: Option<String>,
    chain: Vec<Call>,
}

#[derive(Serialize)]
struct JsonCause<'r> {
    verdict: Verdict,
    kind: CauseKind,
    function: &'r str,
    description: String,
    calls: usize,
    chain: Vec<Call>,
}

fn chain_to(report: &Report<'_>, cause: &Cause) -> Vec<Call> {
    let mut chain = report.chain(cause);
    chain.iter_mut().for_each(|call| call.frames = call.frames.drain(..).map(from_here).collect());
    chain
}

pub fn write_json<'r>(report: &'r Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let root = |root: &'r RootVerdict| JsonRoot {
        name: &root.symbol,
        demangled: &root.name,
        verdict: root.verdict,
        scope: root.scope,
        cause: root.cause.as_ref().map(Cause::to_string),
        chain: root.cause.as_ref().map(|cause| chain_to(report, cause)).unwrap_or_default(),
    };
    let cause = |(cause, calls): &'r (Cause, usize)| JsonCause {
        verdict: cause.verdict,
        kind: cause.kind,
        function: &cause.function,
        description: cause.to_string(),
        calls: *calls,
        chain: chain_to(report, cause),
    };
    let effect = |outcome: &'r Outcome| JsonEffect {
        effect: &outcome.effect,
        roots: outcome.roots.iter().map(root).collect(),
        causes: outcome.causes.iter().map(cause).collect(),
        assumptions: &outcome.assumed,
    };
    let effects = report.outcomes.iter().map(effect).collect();
    let json = Json { version: JSON_VERSION, proved: report.is_proved(), effects, unmatched: &report.unmatched };
    serde_json::to_writer_pretty(&mut *out, &json)?;
    writeln!(out)
}

pub fn write_text(report: &Report<'_>, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    for (number, outcome) in report.outcomes.iter().enumerate() {
        write!(out, "{}", if number > 0 { "\n" } else { "" })?;
        write_roots(outcome, detail.roots, out)?;
        write_causes(report, outcome, detail, out)?;
        write_assumptions(&outcome.assumed, out)?;
    }
    Ok(())
}

fn write_roots(outcome: &Outcome, shown: usize, out: &mut dyn Write) -> io::Result<()> {
    let worst_first = [Verdict::Violated, Verdict::Unknown, Verdict::Proved];
    let with = |verdict| outcome.roots.iter().filter(move |root| root.verdict == verdict);
    let is_conditional = |root: &RootVerdict| root.verdict == Verdict::Proved && root.scope == Scope::ThisProgram;
    let counts = worst_first.map(|verdict| format!("{} {verdict}", with(verdict).count()));
    // The list may be cut before it comes to these.
    let conditional = match outcome.roots.iter().filter(|root| is_conditional(root)).count() {
        count @ 1.. if outcome.roots.len() > shown => format!(" ({count} only as this program calls them)"),
        _ => String::new(),
    };
    writeln!(out, "{}: {}{conditional}", one_line(outcome.effect.name()), counts.join(", "))?;
    for root in worst_first.into_iter().flat_map(with).take(shown) {
        let condition = if is_conditional(root) { ", only as this program calls it" } else { "" };
        writeln!(out, "  {:<9} {}{condition}", root.verdict, one_line(&root.name))?;
    }
    write_rest(outcome.roots.len().saturating_sub(shown), "roots", out)
}

fn write_causes(report: &Report<'_>, outcome: &Outcome, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    for (number, (cause, calls)) in outcome.causes.iter().enumerate().take(detail.causes) {
        let verb = if cause.verdict == Verdict::Violated { "violated by" } else { "unknown for" };
        let calls = if *calls > 1 { format!(" ({calls} calls)") } else { String::new() };
        let gap = if number <= detail.chains { "\n" } else { "" };
        writeln!(out, "{gap}  {verb} {}{calls}", one_line(&cause.to_string()))?;
        if number < detail.chains {
            write_chain(&chain_to(report, cause), detail.lines, out)?;
        }
    }
    write_rest(outcome.causes.len().saturating_sub(detail.causes), "causes", out)
}

fn write_assumptions(assumed: &[Assumed], out: &mut dyn Write) -> io::Result<()> {
    for (number, assumption) in assumed.iter().enumerate() {
        let part = if assumption.indirect_calls { "the indirect calls in " } else { "" };
        let reason = assumption.reason.as_ref().map(|reason| format!(": {}", one_line(reason))).unwrap_or_default();
        let gap = if number == 0 { "\n" } else { "" };
        writeln!(out, "{gap}  assumed of {part}{}{reason}", one_line(&assumption.function))?;
    }
    Ok(())
}

/// A line for each call that `call` was inlined through, outermost first, and then one for itself.
fn lines_of(call: &Call) -> impl Iterator<Item = String> {
    call.frames.iter().enumerate().rev().map(|(depth, frame)| {
        let caller = if depth + 1 == call.frames.len() { &call.caller } else { &frame.function };
        let action = match depth.checked_sub(1) {
            Some(inner) => format!("inlines {}", call.frames[inner].function),
            None => call.callee.as_ref().map_or("makes that call".into(), |callee| format!("calls {callee}")),
        };
        format!("{frame}: {} {}", one_line(caller), one_line(&action))
    })
}

/// Writes at most `shown` lines. A long chain keeps its start, which is the user's own code, and its end.
fn write_chain(chain: &[Call], shown: usize, out: &mut dyn Write) -> io::Result<()> {
    const LAST: usize = 2;
    let mut lines: Vec<_> = chain.iter().flat_map(lines_of).collect();
    if lines.len() > shown {
        let middle = shown - LAST - 1..lines.len() - LAST;
        lines.splice(middle.clone(), [format!("  ... {} more calls", middle.len())]);
    }
    lines.iter().try_for_each(|line| writeln!(out, "    {line}"))
}

fn write_rest(count: usize, what: &str, out: &mut dyn Write) -> io::Result<()> {
    if count == 0 { Ok(()) } else { writeln!(out, "  ... and {count} more {what}; --all lists them") }
}
