//! What a caller may assume about each function, beyond what the IR has written: inferred facts, and whether its
//! calling convention is ours to choose.

use std::sync::atomic::{AtomicBool, Ordering};

use attributor::{Config, Kind};
use attributor_ir::{
    Attr, BlockId, Body, Constant, GlobalId, GlobalKind, Id, IdVec, IntRange, Module, Operand, TailKind, Value,
};
use rayon::prelude::*;

use crate::Options;
use crate::build::Convention;
use crate::target::{Fpu, Relocation, Target};

#[derive(Clone, Debug)]
pub struct Interface {
    /// The position of the argument that is always the result.
    pub returned: Option<usize>,
    pub is_nounwind: bool,
    pub is_noreturn: bool,
    pub range: Option<IntRange>,
    /// Whether this body is certain to run, so that callers may use its mask.
    pub has_own_mask: bool,
    /// The convention of a function whose callers are all known.
    pub private_convention: Option<Convention>,
    /// A bit for each of the first parameters that the body never reads.
    ignored: u64,
    /// The blocks that some `blockaddress` names.
    pub address_taken: Vec<BlockId>,
}

impl Interface {
    pub const UNKNOWN: Interface = Interface {
        returned: None,
        is_nounwind: false,
        is_noreturn: false,
        range: None,
        has_own_mask: false,
        private_convention: None,
        ignored: 0,
        address_taken: Vec::new(),
    };

    pub fn ignores(&self, position: usize) -> bool {
        position < 64 && self.ignored >> position & 1 == 1
    }
}

pub fn of_all(module: &Module, target: &Target, options: &Options) -> IdVec<GlobalId, Interface> {
    // Without IPRA a function learns nothing from another's body, except for what the IR could have said.
    let kinds: &[Kind] =
        if options.ipra { &[Kind::Returned, Kind::NoUnwind, Kind::NoReturn] } else { &[Kind::Returned] };
    let facts =
        attributor::infer(module, &Config::default().only(kinds.iter().copied()).options(options.engine.clone()));
    let exposure = Exposure::of(module);
    let describe = |index| {
        let id = GlobalId::new(index);
        let (global, Some(body)) = (&module[id], module.body(id)) else { return Interface::UNKNOWN };
        let is_bound = global.is_dso_local || target.relocation != Relocation::Pic;
        let has_own_mask = options.ipra && is_bound && attributor::is_exact(module, id) && is_ordinary(module, id);
        let read = exposure.scan(module, body, id);
        Interface {
            returned: facts.returned_argument(id).map(|position| position as usize),
            is_nounwind: facts.is_nounwind(id),
            is_noreturn: facts.is_noreturn(id),
            has_own_mask,
            ignored: if has_own_mask { !read } else { 0 },
            ..Interface::UNKNOWN
        }
    };
    let mut interfaces: IdVec<GlobalId, Interface> =
        (0..module.globals().len()).into_par_iter().map(describe).collect::<Vec<_>>().into();
    for id in module.globals() {
        if interfaces[id].has_own_mask && module[id].linkage.is_local() && !exposure.0[id].load(Ordering::Relaxed) {
            interfaces[id].private_convention = private_convention(module, target, id);
        }
    }
    for constant in module.constants() {
        if let Constant::BlockAddress { function, block } = module[constant] {
            interfaces[function].address_taken.push(block);
        }
    }
    interfaces
}

fn is_ordinary(module: &Module, function: GlobalId) -> bool {
    let attrs = module[function].as_function().map(|header| &module[module[header.attrs].function]);
    attrs.is_some_and(|attrs| {
        !attrs.has(Attr::Naked) && !attrs.has(Attr::ReturnsTwice) && attrs.string("interrupt").is_none()
    })
}

fn private_convention(module: &Module, target: &Target, function: GlobalId) -> Option<Convention> {
    let (signature, attrs) =
        (module.signature(module[function].value_type), &module[module[function].as_function()?.attrs]);
    // Both of these store r0-r3 next to the arguments on the stack.
    let is_plain = !signature.variadic && (0..signature.params.len()).all(|at| module[attrs.param(at)].byval.is_none());
    let uses_vfp = target.fpu != Fpu::None && target.float_abi == crate::target::FloatAbi::Hard;
    is_plain.then_some(Convention { uses_vfp, core_registers: crate::tune!("ARGS", 4.0) as u32 })
}

/// For each global, whether anything but an ordinary direct call may reach it, or depends on its convention.
struct Exposure(IdVec<GlobalId, AtomicBool>);

impl Exposure {
    /// Starts with what constants and other globals mention.
    fn of(module: &Module) -> Exposure {
        let exposure = Exposure(module.globals().map(|_| AtomicBool::new(false)).collect());
        for constant in module.constants() {
            match module[constant] {
                Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global) => {
                    exposure.expose(Operand::Global(global).into())
                }
                ref other => other.operands().for_each(|value| exposure.expose(value)),
            }
        }
        for id in module.globals() {
            let mentions = match &module[id].kind {
                GlobalKind::Function(header) => [header.personality, header.prefix, header.prologue],
                GlobalKind::Alias { target: value } | GlobalKind::IFunc { resolver: value } => {
                    [Some(*value), None, None]
                }
                _ => [module[id].initializer(), None, None],
            };
            mentions.into_iter().flatten().for_each(|value| exposure.expose(value));
        }
        exposure
    }

    fn expose(&self, value: Value) {
        if let Operand::Global(global) = value.kind() {
            self.0[global].store(true, Ordering::Relaxed);
        }
    }

    /// Adds what `body` mentions, and returns a bit for each of its first parameters that it reads.
    fn scan(&self, module: &Module, body: &Body, owner: GlobalId) -> u64 {
        let mut read = 0;
        for inst in body.insts() {
            let call = body[inst].op.call().map(|call| &body[call]);
            let is_required_tail = call.is_some_and(|call| call.tail == TailKind::MustTail);
            if is_required_tail {
                self.expose(Operand::Global(owner).into());
            }
            // A call's first operand is its callee.
            let mut is_plain_callee = !is_required_tail
                && call.is_some_and(|call| matches!(call.callee.kind(), Operand::Global(callee) if module[callee].value_type == call.signature));
            body.for_each_operand(inst, |value| match value.kind() {
                _ if std::mem::take(&mut is_plain_callee) => {}
                Operand::Arg(position @ ..64) => read |= 1 << position,
                _ => self.expose(value),
            });
        }
        // The variadic arguments are read without being named.
        read | u64::MAX.checked_shl(module.signature(module[owner].value_type).params.len() as u32).unwrap_or(0)
    }
}
