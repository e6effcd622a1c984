//! Intervals of signed integers of up to 64 bits, and arithmetic on them.
//!
//! A value counts as its sign extension, so `true` is -1. Intervals never wrap: that keeps join associative.

use std::fmt;
use std::ops::RangeInclusive;

use attributor_ir::{BinaryOp, IntPredicate, IntRange};

use crate::engine::Lattice;

/// A run of signed integers, which may be empty. A narrower integer counts as its sign extension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interval {
    min: i64,
    max: i64,
}

impl Interval {
    pub(super) const EMPTY: Self = Self { min: i64::MAX, max: i64::MIN };
    const ANY: Self = Self { min: i64::MIN, max: i64::MAX };

    pub(super) const fn new(min: i64, max: i64) -> Self {
        if min <= max { Self { min, max } } else { Self::EMPTY }
    }

    pub(super) const fn single(value: i64) -> Self {
        Self::new(value, value)
    }

    /// Every value of `width` bits.
    pub(super) fn full(width: u32) -> Self {
        Self::new(i64::MIN >> (64 - width), i64::MAX >> (64 - width))
    }

    /// The same values as `range`, unless it wraps in the signed order.
    pub(super) fn exactly(range: IntRange) -> Option<Self> {
        let unused = 64u32.checked_sub(range.bits).filter(|_| range.start != range.end)?;
        let signed = |bits: u128| (bits as i64) << unused >> unused;
        Some(Self::new(signed(range.start), signed(range.end.wrapping_sub(1)))).filter(|&exact| exact != Self::EMPTY)
    }

    /// As an attribute, unless it holds no values or all.
    pub(super) fn to_range(self, bits: u32) -> Option<IntRange> {
        let Self { min, max } =
            Some(self.meet(&Self::full(bits))).filter(|&own| own != Self::full(bits) && own != Self::EMPTY)?;
        let truncated = |value: i64| u128::from(value as u64 & u64::MAX >> (64 - bits));
        Some(IntRange { bits, start: truncated(min), end: truncated(max.wrapping_add(1)) })
    }

    /// The worst state if the interval says nothing about a value of `width` bits.
    pub(super) fn normalised(self, width: u32) -> Self {
        if Self::full(width).implies(&self) { Self::ANY } else { self.meet(&Self::full(width)) }
    }

    /// The integers that it holds.
    pub fn bounds(self) -> RangeInclusive<i64> {
        self.min..=self.max
    }

    /// Whether it holds `value`.
    pub fn contains(self, value: i64) -> bool {
        self.bounds().contains(&value)
    }

    /// How many values it holds.
    pub(super) fn len(self) -> u128 {
        (i128::from(self.max) - i128::from(self.min) + 1).max(0) as u128
    }

    /// The values as unsigned ones of `width` bits, which is less than 64.
    pub(super) fn zero_extended(self, width: u32) -> Self {
        let Self { min, max } = self.meet(&Self::full(width));
        let mask = i64::MAX >> (63 - width);
        if min >= 0 || min > max {
            Self::new(min, max)
        } else if max < 0 {
            Self::new(min & mask, max & mask)
        } else {
            Self::new(0, mask)
        }
    }

    /// The results of `op` on two values of `width` bits. With `cannot_wrap`, signed overflow gives poison.
    pub(super) fn apply(op: BinaryOp, lhs: Self, rhs: Self, width: u32, cannot_wrap: bool) -> Self {
        let (lhs, rhs) = (lhs.meet(&Self::full(width)), rhs.meet(&Self::full(width)));
        if lhs == Self::EMPTY || rhs == Self::EMPTY {
            return Self::EMPTY;
        }
        let corners = |op: fn(i128, i128) -> i128| {
            let results = [lhs.min, lhs.max].map(|left| [rhs.min, rhs.max].map(|right| op(left.into(), right.into())));
            let results = results.as_flattened().iter().copied();
            Self::fitted(
                results.clone().fold(i128::MAX, i128::min),
                results.fold(i128::MIN, i128::max),
                width,
                cannot_wrap,
            )
        };
        let (is_natural, is_amount) = (lhs.min >= 0, rhs.min >= 0 && rhs.max < width.into());
        let (is_constant, unsigned_max) = (lhs.len() == 1 && rhs.len() == 1, u64::MAX >> (64 - width));
        match op {
            BinaryOp::Add => corners(|left, right| left + right),
            BinaryOp::Sub => corners(|left, right| left - right),
            BinaryOp::Mul => corners(|left, right| left * right),
            BinaryOp::Shl if is_amount => corners(|left, right| left << right),
            BinaryOp::AShr if is_amount => corners(|left, right| left >> right),
            BinaryOp::LShr if is_amount && is_natural => corners(|left, right| left >> right),
            BinaryOp::LShr if is_amount && rhs.min > 0 => Self::new(0, (unsigned_max >> rhs.min) as i64).widened(),
            BinaryOp::SDiv if rhs.min > 0 => corners(|left, right| left / right),
            BinaryOp::UDiv if rhs.min > 0 && is_natural => corners(|left, right| left / right),
            BinaryOp::URem | BinaryOp::SRem if rhs.min > 0 => {
                let bound = Self::new(if is_natural || op == BinaryOp::URem { 0 } else { 1 - rhs.max }, rhs.max - 1);
                if rhs.len() == 1 { bound } else { bound.widened() }
            }
            BinaryOp::And if is_constant => Self::single(lhs.min & rhs.min),
            BinaryOp::Or if is_constant => Self::single(lhs.min | rhs.min),
            BinaryOp::Xor if is_constant => Self::single(lhs.min ^ rhs.min),
            BinaryOp::And => [lhs, rhs]
                .iter()
                .filter(|side| side.min >= 0)
                .fold(Self::ANY, |all, side| all.meet(&Self::new(0, side.max))),
            BinaryOp::Or if lhs == Self::single(-1) || rhs == Self::single(-1) => Self::single(-1),
            BinaryOp::Or | BinaryOp::Xor if is_natural && rhs.min >= 0 => {
                Self::new(0, all_ones_from(lhs.max | rhs.max))
            }
            _ => Self::ANY,
        }
    }

    /// Whether the sum, difference or product of two values of `width` bits fits as a signed number and, with
    /// `is_unsigned`, as an unsigned one too.
    pub(super) fn never_wraps(op: BinaryOp, operands: [Self; 2], width: u32, is_unsigned: bool) -> bool {
        let allowed = if is_unsigned { Self::new(0, Self::full(width).max) } else { Self::full(width) };
        let [lhs, rhs] = operands.map(|operand| operand.meet(&Self::full(width)));
        let fits = |left: i64, right: i64| match op {
            BinaryOp::Add => left.checked_add(right),
            BinaryOp::Sub => left.checked_sub(right),
            BinaryOp::Mul => left.checked_mul(right),
            _ => None,
        };
        let corners = [(lhs.min, rhs.min), (lhs.min, rhs.max), (lhs.max, rhs.min), (lhs.max, rhs.max)];
        [lhs, rhs].contains(&Self::EMPTY)
            || lhs.join(&rhs).implies(&allowed)
                && corners
                    .into_iter()
                    .all(|(left, right)| fits(left, right).is_some_and(|result| allowed.contains(result)))
    }

    fn fitted(min: i128, max: i128, width: u32, cannot_wrap: bool) -> Self {
        let (least, greatest) = (i128::from(Self::full(width).min), i128::from(Self::full(width).max));
        match cannot_wrap || least <= min && max <= greatest {
            true => Self::new(min.clamp(least, greatest) as i64, max.clamp(least, greatest) as i64).widened(),
            false => Self::ANY,
        }
    }

    /// Rounds large bounds outwards to powers of two, so that arithmetic on a cycle settles in few steps.
    fn widened(self) -> Self {
        const EXACT: i64 = 16;
        let up = |bound: i64| match bound {
            _ if bound < -EXACT => -(1 << bound.unsigned_abs().ilog2().min(62)),
            ..=EXACT => bound,
            _ => all_ones_from(bound),
        };
        if self.len() <= 1 { self } else { Self::new(!up(!self.min), up(self.max)) }
    }

    /// Those of its values `x` of `width` bits for which `x predicate y` holds for some `y` in `other`, and perhaps more.
    pub(super) fn satisfying(self, predicate: IntPredicate, other: Self, width: u32) -> Self {
        use IntPredicate::*;
        let (own, other) = (self.meet(&Self::full(width)), other.meet(&Self::full(width)));
        let at_most = |max: Option<i64>| max.map_or(Self::EMPTY, |max| Self::new(i64::MIN, max));
        let at_least = |min: Option<i64>| min.map_or(Self::EMPTY, |min| Self::new(min, i64::MAX));
        let allowed = match predicate {
            _ if other == Self::EMPTY => Self::EMPTY,
            Eq => other,
            Ne if other == Self::single(own.min) => at_least(own.min.checked_add(1)),
            Ne if other == Self::single(own.max) => at_most(own.max.checked_sub(1)),
            Slt => at_most(other.max.checked_sub(1)),
            Sle => at_most(Some(other.max)),
            Sgt => at_least(other.min.checked_add(1)),
            Sge => at_least(Some(other.min)),
            Ult if other.min >= 0 => Self::new(0, other.max - 1),
            Ule if other.min >= 0 => Self::new(0, other.max),
            Ugt if other.min >= 0 && own.min >= 0 => at_least(other.min.checked_add(1)),
            Uge if other.min >= 0 && own.min >= 0 => at_least(Some(other.min)),
            _ => Self::ANY,
        };
        own.meet(&allowed)
    }
}

/// The least number of the form 2^n - 1 that is at least `value`, which is not negative.
fn all_ones_from(value: i64) -> i64 {
    u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0) as i64
}

impl Lattice for Interval {
    fn worst() -> Self {
        Self::ANY
    }

    fn join(&self, other: &Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    fn meet(&self, other: &Self) -> Self {
        Self::new(self.min.max(other.min), self.max.min(other.max))
    }
}

impl fmt::Debug for Interval {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::EMPTY => out.write_str("no value"),
            Self::ANY => out.write_str("any value"),
            Self { min, max } => write!(out, "{min}..={max}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use BinaryOp::*;
    use IntPredicate::*;

    use super::*;

    /// Wide enough for bounds to be rounded, and narrow enough to try every value.
    const WIDTH: u32 = 7;

    fn intervals() -> Vec<Interval> {
        let bounds = [-64, -40, -17, -3, -1, 0, 1, 2, 6, 17, 33, 63];
        let all = bounds.iter().flat_map(|&min| bounds.map(|max| Interval::new(min, max)));
        all.filter(|interval| interval.len() > 0).collect()
    }

    fn wrapped(value: i64) -> i64 {
        value << (64 - WIDTH) >> (64 - WIDTH)
    }

    fn unsigned(value: i64) -> i64 {
        value & ((1 << WIDTH) - 1)
    }

    /// The result before wrapping, unless it is poison or undefined.
    fn evaluate(op: BinaryOp, left: i64, right: i64) -> Option<i64> {
        let amount = Some(right).filter(|amount| (0..WIDTH.into()).contains(amount));
        match op {
            Add => Some(left + right),
            Sub => Some(left - right),
            Mul => Some(left * right),
            Shl => amount.map(|amount| left << amount),
            AShr => amount.map(|amount| left >> amount),
            LShr => amount.map(|amount| wrapped(unsigned(left) >> amount)),
            SDiv => left.checked_div(right),
            SRem => left.checked_rem(right),
            UDiv => unsigned(left).checked_div(unsigned(right)).map(wrapped),
            URem => unsigned(left).checked_rem(unsigned(right)).map(wrapped),
            And => Some(left & right),
            Or => Some(left | right),
            _ => Some(left ^ right),
        }
    }

    fn compare(predicate: IntPredicate, left: i64, right: i64) -> bool {
        let is_unsigned = matches!(predicate, Ult | Ule | Ugt | Uge);
        let order = if is_unsigned { unsigned(left).cmp(&unsigned(right)) } else { left.cmp(&right) };
        match predicate {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
        }
    }

    fn for_each_pair(mut check: impl FnMut(Interval, Interval, &[(i64, i64)])) {
        for (lhs, rhs) in intervals().into_iter().flat_map(|lhs| intervals().into_iter().map(move |rhs| (lhs, rhs))) {
            let values = (lhs.min..=lhs.max).flat_map(|left| (rhs.min..=rhs.max).map(move |right| (left, right)));
            check(lhs, rhs, &values.collect::<Vec<_>>());
        }
    }

    #[test]
    fn arithmetic_covers_every_result() {
        for_each_pair(|lhs, rhs, values| {
            for op in [Add, Sub, Mul, Shl, AShr, LShr, SDiv, SRem, UDiv, URem, And, Or, Xor] {
                let [wrapping, exact] = [false, true].map(|nsw| Interval::apply(op, lhs, rhs, WIDTH, nsw));
                for result in values.iter().filter_map(|&(left, right)| evaluate(op, left, right)) {
                    assert!(wrapping.contains(wrapped(result)), "{op:?} {lhs:?} {rhs:?}");
                    assert!(wrapped(result) != result || exact.contains(result), "{op:?} nsw {lhs:?} {rhs:?}");
                }
            }
        });
    }

    #[test]
    fn a_comparison_keeps_every_value_that_passes_it() {
        for_each_pair(|lhs, rhs, values| {
            for predicate in [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge] {
                let kept = lhs.satisfying(predicate, rhs, WIDTH);
                let mut passing = values.iter().filter(|&&(left, right)| compare(predicate, left, right));
                assert!(passing.all(|&(left, _)| kept.contains(left)), "{predicate:?} {lhs:?} {rhs:?}");
            }
        });
    }

    #[test]
    fn conversions_keep_every_value() {
        for interval in intervals() {
            assert!((interval.min..=interval.max).all(|value| interval.zero_extended(WIDTH).contains(unsigned(value))));
            let round_trip = interval.to_range(WIDTH).and_then(Interval::exactly);
            assert_eq!(round_trip.unwrap_or(Interval::full(WIDTH)), interval);
        }
    }
}
