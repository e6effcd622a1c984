//! Computes what has constant operands, and applies the identities that constants and inlining tend to expose.
//!
//! An instruction that takes a new form loses its flags, so no step can add poison.

mod arithmetic;
mod compare;

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{BinaryOp, Constant, InstFlags, InstId, Intrinsic, Op, Operand, Type, TypeId, Value};

use super::Round;
use super::support::address::{Address, Transfer, step_back};
use super::support::calls::intrinsic;
use super::support::contents;
use super::support::integer::{Int, evaluate, unanimous, width_of};
use super::support::ssa::only_value;

/// What becomes of an instruction.
enum Folded {
    Value(Value),
    Int(Int),
    /// Another operation with the same result.
    Op(Op),
    Nothing,
}

struct Folder<'a, 'm> {
    body: &'a mut Draft,
    edit: &'a mut Edit<'m>,
}

pub fn apply(body: &mut Draft, edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    /// For one instruction in one pass.
    const MOST_STEPS: usize = 4;
    let mut folder = Folder { body, edit };
    for inst in folder.body.insts_in(&folder.body.reverse_postorder()) {
        for _ in 0..MOST_STEPS {
            folder.body.refresh(inst);
            let Some(folded) = folder.fold(inst) else { break };
            let Folder { body, edit } = &mut folder;
            round.note(body.function(), "instruction folded", "");
            match folded {
                Folded::Op(op) => {
                    body.set_op(inst, op);
                    continue;
                }
                Folded::Value(value) => body.replace(inst, value),
                Folded::Int(int) => body.replace(inst, int.intern(edit, body[inst].ty)),
                Folded::Nothing => body.remove(inst),
            }
            break;
        }
    }
}

impl Folder<'_, '_> {
    fn int(&self, value: Value) -> Option<Int> {
        Int::of(self.edit, self.body, value)
    }

    fn type_of(&self, value: Value) -> TypeId {
        self.edit.type_of(self.body, value)
    }

    fn fold(&mut self, inst: InstId) -> Option<Folded> {
        let (op, ty) = (self.body[inst].op, self.body[inst].ty);
        if let Some(int) = evaluate(self.edit, op, ty, |value| self.int(value)) {
            return Some(Folded::Int(int));
        }
        match op {
            Op::Binary { op, lhs, rhs } if width_of(self.edit, ty).is_some() => self.binary(op, lhs, rhs),
            Op::Binary { op, lhs, rhs } => self.float_binary(op, lhs, rhs),
            Op::Cast { op, value } => self.cast(op, value, ty),
            Op::ICmp { predicate, lhs, rhs } if ty == TypeId::I1 => self.compare(predicate, lhs, rhs),
            Op::Select { condition, if_true, if_false } => self.select(condition, if_true, if_false),
            Op::Freeze(value) => self.int(value).map(Folded::Int),
            Op::Phi(_) => self.phi(inst).map(Folded::Value),
            Op::Gep { .. } => self.offset(inst),
            Op::Load { ptr, access } if access.is_plain() => {
                let address = Address::near(self.edit, self.body, ptr);
                contents::load(self.edit, address, ty).map(Folded::Value)
            }
            Op::Store { value, access, .. } if access.is_plain() => {
                matches!(self.edit.constant(value), Some(Constant::Poison)).then_some(Folded::Nothing)
            }
            Op::ExtractValue { aggregate, indices } => match self.body[indices] {
                [index] => self.member(aggregate, index, ty).map(Folded::Value),
                _ => None,
            },
            Op::Call(_) => self.intrinsic(inst),
            _ => None,
        }
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Folded> {
        if let Some(truth) = self.int(condition) {
            return Some(Folded::Value(if truth.bits == 0 { if_false } else { if_true }));
        }
        if let Some(inverse) = self.inverse_of(condition) {
            return Some(Folded::Op(Op::Select { condition: inverse, if_true: if_false, if_false: if_true }));
        }
        match [if_true, if_false].map(|value| self.int(value).filter(|int| int.width == 1).map(|int| int.bits)) {
            _ if if_true == if_false => Some(Folded::Value(if_true)),
            [Some(1), Some(0)] => Some(Folded::Value(condition)),
            [Some(0), Some(1)] => Some(Folded::Op(Op::Binary { op: BinaryOp::Xor, lhs: condition, rhs: if_false })),
            _ => None,
        }
    }

    /// What the `i1` value is the negation of.
    fn inverse_of(&self, value: Value) -> Option<Value> {
        let Op::Binary { op: BinaryOp::Xor, lhs, rhs } = self.body.op_of(value)? else { return None };
        (self.int(rhs)? == true.into()).then_some(lhs)
    }

    fn phi(&self, phi: InstId) -> Option<Value> {
        let Op::Phi(list) = self.body[phi].op else { return None };
        // An undefined value may be the constant that the others are.
        let is_defined =
            |&value: &Value| !matches!(self.edit.constant(value), Some(Constant::Undef | Constant::Poison));
        let defined = self.body[list].iter().map(|incoming| incoming.value).filter(is_defined);
        let constant =
            || unanimous(defined).filter(|value| matches!(value.kind(), Operand::Const(_) | Operand::Global(_)));
        only_value(self.body, phi).or_else(constant)
    }

    fn offset(&mut self, inst: InstId) -> Option<Folded> {
        let (base, Some(step)) = step_back(self.edit, self.body, inst.into())? else { return None };
        if step == 0 {
            return Some(Folded::Value(base));
        }
        if matches!(base.kind(), Operand::Inst(_) | Operand::Arg(_)) {
            return None;
        }
        let Address { base, offset } = Address::near(self.edit, self.body, inst.into());
        let indices = [Int::new(offset?.cast_unsigned(), 32).intern(self.edit, TypeId::I32)].into();
        let moved = Constant::Gep { source: TypeId::I8, base, indices, flags: InstFlags::empty() };
        Some(Folded::Value(if offset == Some(0) { base } else { self.edit.intern(TypeId::PTR, moved) }))
    }

    /// The member at `index` of an aggregate that is constant, or built by a short chain of `insertvalue`s.
    fn member(&mut self, mut aggregate: Value, index: u32, ty: TypeId) -> Option<Value> {
        const MOST_STEPS: usize = 16;
        for _ in 0..MOST_STEPS {
            match (self.body.op_of(aggregate), self.edit.constant(aggregate)) {
                (Some(Op::InsertValue { aggregate: rest, element, indices }), _) => match self.body[indices] {
                    [at] if at == index => return Some(element),
                    [at, ..] if at != index => aggregate = self.body.resolve(rest),
                    _ => return None,
                },
                (_, Some(Constant::Aggregate(members))) => return members.get(index as usize).copied(),
                (_, Some(Constant::Zero)) if !matches!(self.edit[ty], Type::Target(_)) => {
                    return Some(self.edit.zero(ty));
                }
                _ => return None,
            }
        }
        None
    }

    fn intrinsic(&mut self, inst: InstId) -> Option<Folded> {
        use Intrinsic::*;
        let (intrinsic, call) = (intrinsic(self.edit, self.body, inst)?, self.body[self.body[inst].op.call()?]);
        let (args, int) = (&self.body[call.args], |position: usize| self.int(*self.body[call.args].get(position)?));
        let both = || int(0).zip(int(1)).map(<[Int; 2]>::from);
        match intrinsic {
            Smax => both()?.into_iter().max_by_key(|int| int.signed()).map(Folded::Int),
            Smin => both()?.into_iter().min_by_key(|int| int.signed()).map(Folded::Int),
            Umax => both()?.into_iter().max_by_key(|int| int.bits).map(Folded::Int),
            Umin => both()?.into_iter().min_by_key(|int| int.bits).map(Folded::Int),
            Abs => int(0).map(|int| Folded::Int(Int::new(int.signed().unsigned_abs(), int.width))),
            Ctpop => int(0).map(|int| Folded::Int(Int::new(int.bits.count_ones().into(), int.width))),
            Ctlz => {
                int(0).map(|int| Folded::Int(Int::new((int.bits.leading_zeros() + int.width - 64).into(), int.width)))
            }
            Cttz => int(0).map(|int| Folded::Int(Int::new(int.bits.trailing_zeros().min(int.width).into(), int.width))),
            Bswap => int(0).map(|int| Folded::Int(Int::new(int.bits.swap_bytes() >> (64 - int.width), int.width))),
            Expect | ExpectWithProbability => int(0).map(Folded::Int),
            Assume => (int(0)? == true.into() && call.bundles.is_empty()).then_some(Folded::Nothing),
            Memcpy | Memmove | Memset => {
                let transfer = Transfer::of(self.edit, self.body, inst)?;
                (transfer.len == Some(0) || transfer.source == Some(args[0])).then_some(Folded::Nothing)
            }
            _ => None,
        }
    }
}
