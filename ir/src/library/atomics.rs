//! The atomic operations that a processor lacks, and the functions of C's atomic library that stand in for them.

use crate::{AtomicOp, GlobalId, InstId, Module, Op, Ordering, TypeId};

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

    let bytes = module.layout(ty).map_or(0, |layout| layout.size);
    let Widest { access: widest_access, update } = Widest::of(module, function);
    let is_update = matches!(inst.op, Op::CmpXchg { .. } | Op::AtomicRmw { .. });
    // The helpers without a size take any address.
    if access.align.bytes() < bytes || bytes > 16 {
        return Some(format!("__atomic_{}", if name.starts_with("fetch") { LOOP } else { name }));
    }
    (bytes > if is_update { update } else { widest_access }).then(|| format!("__atomic_{name}_{bytes}"))
}

/// The most bytes that a processor is known to handle atomically by itself.
struct Widest {
    access: u64,
    update: u64,
}

impl Widest {
    fn of(module: &Module, function: GlobalId) -> Self {
        let architecture = module.triple().unwrap_or_default().split('-').next().unwrap_or_default();
        let is_any_of = |words: &str| words.split(' ').any(|word| architecture.contains(word));
        let attrs = module[function].as_function().map(|it| &module[module[it.attrs].function]);
        let features = attrs.and_then(|attrs| attrs.string("target-features"));
        let has_any = |names: &[&str]| features.map(|all| all.split(',').any(|it| names.contains(&it)));
        let word = module.layout(TypeId::PTR).map_or(0, |layout| layout.size);
        let update = match () {
            _ if is_any_of("v4t v5 v6m avr msp430") => 0,
            _ if is_any_of("riscv") && has_any(&["+a", "+forced-atomics"]) == Some(false) => 0,
            _ if is_any_of("aarch64 arm64") || has_any(&["+cx16"]) == Some(true) => 16,
            _ if is_any_of("v7m v7em v8m v8.1m") => 4,
            _ if is_any_of("v6k v7 v8 v9 i586 i686 wasm") || has_any(&["+cx8"]) == Some(true) => 8,
            _ => word,
        };
        Self { access: update.max(word), update }
    }
}
