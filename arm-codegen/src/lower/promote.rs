//! Decides in which form narrow integers live in their 32-bit registers.
//!
//! All narrow arithmetic runs in 32 bits, and the builder tracks which results are still extended, so an extension is
//! emitted only at a *sink* that could see a wrap. What is left to choose is the form at the *sources* that have a
//! choice: loads, constants and phis. Each sink votes for the extension that it needs, and the votes flow backwards
//! through the operations that keep an extension. No choice here can make the code wrong.

use attributor_ir::{
    Attr, AttrSetId, BinaryOp, Body, CastOp, GlobalId, IdVec, InstFlags, InstId, IntPredicate, Intrinsic, Module, Op,
    Operand, Type, TypeId, Value,
};

use crate::build::Sign;

#[derive(Clone, Copy, Default)]
struct Votes {
    unsigned: u8,
    signed: u8,
}

pub struct PreferredExtensions(IdVec<InstId, Votes>);

/// The extension that an attribute set asks for.
pub fn extension_in(module: &Module, attrs: AttrSetId) -> Option<Sign> {
    let attrs = &module[attrs];
    attrs.has(Attr::SignExt).then_some(Sign::Signed).or(attrs.has(Attr::ZeroExt).then_some(Sign::Unsigned))
}

fn is_narrow(module: &Module, ty: TypeId) -> bool {
    matches!(module[ty], Type::Int(..32))
}

impl PreferredExtensions {
    pub fn of(module: &Module, function: GlobalId, body: &Body) -> PreferredExtensions {
        let mut extensions = PreferredExtensions(IdVec::filled(Votes::default(), body.insts().len()));
        let returned = module[function].as_function().and_then(|header| extension_in(module, module[header.attrs].ret));
        for inst in body.insts().rev() {
            let ir = &body[inst];
            let own = extensions.of_inst(inst);
            let mut vote =
                |sign: Option<Sign>, operands: &[Value]| operands.iter().for_each(|&each| extensions.add(each, sign));
            match ir.op {
                Op::Cast { op: CastOp::SExt | CastOp::SiToFp, value } => vote(Some(Sign::Signed), &[value]),
                Op::Cast { op: CastOp::ZExt | CastOp::UiToFp, value } | Op::Switch { value, .. } => {
                    vote(Some(Sign::Unsigned), &[value]);
                }
                Op::ICmp { predicate, lhs, rhs } => vote(Some(sign_of(predicate)), &[lhs, rhs]),
                Op::Ret(Some(value)) => vote(returned, &[value]),
                Op::Call(call)
                    if is_narrow(module, ir.ty)
                        && let Some(sign) = compared_by(module, body[call].callee) =>
                {
                    vote(Some(sign), &body[body[call].args]);
                }
                Op::Call(call) | Op::Invoke { call, .. } => {
                    for (position, &arg) in body[body[call].args].iter().enumerate() {
                        vote(extension_in(module, module[body[call].attrs].param(position)), &[arg]);
                    }
                }
                _ if !is_narrow(module, ir.ty) => {}
                Op::Binary { op, lhs, rhs } => vote(need_of(op, ir.flags, own), &[lhs, rhs]),
                Op::Select { if_true, if_false, .. } => vote(own, &[if_true, if_false]),
                Op::Freeze(value) => vote(own, &[value]),
                Op::Phi(incomings) => {
                    // Extending on several edges would cost more than extending the phi.
                    let wrapping = body[incomings].iter().filter(|each| may_wrap(body, each.value)).count();
                    if wrapping < 2 {
                        body[incomings].iter().for_each(|each| vote(own, &[each.value]));
                    } else {
                        extensions.0[inst] = Votes::default();
                    }
                }
                _ => {}
            }
        }
        extensions
    }

    fn add(&mut self, value: Value, sign: Option<Sign>) {
        if let (Operand::Inst(inst), Some(sign)) = (value.kind(), sign) {
            let Votes { unsigned, signed } = &mut self.0[inst];
            let count = if sign == Sign::Signed { signed } else { unsigned };
            *count = count.saturating_add(1);
        }
    }

    pub fn of_inst(&self, inst: InstId) -> Option<Sign> {
        let Votes { unsigned, signed } = self.0[inst];
        (signed > unsigned).then_some(Sign::Signed).or((unsigned > 0).then_some(Sign::Unsigned))
    }
}

/// How `callee` reads its operands, if it is an intrinsic that compares them.
fn compared_by(module: &Module, callee: Value) -> Option<Sign> {
    match module.intrinsic(callee)? {
        Intrinsic::Smin | Intrinsic::Smax | Intrinsic::Abs => Some(Sign::Signed),
        Intrinsic::Umin | Intrinsic::Umax => Some(Sign::Unsigned),
        _ => None,
    }
}

fn sign_of(predicate: IntPredicate) -> Sign {
    use IntPredicate::*;
    if matches!(predicate, Sgt | Sge | Slt | Sle) { Sign::Signed } else { Sign::Unsigned }
}

/// The form in which `op` needs or would like its operands, if its result is wanted in the form `extension`.
fn need_of(op: BinaryOp, flags: InstFlags, extension: Option<Sign>) -> Option<Sign> {
    match op {
        BinaryOp::AShr | BinaryOp::SDiv | BinaryOp::SRem => Some(Sign::Signed),
        BinaryOp::LShr | BinaryOp::UDiv | BinaryOp::URem => Some(Sign::Unsigned),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => extension,
        _ => extension.filter(|&sign| flags.contains(no_wrap_flag(sign))),
    }
}

/// The flag by which arithmetic promises to keep an extension.
pub fn no_wrap_flag(sign: Sign) -> InstFlags {
    if sign == Sign::Signed { InstFlags::NSW } else { InstFlags::NUW }
}

fn may_wrap(body: &Body, value: Value) -> bool {
    let Operand::Inst(inst) = value.kind() else { return false };
    match body[inst].op {
        Op::Cast { op, .. } => op == CastOp::Trunc,
        Op::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl, .. } => {
            !body[inst].flags.intersects(InstFlags::NUW | InstFlags::NSW)
        }
        _ => false,
    }
}
