//! The facts that a module does not state yet, as attributes that LLVM accepts.

use std::fmt;

use attributor_ir::{Attr, AttrEdits, AttrPosition, AttrSet, GlobalId};

use crate::{Facts, Kind};

/// One inferred attribute. Displays as LLVM writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fact {
    /// An attribute without arguments.
    Flag(Attr),
}

impl Fact {
    fn add_to(self, attrs: &mut AttrSet) {
        match self {
            Self::Flag(attr) => attrs.insert(attr),
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(attr) => out.write_str(attr.keyword()),
        }
    }
}

/// An attribute that is new at its position, or stronger than the written one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gain {
    /// Where on the function it goes.
    pub position: AttrPosition,
    /// The kind that found it.
    pub kind: Kind,
    /// The attribute.
    pub fact: Fact,
}

impl Facts<'_> {
    /// What inference adds to the attributes of `function`.
    pub fn gains(&self, function: GlobalId) -> Vec<Gain> {
        let mut gains = Vec::new();
        if self.ir.trusted(function).is_none() || self.ir.config().reads_source {
            return gains;
        }
        let mut flag = |position, kind, attr, holds: bool| {
            if holds && !self.ir.written(function, position).has(attr) {
                gains.push(Gain { position, kind, fact: Fact::Flag(attr) });
            }
        };
        flag(AttrPosition::Function, Kind::NoUnwind, Attr::NoUnwind, self.is_nounwind(function));
        flag(AttrPosition::Function, Kind::NoReturn, Attr::NoReturn, self.is_noreturn(function));
        flag(AttrPosition::Function, Kind::NoRecurse, Attr::NoRecurse, self.is_norecurse(function));
        if let Some(index) = self.returned_argument(function) {
            flag(AttrPosition::Param(index), Kind::Returned, Attr::Returned, true);
        }
        gains
    }

    /// Every function's gains, for [`Module::write`](attributor_ir::Module::write).
    pub fn edits(&self) -> AttrEdits {
        let mut edits = AttrEdits::new();
        for function in self.ir.module().globals() {
            self.gains(function).into_iter().for_each(|gain| gain.fact.add_to(edits.at(function, gain.position)));
        }
        edits
    }
}
