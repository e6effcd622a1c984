//! What all functions of one compilation share.

use attributor_ir::{GlobalId, IdVec, Module};

use crate::Options;
use crate::emit::Sections;
use crate::interface::{self, Interface};
use crate::lower::Shapes;
use crate::target::Target;

pub struct Unit<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub target: &'a Target,
    pub sections: Sections,
    pub shapes: Shapes,
    pub interfaces: IdVec<GlobalId, Interface>,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, target: &'a Target, options: &'a Options) -> Self {
        let (sections, interfaces) =
            rayon::join(|| Sections::plan(module, target, options), || interface::of_all(module, target, options));
        Unit { module, options, target, sections, shapes: Shapes::new(module), interfaces }
    }
}
