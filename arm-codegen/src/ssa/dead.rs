//! Removes the instructions and block parameters that nothing with an effect depends on.

use attributor_ir::IdVec;

use crate::flow::Cfg;
use crate::mir::{Function, Inst, Label, Reg, Role, VReg};

#[derive(Clone, Copy)]
enum Source {
    Inst(Label, u32),
    Param(Label, u32),
    Other,
}

struct Marker<'a> {
    function: &'a Function,
    sources: IdVec<VReg, Source>,
    is_live: IdVec<VReg, bool>,
    pending: Vec<Reg>,
}

pub fn remove(function: &mut Function, cfg: &Cfg) {
    let is_live = mark(function, cfg);
    for &label in &cfg.order {
        let mut params = std::mem::take(&mut function.blocks[label].params);
        if params.iter().any(|param| !is_live[param.id()]) {
            for edge in &cfg.incoming[label] {
                let mut is_kept = params.iter().map(|param| is_live[param.id()]);
                function.blocks[edge.from].edges[edge.index as usize].args.retain(|_| is_kept.next() == Some(true));
            }
            params.retain(|param| is_live[param.id()]);
        }
        function.blocks[label].params = params;
        sweep(&mut function.blocks[label].insts, |reg| is_live[reg.id()]);
    }
}

/// Keeps the instructions that have an effect, or a result or flags that are needed.
pub fn sweep(insts: &mut Vec<Inst>, is_live: impl Fn(Reg) -> bool) {
    let (mut are_flags_live, mut first_kept) = (false, insts.len());
    for index in (0..insts.len()).rev() {
        let inst = insts[index];
        let mut is_needed = !inst.op.is_removable() || (are_flags_live && inst.writes_flags());
        if !is_needed {
            inst.op.for_each_reg(|reg, role| is_needed |= role == Role::Def && is_live(reg));
        }
        if is_needed {
            are_flags_live = inst.reads_flags() || (are_flags_live && !inst.writes_flags());
            first_kept -= 1;
            insts[first_kept] = inst;
        }
    }
    insts.drain(..first_kept);
}

fn mark(function: &Function, cfg: &Cfg) -> IdVec<VReg, bool> {
    let count = function.values.len();
    let mut marker = Marker {
        function,
        sources: IdVec::filled(Source::Other, count),
        is_live: IdVec::filled(false, count),
        pending: Vec::with_capacity(count),
    };
    for &label in &cfg.order {
        let block = &function.blocks[label];
        (0..)
            .zip(&block.params)
            .for_each(|(position, param)| marker.sources[param.id()] = Source::Param(label, position));
        for (index, inst) in (0..).zip(&block.insts) {
            if inst.op.is_removable() {
                inst.op.for_each_reg(|reg, role| {
                    if role == Role::Def {
                        marker.sources[reg.id()] = Source::Inst(label, index);
                    }
                });
            } else {
                marker.need_operands(label, index);
            }
        }
    }
    while let Some(value) = marker.pending.pop() {
        match marker.sources[value.id()] {
            Source::Inst(label, index) => marker.need_operands(label, index),
            Source::Param(label, position) => {
                for edge in &cfg.incoming[label] {
                    marker.need(function.blocks[edge.from].edges[edge.index as usize].args[position as usize]);
                }
            }
            Source::Other => {}
        }
    }
    marker.is_live
}

impl Marker<'_> {
    fn need(&mut self, value: Reg) {
        if !std::mem::replace(&mut self.is_live[value.id()], true) {
            self.pending.push(value);
        }
    }

    /// Marks the operands of an instruction, and of those that make the flags that it reads.
    fn need_operands(&mut self, label: Label, index: u32) {
        let function = self.function;
        let mut earlier = function.blocks[label].insts[..=index as usize].iter().rev();
        let mut next = earlier.next();
        while let Some(inst) = next {
            function.for_each_value(inst, |value, role| {
                if role != Role::Def {
                    self.need(value);
                }
            });
            next = inst.reads_flags().then(|| earlier.find(|inst| inst.writes_flags())).flatten();
        }
    }
}
