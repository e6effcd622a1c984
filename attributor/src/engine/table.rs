//! Where facts live: one typed table for each attribute, behind an interface that hides the type.
//!
//! During a sweep a table's `proven` states are immutable. A component works on copies in its own scratch vectors and
//! publishes each improvement once, so threads share nothing that changes twice.

use std::any::{Any, TypeId};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Bounds, Direction, Lattice, Unit};

/// A fact's number among those of all attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FactId(pub u32);

impl FactId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A panic in an update ends the whole solve, so a poisoned lock needs no care.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A `Vec` of one attribute's states.
pub(super) type Scratch = Box<dyn Any + Send>;

#[inline]
pub(super) fn states<S: Lattice>(scratch: &Scratch) -> &[S] {
    scratch.downcast_ref::<Vec<S>>().expect("a scratch vector has its table's type")
}

#[inline]
pub(super) fn states_mut<S: Lattice>(scratch: &mut Scratch) -> &mut Vec<S> {
    scratch.downcast_mut().expect("a scratch vector has its table's type")
}

pub(super) struct Table<S>(Vec<Row<S>>);

struct Row<S> {
    /// `known` is what the finished sweeps have proved.
    bounds: Bounds<S>,
    /// What the current sweep has proved, where that is more.
    improved: OnceLock<S>,
}

impl<S: Lattice> Table<S> {
    pub fn with_capacity(rows: usize) -> Self {
        Self(Vec::with_capacity(rows))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn push(&mut self, bounds: Bounds<S>) {
        self.0.push(Row { bounds, improved: OnceLock::new() });
    }

    #[inline]
    pub fn proven(&self, row: usize) -> &S {
        &self.0[row].bounds.known
    }

    pub fn assumed(&self, row: usize) -> &S {
        &self.0[row].bounds.assumed
    }

    /// The state of a fact whose component has finished the current sweep.
    #[inline]
    pub fn latest(&self, row: usize) -> &S {
        self.0[row].improved.get().unwrap_or(self.proven(row))
    }
}

/// What the solver does to a table without knowing its states' type. `copy` is an index into the scratch vector.
pub(super) trait AnyTable: Any + Send + Sync {
    fn new_scratch(&self) -> Scratch;
    fn clear(&self, scratch: &mut Scratch);
    /// Makes a working copy at the optimistic bound.
    fn assume(&self, row: usize, scratch: &mut Scratch) -> u32;
    /// Publishes a working copy that is better than what was proven, and says whether it is at the optimistic bound.
    fn publish(&self, row: usize, scratch: &Scratch, copy: u32) -> bool;
    /// Makes a published state the proven one.
    fn commit(&mut self, row: usize);
    /// The proven state as text, and whether it is the worst.
    fn describe(&self, row: usize) -> (String, bool);
}

impl<S: Lattice> AnyTable for Table<S> {
    fn new_scratch(&self) -> Scratch {
        Box::new(Vec::<S>::new())
    }

    fn clear(&self, scratch: &mut Scratch) {
        states_mut::<S>(scratch).clear();
    }

    fn assume(&self, row: usize, scratch: &mut Scratch) -> u32 {
        let (copies, bounds) = (states_mut::<S>(scratch), &self.0[row].bounds);
        copies.push(bounds.assumed.clone());
        copies.len() as u32 - 1
    }

    fn publish(&self, row: usize, scratch: &Scratch, copy: u32) -> bool {
        let state = self.0[row].improved.get_or_init(|| states::<S>(scratch)[copy as usize].clone());
        *state == self.0[row].bounds.assumed
    }

    fn commit(&mut self, row: usize) {
        if let Some(state) = self.0[row].improved.take() {
            self.0[row].bounds.known = state;
        }
    }

    fn describe(&self, row: usize) -> (String, bool) {
        (format!("{:?}", self.proven(row)), *self.proven(row) == S::worst())
    }
}

/// One attribute's table, and how keys map to its rows.
pub(super) struct Column {
    pub name: &'static str,
    /// [`Attribute::label`](super::Attribute::label), for a unit and a slot.
    pub label: fn(Unit, usize) -> String,
    pub direction: Direction,
    pub table: Box<dyn AnyTable>,
    /// Each unit's first row, then the number of rows. Columns with the same keys share it, which spares the cache.
    pub starts: Arc<[u32]>,
    /// The rows whose initial bounds leave room for solving.
    pub open: FixedBitSet,
    /// The id of the fact in row 0.
    pub first: u32,
    /// The facts for which an update gave a better result than an earlier one. Only debug builds look.
    pub non_monotone: Mutex<BTreeSet<FactId>>,
}

impl Column {
    #[inline]
    pub fn rows(&self, unit: Unit) -> Range<usize> {
        self.starts[unit.index()] as usize..self.starts[unit.index() + 1] as usize
    }

    #[inline]
    pub fn open_rows(&self, unit: Unit) -> impl Iterator<Item = usize> {
        self.rows(unit).filter(|&row| self.open.contains(row))
    }

    pub fn row_count(&self) -> usize {
        self.starts.last().map_or(0, |&end| end as usize)
    }

    #[inline]
    pub fn fact(&self, row: usize) -> FactId {
        FactId(self.first + row as u32)
    }

    #[inline]
    pub fn row(&self, fact: FactId) -> usize {
        (fact.0 - self.first) as usize
    }

    #[inline]
    pub fn typed<S: Lattice>(&self) -> &Table<S> {
        (&*self.table as &dyn Any).downcast_ref().expect("an attribute's table holds its states")
    }
}

/// Every attribute's column, in the order in which they were added.
pub(super) struct Store {
    pub columns: Vec<Column>,
    by_type: FxHashMap<TypeId, usize>,
    pub fact_count: usize,
}

impl Store {
    pub fn new(typed_columns: Vec<(TypeId, Column)>) -> Self {
        let mut store = Self { columns: Vec::new(), by_type: FxHashMap::default(), fact_count: 0 };
        for (attribute, column) in typed_columns {
            store.by_type.insert(attribute, store.columns.len());
            let first = store.fact_count as u32;
            store.fact_count += column.row_count();
            let same_keys = store.columns.iter().find(|other| other.starts == column.starts);
            let starts = same_keys.unwrap_or(&column).starts.clone();
            store.columns.push(Column { first, starts, ..column });
        }
        store
    }

    #[inline]
    pub fn column_of<A: 'static>(&self) -> Option<usize> {
        self.by_type.get(&TypeId::of::<A>()).copied()
    }

    /// The column number and row of attribute `A` at a slot, if it is being solved and there is such a slot.
    #[inline]
    pub fn find<A: 'static>(&self, unit: Unit, slot: usize) -> Option<(usize, usize)> {
        let number = self.column_of::<A>()?;
        let &[start, end] = self.columns[number].starts.get(unit.index()..)?.first_chunk()?;
        (slot < (end - start) as usize).then(|| (number, start as usize + slot))
    }

    /// The column, unit and slot of `fact`, found by binary search.
    pub fn locate(&self, fact: FactId) -> (&Column, Unit, usize) {
        let column = &self.columns[self.columns.partition_point(|column| column.first <= fact.0) - 1];
        let row = column.row(fact);
        let unit = Unit::new(column.starts.partition_point(|&start| start as usize <= row) - 1);
        (column, unit, row - column.rows(unit).start)
    }
}
