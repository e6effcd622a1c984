//! Real programs run with a check before each indirect call, that the callee is among its targets.

use std::fmt::Write;

use attributor_ir::{GlobalId, Module};

use crate::support::libraries::*;
use crate::support::*;

const CHECKER: &str = r#"
#include <stdio.h>
static int passed, missed;
void check_callee(void *callee, void *const *targets) {
  while (*targets && *targets != callee) targets++;
  *targets ? passed++ : missed++;
}
__attribute__((destructor)) static void report(void) { printf("%s, %s\n", passed ? "passed" : "none", missed ? "missed" : "none"); }
"#;

/// What the checker reports, and how many calls it watches. Each list of targets goes through `edit`.
fn trace(library: &Library, machine: Machine, flags: &str, edit: fn(&mut Vec<GlobalId>)) -> (String, usize) {
    let workshop = Workshop::new(machine);
    let text = read(library.module(&workshop, flags));
    let module = Module::parse(&*text).unwrap().internalize(["main"]).unwrap();
    let facts = attributor::infer(&module, &attributor::Config::default().only([]));
    let pointers = facts.program().pointers_by_caller();

    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    let (mut tables, mut watched) = (String::from("declare void @check_callee(ptr, ptr)\n"), 0);
    for function in facts.program().definitions() {
        let (id, body) = (function.id(), function.body());
        for inst in pointers.indirect_calls(id).filter(|&inst| pointers.is_complete(id, inst)) {
            let mut targets = pointers.targets(id, inst).functions;
            edit(&mut targets);
            let entries: String = targets.iter().map(|&target| format!("ptr @\"{}\", ", module[target].name)).collect();
            writeln!(tables, "@targets.{watched} = private constant [{} x ptr] [{entries}ptr null]", targets.len() + 1)
                .unwrap();
            let callee = module.value_name(id, body[body[inst].op.call().unwrap()].callee);
            let check = format!("call void @check_callee(ptr {callee}, ptr @targets.{watched})\n");
            lines[module.position(body[inst].offset).line as usize - 1].insert_str(0, &check);
            watched += 1;
        }
    }
    let traced = workshop.write("traced.ll", &format!("{}\n{tables}", lines.join("\n")));
    let objects = [workshop.compile(&traced, ""), workshop.gcc(&workshop.write("checker.c", CHECKER), "-fPIC")];
    let output = workshop.run(&workshop.link(&objects, library.link));
    (output.strip_prefix(&library.expected()).expect("the program still works").trim().into(), watched)
}

#[test]
fn no_run_calls_what_a_complete_list_lacks() {
    let programs = [
        (&LUA, THUMB, "-Os", 20),
        (&JSON, THUMB_PIE, "-Os", 150),
        (&BZIP2, CORTEX_A7, "-O2 -fno-vectorize -fno-slp-vectorize", 15),
    ];
    for (library, machine, flags, least) in programs {
        let (report, watched) = trace(library, machine, flags, |_| {});
        assert!(report == "passed, none" && watched >= least, "{}: {report} at {watched} calls", library.name);
    }
}

#[test]
fn a_lost_target_is_noticed() {
    let (report, _) = trace(&BZIP2, CORTEX_A7, "-O2 -fno-vectorize -fno-slp-vectorize", |targets| _ = targets.pop());
    assert!(report.ends_with("missed"), "{report}");
}
