//! The objects that a pointer may be based on: the walk backwards.

use attributor_ir::{CastOp, Op, Operand, Value};
use smallvec::SmallVec;

use super::{Call, Live};

const MAX_SOURCES: usize = 32;

impl Live<'_, '_> {
    /// Whether `accept` accepts every pointer that `pointer` may be computed from, and that is not itself computed from
    /// others. A long search answers no.
    pub(super) fn all_objects(&self, pointer: Value, accept: impl FnMut(Value) -> bool) -> bool {
        self.all_sources(pointer, |_| false, accept)
    }

    /// Like [`Live::all_objects`], but does not look behind the pointers at which it `stops`.
    #[inline]
    pub(super) fn all_sources(
        &self,
        pointer: Value,
        stops: impl Fn(Value) -> bool,
        mut accept: impl FnMut(Value) -> bool,
    ) -> bool {
        let function = self.function;
        let mut sources = SmallVec::<[Value; MAX_SOURCES]>::from_slice(&[function.strip_offsets(pointer)]);
        let mut visited = 0;
        while let Some(&source) = sources.get(visited) {
            visited += 1;
            let mut is_complete = true;
            let is_derived = !stops(source)
                && self.for_each_source(source, |earlier| {
                    let earlier = function.strip_offsets(earlier);
                    is_complete &= sources.len() < MAX_SOURCES;
                    if is_complete && !sources.contains(&earlier) {
                        sources.push(earlier);
                    }
                });
            if !is_complete || !is_derived && !accept(source) {
                return false;
            }
        }
        true
    }

    /// Shows `visit` the pointers that `pointer` may be a copy of, and says whether it is always one of them.
    fn for_each_source(&self, pointer: Value, mut visit: impl FnMut(Value)) -> bool {
        let Operand::Inst(inst) = pointer.kind() else { return false };
        match self.function.body[inst].op {
            Op::Select { if_true, if_false, .. } => [if_true, if_false].into_iter().for_each(visit),
            Op::Cast { op: CastOp::BitCast, value } => visit(value),
            _ if let Some(sources) = self.copied_by(pointer) => sources.filter_map(|(value, _)| value).for_each(visit),
            Op::Call(_) | Op::Invoke { .. }
                if let Some(values) = self.call_at(inst).and_then(Call::returned_values) =>
            {
                values.into_iter().for_each(visit);
            }
            _ => return false,
        }
        true
    }
}
