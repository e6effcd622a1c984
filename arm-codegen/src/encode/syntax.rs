//! Instructions in Arm's unified assembly language.

use std::fmt::{self, Display, Formatter};

use super::{ItBlock, opcodes};
use crate::mir::{
    Address, AluOp, Callee, Class, Cond, DoubleRun, Flags, Inst, Op, Operand, Reg, RegList, Shift, Step, SystemOp,
    UnaryOp, Width,
};
use crate::target::Isa;

/// Displays a value as an assembler reads it.
pub struct Syntax<T>(pub T);

impl Display for Syntax<(Inst, Isa)> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (Inst { op, cond, flags, .. }, isa) = self.0;
        let cond = Syntax(cond);
        let s = if flags == Flags::Set { "s" } else { "" };
        let sign = |signed| if signed { 's' } else { 'u' };
        let bang = |update| if update { "!" } else { "" };
        match op {
            // Assemblers disagree about these two unless the encoding is named.
            Op::Alu { op, dst, lhs, rhs: Operand::Imm(value) } if !isa.fits_modified(value) && !isa.is_thumb1() => {
                write!(out, "{}w{cond}\t{dst}, {lhs}, #{value}", opcodes::alu(op).name)
            }
            Op::Mov { dst, src: src @ Operand::Imm(256..) } if isa.is_thumb() => {
                write!(out, "mov{s}{cond}.w\t{dst}, {}", Syntax(src))
            }
            Op::Alu { op: op @ (AluOp::Add | AluOp::Sub), dst, lhs, rhs: rhs @ Operand::Imm(_) } if dst == lhs => {
                write!(out, "{}{s}{cond}\t{dst}, {}", opcodes::alu(op).name, Syntax(rhs))
            }
            Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Reg(rhs) }
                if dst == lhs && s.is_empty() && (cond.0 == Cond::Always || !dst.is_low() || !rhs.is_low()) =>
            {
                write!(out, "add{cond}\t{dst}, {rhs}")
            }
            Op::Alu { op, dst, lhs, rhs } => {
                write!(out, "{}{s}{cond}\t{dst}, {lhs}, {}", opcodes::alu(op).name, Syntax(rhs))
            }
            Op::Mov { dst, src: Operand::Shifted(src, shift, amount) } => {
                write!(out, "{}{s}{cond}\t{dst}, {src}, #{amount}", Syntax(shift))
            }
            Op::Mov { dst, src: Operand::ShiftedBy(src, shift, amount) } => {
                write!(out, "{}{s}{cond}\t{dst}, {src}, {amount}", Syntax(shift))
            }
            Op::Mov { dst, src } => write!(out, "mov{s}{cond}\t{dst}, {}", Syntax(src)),
            Op::Mvn { dst, src } => write!(out, "mvn{s}{cond}\t{dst}, {}", Syntax(src)),
            Op::Compare { op, lhs, rhs } => write!(out, "{}{cond}\t{lhs}, {}", opcodes::compare(op).name, Syntax(rhs)),
            Op::Const { dst, value } => write!(out, "movw{cond}\t{dst}, #{value}"),

            Op::Unary { op, dst, src } => {
                let (to, from) = match op {
                    UnaryOp::FResize => (float_type(dst), float_type(src)),
                    UnaryOp::SignedToFloat => (float_type(dst), ".s32"),
                    UnaryOp::UnsignedToFloat => (float_type(dst), ".u32"),
                    UnaryOp::FloatToSigned => (".s32", float_type(src)),
                    UnaryOp::FloatToUnsigned => (".u32", float_type(src)),
                    _ => (float_type(dst), ""),
                };
                write!(out, "{}{cond}{to}{from}\t{dst}, {src}", opcodes::unary(op).name)
            }
            Op::Binary { op, dst, lhs, rhs } => {
                write!(out, "{}{s}{cond}{}\t{dst}, {lhs}, {rhs}", opcodes::binary(op).name, float_type(dst))
            }
            Op::MulAcc { op, dst, lhs, rhs, acc } => {
                write!(out, "{}{cond}{}\t{dst}, {lhs}, {rhs}", opcodes::mul_acc(op).name, float_type(dst))?;
                if dst.class() == Class::Core { write!(out, ", {acc}") } else { Ok(()) }
            }
            Op::MulLong { signed, low, high, lhs, rhs } => {
                write!(out, "{}mull{cond}\t{low}, {high}, {lhs}, {rhs}", sign(signed))
            }
            Op::MulLongAcc { signed, dst: [low, high], lhs, rhs, .. } => {
                write!(out, "{}mlal{cond}\t{low}, {high}, {lhs}, {rhs}", sign(signed))
            }
            Op::Extend { from, dst, src, rotate } => {
                let (sign, size) = (sign(matches!(from, Width::S8 | Width::S16)), size_suffix(from.bytes()));
                write!(out, "{sign}xt{size}{cond}\t{dst}, {}", rotated(src, rotate))
            }
            Op::ExtendAdd { from, dst, lhs, src, rotate } => {
                let name = opcodes::extend_add(from).ok_or(fmt::Error)?.name;
                write!(out, "{name}{cond}\t{dst}, {lhs}, {}", rotated(src, rotate))
            }
            Op::BitExtract { signed, dst, src, lsb, width } => {
                write!(out, "{}bfx{cond}\t{dst}, {src}, #{lsb}, #{width}", sign(signed))
            }
            Op::BitInsert { dst, src, lsb, width, .. } => write!(out, "bfi{cond}\t{dst}, {src}, #{lsb}, #{width}"),
            Op::BitClear { dst, lsb, width, .. } => write!(out, "bfc{cond}\t{dst}, #{lsb}, #{width}"),
            Op::Saturate { signed, dst, src, bits } => write!(out, "{}sat{cond}\t{dst}, #{bits}, {src}", sign(signed)),

            Op::Load { width, dst, address, .. } => {
                write!(out, "{}{cond}\t{dst}, {}", transfer_name("ldr", width), Syntax(address))
            }
            Op::Store { width, src, address, .. } => {
                write!(out, "{}{cond}\t{src}, {}", transfer_name("str", width), Syntax(address))
            }
            Op::LoadPair { dst: [first, second], base, offset } => {
                write!(out, "ldrd{cond}\t{first}, {second}, {}", Syntax(Address::Offset { base, offset }))
            }
            Op::StorePair { src: [first, second], base, offset } => {
                write!(out, "strd{cond}\t{first}, {second}, {}", Syntax(Address::Offset { base, offset }))
            }
            Op::LoadMultiple { regs, base, update } => {
                write!(out, "ldm{cond}\t{base}{}, {}", bang(update), Syntax(regs))
            }
            Op::StoreMultiple { regs, base, update } => {
                write!(out, "stm{cond}\t{base}{}, {}", bang(update), Syntax(regs))
            }
            Op::LoadExclusive { bytes, dst, base } => {
                write!(out, "ldrex{}{cond}\t{}, [{base}]", size_suffix(bytes.into()), exclusive_regs(bytes, dst))
            }
            Op::StoreExclusive { bytes, status, src, base } => {
                write!(
                    out,
                    "strex{}{cond}\t{status}, {}, [{base}]",
                    size_suffix(bytes.into()),
                    exclusive_regs(bytes, src)
                )
            }
            Op::Preload { base } => write!(out, "pld{cond}\t[{base}]"),
            Op::Push(regs) => write!(out, "push{cond}\t{}", Syntax(regs)),
            Op::Pop(regs) => write!(out, "pop{cond}\t{}", Syntax(regs)),
            Op::FloatPush(run) => write!(out, "vpush{cond}\t{}", Syntax(run)),
            Op::FloatPop(run) => write!(out, "vpop{cond}\t{}", Syntax(run)),

            Op::FloatConst { dst, bits: [low, high] } => {
                let is_double = dst.class() == Class::Double;
                let value = if is_double { f64::from_bits(u64::from(high) << 32) } else { f32::from_bits(low).into() };
                write!(out, "vmov{cond}{}\t{dst}, #{value:?}", float_type(dst))
            }
            Op::FloatMove { dst, src } => {
                write!(out, "vmov{cond}{}\t{dst}, {src}", if dst.class() == src.class() { float_type(dst) } else { "" })
            }
            Op::SplitDouble { low, high, src } => write!(out, "vmov{cond}\t{low}, {high}, {src}"),
            Op::JoinDouble { dst, low, high } => write!(out, "vmov{cond}\t{dst}, {low}, {high}"),
            Op::FloatCompare { lhs, rhs: Some(rhs) } => write!(out, "vcmp{cond}{}\t{lhs}, {rhs}", float_type(lhs)),
            Op::FloatCompare { lhs, rhs: None } => write!(out, "vcmp{cond}{}\t{lhs}, #0", float_type(lhs)),

            Op::System(op) => {
                write!(out, "{}{cond}", opcodes::system(op).name)?;
                match op {
                    SystemOp::Dmb(option) | SystemOp::Dsb(option) | SystemOp::Isb(option) => write!(out, "\t#{option}"),
                    SystemOp::Trap => out.write_str("\t#254"),
                    SystemOp::Breakpoint => out.write_str("\t#0"),
                    SystemOp::Clrex | SystemOp::Hint(_) => Ok(()),
                }
            }
            Op::ReadFloatStatus { dst } => write!(out, "vmrs{cond}\t{dst}, fpscr"),
            Op::WriteFloatStatus { src } => write!(out, "vmsr{cond}\tfpscr, {src}"),
            Op::ThreadPointer { dst } => write!(out, "mrc{cond}\tp15, 0, {dst}, c13, c0, 3"),
            Op::JumpTo(target) => write!(out, "bx{cond}\t{target}"),
            Op::Call { callee: Callee::Indirect(target), .. } => write!(out, "blx{cond}\t{target}"),
            Op::ExceptionReturn { offset } => write!(out, "subs{cond}\tpc, lr, #{offset}"),
            _ => write!(out, "{op:?}"),
        }
    }
}

fn float_type(reg: Reg) -> &'static str {
    match reg.class() {
        Class::Core => "",
        Class::Single => ".f32",
        Class::Double => ".f64",
    }
}

fn size_suffix(bytes: u32) -> &'static str {
    match bytes {
        1 => "b",
        2 => "h",
        8 => "d",
        _ => "",
    }
}

fn transfer_name(stem: &str, width: Width) -> impl Display {
    fmt::from_fn(move |out| match width {
        Width::Single | Width::Double => write!(out, "v{stem}"),
        Width::S8 | Width::S16 => write!(out, "{stem}s{}", size_suffix(width.bytes())),
        Width::U8 | Width::U16 | Width::Word => write!(out, "{stem}{}", size_suffix(width.bytes())),
    })
}

fn rotated(reg: Reg, rotate: u8) -> Syntax<Operand> {
    Syntax(if rotate == 0 { Operand::Reg(reg) } else { Operand::Shifted(reg, Shift::Ror, rotate) })
}

fn exclusive_regs(bytes: u8, [first, second]: [Reg; 2]) -> impl Display {
    fmt::from_fn(move |out| if bytes == 8 { write!(out, "{first}, {second}") } else { first.fmt(out) })
}

impl Display for Syntax<Cond> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let names = ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""];
        out.write_str(names[self.0 as usize])
    }
}

impl Display for Syntax<Shift> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(["lsl", "lsr", "asr", "ror"][self.0 as usize])
    }
}

impl Display for Syntax<Operand> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Operand::Imm(value @ ..4096) => write!(out, "#{value}"),
            Operand::Imm(value) => write!(out, "#{value:#x}"),
            Operand::Reg(reg) => reg.fmt(out),
            Operand::Shifted(reg, shift, amount) => write!(out, "{reg}, {} #{amount}", Syntax(shift)),
            Operand::ShiftedBy(reg, shift, amount) => write!(out, "{reg}, {} {amount}", Syntax(shift)),
        }
    }
}

impl Display for Syntax<Address> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Address::Offset { base, offset: 0 } => write!(out, "[{base}]"),
            Address::Offset { base, offset } => write!(out, "[{base}, #{offset}]"),
            Address::Indexed { base, index, shift: 0 } => write!(out, "[{base}, {index}]"),
            Address::Indexed { base, index, shift } => write!(out, "[{base}, {index}, lsl #{shift}]"),
            Address::Update { base, offset, step: Step::Before, .. } => write!(out, "[{base}, #{offset}]!"),
            Address::Update { base, offset, step: Step::After, .. } => write!(out, "[{base}], #{offset}"),
            Address::Slot { slot, offset } => write!(out, "[{slot:?}, #{offset}]"),
        }
    }
}

impl Display for Syntax<RegList> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (index, reg) in self.0.units().regs(Class::Core).enumerate() {
            write!(out, "{}{reg}", if index == 0 { "{" } else { ", " })?;
        }
        out.write_str("}")
    }
}

impl Display for Syntax<DoubleRun> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            DoubleRun { first, count: 1 } => write!(out, "{{d{first}}}"),
            DoubleRun { first, count } => write!(out, "{{d{first}-d{}}}", first + count - 1),
        }
    }
}

impl Display for Syntax<ItBlock> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let ItBlock { first, len, inverted } = self.0;
        out.write_str("i")?;
        (0..len).try_for_each(|index| out.write_str(if inverted >> index & 1 == 0 { "t" } else { "e" }))?;
        write!(out, "\t{}", Syntax(first))
    }
}
