//! The rules that relate one global to others.

use crate::text::{Result, ensure, fail};
use crate::{
    Constant, Function, Global, GlobalId, GlobalKind, Id, Linkage, Module, Operand, Type, TypeId, Value, Visibility,
    limits,
};

pub(crate) fn check_globals(module: &Module) -> Result<()> {
    module.globals.values().iter().try_for_each(|global| check_global(module, global))?;
    // Each alias is one level deeper than the deepest that it mentions, and a cycle has no depth.
    let mut depths = Depths { module, of_globals: vec![None; module.globals.len()] };
    module.globals().try_for_each(|global| depths.of_global(global, 0).map(drop))
}

fn check_global(module: &Module, global: &Global) -> Result<()> {
    let at = global.offset.0 as usize;
    let is_external = matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
    ensure!(is_external || !global.is_declaration(), at, "a declaration must be `external` or `extern_weak`");
    let has_visibility = global.visibility != Visibility::Default;
    ensure!(!has_visibility || !global.linkage.is_local(), at, "a local cannot be `hidden` or `protected`");
    match (global.linkage, &global.kind) {
        (Linkage::ExternWeak, _) => ensure!(global.is_declaration(), at, "a definition cannot be `extern_weak`"),
        (Linkage::Appending, GlobalKind::Variable(_)) => {
            ensure!(matches!(module[global.value_type], Type::Array { .. }), at, "only an array can be `appending`");
        }
        (Linkage::Common, GlobalKind::Variable(variable)) => {
            let is_zero = variable.initializer.is_some_and(|value| is_zero(module, value));
            ensure!(is_zero && !variable.is_constant, at, "a `common` variable must start as zero and be writable");
        }
        (Linkage::Common | Linkage::Appending, _) => fail!(at, "only a variable can be `common` or `appending`"),
        _ => {}
    }
    if let GlobalKind::IFunc { resolver } = global.kind {
        let is_defined = module.base_of(resolver).is_some_and(|base| !module[base].is_declaration());
        ensure!(is_defined, at, "an ifunc's resolver must be a definition");
    }
    global.as_function().map_or(Ok(()), |function| check_function(module, global, function))
}

fn check_function(module: &Module, global: &Global, function: &Function) -> Result<()> {
    let at = global.offset.0 as usize;
    let has_sret = module[function.attrs].params.iter().any(|&param| module[param].sret.is_some());
    let has_result = module.signature(global.value_type).ret != TypeId::VOID;
    ensure!(!has_sret || !has_result, at, "with `sret`, the result must be `void`");
    Ok(())
}

fn is_zero(module: &Module, value: Value) -> bool {
    match module.constant(value) {
        Some(Constant::Zero | Constant::Null | Constant::Int(0) | Constant::Float(0)) => true,
        Some(Constant::WideInt(words)) => words.iter().all(|&word| word == 0),
        Some(Constant::Bytes(bytes)) => bytes.iter().all(|&byte| byte == 0),
        Some(all @ (Constant::Aggregate(_) | Constant::Splat(_))) => all.operands().all(|one| is_zero(module, one)),
        _ => false,
    }
}

/// How many aliases and expressions there are to look through before only other globals are left.
struct Depths<'m> {
    module: &'m Module,
    of_globals: Vec<Option<u32>>,
}

impl Depths<'_> {
    /// `above` is how many levels the walk has come through.
    fn of_global(&mut self, global: GlobalId, above: u32) -> Result<u32> {
        let GlobalKind::Alias { target } = self.module[global].kind else { return Ok(0) };
        let depth = match self.of_globals[global.index()] {
            Some(depth) => depth,
            None if above < limits::NESTING => 1 + self.of_value(global, target, above + 1)?,
            None => 1,
        };
        let (at, most) = (self.module[global].offset.0 as usize, limits::NESTING);
        ensure!(above + depth <= most, at, "this alias is part of a cycle, or of a chain of more than {most}");
        self.of_globals[global.index()] = Some(depth);
        Ok(depth)
    }

    fn of_value(&mut self, alias: GlobalId, value: Value, above: u32) -> Result<u32> {
        match value.kind() {
            Operand::Global(global) if self.module[global].is_declaration() => {
                fail!(self.module[alias].offset.0 as usize, "an alias must lead to a definition")
            }
            Operand::Global(global) => self.of_global(global, above),
            Operand::Const(constant) => (self.module[constant].operands())
                .try_fold(0, |deepest, operand| Ok(deepest.max(1 + self.of_value(alias, operand, above + 1)?))),
            Operand::Inst(_) | Operand::Arg(_) => Ok(0),
        }
    }
}
