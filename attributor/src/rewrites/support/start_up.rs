//! The functions that prepare the processor, themselves or through their callees.
//!
//! A prologue runs before that. So such a function must not gain a frame, or registers to save, that need the preparation.

use attributor_ir::{CastOp, Constant, GlobalId, InstId, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::linkage::has_operating_system;
use crate::program::{CallSite, Definition, Ir};

/// The register of a Cortex-M that gives access to the FPU.
const CPACR: u32 = 0xe000_ed88;

pub struct StartUp {
    pub switch_stacks: FxHashSet<GlobalId>,
    pub enable_fpu: FxHashSet<GlobalId>,
}

impl StartUp {
    pub fn of(ir: &Ir<'_>) -> Self {
        let having =
            |test: fn(Definition<'_>) -> bool| ir.definitions().filter(move |&it| test(it)).map(Definition::id);
        let enablers = having(enables_fpu).chain(ir.module().global_named("SystemInit"));
        Self {
            switch_stacks: with_callers(ir, having(switches_stacks)),
            enable_fpu: with_callers(ir, enablers.filter(|_| !has_operating_system(ir.module()))),
        }
    }
}

fn switches_stacks(function: Definition<'_>) -> bool {
    let is_a_switch = |statement: &String| {
        let words: Vec<_> = statement.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        words.contains(&"cps")
            || words
                .windows(2)
                .any(|pair| matches!(pair, ["msr", "msp" | "psp" | "control" | "cpsr"] | ["mov" | "ldr", "sp" | "r13"]))
    };
    let writes_a_register = |call: &CallSite| {
        let callee = function.named_callee(call).map(|callee| function.module[callee].name.as_bytes());
        callee.is_some_and(|name| name.starts_with(b"llvm.write_register"))
    };
    assembly(function).any(|text| is_a_switch(&text)) || function.calls().iter().any(writes_a_register)
}

fn enables_fpu(function: Definition<'_>) -> bool {
    let writes_cpacr = |&inst: &InstId| {
        let Op::Store { ptr, .. } = function.body[inst].op else { return false };
        let (base, offset) = function.base_of(ptr);
        let Some(&Constant::Cast { op: CastOp::IntToPtr, value }) = function.module.constant(base) else {
            return false;
        };
        function
            .integer(value)
            .zip(offset.exact())
            .is_some_and(|(base, offset)| base.wrapping_add(offset) as u32 == CPACR)
    };
    function.special_accesses().iter().any(writes_cpacr)
        || assembly(function).any(|text| ["fpexc", "e000ed88"].iter().any(|word| text.contains(word)))
}

/// In lower case.
fn assembly(function: Definition<'_>) -> impl Iterator<Item = String> {
    function.calls().iter().filter_map(move |call| match function.module.constant(function.body[call.call].callee)? {
        Constant::Asm(asm) => Some(String::from_utf8_lossy(&asm.template).to_lowercase()),
        _ => None,
    })
}

fn with_callers(ir: &Ir<'_>, functions: impl Iterator<Item = GlobalId>) -> FxHashSet<GlobalId> {
    let (mut pending, mut all): (Vec<_>, _) = (functions.collect(), FxHashSet::default());
    let mut callers = FxHashMap::<_, Vec<_>>::default();
    for caller in ir.definitions().take_while(|_| !pending.is_empty()) {
        for call in caller.calls() {
            let callees = call.targets().unwrap_or_default().iter().copied().chain(caller.named_callee(call));
            callees.for_each(|callee| callers.entry(callee).or_default().push(caller.id()));
        }
    }
    while let Some(function) = pending.pop() {
        all.insert(function);
        pending.extend(callers.remove(&function).unwrap_or_default());
    }
    all
}
