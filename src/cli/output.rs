//! Writes a result so that a file is either complete or untouched.

use std::fs::{self, File};
use std::io::{self, BufWriter, IntoInnerError, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

use super::draft::Draft;
use super::progress;

/// Where a subcommand's result goes.
#[derive(clap::Args, Default)]
pub struct Output {
    /// The file to write, or - for standard output [default: -].
    #[arg(short = 'o', long = "output", value_name = "OUT")]
    pub path: Option<PathBuf>,
}

impl Output {
    /// Refuses an output that would destroy one of the `inputs`, under whatever name.
    pub fn spare(&self, inputs: &[PathBuf]) -> Result<()> {
        // Opening a pipe would wait for its other end.
        let file = |path: &Path| if path.is_file() { Handle::from_path(path).ok() } else { None };
        let Some((path, output)) = self.file().and_then(|path| Some((path, file(path)?))) else { return Ok(()) };
        let handle = |input: &PathBuf| if input == Path::new("-") { Handle::stdin().ok() } else { file(input) };
        let is_an_input = inputs.iter().filter_map(handle).any(|input| input == output);
        ensure!(
            !is_an_input,
            "{} is an input, and the output would replace it; choose another with -o",
            path.display()
        );
        Ok(())
    }

    /// The path, unless the output is standard output.
    pub fn file(&self) -> Option<&Path> {
        self.path.as_deref().filter(|&path| path != Path::new("-"))
    }

    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.write(|out| out.write_all(bytes))
    }

    /// Lets `produce` write the result. A reader that stops reading early, as `head` does, is no error.
    pub fn write(&self, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        progress::finish();
        let path = self.file();
        let written = match path {
            Some(path) => write_file(path, produce),
            None => write_buffered(io::stdout().lock(), produce),
        };
        tracing::debug!("written");
        match written {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            _ => written
                .with_context(|| format!("cannot write {}", path.unwrap_or("standard output".as_ref()).display())),
        }
    }
}

fn write_file(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // Renaming over a device or a pipe would replace it, and `/dev/stdout` may lead to a file that a shell has open.
    if existing
        .as_ref()
        .is_some_and(|existing| !existing.is_file() || path.starts_with("/dev/fd") || path == "/dev/stdout")
    {
        return write_buffered(File::options().append(true).open(path)?, produce);
    }
    if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    // Renaming over a symbolic link would cut it.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let draft = Draft::beside(&path)?;
    if let Some(existing) = existing {
        draft.file().set_permissions(existing.permissions())?;
    }
    write_buffered(draft.file(), produce)?;
    draft.replace(&path)
}

fn write_buffered(out: impl Write, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, out);
    produce(&mut out)?;
    out.into_inner().map_err(IntoInnerError::into_error)?.flush()
}
