//! The libraries' public interfaces are those listed in `api/`, so that no change to one goes unseen.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use public_api::Builder;

const LIBRARIES: [&str; 4] = ["attributor", "attributor-arm", "attributor-firmware", "attributor-ir"];
/// Traits that the compiler implements and that nobody chooses.
const UNINTERESTING: [&str; 4] = ["Freeze for", "Unpin for", "UnwindSafe for", "StructuralPartialEq for"];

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
