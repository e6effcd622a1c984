//! A module's own assembly: the names that it defines, and the state that it starts in.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use attributor_arm::Options;
use attributor_ir::Module;
use object::{Object, ObjectSymbol};

use super::symbols::{self, Name, Role, Symbol};
use crate::compile::located;

/// Undoes the choice of section and instruction set that the assembly of an earlier file may have left.
pub fn starting_afresh(module: Module) -> Module {
    match module.triple() {
        _ if module.asm().trim_ascii().is_empty() => module,
        Some(triple) if triple.starts_with("thumb") => module.starting_asm_with(".text\n.syntax unified\n.thumb\n"),
        Some(triple) if triple.starts_with("arm") => module.starting_asm_with(".text\n.syntax unified\n.arm\n"),
        _ => module.starting_asm_with(".text\n"),
    }
}

#[derive(Default)]
pub struct AssemblyDefinitions {
    pub public: Vec<Symbol>,
    pub local: Vec<Name>,
}

impl AssemblyDefinitions {
    pub fn of(module: &Module, options: &Options) -> Result<Self> {
        let text = String::from_utf8_lossy(module.asm());
        let needs_assembler = [".macro", ".irp", ".include", ".if"].iter().any(|directive| text.contains(directive));
        if needs_assembler { Self::of_object(module, options) } else { Ok(Self::of_text(&text)) }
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

    fn of_text(text: &str) -> Self {
        let (mut public, mut weak, mut defined) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut pieces = text.split("/*");
        let start = pieces.next();
        let code = start.into_iter().chain(pieces.map(|piece| piece.split_once("*/").map_or(piece, |(_, code)| code)));
        let lines = code.flat_map(str::lines).filter_map(|line| line.split('@').next()?.split("//").next());
        for mut statement in lines.flat_map(|line| line.split(';')).map(str::trim) {
            let is_label = |(label, _): &(&str, &str)| !label.trim_end().contains([' ', '\t']);
            while let Some((label, rest)) = statement.split_once(':').filter(is_label) {
                defined.insert(label.trim_end().trim_matches('"'));
                statement = rest.trim_start();
            }
            let mut words = statement.split([' ', '\t', ',', '"', '=']).filter(|word| !word.is_empty());
            match words.next() {
                Some(".globl" | ".global") => public.extend(words),
                Some(".weak") => weak.extend(words),
                Some(".set" | ".equ" | ".equiv" | ".thumb_set") => defined.extend(words.next()),
                Some(name) if statement.split_once('=').is_some_and(|(left, _)| left.trim_end() == name) => {
                    defined.insert(name);
                }
                _ => {}
            }
        }
        let mut all = Self::default();
        for name in defined {
            match (weak.contains(name), public.contains(name)) {
                (true, _) => all.public.push(Symbol::code(name, Role::Weak)),
                (false, true) => all.public.push(Symbol::code(name, Role::Strong)),
                (false, false) => all.local.push(name.into()),
            }
        }
        all
    }
}
