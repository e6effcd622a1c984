//! Checks of the code generator's own work, for debug builds and `--verify`. A failure is always our fault.
//!
//! [`phases`] checks the form of a function after every pass, and [`promises`] what its final code does to the stack
//! and the registers. The allocator has a checker of its own. [`audit`] makes the code check masks as it runs.

mod audit;
mod phases;
mod promises;
#[cfg(test)]
mod tests;

pub use self::audit::audit;
pub use self::promises::{State, Value, check_promises, trace};
use crate::Error;
use crate::error::Result;
use crate::mir::{Function, Phase};

/// Runs passes on a function, and checks it after each if that is wanted.
pub struct Passes<'a> {
    pub function: &'a mut Function,
    /// What the next pass must leave true.
    pub phase: Phase,
    is_checked: bool,
}

impl<'a> Passes<'a> {
    /// Starts with a function that the step `maker` has just brought to `phase`.
    pub fn after(maker: &str, function: &'a mut Function, phase: Phase, is_checked: bool) -> Result<Self> {
        let mut passes = Passes { function, phase, is_checked };
        passes.run(maker, |_| ())?;
        Ok(passes)
    }

    pub fn run<T>(&mut self, name: &str, pass: impl FnOnce(&mut Function) -> T) -> Result<T> {
        let outcome = pass(self.function);
        if self.is_checked
            && let Err(fault) = phases::check(self.function, self.phase)
        {
            tracing::debug!("after {name}:\n{}", self.function);
            return Err(Error::new(format!("internal error: after {name}, {fault}")));
        }
        Ok(outcome)
    }
}
