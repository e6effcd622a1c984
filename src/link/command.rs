//! The wrapped command: cuts it into words, and runs it with some of them replaced.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};

use anyhow::{Context, Result, ensure};

use super::scratch::Scratch;
use crate::cli;

/// Windows allows a command 32,767 characters. Longer ones go into a response file.
const LONGEST_LINE: usize = 30_000;
const DEEPEST_RESPONSE_FILE: usize = 16;
const SOURCE_EXTENSIONS: [&str; 12] = ["c", "i", "s", "S", "sx", "cc", "cp", "cpp", "cxx", "c++", "C", "ii"];
const OBJECT_EXTENSIONS: [&str; 6] = ["o", "obj", "a", "bc", "ll", "rlib"];

/// One argument, once response files and `-Wl,` lists are opened.
pub struct Word {
    /// A library is always spelled `-lNAME`, and the output `--output=FILE`.
    pub text: String,
    /// Whether the driver hands it to the linker unread.
    is_passed_on: bool,
}

/// The files that take the place of some words, by the words' positions.
#[derive(Clone, Default)]
pub struct Replacements(pub BTreeMap<usize, Vec<PathBuf>>);

impl Replacements {
    pub fn with_first(mut self, position: usize, files: impl IntoIterator<Item = PathBuf>) -> Self {
        self.0.entry(position).or_default().splice(..0, files);
        self
    }
}

pub struct LinkCommand {
    program: String,
    given: Vec<String>,
    pub words: Vec<Word>,
    /// Whether it is a compiler, which starts the linker.
    is_driver: bool,
}

impl LinkCommand {
    pub fn parse(line: &[String]) -> Result<Self> {
        let (program, given) = line.split_first().context("a link command is needed")?;
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let is_driver = !name.split(['-', '.']).any(|part| matches!(part, "ld" | "lld"));
        Ok(Self { program: program.clone(), given: given.into(), words: words_of(given)?, is_driver })
    }

    /// A Makefile may use one variable for the compiler and the linker.
    pub fn links(&self) -> bool {
        let only_compiles = |word: &str| matches!(word, "-c" | "-S" | "-E" | "-M" | "-MM" | "-fsyntax-only" | "-###");
        let only_tells = |word: &str| word.trim_start_matches('-').starts_with("print-") || word.starts_with("-dump");
        !self.words.iter().any(|Word { text, is_passed_on }| {
            matches!(&**text, "--version" | "--help")
                || self.is_driver && !is_passed_on && (only_compiles(text) || only_tells(text))
        })
    }

    pub fn clang(&self) -> Option<&str> {
        Path::new(&self.program).file_name()?.to_str()?.contains("clang").then_some(&self.program)
    }

    /// The linker's own arguments, with what a driver adds. They may lack the objects and archives that were named.
    pub fn linker_words(&self, empty_object: &Path) -> Result<Vec<String>> {
        if !self.is_driver {
            return Ok(self.words.iter().map(|word| word.text.clone()).collect());
        }
        // With a response file, gcc would hide the answer in one of its own. So the line has to be short.
        let is_object = |word: &Word| !word.is_passed_on && word.is_file_with(&OBJECT_EXTENSIONS);
        let objects = self.words.iter().enumerate().filter(|(_, word)| is_object(word));
        let mut arguments = self.arguments(&Replacements(objects.map(|(at, _)| (at, Vec::new())).collect()), None);
        arguments.extend(["-###", "-x", "none"].map(OsString::from).into_iter().chain([empty_object.into()]));
        let output = self.capture(Command::new(&self.program).args(arguments))?;
        let text = String::from_utf8_lossy(&output.stderr);
        let line = text.lines().rfind(|line| line.starts_with(' ')).and_then(shlex::split);
        let line = line.filter(|line| output.status.success() && !line.is_empty()).with_context(|| {
            let errors: Vec<_> = text.lines().filter(|line| line.contains("error")).collect();
            format!(
                "{} -### does not show a linker's command, as gcc and clang do\n{}",
                self.program,
                errors.join("\n")
            )
        })?;
        Ok(words_of(&line[1..])?.into_iter().map(|word| word.text).collect())
    }

    /// The linker sees our object in place of the IR, and so cannot tell that its output would destroy an input.
    pub fn spare_inputs(&self) -> Result<()> {
        let texts = || self.words.iter().map(|word| word.text.as_str());
        let path = texts().filter_map(|text| text.strip_prefix("--output=")).next_back().map(PathBuf::from);
        crate::cli::Output { path }.spare(&Vec::from_iter(texts().filter(|it| !it.starts_with('-')).map(PathBuf::from)))
    }

    pub fn run_as_given(&self) -> Result<ExitCode> {
        self.finish(Command::new(&self.program).args(&self.given))
    }

    pub fn run(&self, replacements: &Replacements, scratch: &Scratch) -> Result<ExitCode> {
        self.finish(&mut self.with(self.arguments(replacements, None), scratch)?)
    }

    /// Links into `scratch`, with more `flags` for the linker.
    pub fn rehearse(&self, replacements: &Replacements, flags: Vec<OsString>, scratch: &Scratch) -> Result<Output> {
        let mut arguments = self.arguments(replacements, Some(&scratch.path("image")));
        for flag in flags {
            arguments.extend(self.is_driver.then(|| "-Xlinker".into()).into_iter().chain([flag]));
        }
        // The objects that a driver makes of sources must outlive it, to be read.
        let is_source = |word: &Word| word.is_file_with(&SOURCE_EXTENSIONS) || word.text.starts_with("-x");
        if self.is_driver && self.words.iter().any(|word| !word.is_passed_on && is_source(word)) {
            arguments.push("-save-temps=obj".into());
        }
        self.capture(&mut self.with(arguments, scratch)?)
    }

    fn arguments(&self, replacements: &Replacements, other_output: Option<&Path>) -> Vec<OsString> {
        let mut arguments = Vec::<OsString>::new();
        for (position, word) in self.words.iter().enumerate() {
            let texts = match (replacements.0.get(&position), word.text.strip_prefix("--output=")) {
                (Some(files), _) => files.iter().map(OsString::from).collect(),
                (None, Some(_)) if other_output.is_some() => continue,
                (None, Some(output)) => vec!["-o".into(), output.into()],
                (None, None) if self.is_driver && word.asks_for_lto() => continue,
                (None, None) => vec![(&word.text).into()],
            };
            for text in texts {
                arguments.extend(word.is_passed_on.then(|| "-Xlinker".into()).into_iter().chain([text]));
            }
        }
        arguments.extend(self.is_driver.then(|| "-fno-lto".into()));
        arguments.extend(other_output.into_iter().flat_map(|output| ["-o".into(), output.into()]));
        arguments
    }

    fn with(&self, mut arguments: Vec<OsString>, scratch: &Scratch) -> Result<Command> {
        let mut command = Command::new(&self.program);
        tracing::debug!(program = self.program, ?arguments, "running");
        if arguments.iter().map(|argument| argument.len() + 1).sum::<usize>() > LONGEST_LINE {
            // These choose which linker lld is, before it reads any file.
            command.args(arguments.drain(..if arguments[0] == "-flavor" { 2 } else { 0 }));
            let quoted = |text: &OsString| text.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
            let text: String = arguments.iter().map(|argument| format!("\"{}\"\n", quoted(argument))).collect();
            arguments = vec![format!("@{}", scratch.write("arguments", text.as_bytes())?.display()).into()];
        }
        command.args(arguments);
        Ok(command)
    }

    fn capture(&self, command: &mut Command) -> Result<Output> {
        command.env("LC_ALL", "C").stdin(Stdio::null()).output().with_context(|| format!("cannot run {}", self.program))
    }

    fn finish(&self, command: &mut Command) -> Result<ExitCode> {
        cli::finish_progress();
        let status = command.status().with_context(|| format!("cannot run {}", self.program))?;
        let code = status.code().with_context(|| format!("{} ended with {status}", self.program))?;
        Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
    }
}

impl Word {
    fn is_file_with(&self, extensions: &[&str]) -> bool {
        let extension = Path::new(&self.text).extension().and_then(|extension| extension.to_str());
        !self.text.starts_with('-') && extension.is_some_and(|extension| extensions.contains(&extension))
    }

    /// No IR is left for the driver, which may not even have the plugin that these flags ask for.
    fn asks_for_lto(&self) -> bool {
        let starts = ["-flto", "-fthinlto", "-ffat-lto-objects", "-fwhole-program-vtables", "-fuse-linker-plugin"];
        !self.is_passed_on && starts.iter().any(|start| self.text.starts_with(start))
    }
}

fn words_of(arguments: &[String]) -> Result<Vec<Word>> {
    let mut plain = Vec::new();
    let mut arguments = opened(arguments.iter().cloned(), 0)?.into_iter();
    while let Some(text) = arguments.next() {
        let passed_on = match text.strip_prefix("-Wl,") {
            Some(list) => list.split(',').filter(|part| !part.is_empty()).map(String::from).collect(),
            None if text == "-Xlinker" => Vec::from_iter(arguments.next()),
            None => {
                plain.push(Word { text, is_passed_on: false });
                continue;
            }
        };
        plain.extend(opened(passed_on, 0)?.into_iter().map(|text| Word { text, is_passed_on: true }));
    }
    let (mut words, mut plain) = (Vec::new(), plain.into_iter());
    while let Some(Word { text, is_passed_on }) = plain.next() {
        let mut joined = |start: &str| plain.next().map_or(text.clone(), |value| format!("{start}{}", value.text));
        let is_long_option = |rest: &str| ["format", "magic", "rphan", "pt-"].iter().any(|end| rest.starts_with(end));
        let text = match &*text {
            "-l" | "--library" => joined("-l"),
            "-o" | "--output" => joined("--output="),
            _ if let Some(name) = text.strip_prefix("--library=") => format!("-l{name}"),
            _ if let Some(file) = text.strip_prefix("-o").filter(|rest| !is_long_option(rest)) => {
                format!("--output={file}")
            }
            _ => text,
        };
        words.push(Word { text, is_passed_on });
    }
    Ok(words)
}

/// `arguments` with the words of each response file in its place. As for gcc, `@NAME` is plain if there is no such file.
fn opened(arguments: impl IntoIterator<Item = String>, depth: usize) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for argument in arguments {
        let Some(file) = argument.strip_prefix('@').filter(|file| Path::new(file).exists()) else {
            words.push(argument);
            continue;
        };
        ensure!(depth < DEEPEST_RESPONSE_FILE, "the response file {file} names itself");
        let inner = cli::names_in(file.as_ref()).with_context(|| format!("cannot read the response file {file}"))?;
        words.extend(opened(inner, depth + 1)?);
    }
    Ok(words)
}
