//! The crate's modules form layers: each imports only from those before it, so no circle of imports crosses them.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: &str = "error options tuning target mir encode flow build plan verify lower ssa frame regalloc tidy flatten \
    debug stages ipra emit outline pipeline footprint clobbers";

/// The source files at or under `path`, but for tests, which may use anything.
fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        _ if path.file_stem().is_some_and(|stem| stem == "tests") => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The names that follow `crate::` outside comments, alone or in braces.
fn imports(text: &str) -> Vec<String> {
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let first_name = |path: &str| path.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    let names = |rest: &str| match rest.strip_prefix('{') {
        Some(list) => list[..list.find('}').unwrap()].split(',').map(first_name).collect(),
        None => vec![first_name(rest)],
    };
    code.split("crate::").skip(1).flat_map(names).collect()
}

#[test]
fn no_module_imports_from_a_later_layer() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let rank = |name: &str| LAYERS.split(' ').position(|layer| layer == name);
    let mut checked = 0;
    for file in sources(&root).into_iter().filter(|file| !file.ends_with("lib.rs")) {
        let top = Path::new(file.strip_prefix(&root).unwrap().iter().next().unwrap()).file_stem().unwrap();
        let own = rank(top.to_str().unwrap()).unwrap_or_else(|| panic!("{} is in no layer", file.display()));
        for name in imports(&fs::read_to_string(&file).unwrap()) {
            // The lowest layers' types are imported by their public names.
            let is_basic = ["Error", "Format", "Options", "Relocation", ""].contains(&name.as_str());
            assert!(is_basic || rank(&name).is_some_and(|other| other <= own), "{} imports {name}", file.display());
            checked += 1;
        }
    }
    assert!(checked > 200, "{checked}");
}
