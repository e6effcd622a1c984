//! The data layout of a module that states none.

use attributor_ir::{DataLayout, Layout, Module, Op};
use rayon::prelude::*;

use crate::support::{body, global, parse, run};

const TRIPLES: &str = "arm-none-eabi thumbv7em-none-eabihf thumbv8m.main-none-eabi armv7-linux-gnueabihf \
    armv7-linux-androideabi armv7-netbsd-eabihf thumbv7-pc-windows-msvc armebv7r-none-eabihf armv7-apple-ios \
    armv7k-apple-watchos aarch64-linux-gnu aarch64-none-elf aarch64-linux-gnu_ilp32 aarch64_be-linux-gnu \
    aarch64-pc-windows-msvc arm64-apple-macos arm64_32-apple-watchos x86_64-linux-gnu x86_64-linux-gnux32 \
    x86_64-apple-macos x86_64-pc-windows-msvc x86_64-w64-mingw32 x86_64-unknown-uefi i686-linux-gnu \
    i686-linux-android i386-apple-darwin i686-pc-windows-msvc i686-w64-mingw32 i686-pc-windows-gnu riscv32-none-elf \
    riscv64-linux-gnu wasm32-unknown-unknown wasm32-unknown-emscripten wasm64-unknown-unknown powerpc-linux-gnu \
    powerpc64-linux-gnu powerpc64le-linux-gnu mips-linux-gnu mipsel-linux-gnu mips64-linux-gnuabi64 \
    mips64el-linux-gnuabin32 s390x-linux-gnu loongarch64-linux-gnu sparcv9-linux-gnu bpfel bpfeb avr msp430 xtensa";

const TYPES: &str = "i1; i8; i16; i32; i64; i128; i256; half; float; double; x86_fp80; fp128; ptr; ptr addrspace(10); \
    ptr addrspace(270); <2 x i32>; <4 x i32>; <8 x i32>; <16 x i32>; { i8 }; { i8, i64 }; { i32, i32, double }; \
    <{ i8, i64 }>; [3 x i16]; { i64, i8 }";

/// A module with `header` and a variable of each type.
fn with_types(header: &str) -> Module {
    let declare = |(index, ty)| format!("@g{index} = external global {ty}\n");
    parse(format!("{header}\ndeclare void @f()\n{}", TYPES.split(';').enumerate().map(declare).collect::<String>()))
}

fn layouts(module: &Module) -> Vec<Option<&Layout>> {
    module.globals().map(|global| module.certain_layout(module[global].value_type)).collect()
}

#[test]
fn a_triple_implies_what_clang_writes() {
    let unknown = with_types("");
    TRIPLES.par_split(' ').for_each(|triple| {
        let empty = run(&format!("clang-22 --target={triple} -xc -w -S -emit-llvm - -o -"), "");
        let stated = with_types(empty.lines().find(|line| line.starts_with("target datalayout")).unwrap());
        let implied = with_types(&format!("target triple = \"{triple}\" target datalayout = \"\""));
        let summary = |module: &Module| {
            (module.data_layout().is_big_endian(), module.type_name(global(module, "f").pointer_type))
        };
        assert_eq!((layouts(&implied), summary(&implied)), (layouts(&stated), summary(&stated)), "{triple}");
        for (portable, actual) in layouts(&unknown).into_iter().zip(layouts(&stated)) {
            let Some((portable, actual)) = portable.zip(actual) else { continue };
            assert_eq!((portable.size, &portable.field_offsets), (actual.size, &actual.field_offsets), "{triple}");
        }
    });
}

#[test]
fn without_a_known_target_only_portable_sizes_are_certain() {
    for header in
        ["", "target triple = \"novel-none-elf\"", "target triple = \"armv7-netbsd\" target datalayout = \"\""]
    {
        let module = with_types(header);
        assert!(!module.data_layout().is_known());
        let certain =
            TYPES.split("; ").zip(layouts(&module).split_off(1)).filter_map(|(ty, layout)| layout.and(Some(ty)));
        assert_eq!(
            certain.collect::<Vec<_>>().join("; "),
            "i1; i8; i16; i32; i64; half; float; double; { i8 }; { i32, i32, double }; <{ i8, i64 }>; [3 x i16]"
        );
    }
}

#[test]
fn an_unstated_alignment_is_the_targets_or_none() {
    for (triple, expected) in [("thumbv7m-none-eabi", 8), ("i686-linux-gnu", 4), ("avr", 1), ("novel", 1)] {
        let module =
            parse(format!("target triple = \"{triple}\" define void @f(ptr %p) {{ load i64, ptr %p ret void }}"));
        let body = body(&module, "f");
        let Op::Load { access, .. } = body[body.insts().next().unwrap()].op else { panic!("that is a load") };
        assert_eq!(access.align.bytes(), expected, "{triple}");
    }
}

#[test]
fn a_linked_file_that_states_no_layout_takes_the_programs() {
    let bare = || parse("@pointer = global ptr null");
    for header in ["target triple = \"riscv32-none-elf\"", "target datalayout = \"p:32:32\""] {
        for modules in [[bare(), parse(header)], [parse(header), bare()]] {
            let program = Module::link(modules).unwrap();
            assert_eq!(program.certain_layout(global(&program, "pointer").value_type).unwrap().size, 4);
        }
    }
    // An older release's layout, which differs from the one that the triple implies today.
    let old = parse("target triple = \"x86_64-linux-gnu\" target datalayout = \"e-i64:64\"");
    let layout = old.data_layout().clone();
    assert_ne!(Some(&layout), DataLayout::of_triple("x86_64-linux-gnu").as_ref());
    assert_eq!(*Module::link([parse("target triple = \"x86_64-linux-gnu\""), old]).unwrap().data_layout(), layout);
}

#[test]
fn files_of_two_releases_link_although_their_layouts_differ() {
    let file = |release| {
        parse(run(&format!("clang-{release} --target=aarch64-linux-gnu -xc -S -emit-llvm - -o -"), "static int a;"))
    };
    assert_ne!(file(19).data_layout(), file(22).data_layout());
    assert!(Module::link([file(19), file(22)]).is_ok());
}
