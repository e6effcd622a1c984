//! Parameters, results, loads and comparisons that the facts have decided become constants.
//!
//! The address of a variable that may be written is left to `literals`. Put in the place of a pointer that came through
//! an argument, it would break what `noalias` and `memory(argmem: ...)` promise in the callers.

use attributor_ir::edit::Edit;
use attributor_ir::{BlockId, Constant, GlobalId, GlobalKind, Id, InstId, Module, Op, Operand, TypeId, Value};

use super::Round;
use super::support::integer::{Int, width_of};
use crate::Facts;
use crate::attributes::Literal;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    round.change_all(edit, |body, edit, round| {
        let (function, decided) = (body.function(), decided_values(round.facts(), body.function()));
        if decided.is_empty() {
            return;
        }
        let (is_used, used_params) = (body.used_results(), body.used_params());
        for (value, literal) in decided {
            let (change, fact) = match value.kind() {
                Operand::Arg(position) if used_params[position as usize] => ("parameter replaced", "constant"),
                Operand::Inst(inst) if is_used[inst] => match body[inst].op {
                    Op::ICmp { .. } | Op::FCmp { .. } => ("comparison decided", "range"),
                    Op::Load { .. } => ("load replaced", "contents"),
                    _ => ("result replaced", "constant"),
                },
                _ => continue,
            };
            if let Some(constant) = operand(edit, literal, edit.type_of(body, value)) {
                body.replace_uses(value, constant);
                round.note(function, change, fact);
            }
        }
    });
}

fn decided_values(facts: &Facts<'_>, function: GlobalId) -> Vec<(Value, Literal)> {
    let decided = facts.inspect(function, |live| {
        let (body, entry) = (live.definition().body(), InstId::new(BlockId::ENTRY.index()));
        // The rest follows from these by folding.
        let is_worth_asking = |&inst: &InstId| match body[inst].op {
            Op::Call(_) | Op::Invoke { .. } => body[inst].ty != TypeId::VOID,
            op => matches!(op, Op::Load { .. } | Op::ICmp { .. } | Op::FCmp { .. }),
        };
        let params = facts.program().params(function).filter(|&param| facts.program().is_plain(param));
        let questions = params
            .map(|param| (param.value(), entry))
            .chain(live.insts().filter(is_worth_asking).map(|inst| (inst.into(), inst)));
        questions.filter_map(|(value, at)| Some((value, live.constant(value, at)?))).collect()
    });
    decided.unwrap_or_default()
}

fn operand(edit: &mut Edit<'_>, literal: Literal, ty: TypeId) -> Option<Value> {
    match literal {
        Literal::Int(number) => Some(Int::new(number.cast_unsigned(), width_of(edit, ty)?).intern(edit, ty)),
        Literal::Zero => Some(edit.zero(ty)),
        Literal::Value(value) => (!may_be_written_through(edit.module(), value)).then_some(value),
    }
}

fn may_be_written_through(module: &Module, value: Value) -> bool {
    match (value.kind(), module.constant(value)) {
        (Operand::Global(global), _) => match &module[global].kind {
            GlobalKind::Variable(variable) => !variable.is_constant,
            kind => !matches!(kind, GlobalKind::Function(_)),
        },
        (_, Some(Constant::Cast { .. })) | (_, None) => true,
        (_, Some(constant)) => constant.operands().any(|part| may_be_written_through(module, part)),
    }
}
