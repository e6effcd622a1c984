//! Times whole processes, ours and LLVM's in turn.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::support::libraries::Library;
use crate::support::*;

/// Front-end output, which has no inferred attributes yet.
const UNOPTIMISED: &str = "-O2 -Xclang -disable-llvm-passes";
/// Puts it into SSA form and annotates the C library's functions, but infers nothing about definitions.
const TIDY: &str = "-passes=inferattrs,function(lower-expect,simplifycfg,sroa,early-cse)";

const ROUNDS: usize = 5;

pub struct Race {
    ours: Cost,
    theirs: Cost,
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    megabytes: f64,
}

impl Race {
    pub const COLUMNS: &[&str] = &["Ours", "LLVM", "Speed-up", "Our memory", "LLVM's memory"];

    pub fn speed_up(&self) -> f64 {
        self.theirs.seconds / self.ours.seconds
    }
}

impl fmt::Display for Race {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Race { ours, theirs } = self;
        write!(out, "{:.3} s | {:.3} s | {:.1}× | ", ours.seconds, theirs.seconds, self.speed_up())?;
        write!(out, "{:.0} MB | {:.0} MB", ours.megabytes, theirs.megabytes)
    }
}

/// `flags` are clang's, and `level` is llc's.
pub fn compile(library: &Library, flags: &str, level: &str) -> Race {
    let workshop = Workshop::new(THUMB);
    let peer = format!("llc-22 {level} -filetype=obj -relocation-model=static");
    race(&workshop, &library.module(&workshop, flags), "compile", &peer)
}

/// `subcommand` is `infer`, with any flags.
pub fn infer(library: &Library, subcommand: &str) -> Race {
    let workshop = Workshop::new(THUMB);
    let input = workshop.make(&mut command("opt-22 -S"), &[library.module(&workshop, UNOPTIMISED)], TIDY, "ll");
    race(&workshop, &input, subcommand, "opt-22 -S -passes=cgscc(function-attrs),rpo-function-attrs")
}

/// LLVM 22's Attributor crashes on the C libraries.
pub fn infer_against_attributor(library: &Library) -> Race {
    let workshop = Workshop::new(THUMB);
    let modules = library.modules_from("clang-19", THUMB, UNOPTIMISED);
    let linked = workshop.make(&mut command("llvm-link-19 -S"), &modules, "", "ll");
    let input = workshop.make(&mut command("opt-19 -S"), &[linked], TIDY, "ll");
    race(&workshop, &input, "infer", "opt-19 -S -passes=attributor -attributor-max-iterations=100000")
}

/// The round in which each was fastest, which is the one that other work disturbed least.
///
/// Each side's rounds follow each other: after a pause of seconds, a virtual machine has to win its free memory back.
fn race(workshop: &Workshop, input: &Path, subcommand: &str, peer: &str) -> Race {
    let commands =
        [[ATTRIBUTOR].into_iter().chain(subcommand.split(' ')).collect::<Vec<_>>(), peer.split(' ').collect()];
    let [ours, theirs] = commands.map(|words| {
        (0..ROUNDS).map(|_| cost(workshop, &words, input)).min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
    });
    Race { ours, theirs }
}

fn cost(workshop: &Workshop, words: &[&str], input: &Path) -> Cost {
    let report = workshop.path("peak");
    let mut timed = Command::new("time");
    timed.args(["-f", "%M", "-o"]).arg(&report).args(words);
    let start = Instant::now();
    let output = workshop.make(&mut timed, &[input], "", "out");
    let seconds = start.elapsed().as_secs_f64();
    std::fs::remove_file(output).unwrap();
    Cost { seconds, megabytes: read(report).trim().parse::<f64>().unwrap() / 1024.0 }
}
