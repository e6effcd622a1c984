//! What each register and spill slot is certain to hold at one point.

use std::collections::BTreeSet;

use attributor_ir::Id;
use smallvec::SmallVec;

use crate::mir::{Reg, RegSet, SlotId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Slot(SlotId),
    Reg(Reg),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    /// By its number among the function's distinct constants.
    Constant(usize),
    Value(Reg),
}

/// Each fact is sorted both ways, so that a step costs little even while thousands of values are live.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    by_place: BTreeSet<(Place, Content)>,
    by_content: BTreeSet<(Content, Place)>,
    /// Parameters that were passed an undefined argument: any place will do for them.
    pub anywhere: BTreeSet<Content>,
}

impl State {
    pub fn holds(&self, place: Place, content: Content) -> bool {
        self.anywhere.contains(&content) || self.by_place.contains(&(place, content))
    }

    pub fn places_of(&self, content: Content) -> SmallVec<[Place; 4]> {
        let facts = self.by_content.range((content, Place::Slot(SlotId::new(0)))..);
        facts.take_while(|fact| fact.0 == content).map(|fact| fact.1).collect()
    }

    fn contents_of(&self, place: Place) -> SmallVec<[Content; 4]> {
        let facts = self.by_place.range((place, Content::Constant(0))..);
        facts.take_while(|fact| fact.0 == place).map(|fact| fact.1).collect()
    }

    pub fn meet(&self, other: &State) -> State {
        let both = self.by_place.union(&other.by_place).copied();
        let by_place: BTreeSet<_> =
            both.filter(|&(place, content)| self.holds(place, content) && other.holds(place, content)).collect();
        let by_content = by_place.iter().map(|&(place, content)| (content, place)).collect();
        State { by_place, by_content, anywhere: &self.anywhere & &other.anywhere }
    }

    pub fn insert(&mut self, place: Place, content: Content) {
        self.by_place.insert((place, content));
        self.by_content.insert((content, place));
    }

    fn remove(&mut self, place: Place, content: Content) {
        self.by_place.remove(&(place, content));
        self.by_content.remove(&(content, place));
    }

    pub fn clobber(&mut self, regs: RegSet) {
        let in_registers = self.by_place.iter().rev().take_while(|fact| matches!(fact.0, Place::Reg(_)));
        let lost = in_registers.filter(|fact| matches!(fact.0, Place::Reg(reg) if regs.overlaps(reg)));
        for (place, content) in SmallVec::<[_; 8]>::from_iter(lost.copied()) {
            self.remove(place, content);
        }
    }

    pub fn overwrite(&mut self, place: Place, contents: impl IntoIterator<Item = Content>) {
        match place {
            Place::Reg(reg) => self.clobber(reg.units()),
            Place::Slot(_) => self.contents_of(place).into_iter().for_each(|old| self.remove(place, old)),
        }
        contents.into_iter().for_each(|content| self.insert(place, content));
    }

    pub fn copy(&mut self, to: Place, from: Place) {
        self.overwrite(to, self.contents_of(from));
    }

    /// A new run of a definition makes all copies of the last one stale.
    pub fn forget(&mut self, value: Reg) {
        let content = Content::Value(value);
        self.places_of(content).into_iter().for_each(|place| self.remove(place, content));
        self.anywhere.remove(&content);
    }

    pub fn define(&mut self, reg: Reg, value: Reg) {
        self.forget(value);
        self.overwrite(Place::Reg(reg), [Content::Value(value)]);
    }
}
