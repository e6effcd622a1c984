//! Replaces each block parameter that only ever gets one value by that value, or by the sum that makes it. The
//! parameter is left dead.

use attributor_ir::IdVec;
use rustc_hash::FxHashMap;

use crate::flow::Cfg;
use crate::mir::{AluOp, Flags, Function, Op, Operand, Origin, Reg, VReg};

/// One parameter's going can make another trivial, around a loop. Each round finds one more level of nesting.
const ROUNDS: usize = 3;
const ROUNDS_FOR_SUMS: usize = 8;

pub fn remove_trivial(function: &mut Function, cfg: &Cfg) {
    let mut replacements = IdVec::<VReg, Option<Reg>>::filled(None, function.values.len());
    let mut rounds = 0;
    while rounds < ROUNDS && find_trivial(function, cfg, &mut replacements) {
        rounds += 1;
    }
    if rounds > 0 {
        function.rename_uses(&cfg.order, |reg| resolve(&replacements, reg));
    }
}

fn find_trivial(function: &Function, cfg: &Cfg, replacements: &mut IdVec<VReg, Option<Reg>>) -> bool {
    let mut has_found = false;
    for &label in &cfg.order {
        for (position, &param) in function.blocks[label].params.iter().enumerate() {
            let args = cfg.incoming[label]
                .iter()
                .map(|edge| function.blocks[edge.from].edges[edge.index as usize].args[position]);
            let mut others = args.map(|arg| resolve(replacements, arg)).filter(|&arg| arg != param);
            if replacements[param.id()].is_none()
                && let Some(only) = others.next()
                && others.all(|arg| arg == only)
                // An instruction cannot read an undefined value.
                && function.values[only.id()] != Origin::Undefined
            {
                replacements[param.id()] = Some(only);
                has_found = true;
            }
        }
    }
    has_found
}

fn resolve(replacements: &IdVec<VReg, Option<Reg>>, mut reg: Reg) -> Reg {
    while let Some(replacement) = replacements[reg.id()] {
        reg = replacement;
    }
    reg
}

/// What is known of a value.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// It is a parameter that nothing has reached so far.
    Unreached,
    Sum(Reg, u32),
    Other,
}

/// Optimisers leave parameters that get the same field's address along every edge. That is computed in their block
/// instead, where an access can absorb it.
pub fn recompute_sums(function: &mut Function, cfg: &Cfg) {
    let mut forms = IdVec::<VReg, Form>::filled(Form::Other, function.values.len());
    let mut params = Vec::new();
    for &label in &cfg.order {
        let block = &function.blocks[label];
        params.extend(block.params.iter().enumerate().map(|(position, &param)| (label, position, param)));
        block.params.iter().for_each(|param| forms[param.id()] = Form::Unreached);
        for inst in block.insts.iter().filter(|inst| inst.flags == Flags::Keep) {
            if let Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Imm(offset) } = inst.op {
                forms[dst.id()] = Form::Sum(lhs, offset);
            }
        }
    }
    let mut settle = || {
        let mut has_changed = false;
        params.retain(|&(label, position, param)| {
            let edges = cfg.incoming[label].iter().map(|edge| &function.blocks[edge.from].edges[edge.index as usize]);
            let reached = edges.map(|edge| forms[edge.args[position].id()]).filter(|&form| form != Form::Unreached);
            let form = reached.reduce(|a, b| if a == b { a } else { Form::Other }).unwrap_or(Form::Unreached);
            has_changed |= std::mem::replace(&mut forms[param.id()], form) != form;
            form != Form::Other
        });
        !has_changed
    };
    if !(0..ROUNDS_FOR_SUMS).any(|_| settle()) || params.is_empty() {
        return;
    }
    let mut sums = FxHashMap::default();
    for (_, _, param) in params {
        if let Form::Sum(lhs, offset) = forms[param.id()] {
            let dst = function.new_value(param.class(), function.values[param.id()]);
            sums.insert(param, (dst, lhs, offset));
        }
    }
    for &label in &cfg.order {
        let block = &mut function.blocks[label];
        let add = |&(dst, lhs, offset)| Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Imm(offset) }.into();
        block.insts.splice(..0, block.params.iter().filter_map(|param| sums.get(param)).map(add));
    }
    function.rename_uses(&cfg.order, |reg| sums.get(&reg).map_or(reg, |sum| sum.0));
}
