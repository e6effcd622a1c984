//! The result of inference, and the interface through which each family of facts is written out and explained.
//!
//! Nothing here knows a particular attribute. Each adds its own queries to [`Facts`], in its own file.

mod explanation;
mod fact;
mod inference;

use std::sync::Arc;

pub use explanation::{Explanation, Link, Premise};
pub use fact::Fact;
pub use inference::{Inference, Manifest, PositionKind, Subject};

use crate::engine::{Attribute, Options, Solution, Solver};
use crate::program::Ir;

/// What is known about a module's functions: what was written, and what was inferred.
///
/// Each query takes any global, and gives the answer that claims nothing for one that is no function.
///
/// ```
/// use attributor::program::Param;
/// use attributor_ir::{AttrPosition, Captures, ModRef, Module};
///
/// let module = Module::parse(
///     "define i32 @low_byte(ptr %p) { %word = load i32, ptr %p, align 4  %byte = and i32 %word, 255  ret i32 %byte }",
/// )?;
/// let (facts, f) = (attributor::infer(&module, &Default::default()), module.global_named("low_byte").unwrap());
/// assert!(facts.is_nounwind(f) && facts.is_norecurse(f) && facts.is_nosync(f) && facts.is_nofree(f));
/// assert!(facts.will_return(f) && !facts.is_noreturn(f));
/// assert_eq!(facts.memory(f).to_string(), "memory(argmem: read)");
/// assert_eq!(facts.range(f, AttrPosition::Return).map(|range| range.start..range.end), Some(0..256));
///
/// let (p, at_p) = (Param::new(f, 0), AttrPosition::Param(0));
/// assert_eq!((facts.captures(p), facts.access(p), facts.is_never_freed(p)), (Captures::NONE, ModRef::READ, true));
/// assert!(facts.is_nonnull(f, at_p) && facts.is_noundef(f, at_p) && !facts.is_noalias(f, at_p));
/// assert_eq!((facts.align(f, at_p).bytes(), facts.dereferenceable(f, at_p)), (4, 4));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct Facts<'m> {
    pub(crate) ir: Ir<'m>,
    pub(crate) solution: Solution<Ir<'m>>,
    pub(crate) plan: Plan,
}

/// What is inferred, and under which limits.
pub(crate) struct Plan {
    pub options: Options,
    /// Every built-in one in the order of its kind, then the user's.
    pub inferences: Vec<Planned>,
    /// For each [`PositionKind`], the indices of those that write there, in the order in which reports list them.
    pub writers: [Vec<usize>; 3],
}

pub(crate) struct Planned {
    pub inference: Arc<dyn Inference>,
    /// One that is switched off still answers questions.
    pub is_selected: bool,
}

impl Plan {
    pub fn solver<'p, 'm>(&self, ir: &'p Ir<'m>) -> Solver<'p, Ir<'m>> {
        let selected = self.inferences.iter().filter(|planned| planned.is_selected);
        Solver::new(ir, self.options).with_all(|needs| selected.for_each(|planned| planned.inference.solve(needs)))
    }
}

impl<'m> Facts<'m> {
    pub(crate) fn solve(
        mut ir: Ir<'m>,
        plan: Plan,
        add: impl for<'p> FnOnce(Solver<'p, Ir<'m>>) -> Solver<'p, Ir<'m>>,
    ) -> Self {
        let solution = add(plan.solver(&ir)).solve();
        ir.drop_indexes();
        Self { ir, solution, plan }
    }

    /// The state of a fact of any attribute, built in or added. One that was not solved claims nothing.
    #[inline]
    pub fn get<A: Attribute<Ir<'m>>>(&self, key: A::Key) -> A::State {
        self.solution.get::<A>(key)
    }

    /// The module as the attributes saw it.
    pub fn program(&self) -> &Ir<'m> {
        &self.ir
    }

    /// The engine's statistics, components and provenance.
    pub fn solution(&self) -> &Solution<Ir<'m>> {
        &self.solution
    }
}
