//! The instructions that set a frame up and take it down. Once lr is saved, it is free to use in both.

use super::layout::{BASE_POINTER, Frame};
use super::offsets::add_constant;
use crate::mir::{FrameKind, FrameStep, Inst, Op, Reg, RegSet, Site, SiteKind};
use crate::target::Isa;

impl Frame {
    pub(super) fn prologue(&self, isa: Isa) -> (Vec<Inst>, Vec<FrameStep>) {
        let (mut code, mut steps) = (Vec::new(), Vec::new());
        if self.stored_arguments > 0 {
            code.push(Op::Push((4 - self.stored_arguments..4).map(Reg::core).collect::<RegSet>().core_list()).into());
            steps.push(FrameStep::Pad(4 * self.stored_arguments));
        }
        if !self.saved.is_empty() {
            let pushed = self.saved | self.fillers;
            code.push(Op::Push(pushed.core_list()).into());
            // The unwinder has its own use for r0-r3.
            let skipped = pushed & RegSet::of(&[Reg::R0, Reg::R1, Reg::R2, Reg::R3]);
            steps.push(FrameStep::Save((pushed - skipped).core_list()));
            steps.extend((!skipped.is_empty()).then_some(FrameStep::Pad(4 * skipped.len())));
        }
        if let Some(run) = self.saved_floats {
            code.push(Op::FloatPush(run).into());
            steps.push(FrameStep::SaveFloats(run));
        }
        if self.has_frame_pointer {
            let offset = self.floats_size() + self.below_frame_pointer();
            add_constant(isa, Reg::FP, Reg::SP, offset.cast_signed(), &mut code);
            steps.push(FrameStep::SetFramePointer { offset });
        } else if self.locals_size > 0 {
            steps.push(FrameStep::Pad(self.locals_size));
        }
        add_constant(isa, Reg::SP, Reg::SP, -self.locals_size.cast_signed(), &mut code);
        if let Some(align) = self.realignment {
            let round = Op::BitClear { dst: Reg::LR, base: Reg::LR, lsb: 0, width: align.max(8).ilog2() as u8 };
            code.extend([Op::copy(Reg::LR, Reg::SP), round, Op::copy(Reg::SP, Reg::LR)].map(Inst::from));
            code.extend(self.is_dynamic.then(|| Inst::from(Op::copy(BASE_POINTER, Reg::SP))));
        }
        (code, steps)
    }

    /// What goes before `exit`, a return or a tail call.
    pub(super) fn epilogue(&self, isa: Isa, exit: &Site) -> Vec<Inst> {
        let mut code = Vec::new();
        if self.is_dynamic || self.realignment.is_some() {
            // Thumb cannot compute into sp from another register.
            let distance = self.floats_size() + self.below_frame_pointer();
            add_constant(isa, Reg::LR, Reg::FP, -distance.cast_signed(), &mut code);
            code.push(Op::copy(Reg::SP, Reg::LR).into());
        } else {
            add_constant(isa, Reg::SP, Reg::SP, self.locals_size.cast_signed(), &mut code);
        }
        code.extend(self.saved_floats.map(|run| Inst::from(Op::FloatPop(run))));
        if !self.saved.is_empty() {
            let pop_returns =
                exit.kind == SiteKind::Return && self.stored_arguments == 0 && self.kind == FrameKind::Ordinary;
            let link = if pop_returns { Reg::PC } else { Reg::LR };
            code.push(Op::Pop((((self.saved | self.fillers) - Reg::LR.units()) | link.units()).core_list()).into());
        }
        add_constant(isa, Reg::SP, Reg::SP, 4 * self.stored_arguments.cast_signed(), &mut code);
        code
    }
}
