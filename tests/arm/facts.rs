//! Inference on real programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::libraries::*;
use crate::support::*;

/// What the front end writes, with nothing inferred yet.
const UNOPTIMISED: &str = "-O2 -Xclang -disable-llvm-passes";

fn annotate(workshop: &Workshop, module: &Path, flags: &str) -> PathBuf {
    workshop.make(command(ATTRIBUTOR).arg("infer"), &[module], flags, "ll")
}

fn facts(module: &Path, flags: &str) -> BTreeSet<String> {
    let report = stdout(command(&format!("{ATTRIBUTOR} infer --format json {flags}")).arg(module));
    let report: Value = serde_json::from_str(&report).unwrap();
    let of_function = |function: &Value| {
        let facts = function["facts"].as_array().unwrap().iter().filter(|fact| fact["attribute"] == fact["text"]);
        facts.map(|fact| format!("{} {} {}", function["name"], fact["position"], fact["text"])).collect::<Vec<_>>()
    };
    let all = report["functions"].as_array().unwrap().iter().flat_map(of_function);
    // `readonly` may become `readnone`, and a parameter's `nofree` may become its function's.
    let may_give_way = |fact: &String| fact.contains("only") || fact.contains("\"arg") && fact.contains("nofree");
    all.filter(|fact| !may_give_way(fact)).collect()
}

#[test]
fn programs_behave_when_llvm_optimises_on_the_strength_of_the_facts() {
    for library in [&LUA, &ZLIB] {
        let workshop = Workshop::new(A32);
        let annotated = annotate(&workshop, &library.module(&workshop, UNOPTIMISED), "");
        let optimised = workshop.make(&mut command("opt-22 -O1 -S"), &[annotated], "", "ll");
        let program = workshop.link(&[workshop.compile(&optimised, "")], library.link);
        assert_eq!(workshop.run(&program), library.expected());
    }
}

#[test]
fn llvm_19_accepts_the_facts_about_its_own_output() {
    let workshop = Workshop::new(A32);
    for module in ZLIB.modules_from("clang-19", A32, UNOPTIMISED) {
        stdout(command("opt-19 -disable-output").arg(annotate(&workshop, &module, "")));
    }
}

#[test]
fn threads_do_not_matter_and_a_second_run_adds_nothing() {
    let workshop = Workshop::new(A32);
    let module = LUA.module(&workshop, UNOPTIMISED);
    let [one, two, eight] = ["-j1", "-j2", "-j8"].map(|jobs| annotate(&workshop, &module, jobs));
    assert!(read(&one) == read(two) && read(&one) == read(eight));
    assert_eq!(stdout(command(ATTRIBUTOR).args(["infer", "--format=text"]).arg(one)), "");
}

#[test]
fn a_lower_limit_gives_a_subset() {
    let workshop = Workshop::new(A32);
    let module = LUA.module(&workshop, UNOPTIMISED);
    let limits = ["--max-iterations 0", "--max-iterations 1", "--max-iterations 2", "--max-iterations 3", ""];
    let found = limits.map(|limit| facts(&module, limit));
    for [lower, higher] in found.array_windows() {
        assert_eq!(lower.difference(higher).next(), None);
    }
    assert!(found[0].len() < found[1].len() && found[1].len() < found[4].len());
}

/// A guard on speed and precision that does not depend on the machine. The margins allow for releases of clang.
#[test]
fn lua_takes_no_more_updates_and_gives_no_fewer_facts() {
    const UPDATES: u64 = 36_113;
    const FACTS: u64 = 7_254;
    let workshop = Workshop::new(A32);
    let mut infer = command(&format!("{ATTRIBUTOR} infer --stats=json -o /dev/null"));
    let stats = infer.arg(LUA.module(&workshop, UNOPTIMISED)).output().unwrap().stderr;
    let stats: Value = serde_json::from_slice(&stats).unwrap();
    let updates: u64 = stats["attributes"].as_array().unwrap().iter().filter_map(|each| each["updates"].as_u64()).sum();
    let facts: u64 = stats["facts"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
    assert!(100 * updates <= 102 * UPDATES && 100 * facts >= 99 * FACTS, "{updates} updates gave {facts} facts");
}
