//! The call graph that keeps callers apart. Every run of the program follows a path through it.

use attributor_ir::{GlobalId, IdRange, InstId};

use super::{InstanceId, PointsTo};

/// Where a call leads from one instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Callees<'a> {
    /// Instances of functions, or groups of them.
    pub instances: &'a [InstanceId],
    /// As [`Targets::is_complete`](super::Targets::is_complete).
    pub is_complete: bool,
}

impl<'a> PointsTo<'a> {
    /// Every instance: a function as some of its callers use it, or a group of functions that many calls share.
    pub fn instances(self) -> IdRange<InstanceId> {
        IdRange::new(0..self.solution.map_or(0, |solution| solution.graph.instances.len()))
    }

    /// Those of `function`. Together they stand for every call of it.
    pub fn instances_of(self, function: GlobalId) -> &'a [InstanceId] {
        self.solution.map_or(&[], |solution| &solution.instances[function])
    }

    /// The instance that foreign code calls, if `function` [escapes](PointsTo::escapes).
    pub fn entry(self, function: GlobalId) -> Option<InstanceId> {
        self.solution?.graph.entries[function]
    }

    /// The function that `instance` is of, unless it is a group.
    pub fn function_of(self, instance: InstanceId) -> Option<GlobalId> {
        self.solution?.graph.instances[instance].function
    }

    /// The members of `instance`, if it is a group.
    pub fn members_of(self, instance: InstanceId) -> &'a [InstanceId] {
        let group = self.solution.map(|solution| &solution.graph.instances[instance]);
        group.filter(|group| group.function.is_none()).map_or(&[], |group| &group.calls[0].callees)
    }

    /// Whether [`PointsTo::callees`] shows, at each call of the library's `function`, what that calls back.
    pub(crate) fn follows_callbacks_of(self, function: GlobalId) -> bool {
        self.solution.is_some_and(|solution| solution.cloning.reason(function).is_some())
            && self.ir.module()[function].is_declaration()
            && self.instances_of(function).is_empty()
    }

    /// Where the call `inst` leads from `instance`. For a call of `qsort`, that is the comparison.
    ///
    /// There is no answer for assembly, for a direct call of a function whose body is not read, or for a call that the
    /// instance's constant arguments rule out.
    pub fn callees(self, instance: InstanceId, inst: InstId) -> Option<Callees<'a>> {
        let instance = &self.solution?.graph.instances[instance];
        let reach = &instance.calls[instance.template.call_at(inst)?];
        Some(Callees { instances: &reach.callees, is_complete: !reach.is_open })
    }
}
