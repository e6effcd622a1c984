//! A folder for the files of one link, which goes when the command ends or is interrupted.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder = TempDir::with_prefix("attributor-").context("cannot make a temporary folder")?;
        #[cfg(unix)]
        remove_on_signal(folder.path().into())?;
        Ok(Self(folder))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.path(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, bytes));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// A linker needs files that have names, so they cannot vanish with the process.
#[cfg(unix)]
fn remove_on_signal(folder: PathBuf) -> Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            _ = fs::remove_dir_all(&folder);
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}
