//! The findings of a check as SARIF 2.1.0, which code-review tools show beside the lines.

use std::io::{self, Write};
use std::path::Path;

use attributor::Location;
use attributor::effects::{Cause, Outcome, Verdict};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Findings;
use super::chain::lines_of;
use super::unjudged::line_of;
use crate::names::from_here;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn write(findings: &Findings<'_>, out: &mut dyn Write) -> io::Result<()> {
    let outcomes = &findings.report.outcomes;
    let rule = |outcome: &Outcome| {
        let description = message(&format!("No root may have the effect {}", outcome.effect));
        json!({ "id": outcome.effect, "shortDescription": description })
    };
    let driver = json!({
        "name": "attributor",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(outcomes.iter().map(rule)),
    });
    let results: Vec<_> = outcomes.iter().flat_map(|outcome| results(findings, outcome)).collect();
    let mut run = json!({ "tool": { "driver": driver }, "results": results });
    if !findings.unjudged.is_empty() {
        let note =
            |function| json!({ "level": "note", "message": message(&format!("not judged: {}", line_of(function))) });
        let notes = Vec::from_iter(findings.unjudged.iter().map(note));
        run["invocations"] = json!([{ "executionSuccessful": true, "toolExecutionNotifications": notes }]);
    }
    let log = json!({ "version": "2.1.0", "runs": [run] });
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

/// One for each new site. Against a baseline, also one for each root that has come to reach a known site.
fn results(findings: &Findings<'_>, outcome: &Outcome) -> Vec<Value> {
    let sites = outcome.sites.iter().filter(|site| findings.is_new_site(outcome, site));
    let sites = sites.map(|site| result(findings, outcome, &site.cause, Some(from_here(site.location.clone()))));
    let roots =
        outcome.roots.iter().filter(|root| findings.comparison.is_some() && findings.is_new_root(outcome, root));
    sites.chain(roots.filter_map(|root| Some(result(findings, outcome, root.cause.as_ref()?, None)))).collect()
}

/// Without a `site`, the result stands where its chain starts.
fn result(findings: &Findings<'_>, outcome: &Outcome, cause: &Cause, site: Option<Location>) -> Value {
    let lines = lines_of(&findings.chain(cause));
    let (level, verb) =
        if cause.verdict == Verdict::Violated { ("error", "violated by") } else { ("warning", "unknown for") };
    let place = site.as_ref().or(lines.first().map(|line| &line.location));
    let steps = lines.iter().map(|line| {
        json!({ "location": { "physicalLocation": physical(&line.location), "message": message(&line.sentence()) } })
    });
    let flows = (!lines.is_empty()).then(|| json!({ "threadFlows": [{ "locations": Vec::from_iter(steps) }] }));
    let location = |place: &Location| {
        let function = json!({ "fullyQualifiedName": place.function });
        json!({ "physicalLocation": physical(place), "logicalLocations": [function] })
    };
    json!({
        "ruleId": outcome.effect,
        "level": level,
        "message": message(&format!("{}: {verb} {cause}", outcome.effect)),
        "locations": Vec::from_iter(place.map(location)),
        "codeFlows": Vec::from_iter(flows),
    })
}

/// Braces would be placeholders, and brackets links.
fn message(text: &str) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({ "text": escapes.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped)) })
}

fn physical(location: &Location) -> Value {
    let scheme = if Path::new(&location.file).is_absolute() { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(location.file.trim_start_matches("./"), NOT_IN_A_PATH));
    let region = json!({ "startLine": location.line.max(1), "startColumn": location.column.max(1) });
    json!({ "artifactLocation": { "uri": uri }, "region": region })
}
