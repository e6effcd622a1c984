//! The call graph of the generated code, with all that the user and the run-time library add to it.

use std::collections::HashMap;

use anyhow::{Result, bail};
use attributor::Facts;
use attributor_arm::{CallTarget, Footprint};
use attributor_ir::{Constant, GlobalId, GlobalKind, Id, Linkage, Module, Operand};
use indexmap::IndexMap;
use petgraph::graph::NodeIndex;
use serde::Serialize;

use super::depth::{CallGraph, Function};
use super::usage::Usage;
use super::{StackSettings, helpers};
use crate::names::{self, Names};
use crate::place::Place;

/// Why a bound is incomplete.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    Recursion,
    DynamicAlloca,
    IndirectCall,
    InlineAssembly,
    Replaceable,
    Outside,
}

/// What a report can say about a function.
#[derive(Default)]
pub struct Node {
    pub name: String,
    pub gaps: Vec<(Gap, Option<Place>)>,
    /// What was taken on trust about it.
    pub assumptions: Vec<String>,
}

/// Each global's node has the global's index. Run-time helpers that the module does not declare follow.
pub struct Program<'a> {
    pub module: &'a Module,
    pub graph: CallGraph,
    pub nodes: Vec<Node>,
}

pub fn node_of(global: GlobalId) -> NodeIndex {
    NodeIndex::new(global.index())
}

struct Builder<'a, 'b> {
    program: Program<'a>,
    facts: &'b Facts<'a>,
    usage: &'b HashMap<String, Usage>,
    helpers: HashMap<&'static str, NodeIndex>,
    depths: HashMap<GlobalId, u64>,
    dynamic: HashMap<GlobalId, u64>,
    indirect: HashMap<GlobalId, Vec<GlobalId>>,
    settings: &'b StackSettings,
}

impl<'a> Program<'a> {
    pub fn new(
        facts: &Facts<'a>,
        names: &Names,
        footprints: &[Footprint],
        usage: &HashMap<String, Usage>,
        settings: &StackSettings,
    ) -> Result<Self> {
        let module = facts.program().module();
        let mut indirect = HashMap::new();
        for (caller, patterns) in by_function(names, &settings.indirect) {
            let targets: Result<Vec<_>> = patterns.iter().map(|pattern| targets_named(names, pattern)).collect();
            indirect.insert(caller, targets?.concat());
        }
        let program = Program { module, graph: CallGraph::default(), nodes: Vec::new() };
        let (depths, dynamic) = (by_function(names, &settings.depth), by_function(names, &settings.dynamic));
        let mut builder =
            Builder { program, facts, usage, helpers: HashMap::new(), depths, dynamic, indirect, settings };
        for global in module.globals() {
            builder.add_node(names::display(module, global));
        }
        for (function, limit) in by_function(names, &settings.recursion) {
            builder.program.graph[node_of(function)].activations = Some(limit.get());
        }
        let footprints: HashMap<_, _> = footprints.iter().map(|footprint| (footprint.function, footprint)).collect();
        module.globals().for_each(|global| builder.describe(global, footprints.get(&global).copied()));
        Ok(builder.program)
    }
}

/// The value of the last key that names each function.
fn by_function<T: Clone>(names: &Names, table: &IndexMap<String, T>) -> HashMap<GlobalId, T> {
    let entries = table.iter().flat_map(|(key, value)| names.matching(key).into_iter().map(|it| (it, value.clone())));
    entries.collect()
}

/// A target that is left out would make the bound too low, so a name that matches nothing is an error.
fn targets_named(names: &Names, pattern: &str) -> Result<Vec<GlobalId>> {
    match names.matching(pattern) {
        found if found.is_empty() => bail!("under [stack.indirect]: no function matches `{pattern}`"),
        found => Ok(found),
    }
}

impl Builder<'_, '_> {
    fn add_node(&mut self, name: String) -> NodeIndex {
        self.program.nodes.push(Node { name, ..Node::default() });
        self.program.graph.add_node(Function::default())
    }

    fn assume(&mut self, node: NodeIndex, assumption: String) {
        self.program.nodes[node.index()].assumptions.push(assumption);
    }

    fn note_gap(&mut self, function: GlobalId, gap: Gap) {
        let place = Place::of_function(self.program.module, function);
        self.program.nodes[function.index()].gaps.push((gap, Some(place)));
    }

    fn describe(&mut self, global: GlobalId, footprint: Option<&Footprint>) {
        let (module, node) = (self.program.module, node_of(global));
        let (symbol, configured) = (module[global].name.to_string(), self.depths.get(&global).copied());
        match (&module[global].kind, footprint) {
            _ if configured.is_some() => return self.describe_outside(node, &symbol, configured),
            (_, Some(footprint)) => self.describe_body(footprint, &symbol),
            (GlobalKind::Alias { target }, _) if let Operand::Global(target) = target.kind() => {
                self.program.graph.add_edge(node, node_of(target), 0);
            }
            _ => return self.describe_outside(node, &symbol, None),
        }
        if matches!(module[global].linkage, Linkage::Weak | Linkage::LinkOnce) {
            self.note_gap(global, Gap::Replaceable);
        }
    }

    /// The frame that a `.su` file gives. GCC writes C++ names demangled, with a result type before most.
    fn usage_of(&self, node: NodeIndex, symbol: &str) -> Option<Usage> {
        let demangled = &self.program.nodes[node.index()].name;
        let is_signature = |name: &str| name.strip_suffix(demangled).is_some_and(|result| result.ends_with(' '));
        let by_signature = || self.usage.iter().filter(|(name, _)| is_signature(name)).map(|(_, &usage)| usage).max();
        let by_name = self.usage.get(symbol).or_else(|| self.usage.get(demangled)).copied();
        by_name.or_else(|| if demangled == symbol { None } else { by_signature() })
    }

    fn describe_outside(&mut self, node: NodeIndex, symbol: &str, configured: Option<u64>) {
        let (bytes, basis) = match (configured, helpers::bytes(symbol), self.usage_of(node, symbol)) {
            (Some(bytes), ..) => (bytes, "by [stack.depth]"),
            (_, _, Some(Usage { bytes, is_dynamic })) => {
                self.program.nodes[node.index()].gaps.extend(is_dynamic.then_some((Gap::DynamicAlloca, None)));
                (bytes, "by its .su file, if it calls nothing")
            }
            (_, Some(bytes), _) => (bytes, "as in libgcc, glibc and picolibc"),
            _ => return self.program.nodes[node.index()].gaps.push((Gap::Outside, None)),
        };
        self.program.graph[node].bytes = bytes;
        self.assume(node, format!("needs {bytes} bytes, {basis}"));
    }

    fn describe_body(&mut self, footprint: &Footprint, symbol: &str) {
        let (function, node) = (footprint.function, node_of(footprint.function));
        let foreign = self.usage_of(node, symbol);
        let Usage { mut bytes, is_dynamic } =
            foreign.unwrap_or(Usage { bytes: footprint.frame_bytes, is_dynamic: footprint.is_dynamic });
        if foreign.is_some() {
            self.assume(node, format!("has a frame of {bytes} bytes, by its .su file, and makes the calls that we do"));
        }
        let unknowns = [(is_dynamic, Gap::DynamicAlloca), (footprint.has_opaque_assembly, Gap::InlineAssembly)];
        let unknowns: Vec<_> = unknowns.into_iter().filter_map(|(is_present, gap)| is_present.then_some(gap)).collect();
        match self.dynamic.get(&function) {
            Some(&more) if !unknowns.is_empty() => {
                bytes = bytes.saturating_add(more);
                self.assume(node, format!("adds at most {more} bytes to its frame, by [stack.dynamic]"));
            }
            _ => unknowns.into_iter().for_each(|gap| self.note_gap(function, gap)),
        }
        self.program.graph[node].bytes = bytes;

        let mut is_indirect_done = false;
        // An ordinary call sorts before the tail call of the same target.
        for call in &footprint.calls {
            let callees = match call.target {
                CallTarget::Global(callee) => vec![node_of(callee)],
                CallTarget::Runtime(name) => vec![self.helper(name)],
                _ if std::mem::replace(&mut is_indirect_done, true) => continue,
                _ => self.indirect_targets(function, call.is_tail).into_iter().map(node_of).collect(),
            };
            // Another compiler may not make the same calls into tail calls.
            let held = if call.is_tail && foreign.is_none() { 0 } else { bytes };
            callees.into_iter().for_each(|callee| _ = self.program.graph.add_edge(node, callee, held));
        }
    }

    fn helper(&mut self, name: &'static str) -> NodeIndex {
        let module = self.program.module;
        if let Some(global) = module.global_named(name).filter(|&global| !module[global].linkage.is_local()) {
            return node_of(global);
        }
        if let Some(&node) = self.helpers.get(name) {
            return node;
        }
        let node = self.add_node(name.into());
        let mut entries = self.settings.depth.iter().rev();
        let configured = entries.find(|(key, _)| wildmatch::WildMatch::new(key).matches(name)).map(|(_, &bytes)| bytes);
        self.describe_outside(node, name, configured);
        *self.helpers.entry(name).or_insert(node)
    }

    /// All that the indirect calls of `caller` may reach. A mere jump may be a computed `goto`, which reaches nothing.
    fn indirect_targets(&mut self, caller: GlobalId, only_jumps: bool) -> Vec<GlobalId> {
        let (module, mut targets, mut unresolved) = (self.program.module, Vec::new(), Vec::new());
        let Some(body) = module.body(caller) else { return targets };
        let definition = self.facts.program().definition(caller);
        for inst in body.insts() {
            let Some(callee) = body[inst].op.call().map(|call| body[call].callee) else { continue };
            if matches!(callee.kind(), Operand::Global(_)) || matches!(module.constant(callee), Some(Constant::Asm(_)))
            {
                continue;
            }
            match definition.and_then(|definition| definition.call_at(inst)?.targets()) {
                Some(known) => targets.extend_from_slice(known),
                None => unresolved.push(Place::frames_of(module, caller, inst).swap_remove(0)),
            }
        }
        if targets.is_empty() && unresolved.is_empty() && !only_jumps {
            unresolved.push(Place::of_function(module, caller));
        }
        match self.indirect.get(&caller).filter(|_| !unresolved.is_empty()).cloned() {
            Some(listed) => {
                self.assume(node_of(caller), "calls through pointers only what [stack.indirect] lists".into());
                targets.extend(listed);
            }
            None => {
                let gaps = unresolved.into_iter().map(|place| (Gap::IndirectCall, Some(place)));
                self.program.nodes[caller.index()].gaps.extend(gaps);
            }
        }
        targets
    }
}
