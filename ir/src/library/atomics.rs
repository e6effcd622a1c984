//! The atomic operations that a processor lacks, and the functions of C's atomic library that stand in for them.

use crate::{AtomicOp, GlobalId, InstId, Module, Op, Ordering};

/// Parts of the names of architectures.
const WITHOUT_UPDATES: [&str; 5] = ["v4t", "v5", "v6m", "avr", "msp430"];
const WITHOUT_WIDE_ACCESSES: [&str; 6] = ["v7m", "v7em", "v8m", "v8.1m", "riscv32", "xtensa"];

/// The symbol that GCC and clang call for `inst` of `function`, if that is an atomic operation which the processor lacks.
pub fn atomic_helper(module: &Module, function: GlobalId, inst: InstId) -> Option<String> {
    const LOOP: &str = "compare_exchange";
    let inst = &module.body(function)?[inst];
    let (ty, access, name) = match inst.op {
        Op::Load { access, .. } => (inst.ty, access, "load"),
        Op::Store { access, value, .. } => (module.type_of(function, value), access, "store"),
        Op::CmpXchg { access, new, .. } => (module.type_of(function, new), access, LOOP),
        Op::AtomicRmw { access, op, .. } => match op {
            AtomicOp::Xchg => (inst.ty, access, "exchange"),
            AtomicOp::Add => (inst.ty, access, "fetch_add"),
            AtomicOp::Sub => (inst.ty, access, "fetch_sub"),
            AtomicOp::And => (inst.ty, access, "fetch_and"),
            AtomicOp::Or => (inst.ty, access, "fetch_or"),
            AtomicOp::Xor => (inst.ty, access, "fetch_xor"),
            AtomicOp::Nand => (inst.ty, access, "fetch_nand"),
            _ => (inst.ty, access, LOOP),
        },
        _ => return None,
    };
    if access.ordering < Ordering::Unordered {
        return None;
    }

    let architecture = module.triple().unwrap_or_default().split('-').next().unwrap_or_default();
    let is_any_of = |words: &[&str]| words.iter().any(|word| architecture.contains(word));
    let attrs = module[function].as_function().map(|it| &module[module[it.attrs].function]);
    let features = attrs.and_then(|attrs| attrs.string("target-features"));
    let lacks_extension = |all: &str| !all.split(',').any(|it| matches!(it, "+a" | "+forced-atomics"));
    let lacks_updates =
        is_any_of(&WITHOUT_UPDATES) || architecture == "riscv32" && features.is_some_and(lacks_extension);

    let bytes = module.layout(ty).map_or(0, |layout| layout.size);
    let is_update = matches!(inst.op, Op::CmpXchg { .. } | Op::AtomicRmw { .. });
    match () {
        // The helpers without a size take any address.
        _ if access.align.bytes() < bytes || bytes > 16 => {
            Some(format!("__atomic_{}", if name.starts_with("fetch") { LOOP } else { name }))
        }
        _ if lacks_updates && (is_update || bytes > 4) || bytes > 4 && is_any_of(&WITHOUT_WIDE_ACCESSES) => {
            Some(format!("__atomic_{name}_{bytes}"))
        }
        _ => None,
    }
}
