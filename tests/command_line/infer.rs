//! `attributor infer`: its reports, limits and warnings.

use serde_json::{Value, json};

use crate::Sandbox;

const MODULE: &str = r#"
declare void @unknown()
define void @leaf() { ret void }
define void @odd() { call void @even()  call void @unknown()  ret void }
define void @even() { call void @odd()  ret void }
define i8 @"a\22b\0A\5C"(i8 %x) { ret i8 %x }
"#;

fn sandbox() -> Sandbox {
    Sandbox::with(&[("m.ll", MODULE)])
}

#[test]
fn json_lists_the_chosen_facts_and_keeps_names_as_text() {
    let report: Value =
        serde_json::from_str(&sandbox().run("attributor infer m.ll --format json --only returned")).unwrap();
    let (name, fact) = ("a\"b\n\\", json!({ "position": "arg0", "attribute": "returned", "text": "returned" }));
    let function = json!({ "name": name, "demangled": name, "facts": [fact] });
    assert_eq!(report, json!({ "version": 1, "converged": true, "functions": [function], "indirect_calls": [] }));
}

#[test]
fn skipped_facts_are_left_out() {
    let report = sandbox().run("attributor infer m.ll --format text --skip nounwind,memory");
    assert!(report.starts_with("leaf\n  fn    norecurse nosync nofree willreturn\n"), "{report}");
    assert!(sandbox().refusal("attributor infer m.ll --only nounwnd").contains("nounwind"));
}

#[test]
fn the_call_graph_shows_cycles_and_escapes_names() {
    let graph = sandbox().run("attributor infer m.ll --format dot --only returned");
    assert_eq!((graph.matches("subgraph cluster").count(), graph.matches(" -> ").count()), (1, 3), "{graph}");
    assert!(graph.contains(r#"[label="a\"b\\n\\"]"#), "{graph}");
}

#[test]
fn a_limit_costs_only_the_cycle_that_ran_out() {
    // The range of `%n` grows in every round.
    let counting = "define internal void @up(i8 %n) { %next = add i8 %n, 1  call void @up(i8 %next)  ret void }
                    define void @start() { call void @up(i8 0)  ret void }";
    let sandbox = Sandbox::with(&[("m.ll", &format!("{MODULE}{counting}"))]);
    let outcome = sandbox.attempt("attributor infer m.ll --format text --max-iterations 3 --stats=json");
    let (warning, stats) = outcome.stderr.split_once('\n').unwrap();
    let stats: Value = serde_json::from_str(stats).unwrap();
    assert!(warning.contains("raise --max-iterations") && outcome.stdout.contains("leaf\n  fn    nounwind"));
    assert_eq!(stats["out_of_iterations"], json!([["up"]]));
    assert!(sandbox.attempt("attributor infer m.ll --max-sweeps 0").stderr.contains("raise --max-sweeps"));
}

#[test]
fn no_iterations_change_nothing() {
    assert_eq!(sandbox().attempt("attributor infer m.ll --max-iterations 0").stdout, MODULE);
}

#[test]
fn the_log_shows_each_change() {
    let log = sandbox().attempt("attributor infer -v m.ll --only nounwind").stderr;
    assert!(log.contains(r#"weakened attribute="nounwind" unit=odd slot=0 from=true to=false"#), "{log}");
}

#[test]
fn unoptimised_c_is_seen_through_unless_it_is_optnone() {
    let source = "#include <string.h>\nchar *wipe(char *s) { char *start = s; memset(s, 0, strlen(s)); return start; }";
    let sandbox = Sandbox::with(&[("a.c", source)]);
    let infer = |flags| format!("clang-22 -O0 {flags} -S -emit-llvm a.c && attributor infer a.ll --format text");
    let outcome = sandbox.attempt(&infer(""));
    assert!(outcome.stdout.is_empty() && outcome.stderr.contains("-disable-O0-optnone"), "{outcome:?}");

    let report = sandbox.run(&infer("-Xclang -disable-O0-optnone"));
    assert!(report.contains("memory(argmem: readwrite)") && report.contains("arg0  returned"), "{report}");
    let report = sandbox.run(&infer("-Xclang -disable-O0-optnone -fno-builtin"));
    assert!(!report.contains("memory(") && report.contains("arg0  returned"), "{report}");
}

#[test]
fn callers_in_other_files_count_in_a_whole_program() {
    let main = "declare void @take(i8)\ndefine void @main() { call void @take(i8 7)  ret void }";
    let sandbox = Sandbox::with(&[("a.ll", main), ("b.ll", "define void @take(i8 %x) { ret void }")]);
    let infer = "attributor infer a.ll b.ll --format text --only range";
    assert_eq!(sandbox.run(infer), "");
    assert_eq!(sandbox.run(&format!("{infer} --whole-program")), "take\n  arg0  range(i8 7, 8)\n");
}
