//! Runs inference.

use attributor_ir::Module;

use crate::engine::Solver;
use crate::program::Ir;
use crate::{Config, Facts};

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
///
/// [`Live`](crate::attributes::Live) has an example.
pub fn infer_with<'m>(
    module: &'m Module,
    config: &Config,
    add: impl for<'p> FnOnce(Solver<'p, Ir<'m>>) -> Solver<'p, Ir<'m>>,
) -> Facts<'m> {
    Facts::solve(Ir::new(module, &config.settings()), config.plan(), add)
}
