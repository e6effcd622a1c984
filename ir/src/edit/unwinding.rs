//! Leads the exceptions that leave inlined code to the landing pad of the `invoke` that it replaces.

use super::draft::Draft;
use crate::{Attr, AttrListId, BlockId, CallId, Constant, Incoming, InstId, List, Op, TailKind, edit::Edit};

impl Edit<'_> {
    /// `inlined` is the code that stands for an `invoke` at the end of `from`, whose values the phis of `pad` still have.
    pub(super) fn unwind_to(&self, body: &mut Draft, inlined: &[InstId], from: BlockId, pad: BlockId) {
        let is_resume = |&inst: &InstId| matches!(body[inst].op, Op::Resume(_));
        let resumes: Vec<_> = inlined.iter().copied().filter(is_resume).collect();
        let outer = landing_pad_of(body, pad);
        // From the end, so that each split moves few instructions.
        for &inst in inlined.iter().rev() {
            match (body[inst].op, body.block_of(inst), body.next(inst)) {
                (Op::Call(call), Some(block), Some(next)) if self.may_unwind(body, call) => {
                    let normal = body.split_before(next);
                    body.remove(body.terminator(block));
                    body.code.calls[call].tail = TailKind::None;
                    body.set_op(inst, Op::Invoke { call, normal, unwind: pad });
                    body.copy_incomings(pad, from, block);
                }
                (Op::LandingPad { .. }, ..) => add_clauses(body, inst, outer),
                _ => {}
            }
        }
        if !resumes.is_empty() {
            resume_within(body, &resumes, from, pad);
        }
    }

    fn may_unwind(&self, body: &Draft, call: CallId) -> bool {
        let is_calm = |attrs: AttrListId| self[self[attrs].function].has(Attr::NoUnwind);
        let call = &body[call];
        match self.constant(call.callee) {
            _ if is_calm(call.attrs) || self.module.intrinsic(call.callee).is_some() => false,
            Some(Constant::Asm(asm)) => asm.may_unwind,
            _ => !self.direct_callee(call).is_some_and(|callee| is_calm(self.attrs(callee))),
        }
    }
}

fn landing_pad_of(body: &Draft, pad: BlockId) -> InstId {
    body.insts_of(pad).find(|&inst| !matches!(body[inst].op, Op::Phi(_))).expect("a block has a terminator")
}

/// The unwinder looks at one landing pad for each frame, so the inner one must ask for all that the outer one does.
fn add_clauses(body: &mut Draft, inner: InstId, outer: InstId) {
    let (Op::LandingPad { is_cleanup, clauses }, Op::LandingPad { is_cleanup: outer_is_cleanup, clauses: more }) =
        (body[inner].op, body[outer].op)
    else {
        return;
    };
    let pool = &mut body.code.clauses;
    let start = pool.len();
    pool.extend_from_within(clauses.range());
    pool.extend_from_within(more.range());
    let clauses = List::new(start..pool.len());
    body.set_op(inner, Op::LandingPad { is_cleanup: is_cleanup || outer_is_cleanup, clauses });
}

/// Makes each of `resumes` a branch to just after the `landingpad` of `pad`, which only an `invoke` may lead to.
fn resume_within(body: &mut Draft, resumes: &[InstId], from: BlockId, pad: BlockId) {
    // The old instructions have the uses, so they become the phis that merge, and copies take their place.
    let heads: Vec<_> = body.phis(pad).into_iter().chain([landing_pad_of(body, pad)]).collect();
    let copy = |&head: &InstId| {
        let op = body.copy_op(head);
        body.insert_before(heads[0], op, body[head].ty)
    };
    let copies: Vec<_> = heads.iter().map(copy).collect();
    let rest = body.split_before(heads[0]);
    for (&head, &copy) in heads.iter().zip(&copies) {
        let resumed = resumes.iter().filter_map(|&resume| {
            let Op::Resume(exception) = body[resume].op else { return None };
            // The `landingpad` alone has no entries.
            Some(Incoming { value: body.incoming(copy, from).unwrap_or(exception), block: body.block_of(resume)? })
        });
        let entries: Vec<_> = resumed.chain([Incoming { value: copy.into(), block: pad }]).collect();
        let entries = body.incomings(&entries);
        body.set_op(head, Op::Phi(entries));
    }
    resumes.iter().for_each(|&resume| body.set_op(resume, Op::Br(rest)));
}
