//! Limits and schedules. Every choice gives a sound solution.

/// How a program is cut into components.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// One component for each strongly connected component of the call graph, in parallel.
    #[default]
    Scc,
    /// The whole program as one component, under one iteration limit.
    Module,
}

/// How the engine runs. The default is to converge.
///
/// ```
/// use attributor::engine::{Options, Schedule};
///
/// let options = Options::default().max_iterations(32).schedule(Schedule::Module);
/// assert_ne!(options, Options::default());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    max_iterations: Option<u32>,
    max_sweeps: Option<u32>,
    pub(super) schedule: Schedule,
}

impl Options {
    /// A guard against lattices of unbounded height.
    const SPARE_ROUNDS: u32 = 1000;
    const DEFAULT_SWEEPS: u32 = 100;

    /// Allows each component this many rounds in each sweep. The default is 1,000 more than it has units.
    ///
    /// A limit gives no fact that converging lacks. Of two limits, the lower may keep one that the higher loses.
    #[must_use]
    pub fn max_iterations(self, rounds: u32) -> Self {
        Self { max_iterations: Some(rounds), ..self }
    }

    /// Allows this many sweeps, bottom-up and top-down together. The default is 100.
    #[must_use]
    pub fn max_sweeps(self, sweeps: u32) -> Self {
        Self { max_sweeps: Some(sweeps), ..self }
    }

    /// Chooses the schedule.
    #[must_use]
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    pub(super) fn round_limit(&self, units: usize) -> u32 {
        self.max_iterations.unwrap_or(Self::SPARE_ROUNDS.saturating_add(units as u32))
    }

    pub(super) fn sweep_limit(&self) -> u32 {
        self.max_sweeps.unwrap_or(Self::DEFAULT_SWEEPS)
    }
}
