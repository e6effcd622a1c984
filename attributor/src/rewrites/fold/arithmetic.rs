//! Folds binary operations and conversions.

use attributor_ir::{Attr, BinaryOp, CastOp, Constant, Op, TypeId, Value};

use super::{Folded, Folder};
use crate::attributes::negated;
use crate::rewrites::support::calls::function_attrs;
use crate::rewrites::support::integer::{Int, width_of};

impl Folder<'_, '_> {
    /// For integers that are not both constant.
    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Folded> {
        use BinaryOp::*;
        let ty = self.type_of(lhs);
        let zero = Int::new(0, width_of(self.edit, ty)?);
        let Some(constant) = self.int(rhs) else {
            return match (op, self.int(lhs)) {
                (Add | Mul | And | Or | Xor, Some(_)) => Some(Folded::Op(Op::Binary { op, lhs: rhs, rhs: lhs })),
                (Shl | LShr | AShr | UDiv | SDiv | URem | SRem, Some(Int { bits: 0, .. })) => Some(Folded::Int(zero)),
                (Sub | Xor, _) if lhs == rhs => Some(Folded::Int(zero)),
                (Sub, _) if let Some(Op::Binary { op: Add, lhs: first, rhs: second }) = self.body.op_of(lhs) => {
                    [(first, second), (second, first)]
                        .into_iter()
                        .find(|pair| pair.0 == rhs)
                        .map(|pair| Folded::Value(pair.1))
                }
                (And | Or, _) if lhs == rhs => Some(Folded::Value(lhs)),
                _ => None,
            };
        };
        let mut with = |op, lhs, int: Int| Some(Folded::Op(Op::Binary { op, lhs, rhs: int.intern(self.edit, ty) }));
        let log = Int::new(constant.bits.trailing_zeros().into(), constant.width);
        match (op, constant.bits, self.body.op_of(lhs)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0, _) | (Mul | UDiv, 1, _) => Some(Folded::Value(lhs)),
            (Mul | And, 0, _) | (URem, 1, _) => Some(Folded::Int(zero)),
            (SDiv, ..) if constant.signed() == 1 => Some(Folded::Value(lhs)),
            (And, ..) if constant.is_all_ones() => Some(Folded::Value(lhs)),
            (Or, ..) if constant.is_all_ones() => Some(Folded::Int(constant)),
            (Sub, ..) => with(Add, lhs, zero.apply(Sub, constant)?),
            (Mul, bits, _) if bits.is_power_of_two() => with(Shl, lhs, log),
            (UDiv, bits, _) if bits.is_power_of_two() => with(LShr, lhs, log),
            (URem, bits, _) if bits.is_power_of_two() => with(And, lhs, Int::new(bits - 1, constant.width)),
            (Xor, 1, Some(Op::ICmp { predicate, lhs, rhs })) if ty == TypeId::I1 => {
                Some(Folded::Op(Op::ICmp { predicate: negated(predicate), lhs, rhs }))
            }
            (Add | And | Or | Xor, _, Some(Op::Binary { op: inner, lhs: first, rhs: second })) if inner == op => {
                let both = self.int(second)?.apply(op, constant)?;
                Some(Folded::Op(Op::Binary { op, lhs: first, rhs: both.intern(self.edit, ty) }))
            }
            (And, mask, Some(Op::Cast { op: CastOp::ZExt, value })) => {
                let narrow = Int::new(mask, width_of(self.edit, self.type_of(value))?);
                narrow.is_all_ones().then_some(Folded::Value(lhs))
            }
            _ => None,
        }
    }

    /// A `float` or `double` constant whose arithmetic does not depend on how the target treats odd numbers.
    fn ordinary_float(&self, value: Value) -> Option<f64> {
        let &Constant::Float(bits) = self.edit.constant(value)? else { return None };
        match self.type_of(value) {
            TypeId::FLOAT => Some(f32::from_bits(bits as u32)).filter(|it| it.is_normal() || *it == 0.0).map(f64::from),
            TypeId::DOUBLE => Some(f64::from_bits(bits as u64)).filter(|it| it.is_normal() || *it == 0.0),
            _ => None,
        }
    }

    /// `number`, rounded to the nearest of type `ty`, if that is an ordinary one.
    fn float(&mut self, number: f64, ty: TypeId) -> Option<Folded> {
        let bits = match ty {
            _ if function_attrs(self.edit, self.body.function()).has(Attr::StrictFp) => return None,
            TypeId::FLOAT => (number as f32).to_bits().into(),
            TypeId::DOUBLE => number.to_bits().into(),
            _ => return None,
        };
        let value = self.edit.intern(ty, Constant::Float(bits));
        self.ordinary_float(value).map(|_| Folded::Value(value))
    }

    /// A `double` has enough digits for these operations to round to a `float` as if they had been done in one.
    pub(super) fn float_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Folded> {
        let (first, second) = (self.ordinary_float(lhs)?, self.ordinary_float(rhs)?);
        let result = match op {
            BinaryOp::FAdd => first + second,
            BinaryOp::FSub => first - second,
            BinaryOp::FMul => first * second,
            BinaryOp::FDiv => first / second,
            _ => return None,
        };
        self.float(result, self.type_of(lhs))
    }

    pub(super) fn cast(&mut self, op: CastOp, value: Value, ty: TypeId) -> Option<Folded> {
        use CastOp::*;
        let small = || self.int(value).filter(|int| int.width <= 32);
        match (op, self.body.op_of(value), self.edit.constant(value)) {
            (BitCast, ..) if self.type_of(value) == ty => Some(Folded::Value(value)),
            (SiToFp, ..) => self.float(small()?.signed() as f64, ty),
            (UiToFp, ..) => self.float(small()?.bits as f64, ty),
            (FpExt | FpTrunc, ..) => self.float(self.ordinary_float(value)?, ty),
            // What does not fit gives poison, which may be any number.
            (FpToSi, ..) => Some(Folded::Int(Int::new(
                (self.ordinary_float(value)? as i64).cast_unsigned(),
                width_of(self.edit, ty)?,
            ))),
            (FpToUi, ..) => Some(Folded::Int(Int::new(self.ordinary_float(value)? as u64, width_of(self.edit, ty)?))),
            (PtrToInt, _, Some(Constant::Null)) if self.type_of(value) == TypeId::PTR => {
                Some(Folded::Value(self.edit.zero(ty)))
            }
            (IntToPtr, _, Some(&Constant::Int(bits))) if ty == TypeId::PTR => {
                let constant = if bits == 0 { Constant::Null } else { Constant::Cast { op, value } };
                Some(Folded::Value(self.edit.intern(ty, constant)))
            }
            (ZExt | SExt | Trunc, Some(Op::Cast { op: inner @ (ZExt | SExt | Trunc), value }), _) => {
                let (from, to) = (width_of(self.edit, self.type_of(value))?, width_of(self.edit, ty)?);
                let op = match (inner, op) {
                    (ZExt | SExt, Trunc) if from == to => return Some(Folded::Value(value)),
                    (_, Trunc) if from > to => Trunc,
                    (ZExt | SExt, Trunc) | (ZExt, _) | (SExt, SExt) => inner,
                    _ => return None,
                };
                Some(Folded::Op(Op::Cast { op, value }))
            }
            _ => None,
        }
    }
}
