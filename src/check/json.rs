//! The outcome of a check, for programs.

use std::io::{self, Write};

use attributor::Location;
use attributor::effects::{Assumed, Call, Cause, CauseKind, Effect, Outcome, RootVerdict, Scope, Site, Verdict};
use serde::Serialize;

use super::Findings;
use crate::cli::Unjudged;
use crate::names::from_here;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Json<'r> {
    version: u32,
    proved: bool,
    passed: bool,
    effects: Vec<JsonEffect<'r>>,
    unmatched: &'r [String],
    outdated: &'r [String],
    unjudged: &'r [Unjudged],
}

#[derive(Serialize)]
struct JsonEffect<'r> {
    effect: &'r Effect,
    roots: Vec<JsonRoot<'r>>,
    causes: Vec<JsonCause<'r>>,
    sites: Vec<JsonSite>,
    assumptions: &'r [Assumed],
}

#[derive(Serialize)]
struct JsonRoot<'r> {
    name: &'r str,
    demangled: &'r str,
    verdict: Verdict,
    scope: Scope,
    new: bool,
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

#[derive(Serialize)]
struct JsonSite {
    #[serde(flatten)]
    location: Location,
    verdict: Verdict,
    new: bool,
    cause: String,
    chain: Vec<Call>,
}

fn effect<'r>(findings: &Findings<'_>, outcome: &'r Outcome) -> JsonEffect<'r> {
    let root = |root: &'r RootVerdict| JsonRoot {
        name: &root.symbol,
        demangled: &root.name,
        verdict: root.verdict,
        scope: root.scope,
        new: findings.is_new_root(outcome, root),
        cause: root.cause.as_ref().map(Cause::to_string),
        chain: root.cause.as_ref().map(|cause| findings.chain(cause)).unwrap_or_default(),
    };
    let cause = |(cause, calls): &'r (Cause, usize)| JsonCause {
        verdict: cause.verdict,
        kind: cause.kind,
        function: &cause.function,
        description: cause.to_string(),
        calls: *calls,
        chain: findings.chain(cause),
    };
    let site = |site: &Site| JsonSite {
        location: from_here(site.location.clone()),
        verdict: site.cause.verdict,
        new: findings.is_new_site(outcome, site),
        cause: site.cause.to_string(),
        chain: findings.chain(&site.cause),
    };
    JsonEffect {
        effect: &outcome.effect,
        roots: outcome.roots.iter().map(root).collect(),
        causes: outcome.causes.iter().map(cause).collect(),
        sites: outcome.sites.iter().map(site).collect(),
        assumptions: &outcome.assumed,
    }
}

pub fn write(findings: &Findings<'_>, out: &mut dyn Write) -> io::Result<()> {
    let json = Json {
        version: VERSION,
        proved: findings.report.is_proved(),
        passed: findings.pass(),
        effects: findings.report.outcomes.iter().map(|outcome| effect(findings, outcome)).collect(),
        unmatched: &findings.report.unmatched,
        outdated: findings.outdated(),
        unjudged: findings.unjudged,
    };
    serde_json::to_writer_pretty(&mut *out, &json)?;
    writeln!(out)
}
