//! What all functions of one compilation share.

use attributor_ir::{GlobalId, IdVec, Module};

use crate::Options;
use crate::emit::Sections;
use crate::interface::{self, Interface};
use crate::lower::Shapes;
use crate::mir::Runtime;
use crate::target::Target;

pub struct Unit<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub target: &'a Target,
    pub sections: Sections,
    pub shapes: Shapes,
    pub interfaces: IdVec<GlobalId, Interface>,
    /// Whether the module leaves the division helpers to the run-time library.
    pub trusts_helpers: bool,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, target: &'a Target, options: &'a Options) -> Self {
        let (sections, interfaces) =
            rayon::join(|| Sections::plan(module, target, options), || interface::of_all(module, target, options));
        let helpers = [Runtime::Idiv, Runtime::Uidiv, Runtime::Idivmod, Runtime::Uidivmod].map(Runtime::name);
        let is_helper = |global: GlobalId| helpers.iter().any(|name| name.as_bytes() == module[global].name.as_bytes());
        let trusts_helpers = !module.globals().any(is_helper);
        Unit { module, options, target, sections, shapes: Shapes::new(module), interfaces, trusts_helpers }
    }
}
