//! Runs inference, and answers questions about the result.

use attributor_ir::{Attr, AttrPosition, GlobalId, InstId, Module};

use crate::Config;
use crate::attributes::{self, Liveness, NoRecurse, NoRecurseFromCallers, NoReturn, NoUnwind, ReturnedValues};
use crate::engine::{Attribute, Solution, Solver};
use crate::program::Ir;

/// Infers facts about `module`, in the caller's rayon pool. The module is not changed.
///
/// ```
/// use attributor::{Config, infer};
/// use attributor_ir::Module;
///
/// let module = Module::parse("define i32 @second(i32 %a, i32 %b) { ret i32 %b }")?;
/// let second = module.global_named("second").unwrap();
/// let facts = infer(&module, &Config::default());
/// assert!(facts.is_nounwind(second));
/// assert_eq!(facts.returned_argument(second), Some(1));
///
/// let mut text = Vec::new();
/// module.write(&facts.edits(), &mut text)?;
/// assert!(String::from_utf8(text)?.contains("i32 returned %b"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn infer<'m>(module: &'m Module, config: &Config) -> Facts<'m> {
    infer_with(module, config, |solver| solver)
}

/// Like [`infer`], together with the attributes that `add` gives the solver. [`Facts::get`] reads their facts.
pub fn infer_with<'m>(
    module: &'m Module,
    config: &Config,
    add: impl for<'p> FnOnce(Solver<'p, Ir<'m>>) -> Solver<'p, Ir<'m>>,
) -> Facts<'m> {
    let ir = Ir::new(module, config);
    let solution = add(attributes::solver(&ir)).solve();
    Facts { ir, solution }
}

/// What is known about a module's functions: what was written, and what was inferred.
///
/// Each query takes any global, and gives the answer that claims nothing for one that is no function.
pub struct Facts<'m> {
    pub(crate) ir: Ir<'m>,
    pub(crate) solution: Solution<Ir<'m>>,
}

impl<'m> Facts<'m> {
    /// Whether `function` never unwinds.
    pub fn is_nounwind(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoUnwind) || self.get::<NoUnwind>(function)
    }

    /// Whether `function` never returns normally.
    pub fn is_noreturn(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoReturn) || self.get::<NoReturn>(function)
    }

    /// Whether `function` is never part of a cycle of calls.
    pub fn is_norecurse(&self, function: GlobalId) -> bool {
        self.promises(function, Attr::NoRecurse)
            || self.get::<NoRecurse>(function)
            || self.get::<NoRecurseFromCallers>(function)
    }

    /// The index of the argument that `function` always returns. It has the type of the result.
    pub fn returned_argument(&self, function: GlobalId) -> Option<u32> {
        let inferred = || self.get::<ReturnedValues>(function).only_argument(&self.ir, function);
        self.ir.promised_returned(function).or_else(inferred)
    }

    /// Whether the instruction `inst` of `function` may run.
    pub fn is_live(&self, function: GlobalId, inst: InstId) -> bool {
        !self.get::<Liveness>(function).contains(inst)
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

    fn promises(&self, function: GlobalId, attr: Attr) -> bool {
        self.ir.promised(function, AttrPosition::Function).has(attr)
    }
}
