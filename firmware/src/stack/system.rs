//! Every stack of a Cortex-M: the main one, on which handlers nest, and one for each task.
//!
//! Whatever is interrupted gets a frame from the processor, on the stack that it runs on. So a task pays for one frame
//! and for what its kernel saves, however deeply handlers nest. The main stack pays for one handler of each priority.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use attributor::Location;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::bound::{IN_FULL, Solved, display};
use super::findings::reached;
use super::settings::{Directory, by_name, node_of};
use super::{Bound, Error, FunctionId, GapKind, Link, Program, Report, Settings, Unknown};

const MAIN: &str = "main";
/// r0 to r3, r12, lr, the return address and the status, and the word that may align them.
const BASIC_FRAME: u64 = 32 + 4;
/// s0 to s15, the floating-point status, and a reserved word.
const FLOAT_FRAME: u64 = 72;
/// What is added when the non-secure state interrupts the secure one: r4 to r11 and two more words, and s16 to s31.
const SECURE_FRAME: u64 = 40;
const SECURE_FLOAT_FRAME: u64 = 64;
/// The vectors of the NMI and of HardFault, whose priorities are their own.
const FIXED_VECTORS: [usize; 2] = [2, 3];

#[derive(Clone, Debug)]
pub struct System {
    pub reset: FunctionId,
    pub main_size: Option<u64>,
    pub handlers: Vec<Handler>,
    /// How many priorities the processor can have, beside the fixed ones.
    pub priority_levels: usize,
    pub is_secure: bool,
    /// The functions that put another vector table in place.
    pub movers: Vec<(String, Option<Location>)>,
    pub tasks: Vec<Task>,
    /// The functions that create tasks with an unknown entry.
    pub creators: Vec<(String, Option<Location>)>,
    /// What a kernel saves for a task that only the settings name, without and with floating-point state.
    pub context_bytes: [u64; 2],
}

#[derive(Clone, Debug)]
pub struct Handler {
    pub function: FunctionId,
    pub vectors: Vec<usize>,
    /// Whether it does nothing or never returns, as a default for the interrupts that are not in use does.
    pub is_idle: bool,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub entry: FunctionId,
    /// The entry, or the kernel's function that calls it.
    pub start: FunctionId,
    pub size: Option<u64>,
    /// What the kernel keeps on its stack, without and with floating-point state.
    pub context_bytes: [u64; 2],
}

/// Handlers that cannot interrupt each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Stated(Reverse<u8>),
    /// Each may have a priority of its own.
    Unstated(FunctionId, usize),
    Fixed(Reverse<usize>),
}

type Levels = BTreeMap<Level, Vec<FunctionId>>;

impl Program {
    /// Bounds every stack of a Cortex-M's [image](Self::linked): first the main one, and then each task's.
    pub fn stacks(&self, settings: &Settings) -> Result<Report, Error> {
        let system = self.system.as_ref().ok_or(Error::NoVectors)?;
        let directory = Directory::new(self);
        let mut solved = Solved::new(self, settings.apply(&directory)?);
        let mut unmatched = Vec::new();
        let mut stacks =
            Stacks { program: self, system, settings, directory: &directory, solved: &solved, roots: Vec::new() };
        let mut bounds = vec![stacks.main(&mut unmatched)?];
        let tasks = stacks.tasks()?;
        bounds.extend(tasks.iter().map(|task| stacks.task(task, tasks.len() < IN_FULL)));
        let unknown_tasks = stacks.unknown_tasks(&mut bounds[0].assumptions);
        bounds.extend(unknown_tasks);

        for (key, &limit) in &settings.limits {
            let named = directory.functions(key);
            let is_named = |task: &Task| directory.names_of(task.entry).any(|name| named.binary_search(&name).is_ok());
            let of_tasks = tasks.iter().zip(1..).filter(|(task, _)| is_named(task)).map(|(_, position)| position);
            let positions: Vec<_> = of_tasks.chain((key == MAIN).then_some(0)).collect();
            if positions.is_empty() {
                unmatched.push(format!("no stack matches `{}` under [stack.limits]", attributor::names::one_line(key)));
            }
            positions.into_iter().for_each(|position| bounds[position].limit = Some(limit));
        }
        let roots = stacks.roots;
        solved.settled.unmatched.append(&mut unmatched);
        Ok(solved.report(bounds, roots))
    }
}

struct Stacks<'a> {
    program: &'a Program,
    system: &'a System,
    settings: &'a Settings,
    directory: &'a Directory<'a>,
    solved: &'a Solved<'a>,
    /// The functions that the bounds so far start from.
    roots: Vec<FunctionId>,
}

impl Stacks<'_> {
    fn name(&self, function: FunctionId) -> String {
        display(&self.program.functions[function].symbol)
    }

    /// The functions that a setting names, of which there must be some.
    fn named(&self, pattern: &str) -> Result<Vec<FunctionId>, Error> {
        let found = self.directory.functions(pattern).into_iter();
        let mut found: Vec<_> = found.map(|it| self.program.functions[it].aliasee.unwrap_or(it)).collect();
        found.sort_unstable();
        found.dedup();
        if found.is_empty() { Err(Error::Entry(self.directory.names.not_found(pattern))) } else { Ok(found) }
    }

    fn uses_floats(&self, function: FunctionId) -> bool {
        self.solved.findings.may_use_floats(node_of(function))
    }

    /// What the processor pushes when it interrupts `function`.
    fn frame_for(&self, function: FunctionId) -> Link {
        let (basic, floats) = match self.system.is_secure {
            true => (BASIC_FRAME + SECURE_FRAME, FLOAT_FRAME + SECURE_FLOAT_FRAME),
            false => (BASIC_FRAME, FLOAT_FRAME),
        };
        match self.uses_floats(function) {
            true => Link::note("(exception frame, with floating-point state)", basic + floats),
            false => Link::note("(exception frame)", basic),
        }
    }

    fn interrupted_bytes(&self, function: FunctionId) -> u64 {
        self.solved.bytes(function).saturating_add(self.frame_for(function).bytes)
    }

    /// The handlers of each priority, and a sentence for each thing that was taken on trust.
    fn levels(&self, unmatched: &mut Vec<String>) -> Result<(Levels, Vec<String>), Error> {
        let mut handlers: IndexMap<_, _> = self.system.handlers.iter().map(|it| (it.function, it.clone())).collect();
        for pattern in self.settings.handlers.iter().flatten() {
            for function in self.named(pattern)? {
                handlers
                    .entry(function)
                    .or_insert(Handler { function, vectors: Vec::new(), is_idle: false })
                    .vectors
                    .push(0);
            }
        }
        let handler_of = |name: FunctionId| self.program.functions[name].aliasee.unwrap_or(name);
        let matching = |key: &str| {
            let found = self.directory.functions(key).into_iter();
            found.filter(|&name| handlers.contains_key(&handler_of(name))).collect()
        };
        let stated: FxHashMap<_, _> = by_name("stack.priorities", &self.settings.priorities, matching, unmatched);

        let (mut levels, mut assumptions) = (Levels::new(), Vec::new());
        for &Handler { function, ref vectors, is_idle } in handlers.values() {
            let (fixed, free): (Vec<usize>, Vec<_>) = vectors.iter().partition(|it| FIXED_VECTORS.contains(it));
            // Merged handlers have a name each, and all must be stated.
            let names: Vec<_> = self.directory.names_of(function).collect();
            let lists: Vec<_> = names.iter().filter_map(|name| stated.get(name)).filter(|it| !it.is_empty()).collect();
            let is_merged = |name: &FunctionId| self.program.functions[*name].is_merged;
            let needed =
                names.iter().filter(|&name| is_merged(name) || *name == function && names.iter().any(is_merged));
            let mut own: Vec<_> = fixed.into_iter().map(|vector| Level::Fixed(Reverse(vector))).collect();
            if lists.is_empty() || !needed.into_iter().all(|name| stated.contains_key(name)) {
                own.extend((0..free.len()).map(|use_| Level::Unstated(function, use_)));
            } else if !free.is_empty() {
                let priorities: Vec<_> = lists.into_iter().copied().flatten().copied().collect();
                let list = priorities.iter().map(u8::to_string).collect::<Vec<_>>().join(" or ");
                assumptions.push(format!("{} runs at priority {list}, by [stack.priorities]", self.name(function)));
                own.extend(priorities.into_iter().map(|priority| Level::Stated(Reverse(priority))));
            }
            if is_idle && own.len() > 1 {
                assumptions
                    .push(format!("{} is a default handler, and does not interrupt itself", self.name(function)));
                own.truncate(1);
            }
            own.into_iter().for_each(|level| levels.entry(level).or_default().push(function));
        }
        Ok((levels, assumptions))
    }

    /// The handlers that are under way at the worst moment, from the first to the last.
    fn nest(&self, levels: &Levels) -> Vec<FunctionId> {
        let worst = |handlers: &[FunctionId], cost: &dyn Fn(FunctionId) -> u64| {
            handlers.iter().copied().max_by_key(|&handler| cost(handler)).expect("a level has a handler")
        };
        let (as_interrupted, as_last) = (|it| self.interrupted_bytes(it), |it| self.solved.bytes(it));
        let choice = |(level, all): (&Level, &Vec<_>)| (*level, worst(all, &as_interrupted), worst(all, &as_last));
        let (fixed, mut free): (Vec<_>, Vec<_>) =
            levels.iter().map(choice).partition(|it| matches!(it.0, Level::Fixed(_)));
        // Only ARMv6-M has fewer priorities than vectors, and its frames are all alike.
        if free.len() > self.system.priority_levels {
            free.sort_by_key(|choice| Reverse(as_interrupted(choice.1)));
            free.truncate(self.system.priority_levels);
        }
        let choices = [free, fixed].concat();
        // Nothing pushes a frame for the last one, which may be any.
        let saving = |&at: &usize| as_interrupted(choices[at].1) - as_last(choices[at].2);
        let mut nest: Vec<_> = choices.iter().map(|choice| choice.1).collect();
        if let Some(last) = (0..choices.len()).rev().min_by_key(saving) {
            nest.remove(last);
            nest.push(choices[last].2);
        }
        nest
    }

    fn main(&mut self, unmatched: &mut Vec<String>) -> Result<Bound, Error> {
        let (levels, mut assumptions) = self.levels(unmatched)?;
        let mut bound = self.solved.bound(self.system.reset, true);
        let mut interrupted = self.system.reset;
        for handler in self.nest(&levels) {
            extend(&mut bound, [self.frame_for(interrupted)]);
            extend(&mut bound, self.solved.chain(handler, usize::MAX).0);
            interrupted = handler;
        }
        // The non-secure state has handlers of its own.
        extend(&mut bound, self.system.is_secure.then(|| self.frame_for(interrupted)));

        self.roots.extend(levels.into_values().flatten().chain([self.system.reset]));
        let roots = self.roots.iter().copied().map(node_of);
        (bound.unknowns, bound.assumptions) = self.solved.findings.all(&reached(&self.solved.settled.graph, roots));
        if self.settings.handlers.is_some() {
            assumptions.push("only the vector table's handlers and those in `handlers` are installed".into());
        } else {
            bound.unknowns.extend(unknowns(GapKind::Vectors, &self.system.movers));
        }
        bound.assumptions.append(&mut assumptions);
        Ok(Bound { name: MAIN.into(), size: self.system.main_size, ..bound })
    }

    /// Those that were found, and those that the settings name.
    fn tasks(&self) -> Result<Vec<Task>, Error> {
        let mut tasks = self.system.tasks.clone();
        for (pattern, &size) in &self.settings.tasks {
            for entry in self.named(pattern)? {
                tasks.iter_mut().filter(|task| task.entry == entry).for_each(|it| _ = it.size.get_or_insert(size));
                if !tasks.iter().any(|task| (task.entry, task.size) == (entry, Some(size))) {
                    let start = tasks.iter().find(|task| task.entry == entry).map_or(entry, |task| task.start);
                    tasks.push(Task { entry, start, size: Some(size), context_bytes: self.system.context_bytes });
                }
            }
        }
        Ok(tasks)
    }

    fn task(&mut self, task: &Task, is_in_full: bool) -> Bound {
        self.roots.push(task.start);
        let mut bound = self.solved.bound(task.start, is_in_full);
        let context = task.context_bytes[usize::from(self.uses_floats(task.start))];
        extend(&mut bound, [self.frame_for(task.start)]);
        extend(&mut bound, (context > 0).then(|| Link::note("(the kernel's context)", context)));
        let symbol = self.program.functions[task.entry].symbol.clone();
        Bound { name: display(&symbol), symbol, size: task.size, ..bound }
    }

    /// A stack that stands for the tasks whose entries are unknown, unless the settings name them.
    fn unknown_tasks(&self, assumptions: &mut Vec<String>) -> Option<Bound> {
        let unknowns = unknowns(GapKind::Task, &self.system.creators);
        if !self.settings.tasks.is_empty() {
            let sentence = |it: &Unknown| format!("{} creates only tasks that [stack.tasks] lists", it.function);
            assumptions.extend(unknowns.iter().map(sentence));
            return None;
        }
        let name = String::from("(unknown tasks)");
        (!unknowns.is_empty()).then(|| Bound {
            symbol: name.clone(),
            name,
            bytes: 0,
            chain: Vec::new(),
            unknowns,
            assumptions: Vec::new(),
            is_abridged: false,
            size: None,
            limit: None,
        })
    }
}

fn unknowns(kind: GapKind, places: &[(String, Option<Location>)]) -> Vec<Unknown> {
    let unknown = |(symbol, location): &(String, Option<_>)| Unknown {
        kind,
        function: display(symbol),
        location: location.clone(),
        detail: None,
    };
    places.iter().map(unknown).collect()
}

/// Adds to the deepest chain.
fn extend(bound: &mut Bound, links: impl IntoIterator<Item = Link>) {
    for link in links {
        bound.bytes = bound.bytes.saturating_add(link.bytes).saturating_add(link.recursion_bytes);
        bound.chain.push(link);
    }
}
