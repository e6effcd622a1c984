//! One call of rustc as cargo makes it, and the questions that can be asked of the same toolchain with the same flags.
//!
//! A stable toolchain has no other way to list a crate's items or its dependencies than two unstable flags. They only
//! read: no code is compiled under `RUSTC_BOOTSTRAP`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// The flags of cargo's that take no value. Any other is followed by one, or has it attached.
const SWITCHES: [&str; 6] = ["--test", "--verbose", "-v", "-g", "-O", "-vV"];
/// Those that decide what a crate's source means.
const FOR_RUSTDOC: [&str; 9] =
    ["--crate-name", "--edition", "--cfg", "--target", "--sysroot", "--extern", "-L", "-C", "-Z"];

pub struct Rustc {
    /// The compiler, after a wrapper of the workspace's if there is one.
    programs: Vec<OsString>,
    arguments: Vec<OsString>,
    /// Each flag and its value. The source file has the empty flag.
    options: Vec<(String, String)>,
}

impl Rustc {
    pub fn new(mut words: Vec<OsString>) -> Self {
        let has_wrapper = env::var_os("RUSTC_WORKSPACE_WRAPPER").as_ref() == words.first();
        let arguments = words.split_off((1 + usize::from(has_wrapper)).min(words.len()));
        let mut texts = arguments.iter().flat_map(|word| expand(&word.to_string_lossy()));
        let mut options = Vec::new();
        while let Some(word) = texts.next() {
            let (flag, value) = match word.split_at_checked(2) {
                _ if SWITCHES.contains(&&*word) => (&*word, Some("")),
                Some(("--", _)) => word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value))),
                Some((flag, value)) if flag.starts_with('-') => (flag, Some(value).filter(|value| !value.is_empty())),
                _ => ("", Some(&*word)),
            };
            options.push((flag.into(), value.map(String::from).or_else(|| texts.next()).unwrap_or_default()));
        }
        drop(texts);
        Self { programs: words, arguments, options }
    }

    pub fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |(own, _)| own == flag).map(|(_, value)| value.as_str())
    }

    pub fn codegen_option(&self, name: &str) -> Option<&str> {
        self.values("-C").filter_map(|option| option.strip_prefix(name)?.strip_prefix('=')).last()
    }

    /// The call itself. Of two values for a `-C` option, rustc takes the later.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.programs[0]);
        command.args(&self.programs[1..]).args(&self.arguments);
        command
    }

    /// A call of the compiler for the same target and standard library.
    fn query(&self) -> Command {
        let mut rustc = Command::new(&self.programs[self.programs.len() - 1]);
        rustc.env("RUSTC_BOOTSTRAP", "1").args(self.words_of(&["--target", "--sysroot", "-Z"]));
        rustc
    }

    fn words_of(&self, flags: &[&str]) -> impl Iterator<Item = &String> {
        self.options.iter().filter(|(flag, _)| flags.contains(&flag.as_str())).flat_map(|(flag, value)| [flag, value])
    }

    /// The rlibs of all the crates that the one in `metadata` uses.
    pub fn dependencies_of(&self, metadata: &Path) -> Result<Vec<PathBuf>> {
        let standard_library = output_of(self.query().arg("--print=target-libdir"))?;
        let folders = self.values("-L").filter_map(|folder| folder.strip_prefix("dependency="));
        let folders: Vec<_> = folders.chain([standard_library.trim_end()]).map(Path::new).collect();
        let listing = output_of(self.query().arg("-Zls=root").arg(metadata))?;
        let (_, crates) = listing.split_once("=External Dependencies=").context("rustc lists no dependencies")?;
        // A procedural macro has no rlib.
        let rlib = |stem| folders.iter().map(|folder| folder.join(format!("lib{stem}.rlib"))).find(|it| it.exists());
        Ok(crates.lines().filter_map(|line| rlib(line.split(' ').nth(1)?)).collect())
    }

    /// Has rustdoc write the crate's items into `folder`, as JSON.
    pub fn describe(&self, folder: &Path) -> Result<()> {
        let sibling = Path::new(&self.programs[self.programs.len() - 1]).with_file_name("rustdoc");
        let mut rustdoc = Command::new(env::var_os("RUSTDOC").unwrap_or(sibling.into()));
        rustdoc.env("RUSTC_BOOTSTRAP", "1").args(self.values("")).args(self.words_of(&FOR_RUSTDOC));
        rustdoc.args(["--crate-type=lib", "--cap-lints=allow", "-Zunstable-options", "--output-format=json"]);
        rustdoc.args(["--document-hidden-items", "--document-private-items"]);
        output_of(rustdoc.arg("--out-dir").arg(folder)).map(drop)
    }
}

/// Cargo moves a command line that is too long into a file.
fn expand(word: &str) -> Vec<String> {
    match word.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok()) {
        Some(text) => text.lines().map(String::from).collect(),
        None => vec![word.into()],
    }
}

fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} has failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
