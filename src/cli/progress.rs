//! One line on a terminal that says what is going on, once the work has taken more than a second.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const ERASE_LINE: &str = "\r\x1b[K";

struct Progress {
    /// Nothing between stages.
    stage: Option<&'static str>,
    is_shown: bool,
}

fn progress() -> MutexGuard<'static, Progress> {
    static PROGRESS: Mutex<Progress> = Mutex::new(Progress { stage: None, is_shown: false });
    PROGRESS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names the work that starts now, such as "inferring".
pub fn stage(name: &'static str) {
    tracing::info!("{name}");
    progress().stage = Some(name);
}

/// Erases the line, so that other text can be written.
pub fn finish() {
    let mut progress = progress();
    progress.stage = None;
    if std::mem::take(&mut progress.is_shown) {
        _ = io::stderr().write_all(ERASE_LINE.as_bytes());
    }
}

pub fn show_if_on_terminal() {
    if !io::stderr().is_terminal() {
        return;
    }
    let start = Instant::now();
    thread::spawn(move || {
        loop {
            thread::sleep(Duration::from_secs(1));
            let mut progress = progress();
            if let Some(stage) = progress.stage {
                progress.is_shown = true;
                _ = write!(io::stderr(), "{ERASE_LINE}{stage}... {} s", start.elapsed().as_secs());
            }
        }
    });
}
