//! An LLVM module as a [`Program`] for the engine.
//!
//! Each body is scanned once, in parallel, into a summary. Nothing here depends on a fact, so none of it is ever
//! retracted. The units are the module's globals; only functions have keys.

mod accesses;
mod address;
mod calls;
mod contents;
mod definition;
mod flow;
mod keys;
mod language;
mod library;
pub(crate) mod linkage;
mod loops;
mod places;
pub mod pointers;
mod ranks;
mod slots;
mod summary;
mod targets;
mod users;

use std::fmt::Display;

use attributor_ir::{
    Attr, AttrList, AttrListId, AttrPosition, AttrSet, Body, Function, GlobalId, GlobalUses, Id, IdVec, Module, Type,
    TypeId,
};
use rayon::prelude::*;

use accesses::PrivateVariable;
pub(crate) use address::{Loaded, Offset};
pub use calls::CallSite;
pub(crate) use calls::{Builtin, returns_twice_unmarked};
pub(crate) use contents::{Content, LocalRead, LocalReads};
pub use definition::Definition;
pub use keys::Param;
pub(crate) use keys::label;
use library::Known;
pub use linkage::Distrust;
pub(crate) use loops::Loop;
pub(crate) use places::Object;
use pointers::Solutions;
use summary::Summary;
pub use users::User;

use crate::engine::{Program, Unit};

/// How a module is prepared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// The functions about whose callers nothing is assumed.
    pub entry_points: Vec<GlobalId>,
    /// Whether every body that behaves as its source does is trusted.
    pub reads_source: bool,
    /// Whether to spare what works between separately compiled files, although the language leaves it undefined.
    pub is_for_rewriting: bool,
    /// The instructions beyond which inference does not follow pointers through memory.
    pub pointer_limit: Option<usize>,
    /// Whether nearly every body's use lists will be asked for.
    pub needs_users: bool,
}

/// A module, prepared for inference.
///
/// ```
/// use attributor::program::Distrust;
///
/// let module = attributor_ir::Module::parse(
///     "define internal void @leaf(i8 %x) { ret void }
///      define weak void @main() { call void @leaf(i8 1)  ret void }",
/// )?;
/// let [leaf, main] = ["leaf", "main"].map(|name| module.global_named(name).unwrap());
/// let facts = attributor::infer(&module, &Default::default());
/// let ir = facts.program();
/// assert_eq!(ir.distrust(main), Some(Distrust::Interposable));
/// assert!(ir.trusted(leaf).is_some() && ir.knows_all_callers(leaf));
///
/// let (caller, call) = ir.callers(leaf).next().unwrap();
/// assert_eq!((caller.id(), call.targets()), (main, Some(&[leaf][..])));
/// assert_eq!(caller.args(call).len(), ir.params(leaf).count());
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct Ir<'m> {
    module: &'m Module,
    reads_source: bool,
    pub(crate) is_for_rewriting: bool,
    is_all_rust: bool,
    pub(crate) pointer_limit: Option<usize>,
    headers: IdVec<GlobalId, Header<'m>>,
    summaries: IdVec<GlobalId, Option<Box<Summary>>>,
    /// The attributes of the declarations that the library table knows, written ones included.
    known: IdVec<GlobalId, Option<Box<Known>>>,
    uses: IdVec<GlobalId, GlobalUses>,
    private_variables: IdVec<GlobalId, Option<Box<PrivateVariable>>>,
    /// For each function whose callers are all known, the calls: a function, and an index into its calls.
    callers: IdVec<GlobalId, Vec<(GlobalId, u32)>>,
    pub(crate) solutions: Solutions,
    /// Whether [`Ir::pointers`] was worked out before solving. What an update may ask for later must change no fact.
    has_solved_pointers: bool,
}

/// What is asked of a global all the time, close together.
struct Header<'m> {
    body: Option<&'m Body>,
    attrs: &'m AttrList,
    params: &'m [TypeId],
    result: TypeId,
    is_function: bool,
}

impl<'m> Header<'m> {
    fn of(module: &'m Module, global: GlobalId) -> Self {
        let function = module[global].as_function();
        let signature = function.map(|_| module.signature(module[global].value_type));
        Self {
            body: module.body(global),
            attrs: &module[function.map_or(AttrListId::EMPTY, |function| function.attrs)],
            params: signature.map_or(&[], |signature| &signature.params),
            result: signature.map_or(TypeId::VOID, |signature| signature.ret),
            is_function: function.is_some(),
        }
    }
}

impl<'m> Ir<'m> {
    pub(crate) fn new(module: &'m Module, settings: &Settings) -> Self {
        let _span = tracing::debug_span!("summarise").entered();
        let count = module.globals().len();
        let summarise = |index| Summary::new(module, GlobalId::new(index), settings).map(Box::new);
        let summaries: Vec<_> = (0..count).into_par_iter().map(summarise).collect();
        let mut ir = Self {
            module,
            reads_source: settings.reads_source,
            is_for_rewriting: settings.is_for_rewriting,
            is_all_rust: language::is_all_rust(module),
            pointer_limit: settings.pointer_limit,
            headers: module.globals().map(|global| Header::of(module, global)).collect(),
            summaries: summaries.into(),
            known: IdVec::default(),
            uses: IdVec::default(),
            private_variables: IdVec::default(),
            callers: IdVec::default(),
            solutions: Solutions::new(&settings.entry_points),
            has_solved_pointers: false,
        };
        (ir.uses, ir.known) =
            rayon::join(|| linkage::global_uses(&ir, &settings.entry_points), || library::known_declarations(&ir));
        let direct_callers = || linkage::known_callers(&ir, |function| !ir.uses[function].escapes());
        (ir.callers, ir.private_variables) = rayon::join(direct_callers, || accesses::private_variables(&ir));
        targets::resolve_indirect_calls(&mut ir);
        if !module.hidden_names().is_empty() {
            ir.pointers_for_inference();
        }
        ir.has_solved_pointers = ir.solved_pointers().is_some();
        ir
    }

    /// Frees the largest of what updates make on first use. Queries need none of it.
    pub(crate) fn drop_indexes(&mut self) {
        self.summaries.values_mut().par_iter_mut().flatten().for_each(|summary| {
            summary.users.take();
        });
    }

    /// The module.
    #[inline]
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// Whether facts describe the source, and so need not hold of the body that the linker picks.
    pub(crate) fn reads_source(&self) -> bool {
        self.reads_source
    }

    /// The body of `function`, if it says what a call does. Attributes must learn from no other.
    #[inline]
    pub fn trusted(&self, function: GlobalId) -> Option<Definition<'_>> {
        self.definition(function).filter(|definition| definition.summary.distrust.is_none())
    }

    /// Why [`Ir::trusted`] has no body for `function`.
    pub fn distrust(&self, function: GlobalId) -> Option<Distrust> {
        self.summaries[function].as_ref().map_or(Some(Distrust::Declaration), |summary| summary.distrust)
    }

    /// The body that the module gives `function`, which need not be the one that runs.
    #[inline]
    pub fn definition(&self, function: GlobalId) -> Option<Definition<'_>> {
        let summary = self.summaries[function].as_deref()?;
        let body = self.headers[function].body?;
        Some(Definition { ir: self, module: self.module, id: function, body, summary })
    }

    /// Every body in the module.
    pub fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        self.module.globals().filter_map(|global| self.definition(global))
    }

    /// Whether `function` is local, called somewhere, and reached only by calls that list it as a target.
    #[inline]
    pub fn knows_all_callers(&self, function: GlobalId) -> bool {
        !self.callers[function].is_empty()
    }

    /// Whether the parameter is always one of the operands that [`Ir::callers`] pass.
    pub(crate) fn is_decided_by_callers(&self, param: Param) -> bool {
        self.knows_all_callers(param.function) && self.trusted(param.function).is_some() && self.is_plain(param)
    }

    /// The calls of `function` if [`Ir::knows_all_callers`], and otherwise none.
    pub fn callers(&self, function: GlobalId) -> impl Iterator<Item = (Definition<'_>, &CallSite)> {
        self.callers[function].iter().filter_map(|&(caller, index)| {
            self.definition(caller).map(|caller| (caller, &caller.calls()[index as usize]))
        })
    }

    /// What is known of `function` before inference: its written attributes, and those of the library table.
    ///
    /// ```
    /// use attributor::program::Param;
    /// use attributor_ir::{Attr, Module};
    ///
    /// let module = Module::parse("declare i32 @strlen(ptr)")?;
    /// let facts = attributor::infer(&module, &Default::default());
    /// let (ir, strlen) = (facts.program(), module.global_named("strlen").unwrap());
    /// let text = Param::new(strlen, 0);
    /// assert!(ir.promised(strlen, text.position()).has(Attr::ReadOnly));
    /// assert!(!ir.written(strlen, text.position()).has(Attr::ReadOnly) && ir.definition(strlen).is_none());
    ///
    /// assert!(ir.is_plain(text) && ir.param_types(strlen) == [ir.param_type(text)]);
    /// assert!(ir.is_pointer(ir.param_type(text)) && !ir.is_pointer(ir.result_type(strlen)));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    #[inline]
    pub fn promised(&self, function: GlobalId, position: AttrPosition) -> &AttrSet {
        match self.known[function].as_ref().and_then(|known| known.at(position)) {
            Some(attrs) => attrs,
            None => self.written(function, position),
        }
    }

    /// The attributes in the text. A global that is no function has none.
    #[inline]
    pub fn written(&self, function: GlobalId, position: AttrPosition) -> &'m AttrSet {
        set_at(self.module, self.headers[function].attrs, position)
    }

    /// The parameter that `function` promises to return.
    pub(crate) fn promised_returned(&self, function: GlobalId) -> Option<u32> {
        let is_marked = |param: &Param| self.promised(function, param.position()).has(Attr::Returned);
        self.params(function).find(is_marked).filter(|&param| self.is_plain(param)).map(|param| param.index)
    }

    /// Whether the parameter is just the caller's operand, and not a copy or a part of the calling convention.
    #[inline]
    pub fn is_plain(&self, param: Param) -> bool {
        let attrs = self.written(param.function, param.position());
        let is_special = |attr| attrs.has(attr);
        attrs.byval.is_none() && ![Attr::InAlloca, Attr::Preallocated, Attr::SwiftError].into_iter().any(is_special)
    }

    /// The fixed parameters. A global that is no function has none.
    #[inline]
    pub fn params(&self, function: GlobalId) -> impl Iterator<Item = Param> + use<> {
        (0..self.param_types(function).len() as u32).map(move |index| Param::new(function, index))
    }

    /// The types of the fixed parameters. A global that is no function has none.
    #[inline]
    pub fn param_types(&self, function: GlobalId) -> &'m [TypeId] {
        self.headers[function].params
    }

    /// The type of a parameter, which must exist.
    #[inline]
    pub fn param_type(&self, param: Param) -> TypeId {
        self.param_types(param.function)[param.index as usize]
    }

    /// The type of the result; `void` for a global that is no function.
    #[inline]
    pub fn result_type(&self, function: GlobalId) -> TypeId {
        self.headers[function].result
    }

    /// Whether `ty` is a single pointer.
    #[inline]
    pub fn is_pointer(&self, ty: TypeId) -> bool {
        ty == TypeId::PTR || matches!(self.module[ty], Type::Ptr { .. })
    }

    #[inline]
    fn function(&self, global: GlobalId) -> Option<&'m Function> {
        self.module[global].as_function()
    }
}

impl Program for Ir<'_> {
    fn unit_count(&self) -> usize {
        self.summaries.len()
    }

    fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
        let calls = self.summaries[unit.into()].iter().flat_map(|summary| &summary.calls);
        calls.flat_map(|call| call.targets().unwrap_or_default()).map(|&target| target.into())
    }

    fn name(&self, unit: Unit) -> impl Display {
        &self.module[GlobalId::from(unit)].name
    }
}

/// One set in the attributes of a function or a call.
#[inline]
fn attrs_at(module: &Module, attrs: AttrListId, position: AttrPosition) -> &AttrSet {
    set_at(module, &module[attrs], position)
}

#[inline]
fn set_at<'m>(module: &'m Module, list: &AttrList, position: AttrPosition) -> &'m AttrSet {
    &module[match position {
        AttrPosition::Function => list.function,
        AttrPosition::Return => list.ret,
        AttrPosition::Param(index) => list.param(index as usize),
    }]
}
