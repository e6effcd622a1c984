//! Turns a [`Draft`] into a [`Body`]: numbered in order, without gaps, and checked.

use super::EditError;
use super::draft::Draft;
use super::provenance::{Mention, Provenance, Record};
use super::tables::Constants;
use crate::graph::Graph;
use crate::spelling::{Label, ParamSpelling, Spelling};
use crate::text::Span;
use crate::verify::BodyVerifier;
use crate::{BlockId, Body, Constant, Id, IdVec, Incoming, Inst, InstId, List, Module, Op, Operand, TypeId, Value};

pub(super) struct Finished {
    pub(super) body: Box<Body>,
    /// The id that each block of the draft has in the body, if it is left.
    pub(super) new_blocks: IdVec<BlockId, BlockId>,
}

/// A body without gaps, and the ids that the draft's parts have in it.
struct Compacted {
    body: Body,
    new_insts: IdVec<InstId, Option<InstId>>,
    new_blocks: IdVec<BlockId, BlockId>,
    uses_what_is_removed: bool,
}

impl Draft {
    pub(super) fn finish(
        mut self,
        module: &Module,
        constants: &Constants<'_>,
        verifier: &mut BodyVerifier,
    ) -> Result<Finished, EditError> {
        let function = &module[self.function];
        let fault = |cause: &str| EditError { function: function.name.clone(), cause: cause.into() };
        self.prune();
        self.settle();
        let is_closed =
            |block| self.insts_of(block).all(|inst| self[inst].op.is_terminator() == self.next(inst).is_none());
        if !self.reverse_postorder().into_iter().all(|block| self.has_block(block) && is_closed(block)) {
            return Err(fault("a block does not end in its one terminator"));
        }
        let Compacted { mut body, new_insts, new_blocks, uses_what_is_removed } = self.compact();
        if uses_what_is_removed {
            return Err(fault("an instruction has been removed, but is still used"));
        }
        body.spelling = self.spelling();
        body.provenance = Some(Box::new(self.provenance(&new_insts, constants)));
        let has_personality = function.as_function().is_some_and(|function| function.personality.is_some());
        body.dominators = verifier.check(&body, b"", has_personality).map_err(|error| fault(&error.0.1))?;
        Ok(Finished { body: Box::new(body), new_blocks })
    }

    /// Whether the two bodies have the same instructions in the same order. Metadata and names do not count.
    ///
    /// Both must be settled and pruned.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let [first, second] = [self, other].map(|draft| draft.compact().body);
        let meaning = |inst: &Inst| (inst.op, inst.ty, inst.flags - super::provenance::ATTACHED);
        first.insts.values().iter().map(meaning).eq(second.insts.values().iter().map(meaning))
            && (&first.calls, &first.values, &first.incomings) == (&second.calls, &second.values, &second.incomings)
            && (&first.cases, &first.targets, &first.indices) == (&second.cases, &second.targets, &second.indices)
            && (&first.clauses, &first.bundles) == (&second.clauses, &second.bundles)
    }

    fn compact(&self) -> Compacted {
        let blocks = self.blocks();
        let insts = self.insts_in(&blocks);
        let (mut new_insts, mut new_blocks) = (self.inst_table(None), self.block_table(BlockId::ENTRY));
        insts.iter().enumerate().for_each(|(index, &inst)| new_insts[inst] = Some(InstId::new(index)));
        blocks.iter().enumerate().for_each(|(index, &block)| new_blocks[block] = BlockId::new(index));
        let mut edges_into = self.block_table(Vec::new());
        for &from in &blocks {
            self.for_each_successor(from, |to| {
                if matches!(self.insts_of(to).next().map(|first| self[first].op), Some(Op::Phi(_))) {
                    edges_into[to].push(from);
                }
            });
        }

        let mut body = Body { insts: Vec::with_capacity(insts.len()).into(), ..Body::default() };
        let (mut value_from, mut uses_what_is_removed) = (self.block_table(None), false);
        for block in blocks {
            for old in self.insts_of(block) {
                let op = match self[old].op {
                    // A finished phi has an entry for each edge.
                    Op::Phi(list) => {
                        self[list].iter().for_each(|entry| value_from[entry.block] = Some((old, entry.value)));
                        let entry = |&block: &BlockId| match value_from[block] {
                            Some((phi, value)) if phi == old => Some(Incoming { value, block }),
                            _ => None,
                        };
                        let start = body.incomings.len();
                        body.incomings.extend(edges_into[block].iter().filter_map(entry));
                        Op::Phi(List::new(start..body.incomings.len()))
                    }
                    op => body.import(&self.code, op),
                };
                let inst = body.insts.push(Inst { op, ..self[old] });
                body.rewrite_blocks_of(inst, |block| *block = new_blocks[*block]);
                body.rewrite_operands(inst, |value| match value.as_inst().map(|used| new_insts[used]) {
                    Some(Some(new)) => *value = new.into(),
                    Some(None) => uses_what_is_removed = true,
                    None => {}
                });
            }
            body.block_ends.push(body.insts.next_id());
        }
        Compacted { body, new_insts, new_blocks, uses_what_is_removed }
    }

    fn spelling(&self) -> Spelling {
        let numbered = |index: usize| Label::Number(index as u32);
        let params = self.params.iter().enumerate().map(|(index, param)| param.label.unwrap_or(numbered(index)));
        let blocks = self.blocks().into_iter().map(|block| self.blocks[block].label.unwrap_or(numbered(block.index())));
        Spelling {
            params: params.map(|label| ParamSpelling { attrs: Span::default(), label }).collect(),
            blocks: blocks.collect(),
            ..self.code.spelling
        }
    }

    fn provenance(mut self, new_insts: &IdVec<InstId, Option<InstId>>, constants: &Constants<'_>) -> Provenance {
        let (insts, mut records, mut waiting) = (self.insts(), Vec::new(), Vec::<Record>::new());
        let mut by_inst = std::mem::take(&mut self.records);
        let finished = |value: Value| match value.kind() {
            Operand::Inst(inst) if self[inst].ty == TypeId::VOID => None,
            Operand::Inst(inst) => new_insts[inst].map(|new| Mention::Value(new.into())),
            Operand::Arg(_) => Some(Mention::Value(value)),
            Operand::Const(id) if let &Constant::Int(bits) = constants.get(id).1 => {
                bits.try_into().ok().map(Mention::Int)
            }
            Operand::Const(_) | Operand::Global(_) => None,
        };
        for (index, &inst) in insts.iter().enumerate().take(if by_inst.is_empty() { 0 } else { usize::MAX }) {
            waiting.extend(by_inst.remove(&inst).unwrap_or_default());
            // Nothing may come before these.
            if !matches!(self[inst].op, Op::Phi(_) | Op::LandingPad { .. }) {
                records.extend(waiting.drain(..).map(|record| (InstId::new(index), record)));
            }
        }
        for mention in records.iter_mut().flat_map(|(_, record)| &mut record.mentions) {
            if let Mention::Value(value) = *mention {
                *mention = finished(self.resolve(value)).unwrap_or(Mention::Lost);
            }
        }
        Provenance { sources: insts.iter().map(|&inst| self.links[inst].source).collect(), sites: self.sites, records }
    }
}
