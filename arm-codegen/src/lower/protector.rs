//! Stack protectors: a canary above the locals, compared with the guard before each return.

use attributor_ir::{Attr, BlockId, Constant, InstId, Op, Operand, Type, TypeId, Value};

use super::{Lowerer, Result, unsupported};
use crate::build::Pointer;
use crate::mir::{self, Cond, Edge, Label, Reg, Runtime, Slot, SlotKind, Symbol, Width};

#[derive(Clone, Copy)]
pub struct Protector {
    canary: Pointer,
    failure: Label,
}

impl Lowerer<'_> {
    pub(super) fn protect_if_asked(&mut self) -> Result<()> {
        if !self.wants_protector() {
            return Ok(());
        }
        if self.module.named_metadata("llvm.module.flags").any(|flag| {
            let texts: Vec<_> = flag.operands().filter_map(|operand| Some(operand.as_str()?.into_owned())).collect();
            matches!(&texts[..], [key, place] if key == "stack-protector-guard" && place != "global")
        }) {
            return unsupported("a stack protector's guard that is not a global");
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
        self.protector = Some(Protector { canary, failure });
        Ok(())
    }

    pub(super) fn check_canary(&mut self) {
        let Some(Protector { canary, failure }) = self.protector else { return };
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
    fn wants_protector(&self) -> bool {
        let is_strong = self.has_attr(Attr::SspStrong);
        if self.has_attr(Attr::Naked) || !(is_strong || self.has_attr(Attr::Ssp)) {
            return self.has_attr(Attr::SspReq) && !self.has_attr(Attr::Naked);
        }
        let threshold = self.string_attr("stack-protector-buffer-size").and_then(|text| text.parse().ok()).unwrap_or(8);
        let is_at_risk = |inst: InstId| match self.body[inst].op {
            Op::Alloca { allocated, count, .. } => {
                self.module.constant(count) != Some(&Constant::Int(1))
                    || !self.body.insts_of(BlockId::ENTRY).contains(inst)
                    || self.holds_buffer(allocated, (!is_strong).then_some(threshold))
            }
            _ => is_strong && self.takes_address_of_local(inst),
        };
        self.has_attr(Attr::SspReq) || self.body.insts().any(is_at_risk)
    }

    /// Whether `ty` has an array in it: any array, or one of at least `characters` bytes.
    fn holds_buffer(&self, ty: TypeId, characters: Option<u64>) -> bool {
        match self.module[ty] {
            Type::Array { len, element } => {
                characters.is_none_or(|least| element == TypeId::I8 && len >= least)
                    || self.holds_buffer(element, characters)
            }
            Type::Struct(ref members) => members.fields.iter().any(|&member| self.holds_buffer(member, characters)),
            _ => false,
        }
    }

    fn takes_address_of_local(&self, inst: InstId) -> bool {
        let is_local = |value: Value| match value.kind() {
            Operand::Inst(source) => matches!(self.body[source].op, Op::Alloca { .. }),
            _ => false,
        };
        match self.body[inst].op {
            Op::Load { .. } => false,
            Op::Store { value, .. } => is_local(value),
            _ if self.is_annotation(inst) => false,
            _ => {
                let mut takes = false;
                self.body.for_each_operand(inst, |value| takes |= is_local(value));
                takes
            }
        }
    }
}
