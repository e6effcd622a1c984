//! Shows how time and memory grow when an input grows ten times, in each of several directions.

#[path = "../arm-codegen/tests/codegen/shapes.rs"]
mod shapes;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// The seconds and the peak megabytes of the quickest of three runs.
fn cost(subcommand: &str, input: &Path) -> (f64, f64) {
    let run = |_| {
        let mut command = Command::new("time");
        command.args(["-f", "%M", env!("CARGO_BIN_EXE_attributor"), subcommand, "-o", "/dev/null"]).arg(input);
        let start = Instant::now();
        let output = command.output().expect("GNU time is installed");
        let (seconds, report) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{report}");
        (seconds, report.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0)
    };
    (0..3).map(run).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    println!("| Input | `infer` | Growth in time | in memory | `compile` | Growth in time | in memory |");
    println!("| --- |{}", " ---: |".repeat(6));
    for shape in shapes::SHAPES {
        let inputs = [shape.size / 10, shape.size].map(|size| {
            let path = folder.path().join(format!("{size}.ll"));
            fs::write(&path, shape.module(size)).unwrap();
            path
        });
        print!("| {} {} |", shape.size, shape.name);
        for subcommand in ["infer", "compile"] {
            let [small, large] = inputs.each_ref().map(|input| cost(subcommand, input));
            print!(" {:.2} s | {:.1}× | {:.1}× |", large.0, large.0 / small.0, large.1 / small.1);
        }
        println!();
    }
}
