//! After a call that returns one of its arguments in another register, reads the result in place of the argument. The
//! argument then need not outlive the call.

use attributor_ir::IdVec;

use crate::flow::{Cfg, Dominators};
use crate::mir::{Function, Label, Op, Origin, Reg, Role, Site, VReg};

pub fn forward(function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
    if !function.sites.values().iter().any(|site| echo(site).is_some()) {
        return;
    }
    let latest_user = latest_users(function, cfg);
    // For each argument, the last result that equals it, and the block of that call.
    let mut results = IdVec::<VReg, Option<(Reg, Label)>>::filled(None, function.values.len());
    for &label in &cfg.order {
        let rename = |value: &mut Reg, results: &IdVec<VReg, Option<(Reg, Label)>>| {
            let known = value.as_virtual().and_then(|id| results[id]);
            *value =
                known.filter(|&(_, block)| dominators.dominates(block, label)).map_or(*value, |(result, _)| result);
        };
        let block = &mut function.blocks[label];
        for inst in &mut block.insts {
            inst.op.for_each_reg_mut(|reg, _| rename(reg, &results));
            let Op::Site(site) = inst.op else { continue };
            let site = &mut function.sites[site];
            // If some later use is out of the call's reach, the argument stays live and nothing is gained.
            let gains = |&(argument, _): &(Reg, Reg)| {
                function.values[argument.id()] == Origin::Computed
                    && dominators.dominates(label, latest_user[argument.id()])
            };
            let found = echo(site).filter(gains);
            site.inputs.iter_mut().for_each(|input| rename(&mut input.value, &results));
            if let Some((argument, result)) = found {
                results[argument.id()] = Some((result, label));
            }
        }
        block.edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| rename(arg, &results));
    }
}

/// The argument that `site` returns, and its result.
fn echo(site: &Site) -> Option<(Reg, Reg)> {
    let reg = site.call()?.echoes?;
    let (argument, result) = (site.inputs.iter().find(|input| input.reg == reg)?.value, site.outputs.first()?.value);
    (argument.class() == result.class()).then_some((argument, result))
}

/// The last block in the graph's order that reads each value.
fn latest_users(function: &Function, cfg: &Cfg) -> IdVec<VReg, Label> {
    let mut users = IdVec::<VReg, Label>::filled(Label::ENTRY, function.values.len());
    for &label in &cfg.order {
        let block = &function.blocks[label];
        for inst in &block.insts {
            function.for_each_value(inst, |value, role| {
                if role != Role::Def {
                    users[value.id()] = label;
                }
            });
        }
        block.edges.iter().flat_map(|edge| &edge.args).for_each(|arg| users[arg.id()] = label);
    }
    users
}
