//! The flags that choose what is inferred, and under which limits.

use attributor::engine::{Options, Schedule};
use attributor::{Config, Kind};
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// The engine's limits and schedule.
#[derive(clap::Args)]
pub struct Limits {
    /// The rounds that each cycle of calls may take; any number is sound [default: until it converges].
    #[arg(long, value_name = "N")]
    max_iterations: Option<u32>,
    /// The bottom-up and top-down sweeps that may alternate [default: until nothing improves].
    #[arg(long, value_name = "N")]
    max_sweeps: Option<u32>,
    /// How the call graph is cut into parts.
    #[arg(long, value_enum, default_value = "scc")]
    schedule: ScheduleName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScheduleName {
    /// Each strongly connected component by itself, in parallel.
    Scc,
    /// Everything as one part, under one limit.
    Module,
}

impl Limits {
    pub fn options(&self) -> Options {
        let options = Options::default().schedule(match self.schedule {
            ScheduleName::Scc => Schedule::Scc,
            ScheduleName::Module => Schedule::Module,
        });
        let options = self.max_iterations.map_or(options, |rounds| options.max_iterations(rounds));
        self.max_sweeps.map_or(options, |sweeps| options.max_sweeps(sweeps))
    }
}

/// The attributes to infer, and the limits.
#[derive(clap::Args)]
pub struct Settings {
    /// Infer only these attributes.
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = kind_parser())]
    only: Option<Vec<Kind>>,
    /// Do not infer these attributes.
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = kind_parser(), hide_possible_values = true)]
    skip: Vec<Kind>,
    #[command(flatten)]
    limits: Limits,
}

impl Settings {
    pub fn config(&self) -> Config {
        let only = self.only.as_deref().unwrap_or(Kind::ALL);
        Config::default().only(only.iter().copied()).skip(self.skip.iter().copied()).options(self.limits.options())
    }
}

fn kind_parser() -> impl TypedValueParser<Value = Kind> {
    let named = |name: String| Kind::ALL.iter().copied().find(|kind| kind.name() == name).ok_or("no such attribute");
    PossibleValuesParser::new(Kind::ALL.iter().map(|kind| kind.name())).try_map(named)
}
