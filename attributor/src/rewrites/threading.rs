//! Where a block only tests what its predecessor has decided, that predecessor branches past it.
//!
//! Inlining leaves many such blocks: the callee returns a status, and the caller tests it. No code is copied.

use attributor_ir::edit::{Draft, Edit, Predecessors};
use attributor_ir::graph::Loops;
use attributor_ir::{
    Access, Align, BlockId, Constant, IdVec, InstId, IntPredicate, Intrinsic, Op, Operand, TypeId, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::support::calls::{intrinsic, returns_twice};
use super::support::integer::{Int, destination, evaluate, unanimous};
use super::{Round, slots};
use crate::attributes::negated;

const MOST_PHIS: usize = 8;
const MOST_INSTS: usize = 8;
const MOST_PREDECESSORS: usize = 64;

/// Control that comes `from` a predecessor into `block` always goes on `to` one successor.
#[derive(Clone, Copy)]
struct Thread {
    from: BlockId,
    block: BlockId,
    to: BlockId,
}

pub fn apply(body: &mut Draft, edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let mut tests = body.blocks();
    tests.retain(|&block| only_tests(edit, body, block));
    if tests.is_empty() {
        return;
    }
    let (predecessors, mut threads) = (body.predecessors(), Vec::new());
    for block in tests.into_iter().filter(|&block| (2..=MOST_PREDECESSORS).contains(&predecessors[block].len())) {
        let may_be_redirected =
            |from| matches!(body[body.terminator(from)].op, Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. });
        for &from in predecessors[block].iter().filter(|&&from| may_be_redirected(from)) {
            let to = Edge { edit, body, predecessors: &predecessors, from, block }.destination();
            threads.extend(to.map(|to| Thread { from, block, to }));
        }
    }
    if threads.is_empty() || body.insts().into_iter().any(|inst| returns_twice(edit, body, inst)) {
        return;
    }
    let (loops, is_used_elsewhere) = (Loops::of(body), used_elsewhere(body));
    threads.retain(|&Thread { from, block, to }| {
        // Leading into a loop past its header would give it a second entry.
        let leaves_loop = loops.contains(block, from) && !loops.contains(block, to);
        let is_own = |value: Value| value.as_inst().is_some_and(|inst| body.block_of(inst) == Some(block));
        let is_passed_on = |inst: InstId| match body[inst].op {
            Op::Phi(_) => !body.incoming(inst, from).is_some_and(is_own),
            _ => !is_used_elsewhere[inst],
        };
        (!loops.is_header(block) || leaves_loop) && body.insts_of(block).all(is_passed_on)
    });
    threads.iter().for_each(|_| round.note(body.function(), "branch led past a test", ""));
    if !threads.is_empty() {
        redirect(edit, body, &threads, &is_used_elsewhere);
    }
}

/// Whether `block` starts with a phi, ends in a choice, and has no effect that matters between them.
fn only_tests(edit: &Edit<'_>, body: &Draft, block: BlockId) -> bool {
    let is_skippable = |(index, inst): (usize, InstId)| match body[inst].op {
        Op::Phi(_) => index < MOST_PHIS,
        _ if index == 0 || index >= MOST_PHIS + MOST_INSTS => false,
        Op::ICmp { .. } | Op::Cast { .. } | Op::Binary { .. } | Op::Select { .. } => true,
        Op::CondBr { .. } | Op::Switch { .. } => true,
        _ => intrinsic(edit, body, inst) == Some(Intrinsic::LifetimeEnd),
    };
    !body.is_addressed(block) && body.insts_of(block).enumerate().all(is_skippable)
}

/// Whether each instruction is used by a phi, or outside its block.
fn used_elsewhere(body: &Draft) -> IdVec<InstId, bool> {
    let mut is_used = body.inst_table(false);
    for user in body.insts() {
        body.for_each_use(user, |value, _| {
            if let Some(used) = value.as_inst() {
                is_used[used] |= is_elsewhere(body, user, used);
            }
        });
    }
    is_used
}

fn is_elsewhere(body: &Draft, user: InstId, used: InstId) -> bool {
    matches!(body[user].op, Op::Phi(_)) || body.block_of(user) != body.block_of(used)
}

/// What is known in `block` when control has come `from` one predecessor.
struct Edge<'a> {
    edit: &'a Edit<'a>,
    body: &'a Draft,
    predecessors: &'a Predecessors,
    from: BlockId,
    block: BlockId,
}

impl Edge<'_> {
    fn destination(&self) -> Option<BlockId> {
        destination(self.edit, self.body, self.body[self.body.terminator(self.block)].op, |value| self.int(value, 4))
    }

    fn own(&self, value: Value) -> Option<InstId> {
        value.as_inst().filter(|&inst| self.body.block_of(inst) == Some(self.block))
    }

    fn int(&self, value: Value, depth: u32) -> Option<Int> {
        let Some(inst) = self.own(value) else { return Int::of(self.edit, self.body, value) };
        match self.body[inst].op {
            Op::Phi(_) => {
                let passed = self.body.incoming(inst, self.from)?;
                let tested = || self.tests().find(|test| test.0 == passed).map(|test| test.1.into());
                Int::of(self.edit, self.body, passed).or_else(tested)
            }
            Op::ICmp { predicate, lhs, rhs } if let Some(outcome) = self.compare(predicate, lhs, rhs) => {
                Some(outcome.into())
            }
            op => evaluate(self.edit, op, self.body[inst].ty, |operand| self.int(operand, depth.checked_sub(1)?)),
        }
    }

    /// The conditions of the last few branches on the way here, with their outcomes.
    fn tests(&self) -> impl Iterator<Item = (Value, bool)> {
        const MOST_STEPS: usize = 4;
        let earlier = |&(from, _): &(BlockId, BlockId)| match self.predecessors[from][..] {
            [only] => Some((only, from)),
            _ => None,
        };
        let edges = std::iter::successors(Some((self.from, self.block)), earlier).take(MOST_STEPS);
        edges.filter_map(|(from, to)| match self.body[self.body.terminator(from)].op {
            Op::CondBr { condition, if_true, if_false } if if_true != if_false => Some((condition, to == if_true)),
            _ => None,
        })
    }

    /// The outcome of comparing a phi with a constant, if what is passed for it or a test of that decides it.
    fn compare(&self, predicate: IntPredicate, phi: Value, constant: Value) -> Option<bool> {
        let passed = self.body.incoming(self.own(phi)?, self.from)?;
        let number = |value| match self.edit.constant(value)? {
            Constant::Null => {
                Some(Int::new(0, 64)).filter(|_| matches!(predicate, IntPredicate::Eq | IntPredicate::Ne))
            }
            _ => Int::of(self.edit, self.body, value),
        };
        let constant = number(constant)?;
        if let Some(passed) = number(passed) {
            return Some(passed.compare(predicate, constant));
        }
        self.tests().find_map(|(condition, outcome)| {
            let Op::ICmp { predicate: tested, lhs, rhs } = self.body.op_of(condition)? else { return None };
            let (tested, bound) =
                (if outcome { tested } else { negated(tested) }, number(rhs).filter(|_| lhs == passed)?);
            let possible = bound.samples(constant).filter(|sample| sample.compare(tested, bound));
            unanimous(possible.map(|sample| sample.compare(predicate, constant)))
        })
    }
}

/// Gives each thread a block of its own. A phi that is used beyond its block goes through a local, which is stored to
/// on each way in, and which `slots` then turns into whatever phis it takes.
fn redirect(edit: &mut Edit<'_>, body: &mut Draft, threads: &[Thread], is_used_elsewhere: &IdVec<InstId, bool>) {
    let (access, count) = (Access::plain(Align::ONE), edit.intern(TypeId::I32, Constant::Int(1)));
    let (mut slots, mut is_slot) = (FxHashMap::default(), FxHashSet::default());
    let (first, mut bypassed) = (body.first(BlockId::ENTRY), Vec::new());
    for &Thread { from, block, to } in threads {
        let (shortcut, test) = (body.add_block_after(from), body.terminator(block));
        for phi in body.phis(block).into_iter().filter(|&phi| is_used_elsewhere[phi]) {
            let &mut ptr = slots.entry(phi).or_insert_with(|| {
                let slot = body.insert_before(
                    first,
                    Op::Alloca { allocated: body[phi].ty, count, align: Align::ONE },
                    TypeId::PTR,
                );
                body.insert_before(test, Op::Store { value: phi.into(), ptr: slot.into(), access }, TypeId::VOID);
                is_slot.insert(slot);
                Value::from(slot)
            });
            let value = body.incoming(phi, from).expect("a phi has a value for each predecessor");
            body.append(shortcut, test, Op::Store { value, ptr, access }, TypeId::VOID);
        }
        body.append(shortcut, test, Op::Br(to), TypeId::VOID);
        body.copy_incomings(to, block, shortcut);
        body.retarget(from, block, shortcut);
        bypassed.push((block, shortcut));
    }
    body.bypass_records(bypassed);
    for user in body.insts() {
        let mut uses = Vec::new();
        body.for_each_use(user, |value, _| uses.push(value));
        for (position, value) in uses.iter_mut().enumerate() {
            let Operand::Inst(phi) = value.kind() else { continue };
            let Some(&ptr) = slots.get(&phi).filter(|_| is_elsewhere(body, user, phi)) else { continue };
            let at = if let Op::Phi(list) = body[user].op { body.terminator(body[list][position].block) } else { user };
            let (load, mut index) = (body.insert_before(at, Op::Load { ptr, access }, body[phi].ty), 0..);
            body.rewrite_operands(user, |operand| {
                *operand = if index.next() == Some(position) { load.into() } else { *operand }
            });
        }
    }
    body.prune();
    body.settle();
    slots::promote(body, edit, |inst| is_slot.contains(&inst));
}
