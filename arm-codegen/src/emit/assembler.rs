//! Has GNU `as` make the object of a module that holds assembly.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Output};
use std::{fs, iter};

use attributor_ir::Module;

use super::text::Text;
use crate::Error;

const CROSS_ASSEMBLERS: [&str; 3] = ["arm-linux-gnueabihf-as", "arm-none-eabi-as", "arm-linux-gnueabi-as"];
const SOURCE: &str = "module.s";
const OBJECT: &str = "module.o";

/// The object that `source` assembles to, with the `chosen` assembler or else the first that is installed.
pub fn run(module: &Module, chosen: Option<&Path>, source: &Text) -> Result<Vec<u8>, Error> {
    let failure = |error: io::Error| Error::new(format!("the module holds assembly, which needs GNU as: {error}"));
    let folder = tempfile::tempdir().map_err(failure)?;
    fs::write(folder.path().join(SOURCE), &source.bytes).map_err(failure)?;
    let output = start(chosen, folder.path()).map_err(failure)?;
    let messages = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(complaint(module, source, &messages));
    }
    messages.lines().for_each(|message| tracing::warn!("{message}"));
    fs::read(folder.path().join(OBJECT)).map_err(failure)
}

fn start(chosen: Option<&Path>, folder: &Path) -> io::Result<Output> {
    let assemble = |program: &Path| {
        // Assembly for Thumb often leaves its `it` instructions to the assembler.
        let mut command = Command::new(program);
        command.args(["-meabi=5", "-mimplicit-it=always", "-o"]).args([OBJECT, SOURCE].map(|name| folder.join(name)));
        command.env("LC_ALL", "C").output()
    };
    if let Some(program) = chosen {
        return assemble(program).map_err(|error| io::Error::other(format!("{}: {error}", program.display())));
    }
    let native = cfg!(target_arch = "arm").then_some("as");
    let mut attempts = CROSS_ASSEMBLERS.into_iter().chain(native).map(|name| assemble(name.as_ref()));
    attempts
        .find(|attempt| !attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound))
        .unwrap_or_else(|| Err(io::Error::other(format!("none of {} is on the path", CROSS_ASSEMBLERS.join(", ")))))
}

/// The assembler's first error, placed in the function that caused it.
fn complaint(module: &Module, source: &Text, messages: &str) -> Error {
    let Some((place, cause)) = messages.lines().find_map(|line| line.split_once(": Error: ")) else {
        return Error::new(format!("the assembler failed: {}", messages.trim()));
    };
    let error = Error::new(format!("the assembler says: {cause}"));
    let owner = || {
        let line: usize = place.rsplit_once(SOURCE)?.1.strip_prefix(':')?.parse().ok()?;
        let line_ends = source.bytes.iter().enumerate().filter(|&(_, &byte)| byte == b'\n').map(|(end, _)| end + 1);
        let start = iter::once(0).chain(line_ends).nth(line.checked_sub(1)?)?;
        source.owners.iter().rev().find(|&&(first, _)| first <= start)?.1
    };
    match owner() {
        Some(function) => error.within(&module[function]),
        None => error,
    }
}
