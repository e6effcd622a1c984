//! The grammar of types.

use super::parser::Parser;
use super::preamble;
use crate::tables::Excess;
use crate::text::keywords;
use crate::text::{Result, ensure, fail};
use crate::{FunctionType, StructType, Type, TypeId, limits};

impl Parser<'_> {
    /// Any type, `void` and function types included.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<TypeId> {
        // These are most of all types, and what follows here shows that they have no suffix.
        let ty = match self.text.ahead() {
            Some([b'p', b't', b'r', b' ', b'%' | b'@' | b'n']) => TypeId::PTR,
            Some([b'i', b'3', b'2', b' ', b'%' | b'0'..=b'9']) => TypeId::I32,
            _ => return self.any_type(),
        };
        self.text.seek(self.text.at() + 4);
        Ok(ty)
    }

    #[inline(never)]
    fn any_type(&mut self) -> Result<TypeId> {
        let at = self.text.at();
        let ty = self.base_type()?;
        match self.text.peek() {
            b'*' | b'(' | b'a' => self.type_suffixes(ty, at),
            _ => Ok(ty),
        }
    }

    /// The type of something that an instruction or a parameter can hold.
    #[inline]
    pub(super) fn value_type(&mut self) -> Result<TypeId> {
        let at = self.text.at();
        let ty = self.ty()?;
        ensure!(self.tables.is_value_type(ty), at, "no value has type `{}`", self.show(ty));
        Ok(ty)
    }

    /// The type of something in memory.
    #[inline]
    pub(super) fn sized_type(&mut self) -> Result<TypeId> {
        let at = self.text.at();
        let ty = self.ty()?;
        ensure!(ty.is_common_scalar() || self.tables.shape(ty).is_sized, at, "`{}` has no size", self.show(ty));
        Ok(ty)
    }

    /// The type of a parameter or an argument.
    #[inline]
    pub(super) fn param_type(&mut self) -> Result<TypeId> {
        if self.text.eat_word("metadata") { Ok(TypeId::METADATA) } else { self.value_type() }
    }

    pub(super) fn intern_type(&mut self, ty: Type, at: usize) -> Result<TypeId> {
        self.tables.intern_type(ty).or_else(|excess| match excess {
            Excess::Depth => fail!(at, "this type nests deeper than {} levels", limits::NESTING),
            Excess::Size => fail!(at, "this type is larger than 2^{} bytes", limits::TYPE_BYTES.ilog2()),
        })
    }

    #[inline]
    pub(super) fn pointer_type(&mut self, address_space: u32) -> Result<TypeId> {
        if address_space == 0 { Ok(TypeId::PTR) } else { self.intern_type(Type::Ptr { address_space }, self.text.at()) }
    }

    /// `element`, in a vector like `model` if that is one.
    #[inline]
    pub(super) fn shaped_like(&mut self, model: TypeId, element: TypeId) -> Result<TypeId> {
        match self.tables.lanes(model) {
            Some((len, scalable)) => self.intern_type(Type::Vector { len, element, scalable }, self.text.at()),
            None => Ok(element),
        }
    }

    pub(super) fn function_type(&mut self, signature: FunctionType, at: usize) -> Result<TypeId> {
        let ret = signature.ret;
        ensure!(
            ret == TypeId::VOID || self.tables.is_value_type(ret),
            at,
            "a function cannot return `{}`",
            self.show(ret)
        );
        self.intern_type(Type::Function(signature), at)
    }

    #[inline(always)]
    fn base_type(&mut self) -> Result<TypeId> {
        let mut ahead = self.text;
        let ty = match (ahead.peek() == b'i').then(|| ahead.eat_digits(1)).flatten() {
            Some(1) => TypeId::I1,
            Some(8) => TypeId::I8,
            Some(16) => TypeId::I16,
            Some(32) => TypeId::I32,
            Some(64) => TypeId::I64,
            None if ahead.eat_word("ptr") => TypeId::PTR,
            None if ahead.eat_word("void") => TypeId::VOID,
            _ => return self.rare_type(),
        };
        self.text.seek(ahead.at());
        Ok(ty)
    }

    #[inline(never)]
    fn rare_type(&mut self) -> Result<TypeId> {
        let start = self.text;
        let ty = match self.text.peek() {
            letter @ (b'i' | b'b') if self.text.peek_second().is_ascii_digit() => match self.text.eat_digits(1) {
                Some(bits) if (1..=limits::INTEGER_BITS.into()).contains(&bits) => {
                    if letter == b'i' {
                        Type::Int(bits as u32)
                    } else {
                        Type::Byte(bits as u32)
                    }
                }
                Some(_) => fail!(start.at(), "an integer must have from 1 to {} bits", limits::INTEGER_BITS),
                None => return Err(start.expected("a type")),
            },
            b'%' => return self.named_type(),
            b'[' => self.nested(Self::array_type)?,
            _ if self.is_at_struct() => Type::Struct(self.nested(Self::struct_body)?),
            b'<' => self.nested(Self::vector_type)?,
            _ => match self.text.word() {
                b"label" => return Ok(TypeId::LABEL),
                b"metadata" => return Ok(TypeId::METADATA),
                b"token" => return Ok(TypeId::TOKEN),
                b"x86_amx" => Type::Target("x86_amx".into()),
                b"x86_mmx" => Type::Target("x86_mmx".into()),
                b"target" if self.text.peek() == b'(' => {
                    let end = self.text.skip_tree()?;
                    Type::Target(String::from_utf8_lossy(&self.outline.text[start.at()..end]).into())
                }
                word => Type::Float(keywords::float_kind(word).ok_or_else(|| start.expected("a type"))?),
            },
        };
        self.intern_type(ty, start.at())
    }

    /// Address spaces, parameter lists and the stars of typed pointers.
    #[inline(never)]
    fn type_suffixes(&mut self, mut ty: TypeId, at: usize) -> Result<TypeId> {
        loop {
            if let Some(space) = self.address_space()? {
                if !self.text.eat(b'*') && ty != TypeId::PTR {
                    return Err(self.text.expected("`*`"));
                }
                ty = self.pointer_type(space)?;
            } else if self.text.eat(b'*') {
                ty = TypeId::PTR;
            } else if self.text.eat(b'(') {
                let mut params = Vec::new();
                let variadic =
                    self.nested(|parser| parser.params(|parser| parser.param_type().map(|ty| params.push(ty))))?;
                ty = self.function_type(FunctionType { ret: ty, params: params.into(), variadic }, at)?;
            } else {
                return Ok(ty);
            }
        }
    }

    /// Reads each `param` up to the closing parenthesis, and returns whether the list ends in `...`.
    #[inline]
    pub(super) fn params(&mut self, mut param: impl FnMut(&mut Self) -> Result<()>) -> Result<bool> {
        let mut variadic = false;
        self.list(b')', |parser| {
            ensure!(!variadic, parser.text.at(), "nothing can follow `...`");
            variadic = parser.text.eat_word("...");
            if variadic { Ok(()) } else { param(parser) }
        })?;
        Ok(variadic)
    }

    fn named_type(&mut self) -> Result<TypeId> {
        let at = self.text.at();
        let name = self.text.symbol(b'%')?;
        let Some((index, _, definition)) = self.outline.types.get_full(&name) else {
            fail!(at, "the type `%{name}` is not defined")
        };
        self.deferred.type_mentions.push(at as u32);
        match definition.id.get() {
            Some(&ty) => Ok(ty),
            None => self.intern_type(preamble::placeholder(index), at),
        }
    }

    fn element_type(&mut self) -> Result<TypeId> {
        let at = self.text.at();
        let ty = self.ty()?;
        let is_allowed = self.tables.is_value_type(ty) && ty != TypeId::TOKEN;
        ensure!(is_allowed, at, "an aggregate cannot hold `{}`", self.show(ty));
        Ok(ty)
    }

    fn array_type(&mut self) -> Result<Type> {
        self.text.expect(b'[')?;
        let len = self.text.number()?;
        self.text.expect_word("x")?;
        let element = self.element_type()?;
        self.text.expect(b']')?;
        Ok(Type::Array { len, element })
    }

    fn vector_type(&mut self) -> Result<Type> {
        let at = self.text.at();
        self.text.expect(b'<')?;
        let scalable = self.text.eat_word("vscale");
        if scalable {
            self.text.expect_word("x")?;
        }
        let len: u64 = self.text.number()?;
        let most = limits::VECTOR_ELEMENTS;
        ensure!((1..=most.into()).contains(&len), at, "a vector must have from 1 to {most} elements");
        self.text.expect_word("x")?;
        let element = self.ty()?;
        ensure!(self.tables.scalar_bits(element).is_some(), at, "a vector cannot hold `{}`", self.show(element));
        self.text.expect(b'>')?;
        Ok(Type::Vector { len: len as u32, element, scalable })
    }

    /// Whether `{` or `<{` is next.
    pub(super) fn is_at_struct(&self) -> bool {
        let mut ahead = self.text;
        ahead.eat(b'<');
        ahead.peek() == b'{'
    }

    /// Reads each `field` between `{` and `}` or `<{` and `}>`, and returns whether it was the packed form.
    pub(super) fn fields(&mut self, field: impl FnMut(&mut Self) -> Result<()>) -> Result<bool> {
        let packed = self.text.eat(b'<');
        self.text.expect(b'{')?;
        self.list(b'}', field)?;
        if packed {
            self.text.expect(b'>')?;
        }
        Ok(packed)
    }

    pub(super) fn struct_body(&mut self) -> Result<StructType> {
        let mut fields = Vec::new();
        let packed = self.fields(|parser| parser.element_type().map(|ty| fields.push(ty)))?;
        Ok(StructType { name: None, fields: fields.into(), packed })
    }
}
