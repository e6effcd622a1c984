//! What a client gives the engine: a program, and attributes over it.

use std::fmt::Display;

use super::{Context, Lattice, Requirements};

/// A node of the call graph, numbered from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit(u32);

impl Unit {
    /// The unit with this number.
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// The unit's number.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Units and the calls between them. The [module documentation](super) has an example.
pub trait Program: Sync {
    /// How many units there are.
    fn unit_count(&self) -> usize;

    /// The units that `unit` may call, in any order and with repeats.
    fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit>;

    /// What logs call `unit`.
    fn name(&self, unit: Unit) -> impl Display {
        unit.index()
    }
}

/// What a fact is about: a unit, or one of several numbered slots in a unit, such as its parameters.
///
/// ```
/// use attributor::engine::{Key, Unit};
///
/// /// How many parameters each function has.
/// struct Arities(Vec<usize>);
///
/// #[derive(Clone, Copy)]
/// struct Parameter(Unit, usize);
///
/// impl Key<Arities> for Parameter {
///     fn count(program: &Arities, unit: Unit) -> usize {
///         program.0[unit.index()]
///     }
///
///     fn from_slot(unit: Unit, slot: usize) -> Self {
///         Self(unit, slot)
///     }
///
///     fn to_slot(self) -> (Unit, usize) {
///         (self.0, self.1)
///     }
/// }
///
/// assert_eq!(Parameter::count(&Arities(vec![0, 3]), Unit::new(1)), 3);
/// ```
pub trait Key<P: ?Sized>: Copy {
    /// How many keys `unit` has.
    fn count(program: &P, unit: Unit) -> usize;

    /// The key for a slot of `unit`.
    fn from_slot(unit: Unit, slot: usize) -> Self;

    /// The inverse of [`Key::from_slot`].
    fn to_slot(self) -> (Unit, usize);

    /// How explanations call the fact named `attribute` at this key, given that they name its unit too.
    fn label(self, attribute: &str) -> String {
        attribute.into()
    }
}

impl<P> Key<P> for Unit {
    fn count(_: &P, _: Unit) -> usize {
        1
    }

    fn from_slot(unit: Unit, _: usize) -> Self {
        unit
    }

    fn to_slot(self) -> (Unit, usize) {
        (self, 0)
    }
}

/// Which way an attribute's facts flow along calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From callees to callers.
    BottomUp,
    /// From callers to callees.
    TopDown,
}

/// The two ends between which a fact will settle.
///
/// ```
/// use attributor::engine::Bounds;
///
/// // What is certain is never assumed away.
/// assert_eq!(Bounds::new(true, false), Bounds::fixed(true));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds<S> {
    pub(super) known: S,
    pub(super) assumed: S,
}

impl<S: Lattice> Bounds<S> {
    /// A fact that is certainly `known`, and at best `assumed`. It falls back to `known` if a limit runs out.
    pub fn new(known: S, assumed: S) -> Self {
        Self { assumed: assumed.meet(&known), known }
    }

    /// A fact about which nothing more can be learnt. It is never updated.
    pub fn fixed(known: S) -> Self {
        Self { assumed: known.clone(), known }
    }

    /// The state from which solving starts.
    pub fn assumed(&self) -> &S {
        &self.assumed
    }
}

/// A kind of fact about programs of type `P`.
///
/// Attributes are told apart by their Rust type, so data that borrows belongs in the program. The
/// [module documentation](super) has an example.
pub trait Attribute<P: Program>: Send + Sync + 'static {
    /// The name in statistics, logs and explanations.
    const NAME: &'static str;

    /// The sweeps in which the attribute is solved.
    const DIRECTION: Direction = Direction::BottomUp;

    /// What each fact is about.
    type Key: Key<P>;

    /// What each fact says.
    type State: Lattice;

    /// Declares the attributes that [`Attribute::update`] reads, so that they are solved too.
    ///
    /// One that nothing adds to the solver reads as [`Lattice::worst`]. [`Requirements`] has an example.
    fn requires(&self, _needs: &mut Requirements<P>) {}

    /// How explanations call one of the facts.
    fn label(key: Self::Key) -> String {
        key.label(Self::NAME)
    }

    /// The bounds of a fact, from the program alone.
    fn initial(&self, program: &P, key: Self::Key) -> Bounds<Self::State>;

    /// The best state that holds if everything read through `cx` holds.
    ///
    /// The engine keeps the result within the bounds, and calls again when something that was read changes. So a fact
    /// that reads only finished components is updated exactly once. A later sweep may start the fact afresh, and keeps
    /// what both sweeps proved.
    ///
    /// Weaker inputs must not give a better result. The fact never improves on an earlier one, and a debug build
    /// reports the attempt: see [`Solution::non_monotone_facts`](super::Solution::non_monotone_facts).
    fn update(&self, cx: &Context<'_, P>, key: Self::Key) -> Self::State;
}
