//! The mnemonic and the fixed bits of each operation that shares its operand fields with others.

use crate::mir::{AluOp, BinaryOp, CompareOp, MulAccOp, SystemOp, UnaryOp, Width};

/// One operation in both instruction sets.
#[derive(Clone, Copy)]
pub struct Opcode {
    pub name: &'static str,
    /// Without the condition.
    pub a32: u32,
    pub thumb: u32,
}

const fn core(name: &'static str, a32: u32, thumb: u32) -> Opcode {
    Opcode { name, a32, thumb }
}

/// A coprocessor instruction, whose Thumb encoding is the unconditional A32 one.
const fn shared(name: &'static str, bits: u32) -> Opcode {
    Opcode { name, a32: bits, thumb: 0xe000_0000 | bits }
}

const fn data_processing(name: &'static str, a32: u32, thumb: u32) -> Opcode {
    core(name, a32 << 21, thumb << 21)
}

pub const MOV: Opcode = data_processing("mov", 13, 2);
pub const MVN: Opcode = data_processing("mvn", 15, 3);

/// `Rsc` has no Thumb bits and `Orn` no A32 bits.
pub fn alu(op: AluOp) -> Opcode {
    match op {
        AluOp::And => data_processing("and", 0, 0),
        AluOp::Eor => data_processing("eor", 1, 4),
        AluOp::Sub => data_processing("sub", 2, 13),
        AluOp::Rsb => data_processing("rsb", 3, 14),
        AluOp::Add => data_processing("add", 4, 8),
        AluOp::Adc => data_processing("adc", 5, 10),
        AluOp::Sbc => data_processing("sbc", 6, 11),
        AluOp::Rsc => data_processing("rsc", 7, 0),
        AluOp::Orr => data_processing("orr", 12, 2),
        AluOp::Orn => data_processing("orn", 0, 3),
        AluOp::Bic => data_processing("bic", 14, 1),
    }
}

pub fn compare(op: CompareOp) -> Opcode {
    match op {
        CompareOp::Tst => data_processing("tst", 8, 0),
        CompareOp::Cmp => data_processing("cmp", 10, 13),
        CompareOp::Cmn => data_processing("cmn", 11, 8),
    }
}

pub fn unary(op: UnaryOp) -> Opcode {
    match op {
        UnaryOp::Clz => core("clz", 0x016f_0f10, 0xfab0_f080),
        UnaryOp::Rbit => core("rbit", 0x06ff_0f30, 0xfa90_f0a0),
        UnaryOp::Rev => core("rev", 0x06bf_0f30, 0xfa90_f080),
        UnaryOp::Rev16 => core("rev16", 0x06bf_0fb0, 0xfa90_f090),
        UnaryOp::FNeg => shared("vneg", 0x0eb1_0a40),
        UnaryOp::FAbs => shared("vabs", 0x0eb0_0ac0),
        UnaryOp::FSqrt => shared("vsqrt", 0x0eb1_0ac0),
        UnaryOp::FResize => shared("vcvt", 0x0eb7_0ac0),
        UnaryOp::SignedToFloat => shared("vcvt", 0x0eb8_0ac0),
        UnaryOp::UnsignedToFloat => shared("vcvt", 0x0eb8_0a40),
        UnaryOp::FloatToSigned => shared("vcvt", 0x0ebd_0ac0),
        UnaryOp::FloatToUnsigned => shared("vcvt", 0x0ebc_0ac0),
    }
}

pub fn binary(op: BinaryOp) -> Opcode {
    match op {
        BinaryOp::Mul => core("mul", 0x0000_0090, 0xfb00_f000),
        BinaryOp::Sdiv => core("sdiv", 0x0710_f010, 0xfb90_f0f0),
        BinaryOp::Udiv => core("udiv", 0x0730_f010, 0xfbb0_f0f0),
        BinaryOp::Smmul => core("smmul", 0x0750_f010, 0xfb50_f000),
        BinaryOp::Smulbb => core("smulbb", 0x0160_0080, 0xfb10_f000),
        BinaryOp::Smultb => core("smultb", 0x0160_00a0, 0xfb10_f020),
        BinaryOp::Smultt => core("smultt", 0x0160_00e0, 0xfb10_f030),
        BinaryOp::Qadd => core("qadd", 0x0100_0050, 0xfa80_f080),
        BinaryOp::Qsub => core("qsub", 0x0120_0050, 0xfa80_f0a0),
        BinaryOp::Uadd8 => core("uadd8", 0x0650_0f90, 0xfa80_f040),
        BinaryOp::Uadd16 => core("uadd16", 0x0650_0f10, 0xfa90_f040),
        BinaryOp::Usub8 => core("usub8", 0x0650_0ff0, 0xfac0_f040),
        BinaryOp::Usub16 => core("usub16", 0x0650_0f70, 0xfad0_f040),
        BinaryOp::Qadd8 => core("qadd8", 0x0620_0f90, 0xfa80_f010),
        BinaryOp::Qadd16 => core("qadd16", 0x0620_0f10, 0xfa90_f010),
        BinaryOp::Qsub8 => core("qsub8", 0x0620_0ff0, 0xfac0_f010),
        BinaryOp::Qsub16 => core("qsub16", 0x0620_0f70, 0xfad0_f010),
        BinaryOp::Uqadd8 => core("uqadd8", 0x0660_0f90, 0xfa80_f050),
        BinaryOp::Uqadd16 => core("uqadd16", 0x0660_0f10, 0xfa90_f050),
        BinaryOp::Uqsub8 => core("uqsub8", 0x0660_0ff0, 0xfac0_f050),
        BinaryOp::Uqsub16 => core("uqsub16", 0x0660_0f70, 0xfad0_f050),
        BinaryOp::FAdd => shared("vadd", 0x0e30_0a00),
        BinaryOp::FSub => shared("vsub", 0x0e30_0a40),
        BinaryOp::FMul => shared("vmul", 0x0e20_0a00),
        BinaryOp::FDiv => shared("vdiv", 0x0e80_0a00),
    }
}

pub fn mul_acc(op: MulAccOp) -> Opcode {
    match op {
        MulAccOp::Mla => core("mla", 0x0020_0090, 0xfb00_0000),
        MulAccOp::Mls => core("mls", 0x0060_0090, 0xfb00_0010),
        MulAccOp::Smlabb => core("smlabb", 0x0100_0080, 0xfb10_0000),
        MulAccOp::Smlatb => core("smlatb", 0x0100_00a0, 0xfb10_0020),
        MulAccOp::Smlatt => core("smlatt", 0x0100_00e0, 0xfb10_0030),
        MulAccOp::FMla => shared("vmla", 0x0e00_0a00),
        MulAccOp::Fma => shared("vfma", 0x0ea0_0a00),
    }
}

/// The extending addition. With pc as its first operand it is the plain extension.
pub fn extend_add(from: Width) -> Option<Opcode> {
    match from {
        Width::S8 => Some(core("sxtab", 0x06a0_0070, 0xfa40_f080)),
        Width::S16 => Some(core("sxtah", 0x06b0_0070, 0xfa00_f080)),
        Width::U8 => Some(core("uxtab", 0x06e0_0070, 0xfa50_f080)),
        Width::U16 => Some(core("uxtah", 0x06f0_0070, 0xfa10_f080)),
        Width::Word | Width::Single | Width::Double => None,
    }
}

/// The A32 bits include the condition field where the instruction cannot be conditional. Thumb bits below 2^16 are a
/// 16-bit instruction.
pub fn system(op: SystemOp) -> Opcode {
    let barrier = |name, kind: u32, option: u8| {
        let low = kind << 4 | u32::from(option);
        core(name, 0xf57f_f000 | low, 0xf3bf_8f00 | low)
    };
    match op {
        SystemOp::Dsb(option) => barrier("dsb", 4, option),
        SystemOp::Dmb(option) => barrier("dmb", 5, option),
        SystemOp::Isb(option) => barrier("isb", 6, option),
        SystemOp::Clrex => core("clrex", 0xf57f_f01f, 0xf3bf_8f2f),
        SystemOp::Hint(number) => {
            let name = ["nop", "yield", "wfe", "wfi", "sev"][usize::from(number)];
            core(name, 0x0320_f000 | u32::from(number), 0xbf00 | u32::from(number) << 4)
        }
        SystemOp::Trap => core("udf", 0xe7f0_0ffe, 0xdefe),
        SystemOp::Breakpoint => core("bkpt", 0xe120_0070, 0xbe00),
    }
}
