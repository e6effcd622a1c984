//! Turns the files named on the command line into one module.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use attributor_ir::{DataLayout, Module};
use rayon::prelude::*;
use wildmatch::WildMatch;

use super::{Located, keep, stage};

/// The program that a subcommand works on.
#[derive(clap::Args)]
pub struct Inputs {
    /// One or more .ll files, which are linked into one program, or - for standard input.
    #[arg(value_name = "IN", required = true)]
    pub paths: Vec<PathBuf>,
    /// Assume that other code uses only `main` and the --keep names: make the rest local, and drop what is unreachable.
    #[arg(long)]
    whole_program: bool,
    /// With --whole-program: a function or variable that other code uses, with `*` and `?` as wildcards. Repeat it,
    /// or separate names by commas.
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "whole_program")]
    keep: Vec<String>,
}

impl Inputs {
    /// Whether the program is one file, as it was written.
    pub fn is_one_module(&self) -> bool {
        self.paths.len() == 1 && !self.whole_program
    }

    pub fn load(&self) -> Result<&'static Module> {
        self.load_with_layout(&DataLayout::default())
    }

    /// Keeps the differing copies of inline functions, since a linker may take any.
    pub fn load_with_every_copy(&self) -> Result<&'static Module> {
        self.close(Module::link_keeping_copies(self.read(&DataLayout::default())?)?)
    }

    /// `fallback` is for files that do not say what their target is.
    pub fn load_with_layout(&self, fallback: &DataLayout) -> Result<&'static Module> {
        self.close(Module::link(self.read(fallback)?)?)
    }

    fn read(&self, fallback: &DataLayout) -> Result<Vec<Module>> {
        let modules: Vec<_> = self.paths.par_iter().map(|path| read_module(path, fallback)).collect();
        modules.into_iter().collect()
    }

    fn close(&self, program: Module) -> Result<&'static Module> {
        if !self.whole_program {
            return Ok(keep(program));
        }
        let main = program.global_named("main").and_then(|main| program.body(main)).map(|_| "main");
        let mut entry_points = Vec::from_iter(main.map(Vec::from));
        for pattern in &self.keep {
            entry_points.extend(symbols_to_keep(&program, pattern)?);
        }
        ensure!(!entry_points.is_empty(), "the program has no `main`, so --whole-program needs --keep NAME");
        Ok(keep(program.internalize(entry_points)?))
    }
}

/// The symbol `pattern`, or else the public definitions that it matches as a wildcard, of which there must be some.
fn symbols_to_keep(program: &Module, pattern: &str) -> Result<Vec<Vec<u8>>> {
    if !pattern.contains(['*', '?']) || program.global_named(pattern).is_some() {
        return Ok(vec![pattern.into()]);
    }
    let wildcard = WildMatch::new(pattern);
    let symbols: Vec<_> = (program.globals().map(|id| &program[id]))
        .filter(|global| global.is_defined_here() && !global.linkage.is_local())
        .filter(|global| wildcard.matches(&global.name.to_string()))
        .map(|global| global.name.as_bytes().to_vec())
        .collect();
    ensure!(!symbols.is_empty(), "--keep `{pattern}` matches no public symbol that the program defines");
    Ok(symbols)
}

/// Reads one file, or standard input for `-`.
pub fn read_module(path: &Path, fallback: &DataLayout) -> Result<Module> {
    stage("reading");
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
    let text = read_bytes(path, is_stdin).with_context(|| format!("cannot read {name}"))?;
    tracing::debug!(file = name, bytes = text.len(), "read");
    let advice = advice_for(path, &name, &text);
    match (Module::parse_with_layout(&name, text, fallback), advice) {
        (Ok(module), _) => Ok(module),
        (Err(_), Some(advice)) => bail!("{name} is {advice}"),
        (Err(error), None) => Err(Located::from(error).into()),
    }
}

fn read_bytes(path: &Path, is_stdin: bool) -> io::Result<Vec<u8>> {
    const TOO_MANY: u64 = 1 << 31;
    let mut text = Vec::new();
    if is_stdin {
        io::stdin().lock().take(TOO_MANY).read_to_end(&mut text)?;
    } else {
        let file = File::open(path)?;
        let len = file.metadata()?.len();
        if len >= TOO_MANY {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "the file is 2 GiB or larger"));
        }
        text.try_reserve_exact(len as usize)?;
        file.take(TOO_MANY).read_to_end(&mut text)?;
    }
    Ok(text)
}

/// What the file is instead, should it not be LLVM's text, and how to get that.
fn advice_for(path: &Path, name: &str, text: &[u8]) -> Option<String> {
    let out = if path == Path::new("-") { "out.ll".into() } else { path.with_extension("ll").display().to_string() };
    let starts_with_any = |marks: &[&[u8]]| marks.iter().any(|mark| text.starts_with(mark));
    let (what, command) = match path.extension().and_then(|extension| extension.to_str()) {
        _ if starts_with_any(&[b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"]) => {
            ("LLVM bitcode", format!("llvm-dis {name} -o {out}"))
        }
        _ if starts_with_any(&[b"\x7fELF", b"!<arch>", b"\xCF\xFA\xED\xFE", b"\0asm"]) => {
            ("compiled code", format!("clang -S -emit-llvm SOURCE.c -o {out}"))
        }
        _ if starts_with_any(&[b"\xFF\xFE", b"\xFE\xFF"]) => {
            ("UTF-16", format!("iconv -f UTF-16 -t UTF-8 {name} > utf8.ll"))
        }
        Some("c" | "h" | "i") => ("C source", format!("clang -S -emit-llvm {name} -o {out}")),
        Some("cc" | "cpp" | "cxx" | "hpp") => ("C++ source", format!("clang++ -S -emit-llvm {name} -o {out}")),
        Some("rs") => ("Rust source", format!("rustc --crate-type=lib --emit=llvm-ir {name} -o {out}")),
        _ if starts_with_any(&[b"#include"]) => ("C source", format!("clang -x c -S -emit-llvm SOURCE -o {out}")),
        _ => return None,
    };
    Some(format!("{what}, not LLVM IR text; to get a .ll file, run: {command}"))
}
