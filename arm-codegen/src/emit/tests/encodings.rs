//! Single instructions. The assemblers pick the shortest encoding, so equal bytes also show that ours is.

use fastrand::Rng;

use super::instructions::{CONDITIONS, Generator};
use super::{GNU, LLVM, convert, section};
use crate::emit::names::isa_directive;
use crate::encode::{ItBlock, Syntax, encode};
use crate::mir::{Cond, Inst, Op, SystemOp};
use crate::target::Isa;

fn compare(isa: Isa, assembler: &[&str]) {
    // Thumb-1 gets all of Thumb-2, and must refuse whatever the assembler would.
    let mut generator = Generator { dice: Rng::with_seed(1), isa: if isa.is_thumb() { Isa::Thumb } else { isa } };
    let mut insts: Vec<Inst> = (0..60_000).map(|_| generator.inst()).collect();
    insts.extend((0..500).map(|_| Inst::from(generator.jump()).when(generator.pick(&CONDITIONS))));
    insts.extend([0, 4, 8].map(|offset| Inst::from(Op::ExceptionReturn { offset })));

    if isa.is_thumb1() {
        // The assemblers disagree about `nop`.
        insts.retain(|&(mut inst)| encode(&mut inst, isa).is_some() && inst.op != Op::System(SystemOp::Hint(0)));
        assert!(insts.len() > 3000, "only {} are left", insts.len());
    }

    let arch = match isa {
        Isa::V6M => "armv6s-m",
        Isa::V8MBase => "armv8-m.base",
        Isa::A32 | Isa::Thumb => "armv7-a\n.arch_extension idiv\n.fpu vfpv4-d16",
    };
    let mut source = format!(".syntax unified\n{}\n.arch {arch}\n", isa_directive(isa));
    let mut cases = Vec::new();
    for mut inst in insts {
        let (mut text, mut bytes) = (String::new(), Vec::new());
        if isa == Isa::Thumb && inst.cond != Cond::Always {
            text = format!("{}; ", Syntax(ItBlock::new(inst.cond)));
            ItBlock::new(inst.cond).code().append_to(&mut bytes, isa);
        }
        encode(&mut inst, isa).unwrap_or_else(|| panic!("no encoding of {inst:?}")).append_to(&mut bytes, isa);
        text += &Syntax((inst, isa)).to_string();
        source += &format!("{text}\n.balign 8, 0\n");
        bytes.resize(8, 0);
        cases.push((text, bytes));
    }
    let object = convert(assembler, source.as_bytes());
    let theirs = section(&object, ".text");
    assert_eq!(theirs.len(), 8 * cases.len());
    let differences = cases.iter().zip(theirs.chunks(8)).filter(|((_, ours), theirs)| ours != theirs);
    let report: Vec<_> =
        differences.map(|((text, ours), theirs)| format!("{text}: {ours:02x?}, not {theirs:02x?}")).collect();
    assert!(report.is_empty(), "{} differ:\n{:.3000}", report.len(), report.join("\n"));
}

#[test]
fn a32_agrees_with_llvm() {
    compare(Isa::A32, LLVM);
}

#[test]
fn thumb_agrees_with_llvm() {
    compare(Isa::Thumb, LLVM);
}

#[test]
fn a32_agrees_with_gnu() {
    compare(Isa::A32, GNU);
}

#[test]
fn thumb_agrees_with_gnu() {
    compare(Isa::Thumb, GNU);
}

#[test]
fn thumb1_agrees_with_both() {
    for isa in [Isa::V6M, Isa::V8MBase] {
        compare(isa, LLVM);
        compare(isa, GNU);
    }
}
