//! What a caller may assume about each function, beyond what the IR has written: inferred facts, and whether its
//! calling convention is ours to choose.

mod range;
mod survey;
mod traffic;

use attributor::{Config, Facts, Kind};
use attributor_ir::{
    Attr, AttrSet, BlockId, Constant, GlobalId, IdVec, IntRange, MemoryLocation, ModRef, Module, Type, TypeId,
};

use self::survey::Survey;
use super::IndirectCalls;
use crate::Options;
use crate::build::Convention;
use crate::mir::{Goal, Reg, RegSet, Runtime};
use crate::target::{FloatAbi, Isa, Target};
use crate::tuning::Tuning;

/// In a module of more instructions, following pointers would take as long as all the rest of compiling.
const POINTER_LIMIT: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Interface {
    /// The position of the argument that is always the result.
    pub returned: Option<usize>,
    pub is_nounwind: bool,
    pub is_noreturn: bool,
    /// Whether a call leaves all memory as it was.
    pub only_reads: bool,
    pub range: Option<IntRange>,
    /// Whether this body is certain to run, so that callers may use its mask.
    pub has_own_mask: bool,
    /// Whether anything in the module but an ordinary direct call may reach it.
    pub is_exposed: bool,
    /// The convention of a function whose callers are all known.
    pub private_convention: Option<Convention>,
    /// The argument registers that the function saves for its callers, unless they carry its result.
    pub preserved: RegSet,
    /// Whether its own tail calls had better be ordinary calls.
    pub avoids_tail_calls: bool,
    pub calls_indirectly: bool,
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
        only_reads: false,
        range: None,
        has_own_mask: false,
        is_exposed: true,
        private_convention: None,
        preserved: RegSet::EMPTY,
        avoids_tail_calls: false,
        calls_indirectly: false,
        ignored: 0,
        address_taken: Vec::new(),
    };

    pub fn ignores(&self, position: usize) -> bool {
        position < 64 && self.ignored >> position & 1 == 1
    }
}

pub fn of_all(
    module: &Module,
    target: &Target,
    options: &Options,
    given: Option<&Facts>,
) -> (IdVec<GlobalId, Interface>, IndirectCalls) {
    // Without IPRA a function learns nothing from another's body, except for what the IR could have said.
    let given = given.filter(|_| options.ipra);
    let kinds: &[Kind] =
        if options.ipra { &[Kind::Returned, Kind::NoUnwind, Kind::NoReturn, Kind::Memory] } else { &[Kind::Returned] };
    let config = Config::default().only(kinds.iter().copied()).options(options.engine).pointers_up_to(POINTER_LIMIT);
    let (inferred, survey) =
        rayon::join(|| given.is_none().then(|| attributor::infer(module, &config)), || Survey::of(module));
    let facts = given.or(inferred.as_ref()).expect("facts are inferred unless they are given");
    let writes_beyond_arguments = |helper| {
        let elsewhere = facts.memory(helper).with(MemoryLocation::Argument, ModRef::empty());
        module.body(helper).is_none() || elsewhere.anywhere().contains(ModRef::WRITE)
    };
    let helpers_write = Runtime::all().filter_map(|helper| helper.definition_in(module)).any(writes_beyond_arguments);
    let is_in_tail_cycle = survey.tail_cycles(module);
    let designer = Designer { module, target, options, facts, survey, is_in_tail_cycle, helpers_write };
    let mut interfaces: IdVec<GlobalId, Interface> = module.globals().map(|id| designer.design(id)).collect();
    for constant in module.constants() {
        if let Constant::BlockAddress { function, block } = module[constant] {
            interfaces[function].address_taken.push(block);
        }
    }
    let indirect_calls = IndirectCalls::of(facts, &interfaces);
    (interfaces, indirect_calls)
}

struct Designer<'a> {
    module: &'a Module,
    target: &'a Target,
    options: &'a Options,
    facts: &'a Facts<'a>,
    survey: Survey,
    is_in_tail_cycle: IdVec<GlobalId, bool>,
    /// Whether an operation that touches no memory in the IR may write some, through the program's own helper.
    helpers_write: bool,
}

impl Designer<'_> {
    fn design(&self, id: GlobalId) -> Interface {
        let (module, summary) = (self.module, &self.survey.bodies[id]);
        let Some(header) = module[id].as_function().filter(|header| header.body.is_some()) else {
            return Interface::UNKNOWN;
        };
        let attrs = &module[module[header.attrs].function];
        let has_own_mask = self.options.ipra && self.target.binds_exactly(module, id) && is_ordinary(attrs);
        let tuning = goal_of(attrs).tuning();
        // After a frame, `bl` and `pop {pc}` are shorter than `pop {lr}` and `b`, and more registers in the list are free.
        // In Thumb-1 that is quicker too, as no `pop` writes lr, and ARMv6-M has no `b` that reaches another function.
        let isa = self.target.isa_of(id);
        let may_drop_tail_calls = (tuning.saves_for_callers || isa.is_thumb1())
            && !summary.has_required_tail_call
            && !self.is_in_tail_cycle[id];
        let preserves =
            has_own_mask && tuning.saves_for_callers && may_drop_tail_calls && self.gains_by_preserving(id, tuning);
        let is_private = has_own_mask && module[id].linkage.is_local() && !self.survey.is_exposed(id);
        Interface {
            returned: self.facts.returned_argument(id).map(|position| position as usize),
            is_nounwind: self.facts.is_nounwind(id),
            is_noreturn: self.facts.is_noreturn(id),
            only_reads: self.options.ipra
                && !self.helpers_write
                && !self.facts.memory(id).anywhere().contains(ModRef::WRITE),
            range: self.options.ipra.then(|| range::of_result(module, self.facts, id)).flatten(),
            has_own_mask,
            is_exposed: self.survey.is_exposed(id),
            private_convention: is_private.then(|| self.private_convention(id)).flatten(),
            preserved: if preserves { (0..4).map(Reg::core).collect() } else { RegSet::EMPTY },
            avoids_tail_calls: may_drop_tail_calls && (preserves || summary.has_inner_call || isa == Isa::V6M),
            calls_indirectly: summary.calls_indirectly,
            ignored: if has_own_mask { !summary.read_parameters } else { 0 },
            ..Interface::UNKNOWN
        }
    }

    /// Whether saving r0-r3 in the function is likely to take fewer bytes than its callers spend on moves.
    fn gains_by_preserving(&self, id: GlobalId, tuning: &Tuning) -> bool {
        let summary = &self.survey.bodies[id];
        let cost = match (summary.has_inner_call, summary.has_locals) {
            (false, _) => tuning.calls_to_save_in_a_leaf,
            (true, true) => tuning.calls_to_save_beside_locals,
            (true, false) => 1,
        };
        self.survey.call_count(id) + tuning.repeated_argument_calls * self.survey.votes[id].repeats() >= cost
    }

    fn private_convention(&self, id: GlobalId) -> Option<Convention> {
        let (module, votes) = (self.module, &self.survey.votes[id]);
        let (signature, attrs) = (module.signature(module[id].value_type), &module[module[id].as_function()?.attrs]);
        // Both of these store r0-r3 next to the arguments on the stack.
        if signature.variadic || (0..signature.params.len()).any(|at| module[attrs.param(at)].byval.is_some()) {
            return None;
        }
        let tuning = goal_of(&module[attrs.function]).tuning();
        let (core_registers, uses_vfp) = (tuning.private_argument_registers, self.target.float_abi == FloatAbi::Hard);
        let mut convention = Convention { uses_vfp, core_registers, ..Convention::BASE };
        let is_word = |&ty: &TypeId| ty == TypeId::PTR || matches!(module[ty], Type::Int(..=32));
        let takes_words = signature.params.iter().all(is_word);
        if takes_words {
            convention.order[..4].copy_from_slice(&votes.argument_registers());
        }
        // A tail call cannot pass anything in r4, which the caller has to restore first.
        let is_handed_down = votes.handed_down() as f32 > tuning.least_share_for_r4 * self.survey.call_count(id) as f32;
        if is_handed_down && signature.params.first().is_some_and(is_word) && !self.is_in_tail_cycle[id] {
            convention.order.swap(0, 4);
        }
        // Tail calls that form a loop must agree on where the result is.
        if is_word(&signature.ret) && !self.is_in_tail_cycle[id] {
            convention.first_result_register = match self.facts.returned_argument(id) {
                Some(position @ ..4) if takes_words && convention.order[position as usize] < 4 => {
                    convention.order[position as usize]
                }
                Some(_) => 0,
                None => votes.result_register(),
            };
        }
        Some(convention)
    }
}

pub fn goal_of(attrs: &AttrSet) -> Goal {
    if attrs.has(Attr::OptSize) || attrs.has(Attr::MinSize) { Goal::Size } else { Goal::Speed }
}

fn is_ordinary(attrs: &AttrSet) -> bool {
    ![Attr::Naked, Attr::ReturnsTwice, Attr::NoIpa].iter().any(|&attr| attrs.has(attr))
        && attrs.string("interrupt").is_none()
}
