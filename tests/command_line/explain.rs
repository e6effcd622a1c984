//! `attributor explain`.

use crate::Sandbox;

const SOURCE: &str = r#"void emit(int);
namespace io {
__attribute__((noinline)) void put(int c) { emit(c); }
static inline void twice(int c) { put(c); put(c); }
void line() { twice(10); }
void line(int width) { put(width); }
}
__attribute__((weak)) int hook() { return 1; }
"#;

const MODULE: &str = "
define ptr @same(ptr %p) { ret ptr %p }
define ptr @outer(ptr %p) { %q = call ptr @same(ptr %p)  ret ptr %q }
";

fn compiled() -> Sandbox {
    let sandbox = Sandbox::with(&[("io.cpp", SOURCE)]);
    sandbox.run("clang-22 -O1 -g -S -emit-llvm io.cpp");
    sandbox
}

#[test]
fn the_chain_has_demangled_names_source_lines_and_inlined_frames() {
    let why = compiled().run("attributor explain io.ll 'io::line()' nounwind");
    let expected = ["io::line() lacks nounwind", "io.cpp:4", "inlined into io::line() at io.cpp:5", "io::put(int)"];
    let mut rest = &*why;
    for part in expected.into_iter().chain(["io.cpp:3", "emit(int)", "is only declared"]) {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in\n{why}")).1;
    }
}

#[test]
fn linkage_limits_and_skipped_attributes_are_named() {
    assert!(compiled().run("attributor explain io.ll hook nofree").contains("lets another body replace it"));
    let sandbox = Sandbox::with(&[("m.ll", MODULE)]);
    let explain = |flags| sandbox.attempt(&format!("attributor explain m.ll outer nounwind {flags}")).stdout;
    assert!(explain("--max-iterations 0").contains("a limit on iterations or sweeps ran out"));
    assert!(explain("--skip nounwind").contains("switched off"));
}

#[test]
fn a_fact_that_holds_lists_what_it_rests_on() {
    let sandbox = Sandbox::with(&[("m.ll", MODULE)]);
    let why = sandbox.run("attributor explain m.ll outer arg0:returned");
    assert!(why.starts_with("outer has arg0:returned") && why.contains("returned values of same"), "{why}");
    assert!(sandbox.run("attributor explain m.ll outer nounwind --format dot").contains("asked -> p0"));
}

#[test]
fn mistakes_get_suggestions() {
    let sandbox = compiled();
    let refusal = |question| sandbox.refusal(&format!("attributor explain io.ll {question}"));
    assert_eq!(refusal("io::putt nounwind"), "no function matches `io::putt`; did you mean `io::put`?");
    assert!(refusal("io::put nounwnd").contains("did you mean `nounwind`"));
    assert!(refusal("io::put arg3:noundef").contains("does not fit the signature"));
    assert!(refusal("io::line nounwind").contains("_ZN2io4lineEi  io::line(int)"));
}

#[test]
fn a_call_s_targets_are_traced_to_their_sources_and_the_unknown_to_an_escape() {
    let source = "struct port { int id; void (*done)(void); };
        void lend(struct port *port);
        static void tick(void) {}
        static struct port own, lent;
        __attribute__((noinline)) static void attach(struct port *port) { port->done = tick; }
        void run(void) { attach(&own), attach(&lent), lend(&lent);
            own.done();
            lent.done(); }";
    let sandbox = Sandbox::with(&[("port.c", source)]);
    sandbox.run("clang-22 -O1 -g -S -emit-llvm port.c");
    let why = sandbox.run("attributor explain port.ll run calls");
    let known = ["Call 0 of run has one target", "port.c:7", "The address of tick", "held in own", "port.c:5"];
    let unknown = ["Call 1 of run may reach foreign code", "An unknown pointer", "foreign code has lent", "@lend("];
    let mut rest = &*why;
    for part in known.into_iter().chain(unknown) {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in\n{why}")).1;
    }
    assert!(sandbox.run("attributor explain port.ll run calls --format dot").contains("c1 -> c1_0_0"));

    let report: serde_json::Value =
        serde_json::from_str(&sandbox.run("attributor infer port.ll --format json")).unwrap();
    let known = serde_json::json!({"function": "run", "index": 0, "complete": true, "targets": ["tick"]});
    assert_eq!((&report["indirect_calls"][0], &report["indirect_calls"][1]["complete"]), (&known, &false.into()));
}
