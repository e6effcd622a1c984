//! The programs in `verdicts/`. `check` must prove each function called `ok_*`, and none called `bad_*`.
//!
//! A program is built with each of its `// build:` lines, as `// parts:` files with `PART` set, and checked with each
//! of its `// check:` lines, its files in both orders. `M4` stands for the flags of a Cortex-M4.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::Sandbox;

const M4: &str = "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -isystem /usr/lib/picolibc/arm-none-eabi/include";

fn lines<'t>(text: &'t str, key: &'t str) -> impl Iterator<Item = &'t str> {
    text.lines().filter_map(move |line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
}

/// The files that `flags` make of the program `name`.
fn build(sandbox: &Sandbox, name: &str, text: &str, flags: &str) -> Vec<String> {
    let parts = lines(text, "parts").next().map_or(1, |count| count.parse().unwrap());
    // Only then does rustc write the IR after link-time optimisation.
    let link = if flags.contains("-Clto") { ",link" } else { "" };
    let build_part = |part: u32| {
        sandbox.run(&match name.ends_with(".rs") {
            true => format!(
                "rustc --edition=2024 --crate-name=case -Ccodegen-units=1 {flags} {name} --emit=llvm-ir={part}.ll{link}"
            ),
            false => format!("clang-22 -w {} -DPART={part} -S -emit-llvm {name} -o {part}.ll", flags.replace("M4", M4)),
        });
        format!("{part}.ll")
    };
    (1..=parts).map(build_part).collect()
}

/// The roots whose verdict is wrong.
fn faults(sandbox: &Sandbox, files: &str, flags: &str, roots: &BTreeSet<&str>) -> Vec<String> {
    let keep = if flags.contains("--whole-program") {
        format!("--keep {}", Vec::from_iter(roots.clone()).join(","))
    } else {
        String::new()
    };
    let check = format!("attributor check {files} {flags} {keep} --format json --root 'ok_*' --root 'bad_*'");
    // A wildcard must match something.
    let check = ["ok_", "bad_"].iter().fold(check, |check, start| match roots.iter().any(|it| it.starts_with(start)) {
        true => check,
        false => check.replace(&format!("--root '{start}*'"), ""),
    });
    let outcome = sandbox.attempt(&check);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{check}: {outcome:?}"));
    let verdicts: Vec<_> =
        report["effects"].as_array().unwrap().iter().flat_map(|it| it["roots"].as_array().unwrap()).collect();
    let fault = |root: &&str| {
        let own: Vec<_> =
            verdicts.iter().filter(|it| it["name"].as_str().unwrap().split('.').next() == Some(root)).collect();
        let cause = own.iter().find_map(|it| it["cause"].as_str());
        (own.is_empty() || cause.is_none() != root.starts_with("ok_")).then(|| format!("{check}: {root}: {cause:?}"))
    };
    roots.iter().filter_map(fault).collect()
}

#[test]
fn nothing_false_is_proved_and_nothing_plain_is_left_unproved() {
    let mut found = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command_line/verdicts")).unwrap() {
        let path = entry.unwrap().path();
        let (name, text) = (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let roots: BTreeSet<_> = words.filter(|word| word.starts_with("ok_") || word.starts_with("bad_")).collect();
        assert!(!roots.is_empty() && lines(&text, "build").count() * lines(&text, "check").count() > 0, "{name}");
        let sandbox = Sandbox::with(&[(name, &text)]);
        for flags in lines(&text, "build") {
            let files = build(&sandbox, name, &text, flags);
            let orders = BTreeSet::from([files.join(" "), Vec::from_iter(files.iter().rev().cloned()).join(" ")]);
            for (files, check) in orders.iter().flat_map(|files| lines(&text, "check").map(move |check| (files, check)))
            {
                found.extend(
                    faults(&sandbox, files, check, &roots).into_iter().map(|it| format!("{name} {flags}: {it}")),
                );
            }
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}
