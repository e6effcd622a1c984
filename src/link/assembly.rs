//! The names that a module's own assembly defines.

use std::collections::HashSet;

use anyhow::Result;
use attributor_arm::Options;
use attributor_ir::{AsmDefinition, Linkage, Module};
use object::{Object, ObjectSymbol};

use super::symbols::{self, Name, Role, Symbol};
use crate::compile::located;

#[derive(Default)]
pub struct AssemblyDefinitions {
    pub public: Vec<Symbol>,
    pub local: Vec<Name>,
}

impl AssemblyDefinitions {
    pub fn of(module: &Module, options: &Options) -> Result<Self> {
        let text = String::from_utf8_lossy(module.asm());
        let needs_assembler = [".macro", ".irp", ".include", ".if"].iter().any(|directive| text.contains(directive));
        if needs_assembler { Self::of_object(module, options) } else { Ok(Self::of_text(module)) }
    }

    /// Compiles the module by itself, to see what its object has beside the globals.
    fn of_object(module: &Module, options: &Options) -> Result<Self> {
        let bytes = attributor_arm::compile(module, options).map_err(|error| located(module, error))?;
        let globals = module.globals().map(|id| &module[id]).filter(|global| global.is_defined_here());
        let in_ir: HashSet<_> = globals.map(symbols::name_of).collect();
        let mut public = symbols::of_object(&bytes)?;
        public.retain(|symbol| symbol.is_definition() && !in_ir.contains(&*symbol.name));
        let object = object::File::parse(&*bytes)?;
        let local = object.symbols().filter(ObjectSymbol::is_local).filter_map(|symbol| symbol.name_bytes().ok());
        Ok(Self { public, local: local.filter(|name| !in_ir.contains(name)).map(Name::from).collect() })
    }

    fn of_text(module: &Module) -> Self {
        let mut all = Self::default();
        for AsmDefinition { name, linkage, .. } in module.assembly_definitions() {
            match linkage {
                Linkage::Weak => all.public.push(Symbol::code(&name, Role::Weak)),
                Linkage::External => all.public.push(Symbol::code(&name, Role::Strong)),
                _ => all.local.push(name.as_bytes().into()),
            }
        }
        all
    }
}
