//! Changes a module: its functions' instructions, blocks and signatures, and which globals it has.
//!
//! An [`Edit`] borrows the module and leaves it as it is, so facts about it stay usable, and every id keeps its
//! meaning. [`Edit::finish`] checks the changes, and [`Module::apply`] makes them and numbers everything anew.
//!
//! ```
//! use attributor_ir::edit::Edit;
//! use attributor_ir::{AttrEdits, Module, Op};
//!
//! let mut module = Module::parse("define i8 @f(i8 %x) { %same = add i8 %x, 0  ret i8 %same }")?;
//! let mut edit = Edit::new(&module);
//! edit.change(module.global_named("f").unwrap(), |body, _| {
//!     let add = body.insts()[0];
//!     let Op::Binary { lhs, .. } = body[add].op else { unreachable!() };
//!     body.replace(add, lhs);
//! });
//! let changes = edit.finish()?;
//! module.apply(changes);
//!
//! let mut text = Vec::new();
//! module.write(&AttrEdits::new(), &mut text)?;
//! assert!(String::from_utf8(text)?.contains("ret i8 %x"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! No text is touched. Each instruction remembers where it was read, so its metadata and the debug records before it
//! follow it, also into another function. A function that is not changed is still written as it was read.

mod blocks;
mod draft;
mod finish;
mod insts;
pub(crate) mod open;
mod parallel;
pub(crate) mod provenance;
mod records;
mod splice;
mod tables;
mod unwinding;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

pub use self::draft::{Draft, Predecessors};
use self::finish::Finished;
use self::tables::Constants;
use crate::renumber::Renumbering;
use crate::tables::{Additions, Tables};
use crate::{
    Align, AttrListId, Binding, Call, Constant, FunctionType, GlobalId, GlobalKind, Id, IdVec, Linkage, Module, Name,
    Operand, Type, TypeId, Value, Visibility,
};

/// Changes to a module that have not been made yet. Index it with the id of a type or of attributes.
pub struct Edit<'m> {
    module: &'m Module,
    /// All types and attributes, but no constants.
    tables: Arc<Tables<'m>>,
    constants: Constants<'m>,
    headers: Arc<IdVec<GlobalId, Header>>,
    drafts: IdVec<GlobalId, Option<Box<Draft>>>,
    /// The bytes of variables that have lost a store.
    stale: Vec<(GlobalId, Range<u64>)>,
}

/// What may change about a global, beside its body.
#[derive(Clone, Copy)]
struct Header {
    value_type: TypeId,
    attrs: AttrListId,
    is_constant: bool,
    /// A new one, with the alignment that goes with it.
    initializer: Option<(Value, Align)>,
    is_made_local: bool,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    Removed,
    MergedInto(GlobalId),
}

/// Checked changes, for [`Module::apply`].
pub struct Changes {
    tables: Additions,
    constants: Vec<(TypeId, Constant)>,
    headers: IdVec<GlobalId, Header>,
    bodies: IdVec<GlobalId, Option<Finished>>,
    stale: Vec<(GlobalId, Range<u64>)>,
}

/// An edit has left a function malformed.
#[derive(Clone, Debug)]
pub struct EditError {
    function: Name,
    cause: String,
}

impl fmt::Display for EditError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "rewriting has left `{}` malformed: {}", self.function, self.cause)
    }
}

impl std::error::Error for EditError {}

impl<'m> Edit<'m> {
    /// An edit that changes nothing yet, but for dropping the blocks that no branch leads to.
    pub fn new(module: &'m Module) -> Self {
        let header = |id: GlobalId| Header {
            value_type: module[id].value_type,
            attrs: module[id].as_function().map_or(AttrListId::EMPTY, |function| function.attrs),
            is_constant: matches!(&module[id].kind, GlobalKind::Variable(variable) if variable.is_constant),
            initializer: None,
            is_made_local: false,
            fate: Fate::Stays,
        };
        Self {
            module,
            tables: Arc::new(tables::types_and_attrs_of(module)),
            constants: Constants::of(module),
            headers: Arc::new(module.globals().map(header).collect()),
            drafts: open::drafts_of(module),
            stale: Vec::new(),
        }
    }

    /// The module as it was.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// The globals that have not been removed or merged.
    pub fn globals(&self) -> Vec<GlobalId> {
        self.module.globals().filter(|&id| self.headers[id].fate == Fate::Stays).collect()
    }

    /// The body of `function`, unless it has none, [`Edit::change`] has lent it out, or it must stay as written.
    ///
    /// It must if it is `optnone` or `naked`, or holds what cannot be moved or written anew, such as `musttail`,
    /// `callbr` or funclets.
    pub fn body(&self, function: GlobalId) -> Option<&Draft> {
        self.drafts.values().get(function.index())?.as_deref()
    }

    /// Lets `work` change the [body](Edit::body) of `function`, if there is one, and [settles](Draft::settle) it.
    pub fn change<T>(&mut self, function: GlobalId, work: impl FnOnce(&mut Draft, &mut Self) -> T) -> Option<T> {
        let mut body = self.drafts[function].take()?;
        let result = work(&mut body, self);
        body.settle();
        self.drafts[function] = Some(body);
        Some(result)
    }

    /// The type of the function or variable `global`.
    pub fn value_type(&self, global: GlobalId) -> TypeId {
        self.headers[global].value_type
    }

    /// The attributes of `function`.
    pub fn attrs(&self, function: GlobalId) -> AttrListId {
        self.headers[function].attrs
    }

    /// Gives the function of `body` these attributes.
    pub fn set_attrs(&mut self, body: &mut Draft, attrs: AttrListId) {
        if std::mem::replace(&mut unshared(&mut self.headers)[body.function()].attrs, attrs) != attrs {
            body.touch();
        }
    }

    /// Gives the function of `body` that body's parameters and this `result`, and returns its new type.
    ///
    /// Its attributes, its `ret`s and every call of it must be brought into line.
    pub fn set_signature(&mut self, body: &mut Draft, result: TypeId) -> TypeId {
        let variadic = matches!(&self[self.value_type(body.function())], Type::Function(old) if old.variadic);
        let params = body.params().map(|param| self.type_of(body, param)).collect();
        let signature = self.intern_type(Type::Function(FunctionType { ret: result, params, variadic }));
        let signature = signature.expect("its parts were in a signature or an instruction before");
        unshared(&mut self.headers)[body.function()].value_type = signature;
        body.touch();
        signature
    }

    /// The function that `call` names, if it does so with that function's type and convention.
    pub fn direct_callee(&self, call: &Call) -> Option<GlobalId> {
        let Operand::Global(callee) = call.callee.kind() else { return None };
        let fits = self.module[callee].as_function()?.convention == call.convention;
        (fits && self.value_type(callee) == call.signature).then_some(callee)
    }

    /// Whether `variable` is marked as never written.
    pub fn is_constant(&self, variable: GlobalId) -> bool {
        self.headers[variable].is_constant
    }

    /// Marks `variable` as never written.
    pub fn make_constant(&mut self, variable: GlobalId) {
        unshared(&mut self.headers)[variable].is_constant = true;
    }

    /// What `variable` holds at first.
    pub fn initializer(&self, variable: GlobalId) -> Option<Value> {
        self.headers[variable].initializer.map(|(value, _)| value).or(self.module[variable].initializer())
    }

    /// Makes `variable` another object, which holds the global or constant `value`. It loses its debug information.
    pub fn set_initializer(&mut self, variable: GlobalId, value: Value, align: Align) {
        unshared(&mut self.headers)[variable].value_type = self.type_of_constant(value);
        unshared(&mut self.headers)[variable].initializer = Some((value, align));
    }

    /// Whether other modules cannot name `global`.
    pub fn is_local(&self, global: GlobalId) -> bool {
        self.headers[global].is_made_local || self.module[global].linkage.is_local()
    }

    /// Makes the definition `global` internal, and takes it out of its comdat.
    pub fn make_local(&mut self, global: GlobalId) {
        unshared(&mut self.headers)[global].is_made_local = true;
    }

    /// As [`Module::binding`].
    pub fn binding(&self, global: GlobalId) -> Binding {
        if self.headers[global].is_made_local { Binding::Exact } else { self.module.binding(global) }
    }

    /// Drops `global`. Nothing that stays may mention it, but metadata.
    pub fn remove(&mut self, global: GlobalId) {
        unshared(&mut self.headers)[global].fate = Fate::Removed;
        self.drafts[global] = None;
    }

    /// Drops `global`. Once the changes are applied, whatever mentions it means `survivor`, which must stay.
    pub fn merge(&mut self, global: GlobalId, survivor: GlobalId) {
        unshared(&mut self.headers)[global].fate = Fate::MergedInto(survivor);
        self.drafts[global] = None;
    }

    /// Checks the blocks of each changed function, and that each definition dominates its uses.
    ///
    /// Giving each operand the right type is up to whoever edits.
    pub fn finish(self) -> Result<Changes, EditError> {
        let Self { module, tables, constants, headers, drafts, stale } = self;
        let finish = |verifier: &mut _, draft: Option<Box<Draft>>| {
            let changed = draft.filter(|draft| draft.revision() != 0);
            changed.map(|draft| draft.finish(module, &constants, verifier)).transpose()
        };
        let bodies: Vec<_> = drafts.into_values().into_par_iter().map_init(Default::default, finish).collect();
        let bodies = bodies.into_iter().collect::<Result<_, _>>()?;
        let (tables, headers) = Arc::into_inner(tables).zip(Arc::into_inner(headers)).expect(ONLY_CONSTANTS);
        Ok(Changes { tables: tables.into_additions(), constants: constants.into_added(), headers, bodies, stale })
    }
}

const ONLY_CONSTANTS: &str = "`change_each` can change only bodies and constants";

/// A part of an edit that [`Edit::change_each`] shares among threads, while it does not.
fn unshared<T>(part: &mut Arc<T>) -> &mut T {
    Arc::get_mut(part).expect(ONLY_CONSTANTS)
}

/// Editing.
impl Module {
    /// Makes the `changes` of an [`Edit`] of this very module. Ids from before mean nothing afterwards.
    pub fn apply(&mut self, changes: Changes) {
        let Changes { tables, constants, headers, mut bodies, stale } = changes;
        (self.types, self.shapes) = (tables.types.values.into(), tables.shapes.into());
        (self.attr_sets, self.attr_lists) = (tables.attr_sets.values.into(), tables.attr_lists.values.into());
        for (ty, constant) in constants {
            self.constant_types.push(ty);
            self.constants.push(constant);
        }
        for constant in self.constants.values_mut() {
            if let Constant::BlockAddress { function, block } = constant
                && let Some(finished) = &bodies[*function]
            {
                *block = finished.new_blocks[*block];
            }
        }
        for (id, header) in headers.iter() {
            let global = &mut self.globals[id];
            global.value_type = header.value_type;
            if header.is_made_local {
                (global.linkage, global.visibility) = (Linkage::Internal, Visibility::Default);
                (global.is_dso_local, global.comdat) = (true, None);
            }
            match &mut global.kind {
                GlobalKind::Variable(variable) => {
                    variable.is_constant = header.is_constant;
                    if let Some((value, align)) = header.initializer {
                        (variable.initializer, variable.is_replaced, global.align) = (Some(value), true, Some(align));
                    }
                }
                GlobalKind::Function(function) if let Some(finished) = bodies[id].take() => {
                    (function.attrs, function.body) = (header.attrs, Some(finished.body));
                }
                _ => {}
            }
        }
        for (id, bytes) in stale {
            if let GlobalKind::Variable(variable) = &mut self.globals[id].kind {
                variable.stale.push(bytes);
            }
        }
        self.redirect_merged(&headers);
        self.retain_reachable(|global| headers[global].fate == Fate::Stays);
    }

    fn redirect_merged(&mut self, headers: &IdVec<GlobalId, Header>) {
        let survivor = |id| if let Fate::MergedInto(survivor) = headers[id].fate { survivor } else { id };
        if self.globals().all(|id| survivor(id).index() == id.index()) {
            return;
        }
        let map = Renumbering { globals: self.globals().map(survivor).collect(), ..Renumbering::default() };
        self.constants.values_mut().iter_mut().for_each(|constant| map.apply_to_constant(constant));
        self.globals.values_mut().par_iter_mut().for_each(|global| map.apply_to_global(global));
        self.files.iter_mut().for_each(|file| map.apply_to_file(file));
    }
}
