//! Measures generated code, after checking that it prints what it should.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::support::libraries::Library;
use crate::support::*;

/// One program, as each compiler builds it.
pub struct Comparison {
    pub bytes: Quality,
    pub executed: Quality,
}

#[derive(Clone, Copy)]
pub struct Quality {
    ours: u64,
    without_ipra: u64,
    theirs: u64,
}

impl Quality {
    pub const COLUMNS: &[&str] = &["Ours", "llc -O2", "Ratio", "Ours with --no-ipra", "IPRA on over off"];

    pub fn ratio(&self) -> f64 {
        self.ours as f64 / self.theirs as f64
    }
}

impl fmt::Display for Quality {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Quality { ours, without_ipra, theirs } = *self;
        write!(
            out,
            "{ours} | {theirs} | {:.3} | {without_ipra} | {:.4}",
            self.ratio(),
            ours as f64 / without_ipra as f64
        )
    }
}

impl Comparison {
    pub fn of(library: &Library, machine: Machine, level: &str) -> Comparison {
        let workshop = Workshop::new(machine);
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/llvm/count_instructions.c");
        let counter = workshop.make(&mut command("gcc -O2 -shared -fPIC"), &[source], "", "so");
        let count = |object: &PathBuf| {
            let program = workshop.link(&[object], library.link);
            let output = command("qemu-arm -plugin").arg(&counter).arg(program).output().unwrap();
            assert!(output.status.success() && output.stdout == library.expected().as_bytes(), "{}", object.display());
            String::from_utf8(output.stderr).unwrap().split_whitespace().last().unwrap().parse().unwrap()
        };
        let module = library.module(&workshop, level);
        let objects =
            [workshop.compile(&module, ""), workshop.compile(&module, "--no-ipra"), workshop.llc(&module, "-O2")];
        let figures = [objects.each_ref().map(|object| code_bytes(object)), objects.each_ref().map(count)];
        let [bytes, executed] = figures.map(|[ours, without_ipra, theirs]| Quality { ours, without_ipra, theirs });
        Comparison { bytes, executed }
    }
}
