//! Clears the way from each comparison to its readers in Thumb-1, where computing changes the flags.
//!
//! What lies in between moves before the comparison. If it needs a result of the instructions that set the flags, it
//! stays, and those run again after it. From here on, only copies, loads, stores and constants are put in such places.

use crate::flow::Cfg;
use crate::mir::{Class, Function, Inst, Origin, Reg, Role};

pub fn protect(function: &mut Function, cfg: &Cfg) {
    for &label in &cfg.order {
        let mut code = Vec::<Inst>::new();
        // Where the instructions that make the present flags begin.
        let mut start = 0;
        for inst in std::mem::take(&mut function.blocks[label].insts) {
            if inst.reads_flags() && code[start..].iter().any(|each| function.spoils_flags(each)) {
                let stretch = code.split_off(start);
                let (setters, others): (Vec<Inst>, Vec<Inst>) = stretch.iter().partition(|each| each.writes_flags());
                if can_go_first(function, &others, &setters) {
                    code.extend(others);
                    start = code.len();
                    code.extend(setters);
                } else {
                    code.extend(stretch);
                    start = code.len();
                    code.extend(setters.into_iter().map(|setter| repetition(function, setter)));
                }
            } else if inst.writes_flags() && !inst.reads_flags() {
                start = code.len();
            }
            code.push(inst);
        }
        function.blocks[label].insts = code;
    }
}

fn can_go_first(function: &Function, others: &[Inst], setters: &[Inst]) -> bool {
    let results: Vec<Reg> = setters.iter().filter_map(|setter| setter.op.result()).collect();
    let mut is_independent = setters.iter().all(|setter| setter.op.is_pure());
    for other in others {
        is_independent &= !other.reads_flags();
        function.for_each_value(other, |value, role| is_independent &= role == Role::Def || !results.contains(&value));
    }
    is_independent
}

/// An instruction that sets the flags as `setter` did.
fn repetition(function: &mut Function, setter: Inst) -> Inst {
    assert!(setter.op.is_pure(), "what reads the flags of an atomic operation follows it at once");
    Inst { op: setter.op.with_result(function.new_value(Class::Core, Origin::Computed)), ..setter }
}
