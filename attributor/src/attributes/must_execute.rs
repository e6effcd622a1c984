//! What a function demands of a parameter on every path, and so of every caller.
//!
//! A path counts up to the first instruction that may not hand control on: a call that may not return or may unwind, a
//! volatile write, or the back edge of a loop that may not end. A path into `unreachable` or into dead code demands
//! everything, and one that has tested a pointer counts as demanding what it found: that it is not null, or that it is
//! null and so aligned. A phi that takes the parameter stands for it until the next back edge.
//!
//! These facts come from the future of an execution. Were they to rest on assumed liveness, "the pointer is not null, so
//! the early return is dead, so the access always runs" would prove itself. So they read only what is proven.

use attributor_ir::{BlockId, Incoming, Op, Operand, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::conditions::for_each_comparison_on_edge;
use super::demand::Demander;
use super::{Cx, Demand, Live, NoUndef, Property};
use crate::engine::{Attribute, Bounds, Lattice};
use crate::program::{Ir, Param, User};

/// The blocks that one update may visit, which also bounds its depth.
const MAX_BLOCKS: usize = 256;

/// A call is undefined unless the parameter meets this [`Demand`].
pub struct Demanded;

impl Attribute<Ir<'_>> for Demanded {
    const NAME: &'static str = "used-on-every-path";
    type Key = Param;
    type State = Demand;

    fn label(param: Param) -> String {
        format!("a use of arg{} on every path", param.index)
    }

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<Demand> {
        let (ty, attrs) = (ir.param_type(param), ir.written(param.function, param.position()));
        let best = match ir.trusted(param.function) {
            Some(_) if ir.is_plain(param) && ir.is_pointer(ty) => Demand::BEST,
            Some(_) if NoUndef::applies_to(ir, ty) && !NoUndef::written(ir, param.function, attrs, ty) => {
                Demand { noundef: ir.is_plain(param), ..Demand::worst() }
            }
            _ => Demand::worst(),
        };
        Bounds::new(Demand::worst(), best)
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> Demand {
        let Some(function) = cx.program().trusted(param.function) else { return Demand::worst() };
        let live = Live::proven(cx, function);
        Paths::new(&live, param.value()).map_or_else(
            || cx.give_up("has no use that would be undefined without it"),
            |mut paths| paths.from(BlockId::ENTRY),
        )
    }
}

struct Paths<'p, 'a, 'm> {
    live: &'p Live<'a, 'm>,
    /// A parameter, or a phi that has just taken one.
    value: Value,
    /// In the order of the text.
    demanders: SmallVec<[Demander; 8]>,
    /// The phis that may take a parameter.
    phis: SmallVec<[User; 2]>,
    visited: FxHashMap<BlockId, Demand>,
}

impl<'p, 'a, 'm> Paths<'p, 'a, 'm> {
    /// There are none to follow if nothing could demand anything.
    fn new(live: &'p Live<'a, 'm>, value: Value) -> Option<Self> {
        const MAX_PHIS: usize = 4;
        let (function, mut demanders) = (live.function, live.demanders(value, |_| true));
        demanders.sort_by_key(|demander| demander.user.inst);
        let users = if matches!(value.kind(), Operand::Arg(_)) { function.users(value) } else { &[] };
        let phis = users.iter().copied().filter(|user| matches!(function.body[user.inst].op, Op::Phi(_)));
        let phis: SmallVec<_> = phis.take(MAX_PHIS).collect();
        (!demanders.is_empty() || !phis.is_empty()).then(|| Self {
            live,
            value,
            demanders,
            phis,
            visited: FxHashMap::default(),
        })
    }

    /// What every path from the start of `block` demands.
    fn from(&mut self, block: BlockId) -> Demand {
        let (live, insts) = (self.live, self.live.function.span_of(block));
        let stop = live.first_stop(insts.clone()).filter(|&stop| live.contains(stop));
        let later = if stop.is_some() { Demand::worst() } else { self.after(block) };
        let last = stop.unwrap_or(live.function.body.terminator(block));
        let own = &self.demanders[self.demanders.partition_point(|each| each.user.inst < insts.start)..];
        let own = own.iter().take_while(|each| each.user.inst <= last);
        live.cx.aside(|| own.fold(later, |all, &each| all.meet(&live.demand_of(each))))
    }

    /// What every path from the end of `block` demands.
    fn after(&mut self, block: BlockId) -> Demand {
        let (live, function) = (self.live, self.live.function);
        let terminator = function.body.terminator(block);
        let successors = match &function.body[terminator].op {
            _ if !live.contains(terminator) => &[],
            Op::Unreachable => &[],
            Op::Invoke { normal, .. } => std::slice::from_ref(normal),
            Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. } | Op::IndirectBr { .. } => {
                function.flow().successors(block)
            }
            _ => return live.give_up_at(terminator, "can be reached without a use that demands it"),
        };
        let demands = successors.iter().filter(|&&next| live.has_edge(block, next)).map(|&next| {
            let mut demand = self.beyond(block, next);
            for_each_comparison_on_edge(function, self.value, (block, next), &mut |predicate, other| {
                demand = demand.meet(&Demand::checked(function, predicate, other));
            });
            for phi in self.phis.iter().filter(|phi| phi.block == next) {
                demand = demand.meet(&live.cx.aside(|| self.through(*phi, block)));
            }
            demand
        });
        live.cx.join_all(Demand::BEST, demands)
    }

    /// What every path demands of `phi`, if it takes the value when it is entered from `block`.
    fn through(&self, phi: User, block: BlockId) -> Demand {
        let function = self.live.function;
        let Op::Phi(incomings) = function.body[phi.inst].op else { return Demand::worst() };
        let is_taken = |each: &Incoming| each.block == block && function.resolve(each.value) == self.value;
        let paths = function.body[incomings].iter().any(is_taken).then(|| Paths::new(self.live, phi.inst.into()));
        paths.flatten().map_or(Demand::worst(), |mut paths| paths.from(phi.block))
    }

    /// What every path demands after the edge from `block` to `next`.
    fn beyond(&mut self, block: BlockId, next: BlockId) -> Demand {
        let (live, function) = (self.live, self.live.function);
        let terminator = function.body.terminator(block);
        if function.flow().is_retreating(block, next) {
            // The trip that leaves the loop takes no back edge, and is among the other paths.
            let is_same = matches!(self.value.kind(), Operand::Arg(_));
            let ends = is_same && function.loops().headed_by(next).is_some_and(|cycle| live.must_leave(cycle));
            if ends { Demand::BEST } else { live.give_up_at(terminator, "closes a loop that may never end") }
        } else if let Some(&demand) = self.visited.get(&next) {
            demand
        } else if self.visited.len() == MAX_BLOCKS {
            live.give_up_at(terminator, "lies too far from the entry to follow")
        } else {
            self.visited.insert(next, Demand::worst());
            let demand = self.from(next);
            self.visited.insert(next, demand);
            demand
        }
    }
}
