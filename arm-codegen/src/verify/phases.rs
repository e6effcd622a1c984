//! Checks that a function has the form that its [`Phase`] promises.

use attributor_ir::{Id, IdVec};

use crate::encode::is_available;
use crate::flow::{Cfg, Dominators};
use crate::mir::{
    Address, Block, CallExit, Cond, Function, Inst, Label, Op, Operand, Origin, Phase, Reg, Role, SiteKind, VReg,
};

type Verdict = Result<(), String>;

fn require(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}

fn in_block(label: Label) -> impl Fn(String) -> String {
    move |fault| format!("in block {}, {fault}", label.index())
}

pub fn check(function: &Function, phase: Phase) -> Verdict {
    let first = function.blocks[Label::ENTRY].insts.first().and_then(|first| function.site_of(first));
    require(first.is_some_and(|site| site.kind == SiteKind::Entry), || "the entry does not come first".into())?;
    let cfg = Cfg::of(function);
    for &label in &cfg.order {
        check_block(function, &function.blocks[label], phase).map_err(in_block(label))?;
    }
    if phase < Phase::Allocated { check_definitions(function, &cfg, phase) } else { Ok(()) }
}

fn check_block(function: &Function, block: &Block, phase: Phase) -> Verdict {
    let Some((last, others)) = block.insts.split_last() else { return Err("there is no instruction".into()) };
    let edges = block.edges.len();
    require(ends_block(function, last, edges) == Some(true), || {
        format!("{:?} cannot end a block of {edges} edges", last.op)
    })?;
    if let Some(early) = others.iter().find(|inst| ends_block(function, inst, edges).is_some()) {
        return Err(format!("{:?} is not at the end", early.op));
    }
    for inst in &block.insts {
        check_operands(function, inst, phase).map_err(|fault| format!("{:?} {fault}", inst.op))?;
    }
    for edge in &block.edges {
        let [args, params] =
            [&edge.args[..], &function.blocks[edge.target].params].map(|regs| regs.iter().map(|reg| reg.class()));
        require(args.eq(params), || format!("the arguments for block {} do not fit", edge.target.index()))?;
    }
    if phase >= Phase::Allocated {
        return require(block.params.is_empty(), || "parameters are left".into());
    }
    let first_with_flags = block.insts.iter().find(|inst| inst.reads_flags() || inst.writes_flags());
    require(!first_with_flags.is_some_and(Inst::reads_flags), || "the flags come from another block".into())
}

/// If `inst` must end its block, whether it can have so many `edges`.
fn ends_block(function: &Function, inst: &Inst, edges: usize) -> Option<bool> {
    match inst.op {
        Op::Jump => Some(edges == 1),
        Op::Branch(_) => Some(edges == 2),
        Op::Unreachable => Some(edges == 0),
        Op::JumpTo(_) => Some(true),
        Op::TableJump { table, .. } => Some(function.tables[table].iter().all(|&entry| (entry as usize) < edges)),
        _ => {
            let site = function.site_of(inst).filter(|_| inst.cond == Cond::Always)?;
            let is_invoke = site.call().is_some_and(|call| matches!(call.exit, CallExit::Invoke { .. }));
            if is_invoke { Some(edges == 2) } else { site.leaves_function().then_some(edges == 0) }
        }
    }
}

fn check_operands(function: &Function, inst: &Inst, phase: Phase) -> Result<(), &'static str> {
    let (isa, frame_pointer) = (function.isa, function.needs.frame_registers.frame_pointer);
    let (mut has_virtual, mut has_allocated) = (false, false);
    inst.op.for_each_reg(|reg, _| {
        has_virtual |= reg.as_virtual().is_some();
        has_allocated |= reg.as_virtual().is_none() && reg != Reg::SP && reg != frame_pointer;
    });
    let (is_encodable, has_slot) = match inst.op {
        Op::Alu { lhs: Reg::SP, .. } if isa.is_thumb1() => (is_available(*inst, isa), false),
        Op::Alu { op, rhs: Operand::Imm(value), .. } => (isa.fits_alu(op, value), false),
        Op::Compare { rhs: Operand::Imm(value), .. } => (isa.fits_modified(value), false),
        Op::Load { width, address, .. } | Op::Store { width, address, .. } => match address {
            Address::Offset { base, offset } => (isa.fits_offset_from(base, width, offset), false),
            Address::Indexed { shift, .. } => (isa.fits_index(width, shift), false),
            Address::Update { offset, .. } => (isa.fits_update(width, offset.into()), false),
            Address::Slot { .. } => (true, true),
        },
        _ => (true, false),
    };
    let is_allocated = phase >= Phase::Allocated;
    let faults = [
        (!inst.op.phases().is_some_and(|phases| phases.contains(&phase)), "does not belong to this phase"),
        (!is_allocated && has_allocated, "has a physical register"),
        (is_allocated && has_virtual, "has a virtual register"),
        (is_allocated && inst.op.ties().any(|(tied, result)| tied != result), "has lost a tie"),
        (phase >= Phase::Legalised && !is_encodable, "has an operand that cannot be encoded"),
        (phase >= Phase::Framed && has_slot, "still names a slot"),
    ];
    faults.into_iter().find(|&(is_faulty, _)| is_faulty).map_or(Ok(()), |(_, fault)| Err(fault))
}

/// A moment in a block: its parameters are at 0, its instructions follow, and its edges come last.
type Moment = (Label, usize);

/// Each value has one definition, which comes before every use.
fn check_definitions(function: &Function, cfg: &Cfg, phase: Phase) -> Verdict {
    let mut definitions = IdVec::<VReg, Option<Moment>>::filled(None, function.values.len());
    // With whether the user can make a constant, or do without an undefined value, as sites and edges can.
    let mut uses: Vec<(Reg, Moment, bool)> = Vec::new();
    let mut repeated = None;
    for &label in &cfg.order {
        let block = &function.blocks[label];
        let mut define = |value: Reg, step| {
            if definitions[value.id()].replace((label, step)).is_some() {
                repeated = Some(value);
            }
        };
        block.params.iter().for_each(|&param| define(param, 0));
        for (step, inst) in (1..).zip(&block.insts) {
            function.for_each_value(inst, |value, role| match role {
                Role::Def => define(value, step),
                Role::Use | Role::LateUse | Role::Tied => {
                    uses.push((value, (label, step), matches!(inst.op, Op::Site(_))))
                }
            });
        }
        uses.extend(block.edges.iter().flat_map(|edge| &edge.args).map(|&arg| (arg, (label, usize::MAX), true)));
    }
    repeated.map_or(Ok(()), |value| Err(format!("{value} is defined twice")))?;

    let dominators = Dominators::of(function);
    uses.into_iter().try_for_each(|(value, (label, step), is_flexible)| {
        let is_available = match (definitions[value.id()], function.values[value.id()]) {
            (Some((home, earlier)), _) if home == label => earlier < step,
            (Some((home, _)), _) => dominators.dominates(home, label),
            (None, Origin::Constant(_)) => is_flexible || phase == Phase::Selected,
            (None, Origin::Undefined) => is_flexible,
            (None, Origin::Computed) => false,
        };
        require(is_available, || format!("{value} is used where it may not be defined")).map_err(in_block(label))
    })
}
