//! Sets of byte offsets, as strided intervals.
//!
//! Each operation gives a superset of the true result. A set that keeps growing soon loses its bound on that side, so
//! pointer arithmetic around a cycle comes to an end.

/// Stands for no bound. Offsets beyond half of it are not told apart.
const FAR: i64 = 1 << 30;

/// The offsets from `first` to `last` in steps of `stride`, which is 0 for a single one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offsets {
    first: i32,
    last: i32,
    stride: u32,
}

impl Offsets {
    pub(super) const ZERO: Self = Self::exactly(0);
    pub(super) const ANY: Self = Self { first: -FAR as i32, last: FAR as i32, stride: 1 };
    pub(super) const FORWARD: Self = Self { first: 0, ..Self::ANY };

    pub(super) const fn exactly(offset: i64) -> Self {
        match offset.unsigned_abs() < FAR as u64 / 2 {
            true => Self { first: offset as i32, last: offset as i32, stride: 0 },
            false => Self::ANY,
        }
    }

    /// Those between the bounds that differ from `member` by a multiple of `stride`. There must be one.
    fn around(member: i64, stride: u64, low: Option<i64>, high: Option<i64>) -> Self {
        let [low, high] = [low, high].map(|bound| bound.filter(|bound| bound.abs() < FAR / 2));
        if stride == 0 || low.is_some() && low == high {
            return Self::exactly(low.unwrap_or(member));
        }
        let step = if stride < FAR as u64 / 4 { stride as i64 } else { 1 };
        let (low, high) = (low.unwrap_or(-FAR), high.unwrap_or(FAR));
        let (first, last) = (low + (member - low).rem_euclid(step), high - (high - member).rem_euclid(step));
        Self { first: first as i32, last: last as i32, stride: if first == last { 0 } else { step as u32 } }
    }

    /// All from 0 to `most`.
    pub(super) fn up_to(most: u64) -> Self {
        Self::around(0, 1, Some(0), most.try_into().ok())
    }

    /// The only one.
    pub fn exact(self) -> Option<i64> {
        (self.stride == 0).then_some(self.first.into())
    }

    /// The lowest, if there is a bound.
    pub fn lowest(self) -> Option<i64> {
        Some(self.first.into()).filter(|&first| first > -FAR / 2)
    }

    /// The highest, if there is a bound.
    pub fn highest(self) -> Option<i64> {
        Some(self.last.into()).filter(|&last| last < FAR / 2)
    }

    /// The distance from each to the next; 0 if there is only one.
    pub fn stride(self) -> u64 {
        self.stride.into()
    }

    /// Whether `offset` is among them.
    pub fn contains(self, offset: i64) -> bool {
        self.includes(Self::exactly(offset))
    }

    pub(super) fn includes(self, other: Self) -> bool {
        let divides = |distance: u64| distance.is_multiple_of(self.stride());
        divides(other.stride())
            && divides(self.first.abs_diff(other.first).into())
            && self.first <= other.first
            && other.last <= self.last
    }

    /// Whether all are multiples of `unit`.
    pub(super) fn are_multiples_of(self, unit: u64) -> bool {
        self.stride().is_multiple_of(unit) && u64::from(self.first.unsigned_abs()).is_multiple_of(unit)
    }

    /// All sums.
    pub(super) fn plus(self, other: Self) -> Self {
        let sum = |bound: fn(Self) -> Option<i64>| Some(bound(self)? + bound(other)?);
        let member = i64::from(self.first) + i64::from(other.first);
        Self::around(member, gcd(self.stride(), other.stride()), sum(Self::lowest), sum(Self::highest))
    }

    /// As [`Offsets::plus`], but a set of several gives up each bound that `step` moves outwards.
    pub(super) fn advanced_by(self, step: Self) -> Self {
        let sum = self.plus(step);
        if self.stride == 0 {
            return sum;
        }
        let low = sum.lowest().filter(|_| step.first >= 0);
        Self::around(sum.first.into(), sum.stride(), low, sum.highest().filter(|_| step.stride == 0))
    }

    /// All products with `factor`.
    pub(super) fn times(self, factor: i64) -> Self {
        if factor.unsigned_abs() >= FAR as u64 / 2 {
            return Self::ANY;
        }
        let [low, high] = [self.lowest(), self.highest()].map(|bound| Some(bound? * factor));
        let (low, high) = if factor < 0 { (high, low) } else { (low, high) };
        Self::around(i64::from(self.first) * factor, self.stride() * factor.unsigned_abs(), low, high)
    }

    /// Both, and all between at the same distances.
    pub(super) fn hull(self, other: Self) -> Self {
        let stride = gcd(gcd(self.stride(), other.stride()), self.first.abs_diff(other.first).into());
        let high = self.highest().zip(other.highest()).map(|(own, others)| own.max(others));
        Self::around(self.first.into(), stride, self.lowest().min(other.lowest()), high)
    }

    /// As [`Offsets::hull`], and all that follow.
    pub(super) fn widened_with(self, other: Self) -> Self {
        let hull = self.hull(other);
        Self::around(hull.first.into(), hull.stride(), hull.lowest(), None)
    }

    /// Those from `low` to `high`, if there are any.
    pub(super) fn clipped(self, low: i64, high: i64) -> Option<Self> {
        let (low, high) = (low.max(self.first.into()), high.min(self.last.into()));
        let first = low + (i64::from(self.first) - low).checked_rem_euclid(self.stride.into()).unwrap_or(0);
        (first <= high).then(|| Self::around(first, self.stride(), Some(first), Some(high)))
    }

    /// Those that are not negative.
    pub(super) fn non_negative(self) -> Option<Self> {
        self.clipped(0, FAR)
    }

    /// The lowest that is not negative.
    pub(super) fn first_non_negative(self) -> Option<u64> {
        self.non_negative().map(|rest| rest.first as u64)
    }

    /// Whether `size` bytes at one of these can share a byte with `other_size` bytes at one of `other`.
    pub(super) fn overlap(self, size: u32, other: Self, other_size: u32) -> bool {
        self.plus(other.times(-1)).clipped(1 - i64::from(size), i64::from(other_size) - 1).is_some()
    }
}

fn gcd(first: u64, second: u64) -> u64 {
    if second == 0 { first } else { gcd(second, first % second) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A set, and some of its members.
    fn samples() -> impl Strategy<Value = (Offsets, Vec<i64>)> {
        (-20..20i64, 0..9i64, 0..4i64, any::<[bool; 2]>()).prop_map(|(first, stride, count, [has_low, has_high])| {
            let (low, high) = (if has_low { 0 } else { -3 }, if has_high { count } else { count + 3 });
            let bounds = (has_low.then_some(first), has_high.then_some(first + count * stride));
            let members = (low..=high).map(|index| first + index * stride).collect();
            (Offsets::around(first, stride as u64, bounds.0, bounds.1), members)
        })
    }

    proptest! {
        #[test]
        fn each_operation_keeps_every_true_result((a, xs) in samples(), (b, ys) in samples(), factor in -5..5i64) {
            for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                prop_assert!(a.plus(b).contains(x + y) && a.advanced_by(b).contains(x + y));
                prop_assert!(a.times(factor).contains(x * factor));
                prop_assert!(a.hull(b).contains(x) && a.hull(b).contains(y));
                prop_assert!(a.widened_with(b).contains(x) && a.widened_with(b).contains(y));
                prop_assert!(a.overlap(4, b, 2) || x + 4 <= y || y + 2 <= x);
                prop_assert!(!a.includes(b) || a.contains(y));
                prop_assert_eq!(a.clipped(-7, 9).is_some_and(|rest| rest.contains(x)), (-7..=9).contains(&x));
            }
        }
    }
}
