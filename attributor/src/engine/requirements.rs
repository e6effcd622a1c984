//! Which attributes are solved together, and in which order a round updates them.

use std::any::TypeId;

use rustc_hash::FxHashSet;

use super::rule::Rule;
use super::{Attribute, Program};

/// The attributes to solve, each with those that it reads.
///
/// ```
/// use attributor::engine::{Attribute, Bounds, Context, Options, Program, Requirements, Solver, Unit};
///
/// /// One unit, which calls itself.
/// struct Spin;
///
/// impl Program for Spin {
///     fn unit_count(&self) -> usize {
///         1
///     }
///
///     fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
///         [unit].into_iter()
///     }
/// }
///
/// struct Quiet;
///
/// impl Attribute<Spin> for Quiet {
///     const NAME: &'static str = "quiet";
///     type Key = Unit;
///     type State = bool;
///
///     fn initial(&self, _: &Spin, _: Unit) -> Bounds<bool> {
///         Bounds::fixed(true)
///     }
///
///     fn update(&self, _: &Context<'_, Spin>, _: Unit) -> bool {
///         true
///     }
/// }
///
/// struct CallsQuietly;
///
/// impl Attribute<Spin> for CallsQuietly {
///     const NAME: &'static str = "calls-quietly";
///     type Key = Unit;
///     type State = bool;
///
///     fn requires(&self, needs: &mut Requirements<Spin>) {
///         needs.add(Quiet);
///     }
///
///     fn initial(&self, _: &Spin, _: Unit) -> Bounds<bool> {
///         Bounds::new(false, true)
///     }
///
///     fn update(&self, cx: &Context<'_, Spin>, unit: Unit) -> bool {
///         cx.program().callees(unit).all(|callee| cx.get::<Quiet>(callee))
///     }
/// }
///
/// let solution = Solver::new(&Spin, Options::default()).with(CallsQuietly).solve();
/// assert!(solution.get::<CallsQuietly>(Unit::new(0)));
/// ```
pub struct Requirements<P> {
    added: Vec<Added<P>>,
    /// Those added, and those whose own requirements are being asked for.
    seen: FxHashSet<TypeId>,
    /// What the innermost of the latter has named so far.
    named: Vec<TypeId>,
}

struct Added<P> {
    rule: Box<dyn Rule<P>>,
    reads: Vec<TypeId>,
}

impl<P: Program> Requirements<P> {
    pub(super) fn new() -> Self {
        Self { added: Vec::new(), seen: FxHashSet::default(), named: Vec::new() }
    }

    /// Has `attribute` and all that it requires solved, unless one of its type is there already. Cycles do no harm.
    pub fn add<A: Attribute<P>>(&mut self, attribute: A) {
        self.benefits_from::<A>();
        if self.seen.insert(TypeId::of::<A>()) {
            let outer = std::mem::take(&mut self.named);
            attribute.requires(self);
            let reads = std::mem::replace(&mut self.named, outer);
            self.added.push(Added { rule: Box::new(attribute), reads });
        }
    }

    /// Names an attribute that is read but can be done without. If it is solved, each round updates it first.
    pub fn benefits_from<A: Attribute<P>>(&mut self) {
        self.named.push(TypeId::of::<A>());
    }

    /// The rules, each after those that it reads as far as cycles allow, and otherwise in the order of adding.
    pub(super) fn into_rules(self) -> Vec<Box<dyn Rule<P>>> {
        let all: Vec<_> = self.added.iter().map(|added| added.rule.attribute()).collect();
        let (mut waiting, mut rules) = (self.added, Vec::new());
        all.into_iter().for_each(|attribute| schedule(attribute, &mut waiting, &mut rules));
        rules
    }
}

fn schedule<P>(attribute: TypeId, waiting: &mut Vec<Added<P>>, rules: &mut Vec<Box<dyn Rule<P>>>) {
    let Some(index) = waiting.iter().position(|added| added.rule.attribute() == attribute) else { return };
    let Added { rule, reads } = waiting.swap_remove(index);
    reads.into_iter().for_each(|read| schedule(read, waiting, rules));
    rules.push(rule);
}
