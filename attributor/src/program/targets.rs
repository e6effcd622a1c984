//! The possible targets of indirect calls.
//!
//! They decide the call graph, so they are found before solving. First each callee is followed backwards through
//! selects, phis, stack slots, constant tables, the arguments of local functions and the results of trusted ones, which
//! is cheap and needs no data layout. The [analysis of pointers](crate::pointers) then sees through memory. Calling null
//! or `undef` is undefined, so those add no target.

use attributor_ir::{Attr, AttrPosition, Constant, GlobalId, Id, InstId, Op, Operand, TypeId, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::linkage::known_callers;
use super::{Builtin, CallSite, Definition, Ir, Loaded, Param};

/// The values that one search may visit.
const BUDGET: usize = 512;

/// Facts are not worth following through a call with more targets than this, and the call graph would grow as a square.
const MOST_TARGETS: usize = 32;

type Functions = SmallVec<[GlobalId; 2]>;

pub(super) fn resolve_indirect_calls(ir: &mut Ir<'_>) {
    if ir.definitions().all(|caller| caller.indirect_calls().next().is_none()) {
        return;
    }
    let mut search = Search { pending: Vec::new(), seen: FxHashSet::default(), found: SmallVec::new() };
    let pointers = ir.pointers_for_inference();
    let mut resolved = Vec::new();
    for caller in ir.definitions().filter(|caller| !caller.is_opaque()) {
        for (index, call) in caller.calls().iter().enumerate() {
            if call.builtin == Builtin::None && caller.is_indirect(call) {
                let through_memory = || {
                    let targets = pointers.targets_up_to(caller.id, call.inst, MOST_TARGETS)?;
                    (targets.is_complete && caller.null_is_invalid(TypeId::PTR)).then(|| targets.functions.into())
                };
                let targets = search.targets(caller, call).or_else(through_memory);
                resolved
                    .extend(targets.filter(|targets| all_fit(caller, call, targets)).map(|it| (caller.id, index, it)));
            }
        }
    }
    for (caller, index, targets) in resolved {
        if let Some(summary) = &mut ir.summaries[caller] {
            summary.calls[index].targets = targets;
        }
    }
    let reached_only_so = ir.pointers_for_inference().reached_only_by_listing_calls();
    ir.callers = known_callers(ir, |callee| !ir.uses[callee].escapes() || reached_only_so.contains(callee.index()));
}

/// Whether each of `targets` takes the operands of `site` as its parameters, and returns once.
fn all_fit(caller: Definition<'_>, site: &CallSite, targets: &[GlobalId]) -> bool {
    // Stack slots were chosen on the strength of the direct calls, so a second return must not appear now.
    let is_plain = |target| {
        let is_copied = |param: Param| caller.ir.written(target, param.position()).byval.is_some();
        !caller.ir.written(target, AttrPosition::Function).has(Attr::ReturnsTwice)
            && (site.has_byval || !caller.ir.params(target).any(is_copied))
    };
    targets.iter().all(|&target| caller.module.call_fits(&caller.body[site.call], target) && is_plain(target))
}

struct Search<'a> {
    pending: Vec<(Definition<'a>, Value)>,
    seen: FxHashSet<(GlobalId, Value)>,
    found: Functions,
}

impl<'a> Search<'a> {
    fn targets(&mut self, caller: Definition<'a>, site: &CallSite) -> Option<Functions> {
        let call = &caller.body[site.call];
        self.pending.clear();
        self.seen.clear();
        self.found.clear();
        self.follow(caller, call.callee)?;
        while let Some((function, value)) = self.pending.pop() {
            self.visit(function, value, caller.null_is_invalid(caller.type_of(call.callee)))?;
        }
        self.found.sort_unstable();
        self.found.dedup();
        Some(self.found.clone())
    }

    fn follow(&mut self, function: Definition<'a>, value: Value) -> Option<()> {
        if self.seen.insert((function.id, value)) {
            self.pending.push((function, value));
        }
        (self.seen.len() <= BUDGET && !function.is_opaque()).then_some(())
    }

    fn visit(&mut self, function: Definition<'a>, value: Value, null_is_invalid: bool) -> Option<()> {
        let ir = function.ir;
        match value.kind() {
            Operand::Global(_) => self.found.push(ir.function_behind(value)?),
            Operand::Const(constant) => match function.module[constant] {
                Constant::Null if null_is_invalid => {}
                Constant::Undef | Constant::Poison => {}
                _ => return None,
            },
            Operand::Arg(index) => {
                let is_passed = ir.written(function.id, AttrPosition::Param(index)).byval.is_none();
                (is_passed && ir.knows_all_callers(function.id)).then_some(())?;
                for (caller, call) in ir.callers(function.id).take(BUDGET + 1) {
                    self.follow(caller, *caller.args(call).get(index as usize)?)?;
                }
                (ir.callers[function.id].len() <= BUDGET).then_some(())?;
            }
            Operand::Inst(inst) => self.visit_inst(function, inst, null_is_invalid)?,
        }
        Some(())
    }

    fn visit_inst(&mut self, function: Definition<'a>, inst: InstId, null_is_invalid: bool) -> Option<()> {
        if let Some(stores) = function.stores_read_by(inst) {
            return stores.iter().filter_map(|stored| stored.value).try_for_each(|value| self.follow(function, value));
        }
        match function.body[inst].op {
            Op::Select { if_true, if_false, .. } => self.follow(function, if_true).and(self.follow(function, if_false)),
            Op::Phi(incomings) => {
                function.body[incomings].iter().try_for_each(|each| self.follow(function, each.value))
            }
            Op::Load { ptr, access } if !access.is_volatile => {
                function.table_entries(ptr, TypeId::PTR)?.into_iter().try_for_each(|entry| match entry {
                    Loaded::Value(value) => self.follow(function, value),
                    Loaded::Zero => null_is_invalid.then_some(()),
                })
            }
            Op::Call(_) | Op::Invoke { .. } => function.call_at(inst)?.targets()?.iter().try_for_each(|&callee| {
                let callee = function.ir.trusted(callee)?;
                callee.returns().try_for_each(|(_, value)| self.follow(callee, value?))
            }),
            _ => None,
        }
    }
}
