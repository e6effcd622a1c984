//! The intrinsics of ARM itself. A few are machine instructions of ours. The others are lowered as inline assembly, so
//! the machine IR need not know them, and the assembler rejects those that the processor lacks.

use attributor_ir::{self as ir, InstId, Module, TypeId, Value};
use smallvec::smallvec;

use super::{Lowerer, Result};
use crate::build::Parts;
use crate::mir::{BinaryOp, Class, Op, SystemOp};
use crate::target::Isa;

/// What an intrinsic is, in the terms of inline assembly.
#[derive(Clone, Copy)]
pub struct Instruction {
    mnemonic: &'static str,
    operands: &'static str,
    constraints: &'static str,
}

/// The operands and constraints, and the intrinsics in `llvm.arm` that are named after an instruction of that form.
const FORMS: [(&str, &str, &str); 10] = [
    ("$0, $1", "=r,r", "sxtb16 uxtb16"),
    (
        "$0, $1, $2",
        "=r,r,r",
        "qasx qsax sadd16 sadd8 sasx sel shadd16 shadd8 shasx shsax shsub16 shsub8 smuad smuadx smulbt smultb smultt \
         smulwb smulwt smusd smusdx ssax ssub16 ssub8 sxtab16 uadd16 uadd8 uasx uhadd16 uhadd8 uhasx uhsax uhsub16 \
         uhsub8 uqasx uqsax usad8 usax usub16 usub8 uxtab16 \
         crc32b crc32cb crc32ch crc32cw crc32h crc32w",
    ),
    ("$0, $1, $2, $3", "=r,r,r,r", "smlabb smlabt smlad smladx smlatb smlatt smlawb smlawt smlsd smlsdx usada8"),
    ("${0:Q}, ${0:R}, $1, $2", "=r,r,r,0", "smlald smlaldx smlsld smlsldx"),
    ("$0, $2, $1", "=r,r,i", "ssat16 usat16"),
    ("$0", "i", "dbg"),
    ("p${1:c}, $2, $0, c${3:c}, c${4:c}, $5", "=r,i,i,i,i,i", "mrc"),
    ("p${0:c}, $1, $2, c${3:c}, c${4:c}, $5", "i,i,r,i,i,i", "mcr"),
    // A32 wants an even register and the next.
    ("$0, $1, [$2]", "={r0},={r1},r", "ldrexd ldaexd"),
    ("$0, $1, $2, [$3]", "=&r,{r2},{r3},r", "strexd stlexd"),
];

impl Lowerer<'_> {
    /// Lowers the intrinsic `llvm.{name}`, if it is one of ARM's or reaches a register by name.
    pub(super) fn processor_intrinsic(&mut self, inst: InstId, name: &str, call: &ir::Call) -> Result<Option<Parts>> {
        if matches!(name, "read_register" | "read_volatile_register" | "write_register") {
            return self.access_register(inst, call).map(Some);
        }
        let (Some(name), args) = (name.strip_prefix("arm."), &self.body[call.args]) else { return Ok(None) };
        if let Some(instruction) = Instruction::of(self.module, name, call) {
            return self.instruction(instruction, call).map(Some);
        }
        let op = match (name, args) {
            ("clrex", []) if self.code.function.isa != Isa::V6M => SystemOp::Clrex,
            ("dmb", &[option]) => SystemOp::Dmb(self.immediate(option)? as u8 & 15),
            ("dsb", &[option]) => SystemOp::Dsb(self.immediate(option)? as u8 & 15),
            ("isb", &[option]) => SystemOp::Isb(self.immediate(option)? as u8 & 15),
            ("hint", &[hint]) if let hint @ 0..=4 = self.immediate(hint)? => SystemOp::Hint(hint as u8),
            (_, &[a, b]) if [a, b].map(|each| self.type_of(each)) == [TypeId::I32; 2] => return self.dsp(name, a, b),
            _ => return Ok(None),
        };
        self.code.emit(Op::System(op));
        Ok(Some(Parts::new()))
    }

    pub(super) fn instruction(&mut self, instruction: Instruction, call: &ir::Call) -> Result<Parts> {
        let Instruction { mnemonic, operands, constraints } = instruction;
        let result = self.module.signature(call.signature).ret;
        self.inline_asm(format!("{mnemonic}\t{operands}").as_bytes(), constraints, call, result)
    }

    /// The instructions on two words whose only effect on the status register is the sticky Q bit.
    fn dsp(&mut self, name: &str, a: Value, b: Value) -> Result<Option<Parts>> {
        use BinaryOp::*;
        let (a, b) = (self.word(a)?, self.word(b)?);
        if matches!(name, "ssat" | "usat") && !self.code.is_thumb1() {
            let signed = name == "ssat";
            let bits = self.code.as_int(b).filter(|&bits| bits.wrapping_sub(signed.into()) < 32).map(|bits| bits as u8);
            let saturate = |bits| self.code.define(Class::Core, |dst| Op::Saturate { signed, dst, src: a, bits });
            return Ok(bits.map(saturate).map(|result| smallvec![result]));
        }
        let all = [Qadd, Qsub, Qadd8, Qadd16, Qsub8, Qsub16, Uqadd8, Uqadd16, Uqsub8, Uqsub16, Smulbb];
        let op = all.into_iter().find(|op| format!("{op:?}").eq_ignore_ascii_case(name));
        Ok(op.filter(|_| self.plan.target.has_dsp).map(|op| smallvec![self.code.binary(op, a, b)]))
    }
}

impl Instruction {
    /// C numbers the modes as bits 22 and 23 of FPSCR do, plus one.
    pub const ROUNDING_MODE: Instruction = Instruction {
        mnemonic: "vmrs",
        operands: "$0, fpscr; add $0, $0, #0x400000; ubfx $0, $0, #22, #2",
        constraints: "=r",
    };

    /// The instruction that a `call` of `llvm.arm.{name}` stands for.
    fn of(module: &Module, name: &str, call: &ir::Call) -> Option<Instruction> {
        let by_width = |position, [byte, halfword, word]: [&'static str; 3]| {
            let accessed = module[module[call.attrs].param(position)].element_type?;
            match accessed {
                TypeId::I8 => Some(byte),
                TypeId::I16 => Some(halfword),
                _ => (module.layout(accessed)?.size == 4).then_some(word),
            }
        };
        let (mnemonic, operands, constraints) = match name {
            "ldrex" => (by_width(0, ["ldrexb", "ldrexh", "ldrex"])?, "$0, [$1]", "=r,r"),
            "strex" => (by_width(1, ["strexb", "strexh", "strex"])?, "$0, $1, [$2]", "=&r,r,r"),
            "ldaex" => (by_width(0, ["ldaexb", "ldaexh", "ldaex"])?, "$0, [$1]", "=r,r"),
            "stlex" => (by_width(1, ["stlexb", "stlexh", "stlex"])?, "$0, $1, [$2]", "=&r,r,r"),
            "get.fpscr" => ("vmrs", "$0, fpscr", "=r"),
            "set.fpscr" => ("vmsr", "fpscr, $0", "r"),
            name => FORMS.into_iter().find_map(|(operands, constraints, names)| {
                Some((names.split(' ').find(|&each| each == name)?, operands, constraints))
            })?,
        };
        Some(Instruction { mnemonic, operands, constraints })
    }
}
