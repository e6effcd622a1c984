//! Replaces each block parameter that only ever gets one value by that value. The parameter is left dead.

use attributor_ir::IdVec;

use crate::flow::Cfg;
use crate::mir::{Function, Origin, Reg, VReg};

/// One parameter's going can make another trivial, around a loop. Each round finds one more level of nesting.
const ROUNDS: usize = 3;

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
