//! What instructions operate on besides plain registers: conditions, shifted operands, addresses and symbols.

use attributor_ir::{self as ir, GlobalId, define_id};

use super::{Reg, Runtime};

define_id! {
    /// A basic block, and the label at its start.
    pub struct Label;
}

define_id! {
    /// An object in a stack frame.
    pub struct SlotId;
}

define_id! {
    /// A run of instructions that outlining has taken out of some functions.
    pub struct FragmentId;
}

/// A condition code, numbered as it is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
    Always,
}

impl Cond {
    /// The condition that holds exactly when this one does not. `Always` has none, and stays.
    pub fn inverse(self) -> Cond {
        use Cond::*;
        [Ne, Eq, Lo, Hs, Pl, Mi, Vc, Vs, Ls, Hi, Lt, Ge, Le, Gt, Always][self as usize]
    }
}

/// A kind of shift, numbered as it is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

/// The flexible second operand of a data-processing instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A value that [`Isa::fits_alu`](crate::target::Isa::fits_alu) accepts for the instruction.
    Imm(u32),
    Reg(Reg),
    /// Shifted by 1 to 31 bits.
    Shifted(Reg, Shift, u8),
    /// Shifted by the second register's low byte. Thumb has this only in `Mov`.
    ShiftedBy(Reg, Shift, Reg),
}

/// What a load or store moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    U8,
    /// Loads only.
    S8,
    U16,
    /// Loads only.
    S16,
    Word,
    Single,
    Double,
}

impl Width {
    pub fn bytes(self) -> u32 {
        match self {
            Width::U8 | Width::S8 => 1,
            Width::U16 | Width::S16 => 2,
            Width::Word | Width::Single => 4,
            Width::Double => 8,
        }
    }
}

/// When an access moves its base register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Before,
    After,
}

/// An addressing mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// `[base, #offset]`
    Offset { base: Reg, offset: i32 },
    /// `[base, index, lsl #shift]`
    Indexed { base: Reg, index: Reg, shift: u8 },
    /// `[base, #offset]!` or `[base], #offset`. `updated` receives the sum; allocation makes it the same as `base`.
    Update { base: Reg, updated: Reg, offset: i16, step: Step },
    /// A place in the frame, until the frame is laid out.
    Slot { slot: SlotId, offset: i32 },
}

/// What may be assumed of a memory access when it is merged with a neighbour or moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    /// Volatile or atomic: nothing.
    Exact,
    /// Ordinary, at any address.
    Unaligned,
    /// Ordinary, at a multiple of four.
    Aligned,
}

/// Something with an address that the assembler or linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(GlobalId),
    /// The same symbol as the module's global of that name, if it has one that is not local.
    Runtime(Runtime),
    /// The function that these attributes name for traps, which the module does not declare.
    TrapFunction(ir::AttrSetId),
    /// A `blockaddress`. In a Thumb function its value has bit 0 set.
    Block(GlobalId, ir::BlockId),
    Fragment(FragmentId),
}

/// Which value an [`Op::Address`](super::Op::Address) computes for its symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// The address, fixed at link time.
    Absolute,
    /// The address, as an offset from pc.
    PcRelative,
    /// The address, loaded from the global offset table. No addend.
    Got,
    /// The offset from the thread pointer, fixed at link time. No addend.
    TlsLocalExec,
    /// The offset from the thread pointer, loaded from the global offset table. No addend.
    TlsInitialExec,
    /// The argument for `__tls_get_addr`. No addend.
    TlsGeneralDynamic,
}

impl Label {
    pub const ENTRY: Label = Label(0);
}

impl SlotId {
    pub(super) const fn at(index: u32) -> SlotId {
        SlotId(index)
    }
}

impl Shift {
    pub fn apply(self, value: u32, amount: u8) -> u32 {
        match self {
            Shift::Lsl => value << amount,
            Shift::Lsr => value >> amount,
            Shift::Asr => (value.cast_signed() >> amount).cast_unsigned(),
            Shift::Ror => value.rotate_right(amount.into()),
        }
    }
}

impl Cond {
    /// The condition that says the same after the compared operands have changed places.
    pub fn swapped(self) -> Option<Cond> {
        use Cond::*;
        Some(match self {
            Eq | Ne | Always => self,
            Hs => Ls,
            Ls => Hs,
            Lo => Hi,
            Hi => Lo,
            Ge => Le,
            Le => Ge,
            Lt => Gt,
            Gt => Lt,
            Mi | Pl | Vs | Vc => return None,
        })
    }

    /// Whether the condition holds after `cmp lhs, rhs`.
    pub fn holds(self, lhs: u32, rhs: u32) -> bool {
        let (signed_lhs, signed_rhs) = (lhs.cast_signed(), rhs.cast_signed());
        match self {
            Cond::Eq => lhs == rhs,
            Cond::Hs => lhs >= rhs,
            Cond::Mi => signed_lhs.wrapping_sub(signed_rhs) < 0,
            Cond::Vs => signed_lhs.checked_sub(signed_rhs).is_none(),
            Cond::Hi => lhs > rhs,
            Cond::Ge => signed_lhs >= signed_rhs,
            Cond::Gt => signed_lhs > signed_rhs,
            Cond::Always => true,
            _ => !self.inverse().holds(lhs, rhs),
        }
    }
}

impl Width {
    /// The width that moves a whole register of `class`.
    pub fn of(class: super::Class) -> Width {
        [Width::Word, Width::Single, Width::Double][class as usize]
    }

    pub fn class(self) -> super::Class {
        match self {
            Width::Single => super::Class::Single,
            Width::Double => super::Class::Double,
            _ => super::Class::Core,
        }
    }
}
