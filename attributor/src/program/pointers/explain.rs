//! Says how an address reaches a call, or where the pointer became unknown.
//!
//! Nothing is recorded while solving. The solver runs again with a trace, whose first causes lead back to the source.

use attributor_ir::{GlobalId, InstId, Operand};

use super::PointsTo;
use super::sets::{Flags, ObjectId};
use super::solve::{self, Cause, Graph, Item, NodeId, Origin, Owner, Trace};
use super::subject::Subject;
use super::template::{Callee, Local};
use crate::names;

/// Chains of pointers are followed this far back.
const MOST_HOPS: usize = 200;

/// One place that a value passes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hop {
    /// The function or variable.
    pub global: GlobalId,
    /// The instruction, if one is involved.
    pub inst: Option<InstId>,
    /// What happens there, as a phrase.
    pub description: String,
}

/// How something comes to be the callee of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// The call.
    pub call: InstId,
    /// The function, or nothing for a value that is unknown.
    pub target: Option<GlobalId>,
    /// From the call back to the source.
    pub hops: Vec<Hop>,
}

impl PointsTo<'_> {
    /// For each indirect call in `function`, a route for each target, and one for the unknown if the list is not complete.
    pub fn routes(self, function: GlobalId) -> Vec<Route> {
        let Some(solution) = self.solution else { return Vec::new() };
        let calls: Vec<_> = self.indirect_calls(function).map(|call| (call, self.targets(function, call))).collect();
        let followed = calls.iter().flat_map(|(_, targets)| &targets.functions).map(|&target| target.into()).collect();
        let (subject, trace) = (Subject::new(self.ir), Trace { followed, ..Trace::default() });
        let Some(graph) = solve::solve(&subject, &solution.templates, &solution.cloning, Some(trace)) else {
            return Vec::new();
        };
        let Some(trace) = &graph.trace else { return Vec::new() };

        let mut routes = Vec::new();
        for (call, targets) in calls {
            let instances = graph.instances.values().iter().filter(|instance| instance.function == Some(function));
            let callees = instances.filter_map(|instance| {
                let index = instance.template.call_at(call)?;
                let Callee::Through(var) = instance.template.calls[index].callee else { return None };
                Some((instance.node_of(var), instance.calls[index].is_open))
            });
            let callees: Vec<_> = callees.collect();
            for target in targets.functions.into_iter().map(Some).chain((!targets.is_complete).then_some(None)) {
                let arrival = |&node: &NodeId| match target.map(|target| Item::Object(target.into())) {
                    Some(item) => trace.arrivals.contains_key(&(node, item)).then_some((node, item)),
                    None => Some((node, trace.worst_flag(node, usize::MAX)?)),
                };
                let mut walk = Walk { subject: &subject, graph: &graph, trace, hops: Vec::new() };
                match callees.iter().filter(|it| it.1 || target.is_some()).find_map(|(node, _)| arrival(node)) {
                    Some((node, item)) => walk.back_from(node, item),
                    None => {
                        walk.add(function, Some(call), "may be the address of data, or of the middle of a function")
                    }
                }
                routes.push(Route { call, target, hops: walk.hops });
            }
        }
        routes
    }
}

struct Walk<'a> {
    subject: &'a Subject<'a>,
    graph: &'a Graph,
    trace: &'a Trace,
    hops: Vec<Hop>,
}

impl Walk<'_> {
    fn add(&mut self, global: GlobalId, inst: Option<InstId>, description: impl Into<String>) {
        let hop = Hop { global, inst, description: description.into() };
        if self.hops.last() != Some(&hop) {
            self.hops.push(hop);
        }
    }

    fn back_from(&mut self, mut node: NodeId, mut item: Item) {
        while self.hops.len() < MOST_HOPS {
            self.visit(node);
            let (time, cause) = match self.trace.arrivals.get_full(&(node, item)) {
                Some((time, _, &cause)) => (time, cause),
                None => (0, Cause::Initial),
            };
            let earlier = match cause {
                Cause::From(earlier) | Cause::Flow(earlier, _) => earlier,
                Cause::Through(pointer, _) => {
                    self.amend(", through a pointer that");
                    pointer
                }
                Cause::Escaped(object) => return self.escape_of(object),
                Cause::WrongType => return self.amend(", from a function of another type"),
                _ if matches!(item, Item::Object(_)) => return self.amend(", where the address is taken"),
                _ => return self.amend(", where it is a number or comes from foreign code"),
            };
            if let Some(&(instance, at)) = self.trace.stores.get(&(earlier, node)) {
                self.graph.instances[instance].function.into_iter().for_each(|it| self.add(it, at, "is stored here"));
            }
            if self.trace.arrivals.get_index_of(&(earlier, item)).is_none_or(|index| index > time) {
                item = self.trace.worst_flag(earlier, time).unwrap_or(item);
            }
            node = earlier;
        }
    }

    fn amend(&mut self, more: &str) {
        self.hops.last_mut().into_iter().for_each(|hop| hop.description.push_str(more));
    }

    fn visit(&mut self, node: NodeId) {
        match self.graph.nodes[node].owner {
            Owner::Junction => {}
            Owner::Cell(object) => self.add_object(object, "is held in", ""),
            Owner::Instance(instance) => {
                let instance = &self.graph.instances[instance];
                let (Some(function), var) = (instance.function, instance.var_of(node)) else { return };
                match instance.template.values[var].map(|value| value.kind()) {
                    Some(Operand::Inst(inst)) => self.add(function, Some(inst), "comes from here"),
                    Some(Operand::Arg(index)) => self.add(function, None, format!("is argument {index}")),
                    Some(_) => self.add(function, None, "is a constant"),
                    None => self.add(function, None, "is returned"),
                }
            }
        }
    }

    fn add_object(&mut self, object: ObjectId, before: &str, after: &str) {
        let (global, inst, name) = match self.graph.objects[object].origin {
            Origin::Code(global) | Origin::Variable(global) => {
                (global, None, names::display(self.subject.ir.module(), global))
            }
            Origin::Text => return,
            Origin::Local(instance, local) => {
                let Some(function) = self.graph.instances[instance].function else { return };
                let (inst, name) = match local {
                    Local::Stack(inst, _) => (Some(inst), "this local object"),
                    Local::Heap(inst) => (inst, "this allocation"),
                    Local::VariadicTail => (None, "the variadic arguments"),
                    Local::InTransit(inst) => (inst, "the bytes of this copy"),
                };
                (function, inst, name.into())
            }
        };
        self.add(global, inst, format!("{before} {name}{after}"));
    }

    /// How foreign code came by `object`.
    fn escape_of(&mut self, mut object: ObjectId) {
        self.add_object(object, "is unknown because foreign code has", "");
        while self.hops.len() < MOST_HOPS {
            let (cause, time) = self.trace.escapes[&object];
            let (node, at) = match cause {
                Cause::From(node) if let Some(&Cause::Through(pointer, at)) = self.trace.leaks.get(&node) => {
                    if let Owner::Instance(user) = self.graph.nodes[pointer].owner
                        && let Some(function) = self.graph.instances[user].function
                    {
                        self.add(function, at, "its address leaves here, through a pointer that");
                    }
                    let flag = self.trace.worst_flag(pointer, time);
                    return flag.into_iter().for_each(|flag| self.back_from(pointer, flag));
                }
                Cause::From(node) => (node, None),
                Cause::Flow(node, at) | Cause::Through(node, at) => (node, at),
                Cause::SetAside { pointer } => {
                    self.amend(", whose address becomes a number, and such a number is used as a pointer that");
                    return self.back_from(pointer, Item::Flag(Flags::DISTANCE));
                }
                Cause::WrongType => return self.amend(", which is called with arguments of other types"),
                Cause::TooMany => return self.amend(", which is one of too many that a pointer may point to"),
                _ => return self.amend(", which it can name"),
            };
            match self.graph.nodes[node].owner {
                Owner::Cell(holder) => {
                    self.add_object(holder, "its address is in", ", which foreign code reads");
                    if !self.trace.escapes.contains_key(&holder) || holder == object {
                        return;
                    }
                    object = holder;
                }
                Owner::Instance(instance) => {
                    let instance = &self.graph.instances[instance];
                    let defined = instance.template.values[instance.var_of(node)].map(|value| value.kind());
                    let (inst, description) = match (at, defined) {
                        (Some(_), _) => (at, "its address leaves here".into()),
                        (_, Some(Operand::Inst(inst))) => (Some(inst), "its address leaves as this value".into()),
                        (_, Some(Operand::Arg(index))) => (None, format!("its address leaves as argument {index}")),
                        (_, None) => (None, "its address is returned to foreign code".into()),
                        _ => (None, "its address leaves as a constant".into()),
                    };
                    return instance.function.into_iter().for_each(|function| self.add(function, inst, &description));
                }
                Owner::Junction => return,
            }
        }
    }
}
