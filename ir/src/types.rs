//! Types. They are interned, so two are the same exactly when their ids are equal.

use crate::{Name, define_id};

define_id! {
    /// A type in a [`Module`](crate::Module).
    pub struct TypeId;
}

/// Types that have the same id in every module.
#[allow(missing_docs, reason = "each is the type that it is named after")]
impl TypeId {
    pub const VOID: Self = Self(0);
    pub const I1: Self = Self(1);
    pub const I8: Self = Self(2);
    pub const I16: Self = Self(3);
    pub const I32: Self = Self(4);
    pub const I64: Self = Self(5);
    pub const FLOAT: Self = Self(6);
    pub const DOUBLE: Self = Self(7);
    pub const PTR: Self = Self(8);
    pub const LABEL: Self = Self(9);
    pub const METADATA: Self = Self(10);
    pub const TOKEN: Self = Self(11);

    /// Whether this is one of the integers, floats and pointers above, which no table is needed to tell.
    #[inline(always)]
    pub(crate) fn is_common_scalar(self) -> bool {
        (Self::I1..=Self::PTR).contains(&self)
    }
}

/// The types behind [`TypeId`]'s constants, in order.
pub(crate) const PREDEFINED_TYPES: [Type; 12] = [
    Type::Void,
    Type::Int(1),
    Type::Int(8),
    Type::Int(16),
    Type::Int(32),
    Type::Int(64),
    Type::Float(FloatKind::Single),
    Type::Float(FloatKind::Double),
    Type::Ptr { address_space: 0 },
    Type::Label,
    Type::Metadata,
    Type::Token,
];

/// The structure of a type.
///
/// ```
/// use attributor_ir::{Module, Type, TypeId};
///
/// let module = Module::parse("@g = external global [4 x ptr]")?;
/// let ty = module[module.global_named("g").unwrap()].value_type;
/// assert_eq!(module[ty], Type::Array { len: 4, element: TypeId::PTR });
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants and fields are the LangRef's")]
pub enum Type {
    Void,
    /// An integer of this many bits.
    Int(u32),
    Float(FloatKind),
    Ptr {
        address_space: u32,
    },
    Array {
        len: u64,
        element: TypeId,
    },
    Vector {
        len: u32,
        element: TypeId,
        scalable: bool,
    },
    Struct(StructType),
    /// A named structure without a body.
    Opaque(Name),
    Function(FunctionType),
    Label,
    Metadata,
    Token,
    /// `x86_amx`, `x86_mmx` or `target(...)`, as written.
    Target(Box<str>),
    /// This many bits of raw memory, which may hold a pointer. Its constants are those of an integer.
    Byte(u32),
}

impl Type {
    /// The types that this one is directly made of.
    pub(crate) fn parts(&self) -> impl Iterator<Item = TypeId> {
        let (one, many): (_, &[TypeId]) = match self {
            Self::Array { element, .. } | Self::Vector { element, .. } => (Some(*element), &[]),
            Self::Struct(ty) => (None, &ty.fields),
            Self::Function(ty) => (Some(ty.ret), &ty.params),
            _ => (None, &[]),
        };
        one.into_iter().chain(many.iter().copied())
    }
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum FloatKind {
    Half,
    BFloat,
    Single,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
}

impl FloatKind {
    /// The width of the format.
    ///
    /// ```
    /// assert_eq!(attributor_ir::FloatKind::Half.bits(), 16);
    /// ```
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

/// A structure with a body.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StructType {
    /// The name of an identified structure; a literal one has none.
    pub name: Option<Name>,
    /// The fields' types.
    pub fields: Box<[TypeId]>,
    /// Whether the fields follow each other without padding.
    pub packed: bool,
}

/// A signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FunctionType {
    /// The result's type.
    pub ret: TypeId,
    /// The fixed parameters' types.
    pub params: Box<[TypeId]>,
    /// Whether more arguments may follow.
    pub variadic: bool,
}
