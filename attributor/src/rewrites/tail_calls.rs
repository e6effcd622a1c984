//! Marks the last calls of a function `tail` once it has no local that a callee could reach.
//!
//! Inlining has to drop that marker, and `slots` may remove what stood in its way.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Constant, InstId, IntrinsicKind, Op, TailKind};

use super::Round;
use super::support::calls::{intrinsic, is_tied_to_frame};

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    round.change_all(edit, |body, edit, round| {
        let function = body.function();
        if body.revision() == 0 {
            return;
        }
        let (insts, attrs) = (body.insts(), &edit[edit.attrs(function)]);
        let needs_frame =
            |&inst: &InstId| matches!(body[inst].op, Op::Alloca { .. }) || is_tied_to_frame(edit, body, inst);
        if insts.iter().any(needs_frame)
            || (0..body.params().len()).any(|position| edit[attrs.param(position)].byval.is_some())
        {
            return;
        }
        for inst in insts {
            if let Op::Call(id) = body[inst].op
                && body[id].tail == TailKind::None
                && is_last(edit, body, inst)
            {
                let mut call = body[id];
                call.tail = TailKind::Tail;
                body.set_call(id, call);
                round.note(function, "call marked `tail`", "");
            }
        }
    });
}

fn is_last(edit: &Edit<'_>, body: &Draft, call: InstId) -> bool {
    let is_asm =
        body[call].op.call().is_some_and(|id| matches!(edit.constant(body[id].callee), Some(Constant::Asm(_))));
    let is_annotation = intrinsic(edit, body, call).is_some_and(|it| it.kind() == IntrinsicKind::Annotation);
    !is_asm && !is_annotation && body.next(call).is_some_and(|next| matches!(body[next].op, Op::Ret(_) | Op::Br(_)))
}
