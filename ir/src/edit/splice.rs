//! Puts a copy of a callee's body in the place of a call. Whether that is right, or wise, is for the caller to say.

use super::draft::Draft;
use super::provenance::{Kept, Mention, Record, Site, SiteId, Source};
use crate::{
    BlockId, Constant, Id, IdVec, Incoming, Inst, InstId, Intrinsic, Op, Operand, TailKind, TypeId, Value, edit::Edit,
};

/// What each part of the callee is in the caller.
struct Copies {
    insts: IdVec<InstId, Option<InstId>>,
    blocks: IdVec<BlockId, BlockId>,
    args: Vec<Value>,
    /// The call. The callee's own sites follow it.
    site: SiteId,
}

impl Copies {
    fn value(&self, value: Value) -> Option<Value> {
        match value.kind() {
            Operand::Inst(inst) => self.insts[inst].map(Value::from),
            Operand::Arg(position) => Some(self.args[position as usize]),
            Operand::Global(_) | Operand::Const(_) => Some(value),
        }
    }

    fn site(&self, site: Option<SiteId>) -> Option<SiteId> {
        Some(site.map_or(self.site, |site| SiteId::new(self.site.index() + 1 + site.index())))
    }
}

/// Inlining.
impl Edit<'_> {
    /// Replaces `inst` of `body`, a direct `call` or `invoke`, by a copy of the callee's [body](Edit::body), if it has one.
    ///
    /// The `alloca`s of the callee's entry block go to the caller's, so they must have constant sizes. The callee must
    /// have no `byval` parameter, no block whose address is taken, and no other personality than the caller.
    pub fn inline(&mut self, body: &mut Draft, inst: InstId) {
        let (Op::Call(call) | Op::Invoke { call, .. }) = body[inst].op else { return };
        let Some(callee) = self.direct_callee(&body[call]).and_then(|callee| self.body(callee)) else { return };
        let Some(before) = body.block_of(inst) else { return };
        let mut pad = None;
        if let Op::Invoke { normal, unwind, .. } = body[inst].op {
            body.set_op(inst, Op::Call(call));
            body.append(before, inst, Op::Br(normal), TypeId::VOID);
            pad = Some(unwind);
        }
        let next = body.next(inst).expect("a call is no terminator");
        let after = body.split_before(next);
        let mut copies = self.number_copies(body, inst, callee);
        let mut previous = before;
        for block in callee.blocks() {
            previous = body.add_block_after(previous);
            copies.blocks[block] = previous;
        }
        let results = copy_code(body, callee, &copies, body[call].tail, after);
        body.set_op(body.terminator(before), Op::Br(copies.blocks[BlockId::ENTRY]));

        let (first, ty) = (body.first(BlockId::ENTRY), body[inst].ty);
        for alloca in body.insts_in(&[copies.blocks[BlockId::ENTRY]]) {
            if matches!(body[alloca].op, Op::Alloca { .. }) {
                body.move_before(alloca, first);
            }
        }
        if ty != TypeId::VOID {
            let result = match results[..] {
                [] => self.intern(ty, Constant::Poison),
                [only] => only.value,
                _ => {
                    let results = body.incomings(&results);
                    body.insert_before(next, Op::Phi(results), ty).into()
                }
            };
            body.replace_uses(inst.into(), result);
        }
        // The records before the call describe the state before the callee's code, so they stay behind.
        body.remove(inst);
        if let Some(pad) = pad {
            self.unwind_to(body, &Vec::from_iter(copies.insts.values().iter().flatten().copied()), before, pad);
        }
    }

    /// Chooses the ids that the callee's instructions will get, and notes the sites.
    fn number_copies(&self, body: &mut Draft, inst: InstId, callee: &Draft) -> Copies {
        let Source { len, site: within, .. } = body.links[inst].source;
        let name = self.module[callee.function].name.clone();
        let mut copies = Copies {
            insts: callee.inst_table(None),
            blocks: callee.block_table(BlockId::ENTRY),
            args: body[inst]
                .op
                .call()
                .map(|call| body[body[call].args].iter().map(|&arg| body.resolve(arg)).collect())
                .unwrap_or_default(),
            site: body.sites.push(Site { offset: body[inst].offset, len, within, callee: name }),
        };
        for site in callee.sites.values() {
            body.sites.push(Site { within: copies.site(site.within), ..site.clone() });
        }
        let intrinsic = |inst: InstId| self.module.intrinsic(callee[callee[inst].op.call()?].callee);
        let copied = callee.insts().into_iter().filter(|&inst| intrinsic(inst) != Some(Intrinsic::NoaliasScopeDecl));
        (body.links.len()..).zip(copied).for_each(|(index, inst)| copies.insts[inst] = Some(InstId::new(index)));
        copies
    }
}

/// Copies the instructions, with a branch to `after` for each `ret`, and returns what those give.
fn copy_code(body: &mut Draft, callee: &Draft, copies: &Copies, tail: TailKind, after: BlockId) -> Vec<Incoming> {
    let (mut results, mut records) = (Vec::new(), Vec::new());
    for block in callee.blocks() {
        for original in callee.insts_of(block) {
            records.extend(
                callee.records.get(&original).into_iter().flatten().map(|old| copy_record(old, callee, copies)),
            );
            if copies.insts[original].is_none() {
                continue;
            }
            let Source { len, site, kept } = callee.links[original].source;
            let op = body.code.import(&callee.code, callee[original].op);
            let source = Source { len, site: copies.site(site), kept: kept.min(Kept::Portable) };
            let inst = body.push(Inst { op, ..callee[original] }, source);
            body.link(inst, copies.blocks[block], None);
            // Only an entry of a phi for an edge that is gone can name what has been removed.
            body.code.rewrite_operands(inst, |value| *value = copies.value(*value).unwrap_or(inst.into()));
            body.code.rewrite_blocks_of(inst, |block| *block = copies.blocks[*block]);
            match body[inst].op {
                Op::Ret(result) => {
                    results.extend(result.map(|value| Incoming { value, block: copies.blocks[block] }));
                    body.set_op(inst, Op::Br(after));
                }
                // Through its arguments, the call may now reach the frame that it is made from.
                Op::Call(call) if body[call].tail == TailKind::Tail => body.code.calls[call].tail = tail,
                _ => {}
            }
            if !records.is_empty() {
                body.records.insert(inst, std::mem::take(&mut records));
            }
        }
    }
    results
}

fn copy_record(record: &Record, callee: &Draft, copies: &Copies) -> Record {
    let copy = |&mention: &Mention| match mention {
        Mention::Value(value) => copies.value(callee.resolve(value)).map_or(Mention::Lost, Mention::Value),
        other => other,
    };
    Record { site: copies.site(record.site), mentions: record.mentions.iter().map(copy).collect(), ..*record }
}
