//! What can be asked about a function.

use std::fmt;
use std::str::FromStr;

use attributor_ir::{AttrPosition, GlobalId, TypeId};

use crate::Facts;

/// Declares [`Claim`] with the word for each variant.
macro_rules! claims {
    ($($variant:ident = $word:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Claim {
            $($variant,)*
        }

        const CLAIMS: &[(Claim, &str)] = &[$((Claim::$variant, $word)),*];
    };
}

claims! {
    NoUnwind = "nounwind",
    NoReturn = "noreturn",
    NoRecurse = "norecurse",
    NoSync = "nosync",
    NoFree = "nofree",
    WillReturn = "willreturn",
    Memory = "memory",
    ArgMemOnly = "argmemonly",
    ReadNone = "readnone",
    ReadOnly = "readonly",
    WriteOnly = "writeonly",
    Returned = "returned",
    NoCapture = "nocapture",
    Captures = "captures",
    NoAlias = "noalias",
    NonNull = "nonnull",
    NoUndef = "noundef",
    Align = "align",
    Dereferenceable = "dereferenceable",
    Range = "range",
}

impl Claim {
    fn fits(self, position: AttrPosition) -> bool {
        use Claim::*;
        match self {
            NoUnwind | NoReturn | NoRecurse | NoSync | WillReturn | Memory | ArgMemOnly => {
                position == AttrPosition::Function
            }
            NoFree | ReadNone | ReadOnly | WriteOnly => position != AttrPosition::Return,
            Returned | NoCapture | Captures => matches!(position, AttrPosition::Param(_)),
            NoAlias | NonNull | NoUndef | Align | Dereferenceable | Range => position != AttrPosition::Function,
        }
    }
}

/// A fact that a function may have, written `nounwind`, `arg0:returned` or `ret:nonnull`.
///
/// ```
/// let question: attributor::Question = "arg1:nonnull".parse()?;
/// assert_eq!(question.to_string(), "arg1:nonnull");
/// assert!("ret:nounwind".parse::<attributor::Question>().is_err());
/// # Ok::<(), attributor::UnknownQuestion>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    pub(super) position: AttrPosition,
    pub(super) claim: Claim,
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

impl FromStr for Question {
    type Err = UnknownQuestion;

    fn from_str(text: &str) -> Result<Self, UnknownQuestion> {
        let (place, word) = text.split_once(':').unwrap_or(("fn", text));
        let position = match place {
            "fn" => Some(AttrPosition::Function),
            "ret" => Some(AttrPosition::Return),
            _ => place.strip_prefix("arg").and_then(|index| index.parse().ok()).map(AttrPosition::Param),
        };
        let claim = CLAIMS.iter().find(|&&(_, listed)| listed == word).map(|&(claim, _)| claim);
        let question = position.zip(claim).filter(|&(position, claim)| claim.fits(position));
        question.map(|(position, claim)| Self { position, claim }).ok_or_else(|| UnknownQuestion(text.into()))
    }
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&label(self.position, CLAIMS[self.claim as usize].1))
    }
}

pub(super) fn label(position: AttrPosition, word: &str) -> String {
    match position {
        AttrPosition::Function => word.into(),
        AttrPosition::Return => format!("ret:{word}"),
        AttrPosition::Param(index) => format!("arg{index}:{word}"),
    }
}

impl Facts<'_> {
    /// Every question that fits the signature of `function`.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("declare void @f(ptr)")?;
    /// let questions = attributor::infer(&module, &Default::default()).questions(module.global_named("f").unwrap());
    /// assert!(questions.contains(&"arg0:nonnull".parse()?) && !questions.contains(&"ret:nonnull".parse()?));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn questions(&self, function: GlobalId) -> Vec<Question> {
        let params = self.ir.params(function).map(|param| param.position());
        let positions = [AttrPosition::Function, AttrPosition::Return].into_iter().chain(params);
        let all = positions.flat_map(|position| CLAIMS.iter().map(move |&(claim, _)| Question { position, claim }));
        all.filter(|&question| self.can_ask(function, question)).collect()
    }

    pub(super) fn can_ask(&self, function: GlobalId, Question { position, claim }: Question) -> bool {
        let ty = self.type_at(function, position);
        self.ir.module()[function].as_function().is_some()
            && claim.fits(position)
            && match claim {
                _ if position == AttrPosition::Function => true,
                Claim::Returned | Claim::NoUndef => ty != TypeId::VOID,
                Claim::Range => self.ir.int_width(ty).is_some(),
                _ => self.ir.is_pointer(ty),
            }
    }
}
