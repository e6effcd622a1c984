//! Says why a fact holds or does not, in a module's terms rather than the engine's.

mod answer;
mod question;
mod within;

use attributor_ir::{AttrPosition, GlobalId, Id, InstId};

use self::question::label;
pub use self::question::{Question, UnknownQuestion};
use crate::engine::{Attribute, Cause, FactInfo, Step};
use crate::program::Ir;
use crate::{Fact, Facts};

/// The answer to a [`Question`].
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
    /// Why `function` has the fact or lacks it; nothing if the question does not fit its signature.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("declare void @g() define void @f() { call void @g() ret void }")?;
    /// let [f, g] = ["f", "g"].map(|name| module.global_named(name).unwrap());
    /// let facts = attributor::infer(&module, &Default::default());
    /// let why = facts.explain(f, "nounwind".parse()?).unwrap();
    /// assert!(!why.holds);
    /// assert_eq!(why.obstacles[0].last().unwrap().function, g);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(&self, function: GlobalId, question: Question) -> Option<Explanation> {
        self.can_ask(function, question).then(|| answer::answer(self, function, question))
    }

    /// The chain from a fact of any attribute, such as one of your own, to what keeps it from being better.
    pub fn why_not<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> Vec<Link> {
        self.links(self.solution.why_not::<A>(key))
    }

    fn links(&self, steps: Vec<Step>) -> Vec<Link> {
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
            Link { function: fact.unit.into(), fact: name_of(&fact), site, cause }
        };
        steps.into_iter().map(link).collect()
    }

    fn why_bounded(&self, fact: &FactInfo) -> String {
        let function = fact.unit.into();
        let is_from_callers = fact.attribute.starts_with("passed-") || fact.attribute.ends_with("-from-callers");
        match self.ir.distrust(function) {
            Some(distrust) => format!("{distrust}, and its attributes promise no more"),
            None if is_from_callers && !self.ir.module()[function].linkage.is_local() => {
                "may be called from other modules".into()
            }
            None if is_from_callers && !self.ir.knows_all_callers(function) => {
                "has its address taken, or is never called".into()
            }
            None => "cannot have more, judging by its declaration".into(),
        }
    }
}

/// A fact as users write it. The attributes' names say which position they are about.
fn name_of(fact: &FactInfo) -> String {
    let param = AttrPosition::Param(fact.slot as u32);
    match fact.attribute.split_once('-') {
        Some(("result", word)) => label(AttrPosition::Return, word),
        Some(("param", word)) => label(param, word),
        Some(("passed", word)) => format!("{} from its callers", label(param, word)),
        Some(("used", _)) => format!("a use of arg{} on every path", fact.slot),
        _ => fact.attribute.replace('-', " "),
    }
}
