//! What the wrapper has learnt from one run of rustc, kept for as long as cargo keeps that run's files.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize)]
pub struct Record {
    pub package: String,
    pub crate_name: String,
    /// Where rustc has put its files.
    pub folder: PathBuf,
    /// Their name, without prefix or extension.
    pub stem: String,
    /// Where rustc ran.
    pub working_folder: PathBuf,
    pub kind: Kind,
}

#[derive(Clone, Deserialize, Serialize)]
pub enum Kind {
    Library {
        /// The crates that it uses, directly or not, with those of the standard library.
        dependencies: Vec<PathBuf>,
        /// Rustdoc's description of it, or why there is none.
        description: Result<PathBuf, String>,
    },
    /// With the IR as it is before link-time optimisation.
    Executable(Link),
    /// With the IR that its code was made from: after link-time optimisation, if there was any.
    Firmware(Link),
}

/// The command by which rustc links.
#[derive(Clone, Deserialize, Serialize)]
pub struct Link {
    pub environment: Vec<(String, String)>,
    pub removed_variables: Vec<String>,
    pub program: String,
    pub arguments: Vec<String>,
}

impl Record {
    /// The file in `target_folder` for the record of the crate whose files start with `output`.
    pub fn path(target_folder: &Path, output: &Path) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        output.hash(&mut hasher);
        target_folder.join(format!("records/{:016x}.json", hasher.finish()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text = serde_json::to_vec(self)?;
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn all_in(target_folder: &Path) -> Vec<Self> {
        let entries = fs::read_dir(target_folder.join("records")).into_iter().flatten().flatten();
        entries.filter_map(|entry| serde_json::from_slice(&fs::read(entry.path()).ok()?).ok()).collect()
    }

    /// The first of `files` that has a record, and that record.
    ///
    /// Cargo names a link to rustc's file, or a copy of it, without the hash that tells one set of features from another.
    pub fn behind<'f, 'r>(files: &'f [PathBuf], records: &'r [Self]) -> Option<(&'f PathBuf, &'r Self)> {
        let is_link = |file: &Path, own: &Path| same_file::is_same_file(file, own).unwrap_or(false);
        let is_copy = |file: &Path, own: &Path| {
            let len = |path| fs::metadata(path).ok().map(|metadata| metadata.len());
            len(own).is_some() && len(own) == len(file) && fs::read(own).ok() == fs::read(file).ok()
        };
        let find = |is_same: &dyn Fn(&Path, &Path) -> bool| {
            let mut pairs = files.iter().flat_map(|file| records.iter().map(move |record| (file, record)));
            pairs.find(|(file, record)| record.counterparts(file).iter().any(|own| is_same(file, own)))
        };
        find(&is_link).or_else(|| find(&is_copy))
    }

    /// What rustc may have called a file of the same kind as `file`.
    fn counterparts(&self, file: &Path) -> [PathBuf; 2] {
        ["", "lib"].map(|prefix| {
            let name = OsString::from(format!("{prefix}{}", self.stem));
            self.folder.join(name).with_extension(file.extension().unwrap_or_default())
        })
    }

    /// Rustc's file with `extension`.
    pub fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.stem))
    }
}

impl Link {
    /// Reads what `--print link-args` writes: perhaps `env -u NAME`, then `NAME="value"`s, then quoted words.
    pub fn parse(line: &str) -> Option<Self> {
        let (mut environment, mut removed_variables, mut words) = (Vec::new(), Vec::new(), Vec::new());
        let mut rest = line.trim_end();
        while let Some((before, quoted)) = rest.split_once('"') {
            let (word, after) = unquote(quoted)?;
            let bare: Vec<_> = before.split_whitespace().collect();
            removed_variables.extend(bare.windows(2).filter(|pair| pair[0] == "-u").map(|pair| pair[1].to_owned()));
            match bare.last().and_then(|last| last.strip_suffix('=')) {
                Some(name) => environment.push((name.into(), word)),
                None => words.push(word),
            }
            rest = after;
        }
        let mut words = words.into_iter();
        Some(Self { environment, removed_variables, program: words.next()?, arguments: words.collect() })
    }
}

/// The text up to the closing quote, without Rust's escapes, and what follows it.
fn unquote(mut rest: &str) -> Option<(String, &str)> {
    let mut bytes = Vec::new();
    loop {
        let (plain, special) = rest.split_at(rest.find(['"', '\\'])?);
        bytes.extend(plain.as_bytes());
        let Some(escape) = special.strip_prefix('\\') else {
            return Some((String::from_utf8(bytes).ok()?, &special[1..]));
        };
        let (letter, after) = escape.split_at_checked(1)?;
        rest = after;
        match letter {
            "x" => {
                let (digits, after) = rest.split_at_checked(2)?;
                bytes.push(u8::from_str_radix(digits, 16).ok()?);
                rest = after;
            }
            "u" => {
                let (digits, after) = rest.strip_prefix('{')?.split_once('}')?;
                bytes.extend(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?.to_string().bytes());
                rest = after;
            }
            "n" => bytes.push(b'\n'),
            "r" => bytes.push(b'\r'),
            "t" => bytes.push(b'\t'),
            _ => bytes.extend(letter.as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_command_is_read_as_it_was_printed() {
        let words = ["-o", "a \"b\"", "c\\d'", "größe\u{301}", "tab\t", "X=", ""];
        let mut command = Command::new("/my tools/cc");
        command.env("LC_ALL", "C").env_remove("SDKROOT").args(words);
        let link = Link::parse(&format!("{command:?}\n")).unwrap();
        assert_eq!((&*link.program, link.arguments), ("/my tools/cc", words.map(String::from).into()));
        assert_eq!(link.environment, [("LC_ALL".into(), "C".into())]);
        assert_eq!(link.removed_variables, ["SDKROOT"]);
    }
}
