//! A guess at the size of code, in the two-byte units of a compact instruction set.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{CastOp, Constant, InstId, IntrinsicKind, Op, Operand, OperandRole, Type, TypeId};

use super::address::step_back;
use super::calls::intrinsic;

/// A branch and link.
const CALL: u32 = 2;
/// What a function costs beyond its instructions: saving registers, returning, and padding.
pub const FUNCTION: u32 = 2;

pub fn of_body(edit: &Edit<'_>, body: &Draft) -> u32 {
    let insts = body.insts();
    // Instructions that need no code must not be copied without end either.
    insts.iter().map(|&inst| of_inst(edit, body, inst)).sum::<u32>().max(insts.len() as u32 / 4)
}

pub fn of_inst(edit: &Edit<'_>, body: &Draft, inst: InstId) -> u32 {
    let own = match body[inst].op {
        Op::Call(call) | Op::Invoke { call, .. } => match intrinsic(edit, body, inst).map(|it| it.kind()) {
            Some(IntrinsicKind::Annotation | IntrinsicKind::Identity) => return 0,
            Some(IntrinsicKind::Arithmetic) => 3,
            _ => CALL + body[call].args.len() as u32,
        },
        Op::Alloca { .. } | Op::Ret(_) | Op::Unreachable | Op::Br(_) | Op::Freeze(_) => 0,
        Op::ExtractValue { .. } | Op::InsertValue { .. } => 0,
        Op::Cast { op: CastOp::Trunc | CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr, .. } => 0,
        Op::Gep { .. } if matches!(step_back(edit, body, inst.into()), Some((_, Some(_)))) => 0,
        Op::Gep { .. } => 2,
        Op::Select { .. } => 3,
        Op::Switch { cases, .. } => 3 + cases.len() as u32,
        Op::FCmp { .. } => 4,
        _ if matches!(edit[body[inst].ty], Type::Float(_)) => 3,
        _ if body[inst].ty == TypeId::I64 => 3,
        _ => 1,
    };
    let mut literals = 0;
    body.for_each_use(inst, |value, role| {
        literals += match (value.kind(), edit.constant(value)) {
            _ if role == OperandRole::Callee => 0,
            (Operand::Global(_), _) | (_, Some(Constant::Gep { .. } | Constant::Cast { .. })) => 2,
            (_, Some(Constant::Int(256..) | Constant::Float(1..))) => 1,
            (_, Some(_)) => (role == OperandRole::Stored).into(),
            _ => 0,
        }
    });
    own + literals
}
