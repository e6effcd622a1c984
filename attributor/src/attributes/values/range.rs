//! `range`: the integer lies in an interval, or is poison. An interval of one value is a constant.

use std::ops::RangeInclusive;

use attributor_ir::{AttrSet, CastOp, GlobalId, InstFlags, InstId, IntPredicate, Op, Operand, TypeId, Value};

use super::conditions::{for_each_comparison, negated};
use super::{Demand, Goal, Interval, NonNull, Property, Query, Storage};
use crate::attributes::Live;
use crate::engine::Lattice;
use crate::program::Ir;

pub(crate) struct Range;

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
    const ZERO: Interval = Interval::single(0);
    const NAMES: [&'static str; 2] = ["result-range", "passed-range"];
    const OBSTACLE: &'static str = "gives a value that is not known to lie in a narrower range";

    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
        ir.int_width(ty).is_some()
    }

    fn written(_: &Ir<'_>, _: GlobalId, attrs: &AttrSet, _: TypeId) -> Interval {
        attrs.range.and_then(Interval::exactly).unwrap_or(Interval::worst())
    }

    fn demanded(_: Demand) -> Interval {
        Interval::worst()
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Interval {
        let function = query.live.function;
        match (value.kind(), function.int_width(query.type_of(value))) {
            (Operand::Inst(inst), Some(width)) => of_inst(query, inst, width, at).normalised(width),
            _ => function.integer(value).map_or(Interval::worst(), Interval::single),
        }
    }

    fn refine(live: &Live<'_, '_>, value: Value, at: InstId, goal: Goal<Self>) -> Interval {
        let (function, mut state) = (live.function, goal.so_far);
        let Some(width) = function.int_width(function.type_of(value)) else { return state };
        for_each_comparison(function, value, at, |predicate, other| {
            if let Some(other) = function.integer(other) {
                state = state.satisfying(predicate, Interval::single(other), width);
            }
        });
        state.normalised(width)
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
        if !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) || !function.is_null(rhs) {
            return Interval::worst();
        }
        let (if_null, if_not) = if predicate == IntPredicate::Eq { (TRUE, FALSE) } else { (FALSE, TRUE) };
        let if_null = if query.ask::<NonNull>(lhs, at) { Interval::EMPTY } else { if_null };
        return if query.ask::<Storage>(lhs, at) == Storage::Null { if_null } else { if_null.join(&if_not) };
    };
    let lhs = query.across_arithmetic(|query| query.of(lhs, at));
    // Hardly any comparison with an unknown value is foregone.
    if lhs == Interval::worst() {
        return lhs;
    }
    let rhs = query.across_arithmetic(|query| query.of(rhs, at));
    let outcome = |predicate, outcome| match lhs.satisfying(predicate, rhs, width) {
        Interval::EMPTY => Interval::EMPTY,
        _ => outcome,
    };
    outcome(predicate, TRUE).join(&outcome(negated(predicate), FALSE))
}
