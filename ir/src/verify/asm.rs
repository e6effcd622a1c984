//! That the constraints of inline assembly account for a call's operands.

use crate::tables::Tables;
use crate::text::{Result, ensure};
use crate::{InlineAsm, Type, TypeId};

/// Checks a call of `asm` that has `args` arguments, a result of type `result`, and `labels` indirect targets.
pub(crate) fn check_asm(
    tables: &Tables<'_>,
    asm: &InlineAsm,
    (result, args, labels): (TypeId, usize, usize),
    at: usize,
) -> Result<()> {
    let (mut outputs, mut inputs, mut targets) = (0, 0, 0);
    for constraint in asm.constraints.split_terminator(',') {
        match constraint.as_bytes() {
            [b'~', ..] => {}
            [b'!', ..] => targets += 1,
            // An output through a pointer takes an argument.
            [b'=', b'*', ..] => inputs += 1,
            [b'=', ..] => outputs += 1,
            _ => inputs += 1,
        }
    }
    let has_outputs = match &tables[result] {
        Type::Void => outputs == 0,
        Type::Struct(ty) => outputs == ty.fields.len() && outputs > 1,
        _ => outputs == 1,
    };
    ensure!(has_outputs, at, "the constraints have {outputs} outputs, which does not fit the result");
    ensure!(inputs == args, at, "the constraints take {inputs} arguments, not {args}");
    ensure!(targets == labels, at, "the constraints take {targets} labels, not {labels}");
    Ok(())
}
