//! A whole module, and the questions that span its tables.

use std::ops::Index;

use crate::{
    AttrList, AttrListId, AttrSet, AttrSetId, Comdat, ComdatId, ConstId, Constant, FunctionType, Global, GlobalId,
    IdRange, IdVec, Layout, Operand, Type, TypeId, Value,
};

/// A byte position in the text that a module was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceOffset(pub(crate) u32);

/// An LLVM module. Index it with any id that it hands out.
#[derive(Debug)]
pub struct Module {
    pub(crate) triple: Option<String>,
    pub(crate) asm: Vec<u8>,
    pub(crate) types: IdVec<TypeId, Type>,
    pub(crate) layouts: IdVec<TypeId, Option<Layout>>,
    pub(crate) constants: IdVec<ConstId, Constant>,
    pub(crate) constant_types: IdVec<ConstId, TypeId>,
    pub(crate) attr_sets: IdVec<AttrSetId, AttrSet>,
    pub(crate) attr_lists: IdVec<AttrListId, AttrList>,
    pub(crate) comdats: IdVec<ComdatId, Comdat>,
    pub(crate) globals: IdVec<GlobalId, Global>,
}

impl Module {
    /// The `target triple`.
    pub fn triple(&self) -> Option<&str> {
        self.triple.as_deref()
    }

    /// The `module asm` lines, decoded, each ending in a newline.
    pub fn asm(&self) -> &[u8] {
        &self.asm
    }

    /// Every function, variable, alias and ifunc.
    #[inline]
    pub fn globals(&self) -> IdRange<GlobalId> {
        self.globals.ids()
    }

    /// Every type.
    pub fn types(&self) -> IdRange<TypeId> {
        self.types.ids()
    }

    /// How `ty` lies in memory, unless it is unsized or scalable.
    #[inline]
    pub fn layout(&self, ty: TypeId) -> Option<&Layout> {
        self.layouts[ty].as_ref()
    }

    /// The signature that `ty` is.
    ///
    /// # Panics
    /// If `ty` is not a function type. A function's `value_type` and a call's `signature` always are.
    #[inline]
    pub fn signature(&self, ty: TypeId) -> &FunctionType {
        match &self[ty] {
            Type::Function(signature) => signature,
            other => panic!("{other:?} is not a function type"),
        }
    }

    /// The type of `value` as an operand inside `owner`. The owner matters only for instructions and arguments.
    ///
    /// # Panics
    /// If `value` is an instruction or argument that `owner` does not have.
    #[inline]
    pub fn type_of(&self, owner: GlobalId, value: Value) -> TypeId {
        match value.kind() {
            Operand::Inst(inst) => {
                let body = self[owner].as_function().and_then(|function| function.body.as_ref());
                body.expect("only a body has instructions")[inst].ty
            }
            Operand::Arg(position) => self.signature(self[owner].value_type).params[position as usize],
            Operand::Global(global) => self[global].pointer_type,
            Operand::Const(constant) => self.constant_types[constant],
        }
    }

    /// The constant that `value` is, unless it is a global, an argument or an instruction.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        match value.kind() {
            Operand::Const(constant) => Some(&self[constant]),
            _ => None,
        }
    }
}

macro_rules! index_tables {
    ($($table:ident: $id:ty => $item:ty),*) => {$(
        impl Index<$id> for Module {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$table[id]
            }
        }
    )*};
}

index_tables!(
    types: TypeId => Type,
    constants: ConstId => Constant,
    attr_sets: AttrSetId => AttrSet,
    attr_lists: AttrListId => AttrList,
    comdats: ComdatId => Comdat,
    globals: GlobalId => Global
);
