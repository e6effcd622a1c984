//! Runs `attributor` and LLVM in turn on real programs, checks what the programs print, and reports the ratios.
//!
//! Arguments choose programs by name. `--record` measures them all, and puts the results into the manual.

mod chart;
mod code;
mod speed;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/arm/support/mod.rs"]
mod support;

use std::fmt::Display;
use std::fs;
use std::path::Path;

use self::chart::Panel;
use self::code::{Comparison, Quality};
use self::speed::Race;
use self::support::libraries::{BZIP2, JSON, LUA, Library, SQLITE, ZLIB};
use self::support::{A32, THUMB, command, read, stdout};

const LIBRARIES: [&Library; 5] = [&SQLITE, &LUA, &ZLIB, &BZIP2, &JSON];

fn main() {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    let is_recorded = flags.iter().any(|flag| flag == "--record");
    let named = |name: &String| {
        LIBRARIES.into_iter().find(|it| it.name == name).unwrap_or_else(|| panic!("no program `{name}`"))
    };
    let libraries: Vec<_> =
        if names.is_empty() || is_recorded { LIBRARIES.into() } else { names.iter().map(named).collect() };

    let mut report = Report { libraries, text: String::new(), panels: Vec::new() };
    report.line(hardware());
    report.race("Compiling, against llc -O2", Some("Time to compile"), |it| speed::compile(it, "-Os", "-O2"));
    report.race("Compiling with -g, against llc -O2", None, |it| speed::compile(it, "-Os -g", "-O2"));
    report.race("Compiling, against llc -O0", None, |it| speed::compile(it, "-Os", "-O0"));
    report.race("Inferring, against function-attrs", Some("Time to infer"), |it| speed::infer(it, "infer"));
    report.race("Inferring on a whole program, against function-attrs", None, |it| {
        speed::infer(it, "infer --whole-program")
    });
    report.race("Inferring, against LLVM 19's Attributor", None, speed::infer_against_attributor);
    for (build, machine, level) in [("Thumb-2 at -Os", THUMB, "-Os"), ("A32 at -O2", A32, "-O2")] {
        let all: Vec<_> = report.libraries.iter().map(|library| Comparison::of(library, machine, level)).collect();
        report.quality(format!("Bytes of {build}"), all.iter().map(|it| it.bytes).collect());
        report.quality(format!("Instructions run by {build}"), all.iter().map(|it| it.executed).collect());
    }
    if is_recorded {
        report.record();
    }
}

fn hardware() -> String {
    let processors = read("/proc/cpuinfo");
    let model = processors.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    let [new, old] = ["llvm-config-22", "llvm-config-19"].map(|tool| stdout(command(tool).arg("--version")));
    let (cores, model) = (std::thread::available_parallelism().unwrap(), model.unwrap_or("an unknown processor"));
    let load = read("/proc/loadavg").split(' ').next().unwrap().parse::<f32>().unwrap();
    // Building this benchmark has just kept every core busy.
    let warning = if load > 2.0 * cores.get() as f32 { " The machine was busy, so the times mean little." } else { "" };
    format!("Measured on {cores} cores of {model}, with LLVM {} and {}.{warning}", new.trim(), old.trim())
}

/// Markdown, which is printed as it grows, and the chart that goes with it.
struct Report {
    libraries: Vec<&'static Library>,
    text: String,
    panels: Vec<Panel>,
}

impl Report {
    fn line(&mut self, line: String) {
        println!("{line}");
        self.text += &(line + "\n");
    }

    fn table(&mut self, title: &str, columns: &[&str], rows: &[impl Display]) {
        let (names, rules) = (columns.join(" | "), " ---: |".repeat(columns.len()));
        self.line(format!("\n### {title}\n\n| Program | {names} |\n| --- |{rules}"));
        for (index, row) in rows.iter().enumerate() {
            self.line(format!("| {} | {row} |", self.libraries[index].name));
        }
    }

    fn race(&mut self, title: &str, panel: Option<&str>, measure: impl Fn(&Library) -> Race) {
        let rows: Vec<_> = self.libraries.iter().map(|library| measure(library)).collect();
        self.table(title, Race::COLUMNS, &rows);
        let ratios = rows.iter().map(|race| 1.0 / race.speed_up()).collect();
        self.panels.extend(panel.map(|title| Panel { title: title.into(), ratios }));
    }

    fn quality(&mut self, title: String, rows: Vec<Quality>) {
        self.table(&title, Quality::COLUMNS, &rows);
        self.panels.push(Panel { title, ratios: rows.iter().map(Quality::ratio).collect() });
    }

    /// Replaces the chart, and the rest of the section that shows it.
    fn record(&self) {
        const CHART: &str = "(benchmarks.svg)\n";
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/benchmarks.md");
        let page = read(&path);
        let (before, rest) = page.split_once(CHART).expect("the page shows the chart");
        let after = rest.find("\n## ").map_or("", |next_section| &rest[next_section..]);
        fs::write(&path, format!("{before}{CHART}\n{}{after}", self.text)).unwrap();
        let names: Vec<_> = self.libraries.iter().map(|library| library.name).collect();
        fs::write(path.with_extension("svg"), chart::draw(&names, &self.panels)).unwrap();
    }
}
