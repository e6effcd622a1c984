//! Instances of functions, and the calls between them.

use std::sync::Arc;

use attributor_ir::{GlobalId, Id, IdVec, InstId, TypeId, define_id};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::contexts::ContextId;
use super::memory::Shape;
use super::{Cause, NodeId, Origin, Owner, Solver, Use};
use crate::program::Param;
use crate::program::pointers::constants::Content;
use crate::program::pointers::declared::Typing;
use crate::program::pointers::scan;
use crate::program::pointers::sets::{Address, Flags, ListId, ObjectId, Region, Set};
use crate::program::pointers::template::{Call, Callee, Local, LocalId, Rule, Seed, Template, Var, Words};

/// A call that gains more targets than this at once reaches them through a group, which other calls share.
const FEW_TARGETS: usize = 16;

define_id! {
    /// One of [`PointsTo::instances`](crate::program::pointers::PointsTo::instances).
    pub struct InstanceId;
}

/// A function as some of its callers use it, or a group of functions that many calls may reach.
pub(in crate::program::pointers) struct Instance {
    /// Absent from a group.
    pub function: Option<GlobalId>,
    pub template: Arc<Template>,
    /// For each of the template's calls.
    pub calls: Box<[Reach]>,
    pub(super) context: ContextId,
    first_node: NodeId,
    first_object: ObjectId,
}

/// Where one call of one instance leads.
#[derive(Clone, Default)]
pub(in crate::program::pointers) struct Reach {
    pub callees: SmallVec<[InstanceId; 2]>,
    /// Whether it may also be to whatever foreign code can call.
    pub is_open: bool,
}

impl Instance {
    pub fn node_of(&self, var: Var) -> NodeId {
        match var.is_shared() {
            true => NodeId::shared(var),
            false => NodeId::new(self.first_node.index() + var.index() - Var::SHARED),
        }
    }

    pub fn var_of(&self, node: NodeId) -> Var {
        Var::new(node.index() - self.first_node.index() + Var::SHARED)
    }

    pub fn object_of(&self, local: LocalId) -> ObjectId {
        ObjectId::new(self.first_object.index() + local.index())
    }
}

/// A list of addresses, as the callee of a call.
#[derive(Clone, Copy)]
struct Callable {
    functions: ListId,
    /// Whether it has any pointer but to the start of a function.
    has_others: bool,
}

#[derive(Default)]
pub(super) struct Groups {
    callable: FxHashMap<ListId, Callable>,
    /// By their functions, and the signature, words of arguments and simplicity of the calls.
    known: FxHashMap<(ListId, TypeId, usize, bool), InstanceId>,
    /// The calls whose callee may be a number that the language does not allow them to call.
    doubtful_calls: Vec<(Use, usize)>,
    /// The calls through pointers that reach a function from any instance.
    sites_with_targets: FxHashSet<(Option<GlobalId>, Option<InstId>)>,
}

impl Solver<'_> {
    pub(super) fn instantiate(
        &mut self,
        function: Option<GlobalId>,
        template: Arc<Template>,
        context: ContextId,
    ) -> InstanceId {
        let id = self.graph.instances.next_id();
        let (first_node, first_object) = (self.graph.nodes.next_id(), self.graph.objects.next_id());
        (Var::SHARED..template.values.len()).for_each(|_| _ = self.new_node(Owner::Instance(id)));
        for &local in template.locals.values() {
            let typing = if let Local::Stack(_, Some(ty)) = local { Typing::Declared(ty) } else { Typing::Unknown };
            self.new_object(Origin::Local(id, local), typing, true);
        }
        let calls = vec![Reach::default(); template.calls.len()].into();
        self.unstarted.push_back(id);
        self.graph.instances.push(Instance { function, template, calls, context, first_node, first_object })
    }

    pub(super) fn start(&mut self, instance: InstanceId) {
        let template = self.graph.instances[instance].template.clone();
        for &(var, seed) in &template.seeds {
            let set = match seed {
                Seed::Flags(flags) => Set::of_flags(flags),
                Seed::Global(global, offsets) => self.set_of(Content::Address(global, offsets)),
                Seed::Local(local) => {
                    let address = Address::start_of(self.graph.instances[instance].object_of(local));
                    Set { list: self.graph.lists.intern(vec![address]), ..Set::EMPTY }
                }
            };
            self.send(self.node_of(instance, var), set, Cause::Initial);
        }
        for (index, call) in template.calls.iter().enumerate() {
            if let Callee::Direct(callee) = call.callee {
                self.call(instance, index, callee);
            }
        }
    }

    pub(super) fn call_from_outside(&mut self, function: GlobalId) {
        if let Some(instance) = self.entry(function) {
            self.enter_from_outside(function, instance);
        }
    }

    /// The instance of the module's own body of `function` that foreign code calls.
    fn entry(&mut self, function: GlobalId) -> Option<InstanceId> {
        let definition = self.subject.ir.definition(function)?;
        if self.graph.entries[function].is_none() {
            self.graph.entries[function] = Some(match self.subject.body(function) {
                Some(_) => self.shared_instance(function),
                None => self.instantiate(
                    Some(function),
                    scan::template_of_body(self.subject, definition, None).into(),
                    ContextId::NONE,
                ),
            });
        }
        self.graph.entries[function]
    }

    /// Notes that a call leads to `callee`. If that only models a body which may be replaced, the body may run too.
    fn reach(&mut self, caller: InstanceId, index: usize, callee: InstanceId) {
        let unread = self.graph.instances[callee].function.filter(|&function| self.subject.body(function).is_none());
        let callee = unread.and_then(|function| self.entry(function)).unwrap_or(callee);
        self.graph.instances[caller].calls[index].callees.push(callee);
    }

    fn enter_from_outside(&mut self, function: GlobalId, instance: InstanceId) {
        let (subject, template) = (self.subject, self.graph.instances[instance].template.clone());
        let types = subject.ir.param_types(function).iter();
        let values =
            types.flat_map(|&ty| std::iter::repeat_n(subject.foreign_value(ty), subject.word_count(ty) as usize));
        for (param, flags) in template.params().zip(values) {
            self.send(self.node_of(instance, param), Set::of_flags(flags), Cause::Escaped(function.into()));
        }
        if let Some(tail) = self.variadic_tail(instance) {
            self.send(tail, Set::FOREIGN, Cause::Escaped(function.into()));
        }
        template.result.iter().for_each(|&var| self.connect(self.node_of(instance, var), NodeId::OUTSIDE));
    }

    fn variadic_tail(&mut self, instance: InstanceId) -> Option<NodeId> {
        let instance = &self.graph.instances[instance];
        Some(self.writer(instance.object_of(instance.template.variadic_tail?), Shape::WHOLE))
    }

    pub(super) fn call_through(&mut self, used: Use, callees: Set, index: usize) {
        let Callable { functions, has_others } = self.callable(callees.list);
        let (caller, count) = (&self.graph.instances[used.instance], self.graph.lists[functions].len());
        let (is_group, is_rust) = (caller.function.is_none(), caller.template.is_rust);
        self.groups.sites_with_targets.extend((count > 0).then_some((caller.function, used.at)));
        let is_number = callees.flags.contains(Flags::NUMBER);
        if has_others
            || callees.flags.intersects(Flags::FOREIGN | Flags::RELATIVE | Flags::ODD)
            || is_number && !is_rust
        {
            self.call_outside(used, index);
        } else if is_number || callees.flags.contains(Flags::STRAY) {
            self.groups.doubtful_calls.push((used, index));
        }
        if count > FEW_TARGETS && !is_group {
            let group = self.group(used.instance, index, functions);
            return self.link(used.instance, index, group);
        }
        for position in 0..count {
            self.call(used.instance, index, GlobalId::new(self.graph.lists[functions][position].object.index()));
        }
    }

    fn callable(&mut self, list: ListId) -> Callable {
        *self.groups.callable.entry(list).or_insert_with(|| {
            let is_code = |address: &Address| matches!(self.graph.objects[address.object].origin, Origin::Code(_));
            let (code, data): (Vec<_>, Vec<_>) = self.graph.lists[list].iter().copied().partition(is_code);
            self.graph.work += code.len() + data.len();
            Callable {
                has_others: data.iter().any(|it| it.region != Region::InANumber)
                    || code.iter().any(|it| !matches!(it.region, Region::START | Region::InANumber)),
                functions: self.graph.lists.intern(code.iter().map(|it| Address::start_of(it.object)).collect()),
            }
        })
    }

    /// Rust's enums share a field between functions and numbers, so a number is only taken for the callee if nothing else is.
    pub(super) fn give_up_on_doubtful_calls(&mut self) -> bool {
        let mut calls = std::mem::take(&mut self.groups.doubtful_calls);
        calls.retain(|(used, _)| {
            !self.groups.sites_with_targets.contains(&(self.graph.instances[used.instance].function, used.at))
        });
        calls.iter().for_each(|&(used, index)| self.call_outside(used, index));
        !calls.is_empty()
    }

    fn call_outside(&mut self, used: Use, index: usize) {
        if !std::mem::replace(&mut self.graph.instances[used.instance].calls[index].is_open, true) {
            self.pass_outside(used.instance, index, used.cause());
        }
    }

    fn pass_outside(&mut self, caller: InstanceId, index: usize, cause: Cause) {
        let template = self.graph.instances[caller].template.clone();
        let call = &template.calls[index];
        template.args_of(call).iter().for_each(|&arg| self.leak(self.node_of(caller, arg), cause));
        call.result.vars().for_each(|var| self.send(self.node_of(caller, var), Set::FOREIGN, cause));
    }

    fn call(&mut self, caller: InstanceId, index: usize, function: GlobalId) {
        let (subject, call) = (self.subject, &self.graph.instances[caller].template.calls[index]);
        let global = &subject.ir.module()[function];
        let is_simple = || {
            let takes_a_register =
                |param: Param| subject.ir.is_plain(param) && subject.takes_a_register(subject.ir.param_type(param));
            call.is_simple && subject.ir.params(function).all(takes_a_register)
        };
        if global.value_type == call.signature || is_simple() {
            let callee = self.instance_for(caller, index, function);
            self.link(caller, index, callee);
        } else {
            // Only the calling convention knows which argument lands where.
            let callee = self.shared_instance(function);
            self.reach(caller, index, callee);
            self.escape(function.into(), Cause::WrongType);
            self.pass_outside(caller, index, Cause::WrongType);
        }
    }

    fn link(&mut self, caller: InstanceId, index: usize, callee: InstanceId) {
        self.reach(caller, index, callee);
        let [calling, called] = [caller, callee].map(|instance| self.graph.instances[instance].template.clone());
        let call = &calling.calls[index];
        let mut args = calling.args_of(call).iter().copied();
        for param in called.params() {
            self.pass(args.next().map(|arg| self.node_of(caller, arg)), self.node_of(callee, param));
        }
        if let Some(tail) = self.variadic_tail(callee) {
            args.for_each(|arg| self.connect(self.node_of(caller, arg), tail));
        }
        for (position, to) in call.result.vars().enumerate() {
            self.pass(called.result.get(position).map(|&from| self.node_of(callee, from)), self.node_of(caller, to));
        }
    }

    /// A value that the other side of a call does not have is whatever its register held.
    fn pass(&mut self, from: Option<NodeId>, to: NodeId) {
        match from {
            Some(from) => self.connect(from, to),
            None => self.send(to, Set::of_flags(Flags::STRAY), Cause::WrongType),
        }
    }

    /// An instance that takes the arguments of the call, and calls each function in `list` with them.
    fn group(&mut self, caller: InstanceId, index: usize, list: ListId) -> InstanceId {
        let call = self.graph.instances[caller].template.calls[index].clone();
        let key = (list, call.signature, call.args.len(), call.is_simple);
        if let Some(&group) = self.groups.known.get(&key) {
            return group;
        }
        let (template, callee) = forwarding_template(&call);
        let group = self.instantiate(None, template.into(), ContextId::NONE);
        self.send(self.node_of(group, callee), Set { list, ..Set::EMPTY }, Cause::Initial);
        self.groups.known.insert(key, group);
        group
    }
}

/// A template that only makes a call like `call`, and the variable of its callee.
fn forwarding_template(call: &Call) -> (Template, Var) {
    let param_words = call.args.len() as u32;
    let result = Words { first: Var::new(Var::SHARED + call.args.len()), count: call.result.count };
    let callee = Var::new(result.first.index() + result.count as usize);
    let mut template = Template {
        values: IdVec::filled(None, callee.index() + 1),
        param_words,
        result: result.vars().collect(),
        rules: vec![(callee, Rule::Call(0), None)],
        calls: vec![Call { inst: None, callee: Callee::Through(callee), args: 0..param_words, result, ..*call }],
        ..Template::default()
    };
    template.args = template.params().collect();
    template.index_rules();
    (template, callee)
}
