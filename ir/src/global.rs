//! Functions, variables, aliases and ifuncs, which share one table and one name space.

use std::fmt;

use crate::{Align, AttrListId, AttrSetId, Body, Intrinsic, SourceOffset, TypeId, Value, define_id};

define_id! {
    /// A function, variable, alias or ifunc in a [`Module`](crate::Module), numbered in the order of the text.
    pub struct GlobalId;
}

define_id! {
    /// A comdat in a [`Module`](crate::Module).
    pub struct ComdatId;
}

/// A name without its sigil, quotes or escapes. It may hold any bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(pub(crate) Box<[u8]>);

impl Name {
    /// The name itself. [`Display`](fmt::Display) replaces what is not UTF-8.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(out)
    }
}

/// What all globals have in common.
///
/// ```
/// use attributor_ir::{Constant, Module};
///
/// let module = Module::parse("@count = internal global i32 7")?;
/// let count = &module[module.global_named("count").unwrap()];
/// assert!(count.linkage.is_local() && !count.is_declaration());
/// assert_eq!(module.constant(count.initializer().unwrap()), Some(&Constant::Int(7)));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Global {
    /// The digits, for an unnamed global such as `@7`.
    pub name: Name,
    /// Whether the global is `@7` rather than `@"7"`.
    pub is_unnamed: bool,
    /// What sort of global this is, with its body, initialiser or target.
    pub kind: GlobalKind,
    /// The type of what is at the address: a function type for a function.
    pub value_type: TypeId,
    /// The type of the address.
    pub pointer_type: TypeId,
    /// How a linker treats it.
    pub linkage: Linkage,
    /// Whether other shared objects can see or replace it.
    pub visibility: Visibility,
    /// Written, or implied by a local linkage or a visibility other than the default.
    pub is_dso_local: bool,
    /// Whether its address matters.
    pub unnamed_addr: UnnamedAddr,
    /// Present if each thread has its own copy.
    pub thread_local: Option<TlsModel>,
    /// The section that it asks for.
    pub section: Option<Name>,
    /// The group that it is kept or dropped with.
    pub comdat: Option<ComdatId>,
    /// As written.
    pub align: Option<Align>,
    /// Whether it has `!absolute_symbol`: its address is then just a number, which may be zero, and no object is there.
    pub is_absolute: bool,
    /// Whether a linker script picks the section that is named after it.
    pub(crate) is_picked: bool,
    /// Where the global's text starts.
    pub offset: SourceOffset,
}

impl Global {
    /// An external function about which nothing is known but its signature.
    pub(crate) fn declaration(name: Name, signature: TypeId, offset: SourceOffset) -> Self {
        Self {
            name,
            is_unnamed: false,
            kind: GlobalKind::Function(Function::UNKNOWN),
            value_type: signature,
            pointer_type: TypeId::PTR,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            is_dso_local: false,
            unnamed_addr: UnnamedAddr::None,
            thread_local: None,
            section: None,
            comdat: None,
            align: None,
            is_absolute: false,
            is_picked: false,
            offset,
        }
    }

    /// The function that this is.
    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// What a defined variable holds at first.
    #[inline]
    pub fn initializer(&self) -> Option<Value> {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer,
            _ => None,
        }
    }

    /// Whether this is a function whose name starts with `llvm.`.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("declare void @llvm.trap()")?;
    /// let trap = &module[module.globals().next().unwrap()];
    /// assert!(trap.is_intrinsic() && trap.name.as_bytes() == b"llvm.trap");
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    #[inline]
    pub fn is_intrinsic(&self) -> bool {
        self.name.0.starts_with(b"llvm.") && self.as_function().is_some()
    }

    /// The constants that it mentions outside any body: its initialiser, target, personality, prefix or prologue.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = match &self.kind {
            GlobalKind::Function(function) => [function.personality, function.prefix, function.prologue],
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Alias { target } | GlobalKind::IFunc { resolver: target } => [Some(*target), None, None],
        };
        operands.into_iter().flatten()
    }

    /// Whether an object file made of the module would define it. An `available_externally` body is only a copy.
    pub fn is_defined_here(&self) -> bool {
        !self.is_declaration() && self.linkage != Linkage::AvailableExternally
    }

    /// Whether the module gives neither a body, an initialiser nor a target.
    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Function(function) => function.body.is_none(),
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => false,
        }
    }
}

/// What only some globals have.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GlobalKind {
    /// `define` or `declare`.
    Function(Function),
    /// `global` or `constant`.
    Variable(Variable),
    /// Another name for an address.
    Alias {
        /// A global, or a constant expression.
        target: Value,
    },
    /// A function that the loader chooses.
    IFunc {
        /// The function that returns the choice.
        resolver: Value,
    },
}

/// A declared or defined function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// The written attributes, with groups (`#0`) resolved.
    pub attrs: AttrListId,
    /// How it is called.
    pub convention: CallingConv,
    /// The routine that handles its exceptions.
    pub personality: Option<Value>,
    /// Data that lies just before its entry point.
    pub prefix: Option<Value>,
    /// Data that is executed before its first instruction.
    pub prologue: Option<Value>,
    /// The strategy of its garbage collector.
    pub gc: Option<Name>,
    /// Absent from a declaration.
    pub body: Option<Box<Body>>,
    pub(crate) intrinsic: Option<Intrinsic>,
    /// Whether another of the linked files defines it with other code, which a linker might take instead.
    pub has_differing_copies: bool,
    /// Those other definitions, if they were kept.
    pub(crate) copies: Vec<Value>,
}

impl Function {
    pub(crate) const UNKNOWN: Self = Self {
        attrs: AttrListId::EMPTY,
        convention: CallingConv::C,
        personality: None,
        prefix: None,
        prologue: None,
        gc: None,
        body: None,
        intrinsic: None,
        has_differing_copies: false,
        copies: Vec::new(),
    };
}

/// A declared or defined variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// Absent from a declaration.
    pub initializer: Option<Value>,
    /// Whether it is never written.
    pub is_constant: bool,
    /// Whether other code may replace the initialiser before the program starts.
    pub is_externally_initialized: bool,
    /// Its string attributes, such as the sections that a pragma chose.
    pub attrs: AttrSetId,
    /// Whether an edit has given it another type and initialiser than its text has.
    pub(crate) is_replaced: bool,
    /// The bytes that have lost a store in an edit.
    pub(crate) stale: Vec<std::ops::Range<u64>>,
}

/// How a linker treats a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum Linkage {
    External,
    Private,
    Internal,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

impl Linkage {
    /// Whether other modules cannot name the global.
    #[inline]
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

/// Whether other shared objects can see or replace a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

/// Where a global's address is known not to matter: nowhere, in this module, or everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum UnnamedAddr {
    None,
    Local,
    Global,
}

/// How a thread-local variable is found, from the most general way to the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// A calling convention, by LLVM's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallingConv(pub(crate) u16);

impl CallingConv {
    /// `ccc`, the default.
    pub const C: Self = Self(0);
    /// `fastcc`.
    pub const FAST: Self = Self(8);
    /// `coldcc`.
    pub const COLD: Self = Self(9);
    /// `arm_apcscc`.
    pub const ARM_APCS: Self = Self(66);
    /// `arm_aapcscc`.
    pub const ARM_AAPCS: Self = Self(67);
    /// `arm_aapcs_vfpcc`.
    pub const ARM_AAPCS_VFP: Self = Self(68);
    /// Any convention that is written as a keyword and is not one of the above.
    pub const OTHER: Self = Self(u16::MAX);
}

/// A group of globals that a linker keeps or drops together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comdat {
    /// What a linker knows the copies by.
    pub name: Name,
    /// How a linker chooses among the copies.
    pub kind: ComdatKind,
}

/// How a linker chooses among comdats of one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum ComdatKind {
    Any,
    ExactMatch,
    Largest,
    NoDeduplicate,
    SameSize,
}
