//! What a user states about a program, and the call graph that results.

use std::num::NonZeroU64;

use attributor::names::{Names, one_line};
use attributor_ir::{Id, IdVec};
use indexmap::{IndexMap, IndexSet};
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;

use super::depth::{CallGraph, Frame};
use super::{Call, Error, Function, FunctionId, Gap, GapKind, Program};

/// What the code cannot show. Functions are given by their [names](Names); where two name one function, the later wins.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    depth: IndexMap<String, u64>,
    dynamic: IndexMap<String, u64>,
    recursion: IndexMap<String, NonZeroU64>,
    indirect: IndexMap<String, Vec<String>>,
}

impl Settings {
    /// `function` needs `bytes` with all that it calls. This replaces anything else that is known of it.
    pub fn depth(mut self, function: impl Into<String>, bytes: u64) -> Self {
        self.depth.insert(function.into(), bytes);
        self
    }

    /// The dynamic allocations and the assembly in `function` add at most `bytes` to its frame.
    pub fn dynamic(mut self, function: impl Into<String>, bytes: u64) -> Self {
        self.dynamic.insert(function.into(), bytes);
        self
    }

    /// At most `calls` calls of `function` are under way at once.
    pub fn recursion(mut self, function: impl Into<String>, calls: NonZeroU64) -> Self {
        self.recursion.insert(function.into(), calls);
        self
    }

    /// The unresolved calls in `function` reach only `targets`.
    pub fn indirect(mut self, function: impl Into<String>, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        self.indirect.insert(function.into(), targets.into_iter().map(Into::into).collect());
        self
    }
}

/// A program with the settings applied. Each function's node has its index.
pub(super) struct Settled<'p> {
    pub graph: CallGraph,
    /// The gaps that no setting has closed.
    pub gaps: IdVec<FunctionId, Vec<&'p Gap>>,
    /// What was taken on trust about each function, as phrases that follow its name.
    pub assumptions: IdVec<FunctionId, IndexSet<String>>,
    pub unmatched: Vec<String>,
}

pub(super) fn node_of(function: FunctionId) -> NodeIndex {
    NodeIndex::new(function.index())
}

/// The names of a program's functions, and after those the names of the inlined functions that its gaps are part of.
pub(super) struct Directory<'p> {
    program: &'p Program,
    pub names: Names<FunctionId>,
    inlined: IndexSet<&'p str>,
    aliases: FxHashMap<FunctionId, Vec<FunctionId>>,
}

impl<'p> Directory<'p> {
    pub fn new(program: &'p Program) -> Self {
        let functions = program.functions.values();
        let gaps = functions.iter().flat_map(|function| &function.gaps);
        let inlined: IndexSet<_> = gaps.flat_map(|gap| &gap.inlined_from).map(String::as_str).collect();
        let symbols = functions.iter().map(|function| &*function.symbol).chain(inlined.iter().copied());
        let mut aliases = FxHashMap::<_, Vec<_>>::default();
        for (alias, aliasee) in program.functions.iter().filter_map(|(id, function)| Some((id, function.aliasee?))) {
            aliases.entry(aliasee).or_default().push(alias);
        }
        Self { program, names: Names::new(symbols.map(|symbol| Some(symbol.into())).collect()), inlined, aliases }
    }

    /// The functions that `pattern` names and that exist in the code.
    pub fn functions(&self, pattern: &str) -> Vec<FunctionId> {
        self.names.matching(pattern).into_iter().filter(|id| id.index() < self.program.functions.len()).collect()
    }

    /// `function` and its aliases.
    fn names_of(&self, function: FunctionId) -> impl Iterator<Item = FunctionId> {
        [function].into_iter().chain(self.aliases.get(&function).into_iter().flatten().copied())
    }

    fn inlined_around(&self, gap: &Gap) -> impl Iterator<Item = FunctionId> {
        let indices = gap.inlined_from.iter().filter_map(|symbol| self.inlined.get_index_of(&**symbol));
        indices.map(|index| FunctionId::new(self.program.functions.len() + index))
    }
}

/// The value of the last key for each name.
struct Tables<'s> {
    depth: FxHashMap<FunctionId, &'s u64>,
    dynamic: FxHashMap<FunctionId, &'s u64>,
    recursion: FxHashMap<FunctionId, &'s NonZeroU64>,
    indirect: FxHashMap<FunctionId, &'s Vec<FunctionId>>,
}

fn by_name<'s, T>(
    table: &str,
    entries: impl IntoIterator<Item = (&'s String, &'s T)>,
    matching: impl Fn(&str) -> Vec<FunctionId>,
    unmatched: &mut Vec<String>,
) -> FxHashMap<FunctionId, &'s T> {
    let mut values = FxHashMap::default();
    for (key, value) in entries {
        let found = matching(key);
        if found.is_empty() {
            unmatched.push(format!("no function in the code matches `{}` under [{table}]", one_line(key)));
        }
        values.extend(found.into_iter().map(|function| (function, value)));
    }
    values
}

impl Settings {
    pub(super) fn apply<'p>(&self, directory: &Directory<'p>) -> Result<Settled<'p>, Error> {
        // A target that is left out would make the bound too low.
        let target = |pattern: &String| match directory.functions(pattern) {
            found if found.is_empty() => Err(Error::Target(directory.names.not_found(pattern))),
            found => Ok(found),
        };
        let targets = |patterns: &Vec<String>| Ok(patterns.iter().map(target).collect::<Result<Vec<_>, _>>()?.concat());
        let targets: Vec<_> = self.indirect.values().map(targets).collect::<Result<_, Error>>()?;

        let mut unmatched = Vec::new();
        let (in_code, also_inlined) = (|key: &str| directory.functions(key), |key: &str| directory.names.matching(key));
        let tables = Tables {
            depth: by_name("stack.depth", &self.depth, in_code, &mut unmatched),
            dynamic: by_name("stack.dynamic", &self.dynamic, also_inlined, &mut unmatched),
            recursion: by_name("stack.recursion", &self.recursion, in_code, &mut unmatched),
            indirect: by_name("indirect", self.indirect.keys().zip(&targets), also_inlined, &mut unmatched),
        };
        let mut settled =
            Settled { graph: CallGraph::default(), gaps: IdVec::default(), assumptions: IdVec::default(), unmatched };
        for _ in directory.program.functions.ids() {
            settled.graph.add_node(Frame::default());
            settled.gaps.push(Vec::new());
            settled.assumptions.push(IndexSet::new());
        }
        for (id, function) in directory.program.functions.iter() {
            settled.add(id, function, directory, &tables);
        }
        Ok(settled)
    }
}

impl<'p> Settled<'p> {
    fn add(&mut self, id: FunctionId, function: &'p Function, directory: &Directory<'p>, tables: &Tables<'_>) {
        let (node, names) = (node_of(id), || directory.names_of(id));
        // The depth of a weak alias is that of whatever takes its place.
        let is_firm =
            |&name: &FunctionId| name == id || !directory.program.functions[name].has_gap(GapKind::Replaceable);
        if let Some(&&bytes) = names().filter(is_firm).filter_map(|name| tables.depth.get(&name)).max() {
            self.graph[node].bytes = bytes;
            self.assumptions[id].insert(format!("needs {bytes} bytes, by [stack.depth]"));
            return;
        }
        // Identical functions are merged, and the calls of each count.
        let limits = names().filter(|_| function.aliasee.is_none()).filter_map(|name| tables.recursion.get(&name));
        self.graph[node].activations = limits.map(|limit| limit.get()).reduce(u64::saturating_add);

        let for_whole_frame = names().filter_map(|name| tables.dynamic.get(&name)).max().map(|&&bytes| bytes);
        let (mut added, mut calls) = (None::<u64>, function.calls.clone());
        for gap in &function.gaps {
            match gap.kind {
                GapKind::DynamicAlloca | GapKind::InlineAssembly if for_whole_frame.is_some() => {
                    added = for_whole_frame
                }
                GapKind::DynamicAlloca | GapKind::InlineAssembly
                    if let Some(&&bytes) =
                        directory.inlined_around(gap).filter_map(|it| tables.dynamic.get(&it)).max() =>
                {
                    added = Some(added.unwrap_or(0).saturating_add(bytes));
                }
                GapKind::IndirectCall
                    if let lists =
                        names().chain(directory.inlined_around(gap)).filter_map(|it| tables.indirect.get(&it))
                        && let lists = Vec::from_iter(lists)
                        && !lists.is_empty() =>
                {
                    let held_bytes = (!gap.is_tail_call).then_some(function.frame_bytes);
                    calls.extend(lists.into_iter().copied().flatten().map(|&callee| Call { callee, held_bytes }));
                    self.assumptions[id].insert("calls through pointers only what [indirect] lists".into());
                }
                _ => self.gaps[id].push(gap),
            }
        }
        if let Some(bytes) = added {
            self.assumptions[id].insert(format!("adds at most {bytes} bytes to its frame, by [stack.dynamic]"));
        }
        let grown = |bytes: u64| bytes.saturating_add(added.unwrap_or(0));
        self.graph[node].bytes = grown(function.frame_bytes);
        for call in calls.into_iter().chain(function.aliasee.map(Call::tail)) {
            self.graph.add_edge(node, node_of(call.callee), call.held_bytes.map_or(0, grown));
        }
    }
}
