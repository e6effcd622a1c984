//! Which bodies can be believed, and which functions have callers that cannot be seen.

use std::fmt;

use attributor_ir::{
    Attr, AttrPosition, Binding, GlobalId, GlobalKind, GlobalUses, IdVec, Linkage, Module, Type, TypeId, Variable,
};

use super::{Ir, attrs_at, library};

/// Why nothing is learnt from a function's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Distrust {
    /// There is none.
    Declaration,
    /// The linker or loader may choose any other body.
    Interposable,
    /// The body that runs comes from the same source, but may be optimised differently.
    Equivalent,
    /// It is `nobuiltin`, so a `builtin` call may be given the library's meaning.
    NoBuiltin,
    /// It is `naked`.
    Naked,
    /// It is `presplitcoroutine`.
    Coroutine,
    /// It is `optnone`.
    OptNone,
    /// LLVM has yet to add the calls of `-finstrument-functions` to it.
    Instrumented,
    /// It is `noipa`.
    NoIpa,
}

impl Distrust {
    /// The reason against `function`'s body, if any. `reads_source` accepts all that behave as the source does.
    pub(super) fn of(module: &Module, function: GlobalId, reads_source: bool) -> Option<Self> {
        let Some(defined) = module[function].as_function().filter(|defined| defined.body.is_some()) else {
            return Some(Self::Declaration);
        };
        let attrs = attrs_at(module, defined.attrs, AttrPosition::Function);
        let binding = module.binding(function);
        let hooks = ["instrument-function-entry", "instrument-function-exit"];
        let reasons = [
            (attrs.has(Attr::Naked), Self::Naked),
            (attrs.has(Attr::PresplitCoroutine), Self::Coroutine),
            (attrs.has(Attr::OptNone) && !reads_source, Self::OptNone),
            (attrs.has(Attr::NoIpa) && !reads_source, Self::NoIpa),
            (binding == Binding::Interposable, Self::Interposable),
            (
                if reads_source { defined.has_differing_copies } else { binding == Binding::Equivalent },
                Self::Equivalent,
            ),
            (attrs.has(Attr::NoBuiltin) && !reads_source, Self::NoBuiltin),
            (hooks.into_iter().any(|key| attrs.string(key).is_some()) && !reads_source, Self::Instrumented),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Whether even the body's own values and branches are left alone. Other bodies are analysed for the case that
    /// they do run, since their calls may reach local functions.
    pub(crate) fn is_opaque(self) -> bool {
        matches!(self, Self::Declaration | Self::Naked | Self::Coroutine | Self::OptNone | Self::NoIpa)
    }
}

impl fmt::Display for Distrust {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Declaration => "is only declared",
            Self::Interposable => "has a linkage that lets another body replace it",
            Self::Equivalent => "has a linkage that lets a differently optimised copy replace it",
            Self::NoBuiltin => "is nobuiltin, so calls may be given the library's meaning",
            Self::Naked => "is naked",
            Self::Coroutine => "is a coroutine that has not been split",
            Self::OptNone => "is optnone",
            Self::NoIpa => "is noipa",
            Self::Instrumented => "will be given calls to instrumentation hooks",
        })
    }
}

/// Whether the body that `module` gives `function` is certain to be the one that a call runs, as it stands.
///
/// It is not so for a declaration, or for a weak, ODR, `available_externally`, interposable or naked definition, or for
/// a coroutine before splitting. An `optnone` body is exact, though inference leaves it alone.
///
/// This is [`Module::binding`] for bodies. A claim about machine code in a shared library needs
/// [`Module::binding_in_shared_library`] as well.
///
/// ```
/// let module = attributor_ir::Module::parse("define void @f() { ret void } define weak void @g() { ret void }")?;
/// assert!(attributor::is_exact(&module, module.global_named("f").unwrap()));
/// assert!(!attributor::is_exact(&module, module.global_named("g").unwrap()));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub fn is_exact(module: &Module, function: GlobalId) -> bool {
    Distrust::of(module, function, true).is_none() && module.binding(function) == Binding::Exact
}

/// Whether system calls are a kernel's. On bare metal they are some other file's.
pub(crate) fn has_operating_system(module: &Module) -> bool {
    const NAMES: [&str; 9] = ["linux", "darwin", "macos", "ios", "bsd", "solaris", "illumos", "fuchsia", "wasi"];
    NAMES.iter().any(|name| module.triple().unwrap_or_default().contains(name))
}

/// How each global is used. One that may be called from anywhere counts as public.
pub(super) fn global_uses(ir: &Ir<'_>, entry_points: &[GlobalId]) -> IdVec<GlobalId, GlobalUses> {
    let mut uses = ir.module.global_uses();
    let called_later = ir.module.globals().filter(|&global| may_gain_callers(ir, global));
    called_later.chain(entry_points.iter().copied()).for_each(|function| uses[function] |= GlobalUses::PUBLIC);
    uses
}

/// Whether LLVM may add calls that the text lacks: of a run-time routine, or by moving one out of its condition.
fn may_gain_callers(ir: &Ir<'_>, function: GlobalId) -> bool {
    let name = ir.module[function].name.as_bytes();
    let is_runtime = || name.starts_with(b"__") || name.starts_with(b"_Unwind_") || library::lists(name);
    ir.module[function].linkage.is_local()
        && ir.definition(function).is_some_and(|body| body.has(Attr::Speculatable) || is_runtime())
}

/// The calls of each function that `has_no_others`.
pub(super) fn known_callers(
    ir: &Ir<'_>,
    has_no_others: impl Fn(GlobalId) -> bool,
) -> IdVec<GlobalId, Vec<(GlobalId, u32)>> {
    let mut callers = IdVec::filled(Vec::new(), ir.module.globals().len());
    for caller in ir.definitions() {
        for (index, call) in (0..).zip(caller.calls()) {
            let callees = call.targets.iter().filter(|&&callee| has_no_others(callee));
            callees.for_each(|&callee| callers[callee].push((caller.id, index)));
        }
    }
    callers
}

impl Ir<'_> {
    /// Whether code that the module does not show can reach `global` without being handed its address.
    pub(crate) fn is_known_outside(&self, global: GlobalId) -> bool {
        self.uses[global].intersects(GlobalUses::PUBLIC | GlobalUses::IN_ASSEMBLY | GlobalUses::IN_SECTION)
    }

    /// How `global` is used. One that may gain callers counts as public.
    pub(crate) fn uses(&self, global: GlobalId) -> GlobalUses {
        self.uses[global]
    }

    /// Whether all that the program can do with `global` is to load from it.
    pub(super) fn is_never_written(&self, global: GlobalId) -> bool {
        !self.uses[global].escapes() && !self.uses[global].contains(GlobalUses::STORED_TO)
    }

    /// Whether the symbol itself names a function or a variable. An absolute symbol is a mere number, perhaps zero.
    pub(crate) fn is_object(&self, global: GlobalId) -> bool {
        matches!(self.module[global].kind, GlobalKind::Function(_) | GlobalKind::Variable(_))
            && !self.module[global].is_absolute
    }

    /// The variable that the symbol names.
    pub(crate) fn as_variable(&self, global: GlobalId) -> Option<&Variable> {
        match &self.module[global].kind {
            GlobalKind::Variable(variable) if self.is_object(global) => Some(variable),
            _ => None,
        }
    }

    /// Whether `global` may be one entry of a table that the linker gathers, so that programs step from it to the others.
    pub(crate) fn may_be_a_table_entry(&self, global: GlobalId) -> bool {
        self.uses[global].contains(GlobalUses::IN_SECTION) && !is_a_table(self.module, self.module[global].value_type)
    }

    /// Whether the variable's type gives the size of the object that the symbol will be bound to.
    pub(crate) fn has_fixed_size(&self, global: GlobalId) -> bool {
        let is_firm = self.module.binding(global) != Binding::Interposable;
        self.as_variable(global).is_some() && is_firm && self.module[global].linkage != Linkage::ExternWeak
    }
}

/// Clang writes an array whose tail is zero as a packed literal.
fn is_a_table(module: &Module, ty: TypeId) -> bool {
    match &module[ty] {
        &Type::Array { len, element } => len > 1 || is_a_table(module, element),
        Type::Struct(record) if record.packed && record.name.is_none() => {
            matches!(record.fields[..], [first, .., last] if matches!(module[last], Type::Array { element, .. } if element == first))
        }
        _ => false,
    }
}
