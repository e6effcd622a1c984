//! Arithmetic on constant integers of at most 64 bits. Where the result would be poison or undefined, there is none.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{BinaryOp, BlockId, CastOp, Constant, IntPredicate, Op, Type, TypeId, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    /// Zero-extended.
    pub bits: u64,
    pub width: u32,
}

/// The width of `ty`, if it is an integer that an [`Int`] can hold.
pub fn width_of(edit: &Edit<'_>, ty: TypeId) -> Option<u32> {
    if let Type::Int(width @ 1..=64) = edit[ty] { Some(width) } else { None }
}

impl Int {
    pub fn new(bits: u64, width: u32) -> Self {
        Self { bits: bits & u64::MAX >> (64 - width), width }
    }

    /// The constant that `value` is.
    #[inline]
    pub fn of(edit: &Edit<'_>, body: &Draft, value: Value) -> Option<Self> {
        let &Constant::Int(bits) = edit.constant(value)? else { return None };
        Some(Self { bits: bits as u64, width: width_of(edit, edit.type_of(body, value))? })
    }

    /// As an operand of type `ty`, which has its width.
    pub fn intern(self, edit: &mut Edit<'_>, ty: TypeId) -> Value {
        edit.intern(ty, Constant::Int(self.bits.into()))
    }

    pub fn signed(self) -> i64 {
        (self.bits << (64 - self.width)).cast_signed() >> (64 - self.width)
    }

    pub fn is_all_ones(self) -> bool {
        self.signed() == -1
    }

    pub fn apply(self, op: BinaryOp, other: Self) -> Option<Self> {
        let (lhs, rhs) = (self.bits, other.bits);
        let shift = Some(rhs).filter(|&shift| shift < self.width.into());
        let bits = match op {
            BinaryOp::Add => lhs.wrapping_add(rhs),
            BinaryOp::Sub => lhs.wrapping_sub(rhs),
            BinaryOp::Mul => lhs.wrapping_mul(rhs),
            BinaryOp::UDiv => lhs.checked_div(rhs)?,
            BinaryOp::URem => lhs.checked_rem(rhs)?,
            BinaryOp::SDiv => self.signed().checked_div(other.signed())?.cast_unsigned(),
            BinaryOp::SRem => self.signed().checked_rem(other.signed())?.cast_unsigned(),
            BinaryOp::Shl => lhs << shift?,
            BinaryOp::LShr => lhs >> shift?,
            BinaryOp::AShr => (self.signed() >> shift?).cast_unsigned(),
            BinaryOp::And => lhs & rhs,
            BinaryOp::Or => lhs | rhs,
            BinaryOp::Xor => lhs ^ rhs,
            _ => return None,
        };
        Some(Self::new(bits, self.width))
    }

    pub fn cast(self, op: CastOp, width: u32) -> Option<Self> {
        match op {
            CastOp::Trunc | CastOp::ZExt => Some(Self::new(self.bits, width)),
            CastOp::SExt => Some(Self::new(self.signed().cast_unsigned(), width)),
            _ => None,
        }
    }

    pub fn compare(self, predicate: IntPredicate, other: Self) -> bool {
        use IntPredicate::*;
        let order = match predicate {
            Sgt | Sge | Slt | Sle => self.signed().cmp(&other.signed()),
            Eq | Ne | Ugt | Uge | Ult | Ule => self.bits.cmp(&other.bits),
        };
        match predicate {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
        }
    }

    /// Numbers among which is one from each stretch over which no comparison with `self` or `other` changes.
    pub fn samples(self, other: Self) -> impl Iterator<Item = Self> {
        let edges = [self.bits, other.bits, 0, 1 << (self.width - 1)];
        edges
            .into_iter()
            .flat_map(move |edge| [u64::MAX, 0, 1].map(|step| Self::new(edge.wrapping_add(step), self.width)))
    }
}

impl From<bool> for Int {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), width: 1 }
    }
}

/// The result of an operation of type `ty`, given what `known` says of its operands.
pub fn evaluate(edit: &Edit<'_>, op: Op, ty: TypeId, mut known: impl FnMut(Value) -> Option<Int>) -> Option<Int> {
    match op {
        Op::Binary { op, lhs, rhs } => known(lhs)?.apply(op, known(rhs)?),
        Op::Cast { op, value } => known(value)?.cast(op, width_of(edit, ty)?),
        Op::ICmp { predicate, lhs, rhs } => Some(known(lhs)?.compare(predicate, known(rhs)?).into()),
        Op::Select { condition, if_true, if_false } => {
            let chosen = if known(condition)?.bits == 0 { if_false } else { if_true };
            known(chosen)
        }
        _ => None,
    }
}

/// Where a terminator leads, given what `known` says of its operand.
pub fn destination(edit: &Edit<'_>, body: &Draft, op: Op, known: impl FnOnce(Value) -> Option<Int>) -> Option<BlockId> {
    match op {
        Op::Br(target) => Some(target),
        Op::CondBr { condition, if_true, if_false } => {
            Some(if known(condition)?.bits == 0 { if_false } else { if_true })
        }
        Op::Switch { value, default, cases } => {
            let int = known(value)?;
            Some(
                body[cases]
                    .iter()
                    .find(|case| Int::of(edit, body, case.value) == Some(int))
                    .map_or(default, |case| case.target),
            )
        }
        _ => None,
    }
}

/// The one outcome of all `outcomes`, if there are some and they agree.
pub fn unanimous<T: PartialEq>(outcomes: impl IntoIterator<Item = T>) -> Option<T> {
    let mut outcomes = outcomes.into_iter();
    outcomes.next().filter(|first| outcomes.all(|other| other == *first))
}
