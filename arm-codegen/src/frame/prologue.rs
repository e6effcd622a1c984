//! The instructions that set a frame up and take it down. Once lr is saved, it is free to use in both.

use super::layout::Frame;
use super::offsets::add_constant;
use crate::mir::{DoubleRun, FrameKind, FrameStep, Inst, Op, Reg, RegSet, Site, SiteKind};
use crate::target::Isa;

impl Frame {
    pub(super) fn prologue(&self, isa: Isa) -> (Vec<Inst>, Vec<FrameStep>) {
        let (mut code, mut steps) = (Vec::new(), Vec::new());
        if self.stored_arguments > 0 {
            code.push(Op::Push((4 - self.stored_arguments..4).map(Reg::core).collect::<RegSet>().core_list()).into());
            steps.push(FrameStep::Pad(4 * self.stored_arguments));
        }
        if !self.saved.is_empty() {
            let pushed = (self.saved | self.fillers) - self.saved_apart();
            code.push(Op::Push(pushed.core_list()).into());
            // The unwinder has its own use for r0-r3.
            let skipped = pushed & RegSet::of(&[Reg::R0, Reg::R1, Reg::R2, Reg::R3]);
            steps.push(FrameStep::Save((pushed - skipped).core_list()));
            steps.extend((!skipped.is_empty()).then_some(FrameStep::Pad(4 * skipped.len())));
        }
        if !self.saved_apart().is_empty() {
            code.push(Op::Push(self.saved_apart().core_list()).into());
            steps.push(FrameStep::Save(self.saved_apart().core_list()));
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
        add_constant(isa, Reg::SP, Reg::SP, -self.locals_size.cast_signed(), &mut code);
        if let Some(align) = self.realignment {
            let round = Op::BitClear { dst: Reg::LR, base: Reg::LR, lsb: 0, width: align.max(8).ilog2() as u8 };
            code.extend([Op::copy(Reg::LR, Reg::SP), round, Op::copy(Reg::SP, Reg::LR)].map(Inst::from));
            code.extend(self.is_dynamic.then(|| Inst::from(Op::copy(self.registers.base_pointer, Reg::SP))));
        }
        (code, steps)
    }

    /// What goes before `exit`, a return or a tail call.
    pub(super) fn epilogue(&self, isa: Isa, exit: &Site) -> Vec<Inst> {
        let mut code = Vec::new();
        if self.is_dynamic || self.realignment.is_some() {
            // Thumb cannot compute into sp from another register.
            let distance = self.below_frame_record().cast_signed();
            add_constant(isa, Reg::LR, self.registers.frame_pointer, -distance, &mut code);
            code.push(Op::copy(Reg::SP, Reg::LR).into());
        } else {
            add_constant(isa, Reg::SP, Reg::SP, self.locals_size.cast_signed(), &mut code);
        }
        code.extend(self.float_runs().rev().map(|run| Inst::from(Op::FloatPop(run))));
        if self.saves_float_status {
            code.extend([Op::Pop(Reg::LR.units().core_list()), Op::WriteFloatStatus { src: Reg::LR }].map(Inst::from));
        }
        if !self.saved_apart().is_empty() {
            code.push(Op::Pop(self.saved_apart().core_list()).into());
        }
        if !self.saved.is_empty() {
            let pop_returns =
                exit.kind == SiteKind::Return && self.stored_arguments == 0 && self.kind == FrameKind::Ordinary;
            let link = if pop_returns { Reg::PC } else { Reg::LR };
            let popped = (self.saved | self.fillers) - self.saved_apart() - Reg::LR.units();
            code.push(Op::Pop((popped | link.units()).core_list()).into());
        }
        add_constant(isa, Reg::SP, Reg::SP, 4 * self.stored_arguments.cast_signed(), &mut code);
        code
    }
}
