//! What the linker's own arguments ask for.
//!
//! Any word among them may be a symbol, as after `-e`, `-u` or `--defsym`. So only the flags that do more than name one
//! are understood here.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::command::LinkCommand;
use super::scratch::Scratch;
use super::script;
use super::symbols::{self, Name, StackNote};

/// Which definitions the output offers to later links, or to the loader.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exports {
    #[default]
    None,
    /// Those that are not hidden.
    Visible,
    All,
}

#[derive(Default)]
pub struct Request {
    pub names: BTreeSet<Name>,
    /// The left sides of `--defsym`.
    pub assigned: BTreeSet<Name>,
    pub wrapped: BTreeSet<Name>,
    pub exports: Exports,
    pub collects_sections: bool,
    /// The names of archives after `--exclude-libs`.
    pub unexported: Vec<String>,
    /// Files that give only addresses, although they may hold IR.
    pub symbol_files: Vec<String>,
    /// Where the linker is to list the files that it read.
    pub dependency_file: Option<PathBuf>,
    /// Those of `-L`.
    pub folders: Vec<PathBuf>,
    /// The file that each `-lNAME` finds, unless that depends on its place or on the linker's own folders.
    libraries: HashMap<String, Option<PathBuf>>,
    /// The first flag that cannot be honoured, and why.
    unsupported: Option<(String, &'static str)>,
}

impl Request {
    pub fn of(command: &LinkCommand, scratch: &Scratch) -> Result<Self> {
        let words = command.linker_words(&scratch.write("empty.o", &symbols::stub([], StackNote::Absent)?)?)?;
        // A linker starts at `start` if nothing says otherwise.
        let mut request = Self { names: [b"main".into(), b"start".into()].into(), ..Self::default() };
        let mut search = LibrarySearch::default();
        for (position, word) in words.iter().enumerate() {
            request.names.extend(script::names_in(word).chain([word.as_bytes().into()]));
            let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else { continue };
            let next = words.get(position + 1).map_or("", String::as_str);
            let (flag, value) = match (word.split_at_checked(2), flag.split_once('=')) {
                (Some(("-L" | "-l", value)), _) if !value.is_empty() => (&flag[..1], value),
                (_, Some(joined)) => joined,
                _ => (flag, next),
            };
            request.note(word, flag, value);
            search.note(flag, value);
        }
        (request.folders, request.libraries) = (search.folders().collect(), search.libraries());
        Ok(request)
    }

    fn note(&mut self, word: &str, flag: &str, value: &str) {
        let mut refuse = |cause| _ = self.unsupported.get_or_insert((word.into(), cause));
        match flag {
            "wrap" => _ = self.wrapped.insert(value.into()),
            "defsym" => self.assigned.extend(script::names_in(value).next()),
            "gc-sections" => self.collects_sections = true,
            "no-gc-sections" => self.collects_sections = false,
            "exclude-libs" => self.unexported.extend(value.split([',', ':']).map(String::from)),
            "dependency-file" => self.dependency_file = Some(value.into()),
            "R" | "just-symbols" => self.symbol_files.push(value.into()),
            "r" | "i" | "Ur" | "relocatable" | "undefined-glob" => self.exports = Exports::All,
            "shared" | "Bshareable" | "E" | "gc-keep-exported" | "cmse-implib" | "out-implib" => self.export(),
            _ if flag.starts_with("export-dynamic") || flag.starts_with("dynamic-list") => self.export(),
            "start-lib" => refuse("put the objects in an archive"),
            "mllvm" => refuse("it is meant for LLVM's code generator"),
            "plugin-opt" if is_harmless_lto_option(value) => {}
            _ if flag.strip_prefix("lto-").is_some_and(is_harmless_lto_option) || is_harmless_lto_option(flag) => {}
            _ if ["plugin-opt", "lto-", "thinlto-"].iter().any(|start| flag.starts_with(start)) => {
                refuse("it is meant for LLVM's link-time optimiser");
            }
            _ if let Some(name) = word.strip_prefix("-u").or(word.strip_prefix("-e")) => {
                self.names.insert(name.into());
            }
            _ => {}
        }
        self.names.insert(value.into());
    }

    fn export(&mut self) {
        self.exports = self.exports.max(Exports::Visible);
    }

    /// Fails if a flag cannot be honoured for inputs with IR.
    pub fn check(&self) -> Result<()> {
        match &self.unsupported {
            Some((flag, cause)) => bail!("the linker's flag {flag} is not supported: {cause}"),
            None => Ok(()),
        }
    }

    pub fn library(&self, name: &str) -> Option<&Path> {
        self.libraries.get(name)?.as_deref()
    }
}

/// Whether it sets only how hard or how fast an optimiser works, or what the IR says as well.
fn is_harmless_lto_option(option: &str) -> bool {
    let starts = ["O", "CGO", "jobs", "mcpu", "partitions", "cache-", "thinlto-jobs", "thinlto-cache-"];
    let of_gcc =
        option.starts_with("-fresolution") || option.starts_with("-pass-through") || option.contains("lto-wrapper");
    of_gcc || option == "thinlto" || starts.iter().any(|start| option.starts_with(start))
}

#[derive(Clone, Copy, Default)]
enum Linking {
    #[default]
    Dynamic,
    Static,
}

/// Every `-L` serves every `-l`, wherever it stands.
#[derive(Default)]
struct LibrarySearch<'w> {
    sysroot: &'w str,
    folders: Vec<&'w str>,
    linking: Linking,
    pushed: Vec<Linking>,
    wanted: Vec<(&'w str, Linking)>,
}

impl<'w> LibrarySearch<'w> {
    fn note(&mut self, flag: &str, value: &'w str) {
        match flag {
            "sysroot" => self.sysroot = value,
            "L" | "library-path" => self.folders.push(value),
            "l" => self.wanted.push((value, self.linking)),
            "Bstatic" | "static" | "dn" | "non_shared" | "r" | "n" | "N" | "nmagic" | "omagic" => {
                self.linking = Linking::Static;
            }
            "Bdynamic" | "dy" | "call_shared" => self.linking = Linking::Dynamic,
            "push-state" => self.pushed.push(self.linking),
            "pop-state" => self.linking = self.pushed.pop().unwrap_or_default(),
            _ => {}
        }
    }

    fn libraries(&self) -> HashMap<String, Option<PathBuf>> {
        let mut libraries = HashMap::new();
        for &(name, linking) in &self.wanted {
            let found = self.find(name, linking);
            libraries.entry(name.into()).or_insert(found.clone()).take_if(|other| Some(&*other) != found.as_ref());
        }
        libraries
    }

    fn find(&self, name: &str, linking: Linking) -> Option<PathBuf> {
        let files = match (name.strip_prefix(':'), linking) {
            (Some(file), _) => vec![file.into()],
            (None, Linking::Static) => vec![format!("lib{name}.a")],
            (None, Linking::Dynamic) => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        self.folders().flat_map(|folder| files.iter().map(move |file| folder.join(file))).find(|path| path.is_file())
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(|folder| match folder.strip_prefix('=').or(folder.strip_prefix("$SYSROOT")) {
            Some(rest) => format!("{}{rest}", self.sysroot).into(),
            None => folder.into(),
        })
    }
}
