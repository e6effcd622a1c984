//! Dead instructions and edges.
//!
//! Code is live if the entry reaches it without passing a call that never returns, the unwind edge of a call that never
//! unwinds, or a branch whose condition cannot have the value that it needs. An update goes on from where the last one
//! stopped, so in a cycle of calls each branch is judged about once.

use std::fmt;
use std::sync::Arc;

use attributor_ir::{BlockId, GlobalId, Id, InstId, Op, Value};
use fixedbitset::FixedBitSet;

use super::{Call, Cx, Demanded, Interval, Live, OfResult, Query, Range};
use crate::engine::{Attribute, Bounds, Lattice, Requirements};
use crate::facts::Facts;
use crate::program::{CallSite, Definition, Ir};

/// The attribute that finds a function's [`DeadCode`].
pub struct Liveness;

/// The instructions and edges of one body that never run.
#[derive(Clone, PartialEq, Eq)]
pub struct DeadCode(Extent);

#[derive(Clone, PartialEq, Eq)]
enum Extent {
    Nothing,
    /// A bit for each instruction, then one for each edge. Some are set.
    Part(Arc<FixedBitSet>),
    Everything,
}

impl DeadCode {
    fn new(dead: FixedBitSet) -> Self {
        Self(if dead.is_clear() { Extent::Nothing } else { Extent::Part(Arc::new(dead)) })
    }

    /// Whether `inst` never runs.
    #[inline]
    pub fn contains(&self, inst: InstId) -> bool {
        match &self.0 {
            Extent::Nothing => false,
            Extent::Part(dead) => dead.contains(inst.index()),
            Extent::Everything => true,
        }
    }

    #[inline]
    pub(super) fn contains_edge(&self, function: Definition<'_>, from: BlockId, to: BlockId) -> bool {
        match &self.0 {
            Extent::Nothing => false,
            Extent::Part(dead) => edge_bit(function, from, to).is_none_or(|bit| dead.contains(bit)),
            Extent::Everything => true,
        }
    }
}

#[inline]
fn edge_bit(function: Definition<'_>, from: BlockId, to: BlockId) -> Option<usize> {
    function.flow().edge(from, to).map(|edge| function.body.insts().len() + edge)
}

impl fmt::Debug for DeadCode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Extent::Nothing => out.write_str("nothing dead"),
            Extent::Part(dead) => write!(out, "{} dead instructions and edges", dead.count_ones(..)),
            Extent::Everything => out.write_str("everything dead"),
        }
    }
}

impl Lattice for DeadCode {
    fn worst() -> Self {
        Self(Extent::Nothing)
    }

    fn join(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (Extent::Part(first), Extent::Part(second)) => Self::new(&**first & &**second),
            (Extent::Nothing, _) | (_, Extent::Everything) => self.clone(),
            _ => other.clone(),
        }
    }

    fn meet(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (Extent::Part(first), Extent::Part(second)) => Self::new(&**first | &**second),
            (Extent::Everything, _) | (_, Extent::Nothing) => self.clone(),
            _ => other.clone(),
        }
    }
}

impl Attribute<Ir<'_>> for Liveness {
    const NAME: &'static str = "liveness";
    type Key = GlobalId;
    type State = DeadCode;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.benefits_from::<Demanded>();
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<DeadCode> {
        match ir.definition(function) {
            Some(function) if !function.is_opaque() => Bounds::new(DeadCode::worst(), DeadCode(Extent::Everything)),
            _ => Bounds::fixed(DeadCode::worst()),
        }
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> DeadCode {
        let Some(function) = cx.program().definition(function) else { return DeadCode::worst() };
        let (whole, body, flow) = (Live::whole(cx, function), function.body, function.flow());
        let first_of = |block| function.span_of(block).start.index();
        let (mut dead, mut pending) = match cx.so_far::<Self>().0 {
            Extent::Nothing => return DeadCode::worst(),
            Extent::Part(dead) => {
                ((*dead).clone(), body.blocks().filter(|&block| !dead.contains(first_of(block))).collect())
            }
            Extent::Everything => {
                let mut dead = FixedBitSet::with_capacity(body.insts().len() + flow.edge_count());
                dead.insert_range(1..);
                (dead, vec![BlockId::ENTRY])
            }
        };
        // The first instruction of a pending block is already live.
        while let Some(block) = pending.pop() {
            let (first, terminator) = (function.span_of(block).start, body.terminator(block));
            if dead.contains(terminator.index()) {
                let stop = whole.calls_in(first..terminator).find(|call| call.never_returns()).map(Call::inst);
                dead.remove_range(first.index()..stop.unwrap_or(terminator).index() + 1);
                if stop.is_some() {
                    continue;
                }
            }
            if flow.edges(block).any(|edge| dead.contains(body.insts().len() + edge)) {
                for_each_live_successor(&whole, block, |next| {
                    edge_bit(function, block, next).into_iter().for_each(|bit| dead.remove(bit));
                    if dead.contains(first_of(next)) {
                        dead.remove(first_of(next));
                        pending.push(next);
                    }
                });
            }
        }
        DeadCode::new(dead)
    }
}

fn for_each_live_successor(whole: &Live<'_, '_>, block: BlockId, mut visit: impl FnMut(BlockId)) {
    let (function, body) = (whole.function, whole.function.body);
    let terminator = body.terminator(block);
    let values_of = |value: Value| match whole.cx.is_solving::<OfResult<Range>>() {
        true => Query::<Range>::anywhere(whole, value),
        false => function.integer(value).map_or(Interval::worst(), Interval::single),
    };
    match body[terminator].op {
        Op::CondBr { condition, if_true, if_false } => {
            let values = values_of(condition);
            for (outcome, next) in [(0, if_false), (-1, if_true)] {
                if values.contains(outcome) {
                    visit(next);
                }
            }
        }
        Op::Switch { value, default, cases } => {
            let (values, mut matched) = (values_of(value), 0);
            let may_have_gaps = values != Interval::worst() && values.len() > 1;
            let few =
                may_have_gaps.then(|| Query::<Range>::new(whole, false).few_integers(value, terminator)).flatten();
            let is_possible = |each| values.contains(each) && few.as_ref().is_none_or(|few| few.contains(&each));
            let may_match = |case: Value| function.integer(case).is_none_or(is_possible);
            for case in body[cases].iter().filter(|case| may_match(case.value)) {
                matched += 1;
                visit(case.target);
            }
            let count = |few: &[i64]| few.iter().filter(|&&each| values.contains(each)).count() as u128;
            if matched < few.as_deref().map_or(values.len(), count) {
                visit(default);
            }
        }
        Op::Invoke { normal, unwind, .. } if let Some(call) = whole.call_at(terminator) => {
            if !call.never_returns() {
                visit(normal);
            }
            if function.catches_faults() || !call.never_unwinds() {
                visit(unwind);
            }
        }
        _ => function.flow().successors(block).iter().copied().for_each(visit),
    }
}

impl Facts<'_> {
    /// Whether the instruction `inst` of `function` may run.
    pub fn is_live(&self, function: GlobalId, inst: InstId) -> bool {
        !self.get::<Liveness>(function).contains(inst)
    }

    /// The calls in the body of `function` that may run, in the order of the text.
    pub fn live_calls(&self, function: GlobalId) -> impl Iterator<Item = &CallSite> {
        let dead = self.get::<Liveness>(function);
        let calls = self.ir.definition(function).map_or(&[][..], Definition::calls);
        calls.iter().filter(move |call| !dead.contains(call.inst()))
    }
}
