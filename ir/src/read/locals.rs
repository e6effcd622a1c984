//! The names inside one function, and uses that come before their definitions.
//!
//! A value that is not yet defined is stood in for by an id far above any real one. A block always is, since most
//! branches go forward. [`Parser::resolve_locals`] puts the real ids in when the body is complete.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::parser::Parser;
use crate::spelling::Label;
use crate::text::{Numbered, Result, Symbol, abbreviate, ensure, fail};
use crate::{BlockId, Id, InstId, Operand, TypeId, Value};

/// The id that stands for the first value used ahead of its definition. The limit on text keeps real ones below it.
const FIRST_STAND_IN: usize = 1 << 29;

#[derive(Clone, Copy)]
pub(super) enum Local {
    Value(Value, TypeId),
    Block(BlockId),
}

struct EarlyUse<'t> {
    name: Symbol<'t>,
    ty: TypeId,
    user: InstId,
    at: usize,
}

#[derive(Default)]
pub(super) struct Locals<'t> {
    numbered: Numbered<Local>,
    named: FxHashMap<Cow<'t, [u8]>, Local>,
    early_uses: Vec<EarlyUse<'t>>,
    block_uses: Vec<(Symbol<'t>, usize)>,
    resolved_blocks: Vec<BlockId>,
}

impl<'t> Locals<'t> {
    pub(super) fn clear(&mut self) {
        self.numbered.clear();
        // Clearing takes time in proportion to capacity, which one huge function must not inflict on all later ones.
        self.named.clear();
        self.named.shrink_to(1 << 12);
        self.early_uses.clear();
        self.block_uses.clear();
        self.resolved_blocks.clear();
    }

    /// Defines `name`, or else the next number. The definition starts at `at`, and its name at `name_at`.
    #[inline(always)]
    pub(super) fn define(
        &mut self,
        name: Option<Symbol<'t>>,
        local: Local,
        at: usize,
        name_at: usize,
    ) -> Result<Label> {
        let next = self.numbered.next_number();
        match name.unwrap_or(Symbol::Number(next)) {
            Symbol::Number(number) => {
                ensure!(number >= next, at, "`%{number}` is out of order: the next free number is {next}");
                self.numbered.push(number, local);
                Ok(Label::Number(number))
            }
            Symbol::Name(name) => self.define_named(name, local, at).map(|()| Label::NameAt(name_at as u32)),
        }
    }

    fn define_named(&mut self, name: Cow<'t, [u8]>, local: Local, at: usize) -> Result<()> {
        match self.named.entry(name) {
            Entry::Occupied(entry) => fail!(at, "`%{}` is defined twice", abbreviate(entry.key())),
            Entry::Vacant(entry) => entry.insert(local),
        };
        Ok(())
    }

    #[inline(always)]
    fn get(&self, name: &Symbol<'_>) -> Option<Local> {
        match name {
            Symbol::Number(number) => self.numbered.get(*number),
            Symbol::Name(name) => self.named.get(&**name).copied(),
        }
    }
}

impl Parser<'_> {
    /// An operand of type `ty`.
    #[inline(never)]
    pub(super) fn value(&mut self, ty: TypeId) -> Result<Value> {
        if self.text.peek() != b'%' {
            return self.constant(ty);
        }
        let at = self.text.at();
        if let Some(Ok(number)) = self.text.eat_digits(1).map(u32::try_from)
            && let Some(Local::Value(value, found)) = self.locals.numbered.get(number)
            && found == ty
        {
            return Ok(value);
        }
        self.text.seek(at);
        self.local_value(ty)
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<(TypeId, Value)> {
        let ty = self.value_type()?;
        Ok((ty, self.value(ty)?))
    }

    /// An operand with its type written, which must be `expected`.
    #[inline]
    pub(super) fn value_of_type(&mut self, expected: TypeId) -> Result<Value> {
        let at = self.text.at();
        let found = self.ty()?;
        self.check_same(found, expected, at)?;
        self.value(expected)
    }

    #[inline(never)]
    fn local_value(&mut self, ty: TypeId) -> Result<Value> {
        let at = self.text.at();
        let name = self.text.bare_symbol(1)?;
        match self.locals.get(&name) {
            Some(Local::Value(value, found)) if found == ty => Ok(value),
            None => {
                let stand_in = InstId::new(FIRST_STAND_IN + self.locals.early_uses.len());
                self.locals.early_uses.push(EarlyUse { name, ty, user: self.body.insts.next_id(), at });
                Ok(stand_in.into())
            }
            _ => self.defined_value(&name, ty, at),
        }
    }

    fn defined_value(&self, name: &Symbol<'_>, ty: TypeId, at: usize) -> Result<Value> {
        match self.locals.get(name) {
            Some(Local::Value(value, found)) if found == ty => Ok(value),
            Some(Local::Value(_, found)) => {
                fail!(at, "`%{name}` has type `{}`, not `{}`", self.show(found), self.show(ty))
            }
            Some(Local::Block(_)) => fail!(at, "`%{name}` is a block, not a value"),
            None => fail!(at, "`%{name}` is not defined"),
        }
    }

    /// `%block`.
    #[inline]
    pub(super) fn block_name(&mut self) -> Result<BlockId> {
        let at = self.text.at();
        let name = self.text.symbol(b'%')?;
        self.locals.block_uses.push((name, at));
        Ok(BlockId::new(self.locals.block_uses.len() - 1))
    }

    /// `label %block`.
    #[inline]
    pub(super) fn label(&mut self) -> Result<BlockId> {
        self.text.expect_word("label")?;
        self.block_name()
    }

    pub(super) fn resolve_locals(&mut self) -> Result<()> {
        let early_uses = &self.locals.early_uses;
        let values = early_uses.iter().map(|early| self.defined_value(&early.name, early.ty, early.at));
        let values = values.collect::<Result<Vec<_>>>()?;
        for uses in early_uses.chunk_by(|first, second| first.user == second.user) {
            self.body.rewrite_operands(uses[0].user, |value| {
                if let Operand::Inst(inst) = value.kind()
                    && let Some(index) = inst.index().checked_sub(FIRST_STAND_IN)
                {
                    *value = values[index];
                }
            });
        }

        for (name, at) in &self.locals.block_uses {
            match self.locals.get(name) {
                Some(Local::Block(block)) => self.locals.resolved_blocks.push(block),
                Some(Local::Value(..)) => fail!(*at, "`%{name}` is a value, not a block"),
                None => fail!(*at, "the block `%{name}` is not defined"),
            }
        }
        self.body.rewrite_blocks(|block| *block = self.locals.resolved_blocks[block.index()]);
        Ok(())
    }
}
