//! An attribute's methods, behind an interface that hides its types.

use std::any::TypeId;

use fixedbitset::FixedBitSet;

use super::table::{Column, Scratch, Table, lock, states, states_mut};
use super::{Attribute, Context, Key, Lattice, Program, Unit};

/// What an update did to a working copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    None,
    Weakened,
    /// Weakened to what was already proven, so it cannot change again.
    Exhausted,
}

/// A working copy to update.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub column: &'a Column,
    pub unit: Unit,
    pub row: usize,
    pub copy: u32,
}

impl Target<'_> {
    fn slot(self) -> usize {
        self.row - self.column.rows(self.unit).start
    }
}

pub(super) trait Rule<P>: Send + Sync {
    fn attribute(&self) -> TypeId;
    /// The attribute's table, with every fact at its initial bounds.
    fn column(&self, program: &P) -> Column;
    /// Runs the update, and leaves its result as the only state in `result`.
    fn evaluate(&self, cx: &Context<'_, P>, target: Target<'_>, result: &mut Scratch);
    /// Reports a result of [`Rule::evaluate`] that claims something which the working copy has already lost.
    fn check_monotone(&self, program: &P, target: Target<'_>, result: &Scratch, copies: &Scratch);
    /// Weakens the working copy by the result of [`Rule::evaluate`].
    fn apply(&self, program: &P, target: Target<'_>, result: &Scratch, copies: &mut Scratch) -> Change;
}

impl<P: Program, A: Attribute<P>> Rule<P> for A {
    fn attribute(&self) -> TypeId {
        TypeId::of::<A>()
    }

    fn column(&self, program: &P) -> Column {
        let units = (0..program.unit_count()).map(Unit::new);
        let mut starts = Vec::with_capacity(program.unit_count() + 1);
        let count = units.clone().map(|unit| A::Key::count(program, unit)).sum();
        let (mut table, mut open) = (Box::new(Table::with_capacity(count)), FixedBitSet::with_capacity(count));
        for unit in units {
            starts.push(table.len() as u32);
            for slot in 0..A::Key::count(program, unit) {
                let bounds = self.initial(program, A::Key::from_slot(unit, slot));
                open.set(table.len(), bounds.known != bounds.assumed);
                table.push(bounds);
            }
        }
        starts.push(count as u32);
        let label = |unit, slot| A::label(A::Key::from_slot(unit, slot));
        let (starts, non_monotone) = (starts.into(), Default::default());
        Column { name: A::NAME, label, direction: A::DIRECTION, table, starts, open, first: 0, non_monotone }
    }

    fn evaluate(&self, cx: &Context<'_, P>, target: Target<'_>, result: &mut Scratch) {
        let result = states_mut(result);
        result.clear();
        result.push(self.update(cx, A::Key::from_slot(target.unit, target.slot())));
    }

    fn check_monotone(&self, program: &P, target: Target<'_>, result: &Scratch, copies: &Scratch) {
        let (table, earlier) = (target.column.typed::<A::State>(), &states::<A::State>(copies)[target.copy as usize]);
        if earlier == table.assumed(target.row) {
            return;
        }
        let later = states::<A::State>(result)[0].join(table.assumed(target.row));
        if !earlier.implies(&later) {
            let unit = program.name(target.unit);
            tracing::warn!(attribute = A::NAME, %unit, slot = target.slot(), ?earlier, ?later, "update is not monotone");
            lock(&target.column.non_monotone).insert(target.column.fact(target.row));
        }
    }

    fn apply(&self, program: &P, target: Target<'_>, result: &Scratch, copies: &mut Scratch) -> Change {
        let proven = target.column.typed::<A::State>().proven(target.row);
        let state = &mut states_mut::<A::State>(copies)[target.copy as usize];
        let weakened = state.join(&states::<A::State>(result)[0].meet(proven));
        if weakened == *state {
            return Change::None;
        }
        tracing::debug!(
            attribute = A::NAME,
            unit = %program.name(target.unit),
            slot = target.slot(),
            from = ?state,
            to = ?weakened,
            "weakened"
        );
        *state = weakened;
        if state == proven { Change::Exhausted } else { Change::Weakened }
    }
}
