//! Runs the link to a temporary file, and learns from the linker what it read.
//!
//! `--trace` names each object and each member as it is taken, and `--dependency-file` all the files, scripts too. Both
//! come even if the layout then fails, as it may with stubs.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use attributor_ir::FilePart;
use indexmap::IndexSet;

use super::command::{LinkCommand, Replacements};
use super::scratch::Scratch;
use super::script::Scripts;
use super::symbols::{self, Symbol};
use super::units::{self, LinkerInput, UnitId};
use crate::cli::{self, Located};

pub enum Taken {
    Unit(UnitId),
    Native(LinkerInput, Vec<Symbol>),
}

#[derive(Default)]
pub struct Rehearsal {
    /// In the order in which the linker took them.
    pub taken: Vec<Taken>,
    /// Members that share their name with others, so that it is not known which of the symbols were taken.
    pub namesakes: BTreeSet<LinkerInput>,
    pub scripts: Scripts,
    pub is_lld: bool,
}

impl Rehearsal {
    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        self.taken.iter().filter_map(|taken| if let Taken::Unit(id) = taken { Some(*id) } else { None })
    }

    pub fn natives(&self) -> impl Iterator<Item = (&LinkerInput, &[Symbol])> {
        self.taken.iter().filter_map(|taken| match taken {
            Taken::Native(place, symbols) => Some((place, &**symbols)),
            Taken::Unit(_) => None,
        })
    }

    /// A native member that only one of the two took.
    pub fn first_difference<'a>(&'a self, other: &'a Self) -> Option<&'a LinkerInput> {
        let [own, others] = [self, other].map(|rehearsal| {
            let objects = rehearsal.natives().filter(|(_, symbols)| symbols.iter().any(Symbol::is_definition));
            objects.map(|(place, _)| place).collect::<BTreeSet<_>>()
        });
        own.symmetric_difference(&others).next().copied()
    }
}

/// What a file that the linker read holds.
enum Contents {
    Object(Vec<Symbol>),
    /// The symbols of each member that has a name.
    Archive(HashMap<String, Vec<Vec<Symbol>>>),
    Script(String),
}

pub struct Rehearser<'a> {
    command: &'a LinkCommand,
    scratch: &'a Scratch,
    folders: Vec<PathBuf>,
    files: HashMap<PathBuf, Contents>,
}

impl<'a> Rehearser<'a> {
    pub fn new(command: &'a LinkCommand, scratch: &'a Scratch, folders: Vec<PathBuf>) -> Self {
        Self { command, scratch, folders, files: HashMap::new() }
    }

    pub fn run(&mut self, replacements: &Replacements) -> Result<Rehearsal> {
        cli::stage("resolving");
        let (trace, dependencies) = self.link(replacements)?;
        // A shared library that another one needs is among the dependencies only.
        let files: Vec<_> = dependencies.lines().filter_map(dependency).collect();
        let whole_files = files.iter().map(|file| LinkerInput { file: file.clone(), member: None });
        let places: IndexSet<_> = trace.lines().filter_map(traced).chain(whole_files).collect();

        let says = |words: &str| trace.lines().any(|line| line.contains(words));
        let is_lld = says("(compatible with GNU linkers)");
        ensure!(
            is_lld || says("GNU ld (") || says("GNU ld version") || says("GNU gold"),
            "the linker is neither GNU ld nor lld"
        );
        let mut rehearsal = Rehearsal { is_lld, ..Rehearsal::default() };
        for mut place in places {
            // GNU ld lists a script by the name that it searched for.
            if !place.file.exists() {
                let mut paths = self.folders.iter().chain(&rehearsal.scripts.folders).map(|at| at.join(&place.file));
                place.file = paths.find(|path| path.is_file()).unwrap_or(place.file);
            }
            self.record(place, &mut rehearsal)?;
        }
        if let Some((place, _)) =
            rehearsal.natives().find(|(_, all)| all.iter().any(|one| one.name == b"__gnu_lto_slim"))
        {
            bail!("{place} holds only GCC's IR; compile it with clang -flto, or with gcc and without -flto");
        }
        Ok(rehearsal)
    }

    fn record(&mut self, place: LinkerInput, rehearsal: &mut Rehearsal) -> Result<()> {
        let name = place.member.clone().unwrap_or_else(|| place.file.display().to_string());
        if let Some(unit) = UnitId::of_stub(&name) {
            rehearsal.taken.push(Taken::Unit(unit));
            return Ok(());
        } else if units::OWN_FILES.iter().any(|own| place.file == self.scratch.path(own)) {
            return Ok(());
        }
        match self.contents(&place.file)? {
            Contents::Object(symbols) => rehearsal.taken.push(Taken::Native(place, symbols.clone())),
            Contents::Archive(_) if place.member.is_none() => {}
            Contents::Archive(members) => {
                let found = members.get(last_part(&name)).with_context(|| format!("cannot find {place}"))?;
                rehearsal.namesakes.extend((found.len() > 1).then(|| place.clone()));
                rehearsal.taken.push(Taken::Native(place, found.concat()));
            }
            Contents::Script(text) => rehearsal.scripts.add(&name, text),
        }
        Ok(())
    }

    /// The linker's trace and its list of dependencies.
    fn link(&self, replacements: &Replacements) -> Result<(String, String)> {
        let list = self.scratch.path("dependencies");
        _ = fs::remove_file(&list);
        // GNU ld names members only if it is asked twice. `-v` tells which linker it is.
        let flags = ["-v", "--trace", "--trace", "--noinhibit-exec", "--no-fatal-warnings", "--dependency-file"];
        let mut flags: Vec<OsString> = flags.map(OsString::from).into_iter().chain([list.clone().into()]).collect();
        if self.command.words.iter().any(|word| word.text.trim_start_matches('-').starts_with('M')) {
            flags.extend(["-Map".into(), self.scratch.path("map").into()]);
        }
        let output = self.command.rehearse(replacements, flags, self.scratch)?;
        let Ok(dependencies) = fs::read(&list) else {
            let messages = String::from_utf8_lossy(&output.stderr);
            let messages: Vec<_> = messages.lines().filter(|line| !is_announcement(line)).collect();
            let is_unreadable =
                messages.iter().any(|line| line.contains("not recognized") || line.contains("no index"));
            let advice = "\nA file with IR is replaced only where the command names it, by its path or with -L and -l.";
            bail!(
                "the linker cannot read its inputs:\n{}{}",
                messages.join("\n"),
                if is_unreadable { advice } else { "" }
            );
        };
        Ok((String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&dependencies).into()))
    }

    fn contents(&mut self, file: &Path) -> Result<&Contents> {
        if !self.files.contains_key(file) {
            self.files.insert(file.into(), Contents::read(file)?);
        }
        Ok(&self.files[file])
    }
}

impl Contents {
    fn read(file: &Path) -> Result<Self> {
        let bytes = fs::read(file).with_context(|| format!("cannot read {}, which the linker read", file.display()))?;
        let mut members = HashMap::<_, Vec<_>>::new();
        for part in FilePart::all(file, &bytes).map_err(Located::from)? {
            let is_object = part.bytes.starts_with(b"\x7fELF");
            ensure!(
                is_object || !part.has_bitcode,
                "{} holds IR, but only a script or the driver names it; name it in the command instead",
                file.display()
            );
            let symbols = if is_object { symbols::of_object(&part.bytes) } else { Ok(Vec::new()) };
            let symbols = symbols.with_context(|| format!("cannot read {}", file.display()))?;
            match part.member {
                Some(name) => members.entry(last_part(&name).into()).or_default().push(symbols),
                None if is_object => return Ok(Self::Object(symbols)),
                None => return Ok(Self::Script(String::from_utf8_lossy(&bytes).into())),
            }
        }
        Ok(Self::Archive(members))
    }
}

/// Linkers differ in how much of its path they give to the member of a thin archive.
fn last_part(member: &str) -> &str {
    member.rsplit(['/', '\\']).next().unwrap_or(member)
}

/// What gcc prints because of `-v`.
fn is_announcement(line: &str) -> bool {
    line.starts_with("collect2 version") || line.contains(" --noinhibit-exec --no-fatal-warnings ")
}

/// A line of the trace is `FILE`, `(ARCHIVE)MEMBER` from GNU ld, `ARCHIVE(MEMBER)` from lld, or some other message.
fn traced(line: &str) -> Option<LinkerInput> {
    let splits = |text: &'_ str, mark| {
        let pairs = text.match_indices(mark).map(|(at, _)| (text[..at].to_owned(), Some(text[at + 1..].to_owned())));
        pairs.collect::<Vec<_>>()
    };
    let of_gnu = line.strip_prefix('(').into_iter().flat_map(|rest| splits(rest, ')'));
    let of_lld = line.strip_suffix(')').into_iter().flat_map(|rest| splits(rest, '('));
    let readings = [(line.to_owned(), None)].into_iter().chain(of_gnu).chain(of_lld);
    readings.map(|(file, member)| LinkerInput { file: file.into(), member }).find(|place| place.file.is_file())
}

/// Each dependency has an empty rule of its own. Only lld escapes the name.
fn dependency(line: &str) -> Option<PathBuf> {
    let name = line.strip_suffix(':')?;
    let unescaped = || name.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$").into();
    Some(if Path::new(name).exists() { name.into() } else { unescaped() })
}
