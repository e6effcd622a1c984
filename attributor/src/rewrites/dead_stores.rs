//! Stores whose bytes nothing reads go. What they kept alive follows.

use attributor_ir::Op;
use attributor_ir::edit::Edit;

use super::Round;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    round.change_all(edit, |body, edit, round| {
        let function = body.function();
        let Some(original) = edit.module().body(function) else { return };
        for inst in original.insts() {
            if matches!(original[inst].op, Op::Store { .. } | Op::Call(_))
                && body.block_of(inst).is_some()
                && round.facts().is_never_read(function, inst)
            {
                body.remove(inst);
                round.note(function, "store removed", "never read");
            }
        }
    });
}
