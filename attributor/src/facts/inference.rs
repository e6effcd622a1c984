//! What turns solved attributes into something that users can select, ask about and find in the written module.

use attributor_ir::{AttrPosition, AttrSet, GlobalId, TypeId};

use super::{Explanation, Fact, Facts};
use crate::engine::Requirements;
use crate::program::{Ir, Param};

/// A family of facts as users meet it: its name, its positions, how it is written and how it is explained.
///
/// Each built-in [`Kind`](crate::Kind) is one, and [`Config::with`](crate::Config::with) adds yours. Every
/// [`Property`](crate::attributes::Property) is one already. `examples/taint.rs` shows both.
pub trait Inference: Send + Sync + 'static {
    /// Its name, such as `nounwind`.
    fn name(&self) -> &'static str;

    /// Where on a function it says something.
    fn positions(&self) -> &'static [PositionKind];

    /// Whether it says anything about a parameter or result of type `ty`, which is not `void`.
    fn fits(&self, _ir: &Ir<'_>, _ty: TypeId) -> bool {
        true
    }

    /// The words by which a [`Question`](crate::Question) asks about it.
    fn words(&self) -> Vec<&'static str> {
        vec![self.name()]
    }

    /// Adds the attributes that find its facts.
    fn solve(&self, needs: &mut Requirements<Ir<'_>>);

    /// What to write on a definition, if anything. What the text already says is left out afterwards.
    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest>;

    /// The answer to the question `word`. [`Facts::explanation`] gives most of it.
    fn explain(&self, subject: Subject<'_, '_>, word: &str) -> Explanation;
}

/// An [`AttrPosition`] without the parameter's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PositionKind {
    /// The function itself.
    Function,
    /// Its result.
    Return,
    /// Each of its parameters.
    Param,
}

impl From<AttrPosition> for PositionKind {
    #[inline]
    fn from(position: AttrPosition) -> Self {
        match position {
            AttrPosition::Function => Self::Function,
            AttrPosition::Return => Self::Return,
            AttrPosition::Param(_) => Self::Param,
        }
    }
}

/// What an [`Inference`] writes at one position.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Manifest {
    /// One of LLVM's attributes.
    Fact(Fact),
    /// The string attribute `"attributor-NAME"` with this value, which may be empty. LLVM keeps it, and ignores it.
    String(String),
}

/// One position of one function, with all that was inferred.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Subject<'f, 'm> {
    /// What was inferred.
    pub facts: &'f Facts<'m>,
    /// The function.
    pub function: GlobalId,
    /// Where on it.
    pub position: AttrPosition,
}

impl<'m> Subject<'_, 'm> {
    /// The parameter that it is.
    #[inline]
    pub fn param(self) -> Option<Param> {
        match self.position {
            AttrPosition::Param(index) => Some(Param::new(self.function, index)),
            AttrPosition::Function | AttrPosition::Return => None,
        }
    }

    /// The attributes that the text has there.
    #[inline]
    pub fn written(self) -> &'m AttrSet {
        self.facts.ir.written(self.function, self.position)
    }

    /// The type of the parameter or result; `void` where there is none.
    #[inline]
    pub fn ty(self) -> TypeId {
        let ir = &self.facts.ir;
        match self.position {
            AttrPosition::Param(index) => *ir.param_types(self.function).get(index as usize).unwrap_or(&TypeId::VOID),
            AttrPosition::Return => ir.result_type(self.function),
            AttrPosition::Function => TypeId::VOID,
        }
    }

    /// A test for whether an inference that has this kind of position also accepts the type here.
    #[inline]
    pub(crate) fn fits(self) -> impl Fn(&dyn Inference) -> bool {
        let (is_function, ty) = (self.position == AttrPosition::Function, self.ty());
        move |inference| is_function || ty != TypeId::VOID && inference.fits(&self.facts.ir, ty)
    }
}

impl<'m> Facts<'m> {
    #[inline]
    pub(crate) fn subject(&self, function: GlobalId, position: AttrPosition) -> Subject<'_, 'm> {
        Subject { facts: self, function, position }
    }

    /// The function itself, its result, then each parameter. A global that is no function has none.
    pub(crate) fn subjects(&self, function: GlobalId) -> impl Iterator<Item = Subject<'_, 'm>> {
        let own = self.ir.module()[function].as_function().map(|_| [AttrPosition::Function, AttrPosition::Return]);
        let params = self.ir.params(function).map(Param::position);
        own.into_iter().flatten().chain(params).map(move |position| self.subject(function, position))
    }
}
