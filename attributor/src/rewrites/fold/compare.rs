//! Folds comparisons of integers and of pointers.

use attributor_ir::{Attr, BinaryOp, CastOp, Constant, IntPredicate, Op, Operand, TypeId, Value};

use super::{Folded, Folder};
use crate::attributes::swapped;
use crate::rewrites::support::address::{Address, is_distinct_object};
use crate::rewrites::support::calls::function_attrs;
use crate::rewrites::support::integer::{Int, unanimous, width_of};

impl Folder<'_, '_> {
    pub(super) fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Option<Folded> {
        let is_constant = |value: Value| matches!(value.kind(), Operand::Const(_) | Operand::Global(_));
        if lhs == rhs {
            return Some(Folded::Int(Int::from(false).compare(predicate, false.into()).into()));
        } else if is_constant(lhs) && !is_constant(rhs) {
            return Some(Folded::Op(Op::ICmp { predicate: swapped(predicate), lhs: rhs, rhs: lhs }));
        } else if let Some(constant) = self.int(rhs) {
            return self.compare_with(predicate, lhs, constant);
        }
        let is_equal = self.are_equal(lhs, rhs).or_else(|| self.are_equal(rhs, lhs))?;
        matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
            .then(|| Folded::Int((is_equal == (predicate == IntPredicate::Eq)).into()))
    }

    fn compare_with(&mut self, predicate: IntPredicate, value: Value, constant: Int) -> Option<Folded> {
        let outcome = |int: Int| int.compare(predicate, constant);
        if let Some(always) = unanimous(constant.samples(constant).map(outcome)) {
            return Some(Folded::Int(always.into()));
        }
        // A value that is one of two numbers, and the condition that chooses.
        let (condition, choices) = match self.body.op_of(value) {
            _ if constant.width == 1 => (value, [true, false].map(Int::from)),
            Some(Op::Select { condition, if_true, if_false }) => (condition, [self.int(if_true)?, self.int(if_false)?]),
            Some(Op::Cast { op, value }) if self.type_of(value) == TypeId::I1 => {
                (value, [Int::from(true).cast(op, constant.width)?, Int::new(0, constant.width)])
            }
            Some(Op::Cast { op: op @ (CastOp::ZExt | CastOp::SExt), value }) => {
                let narrow = Int::new(constant.bits, width_of(self.edit, self.type_of(value))?);
                let widened = narrow.samples(narrow).filter_map(|sample| sample.cast(op, constant.width));
                return unanimous(widened.map(outcome)).map(|always| Folded::Int(always.into()));
            }
            _ => return None,
        };
        Some(match choices.map(outcome) {
            [true, false] => Folded::Value(condition),
            [false, true] => {
                let rhs = Int::from(true).intern(self.edit, TypeId::I1);
                Folded::Op(Op::Binary { op: BinaryOp::Xor, lhs: condition, rhs })
            }
            [always, _] => Folded::Int(always.into()),
        })
    }

    /// Whether two pointers are equal, if they have one base, or if the first is an object and the second null.
    fn are_equal(&self, first: Value, second: Value) -> Option<bool> {
        let (edit, body) = (&*self.edit, &*self.body);
        (self.type_of(first) == TypeId::PTR).then_some(())?;
        let [this, that] = [first, second].map(|pointer| Address::near(edit, body, pointer));
        if this.base == that.base {
            return Some(this.offset? == that.offset?);
        }
        let is_defined = matches!(first.kind(), Operand::Global(global) if edit.module().body(global).is_some());
        let is_object = is_defined || is_distinct_object(edit, body, first);
        let is_null = edit.constant(second) == Some(&Constant::Null);
        (is_object && is_null && !function_attrs(edit, body.function()).has(Attr::NullPointerIsValid)).then_some(false)
    }
}
