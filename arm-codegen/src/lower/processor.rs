//! Intrinsics that stand for one instruction which nothing else selects. They are lowered as inline assembly, so the
//! machine IR need not know them, and the assembler rejects those that the processor lacks.

use attributor_ir::{self as ir, Module, TypeId};

use super::intrinsic::name_of;

/// What an intrinsic is, in the terms of inline assembly.
#[derive(Clone, Copy)]
pub struct Instruction {
    mnemonic: &'static str,
    operands: &'static str,
    pub constraints: &'static str,
}

/// The operands and constraints, and the intrinsics in `llvm.arm` that are named after an instruction of that form.
const FORMS: [(&str, &str, &str); 10] = [
    ("$0, $1", "=r,r", "sxtb16 uxtb16"),
    (
        "$0, $1, $2",
        "=r,r,r",
        "qasx qsax sadd16 sadd8 sasx sel shadd16 shadd8 shasx shsax shsub16 shsub8 smuad smuadx smulbt smultb smultt \
         smulwb smulwt smusd smusdx ssax ssub16 ssub8 sxtab16 uadd16 uadd8 uasx uhadd16 uhadd8 uhasx uhsax uhsub16 \
         uhsub8 uqasx uqsax usad8 usax usub16 usub8 uxtab16",
    ),
    ("$0, $1, $2, $3", "=r,r,r,r", "smlabb smlabt smlad smladx smlatb smlatt smlawb smlawt smlsd smlsdx usada8"),
    ("${0:Q}, ${0:R}, $1, $2", "=r,r,r,0", "smlald smlaldx smlsld smlsldx"),
    ("$0, $2, $1", "=r,r,i", "ssat16 usat16"),
    ("$0", "i", "dbg"),
    ("p${1:c}, $2, $0, c${3:c}, c${4:c}, $5", "=r,i,i,i,i,i", "mrc"),
    ("p${0:c}, $1, $2, c${3:c}, c${4:c}, $5", "i,i,r,i,i,i", "mcr"),
    // A32 wants an even register and the next.
    ("$0, $1, [$2]", "={r0},={r1},r", "ldrexd"),
    ("$0, $1, $2, [$3]", "=&r,{r2},{r3},r", "strexd"),
];

/// C numbers the modes as bits 22 and 23 of FPSCR do, plus one.
const ROUNDING_MODE: Instruction = Instruction {
    mnemonic: "vmrs",
    operands: "$0, fpscr; add $0, $0, #0x400000; ubfx $0, $0, #22, #2",
    constraints: "=r",
};

impl Instruction {
    /// The instruction that `call` stands for, if it calls such an intrinsic.
    pub fn of(module: &Module, call: &ir::Call) -> Option<Instruction> {
        let ir::Operand::Global(callee) = call.callee.kind() else { return None };
        match module[callee].name.as_bytes() {
            b"llvm.get.rounding" => return Some(ROUNDING_MODE),
            name if !name.starts_with(b"llvm.arm.") => return None,
            _ => {}
        }
        let by_width = |position, [byte, halfword, word]: [&'static str; 3]| match module
            [module[call.attrs].param(position)]
        .element_type?
        {
            TypeId::I8 => Some(byte),
            TypeId::I16 => Some(halfword),
            ty => (module.layout(ty)?.size == 4).then_some(word),
        };
        let (mnemonic, operands, constraints) = match name_of(module, callee).strip_prefix("arm.")? {
            "ldrex" => (by_width(0, ["ldrexb", "ldrexh", "ldrex"])?, "$0, [$1]", "=r,r"),
            "strex" => (by_width(1, ["strexb", "strexh", "strex"])?, "$0, $1, [$2]", "=&r,r,r"),
            "get.fpscr" => ("vmrs", "$0, fpscr", "=r"),
            "set.fpscr" => ("vmsr", "fpscr, $0", "r"),
            name => FORMS.into_iter().find_map(|(operands, constraints, names)| {
                Some((names.split(' ').find(|&each| each == name)?, operands, constraints))
            })?,
        };
        Some(Instruction { mnemonic, operands, constraints })
    }

    pub fn template(self) -> String {
        format!("{}\t{}", self.mnemonic, self.operands)
    }
}
