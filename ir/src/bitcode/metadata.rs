//! Metadata: references to it, tuples, attachments and named lists. Debug information is in [`super::debug_nodes`].

use super::DebugInfo;
use super::printer::Printer;
use super::refusal::{Refusal, Result, entry};
use super::scope::{Metadata, Scope, metadata_code};
use super::stream::Fields;
use super::text::{If, MetadataName, Quoted, put};

const TUPLE: u64 = 3;
const DISTINCT_TUPLE: u64 = 5;

impl<'a> Printer<'a, '_> {
    /// The metadata `id`, and the scope that defines it.
    #[inline]
    pub(super) fn find_metadata(&self, id: u64) -> Result<(&'a Scope<'a>, Metadata<'a>)> {
        let outer = &self.module.scope;
        let (scope, position) =
            id.checked_sub(outer.metadata.len() as u64).map_or((outer, id), |at| (self.function, at));
        Ok((scope, *entry(&scope.metadata, position, "metadata").or(Err(Refusal::Undefined("metadata", id)))?))
    }

    #[inline]
    pub(super) fn metadata(&mut self, id: u64) -> Result<()> {
        match self.find_metadata(id)? {
            (scope, Metadata::Node(number)) => put!(self.text, "!", scope.first_node + u64::from(number)),
            (_, Metadata::String(string)) => put!(self.text, "!", Quoted(string)),
            (_, Metadata::Value(ty, value)) => self.typed_as(ty, value)?,
            (scope, Metadata::ArgumentList(record)) => {
                let arguments = scope.metadata_records.get(record as usize).1.rest();
                put!(self.text, "!DIArgList(");
                self.nested(|printer| printer.list(arguments.iter().copied(), Self::metadata))?;
                put!(self.text, ")");
            }
        }
        self.text.check_size()
    }

    /// A reference that is stored as one more than its number, or as 0 for none.
    #[inline]
    pub(super) fn nullable(&mut self, field: u64) -> Result<()> {
        put!(self.text, If(field == 0, "null"));
        field.checked_sub(1).map_or(Ok(()), |id| self.metadata(id))
    }

    /// The line that defines the node with this number in `scope`.
    pub(super) fn node(&mut self, scope: &Scope<'_>, number: usize) -> Result<()> {
        let (code, fields) = scope.metadata_records.get(scope.nodes[number] as usize);
        put!(self.text, "!", scope.first_node + number as u64, " = ");
        if let TUPLE | DISTINCT_TUPLE = code {
            put!(self.text, If(code == DISTINCT_TUPLE, "distinct "), "!");
            self.tuple(fields)?;
        } else if self.module.debug_info == DebugInfo::Skipped {
            put!(self.text, "!{}");
        } else {
            self.debug_node(code, fields)?;
        }
        put!(self.text, "\n");
        self.text.check_size()
    }

    pub(super) fn tuple(&mut self, mut fields: Fields<'_>) -> Result<()> {
        put!(self.text, "{");
        self.list(fields.rest().iter().copied(), Self::nullable)?;
        put!(self.text, "}");
        Ok(())
    }

    /// Pairs of a kind and a node, each after `before`.
    pub(super) fn attachments(&mut self, before: &str, mut fields: Fields<'_>) -> Result<()> {
        while !fields.is_empty() {
            let [kind, node] = fields.array()?;
            let name = self.module.metadata_kinds.get(&kind).ok_or(Refusal::Undefined("kind of metadata", kind))?;
            put!(self.text, before, "!", &name[..], " ");
            self.metadata(node)?;
        }
        Ok(())
    }

    pub(super) fn named_metadata(&mut self) -> Result<()> {
        let mut name: &[u64] = &[];
        for (code, mut fields) in self.module.scope.metadata_records.iter() {
            if code == metadata_code::NAME {
                name = fields.rest();
            } else if code == metadata_code::NAMED_LIST {
                put!(self.text, "!", MetadataName(std::mem::take(&mut name)), " = !{");
                self.list(fields.rest().iter().copied(), Self::metadata)?;
                put!(self.text, "}\n");
            }
        }
        Ok(())
    }
}
