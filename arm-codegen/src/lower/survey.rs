//! What lowering needs to know about a whole body before it starts.

use attributor_ir::{
    BlockId, Body, Constant, GlobalId, IdVec, InstId, Intrinsic, Module, Op, Operand, TailKind, Value,
};

use super::constraint;
use super::promote::PreferredExtensions;
use crate::build::Sign;
use crate::flow::Groups;
use crate::mir::RegSet;

/// How an instruction's result is used.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub is_single: bool,
    /// Whether only `getelementptr` reads it.
    pub is_index: bool,
    /// The extension that most users of a narrow integer need, if any does.
    pub extension: Option<Sign>,
}

/// What a phi receives along the edges from some block.
#[derive(Clone, Copy)]
pub struct PhiInput {
    pub target: BlockId,
    pub phi: InstId,
    pub value: Value,
}

pub struct Survey {
    /// Counts stop at 255.
    pub use_counts: IdVec<InstId, u8>,
    has_other_use: IdVec<InstId, bool>,
    pub extensions: PreferredExtensions,
    /// By source block, in the order of the phis.
    phi_inputs: Groups<BlockId, PhiInput>,
    pub has_required_tail_call: bool,
    pub starts_variadic_list: bool,
    pub computed_jumps: usize,
    /// The registers that inline assembly takes by name.
    pub named_registers: RegSet,
}

impl Survey {
    pub fn of(module: &Module, function: GlobalId, body: &Body) -> Survey {
        let mut use_counts = IdVec::<InstId, u8>::filled(0, body.insts().len());
        let mut has_other_use = IdVec::<InstId, bool>::filled(false, body.insts().len());
        let (mut inputs, mut has_required_tail_call, mut computed_jumps) = (Vec::new(), false, 0);
        let (mut starts_variadic_list, mut named_registers) = (false, RegSet::EMPTY);
        for target in body.blocks() {
            for inst in body.insts_of(target) {
                body.for_each_operand(inst, |value| {
                    if let Operand::Inst(used) = value.kind() {
                        use_counts[used] = use_counts[used].saturating_add(1);
                        has_other_use[used] |= !matches!(body[inst].op, Op::Gep { .. });
                    }
                });
                match body[inst].op {
                    Op::Phi(incomings) => inputs.extend(
                        body[incomings]
                            .iter()
                            .map(|each| (each.block, PhiInput { target, phi: inst, value: each.value })),
                    ),
                    Op::Call(call) | Op::Invoke { call, .. } => {
                        has_required_tail_call |= body[call].tail == TailKind::MustTail;
                        starts_variadic_list |= module.intrinsic(body[call].callee) == Some(Intrinsic::VaStart);
                        if let Some(Constant::Asm(asm)) = module.constant(body[call].callee) {
                            named_registers |= constraint::named_registers(&asm.constraints);
                        }
                    }
                    Op::IndirectBr { .. } => computed_jumps += 1,
                    _ => {}
                }
            }
        }
        let (extensions, phi_inputs) =
            (PreferredExtensions::of(module, function, body), Groups::new(body.blocks().len(), &inputs));
        Survey {
            use_counts,
            has_other_use,
            extensions,
            phi_inputs,
            has_required_tail_call,
            starts_variadic_list,
            computed_jumps,
            named_registers,
        }
    }

    pub fn usage(&self, inst: InstId) -> Usage {
        Usage {
            is_single: self.use_counts[inst] == 1,
            is_index: !self.has_other_use[inst],
            extension: self.extensions.of_inst(inst),
        }
    }

    /// One input for each phi of `to`.
    pub fn phi_inputs(&self, from: BlockId, to: BlockId) -> impl Iterator<Item = PhiInput> {
        let all = &self.phi_inputs[from];
        let own = &all[all.partition_point(|input| input.target < to)..all.partition_point(|input| input.target <= to)];
        // A phi repeats its input for each edge from one block. Skipping the repeats in one step keeps switches linear.
        let skip_repeats =
            |rest: &&[PhiInput]| rest.first().map(|first| rest.partition_point(|next| next.phi == first.phi));
        std::iter::successors(Some(own), move |rest| Some(&rest[skip_repeats(rest)?..]))
            .filter_map(|rest| rest.first().copied())
    }
}
