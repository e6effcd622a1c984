//! Stack protectors: a canary above the locals, compared with the guard before each return.
//!
//! Arrays lie next to the canary, so that an overrun reaches it before it reaches any other local.

use attributor_ir::{Attr, BlockId, Constant, InstId, Op, Operand, Type, TypeId, Value};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::build::Pointer;
use crate::mir::{self, Cond, Edge, Label, Reg, Risk, Runtime, Slot, SlotKind, Symbol, Width};

pub struct Protector {
    canary: Pointer,
    failure: Label,
    risks: FxHashMap<InstId, Risk>,
}

impl Lowerer<'_> {
    pub(super) fn protect_if_asked(&mut self) {
        if self.has_attr(Attr::Naked)
            || ![Attr::Ssp, Attr::SspStrong, Attr::SspReq].iter().any(|&attr| self.has_attr(attr))
        {
            return;
        }
        let risks = self.risks();
        if !self.wants_protector(&risks) {
            return;
        }
        let slot = self.code.function.slots.push(Slot { kind: SlotKind::Canary, size: 4, align: 4 });
        let canary = Pointer { is_exact: true, ..Pointer::new(self.code.slot_address(slot, 0), 4) };
        let guard = self.guard();
        self.code.store_part(Width::Word, guard, canary);

        let (home, failure) = (self.code.current_block(), self.code.new_block());
        self.code.switch_to(failure);
        self.code.call_helper(Runtime::StackCheckFail, &[], &[]);
        self.code.end(mir::Op::Unreachable, []);
        self.code.switch_to(home);
        self.protector = Some(Protector { canary, failure, risks });
    }

    /// The kind of slot for `alloca`.
    pub(super) fn slot_kind(&self, alloca: InstId) -> SlotKind {
        let risk = self.protector.as_ref().and_then(|protector| protector.risks.get(&alloca));
        risk.map_or(SlotKind::Local, |&risk| SlotKind::Guarded(risk))
    }

    pub(super) fn check_canary(&mut self) {
        let Some(Protector { canary, failure, .. }) = self.protector else { return };
        let (found, guard) = (self.code.load_part(Width::Word, canary), self.guard());
        let (is_intact, onward) = (self.code.compare(Cond::Eq, found, guard), self.code.new_block());
        self.code.branch(is_intact, Edge::to(onward), Edge::to(failure));
        self.code.switch_to(onward);
    }

    fn guard(&mut self) -> Reg {
        let address = self.symbol_address(Symbol::Runtime(Runtime::StackGuard), false);
        self.code.load_part(Width::Word, Pointer { is_exact: true, ..Pointer::new(address, 4) })
    }

    /// The LangRef's rules for `ssp`, `sspstrong` and `sspreq`.
    fn wants_protector(&self, risks: &FxHashMap<InstId, Risk>) -> bool {
        let is_fixed = |inst: InstId, count| {
            self.module.constant(count) == Some(&Constant::Int(1)) && self.body.insts_of(BlockId::ENTRY).contains(inst)
        };
        let is_buffer = |inst: InstId| match self.body[inst].op {
            Op::Alloca { allocated, count, .. } => {
                !is_fixed(inst, count) || self.holds_array(allocated, &|ty| self.is_long_string(ty))
            }
            _ => false,
        };
        self.has_attr(Attr::SspReq)
            || (self.has_attr(Attr::SspStrong) && !risks.is_empty())
            || self.body.insts().any(is_buffer)
    }

    /// The allocas that could be overrun.
    fn risks(&self) -> FxHashMap<InstId, Risk> {
        let mut risks = FxHashMap::default();
        for inst in self.body.insts() {
            let mut note = |value: Value, risk: Risk| {
                if let Operand::Inst(local) = value.kind()
                    && matches!(self.body[local].op, Op::Alloca { .. })
                {
                    let known = risks.entry(local).or_insert(risk);
                    *known = risk.max(*known);
                }
            };
            match self.body[inst].op {
                Op::Alloca { allocated, count, .. } => {
                    let is_large = |ty| self.plan.size_of(ty).is_ok_and(|size| size >= self.buffer_threshold());
                    if self.module.constant(count) != Some(&Constant::Int(1)) || self.holds_array(allocated, &is_large)
                    {
                        note(inst.into(), Risk::LargeArray);
                    } else if self.holds_array(allocated, &|_| true) {
                        note(inst.into(), Risk::SmallArray);
                    }
                }
                Op::Load { .. } => {}
                Op::Store { value, .. } => note(value, Risk::AddressTaken),
                _ if self.is_annotation(inst) => {}
                _ => self.body.for_each_operand(inst, |value| note(value, Risk::AddressTaken)),
            }
        }
        risks
    }

    fn buffer_threshold(&self) -> u64 {
        self.string_attr("stack-protector-buffer-size").and_then(|text| text.parse().ok()).unwrap_or(8)
    }

    fn is_long_string(&self, ty: TypeId) -> bool {
        matches!(self.module[ty], Type::Array { len, element: TypeId::I8 } if len >= self.buffer_threshold())
    }

    /// Whether `ty` is or contains an array whose type passes `test`.
    fn holds_array(&self, ty: TypeId, test: &dyn Fn(TypeId) -> bool) -> bool {
        match self.module[ty] {
            Type::Array { element, .. } => test(ty) || self.holds_array(element, test),
            Type::Struct(ref members) => members.fields.iter().any(|&member| self.holds_array(member, test)),
            _ => false,
        }
    }
}
