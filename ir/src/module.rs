//! A whole module, and the questions that span its tables.

use std::ops::Index;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::SourceFile;
use crate::tables::{Additions, Shape};
use crate::{
    AttrList, AttrListId, AttrSet, AttrSetId, Body, Comdat, ComdatId, ConstId, Constant, DataLayout, Dialect,
    FunctionType, Global, GlobalId, IdRange, IdVec, Layout, Name, Operand, Type, TypeId, Value,
};

/// An LLVM module. Index it with any id that it hands out.
///
/// ```
/// use attributor_ir::{Dialect, Module};
///
/// let module = Module::parse(
///     r#"source_filename = "log.c"
///     module asm "nop"
///     @level = global i8 3
///     declare void @log(ptr captures(none), ...)"#,
/// )?;
/// assert_eq!((module.source_filename(), module.asm()), (Some("log.c"), &b"nop\n"[..]));
/// assert!(module.dialect() > Dialect::Llvm19 && !module.has_semantic_interposition());
/// assert!(module.signature(module[module.global_named("log").unwrap()].value_type).variadic);
/// assert!(module.types().any(|ty| module.type_name(ty) == "void (ptr, ...)"));
/// assert!(module.constants().any(|constant| module[constant] == attributor_ir::Constant::Int(3)));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Debug)]
pub struct Module {
    /// In the order of their offsets; never empty.
    pub(crate) files: Vec<SourceFile>,
    /// Whether the tables say just what the one file does.
    pub(crate) is_as_written: bool,
    pub(crate) dialect: Dialect,
    pub(crate) data_layout: DataLayout,
    /// Whether the text has a `target datalayout`, and not an empty one.
    pub(crate) states_layout: bool,
    pub(crate) triple: Option<String>,
    pub(crate) asm: Vec<u8>,
    pub(crate) assembly_clash: Option<String>,
    pub(crate) types: IdVec<TypeId, Type>,
    pub(crate) shapes: IdVec<TypeId, Shape>,
    pub(crate) constants: IdVec<ConstId, Constant>,
    pub(crate) constant_types: IdVec<ConstId, TypeId>,
    pub(crate) attr_sets: IdVec<AttrSetId, AttrSet>,
    pub(crate) attr_lists: IdVec<AttrListId, AttrList>,
    pub(crate) comdats: IdVec<ComdatId, Comdat>,
    pub(crate) globals: IdVec<GlobalId, Global>,
    /// The public names that objects without IR use or define.
    pub(crate) native_names: FxHashSet<Name>,
    pub(crate) hidden_names: Vec<crate::HiddenName>,
    pub(crate) by_name: OnceLock<FxHashMap<Box<[u8]>, GlobalId>>,
    pub(crate) semantic_interposition: OnceLock<bool>,
}

impl Module {
    /// A module with the entries of a root table, and nothing else yet.
    pub(crate) fn with_tables(tables: Additions, data_layout: DataLayout) -> Self {
        let (constant_types, constants): (Vec<_>, Vec<_>) = tables.constants.values.into_iter().unzip();
        Self {
            files: Vec::new(),
            is_as_written: true,
            dialect: Dialect::Llvm19,
            data_layout,
            states_layout: true,
            triple: None,
            asm: Vec::new(),
            assembly_clash: None,
            types: tables.types.values.into(),
            shapes: tables.shapes.into(),
            constants: constants.into(),
            constant_types: constant_types.into(),
            attr_sets: tables.attr_sets.values.into(),
            attr_lists: tables.attr_lists.values.into(),
            comdats: IdVec::default(),
            globals: IdVec::default(),
            native_names: FxHashSet::default(),
            hidden_names: Vec::new(),
            by_name: OnceLock::new(),
            semantic_interposition: OnceLock::new(),
        }
    }

    /// The `source_filename`; for a linked module, that of its first file.
    pub fn source_filename(&self) -> Option<&str> {
        self.files[0].source_filename.as_deref()
    }

    /// The `target datalayout`; where that is missing or empty, the triple's.
    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    /// The global called `name`, which has no `@`, quotes or escapes.
    pub fn global_named(&self, name: impl AsRef<[u8]>) -> Option<GlobalId> {
        let index = || {
            let mut index = FxHashMap::default();
            for (id, global) in self.globals.iter() {
                // `@"7"` wins over `@7`.
                let entry = index.entry(global.name.0.clone()).or_insert(id);
                if self[*entry].is_unnamed {
                    *entry = id;
                }
            }
            index
        };
        self.by_name.get_or_init(index).get(name.as_ref()).copied()
    }

    /// The body of `global`, if that is a defined function.
    #[inline]
    pub fn body(&self, global: GlobalId) -> Option<&Body> {
        self[global].as_function()?.body.as_deref()
    }

    /// The width of the integer type `ty`, or of its elements if it is a vector of integers.
    pub(crate) fn scalar_int_bits(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            Type::Int(bits) => Some(bits),
            Type::Vector { element, .. } => self.scalar_int_bits(element),
            _ => None,
        }
    }

    /// The global that `value` is, or is an offset or a cast of.
    pub(crate) fn base_of(&self, value: Value) -> Option<GlobalId> {
        match (value.kind(), self.constant(value)) {
            (Operand::Global(global), _) => Some(global),
            (_, Some(&(Constant::Gep { base: inner, .. } | Constant::Cast { value: inner, .. }))) => {
                self.base_of(inner)
            }
            _ => None,
        }
    }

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

    /// Every constant, those inside others included.
    pub fn constants(&self) -> IdRange<ConstId> {
        self.constants.ids()
    }

    /// Whether the loader may bind a symbol that is not `dso_local` to a definition that behaves differently.
    pub fn has_semantic_interposition(&self) -> bool {
        *self.semantic_interposition.get_or_init(|| self.module_flag("SemanticInterposition").unwrap_or(0) != 0)
    }

    /// Every set of attributes.
    pub fn attr_sets(&self) -> IdRange<AttrSetId> {
        self.attr_sets.ids()
    }

    /// Every type.
    pub fn types(&self) -> IdRange<TypeId> {
        self.types.ids()
    }

    /// How `ty` lies in memory, unless it is unsized or scalable.
    #[inline]
    pub fn layout(&self, ty: TypeId) -> Option<&Layout> {
        self.shapes[ty].layout.as_ref()
    }

    /// As [`Module::layout`], but only if the sizes and offsets are sure to be those on the target.
    ///
    /// Where the data layout is not [known](DataLayout::is_known), that leaves the integers and floats of 1, 2, 4 and 8
    /// bytes, and their aggregates that need no padding. Even their alignments are then a guess.
    ///
    /// ```
    /// use attributor_ir::{Module, TypeId};
    ///
    /// let size = |text, ty| Module::parse(text).unwrap().certain_layout(ty).map(|layout| layout.size);
    /// assert_eq!(size(r#"target triple = "riscv32-none-elf""#, TypeId::PTR), Some(4));
    /// assert_eq!(size(r#"target triple = "novel-none-elf""#, TypeId::PTR), None);
    /// assert_eq!(size(r#"target triple = "novel-none-elf""#, TypeId::I32), Some(4));
    /// ```
    #[inline]
    pub fn certain_layout(&self, ty: TypeId) -> Option<&Layout> {
        self.layout(ty).filter(|_| self.data_layout.is_known() || self.shapes[ty].portable_align.is_some())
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
