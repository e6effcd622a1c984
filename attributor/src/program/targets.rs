//! The possible targets of indirect calls.
//!
//! They decide the call graph, so they are found before solving, by following each callee backwards through selects,
//! phis, stack slots, constant tables, the arguments of local functions and the results of trusted ones. Any other
//! source leaves the call unknown. Calling null or `undef` is undefined, so those add no target.

use attributor_ir::{Attr, AttrPosition, Constant, GlobalId, InstId, Op, Operand, TypeId, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Builtin, CallSite, Definition, Ir, Loaded, Param};

/// The values that one search may visit.
const BUDGET: usize = 512;

pub(super) fn resolve_indirect_calls(ir: &mut Ir<'_>) {
    let mut search = Search { pending: Vec::new(), seen: FxHashSet::default(), found: SmallVec::new() };
    let mut resolved = Vec::new();
    for caller in ir.definitions().filter(|caller| !caller.is_opaque()) {
        for (index, call) in caller.calls().iter().enumerate() {
            if call.targets().is_none() && call.builtin == Builtin::None {
                resolved.extend(search.targets(caller, call).map(|targets| (caller.id, index, targets)));
            }
        }
    }
    for (caller, index, targets) in resolved {
        if let Some(summary) = &mut ir.summaries[caller] {
            summary.calls[index].targets = targets;
        }
    }
}

struct Search<'a> {
    pending: Vec<(Definition<'a>, Value)>,
    seen: FxHashSet<(GlobalId, Value)>,
    found: SmallVec<[GlobalId; 2]>,
}

impl<'a> Search<'a> {
    fn targets(&mut self, caller: Definition<'a>, site: &CallSite) -> Option<SmallVec<[GlobalId; 2]>> {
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
        // Stack slots were chosen on the strength of the direct calls, so a second return must not appear now.
        let is_plain = |target| {
            let is_copied = |param: Param| caller.ir.written(target, param.position()).byval.is_some();
            !caller.ir.written(target, AttrPosition::Function).has(Attr::ReturnsTwice)
                && (site.has_byval || !caller.ir.params(target).any(is_copied))
        };
        self.found
            .iter()
            .all(|&target| caller.module.call_fits(call, target) && is_plain(target))
            .then(|| self.found.clone())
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
