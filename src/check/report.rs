//! The outcome of a check, as a page of text or as JSON.

use std::io::{self, Write};

use attributor::Facts;
use attributor_ir::GlobalId;
use serde::Serialize;

use super::graph::{Edge, Target};
use super::verdicts::{Assumed, Cause, Chain, Outcome, Verdict};
use crate::names::{self, one_line};
use crate::place::Place;
use crate::project::Project;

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
pub struct Report {
    version: u32,
    proved: bool,
    effects: Vec<EffectReport>,
}

#[derive(Serialize)]
struct EffectReport {
    effect: String,
    roots: Vec<RootReport>,
    causes: Vec<CauseReport>,
    assumptions: Vec<AssumptionReport>,
}

#[derive(Serialize)]
struct RootReport {
    name: String,
    demangled: String,
    verdict: Verdict,
    cause: Option<String>,
    chain: Vec<CallReport>,
}

#[derive(Serialize)]
struct CauseReport {
    verdict: Verdict,
    kind: &'static str,
    function: String,
    description: String,
    calls: usize,
    chain: Vec<CallReport>,
}

#[derive(Serialize)]
struct CallReport {
    caller: String,
    callee: Option<String>,
    /// Innermost first.
    frames: Vec<Place>,
}

#[derive(Serialize)]
struct AssumptionReport {
    function: String,
    indirect_calls: bool,
    reason: Option<String>,
}

struct Describer<'a, 'm> {
    facts: &'a Facts<'m>,
    project: &'a Project,
    /// Each root's chain is as long as the program is deep, so only JSON spells them all out.
    shows_every_chain: bool,
}

impl Describer<'_, '_> {
    fn name(&self, function: GlobalId) -> String {
        names::display(self.facts.program().module(), function)
    }

    fn calls(&self, chain: &Chain) -> Vec<CallReport> {
        let call = |&Edge { caller, inst, target }| CallReport {
            caller: self.name(caller),
            callee: if let Target::Function(callee) = target { Some(self.name(callee)) } else { None },
            frames: Place::frames_of(self.facts.program().module(), caller, inst),
        };
        chain.calls.iter().map(call).collect()
    }

    /// The cause's kind, its function, and a phrase for it.
    fn cause(&self, cause: Cause) -> (&'static str, String, String) {
        let (kind, function, before, after) = match cause {
            Cause::Source(function) => ("source", function, "", String::new()),
            Cause::Cycle(function) => ("cycle", function, "a cycle through ", String::new()),
            Cause::IndirectCall(function) => ("indirect-call", function, "an indirect call in ", String::new()),
            Cause::Assembly(function) => ("assembly", function, "inline assembly in ", String::new()),
            Cause::Hidden(function) => {
                let why = self.facts.program().distrust(function).map(|why| format!(", which {why}"));
                ("hidden-body", function, "", why.unwrap_or_default())
            }
        };
        let name = self.name(function);
        (kind, name.clone(), format!("{before}{name}{after}"))
    }

    fn effect(&self, outcome: &Outcome) -> EffectReport {
        let root = |(root, chain): &(GlobalId, Option<Chain>)| RootReport {
            name: self.facts.program().module()[*root].name.to_string(),
            demangled: self.name(*root),
            verdict: chain.as_ref().map_or(Verdict::Proved, |chain| chain.cause.verdict()),
            cause: chain.as_ref().map(|chain| self.cause(chain.cause).2),
            chain: chain.as_ref().filter(|_| self.shows_every_chain).map(|chain| self.calls(chain)).unwrap_or_default(),
        };
        let cause = |(chain, calls): &(Chain, usize)| {
            let (kind, function, description) = self.cause(chain.cause);
            CauseReport {
                verdict: chain.cause.verdict(),
                kind,
                function,
                description,
                calls: *calls,
                chain: self.calls(chain),
            }
        };
        let assumption = |used: &Assumed| AssumptionReport {
            function: self.name(used.function),
            indirect_calls: used.is_about_indirect_calls,
            reason: self.project.assumptions[used.index].reason.clone(),
        };
        EffectReport {
            effect: outcome.effect.clone(),
            roots: outcome.roots.iter().map(root).collect(),
            causes: outcome.causes.iter().map(cause).collect(),
            assumptions: outcome.assumed.iter().map(assumption).collect(),
        }
    }
}

impl Report {
    pub fn new(facts: &Facts<'_>, project: &Project, outcomes: &[Outcome], shows_every_chain: bool) -> Self {
        let describer = Describer { facts, project, shows_every_chain };
        let effects: Vec<_> = outcomes.iter().map(|outcome| describer.effect(outcome)).collect();
        let proved = effects.iter().flat_map(|effect| &effect.roots).all(|root| root.verdict == Verdict::Proved);
        Self { version: JSON_VERSION, proved, effects }
    }

    pub fn is_proved(&self) -> bool {
        self.proved
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    pub fn write_text(&self, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
        for (number, effect) in self.effects.iter().enumerate() {
            write!(out, "{}", if number > 0 { "\n" } else { "" })?;
            effect.write_roots(detail.roots, out)?;
            effect.write_causes(detail, out)?;
            effect.write_assumptions(out)?;
        }
        Ok(())
    }
}

impl Verdict {
    fn word(self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Unknown => "unknown",
            Self::Violated => "violated",
        }
    }
}

impl EffectReport {
    fn write_roots(&self, shown: usize, out: &mut dyn Write) -> io::Result<()> {
        let worst_first = [Verdict::Violated, Verdict::Unknown, Verdict::Proved];
        let with = |verdict| self.roots.iter().filter(move |root| root.verdict == verdict);
        let counts = worst_first.map(|verdict| format!("{} {}", with(verdict).count(), verdict.word()));
        writeln!(out, "{}: {}", self.effect, counts.join(", "))?;
        for root in worst_first.into_iter().flat_map(with).take(shown) {
            writeln!(out, "  {:<9} {}", root.verdict.word(), one_line(&root.demangled))?;
        }
        write_rest(self.roots.len().saturating_sub(shown), "roots", out)
    }

    fn write_causes(&self, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
        for (number, cause) in self.causes.iter().enumerate().take(detail.causes) {
            let verb = if cause.verdict == Verdict::Violated { "violated by" } else { "unknown for" };
            let calls = if cause.calls > 1 { format!(" ({} calls)", cause.calls) } else { String::new() };
            let gap = if number <= detail.chains { "\n" } else { "" };
            writeln!(out, "{gap}  {verb} {}{calls}", one_line(&cause.description))?;
            if number < detail.chains {
                write_chain(&cause.chain, detail.lines, out)?;
            }
        }
        write_rest(self.causes.len().saturating_sub(detail.causes), "causes", out)
    }

    fn write_assumptions(&self, out: &mut dyn Write) -> io::Result<()> {
        for (number, assumption) in self.assumptions.iter().enumerate() {
            let part = if assumption.indirect_calls { "the indirect calls in " } else { "" };
            let reason = assumption.reason.as_ref().map(|reason| format!(": {}", one_line(reason))).unwrap_or_default();
            let gap = if number == 0 { "\n" } else { "" };
            writeln!(out, "{gap}  assumed of {part}{}{reason}", one_line(&assumption.function))?;
        }
        Ok(())
    }
}

impl CallReport {
    /// A line for each call that this one was inlined through, outermost first, and then one for itself.
    fn lines(&self) -> impl Iterator<Item = String> {
        self.frames.iter().enumerate().rev().map(|(depth, frame)| {
            let caller = if depth + 1 == self.frames.len() { &self.caller } else { &frame.function };
            let action = match depth.checked_sub(1) {
                Some(inner) => format!("inlines {}", self.frames[inner].function),
                None => self.callee.as_ref().map_or("makes that call".into(), |callee| format!("calls {callee}")),
            };
            format!("{frame}: {} {}", one_line(caller), one_line(&action))
        })
    }
}

/// Writes at most `shown` lines. A long chain keeps its start, which is the user's own code, and its end.
fn write_chain(chain: &[CallReport], shown: usize, out: &mut dyn Write) -> io::Result<()> {
    const LAST: usize = 2;
    let mut lines: Vec<_> = chain.iter().flat_map(CallReport::lines).collect();
    if lines.len() > shown {
        let middle = shown - LAST - 1..lines.len() - LAST;
        lines.splice(middle.clone(), [format!("  ... {} more calls", middle.len())]);
    }
    lines.iter().try_for_each(|line| writeln!(out, "    {line}"))
}

fn write_rest(count: usize, what: &str, out: &mut dyn Write) -> io::Result<()> {
    if count == 0 { Ok(()) } else { writeln!(out, "  ... and {count} more {what}; --all lists them") }
}
