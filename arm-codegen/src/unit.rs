//! What all functions of one compilation share.

use attributor_ir::{GlobalId, IdVec, Module};

use crate::emit::Sections;
use crate::interface::{self, Interface};
use crate::lower::Shapes;
use crate::mir::Runtime;
use crate::requests::Requests;
use crate::target::Target;
use crate::{Error, Options};

pub struct Unit<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub target: &'a Target,
    pub requests: Requests,
    pub sections: Sections,
    /// The run-time helpers that the program defines itself.
    pub own_helpers: Vec<Runtime>,
    pub shapes: Shapes,
    pub interfaces: IdVec<GlobalId, Interface>,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, target: &'a Target, options: &'a Options) -> Result<Self, Error> {
        let requests = Requests::check(module, options)?;
        let (sections, interfaces) =
            rayon::join(|| Sections::plan(module, target, options), || interface::of_all(module, target, options));
        let own_helpers = Runtime::all().filter(|helper| helper.definition_in(module).is_some()).collect();
        Ok(Unit { module, options, target, requests, sections, own_helpers, shapes: Shapes::new(module), interfaces })
    }
}
