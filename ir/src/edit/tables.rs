//! The types, constants and attributes of an edit: the module's own under their old ids, and new ones after them.

use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Draft, Edit, ONLY_CONSTANTS, unshared};
use crate::renumber::IdMap;
use crate::tables::{Additions, Tables};
use crate::{
    AttrList, AttrListId, AttrSet, AttrSetId, ConstId, Constant, Id, Layout, Module, Operand, Type, TypeId, Value,
};

pub(super) fn types_and_attrs_of(module: &Module) -> Tables<'_> {
    let mut tables = Tables::new(&module.data_layout);
    let all = Additions {
        types: module.types.values().to_vec().into(),
        shapes: module.shapes.values().to_vec(),
        constants: Vec::new().into(),
        attr_sets: module.attr_sets.values().to_vec().into(),
        attr_lists: module.attr_lists.values().to_vec().into(),
        dialect: None,
    };
    // No entry is there twice, so each keeps its id.
    tables.absorb(all, IdMap::default());
    tables
}

type Interned = IndexSet<(TypeId, Constant), FxBuildHasher>;

/// The constants that one body has added during [`Edit::change_each`]. Their ids count down from [`LAST_ID`].
pub(super) type Drafted = Interned;

/// The highest that a [`Value`] can hold.
const LAST_ID: usize = (1 << 30) - 1;

pub(super) struct Constants<'m> {
    module: &'m Module,
    shared: Arc<Shared<'m>>,
    drafted: Option<Drafted>,
}

/// Constants can be large, so the module's are not copied.
struct Shared<'m> {
    existing: FxHashMap<(TypeId, &'m Constant), ConstId>,
    added: Interned,
}

impl<'m> Constants<'m> {
    pub(super) fn of(module: &'m Module) -> Self {
        let entry = |(id, constant)| ((module.constant_types[id], constant), id);
        let small =
            module.constants.iter().filter(|entry| !matches!(entry.1, Constant::Aggregate(_) | Constant::Bytes(_)));
        let shared = Arc::new(Shared { existing: small.map(entry).collect(), added: Interned::default() });
        Self { module, shared, drafted: None }
    }

    /// The same constants, for another thread.
    pub(super) fn lent(&self) -> Self {
        Self { module: self.module, shared: self.shared.clone(), drafted: Some(Drafted::default()) }
    }

    #[inline]
    pub(super) fn get(&self, id: ConstId) -> (TypeId, &Constant) {
        let Some(index) = id.index().checked_sub(self.module.constants.len()) else {
            return (self.module.constant_types[id], &self.module[id]);
        };
        let drafted = || self.drafted.as_ref()?.get_index(LAST_ID - id.index());
        let (ty, constant) = self.shared.added.get_index(index).or_else(drafted).expect("the id is of another edit");
        (*ty, constant)
    }

    fn intern(&mut self, ty: TypeId, constant: Constant) -> ConstId {
        if let Some(&id) = self.shared.existing.get(&(ty, &constant)) {
            return id;
        }
        let (entry, first_added) = ((ty, constant), self.module.constants.len());
        ConstId::new(match (self.shared.added.get_index_of(&entry), &mut self.drafted) {
            (Some(index), _) => first_added + index,
            (None, Some(drafted)) => LAST_ID - drafted.insert_full(entry).0,
            (None, None) => first_added + unshared(&mut self.shared).added.insert_full(entry).0,
        })
    }

    /// Adds the `drafted` constants. The result gives a value its lasting id, if it has none yet.
    pub(super) fn adopt(&mut self, drafted: Drafted) -> impl Fn(&mut Value) + use<> {
        let renumber = |lasting: &[Value], value: &mut Value| {
            if let Operand::Const(id) = value.kind() {
                *value = lasting.get(LAST_ID - id.index()).copied().unwrap_or(*value);
            }
        };
        let mut lasting = Vec::new();
        for (ty, mut constant) in drafted {
            constant.rewrite_values(|part| renumber(&lasting, part));
            lasting.push(Operand::Const(self.intern(ty, constant)).into());
        }
        move |value| renumber(&lasting, value)
    }

    pub(super) fn into_drafted(self) -> Drafted {
        self.drafted.unwrap_or_default()
    }

    pub(super) fn into_added(self) -> Vec<(TypeId, Constant)> {
        Arc::into_inner(self.shared).expect(ONLY_CONSTANTS).added.into_iter().collect()
    }
}

/// Types, constants and attributes.
impl Edit<'_> {
    /// The constant that `value` is, unless it is a global, an argument or an instruction.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        let Operand::Const(id) = value.kind() else { return None };
        Some(self.constants.get(id).1)
    }

    /// `constant`, as an operand of type `ty`.
    pub fn intern(&mut self, ty: TypeId, constant: Constant) -> Value {
        Operand::Const(self.constants.intern(ty, constant)).into()
    }

    /// The value of type `ty` whose bits are all zero.
    pub fn zero(&mut self, ty: TypeId) -> Value {
        self.intern(ty, Constant::zero(&self[ty]))
    }

    /// The type of an operand in `body`.
    #[inline]
    pub fn type_of(&self, body: &Draft, value: Value) -> TypeId {
        match value.kind() {
            Operand::Inst(inst) => body[inst].ty,
            Operand::Arg(position) => body.params[position as usize].ty,
            Operand::Global(_) | Operand::Const(_) => self.type_of_constant(value),
        }
    }

    #[inline]
    pub(super) fn type_of_constant(&self, value: Value) -> TypeId {
        match value.kind() {
            Operand::Global(global) => self.module[global].pointer_type,
            Operand::Const(id) => self.constants.get(id).0,
            Operand::Inst(_) | Operand::Arg(_) => panic!("a local value is no constant"),
        }
    }

    /// The id of `ty`, unless it is too large or too deeply nested.
    pub fn intern_type(&mut self, ty: Type) -> Option<TypeId> {
        unshared(&mut self.tables).intern_type(ty).ok()
    }

    /// As [`Module::certain_layout`].
    #[inline]
    pub fn layout(&self, ty: TypeId) -> Option<&Layout> {
        let shape = self.tables.shape(ty);
        shape.layout.as_ref().filter(|_| self.module.data_layout.is_known() || shape.portable_align.is_some())
    }

    /// The id of `set`.
    pub fn intern_attrs(&mut self, set: AttrSet) -> AttrSetId {
        unshared(&mut self.tables).attr_sets.intern(set)
    }

    /// The id of the attributes of a function or a call.
    pub fn intern_attr_list(&mut self, function: AttrSetId, ret: AttrSetId, params: &[AttrSetId]) -> AttrListId {
        unshared(&mut self.tables).intern_attr_list(function, ret, params)
    }
}

impl Index<TypeId> for Edit<'_> {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.tables[id]
    }
}

impl Index<AttrSetId> for Edit<'_> {
    type Output = AttrSet;

    #[inline]
    fn index(&self, id: AttrSetId) -> &AttrSet {
        &self.tables.attr_sets[id]
    }
}

impl Index<AttrListId> for Edit<'_> {
    type Output = AttrList;

    #[inline]
    fn index(&self, id: AttrListId) -> &AttrList {
        &self.tables.attr_lists[id]
    }
}
