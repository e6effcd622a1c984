//! Measures generated code, after checking that it prints what it should.

use std::fmt;
use std::path::Path;

use crate::support::libraries::Library;
use crate::support::*;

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

pub fn size(library: &Library) -> Quality {
    compare(library, &Workshop::new(THUMB), "-Os", |object, _| code_bytes(object))
}

pub fn executed(library: &Library) -> Quality {
    let workshop = Workshop::new(A32);
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/llvm/count_instructions.c");
    let counter = workshop.make(&mut command("gcc -O2 -shared -fPIC"), &[source], "", "so");
    compare(library, &workshop, "-O2", |_, program| {
        let output = command("qemu-arm -plugin").arg(&counter).arg(program).output().unwrap();
        String::from_utf8(output.stderr).unwrap().split_whitespace().last().unwrap().parse().unwrap()
    })
}

/// Applies `measure` to each compiler's object and the program that it links to.
fn compare(library: &Library, workshop: &Workshop, level: &str, measure: impl Fn(&Path, &Path) -> u64) -> Quality {
    let module = library.module(workshop, level);
    let objects = [workshop.compile(&module, ""), workshop.compile(&module, "--no-ipra"), workshop.llc(&module, "-O2")];
    let [ours, without_ipra, theirs] = objects.map(|object| {
        let program = workshop.link(&[&object], library.link);
        assert_eq!(workshop.run(&program), library.expected(), "{}", object.display());
        measure(&object, &program)
    });
    Quality { ours, without_ipra, theirs }
}
