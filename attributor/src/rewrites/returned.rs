//! Where a call returns one of its arguments, the argument takes the place of the result.

use attributor_ir::edit::Edit;

use super::Round;
use super::support::calls::callee;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    round.change_all(edit, |body, edit, round| {
        let function = body.function();
        let insts = body.insts();
        let mut returned = body.inst_table(None);
        for &inst in &insts {
            if let Some(position) = callee(edit, body, inst).and_then(|callee| round.facts().returned_argument(callee))
                && let Some(call) = body[inst].op.call().map(|call| body[call])
                && edit[edit[call.attrs].param(position as usize)].byval.is_none()
            {
                let argument = body[call.args][position as usize];
                returned[inst] = Some(argument).filter(|&argument| edit.type_of(body, argument) == body[inst].ty);
            }
        }
        let mut replacements = Vec::new();
        // A call whose result is returned at once can stay a tail call.
        for &inst in insts.iter().filter(|&&inst| !body[inst].op.is_terminator()) {
            body.for_each_use(inst, |value, _| {
                replacements.extend(value.as_inst().and_then(|call| Some((value, returned[call].take()?))));
            });
        }
        for (result, argument) in replacements {
            body.replace_uses(result, argument);
            round.note(function, "result replaced by the argument", "returned");
        }
    });
}
