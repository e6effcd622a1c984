//! Has GNU `as`, clang or `llvm-mc` make the object of a module that holds assembly.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::iter;
use std::path::Path;
use std::process::{Command, Output};

use attributor_ir::Module;

use super::text::Text;
use crate::Error;

const CROSS_ASSEMBLERS: [&str; 3] = ["arm-linux-gnueabihf-as", "arm-none-eabi-as", "arm-linux-gnueabi-as"];
const LLVM_ASSEMBLERS: [&str; 2] = ["clang", "llvm-mc"];

/// How an assembler is spoken to, which its name tells.
#[derive(Clone, Copy)]
enum Kind {
    Gnu,
    Clang,
    LlvmMc,
}

impl Kind {
    fn of(program: &Path) -> Self {
        match program.file_name().unwrap_or_default().to_string_lossy() {
            name if name.contains("llvm-mc") => Self::LlvmMc,
            name if name.contains("clang") => Self::Clang,
            _ => Self::Gnu,
        }
    }

    /// The source's own directives choose the processor. Assembly for Thumb often leaves its `it` instructions out.
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Gnu => &["-meabi=5", "-mimplicit-it=always"],
            Self::Clang => &[
                "--target=armv7-none-eabi",
                "-mno-default-build-attributes",
                "-mimplicit-it=always",
                "-c",
                "-xassembler",
                "-",
            ],
            Self::LlvmMc => &["-triple=armv7-none-eabi", "-arm-implicit-it=always", "-filetype=obj"],
        }
    }

    #[cfg(unix)]
    fn standard_output(self) -> &'static str {
        match self {
            // Not `/dev/stdout`: it first removes its output, and that one is a link which root can remove.
            Self::Gnu => "/dev/fd/1",
            Self::Clang | Self::LlvmMc => "-",
        }
    }
}

/// The object that `source` assembles to, with the `chosen` assembler or else the first that is installed.
pub fn run(module: &Module, chosen: Option<&Path>, source: &Text) -> Result<Vec<u8>, Error> {
    let failure =
        |error: io::Error| Error::new(format!("the module holds assembly, which needs an assembler: {error}"));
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
    let output = start(chosen, &input_file(source)?, |command, kind| {
        Ok(_ = command.arg(kind.standard_output()).stdout(file.try_clone()?))
    })?;
    file.rewind()?;
    file.read_to_end(&mut object)?;
    Ok((output, object))
}

#[cfg(not(unix))]
fn assemble(chosen: Option<&Path>, source: &[u8]) -> io::Result<(Output, Vec<u8>)> {
    let (path, mut object) = (tempfile::NamedTempFile::new()?.into_temp_path(), Vec::new());
    let output = start(chosen, &input_file(source)?, |command, _| Ok(_ = command.arg(&path)))?;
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
    name_output: impl Fn(&mut Command, Kind) -> io::Result<()>,
) -> io::Result<Output> {
    let assemble = |program: &Path| {
        let (mut command, kind) = (Command::new(program), Kind::of(program));
        name_output(command.args(kind.flags()).arg("-o"), kind)?;
        command.stdin(input.try_clone()?).env("LC_ALL", "C").output()
    };
    if let Some(program) = chosen {
        return assemble(program).map_err(|error| io::Error::other(format!("{}: {error}", program.display())));
    }
    let native = cfg!(target_arch = "arm").then_some("as");
    let names: Vec<_> = CROSS_ASSEMBLERS.into_iter().chain(native).chain(LLVM_ASSEMBLERS).collect();
    (names.iter().map(|name| assemble(name.as_ref())))
        .find(|attempt| !attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound))
        .unwrap_or_else(|| Err(io::Error::other(format!("none of {} is on the path", names.join(", ")))))
}

/// The assembler's first error, placed in the function that caused it.
fn complaint(module: &Module, source: &Text, messages: &str) -> Error {
    let mut errors = messages.lines().filter_map(|line| line.split_once(": Error: ").or(line.split_once(": error: ")));
    let Some((place, cause)) = errors.next() else {
        return Error::new(format!("the assembler failed: {}", messages.trim()));
    };
    let error = Error::new(format!("the assembler says: {cause}"));
    let owner = || {
        let (_, numbers) = place.rsplit_once("{standard input}:").or(place.rsplit_once("<stdin>:"))?;
        let line: usize = numbers.split(':').next()?.parse().ok()?;
        let line_ends = source.bytes.iter().enumerate().filter(|&(_, &byte)| byte == b'\n').map(|(end, _)| end + 1);
        let start = iter::once(0).chain(line_ends).nth(line.checked_sub(1)?)?;
        source.owners.iter().rev().find(|&&(first, _)| first <= start)?.1
    };
    match owner() {
        Some(function) => error.within(&module[function]),
        None => error,
    }
}
