//! Says why a fact holds or does not, in a module's terms rather than the engine's.

use attributor_ir::{GlobalId, Id, InstId};

use super::{Fact, Facts};
use crate::engine::{Attribute, Cause, Direction, FactInfo, Lattice, Step};
use crate::program::Ir;

/// The answer to a [`Question`](crate::Question).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// Whether the fact holds. For `align`, `memory` and the like: whether anything at all is known.
    pub holds: bool,
    /// For `align`, `memory` and the like: what is known.
    pub amount: Option<Fact>,
    /// Whether it follows from the function's written attributes, or from the table of library functions.
    pub is_promised: bool,
    /// If it was inferred, the facts that it rests on.
    pub premises: Vec<Premise>,
    /// For each way of proving it, or of proving more: the chain from the function to what is in the way.
    pub obstacles: Vec<Vec<Link>>,
}

impl Explanation {
    /// This way of proving a fact, together with another.
    #[must_use]
    pub fn or(mut self, other: Self) -> Self {
        self.holds |= other.holds;
        self.is_promised |= other.is_promised;
        self.premises.extend(other.premises);
        self.obstacles.extend(other.obstacles);
        self
    }

    /// The same reasons, for a fact that `holds` or does not.
    pub(crate) fn holding(self, holds: bool) -> Self {
        Self { holds, ..self }
    }

    /// The same reasons, for knowing this much.
    pub(crate) fn amounting_to(self, amount: Option<Fact>) -> Self {
        Self { holds: amount.is_some(), amount, ..self }
    }

    /// Without the reasons that are beside the point, and with each premise once.
    pub(crate) fn tidied(mut self) -> Self {
        self.is_promised &= self.holds;
        if !self.holds || self.is_promised {
            self.premises.clear();
        }
        if self.holds && self.amount.is_none() {
            self.obstacles.clear();
        }
        self.premises.sort_by(|first, second| (first.function, &first.fact).cmp(&(second.function, &second.fact)));
        self.premises.dedup();
        self
    }
}

/// A fact about a function that another rests on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Premise {
    /// The function.
    pub function: GlobalId,
    /// The fact, such as `arg0:nonnull`.
    pub fact: String,
}

/// One step from a fact towards what is in its way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The function that lacks a fact.
    pub function: GlobalId,
    /// The fact, such as `arg0:nonnull`.
    pub fact: String,
    /// The instruction at fault, and the function that holds it.
    pub site: Option<(GlobalId, InstId)>,
    /// A phrase about the instruction, or without one about the function. Absent if the next link is the cause.
    pub cause: Option<String>,
}

impl<'m> Facts<'m> {
    /// What one fact of any attribute rests on, and what keeps it from being better. It holds unless it is the worst.
    pub fn explanation<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> Explanation {
        let mut explanation = Explanation { holds: self.get::<A>(key) != A::State::worst(), ..Explanation::default() };
        if explanation.holds {
            explanation.is_promised = !self.solution.was_improved::<A>(key);
            let read = self.solution.rests_on::<A>(key).into_iter().filter(|fact| !fact.is_worst);
            explanation.premises = read.map(|fact| Premise { function: fact.unit.into(), fact: fact.label }).collect();
        }
        let chain = self.solution.why_not::<A>(key);
        let is_at_its_best = explanation.holds && matches!(chain[..], [Step { cause: Cause::Bounds, .. }]);
        if !is_at_its_best {
            explanation.obstacles.push(self.links(chain));
        }
        explanation
    }

    /// The chain from a fact of any attribute, such as one of your own, to what keeps it from being better.
    pub fn why_not<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> Vec<Link> {
        self.links(self.solution.why_not::<A>(key))
    }

    pub(crate) fn links(&self, steps: Vec<Step>) -> Vec<Link> {
        let link = |Step { fact, site, cause, .. }| {
            let cause = match cause {
                Cause::Next => None,
                Cause::Reason(reason) => Some(reason.into()),
                Cause::Unstated => Some("is in the way".into()),
                Cause::Bounds => Some(self.why_bounded(&fact)),
                Cause::NotSolved(name) => Some(format!("needs {name}, which was switched off")),
                Cause::Cycle => Some("needs the same of a function on its own cycle, which cannot be assumed".into()),
                Cause::Limit => Some("was given up when a limit on iterations or sweeps ran out".into()),
            };
            let site = site.map(|site| (site.unit.into(), InstId::new(site.index as usize)));
            Link { function: fact.unit.into(), fact: fact.label, site, cause }
        };
        steps.into_iter().map(link).collect()
    }

    fn why_bounded(&self, fact: &FactInfo) -> String {
        let function = fact.unit.into();
        let is_from_callers = fact.direction == Direction::TopDown;
        match self.ir.distrust(function) {
            Some(distrust) => format!("{distrust}, and its attributes promise no more"),
            None if is_from_callers && !self.ir.module()[function].linkage.is_local() => {
                "may be called from other modules".into()
            }
            None if is_from_callers && !self.ir.knows_all_callers(function) => {
                "may have callers that cannot be seen, or is never called".into()
            }
            None => "cannot have more, judging by its declaration".into(),
        }
    }
}
