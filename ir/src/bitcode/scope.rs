//! What the numbers of values and of metadata refer to. A function continues both of the module's sequences.

use std::ops::Range;

use super::refusal::{Refusal, Result, require};
use super::stream::{Bits, Fields, Records, slice};
use super::types::TypeRef;

pub(super) mod metadata_code {
    pub const VALUE: u64 = 2;
    /// The name of the list that follows.
    pub const NAME: u64 = 4;
    pub const NAMED_LIST: u64 = 10;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENTS: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
    pub const ARGUMENT_LIST: u64 = 46;
}

#[derive(Clone)]
pub(super) enum Value {
    /// A global, a parameter or a result, by where the scope's `names` spell it.
    Named(Range<u32>),
    /// By the position of its record.
    Constant(u32),
}

#[derive(Clone, Copy)]
pub(super) enum Metadata<'d> {
    String(&'d [u8]),
    /// A type and a value.
    Value(TypeRef, u64),
    /// By the position of its record. Text has these only in line.
    ArgumentList(u32),
    /// By its number among the scope's nodes.
    Node(u32),
}

/// The values and the metadata that the module, or one function, defines.
#[derive(Default)]
pub(super) struct Scope<'d> {
    pub(super) values: Vec<Value>,
    /// Of each value but the results of instructions, whose types show only as they are decoded.
    pub(super) types: Vec<TypeRef>,
    pub(super) names: Vec<u8>,
    pub(super) constants: Records,
    pub(super) metadata: Vec<Metadata<'d>>,
    pub(super) metadata_records: Records,
    /// The position of each node's record.
    pub(super) nodes: Vec<u32>,
    /// The number that the text gives the first node.
    pub(super) first_node: u64,
}

impl<'d> Scope<'d> {
    pub(super) fn clear(&mut self) {
        let Self { values, types, names, constants, metadata, metadata_records, nodes, first_node: _ } = self;
        values.clear();
        types.clear();
        names.clear();
        constants.clear();
        metadata.clear();
        metadata_records.clear();
        nodes.clear();
    }

    #[inline]
    pub(super) fn name(&self, range: &Range<u32>) -> &[u8] {
        &self.names[range.start as usize..range.end as usize]
    }

    /// Adds the values that the records of constants define.
    pub(super) fn number_constants(&mut self) -> Result<()> {
        const SET_TYPE: u64 = 1;
        let mut ty = None;
        for (position, (code, mut fields)) in (0..).zip(self.constants.iter()) {
            if code == SET_TYPE {
                ty = Some(fields.next()?);
            } else {
                self.values.push(Value::Constant(position));
                self.types.push(ty.ok_or(Refusal::Damaged("a constant has no type"))?);
            }
        }
        Ok(())
    }

    /// Adds the metadata that its records define. `data` is the stream, which holds the strings.
    pub(super) fn number_metadata(&mut self, data: &'d [u8]) -> Result<()> {
        for (position, (code, mut fields)) in (0..).zip(self.metadata_records.iter()) {
            match code {
                metadata_code::STRINGS => split_strings(fields, data, &mut self.metadata)?,
                metadata_code::VALUE => self.metadata.push(Metadata::Value(fields.next()?, fields.next()?)),
                metadata_code::ARGUMENT_LIST => self.metadata.push(Metadata::ArgumentList(position)),
                _ if is_node(code) => {
                    self.metadata.push(Metadata::Node(self.nodes.len() as u32));
                    self.nodes.push(position);
                }
                _ => {}
            }
            require(self.metadata.len() <= 8 * data.len(), "there is more metadata than the file can hold")?;
        }
        Ok(())
    }
}

/// Whether a record of metadata becomes a numbered node in the text.
pub(super) fn is_node(code: u64) -> bool {
    use metadata_code::*;
    !matches!(code, VALUE | NAME | NAMED_LIST | STRINGS | GLOBAL_ATTACHMENTS | INDEX_OFFSET | INDEX | ARGUMENT_LIST)
}

/// The blob holds the strings' lengths, and from `offset` on their characters.
fn split_strings<'d>(mut fields: Fields<'_>, data: &'d [u8], into: &mut Vec<Metadata<'d>>) -> Result<()> {
    let [count, mut offset, start, len] = fields.array()?;
    let blob = slice(data, start, len)?;
    let mut lengths = Bits::new(slice(blob, 0, offset)?, 0);
    for _ in 0..count {
        let len = lengths.variable(6);
        lengths.check_inside()?;
        into.push(Metadata::String(slice(blob, offset, len)?));
        offset += len;
    }
    Ok(())
}
