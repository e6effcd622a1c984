//! Applies a linker's decisions about names to a module, so that its code relies only on what the link will keep.

use std::sync::OnceLock;

use super::{LinkError, symbols};
use crate::renumber::Renumbering;
use crate::{AttrSetId, Function, Global, GlobalId, GlobalKind, Id, Linkage, Module, Name, Type, Variable, Visibility};

/// Rebinding. Unless a method says otherwise, only public globals are asked about.
impl Module {
    /// Makes the uses of each global go to the name that `target` gives for it, if any, as a linker's `--wrap` does.
    ///
    /// ```
    /// use attributor_ir::{GlobalUses, Module};
    ///
    /// let module = Module::parse("declare void @f() define void @main() { call void @f() ret void }")?;
    /// let module = module.redirect_uses(|global| global.is_declaration().then(|| b"g".into()))?;
    /// assert!(module.global_uses()[module.global_named("g").unwrap()].contains(GlobalUses::CALLED));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn redirect_uses(mut self, target: impl Fn(&Global) -> Option<Vec<u8>>) -> Result<Self, LinkError> {
        let targets: Vec<_> = self.public_globals().filter_map(|id| Some((id, target(&self[id])?))).collect();
        let mut moves = Vec::new();
        for (id, name) in targets {
            let existing = self.public_globals().find(|&other| self[other].name.as_bytes() == name);
            moves.push((id, existing.unwrap_or_else(|| self.declare_like(id, Name(name.into())))));
        }
        self.move_uses(&moves)
    }

    /// Gives up the definitions that another object replaces. Each stays as a private one, for its aliases.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("define weak void @f() { ret void }")?.withdraw(|_| true)?;
    /// assert!(module[module.global_named("f").unwrap()].is_declaration());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn withdraw(mut self, is_replaced: impl Fn(&Global) -> bool) -> Result<Self, LinkError> {
        let replaced: Vec<_> =
            self.public_globals().filter(|&id| self[id].is_defined_here() && is_replaced(&self[id])).collect();
        let mut moves = Vec::new();
        for id in replaced {
            moves.push((id, self.declare_like(id, self[id].name.clone())));
            let own = &mut self.globals[id];
            (own.linkage, own.visibility, own.comdat) = (Linkage::Private, Visibility::Default, None);
            own.is_dso_local = true;
        }
        self.move_uses(&moves)
    }

    /// Makes weak the definitions that a linker may or may not replace.
    ///
    /// ```
    /// use attributor_ir::{Binding, Module};
    ///
    /// let module = Module::parse("define void @f() { ret void }")?.weaken(|_| true);
    /// assert_eq!(module.binding(module.global_named("f").unwrap()), Binding::Interposable);
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    #[must_use]
    pub fn weaken(mut self, may_be_replaced: impl Fn(&Global) -> bool) -> Self {
        for global in self.globals.values_mut() {
            if is_public(global) && global.is_defined_here() && may_be_replaced(global) {
                global.linkage = Linkage::Weak;
                self.is_as_written = false;
            }
        }
        self
    }

    /// Forgets the [hidden names](Module::hidden_names), for a caller that has seen all the other objects of the link.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("@kept = global i8 0  @hidden = global i8 0")?.internalize(["kept"])?;
    /// assert!(module.without_hidden_names().hidden_names().is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn without_hidden_names(self) -> Self {
        Self { hidden_names: Vec::new(), ..self }
    }

    /// Takes note of the names that a linker script has. It may place a definition, local or not, by the section that is
    /// named after it, and it may give a declaration any number.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("@shared = internal global i8 0")?.pick(|_| true);
    /// assert!(module.is_placed(&module[module.global_named("shared").unwrap()]));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    #[must_use]
    pub fn pick(mut self, is_in_script: impl Fn(&Global) -> bool) -> Self {
        for global in self.globals.values_mut().iter_mut().filter(|global| is_in_script(global)) {
            *if global.is_declaration() { &mut global.is_absolute } else { &mut global.is_picked } = true;
        }
        self
    }

    fn public_globals(&self) -> impl Iterator<Item = GlobalId> {
        self.globals().filter(|&id| is_public(&self[id]))
    }

    /// Declares `name` with the type of `model`, and with none of the promises that its contents gave.
    fn declare_like(&mut self, model: GlobalId, name: Name) -> GlobalId {
        let (base, model) = (&self[self.aliasee(model)], &self[model]);
        let kind = match (&base.kind, &self[model.value_type]) {
            (GlobalKind::Function(function), _) => {
                GlobalKind::Function(Function { convention: function.convention, ..Function::UNKNOWN })
            }
            (_, Type::Function(_)) => GlobalKind::Function(Function::UNKNOWN),
            _ => GlobalKind::Variable(Variable {
                initializer: None,
                is_constant: false,
                is_externally_initialized: false,
                attrs: AttrSetId::EMPTY,
                is_replaced: false,
                stale: Vec::new(),
            }),
        };
        let declaration = Global {
            value_type: if base.as_function().is_some() { base.value_type } else { model.value_type },
            kind,
            pointer_type: model.pointer_type,
            linkage: if model.linkage == Linkage::ExternWeak { model.linkage } else { Linkage::External },
            visibility: model.visibility,
            is_dso_local: model.is_dso_local,
            thread_local: model.thread_local,
            ..Global::declaration(name, model.value_type, model.offset)
        };
        self.globals.push(declaration)
    }

    /// An alias and the address of a block stay with the definition that they had.
    fn move_uses(mut self, moves: &[(GlobalId, GlobalId)]) -> Result<Self, LinkError> {
        if moves.is_empty() {
            return Ok(self);
        }
        let mut moved: Vec<_> = self.globals().collect();
        moves.iter().for_each(|&(from, to)| moved[from.index()] = to);
        self.set_own_globals_apart();
        let map = Renumbering { globals: moved.into_iter().chain(self.globals()).collect(), ..Renumbering::default() };
        self.constants.values_mut().iter_mut().for_each(|constant| map.apply_to_constant(constant));
        self.globals.values_mut().iter_mut().for_each(|global| map.apply_to_global(global));
        (self.by_name, self.is_as_written) = (OnceLock::new(), false);
        self.files.iter_mut().for_each(|file| file.is_outdated = true);
        symbols::rename_locals(&mut self)?;
        Ok(self)
    }
}

fn is_public(global: &Global) -> bool {
    !global.linkage.is_local() && !global.is_unnamed && !global.name.as_bytes().starts_with(b"llvm.")
}
