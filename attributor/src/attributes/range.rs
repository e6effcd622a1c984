//! `range`: the integer lies in an interval, or is poison. An interval of one value is a constant.

use std::ops::RangeInclusive;

use attributor_ir::{
    AttrPosition, AttrSet, CastOp, GlobalId, InstFlags, InstId, IntPredicate, IntRange, Op, Operand, TypeId, Value,
};

use super::conditions::{for_each_comparison, negated};
use super::constant::{are_equal, compare_floats};
use super::{Constants, Interval, Live, NonNull, OneOf, Property, Query};
use crate::engine::{Lattice, Requirements};
use crate::facts::{Fact, Facts, Subject};
use crate::program::{Definition, Ir};

/// The integer lies in an [`Interval`], or is poison.
pub struct Range;

const TRUE: Interval = Interval::single(-1);
const FALSE: Interval = Interval::single(0);

impl Live<'_, '_> {
    /// Bounds on `value` just before `at`, as a signed number, if it is an integer of at most 64 bits and not poison.
    ///
    /// They are empty if it is assumed never to get there.
    pub fn bounds(&self, value: Value, at: InstId) -> Option<RangeInclusive<i64>> {
        let width = self.function.int_width(self.function.type_of(value))?;
        Some(Query::<Range>::at(self, value, at).meet(&Interval::full(width)).bounds())
    }
}

impl Property for Range {
    type State = Interval;

    const BEST: Interval = Interval::EMPTY;
    const NAME: &'static str = "range";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-range", "passed-range"];
    const OBSTACLE: &'static str = "gives a value that is not known to lie in a narrower range";
    const SURVIVES_MEMORY: bool = true;

    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.int_width(ty).is_some()
    }

    fn of_zero() -> Interval {
        Interval::single(0)
    }

    fn written(_: &Ir<'_>, _: GlobalId, attrs: &AttrSet, _: TypeId) -> Interval {
        attrs.range.and_then(Interval::exactly).unwrap_or(Interval::worst())
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Interval {
        let function = query.live.function;
        match (value.kind(), function.int_width(query.type_of(value))) {
            (Operand::Inst(inst), Some(width)) => of_inst(query, inst, width, at).normalised(width),
            _ => function.integer(value).map_or(Interval::worst(), Interval::single),
        }
    }

    fn compared(function: Definition<'_>, predicate: IntPredicate, other: Value) -> Interval {
        let known = function.integer(other).zip(function.int_width(function.type_of(other)));
        known.map_or(Interval::worst(), |(other, width)| {
            Interval::worst().satisfying(predicate, Interval::single(other), width).normalised(width)
        })
    }

    fn refine(live: &Live<'_, '_>, value: Value, at: InstId, mut state: Interval, _: Interval) -> Interval {
        let function = live.function;
        let Some(width) = function.int_width(function.type_of(value)) else { return state };
        for_each_comparison(function, value, at, |predicate, other| {
            if let Some(other) = function.integer(other) {
                state = state.satisfying(predicate, Interval::single(other), width);
            }
        });
        state.normalised(width)
    }

    fn requires(needs: &mut Requirements<Ir<'_>>) {
        needs.add_property::<OneOf>();
    }

    fn fact(subject: Subject<'_, '_>) -> Option<Fact> {
        subject.facts.range(subject.function, subject.position).map(Fact::Range)
    }
}

fn of_inst(query: &mut Query<'_, '_, '_, Range>, inst: InstId, width: u32, at: InstId) -> Interval {
    let function = query.live.function;
    let flags = function.body[inst].flags;
    match function.body[inst].op {
        Op::Select { condition, if_true, if_false } => match query.across_arithmetic(|query| query.of(condition, at)) {
            Interval::EMPTY => Interval::EMPTY,
            TRUE => query.of(if_true, at),
            FALSE => query.of(if_false, at),
            _ => query.either(if_true, if_false, at),
        },
        Op::Binary { op, lhs, rhs } => {
            let (lhs, rhs) = query.across_arithmetic(|query| (query.of(lhs, at), query.of(rhs, at)));
            Interval::apply(op, lhs, rhs, width, flags.contains(InstFlags::NSW))
        }
        Op::Cast { op: op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc), value }
            if let Some(from) = function.int_width(query.type_of(value)) =>
        {
            let narrow = query.across_arithmetic(|query| query.of(value, at)).meet(&Interval::full(from));
            match op {
                CastOp::ZExt if from < width => narrow.zero_extended(from),
                _ if narrow.implies(&Interval::full(width)) => narrow,
                _ if width == 1 && narrow == Interval::single(1) => TRUE,
                _ => Interval::worst(),
            }
        }
        Op::ICmp { predicate, lhs, rhs } => compare(query, predicate, lhs, rhs, at),
        Op::FCmp { predicate, lhs, rhs } => {
            let ty = query.type_of(lhs);
            query.outcomes((lhs, rhs), at, |lhs, rhs| compare_floats(function, (predicate, ty), lhs, rhs))
        }
        Op::Load { .. } | Op::Call(_) if flags.contains(InstFlags::HAS_RANGE) => {
            let ranges = function.module.metadata_ranges(function.body, inst);
            let hull = |all: Interval, range| Some(all.join(&Interval::exactly(range)?));
            ranges.and_then(|ranges| ranges.into_iter().try_fold(Interval::EMPTY, hull)).unwrap_or(Interval::worst())
        }
        _ => Interval::worst(),
    }
}

fn compare(
    query: &mut Query<'_, '_, '_, Range>,
    predicate: IntPredicate,
    lhs: Value,
    rhs: Value,
    at: InstId,
) -> Interval {
    let function = query.live.function;
    let Some(width) = function.int_width(query.type_of(lhs)) else {
        return compare_pointers(query, predicate, lhs, rhs, at);
    };
    let bounds = query.across_arithmetic(|query| query.of(lhs, at));
    // Hardly any comparison with an unknown value is foregone.
    if bounds == Interval::worst() {
        return bounds;
    }
    let rhs = query.across_arithmetic(|query| query.of(rhs, at));
    let outcome = |predicate, outcome| match bounds.satisfying(predicate, rhs, width) {
        Interval::EMPTY => Interval::EMPTY,
        _ => outcome,
    };
    let outcomes = outcome(predicate, TRUE).join(&outcome(negated(predicate), FALSE));
    let is_inside =
        rhs.len() == 1 && bounds.bounds().start() < rhs.bounds().start() && rhs.bounds().end() < bounds.bounds().end();
    let may_lie_in_a_gap = is_inside && matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
    match may_lie_in_a_gap.then(|| query.few_integers(lhs, at)).flatten() {
        Some(few) => few.into_iter().fold(Interval::EMPTY, |all, each| {
            all.join(if rhs.contains(each) == (predicate == IntPredicate::Eq) { &TRUE } else { &FALSE })
        }),
        None => outcomes,
    }
}

fn compare_pointers(
    query: &mut Query<'_, '_, '_, Range>,
    predicate: IntPredicate,
    lhs: Value,
    rhs: Value,
    at: InstId,
) -> Interval {
    let (function, is_eq) = (query.live.function, predicate == IntPredicate::Eq);
    if !is_eq && predicate != IntPredicate::Ne || !function.ir.is_pointer(query.type_of(lhs)) {
        return Interval::worst();
    } else if !function.is_null(rhs) {
        return query.outcomes((lhs, rhs), at, |lhs, rhs| Some(are_equal(function.ir, lhs, rhs)? == is_eq));
    }
    let (if_null, if_not) = if is_eq { (TRUE, FALSE) } else { (FALSE, TRUE) };
    let if_null = if query.ask::<NonNull>(lhs, at) { Interval::EMPTY } else { if_null };
    if query.ask::<OneOf>(lhs, at).implies(&Constants::ZERO) { if_null } else { if_null.join(&if_not) }
}

impl Facts<'_> {
    /// A range that holds the integer parameter or result at `position`, unless that is poison.
    pub fn range(&self, function: GlobalId, position: AttrPosition) -> Option<IntRange> {
        let written = self.ir.promised(function, position).range;
        let width = self.ir.int_width(self.subject(function, position).ty());
        // A written range that wraps is no interval, so the inferred one need not lie within it.
        let is_comparable = written.is_none_or(|written| Interval::exactly(written).is_some());
        let inferred = width.and_then(|width| self.value::<Range>(function, position).to_range(width));
        inferred.filter(|_| is_comparable).or(written)
    }
}
