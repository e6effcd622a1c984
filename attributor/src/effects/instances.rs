//! Gives the graph a copy of a function's nodes for each of its instances, and resolves the calls through pointers.
//!
//! A function's own nodes stand for the instance that foreign code calls, or else for its first. Whatever calls it
//! without an instruction of ours can name it, so only the former is reached that way.

use attributor_ir::library::Family;
use attributor_ir::{GlobalId, Id, IdRange, IdVec, InstId, Module, Operand, Value};

use super::graph::{Edge, Graph, Node, NodeId, Part, Target, Unresolved, is_firm_alias};
use super::outside::Outside;
use crate::program::Ir;
use crate::program::pointers::{InstanceId, PointsTo};

/// `parts` are the nodes of each function beside its own.
pub(super) fn resolve(
    graph: &mut Graph,
    parts: &IdVec<GlobalId, IdRange<NodeId>>,
    ir: &Ir<'_>,
    outside: &Outside<'_, '_>,
) {
    let pointers = ir.pointers_by_caller();
    let mut resolver = Resolver { graph, ir, module: ir.module(), outside, pointers, nodes: IdVec::default() };
    let mut members = Vec::new();
    for instance in pointers.instances() {
        let (whole, rest) = resolver.add_nodes(instance, parts);
        resolver.nodes.push(whole);
        members.extend([whole].into_iter().chain(rest).map(|node| (node, Some(instance))));
    }
    let unreached = ir.module().globals().filter(|&function| pointers.instances_of(function).is_empty());
    members.extend(unreached.flat_map(|it| [it.into()].into_iter().chain(parts[it].clone())).map(|node| (node, None)));
    members.into_iter().for_each(|(node, instance)| resolver.resolve_edges(node, instance));
}

struct Resolver<'a, 'm> {
    graph: &'a mut Graph,
    ir: &'a Ir<'m>,
    module: &'m Module,
    outside: &'a Outside<'a, 'm>,
    pointers: PointsTo<'a>,
    nodes: IdVec<InstanceId, NodeId>,
}

impl Resolver<'_, '_> {
    fn add_nodes(
        &mut self,
        instance: InstanceId,
        parts: &IdVec<GlobalId, IdRange<NodeId>>,
    ) -> (NodeId, IdRange<NodeId>) {
        let Some(function) = self.pointers.function_of(instance) else {
            let host = self.pointers.members_of(instance).iter().find_map(|&member| self.pointers.function_of(member));
            return (self.graph.push(Node::new(host.expect("a group has members"), Part::Group)), IdRange::new(0..0));
        };
        let (whole, parts) = (NodeId::from(function), parts[function].clone());
        if self.pointers.entry(function).unwrap_or(self.pointers.instances_of(function)[0]) == instance {
            return (whole, parts);
        }
        let (copy, count) = (self.graph.next_id(), parts.len());
        let first_part = parts.clone().next().map_or(0, Id::index);
        for (from, original) in
            IdRange::new(copy.index()..copy.index() + 1 + count).zip([whole].into_iter().chain(parts.clone()))
        {
            let mut node = self.graph[original].clone();
            for edge in &mut node.edges {
                edge.from = from;
                if let Target::Callee(part) = &mut edge.target
                    && parts.contains(*part)
                {
                    *part = NodeId::new(copy.index() + 1 + part.index() - first_part);
                }
            }
            self.graph.push(node);
        }
        (copy, IdRange::new(copy.index() + 1..copy.index() + 1 + count))
    }

    fn resolve_edges(&mut self, node: NodeId, instance: Option<InstanceId>) {
        let members = instance.map_or(&[][..], |instance| self.pointers.members_of(instance)).iter();
        let mut edges: Vec<_> =
            members.map(|&member| Edge { from: node, site: None, target: Target::Same(self.nodes[member]) }).collect();
        for edge in std::mem::take(&mut self.graph[node].edges) {
            match edge.site {
                Some(site) => {
                    let targets = self.targets(self.graph[node].host, instance, site, edge.target);
                    edges.extend(targets.into_iter().map(|target| Edge { target, ..edge }));
                }
                None => edges.push(edge),
            }
        }
        self.graph[node].edges = edges;
    }

    /// What takes the place of `target`, which the instruction `site` has in any instance.
    fn targets(&mut self, host: GlobalId, instance: Option<InstanceId>, site: InstId, target: Target) -> Vec<Target> {
        let Some((caller, call)) = self.ir.definition(host).and_then(|caller| Some((caller, caller.call_at(site)?)))
        else {
            return vec![target];
        };
        let callees = instance.and_then(|instance| self.pointers.callees(instance, site));
        let reached = callees.iter().flat_map(|callees| callees.instances).map(|&callee| self.nodes[callee]);
        let mut targets: Vec<_> = match (target, callees) {
            (Target::Unresolved { kind: Unresolved::Pointer, .. }, Some(callees)) if callees.is_complete => {
                reached.map(Target::Callee).collect()
            }
            (Target::Unresolved { kind: Unresolved::Pointer, .. }, _) if let Some(listed) = call.targets() => {
                // Any call that the instances miss is through foreign code, and so of an entry.
                let is_listed = |&node: &NodeId| listed.contains(&self.graph[node].host);
                reached
                    .filter(is_listed)
                    .chain(listed.iter().map(|&callee| callee.into()))
                    .map(Target::Callee)
                    .collect()
            }
            (Target::Callee(named), _) if self.is_named(named, caller.body()[call.call].callee) => {
                let callee = self.graph[named].host;
                let reached: Vec<_> = reached.collect();
                match reached[..] {
                    [own] if self.graph[own].host == callee => return vec![Target::Callee(own)],
                    [own] if is_firm_alias(self.module, callee) => {
                        return vec![Target::Callee(self.alias_of(callee, own))];
                    }
                    _ => {}
                }
                let is_open = callees.is_some_and(|callees| !callees.is_complete);
                let unknown = is_open.then_some(Target::Unresolved { kind: Unresolved::Pointer, author: host.into() });
                let handed = caller.args(call).iter().flat_map(|&arg| self.handed_to(callee, host, arg));
                let callbacks = reached.into_iter().chain(handed.map(NodeId::from)).map(Target::Callee);
                return [target].into_iter().chain(callbacks).chain(unknown).collect();
            }
            _ => return vec![target],
        };
        let wrappers = targets.iter().filter_map(|it| self.outside.wrapper_of(self.graph[it.node()?].host));
        targets.extend(wrappers.map(|wrapper| Target::Callee(wrapper.into())).collect::<Vec<_>>());
        targets
    }

    /// Whether `node` is the function that `callee` names, and no helper or inlined part.
    fn is_named(&self, node: NodeId, callee: Value) -> bool {
        self.graph[node].part == Part::Whole && callee.kind() == Operand::Global(self.graph[node].host)
    }

    /// A node for `alias`, which rules may name, that leads to one instance of its function.
    fn alias_of(&mut self, alias: GlobalId, instance: NodeId) -> NodeId {
        let edge = Edge { from: self.graph.next_id(), site: None, target: Target::Same(instance) };
        self.graph.push(Node { edges: vec![edge], ..Node::new(alias, Part::Whole) })
    }

    /// The functions that foreign code may call because it is given `arg`.
    fn handed_to(&self, callee: GlobalId, host: GlobalId, arg: Value) -> Vec<GlobalId> {
        let global = &self.module[callee];
        if !global.is_declaration() || global.is_intrinsic() || Family::of_function(self.module, callee).is_some() {
            return Vec::new();
        }
        let mut functions = self.pointers.functions(host, arg).functions;
        functions.retain(|&function| self.pointers.escapes(function));
        functions
    }
}
