//! The interning tables of a module under construction.
//!
//! Threads must intern types, constants and attributes without sharing a lock, yet ids must not depend on timing. So
//! each piece of work gets a *layer* over a frozen root: it sees the root's entries and numbers its own after them.
//! The root then absorbs the layers in the order of the text, and each piece is renumbered. Linking absorbs whole
//! modules in the same way.
//!
//! An entry refers only to entries before it, so one forward pass renumbers a table.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::Index;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::renumber::{IdMap, Renumbering};
use crate::types::PREDEFINED_TYPES;
use crate::{
    Align, Attr, AttrList, AttrListId, AttrSet, AttrSetId, ConstId, Constant, DataLayout, Dialect, GlobalId, Id,
    Layout, Operand, Type, TypeId, Value, limits,
};

pub(crate) struct Interner<'root, I, T> {
    root: Option<&'root IndexSet<T, FxBuildHasher>>,
    first_own: usize,
    own: IndexSet<T, FxBuildHasher>,
    id: PhantomData<fn() -> I>,
}

impl<I: Id, T: Hash + Eq> Interner<'_, I, T> {
    fn new() -> Self {
        Self { root: None, first_own: 0, own: IndexSet::default(), id: PhantomData }
    }

    fn layer(&self) -> Interner<'_, I, T> {
        Interner { root: Some(&self.own), first_own: self.own.len(), ..Interner::new() }
    }

    #[inline]
    fn find(&self, entry: &T) -> Option<I> {
        let own = self.own.get_index_of(entry).map(|index| self.first_own + index);
        own.or_else(|| self.root?.get_index_of(entry)).map(I::new)
    }

    fn insert(&mut self, entry: T) -> I {
        I::new(self.first_own + self.own.insert_full(entry).0)
    }

    #[inline]
    pub(crate) fn intern(&mut self, entry: T) -> I {
        self.find(&entry).unwrap_or_else(|| self.insert(entry))
    }

    fn into_entries(self) -> Entries<T> {
        Entries { first: self.first_own, values: self.own.into_iter().collect() }
    }
}

impl<I: Id, T> Index<I> for Interner<'_, I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        match self.root {
            Some(root) if id.index() < self.first_own => &root[id.index()],
            _ => &self.own[id.index() - self.first_own],
        }
    }
}

/// The entries with consecutive ids from `first`.
pub(crate) struct Entries<T> {
    pub(crate) first: usize,
    pub(crate) values: Vec<T>,
}

impl<T> From<Vec<T>> for Entries<T> {
    fn from(values: Vec<T>) -> Self {
        Self { first: 0, values }
    }
}

/// What follows from a type's structure.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub(crate) layout: Option<Layout>,
    /// Scalable and target types are sized, yet have no layout.
    pub(crate) is_sized: bool,
    /// If the sizes and offsets are the same on every target, the strictest alignment that any gives the type.
    pub(crate) portable_align: Option<Align>,
    depth: u32,
}

/// Why a type cannot be added.
pub(crate) enum Excess {
    Depth,
    Size,
}

/// What one layer, or one whole module, has interned.
pub(crate) struct Additions {
    pub(crate) types: Entries<Type>,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) constants: Entries<(TypeId, Constant)>,
    pub(crate) attr_sets: Entries<AttrSet>,
    pub(crate) attr_lists: Entries<AttrList>,
    pub(crate) dialect: Option<Dialect>,
}

pub(crate) struct Tables<'root> {
    pub(crate) data_layout: &'root DataLayout,
    types: Interner<'root, TypeId, Type>,
    root_shapes: &'root [Shape],
    shapes: Vec<Shape>,
    pub(crate) constants: Interner<'root, ConstId, (TypeId, Constant)>,
    pub(crate) attr_sets: Interner<'root, AttrSetId, AttrSet>,
    pub(crate) attr_lists: Interner<'root, AttrListId, AttrList>,
    /// The newest that the spelling of any attribute has shown.
    pub(crate) dialect: Option<Dialect>,
}

impl<'root> Tables<'root> {
    /// A root, with the entries whose ids are the same in every module.
    pub(crate) fn new(data_layout: &'root DataLayout) -> Self {
        let mut tables = Self {
            data_layout,
            types: Interner::new(),
            root_shapes: &[],
            shapes: Vec::new(),
            constants: Interner::new(),
            attr_sets: Interner::new(),
            attr_lists: Interner::new(),
            dialect: None,
        };
        for ty in PREDEFINED_TYPES {
            assert!(tables.intern_type(ty).is_ok());
        }
        let empty = tables.attr_sets.insert(AttrSet::default());
        let mut noundef = AttrSet::default();
        noundef.insert(Attr::NoUndef);
        tables.attr_sets.insert(noundef);
        tables.attr_lists.insert(AttrList { function: empty, ret: empty, params: Default::default() });
        tables
    }

    /// An empty layer over this root.
    pub(crate) fn layer(&self) -> Tables<'_> {
        Tables {
            data_layout: self.data_layout,
            types: self.types.layer(),
            root_shapes: &self.shapes,
            shapes: Vec::new(),
            constants: self.constants.layer(),
            attr_sets: self.attr_sets.layer(),
            attr_lists: self.attr_lists.layer(),
            dialect: None,
        }
    }

    pub(crate) fn into_additions(self) -> Additions {
        Additions {
            types: self.types.into_entries(),
            shapes: self.shapes,
            constants: self.constants.into_entries(),
            attr_sets: self.attr_sets.into_entries(),
            attr_lists: self.attr_lists.into_entries(),
            dialect: self.dialect,
        }
    }

    /// Adds to this root what it lacks of `additions`, whose globals become those that `globals` gives.
    pub(crate) fn absorb(&mut self, additions: Additions, globals: IdMap<GlobalId>) -> Renumbering {
        let Additions { types, shapes, constants, attr_sets, attr_lists, dialect } = additions;
        self.dialect = self.dialect.max(dialect);
        let mut map = Renumbering {
            types: IdMap::keeping(types.first),
            constants: IdMap::keeping(constants.first),
            attr_sets: IdMap::keeping(attr_sets.first),
            attr_lists: IdMap::keeping(attr_lists.first),
            globals,
            text_shift: 0,
        };
        for (mut ty, shape) in types.values.into_iter().zip(shapes) {
            map.apply_to_type(&mut ty);
            let id = self.types.insert(ty);
            if id.index() == self.shapes.len() {
                self.shapes.push(shape);
            }
            map.types.push(id);
        }
        for (ty, mut constant) in constants.values {
            map.apply_to_constant(&mut constant);
            map.constants.push(self.constants.insert((map.types.get(ty), constant)));
        }
        for mut set in attr_sets.values {
            map.apply_to_attr_set(&mut set);
            map.attr_sets.push(self.attr_sets.insert(set));
        }
        for mut list in attr_lists.values {
            map.apply_to_attr_list(&mut list);
            map.attr_lists.push(self.attr_lists.insert(list));
        }
        map
    }

    #[inline]
    pub(crate) fn intern_constant(&mut self, ty: TypeId, constant: Constant) -> Value {
        Operand::Const(self.constants.intern((ty, constant))).into()
    }

    pub(crate) fn intern_attr_list(&mut self, function: AttrSetId, ret: AttrSetId, params: &[AttrSetId]) -> AttrListId {
        let len = params.iter().rposition(|&set| set != AttrSetId::EMPTY).map_or(0, |last| last + 1);
        self.attr_lists.intern(AttrList { function, ret, params: params[..len].into() })
    }

    pub(crate) fn intern_type(&mut self, ty: Type) -> Result<TypeId, Excess> {
        if let Some(id) = self.types.find(&ty) {
            return Ok(id);
        }
        let shape = self.shape_of(&ty)?;
        self.shapes.push(shape);
        Ok(self.types.insert(ty))
    }

    /// Whether `ty` was added by this layer.
    pub(crate) fn is_own(&self, ty: TypeId) -> bool {
        ty.index() >= self.root_shapes.len()
    }

    #[inline]
    pub(crate) fn shape(&self, ty: TypeId) -> &Shape {
        self.root_shapes.get(ty.index()).unwrap_or_else(|| &self.shapes[ty.index() - self.root_shapes.len()])
    }

    /// The width of an integer, float or pointer.
    pub(crate) fn scalar_bits(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            Type::Int(bits) | Type::Byte(bits) => Some(bits),
            Type::Float(kind) => Some(kind.bits()),
            Type::Ptr { address_space } => Some(self.data_layout.pointer_bits(address_space)),
            _ => None,
        }
    }

    fn shape_of(&self, ty: &Type) -> Result<Shape, Excess> {
        let parts = || ty.parts().map(|part| self.shape(part));
        let depth = parts().map(|part| part.depth + 1).max().unwrap_or(0);
        if depth > limits::NESTING {
            return Err(Excess::Depth);
        }
        let part_layouts: Option<Vec<_>> = parts().map(|part| part.layout.as_ref()).collect();
        let rules = self.data_layout;
        let layout = match (ty, part_layouts) {
            (&(Type::Int(bits) | Type::Byte(bits)), _) => Some(rules.of_integer(bits)),
            (&Type::Float(kind), _) => Some(rules.of_float(kind.bits())),
            (&Type::Ptr { address_space }, _) => Some(rules.of_pointer(address_space)),
            (&Type::Vector { len, element, scalable: false }, _) => {
                self.scalar_bits(element).map(|bits| rules.of_vector(u64::from(len) * u64::from(bits)))
            }
            (&Type::Array { len, .. }, Some(parts)) => Some(DataLayout::of_array(len, parts[0]).ok_or(Excess::Size)?),
            (Type::Struct(ty), Some(parts)) => Some(rules.of_struct(&parts, ty.packed).ok_or(Excess::Size)?),
            _ => None,
        };
        let is_sized = match ty {
            Type::Array { .. } | Type::Struct(_) | Type::Vector { .. } => parts().all(|part| part.is_sized),
            Type::Target(_) => true,
            _ => layout.is_some(),
        };
        let portable_align = layout.as_ref().and_then(|layout| self.portable_align(ty, layout));
        Ok(Shape { layout, is_sized, portable_align, depth })
    }

    fn portable_align(&self, ty: &Type, layout: &Layout) -> Option<Align> {
        match ty {
            Type::Int(1 | 8 | 16 | 32 | 64) | Type::Float(_) if layout.store_size <= 8 => {
                Align::from_bytes(layout.store_size)
            }
            &Type::Array { element, .. } => self.shape(element).portable_align,
            Type::Struct(record) => {
                let (mut end, mut strictest) = (0u64, Align::ONE);
                for &field in &record.fields {
                    let Shape { layout, portable_align, .. } = self.shape(field);
                    let align = portable_align.map(|align| if record.packed { Align::ONE } else { align });
                    strictest = strictest.max(align.filter(|align| end.is_multiple_of(align.bytes()))?);
                    end += layout.as_ref()?.size;
                }
                end.is_multiple_of(strictest.bytes()).then_some(strictest)
            }
            _ => None,
        }
    }

    /// The layout that gives an access or an `alloca` its alignment, where the text has none.
    pub(crate) fn known_layout(&self, ty: TypeId) -> Option<&Layout> {
        self.shape(ty).layout.as_ref().filter(|_| self.data_layout.is_known())
    }
}

impl Index<TypeId> for Tables<'_> {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}
