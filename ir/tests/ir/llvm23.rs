//! The text of LLVM 23. Debian has no tools of that release, so the values here are those that its `llvm-dis` gave.

use attributor_ir::{Attr, AttrEdits, AttrPosition, CastOp, Constant, Module, Op, Type};

use crate::support::{body, global, id, parse, written};

pub const ADDITIONS: &str = include_str!("modules/llvm23/additions.ll");

fn initial<'m>(module: &'m Module, name: &str) -> &'m Constant {
    module.constant(global(module, name).initializer().unwrap()).unwrap()
}

#[test]
fn float_literals() {
    for (literal, bits) in [
        ("float 0.1", 0x3DCC_CCCD),
        ("float 1.000530e-42", 0x2CA),
        // Rounding to a double first would give 1.0.
        ("float 1.00000005960464477539062500001", 0x3F80_0001),
        ("float -0x1.8p-3", 0xBE40_0000),
        ("float -0.000000e+00", 0x8000_0000),
        ("float f0x3F333333", 0x3F33_3333),
        ("float +inf", 0x7F80_0000),
        ("float +nan(0x123)", 0x7FC0_0123),
        ("float -snan(0x1)", 0xFF80_0001),
        ("double -4.940660e-324", 0x8000_0000_0000_0001),
        ("double +qnan", 0x7FF8_0000_0000_0000),
        ("double 0x1.8p3", 0x4028_0000_0000_0000),
        ("half 3.330080e-01", 0x3554),
        ("bfloat 0.1", 0x3DCD),
        ("x86_fp80 0.1", 0x3FFB_CCCC_CCCC_CCCC_CCCD),
        ("x86_fp80 -qnan", 0xFFFF_C000_0000_0000_0000),
        ("x86_fp80 +inf", 0x7FFF_8000_0000_0000_0000),
        ("fp128 0.1", 0x3FFB_9999_9999_9999_9999_9999_9999_999A),
        ("fp128 f0x3FFF0000000000000000000000000001", 0x3FFF << 112 | 1),
        ("ppc_fp128 0.1", 0xBC59_9999_9999_999A_3FB9_9999_9999_999A),
    ] {
        assert_eq!(initial(&parse(format!("@g = global {literal}")), "g"), &Constant::Float(bits), "{literal}");
    }
    for literal in ["1.0e99", "1.0e-99", "f0x1", "f0x3FF0000000000000", "inf", "+snan", "+nan(12)", "+nan(0x1", "1e5"] {
        assert!(Module::parse(format!("@g = global float {literal}")).is_err(), "{literal}");
    }
}

#[test]
fn bytes_are_no_integers() {
    let module = parse(ADDITIONS);
    assert_eq!(
        (&module[global(&module, "byte").value_type], initial(&module, "byte")),
        (&Type::Byte(8), &Constant::Int(255))
    );
    assert_eq!(initial(&module, "wide"), &Constant::WideInt([1, 1, 0, 0].into()));
    assert_eq!(module.layout(global(&module, "halves").value_type).unwrap().size, 4);
    let body = body(&module, "bytes");
    let casts = body.insts().filter_map(|inst| if let Op::Cast { op, .. } = body[inst].op { Some(op) } else { None });
    assert!(casts.take(3).eq([CastOp::IntToPtr, CastOp::PtrToInt, CastOp::BitCast]));
    for inst in ["add b8 %b, %b", "icmp eq b8 %b, %b", "zext b8 %b to i32", "bitcast b8 %b to i32"] {
        assert!(Module::parse(format!("define void @f(b8 %b) {{ {inst} ret void }}")).is_err(), "{inst}");
    }
}

#[test]
fn attributes_and_assembly() {
    let module = parse(ADDITIONS);
    assert_eq!(module.asm(), b"nop\nwfi\nsev\n");
    let attrs = |name| &module[global(&module, name).as_function().unwrap().attrs];
    assert!(module[attrs("bytes").function].has(Attr::NoIpa));
    assert_eq!([2, 3].map(|index| module[attrs("take").param(index)].has(Attr::DeadOnReturn)), [false, true]);

    let mut edits = AttrEdits::new();
    edits.at(id(&module, "bytes"), AttrPosition::Function).insert(Attr::NoUnwind);
    let text = written(&module, &edits);
    assert!(text.contains("b32 %raw) #0 prefalign(16) {"), "{text}");
    assert!(text.contains("#0 = { noipa denormal_fpenv(preservesign, float: ieee|dynamic) nounwind }"), "{text}");
}
