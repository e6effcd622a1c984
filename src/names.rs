//! Functions and places, as the command shows and accepts them.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use attributor::Location;
use attributor::names::Names;
pub use attributor::names::{display, one_line, suggest};
use attributor_ir::{GlobalId, Module};

/// The demangled name of `global`, with control characters escaped so that it stays on its line.
pub fn printable(module: &Module, global: GlobalId) -> String {
    one_line(&display(module, global))
}

/// Each Rust crate has a `src/lib.rs`, so a path is made short only where it then leads to the file from here.
pub fn from_here(location: Location) -> Location {
    static HERE: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::current_dir().ok());
    match &*HERE {
        Some(here) => location.relative_to(here),
        None => location,
    }
}

/// The one function that `pattern` names. A symbol wins over its namesakes, and a body over declarations.
pub fn only_function(module: &Module, pattern: &str) -> Result<GlobalId> {
    const SHOWN: usize = 8;
    let names = Names::of_functions(module);
    let mut found = names.matching(pattern);
    let mut prefer = |is_better: &dyn Fn(&GlobalId) -> bool| {
        if found.iter().any(is_better) {
            found.retain(is_better);
        }
    };
    prefer(&|&function| module[function].name.as_bytes() == pattern.trim_start_matches('@').as_bytes());
    prefer(&|&function| module.body(function).is_some());
    match found[..] {
        [] => Err(names.not_found(pattern).into()),
        [only] => Ok(module.aliasee(only)),
        ref several => {
            let line = |&function: &GlobalId| {
                format!("\n  {}  {}", one_line(&module[function].name.to_string()), printable(module, function))
            };
            let list: String = several.iter().take(SHOWN).map(line).collect();
            bail!("{} functions match `{pattern}`; name one by its symbol:{list}", several.len())
        }
    }
}
