//! Instructions go unless an effect needs their result. That includes calls that only read, and always return.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{InstId, Op};

use super::Round;
use super::support::calls::is_removable;

pub fn apply(body: &mut Draft, edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let (insts, mut is_needed) = (body.insts(), body.inst_table(false));
    let mut pending: Vec<InstId> =
        insts.iter().copied().filter(|&inst| !is_removable(edit, round, body, inst)).collect();
    pending.iter().for_each(|&inst| is_needed[inst] = true);
    while let Some(inst) = pending.pop() {
        body.for_each_use(inst, |value, _| {
            pending.extend(value.as_inst().filter(|&used| !std::mem::replace(&mut is_needed[used], true)));
        });
    }
    for inst in insts.into_iter().filter(|&inst| !is_needed[inst]) {
        body.remove(inst);
        match body[inst].op {
            Op::Call(_) => round.note(body.function(), "call removed", "memory, nounwind, willreturn"),
            _ => round.note(body.function(), "instruction removed", ""),
        }
    }
}
