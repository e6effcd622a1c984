//! The call graph's strongly connected components, and the order that they impose.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Direction, Program, Unit};

/// Many short lists in one allocation.
#[derive(Debug)]
struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// From `(list, item)` pairs. Each list keeps their order.
    fn new(count: usize, pairs: &[(u32, T)]) -> Self {
        let (mut starts, mut items) = (vec![0; count + 1], Vec::from_iter(pairs.iter().map(|pair| pair.1)));
        pairs.iter().for_each(|&(list, _)| starts[list as usize] += 1);
        (1..=count).for_each(|list| starts[list] += starts[list - 1]);
        for &(list, item) in pairs.iter().rev() {
            starts[list as usize] -= 1;
            items[starts[list as usize] as usize] = item;
        }
        Self { starts, items }
    }

    fn get(&self, list: u32) -> &[T] {
        &self.items[self.starts[list as usize] as usize..self.starts[list as usize + 1] as usize]
    }
}

/// A partition of a program's units, callees before callers.
///
/// ```
/// use attributor::engine::{Components, Program, Unit};
///
/// /// 0 calls 1, and 1 and 2 call each other.
/// struct Lasso;
///
/// impl Program for Lasso {
///     fn unit_count(&self) -> usize {
///         3
///     }
///
///     fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
///         [Unit::new([1, 2, 1][unit.index()])].into_iter()
///     }
/// }
///
/// let components = Components::of(&Lasso);
/// assert!(components.iter().map(<[Unit]>::len).eq([2, 1]));
/// assert!(components.together(Unit::new(1), Unit::new(2)));
/// ```
#[derive(Debug)]
pub struct Components {
    of_unit: Vec<u32>,
    /// Callees first, as far as the cycles allow.
    members: Lists<Unit>,
    /// Each once, and without the component itself. So are `callers`.
    callees: Lists<u32>,
    callers: Lists<u32>,
    /// By direction, see [`Components::urgency`].
    urgencies: [Vec<u32>; 2],
}

impl Components {
    /// The strongly connected components of `program`.
    pub fn of(program: &impl Program) -> Self {
        let count = program.unit_count();
        let mut graph = DiGraph::<(), (), u32>::with_capacity(count, count);
        for _ in 0..count {
            graph.add_node(());
        }
        let mut last_caller = vec![usize::MAX; count];
        for caller in 0..count {
            for callee in program.callees(Unit::new(caller)) {
                if std::mem::replace(&mut last_caller[callee.index()], caller) != caller {
                    graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee.index()), ());
                }
            }
        }

        // Each component comes in depth-first order from one member, so its reverse has most callees first.
        let components = kosaraju_scc(&graph);
        let members = components.iter().map(|nodes| nodes.iter().rev().map(|node| Unit::new(node.index())));
        let members: Vec<_> =
            (0..).zip(members).flat_map(|(number, units)| units.map(move |it| (number, it))).collect();
        let mut of_unit = vec![0; count];
        members.iter().for_each(|&(component, unit)| of_unit[unit.index()] = component);

        let (mut edges, mut last_caller) = (Vec::with_capacity(graph.edge_count()), vec![u32::MAX; components.len()]);
        for &(caller, unit) in &members {
            let callees = graph.neighbors(NodeIndex::new(unit.index())).map(|callee| of_unit[callee.index()]);
            let is_new = |&callee: &u32| std::mem::replace(&mut last_caller[callee as usize], caller) != caller;
            edges.extend(callees.filter(|&callee| callee != caller).filter(is_new).map(|callee| (caller, callee)));
        }
        let (members, callees) = (Lists::new(components.len(), &members), Lists::new(components.len(), &edges));
        edges.iter_mut().for_each(|edge| *edge = (edge.1, edge.0));
        let callers = Lists::new(components.len(), &edges);
        let mut all = Self { of_unit, members, callees, callers, urgencies: Default::default() };
        all.urgencies = [Direction::BottomUp, Direction::TopDown].map(|direction| all.find_urgencies(direction));
        all
    }

    fn find_urgencies(&self, direction: Direction) -> Vec<u32> {
        let mut urgencies = vec![0; self.count()];
        for step in 0..self.count() {
            let component = if direction == Direction::TopDown { step } else { self.count() - 1 - step } as u32;
            let later = self.dependents(component, direction).iter().map(|&each| urgencies[each as usize]).max();
            urgencies[component as usize] = self.members(component).len() as u32 + later.unwrap_or(0);
        }
        urgencies
    }

    /// The same units in the same order, as a single component.
    pub(super) fn merged(&self) -> Self {
        Self {
            of_unit: vec![0; self.of_unit.len()],
            members: Lists { starts: vec![0, self.of_unit.len() as u32], items: self.members.items.clone() },
            callees: Lists::new(1, &[]),
            callers: Lists::new(1, &[]),
            urgencies: [vec![0], vec![0]],
        }
    }

    /// Each component's units.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Unit]> {
        (0..self.count() as u32).map(|component| self.members(component))
    }

    /// Whether `first` and `second` are the same unit or lie on a common cycle.
    #[inline]
    pub fn together(&self, first: Unit, second: Unit) -> bool {
        self.containing(first) == self.containing(second)
    }

    pub(super) fn count(&self) -> usize {
        self.members.starts.len() - 1
    }

    #[inline]
    pub(super) fn containing(&self, unit: Unit) -> u32 {
        self.of_unit[unit.index()]
    }

    pub(super) fn members(&self, component: u32) -> &[Unit] {
        self.members.get(component)
    }

    /// The units of `component` and of the heaviest chain of components that waits for it.
    pub(super) fn urgency(&self, component: u32, direction: Direction) -> u32 {
        self.urgencies[direction as usize][component as usize]
    }

    /// The components that must finish before `component` starts.
    pub(super) fn dependencies(&self, component: u32, direction: Direction) -> &[u32] {
        match direction {
            Direction::BottomUp => self.callees.get(component),
            Direction::TopDown => self.callers.get(component),
        }
    }

    /// The components that wait for `component`.
    pub(super) fn dependents(&self, component: u32, direction: Direction) -> &[u32] {
        match direction {
            Direction::BottomUp => self.callers.get(component),
            Direction::TopDown => self.callees.get(component),
        }
    }
}
