//! The states that facts range over.

use std::fmt;

/// States ordered by how much they claim. A *weaker* state claims less, and is the safer answer.
///
/// States are cloned on each read, so a large one should sit behind an `Arc`.
///
/// ```
/// use attributor::engine::{Lattice, check_laws};
///
/// /// At most this many.
/// #[derive(Clone, Debug, PartialEq)]
/// struct AtMost(u8);
///
/// impl Lattice for AtMost {
///     fn worst() -> Self {
///         Self(u8::MAX)
///     }
///
///     fn join(&self, other: &Self) -> Self {
///         Self(self.0.max(other.0))
///     }
///
///     fn meet(&self, other: &Self) -> Self {
///         Self(self.0.min(other.0))
///     }
/// }
///
/// assert!(AtMost(1).implies(&AtMost(2)));
/// check_laws(&[AtMost(0), AtMost(1), AtMost(7)])?;
/// # Ok::<(), attributor::engine::BrokenLaw>(())
/// ```
pub trait Lattice: Clone + PartialEq + fmt::Debug + Send + Sync + 'static {
    /// The state that claims nothing.
    fn worst() -> Self;

    /// What holds if either state does: the strongest state that both imply.
    #[must_use]
    fn join(&self, other: &Self) -> Self;

    /// What holds if both states do: the weakest state that implies both.
    #[must_use]
    fn meet(&self, other: &Self) -> Self;

    /// Whether this state claims at least as much as `other`.
    fn implies(&self, other: &Self) -> bool {
        self.join(other) == *other
    }
}

/// A property that holds (`true`) or is not known to.
impl Lattice for bool {
    fn worst() -> Self {
        false
    }

    fn join(&self, other: &Self) -> Self {
        *self && *other
    }

    fn meet(&self, other: &Self) -> Self {
        *self || *other
    }
}

/// Up to 64 things that may happen, one bit each. The set only grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MaySet(pub u64);

impl Lattice for MaySet {
    fn worst() -> Self {
        Self(u64::MAX)
    }

    fn join(&self, other: &Self) -> Self {
        Self(self.0 | other.0)
    }

    fn meet(&self, other: &Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A lattice law, and the states that break it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BrokenLaw {
    law: &'static str,
    states: String,
}

impl fmt::Display for BrokenLaw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}` fails for {}", self.law, self.states)
    }
}

impl std::error::Error for BrokenLaw {}

/// Checks the laws that the engine relies on, for every triple of `samples`.
///
/// ```
/// use attributor::engine::{MaySet, check_laws};
///
/// check_laws(&[MaySet(0), MaySet(0b011), MaySet(0b110)]).unwrap();
/// ```
pub fn check_laws<S: Lattice>(samples: &[S]) -> Result<(), BrokenLaw> {
    let pairs = || samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b)));
    pairs().try_for_each(|(a, b)| samples.iter().try_for_each(|c| check_triple(a, b, c)))
}

fn check_triple<S: Lattice>(a: &S, b: &S, c: &S) -> Result<(), BrokenLaw> {
    let laws = [
        ("join is idempotent", a.join(a) == *a),
        ("meet is idempotent", a.meet(a) == *a),
        ("join is commutative", a.join(b) == b.join(a)),
        ("meet is commutative", a.meet(b) == b.meet(a)),
        ("join is associative", a.join(b).join(c) == a.join(&b.join(c))),
        ("meet is associative", a.meet(b).meet(c) == a.meet(&b.meet(c))),
        ("join absorbs meet", a.join(&a.meet(b)) == *a),
        ("meet absorbs join", a.meet(&a.join(b)) == *a),
        ("every state implies the worst", a.join(&S::worst()) == S::worst()),
        ("implies agrees with join", a.implies(b) == (a.join(b) == *b)),
    ];
    match laws.into_iter().find(|(_, holds)| !holds) {
        Some((law, _)) => Err(BrokenLaw { law, states: format!("{a:?}, {b:?}, {c:?}") }),
        None => Ok(()),
    }
}
