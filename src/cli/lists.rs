//! Expands `@FILE`, which stands for the inputs that the file lists.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The inputs of a command, once every list is replaced by what it names.
pub struct Expanded {
    pub inputs: Vec<PathBuf>,
    pub lists: HashSet<PathBuf>,
}

pub fn expand(arguments: &[PathBuf]) -> Result<Expanded> {
    let mut expanded = Expanded { inputs: Vec::new(), lists: HashSet::new() };
    let mut pending: Vec<PathBuf> = arguments.iter().rev().cloned().collect();
    while let Some(argument) = pending.pop() {
        // A file may really have such a name.
        let Some(list) = argument.to_str().and_then(|name| name.strip_prefix('@')).filter(|_| !argument.exists())
        else {
            expanded.inputs.push(argument);
            continue;
        };
        ensure!(expanded.lists.insert(list.into()), "the list {list} is named twice, or names itself");
        let names = names_in(Path::new(list)).with_context(|| format!("cannot read the list {list}"))?;
        pending.extend(names.into_iter().rev().map(PathBuf::from));
    }
    ensure!(!expanded.inputs.is_empty(), "the lists name no input");
    Ok(expanded)
}

/// The words of a response file, as compilers and linkers take them: apart at white space, unless quoted or escaped.
pub fn names_in(list: &Path) -> Result<Vec<String>> {
    const LARGEST: u64 = 16 << 20;
    let mut bytes = Vec::new();
    File::open(list)?.take(LARGEST).read_to_end(&mut bytes)?;
    ensure!((bytes.len() as u64) < LARGEST, "it is 16 MiB or larger");
    let text = str::from_utf8(&bytes).ok().context("it is not UTF-8")?;
    shlex::split(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n")).context("a quote is never closed")
}
