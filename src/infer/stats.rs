//! `--stats`: what was found, and the work and time that it took.

use std::io::{self, Write};
use std::time::Instant;

use attributor::engine::{AttributeStats, Unit};
use attributor::program::pointers::Stats;
use attributor::{Facts, Kind};
use indexmap::IndexMap;
use serde::Serialize;

use crate::names;

const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum StatsFormat {
    Table,
    Json,
}

/// The seconds that each phase took.
pub struct Clock {
    last: Instant,
    laps: IndexMap<&'static str, f64>,
}

impl Clock {
    pub fn start() -> Self {
        Self { last: Instant::now(), laps: IndexMap::new() }
    }

    pub fn lap(&mut self, phase: &'static str) {
        self.laps.insert(phase, std::mem::replace(&mut self.last, Instant::now()).elapsed().as_secs_f64());
    }
}

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    facts: IndexMap<&'static str, usize>,
    attributes: Vec<Work>,
    components: usize,
    largest_component: usize,
    sweeps: u32,
    out_of_sweeps: bool,
    out_of_iterations: Vec<Vec<String>>,
    pointers: Option<Pointers>,
    seconds: &'a IndexMap<&'static str, f64>,
}

#[derive(Serialize)]
struct Pointers {
    indirect_calls: usize,
    complete: usize,
    instances: usize,
    work: usize,
    widened_objects: usize,
    merged_calls: usize,
    gave_up: bool,
}

impl Pointers {
    fn of(facts: &Facts<'_>) -> Option<Self> {
        let pointers = facts.program().solved_pointers()?;
        let in_function =
            |function| pointers.indirect_calls(function).map(move |call| pointers.is_complete(function, call));
        let calls: Vec<_> = facts.program().module().globals().flat_map(in_function).collect();
        let Stats { has_given_up, instances, work, widened_objects, merged_calls, .. } = pointers.stats();
        let (indirect_calls, complete) = (calls.len(), calls.iter().filter(|&&is_complete| is_complete).count());
        Some(Self { indirect_calls, complete, instances, work, widened_objects, merged_calls, gave_up: has_given_up })
    }

    fn write_table(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(
            out,
            "indirect calls: {}, of which {} have a complete list of targets",
            self.indirect_calls, self.complete
        )?;
        if self.gave_up {
            return writeln!(out, "  pointers were not followed: the work was too much, or the data layout is unknown");
        }
        writeln!(out, "  instances of functions: {}, steps: {}", self.instances, self.work)?;
        writeln!(
            out,
            "  out of budget: {} objects taken to escape, {} calls not kept apart",
            self.widened_objects, self.merged_calls
        )
    }
}

#[derive(Serialize)]
struct Work {
    name: &'static str,
    candidates: usize,
    improved: usize,
    cut: usize,
    updates: u64,
    rounds: u32,
}

pub fn print(facts: &Facts<'_>, clock: &Clock, format: StatsFormat) {
    let (module, stats) = (facts.program().module(), facts.solution().stats());
    let mut counts: IndexMap<_, _> = Kind::ALL.iter().map(|kind| (kind.name(), 0)).collect();
    module.globals().flat_map(|function| facts.gains(function)).for_each(|gain| counts[gain.kind.name()] += 1);
    let work = |AttributeStats { name, facts, improved, cut, updates, rounds, .. }| Work {
        name,
        candidates: facts,
        improved,
        cut,
        updates,
        rounds,
    };
    let named = |units: Vec<Unit>| units.into_iter().map(|unit| names::printable(module, unit.into())).collect();
    let report = Report {
        version: JSON_VERSION,
        facts: counts,
        attributes: stats.attributes.into_iter().map(work).collect(),
        components: stats.components,
        largest_component: stats.largest_component,
        sweeps: stats.sweeps,
        out_of_sweeps: stats.is_out_of_sweeps,
        out_of_iterations: stats.cut_components.into_iter().map(named).collect(),
        pointers: Pointers::of(facts),
        seconds: &clock.laps,
    };
    let out = &mut io::BufWriter::new(io::stderr().lock());
    // There is nowhere to report a failure to write to standard error.
    _ = match format {
        StatsFormat::Table => report.write_table(out),
        StatsFormat::Json => {
            serde_json::to_writer_pretty(&mut *out, &report).map_err(Into::into).and_then(|()| writeln!(out))
        }
    };
}

impl Report<'_> {
    fn write_table(&self, out: &mut impl Write) -> io::Result<()> {
        const SHOWN: usize = 10;
        writeln!(out, "{:<24}{:>11}", "attribute", "new facts")?;
        self.facts.iter().try_for_each(|(name, count)| writeln!(out, "{name:<24}{count:>11}"))?;
        writeln!(out, "{:<24}{:>11}\n", "all", self.facts.values().sum::<usize>())?;

        writeln!(
            out,
            "{:<24}{:>11}{:>10}{:>7}{:>10}{:>8}",
            "solved as", "candidates", "improved", "cut", "updates", "rounds"
        )?;
        for Work { name, candidates, improved, cut, updates, rounds } in &self.attributes {
            writeln!(out, "{name:<24}{candidates:>11}{improved:>10}{cut:>7}{updates:>10}{rounds:>8}")?;
        }
        writeln!(out, "\ncomponents: {}, the largest of size {}", self.components, self.largest_component)?;
        writeln!(out, "sweeps: {}{}", self.sweeps, if self.out_of_sweeps { ", which was the limit" } else { "" })?;
        writeln!(out, "components out of iterations: {}", self.out_of_iterations.len())?;
        for functions in self.out_of_iterations.iter().take(SHOWN) {
            let more = if functions.len() > 1 { format!(" and {} more", functions.len() - 1) } else { String::new() };
            writeln!(out, "  {}{more}", functions[0])?;
        }
        self.pointers.iter().try_for_each(|pointers| pointers.write_table(out))?;
        self.seconds.iter().try_for_each(|(phase, seconds)| writeln!(out, "{phase}: {:.1} ms", 1000.0 * seconds))
    }
}
