//! What a caller may assume about each function, beyond what the IR has written: inferred facts, and whether its
//! calling convention is ours to choose.

mod survey;

use attributor::{Config, Facts, Kind};
use attributor_ir::{Attr, AttrSet, BlockId, Constant, GlobalId, IdVec, IntRange, Module, TypeId};

use self::survey::Survey;
use crate::Options;
use crate::build::Convention;
use crate::mir::{Reg, RegSet};
use crate::target::{FloatAbi, Relocation, Target};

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
    /// The argument registers that the function saves for its callers, unless they carry its result.
    pub preserved: RegSet,
    /// Whether its own tail calls had better be ordinary calls.
    pub avoids_tail_calls: bool,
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
        preserved: RegSet::EMPTY,
        avoids_tail_calls: false,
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
    let config = Config::default().only(kinds.iter().copied()).options(options.engine.clone());
    let (facts, survey) = rayon::join(|| attributor::infer(module, &config), || Survey::of(module));
    let designer = Designer { module, target, options, facts, is_in_tail_cycle: survey.tail_cycles(module), survey };
    let mut interfaces: IdVec<GlobalId, Interface> = module.globals().map(|id| designer.design(id)).collect();
    for constant in module.constants() {
        if let Constant::BlockAddress { function, block } = module[constant] {
            interfaces[function].address_taken.push(block);
        }
    }
    interfaces
}

struct Designer<'a> {
    module: &'a Module,
    target: &'a Target,
    options: &'a Options,
    facts: Facts<'a>,
    survey: Survey,
    is_in_tail_cycle: IdVec<GlobalId, bool>,
}

impl Designer<'_> {
    fn design(&self, id: GlobalId) -> Interface {
        let (module, habits) = (self.module, &self.survey.habits[id]);
        let Some(header) = module[id].as_function().filter(|header| header.body.is_some()) else {
            return Interface::UNKNOWN;
        };
        let attrs = &module[module[header.attrs].function];
        let is_bound = module[id].is_dso_local || self.target.relocation != Relocation::Pic;
        let has_own_mask = self.options.ipra && is_bound && attributor::is_exact(module, id) && is_ordinary(attrs);
        // After a frame, `bl` and `pop {pc}` are shorter than `pop {lr}` and `b`, and more registers in the list are free.
        let has_cheap_saves = (attrs.has(Attr::OptSize) || attrs.has(Attr::MinSize))
            && habits.has_inner_call
            && !habits.has_required_tail_call
            && !self.is_in_tail_cycle[id];
        let preserves =
            has_own_mask && has_cheap_saves && self.survey.call_count(id) >= crate::tune!("PRES", 1.0) as u32;
        let is_private = has_own_mask && module[id].linkage.is_local() && !self.survey.is_exposed(id);
        Interface {
            returned: self.facts.returned_argument(id).map(|position| position as usize),
            is_nounwind: self.facts.is_nounwind(id),
            is_noreturn: self.facts.is_noreturn(id),
            has_own_mask,
            private_convention: is_private.then(|| self.private_convention(id, preserves)).flatten(),
            preserved: if preserves {
                (0..crate::tune!("NPRES", 4.0) as u32).map(Reg::core).collect()
            } else {
                RegSet::EMPTY
            },
            avoids_tail_calls: has_cheap_saves && (preserves || crate::tune!("UNTAIL", 1.0) > 0.0),
            ignored: if has_own_mask { !habits.read_parameters } else { 0 },
            ..Interface::UNKNOWN
        }
    }

    fn private_convention(&self, id: GlobalId, preserves: bool) -> Option<Convention> {
        let module = self.module;
        let (signature, attrs) = (module.signature(module[id].value_type), &module[module[id].as_function()?.attrs]);
        // Both of these store r0-r3 next to the arguments on the stack.
        let is_plain =
            !signature.variadic && (0..signature.params.len()).all(|at| module[attrs.param(at)].byval.is_none());
        // A pointer in r0 is often the caller's next first argument too, so the result keeps out of its way.
        let keeps_first =
            preserves && signature.params.first() == Some(&TypeId::PTR) && self.facts.returned_argument(id).is_none();
        is_plain.then_some(Convention {
            uses_vfp: self.target.float_abi == FloatAbi::Hard,
            core_registers: if preserves { crate::tune!("ARGS", 4.0) } else { crate::tune!("ARGS2", 4.0) } as u32,
            first_result_register: if keeps_first { crate::tune!("RES", 0.0) as u32 } else { 0 },
        })
    }
}

fn is_ordinary(attrs: &AttrSet) -> bool {
    !attrs.has(Attr::Naked) && !attrs.has(Attr::ReturnsTwice) && attrs.string("interrupt").is_none()
}
