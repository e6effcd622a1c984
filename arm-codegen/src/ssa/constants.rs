//! Gives an instruction to each constant that another instruction reads. Sites and edges make their own.
//!
//! A copy is shared with the uses that it dominates. For speed it is made outside loops, and for size where it serves
//! all uses. That is only an offer: the allocator makes a constant anew wherever it has no register to spare for it.

use attributor_ir::IdVec;

use crate::flow::{Cfg, Dominators, Loops};
use crate::mir::{Function, Goal, Inst, Label, Op, Origin, Reg, Role, VReg};

#[derive(Clone, Copy)]
struct Copy {
    value: Reg,
    block: Label,
    /// How many sites had been passed when it was made; nothing if it is worth keeping across them.
    sites_before: Option<usize>,
}

/// The blocks whose instructions read a constant.
#[derive(Clone, Copy)]
struct Readers {
    blocks: usize,
    last: Label,
    dominator: Label,
}

pub fn place(function: &mut Function, cfg: &Cfg, loops: &Loops, dominators: &Dominators) {
    let mut latest = IdVec::<VReg, Option<Copy>>::filled(None, function.values.len());
    let (mut sites, mut code) = (0, Vec::<Inst>::new());
    let readers = (function.goal == Goal::Size).then(|| find_readers(function, cfg, dominators));
    for &label in &cfg.order {
        let coldest = coldest_entry(function, label, loops, dominators);
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        for mut inst in insts.drain(..) {
            sites += usize::from(matches!(inst.op, Op::Site(_)));
            let reads_flags = inst.reads_flags();
            inst.op.for_each_reg_mut(|reg, role| {
                let Some(&op) = function.constant(*reg).filter(|_| role != Role::Def) else { return };
                let is_usable = |copy: &Copy| {
                    copy.sites_before.is_none_or(|count| count == sites) && dominators.dominates(copy.block, label)
                };
                let copy = latest[reg.id()].filter(is_usable).unwrap_or_else(|| {
                    let value = function.new_value(reg.class(), Origin::Constant(op));
                    let is_short = matches!(op, Op::Const { value: ..256, .. } | Op::SlotAddress { .. });
                    let shared = readers
                        .as_ref()
                        .and_then(|readers| readers[reg.id()])
                        .filter(|readers| !is_short && readers.blocks >= function.tuning().blocks_for_one_constant);
                    let home =
                        shared.and_then(|readers| dominators.common(readers.dominator, coldest)).unwrap_or(coldest);
                    let is_cheap = is_short && home == label;
                    if home == label {
                        code.insert(before_flags(&code, reads_flags), op.with_result(value).into());
                    } else if let Some((last, rest)) = function.blocks[home].insts.split_last() {
                        let position = before_flags(rest, last.reads_flags());
                        function.blocks[home].insts.insert(position, op.with_result(value).into());
                    }
                    Copy { value, block: home, sites_before: is_cheap.then_some(sites) }
                });
                latest[reg.id()] = Some(copy);
                *reg = copy.value;
            });
            code.push(inst);
        }
        insts.append(&mut code);
        function.blocks[label].insts = insts;
    }
}

fn find_readers(function: &Function, cfg: &Cfg, dominators: &Dominators) -> IdVec<VReg, Option<Readers>> {
    let mut all = IdVec::<VReg, Option<Readers>>::filled(None, function.values.len());
    for &label in &cfg.order {
        for inst in &function.blocks[label].insts {
            inst.op.for_each_reg(|reg, _| {
                if function.constant(reg).is_some() {
                    let readers = all[reg.id()].get_or_insert(Readers { blocks: 1, last: label, dominator: label });
                    if std::mem::replace(&mut readers.last, label) != label {
                        readers.blocks += 1;
                        readers.dominator = dominators.common(readers.dominator, label).unwrap_or(Label::ENTRY);
                    }
                }
            });
        }
    }
    all
}

/// The last position in `code` at which the flags are free, so that a constant can take its short form.
pub fn before_flags(code: &[Inst], are_read_next: bool) -> usize {
    let starts_chain = |inst: &Inst| inst.writes_flags() && !inst.reads_flags();
    let nearby = code.iter().rev().take(8).position(starts_chain).filter(|_| are_read_next);
    code.len() - nearby.map_or(0, |distance| distance + 1)
}

/// The least frequent of `label` and the blocks that lead into the loops around it.
fn coldest_entry(function: &Function, label: Label, loops: &Loops, dominators: &Dominators) -> Label {
    let is_small = |&header: &Label| loops.members(header).len() <= function.tuning().largest_hoisting_loop;
    let entries = loops.around(label).take(8).take_while(is_small).filter_map(|header| dominators.parent(header));
    let threshold = function.tuning().hoisting_threshold;
    let frequency = |label: Label| function.blocks[label].frequency;
    let entries = entries.filter(|&entry| dominators.dominates(entry, label));
    entries.fold(label, |best, entry| if frequency(entry) < threshold * frequency(best) { entry } else { best })
}
