//! Types and values that belong to no module yet.

use std::fmt::{self, Display};

use super::comma_separated;
use crate::FloatKind;
use crate::text::keywords::Keyword;
use crate::text::{escape, quote};

/// A type to build with. Displays in LLVM's syntax.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ty {
    /// No value.
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A floating-point number.
    Float(FloatKind),
    /// A pointer into the default address space.
    Ptr,
    /// An array of this length and element.
    Array(u64, Box<Self>),
    /// A vector of this length and element.
    Vector(u32, Box<Self>),
    /// A structure with these fields.
    Struct(Vec<Self>),
}

impl Ty {
    /// `element`, in a vector like this type if that is one.
    pub(super) fn with_element(&self, element: Self) -> Self {
        if let Self::Vector(len, _) = *self { Self::Vector(len, element.into()) } else { element }
    }

    pub(super) fn member(&self, index: u32) -> Option<&Self> {
        match self {
            Self::Array(_, element) => Some(element),
            Self::Struct(fields) => fields.get(index as usize),
            _ => None,
        }
    }
}

impl Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => out.write_str("void"),
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::Float(kind) => out.write_str(kind.keyword()),
            Self::Ptr => out.write_str("ptr"),
            Self::Array(len, element) => write!(out, "[{len} x {element}]"),
            Self::Vector(len, element) => write!(out, "<{len} x {element}>"),
            Self::Struct(fields) => write!(out, "{{ {} }}", comma_separated(fields)),
        }
    }
}

/// An operand to build with: a constant, a global, a parameter or a result. Displays with its type, as in `i32 7`.
///
/// ```
/// use attributor_ir::build::{Term, Ty};
///
/// assert_eq!(Term::bytes("ok").to_string(), r#"[2 x i8] c"ok""#);
/// assert_eq!(Term::float(1.0).ty(), &Ty::Float(attributor_ir::FloatKind::Single));
/// assert!(Term::array(Ty::Ptr, &[&Term::global("main"), &Term::zero(Ty::Ptr)]).to_string().starts_with("[2 x ptr]"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub(super) ty: Ty,
    pub(super) text: String,
}

impl Term {
    pub(super) fn new(ty: Ty, text: impl Display) -> Self {
        Self { ty, text: text.to_string() }
    }

    /// An integer, wrapped to `bits`.
    pub fn int(bits: u32, value: i128) -> Self {
        Self::new(Ty::Int(bits), value)
    }

    /// A `float`.
    pub fn float(value: f32) -> Self {
        // A `float` is written as a `double`, and the hardware's conversion would alter a signalling NaN.
        let bits = u64::from(value.to_bits());
        let nan = bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29;
        let double = if value.is_nan() { nan } else { f64::from(value).to_bits() };
        Self::new(Ty::Float(FloatKind::Single), format_args!("{double:#018X}"))
    }

    /// A `double`.
    pub fn double(value: f64) -> Self {
        Self::new(Ty::Float(FloatKind::Double), format_args!("{:#018X}", value.to_bits()))
    }

    /// The value of `ty` whose bits are all zero, such as the null pointer.
    pub fn zero(ty: Ty) -> Self {
        Self::new(ty, "zeroinitializer")
    }

    /// `poison`.
    pub fn poison(ty: Ty) -> Self {
        Self::new(ty, "poison")
    }

    /// The address of the function or variable called `name`.
    pub fn global(name: impl AsRef<[u8]>) -> Self {
        Self::new(Ty::Ptr, format_args!("@{}", quote(name.as_ref())))
    }

    /// An array of just these bytes: no zero is added.
    pub fn bytes(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        Self::new(Ty::Array(bytes.len() as u64, Ty::Int(8).into()), format_args!("c{}", escape(bytes)))
    }

    /// An array of constants, each of type `element`.
    pub fn array(element: Ty, elements: &[&Self]) -> Self {
        Self::new(Ty::Array(elements.len() as u64, element.into()), format_args!("[{}]", comma_separated(elements)))
    }

    /// A structure of constants.
    pub fn structure(fields: &[&Self]) -> Self {
        let ty = Ty::Struct(fields.iter().map(|field| field.ty.clone()).collect());
        Self::new(ty, format_args!("{{ {} }}", comma_separated(fields)))
    }

    /// The operand's type.
    pub fn ty(&self) -> &Ty {
        &self.ty
    }
}

impl Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.text)
    }
}
