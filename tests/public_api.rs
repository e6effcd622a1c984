//! The libraries' public interfaces are those listed in `api/`, so that no change to one goes unseen, and
//! each of their functions has an example.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use public_api::Builder;

const LIBRARIES: [&str; 3] = ["attributor", "attributor-arm", "attributor-ir"];
/// Traits that the compiler implements and that nobody chooses.
const UNINTERESTING: [&str; 4] = ["Freeze for", "Unpin for", "UnwindSafe for", "StructuralPartialEq for"];
const FLAG_SETS: [&str; 3] = ["::CaptureParts", "::InstFlags", "::ModRef"];

/// Each item on a line. A trait that is derived or automatic is listed without its methods.
fn listing(json: &Path) -> String {
    let items = |builder: Builder| -> Vec<_> {
        builder.omit_blanket_impls(true).build().unwrap().items().map(ToString::to_string).collect()
    };
    let written = items(Builder::from_rustdoc_json(json).omit_auto_derived_impls(true));
    let is_listed = |line: &String| {
        (line.starts_with("impl") || written.contains(line)) && !UNINTERESTING.iter().any(|name| line.contains(name))
    };
    let all = items(Builder::from_rustdoc_json(json));
    all.into_iter().filter(is_listed).map(|line| line + "\n").collect()
}

#[test]
fn the_listings_are_up_to_date() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("public-api");
    let mut rustdoc = Command::new(env!("CARGO"));
    rustdoc.args(["doc", "--quiet", "--no-deps", "--target-dir"]).arg(&target);
    rustdoc.args(LIBRARIES.map(|name| format!("--package={name}")));
    // Rustdoc's JSON is not stable yet.
    rustdoc.env("RUSTC_BOOTSTRAP", "1").env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json");
    assert!(rustdoc.status().unwrap().success());

    for name in LIBRARIES {
        let found = listing(&target.join(format!("doc/{}.json", name.replace('-', "_"))));
        let path = format!("{}/tests/api/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        if env::var_os("UPDATE_API").is_some() {
            fs::write(&path, &found).unwrap();
        }
        let found_path = target.join(name);
        fs::write(&found_path, found).unwrap();
        let is_same = Command::new("diff").arg("-U0").arg(&path).arg(found_path).status().unwrap().success();
        assert!(is_same, "{name}'s interface has changed; if that is meant, run this test with UPDATE_API=1");
    }
}

/// The code in the documentation comments under `folder`.
fn examples(folder: &Path) -> String {
    let in_entry = |entry: std::io::Result<fs::DirEntry>| match entry.unwrap().path() {
        path if path.is_dir() => examples(&path),
        path => fs::read_to_string(path).unwrap().split("```").skip(1).step_by(2).collect(),
    };
    folder.read_dir().unwrap().map(in_entry).collect()
}

#[test]
fn every_function_is_named_in_an_example() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (name, folder) in LIBRARIES.into_iter().zip(["attributor", "arm-codegen", "ir"]) {
        let examples = examples(&root.join(folder).join("src"));
        let words: HashSet<_> = examples.split(|each: char| !each.is_alphanumeric() && each != '_').collect();
        let listing = fs::read_to_string(root.join(format!("tests/api/{name}.txt"))).unwrap();
        let (mut is_borrowed, mut missing) = (false, Vec::new());
        for line in listing.lines() {
            let signature = line.strip_prefix("pub fn ").or(line.strip_prefix("pub const fn "));
            let Some(path) = signature.and_then(|signature| signature.split('(').next()) else {
                // The methods of an implemented trait, and those of `bitflags`, are documented where they come from.
                if line.starts_with("impl") {
                    is_borrowed = line.contains(" for ") || FLAG_SETS.iter().any(|flags| line.ends_with(flags));
                }
                continue;
            };
            let function = path.rsplit(">::").next().and_then(|rest| rest.split('<').next()?.rsplit("::").next());
            let is_method = path.split('<').next().unwrap().contains(char::is_uppercase);
            let is_covered = (is_method && is_borrowed) || words.contains(function.unwrap());
            missing.extend((!is_covered).then_some(path));
        }
        assert!(missing.is_empty(), "these have no example: {missing:?}");
    }
}
