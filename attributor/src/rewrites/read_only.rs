//! Variables that are never written become constants.
//!
//! One that is all zeros stays as it is: it takes no room in the image now, and would as a constant.

use attributor_ir::edit::Edit;
use attributor_ir::{Constant, GlobalId, Module, Op, Value};
use rustc_hash::FxHashSet;

use super::Round;
use crate::program::{Ir, Object};

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let (module, census) = (edit.module(), round.census(edit));
    // Code that is put in RAM may run while the flash cannot be read.
    let placed = module.globals().filter(|&it| module.body(it).is_some() && module.is_placed(&module[it]));
    let used_from_ram: FxHashSet<_> = placed.flat_map(|function| census.uses(function)).collect();
    for variable in edit.globals() {
        if let Some(initializer) = module[variable].initializer()
            && !edit.is_constant(variable)
            && !round.is_pinned(variable)
            && !used_from_ram.contains(&variable)
            && module[variable].thread_local.is_none()
            && round.facts().is_never_written(variable)
            && !is_blank(module, initializer)
            && !is_loaded_atomically(round.facts().program(), variable)
        {
            edit.make_constant(variable);
            round.note(variable, "variable made constant", "never written");
        }
    }
}

/// The code for such a load may write back what it has read, as `cmpxchg16b` does.
fn is_loaded_atomically(ir: &Ir<'_>, variable: GlobalId) -> bool {
    ir.accesses(Object::Variable(variable)).is_some_and(|accesses| {
        let mut ops = accesses.reads.iter().filter_map(|read| Some(ir.module().body(read.function)?[read.inst].op));
        ops.any(|op| matches!(op, Op::Load { access, .. } if !access.is_plain()))
    })
}

fn is_blank(module: &Module, value: Value) -> bool {
    match module.constant(value) {
        Some(Constant::Zero | Constant::Null | Constant::Int(0) | Constant::Float(0)) => true,
        Some(Constant::Undef | Constant::Poison) => true,
        Some(Constant::Bytes(bytes)) => bytes.iter().all(|&byte| byte == 0),
        Some(Constant::Aggregate(parts)) => parts.iter().all(|&part| is_blank(module, part)),
        _ => false,
    }
}
