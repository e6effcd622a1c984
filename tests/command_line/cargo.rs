//! `cargo attributor`, on projects that know nothing of it.

use serde_json::Value;

use crate::Sandbox;

const CARGO: &str = "unset CARGO_TARGET_DIR RUSTFLAGS; cargo attributor";

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}")
}

/// The report of a check for panics.
#[track_caller]
fn check(sandbox: &Sandbox, flags: &str) -> Value {
    let outcome = sandbox.attempt(&format!("{CARGO} check -q --deny panic --format json {flags}"));
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
    assert_eq!((outcome.status, &*outcome.stderr), (Some(if report["proved"] == true { 0 } else { 1 }), ""));
    report
}

fn roots<'r>(report: &'r Value, verdict: &str) -> Vec<&'r str> {
    let roots = report["effects"][0]["roots"].as_array().unwrap().iter().filter(|root| root["verdict"] == verdict);
    let mut names: Vec<_> = roots.map(|root| root["demangled"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

fn unjudged(report: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{} {} {}", it["name"], it["reason"], it["instances"]).replace('"', "");
    report["unjudged"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn every_public_function_is_judged_for_any_caller_or_listed() {
    let helper = "#![no_std]
        #[inline(never)] pub fn fifth(bytes: &[u8]) -> u8 { bytes[4] }
        #[inline(never)] pub fn is_text(bytes: &[u8]) -> bool { core::str::from_utf8(bytes).is_ok() }";
    let profile = "[profile.release]\nlto = true\nstrip = true\ncodegen-units = 4";
    let sandbox = Sandbox::with(&[
        ("Cargo.toml", &manifest("kit", &format!("[dependencies]\nhelper.path = 'helper'\n{profile}"))),
        ("src/lib.rs", include_str!("cargo/library.rs")),
        ("helper/Cargo.toml", &manifest("helper", "")),
        ("helper/src/lib.rs", helper),
    ]);
    let report = check(&sandbox, "");
    let violated = [
        "<[u8] as kit::Source>::risky_required",
        "<dyn kit::Object>::risky",
        "<kit::Risky as core::iter::traits::iterator::Iterator>::next",
        "<kit::unnamed::Aliased>::risky",
        "<kit::unnamed::Field>::risky",
        "<kit::unnamed::Owned as core::ops::drop::Drop>::drop",
        "<kit::unnamed::Returned>::risky",
        "<kit::unnamed::Static>::risky",
        "<u8 as kit::unnamed::Sealed>::risky",
        "kit::CLOSURE::{closure#0}",
        "kit::closure::{closure#0}",
        "kit::inner::risky_exported_elsewhere",
        "kit::later::{closure#0}",
        "kit::make::{closure#0}",
        "kit::risky",
        "kit::risky_constant",
        "kit::risky_for_other_callers",
        "kit::risky_from_a_macro",
        "kit::risky_future::{closure#0}",
        "kit::risky_hidden",
        "kit::risky_in_a_dependency",
        "kit::risky_in_release",
        "kit::risky_inline",
        "kit::risky_merged",
        "kit::risky_object",
        "kit::risky_pointer",
        "kit::risky_step",
        "kit::risky_without_docs",
        "kit::undocumented",
        "risky_symbol",
    ];
    let proved = [
        "<[u8] as kit::Source>::provided",
        "<kit::Pair<u8>>::twin",
        "<kit::Ring as core::clone::Clone>::clone",
        "<kit::Ring as core::cmp::PartialEq>::eq",
        "<kit::Ring>::by_alias",
        "<kit::Ring>::len",
        "<u8 as core::convert::From<&kit::Ring>>::from",
        "kit::calls_safely",
        "kit::calm",
        "kit::closure",
        "kit::future",
        "kit::größe",
        "kit::in_a_dependency_and_core",
        "kit::later",
        "kit::mapped",
        "kit::match",
        "kit::merged",
        "kit::nests",
        "kit::opaque",
        "kit::open",
        "kit::pointer",
        "kit::risky_future",
    ];
    assert_eq!((roots(&report, "violated"), roots(&report, "proved")), (violated.into(), proved.into()));
    assert!(report["effects"][0]["roots"].as_array().unwrap().iter().all(|root| root["scope"] == "any-caller"));
    let listed = [
        "kit::Source::provided generic 1",
        "kit::first generic 0",
        "kit::by_argument generic 0",
        "kit::Buffer::at generic 0",
        "kit::Pair::twin not-compiled null",
        "kit::only_documented not-compiled null",
        "the adapter that kit::mapped returns generic 0",
        "the re-exported helper::* not-compiled null",
        "the re-exported helper::fifth not-compiled null",
        "any generic or re-exported function under this `cfg` undocumented null",
        "any generic or re-exported function under this `cfg` undocumented null",
        "any generic or re-exported function under this `cfg` undocumented null",
        "any generic method of this `impl` undocumented null",
    ];
    assert_eq!(unjudged(&report), listed);
    assert_eq!(sandbox.run("ls target"), "attributor\n");
}

#[test]
fn instances_are_judged_for_any_arguments() {
    let library = "#![no_std]
        pub struct Buffer<const N: usize>(pub [u8; N]);
        impl<const N: usize> Buffer<N> { pub fn at(&self, index: u8) -> u8 { self.0[usize::from(index)] } }";
    let sandbox = Sandbox::with(&[
        ("Cargo.toml", &manifest("kit", "")),
        ("src/lib.rs", library),
        ("examples/small.rs", "fn main() { kit::Buffer([0; 4]).at(1); }"),
        ("tests/large.rs", "#[test] fn works() { kit::Buffer([0; 256]).at(1); }"),
    ]);
    let refusal = |flags| sandbox.refusal(&format!("{CARGO} check -q --deny panic {flags}"));
    assert!(refusal("").contains("the public functions are generic"));
    assert_eq!(refusal("--instances larg"), "there is no example or test `larg`; did you mean `large`?");
    let report = check(&sandbox, "--instances examples,large");
    assert_eq!(roots(&report, "violated"), ["<kit::Buffer<4>>::at"]);
    assert_eq!(roots(&report, "proved"), ["<kit::Buffer<256>>::at"]);
    assert_eq!(unjudged(&report), ["kit::Buffer::at generic 2"]);
}

#[test]
fn a_workspace_is_built_as_asked_and_nothing_is_stale() {
    let base = "#![no_std]
        #[inline(never)] pub fn step(x: u8) -> u8 { if cfg!(feature = \"strict\") { assert!(x < 9) } x + 1 }";
    let top = "#![no_std]\n#[cfg(configured)] pub fn run(x: u8) -> u8 { base::step(x) }";
    let sandbox = Sandbox::with(&[
        ("Cargo.toml", "[workspace]\nmembers = ['base', 'top part']\nresolver = '3'"),
        (".cargo/config.toml", "[build]\nrustflags = ['--cfg=configured', '-Awarnings']"),
        ("base/Cargo.toml", &manifest("base", "[features]\nstrict = []")),
        ("base/src/lib.rs", base),
        ("top part/Cargo.toml", &manifest("top-part", "[dependencies]\nbase.path = '../base'")),
        ("top part/src/lib.rs", top),
    ]);
    let proved = |flags| roots(&check(&sandbox, flags), "proved").join(" ");
    assert_eq!(proved("-p top-part"), "top_part::run");
    // It was last built as a mere dependency.
    assert_eq!(proved("-p base"), "base::step");
    assert_eq!(proved("-p base --features strict"), "");
    assert_eq!(proved("-p base"), "base::step");
    assert_eq!(proved("-p base --profile dev"), "");

    let choices = "this format takes one target at a time; choose one of these:\n  -p base --lib\n  -p top-part --lib";
    assert_eq!(sandbox.refusal(&format!("{CARGO} check -q --deny panic --format json")), choices);
    let again = sandbox.attempt(&format!("{CARGO} explain -p base base::step nounwind"));
    assert!(again.stdout.starts_with("base::step has nounwind"), "{again:?}");
    assert!(again.stderr.contains("Finished") && !again.stderr.contains("Compiling"), "{again:?}");

    sandbox.write("base/src/lib.rs", &format!("{base} pub fn same(x: u8) -> u8 {{ x }}"));
    let facts = sandbox.run(&format!("{CARGO} infer -q -p base --profile dev"));
    assert!(facts.contains("base::same\n") && facts.contains("returned") && !facts.contains("core::"), "{facts}");

    sandbox.write("base/src/lib.rs", &base.replace("x + 1", "9 / x"));
    let each = sandbox.attempt(&format!("cd base; {CARGO} check -q --workspace --deny panic"));
    let summary: Vec<_> =
        each.stdout.lines().filter(|it| it.starts_with("==") || it.starts_with("  violated  ")).collect();
    let expected =
        ["== -p base --lib ==", "  violated  base::step", "== -p top-part --lib ==", "  violated  top_part::run"];
    assert_eq!((each.status, summary), (Some(1), expected.into()));

    sandbox.write("base/src/lib.rs", "broken");
    let broken = sandbox.refusal(&format!("{CARGO} check -q -p base --deny panic"));
    assert!(broken.contains("base/src/lib.rs:1:1") && broken.ends_with("error: the build has failed"), "{broken}");
}

#[test]
fn without_rustdoc_roots_must_be_named_until_it_is_back() {
    let library = "#![no_std]\npub fn same(x: u8) -> u8 { x }";
    let sandbox = Sandbox::with(&[("Cargo.toml", &manifest("kit", "")), ("src/lib.rs", library)]);
    let without = format!("export RUSTDOC=absent; {CARGO} check -q --deny panic");
    assert!(sandbox.refusal(&without).starts_with("cannot list the public functions: cannot run absent"));
    assert!(sandbox.run(&format!("{without} --root kit::same")).contains("1 proved"));
    assert_eq!(roots(&check(&sandbox, ""), "proved"), ["kit::same"]);
}

#[test]
fn a_binary_is_entered_at_its_own_main_and_has_its_allocator() {
    let main = "fn main() { unsafe { std::hint::black_box(std::alloc::alloc(std::alloc::Layout::new::<u8>())) }; }
        #[unsafe(no_mangle)] extern \"C\" fn on_signal(number: i32) -> i32 { 1 / number }";
    let sandbox = Sandbox::with(&[("Cargo.toml", &manifest("tool", "")), ("src/main.rs", main)]);
    let report = check(&sandbox, "");
    assert_eq!((roots(&report, "proved"), roots(&report, "violated")), (vec!["tool::main"], vec!["on_signal"]));
}

#[test]
fn firmware_is_also_entered_from_assembly_and_through_tables_of_its_own() {
    let main = r#"#![feature(no_core, rustc_attrs)] #![allow(internal_features)] #![no_core] #![no_std] #![no_main]
        #[rustc_builtin_macro] macro_rules! global_asm { () => {} }
        global_asm!(".globl PendSV; PendSV: b {}", sym switch);
        extern "C" fn switch(_: u32) { board::exit(1) }
        extern "C" fn handler() { board::exit(2) }
        extern "C" fn task(_: u32) -> ! { board::exit(3) }
        #[unsafe(no_mangle)] static mut TABLE: (extern "C" fn(), extern "C" fn(u32) -> !) = (handler, task);
        #[unsafe(no_mangle)] extern "C" fn main() {}"#;
    let sandbox = Sandbox::with(&[
        ("Cargo.toml", &manifest("app", "[dependencies]\nboard.path = 'board'")),
        (".cargo/config.toml", "[env]\nRUSTC_BOOTSTRAP = '1'\n[build]\ntarget = 'thumbv7m-none-eabi'"),
        ("src/main.rs", main),
        ("board/Cargo.toml", &manifest("board", "")),
        ("board/src/lib.rs", include_str!("cargo/board.rs")),
    ]);
    assert_eq!(roots(&check(&sandbox, ""), "unknown"), ["app::handler", "app::switch", "app::task", "board::on_fault"]);
}

#[test]
fn firmware_is_checked_bounded_and_runs_on_a_board() {
    let main = "#![feature(no_core)] #![no_core] #![no_std] #![no_main]
        #[unsafe(no_mangle)] extern \"C\" fn main() { board::exit(42) }";
    let script =
        "SECTIONS { .text 0 : { LONG(0x20001000) KEEP(*(.vectors)) *(.text*) } /DISCARD/ : { *(.ARM.exidx*) } }";
    // Semihosting's extended exit.
    let finish = ".syntax unified; .globl finish; .thumb_func
        finish: mov r1, r0; ldr r0, =0x20026; push {r0, r1}; mov r1, sp; movs r0, 0x20; bkpt 0xab\n";
    let configuration = "[env]\nRUSTC_BOOTSTRAP = '1'\n[build]\ntarget = 'thumbv7m-none-eabi'
        rustflags = ['-Clink-arg=-Tboard.ld', '-Clink-arg=--entry=main', '-Clink-arg=finish.o']";
    let sandbox = Sandbox::with(&[
        ("Cargo.toml", &manifest("app", "[dependencies]\nboard.path = 'board'")),
        (".cargo/config.toml", configuration),
        ("src/main.rs", main),
        ("board/Cargo.toml", &manifest("board", "")),
        ("board/src/lib.rs", include_str!("cargo/board.rs")),
        ("board.ld", script),
        ("finish.s", finish),
    ]);
    // A check links nothing, and so does not miss the object.
    assert_eq!(roots(&check(&sandbox, ""), "unknown"), ["board::on_fault", "main"]);
    sandbox.run("arm-none-eabi-as -mcpu=cortex-m3 finish.s -o finish.o");

    let ours = "target/attributor/thumbv7m-none-eabi/release/app";
    sandbox.run(&format!("{CARGO} build -q --verify; cargo attributor build -q --audit-calls -o audited"));
    // The flag could not change LLVM's code.
    sandbox.run(&format!("if cmp --silent audited {ours}; then exit 1; fi"));
    let board =
        "timeout 20 qemu-system-arm -M mps2-an385 -display none -monitor none -serial none -nic none -semihosting";
    assert_eq!(sandbox.attempt(&format!("{board} -kernel {ours}")).status, Some(42));

    assert_eq!(sandbox.refusal(&format!("mkfifo pipe; {CARGO} build -q -o pipe")), "-o must name a regular file");

    sandbox.write("attributor.toml", "version = 1\n[stack.depth]\nfinish = 8");
    for codegen in ["rustc", "attributor"] {
        let stack = sandbox.run(&format!("{CARGO} stack -q --limit 200 --codegen {codegen}"));
        assert!(
            stack.contains("\nmain: ") && stack.contains("board::on_fault") && stack.contains("(exception frame)"),
            "{stack}"
        );
    }
    // What is bounded by default is the very code that cargo builds.
    let flat =
        |folder| format!("arm-none-eabi-objcopy -O binary {folder}/thumbv7m-none-eabi/release/app {folder}/flat");
    sandbox.run(&format!(
        "unset CARGO_TARGET_DIR RUSTFLAGS; cargo build -q --release; {}; {}",
        flat("target"),
        flat("target/attributor/image")
    ));
    sandbox.run("cmp target/flat target/attributor/image/flat");
    assert!(
        sandbox.refusal(&format!("{CARGO} build -q --lib")).starts_with("only a binary or an example can be linked")
    );
}

#[test]
fn every_flag_is_in_the_manual() {
    let (sandbox, manual) =
        (Sandbox::with(&[]), [include_str!("../../docs/cargo.md"), include_str!("../../docs/commands.md")].concat());
    for command in ["check", "stack", "infer", "explain", "build"] {
        let help = sandbox.run(&format!("cargo attributor {command} --help"));
        assert!(help.contains(&format!("Usage: cargo attributor {command}")), "{help}");
        let declarations = help.lines().filter(|line| line.trim_start().starts_with('-'));
        for flag in declarations.filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--"))) {
            assert!(manual.contains(flag.trim_end_matches('.')), "the manual lacks {command} {flag}");
        }
    }
}

#[test]
fn what_a_library_hands_out_of_other_crates_is_judged_or_listed() {
    let library = "thread_local! { pub static SEED: u8 = 7 / std::process::id() as u8; }
        pub fn values(all: &[Option<u8>]) -> impl Iterator<Item = u8> { all.iter().copied().map(Option::unwrap) }
        pub fn divide() -> fn(u8, u8) -> u8 { <u8 as core::ops::Div>::div }";
    let report = check(&Sandbox::with(&[("Cargo.toml", &manifest("kit", "")), ("src/lib.rs", library)]), "");
    let violated = roots(&report, "violated");
    assert!(["SEED", "Div>::div"].iter().all(|part| violated.iter().any(|root| root.contains(part))), "{violated:?}");
    assert_eq!(unjudged(&report), ["the adapter that kit::values returns generic 0"]);
}
