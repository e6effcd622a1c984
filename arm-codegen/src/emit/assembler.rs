//! Has GNU `as` make the object of a module that holds assembly.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::iter;
use std::path::Path;
use std::process::{Command, Output};

use attributor_ir::Module;

use super::text::Text;
use crate::Error;

const CROSS_ASSEMBLERS: [&str; 3] = ["arm-linux-gnueabihf-as", "arm-none-eabi-as", "arm-linux-gnueabi-as"];
/// What the assembler calls its input.
const SOURCE: &str = "{standard input}";

/// The object that `source` assembles to, with the `chosen` assembler or else the first that is installed.
pub fn run(module: &Module, chosen: Option<&Path>, source: &Text) -> Result<Vec<u8>, Error> {
    let failure = |error: io::Error| Error::new(format!("the module holds assembly, which needs GNU as: {error}"));
    let (output, object) = assemble(chosen, &source.bytes).map_err(failure)?;
    let messages = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(complaint(module, source, &messages));
    }
    messages.lines().for_each(|message| tracing::warn!("{message}"));
    Ok(object)
}

/// Both files have no name, so nothing stays behind however the process ends.
#[cfg(unix)]
fn assemble(chosen: Option<&Path>, source: &[u8]) -> io::Result<(Output, Vec<u8>)> {
    let (mut file, mut object) = (tempfile::tempfile()?, Vec::new());
    // Not `/dev/stdout`: the assembler first removes its output, and that one is a link which root can remove.
    let output =
        start(chosen, &input_file(source)?, |command| Ok(_ = command.arg("/dev/fd/1").stdout(file.try_clone()?)))?;
    file.rewind()?;
    file.read_to_end(&mut object)?;
    Ok((output, object))
}

#[cfg(not(unix))]
fn assemble(chosen: Option<&Path>, source: &[u8]) -> io::Result<(Output, Vec<u8>)> {
    let (path, mut object) = (tempfile::NamedTempFile::new()?.into_temp_path(), Vec::new());
    let output = start(chosen, &input_file(source)?, |command| Ok(_ = command.arg(&path)))?;
    if output.status.success() {
        File::open(&path)?.read_to_end(&mut object)?;
    }
    Ok((output, object))
}

fn input_file(source: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(source)?;
    file.rewind()?;
    Ok(file)
}

/// `name_output` adds the argument after `-o`.
fn start(
    chosen: Option<&Path>,
    input: &File,
    name_output: impl Fn(&mut Command) -> io::Result<()>,
) -> io::Result<Output> {
    let assemble = |program: &Path| {
        // Assembly for Thumb often leaves its `it` instructions to the assembler.
        let mut command = Command::new(program);
        name_output(command.args(["-meabi=5", "-mimplicit-it=always", "-o"]))?;
        command.stdin(input.try_clone()?).env("LC_ALL", "C").output()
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
