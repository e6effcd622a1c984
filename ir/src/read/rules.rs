//! The typing rules that instructions and constant expressions share.

use super::parser::Parser;
use crate::tables::Tables;
use crate::text::keywords::FAST_MATH;
use crate::text::{Result, ensure, fail};
use crate::{BinaryOp, CastOp, Constant, InstFlags, Operand, Type, TypeId, Value};

/// What an operation works on, alone or in a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Int,
    Float,
    Ptr,
    Byte,
    Other,
}

impl Tables<'_> {
    #[inline(always)]
    pub(super) fn is_value_type(&self, ty: TypeId) -> bool {
        ty.is_common_scalar() || !matches!(self[ty], Type::Void | Type::Label | Type::Metadata | Type::Function(_))
    }

    /// The length of a vector, and whether it is scalable.
    #[inline]
    pub(crate) fn lanes(&self, ty: TypeId) -> Option<(u32, bool)> {
        match (!ty.is_common_scalar()).then(|| &self[ty])? {
            &Type::Vector { len, scalable, .. } => Some((len, scalable)),
            _ => None,
        }
    }

    /// The element of a vector, or else `ty` itself.
    #[inline]
    pub(crate) fn scalar(&self, ty: TypeId) -> TypeId {
        if let Type::Vector { element, .. } = self[ty] { element } else { ty }
    }

    #[inline(always)]
    pub(super) fn class(&self, ty: TypeId) -> Class {
        match ty {
            TypeId::I1 | TypeId::I8 | TypeId::I16 | TypeId::I32 | TypeId::I64 => Class::Int,
            TypeId::PTR => Class::Ptr,
            _ => self.rare_class(ty),
        }
    }

    fn rare_class(&self, ty: TypeId) -> Class {
        match self[self.scalar(ty)] {
            Type::Int(_) => Class::Int,
            Type::Float(_) => Class::Float,
            Type::Ptr { .. } => Class::Ptr,
            Type::Byte(_) => Class::Byte,
            _ => Class::Other,
        }
    }

    /// Whether `ty` is of `class` and no vector.
    #[inline]
    pub(super) fn is_scalar(&self, ty: TypeId, class: Class) -> bool {
        self.class(ty) == class && self.lanes(ty).is_none()
    }

    #[inline]
    pub(crate) fn constant(&self, value: Value) -> Option<&Constant> {
        if let Operand::Const(id) = value.kind() { Some(&self.constants[id].1) } else { None }
    }

    /// The type of field or element `index` of a structure or array.
    pub(super) fn member(&self, aggregate: TypeId, index: u64) -> Option<TypeId> {
        match self[aggregate] {
            Type::Struct(ref ty) => ty.fields.get(usize::try_from(index).ok()?).copied(),
            Type::Array { len, element } => (index < len).then_some(element),
            _ => None,
        }
    }

    /// The integer that `value` is, or that fills it.
    fn uniform_int(&self, value: Value) -> Option<u64> {
        match self.constant(value)? {
            Constant::Int(int) => (*int).try_into().ok(),
            Constant::Zero => Some(0),
            Constant::Splat(element) => self.uniform_int(*element),
            Constant::Aggregate(all) if all.iter().all(|one| *one == all[0]) => self.uniform_int(*all.first()?),
            _ => None,
        }
    }

    fn can_cast(&self, op: CastOp, from: TypeId, to: TypeId) -> bool {
        use Class::{Byte, Float, Int, Ptr};
        let classes = (self.class(from), self.class(to));
        let bits = |ty| self.scalar_bits(self.scalar(ty));
        let is_allowed_per_lane = match op {
            CastOp::Trunc => classes == (Int, Int) && bits(from) > bits(to),
            CastOp::ZExt | CastOp::SExt => classes == (Int, Int) && bits(from) < bits(to),
            CastOp::FpTrunc => classes == (Float, Float) && bits(from) > bits(to),
            CastOp::FpExt => classes == (Float, Float) && bits(from) < bits(to),
            CastOp::FpToUi | CastOp::FpToSi => classes == (Float, Int),
            CastOp::UiToFp | CastOp::SiToFp => classes == (Int, Float),
            CastOp::PtrToInt | CastOp::PtrToAddr => classes == (Ptr, Int),
            CastOp::IntToPtr => classes == (Int, Ptr),
            CastOp::AddrSpaceCast => classes == (Ptr, Ptr) && self.scalar(from) != self.scalar(to),
            CastOp::BitCast => {
                let size = |ty| {
                    let (len, scalable) = self.lanes(ty).unwrap_or((1, false));
                    bits(ty).map(|bits| (u64::from(len) * u64::from(bits), scalable))
                };
                let is_target = |ty| matches!(self[ty], Type::Target(_));
                return match classes {
                    (Ptr, Ptr) => self.scalar(from) == self.scalar(to) && size(from) == size(to),
                    (Int | Float | Byte, Int | Float | Byte) => size(from) == size(to),
                    (Ptr, Byte) | (Byte, Ptr) => true,
                    (Ptr, _) | (_, Ptr) => false,
                    _ => is_target(from) || is_target(to),
                };
            }
        };
        is_allowed_per_lane && self.lanes(from) == self.lanes(to)
    }
}

/// The flags that may follow `op`.
pub(super) fn binary_flags(op: BinaryOp) -> InstFlags {
    use BinaryOp::*;
    match op {
        Add | Sub | Mul | Shl => InstFlags::NUW | InstFlags::NSW,
        UDiv | SDiv | LShr | AShr => InstFlags::EXACT,
        Or => InstFlags::DISJOINT,
        URem | SRem | And | Xor => InstFlags::empty(),
        FAdd | FSub | FMul | FDiv | FRem => FAST_MATH,
    }
}

/// The flags that may follow `op`.
pub(super) fn cast_flags(op: CastOp) -> InstFlags {
    match op {
        CastOp::Trunc => InstFlags::NUW | InstFlags::NSW,
        CastOp::ZExt => InstFlags::NNEG,
        CastOp::UiToFp => InstFlags::NNEG | FAST_MATH,
        CastOp::FpTrunc | CastOp::FpExt | CastOp::SiToFp => FAST_MATH,
        _ => InstFlags::empty(),
    }
}

pub(super) const GEP_FLAGS: InstFlags = InstFlags::INBOUNDS.union(InstFlags::NUSW).union(InstFlags::NUW);

/// How far a `getelementptr` has got.
pub(super) struct GepWalk {
    source: TypeId,
    /// What the indices so far select; nothing before the first.
    selected: Option<TypeId>,
    pub(super) result: TypeId,
}

impl Parser<'_> {
    #[inline]
    pub(super) fn check_same(&self, found: TypeId, expected: TypeId, at: usize) -> Result<()> {
        ensure!(found == expected, at, "expected `{}`, found `{}`", self.show(expected), self.show(found));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn check_class(&self, ty: TypeId, class: Class, at: usize) -> Result<()> {
        if self.tables.class(ty) == class { Ok(()) } else { self.wrong_class(ty, class, at) }
    }

    #[cold]
    fn wrong_class(&self, ty: TypeId, class: Class, at: usize) -> Result<()> {
        let what = match class {
            Class::Int => "an integer",
            Class::Float => "a floating-point",
            Class::Ptr => "a pointer",
            Class::Byte | Class::Other => "another",
        };
        fail!(at, "expected {what} type, found `{}`", self.show(ty))
    }

    #[inline]
    pub(super) fn check_scalar(&self, ty: TypeId, class: Class, at: usize) -> Result<()> {
        ensure!(self.tables.lanes(ty).is_none(), at, "expected a scalar type, found `{}`", self.show(ty));
        self.check_class(ty, class, at)
    }

    #[inline]
    pub(super) fn check_binary(&self, op: BinaryOp, ty: TypeId, at: usize) -> Result<()> {
        self.check_class(ty, if binary_flags(op) == FAST_MATH { Class::Float } else { Class::Int }, at)
    }

    /// Checks a cast, and returns what it reads as.
    pub(super) fn checked_cast(&self, op: CastOp, from: TypeId, to: TypeId, at: usize) -> Result<CastOp> {
        let is_allowed = self.tables.can_cast(op, from, to);
        ensure!(is_allowed, at, "this cast cannot turn `{}` into `{}`", self.show(from), self.show(to));
        Ok(match (self.tables.class(from), self.tables.class(to)) {
            (Class::Ptr, Class::Byte) => CastOp::PtrToInt,
            (Class::Byte, Class::Ptr) => CastOp::IntToPtr,
            _ => op,
        })
    }

    #[inline]
    pub(super) fn start_gep(&self, source: TypeId, base: TypeId, at: usize) -> Result<GepWalk> {
        self.check_class(base, Class::Ptr, at)?;
        Ok(GepWalk { source, selected: None, result: base })
    }

    /// Applies one more index, which has type `ty`.
    #[inline]
    pub(super) fn step_gep(&mut self, walk: &mut GepWalk, ty: TypeId, index: Value, at: usize) -> Result<()> {
        self.check_class(ty, Class::Int, at)?;
        if let Some(lanes) = self.tables.lanes(ty) {
            ensure!(
                self.tables.lanes(walk.result).is_none_or(|other| other == lanes),
                at,
                "the vectors differ in length"
            );
            walk.result = self.shaped_like(ty, self.tables.scalar(walk.result))?;
        }
        let Some(outer) = walk.selected else {
            walk.selected = Some(walk.source);
            return Ok(());
        };
        walk.selected = match self.tables[outer] {
            Type::Array { element, .. } | Type::Vector { element, .. } => Some(element),
            Type::Struct(_) => {
                let field = self.tables.uniform_int(index).filter(|_| self.tables.scalar(ty) == TypeId::I32);
                let Some(field) = field else { fail!(at, "the index of a field must be an `i32` constant") };
                let member = self.tables.member(outer, field);
                ensure!(member.is_some(), at, "`{}` has no field {field}", self.show(outer));
                member
            }
            _ => fail!(at, "`{}` cannot be indexed", self.show(outer)),
        };
        Ok(())
    }
}
