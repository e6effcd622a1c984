//! The reader's understanding, held against LLVM's own.

use std::collections::BTreeSet;

use attributor_ir::{Body, Constant, GlobalId, InstId, Module, Op, Operand};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rayon::prelude::*;

use crate::support::{SAMPLES, globals_in, parse, run};

/// The `%` and `@` names in `text`, but not in its strings.
fn names_in(mut text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    while let Some(start) = text.find(['%', '@', '"']) {
        let sigil = usize::from(!text[start..].starts_with('"'));
        let rest = &text[start + sigil..];
        let len = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').unwrap() + 2,
            None => rest.find(|next: char| !next.is_alphanumeric() && !"._$-".contains(next)).unwrap_or(rest.len()),
        };
        names.extend((sigil == 1).then(|| text[start..=start + len].replace('"', "")));
        text = &rest[len..];
    }
    names
}

/// The names of what the tables say that `inst` defines, uses or branches to.
fn names_of(module: &Module, function: GlobalId, body: &Body, inst: InstId) -> BTreeSet<String> {
    let mut names = vec![module.value_name(function, inst.into())];
    body.for_each_operand(inst, |value| match (value.kind(), module.constant(value)) {
        (Operand::Inst(_) | Operand::Arg(_), _) => names.push(module.value_name(function, value)),
        (_, Some(&Constant::BlockAddress { function, block })) => {
            names.extend([module.block_name(function, block), format!("@{}", module[function].name)]);
        }
        _ => {
            names.extend(globals_in(module, value).iter().map(|&id| module.value_name(id, Operand::Global(id).into())))
        }
    });
    match body[inst].op {
        Op::Phi(incomings) => names.extend(body[incomings].iter().map(|from| module.block_name(function, from.block))),
        op if op.is_terminator() => {
            body.for_each_successor(body.block_of(inst), |block| names.push(module.block_name(function, block)));
        }
        _ => {}
    }
    names_in(&names.join(" "))
}

/// Checks that each instruction refers to just what its text names, and returns how many there are.
fn check_references(text: &str) -> usize {
    let module = parse(text);
    let types: BTreeSet<_> = module.types().flat_map(|ty| names_in(&module.type_name(ty))).collect();
    let mut count = 0;
    for (function, body) in module.globals().filter_map(|global| Some((global, module.body(global)?))) {
        for inst in body.insts() {
            let text = module.inst_text(body, inst);
            assert_eq!(&names_of(&module, function, body, inst) - &types, &names_in(&text) - &types, "{text}");
            count += 1;
        }
    }
    count
}

/// As [`check_references`], for text that LLVM printed. That indents an instruction's first line by two spaces.
fn check_printed(text: &str) {
    let is_instruction = |line: &&str| line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']']));
    assert_eq!(check_references(text), text.lines().filter(is_instruction).count());
}

#[test]
fn the_samples_as_written_and_as_llvm_prints_them() {
    for sample in SAMPLES {
        assert!(check_references(sample) > 0);
        check_printed(&run("opt-22 -S", sample));
    }
}

#[test]
fn random_modules() {
    (0..40).into_par_iter().for_each(|seed| {
        check_printed(&run(&format!("llvm-stress-22 -size 300 -seed {seed} -o -"), ""));
    });
}

#[test]
fn what_clang_writes_for_many_targets() {
    let flags = [
        "--target=thumbv7a-linux-gnueabihf -Os -g -fstack-protector-all",
        "--target=x86_64-linux-gnu -O3 -march=skylake-avx512 -ffast-math",
        "--target=x86_64-linux-gnu -O1 -fsanitize=address,undefined -fprofile-instr-generate",
        "--target=x86_64-linux-gnu -O2 -flto=thin -fsplit-lto-unit -fwhole-program-vtables",
        "--target=i686-pc-windows-msvc -O0 -g -fno-discard-value-names",
        "--target=arm64e-apple-macos14 -O2 -fptrauth-calls -Xclang -disable-llvm-passes",
        "--target=aarch64-linux-gnu -O3 -march=armv9-a -fopenmp",
        "--target=powerpc64-linux-gnu -O2 -ffp-model=strict",
        "--target=wasm32-unknown-unknown -O2 -fwasm-exceptions",
        "--target=avr -mmcu=atmega328 -Os -fno-exceptions",
    ];
    let commands =
        flags.map(|flags| [19, 22].map(|version| format!("clang-{version} -xc++ -w -S -emit-llvm {flags} - -o -")));
    commands
        .par_iter()
        .flatten()
        .for_each(|command| check_printed(&run(command, include_str!("modules/features.cpp"))));
}

#[test]
fn objective_c_with_reference_counting() {
    let source = "id make(void); void use(id); void f(void) { @try { use(make()); } @finally { use(^{}); } }";
    let clang = "clang-22 -x objective-c --target=arm64-apple-macos14 -fobjc-arc -fblocks -O2 -S -emit-llvm - -o -";
    let text = run(clang, source);
    assert!(text.contains("clang.arc.attachedcall"));
    check_printed(&text);
}

#[test]
fn what_rustc_writes() {
    for flags in ["-g", "-Copt-level=3"] {
        let command = format!("rustc --edition=2024 --crate-type=lib --emit=llvm-ir -Ccodegen-units=1 {flags} - -o -");
        check_printed(&run(&command, include_str!("modules/features.rs")));
    }
}

/// The integers that LLVM's optimiser makes of `bodies`, each of which leaves one of type `ty` in `%result`.
fn folded(preamble: &str, bodies: impl Iterator<Item = (String, String)>) -> Vec<Constant> {
    let define = |(index, (ty, body))| format!("define {ty} @f{index}() {{ %result = {body} ret {ty} %result }}\n");
    let module = parse(run(
        "opt-22 -S -passes=instcombine",
        &(preamble.to_owned() + &bodies.enumerate().map(define).collect::<String>()),
    ));
    let result = |body: &Body| match body[body.insts().next().unwrap()].op {
        Op::Ret(Some(value)) => module.constant(value).unwrap().clone(),
        other => panic!("{other:?}"),
    };
    module.globals().filter_map(|global| module.body(global)).map(result).collect()
}

fn examples<T>(strategy: impl Strategy<Value = T>) -> Vec<T> {
    vec(strategy, 300).new_tree(&mut TestRunner::deterministic()).unwrap().current()
}

#[test]
fn layouts() {
    let scalars =
        ["i1", "i8", "i24", "i64", "i72", "i256", "half", "double", "x86_fp80", "fp128", "ptr", "ptr addrspace(1)"];
    let scalar = select(scalars.to_vec()).prop_map(String::from);
    let vector = (1..10, scalar.clone()).prop_map(|(len, element)| format!("<{len} x {element}>"));
    let types = examples(prop_oneof![3 => scalar, 1 => vector].prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            (0..4, inner.clone()).prop_map(|(len, element)| format!("[{len} x {element}]")),
            vec(inner.clone(), 0..4).prop_map(|fields| format!("{{ {} }}", fields.join(", "))),
            vec(inner, 0..4).prop_map(|fields| format!("<{{ {} }}>", fields.join(", "))),
        ]
    }));
    for layout in [
        "",
        "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
        "e-m:x-p:32:32-p270:32:32-i64:64-i128:128-f80:32-f64:32:64-n8:16:32-a:0:32-S32",
        "E-p1:16:8-i16:8-i32:8-i64:8-f64:8-a:32",
    ] {
        let preamble = format!("target datalayout = \"{layout}\"\n");
        // Where the second field of `{ i8, T }` starts shows the alignment of T.
        let declare = |(index, ty)| format!("@g{index} = external global {{ i8, {ty}, i8 }}\n");
        let module = parse(preamble.clone() + &types.iter().enumerate().map(declare).collect::<String>());
        let layouts = module.globals().map(|global| module.layout(module[global].value_type).unwrap());
        let ours = layouts.flat_map(|layout| [layout.field_offsets[1], layout.field_offsets[2], layout.size]);
        let offset = |ty, path| format!("ptrtoint ptr getelementptr ({{ i8, {ty}, i8 }}, ptr null, {path}) to i64");
        let paths = types.iter().flat_map(|ty| ["i32 0, i32 1", "i32 0, i32 2", "i32 1"].map(|path| offset(ty, path)));
        let theirs = folded(&preamble, paths.clone().map(|path| ("i64".into(), path)));
        for ((ours, theirs), path) in ours.zip(theirs).zip(paths) {
            assert_eq!(Constant::Int(ours.into()), theirs, "{layout}: {path}");
        }
    }
}

#[test]
fn the_bits_of_floats() {
    let narrow = |bits: u16| bits as f64 * 2f64.powi(i32::from(bits % 28) - 24);
    let literals = examples(prop_oneof![
        any::<u32>()
            .prop_map(|bits| (32, format!("float {:#018X}", f64::from(f32::from_bits(bits >> (bits % 16))).to_bits()))),
        any::<f64>().prop_map(|value| (64, format!("double {value:.17e}"))),
        (0..2048u16).prop_map(move |bits| (16, format!("half {:.30e}", -narrow(bits)))),
        (0..256u16).prop_map(move |bits| (16, format!("bfloat {:.30e}", narrow(bits)))),
        any::<u16>().prop_map(|bits| (16, format!("half 0xH{bits:04X}"))),
        any::<u64>().prop_map(|bits| (80, format!("x86_fp80 0xK4001{:016X}", bits | 1 << 63))),
        any::<u128>().prop_map(|bits| (128, format!("fp128 0xL{bits:032X}"))),
    ]);
    let theirs = folded(
        "",
        literals.iter().map(|(bits, literal)| (format!("i{bits}"), format!("bitcast {literal} to i{bits}"))),
    );
    assert_eq!(theirs.len(), literals.len());
    for ((_, literal), theirs) in literals.iter().zip(theirs) {
        let module = parse(format!("@g = global {literal}"));
        let ours = module.constant(module[module.globals().next().unwrap()].initializer().unwrap());
        assert!(
            matches!((ours, &theirs), (Some(Constant::Float(ours)), Constant::Int(theirs)) if ours == theirs),
            "{literal}"
        );
    }
}
