//! Moves each pure instruction with one operand down to its first use.
//!
//! That never needs more registers, and it needs fewer if the operand is live anyway. Above all, a counter or pointer
//! is then stepped after the last use of its old value, so that the two can share a register. A sum of two registers
//! moves only to a side of a branch, where it runs less often.

use attributor_ir::IdVec;
use smallvec::SmallVec;

use crate::flow::Cfg;
use crate::mir::{AluOp, Flags, Function, Inst, Label, Op, Operand, Reg, Role, VReg};

#[derive(Clone, Copy, PartialEq)]
enum Users {
    None,
    /// Just one, in this block.
    One(Label),
    Several(Label),
    Scattered,
}

struct Sinker {
    /// The instructions that have been taken out and not yet put back, by result.
    waiting: IdVec<VReg, Option<Inst>>,
    code: Vec<Inst>,
}

pub fn sink(function: &mut Function, cfg: &Cfg) {
    let mut users = find_users(function, cfg);
    sink_sums(function, cfg, &mut users);
    let mut sinker = Sinker { waiting: IdVec::filled(None, function.values.len()), code: Vec::with_capacity(32) };
    let mut due_here = Vec::new();
    for &label in &cfg.order {
        let block = &function.blocks[label];
        due_here.extend(block.edges.iter().flat_map(|edge| &edge.args));
        // The last results go before the comparison that ends the block, unless that reads their operand.
        let comparison =
            (matches!(block.terminator(), Op::Branch(_)) && block.insts.len() > 1).then(|| block.insts.len() - 2);
        for (index, inst) in block.insts.iter().enumerate() {
            if let Some((result, source)) = movable(inst) {
                // Its users may sink to different blocks, so it cannot follow them.
                due_here.extend(matches!(users[source.id()], Users::Several(_)).then_some(source));
                sinker.waiting[result.id()] = Some(*inst);
                // An address that is made where it is used is never spilled.
                let is_cheaper = |user: Label| {
                    function.blocks[user].frequency <= block.frequency
                        || (function.is_minimal && matches!(inst.op, Op::Alu { .. }))
                };
                if !matches!(users[result.id()], Users::One(user) | Users::Several(user) if is_cheaper(user)) {
                    due_here.push(result);
                }
                continue;
            }
            let mut operands = SmallVec::<[Reg; 8]>::new();
            function.for_each_value(inst, |value, role| operands.extend((role != Role::Def).then_some(value)));
            operands.iter().for_each(|&operand| sinker.put_back(operand));
            let is_last = index + 1 == block.insts.len();
            if is_last || Some(index) == comparison {
                for &result in &due_here {
                    let source = sinker.waiting[result.id()].as_ref().and_then(movable);
                    if source.is_some_and(|(_, source)| is_last || !operands.contains(&source)) {
                        sinker.put_back(result);
                    }
                }
            }
            sinker.code.push(*inst);
        }
        due_here.clear();
        let insts = &mut function.blocks[label].insts;
        insts.clear();
        insts.append(&mut sinker.code);
    }
}

/// Moves each sum of two registers to the one other block that reads it, if that runs less often.
fn sink_sums(function: &mut Function, cfg: &Cfg, users: &mut IdVec<VReg, Users>) {
    let mut moved = Vec::new();
    for &label in &cfg.order {
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        let frequency = function.blocks[label].frequency;
        insts.retain(|inst| {
            if let Op::Alu { op: AluOp::Add | AluOp::Sub, dst, rhs: Operand::Reg(_) | Operand::Shifted(..), .. } =
                inst.op
                && let (Users::One(user) | Users::Several(user), Flags::Keep) = (users[dst.id()], inst.flags)
                && cfg.sole_predecessor(user) == Some(label)
                && function.blocks[user].frequency < frequency
            {
                function.for_each_value(inst, |value, _| users[value.id()] = Users::Scattered);
                moved.push(((user, 0), *inst));
                return false;
            }
            true
        });
        function.blocks[label].insts = insts;
    }
    super::insert_all(function, moved);
}

/// The result and the operand of an instruction that may sink.
fn movable(inst: &Inst) -> Option<(Reg, Reg)> {
    match inst.op {
        _ if inst.flags != Flags::Keep || inst.reads_flags() => None,
        Op::Alu { dst, lhs: src, rhs: Operand::Imm(_), .. }
        | Op::Mov { dst, src: Operand::Shifted(src, ..) }
        | Op::Extend { dst, src, .. }
        | Op::BitExtract { dst, src, .. } => Some((dst, src)),
        _ => None,
    }
}

fn find_users(function: &Function, cfg: &Cfg) -> IdVec<VReg, Users> {
    let mut users = IdVec::<VReg, Users>::filled(Users::None, function.values.len());
    for &label in &cfg.order {
        let mut note = |value: Reg| {
            let known = &mut users[value.id()];
            *known = match *known {
                Users::None => Users::One(label),
                Users::One(block) | Users::Several(block) if block == label => Users::Several(label),
                _ => Users::Scattered,
            };
        };
        let block = &function.blocks[label];
        for inst in &block.insts {
            function.for_each_value(inst, |value, role| {
                if role != Role::Def {
                    note(value);
                }
            });
        }
        block.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| note(arg));
    }
    users
}

impl Sinker {
    /// Emits the instruction that makes `value` if it is waiting, after any that it waits for.
    #[inline]
    fn put_back(&mut self, mut value: Reg) {
        if self.waiting[value.id()].is_none() {
            return;
        }
        let start = self.code.len();
        while let Some(inst) = self.waiting[value.id()].take() {
            self.code.push(inst);
            value = movable(&inst).map_or(value, |(_, source)| source);
        }
        self.code[start..].reverse();
    }
}
