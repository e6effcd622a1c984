//! Decodes Thumb and A32 instructions, as far as control flow and the stack are concerned.
//!
//! Most arithmetic is reduced to the registers that it writes. An encoding that is not recognised is [`Op::Unknown`].

mod a32;
mod coprocessor;
mod thumb16;
mod thumb32;

pub use self::a32::decode as a32;

/// A core register's number.
pub type Reg = u8;
pub const SP: Reg = 13;
pub const LR: Reg = 14;
pub const PC: Reg = 15;

/// A set of core registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Regs(pub u16);

impl Regs {
    /// What the procedure call standard lets a callee change: r0 to r3, r12 and lr.
    pub const SCRATCH: Self = Self(0x500f);

    pub fn of(regs: impl IntoIterator<Item = Reg>) -> Self {
        Self(regs.into_iter().fold(0, |all, reg| all | 1 << reg))
    }

    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (0..16).filter(move |reg| self.0 >> reg & 1 != 0)
    }
}

/// A condition, as it is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl Cond {
    pub const LOWER: Self = Self(3);
    pub const LOWER_OR_SAME: Self = Self(9);
    pub const ALWAYS: Self = Self(14);

    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// With the lowest bit set in Thumb code, like every address of code here.
    pub address: u32,
    pub size: u8,
    pub cond: Cond,
    /// Whether it may change the condition flags.
    pub sets_flags: bool,
    /// Whether it is the floating-point unit's.
    pub is_float: bool,
    pub op: Op,
}

impl Inst {
    fn new(address: u32, size: u8, op: Op) -> Self {
        Self { address, size, cond: Cond::ALWAYS, sets_flags: false, is_float: false, op }
    }

    pub fn next(&self) -> u32 {
        self.address.wrapping_add(self.size.into())
    }

    /// Where it may branch to, other than by a call.
    pub fn branch_target(&self) -> Option<u32> {
        match self.op {
            Op::Branch(target) | Op::Fork { target, .. } => Some(target),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Writes these registers, and neither memory nor anything else that matters here.
    Other(Regs),
    Alu {
        op: Alu,
        to: Reg,
        left: Operand,
        right: Operand,
    },
    Compare(Reg, Operand),
    /// A load or store of one register, or of two words.
    Single {
        is_load: bool,
        reg: Reg,
        second: Option<Reg>,
        width: Width,
        at: Place,
    },
    /// `ldm`, `stm`, `push` or `pop`.
    Multiple {
        is_load: bool,
        regs: Regs,
        at: Place,
    },
    /// Any other access to memory, which stores at most these many bytes.
    Access {
        at: Place,
        stored: u16,
        writes: Regs,
    },
    Branch(u32),
    /// Branches or not, whatever the flags are.
    Fork {
        target: u32,
        writes: Regs,
    },
    Call(u32),
    JumpThrough(Operand),
    CallThrough(Reg),
    /// `tbb` or `tbh`.
    TableBranch {
        width: Width,
        at: Place,
    },
    ReturnFromException,
    /// A call of the kernel, a debugger or the secure state's gateway, which goes on with r0 to r3 and r12 changed.
    System,
    /// `sg`, by which the non-secure state enters.
    Gateway,
    Trap,
    ReadProcessStack(Reg),
    WriteMainStack(Reg),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    /// Takes the right operand.
    Move,
    Add,
    Subtract,
    And,
    Or,
    ShiftRight,
    /// Replaces the left operand's upper half.
    MoveTop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Number(u32),
    /// What the program counter reads as.
    Pc(u32),
    /// A register, shifted left.
    Reg(Reg, u8),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    SignedByte,
    Half,
    SignedHalf,
    Word,
}

impl Width {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Byte | Self::SignedByte => 1,
            Self::Half | Self::SignedHalf => 2,
            Self::Word => 4,
        }
    }
}

/// The lowest address of an access is `base + offset`. Afterwards, `step` is added to the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub base: Operand,
    pub offset: Operand,
    pub step: Option<Operand>,
}

impl Place {
    fn at(base: Operand, offset: u32) -> Self {
        Self { base, offset: Operand::Number(offset), step: None }
    }

    /// From the bits that the architecture calls P, U and W.
    fn indexed(base: Operand, offset: Operand, is_before: bool, adds: bool, writes_back: bool) -> Self {
        let offset = match offset {
            _ if adds => offset,
            Operand::Number(number) => Operand::Number(number.wrapping_neg()),
            _ => Operand::Unknown,
        };
        Self { base, offset: if is_before { offset } else { Operand::Number(0) }, step: writes_back.then_some(offset) }
    }

    /// A block of `bytes` above or below `base`, likewise.
    fn block(base: Reg, bytes: u32, is_before: bool, adds: bool, writes_back: bool) -> Self {
        let step = if adds { bytes } else { bytes.wrapping_neg() };
        let offset = if adds { 0 } else { step }.wrapping_add(if is_before == adds { 4 } else { 0 });
        Self { step: writes_back.then_some(Operand::Number(step)), ..Self::at(Operand::Reg(base, 0), offset) }
    }
}

/// Decodes Thumb code in order, since an `it` governs what follows it.
pub struct Thumb {
    is_microcontroller: bool,
    /// The condition and the mask of the block that is under way.
    block: u8,
}

impl Thumb {
    pub fn new(is_microcontroller: bool) -> Self {
        Self { is_microcontroller, block: 0 }
    }

    /// The instruction at the start of `bytes`, unless they end in it.
    pub fn decode(&mut self, address: u32, bytes: &[u8]) -> Option<Inst> {
        let half = |at: usize| Some(u32::from(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?)));
        let (first, is_in_block) = (half(0)?, self.block & 15 != 0);
        let mut inst = match first >> 11 {
            0b11101.. => thumb32::decode(address, Bits(first << 16 | half(2)?), self.is_microcontroller),
            _ => thumb16::decode(address, Bits(first), is_in_block),
        };
        if is_in_block {
            inst.cond = Cond((self.block >> 4).min(Cond::ALWAYS.0));
            self.block = self.block & 0xe0 | self.block << 1 & 0x1f;
        } else if first >> 8 == 0xbf && first & 15 != 0 {
            self.block = first as u8;
        }
        Some(inst)
    }
}

/// An encoding.
#[derive(Clone, Copy)]
struct Bits(u32);

impl Bits {
    /// The bits from `high` down to `low`.
    fn field(self, high: u32, low: u32) -> u32 {
        self.0 >> low & u32::MAX >> (31 + low - high)
    }

    fn has(self, bit: u32) -> bool {
        self.0 >> bit & 1 != 0
    }

    fn reg(self, low: u32) -> Reg {
        self.field(low + 3, low) as Reg
    }
}

/// `address` plus a signed offset of `bits` bits.
fn displaced(address: u32, offset: u32, bits: u32) -> u32 {
    address.wrapping_add_signed((offset << (32 - bits)) as i32 >> (32 - bits))
}

/// `reg`, where the program counter reads as `pc`.
fn operand(reg: Reg, pc: u32) -> Operand {
    if reg == PC { Operand::Pc(pc) } else { Operand::Reg(reg, 0) }
}

fn writes<const N: usize>(regs: [Reg; N]) -> Op {
    Op::Other(Regs::of(regs))
}

fn alu(op: Alu, to: Reg, left: Operand, right: Operand) -> Op {
    Op::Alu { op, to, left, right }
}

fn mov(to: Reg, value: Operand) -> Op {
    alu(Alu::Move, to, Operand::Unknown, value)
}

fn inverted(operand: Operand) -> Operand {
    if let Operand::Number(number) = operand { Operand::Number(!number) } else { Operand::Unknown }
}

/// `bfc`, by its highest and lowest bits.
fn clear_field(to: Reg, high: u32, low: u32) -> Op {
    alu(Alu::And, to, Operand::Reg(to, 0), Operand::Number(!(u32::MAX >> (31 - high) & u32::MAX << low)))
}

/// `ubfx`: all that matters is how large its result can be.
fn extract_field(to: Reg, width_less_one: u32) -> Op {
    alu(Alu::And, to, Operand::Unknown, Operand::Number(u32::MAX >> (31 - width_less_one)))
}
