//! Parameters and results that nothing needs leave the signatures of local functions.
//!
//! Need spreads backwards from effects, across calls too, so a value that only feeds itself around a recursion goes.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{
    Attr, AttrListId, AttrSet, AttrSetId, GlobalId, Id, IdVec, InstFlags, InstId, Op, Operand, OperandRole, Type,
    TypeId, Value,
};
use rayon::prelude::*;

use super::Round;
use super::support::calls::{Attrs, callee, function_attrs, is_removable, without};
use super::support::census::Census;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let census = round.census(edit);
    let needs = Needs::of(edit, round, &census);
    let shrinks = |function: GlobalId| !needs[function].result || needs[function].params.contains(&false);
    let shrinking: Vec<_> =
        edit.globals().into_iter().filter(|&function| edit.body(function).is_some() && shrinks(function)).collect();
    if shrinking.is_empty() {
        return;
    }
    // All that is not needed must go before any parameter that it uses does.
    round.change_all(edit, |body, _, _| {
        let function = body.function();
        for inst in body.insts() {
            match body[inst].op {
                _ if !needs[function].runs[inst] => body.remove(inst),
                Op::Ret(Some(_)) if !needs[function].result => body.set_op(inst, Op::Ret(None)),
                _ => {}
            }
        }
    });
    for &function in &shrinking {
        let Need { params, result, .. } = &needs[function];
        for (caller, calls) in census.callers(function) {
            edit.change(caller, |body, edit| calls.for_each(|inst| shrink_call(edit, body, inst, params, *result)));
        }
        params.iter().filter(|&&is_needed| !is_needed).for_each(|_| round.note(function, "parameter removed", ""));
        if !result {
            round.note(function, "result removed", "");
        }
    }
    for function in shrinking {
        let Need { params, result, .. } = &needs[function];
        edit.change(function, |body, edit| shrink_function(edit, body, params, *result));
        retype_calls(edit, &census, function);
    }
}

/// Whether the signature of `function` is for it and its callers alone to decide.
pub(super) fn is_free(edit: &Edit<'_>, census: &Census, function: GlobalId) -> bool {
    let is_variadic = || matches!(&edit[edit.value_type(function)], Type::Function(it) if it.variadic);
    // These speak of parameters by position.
    let counts = |attrs: &AttrSet| attrs.has(Attr::AllocSize) || attrs.has(Attr::AllocKind);
    // A call has the attributes of the declaration that its file saw.
    let call_counts = |&(caller, inst): &(GlobalId, InstId)| {
        let attrs = edit.body(caller).and_then(|body| Some(body[body[inst].op.call()?].attrs));
        attrs.is_some_and(|attrs| counts(&edit[edit[attrs].function]))
    };
    census.is_closed(edit, function)
        && !census.calls[function].is_empty()
        && !is_variadic()
        && !counts(function_attrs(edit, function))
        && !census.calls[function].iter().any(call_counts)
}

fn shrunk(edit: &mut Edit<'_>, mut attrs: Attrs, params: &[bool], has_result: bool) -> AttrListId {
    let mut is_kept = params.iter();
    attrs.params.retain(|_| is_kept.next() != Some(&false));
    if !has_result {
        attrs.ret = AttrSetId::EMPTY;
        for set in &mut attrs.params {
            *set = without(edit, *set, Attr::Returned);
        }
    }
    attrs.intern(edit)
}

/// Keeps the arguments that `params` marks. [`retype_calls`] must follow.
pub(super) fn shrink_call(edit: &mut Edit<'_>, body: &mut Draft, inst: InstId, params: &[bool], has_result: bool) {
    let Some(id) = body[inst].op.call().filter(|_| body.block_of(inst).is_some()) else { return };
    let mut call = body[id];
    call.attrs = shrunk(edit, Attrs::of(&edit[call.attrs], call.args.len()), params, has_result);
    let args: Vec<_> =
        body[call.args].iter().zip(params).filter_map(|(&arg, &is_kept)| is_kept.then_some(arg)).collect();
    call.args = body.values(&args);
    body.set_call(id, call);
    if !has_result {
        body.set_type(inst, TypeId::VOID);
        body.set_flags(inst, InstFlags::empty());
    }
}

pub(super) fn shrink_function(edit: &mut Edit<'_>, body: &mut Draft, params: &[bool], has_result: bool) {
    let Type::Function(old) = &edit[edit.value_type(body.function())] else { return };
    let result = if has_result { old.ret } else { TypeId::VOID };
    let attrs = shrunk(edit, Attrs::of(&edit[edit.attrs(body.function())], params.len()), params, has_result);
    edit.set_attrs(body, attrs);
    body.retain_params(params);
    edit.set_signature(body, result);
}

/// Gives the calls of `function` its type.
pub(super) fn retype_calls(edit: &mut Edit<'_>, census: &Census, function: GlobalId) {
    for (caller, calls) in census.callers(function) {
        edit.change(caller, |body, edit| {
            // A call that has been removed may name parameters that are gone.
            let calls = calls.filter(|&inst| body.block_of(inst).is_some());
            for id in calls.filter_map(|inst| body[inst].op.call()).collect::<Vec<_>>() {
                let mut call = body[id];
                call.signature = edit.value_type(function);
                body.set_call(id, call);
            }
        });
    }
}

/// What is needed of one function.
#[derive(Clone, Default)]
struct Need {
    params: Vec<bool>,
    /// True too if there is no result to remove.
    result: bool,
    runs: IdVec<InstId, bool>,
}

impl Need {
    /// Before any instruction is known to run.
    fn at_first(edit: &Edit<'_>, census: &Census, function: GlobalId) -> Self {
        let Some(body) = edit.body(function) else { return Self { result: true, ..Self::default() } };
        let is_free = is_free(edit, census, function);
        let has_result = matches!(&edit[edit.value_type(function)], Type::Function(it) if it.ret != TypeId::VOID);
        Self { params: vec![!is_free; body.params().len()], result: !is_free || !has_result, ..Self::default() }
    }
}

/// Shows `visit` the operands of `inst`, but for those that go to what is not needed so far.
fn for_each_needed(
    edit: &Edit<'_>,
    needs: &IdVec<GlobalId, Need>,
    (body, inst): (&Draft, InstId),
    mut visit: impl FnMut(Value),
) {
    let callee = callee(edit, body, inst);
    body.for_each_use(inst, |value, role| match (role, callee) {
        _ if matches!(value.kind(), Operand::Const(_) | Operand::Global(_)) => {}
        (OperandRole::Argument(at), Some(callee)) if needs[callee].params.get(at as usize) == Some(&false) => {}
        (OperandRole::Returned, _) if !needs[body.function()].result => {}
        _ => visit(value),
    });
}

struct Needs<'a> {
    edit: &'a Edit<'a>,
    census: &'a Census,
    of: IdVec<GlobalId, Need>,
    /// Values that have turned out to be needed.
    pending: Vec<(GlobalId, Value)>,
}

impl Needs<'_> {
    fn of(edit: &mut Edit<'_>, round: &Round<'_, '_>, census: &Census) -> IdVec<GlobalId, Need> {
        let at_first = |index| Need::at_first(edit, census, GlobalId::new(index));
        let of = IdVec::from((0..census.calls.len()).into_par_iter().map(at_first).collect::<Vec<_>>());
        // Nearly all need stays within its body, where it spreads in parallel.
        let bodies = round.change_each(edit, edit.globals(), |body, edit, round| {
            let (mut runs, mut pending, mut from_others) = (body.inst_table(false), body.insts(), Vec::new());
            pending.retain(|&inst| !is_removable(edit, round, body, inst));
            while let Some(inst) = pending.pop() {
                if !std::mem::replace(&mut runs[inst], true) {
                    for_each_needed(edit, &of, (body, inst), |value| {
                        pending.extend(value.as_inst());
                        from_others.extend(body.op_of(value).is_none_or(|op| op.call().is_some()).then_some(value));
                    });
                }
            }
            from_others.sort_unstable();
            from_others.dedup();
            (body.function(), runs, from_others)
        });
        let mut needs = Needs { edit, census, of, pending: Vec::new() };
        for (function, runs, from_others) in bodies {
            needs.of[function].runs = runs;
            needs.pending.extend(from_others.into_iter().map(|value| (function, value)));
        }
        while let Some((function, value)) = needs.pending.pop() {
            edit.body(function).into_iter().for_each(|body| needs.need(body, value));
        }
        needs.of
    }

    fn run(&mut self, body: &Draft, inst: InstId) {
        if !std::mem::replace(&mut self.of[body.function()].runs[inst], true) {
            for_each_needed(self.edit, &self.of, (body, inst), |value| self.pending.push((body.function(), value)));
        }
    }

    fn need(&mut self, body: &Draft, value: Value) {
        let (edit, function) = (self.edit, body.function());
        match value.kind() {
            Operand::Inst(inst) => {
                self.run(body, inst);
                if let Some(callee) = callee(edit, body, inst).and_then(|callee| edit.body(callee))
                    && !std::mem::replace(&mut self.of[callee.function()].result, true)
                {
                    for block in callee.blocks() {
                        if let Op::Ret(Some(value)) = callee[callee.terminator(block)].op {
                            self.pending.push((callee.function(), value));
                        }
                    }
                }
            }
            Operand::Arg(position) if !std::mem::replace(&mut self.of[function].params[position as usize], true) => {
                for (&(caller, call), passed) in
                    self.census.calls[function].iter().zip(self.census.passed(edit, function, position as usize))
                {
                    self.pending.extend(self.of[caller].runs[call].then_some(passed));
                }
            }
            _ => {}
        }
    }
}
