//! Builds programs with the `attributor` command and the usual cross tools, and runs them under QEMU.
//!
//! A tool that is missing or fails is a panic that shows its command line and its messages.

mod crates;
pub mod libraries;
mod machine;

use std::ffi::OsStr;
use std::fmt::Debug;
use std::fs;
use std::ops::Range;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use machine::*;
use rayon::prelude::*;
use tempfile::TempDir;

pub const ATTRIBUTOR: &str = env!("CARGO_BIN_EXE_attributor");

/// A file or folder beside the tests.
pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/arm").join(path)
}

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// A command from words that are separated by spaces.
pub fn command(words: &str) -> Command {
    let mut words = words.split_whitespace();
    let mut command = Command::new(words.next().expect("a command has a program"));
    command.args(words);
    command
}

/// The standard output of a command that must succeed.
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; see scripts/install-tools"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{stdout:.2000}{stderr:.2000}", output.status);
    stdout.into()
}

/// A folder in which files for one machine are made. It stays behind if a test fails.
pub struct Workshop {
    pub machine: Machine,
    folder: TempDir,
    files: AtomicUsize,
}

impl Workshop {
    pub fn new(machine: Machine) -> Workshop {
        Workshop { machine, folder: TempDir::with_prefix("attributor-").unwrap(), files: AtomicUsize::new(0) }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A fresh path that ends in `name`.
    pub fn path(&self, name: impl AsRef<OsStr>) -> PathBuf {
        self.folder().join(format!("{}-{}", self.files.fetch_add(1, Ordering::Relaxed), name.as_ref().display()))
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, text).unwrap();
        path
    }

    /// Runs `tool` on `inputs`, and returns the file that it wrote.
    pub fn make(&self, tool: &mut Command, inputs: &[impl AsRef<Path>], flags: &str, extension: &str) -> PathBuf {
        let output = self.path(inputs[0].as_ref().with_extension(extension).file_name().unwrap());
        stdout(tool.args(inputs.iter().map(AsRef::as_ref)).args(flags.split_whitespace()).arg("-o").arg(&output));
        output
    }

    pub fn clang(&self, source: &Path, flags: &str) -> PathBuf {
        self.make(command("clang-22 -S -emit-llvm -w").args(self.machine.clang.split(' ')), &[source], flags, "ll")
    }

    /// `attributor compile`, with its checkers on.
    pub fn compiler(&self) -> Command {
        let mut compiler = Command::new(ATTRIBUTOR);
        compiler.args(["compile", "--verify"]);
        compiler
    }

    pub fn compile(&self, ir: &Path, flags: &str) -> PathBuf {
        self.make(&mut self.compiler(), &[ir], flags, "o")
    }

    pub fn compile_to_assembly(&self, ir: &Path, flags: &str) -> PathBuf {
        self.make(&mut self.compiler(), &[ir], flags, "s")
    }

    /// The object as we write it, and as GNU as makes it from our assembly.
    pub fn both_objects(&self, ir: &Path, flags: &str) -> [PathBuf; 2] {
        [self.compile(ir, flags), self.gcc(&self.compile_to_assembly(ir, flags), "")]
    }

    /// The flag that IR without a triple needs.
    pub fn target_flag(&self) -> String {
        format!("--target {}", self.machine.triple)
    }

    pub fn llc(&self, ir: &Path, flags: &str) -> PathBuf {
        let mut llc = command(&format!("llc-22 -filetype=obj -mtriple={} {}", self.machine.triple, self.machine.llc));
        self.make(&mut llc, &[ir], flags, "o")
    }

    /// Compiles C, C++ or assembly.
    pub fn gcc(&self, source: &Path, flags: &str) -> PathBuf {
        self.make(command(self.machine.gcc).args(["-c", "-w"]), &[source], flags, "o")
    }

    /// The flags with which clang finds GCC's C++ library.
    pub fn cpp_headers(&self) -> String {
        let log = command(self.machine.gcc).args(["-xc++", "-E", "-v", "/dev/null"]).output().unwrap().stderr;
        let log = String::from_utf8_lossy(&log);
        let folders = log.lines().filter(|line| line.starts_with(" /") && line.contains("/c++/"));
        folders.map(|folder| format!("-I{} ", folder.trim())).collect()
    }

    pub fn link(&self, objects: &[impl AsRef<Path>], flags: &str) -> PathBuf {
        self.make(&mut command(self.machine.gcc), objects, &format!("{} {flags} -lm", self.machine.link), "elf")
    }

    /// What the program prints. It must exit with status 0.
    pub fn run(&self, program: &Path) -> String {
        stdout(command("timeout 120").args(self.machine.emulator.split(' ')).arg(program).current_dir(self.folder()))
    }

    pub fn link_and_run(&self, objects: &[impl AsRef<Path>]) -> String {
        self.run(&self.link(objects, ""))
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            eprintln!("the files for {} are in {}", self.machine.triple, self.folder().display());
        }
    }
}

/// The bytes of code and read-only data in an object.
pub fn code_bytes(object: &Path) -> u64 {
    let size = |line: &str| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap();
    let sections = stdout(command("llvm-size-22 -A").arg(object));
    sections.lines().filter(|line| line.starts_with(".text") || line.starts_with(".rodata")).map(size).sum()
}

/// The seeds of a generated test: the first `usual` ones, or the range in `SEEDS`, such as `1000..4000`.
fn seeds(usual: u64) -> Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return 0..usual };
    let (start, end) = range.split_once("..").expect("SEEDS is FIRST..END");
    start.parse().unwrap()..end.parse().unwrap()
}

pub fn check_seeds(usual: u64, check: impl Fn(u64) + Sync + RefUnwindSafe) {
    check_all(&seeds(usual).collect::<Vec<_>>(), |&seed| check(seed));
}

/// Checks every item, in parallel, before it reports those that failed.
pub fn check_all<T: Debug + Sync + RefUnwindSafe>(items: &[T], check: impl Fn(&T) + Sync + RefUnwindSafe) {
    let failure = |item| {
        let panic = catch_unwind(|| check(item)).err()?;
        Some(format!("{item:?}: {}", panic.downcast_ref::<String>().map_or("failed", String::as_str)))
    };
    let failures: Vec<_> = items.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {} failed:\n{}", failures.len(), items.len(), failures.join("\n"));
}

/// Shows only the first difference between two long outputs.
#[track_caller]
pub fn assert_same_lines(actual: &str, expected: &str) {
    for (number, (actual, expected)) in actual.lines().zip(expected.lines()).enumerate() {
        assert_eq!(actual, expected, "line {}", number + 1);
    }
    assert_eq!(actual.lines().count(), expected.lines().count());
}
