//! Chooses the functions whose callers are worth keeping apart.

use attributor_ir::{GlobalId, Id, IdVec};
use fixedbitset::FixedBitSet;

use super::Templates;
use super::solve::Graph;
use super::subject::Subject;
use super::template::{Call, Callee, Local, Rule, Seed, Template, Var};

/// A wrapper or a helper with a larger template does much else.
const LARGEST_HELPER: usize = 160;
/// How deep wrappers are followed around wrappers.
const MOST_WRAPPERS: usize = 4;

/// Why a function has several instances. Each reason has its own budget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    /// It returns new memory, or is variadic. Each call has its own instance.
    Allocates,
    /// It is small, and stores or returns what it is given. Each call has its own instance.
    Helps,
    /// It calls what it is given, itself or through others.
    Callbacks,
}

impl Reason {
    pub const COUNT: usize = 3;
}

#[derive(Clone)]
pub(super) struct Cloning {
    reasons: IdVec<GlobalId, Option<Reason>>,
    variadic: FixedBitSet,
}

impl Cloning {
    /// For allocators, whose results would all be one object, and for variadic functions, whose arguments would.
    pub fn of_allocators(subject: &Subject<'_>, templates: &Templates) -> Self {
        let variadic = templates.iter().filter(|(_, it)| it.as_ref().is_some_and(|it| it.variadic_tail.is_some()));
        let reasons = subject.models.values().iter().map(|model| model.map(|_| Reason::Allocates)).collect();
        let mut cloning = Self { reasons, variadic: variadic.map(|(function, _)| function.index()).collect() };
        cloning.add_helpers(templates, Reason::Allocates, |cloning, template| {
            let is_heap = |seed| matches!(seed, Seed::Local(local) if matches!(template.locals[local], Local::Heap(_)));
            let allocated = template.seeds.iter().filter(|&&(_, seed)| is_heap(seed)).map(|&(var, _)| var);
            let results =
                template.calls.iter().filter(|call| cloning.may_be_cloned(call)).flat_map(|it| it.result.vars());
            let fresh = template.derived_from(allocated.chain(results));
            template.returns_a_pointer && template.result.iter().any(|var| fresh.contains(var.index()))
        });
        cloning.variadic.ones().for_each(|function| cloning.reasons[GlobalId::new(function)] = Some(Reason::Allocates));
        cloning
    }

    /// Also for whatever may have made a call in `graph` ambiguous. Nothing, if none is.
    pub fn with_callbacks(mut self, templates: &Templates, graph: &Graph) -> Option<Self> {
        let mut callers = IdVec::<GlobalId, Vec<GlobalId>>::filled(Vec::new(), templates.len());
        let (mut pending, mut is_any_ambiguous) = (Vec::new(), false);
        for instance in graph.instances.values() {
            let (Some(function), template) = (instance.function, &*instance.template) else { continue };
            let given = given(template);
            for (call, reach) in template.calls.iter().zip(&instance.calls) {
                let callees = reach.callees.iter().map(|&callee| graph.instances[callee].function);
                if let Callee::Through(callee) = call.callee
                    && (reach.is_open || callees.len() > 1 || callees.clone().any(|it| it.is_none()))
                {
                    is_any_ambiguous = true;
                    pending.extend(given.contains(callee.index()).then_some(function));
                }
                if template.args_of(call).iter().any(|arg| given.contains(arg.index())) {
                    callees.flatten().for_each(|callee| callers[callee].push(function));
                }
            }
        }
        while let Some(function) = pending.pop() {
            self.reasons[function].get_or_insert(Reason::Callbacks);
            pending.append(&mut callers[function]);
        }
        self.add_helpers(templates, Reason::Helps, |cloning, template| {
            let given = template.derived_from(template.params());
            let is_given = |var: &Var| given.contains(var.index());
            let moves = |(var, rule, _): &(Var, Rule, _)| match rule {
                Rule::Store { value, .. } => is_given(value),
                Rule::CopyFrom { .. } => is_given(var),
                _ => false,
            };
            let hands_on = |call: &Call| cloning.may_be_cloned(call) && template.args_of(call).iter().any(is_given);
            template.result.iter().any(is_given)
                || template.rules.iter().any(moves)
                || template.calls.iter().any(hands_on)
        });
        is_any_ambiguous.then_some(self)
    }

    fn add_helpers(&mut self, templates: &Templates, reason: Reason, qualifies: impl Fn(&Self, &Template) -> bool) {
        for _ in 0..MOST_WRAPPERS {
            let is_new_helper = |function: GlobalId| {
                let template = templates[function].as_ref().filter(|template| template.size() <= LARGEST_HELPER);
                self.reasons[function].is_none() && template.is_some_and(|template| qualifies(self, template))
            };
            let helpers: Vec<_> = templates.ids().filter(|&function| is_new_helper(function)).collect();
            helpers.into_iter().for_each(|function| self.reasons[function] = Some(reason));
        }
    }

    fn may_be_cloned(&self, call: &Call) -> bool {
        match call.callee {
            Callee::Direct(callee) => self.reasons[callee].is_some(),
            Callee::Through(_) => true,
        }
    }

    pub fn reason(&self, function: GlobalId) -> Option<Reason> {
        self.reasons[function]
    }

    /// Whether its instances have only the blocks that their call's constants leave. The first argument of an `ioctl`
    /// says what the others are.
    pub fn is_fitted(&self, function: GlobalId) -> bool {
        self.variadic.contains(function.index())
    }
}

/// The variables that may depend on the arguments, in registers or through the function's own objects and calls.
fn given(template: &Template) -> FixedBitSet {
    let locals = template.seeds.iter().filter(|(_, seed)| matches!(seed, Seed::Local(_))).map(|&(var, _)| var);
    let results = template.calls.iter().flat_map(|call| call.result.vars());
    template.derived_from(template.params().chain(locals).chain(results).filter(|_| template.param_words > 0))
}
