//! What a value may be: addresses within the program's objects, and flags for all else.
//!
//! Lists of addresses are interned, so a set is eight bytes, and values that hold the same cost nothing more.

use attributor_ir::{GlobalId, Id, define_id};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Offsets;

/// With more addresses in one object than this, a list has a single strided one.
const MOST_ADDRESSES_PER_OBJECT: usize = 4;

define_id! {
    /// A function, a variable or an allocation. Each global has the object with its index.
    pub(super) struct ObjectId;
}

impl From<GlobalId> for ObjectId {
    fn from(global: GlobalId) -> Self {
        Self::new(global.index())
    }
}

/// A part of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Region {
    At(Offsets),
    /// Somewhere in a member that holds no pointer, by the object's [declared type](super::declared).
    PlainData,
    /// Anywhere, as the result of arithmetic that has not been made a pointer again. It comes with [`Flags::NUMBER`].
    InANumber,
}

impl Region {
    pub const START: Self = Self::At(Offsets::ZERO);
    pub const ANYWHERE: Self = Self::At(Offsets::ANY);

    /// The offsets, whatever the declared type suggests.
    pub fn offsets(self) -> Offsets {
        match self {
            Self::At(offsets) => offsets,
            Self::PlainData | Self::InANumber => Offsets::ANY,
        }
    }

    fn includes(self, other: Self) -> bool {
        self == other || matches!(self, Self::At(offsets) if offsets.includes(other.offsets()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Address {
    pub object: ObjectId,
    pub region: Region,
}

impl Address {
    pub fn start_of(object: impl Into<ObjectId>) -> Self {
        Self { object: object.into(), region: Region::START }
    }
}

bitflags::bitflags! {
    /// What a value may be beside its addresses. Null needs no flag, since nothing can be done with it.
    ///
    /// | Flag | Comes from | As a pointer | After arithmetic |
    /// | --- | --- | --- | --- |
    /// | `FOREIGN` | outside, `inttoptr` | foreign | a number |
    /// | `NUMBER` | constants, arithmetic | foreign in C; in Rust as `STRAY` | stays |
    /// | `ODD` | `inttoptr` | foreign, but for an aligned access | a number |
    /// | `DISTANCE` | an address that was set aside | in C as `RELATIVE` | stays |
    /// | `RELATIVE` | `inttoptr` of a distance | foreign, and what was set aside escapes | a number |
    /// | `STRAY` | a broken rule | leads nowhere; a call of nothing else is unknown | a number |
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(super) struct Flags: u8 {
        /// Any address that foreign code can come by: its own, or one in an object that has escaped.
        const FOREIGN = 1 << 0;
        /// An integer that is not zero. C may still use it as an address.
        const NUMBER = 1 << 1;
        /// An odd integer that was made a pointer, as a tag. No aligned access goes through it.
        const ODD = 1 << 2;
        /// What is left of an address after a subtraction of another, or a shift.
        const DISTANCE = 1 << 3;
        /// A pointer that was made of a distance, or a piece of one that was set aside.
        const RELATIVE = 1 << 4;
        /// A number or a foreign address that is only here if the program breaks its language's rules.
        const STRAY = 1 << 5;
    }
}

define_id! {
    /// A sorted list of addresses, none of which includes another.
    pub(super) struct ListId;
}

impl ListId {
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Set {
    pub flags: Flags,
    pub list: ListId,
}

impl Set {
    pub const EMPTY: Self = Self::of_flags(Flags::empty());
    pub const FOREIGN: Self = Self::of_flags(Flags::FOREIGN);

    pub const fn of_flags(flags: Flags) -> Self {
        Self { flags, list: ListId::EMPTY }
    }
}

pub(super) struct Lists(IndexSet<Box<[Address]>, FxBuildHasher>);

impl Default for Lists {
    fn default() -> Self {
        Self([Box::default()].into_iter().collect())
    }
}

impl std::ops::Index<ListId> for Lists {
    type Output = [Address];

    fn index(&self, list: ListId) -> &[Address] {
        &self.0[list.index()]
    }
}

impl Lists {
    pub fn iter(&self) -> impl Iterator<Item = (ListId, &[Address])> {
        self.0.iter().enumerate().map(|(index, list)| (ListId::new(index), &**list))
    }

    /// The list that covers `addresses`, which may be in any order.
    pub fn intern(&mut self, mut addresses: Vec<Address>) -> ListId {
        // Most are a few sorted runs, which this sort only merges.
        addresses.sort();
        addresses.dedup();
        if addresses.windows(2).any(|pair| pair[0].object == pair[1].object) {
            addresses = addresses.chunk_by(|first, second| first.object == second.object).flat_map(condensed).collect();
        }
        ListId::new(self.0.insert_full(addresses.into()).0)
    }

    /// The addresses in `list` that are not in `known`.
    pub fn difference(&mut self, list: ListId, known: ListId) -> ListId {
        let fresh = self[list].iter().filter(|address| self[known].binary_search(address).is_err());
        self.intern(fresh.copied().collect())
    }
}

/// Few addresses that cover these of one object.
fn condensed(addresses: &[Address]) -> smallvec::SmallVec<[Address; MOST_ADDRESSES_PER_OBJECT + 1]> {
    let mut kept = smallvec::SmallVec::<[Address; _]>::new();
    for &address in addresses {
        if kept.iter().any(|wider| wider.region.includes(address.region)) {
            continue;
        }
        kept.retain(|narrower| !address.region.includes(narrower.region));
        kept.push(address);
        if kept.iter().filter(|each| matches!(each.region, Region::At(_))).count() > MOST_ADDRESSES_PER_OBJECT {
            let all = kept.drain(..).map(|each| each.region.offsets()).reduce(Offsets::widened_with);
            kept.extend(all.map(|all| Address { region: Region::At(all), ..address }));
        }
    }
    kept.sort();
    kept
}
