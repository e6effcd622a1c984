//! An indirect call with one possible target becomes direct. One with a few becomes a choice among direct calls,
//! unless the function asks for size.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Call, CallId, GlobalId, Incoming, InstId, IntPredicate, Op, Operand, TypeId, Value};

use super::Round;
use super::support::calls::wants_size;

const MOST_TARGETS: usize = 3;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    round.change_all(edit, |body, edit, round| {
        let function = body.function();
        let Some(definition) = round.facts().program().definition(function) else { return };
        // From the end, so that each split moves few instructions. Dead code is cut later, by its old blocks.
        for site in definition.calls().iter().rev().filter(|site| round.facts().is_live(function, site.inst())) {
            let (inst, targets) = (site.inst(), site.targets().unwrap_or_default());
            let Some(id) = body[inst].op.call().filter(|_| body.block_of(inst).is_some()) else { continue };
            let fits = |&target: &GlobalId| edit.direct_callee(&calling(body[id], target)).is_some();
            if matches!(body[id].callee.kind(), Operand::Global(_))
                || !body[id].bundles.is_empty()
                || !targets.iter().all(fits)
            {
                continue;
            }
            let may_grow = matches!(body[inst].op, Op::Call(_)) && !wants_size(edit, function);
            match *targets {
                [only] => {
                    body.set_call(id, calling(body[id], only));
                    body.forget_metadata(inst);
                    round.note(function, "call made direct", "targets");
                }
                [_, _, ..] if may_grow && targets.len() <= MOST_TARGETS => {
                    choose_among(body, inst, id, targets);
                    round.note(function, "call made a choice of direct calls", "targets");
                }
                _ => {}
            }
        }
    });
}

fn calling(mut call: Call, target: GlobalId) -> Call {
    call.callee = target.into();
    call
}

/// Compares the pointer with each target but the last.
fn choose_among(body: &mut Draft, inst: InstId, id: CallId, targets: &[GlobalId]) {
    let (Some(mut test), Some(next)) = (body.block_of(inst), body.next(inst)) else { return };
    let (after, pointer, ty) = (body.split_before(next), body[id].callee, body[inst].ty);
    let mut results = Vec::new();
    for (index, &target) in targets.iter().enumerate() {
        let mut block = test;
        if index + 1 < targets.len() {
            let branch = body.terminator(test);
            block = body.add_block_after(test);
            test = body.add_block_after(block);
            [block, test].into_iter().for_each(|new| _ = body.append(new, inst, Op::Br(after), TypeId::VOID));
            let compare = Op::ICmp { predicate: IntPredicate::Eq, lhs: pointer, rhs: target.into() };
            let condition = body.insert_before(branch, compare, TypeId::I1).into();
            body.set_op(branch, Op::CondBr { condition, if_true: block, if_false: test });
        }
        let op = body.copy_op(inst);
        op.call().into_iter().for_each(|copy| body.set_call(copy, calling(body[copy], target)));
        results.push(Incoming { value: body.insert_before(body.terminator(block), op, ty).into(), block });
    }
    if ty != TypeId::VOID {
        let results = body.incomings(&results);
        let phi = body.insert_before(next, Op::Phi(results), ty);
        body.replace_uses(inst.into(), Value::from(phi));
    }
    body.remove(inst);
}
