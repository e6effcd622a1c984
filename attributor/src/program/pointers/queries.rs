//! Answers about calls and values, over all instances of a function.

use attributor_ir::{Constant, GlobalId, Id, InstId, Operand, Value};
use fixedbitset::FixedBitSet;

use super::constants::{self, Content};
use super::sets::{Address, Flags, Region};
use super::solve::{Origin, Reach};
use super::template::{Local, Step, Words};
use super::{InstanceId, Offsets, PointsTo, Solution, scan};

/// The functions that a pointer may be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Targets {
    /// In the order of the module. Declarations count.
    pub functions: Vec<GlobalId>,
    /// Whether that is all. If not, it may also be foreign code, or any function that [escapes](PointsTo::escapes).
    pub is_complete: bool,
}

/// Something that a pointer may point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Object {
    /// A function or a variable.
    Global(GlobalId),
    /// Any constant string.
    Text,
    /// What this `alloca` of this function makes.
    Stack(GlobalId, InstId),
    /// What this call in this function allocates, or else the allocator that is called through a pointer.
    Heap(GlobalId, Option<InstId>),
    /// The variadic arguments of this function.
    Arguments(GlobalId),
}

/// Where a pointer may point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Pointee {
    /// Into what.
    pub object: Object,
    /// How far from its start.
    pub offsets: Offsets,
}

/// The work that was done, and where a budget made the answers wider.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Whether nothing is known: the work was too much, or the data layout is unknown.
    pub has_given_up: bool,
    /// The instances of functions.
    pub instances: usize,
    /// The steps, each about one address or one edge.
    pub work: usize,
    /// The objects that were taken to escape because too many met in one pointer.
    pub widened_objects: usize,
    /// The calls that share an instance because the budget for more was spent.
    pub merged_calls: usize,
}

impl Solution {
    /// Where the call `inst` leads from each instance of `function` that makes it.
    fn reaches(&self, function: GlobalId, inst: InstId) -> impl Iterator<Item = &Reach> {
        let instances = self.instances[function].iter().map(|&instance| &self.graph.instances[instance]);
        instances.filter_map(move |instance| Some(&instance.calls[instance.template.call_at(inst)?]))
    }

    fn is_closed(&self, function: GlobalId, inst: InstId) -> bool {
        self.reaches(function, inst).all(|reach| !reach.is_open)
    }

    /// The instances that `reach` leads to, with the members in the place of each group.
    fn members<'s>(&'s self, reach: &'s Reach) -> impl Iterator<Item = &'s [InstanceId]> {
        reach.callees.iter().map(|id| match &self.graph.instances[*id] {
            group if group.function.is_none() => &*group.calls[0].callees,
            _ => std::slice::from_ref(id),
        })
    }
}

impl<'a> PointsTo<'a> {
    /// The calls in `function` whose callee is computed, in the order of the text.
    pub fn indirect_calls(self, function: GlobalId) -> impl Iterator<Item = InstId> + 'a {
        self.ir.definition(function).into_iter().flat_map(|function| function.indirect_calls().map(|call| call.inst()))
    }

    /// Whether anything can lead to `function`. The calls of one that cannot run have no targets.
    pub fn may_run(self, function: GlobalId) -> bool {
        self.solution.is_none_or(|solution| !solution.instances[function].is_empty())
    }

    /// Whether foreign code may come by the address of `global`, and so call it or change it.
    pub fn escapes(self, global: GlobalId) -> bool {
        self.solution.is_none_or(|solution| solution.graph.objects[global.into()].has_escaped)
    }

    /// What the [indirect call](PointsTo::indirect_calls) `inst` of `function` may reach.
    pub fn targets(self, function: GlobalId, inst: InstId) -> Targets {
        let targets = self.targets_up_to(function, inst, usize::MAX).unwrap_or_default();
        match self.listed(function, inst) {
            Some(listed) if !targets.is_complete => Targets { functions: listed.into(), is_complete: true },
            _ => targets,
        }
    }

    /// Whether those targets are all, which is told without listing them.
    pub fn is_complete(self, function: GlobalId, inst: InstId) -> bool {
        self.solution.is_some_and(|solution| solution.is_closed(function, inst))
            || self.listed(function, inst).is_some()
    }

    /// The targets that inference works with. They may have been found without this analysis.
    fn listed(self, function: GlobalId, inst: InstId) -> Option<&'a [GlobalId]> {
        self.ir.definition(function)?.call_at(inst)?.targets()
    }

    /// As [`PointsTo::targets`], but nothing if one instance has more than `most`. That is told without listing them.
    pub(crate) fn targets_up_to(self, function: GlobalId, inst: InstId, most: usize) -> Option<Targets> {
        let solution = self.solution?;
        let mut targets = Targets { functions: Vec::new(), is_complete: solution.is_closed(function, inst) };
        for reach in solution.reaches(function, inst) {
            (solution.members(reach).map(<[_]>::len).sum::<usize>() <= most).then_some(())?;
            let members = solution.members(reach).flatten();
            targets.functions.extend(members.filter_map(|&callee| solution.graph.instances[callee].function));
        }
        targets.functions.sort_unstable();
        targets.functions.dedup();
        Some(targets)
    }

    /// The functions that are reached only by calls that list their targets for inference.
    pub(crate) fn reached_only_by_listing_calls(self) -> FixedBitSet {
        let Some(Solution { graph, .. }) = self.solution else { return FixedBitSet::new() };
        let mut is_hidden = FixedBitSet::with_capacity(graph.instances.len());
        for instance in graph.instances.values() {
            let Some(function) = instance.function else { continue };
            for (call, reach) in instance.template.calls.iter().zip(&instance.calls) {
                let listed = call.inst.and_then(|inst| self.listed(function, inst)).unwrap_or_default();
                let is_listed = |callee: &InstanceId| self.function_of(*callee).is_some_and(|it| listed.contains(&it));
                let is_a_listed_group = |callee: &InstanceId| {
                    self.function_of(*callee).is_none() && self.members_of(*callee).iter().all(is_listed)
                };
                let hidden = reach.callees.iter().filter(|callee| !is_listed(callee) && !is_a_listed_group(callee));
                is_hidden.extend(hidden.map(|callee| callee.index()));
            }
        }
        let mut functions = FixedBitSet::with_capacity(self.ir.module().globals().len());
        functions.extend(self.ir.module().globals().filter(|&global| !self.escapes(global)).map(Id::index));
        for hidden in is_hidden.ones().map(InstanceId::new) {
            let all = self.members_of(hidden).iter().copied().chain([hidden]);
            all.filter_map(|each| self.function_of(each)).for_each(|function| functions.remove(function.index()));
        }
        functions
    }

    /// Where `pointer`, an operand in `function`, may point when it is not null.
    ///
    /// There is no answer if that is unknown, or if there are more than 64 places, so that asking often stays cheap.
    pub fn pointees(self, function: GlobalId, pointer: Value) -> Option<Vec<Pointee>> {
        let (pointees, is_complete) = self.known_pointees(function, pointer, 64);
        is_complete.then_some(pointees)
    }

    /// The functions that `pointer`, an operand in `function`, may be.
    pub fn functions(self, function: GlobalId, pointer: Value) -> Targets {
        let (pointees, is_complete) = self.known_pointees(function, pointer, usize::MAX);
        let as_function = |pointee: &Pointee| match pointee.object {
            Object::Global(global) if constants::is_code(self.ir.module(), global) => Some(global),
            _ => None,
        };
        let is_entry = |pointee: &Pointee| as_function(pointee).is_some() && pointee.offsets == Offsets::ZERO;
        let mut functions: Vec<_> = pointees.iter().filter_map(as_function).collect();
        functions.dedup();
        Targets { functions, is_complete: is_complete && pointees.iter().all(is_entry) }
    }

    fn known_pointees(self, function: GlobalId, pointer: Value, most: usize) -> (Vec<Pointee>, bool) {
        let Some(function) = self.ir.definition(function) else { return (Vec::new(), false) };
        let (base, step) = scan::base_and_step(function, pointer);
        let (mut pointees, mut is_complete) = (Vec::new(), true);
        match (base.kind(), self.solution) {
            (Operand::Global(_) | Operand::Const(_), _) => {
                is_complete = step == Step::NONE || function.module.constant(base) != Some(&Constant::Null);
                constants::for_each_part(function.module, base, &mut |_, _, content| match content {
                    Content::Address(global, offsets) => {
                        pointees.push(Pointee { object: Object::Global(global), offsets })
                    }
                    Content::Flags(flags) => is_complete &= flags.is_empty(),
                });
            }
            (Operand::Inst(slot), _) if function.is_slot(base) => {
                pointees.push(Pointee { object: Object::Stack(function.id(), slot), offsets: Offsets::ZERO });
            }
            (_, None) => is_complete = false,
            (_, Some(Solution { graph, instances, .. })) => {
                for instance in instances[function.id()].iter().map(|&instance| &graph.instances[instance]) {
                    let words = instance.template.words_of(base).unwrap_or(Words::NONE);
                    is_complete &= words.count > 0;
                    for set in words.vars().map(|var| graph.nodes[instance.node_of(var)].set) {
                        let addresses = graph.lists[set.list].iter();
                        if addresses.len() > most {
                            return (Vec::new(), false);
                        }
                        is_complete &= set.flags == Flags::empty();
                        pointees.extend(addresses.filter_map(|&address| self.pointee(address)));
                    }
                }
            }
        }
        pointees.iter_mut().for_each(|pointee| pointee.offsets = pointee.offsets.plus(step.total()));
        pointees.sort_unstable();
        pointees.dedup();
        (pointees, is_complete)
    }

    fn pointee(self, Address { object, region }: Address) -> Option<Pointee> {
        let graph = &self.solution?.graph;
        let (object, region) = match graph.objects[object].origin {
            Origin::Code(global) | Origin::Variable(global) => (Object::Global(global), region),
            Origin::Text => (Object::Text, Region::ANYWHERE),
            Origin::Local(instance, local) => match (graph.instances[instance].function?, local) {
                (function, Local::Stack(inst, _)) => (Object::Stack(function, inst), region),
                (function, Local::Heap(inst)) => (Object::Heap(function, inst), region),
                (function, Local::VariadicTail) => (Object::Arguments(function), Region::ANYWHERE),
                (_, Local::InTransit(_)) => return None,
            },
        };
        Some(Pointee { object, offsets: region.offsets() })
    }

    /// What it cost.
    pub fn stats(self) -> Stats {
        let Some(Solution { graph, .. }) = self.solution else {
            return Stats { has_given_up: true, ..Stats::default() };
        };
        let (instances, work, widened_objects) = (graph.instances.len(), graph.work, graph.widened_objects);
        Stats { has_given_up: false, instances, work, widened_objects, merged_calls: graph.merged_calls }
    }
}
