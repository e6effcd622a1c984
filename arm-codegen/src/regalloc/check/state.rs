//! What each register and spill slot is certain to hold at one point.

use std::collections::BTreeSet;

use attributor_ir::Id;
use smallvec::SmallVec;

use crate::mir::{Reg, RegSet, SlotId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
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
    by_cell: BTreeSet<(Cell, Content)>,
    by_content: BTreeSet<(Content, Cell)>,
    /// Parameters that were passed an undefined argument: any cell will do for them.
    pub anywhere: BTreeSet<Content>,
}

impl State {
    pub fn holds(&self, cell: Cell, content: Content) -> bool {
        self.anywhere.contains(&content) || self.by_cell.contains(&(cell, content))
    }

    pub fn cells_of(&self, content: Content) -> SmallVec<[Cell; 4]> {
        let facts = self.by_content.range((content, Cell::Slot(SlotId::new(0)))..);
        facts.take_while(|fact| fact.0 == content).map(|fact| fact.1).collect()
    }

    fn contents_of(&self, cell: Cell) -> SmallVec<[Content; 4]> {
        let facts = self.by_cell.range((cell, Content::Constant(0))..);
        facts.take_while(|fact| fact.0 == cell).map(|fact| fact.1).collect()
    }

    pub fn meet(&self, other: &State) -> State {
        let both = self.by_cell.union(&other.by_cell).copied();
        let by_cell: BTreeSet<_> =
            both.filter(|&(cell, content)| self.holds(cell, content) && other.holds(cell, content)).collect();
        let by_content = by_cell.iter().map(|&(cell, content)| (content, cell)).collect();
        State { by_cell, by_content, anywhere: &self.anywhere & &other.anywhere }
    }

    pub fn insert(&mut self, cell: Cell, content: Content) {
        self.by_cell.insert((cell, content));
        self.by_content.insert((content, cell));
    }

    fn remove(&mut self, cell: Cell, content: Content) {
        self.by_cell.remove(&(cell, content));
        self.by_content.remove(&(content, cell));
    }

    pub fn clobber(&mut self, regs: RegSet) {
        let in_registers = self.by_cell.iter().rev().take_while(|fact| matches!(fact.0, Cell::Reg(_)));
        let lost = in_registers.filter(|fact| matches!(fact.0, Cell::Reg(reg) if regs.overlaps(reg)));
        for (cell, content) in SmallVec::<[_; 8]>::from_iter(lost.copied()) {
            self.remove(cell, content);
        }
    }

    pub fn overwrite(&mut self, cell: Cell, contents: impl IntoIterator<Item = Content>) {
        match cell {
            Cell::Reg(reg) => self.clobber(reg.units()),
            Cell::Slot(_) => self.contents_of(cell).into_iter().for_each(|old| self.remove(cell, old)),
        }
        contents.into_iter().for_each(|content| self.insert(cell, content));
    }

    pub fn copy(&mut self, to: Cell, from: Cell) {
        self.overwrite(to, self.contents_of(from));
    }

    /// A new run of a definition makes all copies of the last one stale.
    pub fn forget(&mut self, value: Reg) {
        let content = Content::Value(value);
        self.cells_of(content).into_iter().for_each(|cell| self.remove(cell, content));
        self.anywhere.remove(&content);
    }

    pub fn define(&mut self, reg: Reg, value: Reg) {
        self.forget(value);
        self.overwrite(Cell::Reg(reg), [Content::Value(value)]);
    }
}
