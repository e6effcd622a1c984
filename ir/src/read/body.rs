//! The grammar of a function's body: blocks, and what surrounds each instruction.

use super::items::check_mention;
use super::locals::Local;
use super::parser::Parser;
use crate::text::{Result, Symbol, ensure};
use crate::{Body, Inst, InstFlags, Op, SourceOffset, TypeId};

impl<'a> Parser<'a> {
    /// Forgets the last function.
    pub(super) fn start_body(&mut self) {
        self.locals.clear();
        let Body {
            block_ends,
            insts,
            calls,
            values,
            incomings,
            cases,
            targets,
            indices,
            clauses,
            bundles,
            spelling,
            dominators: _,
            provenance: _,
        } = &mut self.body;
        block_ends.clear();
        insts.clear();
        calls.clear();
        values.clear();
        incomings.clear();
        cases.clear();
        targets.clear();
        indices.clear();
        clauses.clear();
        bundles.clear();
        spelling.params.clear();
        spelling.blocks.clear();
    }

    pub(super) fn function_body(&mut self, has_personality: bool) -> Result<Box<Body>> {
        let start = self.text.at();
        self.text.expect(b'{')?;
        loop {
            self.block()?;
            while self.text.eat_word("uselistorder") {
                self.typed_use_list_order()?;
            }
            if self.text.peek() == b'}' {
                break;
            }
        }
        self.body.spelling.braces = self.text.span_from(start);
        self.text.advance(1);
        self.resolve_locals()?;
        let dominators = self.verifier.check(&self.body, self.outline.text, has_personality)?;
        Ok(Box::new(Body { dominators, ..self.body.clone() }))
    }

    /// The order of a value's uses means nothing to us.
    fn typed_use_list_order(&mut self) -> Result<()> {
        self.text.skip_operand()?;
        self.text.expect(b',')?;
        self.text.skip_tree().map(drop)
    }

    fn block(&mut self) -> Result<()> {
        let at = self.text.at();
        let name = self.block_label();
        let label = self.locals.define(name, Local::Block(self.body.block_ends.next_id()), at, at)?;
        self.body.spelling.blocks.push(label);
        loop {
            while self.text.peek() == b'#' {
                self.debug_record()?;
            }
            if self.named_inst()?.is_terminator() {
                self.body.block_ends.push(self.body.insts.next_id());
                return Ok(());
            }
        }
    }

    fn block_label(&mut self) -> Option<Symbol<'a>> {
        let mut ahead = self.text;
        let name = (ahead.peek() != b'%').then(|| ahead.bare_symbol(0))?.ok()?;
        ahead.eat(b':').then(|| {
            self.text = ahead;
            name
        })
    }

    fn debug_record(&mut self) -> Result<()> {
        let start = self.text;
        self.text.skip_token();
        if !start.rest().starts_with(b"#dbg_") || self.text.peek() != b'(' {
            return Err(start.expected("an instruction"));
        }
        self.text.skip_metadata_operands(|number, at| check_mention(number, at, &self.outline.metadata.numbered))
    }

    /// Reads an instruction with its name and its attachments.
    #[inline]
    fn named_inst(&mut self) -> Result<Op> {
        let at = self.text.at();
        let mut name = None;
        if self.text.peek() == b'%' {
            name = Some(self.text.bare_symbol(1)?);
            self.text.expect(b'=')?;
        }
        self.flags = InstFlags::empty();
        let (op, ty) = self.inst()?;
        while self.text.eat(b',') {
            if self.text.peek() != b'!' {
                return Err(self.text.expected("a metadata attachment"));
            }
            let flag = self.attachment()?;
            self.flags |= flag;
        }
        let id = self.body.insts.push(Inst { op, ty, flags: self.flags, offset: SourceOffset(at as u32) });
        if ty == TypeId::VOID {
            ensure!(name.is_none(), at, "this instruction has no result to name");
        } else {
            self.locals.define(name, Local::Value(id.into(), ty), at, at + 1)?;
        }
        Ok(op)
    }
}
