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
    /// From `(list, item)` pairs that are sorted by list.
    fn from_sorted(count: usize, pairs: impl Iterator<Item = (u32, T)>) -> Self {
        let (mut starts, mut items) = (Vec::with_capacity(count + 1), Vec::new());
        for (list, item) in pairs {
            starts.resize(list as usize + 1, items.len() as u32);
            items.push(item);
        }
        starts.resize(count + 1, items.len() as u32);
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
    /// Sorted, and without the component itself. So are `callers`.
    callees: Lists<u32>,
    callers: Lists<u32>,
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
        let numbered = || {
            let members = components.iter().map(|nodes| nodes.iter().rev().map(|node| Unit::new(node.index())));
            (0..).zip(members).flat_map(|(component, units)| units.map(move |unit| (component, unit)))
        };
        let mut of_unit = vec![0; count];
        numbered().for_each(|(component, unit)| of_unit[unit.index()] = component);

        let ends =
            graph.raw_edges().iter().map(|edge| (of_unit[edge.source().index()], of_unit[edge.target().index()]));
        let mut edges: Vec<_> = ends.filter(|(caller, callee)| caller != callee).collect();
        edges.sort_unstable();
        edges.dedup();
        let callees = Lists::from_sorted(components.len(), edges.iter().copied());
        edges.sort_unstable_by_key(|&(caller, callee)| (callee, caller));
        let callers = Lists::from_sorted(components.len(), edges.iter().map(|&(caller, callee)| (callee, caller)));
        Self { of_unit, members: Lists::from_sorted(components.len(), numbered()), callees, callers }
    }

    /// The same units in the same order, as a single component.
    pub(super) fn merged(&self) -> Self {
        Self {
            of_unit: vec![0; self.of_unit.len()],
            members: Lists::from_sorted(1, self.members.items.iter().map(|&unit| (0, unit))),
            callees: Lists::from_sorted(1, std::iter::empty()),
            callers: Lists::from_sorted(1, std::iter::empty()),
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
