//! Which bodies can be believed, and which functions have callers that cannot be seen.

use std::fmt;

use attributor_ir::{
    Attr, AttrPosition, Constant, GlobalId, GlobalKind, Id, IdVec, Linkage, Module, Operand, Value, Variable,
};
use fixedbitset::FixedBitSet;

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
}

impl Distrust {
    /// The reason against `function`'s body, if any. `reads_source` accepts all that behave as the source does.
    pub(super) fn of(module: &Module, function: GlobalId, reads_source: bool) -> Option<Self> {
        let Some(defined) = module[function].as_function().filter(|defined| defined.body.is_some()) else {
            return Some(Self::Declaration);
        };
        let attrs = attrs_at(module, defined.attrs, AttrPosition::Function);
        let is_equivalent =
            matches!(module[function].linkage, Linkage::AvailableExternally | Linkage::LinkOnceOdr | Linkage::WeakOdr);
        let hooks = ["instrument-function-entry", "instrument-function-exit"];
        let reasons = [
            (attrs.has(Attr::Naked), Self::Naked),
            (attrs.has(Attr::PresplitCoroutine), Self::Coroutine),
            (attrs.has(Attr::OptNone) && !reads_source, Self::OptNone),
            (is_interposable(module, function), Self::Interposable),
            (is_equivalent && !reads_source, Self::Equivalent),
            (attrs.has(Attr::NoBuiltin) && !reads_source, Self::NoBuiltin),
            (hooks.into_iter().any(|key| attrs.string(key).is_some()) && !reads_source, Self::Instrumented),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Whether even the body's own values and branches are left alone. Other bodies are analysed for the case that
    /// they do run, since their calls may reach local functions.
    pub(crate) fn is_opaque(self) -> bool {
        matches!(self, Self::Declaration | Self::Naked | Self::Coroutine | Self::OptNone)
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
            Self::Instrumented => "will be given calls to instrumentation hooks",
        })
    }
}

/// Whether the body that `module` gives `function` is certain to be the one that a call runs, as it stands.
///
/// It is not so for a declaration, or for a weak, ODR, `available_externally`, interposable or naked definition, or for
/// a coroutine before splitting. An `optnone` body is exact, though inference leaves it alone.
///
/// As in LLVM, a definition that is not `dso_local` counts as interposable only under the module flag
/// `SemanticInterposition`. A claim about its machine code, such as a register mask, needs `dso_local` as well.
///
/// ```
/// let module = attributor_ir::Module::parse("define void @f() { ret void } define weak void @g() { ret void }")?;
/// assert!(attributor::is_exact(&module, module.global_named("f").unwrap()));
/// assert!(!attributor::is_exact(&module, module.global_named("g").unwrap()));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub fn is_exact(module: &Module, function: GlobalId) -> bool {
    Distrust::of(module, function, true).is_none() && has_unique_definition(module, function)
}

fn has_unique_definition(module: &Module, global: GlobalId) -> bool {
    matches!(module[global].linkage, Linkage::External | Linkage::Internal | Linkage::Private)
        && !is_interposable(module, global)
}

/// Whether the symbol may be bound to something unrelated to this module's definition.
pub(super) fn is_interposable(module: &Module, global: GlobalId) -> bool {
    use Linkage::*;
    match module[global].linkage {
        Private | Internal => false,
        External | AvailableExternally | LinkOnceOdr | WeakOdr => {
            !module[global].is_dso_local && module.has_semantic_interposition()
        }
        _ => true,
    }
}

/// The function that `value` certainly names, through aliases that cannot be rebound.
pub(super) fn function_named_by(module: &Module, mut value: Value) -> Option<GlobalId> {
    const MAX_ALIASES: usize = 8;
    for _ in 0..MAX_ALIASES {
        let Operand::Global(global) = value.kind() else { return None };
        match module[global].kind {
            GlobalKind::Function(_) => return Some(global),
            GlobalKind::Alias { target } if has_unique_definition(module, global) => value = target,
            _ => return None,
        }
    }
    None
}

/// The globals whose address is used for more than calling or loading.
pub(super) fn escaped_globals(ir: &Ir<'_>, entry_points: &[GlobalId]) -> FixedBitSet {
    let module = ir.module;
    let mut escaped = FixedBitSet::with_capacity(module.globals().len());
    let mut mark = |value: &Value| {
        if let Operand::Global(global) = value.kind() {
            escaped.insert(global.index());
        }
    };
    for global in module.globals() {
        match &module[global].kind {
            GlobalKind::Function(function) => {
                [function.personality, function.prefix, function.prologue].iter().flatten().for_each(&mut mark);
            }
            GlobalKind::Variable(variable) => variable.initializer.iter().for_each(&mut mark),
            GlobalKind::Alias { target: value } | GlobalKind::IFunc { resolver: value } => mark(value),
            _ => {}
        }
    }
    for constant in module.constants() {
        match &module[constant] {
            Constant::Aggregate(values) | Constant::Other { operands: values, .. } => values.iter().for_each(&mut mark),
            Constant::Splat(value) | Constant::Cast { value, .. } => mark(value),
            Constant::Binary { lhs, rhs, .. } => [lhs, rhs].into_iter().for_each(&mut mark),
            Constant::Gep { base, indices, .. } => indices.iter().chain([base]).for_each(&mut mark),
            Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global) => mark(&Operand::Global(*global).into()),
            _ => {}
        }
    }
    let in_bodies = ir.definitions().flat_map(|definition| &definition.summary.escaping_globals);
    escaped.extend(in_bodies.chain(entry_points).map(|global| global.index()));
    escaped.extend(module.globals().filter(|&global| may_gain_callers(ir, global)).map(Id::index));
    escaped
}

/// Whether LLVM may add calls that the text lacks: of a run-time routine, or by moving one out of its condition.
fn may_gain_callers(ir: &Ir<'_>, function: GlobalId) -> bool {
    let name = ir.module[function].name.as_bytes();
    let is_runtime = || name.starts_with(b"__") || name.starts_with(b"_Unwind_") || library::lists(name);
    ir.module[function].linkage.is_local()
        && ir.definition(function).is_some_and(|body| body.has(Attr::Speculatable) || is_runtime())
}

/// For each local function that has not escaped, its calls.
pub(super) fn known_callers(ir: &Ir<'_>) -> IdVec<GlobalId, Vec<(GlobalId, u32)>> {
    let mut callers = IdVec::filled(Vec::new(), ir.module.globals().len());
    for caller in ir.definitions() {
        for (index, call) in (0..).zip(caller.calls()) {
            if let Some(&[callee]) = call.targets()
                && ir.is_private(callee)
            {
                callers[callee].push((caller.id, index));
            }
        }
    }
    callers
}

impl Ir<'_> {
    /// Whether nothing can touch `global` but this module's direct calls and loads.
    pub(super) fn is_private(&self, global: GlobalId) -> bool {
        self.module[global].linkage.is_local() && !self.escaped.contains(global.index())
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

    /// Whether the variable's type gives the size of the object that the symbol will be bound to.
    pub(crate) fn has_fixed_size(&self, global: GlobalId) -> bool {
        self.as_variable(global).is_some() && !is_interposable(self.module, global)
    }
}
