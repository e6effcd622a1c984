//! What outlining must know of each instruction: whether it may move, what it takes up, and what is live before it.

use attributor_ir::{GlobalId, Id, IdVec, Linkage};
use rustc_hash::FxHashMap;

use crate::encode::Weight;
use crate::mir::{Callee, Cond, Contract, Inst, Label, Listing, Op, Reg, RegSet, Symbol, SystemOp, Tag};
use crate::plan::Plan;
use crate::target::Isa;

/// What a branch to a fragment can change: lr, and r12 and the flags if the linker adds a veneer.
pub const WATCHED: RegSet = RegSet::of(&[Reg::LR, Reg::IP]).with_flags();

/// Liveness settles in a round or two more than loops are deep. After this many, everything counts as live.
const MOST_ROUNDS: usize = 16;

/// Guesses multiply in nested loops, and one wild guess must not make all the rest of its function look cold.
const HIGHEST_FREQUENCY: f32 = 256.0;

/// The place that an instruction can have in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Stays,
    Plain,
    Calls,
    /// A return or a tail call.
    Leaves,
}

#[derive(Clone, Copy)]
pub struct Line {
    /// Two that encode alike are equal.
    pub inst: Inst,
    pub contract: Option<Contract>,
    /// The tag of the last instruction that it stands for.
    pub last: Tag,
    pub role: Role,
    /// Whether it moves sp or has a use for lr, so that lr does not lead back from a fragment that holds it.
    pub needs_frame: bool,
    pub bytes: u8,
    /// The bytes of its literal, if it has one.
    pub literal_bytes: u8,
    /// Its share of those, among the lines of its function.
    pub literal_share: f32,
    /// Its share of the instructions that its function runs, if it is in a loop.
    pub heat: f32,
    /// Those of [`WATCHED`] that are live before it.
    pub live: RegSet,
    /// What any branch from here to a fragment changes.
    pub branch_clobbers: RegSet,
    /// A function that it came from.
    pub function: GlobalId,
    /// Whether such a function has unwind tables.
    pub is_unwound: bool,
}

impl Line {
    /// Another instruction in the same place.
    pub fn with(self, inst: Inst, role: Role, contract: Option<Contract>, bytes: u8) -> Line {
        Line { inst, role, contract, bytes, literal_bytes: 0, literal_share: 0.0, ..self }
    }

    /// The line that stands for two equal ones.
    pub fn merge(self, other: Line) -> Line {
        Line {
            literal_share: self.literal_bytes.into(),
            heat: self.heat + other.heat,
            live: self.live | other.live,
            is_unwound: self.is_unwound || other.is_unwound,
            ..self
        }
    }
}

pub fn of(plan: &Plan, listing: &Listing, masks: &IdVec<GlobalId, RegSet>) -> Vec<Line> {
    let is_far = plan.sections.of_fragments(listing.function).is_none();
    let branch_clobbers = if is_far { WATCHED - Reg::LR.units() } else { RegSet::EMPTY };
    let (mut frequency, mut literal_users) = (1.0, FxHashMap::<Op, f32>::default());
    let mut line_of = |(position, &inst): (usize, &Inst)| {
        if let Op::Label(label) = inst.op {
            frequency = listing.frequencies.values().get(label.index()).copied().unwrap_or(frequency);
        }
        let (contract, Weight { inst, bytes, literal_bytes }) =
            (listing.contract_at(position), Weight::of(inst, listing.isa));
        if literal_bytes > 0 {
            *literal_users.entry(inst.op.with_result(Reg::R0)).or_default() += 1.0;
        }
        let (role, effects) = (role_of(plan, listing, inst, contract, is_far), inst.effects());
        let uses_link = (effects.reads | effects.writes).contains(Reg::LR) && role != Role::Leaves;
        Line {
            inst,
            last: inst.tag,
            contract,
            role,
            needs_frame: role == Role::Calls || uses_link || effects.writes.contains(Reg::SP),
            bytes,
            literal_bytes,
            literal_share: 0.0,
            heat: frequency.min(HIGHEST_FREQUENCY),
            live: WATCHED,
            branch_clobbers,
            function: listing.function,
            is_unwound: listing.unwind.is_some(),
        }
    };
    let mut lines: Vec<Line> = listing.code.iter().enumerate().map(&mut line_of).collect();
    let steps: f32 = lines.iter().filter(|line| line.bytes > 0).map(|line| line.heat).sum();
    lines.iter_mut().for_each(|line| line.heat = (line.heat - 1.0).max(0.0) / steps.max(1.0));
    for line in lines.iter_mut().filter(|line| line.literal_bytes > 0) {
        line.literal_share = f32::from(line.literal_bytes) / literal_users[&line.inst.op.with_result(Reg::R0)];
    }
    // Callers count on r12 unless it is in the mask.
    find_live(listing, &mut lines, Reg::IP.units() - masks[listing.function]);
    lines
}

fn role_of(plan: &Plan, listing: &Listing, inst: Inst, contract: Option<Contract>, is_far: bool) -> Role {
    // Only its own function can name a block, and only its own group a local symbol in a comdat.
    let is_visible = |symbol| match symbol {
        Symbol::Global(global) => !plan.module[global].linkage.is_local() || plan.module[global].comdat.is_none(),
        _ => !matches!(symbol, Symbol::Block(..)),
    };
    // A linker turns a branch to a missing function into a `nop`, and r12 survives only a branch that we resolve.
    let is_reachable = |symbol| match symbol {
        Symbol::Global(callee) if plan.module[callee].linkage == Linkage::ExternWeak => false,
        Symbol::Global(callee) if is_far && plan.sections.resolves_branch(listing.function, callee) => false,
        _ => is_visible(symbol),
    };
    let role = match inst.op {
        Op::Label(_) | Op::Goto(_) | Op::GotoIfZero { .. } | Op::TableJump { .. } | Op::Unreachable => Role::Stays,
        Op::Asm(_) | Op::ExceptionReturn { .. } | Op::LoadExclusive { .. } | Op::StoreExclusive { .. } => Role::Stays,
        Op::System(SystemOp::Trap | SystemOp::Breakpoint) => Role::Stays,
        Op::Address { symbol, .. } if !is_visible(symbol) => Role::Stays,
        Op::Call { callee: Callee::Direct(symbol), .. } | Op::TailCall(symbol) if !is_reachable(symbol) => Role::Stays,
        Op::JumpTo(_) if contract.is_none() => Role::Stays,
        Op::TailCall(_) if listing.isa == Isa::V6M => Role::Stays,
        Op::Call { .. } => Role::Calls,
        Op::JumpTo(_) | Op::TailCall(_) => Role::Leaves,
        Op::Pop(regs) if regs.units().contains(Reg::PC) => Role::Leaves,
        _ => return Role::Plain,
    };
    if inst.cond == Cond::Always { role } else { Role::Stays }
}

/// A landing pad expects nothing of the watched registers, so the way there does not count.
fn find_live(listing: &Listing, lines: &mut [Line], always: RegSet) {
    let mut at_label = IdVec::<Label, RegSet>::filled(RegSet::EMPTY, listing.label_count);
    for _ in 0..MOST_ROUNDS {
        let (mut live, mut has_changed) = (RegSet::EMPTY, false);
        for line in lines.iter_mut().rev() {
            let Inst { op, cond, .. } = line.inst;
            let any_of =
                |labels: &mut dyn Iterator<Item = Label>| labels.fold(RegSet::EMPTY, |all, to| all | at_label[to]);
            let onward = match op {
                Op::Goto(target) => at_label[target],
                Op::GotoIfZero { target, .. } => at_label[target] | live,
                Op::TableJump { table, .. } => any_of(&mut listing.tables[table].iter().copied()),
                Op::JumpTo(_) if line.contract.is_none() => any_of(&mut listing.address_taken.iter().map(|to| to.1)),
                // It goes through r12.
                Op::TailCall(_) if listing.isa == Isa::V6M => WATCHED,
                Op::JumpTo(_) | Op::TailCall(_) => Reg::LR.units(),
                Op::Pop(regs) if regs.units().contains(Reg::PC) => RegSet::EMPTY,
                Op::Unreachable => RegSet::EMPTY,
                Op::Call { .. } => live - Reg::LR.units(),
                Op::Asm(_) => WATCHED,
                _ => live,
            };
            let skipping = if cond == Cond::Always { RegSet::EMPTY } else { live };
            live = (line.inst.effects().live_before(onward) | skipping | always) & WATCHED;
            line.live = live;
            if let Op::Label(label) = op {
                has_changed |= std::mem::replace(&mut at_label[label], live) != live;
            }
        }
        if !has_changed {
            return;
        }
    }
    lines.iter_mut().for_each(|line| line.live = WATCHED);
}
