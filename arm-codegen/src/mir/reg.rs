//! Registers, virtual and physical, and sets of physical ones.
//!
//! Only d0-d15 are used, so every double register is two single ones and overlap is plain set intersection.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use attributor_ir::{Id, define_id};

use crate::target::{Fpu, Isa, Target};

define_id! {
    /// The number of a virtual register, dense within its function.
    pub struct VReg;
}

/// Which kind of register holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Core,
    Single,
    Double,
}

impl Class {
    pub fn bytes(self) -> u32 {
        if self == Class::Double { 8 } else { 4 }
    }
}

/// A physical or virtual register, with its class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u32);

/// Numbers from here up are virtual.
const FIRST_VIRTUAL: u32 = 32;

impl Reg {
    pub const R0: Reg = Reg::core(0);
    pub const R1: Reg = Reg::core(1);
    pub const R2: Reg = Reg::core(2);
    pub const R3: Reg = Reg::core(3);
    pub const IP: Reg = Reg::core(12);
    pub const SP: Reg = Reg::core(13);
    pub const LR: Reg = Reg::core(14);
    pub const PC: Reg = Reg::core(15);

    pub const fn physical(class: Class, number: u32) -> Reg {
        Reg(number << 2 | class as u32)
    }

    pub const fn core(number: u32) -> Reg {
        Reg::physical(Class::Core, number)
    }

    pub const fn single(number: u32) -> Reg {
        Reg::physical(Class::Single, number)
    }

    pub const fn double(number: u32) -> Reg {
        Reg::physical(Class::Double, number)
    }

    pub fn virtual_(class: Class, id: VReg) -> Reg {
        Reg::physical(class, FIRST_VIRTUAL + id.index() as u32)
    }

    pub const fn class(self) -> Class {
        match self.0 & 3 {
            0 => Class::Core,
            1 => Class::Single,
            _ => Class::Double,
        }
    }

    /// The 5 of a physical r5, s5 or d5.
    pub const fn number(self) -> u32 {
        self.0 >> 2
    }

    pub fn as_virtual(self) -> Option<VReg> {
        self.number().checked_sub(FIRST_VIRTUAL).map(|index| VReg::new(index as usize))
    }

    /// The number of a register that is known to be virtual.
    pub fn id(self) -> VReg {
        debug_assert!(self.number() >= FIRST_VIRTUAL);
        VReg::new(self.number().wrapping_sub(FIRST_VIRTUAL) as usize)
    }

    /// Whether this is one of r0-r7, which 16-bit Thumb instructions can name.
    pub fn is_low(self) -> bool {
        self.class() == Class::Core && self.number() < 8
    }

    /// The storage that a physical register occupies.
    pub const fn units(self) -> RegSet {
        debug_assert!(self.number() < FIRST_VIRTUAL);
        // This is the hottest function after allocation, and a table has no branch to mispredict.
        const UNITS: [u64; 4 * FIRST_VIRTUAL as usize] = {
            let (mut table, mut number) = ([0; _], 0);
            while number < FIRST_VIRTUAL {
                table[Reg::core(number).0 as usize] = 1 << number;
                table[Reg::single(number).0 as usize] = 1 << (16 + number);
                table[Reg::double(number % 16).0 as usize] = 3 << (16 + 2 * (number % 16));
                number += 1;
            }
            table
        };
        RegSet(UNITS[self.0 as usize % UNITS.len()])
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = ["r", "s", "d"][self.class() as usize];
        match (*self, self.as_virtual()) {
            (_, Some(id)) => write!(out, "%{letter}{}", id.index()),
            (Reg::SP, _) => out.write_str("sp"),
            (Reg::LR, _) => out.write_str("lr"),
            (Reg::PC, _) => out.write_str("pc"),
            _ => write!(out, "{letter}{}", self.number()),
        }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// A set of register units: r0-r15, then s0-s31.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegSet(u64);

impl RegSet {
    pub const UNIT_COUNT: usize = 48;
    pub const EMPTY: RegSet = RegSet(0);
    pub const CORE: RegSet = RegSet(0xffff);
    pub const LOW: RegSet = RegSet(0xff);
    pub const VFP: RegSet = RegSet(0xffff_ffff << 16);
    pub const ALL: RegSet = RegSet(Self::CORE.0 | Self::VFP.0);
    /// The condition flags, which only liveness counts as a register.
    pub const FLAGS: RegSet = RegSet(1 << Self::UNIT_COUNT);
    /// r4-r11 and d8-d15.
    pub const CALLEE_SAVED: RegSet = RegSet(0x0ff0 | 0xffff << 32);
    /// r0-r3, r12, lr and d0-d7: what the ABI lets a call change.
    pub const CALLER_SAVED: RegSet = RegSet(0x500f | 0xffff << 16);

    pub const fn of(regs: &[Reg]) -> RegSet {
        match regs {
            [] => RegSet::EMPTY,
            [first, rest @ ..] => RegSet(first.units().0 | RegSet::of(rest).0),
        }
    }

    pub const fn with_flags(self) -> RegSet {
        RegSet(self.0 | Self::FLAGS.0)
    }

    /// The core registers that any instruction of `isa` can name.
    pub fn general(isa: Isa) -> RegSet {
        if isa.is_thumb1() { RegSet::LOW } else { RegSet::CORE }
    }

    /// The registers that the machine has.
    pub fn of_target(target: &Target) -> RegSet {
        if target.fpu == Fpu::None { RegSet::CORE } else { RegSet::ALL }
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub const fn intersects(self, other: RegSet) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether any part of `reg` is in the set.
    pub const fn overlaps(self, reg: Reg) -> bool {
        self.0 & reg.units().0 != 0
    }

    /// Whether all of `reg` is in the set.
    pub const fn contains(self, reg: Reg) -> bool {
        reg.units().0 & !self.0 == 0
    }

    /// The units for whose index `test` holds.
    pub fn of_units(test: impl Fn(usize) -> bool) -> RegSet {
        RegSet((0..Self::UNIT_COUNT).fold(0, |bits, index| bits | u64::from(test(index)) << index))
    }

    /// The index of each unit, upwards.
    pub fn unit_indices(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let index = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(index)
        })
    }

    /// The registers of `class` that lie wholly in the set, upwards.
    pub fn regs(self, class: Class) -> impl Iterator<Item = Reg> {
        let (starts, first, width) = match class {
            Class::Core => (self.0 & Self::CORE.0, 0, 1),
            Class::Single => (self.0 & Self::VFP.0, 16, 1),
            Class::Double => (self.0 & self.0 >> 1 & 0x5555_5555 << 16, 16, 2),
        };
        RegSet(starts).unit_indices().map(move |index| Reg::physical(class, (index as u32 - first) / width))
    }

    /// All registers of the set, core ones first, with a double register in place of both its halves.
    pub fn widest_regs(self) -> impl Iterator<Item = Reg> {
        let lone_singles = self - self.regs(Class::Double).collect();
        self.regs(Class::Core).chain(lone_singles.regs(Class::Single)).chain(self.regs(Class::Double))
    }

    /// The core registers, as a register list.
    pub const fn core_list(self) -> RegList {
        RegList(self.0 as u16)
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<Regs: IntoIterator<Item = Reg>>(regs: Regs) -> Self {
        regs.into_iter().fold(RegSet::EMPTY, |set, reg| set | reg.units())
    }
}

macro_rules! set_operators {
    ($($trait:ident $method:ident, $assign_trait:ident $assign:ident: |$a:ident, $b:ident| $bits:expr;)*) => {$(
        impl $trait for RegSet {
            type Output = RegSet;

            fn $method(self, other: RegSet) -> RegSet {
                let ($a, $b) = (self.0, other.0);
                RegSet($bits)
            }
        }

        impl $assign_trait for RegSet {
            fn $assign(&mut self, other: RegSet) {
                *self = self.$method(other);
            }
        }
    )*};
}

set_operators! {
    BitOr bitor, BitOrAssign bitor_assign: |a, b| a | b;
    BitAnd bitand, BitAndAssign bitand_assign: |a, b| a & b;
    Sub sub, SubAssign sub_assign: |a, b| a & !b;
}

/// Names separated by spaces.
impl fmt::Display for RegSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.widest_regs()
            .enumerate()
            .try_for_each(|(index, reg)| write!(out, "{}{reg}", if index == 0 { "" } else { " " }))
    }
}

impl fmt::Debug for RegSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{{{self}}}")
    }
}

/// The core registers of a `push`, `pop`, `ldm` or `stm`: bit n stands for rn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegList(pub u16);

impl RegList {
    pub const fn units(self) -> RegSet {
        RegSet(self.0 as u64)
    }
}

/// The consecutive double registers of a `vpush` or `vpop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DoubleRun {
    pub first: u8,
    pub count: u8,
}

impl DoubleRun {
    /// d16-d31, which only a prologue and an epilogue name.
    pub const UPPER: DoubleRun = DoubleRun { first: 16, count: 16 };

    pub fn units(self) -> RegSet {
        (self.first..16.min(self.first + self.count)).map(|number| Reg::double(number.into())).collect()
    }
}

impl From<RegSet> for attributor::engine::MaySet {
    fn from(set: RegSet) -> Self {
        Self(set.0)
    }
}

impl From<attributor::engine::MaySet> for RegSet {
    fn from(set: attributor::engine::MaySet) -> Self {
        RegSet(set.0) & RegSet::ALL
    }
}
