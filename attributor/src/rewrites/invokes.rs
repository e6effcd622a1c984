//! An `invoke` that cannot unwind becomes a `call`, and its landing pad goes if nothing else leads there.

use attributor_ir::edit::Edit;
use attributor_ir::{Op, TypeId};

use super::Round;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let module = edit.module();
    for function in
        edit.globals().into_iter().filter(|&id| module[id].as_function().is_some_and(|it| it.personality.is_some()))
    {
        let calm = round.facts().inspect(function, |live| {
            let body = live.definition().body();
            let never_unwinds = |&block: &_| match body[body.terminator(block)].op {
                Op::Invoke { unwind, .. } => live.contains(body.terminator(block)) && !live.has_edge(block, unwind),
                _ => false,
            };
            body.blocks().filter(never_unwinds).map(|block| body.terminator(block)).collect::<Vec<_>>()
        });
        edit.change(function, |body, _| {
            for inst in calm.unwrap_or_default() {
                if let (Op::Invoke { call, normal, .. }, Some(block)) = (body[inst].op, body.block_of(inst)) {
                    body.set_op(inst, Op::Call(call));
                    body.append(block, inst, Op::Br(normal), TypeId::VOID);
                    round.note(function, "invoke made a call", "nounwind");
                }
            }
        });
    }
}
