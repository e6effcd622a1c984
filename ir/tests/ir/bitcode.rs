//! Bitcode, held against the text that it was made of.

use attributor_ir::{AttrEdits, Loader, Module};
use rayon::prelude::*;

use crate::llvm23::ADDITIONS;
use crate::support::{
    DEBUG, INSTRUCTIONS, SAMPLES, check_lines, digest, global, on_threads, output_of, parse, run, written,
};

const FEATURES: &str = include_str!("modules/features.cpp");
const DEBUG_NODES: &str = include_str!("modules/debug_nodes.ll");

fn assembled(release: u32, text: &str) -> Vec<u8> {
    output_of(&format!("llvm-as-{release}"), text)
}

fn decoded(bitcode: impl Into<Vec<u8>>) -> String {
    written(&parse(bitcode), &AttrEdits::new())
}

fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    Module::parse_named("a.bc", bytes).unwrap_err().to_string()
}

/// Checks that LLVM sees one module in both.
#[track_caller]
fn check_same(release: u32, bitcode: Vec<u8>, text: &str) {
    let [ours, theirs] = [&decoded(bitcode), text].map(|text| run(&format!("opt-{release} -S"), text));
    check_lines(&ours, &theirs);
}

#[test]
fn the_samples() {
    let newer_nodes = [DEBUG_NODES, include_str!("modules/debug_nodes_22.ll")].concat();
    SAMPLES.into_iter().chain([&*newer_nodes]).for_each(|text| check_same(22, assembled(22, text), text));
    [DEBUG, DEBUG_NODES].into_iter().for_each(|text| check_same(19, assembled(19, text), text));
}

#[test]
fn random_modules() {
    (0..6).into_par_iter().for_each(|seed| {
        let text = run(&format!("llvm-stress-22 -size 300 -seed {seed} -o -"), "");
        check_same(22, assembled(22, &text), &text);
    });
}

#[test]
fn what_clang_writes_for_many_targets() {
    let builds = [
        (19, "--target=thumbv7a-linux-gnueabihf -Os -g -fdebug-macro"),
        (22, "--target=x86_64-linux-gnu -O3 -g -march=skylake-avx512 -ffast-math -fsanitize=address"),
        (22, "--target=i686-pc-windows-msvc -O0 -g -fno-discard-value-names"),
        // This one is wrapped.
        (19, "--target=arm64e-apple-macos14 -O2 -fptrauth-calls"),
        (19, "--target=powerpc64-linux-gnu -O2 -ffp-model=strict"),
        (22, "--target=aarch64-linux-gnu -O3 -march=armv9-a"),
        (22, "--target=avr -mmcu=atmega328 -Os -fno-exceptions"),
    ];
    builds.into_par_iter().for_each(|(release, flags)| {
        let clang = |stage| format!("clang-{release} -xc++ -w {stage} -emit-llvm {flags} - -o -");
        check_same(release, output_of(&clang("-c"), FEATURES), &run(&clang("-S"), FEATURES));
    });
}

#[test]
fn what_llvm_23_writes() {
    let additions = include_bytes!("modules/llvm23/additions.bc");
    // LLVM stores these in another form.
    let as_stored = ADDITIONS.replace("splat (ptr null)", "zeroinitializer");
    let as_stored = as_stored.replace("(preservesign, float", "(preservesign|preservesign, float");
    let pairs: [(&[u8], &str); 3] = [
        (additions, &as_stored),
        (include_bytes!("modules/llvm23/sample-O0.bc"), include_str!("modules/llvm23/sample-O0.ll")),
        (include_bytes!("modules/llvm23/sample-O2.bc"), include_str!("modules/llvm23/sample-O2.ll")),
    ];
    pairs.into_iter().for_each(|(bitcode, text)| check_lines(&digest(&parse(bitcode)), &digest(&parse(text))));
    let text = decoded(additions);
    for unmodelled in [
        "module asm(target_features: \"+thumb-mode\", target_cpu: \"cortex-m4\")\n    \"nop\"\n    \"wfi\"\n",
        "ptr dead_on_return(4), ptr dead_on_return)",
        "denormal_fpenv(preservesign|preservesign, float: ieee|dynamic)",
        "memory(argmem: read, target_mem1: readwrite)",
        "prefalign(16)",
        "atomicrmw volatile elementwise add",
        "(float noundef f0x3F333333,",
        ", line: 9, scope: !",
    ] {
        assert!(text.contains(unmodelled), "{unmodelled} is not in {text}");
    }
}

#[test]
fn bitcode_in_objects_and_for_thin_lto() {
    let source = "struct A { virtual int f(); }; int A::f() { return 7; } extern \"C\" int g(A *a) { return a->f(); }";
    let flags = [
        "-flto=thin",
        // Two modules, the second with the virtual table.
        "-flto=thin -fsplit-lto-unit -fwhole-program-vtables -fvisibility=hidden",
        "-flto -ffat-lto-objects",
        "-fembed-bitcode",
        "-fembed-bitcode --target=arm64-apple-macos14",
        "-fembed-bitcode --target=x86_64-w64-mingw32",
    ];
    flags.into_par_iter().for_each(|flags| {
        let module = parse(output_of(&format!("clang-22 -xc++ -O1 -c {flags} - -o -"), source));
        assert!(["g", "_ZN1A1fEv", "_ZTV1A"].iter().all(|name| global(&module, name).is_defined_here()), "{flags}");
    });
    assert_eq!(refusal(output_of("clang-22 -xc++ -c - -o -", source)), "a.bc: this object holds no IR");
}

#[test]
fn the_text_does_not_depend_on_the_threads() {
    let function = |index| format!("define i32 @f{index}() !note !{{i32 {index}}} {{ ret i32 0, !note !{{i8 0}} }}\n");
    let text: String = (0..200).map(function).collect();
    let bitcode = assembled(22, &text);
    assert_eq!(on_threads(1, || decoded(&*bitcode)), on_threads(5, || decoded(&*bitcode)));
    check_same(22, bitcode, &text);
}

/// A stream that holds only the block which names its producer.
fn produced_by(producer: &str) -> Vec<u8> {
    let mut fields = vec![(1, 2), (13, 8), (2, 4), (0, 18), (16, 32), (3, 2), (1, 6), (producer.len() as u32, 6)];
    fields.extend(producer.bytes().map(u32::from).flat_map(|byte| [(byte & 31 | 32, 6), (byte >> 5, 6)]));
    let mut bits: Vec<_> =
        fields.iter().flat_map(|&(value, width)| (0..width).map(move |bit| value >> bit & 1)).collect();
    bits.resize(18 * 32, 0);
    let bytes = bits.chunks(8).map(|byte| byte.iter().rfold(0, |all, &bit| all << 1 | bit as u8));
    b"BC\xC0\xDE".iter().copied().chain(bytes).collect()
}

#[test]
fn other_releases_are_refused_by_name() {
    for release in [18, 24] {
        let expected = format!("a.bc: this is bitcode of LLVM {release}; only that of LLVM 19 to 23 is read");
        assert_eq!(refusal(produced_by(&format!("LLVM{release}.1.0"))), expected);
    }
    assert_eq!(refusal(produced_by("LLVM21.1.0")), "a.bc: the bitcode is damaged: there is no module");
}

#[test]
fn damage_is_refused_or_gives_a_checked_module() {
    for bitcode in [assembled(22, INSTRUCTIONS), assembled(22, DEBUG)] {
        for len in (4..bitcode.len() / 2).step_by(7) {
            assert!(refusal(&bitcode[..len]).starts_with("a.bc: the bitcode is damaged: "), "{len}");
        }
        let is_refused = |&at: &usize| {
            let mut damaged = bitcode.clone();
            damaged[at] ^= 1 << (at % 8);
            Module::parse(damaged).is_err()
        };
        let refused = (4..bitcode.len()).into_par_iter().step_by(3).filter(is_refused).count();
        // Many bits lie in names, numbers and symbol tables, where any value will do.
        assert!(refused > 100, "{refused}");
    }
}

#[test]
fn a_small_file_cannot_stand_for_a_huge_text() {
    let doubled = |level: u32| format!("%t{} = type [1 x {{ %t{level}, %t{level} }}]\n", level + 1);
    let text = format!("%t0 = type i8\n{}declare %t22 @g()", String::from_iter((0..22).map(doubled)));
    let bitcode = output_of("llvm-as-22 --disable-verify", &text);
    assert_eq!(refusal(bitcode), "a.bc: the bitcode expands beyond the limit for a file of its size");
}

#[test]
fn skipping_debug_information_changes_no_instruction_and_no_line() {
    let (bitcode, mut loader) = (assembled(22, DEBUG), Loader::new());
    loader.add("a.bc", bitcode.clone()).skip_debug_info();
    let [bare, full] = [loader.load().unwrap().modules.remove(0), parse(bitcode)];
    let insts = |module: &Module| -> Vec<_> {
        let bodies = module.globals().filter_map(|global| module.body(global));
        let insts = bodies.flat_map(|body| body.insts().map(move |inst| body[inst]));
        insts.map(|inst| (inst.op, inst.ty, inst.flags, module.position(inst.offset).line)).collect()
    };
    assert_eq!(insts(&bare), insts(&full));
    assert_eq!([&bare, &full].map(|module| written(module, &AttrEdits::new()).contains("!DI")), [false, true]);
}
