//! The state of writing one piece of text. The files beside this one each add a kind of record.

use super::contents::Contents;
use super::refusal::{Refusal, Result, entry};
use super::scope::{Scope, Value};
use super::stream::Fields;
use super::text::{If, Text, put};
use super::types::TypeRef;
use crate::limits;

pub(super) struct Printer<'a, 't> {
    pub(super) module: &'a Contents<'a>,
    /// Empty outside a function.
    pub(super) function: &'a Scope<'a>,
    /// The types of the results of the instructions so far.
    pub(super) results: Vec<TypeRef>,
    pub(super) text: &'a mut Text<'t>,
    depth: u32,
}

impl<'a, 't> Printer<'a, 't> {
    pub(super) fn new(module: &'a Contents<'a>, function: &'a Scope<'a>, text: &'a mut Text<'t>) -> Self {
        Self { module, function, results: Vec::new(), text, depth: 0 }
    }

    /// The number that the next result will get.
    #[inline]
    pub(super) fn next_value(&self) -> u64 {
        (self.module.scope.values.len() + self.function.types.len() + self.results.len()) as u64
    }

    /// The scope that defines the value `id`, and its position there.
    #[inline]
    fn locate(&self, id: u64) -> (&'a Scope<'a>, u64) {
        let outer = &self.module.scope;
        id.checked_sub(outer.values.len() as u64).map_or((outer, id), |local| (self.function, local))
    }

    /// The record of the value `id`, if that is a constant.
    pub(super) fn constant_record(&self, id: u64) -> Option<(u64, Fields<'a>)> {
        let (scope, position) = self.locate(id);
        let &Value::Constant(record) = entry(&scope.values, position, "value").ok()? else { return None };
        Some(scope.constants.get(record as usize))
    }

    /// The type of a value that has been defined already.
    #[inline]
    pub(super) fn type_of(&self, id: u64) -> Result<TypeRef> {
        let (scope, position) = self.locate(id);
        let ty = match position.checked_sub(scope.types.len() as u64) {
            Some(result) => entry(&self.results, result, "value"),
            None => entry(&scope.types, position, "value"),
        };
        ty.copied().or(Err(Refusal::Undefined("value", id)))
    }

    #[inline]
    pub(super) fn ty(&mut self, ty: TypeRef) -> Result<()> {
        put!(self.text, self.module.types.name(ty)?);
        self.text.check_size()
    }

    #[inline]
    pub(super) fn value(&mut self, id: u64) -> Result<()> {
        let (scope, position) = self.locate(id);
        match entry(&scope.values, position, "value").or(Err(Refusal::Undefined("value", id)))? {
            Value::Named(name) => put!(self.text, scope.name(name)),
            &Value::Constant(record) => {
                let (code, fields) = scope.constants.get(record as usize);
                self.nested(|printer| printer.constant(scope.types[position as usize], code, fields))?;
            }
        }
        self.text.check_size()
    }

    /// A value after its type, which must be `ty`.
    #[inline]
    pub(super) fn typed_as(&mut self, ty: TypeRef, id: u64) -> Result<()> {
        self.ty(ty)?;
        put!(self.text, " ");
        self.value(id)
    }

    /// A value that has been defined already, after its type.
    pub(super) fn typed(&mut self, id: u64) -> Result<()> {
        self.typed_as(self.type_of(id)?, id)
    }

    /// Writes each of `items`, with commas between them.
    #[inline]
    pub(super) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        items.into_iter().enumerate().try_for_each(|(index, item)| {
            put!(self.text, If(index > 0, ", "));
            write(self, item)
        })
    }

    /// Runs `write` one level deeper. Every recursion goes through here, so a cycle ends too.
    #[inline]
    pub(super) fn nested(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth > limits::NESTING {
            return Err(Refusal::Damaged("a constant holds itself, or nests too deeply"));
        }
        self.depth += 1;
        let result = write(self);
        self.depth -= 1;
        result
    }
}
