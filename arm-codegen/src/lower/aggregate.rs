//! Taking aggregates and vectors apart and putting them together. With constant positions this emits nothing.

use std::ops::Range;

use attributor_ir::{Type, TypeId, Value};

use super::{Lowerer, Result, unsupported};
use crate::build::{Parts, Sign};
use crate::mir::Cond;

impl Lowerer<'_> {
    pub(super) fn extract_member(&mut self, aggregate: Value, path: &[u32]) -> Result<Parts> {
        let member = self.member(self.type_of(aggregate), path)?;
        Ok(self.value(aggregate)?[member].into())
    }

    pub(super) fn insert_member(&mut self, aggregate: Value, element: Value, path: &[u32]) -> Result<Parts> {
        let (mut parts, member) = (self.value(aggregate)?, self.member(self.type_of(aggregate), path)?);
        parts[member].copy_from_slice(&self.value(element)?);
        Ok(parts)
    }

    pub(super) fn extract_lane(&mut self, vector: Value, index: Value) -> Result<Parts> {
        let (lanes, index) = (self.lanes(vector)?, self.extended_word(Sign::Unsigned, index)?);
        let mut chosen = lanes[0].clone();
        for (position, lane) in (0..).zip(&lanes).skip(1) {
            let is_here = self.code.compare_int(Cond::Eq, index, position);
            chosen = self.code.select(is_here, lane, &chosen);
        }
        Ok(chosen)
    }

    pub(super) fn insert_lane(&mut self, vector: Value, element: Value, index: Value) -> Result<Parts> {
        let (lanes, element) = (self.lanes(vector)?, self.value(element)?);
        let index = self.extended_word(Sign::Unsigned, index)?;
        let replace = |(position, lane): (u32, Parts)| {
            let is_here = self.code.compare_int(Cond::Eq, index, position);
            self.code.select(is_here, &element, &lane)
        };
        Ok((0..).zip(lanes).flat_map(replace).collect())
    }

    pub(super) fn shuffle(&mut self, [first, second]: [Value; 2], mask: Value) -> Result<Parts> {
        let (lanes, mask) = ([self.lanes(first)?, self.lanes(second)?].concat(), self.value(mask)?);
        let pick = |&index| &lanes[self.code.as_int(index).unwrap_or(0) as usize % lanes.len()];
        Ok(mask.iter().flat_map(pick).copied().collect())
    }

    pub(super) fn lanes(&mut self, vector: Value) -> Result<Vec<Parts>> {
        let width = self.code.parts_of(self.shape_of(vector)?.fields[0].scalar).1;
        Ok(self.value(vector)?.chunks(width).map(Parts::from_slice).collect())
    }

    /// Which parts of a value of type `ty` belong to the member at `path`.
    fn member(&self, mut ty: TypeId, path: &[u32]) -> Result<Range<usize>> {
        let count = |ty| Ok(self.shape(ty)?.fields.iter().map(|&field| self.code.part_count(field)).sum::<usize>());
        let mut start = 0;
        for &index in path {
            let index = index as usize;
            (start, ty) = match self.module[ty] {
                Type::Array { element, .. } => (start + index * count(element)?, element),
                Type::Struct(ref members) => {
                    let before: Result<usize> = members.fields[..index].iter().copied().map(count).sum();
                    (start + before?, members.fields[index])
                }
                _ => return unsupported("an index into a scalar"),
            };
        }
        Ok(start..start + count(ty)?)
    }
}
