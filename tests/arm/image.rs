//! `attributor stack` on linked images, against the high-water marks that they reach under QEMU.

mod assembly;
mod files;
mod frames;
mod hidden_paths;
mod narrowing;
mod system;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use crate::support::*;

/// A32 code, without an operating system.
const ARM926: Machine = Machine {
    triple: "armv5te-none-eabi",
    gcc: "arm-none-eabi-gcc -mcpu=arm926ej-s -marm --specs=picolibc.specs",
    link: "--oslib=semihost --crt0=hosted -Wl,--defsym=__flash=0x10000,--defsym=__flash_size=1M,--defsym=__ram=0x200000 \
        -Wl,--defsym=__ram_size=2M,--defsym=__stack_size=128K",
    emulator: "qemu-system-arm -M integratorcp -display none -monitor none -serial none -nic none \
        -chardev stdio,id=console -semihosting-config enable=on,chardev=console -kernel",
    ..CORTEX_M3
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Compiler {
    Gcc,
    Clang,
    Ours,
}

impl Compiler {
    /// The object, and the IR if there is any.
    fn compile(self, workshop: &Workshop, source: &Path, flags: &str) -> (PathBuf, Option<PathBuf>) {
        let ir = (self != Self::Gcc).then(|| workshop.clang(source, flags));
        let object = match (self, &ir) {
            (Self::Ours, Some(ir)) => workshop.compile(ir, ""),
            (Self::Clang, _) => {
                workshop.make(command("clang-22 -c -w").args(workshop.machine.clang.split(' ')), &[source], flags, "o")
            }
            _ => workshop.gcc(source, flags),
        };
        (object, ir)
    }
}

/// `settings` follow `[stack]` in the configuration.
fn stack(workshop: &Workshop, inputs: &[PathBuf], flags: &str, settings: &str) -> Output {
    let config = workshop.write("attributor.toml", &format!("version = 1\n[stack]\n{settings}"));
    let mut command = Command::new(ATTRIBUTOR);
    command.arg("stack").args(inputs).arg("--config").arg(config).args(flags.split_whitespace()).output().unwrap()
}

fn report(workshop: &Workshop, inputs: &[PathBuf], flags: &str, settings: &str) -> Value {
    let output = stack(workshop, inputs, &format!("--format json {flags}"), settings);
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// The bytes of a complete bound, or else its kinds of gap.
fn outcome(bound: &Value) -> String {
    let mut kinds: Vec<_> =
        bound["unknowns"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect();
    kinds.dedup();
    if bound["complete"] == true { bound["bytes"].to_string() } else { kinds.join(" ") }
}

#[track_caller]
fn complete_bytes(bound: &Value) -> u64 {
    let links = bound["chain"].as_array().unwrap().iter().flat_map(|link| [&link["bytes"], &link["recursion_bytes"]]);
    let sum = links.map(|bytes| bytes.as_u64().unwrap()).sum::<u64>();
    assert_eq!(outcome(bound), sum.to_string(), "{bound}");
    sum
}

/// Links `objects` with a driver that calls the `roots`.
fn with_driver(workshop: &Workshop, objects: &[PathBuf], roots: &[&str]) -> PathBuf {
    let calls: String = roots.iter().map(|root| format!("ROOT({root})")).collect();
    let driver = workshop.gcc(&fixture("inputs/image/paint.c"), &format!("-O1 -DROOTS={calls}"));
    workshop.link(&[objects, &[driver]].concat(), "")
}

/// Each root's name, its complete bound, and the bytes that the run with this `output` has used.
fn compare(workshop: &Workshop, inputs: &[PathBuf], output: &str) -> Vec<(String, u64, u64)> {
    let marks: Vec<_> = output.lines().filter_map(|line| line.strip_prefix("used ")?.split_once(' ')).collect();
    let flags: String = marks.iter().map(|(root, _)| format!(" --root {root}")).collect();
    // Flash starts at address 0, where a random program's numbers may be those of its functions.
    let report = report(workshop, inputs, &flags, "indirect.'*vfprintf' = ['sys_semihost_putc']");
    let pairs = marks.iter().zip(report["roots"].as_array().unwrap());
    let all: Vec<_> =
        pairs.map(|(mark, bound)| (mark.0.into(), complete_bytes(bound), mark.1.parse().unwrap())).collect();
    assert!(!all.is_empty() && all.iter().all(|(_, bound, used)| bound >= used), "{all:?}");
    all
}

#[test]
fn each_compiler_meets_its_bound() {
    use Compiler::*;
    let machines = [CORTEX_M0, CORTEX_M4F, ARM926];
    let builds = [
        (0, Gcc, "-O0"),
        (0, Gcc, "-Os"),
        (0, Clang, "-Oz"),
        (0, Ours, "-Oz"),
        (1, Gcc, "-O2 -mlong-calls"),
        (1, Clang, "-Oz -g"),
        (1, Ours, "-Oz"),
        (2, Gcc, "-O2"),
    ];
    let source = fixture("inputs/image/paths.c");
    let text = read(&source);
    let roots: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("void ")?.split('(').next()).collect();
    check_all(&builds, |&(machine, compiler, flags)| {
        let workshop = Workshop::new(machines[machine]);
        // For a Cortex-M0, clang and we add up a packed pointer's bytes, which is a gap. An ARM926's vectors are pointers,
        // and its `setjmp` has an instruction that is marked as data.
        let left_out = match (machine, compiler) {
            (0, Clang | Ours) => &["path_packed"][..],
            (2, _) => &["path_packed", "path_longjmp"],
            _ => &[],
        };
        let roots: Vec<_> = roots.iter().copied().filter(|root| !left_out.contains(root)).collect();
        let (object, ir) = compiler.compile(&workshop, &source, flags);
        let image = with_driver(&workshop, &[object], &roots);
        let output = workshop.run(&image);
        for (root, bound, used) in compare(&workshop, &Vec::from_iter([image].into_iter().chain(ir)), &output) {
            // Padding is not written to, and the helpers have rare paths.
            assert!(bound <= used + 64, "{root}: a bound of {bound}, where {used} are used");
        }
    });
}

#[test]
fn a_landing_pad_counts() {
    let workshop = Workshop::new(CORTEX_M3);
    let source =
        "extern \"C\" { void fails(); void deep(); void entry() { try { fails(); } catch (...) { deep(); } } }";
    let rest = "void deep(void) { volatile char bytes[400]; bytes[bytes[0]] = 1; }
        void fails() {} void __cxa_begin_catch() {} void __cxa_end_catch() {} void __cxa_end_cleanup() {}
        void __gxx_personality_v0() {} void __aeabi_unwind_cpp_pr0() {}";
    let objects = [
        Compiler::Clang.compile(&workshop, &workshop.write("a.cpp", source), "-Os").0,
        workshop.gcc(&workshop.write("b.c", rest), "-Os"),
    ];
    let image = workshop.make(&mut command("ld.lld-22 -e entry --unresolved-symbols=ignore-all"), &objects, "", "elf");
    assert!(complete_bytes(&report(&workshop, &[image], "--root entry", "")["roots"][0]) > 400);
}

#[test]
fn rustc_meets_its_bound() {
    let workshop = Workshop::new(CORTEX_M4F);
    let mut rustc = command("rustc --edition=2024 --crate-type=lib --emit=obj -Coverflow-checks=off -Copt-level=s");
    let flags = "--target=thumbv7em-none-eabihf";
    let object = workshop.make(rustc.env("RUSTC_BOOTSTRAP", "1"), &[fixture("inputs/firmware.rs")], flags, "o");
    let rest = workshop.gcc(&workshop.write("rest.c", "void may_throw(int value) {}"), "");
    let image = with_driver(&workshop, &[object, rest], &["run"]);
    let ir = crate::rust::rustc(&workshop, &format!("{flags} -Copt-level=s"));
    compare(&workshop, &[image.clone(), ir], &workshop.run(&image));
}

#[test]
fn csmith_programs_stay_within_their_bounds() {
    let compared = AtomicUsize::new(0);
    check_seeds(6, |seed| {
        let workshop = Workshop::new([CORTEX_M4F, CORTEX_M0, CORTEX_M3][seed as usize % 3]);
        let compiler = [Compiler::Gcc, Compiler::Clang][seed as usize % 2];
        let level = ["-Os", "-O2", "-O0", "-Oz", "-O3 -fno-inline"][seed as usize % 5];
        let mut csmith = command(&format!("csmith --max-funcs 6 --no-argc --no-packed-struct --seed {seed}"));
        let source = workshop.write("random.c", &stdout(csmith.current_dir(workshop.folder())));
        let (object, _) = compiler.compile(&workshop, &source, &format!("{level} -Dmain=entry -I/usr/include/csmith"));
        let image = with_driver(&workshop, &[object], &["entry"]);
        // Csmith does not promise that a program ends.
        let run = command("timeout 2").args(workshop.machine.emulator.split(' ')).arg(&image).output().unwrap();
        if run.status.success() {
            compare(&workshop, &[image], &String::from_utf8_lossy(&run.stdout));
            compared.fetch_add(1, Ordering::Relaxed);
        }
    });
    let compared = compared.into_inner();
    println!("{compared} programs compared");
    assert!(compared > 0, "no program ended");
}
