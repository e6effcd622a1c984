use super::*;

/// A module with one function for each of `attributes`.
fn module(triple: &str, attributes: &[&str]) -> Module {
    let mut text = format!("target datalayout = \"e-m:e-p:32:32-i64:64\"\ntarget triple = \"{triple}\"\n");
    for (index, attributes) in attributes.iter().enumerate() {
        text += &format!("define void @f{index}() {attributes} {{\n  ret void\n}}\n");
    }
    Module::parse(text).unwrap()
}

fn target(triple: &str, attributes: &[&str]) -> Target {
    Target::of(&module(triple, attributes), &Options::default()).unwrap()
}

fn refusal(module: &Module, options: Options) -> String {
    Target::of(module, &options).unwrap_err().to_string()
}

#[test]
fn a_triple_alone_gives_the_least_hardware() {
    let expected = [
        ("armv7a-linux-gnueabihf", Arch::V7A, Fpu::Double, Isa::A32, false),
        ("thumbv7-unknown-linux-gnueabi", Arch::V7A, Fpu::None, Isa::Thumb, false),
        ("armv7a--none-eabi", Arch::V7A, Fpu::None, Isa::A32, false),
        ("armv8a-linux-gnueabihf", Arch::V8A, Fpu::Double, Isa::A32, true),
        ("armv7r-none-eabi", Arch::V7R, Fpu::None, Isa::A32, false),
        ("thumbv7r-none-eabi", Arch::V7R, Fpu::None, Isa::Thumb, true),
        ("thumbv6m-none-eabi", Arch::V6M, Fpu::None, Isa::V6M, false),
        ("thumbv8m.base-none-eabi", Arch::V8MBase, Fpu::None, Isa::V8MBase, true),
        ("thumbv8.1m.main-none-eabihf", Arch::V81MMain, Fpu::SingleOnly, Isa::Thumb, true),
        ("thumbv7m-none-eabi", Arch::V7M, Fpu::None, Isa::Thumb, true),
        ("thumbv7em-none-eabihf", Arch::V7EM, Fpu::SingleOnly, Isa::Thumb, true),
        ("armv8m.main-none-eabihf", Arch::V8MMain, Fpu::SingleOnly, Isa::Thumb, true),
    ];
    for (triple, arch, fpu, isa, divides) in expected {
        let target = target(triple, &[]);
        assert_eq!((target.arch, target.fpu, target.default_isa, target.has_divide(isa)), (arch, fpu, isa, divides));
    }
}

#[test]
fn hardware_is_what_all_functions_share() {
    let rich = r#""target-features"="+neon,+vfp4,+hwdiv-arm""#;
    let alone = target("armv7-linux-gnueabihf", &[rich, ""]);
    assert!(alone.has_neon && alone.has_fused_multiply_add && alone.has_divide(Isa::A32));
    let mixed = target("armv7-linux-gnueabihf", &[rich, r#""target-features"="+vfp3,-d32""#]);
    assert!(!mixed.has_neon && !mixed.has_fused_multiply_add && !mixed.has_divide(Isa::A32));
    assert_eq!(target("thumbv7em-none-eabi", &[r#""target-features"="+vfp4,-d32,-fp64""#]).fpu, Fpu::SingleOnly);
    assert_eq!(target("armv7-none-eabi", &[r#""target-features"="+soft-float,+vfp3""#]).fpu, Fpu::None);
}

#[test]
fn a_new_triple_moves_only_the_functions_that_made_no_choice() {
    let module = module(
        "thumbv7-linux-gnueabihf",
        &[r#""target-features"="+thumb-mode""#, r#""target-features"="-thumb-mode""#],
    );
    let isas = |options| {
        let target = Target::of(&module, &options).unwrap();
        module.globals().map(|function| target.isa_of(function)).collect::<Vec<_>>()
    };
    assert_eq!(isas(Options::default()), [Isa::Thumb, Isa::A32]);
    assert_eq!(isas(Options::default().target("armv7a-linux-gnueabihf")), [Isa::A32, Isa::A32]);
    assert_eq!(isas(Options::default().target("arm-none-eabi").cpu("cortex-m3")), [Isa::Thumb, Isa::Thumb]);
}

#[test]
fn refuses_what_would_not_run() {
    for triple in ["x86_64-unknown-linux-gnu", "thumbv5te-none-eabi", "armebv7-none-eabi", "armv7-apple-ios", "arm"] {
        assert!(refusal(&module(triple, &[]), Options::default()).contains(triple));
    }
    let old = module("arm-unknown-linux-gnueabihf", &[r#""target-features"="+v6,+vfp2""#]);
    assert!(refusal(&old, Options::default()).contains("+v6"));
    let hard = module("thumbv7em-none-eabihf", &[]);
    assert!(refusal(&hard, Options::default().cpu("cortex-m3")).contains("has none"));
    assert!(refusal(&hard, Options::default().cpu("arm7tdmi")).contains("cortex-m33"));
    let wide = Module::parse("target datalayout = \"e-p:64:64\"").unwrap();
    assert!(refusal(&wide, Options::default().target("armv7a-none-eabi")).contains("datalayout"));
}
