//! What can be asked about a function, and which inference answers it.

use std::fmt;
use std::str::FromStr;

use attributor_ir::{AttrPosition, GlobalId};

use crate::program::label;
use crate::{Explanation, Facts, Inference, Kind, Link, Subject};

/// A fact that a function may have, written `nounwind`, `arg0:returned` or `ret:nonnull`.
///
/// Parsing knows the built-in facts. [`Facts::question`] knows those of your own too.
///
/// ```
/// let question: attributor::Question = "arg1:nonnull".parse()?;
/// assert_eq!(question.to_string(), "arg1:nonnull");
/// assert!("ret:nounwind".parse::<attributor::Question>().is_err());
/// # Ok::<(), attributor::UnknownQuestion>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    position: AttrPosition,
    word: &'static str,
}

/// The error for text that names no [`Question`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownQuestion(String);

impl fmt::Display for UnknownQuestion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "there is no fact `{}`", self.0)
    }
}

impl std::error::Error for UnknownQuestion {}

impl Question {
    /// The question that `text` puts to `inference`, if it is one.
    fn to(inference: &dyn Inference, text: &str) -> Option<Self> {
        let (prefix, word) = text.split_once(':').unwrap_or(("fn", text));
        let position = match prefix {
            "fn" => AttrPosition::Function,
            "ret" => AttrPosition::Return,
            _ => AttrPosition::Param(prefix.strip_prefix("arg")?.parse().ok()?),
        };
        let word = inference.words().into_iter().find(|&known| known == word)?;
        inference.positions().contains(&position.into()).then_some(Self { position, word })
    }
}

impl FromStr for Question {
    type Err = UnknownQuestion;

    fn from_str(text: &str) -> Result<Self, UnknownQuestion> {
        let question = Kind::ALL.iter().find_map(|kind| Self::to(&*kind.inference(), text));
        question.ok_or_else(|| UnknownQuestion(text.into()))
    }
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&label(self.position, self.word))
    }
}

impl Facts<'_> {
    /// The question that `text` names, about a built-in fact or one added by [`Config::with`](crate::Config::with).
    pub fn question(&self, text: &str) -> Result<Question, UnknownQuestion> {
        let question = self.plan.inferences.iter().find_map(|planned| Question::to(&*planned.inference, text));
        question.ok_or_else(|| UnknownQuestion(text.into()))
    }

    /// Every question that fits the signature of `function`.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("declare void @f(ptr)")?;
    /// let questions = attributor::infer(&module, &Default::default()).questions(module.global_named("f").unwrap());
    /// assert!(questions.contains(&"arg0:nonnull".parse()?) && !questions.contains(&"ret:nonnull".parse()?));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn questions(&self, function: GlobalId) -> Vec<Question> {
        let mut questions = Vec::new();
        for subject @ Subject { position, .. } in self.subjects(function) {
            let words = self.inferences_about(subject).flat_map(Inference::words);
            questions.extend(words.map(|word| Question { position, word }));
        }
        questions
    }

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
        let subject = self.subjects(function).find(|subject| subject.position == question.position)?;
        let inference = self.inferences_about(subject).find(|each| each.words().contains(&question.word))?;
        let mut explanation = inference.explain(subject, question.word).tidied();
        if !explanation.holds && explanation.obstacles.is_empty() {
            let cause = Some("never has such a value, or only poison, and no attribute says that".into());
            explanation.obstacles.push(vec![Link { function, fact: question.to_string(), site: None, cause }]);
        }
        Some(explanation)
    }

    fn inferences_about(&self, subject: Subject<'_, '_>) -> impl Iterator<Item = &dyn Inference> {
        let (position, fits) = (subject.position.into(), subject.fits());
        let all = self.plan.inferences.iter().map(|planned| &*planned.inference);
        all.filter(move |&inference| inference.positions().contains(&position) && fits(inference))
    }
}
