//! Whether the definition that a module gives a name is the one that the program will use.

use crate::{Call, ComdatKind, Global, GlobalId, GlobalKind, Linkage, Module, Operand, Value};

/// How surely a name stands for the module's own definition, from least to most.
///
/// ```
/// use attributor_ir::{Binding, Module};
///
/// let module = Module::parse("define void @f() { ret void } @g = weak alias void (), ptr @f")?;
/// let [f, g] = ["f", "g"].map(|name| module.global_named(name).unwrap());
/// assert_eq!((module.binding(f), module.binding(g)), (Binding::Exact, Binding::Interposable));
/// assert_eq!(module.aliasee(g), f);
/// assert_eq!(module.binding_in_shared_library(f), Binding::Interposable);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binding {
    /// The module only declares it.
    Undefined,
    /// The linker or the loader may choose any other definition.
    Interposable,
    /// They may choose another copy from the same source, which may have been compiled differently: a C++ inline
    /// function, say. What the source does still holds, but nothing about this copy's instructions or frame.
    Equivalent,
    /// This very definition.
    Exact,
}

/// Binding.
impl Module {
    /// How surely `global` stands for its definition here. An alias is no surer than what it leads to.
    ///
    /// As in LLVM, a loader may interpose only under the module flag `SemanticInterposition`. That serves for claims
    /// about IR, and about machine code in an executable.
    pub fn binding(&self, global: GlobalId) -> Binding {
        self.weakest_binding(global, |each| self.own_binding(each))
    }

    /// As [`Module::binding`], for claims about machine code and addresses in a shared library.
    pub fn binding_in_shared_library(&self, global: GlobalId) -> Binding {
        self.weakest_binding(global, |each| {
            let at_best = match each.kind {
                _ if !each.is_dso_local => Binding::Interposable,
                // A program may take over a library's variable, even a protected one, by copying it.
                GlobalKind::Variable(_) if !each.linkage.is_local() => Binding::Equivalent,
                _ => Binding::Exact,
            };
            self.own_binding(each).min(at_best)
        })
    }

    /// What `global` is another name for in this module, however it binds. That is itself unless it is a plain alias.
    pub fn aliasee(&self, global: GlobalId) -> GlobalId {
        self.follow_aliases(global, |_| true)
    }

    /// The global that `value` is certain to be, through the aliases that nothing can replace.
    #[inline]
    pub fn global_behind(&self, value: Value) -> Option<GlobalId> {
        let Operand::Global(global) = value.kind() else { return None };
        Some(self.follow_aliases(global, |alias| self.own_binding(alias) == Binding::Exact))
    }

    /// The function that `call` is certain to call, if it does so with the function's own type and convention.
    #[inline]
    pub fn direct_callee(&self, call: &Call) -> Option<GlobalId> {
        self.global_behind(call.callee).filter(|&callee| self.call_fits(call, callee))
    }

    /// Whether `callee` is a function with the type and convention of `call`, so that arguments are its parameters.
    #[inline]
    pub fn call_fits(&self, call: &Call, callee: GlobalId) -> bool {
        self[callee].value_type == call.signature
            && self[callee].as_function().is_some_and(|function| function.convention == call.convention)
    }

    #[inline]
    fn follow_aliases(&self, mut global: GlobalId, may_follow: impl Fn(&Global) -> bool) -> GlobalId {
        while let GlobalKind::Alias { target } = self[global].kind
            && let Operand::Global(target) = target.kind()
            && may_follow(&self[global])
        {
            global = target;
        }
        global
    }

    fn weakest_binding(&self, global: GlobalId, binding: impl Fn(&Global) -> Binding) -> Binding {
        let chain = std::iter::successors(Some(global), |&each| match self[each].kind {
            GlobalKind::Alias { target } => self.base_of(target),
            _ => None,
        });
        chain.map(|each| binding(&self[each])).fold(Binding::Exact, Ord::min)
    }

    /// The binding of the symbol alone, whatever it is an alias of.
    fn own_binding(&self, global: &Global) -> Binding {
        use Linkage::*;
        // A linker may take another file's copy of a comdat, whatever its members' linkage.
        let is_shared = global.comdat.is_some_and(|comdat| self[comdat].kind != ComdatKind::NoDeduplicate);
        match global.linkage {
            _ if global.is_declaration() => Binding::Undefined,
            _ if matches!(global.kind, GlobalKind::IFunc { .. }) => Binding::Interposable,
            Private | Internal => Binding::Exact,
            LinkOnce | Weak | Common | Appending | ExternWeak => Binding::Interposable,
            _ if !global.is_dso_local && self.has_semantic_interposition() => Binding::Interposable,
            AvailableExternally | LinkOnceOdr | WeakOdr => Binding::Equivalent,
            External if is_shared => Binding::Equivalent,
            External => Binding::Exact,
        }
    }
}
