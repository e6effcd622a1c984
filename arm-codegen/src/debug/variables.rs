//! Which SSA values each variable is made of at each IR instruction.
//!
//! A record holds for all that it dominates, up to the next one or to a block where paths with different records meet.
//! Instructions are numbered along the dominator tree, so that what holds is a step function of their numbers.

use attributor_ir::{
    BlockId, Body, DebugLocation, DebugOperand, DebugRecord, DebugRole, IdVec, InstId, Node, SourceOffset,
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::expression::{Cell, Formula, Fragment};
use super::source::{ScopeId, Source};
use super::terms::{Term, Terms};
use super::{bits_of, child, children, number};
use crate::flow::Groups;

/// Further fragments of one variable are not followed, which keeps the work linear.
const MOST_FRAGMENTS: usize = 32;

pub struct Variable {
    pub node: SourceOffset,
    pub scope: ScopeId,
    /// A parameter's position, from 1.
    pub position: Option<u64>,
    pub bits: u64,
    /// In order.
    pub tracks: Vec<Track>,
}

/// The history of one fragment.
pub struct Track {
    pub fragment: Fragment,
    pub bindings: Vec<Binding>,
    /// From which instruction's number on each of the bindings holds. Empty if the first always does.
    steps: Vec<(u32, Option<usize>)>,
}

#[derive(Clone, PartialEq)]
pub struct Binding {
    pub terms: SmallVec<[Term; 2]>,
    pub formula: Formula,
}

impl Binding {
    /// The cells of the terms, if `find` finds all.
    pub fn cells(&self, find: impl Fn(Term) -> Option<Cell>) -> Option<[Cell; 2]> {
        Some([find(self.terms[0])?, self.terms.get(1).map_or(Some(Cell::Int(0)), |&term| find(term))?])
    }
}

impl Track {
    pub fn is_constant(&self) -> bool {
        self.steps.is_empty()
    }

    /// The index of the binding that holds before the instruction with this number.
    pub fn at(&self, number: u32) -> Option<usize> {
        self.steps[..self.steps.partition_point(|step| step.0 <= number)].last()?.1
    }
}

/// The dominator tree, in the forms that are needed here.
pub struct Order {
    pub numbers: IdVec<InstId, u32>,
    /// One past the last number that each block dominates.
    ends: IdVec<BlockId, u32>,
    frontiers: IdVec<BlockId, SmallVec<[BlockId; 2]>>,
}

impl Order {
    pub fn of(body: &Body) -> Order {
        let (tree, count) = (body.dominators(), body.blocks().len());
        let (mut below, mut edges) = (Vec::new(), Vec::new());
        for block in body.blocks().filter(|&block| tree.is_reachable(block)) {
            below.extend(tree.parent(block).map(|parent| (parent, block)));
            body.for_each_successor(block, |next| edges.push((next, block)));
        }
        let mut order = Order {
            numbers: IdVec::filled(u32::MAX, body.insts().len()),
            ends: IdVec::filled(0, count),
            frontiers: IdVec::filled(SmallVec::new(), count),
        };
        let (below, mut pending, mut next) = (Groups::new(count, &below), vec![(BlockId::ENTRY, false)], 0);
        while let Some((block, is_done)) = pending.pop() {
            order.ends[block] = next;
            if !is_done {
                body.insts_of(block).zip(next..).for_each(|(inst, number)| order.numbers[inst] = number);
                next += body.insts_of(block).len() as u32;
                pending.extend([(block, true)].into_iter().chain(below[block].iter().map(|&inner| (inner, false))));
            }
        }
        edges.sort_unstable();
        for (join, from) in edges {
            for block in tree.chain(from).take_while(|&block| Some(block) != tree.parent(join)) {
                if order.frontiers[block].last() == Some(&join) {
                    break;
                }
                order.frontiers[block].push(join);
            }
        }
        order
    }

    /// The steps of a track, from what is assigned before which instructions.
    fn steps(&self, body: &Body, assignments: &[(InstId, Option<usize>)]) -> Vec<(u32, Option<usize>)> {
        let (mut joins, mut pending, mut events) = (FxHashSet::default(), Vec::new(), Vec::new());
        if assignments.iter().any(|each| each.1 != assignments[0].1) {
            pending.extend(assignments.iter().map(|each| body.block_of(each.0)));
        }
        while let Some(block) = pending.pop() {
            for &join in self.frontiers[block].iter().filter(|&&join| joins.insert(join)) {
                pending.push(join);
                events.extend(body.insts_of(join).next().map(|first| (first, None)));
            }
        }
        events.extend(assignments);
        events.sort_by_key(|&(inst, _)| self.numbers[inst]);
        let extent = |&(inst, binding)| (self.numbers[inst], self.ends[body.block_of(inst)], binding);
        let (mut steps, mut open) = (Vec::new(), Vec::<(u32, Option<usize>)>::new());
        for (start, end, binding) in events.iter().map(extent).chain([(u32::MAX, u32::MAX, None)]) {
            while let Some((end, _)) = open.pop_if(|inner| inner.0 <= start) {
                steps.push((end, open.last().and_then(|outer| outer.1)));
            }
            steps.push((start, binding));
            open.push((end, binding));
        }
        steps
    }
}

/// Finds the variables of one function.
pub struct Reader<'a, 'm> {
    pub source: &'a mut Source<'m>,
    pub terms: &'a Terms<'a>,
    pub order: &'a Order,
}

impl<'m> Reader<'_, 'm> {
    /// Those of one scope follow each other, parameters first.
    pub fn variables(self) -> Vec<Variable> {
        let (module, body) = (self.source.module, self.source.body);
        let mut all = IndexMap::<(Node<'m>, Option<DebugLocation<'m>>), Vec<_>, FxBuildHasher>::default();
        // A variable that has gone must still hide any other of its name.
        for &(subprogram, call) in &self.source.subprograms {
            let retained = children(subprogram, "retainedNodes").filter(|node| node.kind() == "DILocalVariable");
            all.extend(retained.map(|variable| ((variable, call), Vec::new())));
        }
        for record in module.debug_records(self.terms.function.id) {
            if self.order.numbers[record.before] != u32::MAX {
                all.entry((record.variable, module.inlined_at(body, record.location))).or_default().push(record);
            }
        }
        let mut sizes = FxHashMap::default();
        let variable = |((node, call), records): ((Node<'m>, _), Vec<_>)| {
            let scope = self.source.scope_of(node, call)?;
            let size = || *sizes.entry(child(node, "type")).or_insert_with(|| bits_of(node));
            let bits = (!records.is_empty()).then(size).flatten().unwrap_or(0);
            let tracks = self.tracks(&records, bits);
            Some(Variable { node: node.offset(), scope, position: number(node, "arg"), bits, tracks })
        };
        let mut variables: Vec<_> = all.into_iter().filter_map(variable).collect();
        variables.sort_by_key(|variable| (variable.scope, variable.position.unwrap_or(u64::MAX)));
        variables
    }

    fn tracks(&self, records: &[DebugRecord], size: u64) -> Vec<Track> {
        let mut records: Vec<_> = records.iter().map(|each| (each, Fragment::of(each.expression, size))).collect();
        // A store to a part of a variable in memory changes nothing about where it is.
        let is_stored = |record: &DebugRecord| matches!(record.role, DebugRole::Stored(_));
        if records.iter().any(|&(record, fragment)| is_stored(record) && fragment.bits() == size) {
            records.retain(|&(record, fragment)| !is_stored(record) || fragment.bits() == size);
        }
        let mut fragments: Vec<_> = records.iter().map(|each| each.1).collect();
        fragments.sort_unstable();
        fragments.dedup();
        fragments.into_iter().take(MOST_FRAGMENTS).filter_map(|fragment| self.track(&records, fragment)).collect()
    }

    fn track(&self, records: &[(&DebugRecord, Fragment)], fragment: Fragment) -> Option<Track> {
        let (mut bindings, mut assignments, mut is_constant) = (Vec::<Binding>::new(), Vec::new(), true);
        let overlaps =
            |other: Fragment| other == fragment || (other.start < fragment.end && fragment.start < other.end);
        for &(record, own) in records.iter().filter(|each| overlaps(each.1)) {
            let index = (own == fragment).then(|| self.binding(record, fragment)).flatten().map(|binding| {
                bindings.iter().take(8).position(|known| *known == binding).unwrap_or_else(|| {
                    bindings.push(binding);
                    bindings.len() - 1
                })
            });
            is_constant &= record.role != DebugRole::Value && index == Some(0);
            assignments.push((record.before, index));
        }
        is_constant &= bindings.first()?.terms.iter().all(|term| matches!(term, Term::Fixed(_)));
        let steps = if is_constant { Vec::new() } else { self.order.steps(self.source.body, &assignments) };
        Some(Track { fragment, bindings, steps })
    }

    fn binding(&self, record: &DebugRecord, fragment: Fragment) -> Option<Binding> {
        let (mut terms, mut widths) = (SmallVec::new(), SmallVec::<[u32; 2]>::new());
        for &operand in &record.operands {
            let (bits, own) = self.terms.of_operand(operand)?;
            widths.push(bits);
            terms.extend(own);
        }
        let expression = if let DebugRole::Stored(offset) = record.role { offset } else { record.expression };
        let is_address = record.role != DebugRole::Value;
        let formula = Formula::of(expression, is_address, &widths, terms.len(), fragment.bits())?;
        // An expression computes only with what core registers hold.
        let is_float = |&operand: &DebugOperand| self.terms.is_float(operand);
        let is_computable = matches!(formula, Formula::Parts(_)) || !record.operands.iter().any(is_float);
        ((1..=2).contains(&terms.len()) && is_computable).then_some(Binding { terms, formula })
    }
}
