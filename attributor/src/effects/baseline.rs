//! The findings that a project has accepted for now, so that only new ones fail.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CauseKind, Effect, Outcome, Report, RootVerdict, Site, Verdict};
use crate::names;

/// Known findings, by names alone: moved lines and changed hashes do not disturb it.
///
/// ```
/// use attributor::effects::{Baseline, Check, Effect};
/// use attributor_ir::Module;
///
/// let module = |calls| Module::parse(format!("declare void @abort()  define void @f() {{ {calls} ret void }}"));
/// let (old, new) = (module("call void @abort()")?, module("")?);
/// let check = Check::default().deny(Effect::Panic).root("f");
/// let (before, after) = (check.run(&old)?, check.run(&new)?);
/// assert!(!Baseline::of(&after).compare(&before).passes());
///
/// let comparison = Baseline::of(&before).compare(&after);
/// assert!(comparison.passes() && comparison.outdated.len() == 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Baseline(BTreeMap<String, Findings>);

/// Those of one effect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, default)]
struct Findings {
    /// The roots that are not proved.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    roots: BTreeMap<String, Verdict>,
    /// For each function and cause, the number of sites.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    sites: BTreeMap<String, BTreeMap<String, usize>>,
}

impl Findings {
    fn of(outcome: &Outcome) -> Self {
        let mut findings = Self::default();
        for root in outcome.roots.iter().filter(|root| root.verdict != Verdict::Proved) {
            let worst = findings.roots.entry(key_of_root(root)).or_insert(root.verdict);
            *worst = root.verdict.max(*worst);
        }
        for (function, cause) in outcome.sites.iter().map(key_of_site) {
            *findings.sites.entry(function).or_default().entry(cause).or_default() += 1;
        }
        findings
    }

    fn verdict(&self, root: &str) -> Verdict {
        self.roots.get(root).copied().unwrap_or(Verdict::Proved)
    }

    fn count(&self, function: &str, cause: &str) -> usize {
        self.sites.get(function).and_then(|causes| causes.get(cause)).copied().unwrap_or(0)
    }

    /// A phrase for each finding that `other` lacks.
    fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = String> {
        let roots = self.roots.iter().filter(|&(root, &verdict)| verdict > other.verdict(root));
        let sites = self.sites.iter().flat_map(|(function, causes)| causes.iter().map(move |cause| (function, cause)));
        let describe_site = |(function, (cause, &count)): (&String, (&String, &usize))| {
            let left = other.count(function, cause);
            (count > left).then(|| format!("{function} reaches {cause} from {left} sites, not {count}"))
        };
        roots.map(|(root, verdict)| format!("{root} is no longer {verdict}")).chain(sites.filter_map(describe_site))
    }
}

fn key_of_root(root: &RootVerdict) -> String {
    names::without_suffixes(&root.name).into()
}

fn key_of_site(site: &Site) -> (String, String) {
    let function = names::without_suffixes(&site.cause.function);
    let cause = match site.cause.kind {
        CauseKind::Source | CauseKind::HiddenBody => function.into(),
        // Which function these are in changes with inlining and with the order of the text.
        CauseKind::Cycle => "a cycle".into(),
        CauseKind::IndirectCall => "an indirect call".into(),
        CauseKind::Assembly => "inline assembly".into(),
        CauseKind::Inlining => "inlined code".into(),
    };
    (names::without_suffixes(&site.location.function).into(), cause)
}

impl Baseline {
    /// The one that accepts all of `report`.
    pub fn of(report: &Report<'_>) -> Self {
        Self(report.outcomes.iter().map(|outcome| (outcome.effect.to_string(), Findings::of(outcome))).collect())
    }

    /// What has changed, for the effects that `report` is about.
    pub fn compare(&self, report: &Report<'_>) -> Comparison {
        let known = |(effect, current): (String, Findings)| {
            let known = self.0.get(&effect).cloned().unwrap_or_default();
            (effect, (known, current))
        };
        let findings: BTreeMap<_, _> = Self::of(report).0.into_iter().map(known).collect();
        let outdated = findings.iter().flat_map(|(effect, (known, current))| {
            known.beyond(current).map(move |phrase| names::one_line(&format!("{effect}: {phrase}")))
        });
        Comparison { outdated: outdated.collect(), findings }
    }
}

/// A report beside a [`Baseline`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// A sentence for each entry of the baseline that no longer applies.
    pub outdated: Vec<String>,
    /// For each effect, the known findings and the current ones.
    findings: BTreeMap<String, (Findings, Findings)>,
}

impl Comparison {
    /// Whether nothing is new.
    pub fn passes(&self) -> bool {
        self.findings.values().all(|(known, current)| current.beyond(known).next().is_none())
    }

    /// Whether `root` has a worse verdict on `effect` than it is known to have.
    pub fn is_new_root(&self, effect: &Effect, root: &RootVerdict) -> bool {
        self.findings.get(effect.name()).is_none_or(|(known, _)| root.verdict > known.verdict(&key_of_root(root)))
    }

    /// Whether `site` is one of more than are known in its function, with its cause. Any of those may be the new one.
    pub fn is_new_site(&self, effect: &Effect, site: &Site) -> bool {
        let (function, cause) = key_of_site(site);
        let has_more =
            |(known, current): &(Findings, Findings)| current.count(&function, &cause) > known.count(&function, &cause);
        self.findings.get(effect.name()).is_none_or(has_more)
    }
}
