//! Named types and attribute groups, which every run of globals needs.

use super::outline::Outline;
use super::parser::Parser;
use crate::tables::Tables;
use crate::text::{Result, Symbol, ensure};
use crate::{DataLayout, Name, StructType, Type, TypeId};

/// Reads the outline's definitions, and returns the root tables that hold them.
pub(super) fn read<'a>(outline: &'a Outline<'a>, data_layout: &'a DataLayout) -> Result<Tables<'a>> {
    let mut parser = Parser::new(outline, Tables::new(data_layout));
    parser.define_named_types()?;
    for group in outline.attr_groups.values() {
        parser.text.seek(group.span.range().start);
        let id = parser.attr_group()?;
        parser.text.expect_end_of_item(group.span.range().end)?;
        group.id.get_or_init(|| id);
    }
    Ok(parser.tables)
}

/// What stands for the named type `index` until it has been read. No name in the text has a zero byte.
pub(super) fn placeholder(index: usize) -> Type {
    Type::Opaque(Name([&[0], &index.to_le_bytes()[..]].concat().into()))
}

fn placeholder_index(ty: &Type) -> Option<usize> {
    let Type::Opaque(name) = ty else { return None };
    Some(usize::from_le_bytes(name.as_bytes().strip_prefix(&[0])?.try_into().ok()?))
}

impl Parser<'_> {
    /// Reads each named type after those that it holds by value. What a typed pointer points to does not matter, so
    /// only a trial reading tells which those are.
    fn define_named_types(&mut self) -> Result<()> {
        let definitions = &self.outline.types;
        let mut is_waiting = vec![false; definitions.len()];
        let mut stack: Vec<usize> = (0..definitions.len()).rev().collect();
        while let Some(&index) = stack.last() {
            let (name, definition) = definitions.get_index(index).expect("the stack holds indices of definitions");
            let span = definition.span.range();
            if definition.id.get().is_some() {
                stack.pop();
                continue;
            }
            let mut trial = Parser::new(self.outline, self.tables.layer());
            let tried = trial.type_definition(name, span.start)?;
            let height = stack.len();
            trial.push_missing_parts(tried, &mut stack);
            if stack.len() == height {
                let ty = self.type_definition(name, span.start)?;
                self.text.expect_end_of_item(span.end)?;
                definition.id.get_or_init(|| ty);
            } else {
                ensure!(!is_waiting[index], span.start, "`%{name}` contains itself");
                is_waiting[index] = true;
            }
        }
        Ok(())
    }

    fn push_missing_parts(&self, ty: TypeId, missing: &mut Vec<usize>) {
        if self.tables.is_own(ty) {
            missing.extend(placeholder_index(&self.tables[ty]));
            self.tables[ty].parts().for_each(|part| self.push_missing_parts(part, missing));
        }
    }

    fn type_definition(&mut self, name: &Symbol<'_>, at: usize) -> Result<TypeId> {
        self.text.seek(at);
        if self.text.eat_word("opaque") {
            return self.intern_type(Type::Opaque(name.to_name()), at);
        }
        if !self.is_at_struct() {
            return self.ty();
        }
        let body = self.struct_body()?;
        self.intern_type(Type::Struct(StructType { name: Some(name.to_name()), ..body }), at)
    }
}
