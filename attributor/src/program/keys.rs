//! What facts about a module are about: functions and their parameters.

use attributor_ir::{AttrPosition, GlobalId, Id, Operand, Value};

use super::Ir;
use crate::engine::{Key, Unit};

impl From<GlobalId> for Unit {
    #[inline]
    fn from(global: GlobalId) -> Self {
        Self::new(global.index())
    }
}

impl From<Unit> for GlobalId {
    #[inline]
    fn from(unit: Unit) -> Self {
        Self::new(unit.index())
    }
}

/// One key for each function, declared or defined.
impl Key<Ir<'_>> for GlobalId {
    #[inline]
    fn count(ir: &Ir<'_>, unit: Unit) -> usize {
        usize::from(ir.headers[unit.into()].is_function)
    }

    #[inline]
    fn from_slot(unit: Unit, _: usize) -> Self {
        unit.into()
    }

    #[inline]
    fn to_slot(self) -> (Unit, usize) {
        (self.into(), 0)
    }
}

/// A fixed parameter of a function. An operand in a variadic tail has none, and reads as the worst state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// The function.
    pub function: GlobalId,
    /// Which parameter, from zero.
    pub index: u32,
}

impl Param {
    /// The parameter at `index` of `function`.
    #[inline]
    pub fn new(function: GlobalId, index: u32) -> Self {
        Self { function, index }
    }

    /// The parameter as an operand inside its function.
    #[inline]
    pub fn value(self) -> Value {
        Operand::Arg(self.index).into()
    }

    /// Where the parameter's attributes are.
    #[inline]
    pub fn position(self) -> AttrPosition {
        AttrPosition::Param(self.index)
    }
}

impl Key<Ir<'_>> for Param {
    #[inline]
    fn count(ir: &Ir<'_>, unit: Unit) -> usize {
        ir.param_types(unit.into()).len()
    }

    #[inline]
    fn from_slot(unit: Unit, slot: usize) -> Self {
        Self::new(unit.into(), slot as u32)
    }

    #[inline]
    fn to_slot(self) -> (Unit, usize) {
        (self.function.into(), self.index as usize)
    }

    fn label(self, attribute: &str) -> String {
        label(self.position(), attribute)
    }
}

/// A fact at a position, as users write it: `nounwind`, `ret:nonnull` or `arg0:nonnull`.
pub(crate) fn label(position: AttrPosition, word: &str) -> String {
    match position {
        AttrPosition::Function => word.into(),
        AttrPosition::Return => format!("ret:{word}"),
        AttrPosition::Param(index) => format!("arg{index}:{word}"),
    }
}
