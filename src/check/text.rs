//! The outcome of a check, as a page of text.

use std::io::{self, Write};

use attributor::Location;
use attributor::effects::{Assumed, Cause, Outcome, RootVerdict, Scope, Site, Verdict};
use indexmap::IndexMap;

use super::Findings;
use super::chain::{self, Line};
use crate::names::{from_here, one_line};

/// How much of each effect a page shows.
#[derive(Clone, Copy)]
pub struct Detail {
    pub roots: usize,
    causes: usize,
    /// The causes that get their chain of calls.
    chains: usize,
    /// The lines of one chain, and the further sites of one cause.
    lines: usize,
    folds_the_standard_library: bool,
}

impl Detail {
    pub const PAGE: Self = Self { roots: 8, causes: 12, chains: 3, lines: 8, folds_the_standard_library: true };
    pub const ALL: Self = Self {
        roots: usize::MAX,
        causes: usize::MAX,
        chains: usize::MAX,
        lines: usize::MAX,
        folds_the_standard_library: false,
    };
}

pub fn write(findings: &Findings<'_>, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    for (number, outcome) in findings.report.outcomes.iter().enumerate() {
        write!(out, "{}", if number > 0 { "\n" } else { "" })?;
        if findings.comparison.is_some() {
            write_news(findings, outcome, detail, out)?;
        } else {
            write_roots(outcome, detail.roots, out)?;
            write_causes(findings, outcome, detail, out)?;
        }
        write_assumptions(&outcome.assumed, out)?;
    }
    super::unjudged::write(findings.unjudged, detail, out)
}

/// What the baseline lacks.
fn write_news(findings: &Findings<'_>, outcome: &Outcome, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    let roots: Vec<_> = outcome.roots.iter().filter(|root| findings.is_new_root(outcome, root)).collect();
    let sites: Vec<_> = outcome.sites.iter().filter(|site| findings.is_new_site(outcome, site)).collect();
    let (effect, known) = (one_line(outcome.effect.name()), outcome.sites.len() - sites.len());
    writeln!(out, "{effect}: {} new roots, {} sites to review, {known} known sites", roots.len(), sites.len())?;
    let of_roots = roots.iter().filter_map(|root| {
        Some((format!("{} is {}", root.name, headline(root.cause.as_ref()?)), root.cause.as_ref()?))
    });
    let of_sites = sites
        .iter()
        .map(|site| (format!("{}: {}", from_here(site.location.clone()), headline(&site.cause)), &site.cause));
    for (title, cause) in of_sites.chain(of_roots).take(detail.causes) {
        writeln!(out, "\n  {}", one_line(&title))?;
        write_chain(chain::lines_of(&findings.chain(cause)), detail, out)?;
    }
    write_rest((roots.len() + sites.len()).saturating_sub(detail.causes), "findings", out)
}

fn headline(cause: &Cause) -> String {
    let verb = if cause.verdict == Verdict::Violated { "violated by" } else { "unknown for" };
    format!("{verb} {}", one_line(&cause.to_string()))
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

fn write_causes(findings: &Findings<'_>, outcome: &Outcome, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    let mut sites = IndexMap::<_, Vec<&Site>>::new();
    outcome.sites.iter().for_each(|site| sites.entry(site.cause.to_string()).or_default().push(site));
    for (number, (cause, calls)) in outcome.causes.iter().enumerate().take(detail.causes) {
        let calls = if *calls > 1 { format!(" ({calls} calls)") } else { String::new() };
        writeln!(out, "{}  {}{calls}", if number <= detail.chains { "\n" } else { "" }, headline(cause))?;
        if number < detail.chains {
            let lines = chain::lines_of(&findings.chain(cause));
            let places =
                sites.get(&cause.to_string()).into_iter().flatten().map(|site| from_here(site.location.clone()));
            let mut others: Vec<_> =
                places.filter(|place| lines.iter().all(|line| !on_one_line(&line.location, place))).collect();
            others.dedup_by(|later, earlier| on_one_line(later, earlier));
            write_chain(lines, detail, out)?;
            for place in others.iter().take(detail.lines) {
                writeln!(out, "    also at {place}, in {}", one_line(&place.function))?;
            }
            write_rest(others.len().saturating_sub(detail.lines), "sites", out)?;
        }
    }
    write_rest(outcome.causes.len().saturating_sub(detail.causes), "causes", out)
}

fn on_one_line(first: &Location, second: &Location) -> bool {
    (&first.file, first.line) == (&second.file, second.line)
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

/// A long chain keeps its start, which is the user's own code, and its end.
fn write_chain(lines: Vec<Line>, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    const LAST: usize = 2;
    let (lines, shown) = (if detail.folds_the_standard_library { chain::fold(lines) } else { lines }, detail.lines);
    let mut lines: Vec<_> = lines.iter().map(|line| format!("{}: {}", line.location, line.sentence())).collect();
    if lines.len() > shown {
        let middle = shown - LAST - 1..lines.len() - LAST;
        lines.splice(middle.clone(), [format!("  ... {} more calls", middle.len())]);
    }
    lines.iter().try_for_each(|line| writeln!(out, "    {line}"))
}

pub fn write_rest(count: usize, what: &str, out: &mut dyn Write) -> io::Result<()> {
    if count == 0 { Ok(()) } else { writeln!(out, "  ... and {count} more {what}; --all lists them") }
}
