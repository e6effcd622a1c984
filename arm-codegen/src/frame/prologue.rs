//! The instructions that set a frame up and take it down. Once lr is saved, it is free to use in both; Thumb-1
//! saves a low register for that purpose.

use super::layout::Frame;
use super::offsets::add_constant;
use super::thumb1::LONGEST_STEPS;
use crate::mir::{
    Access, Address, AluOp, Class, DoubleRun, FrameKind, FrameStep, Inst, Op, Operand, Reg, RegSet, Shift, Site,
    SiteKind, Width,
};
use crate::target::Isa;

impl Frame {
    pub(super) fn prologue(&self, isa: Isa) -> (Vec<Inst>, Vec<FrameStep>) {
        let (mut code, mut steps) = (Vec::new(), Vec::new());
        if self.stored_arguments > 0 {
            code.push(Op::Push((4 - self.stored_arguments..4).map(Reg::core).collect::<RegSet>().core_list()).into());
            steps.push(FrameStep::Pad(4 * self.stored_arguments));
        }
        if !self.saved.is_empty() {
            let pushed = (self.saved | self.fillers) - self.apart;
            code.push(Op::Push(pushed.core_list()).into());
            // The unwinder has its own use for r0-r3.
            let skipped = pushed & RegSet::of(&[Reg::R0, Reg::R1, Reg::R2, Reg::R3]);
            steps.push(FrameStep::Save((pushed - skipped).core_list()));
            steps.extend((!skipped.is_empty()).then_some(FrameStep::Pad(4 * skipped.len())));
        }
        for (regs, through) in self.later_pushes(isa) {
            code.extend(through.map(|(temporary, reg)| Inst::from(Op::copy(temporary, reg))));
            code.push(Op::Push(through.map_or(regs, |(temporary, _)| temporary.units()).core_list()).into());
            steps.push(FrameStep::Save(regs.core_list()));
        }
        if self.saves_float_status {
            code.extend([Op::ReadFloatStatus { dst: Reg::LR }, Op::Push(Reg::LR.units().core_list())].map(Inst::from));
            steps.push(FrameStep::Pad(4));
        }
        for run in self.float_runs() {
            code.push(Op::FloatPush(run).into());
            steps.push(if run == DoubleRun::UPPER { FrameStep::Pad(8 * 16) } else { FrameStep::SaveFloats(run) });
        }
        if self.has_frame_pointer {
            let (reg, offset) = (self.registers.frame_pointer, self.below_frame_record());
            add_constant(isa, reg, Reg::SP, offset.cast_signed(), &mut code);
            steps.push(FrameStep::SetFramePointer { reg, offset });
        } else if self.locals_size > 0 {
            steps.push(FrameStep::Pad(self.locals_size));
        }
        self.move_stack(isa, -self.locals_size.cast_signed(), &mut code);
        if let Some(align) = self.realignment {
            let (free, width) = (self.free_register(isa), align.max(8).ilog2() as u8);
            code.push(Op::copy(free, Reg::SP).into());
            if isa.is_thumb1() {
                code.extend(
                    [Shift::Lsr, Shift::Lsl]
                        .map(|shift| Inst::from(Op::Mov { dst: free, src: Operand::Shifted(free, shift, width) })),
                );
            } else {
                code.push(Op::BitClear { dst: free, base: free, lsb: 0, width }.into());
            }
            code.push(Op::copy(Reg::SP, free).into());
        }
        code.extend(self.has_base_pointer.then(|| Inst::from(Op::copy(self.registers.base_pointer, Reg::SP))));
        (code, steps)
    }

    /// What goes before `exit`, a return or a tail call.
    pub(super) fn epilogue(&self, isa: Isa, exit: &Site) -> Vec<Inst> {
        let mut code = Vec::new();
        if self.is_dynamic || self.realignment.is_some() {
            // Thumb cannot compute into sp from another register.
            let distance = self.below_frame_record().cast_signed();
            add_constant(isa, self.free_register(isa), self.registers.frame_pointer, -distance, &mut code);
            code.push(Op::copy(Reg::SP, self.free_register(isa)).into());
        } else {
            self.move_stack(isa, self.locals_size.cast_signed(), &mut code);
        }
        code.extend(self.float_runs().rev().map(|run| Inst::from(Op::FloatPop(run))));
        if self.saves_float_status {
            code.extend([Op::Pop(Reg::LR.units().core_list()), Op::WriteFloatStatus { src: Reg::LR }].map(Inst::from));
        }
        for (regs, through) in self.later_pushes(isa).into_iter().rev() {
            code.push(Op::Pop(through.map_or(regs, |(temporary, _)| temporary.units()).core_list()).into());
            code.extend(through.map(|(temporary, reg)| Inst::from(Op::copy(reg, temporary))));
        }
        let mut left = 4 * self.stored_arguments.cast_signed();
        if !self.saved.is_empty() {
            let pop_returns =
                exit.kind == SiteKind::Return && self.stored_arguments == 0 && self.kind == FrameKind::Ordinary;
            let link = if pop_returns { Reg::PC } else { Reg::LR };
            let popped = (self.saved | self.fillers) - self.apart - Reg::LR.units();
            if let Some(dst) = popped.regs(Class::Core).last().filter(|_| isa.is_thumb1() && !pop_returns) {
                // No `pop` writes lr there, so it comes through a register that is about to be restored.
                let address = Address::Offset { base: Reg::SP, offset: 4 * popped.len().cast_signed() };
                let load = Op::Load { width: Width::Word, dst, address, access: Access::Exact };
                code.extend([load, Op::copy(Reg::LR, dst), Op::Pop(popped.core_list())].map(Inst::from));
                left += 4;
            } else {
                code.push(Op::Pop((popped | link.units()).core_list()).into());
            }
        }
        add_constant(isa, Reg::SP, Reg::SP, left, &mut code);
        code
    }

    fn free_register(&self, isa: Isa) -> Reg {
        if isa.is_thumb1() { self.temporary() } else { Reg::LR }
    }

    /// What each push after the first saves. One that cannot name its register has a temporary, and that register.
    fn later_pushes(&self, isa: Isa) -> Vec<(RegSet, Option<(Reg, Reg)>)> {
        let named = self.apart & RegSet::general(isa);
        let others = (self.apart - named).regs(Class::Core).map(|reg| (reg.units(), Some((self.temporary(), reg))));
        (!named.is_empty()).then_some((named, None)).into_iter().chain(others).collect()
    }

    fn move_stack(&self, isa: Isa, amount: i32, code: &mut Vec<Inst>) {
        if isa.is_thumb1() && amount.unsigned_abs() > LONGEST_STEPS {
            let (dst, value) = (self.temporary(), amount.cast_unsigned());
            let add = Op::Alu { op: AluOp::Add, dst: Reg::SP, lhs: Reg::SP, rhs: Operand::Reg(dst) };
            return code.extend([Op::Const { dst, value }, add].map(Inst::from));
        }
        add_constant(isa, Reg::SP, Reg::SP, amount, code);
    }
}
