//! What code writes and calls. A source's instructions can be known by that when they have lost its name.

use attributor_ir::{Body, Constant, GlobalKind, InstId, Module, Op, Operand, Value};
use rustc_hash::FxHashSet;

/// Unreachable code may be circular, and so may constants.
const MOST_OFFSETS: usize = 16;
const MOST_INDIRECTIONS: usize = 4;
/// A smaller number as an address is Rust's dangling pointer.
const LARGEST_ALIGNMENT: u128 = 4096;

pub(super) type Footprint = FxHashSet<Touch>;

/// What an instruction does outside its function's frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Touch {
    /// It calls this function, or writes or polls this variable or address.
    Fixed(Value),
    CallsAPointer,
    WritesThroughAPointer,
}

impl Touch {
    pub fn of(module: &Module, body: &Body, inst: InstId) -> Option<Self> {
        let is_constant = |value: Value| matches!(value.kind(), Operand::Global(_) | Operand::Const(_));
        let mut address = match body[inst].op {
            Op::Store { ptr, .. } | Op::AtomicRmw { ptr, .. } | Op::CmpXchg { ptr, .. } => ptr,
            Op::Load { ptr, access } if access.is_volatile => ptr,
            ref op => {
                let callee = Some(body[op.call()?].callee).filter(|&callee| module.intrinsic(callee).is_none())?;
                return Some(if is_constant(callee) { Self::Fixed(callee) } else { Self::CallsAPointer });
            }
        };
        for _ in 0..MOST_OFFSETS {
            address = match (address.kind(), module.constant(address)) {
                (Operand::Inst(inst), _) if let Op::Gep { base, .. } = body[inst].op => base,
                (Operand::Inst(inst), _) if let Op::Alloca { .. } = body[inst].op => return None,
                (_, Some(&Constant::Gep { base, .. })) => base,
                _ => break,
            };
        }
        Some(if is_constant(address) { Self::Fixed(address) } else { Self::WritesThroughAPointer })
    }
}

/// Whether `value` is a constant that leads to memory that can change.
pub(super) fn is_state(module: &Module, value: Value) -> bool {
    leads_to_state(module, value, MOST_INDIRECTIONS)
}

fn leads_to_state(module: &Module, value: Value, steps: usize) -> bool {
    let leads_there = |inner| steps > 0 && leads_to_state(module, inner, steps - 1);
    match (value.kind(), module.constant(value)) {
        (Operand::Global(global), _) => match &module[global].kind {
            GlobalKind::Variable(variable) => !variable.is_constant || variable.initializer.is_some_and(leads_there),
            _ => false,
        },
        (_, Some(&Constant::Cast { value, .. })) if let Some(&Constant::Int(address)) = module.constant(value) => {
            address > LARGEST_ALIGNMENT
        }
        (_, Some(constant)) => constant.operands().any(leads_there),
        (_, None) => false,
    }
}

/// Whether `inst` has an operand that is one of several values, as it has when two calls or stores were made one.
pub(super) fn takes_a_choice(body: &Body, inst: InstId) -> bool {
    let is_choice = |inst: InstId| matches!(body[inst].op, Op::Phi(_) | Op::Select { .. });
    let mut found = false;
    body.for_each_operand(inst, |operand| {
        // The choice may have moved on into the computation of the operand.
        let Operand::Inst(producer) = operand.kind() else { return };
        found |= is_choice(producer);
        body.for_each_operand(producer, |inner| {
            found |= matches!(inner.kind(), Operand::Inst(inner) if is_choice(inner) || is_flag(body, inner));
        });
    });
    found
}

/// A choice between two neighbouring numbers becomes the extension of a condition.
fn is_flag(body: &Body, inst: InstId) -> bool {
    let Op::Cast { value, .. } = body[inst].op else { return false };
    matches!(value.kind(), Operand::Inst(source) if matches!(body[source].op, Op::ICmp { .. }))
}
