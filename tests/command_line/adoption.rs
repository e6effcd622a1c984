//! What it takes to bring `check` into an existing code base: every site, baselines, SARIF, and listed targets.

use serde_json::Value;

use crate::Sandbox;

const RUST: &str = "#[unsafe(no_mangle)] pub fn three(v: &[u8], i: usize, o: Option<u8>) -> u8 {
    let a = v[i];
    let b = v[i + 7];
    a ^ b ^ o.unwrap()
}
#[unsafe(no_mangle)] pub fn calm(v: &[u8]) -> usize { v.len() }
";
const BUILD: &str = "rustc --crate-type=lib --crate-name=a --emit=llvm-ir=a.ll -O -Cdebuginfo=line-tables-only";
const CHECK: &str = "attributor check a.ll --deny panic --root three --root calm";

fn built(name: &str, source: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[(name, source)]);
    sandbox.run(&format!("{BUILD} '{name}'"));
    sandbox
}

#[test]
fn every_site_is_reported_and_the_standard_library_is_folded() {
    let sandbox = built("a.rs", RUST);
    let page = sandbox.attempt(CHECK).stdout;
    assert!(
        page.contains("a.rs:2: three calls core::panicking::panic_bounds_check\n    also at a.rs:3, in three\n"),
        "{page}"
    );
    assert!(
        page.ends_with("a.rs:4: three calls core::option::unwrap_failed, through core::option::Option<T>::unwrap\n"),
        "{page}"
    );
    assert!(sandbox.attempt(&format!("{CHECK} --all")).stdout.contains("library/core/src/option.rs"));

    let report: Value = serde_json::from_str(&sandbox.attempt(&format!("{CHECK} --format json")).stdout).unwrap();
    let sites = report["effects"][0]["sites"].as_array().unwrap();
    assert_eq!(Vec::from_iter(sites.iter().map(|site| &site["line"])), [2, 3, 4]);
}

#[test]
fn a_site_is_the_last_line_of_the_user_s_own() {
    let source = "#[inline(never)] fn add(v: &mut Vec<u8>) {\n v.push(1);\n}
        #[unsafe(no_mangle)] pub fn root(v: &mut Vec<u8>) { add(v); add(v) }";
    let sandbox = Sandbox::with(&[("a.rs", source)]);
    sandbox.run(&format!("{} a.rs", BUILD.replace(" -O", "")));
    let report = sandbox.attempt("attributor check a.ll --deny alloc --root root --format json").stdout;
    let sites = &serde_json::from_str::<Value>(&report).unwrap()["effects"][0]["sites"];
    let [site] = &sites.as_array().unwrap()[..] else { panic!("{sites:#}") };
    assert_eq!((&site["function"], &site["line"]), (&"a::add".into(), &2.into()));
}

#[test]
fn a_baseline_lets_only_known_findings_pass() {
    let sandbox = built("a.rs", RUST);
    sandbox.run(&format!("{CHECK} --write-baseline known.toml"));
    let expected = r#"# The findings that `attributor check --baseline` lets pass.
version = 1

[effects.panic.roots]
three = "violated"

[effects.panic.sites.three]
"core::option::unwrap_failed" = 1
"core::panicking::panic_bounds_check" = 2
"#;
    assert_eq!(sandbox.run("cat known.toml"), expected);
    sandbox.write("known.toml", &format!("\u{feff}{}", expected.replace('\n', "\r\n")));

    let after = |source: &str| {
        sandbox.write("a.rs", source);
        sandbox.attempt(&format!("{BUILD} -Cmetadata=other a.rs; {CHECK} --baseline known.toml"))
    };
    let moved = after(&format!("\n\n{}", RUST.replace(";\n", ";")));
    assert_eq!((moved.status, &*moved.stderr), (Some(0), ""), "{moved:?}");

    let one_more = after(&RUST.replace("a ^ b", "a ^ b ^ v[a as usize]"));
    assert!(one_more.status == Some(1) && one_more.stdout.contains("a.rs:4: violated by"), "{one_more:?}");
    let new_root = after(&RUST.replace("v.len()", "three(v, 0, Some(1)).into()"));
    assert!(new_root.status == Some(1) && new_root.stdout.contains("calm is violated by"), "{new_root:?}");

    let fixed = after(&RUST.replace("unwrap()", "unwrap_or(0)"));
    let warning = "warning: the baseline is out of date for panic: three reaches core::option::unwrap_failed from 0 sites, not 1\n";
    assert_eq!((fixed.status, &*fixed.stderr), (Some(0), warning));

    sandbox.write("known.toml", "version = 2");
    assert_eq!(
        sandbox.refusal(&format!("{CHECK} --baseline known.toml")),
        "known.toml: only `version = 1` is supported"
    );
}

#[test]
fn sarif_is_valid_and_has_a_result_for_each_site() {
    let sandbox = built("größe #1.rs", RUST);
    let log = sandbox.attempt(&format!("{CHECK} --format sarif -o log.sarif; cat log.sarif"));
    assert_eq!(log.status, Some(1));
    // This crate carries the standard's schema.
    let schema = crate::crates::crate_root("serde-sarif", "0.8.0").join("src/schema.json");
    sandbox.run(&format!("/usr/bin/python3 -Wignore -m jsonschema --instance log.sarif '{}'", schema.display()));

    let log: Value = serde_json::from_str(&sandbox.run("cat log.sarif")).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let place = &results[1]["locations"][0]["physicalLocation"];
    assert_eq!((results.len(), &place["region"]["startLine"]), (3, &3.into()));
    assert_eq!(place["artifactLocation"]["uri"], "gr%C3%B6%C3%9Fe%20%231.rs");
}

#[test]
fn listed_targets_serve_both_commands() {
    let source = "void abort(void);
        void calm(void) { volatile char bytes[200]; bytes[bytes[0]] = 1; }
        void fails(void) { abort(); }
        void dispatch(void (*hook)(void)) { hook(); }";
    let sandbox = Sandbox::with(&[("a.c", source)]);
    sandbox.run("clang-22 --target=thumbv7m-none-eabi -Os -S -emit-llvm a.c");
    let check = "attributor check a.ll --deny panic --root dispatch";
    for table in ["indirect", "stack.indirect"] {
        sandbox.write("attributor.toml", &format!("version = 1\n[{table}]\ndispatch = ['calm']"));
        assert!(sandbox.run(check).contains("assumed of the indirect calls in dispatch: they reach only"));
        assert!(sandbox.run("attributor stack a.ll --root dispatch").starts_with("dispatch: 200 bytes\n"));
    }
    sandbox.write("attributor.toml", "version = 1\n[indirect]\ndispatch = ['calm', 'fails']");
    assert!(sandbox.attempt(check).stdout.contains("violated by abort"));
    sandbox.write("attributor.toml", "version = 1\n[indirect]\ndispatch = ['clam']");
    assert!(sandbox.refusal(check).starts_with("under [indirect]: no function matches `clam`"));
}
