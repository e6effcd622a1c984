//! The flags that every subcommand takes: threads and logging.

use std::io;

use anyhow::{Context, Result};
use tracing::Level;

use super::progress;

#[derive(clap::Args)]
pub struct Runtime {
    /// The number of threads [default: one for each core].
    #[arg(short, long, global = true, value_name = "N", display_order = 100, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Log each stage and each change of a fact to standard error; repeat for more detail.
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 100)]
    verbose: u8,
}

impl Runtime {
    /// Runs `work` inside a pool of the chosen size.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        match self.verbose {
            0 => progress::show_if_on_terminal(),
            1 => log_up_to(Level::DEBUG),
            _ => log_up_to(Level::TRACE),
        }
        // The main thread is one of the workers, so `-j 1` starts no other.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, usize::from)).use_current_thread();
        pool.stack_size(8 << 20).build_global().context("cannot start threads")?;
        let result = work();
        progress::finish();
        result
    }
}

fn log_up_to(level: Level) {
    let clock = tracing_subscriber::fmt::time::uptime();
    let log = tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr).with_timer(clock);
    // A failure to log would be reported on the same stream, with a panic.
    log.log_internal_errors(false).init();
}
