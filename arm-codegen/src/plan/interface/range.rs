//! A bound on a function's result, read off its returned values. That is enough to drop extensions in callers, and
//! costs far less than solving the ranges of all values.

use attributor::Facts;
use attributor::attributes::ReturnedValues;
use attributor_ir::{BinaryOp, CastOp, Constant, GlobalId, IntRange, Module, Op, Operand, Type, TypeId, Value};

pub fn of_result(module: &Module, facts: &Facts, function: GlobalId) -> Option<IntRange> {
    let bits = narrow_width(module, module.signature(module[function].value_type).ret)?;
    let returned = facts.get::<ReturnedValues>(function);
    let mut members = returned.members()?.iter();
    let highest =
        members.try_fold(0, |highest, member| Some(highest_value(module, function, member.value)?.max(highest)))?;
    (highest + 1 < 1 << bits).then_some(IntRange { bits, start: 0, end: highest + 1 })
}

fn narrow_width(module: &Module, ty: TypeId) -> Option<u32> {
    if let Type::Int(bits @ ..=32) = module[ty] { Some(bits) } else { None }
}

fn highest_value(module: &Module, function: GlobalId, value: Value) -> Option<u128> {
    let ones = |value| Some((1 << narrow_width(module, module.type_of(function, value))?) - 1);
    let constant = |value| match *module.constant(value)? {
        Constant::Int(number) => Some(number & ones(value)?),
        _ => None,
    };
    let Operand::Inst(inst) = value.kind() else { return constant(value) };
    match module.body(function)?[inst].op {
        Op::Cast { op: CastOp::ZExt, value } => ones(value),
        Op::Binary { op: BinaryOp::And, rhs, .. } => constant(rhs),
        Op::Binary { op: BinaryOp::LShr, rhs, .. } => Some(ones(value)? >> constant(rhs)?.min(32)),
        _ => None,
    }
}
