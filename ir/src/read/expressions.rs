//! The grammar of constant expressions.

use super::parser::Parser;
use super::rules::{self, Class};
use crate::text::keywords;
use crate::text::{Result, ensure, fail};
use crate::{BinaryOp, BlockId, CastOp, Constant, Id, Type, TypeId, Value};

impl Parser<'_> {
    /// A constant expression with its type. Some take that from their context, which `expected` then gives.
    pub(super) fn expression(&mut self, expected: Option<TypeId>) -> Result<(TypeId, Value)> {
        let start = self.text;
        let (ty, constant) = match (self.text.word(), expected) {
            (b"getelementptr", _) => self.gep_expression()?,
            (b"splat", Some(ty)) => (ty, self.splat(ty)?),
            (b"blockaddress", Some(ty)) => (ty, self.block_address(ty)?),
            (b"dso_local_equivalent", Some(ty)) => (ty, Constant::DsoLocalEquivalent(self.global_address(ty)?)),
            (b"no_cfi", Some(ty)) => (ty, Constant::NoCfi(self.global_address(ty)?)),
            (word @ (b"ptrauth" | b"extractelement" | b"insertelement" | b"shufflevector"), Some(ty))
            | (word @ (b"select" | b"icmp" | b"fcmp"), Some(ty)) => (ty, self.other_expression(word)?),
            (word, _) => match (keywords::cast_op(word), keywords::binary_op(word)) {
                (Some(op), _) => self.cast_expression(op, start.at())?,
                (_, Some(op)) => self.binary_expression(op)?,
                _ if start.peek() == b'%' => fail!(start.at(), "a constant cannot hold a local value"),
                _ => return Err(start.expected("a value")),
            },
        };
        // What is left of a cast between typed pointers is no cast at all.
        if let Constant::Cast { op: CastOp::BitCast, value } = constant
            && self.tables.is_scalar(ty, Class::Ptr)
            && !matches!(value.kind(), crate::Operand::Const(id) if self.tables.constants[id].0 != ty)
        {
            return Ok((ty, value));
        }
        Ok((ty, self.tables.intern_constant(ty, constant)))
    }

    fn gep_expression(&mut self) -> Result<(TypeId, Constant)> {
        let flags = self.inst_flags(rules::GEP_FLAGS);
        if self.text.eat_word("inrange") {
            self.text.skip_tree()?;
        }
        self.text.expect(b'(')?;
        let source = self.sized_type()?;
        self.text.expect(b',')?;
        let at = self.text.at();
        let (base_type, base) = self.typed_constant()?;
        let mut walk = self.start_gep(source, base_type, at)?;
        let mut indices = Vec::new();
        while self.text.eat(b',') {
            self.text.eat_word("inrange");
            let at = self.text.at();
            let (ty, index) = self.typed_constant()?;
            self.step_gep(&mut walk, ty, index, at)?;
            indices.push(index);
        }
        self.text.expect(b')')?;
        Ok((walk.result, Constant::Gep { source, base, indices: indices.into(), flags }))
    }

    fn cast_expression(&mut self, op: CastOp, at: usize) -> Result<(TypeId, Constant)> {
        self.text.expect(b'(')?;
        let (from, value) = self.typed_constant()?;
        self.text.expect_word("to")?;
        let to = self.value_type()?;
        self.text.expect(b')')?;
        let op = self.checked_cast(op, from, to, at)?;
        Ok((to, Constant::Cast { op, value }))
    }

    fn binary_expression(&mut self, op: BinaryOp) -> Result<(TypeId, Constant)> {
        let flags = self.inst_flags(rules::binary_flags(op));
        self.text.expect(b'(')?;
        let at = self.text.at();
        let (ty, lhs) = self.typed_constant()?;
        self.check_binary(op, ty, at)?;
        self.text.expect(b',')?;
        let rhs = self.constant_of_type(ty)?;
        self.text.expect(b')')?;
        Ok((ty, Constant::Binary { op, lhs, rhs, flags }))
    }

    /// A constant with its type written, which must be `expected`.
    pub(super) fn constant_of_type(&mut self, expected: TypeId) -> Result<Value> {
        let at = self.text.at();
        let (found, value) = self.typed_constant()?;
        self.check_same(found, expected, at).map(|()| value)
    }

    fn splat(&mut self, ty: TypeId) -> Result<Constant> {
        let Type::Vector { element, .. } = self.tables[ty] else {
            fail!(self.text.at(), "only a vector can be a splat")
        };
        self.text.expect(b'(')?;
        let value = self.constant_of_type(element)?;
        self.text.expect(b')')?;
        Ok(Constant::Splat(value))
    }

    fn block_address(&mut self, ty: TypeId) -> Result<Constant> {
        self.text.expect(b'(')?;
        let function = self.global_address(ty)?;
        self.text.expect(b',')?;
        let block = BlockId::new(self.deferred.block_labels.len());
        self.deferred.block_labels.push(self.text.at());
        self.text.symbol(b'%')?;
        self.text.expect(b')')?;
        Ok(Constant::BlockAddress { function, block })
    }

    fn other_expression(&mut self, keyword: &[u8]) -> Result<Constant> {
        // A comparison's predicate is part of what tells it from another.
        let keyword = [keyword, self.text.word()].join(&b' ');
        let at = self.text.at();
        self.text.expect(b'(')?;
        let mut operands = Vec::new();
        self.list(b')', |parser| parser.typed_constant().map(|(_, value)| operands.push(value)))?;
        ensure!(!operands.is_empty(), at, "the expression has no operands");
        Ok(Constant::Other { keyword: String::from_utf8_lossy(keyword.trim_ascii()).into(), operands: operands.into() })
    }
}
