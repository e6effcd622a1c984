//! What a user states about a program, and the call graph that results.

use std::num::NonZeroU64;

use attributor::Location;
use attributor::names::{Names, one_line};
use attributor_ir::{Id, IdVec};
use indexmap::{IndexMap, IndexSet};
use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::FxHashMap;

use super::depth::{CallGraph, Frame};
use super::{Error, Function, FunctionId, Gap, GapKind, Program, Role};

/// What the code cannot show. Functions are given by their [names](Names); where two name one function, the later wins.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    depth: IndexMap<String, u64>,
    dynamic: IndexMap<String, u64>,
    recursion: IndexMap<String, NonZeroU64>,
    indirect: IndexMap<String, Vec<String>>,
    pub(super) limits: IndexMap<String, u64>,
    pub(super) priorities: IndexMap<String, Vec<u8>>,
    pub(super) tasks: IndexMap<String, u64>,
    pub(super) handlers: Option<Vec<String>>,
}

impl Settings {
    /// `function` needs `bytes` with all that it calls. An exact name replaces anything else that is known of it.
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

    /// The root or the stack with this name may use `bytes`, whatever its size seems to be.
    pub fn limit(mut self, name: impl Into<String>, bytes: u64) -> Self {
        self.limits.insert(name.into(), bytes);
        self
    }

    /// `handler` runs only at these preemption priorities. Of the handlers with one priority, one runs at a time.
    pub fn priorities(mut self, handler: impl Into<String>, priorities: impl IntoIterator<Item = u8>) -> Self {
        self.priorities.insert(handler.into(), priorities.into_iter().collect());
        self
    }

    /// A task starts at `entry`, on a stack of `bytes`. These stand for all whose creation is not understood.
    pub fn task(mut self, entry: impl Into<String>, bytes: u64) -> Self {
        self.tasks.insert(entry.into(), bytes);
        self
    }

    /// The program installs only these handlers beside those of its vector table.
    pub fn handlers(self, handlers: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { handlers: Some(handlers.into_iter().map(Into::into).collect()), ..self }
    }
}

/// A program with the settings applied. Each function's node has its index.
#[derive(Default)]
pub(super) struct Settled<'p> {
    pub graph: CallGraph,
    /// The gaps that no setting has closed, each with the symbol of the function that lacks one.
    pub gaps: IdVec<FunctionId, Vec<(&'p Gap, &'p str)>>,
    /// What was taken on trust about each function, as phrases that follow its name.
    pub assumptions: IdVec<FunctionId, IndexSet<String>>,
    /// Where each edge's call was written.
    pub locations: Vec<Option<&'p Location>>,
    /// The calls that reach all that a pointer can, each with the symbol of the function whose setting would narrow it.
    pub guesses: Vec<(EdgeIndex, &'p Gap, &'p str)>,
    /// The functions whose code a setting stands for.
    pub replaced: Vec<FunctionId>,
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
        let inlined: IndexSet<_> = gaps.flat_map(|gap| &gap.authors).flatten().map(String::as_str).collect();
        let own = functions.iter().map(|function| (function.role == Role::Code).then(|| function.symbol.clone()));
        let symbols = own.chain(inlined.iter().map(|&symbol| Some(symbol.into())));
        let mut aliases = FxHashMap::<_, Vec<_>>::default();
        for (alias, aliasee) in program.functions.iter().filter_map(|(id, function)| Some((id, function.aliasee?))) {
            aliases.entry(aliasee).or_default().push(alias);
        }
        Self { program, names: Names::new(symbols.collect()), inlined, aliases }
    }

    /// The functions that `pattern` names and that exist in the code.
    pub fn functions(&self, pattern: &str) -> Vec<FunctionId> {
        self.names.matching(pattern).into_iter().filter(|id| id.index() < self.program.functions.len()).collect()
    }

    /// The function whose names `function` goes by.
    fn original(&self, function: FunctionId) -> FunctionId {
        if let Role::Copy(original) = self.program.functions[function].role { original } else { function }
    }

    /// `function` and its aliases.
    pub fn names_of(&self, function: FunctionId) -> impl Iterator<Item = FunctionId> {
        let function = self.original(function);
        [function].into_iter().chain(self.aliases.get(&function).into_iter().flatten().copied())
    }

    /// What `table` says of the calls of `function` under any of its names, or else a name that it must also have.
    fn look_up<'t, T>(&self, table: &'t FxHashMap<FunctionId, T>, function: FunctionId) -> Result<Vec<&'t T>, &'p str> {
        let (functions, function) = (&self.program.functions, self.original(function));
        let twins: Vec<_> = self.names_of(function).filter(|&name| functions[name].is_merged).collect();
        let values: Vec<_> = self.names_of(function).filter_map(|name| table.get(&name)).collect();
        let needed = (values.is_empty() || !twins.is_empty()).then_some(function).into_iter().chain(twins);
        needed
            .into_iter()
            .find(|name| !table.contains_key(name))
            .map_or(Ok(values), |name| Err(&functions[name].symbol))
    }

    /// What `table` says of the first author of `gap` that it names, and whether that is `function` itself.
    fn look_up_gap<'t, T>(
        &self,
        table: &'t FxHashMap<FunctionId, T>,
        function: FunctionId,
        gap: &'p Gap,
    ) -> Result<(Vec<&'t T>, bool), &'p str> {
        let mut lacking = &*self.program.functions[function].symbol;
        for author in &gap.authors {
            let Some(symbol) = author else { return Ok((self.look_up(table, function)?, true)) };
            let name =
                self.inlined.get_index_of(&**symbol).map(|it| FunctionId::new(self.program.functions.len() + it));
            match name.and_then(|name| table.get(&name)) {
                Some(value) => return Ok((vec![value], false)),
                None => lacking = symbol,
            }
        }
        Err(lacking)
    }

    /// The functions that the key `pattern` gives a depth. A wildcard hides no code that is certain to run.
    fn with_unknown_depth(&self, pattern: &str) -> Vec<FunctionId> {
        let mut found = self.functions(pattern);
        if self.names.is_wildcard(pattern) {
            let is_unknown =
                |function: &Function| function.has_gap(GapKind::Outside) || function.has_gap(GapKind::Replaceable);
            found.retain(|&function| is_unknown(&self.program.functions[function]));
        }
        found
    }
}

/// The value of the last key for each name.
struct Tables<'s> {
    depth: FxHashMap<FunctionId, &'s u64>,
    dynamic: FxHashMap<FunctionId, &'s u64>,
    recursion: FxHashMap<FunctionId, &'s NonZeroU64>,
    indirect: FxHashMap<FunctionId, &'s Vec<FunctionId>>,
}

pub(super) fn by_name<'s, T>(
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
            depth: by_name("stack.depth", &self.depth, |key| directory.with_unknown_depth(key), &mut unmatched),
            dynamic: by_name("stack.dynamic", &self.dynamic, also_inlined, &mut unmatched),
            recursion: by_name("stack.recursion", &self.recursion, in_code, &mut unmatched),
            indirect: by_name("indirect", self.indirect.keys().zip(&targets), also_inlined, &mut unmatched),
        };
        let mut settled = Settled { unmatched, ..Settled::default() };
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
        let node = node_of(id);
        // The depth of a weak alias is that of whatever takes its place.
        let original = directory.original(id);
        let is_firm =
            |&name: &FunctionId| name == original || !directory.program.functions[name].has_gap(GapKind::Replaceable);
        if let Some(&&bytes) = directory.names_of(id).filter(is_firm).filter_map(|name| tables.depth.get(&name)).max() {
            self.graph[node].bytes = bytes;
            self.assumptions[id].insert(format!("needs {bytes} bytes, by [stack.depth]"));
            self.replaced.push(id);
            return;
        }
        // The calls of merged functions add up.
        let limits = directory.look_up(&tables.recursion, id).ok().filter(|_| function.aliasee.is_none());
        self.graph[node].activations = limits.into_iter().flatten().map(|it| it.get()).reduce(u64::saturating_add);

        let (mut by_itself, mut by_inlined) = (None, None::<u64>);
        let known = function.calls.iter().map(|call| (call.callee, call.held_bytes, call.location.as_ref(), None));
        let mut calls: Vec<_> = known.chain(function.aliasee.map(|aliasee| (aliasee, None, None, None))).collect();
        for gap in &function.gaps {
            let closed = match gap.kind {
                GapKind::DynamicAlloca | GapKind::InlineAssembly => {
                    directory.look_up_gap(&tables.dynamic, id, gap).map(|(amounts, is_its_own)| {
                        let bytes = amounts.into_iter().map(|&&bytes| bytes).max();
                        match is_its_own {
                            true => by_itself = bytes,
                            false => by_inlined = Some(by_inlined.unwrap_or(0).saturating_add(bytes.unwrap_or(0))),
                        }
                    })
                }
                GapKind::IndirectCall => {
                    let held_bytes = (!gap.is_tail_call).then_some(gap.held_bytes.unwrap_or(function.frame_bytes));
                    let call = |callee, guess| (callee, held_bytes, gap.location.as_ref(), guess);
                    match (directory.look_up_gap(&tables.indirect, id, gap), gap.at_worst) {
                        (Ok((lists, _)), _) => {
                            calls.extend(lists.into_iter().copied().flatten().map(|&callee| call(callee, None)));
                            self.assumptions[id].insert("calls through pointers only what [indirect] lists".into());
                            Ok(())
                        }
                        (Err(lacking), Some(all)) => {
                            calls.push(call(all, Some((gap, lacking))));
                            Ok(())
                        }
                        (Err(lacking), None) => Err(lacking),
                    }
                }
                _ => Err(&*function.symbol),
            };
            self.gaps[id].extend(closed.err().map(|lacking| (gap, lacking)));
        }
        let added = by_itself.into_iter().chain(by_inlined).reduce(u64::saturating_add);
        if let Some(bytes) = added {
            self.assumptions[id].insert(format!("adds at most {bytes} bytes to its frame, by [stack.dynamic]"));
        }
        let added = added.unwrap_or(0);
        self.graph[node].bytes = function.frame_bytes.saturating_add(added);
        for (callee, held_bytes, location, guess) in calls {
            let edge = self.graph.add_edge(node, node_of(callee), held_bytes.map_or(0, |it| it.saturating_add(added)));
            self.locations.push(location);
            self.guesses.extend(guess.map(|(gap, lacking)| (edge, gap, lacking)));
        }
    }
}
