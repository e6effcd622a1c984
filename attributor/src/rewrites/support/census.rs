//! Who calls each function of an edit, and which globals are used in other ways.

use std::sync::Arc;

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{
    Attr, Binding, Constant, Function, GlobalId, GlobalUses, IdVec, InstId, Linkage, Op, Operand, OperandRole, Value,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::calls::{callee, function_attrs};
use crate::program::Ir;

/// The globals that assembly, a linker, the start-up code or the code generator may use without the IR showing how.
pub fn pinned_globals(ir: &Ir<'_>) -> IdVec<GlobalId, bool> {
    let module = ir.module();
    let is_pinned = |global: GlobalId| {
        let is_called_later = module[global].linkage.is_local() && ir.uses(global).contains(GlobalUses::PUBLIC);
        is_called_later || ir.uses(global).intersects(GlobalUses::IN_ASSEMBLY | GlobalUses::IN_SECTION)
    };
    let mut pinned: IdVec<_, _> = module.globals().map(is_pinned).collect();
    let lists = module.globals().filter(|&global| module[global].linkage == Linkage::Appending);
    let mut pending: Vec<Value> = lists.filter_map(|list| module[list].initializer()).collect();
    while let Some(value) = pending.pop() {
        match value.kind() {
            Operand::Global(global) => pinned[global] = true,
            _ => pending.extend(module.constant(value).into_iter().flat_map(Constant::operands)),
        }
    }
    let trap_functions =
        module.attr_sets().filter_map(|set| module.global_named(module[set].string("trap-func-name")?));
    trap_functions.for_each(|function| pinned[function] = true);
    pinned
}

/// The globals that one global uses.
#[derive(Default)]
struct References {
    /// The revision of its body and its initialiser, when these were found.
    version: (Option<u32>, Option<Value>),
    /// Its plain direct calls, if its body can be changed.
    calls: Vec<(InstId, GlobalId)>,
    /// The others, perhaps repeatedly.
    mentioned: Vec<GlobalId>,
}

impl References {
    fn version_of(edit: &Edit<'_>, user: GlobalId) -> (Option<u32>, Option<Value>) {
        (edit.body(user).map(Draft::revision), edit.initializer(user))
    }

    fn of(edit: &Edit<'_>, user: GlobalId) -> Self {
        let (module, mut found) = (edit.module(), Self { version: Self::version_of(edit, user), ..Self::default() });
        let mut pending: Vec<_> = match edit.initializer(user) {
            Some(initializer) => vec![initializer],
            None => module[user].operands().collect(),
        };
        let mut mention = |value: Value| {
            let is_number = || matches!(edit.constant(value), Some(Constant::Int(_) | Constant::Null));
            if matches!(value.kind(), Operand::Global(_) | Operand::Const(_)) && !is_number() {
                pending.push(value);
            }
        };
        match (edit.body(user), module.body(user)) {
            (Some(body), _) => {
                for inst in body.insts() {
                    let callee = callee(edit, body, inst);
                    found.calls.extend(callee.map(|callee| (inst, callee)));
                    body.for_each_use(inst, |value, role| {
                        if role != OperandRole::Callee || callee.is_none() {
                            mention(value);
                        }
                    });
                }
            }
            (None, Some(body)) => body.insts().for_each(|inst| body.for_each_operand(inst, &mut mention)),
            (None, None) => {}
        }
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            match (value.kind(), edit.constant(value)) {
                (Operand::Global(global), _) => found.mentioned.push(global),
                (_, Some(Constant::Int(_))) => {}
                (_, Some(constant)) if seen.insert(value) => pending.extend(constant.operands()),
                _ => {}
            }
        }
        found
    }
}

pub struct Census {
    /// The plain direct calls of each function, from bodies that can be changed, caller by caller.
    pub calls: IdVec<GlobalId, SmallVec<[(GlobalId, InstId); 4]>>,
    /// Whether the IR mentions each global in any other way.
    pub is_mentioned: IdVec<GlobalId, bool>,
    /// Nothing for a global that is gone.
    references: IdVec<GlobalId, Option<Arc<References>>>,
    /// Whether all that can happen to each global is one of its `calls`.
    is_closed: IdVec<GlobalId, bool>,
}

impl Census {
    /// Looks only at the globals that have changed since an `earlier` census of the same edit.
    pub fn of(edit: &Edit<'_>, is_pinned: &IdVec<GlobalId, bool>, earlier: Option<&Self>) -> Self {
        let (count, mut references) = (is_pinned.len(), IdVec::filled(None, is_pinned.len()));
        let mut changed = edit.globals();
        changed.retain(|&user| {
            let known = earlier.and_then(|earlier| earlier.references[user].as_ref());
            references[user] = known.filter(|known| known.version == References::version_of(edit, user)).cloned();
            references[user].is_none()
        });
        let found: Vec<_> = changed.par_iter().map(|&user| Arc::new(References::of(edit, user))).collect();
        changed.into_iter().zip(found).for_each(|(user, found)| references[user] = Some(found));

        let (mut calls, mut is_mentioned) = (IdVec::filled(SmallVec::new(), count), IdVec::filled(false, count));
        for (user, references) in references.iter().filter_map(|(user, it)| Some((user, it.as_ref()?))) {
            references.calls.iter().for_each(|&(inst, callee)| calls[callee].push((user, inst)));
            references.mentioned.iter().for_each(|&global| is_mentioned[global] = true);
        }
        let is_closed = is_pinned.ids().map(|id| edit.is_local(id) && !is_pinned[id] && !is_mentioned[id]).collect();
        Self { calls, is_mentioned, references, is_closed }
    }

    /// The globals that `user` calls or mentions, perhaps repeatedly.
    pub fn uses(&self, user: GlobalId) -> impl Iterator<Item = GlobalId> {
        let references = self.references[user].iter();
        references.flat_map(|it| it.calls.iter().map(|call| call.1).chain(it.mentioned.iter().copied()))
    }

    /// Whether `function` is used only by its [`calls`](Census::calls), and they and it may be changed together.
    pub fn is_closed(&self, edit: &Edit<'_>, function: GlobalId) -> bool {
        self.is_closed[function] && is_transparent(edit, function)
    }

    /// The callers of `function`, each with its calls.
    pub fn callers(&self, function: GlobalId) -> impl Iterator<Item = (GlobalId, impl Iterator<Item = InstId>)> {
        let by_caller = self.calls[function].chunk_by(|first, second| first.0 == second.0);
        by_caller.map(|calls| (calls[0].0, calls.iter().map(|call| call.1)))
    }

    /// What each call of `function` passes at `position`, with the caller.
    pub fn passed<'a>(
        &'a self,
        edit: &'a Edit<'_>,
        function: GlobalId,
        position: usize,
    ) -> impl Iterator<Item = (GlobalId, Value)> {
        self.calls[function].iter().filter_map(move |&(caller, inst)| {
            let body = edit.body(caller)?;
            let (Op::Call(call) | Op::Invoke { call, .. }) = body[inst].op else { return None };
            Some((caller, body[body[call].args][position]))
        })
    }
}

/// Whether a call of `function` does just what its body in the edit says.
pub fn is_transparent(edit: &Edit<'_>, function: GlobalId) -> bool {
    let attrs = function_attrs(edit, function);
    let has_no_preamble = |header: &Function| header.prefix.is_none() && header.prologue.is_none();
    edit.body(function).is_some()
        && edit.binding(function) == Binding::Exact
        && edit.module()[function].as_function().is_some_and(has_no_preamble)
        && ![Attr::NoIpa, Attr::NoBuiltin, Attr::ReturnsTwice].into_iter().any(|attr| attrs.has(attr))
        && !attrs.strings().any(|(key, _)| key.starts_with("instrument-function") || key == "interrupt")
}
