//! Finds the least sets that satisfy the rules of every function that may run.
//!
//! **Method.** Each variable of each instance of a function is a node, and so is each cell of memory. A queue holds the
//! nodes whose sets have grown. Their rules add edges as addresses arrive: to cells (`memory`, `copies`), and to the
//! parameters of new instances (`calls`). The call graph is a result, which is why the engine cannot do this.
//!
//! **Escapes.** What foreign code can reach is not listed in each set. An object is marked once, and
//! [`Flags::FOREIGN`] then stands for it.
//!
//! **Bounds.** The order of work is fixed, so the result is. It stops when the work exceeds a multiple of the program's
//! size.

mod calls;
mod changes;
mod contexts;
mod copies;
mod memory;
mod objects;
mod trace;

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use attributor_ir::{GlobalId, Id, IdVec, InstId, define_id};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::calls::InstanceId;
pub(super) use self::calls::{Instance, Reach};
use self::contexts::Contexts;
use self::memory::Cells;
pub(super) use self::objects::{Object, Origin};
pub(super) use self::trace::{Cause, Item, Trace};
use super::Templates;
use super::cloning::Cloning;
use super::sets::{Flags, ListId, Lists, ObjectId, Set};
use super::subject::Subject;
use super::template::{Change, Local, Rule, Var};

/// The work that is allowed, in addresses handled: so much for each unit of a template's size, and so much in any case.
const WORK_PER_SIZE: usize = 100;
const LEAST_WORK: usize = 20_000_000;
/// A value that may point to more variables than this is taken to be foreign, and they escape. The work grows with the
/// limit times the size of the program, so a large program has a lower one.
const MOST_VARIABLES: RangeInclusive<usize> = 64..=1024;
const MOST_VARIABLES_TIMES_SIZE: usize = 20_000_000;

define_id! {
    pub(super) struct NodeId;
}

impl NodeId {
    const OUTSIDE: Self = Self::shared(Var::OUTSIDE);

    const fn shared(var: Var) -> Self {
        Self(var.number())
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Owner {
    Instance(InstanceId),
    Cell(ObjectId),
    /// It only joins edges.
    Junction,
}

pub(super) struct Node {
    pub set: Set,
    pub owner: Owner,
    is_queued: bool,
    arriving_flags: Flags,
    arriving: SmallVec<[ListId; 4]>,
    edges: SmallVec<[Edge; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Edge {
    to: NodeId,
    passage: Passage,
}

/// The changes that an edge can make.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passage {
    Free,
    ToNumber,
    Spill,
    AgainstTheRules,
}

/// The result.
#[derive(Default)]
pub(super) struct Graph {
    pub nodes: IdVec<NodeId, Node>,
    pub instances: IdVec<InstanceId, Instance>,
    /// The instance that serves foreign code.
    pub entries: IdVec<GlobalId, Option<InstanceId>>,
    pub objects: IdVec<ObjectId, Object>,
    pub lists: Lists,
    pub trace: Option<Trace>,
    pub work: usize,
    /// The objects that escaped because too many met in one set.
    pub widened_objects: usize,
    /// The calls that had to share an instance because the budget for instances was spent.
    pub merged_calls: usize,
}

struct Solver<'a> {
    subject: &'a Subject<'a>,
    templates: &'a Templates,
    graph: Graph,
    contexts: Contexts<'a>,
    cells: IdVec<ObjectId, Option<Box<Cells>>>,
    queue: VecDeque<NodeId>,
    /// The instances whose seeds and direct calls are still to come.
    unstarted: VecDeque<InstanceId>,
    most_variables: usize,
    escaping: Vec<ObjectId>,
    escaped_lists: FxHashSet<ListId>,
    /// Each node whose addresses have been [set aside](Rule::SetAside), with the origin.
    set_aside: IndexSet<(NodeId, Option<NodeId>), FxBuildHasher>,
    /// The first node that holds a distance and is used as a pointer.
    distance_as_a_pointer: Option<NodeId>,
    /// How many variables have escaped, which outdates the unions.
    escapes: u32,
    unions: FxHashMap<(ListId, ListId), (Set, u32)>,
    changed_lists: FxHashMap<(ListId, Change), ListId>,
    memos: memory::Memos,
    copies: copies::Copies,
    groups: calls::Groups,
}

/// Nothing, if the work was too much.
pub(super) fn solve<'a>(
    subject: &'a Subject<'a>,
    templates: &'a Templates,
    cloning: &'a Cloning,
    trace: Option<Trace>,
) -> Option<Graph> {
    let module = subject.ir.module();
    let size: usize = templates.values().iter().flatten().map(|template| template.size()).sum();
    let mut solver = Solver {
        subject,
        templates,
        graph: Graph { entries: IdVec::filled(None, module.globals().len()), trace, ..Graph::default() },
        contexts: Contexts::new(cloning, size),
        cells: IdVec::default(),
        queue: VecDeque::new(),
        unstarted: VecDeque::new(),
        most_variables: (MOST_VARIABLES_TIMES_SIZE / size.max(1)).clamp(*MOST_VARIABLES.start(), *MOST_VARIABLES.end()),
        escaping: Vec::new(),
        escaped_lists: FxHashSet::default(),
        set_aside: IndexSet::default(),
        distance_as_a_pointer: None,
        escapes: 0,
        unions: FxHashMap::default(),
        changed_lists: FxHashMap::default(),
        memos: Default::default(),
        copies: Default::default(),
        groups: Default::default(),
    };
    for flags in [Flags::empty(), Flags::NUMBER, Flags::FOREIGN, Flags::empty()] {
        let node = solver.new_node(Owner::Junction);
        solver.graph.nodes[node].set = Set::of_flags(flags);
    }
    solver.add_globals();
    // A trace is only asked for of what has been solved, and it cannot remember unions.
    let most_work = LEAST_WORK + WORK_PER_SIZE * (size + module.constants().len());
    solver.run(if solver.graph.trace.is_some() { usize::MAX } else { most_work })?;
    Some(solver.graph)
}

impl Solver<'_> {
    fn run(&mut self, most_work: usize) -> Option<()> {
        while self.graph.work <= most_work {
            // Escapes come first, since they shrink the sets.
            if let Some(object) = self.escaping.pop() {
                self.hand_over(object);
            } else if let Some(instance) = self.unstarted.pop_front() {
                self.start(instance);
            } else if let Some(cell) = self.copies.next_to_forward() {
                self.forward(cell);
            } else if let Some(node) = self.queue.pop_front() {
                self.update(node);
            } else if !self.give_up_on_doubtful_calls() && !self.release_what_was_set_aside() {
                return Some(());
            }
        }
        None
    }

    fn new_node(&mut self, owner: Owner) -> NodeId {
        self.graph.work += 1;
        let (arriving, edges) = Default::default();
        self.graph.nodes.push(Node {
            set: Set::EMPTY,
            owner,
            is_queued: false,
            arriving_flags: Flags::empty(),
            arriving,
            edges,
        })
    }

    /// Adds `set` to what `to` holds.
    fn send(&mut self, to: NodeId, set: Set, cause: Cause) {
        self.graph.work += 1;
        if to == NodeId::OUTSIDE {
            return self.escape_all(set.list, cause);
        }
        let node = &mut self.graph.nodes[to];
        let has_addresses =
            ![ListId::EMPTY, node.set.list].contains(&set.list) && node.arriving.last() != Some(&set.list);
        if to.index() < Var::SHARED || !has_addresses && (node.set.flags | node.arriving_flags).contains(set.flags) {
            return;
        }
        node.arriving_flags |= set.flags;
        node.arriving.extend(has_addresses.then_some(set.list));
        if !std::mem::replace(&mut node.is_queued, true) {
            self.queue.push_back(to);
        }
        if let Some(trace) = &mut self.graph.trace {
            trace.note(to, set.flags, &self.graph.lists[set.list], cause);
        }
    }

    fn connect(&mut self, from: NodeId, to: NodeId) {
        self.add_edge(from, Edge { to, passage: Passage::Free });
    }

    fn add_edge(&mut self, from: NodeId, edge: Edge) {
        let edges = &mut self.graph.nodes[from].edges;
        if from.index() >= Var::SHARED && edges.last() != Some(&edge) {
            edges.push(edge);
        }
        self.set_aside
            .extend((edge.passage == Passage::ToNumber).then_some((from, Some(NodeId::shared(Var::NOTHING)))));
        self.send_along(from, edge);
    }

    fn send_along(&mut self, from: NodeId, edge: Edge) {
        let change = match edge.passage {
            Passage::Free => Change::None,
            Passage::ToNumber => Change::ToNumber,
            Passage::Spill => Change::Spill,
            Passage::AgainstTheRules => Change::AgainstTheRules,
        };
        let set = self.changed(self.graph.nodes[from].set, change);
        self.send(edge.to, set, Cause::From(from));
    }

    fn update(&mut self, id: NodeId) {
        let node = &mut self.graph.nodes[id];
        node.is_queued = false;
        let (old, flags, arriving) = (node.set, node.arriving_flags, std::mem::take(&mut node.arriving));
        let mut new = self.union(id, old.list, arriving);
        new.flags |= old.flags | flags;
        if new == old {
            return;
        }
        self.graph.nodes[id].set = new;
        for index in 0..self.graph.nodes[id].edges.len() {
            self.send_along(id, self.graph.nodes[id].edges[index]);
        }
        let Owner::Instance(instance) = self.graph.nodes[id].owner else { return };
        let template = self.graph.instances[instance].template.clone();
        let mut fresh = None;
        for &(_, rule, at) in template.rules_of(self.graph.instances[instance].var_of(id)) {
            if let Rule::Flow { to, change } = rule {
                let set = self.changed(new, change);
                self.send(self.node_of(instance, to), set, Cause::Flow(id, at));
            } else {
                let fresh = *fresh.get_or_insert_with(|| self.difference(new, old));
                self.apply(rule, Use { instance, pointer: id, at }, fresh);
            }
        }
    }

    /// Applies a rule to what its variable has gained.
    fn apply(&mut self, rule: Rule, used: Use, fresh: Set) {
        if !matches!(rule, Rule::SetAside { .. } | Rule::Declare(_)) {
            let is_rust = self.graph.instances[used.instance].template.is_rust;
            let distances = if is_rust { Flags::RELATIVE } else { Flags::RELATIVE | Flags::DISTANCE };
            self.distance_as_a_pointer =
                self.distance_as_a_pointer.or(fresh.flags.intersects(distances).then_some(used.pointer));
        }
        match rule {
            Rule::Flow { .. } => unreachable!("whole sets flow"),
            Rule::Load { to, access } => self.load(used, fresh, access, self.node_of(used.instance, to)),
            Rule::Store { value, access } => self.store(used, fresh, access, self.node_of(used.instance, value)),
            Rule::CopyFrom { buffer, access } => self.copy_from(used, fresh, access, buffer),
            Rule::CopyTo { buffer, access } => self.copy_to(used, fresh, access, buffer),
            Rule::Call(call) => self.call_through(used, fresh, call as usize),
            Rule::Declare(index) => {
                let members = self.graph.instances[used.instance].template.structures[index as usize].clone();
                self.declare(fresh, &members);
            }
            Rule::SetAside { origin } => {
                _ = self.set_aside.insert((used.pointer, origin.map(|it| self.node_of(used.instance, it))))
            }
        }
    }

    fn node_of(&self, instance: InstanceId, var: Var) -> NodeId {
        self.graph.instances[instance].node_of(var)
    }

    /// The addresses in `old` and `arriving`, with the flag in place of the variables that have escaped.
    fn union(&mut self, node: NodeId, old: ListId, mut arriving: SmallVec<[ListId; 4]>) -> Set {
        arriving.sort_unstable();
        arriving.dedup();
        let pair = match arriving[..] {
            [] => return Set { flags: Flags::empty(), list: old },
            [only] => Some((old, only)).filter(|_| self.graph.trace.is_none()),
            _ => None,
        };
        if let Some(&(set, escapes)) = pair.and_then(|pair| self.unions.get(&pair))
            && escapes == self.escapes
        {
            return set;
        }
        let lists = arriving.into_iter().chain([old]);
        let mut addresses: Vec<_> = lists.flat_map(|list| &self.graph.lists[list]).copied().collect();
        self.graph.work += addresses.len();
        let mut flags = Flags::empty();
        addresses.retain(|address| {
            let is_foreign = self.graph.objects[address.object].is_foreign();
            if is_foreign {
                flags = Flags::FOREIGN;
                self.graph.trace.iter_mut().for_each(|it| it.note(node, flags, &[], Cause::Escaped(address.object)));
            }
            !is_foreign
        });
        let list = self.graph.lists.intern(addresses);
        self.limit_variables(list);
        self.unions.extend(pair.map(|pair| (pair, (Set { flags, list }, self.escapes))));
        Set { flags, list }
    }

    fn limit_variables(&mut self, list: ListId) {
        let addresses = &self.graph.lists[list];
        if addresses.len() <= self.most_variables {
            return;
        }
        let variables = addresses.iter().map(|address| address.object).filter(|&it| self.graph.objects[it].is_writable);
        let variables: Vec<_> = variables.collect();
        // The instances of one variable count once, or keeping callers apart would lose more than it gains.
        let in_the_text = |&object: &ObjectId| match self.graph.objects[object].origin {
            Origin::Local(instance, Local::Stack(inst, _)) => {
                (self.graph.instances[instance].function.map(Into::into), Some(inst))
            }
            _ => (Some(object), None),
        };
        if variables.iter().map(in_the_text).collect::<FxHashSet<_>>().len() > self.most_variables {
            self.graph.widened_objects += variables.iter().filter(|&&it| !self.graph.objects[it].has_escaped).count();
            variables.into_iter().for_each(|object| self.escape(object, Cause::TooMany));
        }
    }

    fn difference(&mut self, new: Set, old: Set) -> Set {
        let list = match old.list {
            ListId::EMPTY => new.list,
            same if same == new.list => ListId::EMPTY,
            _ => {
                self.graph.work += self.graph.lists[new.list].len();
                self.graph.lists.difference(new.list, old.list)
            }
        };
        Set { flags: new.flags - old.flags, list }
    }
}

/// A rule of one instance, and the node whose set it acts on.
#[derive(Clone, Copy)]
struct Use {
    instance: InstanceId,
    pointer: NodeId,
    at: Option<InstId>,
}

impl Use {
    fn cause(self) -> Cause {
        Cause::Through(self.pointer, self.at)
    }
}
