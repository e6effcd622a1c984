//! Decides what a frame saves and where each slot lies.

use attributor_ir::IdVec;

use super::thumb1;
use crate::Error;
use crate::flow::Cfg;
use crate::mir::{
    Address, Class, DoubleRun, FrameKind, FrameRegisters, Function, Inst, Op, Reg, RegSet, SiteKind, SlotId, SlotKind,
};
use crate::target::{Fpu, Isa, Target};
use crate::tuning::Tuning;

const LARGEST_FRAME: u64 = 0x7000_0000;
/// The return address, and the registers that a caller may have for its frame pointer.
const FOR_A_BACKTRACE: RegSet = RegSet::of(&[Reg::LR, Reg::core(7), Reg::core(11)]);

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub kind: FrameKind,
    /// How many of r0-r3 are stored below the stack arguments.
    pub stored_arguments: u32,
    /// The core registers that are pushed and popped.
    pub saved: RegSet,
    /// Those of them that are pushed after the rest.
    pub(super) apart: RegSet,
    /// The registers that must be restored, as against those that are saved only as padding.
    pub promised: RegSet,
    /// Those that are pushed with them only to make room, and popped without meaning.
    pub fillers: RegSet,
    pub saved_floats: Option<DoubleRun>,
    /// Whether FPSCR is saved.
    pub saves_float_status: bool,
    /// Whether d16-d31 are saved.
    pub saves_upper_doubles: bool,
    pub registers: FrameRegisters,
    /// The bytes below all saved registers.
    pub locals_size: u32,
    pub has_frame_pointer: bool,
    pub is_dynamic: bool,
    /// The alignment to which sp is rounded down.
    pub realignment: Option<u32>,
    /// Whether a branch within the function may need `bl`, so that lr is saved on every path.
    pub branches_far: bool,
    /// Whether the locals are found from the base pointer.
    pub(super) has_base_pointer: bool,
    /// From the bottom of the fixed frame.
    offsets: IdVec<SlotId, u32>,
    /// The locals and spills that have room, in order. The others are never used.
    pub placed: Vec<SlotId>,
}

fn realignment(function: &Function) -> Option<u32> {
    let largest = function.slots.values().iter().map(|slot| slot.align).max().filter(|&align| align > 8);
    largest.max(function.needs.forced_alignment).filter(|_| function.needs.kind != FrameKind::Naked)
}

/// The registers that the frame keeps for itself.
pub fn reserved_registers(function: &Function) -> RegSet {
    let FrameRegisters { frame_pointer, base_pointer } = function.needs.frame_registers;
    match (function.needs.dynamic_stack, realignment(function).is_some()) {
        _ if function.needs.kind == FrameKind::Naked => RegSet::EMPTY,
        // Thumb-1 has no negative offsets with which to reach the locals from the frame pointer.
        (true, is_realigned) if is_realigned || function.isa.is_thumb1() => RegSet::of(&[frame_pointer, base_pointer]),
        (false, false) if !function.needs.frame_record => RegSet::EMPTY,
        _ => frame_pointer.units(),
    }
}

/// The slot that `inst` refers to.
pub fn slot_of(inst: &Inst) -> Option<SlotId> {
    match inst.op {
        Op::Load { address: Address::Slot { slot, .. }, .. }
        | Op::Store { address: Address::Slot { slot, .. }, .. }
        | Op::SlotAddress { slot, .. } => Some(slot),
        _ => None,
    }
}

/// What a function's code does that its frame depends on.
#[derive(Default)]
struct Demands {
    read: RegSet,
    written: RegSet,
    /// The registers that carry something out of the function.
    leaving: RegSet,
    /// Whether something needs sp aligned to eight bytes.
    calls: bool,
    leaves: bool,
    has_tail_call: bool,
    /// What the accesses to each slot cost.
    heat: IdVec<SlotId, f32>,
}

impl Demands {
    fn of(function: &Function, cfg: &Cfg) -> Demands {
        let mut demands = Demands { heat: IdVec::filled(0.0, function.slots.len()), ..Demands::default() };
        for block in cfg.order.iter().map(|&label| &function.blocks[label]) {
            for inst in &block.insts {
                if let Some(slot) = slot_of(inst) {
                    demands.heat[slot] += function.cost_at(block.frequency);
                }
                match function.site_of(inst) {
                    Some(site) if site.kind == SiteKind::Entry => {}
                    Some(site) if site.leaves_function() => {
                        demands.leaves = true;
                        demands.has_tail_call |= site.call().is_some();
                        demands.leaving |= site.input_regs();
                    }
                    site => {
                        let effects = function.effects(inst);
                        demands.read |= effects.reads;
                        demands.written |= effects.writes;
                        demands.calls |=
                            site.is_some_and(|site| site.call().is_some() || site.clobbers.contains(Reg::LR));
                    }
                }
            }
        }
        demands
    }
}

impl Frame {
    /// `scratch` is written by offset legalisation.
    /// If the function cannot be unwound through and never returns, it saves only what a backtrace needs.
    pub fn of(
        function: &Function,
        cfg: &Cfg,
        target: &Target,
        scratch: RegSet,
        may_unwind: bool,
    ) -> Result<Frame, Error> {
        let (needs, demands) = (&function.needs, Demands::of(function, cfg));
        let reserved = reserved_registers(function);
        let mut frame = Frame {
            kind: needs.kind,
            stored_arguments: needs.stored_arguments,
            has_frame_pointer: !reserved.is_empty(),
            has_base_pointer: reserved.len() == 2,
            branches_far: function.isa == Isa::V6M && thumb1::may_branch_far(function, cfg),
            registers: needs.frame_registers,
            is_dynamic: needs.dynamic_stack,
            realignment: realignment(function),
            ..Frame::default()
        };
        let (size, align) = frame.place_slots(function, &demands.heat)?;
        if needs.kind == FrameKind::Naked {
            return if size > 0 { Err(Error::new("a naked function cannot have a frame")) } else { Ok(frame) };
        }
        if demands.written.intersects(reserved) {
            return Err(Error::new(format!("inline assembly overwrites {reserved}, which the frame needs")));
        }
        if function.sites.values().iter().any(|site| (site.input_regs() | site.output_regs()).intersects(scratch)) {
            return Err(Error::new(format!(
                "inline assembly has an operand in {scratch}, which this large frame needs"
            )));
        }
        if frame.branches_far && thumb1::carries_link(function, cfg) {
            return Err(Error::new("inline assembly has an operand in lr, which this long function needs"));
        }
        let must_keep = match needs.kind {
            FrameKind::Exception { .. } => RegSet::of_target(target) - Reg::SP.units(),
            _ if !demands.leaves && !may_unwind && !frame.has_frame_pointer => FOR_A_BACKTRACE,
            _ => RegSet::CALLEE_SAVED | Reg::LR.units() | needs.preserved,
        };
        // A callee's mask may yet grow, so a caller saves what it preserves whether or not that is written so far.
        let at_risk = if demands.calls { needs.preserved } else { RegSet::EMPTY };
        let link = if frame.branches_far { Reg::LR.units() } else { RegSet::EMPTY };
        let saved = (demands.written | reserved | scratch | at_risk | link) & must_keep;
        frame.saved = saved & RegSet::CORE;
        frame.saved_floats = covering_run(saved & RegSet::VFP);
        if matches!(needs.kind, FrameKind::Exception { .. }) && target.fpu != Fpu::None {
            // No mask speaks of these, so any callee may change them.
            let is_out_of_sight = demands.calls || needs.changes_fpu_state;
            frame.saves_upper_doubles = is_out_of_sight && target.richest.has_upper_doubles;
            frame.saves_float_status = is_out_of_sight || (demands.read | demands.written).intersects(RegSet::VFP);
        }
        if function.isa.is_thumb1() && frame.needs_temporary(size, demands.has_tail_call) {
            frame.saved |= frame.temporary().units();
        }
        frame.apart = frame.saved.regs(Class::Core).filter(|&reg| frame.is_pushed_apart(reg, function.isa)).collect();
        // With lr among them, the pop is the return.
        if !frame.saved.is_empty() {
            frame.saved |= Reg::LR.units();
        }
        (frame.promised, frame.locals_size) = (frame.restored(), size);
        frame.pad(function.tuning(), if demands.calls || frame.is_dynamic { 8 } else { align.min(8) }, &demands);
        Ok(frame)
    }

    /// Returns the slots' total size and their largest alignment.
    fn place_slots(&mut self, function: &Function, heat: &IdVec<SlotId, f32>) -> Result<(u32, u32), Error> {
        let slots = &function.slots;
        let is_used =
            |slot: SlotId| heat[slot] > 0.0 || (function.is_unoptimised && slots[slot].kind != SlotKind::Spill);
        let is_placed =
            |&slot: &SlotId| is_used(slot) && !matches!(slots[slot].kind, SlotKind::Incoming | SlotKind::Outgoing);
        let mut order: Vec<SlotId> = slots.ids().filter(is_placed).collect();
        self.placed = order.clone();
        let density = |slot: SlotId| heat[slot] / slots[slot].size as f32;
        let height = |slot: SlotId| match slots[slot].kind {
            SlotKind::Guarded(risk) => (false, Some(risk)),
            kind => (kind == SlotKind::Canary, None),
        };
        order.sort_by(|&a, &b| height(a).cmp(&height(b)).then(density(b).total_cmp(&density(a))));
        self.offsets = IdVec::filled(0, slots.len());
        let (mut end, mut align) = (u64::from(slots[SlotId::OUTGOING].size), 4);
        for slot in order {
            // Thumb's short forms count in words.
            let start = end.next_multiple_of(slots[slot].align.max(4).into());
            self.offsets[slot] = start as u32;
            (end, align) = (start + u64::from(slots[slot].size), align.max(slots[slot].align));
        }
        if end > LARGEST_FRAME {
            return Err(Error::new("the stack frame does not fit the address space"));
        }
        Ok((end.next_multiple_of(4) as u32, align))
    }

    /// Rounds the frame up to `align`, and lets the push make the room where it can.
    fn pad(&mut self, tuning: &Tuning, align: u32, demands: &Demands) {
        let has_slots = self.locals_size > 0;
        self.locals_size += self.size().next_multiple_of(align) - self.size();
        if self.locals_size == 0 || self.saved.is_empty() || self.has_frame_pointer || self.kind != FrameKind::Ordinary
        {
            return;
        }
        let is_spare = |reg: &Reg| !(self.saved | demands.leaving).overlaps(*reg);
        if !has_slots {
            // A register that is pushed as padding is preserved for free.
            if let Some(extra) = [3, 4, 5, 6, 7, 2, 1].map(Reg::core).into_iter().find(is_spare) {
                (self.saved, self.locals_size) = (self.saved | extra.units(), 0);
            }
        } else if tuning.pushes_fillers && self.saved_floats.is_none() {
            let lowest_saved = self.saved.regs(Class::Core).next().map_or(0, Reg::number);
            let below = (0..lowest_saved.min(4)).rev().map(Reg::core).filter(is_spare);
            let fillers: RegSet =
                below.filter(|&reg| demands.written.contains(reg)).take(self.locals_size as usize / 4).collect();
            if 4 * fillers.len() == self.locals_size {
                (self.fillers, self.locals_size) = (fillers, 0);
            }
        }
    }

    /// The bytes from sp on entry down to sp after the prologue, before any realignment.
    pub fn size(&self) -> u32 {
        4 * (self.stored_arguments + (self.saved | self.fillers).len()) + self.floats_size() + self.locals_size
    }

    /// The runs of VFP registers that are saved, in the order of their pushes.
    pub fn float_runs(&self) -> impl DoubleEndedIterator<Item = DoubleRun> {
        self.saves_upper_doubles.then_some(DoubleRun::UPPER).into_iter().chain(self.saved_floats)
    }

    fn floats_size(&self) -> u32 {
        4 * u32::from(self.saves_float_status) + self.float_runs().map(|run| 8 * u32::from(run.count)).sum::<u32>()
    }

    /// Whether one push would put `reg` between the frame pointer and lr, or cannot name it.
    fn is_pushed_apart(&self, reg: Reg, isa: Isa) -> bool {
        reg != Reg::LR
            && ((self.has_frame_pointer && reg > self.registers.frame_pointer) || !RegSet::general(isa).contains(reg))
    }

    /// The bytes of saved state below the frame record, which holds the frame pointer and lr.
    pub fn below_frame_record(&self) -> u32 {
        self.floats_size() + 4 * self.saved.len().saturating_sub(2)
    }

    /// All registers that the epilogue restores.
    pub fn restored(&self) -> RegSet {
        self.saved | self.saved_floats.map_or(RegSet::EMPTY, DoubleRun::units)
    }

    /// The register and offset by which the body finds `slot`.
    pub fn locate(&self, slot: SlotId) -> (Reg, i32) {
        let frame_pointer = self.locals_size + self.below_frame_record();
        let from_bottom = if slot == SlotId::INCOMING { self.size() } else { self.offsets[slot] };
        let from_frame_pointer = (self.registers.frame_pointer, from_bottom.wrapping_sub(frame_pointer).cast_signed());
        match (slot, self.is_dynamic, self.realignment.is_some()) {
            (SlotId::OUTGOING, ..) | (_, false, false) => (Reg::SP, from_bottom.cast_signed()),
            (SlotId::INCOMING, ..) => from_frame_pointer,
            (_, true, _) if self.has_base_pointer => (self.registers.base_pointer, from_bottom.cast_signed()),
            (_, true, _) => from_frame_pointer,
            (_, false, true) => (Reg::SP, from_bottom.cast_signed()),
        }
    }
}

fn covering_run(units: RegSet) -> Option<DoubleRun> {
    let mut doubles = units.regs(Class::Single).map(|single| (single.number() / 2) as u8);
    let first = doubles.next()?;
    Some(DoubleRun { first, count: doubles.last().unwrap_or(first) - first + 1 })
}
