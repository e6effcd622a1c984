//! The floating-point and other coprocessor encodings, which the instruction sets share but for the top four bits.

use super::{Code, at, bit, opcodes, require};
use crate::mir::{Address, Class, Cond, DoubleRun, Op, Reg, UnaryOp, Width};
use crate::target::Isa;

/// Without the condition field.
pub fn encode(op: &Op) -> Option<u32> {
    Some(match *op {
        Op::Unary { op, dst, src } => {
            // A conversion has the precision of its float; one between floats, that of its source.
            let widens_integer = src.class() == Class::Single && op != UnaryOp::FResize;
            opcodes::unary(op).a32 | precision(if widens_integer { dst } else { src }) | vd(dst) | vm(src)
        }
        Op::Binary { op, dst, lhs, rhs } => opcodes::binary(op).a32 | precision(dst) | vd(dst) | vn(lhs) | vm(rhs),
        Op::MulAcc { op, dst, lhs, rhs, acc } if acc == dst => {
            opcodes::mul_acc(op).a32 | precision(dst) | vd(dst) | vn(lhs) | vm(rhs)
        }
        Op::FloatConst { dst, bits } => {
            let immediate = float_immediate(dst.class(), bits)?;
            0x0eb0_0a00 | precision(dst) | vd(dst) | (immediate >> 4) << 16 | immediate & 15
        }
        Op::FloatMove { dst, src } => match (dst.class(), src.class()) {
            (Class::Single, Class::Core) => 0x0e00_0a10 | vn(dst) | at(src, 12),
            (Class::Core, Class::Single) => 0x0e10_0a10 | vn(src) | at(dst, 12),
            (Class::Single, Class::Single) | (Class::Double, Class::Double) => {
                0x0eb0_0a40 | precision(dst) | vd(dst) | vm(src)
            }
            _ => return None,
        },
        Op::SplitDouble { low, high, src } if low != high => 0x0c50_0b10 | at(high, 16) | at(low, 12) | vm(src),
        Op::JoinDouble { dst, low, high } => 0x0c40_0b10 | at(high, 16) | at(low, 12) | vm(dst),
        Op::FloatCompare { lhs, rhs } => 0x0eb4_0a40 | precision(lhs) | vd(lhs) | rhs.map_or(1 << 16, vm),
        Op::Load { width, dst, address, .. } => 0x0d10_0a00 | transfer(width, dst, address)?,
        Op::Store { width, src, address, .. } => 0x0d00_0a00 | transfer(width, src, address)?,
        Op::FloatPush(run) => 0x0d2d_0b00 | list(run),
        Op::FloatPop(run) => 0x0cbd_0b00 | list(run),
        Op::ReadFloatStatus { dst } => 0x0ef1_0a10 | at(dst, 12),
        Op::WriteFloatStatus { src } => 0x0ee1_0a10 | at(src, 12),
        Op::ThreadPointer { dst } => 0x0e1d_0f70 | at(dst, 12),
        _ => return None,
    })
}

/// `vmrs APSR_nzcv, fpscr`
pub fn float_flags(cond: Cond, isa: Isa) -> Code {
    let cond = if isa == Isa::Thumb { Cond::Always } else { cond };
    Code::Wide((cond as u32) << 28 | 0x0ef1_fa10)
}

/// The eight bits from which `vmov` makes this float: its sign, a small exponent and four bits of fraction.
pub fn float_immediate(class: Class, [low, high]: [u32; 2]) -> Option<u32> {
    let (top, rest, exponent_bits) = if class == Class::Double { (high, low, 11) } else { (low, 0, 8) };
    let fraction_shift = 27 - exponent_bits;
    let exponent = ((top << 1) >> (32 - exponent_bits)) as i32 - ((1 << (exponent_bits - 1)) - 1);
    require(rest == 0 && top.trailing_zeros() >= fraction_shift && (-3..=4).contains(&exponent))?;
    Some((top >> 31) << 7 | top >> fraction_shift & 0x7f)
}

fn transfer(width: Width, reg: Reg, address: Address) -> Option<u32> {
    let Address::Offset { base, offset } = address else { return None };
    let is_float = matches!((width, reg.class()), (Width::Single, Class::Single) | (Width::Double, Class::Double));
    require(is_float && Isa::A32.fits_offset(width, offset))?;
    Some(bit(offset >= 0, 23) | at(base, 16) | precision(reg) | vd(reg) | offset.unsigned_abs() >> 2)
}

fn list(run: DoubleRun) -> u32 {
    bit(run.first >= 16, 22) | vd(Reg::double(u32::from(run.first) % 16)) | (2 * u32::from(run.count))
}

fn precision(reg: Reg) -> u32 {
    bit(reg.class() == Class::Double, 8)
}

/// A register's number is split into a four-bit field and one more bit, which d0-d15 leave clear.
fn split(reg: Reg, field: u32, extra: u32) -> u32 {
    if reg.class() == Class::Double {
        at(reg, field)
    } else {
        (reg.number() >> 1) << field | (reg.number() & 1) << extra
    }
}

fn vd(reg: Reg) -> u32 {
    split(reg, 12, 22)
}

fn vn(reg: Reg) -> u32 {
    split(reg, 16, 7)
}

fn vm(reg: Reg) -> u32 {
    split(reg, 0, 5)
}
