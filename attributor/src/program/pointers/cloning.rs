//! Chooses the functions whose callers are worth keeping apart.

use attributor_ir::{GlobalId, Id, IdVec, InstId};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::Templates;
use super::sets::{Address, Flags, Set};
use super::solve::{Graph, Instance, Owner, Reach};
use super::subject::Subject;
use super::template::{Call, Callee, Local, Rule, Seed, Template, Var};

/// A wrapper or a helper with a larger template does much else.
const LARGEST_HELPER: usize = 160;
/// How deep wrappers are followed around wrappers.
const MOST_WRAPPERS: usize = 4;
/// A callback that is more pointers away from an argument is not what the call is about.
const MOST_INDIRECTIONS: usize = 6;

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
    /// The functions whose calls matter, unless all do.
    relevant: Option<FixedBitSet>,
    /// The direct calls that bring in callbacks of the caller's own, and do not just hand on what it was given.
    introducing: FxHashSet<(GlobalId, Option<InstId>)>,
}

impl Cloning {
    /// For allocators, whose results would all be one object, and for variadic functions, whose arguments would.
    pub fn of_allocators(subject: &Subject<'_>, templates: &Templates) -> Self {
        let variadic = templates.iter().filter(|(_, it)| it.as_ref().is_some_and(|it| it.variadic_tail.is_some()));
        let reasons = subject.models.values().iter().map(|model| model.map(|_| Reason::Allocates)).collect();
        let variadic = variadic.map(|(function, _)| function.index()).collect();
        let mut cloning = Self { reasons, variadic, relevant: None, introducing: FxHashSet::default() };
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

    /// Also for whatever may have made a call in `graph` ambiguous, below `roots` if there are any. Nothing, if none is.
    pub fn with_callbacks(mut self, templates: &Templates, graph: &Graph, roots: &[GlobalId]) -> Option<Self> {
        self.relevant = reached_from(graph, roots);
        let carriers = Carriers::new(graph, self.relevant.as_ref())?;
        let mut callers = IdVec::<GlobalId, Vec<GlobalId>>::filled(Vec::new(), templates.len());
        let mut pending = Vec::new();
        for instance in graph.instances.values() {
            let (Some(function), template) = (instance.function, &*instance.template) else { continue };
            let (given, own) = (given(template), own(template));
            for (call, reach) in template.calls.iter().zip(&instance.calls) {
                let passes_callbacks = |among: &FixedBitSet| {
                    let mut args = template.args_of(call).iter().filter(|arg| among.contains(arg.index()));
                    args.any(|&arg| carriers.may_lead_to_a_callback(graph.nodes[instance.node_of(arg)].set))
                };
                if matches!(call.callee, Callee::Through(callee) if given.contains(callee.index())) {
                    pending.extend(is_ambiguous(graph, reach).then_some(function));
                }
                if passes_callbacks(&given) {
                    let callees = reach.callees.iter().filter_map(|&callee| graph.instances[callee].function);
                    callees.for_each(|callee| callers[callee].push(function));
                }
                self.introducing.extend(passes_callbacks(&own).then_some((function, call.inst)));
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
        Some(self)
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

    /// As [`Cloning::reason`], for the calls that `caller` makes.
    pub fn reason_in(&self, caller: GlobalId, function: GlobalId) -> Option<Reason> {
        let matters = self.relevant.as_ref().is_none_or(|relevant| relevant.contains(caller.index()));
        self.reasons[function].filter(|&reason| matters || reason == Reason::Allocates)
    }

    pub fn introduces(&self, call: (GlobalId, Option<InstId>)) -> bool {
        self.introducing.contains(&call)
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

/// The variables that may hold what the function did not get as an argument.
fn own(template: &Template) -> FixedBitSet {
    let addresses = template.seeds.iter().filter(|(_, seed)| !matches!(seed, Seed::Flags(_))).map(|&(var, _)| var);
    template.derived_from(addresses.chain(template.calls.iter().flat_map(|call| call.result.vars())))
}

/// The functions that `roots` lead to, if there are roots.
fn reached_from(graph: &Graph, roots: &[GlobalId]) -> Option<FixedBitSet> {
    let (mut seen, mut functions) =
        (FixedBitSet::with_capacity(graph.instances.len()), FixedBitSet::with_capacity(graph.entries.len()));
    let mut pending: Vec<_> = roots.iter().filter_map(|&root| graph.entries[root]).collect();
    while let Some(id) = pending.pop() {
        if !seen.put(id.index()) {
            let instance = &graph.instances[id];
            functions.extend(instance.function.map(Id::index));
            pending.extend(instance.calls.iter().flat_map(|reach| &reach.callees));
        }
    }
    (!roots.is_empty()).then_some(functions)
}

fn is_ambiguous(graph: &Graph, reach: &Reach) -> bool {
    reach.is_open
        || !matches!(reach.callees[..], [] | [_])
        || reach.callees.iter().any(|&it| graph.instances[it].function.is_none())
}

/// The targets of ambiguous calls, and the objects from which pointers lead to those.
struct Carriers<'g> {
    graph: &'g Graph,
    objects: FixedBitSet,
    lists: FixedBitSet,
}

impl<'g> Carriers<'g> {
    /// Nothing, if no call is ambiguous.
    fn new(graph: &'g Graph, relevant: Option<&FixedBitSet>) -> Option<Self> {
        let matters = |instance: &&Instance| {
            instance.function.zip(relevant).is_none_or(|(function, relevant)| relevant.contains(function.index()))
        };
        let reaches = graph.instances.values().iter().filter(matters).flat_map(|instance| &instance.calls);
        let mut ambiguous = reaches.filter(|reach| is_ambiguous(graph, reach)).peekable();
        ambiguous.peek()?;
        let mut objects = FixedBitSet::with_capacity(graph.objects.len());
        objects.extend(
            ambiguous.flat_map(|reach| &reach.callees).filter_map(|&it| Some(graph.instances[it].function?.index())),
        );
        let mut carriers = Self { graph, objects, lists: FixedBitSet::new() };
        (0..MOST_INDIRECTIONS).for_each(|_| carriers.add_holders());
        Some(carriers)
    }

    fn add_holders(&mut self) {
        let has_a_carrier =
            |(_, list): &(_, &[Address])| list.iter().any(|it| self.objects.contains(it.object.index()));
        self.lists = self.graph.lists.iter().filter(has_a_carrier).map(|(list, _)| list.index()).collect();
        for node in self.graph.nodes.values() {
            if let Owner::Cell(object) = node.owner {
                self.objects.extend(self.lists.contains(node.set.list.index()).then_some(object.index()));
            }
        }
    }

    /// What has escaped may have done so only because callers were merged.
    fn may_lead_to_a_callback(&self, set: Set) -> bool {
        set.flags.contains(Flags::FOREIGN) || self.lists.contains(set.list.index())
    }
}
