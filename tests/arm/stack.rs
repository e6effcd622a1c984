//! The `stack` command, against the high-water mark that the same code reaches under QEMU.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

use crate::support::libraries::ZLIB;
use crate::support::*;

struct Subject {
    workshop: Workshop,
    ir: PathBuf,
}

impl Subject {
    fn new(machine: Machine) -> Subject {
        let workshop = Workshop::new(machine);
        Subject { ir: workshop.clang(&fixture("inputs/depths.c"), "-O1"), workshop }
    }

    /// `settings` follow `[stack]` in the configuration.
    fn stack(&self, flags: &str, settings: &str) -> Output {
        let config = self.workshop.write("attributor.toml", &format!("version = 1\n[stack]\n{settings}"));
        let mut command = Command::new(ATTRIBUTOR);
        command.arg("stack").arg(&self.ir).arg("--config").arg(config).args(flags.split_whitespace()).output().unwrap()
    }

    fn roots(&self, flags: &str, settings: &str) -> Vec<Value> {
        let output = self.stack(&format!("--format json {flags}"), settings);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["roots"].as_array().unwrap().clone()
    }

    fn bound(&self, root: &str, settings: &str) -> u64 {
        let report = &self.roots(&format!("--root {root}"), settings)[0];
        assert_eq!(report["complete"], true, "{report}");
        let links = report["chain"].as_array().unwrap().iter();
        let sum: u64 =
            links.flat_map(|link| [&link["bytes"], &link["recursion_bytes"]]).map(|it| it.as_u64().unwrap()).sum();
        assert_eq!(report["bytes"], sum);
        sum
    }

    fn high_water(&self, root: &str) -> u64 {
        let workshop = &self.workshop;
        let elsewhere = workshop.write("elsewhere.c", "int elsewhere(int one) { return 0; }");
        let driver = workshop.gcc(&fixture("inputs/high_water.c"), &format!("-O1 -DROOT={root}"));
        let output = workshop.link_and_run(&[workshop.compile(&self.ir, ""), driver, elsewhere]);
        output.lines().last().unwrap().parse().unwrap()
    }
}

#[test]
fn the_bound_is_met_on_the_worst_path() {
    for subject in [A32, THUMB, CORTEX_M4F].map(Subject::new) {
        assert_eq!(subject.bound("exact", ""), subject.high_water("exact"));
        assert_eq!(subject.bound("recursive", "recursion.descends = 7"), subject.high_water("recursive"));
        assert_eq!(subject.bound("unresolved", "indirect.unresolved = ['deep']"), subject.high_water("unresolved"));
        assert!(subject.bound("aligned", "") >= subject.high_water("aligned"));
        assert!(subject.bound("dynamic", "dynamic.dynamic = 200\ndepth.'*mem*' = 64") >= subject.high_water("dynamic"));
    }
}

#[test]
fn a_cortex_m0_has_its_helpers_and_veneers_counted() {
    let subject = Subject::new(CORTEX_M0);
    assert_eq!(subject.bound("exact", ""), subject.high_water("exact"));
    let source = "__attribute__((noinline, section(\".data\"))) int in_ram(int x) { return x + 1; }
        int far(int x) { return in_ram(x) - 2; }
        int zeros(int x) { return __builtin_clz(x); }
        int product(int x) { return (long long)x * x >> 32; }";
    let workshop = subject.workshop;
    let subject = Subject { ir: workshop.clang(&workshop.write("far.c", source), "-O1"), workshop };
    assert_eq!((subject.bound("far", ""), subject.high_water("far")), (16, 12));
    for (root, helper) in [("zeros", "__clzsi2"), ("product", "__aeabi_lmul")] {
        assert_eq!(subject.roots(&format!("--root {root}"), "")[0]["unknowns"][0]["function"], helper);
    }
}

#[test]
fn a_helper_without_a_body_is_a_gap() {
    let subject = Subject::new(CORTEX_M3);
    let roots = subject.roots("--root helper_*", "");
    assert_eq!(roots.len(), 7);
    check_all(&roots, |root| assert_eq!(root["unknowns"][0]["kind"], "outside", "{root}"));
    let closed = subject.bound("helper_divide_wide", "depth.'__aeabi_*' = 100");
    assert!(closed >= subject.high_water("helper_divide_wide"));
}

/// The kinds of gap in `entry`, or its bound.
fn outcome(source: (&str, &str), clang_flags: &str, flags: &str, settings: &str) -> String {
    let workshop = Workshop::new(if clang_flags.contains("-fPIC") { THUMB } else { CORTEX_M4F });
    let subject = Subject { ir: workshop.clang(&workshop.write(source.0, source.1), clang_flags), workshop };
    let report = &subject.roots(&format!("--root entry {flags}"), settings)[0];
    let kinds = report["unknowns"].as_array().unwrap().iter().map(|unknown| unknown["kind"].as_str().unwrap());
    if report["complete"] == true { report["bytes"].to_string() } else { Vec::from_iter(kinds).join(" ") }
}

#[test]
fn a_body_that_another_may_replace_is_a_gap() {
    let inline = "__attribute__((noinline)) inline int mix(volatile int *p) { return *p; }
        extern \"C\" int entry(int *p) { return mix(p); }";
    assert_eq!(outcome(("a.cpp", inline), "-Os -fno-exceptions", "", ""), "replaceable");
    let closed = outcome(("a.cpp", inline), "-Os -fno-exceptions", "--whole-program --keep entry", "");
    assert!(closed.parse::<u64>().is_ok_and(|bytes| bytes <= 8), "{closed}");
    let preemptible = "__attribute__((noinline)) int mix(volatile int *p) { return *p; }
        __attribute__((visibility(\"hidden\"))) int entry(int *p) { return mix(p); }";
    assert_eq!(outcome(("a.c", preemptible), "-Os -fPIC", "", ""), "replaceable");
}

#[test]
fn assembly_is_followed_or_is_a_gap() {
    let check = |body: &str, settings| {
        let source = format!(
            "__asm__(\".macro keep_all\\n push {{r4-r11}}\\n .endm\");
            __attribute__((used)) static void deep(void) {{ volatile char bytes[200]; bytes[bytes[0]] = 1; }}
            __attribute__((naked)) void entry(void) {{ __asm__(\"{body}\"); }}"
        );
        outcome(("a.c", &source), "-Os", "", settings)
    };
    assert_eq!(check("cpsid i; dsb; bx lr", ""), "0");
    assert_eq!(check("/* hook */ b deep /* step 2 */", ""), "200");
    assert_eq!(check("keep_all", ""), "inline-assembly");
    assert_eq!(check("push {r3, lr}; bl deep; pop {r3, pc}", "dynamic.entry = 8"), "208");
    assert_eq!(check("bl elsewhere", ""), "outside");
    assert_eq!(check("bx r0", "dynamic.entry = 8"), "indirect-call");
    assert_eq!(check("bx r0", "indirect.entry = ['deep']"), "200");
}

#[test]
fn keys_mean_aliases_and_inlined_functions_and_must_match() {
    let source = "void deep(void) { volatile char bytes[200]; bytes[bytes[0]] = 1; }
        static void notify(void (*hook)(void)) { hook(); }
        void entry(void (*hook)(void)) { notify(hook); }
        void start(void (*)(void)) __attribute__((alias(\"entry\")));";
    let with_key = |flags, key| outcome(("a.c", source), flags, "", &format!("indirect.{key} = ['deep']"));
    assert_eq!(
        [("-Os", "entry"), ("-Os", "start"), ("-Os -g", "notify")].map(|(flags, key)| with_key(flags, key)),
        ["200"; 3]
    );
    assert_eq!(with_key("-Os -g", "entry"), "indirect-call");

    let nested = "static void inner(int n) { ((volatile char *)__builtin_alloca(n))[0] = 1; }
        void entry(int n) { ((volatile char *)__builtin_alloca(n))[0] = 1; [[clang::always_inline]] inner(n); }";
    let bound = |settings| outcome(("a.c", nested), "-Os -g -std=c23", "", settings);
    assert_eq!(bound("dynamic.entry = 16"), "dynamic-alloca");
    assert!(bound("dynamic = { entry = 16, inner = 1000 }").parse::<u64>().unwrap() > 1016);
    // A wildcard hides no body.
    assert_eq!(outcome(("a.c", source), "-Os", "", "indirect.entry = ['deep']\ndepth.'de*' = 1"), "200");

    let output = Subject::new(THUMB).stack("--root exact --format json", "recursion.decsends = 2");
    let message = "no function in the code matches `decsends` under [stack.recursion]";
    assert!([output.stdout, output.stderr].iter().all(|text| String::from_utf8_lossy(text).contains(message)));
}

#[test]
fn what_is_unbounded_is_named() {
    let subject = Subject::new(THUMB);
    let gaps = [
        ("recursive", "recursion", "descends"),
        ("dynamic", "dynamic-alloca", "dynamic"),
        ("outside", "outside", "elsewhere"),
        ("unresolved", "indirect-call", "unresolved"),
    ];
    for (root, kind, function) in gaps {
        let report = &subject.roots(&format!("--root {root}"), "depth.'*mem*' = 64")[0];
        let [unknown] = &report["unknowns"].as_array().unwrap()[..] else { panic!("{report}") };
        assert_eq!(
            (&report["complete"], &unknown["kind"], &unknown["function"]),
            (&false.into(), &kind.into(), &function.into())
        );
        let text = String::from_utf8(subject.stack(&format!("--root {root}"), "").stdout).unwrap();
        assert!(text.contains("incomplete") && text.contains(&format!("]: {function}")), "{text}");
    }
}

#[test]
fn a_limit_fails_unless_it_is_proved() {
    let subject = Subject::new(THUMB);
    let bound = subject.bound("exact", "");
    let status = |flags: &str, settings| subject.stack(flags, settings).status.code().unwrap();
    assert_eq!(status(&format!("--root exact --limit {bound}"), ""), 0);
    assert_eq!(status(&format!("--root exact --limit {}", bound - 1), ""), 1);
    assert_eq!(status("", "roots = ['outside']\nlimit = 100000"), 1);
    assert_eq!(status("", "roots = ['outside']\nlimit = 100000\ndepth.elsewhere = 500"), 0);
    assert_eq!(status("--root exact", "dpeth.elsewhere = 500"), 2);
    assert_eq!(status("--root exakt", ""), 2);
}

#[test]
fn zlib_on_a_cortex_m4() {
    let workshop = Workshop::new(CORTEX_M4F);
    let subject = Subject { ir: ZLIB.module(&workshop, "-Os -Dmain=round_trips"), workshop };
    let settings = "indirect.'*flate*' = ['zcalloc', 'zcfree']\nindirect.updatewindow = ['zcalloc']\n\
                    depth = { malloc = 64, free = 64, printf = 300, memcmp = 32, '__aeabi_*' = 64, 'mem*' = 64 }";
    let (bound, reached) = (subject.bound("round_trips", settings), subject.high_water("round_trips"));
    assert!((reached..2 * reached).contains(&bound), "{reached} bytes reached, against a bound of {bound}");
}
