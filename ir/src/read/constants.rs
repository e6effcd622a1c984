//! The grammar of literals, aggregates and the addresses of globals.

use super::merge::{GlobalUse, Role};
use super::numbers;
use super::parser::Parser;
use super::rules::Class;
use crate::text::{Result, abbreviate, ensure, fail};
use crate::{Constant, GlobalId, Id, Operand, Type, TypeId, Value};

/// The last small integer that was read with each hash. Interning one costs several times as much as finding it here.
pub(super) struct RecentInts([Option<(TypeId, u32, Value)>; 128]);

impl Default for RecentInts {
    fn default() -> Self {
        Self([None; _])
    }
}

impl Parser<'_> {
    pub(super) fn typed_constant(&mut self) -> Result<(TypeId, Value)> {
        let ty = self.value_type()?;
        Ok((ty, self.constant(ty)?))
    }

    /// A constant or a global, which must have type `ty`.
    pub(super) fn constant(&mut self, ty: TypeId) -> Result<Value> {
        let at = self.text.at();
        let Some(Ok(number)) = self.text.eat_digits(0).map(u32::try_from) else { return self.any_constant(ty, at) };
        let slot = (number as usize + 29 * ty.index()) % self.recent_ints.0.len();
        match self.recent_ints.0[slot] {
            Some((recent_type, recent, value)) if (recent_type, recent) == (ty, number) => Ok(value),
            _ => self.any_constant(ty, at).inspect(|&value| self.recent_ints.0[slot] = Some((ty, number, value))),
        }
    }

    #[inline(never)]
    fn any_constant(&mut self, ty: TypeId, at: usize) -> Result<Value> {
        self.text.seek(at);
        let constant = match self.text.peek() {
            b'@' => return Ok(Operand::Global(self.global_address(ty)?).into()),
            b'0'..=b'9' | b'-' | b'+' => self.number(ty)?,
            b'[' | b'{' | b'<' => self.nested(|parser| parser.aggregate(ty))?,
            _ => match self.keyword_literal(ty)? {
                Some(constant) => constant,
                None => {
                    let (found, value) = self.nested(|parser| parser.expression(Some(ty)))?;
                    self.check_same(found, ty, at)?;
                    return Ok(value);
                }
            },
        };
        Ok(self.tables.intern_constant(ty, constant))
    }

    pub(super) fn global_name(&mut self) -> Result<GlobalId> {
        let at = self.text.at();
        let name = self.text.symbol(b'@')?;
        self.outline.global_ids.get(&name).map_or_else(|| fail!(at, "`@{name}` is not defined"), |&id| Ok(id))
    }

    /// A global that is written as having type `ty`.
    pub(super) fn global_address(&mut self, ty: TypeId) -> Result<GlobalId> {
        let at = self.text.at();
        self.check_scalar(ty, Class::Ptr, at)?;
        let global = self.global_name()?;
        self.deferred.global_uses.push(GlobalUse { global, ty, at: at as u32, role: Role::Address });
        Ok(global)
    }

    pub(super) fn number(&mut self, ty: TypeId) -> Result<Constant> {
        let start = self.text;
        let constant = match self.tables[ty] {
            Type::Int(bits) | Type::Byte(bits) => {
                let is_negative = self.text.peek() == b'-';
                if bits <= 128
                    && let Some(magnitude) = self.text.eat_digits(is_negative.into())
                {
                    let value = if is_negative { u128::from(magnitude).wrapping_neg() } else { magnitude.into() };
                    return Ok(Constant::Int(value & u128::MAX >> (128 - bits)));
                }
                numbers::integer(self.text.word(), bits)
            }
            Type::Float(kind) => numbers::float(self.float_literal(), kind).map(Constant::Float),
            _ => None,
        };
        constant.ok_or_else(|| start.expected(&format!("a value of type `{}`", self.show(ty))))
    }

    fn float_literal(&mut self) -> &[u8] {
        let rest = self.text.rest();
        let span =
            |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let mut len = span(rest);
        if rest[..len].ends_with(b"nan") && rest.get(len) == Some(&b'(') {
            // The payload, with both its parentheses.
            len = rest.len().min(len + span(&rest[len + 1..]) + 2);
        }
        self.text.advance(len);
        &rest[..len]
    }

    fn keyword_literal(&mut self, ty: TypeId) -> Result<Option<Constant>> {
        let start = self.text;
        let word = self.text.word();
        let constant = match (word, &self.tables[ty]) {
            (b"zeroinitializer", ty) | (b"null", ty @ Type::Ptr { .. }) | (b"none", ty @ Type::Token) => {
                Constant::zero(ty)
            }
            (b"true", Type::Int(1)) => Constant::Int(1),
            (b"false", Type::Int(1)) => Constant::Int(0),
            (b"undef", _) => Constant::Undef,
            (b"poison", _) => Constant::Poison,
            (b"c", &Type::Array { len, element }) if matches!(self.tables[element], Type::Int(8) | Type::Byte(8)) => {
                let bytes = self.text.string()?;
                ensure!(bytes.len() as u64 == len, start.at(), "the string has {} bytes, not {len}", bytes.len());
                Constant::Bytes(bytes.into())
            }
            (b"null" | b"true" | b"false" | b"none" | b"c", _) => {
                fail!(start.at(), "`{}` cannot start a value of type `{}`", abbreviate(word), self.show(ty))
            }
            ([b'u' | b's' | b'f', b'0', b'x', ..], _) => {
                self.text = start;
                self.number(ty)?
            }
            _ => {
                self.text = start;
                return Ok(None);
            }
        };
        Ok(Some(constant))
    }

    fn aggregate(&mut self, ty: TypeId) -> Result<Constant> {
        let start = self.text;
        let mut elements = Vec::new();
        let mut element = |parser: &mut Self| {
            let at = parser.text.at();
            let (found, value) = parser.typed_constant()?;
            let expected = match parser.tables[ty] {
                Type::Array { element, .. } | Type::Vector { element, .. } => Some(element),
                _ => parser.tables.member(ty, elements.len() as u64),
            };
            elements.push(value);
            expected.map_or(Ok(()), |expected| parser.check_same(found, expected, at))
        };
        let len = match (self.text.peek(), &self.tables[ty]) {
            (_, Type::Struct(expected)) if self.is_at_struct() && expected.packed == (self.text.peek() == b'<') => {
                let len = expected.fields.len() as u64;
                self.fields(&mut element).map(|_| len)?
            }
            (b'[', &Type::Array { len, .. }) => {
                self.text.advance(1);
                self.list(b']', &mut element).map(|()| len)?
            }
            (b'<', &Type::Vector { len, scalable: false, .. }) => {
                self.text.advance(1);
                self.list(b'>', &mut element).map(|()| len.into())?
            }
            _ => return Err(start.expected(&format!("a value of type `{}`", self.show(ty)))),
        };
        ensure!(
            elements.len() as u64 == len,
            start.at(),
            "`{}` has {len} elements, not {}",
            self.show(ty),
            elements.len()
        );
        Ok(Constant::Aggregate(elements.into()))
    }
}
