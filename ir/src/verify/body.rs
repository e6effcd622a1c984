//! The shape of blocks, and that each definition dominates its uses.
//!
//! As in LLVM, a block that the entry cannot reach is exempt from dominance: an instruction there may even use itself.

use super::edges::Edges;
use crate::graph::{DominatorSearch, Dominators};
use crate::text::{Cursor, Result, ensure, fail};
use crate::{BlockId, Body, CastOp, Id, Incoming, InstId, Op, Operand, TailKind, TypeId, Value};

/// Checks one body after another, and keeps its memory between them.
#[derive(Default)]
pub(crate) struct BodyVerifier {
    edges: Edges,
    search: DominatorSearch,
    dominators: Dominators<BlockId>,
    /// For each instruction, the first block that may use its result, if any may.
    homes: Vec<Option<BlockId>>,
    sorted_incomings: Vec<Incoming>,
}

/// A body with the text that it was read from, which is empty if it has been edited.
#[derive(Clone, Copy)]
struct Subject<'a> {
    body: &'a Body,
    text: &'a [u8],
}

impl Subject<'_> {
    fn at(self, inst: InstId) -> usize {
        self.body[inst].offset.0 as usize
    }

    #[cold]
    fn block_name(self, block: BlockId) -> String {
        match self.body.provenance {
            Some(_) => format!("block {}", block.index()),
            None => format!("`%{}`", self.body.spelling.blocks[block].symbol(self.text)),
        }
    }

    #[cold]
    fn value_name(self, inst: InstId) -> String {
        let name = Cursor::new(self.text, self.at(inst).min(self.text.len())).symbol(b'%');
        name.map_or_else(|_| "an operand".into(), |name| format!("`%{name}`"))
    }
}

impl BodyVerifier {
    /// Checks `body`, and returns its dominator tree.
    pub(crate) fn check(&mut self, body: &Body, text: &[u8], has_personality: bool) -> Result<Dominators<BlockId>> {
        let subject = Subject { body, text };
        self.edges.compute(body);
        if let Some(&from) = self.edges.predecessors(BlockId::ENTRY).first() {
            fail!(subject.at(body.terminator(from)), "nothing can branch to the entry block");
        }
        self.dominators = self.search.run(body);
        self.find_homes(body);
        for block in body.blocks() {
            let mut is_after_phis = false;
            for inst in body.insts_of(block) {
                if let Op::Phi(incomings) = body[inst].op {
                    ensure!(!is_after_phis, subject.at(inst), "a `phi` must come before all else in its block");
                    self.check_phi(subject, block, inst, &body[incomings])?;
                    continue;
                }
                if !is_after_phis {
                    self.check_ways_in(subject, block, inst)?;
                }
                check_position(subject, inst, is_after_phis, has_personality)?;
                self.check_operands(subject, block, inst)?;
                is_after_phis = true;
            }
        }
        Ok(std::mem::take(&mut self.dominators))
    }

    /// Whether every path to `block` passes `dominator`, as it does if there is no path.
    #[inline]
    fn is_behind(&self, dominator: BlockId, block: BlockId) -> bool {
        self.dominators.dominates(dominator, block) || !self.dominators.is_reachable(block)
    }

    fn find_homes(&mut self, body: &Body) {
        self.homes.clear();
        for block in body.blocks() {
            let terminator = body.terminator(block);
            self.homes.resize(terminator.index(), Some(block));
            self.homes.push(match body[terminator].op {
                // The result exists only along the normal edge, so that must be the one way into its target.
                Op::Invoke { normal, .. } if body[terminator].ty != TypeId::VOID => {
                    let mut others = self.edges.predecessors(normal).iter().filter(|&&from| from != block);
                    others.all(|&from| self.is_behind(normal, from)).then_some(normal)
                }
                _ => Some(block),
            });
        }
    }

    /// Whether the result of `definition` exists at the end of `block`.
    #[inline]
    fn reaches(&self, definition: InstId, block: BlockId) -> bool {
        match self.homes[definition.index()] {
            Some(home) => self.is_behind(home, block),
            None => !self.dominators.is_reachable(block),
        }
    }

    #[inline]
    fn check_operands(&self, subject: Subject<'_>, block: BlockId, user: InstId) -> Result<()> {
        let own = subject.body.insts_of(block);
        let mut missing = None;
        subject.body.for_each_operand(user, |value| {
            if let Operand::Inst(definition) = value.kind() {
                let is_available =
                    if own.contains(definition) { definition < user } else { self.reaches(definition, block) };
                if !is_available {
                    missing = Some(definition);
                }
            }
        });
        match missing {
            Some(definition) if self.dominators.is_reachable(block) => {
                fail!(
                    subject.at(user),
                    "the definition of {} does not dominate this use",
                    subject.value_name(definition)
                )
            }
            _ => Ok(()),
        }
    }

    fn check_phi(&mut self, subject: Subject<'_>, block: BlockId, phi: InstId, incomings: &[Incoming]) -> Result<()> {
        let (body, at) = (subject.body, subject.at(phi));
        self.sorted_incomings.clear();
        self.sorted_incomings.extend_from_slice(incomings);
        self.sorted_incomings.sort_unstable_by_key(|incoming| incoming.block);
        let (listed, actual) = (&self.sorted_incomings, self.edges.predecessors(block));
        let matching = listed.iter().zip(actual).take_while(|(incoming, from)| incoming.block == **from).count();
        match (listed.get(matching).map(|incoming| incoming.block), actual.get(matching).copied()) {
            (listed, Some(from)) if listed.is_none_or(|listed| from < listed) => {
                fail!(at, "this `phi` lacks a value for an edge from {}", subject.block_name(from))
            }
            (Some(from), _) => fail!(at, "this `phi` has more values than edges from {}", subject.block_name(from)),
            _ => {}
        }
        for pair in listed.windows(2) {
            let differs = pair[0].block == pair[1].block && pair[0].value != pair[1].value;
            ensure!(!differs, at, "this `phi` has two different values for {}", subject.block_name(pair[0].block));
        }
        for &Incoming { value, block: from } in incomings {
            let Operand::Inst(definition) = value.kind() else { continue };
            let is_just_returned = definition == body.terminator(from)
                && matches!(body[definition].op, Op::Invoke { normal, .. } if normal == block);
            ensure!(
                is_just_returned || self.reaches(definition, from),
                at,
                "the definition of {} does not dominate the edge from {}",
                subject.value_name(definition),
                subject.block_name(from)
            );
        }
        Ok(())
    }

    /// Exceptions go to pads, and nothing else does. `first` is the first instruction of `block` that is no phi.
    #[inline]
    fn check_ways_in(&self, subject: Subject<'_>, block: BlockId, first: InstId) -> Result<()> {
        let body = subject.body;
        let is_pad = is_pad(&body[first].op);
        ensure!(!is_pad || block != BlockId::ENTRY, subject.at(first), "the entry block cannot handle exceptions");
        for &from in self.edges.predecessors(block) {
            let branch = body.terminator(from);
            let (is_exceptional, is_ordinary) = match body[branch].op {
                Op::Invoke { normal, unwind, .. } => (unwind == block, normal == block),
                Op::CatchSwitch { .. } | Op::CleanupRet { .. } => (true, false),
                _ => (false, true),
            };
            let (at, name) = (subject.at(branch), || subject.block_name(block));
            ensure!(is_pad || !is_exceptional, at, "an exception cannot go to {}, which is no pad", name());
            ensure!(!is_pad || !is_ordinary, at, "only an exception can go to the pad {}", name());
        }
        Ok(())
    }
}

#[inline]
fn is_pad(op: &Op) -> bool {
    matches!(op, Op::LandingPad { .. } | Op::CatchSwitch { .. } | Op::CatchPad { .. } | Op::CleanupPad { .. })
}

/// Some instructions cannot stand just anywhere.
#[inline]
fn check_position(subject: Subject<'_>, inst: InstId, follows_others: bool, has_personality: bool) -> Result<()> {
    let (body, at) = (subject.body, subject.at(inst));
    match body[inst].op {
        Op::Call(call) if body[call].tail == TailKind::MustTail => {
            ensure!(is_returned_at_once(body, inst), at, "a `ret` of its result must follow a `musttail` call");
        }
        ref op if is_pad(op) || matches!(op, Op::Resume(_)) => {
            ensure!(has_personality, at, "a function needs a `personality` to handle exceptions");
            ensure!(!is_pad(op) || !follows_others, at, "only a `phi` can precede a pad in its block");
        }
        _ => {}
    }
    Ok(())
}

fn is_returned_at_once(body: &Body, mut inst: InstId) -> bool {
    let next = |inst: InstId| InstId::new(inst.index() + 1);
    if matches!(body[next(inst)].op, Op::Cast { op: CastOp::BitCast, value } if value == Value::from(inst)) {
        inst = next(inst);
    }
    // LLVM lets `undef` or `poison` stand for the result.
    let is_result = |value: Value| value == inst.into() || matches!(value.kind(), Operand::Const(_));
    matches!(body[next(inst)].op, Op::Ret(value) if value.map_or(body[inst].ty == TypeId::VOID, is_result))
}
