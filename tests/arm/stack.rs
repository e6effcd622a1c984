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
        assert!(subject.bound("dynamic", "dynamic.dynamic = 200") >= subject.high_water("dynamic"));
    }
}

#[test]
fn run_time_helpers_stay_within_their_allowance() {
    for subject in [THUMB, SOFT_FLOAT, CORTEX_M3, CORTEX_M4F].map(Subject::new) {
        let roots = subject.roots("--root helper_*", "");
        assert_eq!(roots.len(), 8);
        check_all(&roots, |root| {
            assert_eq!(root["complete"], true);
            assert!(root["bytes"].as_u64().unwrap() >= subject.high_water(root["name"].as_str().unwrap()));
        });
    }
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
        let report = &subject.roots(&format!("--root {root}"), "")[0];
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
fn frames_of_other_compilers_come_from_their_files() {
    let subject = Subject::new(THUMB);
    let source =
        subject.workshop.write("elsewhere.c", "int elsewhere(int one) { volatile char room[1000]; return room[one]; }");
    let frames = subject.workshop.gcc(&source, "-O1 -fstack-usage").with_extension("su");
    let report = &subject.roots(&format!("--root outside --frames {}", frames.display()), "")[0];
    assert_eq!((&report["complete"], &report["chain"][1]["bytes"]), (&true.into(), &1000.into()), "{report}");
    assert!(report["assumptions"][0].as_str().unwrap().contains("calls nothing"));
}

#[test]
fn zlib_on_a_cortex_m4() {
    let workshop = Workshop::new(CORTEX_M4F);
    let subject = Subject { ir: ZLIB.module(&workshop, "-Os -Dmain=round_trips"), workshop };
    let settings = "indirect.'*flate*' = ['zcalloc', 'zcfree']\nindirect.updatewindow = ['zcalloc']\n\
                    depth = { malloc = 64, free = 64, printf = 300, memcmp = 32 }";
    let (bound, reached) = (subject.bound("round_trips", settings), subject.high_water("round_trips"));
    assert!((reached..2 * reached).contains(&bound), "{reached} bytes reached, against a bound of {bound}");
}
